"""The exact test on counts of weighted or repeated rows, which are first shrunk to effective rows."""

from typing import Any

import numpy as np

from auditor.stats import fisher, fisher_floor
from auditor.table.column import Array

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
    return counts[0] if len(counts) == 1 else np.round(_over(counts[0] ** 2, counts[1]), 6)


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
        shrunk = np.array([weight, by_rule, _cell_by_cell(weight, _over(weight, squares))])
    shrunk = np.round(shrunk, 6)
    # Rounding goes against the rule.
    right = np.array([[True], [False], [False], [True]])
    return np.asarray(np.where(right, np.floor(shrunk), np.ceil(shrunk)))


def _kish(weight: Array, squares: Array, beside: Array) -> Array:
    """What takes each cell, together with the one beside it, to their effective rows."""
    return _over(weight + weight[beside], squares + squares[beside])


def _cell_by_cell(weight: Array, scale: Array) -> Array:
    """Each cell at its own effective size, but for a large one that gives way to restore the odds ratio."""
    sizes, rules = weight * scale, np.arange(weight.shape[1])
    drift = np.where(scale.all(axis=0), _over(scale[0] * scale[3], scale[1] * scale[2]), 1.0)
    right, wrong = np.where(sizes[0] > sizes[3], 0, 3), np.where(sizes[1] > sizes[2], 1, 2)
    sizes[right, rules] /= np.maximum(drift, 1)
    sizes[wrong, rules] *= np.minimum(drift, 1)
    return np.asarray(sizes)


def _over(part: Array, whole: Array) -> Array:
    return np.asarray(np.divide(part, whole, out=np.zeros_like(part), where=whole > 0))
