"""Rules on the rows at the end of a path, with at most one condition on those rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from auditor.evidence.space import Family
from auditor.language.formulas.aggregates import HasRow
from auditor.language.rule import Rule
from auditor.search.selections import SHARES, RelatedColumn, amounts_along, columns_at_the_end
from auditor.table.links import Path
from auditor.table.table import RARE, Linked

FINE_CUTS, TOTAL_CUTS = 256, 64


@dataclass(frozen=True, eq=False)
class PathColumns:
    """What is searched on a path: conditions on its last table, and totals of numbers from any."""

    path: Path
    columns: Sequence[RelatedColumn]
    amounts: Sequence[RelatedColumn]
    bare: bool
    """Whether its rows are counted without a condition too."""

    @classmethod
    def of(cls, linked: Linked, path: Path, names: Sequence[str]) -> "PathColumns":
        # A lookup's column that has no gaps of its own is missing just where there is no row.
        filled = (
            name for name, column in linked.tables[path.tables[-1]].columns.items() if not column.counts[-1]
        )
        told = path.name in linked.lookups and (
            any(name in names for name in filled) or path.rows_by_owner[linked.owners(path)].all()
        )
        columns, amounts = columns_at_the_end(linked, path, names), amounts_along(linked, path, names)
        return cls(path, columns, amounts, bare=path.sound and not told)

    @property
    def takes_totals(self) -> bool:
        """Where nobody has two rows, a total says no more than a condition on the one row."""
        return bool(self.path.rows_by_owner.max() > 1)


class OnPaths(Family):
    on_paths = beyond_candidates = True
    lengths = range(1, 2)

    def __init__(self, paths: Sequence[PathColumns], groups: int) -> None:
        self.paths, self.groups = paths, groups

    @property
    def on_own_columns(self) -> Family:
        return self

    def factor_on(self, columns: Sequence[str], base_rate: float) -> float:
        return self.factor(1, base_rate)


class Existence(OnPaths):
    share = 0.6

    @cached_property
    def _size(self) -> int:
        conditions = sum(
            len(column.common) + (2 * min(FINE_CUTS, len(column.values)) if len(column.cuts) else 0)
            for along in self.paths
            for column in along.columns
        )
        return 2 * (len(self.paths) + conditions)

    def size(self, length: int, base_rate: float) -> int:
        return self._size

    def holds(self, rule: Rule) -> bool:
        """A cut that is printed is no longer known for one of the family's, so it only ``resembles`` them."""
        has = _lone_has(rule)
        if has is None or not has.where:
            return has is not None
        columns = (column for along in self.paths if along.path.name == has.path for column in along.columns)
        return any(
            has.where[0] in map(column.equal_to, column.common.tolist())
            for column in columns
            if column.name == has.where[0].column
        )

    def resembles(self, rule: Rule) -> bool:
        return _lone_has(rule) is not None

    def in_words(self) -> list[str]:
        return [
            f"having or lacking a related row with a value that {RARE} main rows have, or past a cut "
            f"(at up to {FINE_CUTS} quantiles)"
        ]


class Totals(OnPaths):
    share = 0.35

    @cached_property
    def _size(self) -> int:
        totals = sum(
            (1 + sum(len(column.common) + 2 * len(column.cuts) for column in along.columns))
            * (2 + 2 * len(along.amounts))
            for along in self.paths
            if along.takes_totals
        )
        return totals * 2 * TOTAL_CUTS

    def size(self, length: int, base_rate: float) -> int:
        return self._size

    def holds(self, rule: Rule) -> bool:
        return False

    def resembles(self, rule: Rule) -> bool:
        return _lone_has(rule) is None

    def factor(self, length: int, base_rate: float) -> float:
        # Never less than for the plainer rules, which matters for given rules where no total is searched.
        return max(
            super().factor(length, base_rate), Existence(self.paths, self.groups).factor(length, base_rate)
        )

    def in_words(self) -> list[str]:
        return [
            f"the count, share, sum or mean of such rows (with up to {len(SHARES)} cuts a column) below or "
            f"above one of {TOTAL_CUTS} cuts"
        ]


def searched_paths(linked: Linked, names: Sequence[str]) -> list[PathColumns]:
    """Those that have any rules."""
    paths = (
        PathColumns.of(linked, path, names) for path in linked.paths.values() if path.rows_by_owner.any()
    )
    return [along for along in paths if along.bare or along.columns or along.takes_totals]


def _lone_has(rule: Rule) -> HasRow | None:
    formula = rule.conditions[0].formula
    return (
        formula if len(rule.columns) == 1 and isinstance(formula, HasRow) and len(formula.where) < 2 else None
    )
