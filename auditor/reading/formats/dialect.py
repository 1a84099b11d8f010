"""Arrow's CSV parser, and the checks that it lacks.

Arrow passes over broken quoting without a word, names no line, and knows no padding before a cell. Python's
csv module does all three, but takes about ten times as long.
"""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from auditor.reading.cells import TEXT, matches

_STAND_INS = "\x1f\x1e"
"""Arrow takes only ASCII as a separator and a quotation mark, so others trade places with these."""


class Dialect:
    """The text that the methods take starts at a row and ends with a line feed."""

    def __init__(self, separator: str, quote: str | None) -> None:
        self.separator, self.quote = separator, quote
        between, mark = re.escape(separator), re.escape(quote) if quote else r"\n"
        # Each group under *+ or ?+ is atomic: before 3.11.5, re keeps what a plain one took before it failed.
        unclosed = rf"{mark}(?>[^{mark}]++|{mark}{mark})*+" if quote else "(?!)"
        cell = rf" *+(?>{unclosed}{mark}|[^{mark}{between}\n][^{between}\n]*+)?+"
        cell_start = rf"(?<![^{between}\n])"
        self._row = re.compile(rf"{cell}(?>{between}{cell})*+\n")
        self._rows = re.compile(rf"(?>{self._row.pattern})*+")
        self._unclosed_row = re.compile(rf"(?>{cell}{between})*+ *{unclosed}")
        self._quoted_cell = re.compile(rf"{cell_start}{unclosed}{mark}")
        trailing = r"| +(?=\n)" if separator == " " else ""
        self._padding = re.compile(rf"{cell_start}(?: *({unclosed}{mark})| +){trailing}")

    def cut(self, text: str) -> tuple[str, str]:
        """The well-quoted rows at the start, ready to parse, and what is left."""
        if self._is_regular(text):
            return text, ""
        found = self._rows.match(text)
        end = found.end() if found else 0
        # Splitting keeps the quoted cells and drops the padding, and is quicker than sub.
        return "".join(filter(None, self._padding.split(text[:end]))), text[end:]

    def _is_regular(self, text: str) -> bool:
        """A quick look that most files pass: quotation marks stand only around whole cells."""
        if self.separator == " ":
            return False
        if not self.quote or self.quote not in text:
            return True
        mark, between = (rf"\x{{{ord(character):x}}}" for character in (self.quote, self.separator))
        cell = rf"(?:{mark}(?:[^{mark}]|{mark}{mark})*{mark}|[^{mark}{between}\n]*)"
        return bool(matches(pa.array([text]), rf"^(?:{cell}[{between}\n])*$")[0])

    def ends_in_quotes(self, text: str) -> bool:
        return bool(self._unclosed_row.fullmatch(text))

    def rows(self, line: int, text: str) -> Iterator[tuple[int, str]]:
        """Each row, with its line."""
        for row in self._row.finditer(text):
            yield line, row[0]
            line += row[0].count("\n")

    def is_blank(self, row: str) -> bool:
        return not row.replace(self.separator, "").replace(2 * (self.quote or ""), "").strip()

    def width(self, row: str) -> int:
        return self._quoted_cell.sub("", row).count(self.separator) + 1

    def parse(self, text: str, width: int) -> pa.Table:
        """Raises ArrowInvalid if a row has another width."""
        marks = self.separator + (self.quote or "")
        if not marks.isascii():
            stand_ins = _STAND_INS[: len(marks)]
            table = Dialect(stand_ins[0], stand_ins[1:] or None).parse(
                text.translate(str.maketrans(marks, stand_ins)), width
            )
            for stand_in, mark in zip(stand_ins, marks, strict=True):
                columns = [pc.replace_substring(column, stand_in, mark) for column in table.columns]
                table = pa.table(columns, table.column_names)
            return table
        if text[:1] in ("", "\ufeff"):  # Arrow refuses no text at all, and would drop a byte-order mark.
            text = "\n" + text
        data, names = text.encode(), list(map(str, range(width)))
        has_quotes = self.quote is not None and self.quote in text
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, quote_char=has_quotes and self.quote, newlines_in_values=has_quotes
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
