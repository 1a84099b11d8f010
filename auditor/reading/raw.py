"""A table as its file or frame holds it: named columns of Arrow data, in parts of rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.cells import Arrow
from auditor.settings import ReadSettings
from auditor.table.table import Notice

MAX_COLUMNS = 10_000


class RawPart(Protocol):
    @property
    def rows(self) -> int: ...

    def read(self, position: int) -> Arrow:
        """One column."""


@dataclass(frozen=True, eq=False)
class HeldPart:
    """A part in memory."""

    columns: list[Arrow]
    rows: int

    def read(self, position: int) -> Arrow:
        return self.columns[position]


@dataclass(frozen=True, eq=False)
class RawTable:
    """``types`` are Arrow's. A ``streamed`` table is too large to hold, or is to be treated so."""

    names: list[str]
    types: list[Any]
    parts: Sequence[RawPart]
    notices: tuple[Notice, ...] = ()
    streamed: bool = False

    @classmethod
    def held(cls, labels: Iterable[Any], columns: list[Arrow], notices: Iterable[Notice] = ()) -> "RawTable":
        names, renamed = column_names(labels)
        part = HeldPart(columns, len(columns[0]) if columns else 0)
        return cls(names, [column.type for column in columns], [part], (*notices, *renamed))

    @property
    def has_floats(self) -> bool:
        return any(map(pa.types.is_floating, self.types))

    def check_size(self, rows: int) -> None:
        if not rows or not self.names:
            lacking = "rows" if self.names else "columns"
            raise InputError(f"The table has no {lacking}. Check that it was exported whole.")


def check_width(columns: int, settings: ReadSettings) -> None:
    if columns - len(settings.ignore) > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Leave some out with --ignore or, if there should be fewer, check --separator."
        )


def column_names(labels: Iterable[Any]) -> tuple[list[str], list[Notice]]:
    """Distinct text names, in order. Blank and repeated ones are named as pandas.read_csv names them."""
    given = [_text(label) or f"Unnamed: {position}" for position, label in enumerate(labels)]
    taken, seen = set(given), Counter[str]()
    names, notices = [], []
    for name in given:
        own = name
        while seen[name] and own in taken:
            own = f"{name}.{seen[name]}"
            seen[name] += own in taken
        if own != name:
            notices.append(
                Notice(f"The name {name!r} is repeated, so a later column is called {own!r}.", own)
            )
        seen[name] += 1
        taken.add(own)
        names.append(own)
    return names, notices


def _text(label: Any) -> str:
    if isinstance(label, tuple):
        return " ".join(filter(None, map(_text, label)))
    return "" if label is None else str(label).strip("\ufeff\0").strip()
