"""The simpler rules that a rule has to beat, so that no column is blamed for nothing, and by how much."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.evidence.counts import Counts, p_value_of, ratio
from auditor.language.rule import Rule
from auditor.stats import effective_size
from auditor.table.column import Array, Mask

RAISE = 1.25
"""A rule must be more than this many times as strong as each rival."""


@dataclass(frozen=True, eq=False)
class Rival:
    """A rival on ``columns`` for each of some rules. ``fired`` counts by measure, tp and fp, and rule.

    The rules' own ``counts``, which the methods take, go by measure, cell and rule.
    """

    columns: tuple[str, ...]
    fired: Array
    wider: bool = True
    """It is the rule without one condition, and so fires wherever the rule does."""

    @classmethod
    def along(cls, column: str, curve: Array, counts: Array) -> "Rival":
        """The best that one column can do for as many members as each rule finds.

        No rule that joins the column with noise lies beyond its ``curve``, which has running counts by
        measure, members and others, and step.
        """
        # Held-out counts are of fewer rows than the curve's.
        curve = curve * min(1.0, (counts[0, 0, 0] + counts[0, 2, 0]) / curve[0, 0, -1])
        fired = [[np.interp(counts[0, 0], curve[0, 0], side) for side in sides] for sides in curve[:2]]
        return cls((column,), np.array(fired), wider=False)

    def is_clearly_weaker(self, counts: Array) -> Mask:
        (tp, fp), (own_tp, own_fp) = counts[0, :2], self.fired[0]
        return np.asarray(tp * own_fp > RAISE * fp * own_tp)

    def table(self, counts: Array) -> Array:
        """For the test: the rule's members and others, then those among the rival's further rows."""
        rule = counts[:2, :2]
        # A column alone fires on much the same rows as the rule. Taking them for other rows favours it.
        rest = (self.fired[:2] - rule).clip(min=0) if self.wider else self.fired[:2]
        return np.concatenate([rule, rest], axis=1)

    def is_beaten(self, counts: Array, level: float) -> bool:
        """For one rule, where a p-value must lie below ``level``."""
        return bool(self.is_clearly_weaker(counts)[0]) and p_value_of(self.table(counts)[:, :, 0]) < level


def joined_columns(rule: Rule) -> tuple[str, ...]:
    """The columns that a rule joins in one test, as a comparison or a ratio does. It must beat each alone."""
    if len(rule.columns) == 1 and not rule.aggregates:
        return rule.sources if len(rule.sources) > 1 else ()
    return rule.columns if len(rule.conditions) == 1 < len(rule.columns) else ()


def shorter_rules(rule: Rule) -> list[Rule]:
    """A rule on several columns without each of its conditions in turn."""
    conditions = rule.conditions
    if len(rule.columns) == 1 or len(conditions) == 1:
        return []
    return [Rule((*conditions[:at], *conditions[at + 1 :]), rule.head) for at in range(len(conditions))]


@dataclass(frozen=True)
class Sampling:
    """``members`` and ``others`` are the effective rows behind recall and the false positive rate.

    ``correction`` is what the p-value was multiplied by. ``z`` is the result of the closest of the rule's
    tests, against chance and against each simpler rule, in standard errors.
    """

    members: float
    others: float
    correction: float
    z: float

    @classmethod
    def of(cls, counts: Counts, tested: Counts, rivals: Sequence[Rival], factor: float) -> "Sampling":
        cells = tested.cells
        z = min([_z(cells, 1), *(_z(rival.table(cells[:, :, None])[:, :, 0], RAISE) for rival in rivals)])
        (_, members), (_, others) = _sides(counts.cells)
        return cls(round(members, 1), round(others, 1), float(f"{factor:.4g}"), round(z, 2))


def _z(cells: Array, times: float) -> float:
    """For the claim that members match more than ``times`` as often as others.

    On the arcsine scale a share's error depends on its rows alone, so this grows with their square root.
    """
    (recall, members), (false_rate, others) = _sides(cells)
    gap = 2 * (math.asin(math.sqrt(recall)) - math.asin(math.sqrt(min(1.0, times * false_rate))))
    return gap * math.sqrt(ratio(members * others, members + others))


def _sides(cells: Array) -> list[tuple[float, float]]:
    """For members and then others, the share that matches and the effective rows behind it."""
    return [share_and_size(cells[:, side]) for side in ([0, 2], [1, 3])]


def share_and_size(counts: Array) -> tuple[float, float]:
    """From counts by measure of some rows and of the rest: their share, and the effective rows behind it."""
    some, rest = counts[0].tolist()
    share, size = ratio(some, some + rest), some + rest
    if len(counts) > 1:
        squares = counts[1].tolist()
        # Kish's size flatters a share in which the heavy rows gather, so the share's own variance counts.
        spread = squares[0] * (1 - share) ** 2 + squares[1] * share**2
        size = effective_size(size, sum(squares))
        size = min(size, some * rest / spread) if spread and some * rest else size
    return share, size
