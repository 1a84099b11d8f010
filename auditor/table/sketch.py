"""A column's values in bounded memory, the same however its rows are split or ordered."""

from dataclasses import dataclass

import numpy as np

from auditor.table.column import Array, Column, Mask
from auditor.table.dataset import union

MOST_VALUES = 1 << 16


@dataclass(frozen=True)
class Sketch:
    """Sorted values with their rows and weight.

    Past ``MOST_VALUES``, an ordered column's values are pooled by the leading bits of their floating-point
    form, dropping as few bits as will fit, and each pool is shown by its least value. A part never drops
    more bits than the whole must, so merging the parts gives exactly the sketch of the whole.
    """

    values: Array
    rows: Array
    weight: Array
    missing: int
    dropped_bits: int | None = None

    @property
    def exact(self) -> bool:
        return self.dropped_bits is None

    @classmethod
    def of(cls, column: Column, weights: Array | None = None, counted: Mask | None = None) -> "Sketch":
        rows = column.counts if counted is None else column.take(counted).counts
        weight = rows
        if weights is not None:
            weight = np.bincount(column.codes, weights if counted is None else weights * counted, len(rows))
        used = np.flatnonzero(weight[:-1] > 0)
        return cls(column.values[used], rows[used], weight[used], int(rows[-1]))._pooled()

    def __add__(self, other: "Sketch") -> "Sketch":
        values, positions = union(self.values, other.values)
        at = np.concatenate(positions)
        rows = np.bincount(at, np.concatenate([self.rows, other.rows]), len(values))
        weight = np.bincount(at, np.concatenate([self.weight, other.weight]), len(values))
        dropped = [bits for bits in (self.dropped_bits, other.dropped_bits) if bits is not None]
        return Sketch(
            values, rows, weight, self.missing + other.missing, max(dropped, default=None)
        )._pooled()

    def _pooled(self) -> "Sketch":
        if self.values.dtype == object or (self.exact and len(self.values) <= MOST_VALUES):
            return self
        keys = (self.values.astype(float) + 0.0).view(np.uint64)
        changes = keys[1:] ^ keys[:-1]
        bits = self.dropped_bits or 0
        if len(keys) > MOST_VALUES:
            bits = max(bits, int(np.partition(changes, -MOST_VALUES)[-MOST_VALUES]).bit_length())
        starts = np.flatnonzero(np.append(True, changes >> np.uint64(bits) != 0))
        rows, weight = (np.add.reduceat(counts, starts) for counts in (self.rows, self.weight))
        return Sketch(self.values[starts], rows, weight, self.missing, bits)

    def at(self, shares: Array) -> Array:
        """For each share, the first value with more than that share of the weight at or below it."""
        running = np.cumsum(self.weight)
        return np.asarray(self.values[running.searchsorted(shares * running[-1], side="right")])

    def cuts(self, most: int) -> Array:
        """Every value or, where there are more than ``most``, that many quantiles."""
        return self.values if len(self.values) <= most else np.unique(self.at(np.arange(most) / most))
