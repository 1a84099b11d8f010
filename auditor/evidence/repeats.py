"""Signs that one person fills many rows, which the test of chance must be told with --id.

Both signs compare pairs of rows in a sample, and both ask that the two rows of a pair are nearly always in
the same group: only then do repeats pass for evidence about a group.
"""

import math
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.runtime import Run
from auditor.table.column import Array, Column, narrow
from auditor.table.dataset import Dataset
from auditor.table.table import ColumnInfo, Table

_LEAST_SAMPLE = 20_000
_MOST_COLUMNS = 60
_LEAST_PEOPLE = 30
_FIXED = 0.95
"""The agreement from which a column counts as the same in all rows of a person."""
_LEAST_FIXED_COLUMNS = 3
_LEAST_ROWS_EACH = 1.2
_BEYOND_CHANCE = 10

_PERSON = (
    "account|applicant|borrower|candidate|client|cust|customer|defendant|employee|individual|member|"
    "participant|patient|person|policyholder|respondent|student|subject|user|worker"
)
_KEY = "id|key|no|nr|num|number|ref|uuid"
_NAME_OF_AN_ID = re.compile(f"(id)?({_PERSON})({_KEY})?|id|pid|uid|ssn|email")


@dataclass(frozen=True)
class Repeats:
    """``column`` looks like a person's id. Without one, whole rows are copies of each other."""

    column: str | None
    rows_each: float
    """An estimate of the rows that a row's person fills, on average."""


def find_repeats(dataset: Dataset, protected: Sequence[str], seed: int, run: Run) -> Repeats | None:
    """One pass over the table. Ignored columns are looked at too, since that is where ids are put."""
    rows = dataset.info.rows
    others = [c for c in dataset.info.columns if c.name not in protected and _can_repeat(c, rows)]
    others.sort(key=lambda c: (not _is_named_as_id(c.name), -(c.distinct or rows)))
    others = others[:_MOST_COLUMNS]
    if not others or rows < 2 * _LEAST_PEOPLE:
        return None
    cells = _sample(dataset, [*protected, *(column.name for column in others)], seed, run)
    sample = _Sample({name: _codes(own) for name, own in cells.items()}, protected, rows)
    ids = [column for column in others if sample.looks_like_an_id(column)]
    if ids:
        # Whatever else is unique to a person, such as an income, passes too.
        best = min(ids, key=lambda column: (not _is_named_as_id(column.name), column.kind != "text"))
        return Repeats(best.name, sample.rows_each(sample.codes[best.name]))
    return sample.copies()


@dataclass(frozen=True)
class _Sample:
    """Rows in random order. ``codes`` number each column's values in order, with -1 for a missing cell."""

    codes: Mapping[str, Array]
    protected: Sequence[str]
    table_rows: int

    def looks_like_an_id(self, column: ColumnInfo) -> bool:
        """A first name fixes the group too, and a postcode its town. An id fixes much of the row."""
        key = self.codes[column.name]
        fixed_groups = self._groups_fixed_by(key)
        if not fixed_groups or self.rows_each(key) < _LEAST_ROWS_EACH:
            return False
        if _is_named_as_id(column.name):
            return True
        if column.kind != "text" and any(_are_bands(key, self.codes[name]) for name in fixed_groups):
            return False
        pairs = _pairs(key)
        rest = [own for name, own in self.codes.items() if name != column.name and name not in fixed_groups]
        fixed = sum(_agreement(own, pairs) >= _FIXED for own in rest)
        return fixed >= max(_LEAST_FIXED_COLUMNS, len(rest) / 2)

    def copies(self) -> Repeats | None:
        """Ordinary rows are often equal by chance, so only the most unusual quarter of the rows is judged."""
        key, chance = self._kinds_of_row()
        unusual = chance <= np.quantile(chance, 0.25)
        key = np.where(unusual, key, -1)
        rows_each, by_chance = self.rows_each(key), chance[unusual].mean() * self.table_rows
        if rows_each < _LEAST_ROWS_EACH or min(1, rows_each - 1) < _BEYOND_CHANCE * by_chance:
            return None
        # Columns that go together make a few kinds of row very common. Copying spreads over many.
        others_alike = np.bincount(key[unusual])[key[unusual]] - 1
        is_spread = np.mean(others_alike > 0) >= min(1, others_alike.mean()) / 3
        return Repeats(None, rows_each) if is_spread and self._groups_fixed_by(key) else None

    def _kinds_of_row(self) -> tuple[Array, Array]:
        """A number that equal rows share, and the chance of each row if its columns were independent."""
        size = len(self.codes[self.protected[0]])
        columns = [own + 1 for name, own in self.codes.items() if name not in self.protected]
        key, chance = np.zeros(size, dtype=np.int64), np.ones(size)
        # A column that never repeats may be a row number, which a copy would have got anew.
        for own in sorted((own for own in columns if own.max() < size), key=np.max):
            finer = pd.factorize(key * (own.max() + 1) + own)[0]
            # A column that follows from the earlier ones makes equal rows no less likely.
            if finer.max() > key.max():
                key, chance = finer, chance * np.bincount(own)[own] / size
        return key, chance

    def rows_each(self, key: Array) -> float:
        sizes = np.bincount(key[key >= 0]).astype(float)
        share_sampled = (len(key) - 1) / (self.table_rows - 1)
        return float(1 + (sizes * (sizes - 1)).sum() / max(1, sizes.sum()) / share_sampled)

    def _groups_fixed_by(self, key: Array) -> list[str]:
        if np.count_nonzero(np.bincount(key[key >= 0]) > 1) < _LEAST_PEOPLE:
            return []
        pairs = _pairs(key)
        return [name for name in self.protected if _agreement(self.codes[name], pairs) >= _FIXED]


