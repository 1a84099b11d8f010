"""From a rule's counts to its verdict.

A verdict rests on strength: how many times as often members match the rule as everyone else. Unlike
precision, that asks the same of a small group as of a large one.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, Literal

import numpy as np

from auditor.evidence.counts import Counts, effective_rows, least_p_values, p_value_of, ratio
from auditor.evidence.rivals import Rival
from auditor.settings import Thresholds
from auditor.table.column import Array, Mask

Verdict = Literal["proxy", "narrow", "concentrated", "giveaway", "weak", "unconfirmed"]
CONFIRMED: tuple[Verdict, ...] = ("proxy", "narrow", "concentrated", "giveaway")

WEAK_STRENGTH = 2
GIVEAWAY_STRENGTH, GIVEAWAY_RECALL, GIVEAWAY_ROWS = 20, 0.01, 10
MUCH_BETTER = 0.10
"""The separation that a longer or derived rule must add to a confirmed one, to be listed beside it."""


class Grade(IntEnum):
    """The verdicts as a search compares them; lower is better. Precision only tells the strong ones apart."""

    STRONG = 0
    GIVEAWAY = 1
    WEAK = 2
    UNCONFIRMED = 3
    NONE = 4

    @property
    def confirmed(self) -> bool:
        return self <= Grade.GIVEAWAY


_VERDICTS: dict[Grade, Verdict] = {
    Grade.GIVEAWAY: "giveaway",
    Grade.WEAK: "weak",
    Grade.UNCONFIRMED: "unconfirmed",
}


def least_strength(grade: Grade, limits: Thresholds) -> float:
    """The strength that a rule of this grade exceeds."""
    if grade == Grade.GIVEAWAY:
        return max(GIVEAWAY_STRENGTH, limits.min_strength)
    return min(WEAK_STRENGTH, limits.min_strength) if grade == Grade.WEAK else limits.min_strength


@dataclass(frozen=True)
class Bar:
    """What a rule must reach to be listed beside the simpler findings within it.

    That is a better grade than theirs or, if they are confirmed, some ``separation``. Above the strength
    that is ``sure``, it needs only ``separation_if_sure``.
    """

    grade: Grade = Grade.NONE
    separation: float = math.inf
    separation_if_sure: float = math.inf
    sure: float = math.inf

    @property
    def is_out_of_reach(self) -> bool:
        return self.grade == Grade.STRONG and self.separation_if_sure > 1

    def is_outdone_by(self, recall: Array, false_rate: Array) -> Mask:
        # The slack keeps a figure that equals its threshold on one side, however it was rounded.
        is_sure = recall / self.sure > false_rate * (1 + 1e-12)
        needed = np.where(is_sure, self.separation_if_sure, self.separation)
        return np.asarray(recall - false_rate > needed - 1e-12)

    def admits(self, grade: Grade, counts: Counts) -> bool:
        rates = np.array([counts.recall, ratio(counts.fp, counts.fp + counts.tn)])
        return grade < self.grade or (grade == Grade.STRONG and bool(self.is_outdone_by(*rates)))


@dataclass(frozen=True)
class Criteria:
    """How rules are judged: by strength, recall and the corrected test. ``of`` gives the audit's own."""

    limits: Thresholds
    lists_better_rules: ClassVar[bool] = True
    """A much better rule is listed beside a confirmed one on fewer columns."""
    takes_rows_as_given: ClassVar[bool] = False
    """Each row is a person, no group is too small to keep, and each cut is a value that some row has."""

    @staticmethod
    def of(limits: Thresholds) -> "Criteria":
        return PaperCriteria(limits) if limits.paper else Criteria(limits)

    def least_precision(self, grade: Grade, base_rate: float) -> float:
        """The precision that a rule of this grade exceeds, in a group of this size."""
        members = least_strength(grade, self.limits) * base_rate
        by_gain = base_rate + self.limits.min_gain * (1 - base_rate)
        return max(members / (members + 1 - base_rate), by_gain)

    def can_judge(self, base_rate: float, can_pass_the_test: bool) -> bool:
        """Whether a perfect rule for a group of this size would be confirmed."""
        return can_pass_the_test

    def least_recall(self, length: int) -> float:
        """The recall that every rule on ``length`` columns exceeds, if it has a verdict."""
        return min(GIVEAWAY_RECALL, self.limits.min_recall) if length == 1 else self.limits.min_recall

    def least_coverage(self, length: int, base_rate: float) -> float:
        return self.least_recall(length) * base_rate

    def grades(self, cells: Array, may_give_away: Mask | bool = False) -> Array:
        """For tp, fp, fn and tn by rule, the grade that each earns if it passes the tests.

        Each figure is a single division of exact products, so one that equals its threshold never passes.
        """
        limits, (tp, fp, fn, tn) = self.limits, cells
        fired, members, others = tp + fp, tp + fn, fp + tn
        with np.errstate(divide="ignore", invalid="ignore"):
            recall, strength = tp / members, tp * others / (fp * members)
            kept = (tp * tn - fp * fn) / (fired * others) > limits.min_gain
            lift = tp * (members + others) / (fired * members)
            kept &= (tp / fired > limits.min_precision) | (lift > limits.min_lift)
        broad = kept & (recall > limits.min_recall)
        slim = kept & ~broad & (recall > GIVEAWAY_RECALL) & may_give_away
        wide_enough = {Grade.STRONG: broad, Grade.GIVEAWAY: slim, Grade.WEAK: broad}
        earned = [
            is_wide & (strength > least_strength(grade, limits)) for grade, is_wide in wide_enough.items()
        ]
        return np.select(earned, list(wide_enough), Grade.NONE)

    def grade_of(self, counts: Counts, length: int) -> Grade:
        """The grade of a rule on ``length`` columns, if it passes the tests."""
        return Grade(self._graded(counts.cells[:, :, None], length)[0])

    def to_beat(self, rivals: Sequence[Rival]) -> Sequence[Rival]:
        return rivals

    def after_test(self, grade: Grade, counts: Counts, p_value: float, held_out: Counts | None) -> Grade:
        """The grade that is left, given the corrected p-value and any rows that did not choose the rule."""
        if p_value >= self.limits.alpha:
            doubtful = grade == Grade.STRONG and _meets_the_paper(counts.cells[0], self.limits)
            grade = Grade.UNCONFIRMED if doubtful else Grade.NONE
        if held_out is None or not held_out.rows:
            return grade
        recall = GIVEAWAY_RECALL if grade == Grade.GIVEAWAY else self.limits.min_recall
        strong = held_out.strength > least_strength(grade, self.limits)
        return (
            grade
            if strong and held_out.gain > self.limits.min_gain and held_out.recall > recall
            else Grade.NONE
        )

    def verdict(self, grade: Grade, counts: Counts) -> Verdict | None:
        if grade != Grade.STRONG:
            return _VERDICTS.get(grade)
        if counts.precision <= self.limits.min_precision:
            return "concentrated"
        return "proxy" if counts.coverage > self.limits.min_coverage else "narrow"

    def bar(self, simpler: Iterable[tuple[Grade, Counts]]) -> Bar:
        """The bar that these findings set. A giveaway sets none."""
        broad = [(grade, counts) for grade, counts in simpler if grade != Grade.GIVEAWAY]
        confirmed = [counts for grade, counts in broad if grade == Grade.STRONG]
        if not confirmed:
            return Bar(min((grade for grade, _ in broad), default=Grade.NONE))
        sure = least_strength(Grade.GIVEAWAY, self.limits)
        highest = max(counts.separation for counts in confirmed)
        if_sure = max((counts.separation for counts in confirmed if counts.strength > sure), default=-1)
        return Bar(Grade.STRONG, highest + MUCH_BETTER, if_sure + MUCH_BETTER, sure)

    def best_of(
        self, counts: Array, length: int, rivals: Sequence[Rival], factor: float, bar: Bar
    ) -> list[tuple[Grade, int]]:
        """Among many rules of one group on one set of columns, the best broad one and the best giveaway.

        Each comes as its grade and position, if there is one that reaches the bar. Within a grade the best
        has the highest separation, then most hits, then comes first. ``counts`` go by measure, cell and
        rule; ``factor`` is the correction.
        """
        cells, graded, rivals = counts[0], self._graded(counts, length), self.to_beat(rivals)
        if bar.grade == Grade.STRONG:
            graded[~bar.is_outdone_by(*(cells[:2] / (cells[:2] + cells[2:])))] = Grade.NONE
        for rival in rivals:
            graded[~rival.is_clearly_weaker(counts)] = Grade.NONE
        against_rivals = [rival.table(counts) for rival in rivals]

        def best(grade: Grade, among: Mask, tables: Sequence[Array]) -> list[tuple[Grade, int]]:
            """The first in that order whose tables all pass the test."""
            if grade >= bar.grade and grade != Grade.STRONG:
                return []
            ranked = np.flatnonzero(among)
            tp, fp, fn, tn = cells[:, ranked]
            ranked = ranked[np.lexsort((-tp, fp * fn - tp * tn))]
            at = _first_to_pass(ranked, tables, self.limits.alpha / factor)
            return [] if at is None else [(grade, at)]

        tables, strong = [*self._against_chance(counts), *against_rivals], graded == Grade.STRONG
        broad = (
            best(Grade.STRONG, strong, tables)
            or best(Grade.WEAK, graded == Grade.WEAK, tables)
            or best(Grade.UNCONFIRMED, strong & _meets_the_paper(cells, self.limits), against_rivals)
        )
        return broad + best(Grade.GIVEAWAY, graded == Grade.GIVEAWAY, tables)

    def _against_chance(self, counts: Array) -> list[Array]:
        return [counts]

    def _graded(self, counts: Array, length: int) -> Array:
        return self.grades(counts[0], length == 1 and effective_rows(counts[:, 0]) >= GIVEAWAY_ROWS)


