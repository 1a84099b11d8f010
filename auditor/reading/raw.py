"""A table as its file or frame holds it: named columns of Arrow data, in parts of rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.cells import Arrow
from auditor.settings import ReadSettings
from auditor.table.column import fold
from auditor.table.table import Notice

MAX_COLUMNS = 10_000
FREE_CELLS, _CELLS_PER_BYTE = 10_000_000, 5


@dataclass(frozen=True)
class Declared:
    """What a format says of a column whose cells arrive as text. It outranks any guess from the cells."""

    notation: Literal["point", "day-first", "month-first"] | None = None
    categories: bool = False
    order: tuple[str, ...] = ()
    """The categories from lowest to highest, if they have an order."""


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
    declared: Sequence[Declared]
    notices: tuple[Notice, ...] = ()
    streamed: bool = False

    @classmethod
    def held(
        cls,
        labels: Iterable[Any],
        columns: list[Arrow],
        notices: Iterable[Notice] = (),
        declared: Sequence[Declared] = (),
    ) -> "RawTable":
        names, renamed = column_names(labels)
        part = HeldPart(columns, len(columns[0]) if columns else 0)
        types = [column.type for column in columns]
        return cls(names, types, [part], declared or [Declared()] * len(names), (*notices, *renamed))

    def renamed(self, settings: ReadSettings) -> "RawTable":
        """With the names of --columns, for a frame or a format that has names of its own."""
        if not settings.columns:
            return self
        names = column_names(given_names(settings, len(self.names)))[0]
        present, given = list(map(fold, self.names)), list(map(fold, names))
        if present != given and sorted(present) == sorted(given):
            raise InputError(
                "--columns names the columns from left to right, but gives the table's own names in another "
                "order. Leave it out."
            )
        return replace(self, names=names)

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


def check_density(rows: int, columns: int, name: str, size: int) -> None:
    """A format that leaves out empty cells can stand for a table that is vastly larger than its file."""
    if rows * columns > max(FREE_CELLS, _CELLS_PER_BYTE * size):
        raise InputError(
            f"{name} makes at least {rows:,} rows of {columns:,} columns, in which nearly every cell is left "
            "out. Keep the columns that matter, or save the table as Parquet."
        )


def given_names(settings: ReadSettings, width: int) -> list[str]:
    names = list(settings.columns)
    if len(names) != width:
        names = [name for entry in names for name in entry.split(",")]
    if names and len(names) != width:
        raise InputError(
            f"--columns gives {len(names)} names, but the table has {width} columns. It names them all; "
            "--ignore leaves some out."
        )
    return names


def column_names(labels: Iterable[Any]) -> tuple[list[str], list[Notice]]:
    """Distinct text names, in order. Blank and repeated ones are named as pandas.read_csv names them."""
    given = [_text(label) or f"Unnamed: {position}" for position, label in enumerate(labels)]
    taken, seen = set(given), Counter[str]()
    names, notices = [], []
    for name in given:
        unique = name
        while seen[name] and unique in taken:
            unique = f"{name}.{seen[name]}"
            seen[name] += unique in taken
        if unique != name:
            notices.append(
                Notice(f"The name {name!r} is repeated, so a later column is called {unique!r}.", unique)
            )
        seen[name] += 1
        taken.add(unique)
        names.append(unique)
    return names, notices


def _text(label: Any) -> str:
    if isinstance(label, tuple):
        return " ".join(filter(None, map(_text, label)))
    return (
        ""
        if label is None
        else str(label).encode(errors="backslashreplace").decode().strip("\ufeff\0").strip()
    )
