"""A rule's confusion matrix, and the figures that follow from it."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auditor.evidence.effective import p_value_of
from auditor.stats import effective_size, wilson
from auditor.table.column import Array

Count = int | float


def tidy(count: float) -> Count:
    """A count as an int. Sums of weights keep ten digits."""
    rounded = float(count) if float(count).is_integer() else float(f"{count:.10g}")
    return int(rounded) if rounded.is_integer() else rounded


def unweighted(cells: Array) -> Any:
    """The rows behind counts by measure, as a tuple. None where the first measure is the rows already."""
    return tuple(map(int, cells[-1])) if len(cells) > 2 and (cells[0] != cells[-1]).any() else None


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


@dataclass(frozen=True)
class Counts:
    """Rows or sums of survey weights. ``squares`` are there when rows are not equal, independent units."""

    tp: Count
    fp: Count
    fn: Count
    tn: Count
    squares: tuple[float, ...] | None = None
    unweighted: tuple[int, int, int, int] | None = field(default=None, compare=False)

    @property
    def rows(self) -> Count:
        return self.tp + self.fp + self.fn + self.tn

    @property
    def recall(self) -> float:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def precision(self) -> float:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def coverage(self) -> float:
        return ratio(self.tp, self.rows)

    @property
    def base_rate(self) -> float:
        return ratio(self.tp + self.fn, self.rows)

    @property
    def strength(self) -> float:
        """How many times as often members match as everyone else. Infinite if only members do."""
        if self.tp and self.tn and not self.fp:
            return math.inf
        return ratio(self.tp * (self.fp + self.tn), self.fp * (self.tp + self.fn))

    @property
    def separation(self) -> float:
        """Recall less the false positive rate: 1 for a perfect rule, and 0 for one that says nothing."""
        return ratio(self.tp * self.tn - self.fp * self.fn, (self.tp + self.fn) * (self.fp + self.tn))

    @property
    def excess(self) -> float:
        """Hits beyond those that the base rate explains."""
        return ratio(self.tp * self.tn - self.fp * self.fn, self.rows)

    @property
    def gain(self) -> float:
        return ratio(self.tp * self.tn - self.fp * self.fn, (self.tp + self.fp) * (self.fp + self.tn))

    @property
    def lift(self) -> float:
        return ratio(self.tp * self.rows, (self.tp + self.fp) * (self.tp + self.fn))

    @property
    def precision_interval(self) -> tuple[float, float]:
        return wilson(self.precision, self._size([0, 1]))

    @property
    def recall_interval(self) -> tuple[float, float]:
        return wilson(self.recall, self._size([0, 2]))

    @property
    def p_value(self) -> float:
        """Before correction."""
        return p_value_of(self.cells)

    @property
    def cells(self) -> Array:
        """tp, fp, fn and tn in the first row and, with weights, their squared weights in the second."""
        return np.array([(self.tp, self.fp, self.fn, self.tn), *filter(None, [self.squares])], dtype=float)

    @classmethod
    def of(cls, cells: Array) -> "Counts":
        tp, fp, fn, tn = map(tidy, cells[0])
        return cls(tp, fp, fn, tn, tuple(cells[1].tolist()) if len(cells) > 1 else None, unweighted(cells))

    def without(self, part: "Counts") -> "Counts":
        """The counts on the rows that ``part`` does not count."""
        return Counts.of((self.cells - part.cells).clip(min=0))

    def _size(self, which: list[int]) -> float:
        sums = self.cells[:, which].sum(axis=1).tolist()
        return float(effective_size(*sums) if self.squares else sums[0])
