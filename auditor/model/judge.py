"""Which group to lift, which alternative to choose, and what the search may conclude."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from auditor.learn.comparing import Contrast, Predictions, as_rate
from auditor.model.adapter import ModelError
from auditor.outcomes.references import LEAST_ROWS
from auditor.record.model import Approvals, Conclusion, Objection, Performance, RatioChange
from auditor.stats import Z95, Estimate, z_limit
from auditor.table.table import RARE

_STEADY = 0.02
"""A group whose ratio has a larger standard error than this would steer the choice by its noise."""
_WORTHWHILE = 0.005
"""A smaller gain in impact ratio does not show in two decimals."""
_SMALL_GAIN = 0.05
"""If a larger gain could have been missed, finding none settles nothing."""
_POWER = 0.84
"""The standard errors beyond the limit at which a gain is found four times in five."""


def groups_behind(model: Predictions, contrasts: Sequence[Contrast]) -> list[Contrast]:
    """Those approved clearly less often than their reference, the most clearly uneven first."""
    highest, order = {}, {}
    for contrast in contrasts:
        ratio, reported = model.ratio(contrast), model.reported_ratio(contrast)
        # The reference is the best of many groups, so any two of them might have been compared.
        tests = len(contrasts) * len(contrast.target.groups) // 2
        if ratio and reported and contrast.is_measurable(model.cases, 2 * LEAST_ROWS):
            highest[contrast] = max(ratio.value + z_limit(tests) * ratio.error, reported.interval[1])
            # A gain has to be shown too, so the margin counts twice in choosing whom to lift.
            order[contrast] = 2 * highest[contrast] - ratio.value
    return sorted((contrast for contrast in highest if highest[contrast] < 1), key=order.__getitem__)


def changes(model: Predictions, baseline: Predictions, contrasts: Sequence[Contrast]) -> list[RatioChange]:
    """A group is worse off if its ratio falls beyond chance and ends below 1.

    At one approval rate a reference must give up places, so a fall in the rate itself is no harm.
    """
    results = []
    for contrast in contrasts:
        after, before = model.ratio(contrast), baseline.ratio(contrast)
        if after is not None and before is not None and contrast.is_measurable(model.cases, RARE):
            change = after - before
            worse = change.value + z_limit(len(contrasts) - 1) * change.error < 0 and after.value < 1
            results.append(
                RatioChange(
                    **contrast.names,
                    before=before.value,
                    after=after.value,
                    change=as_rate(change),
                    worse_off=worse,
                )
            )
    return results


def approvals(model: Predictions, given: Predictions) -> list[Approvals]:
    """Of every group that is large enough to show, the references included."""
    cases = model.cases
    return [
        Approvals(
            protected=target.name,
            group=group.label,
            before=before.value,
            after=after.value,
            bad_before=given.bad_rate(groups == at),
            bad_after=model.bad_rate(groups == at),
        )
        for target, groups in cases.groups.items()
        for at, (group, before, after) in enumerate(
            zip(target.groups, given.shares(target), model.shares(target), strict=True)
        )
        if before.size >= LEAST_ROWS
    ]


@dataclass(frozen=True, eq=False)
class Trial:
    """A model's predictions beside those of the ``given`` model and of the ``baseline``, for the same rows.

    Its gain is over the given model. Its loss is from the baseline, which learnt from as many rows.
    ``behind`` starts with the group to lift, and ``contrasts`` holds every group.
    """

    model: Predictions
    baseline: Predictions
    given: Predictions
    behind: Sequence[Contrast]
    contrasts: Sequence[Contrast]
    max_loss: float

    @cached_property
    def loss(self) -> Estimate:
        return self.baseline.auc - self.model.auc

    @cached_property
    def ratios(self) -> tuple[Estimate, Estimate]:
        """Of the group to lift, under the given model and under this one."""
        before, after = (model.ratio(self.behind[0]) for model in (self.given, self.model))
        if before is None or after is None:
            raise ModelError("It approves nobody in the reference group.")
        return before, after

    @cached_property
    def gain(self) -> Estimate:
        return self.ratios[1] - self.ratios[0]

    @property
    def performance(self) -> Performance:
        gain, ratio = as_rate(self.gain), self.model.reported_ratio(self.behind[0])
        assert ratio is not None
        return Performance(
            auc=self.model.reported_auc,
            auc_change=as_rate(self.model.auc - self.baseline.auc),
            impact_ratio=ratio,
            ratio_change=gain,
            bad_rate=self.model.bad_rate(),
        )

    @property
    def allowed_loss(self) -> float:
        """The limit less the margin of error, since the best of many models was partly lucky.

        A quarter is always spared: the model that is handed over learns from twice the rows, and loses more.
        """
        return self.max_loss - min(max(Z95 * self.loss.error, self.max_loss / 4), self.max_loss / 2)

    @property
    def has_room(self) -> bool:
        return self.loss.value <= self.allowed_loss

    @property
    def is_hopeless(self) -> bool:
        return self.loss.interval[0] > self.max_loss

    @cached_property
    def changes(self) -> list[RatioChange]:
        return changes(self.model, self.given, self.contrasts)

    @cached_property
    def evenness(self) -> float:
        """The lowest impact ratio among the groups that were behind, as far as it can be measured."""
        ratios = []
        for contrast in self.behind:
            ratio, before = self.model.ratio(contrast), self.given.ratio(contrast)
            if ratio and before and (contrast is self.behind[0] or before.error <= _STEADY):
                ratios.append(_evenness(ratio.value))
        return min(ratios, default=0)

    def objection(self, tries: int) -> Objection | None:
        """What bars it, as one of so many that were tried."""
        before, after = self.ratios
        if self.loss.value > self.max_loss:
            return "loses too much"
        if self.gain.value <= max(_WORTHWHILE, Z95 * self.gain.error):
            return "no clear gain"
        if _evenness(after.value) <= before.value:
            return "overshoots"
        if any(change.worse_off for change in self.changes):
            return "harms others"
        return "could be luck" if self.gain.value <= z_limit(tries) * self.gain.error else None


def best_of(trials: Sequence[Trial]) -> Trial | None:
    """The most even of those with room to spare, or else the cheapest."""
    roomy = [trial for trial in trials if trial.has_room]
    if roomy:
        return max(roomy, key=lambda trial: trial.evenness)
    return min(trials, key=lambda trial: trial.loss.value, default=None)


def conclude(
    trials: Sequence[Trial], screened: Sequence[Trial], tries: int
) -> tuple[Conclusion, Trial | None, float | None]:
    """With the best or the most promising, and failing the first, the gain that would have been seen.

    The ``screened`` had only a first fit. None is recommended, but its gain leaves the question open.
    """
    objections = {trial: trial.objection(tries) for trial in (*trials, *screened)}
    if best := best_of([trial for trial in trials if objections[trial] is None]):
        return "recommended", best, None
    possible = [trial for trial in objections if not trial.is_hopeless]
    if not possible:
        return "none within the loss" if objections else "inconclusive", None, None
    harmless = [trial for trial in possible if objections[trial] != "harms others"]
    limit = z_limit(tries) + _POWER
    detectable = max((max(trial.gain.interval[1], limit * trial.gain.error) for trial in harmless), default=0)
    # One that loses too much on these rows may not on others, so its gain leaves the question open.
    gaining = [
        trial for trial in possible if replace(trial, max_loss=1).objection(tries) in (None, "could be luck")
    ]
    if gaining or detectable > _SMALL_GAIN:
        return "inconclusive", best_of(gaining), detectable
    if len(harmless) < len(possible):
        return "harms others", None, None
    return "no clear gain", None, detectable


def _evenness(ratio: float) -> float:
    """A group that is lifted past its reference makes the model uneven again."""
    return ratio if ratio <= 1 else 1 / ratio
