"""A table as a sequence of parts, so that one piece of counting code serves memory, files and clusters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np

from auditor.runtime import Run
from auditor.table.column import Array, Column, narrow, translate
from auditor.table.table import Linked, Table, TableInfo

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")


def add(left: Any, right: Any) -> Any:
    """The sum of two counts, or of two lists or dicts of counts with one shape."""
    if isinstance(left, dict):
        return {key: add(value, right[key]) for key, value in left.items()}
    if isinstance(left, list):
        return [add(*pair) for pair in zip(left, right, strict=True)]
    return left + right


class Parts(Protocol[T_co]):
    """Blocks of rows in a fixed order. Each block of a Table has its own dictionary of values."""

    @property
    def in_memory(self) -> bool:
        """One block, so that a pass is cheap and the caller may run several side by side."""

    def map(self, work: Callable[[T_co], U]) -> "Parts[U]": ...

    def reduce(self, work: Callable[[T_co], U], run: Run, step: str, merge: Callable[[U, U], U] = add) -> U:
        """One pass over the rows. ``merge`` gets neighbouring results, the earlier one first."""


@dataclass(frozen=True)
class Whole(Parts[T]):
    """The single part of a table in memory."""

    part: T
    in_memory = True

    def map(self, work: Callable[[T], U]) -> "Whole[U]":
        return Whole(work(self.part))

    def reduce(self, work: Callable[[T], U], run: Run, step: str, merge: Callable[[U, U], U] = add) -> U:
        return work(self.part)


@dataclass(frozen=True)
class Dataset:
    info: TableInfo
    parts: Parts[Table]
    close: Callable[[], None] = lambda: None
    """Call when done: it lets go of a cluster connection or temporary files."""
    linked: Linked | None = None
    """What hangs on all the rows. Each part has the same for its own."""
    without: "Callable[[Dataset, Array], Dataset] | None" = None
    """Given this table and some rows of its source: the table as it would be read if it never had them."""
    absent: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    """The rows of the source that this table is without, in order."""

    @classmethod
    def of(cls, table: Table, info: TableInfo) -> "Dataset":
        return cls(info, Whole(table), linked=table.linked)

    def in_source(self, rows: Array) -> Array:
        """Where these rows stand in the file or frame."""
        return rows + (self.absent - np.arange(len(self.absent))).searchsorted(rows, side="right")

    def drawn(self, size: int, seed: int) -> Array:
        """The positions of the rows of that ``sample``."""
        rows = self.info.rows
        return np.sort(
            np.random.default_rng(seed).choice(rows, min(size, rows), replace=False, shuffle=False)
        )

    def sample(self, size: int, seed: int, run: Run, columns: Sequence[str] | None = None) -> Table:
        """At most ``size`` rows, in their order. The draw does not depend on how the table is split."""
        parts = self.parts.map(lambda table: table.select(columns or table.columns))
        if self.info.rows <= size:
            return parts.reduce(lambda table: table, run, "Sampling", concatenate)
        chosen = self.drawn(size, seed)

        def pick(table: Table) -> Table:
            start, stop = chosen.searchsorted([table.first_row, table.first_row + table.rows])
            return compact(table.take(chosen[start:stop] - table.first_row))

        return parts.reduce(pick, run, "Sampling", concatenate)


def compact(table: Table) -> Table:
    """The same cells, without the values that no row has."""
    columns = {name: compact_column(column) for name, column in table.columns.items()}
    return Table(columns, table.rows, linked=table.linked)


def compact_column(column: Column) -> Column:
    used = np.flatnonzero(column.counts[:-1])
    places = np.full(len(column.counts), len(used), dtype=np.min_scalar_type(len(used)))
    places[used] = np.arange(len(used))
    written = column.written and compact_column(column.written)
    return replace(column, values=column.values[used], codes=translate(column.codes, places), written=written)


def concatenate(top: Table, bottom: Table) -> Table:
    columns = {name: _stacked(upper, bottom.columns[name]) for name, upper in top.columns.items()}
    linked = (
        top.linked
        and bottom.linked
        and replace(top.linked, rows=np.append(top.linked.rows, bottom.linked.rows))
    )
    return Table(columns, top.rows + bottom.rows, linked=linked)


def _stacked(upper: Column, lower: Column) -> Column:
    values, positions = union(upper.values, lower.values)
    codes = [
        c.spread(narrow(at, len(values)), len(values))
        for c, at in zip((upper, lower), positions, strict=True)
    ]
    written = _stacked(upper.as_written, lower.as_written) if upper.written or lower.written else None
    return replace(upper, values=values, codes=np.concatenate(codes), written=written)


def union(left: Array, right: Array) -> tuple[Array, list[Array]]:
    """The sorted union of two dictionaries, and where the values of each lie in it."""
    both = [part for part in (left, right) if len(part)] or [left]
    # Asked for indices, NumPy sorts stably, and so only has to merge the two sorted runs.
    values, _, positions = np.unique(np.concatenate(both), return_index=True, return_inverse=True)
    return values, np.split(positions, [len(left)])
