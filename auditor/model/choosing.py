"""Which group to lift, which alternative to choose, and whether untouched rows bear the choice out."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

from auditor.model.measuring import Measured, effective_rows
from auditor.model.recipes import Recipe
from auditor.model.refitted import Refitted
from auditor.model.rows import Comparison
from auditor.outcomes.groups import LEAST_ROWS
from auditor.record.model import Conclusion, GroupChange, Objection, Performance
from auditor.stats import Z95
from auditor.table.table import RARE

_STEADY = 0.05
"""A group whose ratio has a larger standard error than this would steer the choice by its noise."""
_WORTHWHILE = 0.005
"""A smaller gain in impact ratio does not show in two decimals."""
_SHORTLIST = 4


@dataclass(frozen=True, eq=False)
class Trial:
    """A model that was fitted on the training rows."""

    recipe: Recipe
    model: Refitted
    validation: Measured


def limit(tests: int) -> float:
    """The standard errors beyond which any of so many one-sided tests errs in 2.5% of runs."""
    return NormalDist().inv_cdf(1 - 0.025 / max(1, tests))


def groups_behind(measured: Measured, pairs: Sequence[Comparison]) -> list[Comparison]:
    """Those approved clearly less often than their reference, the most clearly uneven first."""
    highest = {}
    for pair in pairs:
        ratio = measured.ratio(pair)
        # The reference is the best of many groups, so any two of them might have been compared.
        tests = len(pairs) * len(pair.target.groups) // 2
        if ratio is not None and _is_measurable(measured, pair, 2 * LEAST_ROWS):
            highest[pair] = max(
                ratio.value + limit(tests) * ratio.error, measured.ratio_with_interval(pair).interval[1]
            )
    return sorted((pair for pair in highest if highest[pair] < 1), key=highest.__getitem__)


def _is_measurable(measured: Measured, pair: Comparison, least: int) -> bool:
    rows = measured.rows
    return all(effective_rows(rows.weights[side], rows.people[side]) >= least for side in pair.sides(rows))


def performance(measured: Measured, baseline: Measured, pair: Comparison) -> Performance | None:
    ratio, before = measured.ratio(pair), baseline.ratio(pair)
    if ratio is None or before is None:
        return None
    return Performance(
        auc=measured.auc.as_rate(0, 1),
        auc_change=(measured.auc - baseline.auc).as_rate(),
        impact_ratio=measured.ratio_with_interval(pair),
        ratio_change=(ratio - before).as_rate(),
    )


def changes(measured: Measured, baseline: Measured, pairs: Sequence[Comparison]) -> list[GroupChange]:
    """A group is worse off if its ratio falls beyond chance and ends below 1.

    At one approval rate a reference must give up places, so a fall in the rate itself is no harm.
    """
    results = []
    for pair in pairs:
        after, before = measured.ratio(pair), baseline.ratio(pair)
        if after is not None and before is not None and _is_measurable(measured, pair, RARE):
            change = after - before
            worse = change.value + limit(len(pairs) - 1) * change.error < 0 and after.value < 1
            results.append(
                GroupChange(
                    **pair.names,
                    before=before.value,
                    after=after.value,
                    change=change.as_rate(),
                    worse_off=worse,
                )
            )
    return results


@dataclass(frozen=True, eq=False)
class Judge:
    """``behind`` starts with the group to lift, and ``pairs`` holds every group."""

    baseline: Measured
    behind: Sequence[Comparison]
    pairs: Sequence[Comparison]
    max_loss: float

    def is_within(self, measured: Measured) -> bool:
        return self.baseline.auc.value - measured.auc.value <= self.max_loss

    def has_room(self, measured: Measured) -> bool:
        """Within the loss by a standard error, since the best of many models was partly lucky."""
        loss = self.baseline.auc - measured.auc
        return loss.value + min(loss.error, self.max_loss / 2) <= self.max_loss

    def overshoots(self, measured: Measured) -> bool:
        ratio = measured.ratio(self.behind[0])
        return ratio is None or ratio.value > 1

    def gains(self, measured: Measured) -> bool:
        after, before = measured.ratio(self.behind[0]), self.baseline.ratio(self.behind[0])
        if after is None or before is None:
            return False
        gain = after - before
        return gain.value > max(_WORTHWHILE, Z95 * gain.error) and _evenness(after.value) > before.value

    def harms(self, measured: Measured) -> bool:
        return any(change.worse_off for change in changes(measured, self.baseline, self.pairs))

    def evenness(self, measured: Measured) -> float:
        """The lowest impact ratio among the groups that were behind, as far as it can be measured."""
        ratios = []
        for pair in self.behind:
            ratio, before = measured.ratio(pair), self.baseline.ratio(pair)
            if ratio and before and (pair is self.behind[0] or before.error <= _STEADY):
                ratios.append(_evenness(ratio.value))
        return min(ratios, default=0)

    def objection(self, measured: Measured) -> Objection:
        """What speaks against a model that was not chosen."""
        if not self.is_within(measured):
            return "loses too much"
        if not self.gains(measured):
            return "no clear gain"
        if self.harms(measured):
            return "harms others"
        return "less even" if self.has_room(measured) else "near the limit"

    def shortlist(self, trials: Sequence[Trial]) -> tuple[list[Trial], Conclusion]:
        """The choice of the validation rows, then reserves that each cost less; or why there is none."""
        within = [trial for trial in trials if self.is_within(trial.validation)]
        gaining = [trial for trial in within if self.gains(trial.validation)]
        harmless = [trial for trial in gaining if not self.harms(trial.validation)]
        if not harmless:
            return [], "harms others" if gaining else "no clear gain" if within else "none within the loss"
        left = [trial for trial in harmless if self.has_room(trial.validation)]
        left = left or [max(harmless, key=lambda trial: trial.validation.auc.value)]
        listed: list[Trial] = []
        while left and len(listed) < _SHORTLIST:
            listed.append(max(left, key=lambda trial: self.evenness(trial.validation)))
            # A reserve that is hardly cheaper would fail on the same test rows.
            cost = self.baseline.auc - listed[-1].validation.auc
            least = listed[-1].validation.auc.value + cost.error / 2
            left = [trial for trial in left if trial.validation.auc.value > least]
        return listed, "not confirmed"

    def confirms(self, measured: Measured) -> bool:
        return self.is_within(measured) and self.gains(measured) and not self.harms(measured)


def _evenness(ratio: float) -> float:
    """A group that is lifted past its reference makes the model uneven again."""
    return ratio if ratio <= 1 else 1 / ratio
