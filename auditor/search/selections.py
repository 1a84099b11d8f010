"""The conditions on one related column that a search tries, and which owners have rows that meet each.

Nothing here knows who is in which group, so the number of rules to pay for is fixed beforehand.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.language.condition import Condition
from auditor.language.cuts import shortened
from auditor.linked.keys import is_named_like_an_id
from auditor.table.column import Array, Column, to_value
from auditor.table.links import Path, table_of
from auditor.table.table import RARE, Linked

# The tails matter: where everyone has many rows, nearly everyone has one past the ninth decile.
SHARES = np.array([0.001, 0.01, 0.03, *np.arange(1, 10) / 10, 0.97, 0.99, 0.999])


@dataclass(frozen=True, eq=False)
class Selected:
    """An entry for each pair of a selection and an owner that has rows in it, in order of selection.

    ``add`` takes a number for each joined row, or None to count the rows, and gives each entry's total.
    """

    selections: Sequence[tuple[Condition, ...]]
    selection: Array
    owner: Array
    add: Callable[[Array | None], Array]

    @classmethod
    def every_row(cls, path: Path) -> "Selected":
        owners = np.flatnonzero(path.rows_by_owner)
        return cls(
            [()],
            0 * owners,
            owners,
            lambda numbers: np.bincount(path.join.owners, numbers, path.owners)[owners],
        )


@dataclass(frozen=True, eq=False)
class RelatedColumn:
    """A column of one of a path's tables."""

    linked: Linked
    path: Path
    name: str

    @property
    def cells(self) -> Column:
        return self.linked.joined(self.path, self.name)

    @cached_property
    def holders(self) -> Array:
        """For each code, the main rows that have a row with it."""
        _, _, codes, owners = _pairs(self.cells.codes, self.path.join.owners)
        main_rows = np.bincount(self.linked.owners(self.path), minlength=self.path.owners)
        return np.bincount(codes, main_rows[owners], len(self.values) + 1)

    @cached_property
    def common(self) -> Array:
        """The codes, that of missing cells among them, that enough main rows have a row with.

        Fractions and dates are compared with cuts only.
        """
        common, values = self.holders >= RARE, self.values
        if values.dtype.kind == "M" or (values.dtype.kind == "f" and np.any(values != np.floor(values))):
            common[:-1] = False
        return np.flatnonzero(common)

    @cached_property
    def cuts(self) -> Array:
        """Codes of the values that rows are to lie below or above."""
        cells = self.cells
        if not cells.ordered or not (counts := cells.counts[:-1]).any():
            return np.zeros(0, dtype=int)
        return np.unique(counts.cumsum().searchsorted(SHARES * counts.sum(), side="right"))

    def equal_to(self, code: int) -> Condition:
        values = self.values
        if code == len(values):
            return Condition(self.name, "missing")
        return Condition(self.name, "=", to_value(values[code]))

    def past(self, code: int, above: bool, beyond: int | None = None) -> Condition:
        """Above or below a value, by the shortest cut that lies before the next one, or before ``beyond``."""
        values = self.values
        beyond = code + (1 if above else -1) if beyond is None else beyond
        around = values[sorted(at for at in (code, beyond) if 0 <= at < len(values))]
        return shortened(Condition(self.name, ">" if above else "<", to_value(values[code])), around)

    def extremes(self, above: bool, among: Array | slice = slice(None)) -> Array:
        """Each owner's highest or lowest code ``among`` the joined rows, or -1."""
        cells, size = self.cells.take(among), len(self.values)
        known, ranks = ~cells.missing, cells.codes.astype(np.int64)
        best = np.full(self.path.owners, -1)
        np.maximum.at(
            best, self.path.join.owners[among][known], (ranks if above else size - 1 - ranks)[known]
        )
        return best if above else np.where(best < 0, -1, size - 1 - best)

    def by_value(self) -> Selected:
        order, starts, codes, owners = _pairs(self.cells.codes, self.path.join.owners)
        kept = np.isin(codes, self.common)

        def add(numbers: Array | None) -> Array:
            if numbers is None:
                return np.diff(starts, append=len(order))[kept]
            return np.asarray(np.add.reduceat(numbers[order], starts)[kept])

        selections = [(self.equal_to(code),) for code in self.common.tolist()]
        return Selected(selections, self.common.searchsorted(codes[kept]), owners[kept], add)

    def by_cut(self, above: bool) -> Selected:
        cells, owners, cuts = self.cells, self.path.owners, self.cuts if above else self.cuts[::-1]
        codes = np.arange(len(cells.values))
        passed = (
            self.cuts.searchsorted(codes) if above else len(cuts) - self.cuts.searchsorted(codes, "right")
        )
        places = cells.spread(passed, 0) * owners + self.path.join.owners

        def grid(numbers: Array | None) -> Array:
            """By cut and owner. A row that is past the third cut is past the first two as well."""
            by_passed = np.bincount(places, numbers, (len(cuts) + 1) * owners).reshape(-1, owners)
            return np.asarray(by_passed[:0:-1].cumsum(axis=0)[::-1])

        entries = np.nonzero(grid(None))
        selections = [(self.past(code, above),) for code in cuts.tolist()]
        return Selected(selections, entries[0], entries[1], lambda numbers: grid(numbers)[entries])

    @property
    def values(self) -> Array:
        return self.linked.tables[table_of(self.name, self.path.tables)][self.name].values


def columns_along(linked: Linked, path: Path, names: Sequence[str]) -> list[RelatedColumn]:
    """Those of the named columns that the path's tables have, but for its lookups."""
    stages = (Path(path.steps[:length]) for length in range(1, len(path.steps) + 1))
    return [
        replace(column, path=path) for stage in stages for column in columns_at_the_end(linked, stage, names)
    ]


def columns_at_the_end(linked: Linked, path: Path, names: Sequence[str]) -> list[RelatedColumn]:
    """A lookup has none: they are searched with the main table's."""
    last = () if path.name in linked.lookups else linked.tables[path.tables[-1]].columns
    return [RelatedColumn(linked, path, name) for name in names if name in last]


def amounts_along(linked: Linked, path: Path, names: Sequence[str]) -> list[RelatedColumn]:
    """The columns that are worth a sum and a mean."""
    return [
        column
        for column in columns_along(linked, path, names)
        if column.values.dtype.kind in "iuf"
        and np.isfinite(column.values).all()
        and not is_named_like_an_id(column.name)
    ]


def _pairs(codes: Array, owners: Array) -> tuple[Array, Array, Array, Array]:
    """An order of the joined rows that brings equal pairs together; each pair's start, code and owner."""
    order = np.argsort(codes, kind="stable")  # The rows are in order of owner already.
    codes, owners = codes[order], owners[order]
    starts = np.flatnonzero(
        np.append(True, (codes[1:] != codes[:-1]) | (owners[1:] != owners[:-1]))[: len(codes)]
    )
    return order, starts, codes[starts], owners[starts]
