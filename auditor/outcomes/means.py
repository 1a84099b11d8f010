"""A group's mean, and the gaps and ratios between means, each with its interval."""

import math
from dataclasses import dataclass

import numpy as np

from auditor.evidence.block import SQUARES, WEIGHT, Block
from auditor.record.outcomes import Figure, Rate
from auditor.stats import Z95, effective_size, t_limit, t_test
from auditor.table.column import Array

HUGE = 1e100
"""A larger number counts as infinite, since its square would be."""
PARITY = Figure(value=1, interval=(1, 1), error=0)
"""The reference's ratio to itself."""


def figure(value: float, error: float, degrees: float) -> Figure:
    half = t_limit(degrees) * error
    return Figure(value=value, interval=(value - half, value + half), error=error)


def ratio_figure(value: float, log_error: float, degrees: float) -> Figure:
    """Its interval is symmetric on logs."""
    factor = math.exp(min(t_limit(degrees) * log_error, 100))
    return Figure(value=value, interval=(value / factor, value * factor), error=value * log_error)


def cautious_gap(gap: float, error: float, *sides: tuple[float, float]) -> Figure:
    """``sides`` are each mean's error and size. One that holds no large amount may vary as the other does."""
    variance = max(side_error**2 * size for side_error, size in sides)
    error = max(error, math.sqrt(sum(variance / size for _, size in sides)))
    return figure(gap, error, min(size for _, size in sides) - 1)


@dataclass(frozen=True)
class Mean:
    """Of the finite numbers of one group. ``size`` is the effective number of rows."""

    value: float
    variance: float
    """Of the numbers."""
    size: float
    error: float
    """Of the mean. Like ``size``, it takes all rows of a person to move together."""

    @staticmethod
    def count(block: Block, numbers: Array, groups: Array, size: int) -> Array:
        """By group: the sums of 1, the numbers and their squares; by weight, and then by squared weight."""
        finite = np.abs(numbers) < HUGE
        numbers = np.where(finite, numbers, 0)
        weights = block.measures[WEIGHT]
        measures = [weights, None if weights is None else block.measures[SQUARES]]
        powers = [finite * 1.0, numbers, numbers**2]
        layers = [power if measure is None else measure * power for measure in measures for power in powers]
        return block.cube([groups], (size,), [*layers])

    @classmethod
    def of(cls, sums: Array, origin: float = 0) -> "Mean | None":
        """``origin`` was taken from each number, lest the squares of large ones drown the variance."""
        total, first, second, squares, squares_first, squares_second = sums.tolist()
        if not total:
            return None
        mean, size = first / total, effective_size(total, squares)
        spread = max(0.0, squares_second - 2 * mean * squares_first + mean**2 * squares)
        error = math.sqrt(spread * size / max(1, size - 1)) / total
        return cls(origin + mean, max(0.0, second / total - mean**2), size, error)

    def figure(self) -> Figure:
        return figure(self.value, self.error, self.size - 1)

    def minus(self, other: "Mean") -> Figure:
        return figure(self.value - other.value, math.hypot(self.error, other.error), self._degrees(other))

    def over(self, reference: "Mean") -> Figure | None:
        if min(self.value, reference.value) <= 0:
            return None
        if self is reference:
            return PARITY
        error = math.hypot(self.error / self.value, reference.error / reference.value)
        return ratio_figure(self.value / reference.value, error, self._degrees(reference))

    def p_value(self, other: "Mean") -> float | None:
        """Welch's test. One row says nothing of the spread."""
        if min(self.size, other.size) < 2:
            return None
        gap = self.minus(other)
        is_rounding = math.isclose(self.value, other.value, rel_tol=1e-12)
        return 1.0 if is_rounding else t_test(gap.value, gap.error, self._degrees(other))

    def standardised(self, reference: "Mean", sign: int) -> Rate | None:
        """Cohen's d, with the two groups' pooled standard deviation. ``sign`` is -1 if low is better."""
        both = self.size + reference.size
        squares = self.variance * self.size + reference.variance * reference.size
        if both <= 2 or squares <= 0:
            return None
        difference = sign * (self.value - reference.value) / math.sqrt(squares / (both - 2))
        half = Z95 * math.sqrt(1 / self.size + 1 / reference.size + difference**2 / (2 * both))
        return Rate(value=difference, interval=(difference - half, difference + half))

    def _degrees(self, other: "Mean") -> float:
        """Welch and Satterthwaite's degrees of freedom."""
        both = math.hypot(self.error, other.error)
        if not both:
            return math.inf
        return 1 / sum((mean.error / both) ** 4 / max(1, mean.size - 1) for mean in (self, other))
