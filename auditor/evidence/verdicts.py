"""From a rule's counts to its verdict.

A verdict rests on strength: how many times as often members match the rule as everyone else. Unlike
precision, that asks the same of a small group as of a large one.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Literal

import numpy as np

from auditor.evidence.counts import Counts
from auditor.evidence.effective import effective_rows, least_p_values, p_value_of
from auditor.evidence.rivals import Rival
from auditor.settings import Thresholds
from auditor.table.column import Array, Mask

Verdict = Literal["proxy", "narrow", "concentrated", "giveaway", "weak", "unconfirmed"]
CONFIRMED: tuple[Verdict, ...] = ("proxy", "narrow", "concentrated", "giveaway")

WEAK_STRENGTH = 2
GIVEAWAY_STRENGTH, GIVEAWAY_RECALL, GIVEAWAY_ROWS = 20, 0.01, 10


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


def least_strength(grade: Grade, limits: Thresholds) -> float:
    """The strength that a rule of this grade exceeds."""
    if grade == Grade.GIVEAWAY:
        return max(GIVEAWAY_STRENGTH, limits.min_strength)
    return min(WEAK_STRENGTH, limits.min_strength) if grade == Grade.WEAK else limits.min_strength


def least_precision(grade: Grade, base_rate: float, limits: Thresholds) -> float:
    """The precision that a rule of this grade exceeds, in a group of this size."""
    if limits.paper:
        return limits.min_precision
    members = least_strength(grade, limits) * base_rate
    return max(members / (members + 1 - base_rate), base_rate + limits.min_gain * (1 - base_rate))


def least_recall(length: int, limits: Thresholds) -> float:
    """The recall that every rule on ``length`` columns exceeds, if it has a verdict."""
    return min(GIVEAWAY_RECALL, limits.min_recall) if length == 1 and not limits.paper else limits.min_recall


def grades(cells: Array, limits: Thresholds, may_give_away: Mask | bool = False) -> Array:
    """For tp, fp, fn and tn by rule, the grade that each earns if it passes the tests.

    Each figure is a single division of exact products, so one that equals its threshold never passes.
    """
    if limits.paper:
        return np.where(_meets_the_paper(cells, limits), Grade.STRONG, Grade.NONE)
    tp, fp, fn, tn = cells
    fired, members, others = tp + fp, tp + fn, fp + tn
    with np.errstate(divide="ignore", invalid="ignore"):
        recall, strength = tp / members, tp * others / (fp * members)
        kept = (tp * tn - fp * fn) / (fired * others) > limits.min_gain
        lift = tp * (members + others) / (fired * members)
        kept &= (tp / fired > limits.min_precision) | (lift > limits.min_lift)
    broad = kept & (recall > limits.min_recall)
    slim = kept & ~broad & (recall > GIVEAWAY_RECALL) & may_give_away
    wide_enough = {Grade.STRONG: broad, Grade.GIVEAWAY: slim, Grade.WEAK: broad}
    earned = [own & (strength > least_strength(grade, limits)) for grade, own in wide_enough.items()]
    return np.select(earned, list(wide_enough), Grade.NONE)


def grade_of(counts: Counts, length: int, limits: Thresholds) -> Grade:
    """The grade of a rule on ``length`` columns, if it passes the tests."""
    return Grade(_graded(counts.cells[:, :, None], length, limits)[0])


def after_test(grade: Grade, counts: Counts, p_value: float, limits: Thresholds) -> Grade:
    """The grade that is left once the corrected p-value is known."""
    if limits.paper or p_value < limits.alpha:
        return grade
    doubtful = grade == Grade.STRONG and _meets_the_paper(counts.cells[0], limits)
    return Grade.UNCONFIRMED if doubtful else Grade.NONE


def holds_up(grade: Grade, held_out: Counts, limits: Thresholds) -> bool:
    """Whether rows that played no part in choosing a rule give it the strength and recall of its grade."""
    recall = GIVEAWAY_RECALL if grade == Grade.GIVEAWAY else limits.min_recall
    strong = held_out.strength > least_strength(grade, limits) and held_out.gain > limits.min_gain
    return strong and held_out.recall > recall


def verdict_of(grade: Grade, counts: Counts, limits: Thresholds) -> Verdict | None:
    if grade != Grade.STRONG:
        names: dict[Grade, Verdict] = {
            Grade.GIVEAWAY: "giveaway",
            Grade.WEAK: "weak",
            Grade.UNCONFIRMED: "unconfirmed",
        }
        return names.get(grade)
    if counts.precision <= limits.min_precision:
        return "concentrated"
    return "proxy" if counts.coverage > limits.min_coverage else "narrow"


def best_of(
    counts: Array, length: int, rivals: Sequence[Rival], factor: float, limits: Thresholds
) -> list[tuple[Grade, int]]:
    """Among many rules of one group on one set of columns, the best broad one and the best giveaway.

    Each comes as its grade and position, if there is one. Within a grade the best has the highest recall
    less false positive rate, then most hits, then comes first. ``counts`` go by measure, cell and rule;
    ``factor`` is the correction.
    """
    cells, graded = counts[0], _graded(counts, length, limits)
    rivals = () if limits.paper else rivals
    for rival in rivals:
        graded[~rival.is_clearly_weaker(counts)] = Grade.NONE
    against_rivals = [rival.table(counts) for rival in rivals]

    def best(among: Mask, tables: Sequence[Array]) -> int | None:
        """The first in that order whose tables all pass the test."""
        ranked = np.flatnonzero(among)
        tp, fp, fn, tn = cells[:, ranked]
        ranked = ranked[np.lexsort((-tp, fp * fn - tp * tn))]
        return _first_to_pass(ranked, tables, limits.alpha / factor)

    tables = [] if limits.paper else [counts, *against_rivals]
    found = []
    if (at := best(graded == Grade.GIVEAWAY, tables)) is not None:
        found.append((Grade.GIVEAWAY, at))
    for grade in (Grade.STRONG, Grade.WEAK):
        if (at := best(graded == grade, tables)) is not None:
            return [(grade, at), *found]
    if (at := best((graded == Grade.STRONG) & _meets_the_paper(cells, limits), against_rivals)) is not None:
        return [(Grade.UNCONFIRMED, at), *found]
    return found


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


def _graded(counts: Array, length: int, limits: Thresholds) -> Array:
    return grades(counts[0], limits, length == 1 and effective_rows(counts[:, 0]) >= GIVEAWAY_ROWS)


def _meets_the_paper(cells: Array, limits: Thresholds) -> Mask:
    tp, fp, fn, tn = cells
    with np.errstate(divide="ignore", invalid="ignore"):
        precise = (tp / (tp + fn) > limits.min_recall) & (tp / (tp + fp) > limits.min_precision)
        return np.asarray(precise & (tp / (tp + fp + fn + tn) > limits.min_coverage))
