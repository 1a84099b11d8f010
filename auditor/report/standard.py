"""What the verdicts mean, a rule's figures beside their thresholds, and what it falls short in."""

import math
from dataclasses import dataclass
from typing import ClassVar

from auditor.evidence.rivals import RAISE
from auditor.evidence.verdicts import GIVEAWAY_RECALL, GIVEAWAY_ROWS, Grade, least_strength
from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding, HeldOut
from auditor.report.figures import beside, limit, multiple, share
from auditor.settings import Thresholds
from auditor.wording import series

Missed = dict[str, str]
"""Thresholds by name, each with the figure that misses it."""


def standard_of(record: AuditRecord) -> "Standard":
    limits = Thresholds.among(record.settings)
    if limits.paper:
        return _Paper(limits)
    return Standard(limits) if record.judged_by == "strength" else _Gain(limits)


@dataclass(frozen=True)
class Standard:
    """Verdicts that rest on strength. The two classes below tell other audits in their own terms."""

    limits: Thresholds
    by_strength: ClassVar[bool] = True
    tests_chance: ClassVar[bool] = True
    passed: ClassVar[str] = "confirmed"
    """The word for a finding that counts."""

    @property
    def meanings(self) -> dict[str, str]:
        limits, sure = self.limits, least_strength(Grade.GIVEAWAY, self.limits)
        strong, broad = f"{limits.min_strength:g}", f"recall above {limit(limits.min_recall)}"
        weak = least_strength(Grade.WEAK, limits)
        meanings = {
            "proxy": f"Strength above {strong} and {broad}.",
            "giveaway": f"One column gives a few members away: strength above {sure:g}, for over "
            f"{limit(GIVEAWAY_RECALL)} of the group and at least {GIVEAWAY_ROWS} rows.",
            "weak": f"Real, but under the bar: {broad}, and a strength from {weak:g} to {strong}.",
        }
        if weak == limits.min_strength:
            del meanings["weak"]
        return meanings

    @property
    def also_asked(self) -> str:
        limits, unused = self.limits, self.unused_figures
        text = (
            f"Proxies and giveaways are confirmed. Each verdict needs a p-value below {limits.alpha:g}, so "
            f"chance is an unlikely explanation. A rule on several columns must be over {RAISE:g} times as "
            "strong as each simpler rule within it."
        )
        if "gain" not in unused:
            text += (
                f" Precision must lie over {limit(limits.min_gain)} of the way from the base rate to 100%."
            )
        if "lift" not in unused:
            text += f" An imprecise rule needs a precision of over {limits.min_lift:g} times the base rate."
        return text

    @property
    def unused_figures(self) -> set[str]:
        """Those that played no part in a verdict, and so are not shown."""
        filters = {"gain": self.limits.min_gain > 0, "lift": self.limits.min_lift > 1}
        return {name for name, is_on in filters.items() if not is_on}

    @property
    def sort_figures(self) -> list[str]:
        figures = ("strength", "recall", "precision", "coverage", "gain", "lift")
        return [name for name in figures if name not in self.unused_figures]

    def bars(self, figure: str) -> list[float]:
        """The thresholds that this figure must not be rounded onto or across."""
        if figure == "strength":
            return [least_strength(g, self.limits) for g in (Grade.STRONG, Grade.GIVEAWAY, Grade.WEAK)]
        bar = getattr(self.limits, f"min_{figure}")
        return [bar, GIVEAWAY_RECALL] if figure == "recall" else [bar]

    def strength(self, counts: Finding | HeldOut) -> str:
        return multiple(counts.strength, self.bars("strength"))

    def strength_in_words(self, finding: Finding) -> str:
        if math.isinf(finding.strength):
            return "only members match it"
        if not finding.tp:
            return "no member matches it"
        return f"members match it {self.strength(finding)} times as often as others"

    def recall(self, finding: Finding) -> str:
        return share(finding.recall, self.bars("recall"))

    def precision(self, finding: Finding) -> str:
        return share(finding.precision, self.bars("precision"))

    def coverage(self, finding: Finding) -> str:
        return share(finding.coverage, self.bars("coverage"))

    def p_value(self, finding: Finding) -> str:
        return beside(f"{finding.p_value:.2g}", finding.p_value, [self.limits.alpha])

    def shortfalls(self, finding: Finding) -> Missed:
        """What keeps a rule from being confirmed."""
        if finding.confirmed:
            return {}
        return {"figures": "the JSON has the exact figures"} if finding.is_bounded else self._missed(finding)

    def _missed(self, finding: Finding) -> Missed:
        limits = self.limits
        sure = least_strength(Grade.GIVEAWAY, limits)
        slim = len(finding.columns) == 1 and finding.recall <= limits.min_recall
        # A rule that is sure enough for a giveaway is held to a giveaway's thresholds.
        is_sure = slim and finding.strength > sure and limits.min_recall > GIVEAWAY_RECALL
        strength, recall = (sure, GIVEAWAY_RECALL) if is_sure else (limits.min_strength, limits.min_recall)
        missed = self._strength("strength", finding, strength) | self._share("recall", finding.recall, recall)
        if slim and not is_sure and finding.recall > GIVEAWAY_RECALL and "strength" not in missed:
            missed["recall"] += f" (a giveaway may reach fewer, but needs a strength above {sure:g})"
        if (half := finding.held_out) and half.tp + half.fp + half.fn + half.tn:
            missed |= self._strength("held-out strength", half, strength)
            missed |= self._share("held-out recall", half.recall, recall)
        missed |= self._filters(finding) | self._chance(finding)
        if finding.no_better_than:
            rivals = series(dict.fromkeys(map(" with ".join, finding.no_better_than)), "or")
            missed["added strength"] = f"it does not clearly beat a simpler rule on {rivals}"
        # Weights and --id make rows count for less, which the record shows only by the lack of a verdict.
        if is_sure and (finding.tp < GIVEAWAY_ROWS or not missed):
            missed["rows"] = f"it rests on fewer than the {GIVEAWAY_ROWS} members that a giveaway needs"
        return missed

    def _filters(self, finding: Finding) -> Missed:
        limits = self.limits
        missed: Missed = {}
        if "gain" not in self.unused_figures:
            missed |= self._share("gain", finding.gain, limits.min_gain)
            if (half := finding.held_out) and half.tp + half.fp:
                missed |= self._share("held-out gain", half.gain, limits.min_gain)
        imprecise = finding.precision <= limits.min_precision
        if "lift" not in self.unused_figures and imprecise and finding.lift <= limits.min_lift:
            lift = beside(f"{finding.lift:.2f}", finding.lift, [limits.min_lift])
            missed["lift"] = f"lift {lift} is not above {limits.min_lift:g}"
        return missed

    def _chance(self, finding: Finding) -> Missed:
        if finding.p_value < self.limits.alpha:
            return {}
        return {
            "p-value": f"the corrected p-value {self.p_value(finding)} is not below {self.limits.alpha:g}"
        }

    def _strength(self, name: str, counts: Finding | HeldOut, bar: float) -> Missed:
        return {} if counts.strength > bar else {name: f"{name} {self.strength(counts)} is not above {bar:g}"}

    def _share(self, name: str, figure: float, bar: float) -> Missed:
        if figure > bar:
            return {}
        shown = beside(f"{figure:.1%}", figure, [bar] if self.bars("recall") else [])
        return {name: f"{name} {shown} is not above {limit(bar)}"}


