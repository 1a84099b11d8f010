"""The typed table that every stage works on, and the account of how it was read."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from auditor.errors import InputError
from auditor.table.column import Array, Column, Kind, fold
from auditor.table.links import Path, table_of
from auditor.wording import series

RARE = 10
"""A text value of fewer rows than this joins no value set, and nothing about fewer people is on the page."""
NEVER_REPEATS = "its values never repeat"
"""A reason to set a column aside, which links to its table may take back."""
_PATHS_NAMED = 8


@dataclass(frozen=True)
class Notice:
    """Something that the reader of an audit should know, and that changes no conclusion.

    ``text`` never quotes a cell. Cells go in ``examples``, which are for the terminal: the HTML report
    and the JSON leave them out.
    """

    text: str
    column: str | None = None
    examples: Annotated[tuple[str, ...], Field(exclude=True)] = field(default=(), compare=False)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """A notebook shows no examples."""
        printer.text(self.text)

    def __str__(self) -> str:
        return self.text + (f" ({'; '.join(self.examples)})" if self.examples else "")


Conclusion = Literal["proxies", "leakage", "outcomes"]
DoubtKind = Literal["direction", "chances", "outcome", "group", "rows", "table", "column", "rule", "leakage"]
_AT_STAKE: dict[DoubtKind, tuple[Conclusion, ...]] = {
    "direction": ("outcomes",),
    "chances": ("proxies", "leakage", "outcomes"),
    "outcome": ("outcomes",),
    "group": ("proxies", "leakage", "outcomes"),
    "rows": ("proxies", "leakage", "outcomes"),
    "table": ("proxies", "leakage"),
    "column": ("proxies", "leakage"),
    "rule": ("proxies",),
    "leakage": ("leakage",),
}


@dataclass(frozen=True, kw_only=True)
class Doubt(Notice):
    """Something that was not checked, and could change a conclusion. No headline or gate passes it over.

    It travels among the notices, and the record lists it apart. ``text`` is a short clause without a full
    stop, fit for a report's first sentence. ``way_out`` is another, which names the option that settles it.
    """

    kind: DoubtKind
    way_out: str = ""
    asks: bool = False
    """Only the user's answer is missing, so a gate exits with 2. Otherwise the data is at fault: 1."""

    _repr_pretty_ = Notice._repr_pretty_

    def puts_in_doubt(self, *conclusions: Conclusion) -> bool:
        return any(conclusion in _AT_STAKE[self.kind] for conclusion in conclusions)

    def __str__(self) -> str:
        return f"{self.text}: {self.way_out}." if self.way_out else f"{self.text}."


Notation = Literal["comma", "day-first", "month-first", "digits"]


@dataclass(frozen=True)
class ColumnInfo:
    """How one column was read. No field quotes a cell.

    ``distinct`` is None where a streamed column has too many values to count. ``set_aside`` is the
    reason why the column is no candidate. ``derived_from`` names the user's own columns behind a
    derived one.
    """

    name: str
    kind: Kind
    distinct: int | None
    missing: int
    read_as: str
    set_aside: str | None = None
    derived_from: tuple[str, ...] = ()
    table: str | None = None
    """The related table that has it; None for the main one."""
    key: bool = False
    notation: Notation | None = None
    """What its cells made plain: a decimal comma, the order of its dates, or digits that must stay text."""
    beside_words: Kind | None = None
    """For protected text that is numbers or dates with some words among them: which of the two."""


@dataclass(frozen=True)
class LinkInfo:
    """How the keys of two tables match. In each pair, the table nearer to the main one comes first."""

    tables: tuple[str | None, str]
    """None is the main table."""
    keys: tuple[tuple[str, ...], tuple[str, ...]]
    cardinality: str
    """Such as ``one-to-many``, among the rows that match."""
    rows: tuple[int, int]
    unmatched: tuple[int, int]
    """The rows whose key is missing, or is not in the other table."""
    sha256: str | None = None
    """Of the second table's file or, where it has none, of its cells."""

    def __str__(self) -> str:
        names = [",".join(side) for side in self.keys]
        sides = zip(self.unmatched, self.rows, self.tables, strict=True)
        lost = " and ".join(
            f"{lost:,} of {rows:,} in {table or 'the main table'}" for lost, rows, table in sides
        )
        return f"Link {'='.join(names)}: {self.cardinality}; rows that match nothing: {lost}"


