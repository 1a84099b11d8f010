"""Rates, gaps, ratios and differences of means, each with its 95% interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from auditor.evidence.block import SQUARES, WEIGHT
from auditor.record.remedy import Rate
from auditor.stats import Z95, effective_size, wilson
from auditor.table.column import Array


def share_of_yes(counts: Array) -> tuple[float, float]:
    """From counts by measure and outcome: the share of yes, and the effective rows behind it."""
    total = float(counts[WEIGHT, :2].sum())
    size = effective_size(total, float(counts[SQUARES, :2].sum())) if len(counts) > 1 else total
    return (float(counts[WEIGHT, 1]) / total if total else 0.0), size


def rate_of(counts: Array) -> Rate | None:
    share, size = share_of_yes(counts)
    return Rate(value=share, interval=wilson(share, size)) if size else None


def largest_gap(rates: Sequence[Rate | None]) -> Rate | None:
    """Highest less lowest, with Newcombe's interval for that pair."""
    known = sorted(filter(None, rates), key=lambda rate: rate.value)
    if len(known) < 2:
        return None
    low, high = known[0], known[-1]
    gap = high.value - low.value
    below = math.hypot(high.value - high.interval[0], low.interval[1] - low.value)
    above = math.hypot(high.interval[1] - high.value, low.value - low.interval[0])
    return Rate(value=gap, interval=(gap - below, gap + above))


def impact_ratio(rate: Rate | None, reference: Rate | None) -> Rate | None:
    """With the interval recovered from the two Wilson intervals (Donner and Zou)."""
    if rate is None or reference is None or not reference.value:
        return None
    if rate is reference:
        return Rate(value=1.0, interval=(1.0, 1.0))
    (top, (top_low, top_high)), (base, (base_low, base_high)) = (
        (rate.value, rate.interval),
        (reference.value, reference.interval),
    )
    product = top * base

    def root(numerator: float, denominator: float) -> float:
        return math.sqrt(
            max(0.0, product**2 - numerator * (2 * top - numerator) * denominator * (2 * base - denominator))
        )

    # The lower limit is written so that it has no pole where the upper limit of the base is twice the base.
    low = top_low * (2 * top - top_low) / (product + root(top_low, base_high)) if top else 0.0
    high = (product + root(top_high, base_low)) / (base_low * (2 * base - base_low))
    return Rate(value=top / base, interval=(low, high))


@dataclass(frozen=True)
class Spread:
    """The scores of one group. ``size`` is the effective number of rows."""

    mean: float
    variance: float
    size: float


def standardised_difference(own: Spread | None, reference: Spread | None, sign: int) -> Rate | None:
    """Cohen's d, with the two groups' pooled standard deviation. ``sign`` is -1 if low scores are better."""
    if own is None or reference is None or own is reference:
        return None
    both = own.size + reference.size
    squares = own.variance * own.size + reference.variance * reference.size
    if both <= 2 or squares <= 0:
        return None
    difference = sign * (own.mean - reference.mean) / math.sqrt(squares / (both - 2))
    half = Z95 * math.sqrt(1 / own.size + 1 / reference.size + difference**2 / (2 * both))
    return Rate(value=difference, interval=(difference - half, difference + half))
