"""Which group to lift, which alternative to choose, and whether untouched rows bear the choice out."""

from collections.abc import Sequence
from dataclasses import dataclass

from auditor.learn.comparing import Cases, Contrast, Predictions, as_rate
from auditor.model.recipes import Recipe
from auditor.model.refit import Refitted
from auditor.outcomes.references import LEAST_ROWS
from auditor.record.model import Conclusion, GroupChange, Objection, Performance
from auditor.stats import Z95, effective_people, z_limit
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
    validation: Predictions


def groups_behind(model: Predictions, contrasts: Sequence[Contrast]) -> list[Contrast]:
    """Those approved clearly less often than their reference, the most clearly uneven first."""
    highest = {}
    for contrast in contrasts:
        ratio, reported = model.ratio(contrast), model.reported_ratio(contrast)
        # The reference is the best of many groups, so any two of them might have been compared.
        tests = len(contrasts) * len(contrast.target.groups) // 2
        if ratio and reported and _is_measurable(model.cases, contrast, 2 * LEAST_ROWS):
            highest[contrast] = max(ratio.value + z_limit(tests) * ratio.error, reported.interval[1])
    return sorted((contrast for contrast in highest if highest[contrast] < 1), key=highest.__getitem__)


def _is_measurable(rows: Cases, contrast: Contrast, least: int) -> bool:
    return all(
        effective_people(rows.weights[side], rows.people[side]) >= least for side in contrast.sides(rows)
    )


def performance(model: Predictions, baseline: Predictions, contrast: Contrast) -> Performance | None:
    ratio, before = model.ratio(contrast), baseline.ratio(contrast)
    reported = model.reported_ratio(contrast)
    if ratio is None or before is None or reported is None:
        return None
    return Performance(
        auc=model.reported_auc,
        auc_change=as_rate(model.auc - baseline.auc),
        impact_ratio=reported,
        ratio_change=as_rate(ratio - before),
    )


def changes(model: Predictions, baseline: Predictions, contrasts: Sequence[Contrast]) -> list[GroupChange]:
    """A group is worse off if its ratio falls beyond chance and ends below 1.

    At one approval rate a reference must give up places, so a fall in the rate itself is no harm.
    """
    results = []
    for contrast in contrasts:
        after, before = model.ratio(contrast), baseline.ratio(contrast)
        if after is not None and before is not None and _is_measurable(model.cases, contrast, RARE):
            change = after - before
            worse = change.value + z_limit(len(contrasts) - 1) * change.error < 0 and after.value < 1
            results.append(
                GroupChange(
                    **contrast.names,
                    before=before.value,
                    after=after.value,
                    change=as_rate(change),
                    worse_off=worse,
                )
            )
    return results


@dataclass(frozen=True, eq=False)
class Judge:
    """``behind`` starts with the group to lift, and ``contrasts`` holds every group."""

    baseline: Predictions
    behind: Sequence[Contrast]
    contrasts: Sequence[Contrast]
    max_loss: float

    def is_within(self, model: Predictions) -> bool:
        return self.baseline.auc.value - model.auc.value <= self.max_loss

    def has_room(self, model: Predictions) -> bool:
        """Within the loss by a standard error, since the best of many models was partly lucky."""
        loss = self.baseline.auc - model.auc
        return loss.value + min(loss.error, self.max_loss / 2) <= self.max_loss

    def overshoots(self, model: Predictions) -> bool:
        ratio = model.ratio(self.behind[0])
        return ratio is None or ratio.value > 1

    def gains(self, model: Predictions) -> bool:
        after, before = model.ratio(self.behind[0]), self.baseline.ratio(self.behind[0])
        if after is None or before is None:
            return False
        gain = after - before
        return gain.value > max(_WORTHWHILE, Z95 * gain.error) and _evenness(after.value) > before.value

    def harms(self, model: Predictions) -> bool:
        return any(change.worse_off for change in changes(model, self.baseline, self.contrasts))

    def evenness(self, model: Predictions) -> float:
        """The lowest impact ratio among the groups that were behind, as far as it can be measured."""
        ratios = []
        for contrast in self.behind:
            ratio, before = model.ratio(contrast), self.baseline.ratio(contrast)
            if ratio and before and (contrast is self.behind[0] or before.error <= _STEADY):
                ratios.append(_evenness(ratio.value))
        return min(ratios, default=0)

    def objection(self, model: Predictions) -> Objection:
        """What speaks against a model that was not chosen."""
        if not self.is_within(model):
            return "loses too much"
        if not self.gains(model):
            return "no clear gain"
        if self.harms(model):
            return "harms others"
        return "less even" if self.has_room(model) else "near the limit"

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

    def confirms(self, model: Predictions) -> bool:
        return self.is_within(model) and self.gains(model) and not self.harms(model)


def _evenness(ratio: float) -> float:
    """A group that is lifted past its reference makes the model uneven again."""
    return ratio if ratio <= 1 else 1 / ratio
