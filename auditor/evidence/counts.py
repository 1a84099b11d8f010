"""A rule's counts, the figures that follow, and their exact test, for which weights shrink to rows."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auditor.stats import effective_size, fisher, fisher_floor, kish_factor, wilson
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
        return effective_size(*self.cells[:, which].sum(axis=1).tolist())


_SAME_RULE_SIDE, _SAME_GROUP_SIDE = np.array([1, 0, 3, 2]), np.array([2, 3, 0, 1])
"""For tp, fp, fn and tn: the other cell on that side of the rule, and on that side of the group."""


def p_value_of(cells: Array) -> float:
    """Of one rule's counts by measure and cell, before correction."""
    return max(fisher(*map(int, table)) for table in tables_to_test(cells[:, :, None])[:, :, 0])


def least_p_values(cells: Array) -> Array:
    """A lower bound on the p-values of many rules at once."""
    return np.asarray(fisher_floor(*tables_to_test(cells).swapaxes(0, 1)).max(axis=0))


def effective_rows(counts: Array) -> Array:
    """Kish's effective rows behind counts that go by measure."""
    return counts[0] if len(counts) == 1 else np.asarray(counts[0] * kish_factor(*counts[:2])).round(6)


def least_people(counts: Array) -> Any:
    """For counts by measure and cell, in rows that people share. Effective rows are at most the people."""
    return tuple(map(int, np.ceil(effective_rows(counts))))


def tables_to_test(cells: Array) -> Array:
    """From (measure, cell, rule) to (table, cell, rule). A rule's p-value is the largest of its tables'.

    One effective size for the whole table would overstate the evidence wherever the heavy rows gather.
    So weights are shrunk by Kish's factor three ways, each keeping the odds ratio. Members and others come
    first, after which it does not matter how much heavier either side is. That table is shrunk again by
    the rule's two sides, and cell by cell. Without weights there is the one table.
    """
    shrunk = cells
    if len(cells) > 1:
        by_group = _kish(cells[0], cells[1], _SAME_GROUP_SIDE)
        weight, squares = cells[0] * by_group, cells[1] * by_group**2
        by_rule = weight * _kish(weight, squares, _SAME_RULE_SIDE)
        shrunk = np.array([weight, by_rule, _cell_by_cell(weight, kish_factor(weight, squares))])
    shrunk = np.round(shrunk, 6)
    # Rounding goes against the rule.
    right = np.array([[True], [False], [False], [True]])
    return np.asarray(np.where(right, np.floor(shrunk), np.ceil(shrunk)))


def _kish(weight: Array, squares: Array, beside: Array) -> Array:
    """What takes each cell, together with the one beside it, to their effective rows."""
    return kish_factor(weight + weight[beside], squares + squares[beside])


def _cell_by_cell(weight: Array, scale: Array) -> Array:
    """Each cell at its own effective size, but for a large one that gives way to restore the odds ratio."""
    sizes, rules = weight * scale, np.arange(weight.shape[1])
    drift = np.divide(
        scale[0] * scale[3], scale[1] * scale[2], out=np.ones(len(rules)), where=scale.all(axis=0)
    )
    right, wrong = np.where(sizes[0] > sizes[3], 0, 3), np.where(sizes[1] > sizes[2], 1, 2)
    sizes[right, rules] /= np.maximum(drift, 1)
    sizes[wrong, rules] *= np.minimum(drift, 1)
    return np.asarray(sizes)
