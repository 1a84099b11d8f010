"""A model's AUC and impact ratios at one approval rate, and how surely two models differ in them.

Each figure comes with every row's influence on it. The spread of those, summed by person, is its standard
error, and two models on the same rows are compared by the difference of their influences.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.model.rows import Comparison, Rows
from auditor.outcomes.shares import Share
from auditor.record.outcomes import Rate
from auditor.stats import Z95
from auditor.table.column import Array, Mask

_NEAR_THE_CUTOFF = 0.05


def standard_error(influence: Array, people: Array) -> float:
    return float(np.sqrt((np.bincount(people, influence) ** 2).sum()))


def effective_rows(weights: Array, people: Array) -> float:
    """Kish's size, with all rows of a person as one."""
    squares = float((np.bincount(people, weights) ** 2).sum())
    return float(weights.sum()) ** 2 / squares if squares else 0.0


@dataclass(frozen=True, eq=False)
class Figure:
    value: float
    influence: Array
    people: Array

    @cached_property
    def error(self) -> float:
        return standard_error(self.influence, self.people)

    def __sub__(self, other: "Figure") -> "Figure":
        return Figure(self.value - other.value, self.influence - other.influence, self.people)

    def as_rate(self, lowest: float = -np.inf, highest: float = np.inf) -> Rate:
        half = Z95 * self.error
        return Rate(
            value=self.value, interval=(max(lowest, self.value - half), min(highest, self.value + half))
        )


class Measured:
    """Scores of some rows, of which the best ``rate`` are approved. Equal scores share the last places."""

    def __init__(self, rows: Rows, scores: Array, rate: float) -> None:
        self.rows, self.rate = rows, rate
        self.values, self._ranks = np.unique(scores, return_inverse=True)
        shares = np.bincount(self._ranks, rows.weights) / rows.weights.sum()
        above = 1 - shares.cumsum()
        approved = ((rate - above) / np.maximum(shares, 1e-300)).clip(0, 1)
        self.approved = approved[self._ranks]
        self.cutoff = float(self.values[np.abs(above + shares - rate).argmin()])
        self._near = ((above < rate + _NEAR_THE_CUTOFF) & (above + shares > rate - _NEAR_THE_CUTOFF))[
            self._ranks
        ]

    @cached_property
    def auc(self) -> Figure:
        """With DeLong's components as the influences."""
        rows = self.rows
        yes, no = ((rows.truth == side) * rows.weights for side in (1, 0))
        yes, no = yes / yes.sum(), no / no.sum()
        yes_at, no_at = (np.bincount(self._ranks, own) for own in (yes, no))
        beats = (no_at.cumsum() - no_at / 2)[self._ranks]
        beaten = (1 - yes_at.cumsum() + yes_at / 2)[self._ranks]
        auc = float(yes @ beats)
        return Figure(auc, yes * (beats - auc) + no * (beaten - auc), rows.people)

    def ratio(self, pair: Comparison) -> Figure | None:
        """None if a side has no row, or nobody in the reference is approved."""
        sides = pair.sides(self.rows)
        if not all(side.any() for side in sides):
            return None
        own, reference = map(self._approval, sides)
        if not reference.value:
            return None
        ratio = own.value / reference.value
        return Figure(ratio, (own.influence - ratio * reference.influence) / reference.value, own.people)

    def ratio_with_interval(self, pair: Comparison) -> Rate:
        """With the interval that the outcomes have, which also holds where hardly anyone is approved."""
        member, reference = (
            Share(
                min(1.0, self._approval(side).value),
                effective_rows(self.rows.weights[side], self.rows.people[side]),
            )
            for side in pair.sides(self.rows)
        )
        return member.over(reference) or Rate(value=0, interval=(0, 0))

    def _approval(self, side: Mask) -> Figure:
        weights = self.rows.weights
        inside = side * weights / weights[side].sum()
        share = float(inside @ self.approved)
        # The cutoff moves to hold the overall rate, which touches a group as far as it is found near there.
        near = inside[self._near].sum() / weights[self._near].sum()
        influence = inside * (self.approved - share) - near * weights * (self.approved - self.rate)
        return Figure(share, influence, self.rows.people)
