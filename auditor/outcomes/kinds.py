"""The kinds of outcome. Each says what to count in some rows, and what a group's counts come to."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditor.evidence.block import ROWS, SQUARES, WEIGHT, Block
from auditor.evidence.counts import tidy, unweighted
from auditor.evidence.sampling import share_and_size
from auditor.language.condition import Condition
from auditor.language.literal import as_text, typed
from auditor.outcomes.shares import Share, largest_gap
from auditor.record.outcomes import FOUR_FIFTHS, Rate, ScoreCut
from auditor.stats import Z95, effective_size
from auditor.table.column import Array, Value, to_value
from auditor.table.table import Table
from auditor.wording import series

Sums = dict[str, Array]
"""Counts that add up over the parts of a table. The last axis is the group, until one group's are taken."""
Fields = dict[str, Any]


@dataclass(frozen=True)
class Outcome(ABC):
    """A label or a prediction. Unless it is ``directed``, nobody knows that its yes is the good side."""

    column: str
    directed: bool

    @abstractmethod
    def labels(self, table: Table) -> Array:
        """1 for yes, 0 for no, and 2 where the cell is missing."""

    @property
    @abstractmethod
    def positive(self) -> Value:
        """The value that counts as yes. Several, or a range, are given in words."""

    @abstractmethod
    def description(self) -> Fields:
        """The fields of ``Outcomes`` that say what was counted."""

    def count(self, block: Block, groups: Array, size: int, label: "Outcome | None") -> Sums:
        """For rows in ``size`` groups. A prediction is given the ``label`` that it predicts."""
        codes = [self.labels(block.table), groups]
        sums = {"answers": block.cube(codes, (3, size), block.measures)}
        if label:
            sums["by label"] = block.cube([label.labels(block.table), *codes], (3, 3, size), block.measures)
        return sums

    def standing(self, sums: Sums) -> Share:
        """How well a group is treated, and the rows that say so. The reference is chosen by it."""
        return Share.of_yes(sums["answers"])

    def figures(self, sums: Sums, reference: Sums | None) -> Fields:
        """The fields of one ``GroupOutcome``. There is no reference where the direction is unknown."""
        answers, share = sums["answers"], self.standing(sums)
        ratio = reference and share.over(share if reference is sums else self.standing(reference))
        false, true = _error_rates(sums)
        return {
            "rows": tidy(answers[WEIGHT, :2].sum()),
            "without_outcome": int(answers[ROWS, 2]),
            "selection_rate": share.rate(),
            "impact_ratio": ratio,
            # Rounded, so that 40% against 50% is four-fifths exactly.
            "below_four_fifths": ratio and round(ratio.value, 12) < FOUR_FIFTHS,
            "true_positive_rate": true.rate(),
            "false_positive_rate": false.rate(),
            "effective_rows": round(share_and_size(answers[:, :2])[1], 1),
            "unweighted": unweighted(answers[:, 1::-1]),
        }

    def gaps(self, groups: Sequence[Sums]) -> Fields:
        """The fields of ``Outcomes`` that set the highest group against the lowest."""
        false, true = zip(*map(_error_rates, groups), strict=True)
        return {
            "selection_gap": largest_gap([self.standing(sums) for sums in groups]),
            "true_positive_gap": largest_gap(true),
            "false_positive_gap": largest_gap(false),
        }


def _error_rates(sums: Sums) -> list[Share]:
    """The false and the true positive rate."""
    if "by label" not in sums:
        return [Share(0, 0)] * 2
    return [Share.of_yes(sums["by label"][:, truth]) for truth in (0, 1)]


@dataclass(frozen=True)
class Decision(Outcome):
    """Yes for any of the ``values``, and no for the others."""

    values: tuple[Value, ...]

    def labels(self, table: Table) -> Array:
        column = table[self.column]
        tests = (Condition(self.column, "=", typed(value, column.kind, self.column)) for value in self.values)
        is_yes = np.any([test.holds_for(column.values, column.kind) for test in tests], axis=0)
        return column.spread(is_yes.astype(np.uint8), 2)

    @property
    def positive(self) -> Value:
        return self.values[0] if len(self.values) == 1 else series(map(as_text, self.values), "or")

    def description(self) -> Fields:
        return {"counted": self.values}


@dataclass(frozen=True)
class Score(Outcome):
    """A prediction in numbers, which says yes from ``cutoff`` on: upwards if ``higher``, else downwards."""

    cutoff: float
    higher: bool

    def labels(self, table: Table) -> Array:
        column = table[self.column]
        is_yes = column.values >= self.cutoff if self.higher else column.values <= self.cutoff
        return column.spread(is_yes.astype(np.uint8), 2)

    @property
    def positive(self) -> Value:
        return f"{to_value(self.cutoff):.6g} or {'more' if self.higher else 'less'}"

    def description(self) -> Fields:
        cut = ScoreCut(cutoff=self.cutoff, higher_is_favourable=self.higher)
        return {"counted": (self.positive,), "score": cut}

    @property
    def _origin(self) -> float:
        """Scores are measured from the cutoff, lest the squares of large ones drown the variance."""
        return self.cutoff if abs(self.cutoff) < _HUGE else 0.0

    def count(self, block: Block, groups: Array, size: int, label: Outcome | None) -> Sums:
        moments = Moments.count(block, self.column, self._origin, groups, size)
        return {**super().count(block, groups, size, label), "moments": moments}

    def figures(self, sums: Sums, reference: Sums | None) -> Fields:
        figures, scores = super().figures(sums, reference), Moments.of(sums["moments"], self._origin)
        if scores:
            figures["mean_score"] = scores.mean
        if scores and reference and reference is not sums:
            base = Moments.of(reference["moments"], self._origin)
            figures["standardised_difference"] = base and scores.standardised(base, 1 if self.higher else -1)
        return figures


_HUGE = 1e100
"""A larger number counts as infinite, since its square would be."""


@dataclass(frozen=True)
class Moments:
    """The finite numbers of one group. ``size`` is the effective number of rows."""

    mean: float
    variance: float
    size: float

    @staticmethod
    def count(block: Block, name: str, origin: float, groups: Array, size: int) -> Array:
        """By group: the weight, its squares, and the sums of the numbers and of their squares."""
        column = block.table[name]
        values = column.spread(column.values.astype(float), np.nan) - origin
        finite = np.abs(values) < _HUGE
        values = np.where(finite, values, 0)
        weights = block.measures[WEIGHT]
        squares = None if weights is None else block.measures[SQUARES]
        weights, squares = (finite * (1.0 if measure is None else measure) for measure in (weights, squares))
        return block.cube([groups], (size,), [weights, squares, weights * values, weights * values**2])

    @classmethod
    def of(cls, sums: Array, origin: float) -> "Moments | None":
        total, squares, first, second = sums.tolist()
        if not total:
            return None
        variance = max(0.0, second / total - (first / total) ** 2)
        return cls(origin + first / total, variance, effective_size(total, squares))

    def standardised(self, reference: "Moments", sign: int) -> Rate | None:
        """Cohen's d, with the two groups' pooled standard deviation. ``sign`` is -1 if low is better."""
        both = self.size + reference.size
        squares = self.variance * self.size + reference.variance * reference.size
        if both <= 2 or squares <= 0:
            return None
        difference = sign * (self.mean - reference.mean) / math.sqrt(squares / (both - 2))
        half = Z95 * math.sqrt(1 / self.size + 1 / reference.size + difference**2 / (2 * both))
        return Rate(value=difference, interval=(difference - half, difference + half))
