"""A group's share of yes, and the gaps and ratios between shares, each with its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.evidence.block import SQUARES, WEIGHT
from auditor.evidence.counts import ratio
from auditor.record.outcomes import Rate
from auditor.stats import Z95, effective_size, two_shares_test, wilson
from auditor.table.column import Array


@dataclass(frozen=True)
class Share:
    """A share of ``size`` effective rows. Without rows it is false."""

    value: float
    size: float

    @classmethod
    def of_yes(cls, counts: Array) -> "Share":
        """From counts by measure and answer, where no is 0 and yes is 1."""
        sums = counts[: SQUARES + 1, :2].sum(axis=1).tolist()
        return cls(ratio(float(counts[WEIGHT, 1]), sums[WEIGHT]), effective_size(*sums))

    def __bool__(self) -> bool:
        return self.size > 0

    def interval(self, z: float = Z95) -> tuple[float, float]:
        return wilson(self.value, self.size, z)

    def rate(self) -> Rate | None:
        return Rate(value=self.value, interval=self.interval()) if self else None

    def below(self, z: float) -> float:
        return self.value - self.interval(z)[0]

    def above(self, z: float) -> float:
        return self.interval(z)[1] - self.value

    def minus(self, other: "Share", z: float = Z95) -> Rate:
        """With Newcombe's interval."""
        gap = self.value - other.value
        below, above = math.hypot(self.below(z), other.above(z)), math.hypot(self.above(z), other.below(z))
        return Rate(value=gap, interval=(gap - below, gap + above))

    def p_value(self, other: "Share") -> float:
        return two_shares_test(self.value, self.size, other.value, other.size)

    def over(self, reference: "Share", z: float = Z95) -> Rate | None:
        """The impact ratio, with the interval recovered from the two Wilson intervals (Donner and Zou)."""
        if not self or not reference.value:
            return None
        if self is reference:
            return Rate(value=1.0, interval=(1.0, 1.0))
        top, base = self.value, reference.value
        top_low, top_high = self.interval(z)
        base_low, base_high = reference.interval(z)

        def sum_with_root(upper: float, lower: float) -> float:
            spread = upper * (2 * top - upper) * lower * (2 * base - lower)
            return top * base + math.sqrt(max(0.0, (top * base) ** 2 - spread))

        # The lower limit is written so that it has no pole where the base's upper limit is twice the base.
        low = top_low * (2 * top - top_low) / sum_with_root(top_low, base_high) if top else 0.0
        high = sum_with_root(top_high, base_low) / (base_low * (2 * base - base_low))
        return Rate(value=top / base, interval=(low, high))


def shares_by_group(yes: Array, groups: Array, count: int, weights: Array, people: Array) -> list[Share]:
    """For rows in memory. ``yes`` may be a fraction, as where equal scores share the last places.

    ``groups`` has each row's position among ``count`` groups. All rows of a person count as one.
    """
    squares = weights * np.bincount(people, weights)[people]
    totals, hits, squared = (np.bincount(groups, x, count)[:count] for x in (weights, weights * yes, squares))
    return [
        Share(min(1.0, ratio(hit, total)), effective_size(total, square))
        for total, hit, square in zip(totals.tolist(), hits.tolist(), squared.tolist(), strict=True)
    ]


def largest_gap(shares: Sequence[Share]) -> Rate | None:
    """Highest less lowest."""
    known = sorted(filter(None, shares), key=lambda share: share.value)
    return known[-1].minus(known[0]) if len(known) > 1 else None
