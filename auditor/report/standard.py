"""A rule's figures beside the thresholds that judged it, and what it falls short in."""

import math
from dataclasses import dataclass

from auditor.evidence.verdicts import GIVEAWAY_RECALL, GIVEAWAY_ROWS, Grade, least_strength
from auditor.record.finding import Finding, HeldOut
from auditor.report.figures import beside, limit, multiple, share
from auditor.settings import Thresholds
from auditor.wording import series

Missed = dict[str, str]
"""Thresholds by name, each with the figure that misses it."""


@dataclass(frozen=True)
class Standard:
    """Without ``by_strength``, verdicts rest on the paper's three figures or, in format 1, on gain too."""

    limits: Thresholds
    by_strength: bool

    @property
    def unused_figures(self) -> set[str]:
        """Those that played no part in a verdict, and so are not shown."""
        if not self.by_strength:
            return {"strength"}
        filters = {"gain": self.limits.min_gain > 0, "lift": self.limits.min_lift > 1}
        return {name for name, is_on in filters.items() if not is_on}

    @property
    def sort_figures(self) -> list[str]:
        figures = ("strength", "recall", "precision", "coverage", "gain", "lift")
        return [name for name in figures if name not in self.unused_figures]

    def bars(self, figure: str) -> list[float]:
        """The thresholds that this figure must not be rounded onto or across."""
        if self.limits.paper:
            return []
        if figure == "strength":
            return [least_strength(g, self.limits) for g in (Grade.STRONG, Grade.GIVEAWAY, Grade.WEAK)]
        bar = getattr(self.limits, f"min_{figure}")
        return [bar, GIVEAWAY_RECALL] if figure == "recall" and self.by_strength else [bar]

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
        """What keeps a rule from being confirmed or, if it is, from being a proxy."""
        limits = self.limits
        if finding.is_bounded:
            return {} if finding.verdict == "proxy" else {"figures": "the JSON has the exact figures"}
        if self.by_strength and not finding.confirmed:
            return self._by_strength(finding)
        missed = (
            self._share("recall", finding.recall, limits.min_recall)
            | self._share("precision", finding.precision, limits.min_precision)
            | self._share("coverage", finding.coverage, limits.min_coverage)
        )
        if limits.paper or self.by_strength:
            return missed
        return missed | self._filters(finding) | self._chance(finding)

    def _by_strength(self, finding: Finding) -> Missed:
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
        shown = beside(f"{figure:.1%}", figure, [] if self.limits.paper else [bar])
        return {name: f"{name} {shown} is not above {limit(bar)}"}
