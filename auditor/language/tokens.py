"""Rule text as a stream of signs, names and values.

A name or value is one or more bare words, a JSON string, or text in single quotes.
"""

import json
import re
from dataclasses import dataclass
from typing import NoReturn

from auditor.errors import InputError
from auditor.language.literal import as_number
from auditor.table.column import Value

_TOKEN = re.compile(
    r"""\s*(?:(?P<string>"(?:[^"\\]|\\.)*"|'[^']*'(?!\w))
       |(?P<sign>->|<=|>=|==|!=|[=<>{},])
       |(?P<word>(?:(?!->|!=)[^\s=<>{},"])+))""",
    re.VERBOSE,
)
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str


class Tokens:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[_Token] = []
        at, end = 0, len(text.rstrip())
        while at < end:
            match = _TOKEN.match(text, at)
            if match is None:
                raise InputError(f"Cannot read the rule {text!r}: a quote is not closed.")
            self.tokens.append(_Token(str(match.lastgroup), match[str(match.lastgroup)]))
            at = match.end()

    def name(self, before: tuple[str, ...] = ()) -> str:
        """A bare name ends ``before`` any of these words, unless it starts with it."""
        return self.words("a column name", stop_at_and=True, before=before)

    def value(self, stop_at_and: bool = True) -> Value:
        quoted = bool(self.tokens) and self.tokens[0].kind == "string"
        text = self.words("a value", stop_at_and)
        number = None if quoted or re.match(r"0\d", text) else as_number(text)
        return text if number is None else number

    def values(self) -> tuple[Value, ...]:
        """Those of a list in braces, whose opening brace is taken already."""
        values = [self.value(stop_at_and=False)]
        while self.accept(","):
            values.append(self.value(stop_at_and=False))
        self.expect("}")
        return tuple(values)

    def end(self) -> None:
        if self.tokens:
            self.fail("the end of the rule")

    def words(self, what: str, stop_at_and: bool, before: tuple[str, ...] = ()) -> str:
        if self.tokens and self.tokens[0].kind == "string":
            text = self.tokens[0].text
            try:
                found = text[1:-1] if text[0] == "'" else str(json.loads(text, strict=False))
            except ValueError:
                self.fail("a string with each backslash doubled")
            if _HALF_A_CHARACTER.search(found):
                self.fail("a string of whole characters")
            del self.tokens[0]
            return found
        words: list[str] = []
        while self.tokens and self.tokens[0].kind == "word":
            if (stop_at_and and self.at("and")) or self.at("is", "missing") or self.at("in", "{"):
                break
            if words and any(map(self.at, before)):
                break
            words.append(self.tokens.pop(0).text)
        if not words:
            self.fail(f"{what} (put it in double quotes if it holds =, <, >, a comma or 'and')")
        return " ".join(words)

    def at(self, *texts: str) -> bool:
        return [token.text.lower() for token in self.tokens[: len(texts)]] == list(texts)

    def accept(self, *texts: str) -> bool:
        found = self.at(*texts)
        if found:
            del self.tokens[: len(texts)]
        return found

    def expect(self, *choices: str) -> str:
        if not any(map(self.at, choices)):
            self.fail(" or ".join(map(repr, choices)))
        return self.tokens.pop(0).text

    def fail(self, expected: str) -> NoReturn:
        found = repr(self.tokens[0].text) if self.tokens else "the end"
        raise InputError(
            f"Cannot read the rule {self.text!r}: expected {expected}, found {found}. "
            "A rule looks like 'age > 30 and job = nurse -> sex = Female'."
        )