@dataclass(frozen=True)
class TableInfo:
    """All that is known of a table besides its cells. ``name`` and ``sha256`` are those of its file."""

    rows: int
    columns: tuple[ColumnInfo, ...]
    notices: tuple[Notice, ...] = ()
    name: str | None = None
    sha256: str | None = None
    links: tuple[LinkInfo, ...] = ()
    related: tuple[ColumnInfo, ...] = ()
    """The columns of related tables. A lookup's are among ``columns`` too, since main rows hold them."""
    written: frozenset[str] = frozenset()
    """The columns of which some part has a ``Column.written``."""
    codes: frozenset[str] = frozenset()
    """The columns of numbers that may be codes: all are whole and have the same number of digits."""

    @property
    def all_columns(self) -> tuple[ColumnInfo, ...]:
        return tuple(dict.fromkeys(self.columns + self.related))

    def with_whole_tables(self, names: Iterable[str]) -> set[str]:
        """These columns, where ``trans.*`` brings in all of that table's."""
        given = set(names)
        return given | {column.name for column in self.related if f"{column.table}.*" in given}


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length, in memory. In a part of a larger table, ``first_row`` is where it starts."""

    columns: Mapping[str, Column]
    rows: int
    first_row: int = 0
    linked: "Linked | None" = None
    """The related tables, if there are any."""

    def __getitem__(self, name: str) -> Column:
        return self.columns[name if name in self.columns else resolve(name, self.columns)]

    def take(self, rows: Array) -> "Table":
        """The rows at these positions, or those that a mask selects."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Table(columns, len(rows), linked=self.linked and self.linked.take(rows))

    def row_hashes(self) -> Array:
        """A number for each row that depends on its cells alone."""
        rows = np.zeros(self.rows, dtype=np.uint64)
        for column in map(self.__getitem__, sorted(self.columns)):
            values = column.values.astype(float) if column.kind == "number" else column.values
            rows ^= rows >> np.uint64(29)
            rows *= np.uint64(1_000_003)
            rows += column.spread(pd.util.hash_array(values, categorize=False), 1)
        return rows * (rows >> np.uint64(31) | np.uint64(1))

    def select(self, names: Iterable[str]) -> "Table":
        return replace(self, columns={name: self.columns[name] for name in names})


def resolve(name: str, names: Iterable[str]) -> str:
    """The column that a user means by ``name``: the exact one, else the one equal but for case and spaces."""
    known = list(names)
    if name in known:
        return name
    matches = [other for other in known if _key(other) == _key(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{name!r} could be {' or '.join(map(repr, matches))}. Spell it exactly.")
    by_key = {_key(other): other for other in known}
    for nearest in difflib.get_close_matches(_key(name), by_key, n=1, cutoff=0.5):
        raise InputError(f"There is no column {name!r}. Did you mean {by_key[nearest]!r}?")
    more = f" and {len(known) - 12} more" if len(known) > 12 else ""
    raise InputError(
        f"There is no column {name!r}. The columns are {', '.join(map(repr, known[:12]))}{more}."
    )


def find(name: str, names: Iterable[str]) -> str | None:
    """``resolve`` for a column that may be absent."""
    try:
        return resolve(name, names)
    except InputError:
        return None


def split_entry(entry: str, columns: Sequence[str]) -> tuple[str | None, str]:
    """The column and the value of ``COL=VALUE``. Both may hold the sign, as the value ``<=50K`` does."""
    for sign in re.finditer("=", entry):
        if column := find(entry[: sign.start()], columns):
            return column, entry[sign.end() :]
    return None, entry


def _key(name: str) -> str:
    return fold(name).replace(" ", "")


@dataclass(frozen=True, eq=False)
class Linked:
    """What hangs on some ``rows`` of the main table, which are given as positions in the whole of it."""

    tables: Mapping[str, Table]
    """Their columns are named as the user names them: ``trans.k_symbol``."""
    paths: Mapping[str, Path]
    """By name, the shortest first."""
    rows: Array
    lookups: frozenset[str] = frozenset()
    """The paths whose last table's columns are columns of the main table."""

    def take(self, rows: Array | slice) -> "Linked":
        return replace(self, rows=self.rows[rows])

    def path(self, name: str) -> Path:
        if name not in self.paths:
            known = [path for path in self.paths if path.endswith(f"/{name}")] or list(self.paths)
            raise InputError(f"No path is called {name!r}. Write {series(known[:_PATHS_NAMED], 'or')}.")
        return self.paths[name]

    def owners(self, path: Path) -> Array:
        """For each of ``rows``, its number among the owners of the path's joined rows."""
        return np.asarray(path.steps[0].source_keys[self.rows])

    def main_rows(self, table: str) -> Array:
        """For each row of a related table, the main rows that reach it along the path that brings most."""
        size = self.tables[table].rows
        reached = np.zeros(size)
        for path in (path for path in self.paths.values() if path.tables[-1] == table):
            by_owner = np.bincount(self.owners(path), minlength=path.owners)
            reached = np.maximum(
                reached, np.bincount(path.join.rows[table], by_owner[path.join.owners], size)
            )
        return reached

    def joined(self, path: Path, column: str) -> Column:
        """A column of one of the path's tables, with a cell for each joined row."""
        table = table_of(column, path.tables)
        return self.tables[table][column].take(path.join.rows[table])
