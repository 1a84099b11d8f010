"""The people behind the rows, where one person may fill many."""

from dataclasses import dataclass

import numpy as np

from auditor.table.column import Array, Column, Mask
from auditor.table.dataset import union
from auditor.table.table import Table


@dataclass(frozen=True, eq=False)
class People:
    """The sorted ids, and the weight of all rows of each. Parts of a table add up.

    A row without an id is a person of its own. Where no column holds ids, rows that are equal in ``column``
    and in those ``beside`` it are one person.
    """

    column: str
    ids: Array
    weights: Array
    beside: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, column: str, weights: Array | None, beside: tuple[str, ...] = ()) -> "People":
        ids = _ids(table, column, beside)
        used = np.flatnonzero(ids.counts[:-1])
        return cls(column, ids.values[used], np.bincount(ids.codes, weights, len(ids.counts))[used], beside)

    def __add__(self, other: "People") -> "People":
        ids, positions = union(self.ids, other.ids)
        weights = np.bincount(np.concatenate(positions), np.concatenate([self.weights, other.weights]))
        return People(self.column, ids, weights, self.beside)

    def numbers(self, table: Table) -> Array:
        """Each row's person. Those with an id are numbered in its order, and the others after them."""
        ids = _ids(table, self.column, self.beside)
        alone = len(self.ids) + table.first_row + np.arange(table.rows)
        return np.where(ids.missing, alone, ids.spread(self.ids.searchsorted(ids.values), 0))

    def weight_beside(self, table: Table, weights: Array) -> Array:
        """For each row of these ``weights``, the weight of all rows of its person."""
        numbers = self.numbers(table)
        known = numbers < len(self.ids)
        return np.where(known, np.append(self.weights, 0)[np.minimum(numbers, len(self.ids))], weights)

    def held_out(self, table: Table, seed: int) -> Mask:
        """The rows of about half of the people."""
        numbers = self.numbers(table)
        drawn = np.random.default_rng(seed).random(len(self.ids) + table.first_row + table.rows) < 0.5
        return np.asarray(drawn[numbers])

    def also_in(self, table: Table, other: Table) -> Mask:
        """The rows whose id is on some row of ``other``."""
        theirs = self.numbers(other)
        return np.isin(self.numbers(table), theirs[theirs < len(self.ids)])


def _ids(table: Table, column: str, beside: tuple[str, ...]) -> Column:
    if not beside:
        return table[column]
    return Column.of(column, "number", table.select([column, *beside]).row_hashes())