class _Gain(Standard):
    """An audit of format 1."""

    by_strength = False

    @property
    def meanings(self) -> dict[str, str]:
        limits = self.limits
        return {
            "proxy": f"Precision above {limit(limits.min_precision)} or above {limits.min_lift:g} times the "
            f"base rate (its lift), and recall above {limit(limits.min_recall)}."
        }

    @property
    def also_asked(self) -> str:
        return (
            f"A proxy is confirmed. It also needs precision more than {limit(self.limits.min_gain)} of the "
            f"way from the base rate to 100% (its gain), and a p-value below {self.limits.alpha:g}, which "
            "means that chance is an unlikely explanation."
        )

    @property
    def unused_figures(self) -> set[str]:
        return {"strength"}

    def _missed(self, finding: Finding) -> Missed:
        return _Paper(self.limits)._missed(finding) | self._filters(finding) | self._chance(finding)


class _Paper(Standard):
    """Without the test of chance, nothing is confirmed."""

    by_strength = tests_chance = False
    passed = "accepted"

    @property
    def meanings(self) -> dict[str, str]:
        limits = self.limits
        return {
            "proxy": f"Precision above {limit(limits.min_precision)}, and right about more than "
            f"{limit(limits.min_coverage)} of all rows (its coverage). "
            f"Recall above {limit(limits.min_recall)}."
        }

    @property
    def also_asked(self) -> str:
        return "Chance was not tested."

    @property
    def unused_figures(self) -> set[str]:
        return {"strength"}

    def bars(self, figure: str) -> list[float]:
        return []

    def _missed(self, finding: Finding) -> Missed:
        return (
            self._share("recall", finding.recall, self.limits.min_recall)
            | self._share("precision", finding.precision, self.limits.min_precision)
            | self._share("coverage", finding.coverage, self.limits.min_coverage)
        )
