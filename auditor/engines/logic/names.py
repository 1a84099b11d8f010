"""Readable names that both Prolog and clingo take as plain words, and that never collide."""

import re
import unicodedata
from collections.abc import Hashable, Iterable

from auditor.language.literal import as_text
from auditor.table.column import Kind, Value

_LONGEST = 48
_LARGEST = 2**31 - 1


def slug(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return "_".join(re.findall(r"[a-z0-9]+", unaccented))[:_LONGEST].rstrip("_")


def spell(value: Value) -> str:
    """A value as the last part of a name."""
    text = as_text(value)
    return slug(text if isinstance(value, str) else text.replace("-", " minus ")) or "value"


class Names:
    """Gives each key one name. A name that is taken gets a number: ``a_b``, ``a_b_2``."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = {"not", *reserved}
        self._names: dict[Hashable, str] = {}
        self._turns: dict[str, int] = {}

    def give(self, key: Hashable, wish: str) -> str:
        if key not in self._names:
            name = stem = wish if wish[:1].isalpha() else f"v{wish}"
            while name in self._taken:
                self._turns[stem] = self._turns.get(stem, 1) + 1
                name = f"{stem}_{self._turns[stem]}"
            self._taken.add(name)
            self._names[key] = name
        return self._names[key]


class Constants:
    """The constant for each value. ``values`` translates back.

    Operators are grounded, so a number needs no arithmetic: one that clingo cannot read becomes a word.
    """

    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        self._names = Names()
        self._known: dict[tuple[Kind, Value], str] = {}

    def of(self, kind: Kind, value: Value) -> str:
        if (kind, value) not in self._known:
            readable = isinstance(value, int) and 0 <= value <= _LARGEST
            name = str(value) if readable else self._names.give((kind, value), spell(value))
            self._known[kind, value] = name
            self.values[name] = value
        return self._known[kind, value]
