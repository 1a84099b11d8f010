"""The simpler rules that a rule on several columns has to beat, so that no column is blamed for nothing."""

from dataclasses import dataclass

import numpy as np

from auditor.evidence.effective import p_value_of
from auditor.language.rule import Rule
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