def _can_repeat(column: ColumnInfo, rows: int) -> bool:
    return not column.derived_from and (
        column.distinct is None or 1 < column.distinct < rows - column.missing
    )


def _is_named_as_id(name: str) -> bool:
    return bool(_NAME_OF_AN_ID.fullmatch(re.sub(r"[\W_]", "", name.lower())))


def _sample(dataset: Dataset, names: Sequence[str], seed: int, run: Run) -> dict[str, Array]:
    """The same rows however the table is split. Growing with its root keeps enough pairs of one person."""
    rows = dataset.info.rows
    size = min(rows, max(_LEAST_SAMPLE, 30 * math.isqrt(rows)))
    draw = np.random.default_rng(seed)
    chosen = np.sort(draw.choice(rows, size, replace=False, shuffle=False))

    def pick(table: Table) -> list[Array]:
        start, stop = chosen.searchsorted([table.first_row, table.first_row + table.rows])
        own = chosen[start:stop] - table.first_row
        return [np.stack([_as_numbers(table[name].take(own)) for name in names])]

    parts = dataset.parts.reduce(pick, run, "Looking for repeated people", operator.add)
    return dict(zip(names, np.concatenate(parts, axis=1)[:, draw.permutation(size)], strict=True))


def _as_numbers(column: Column) -> Array:
    """Numbers that are equal where the cells are, in every part of a table. NaN is a missing cell."""
    numbers, used = np.zeros(len(column.values)), np.flatnonzero(column.counts[:-1])
    values = column.values[used]
    numbers[used] = (values if column.ordered else pd.util.hash_array(values, categorize=False)).astype(float)
    return column.spread(numbers, np.nan)


def _codes(numbers: Array) -> Array:
    return np.asarray(pd.factorize(numbers, sort=True)[0])


def _pairs(key: Array) -> Array:
    """Two lines of positions: each row that has a key, beside the next row with the same one."""
    order = np.argsort(narrow(key + 1, key.max() + 1), kind="stable")  # which is quick for small integers
    pairs = np.stack([order[:-1], order[1:]])
    return np.asarray(pairs[:, (key[pairs[0]] == key[pairs[1]]) & (key[pairs[0]] >= 0)])


def _agreement(codes: Array, pairs: Array) -> float:
    """Cohen's kappa: 1 if the two rows of each pair are equal here, and 0 if only as often as any two are."""
    first, second = codes[pairs]
    known = (first >= 0) & (second >= 0)
    if np.count_nonzero(known) < _LEAST_PEOPLE:
        return 0.0
    by_chance = float(((np.bincount(codes[codes >= 0]) / np.count_nonzero(codes >= 0)) ** 2).sum())
    return (
        float((np.mean(first[known] == second[known]) - by_chance) / (1 - by_chance))
        if by_chance < 1
        else 0.0
    )


def _are_bands(key: Array, groups: Array) -> bool:
    """Whether the groups are stretches of an ordered column, as age bands are of the year of birth."""
    known = (key >= 0) & (groups >= 0)
    in_order = groups[known][np.lexsort((groups[known], key[known]))]
    return bool(np.count_nonzero(np.diff(in_order)) < 3 * len(np.unique(in_order)))