class PaperCriteria(Criteria):
    """Recall, precision and coverage alone: no test, no rivals, and a rule hides every longer one."""

    lists_better_rules = False
    takes_rows_as_given = True

    def can_judge(self, base_rate: float, can_pass_the_test: bool) -> bool:
        return can_pass_the_test or base_rate > self.limits.min_coverage

    def least_precision(self, grade: Grade, base_rate: float) -> float:
        return self.limits.min_precision

    def least_recall(self, length: int) -> float:
        return self.limits.min_recall

    def least_coverage(self, length: int, base_rate: float) -> float:
        return max(self.limits.min_recall * base_rate, self.limits.min_coverage)

    def grades(self, cells: Array, may_give_away: Mask | bool = False) -> Array:
        return np.where(_meets_the_paper(cells, self.limits), Grade.STRONG, Grade.NONE)

    def to_beat(self, rivals: Sequence[Rival]) -> Sequence[Rival]:
        return ()

    def after_test(self, grade: Grade, counts: Counts, p_value: float, held_out: Counts | None) -> Grade:
        return grade

    def bar(self, simpler: Iterable[tuple[Grade, Counts]]) -> Bar:
        return Bar(super().bar(simpler).grade)

    def _against_chance(self, counts: Array) -> list[Array]:
        return []


def _first_to_pass(ranked: Array, tables: Sequence[Array], level: float) -> int | None:
    def passes(at: int) -> bool:
        return all(p_value_of(table[:, :, at]) < level for table in tables)

    if len(ranked) and passes(ranked[0]):
        return int(ranked[0])
    # The exact test takes one rule at a time, so a bound first clears away those that cannot pass.
    ranked = ranked[1:]
    for table in tables:
        if len(ranked):
            ranked = ranked[least_p_values(table[:, :, ranked]) < level]
    return next((int(at) for at in ranked if passes(at)), None)


def _meets_the_paper(cells: Array, limits: Thresholds) -> Mask:
    tp, fp, fn, tn = cells
    with np.errstate(divide="ignore", invalid="ignore"):
        precise = (tp / (tp + fn) > limits.min_recall) & (tp / (tp + fp) > limits.min_precision)
        return np.asarray(precise & (tp / (tp + fp + fn + tn) > limits.min_coverage))
