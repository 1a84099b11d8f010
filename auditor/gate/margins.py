"""How far a figure can move between two samples of one population."""

import math
from dataclasses import dataclass

from auditor.outcomes.shares import Share
from auditor.record.monitor import Result

KINDS_OF_TEST = 5
"""Alpha goes in equal parts to this table's findings, signed rules, leakage, gaps, and lesser figures."""
_OF_A_MARGIN_MORE = 0.45
"""A margin is about three standard errors, and nine samples in ten are within 1.3 of the truth."""


def result_of(harm: float, beyond_margin: bool, tolerance: float) -> Result:
    if not beyond_margin or not harm or round(abs(harm), 9) < tolerance:
        return "same"
    return "worse" if harm > 0 else "better"


def could_miss(margin: float, tolerance: float) -> float:
    """The least harm that is caught about nine times in ten. The margin is missed half the time."""
    return max(margin, tolerance) + _OF_A_MARGIN_MORE * margin


@dataclass(frozen=True)
class Matches:
    """How often a rule fires among members and among everyone else."""

    recall: Share
    false_rate: Share

    def net(self, penalty: float) -> float:
        """Net recall. A rule that is too weak for the penalty has none."""
        return max(0.0, self.recall.value - penalty * self.false_rate.value)

    def with_rates(self, recall: float, false_rate: float) -> "Matches":
        return Matches(Share(recall, self.recall.size), Share(false_rate, self.false_rate.size))

    def scaled(self, members: float, others: float) -> "Matches":
        """The same rates in a table with so many times the rows."""
        recall, false_rate = self.recall, self.false_rate
        return Matches(
            Share(recall.value, recall.size * members), Share(false_rate.value, false_rate.size * others)
        )


def net_margin(higher: Matches, lower: Matches, penalty: float, z: float) -> float:
    """The gap in net recall that sampling explains. Newcombe's method joins the four Wilson limits."""
    return math.hypot(
        higher.recall.below(z),
        penalty * higher.false_rate.above(z),
        lower.recall.above(z),
        penalty * lower.false_rate.below(z),
    )


def ceiling_margin(now: Matches, then: Matches, ceiling: float, penalty: float, z: float) -> float:
    """The same where all that is known of ``then`` is its size, and that it did not exceed a ceiling.

    The rule may have found fewer members or matched more others. The harder case to tell decides.
    """
    recall, false_rate = now.recall.value, now.false_rate.value
    gap = max(0.0, now.net(penalty) - ceiling)
    ways = (then.with_rates(recall - gap, false_rate), then.with_rates(recall, false_rate + gap / penalty))
    return max(net_margin(now, way, penalty, z) for way in ways)
