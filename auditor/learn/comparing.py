"""Refitting models fold by fold, and comparing them on rows that none of them learnt from.

Each figure is an ``Estimate``, so ``after.auc - before.auc`` is a change with its own standard error.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from auditor.evidence.roles import Target
from auditor.language.group import Membership
from auditor.learn.splits import Fold
from auditor.outcomes.estimators import Unmixing, Weighting
from auditor.outcomes.references import LEAST_ROWS
from auditor.outcomes.shares import Share, shares_by_group
from auditor.record.outcomes import Rate
from auditor.runtime import Run
from auditor.stats import Estimate, approved, auc_estimate, auc_interval, effective_people
from auditor.table.column import Array, Mask

Model = TypeVar("Model")
_NEAR_THE_CUTOFF = 0.05


@dataclass(frozen=True, eq=False)
class Cases:
    """What is known of some rows. ``truth`` is 1 for the favourable label, and 0 for another."""

    truth: Array
    weights: Array
    people: Array
    groups: Mapping[Target, Array]
    """Each row's position among the target's groups. One past the last is no group."""
    chances: Mapping[Target, Array] = field(default_factory=dict, kw_only=True)
    """For a target whose groups cannot be counted: each row's chance of each. Figures then go by these."""

    @cached_property
    def unmixing(self) -> dict[Target, Unmixing]:
        return {
            target: Unmixing(chances, self.weights, self.people) for target, chances in self.chances.items()
        }

    @property
    def amounts(self) -> Array | None:
        """The label, if it is an amount. Like the scores, it is negated where low is favourable."""
        return None


@dataclass(frozen=True)
class Contrast:
    """A group and its reference, by their positions among the target's groups."""

    target: Target
    group: int
    reference: int

    @classmethod
    def against(cls, target: Target, reference: object) -> list["Contrast"]:
        """Every other group of the target with the one of this label."""
        labels: list[object] = [group.label for group in target.groups]
        base = labels.index(reference)
        return [cls(target, at, base) for at in range(len(labels)) if at != base]

    @property
    def names(self) -> dict[str, Any]:
        """As the record's fields."""
        group, reference = (self.target.groups[at].label for at in (self.group, self.reference))
        return {"protected": self.target.name, "group": group, "reference": reference}

    @property
    def heads(self) -> list[tuple[Membership, ...]]:
        """What a rule for the group points to, and one for the reference."""
        return [self.target.groups[at].parts for at in (self.group, self.reference)]

    def sides(self, cases: Cases) -> tuple[Mask, Mask]:
        groups, counted = cases.groups[self.target], cases.weights > 0
        return (groups == self.group) & counted, (groups == self.reference) & counted

    def is_measurable(self, cases: Cases, least: int) -> bool:
        """Whether each side has so many effective people."""
        if unmixing := cases.unmixing.get(self.target):
            return all(unmixing.sizes[at] * unmixing.told[at] >= least for at in (self.group, self.reference))
        return all(effective_people(cases.weights[s], cases.people[s]) >= least for s in self.sides(cases))

    def difference(self, cases: Cases, estimator: type[Weighting] = Unmixing) -> Array:
        """What each row's value is multiplied by in the group's mean less the reference's."""
        if self.target in cases.chances:
            parts = estimator(cases.chances[self.target], cases.weights, cases.people).parts
            return np.asarray(parts[:, self.group] - parts[:, self.reference])
        group, reference = (cases.weights * side for side in self.sides(cases))
        return np.asarray(group / group.sum() - reference / reference.sum())


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's scores for the cases, and whom it approves: 1, 0, or a share of the last places.

    Where the label is an amount, nobody is approved. R squared then stands for the AUC, and the ratio of the
    mean predictions for the impact ratio, turned over if need be so that below 1 is worse.
    """

    cases: Cases
    scores: Array
    approved: Array
    rate: float | None = None
    """The share that is approved, if the cutoff was moved to hold it."""

    @classmethod
    def at_rate(cls, cases: Cases, scores: Array, rate: float) -> "Predictions":
        return cls(cases, scores, approved(scores, cases.weights, rate), rate)

    @cached_property
    def auc(self) -> Estimate:
        """The cases must hold both labels."""
        if (amounts := self.cases.amounts) is not None:
            spread = (amounts - self._mean(amounts).value) ** 2
            return self._mean(spread - (amounts - self.scores) ** 2) / self._mean(spread)
        return auc_estimate(self.cases.truth == 1, self.scores, self.cases.weights, self.cases.people)

    @property
    def reported_auc(self) -> Rate:
        if self.cases.amounts is not None:
            return as_rate(self.auc)
        cases, auc = self.cases, self.auc.value
        return Rate(value=auc, interval=auc_interval(auc, cases.truth == 1, cases.weights, cases.people))

    @property
    def accuracy(self) -> Estimate:
        return Estimate.mean(
            1 - np.abs(self.cases.truth - self.approved), self.cases.weights, self.cases.people
        )

    def bad_rate(self, among: Mask | bool = True) -> float | None:
        """The share of unfavourable labels among the approved. None if they are too few to show."""
        weights = self.cases.weights * self.approved * among
        if self.cases.amounts is not None or np.count_nonzero(weights) < LEAST_ROWS:
            return None
        return float(np.average(self.cases.truth == 0, weights=weights))

    def shares(self, target: Target, among: Mask | bool = True) -> list[Share]:
        """Each group's approval rate, as the outcomes count it."""
        cases = self.cases
        if unmixing := cases.unmixing.get(target):
            rates = {at: self._estimated(unmixing, at) for at in range(len(target.groups))}
            return [
                unmixing.share(rate, at) if unmixing.told[at] else Share(0, 0) for at, rate in rates.items()
            ]
        weights = cases.weights * among
        return shares_by_group(self.approved, cases.groups[target], len(target.groups), weights, cases.people)

    def reported_ratio(self, contrast: Contrast) -> Rate | None:
        """The impact ratio with the outcomes' interval, which also holds where hardly anyone is approved."""
        if self.cases.amounts is not None:
            ratio = self.ratio(contrast)
            return as_rate(ratio) if ratio else None
        if unmixing := self.cases.unmixing.get(contrast.target):
            rate, base = (self._estimated(unmixing, at) for at in (contrast.group, contrast.reference))
            return (
                Share.over(*unmixing.shares(rate, base, contrast.group, contrast.reference))
                if base.value
                else None
            )
        shares = self.shares(contrast.target)
        return shares[contrast.group].over(shares[contrast.reference])

    def ratio(self, contrast: Contrast) -> Estimate | None:
        """None if a side has no row, or nobody in the reference is approved."""
        sides, is_amount = contrast.sides(self.cases), self.cases.amounts is not None
        if unmixing := self.cases.unmixing.get(contrast.target):
            group, reference = (self._estimated(unmixing, at) for at in (contrast.group, contrast.reference))
        elif all(side.any() for side in sides):
            group, reference = (
                self._mean(self.scores, side) if is_amount else self._approval(side) for side in sides
            )
        else:
            return None
        if not reference.value or (is_amount and group.value * reference.value <= 0):
            return None
        return group / reference if reference.value > 0 else reference / group

    def gap(self, target: Target, among: Mask | bool = True) -> Estimate | None:
        """The highest approval rate less the lowest. None unless two groups have rows."""
        shares = self.shares(target, among)
        rising = sorted((at for at, share in enumerate(shares) if share), key=lambda at: shares[at].value)
        if len(rising) < 2:
            return None
        low, high = (self._approval((self.cases.groups[target] == rising[at]) & among) for at in (0, -1))
        return high - low

    def _mean(self, numbers: Array, among: Mask | bool = True) -> Estimate:
        return Estimate.mean(numbers, self.cases.weights * among, self.cases.people)

    def _approval(self, side: Mask) -> Estimate:
        weights = side * self.cases.weights
        return self._held(Estimate.mean(self.approved, weights, self.cases.people), weights / weights.sum())

    def _estimated(self, unmixing: Unmixing, group: int) -> Estimate:
        if self.cases.amounts is not None:
            return unmixing.mean(self.scores, group)
        share = self._held(unmixing.mean(self.approved, group), unmixing.parts[:, group])
        return replace(share, value=min(1.0, max(0.0, share.value)))

    def _held(self, share: Estimate, parts: Array) -> Estimate:
        """The cutoff moves to hold the overall rate, which touches a group as far as it lies near there."""
        if self.rate is None:
            return share
        weights = self.cases.weights
        near = parts[self._near].sum() / weights[self._near].sum()
        return replace(share, influence=share.influence - near * weights * (self.approved - self.rate))

    @cached_property
    def _near(self) -> Mask:
        assert self.rate is not None
        fewer, more = (
            approved(self.scores, self.cases.weights, self.rate + step)
            for step in (-_NEAR_THE_CUTOFF, _NEAR_THE_CUTOFF)
        )
        return np.asarray(more > fewer)


@dataclass(frozen=True, eq=False)
class Refits(Generic[Model]):
    """One way of fitting a model, tried in each fold: the models, and their scores for the test rows."""

    folds: Sequence[Fold]
    models: Sequence[Model]
    scores: Sequence[Array]

    @classmethod
    def of(
        cls, folds: Sequence[Fold], fit: Callable[[Fold], tuple[Model, Array]], run: Run | None = None
    ) -> "Refits[Model]":
        """With ``run`` the folds share the cores. A caller that is one of several threads gives none."""
        models, scores = zip(*(run.map if run else map)(fit, folds), strict=True)
        return cls(folds, models, scores)

    @property
    def tested(self) -> Array:
        return np.concatenate([fold.test for fold in self.folds])

    @property
    def by_row(self) -> Array:
        """The scores in the order of the rows, where the folds test each row once."""
        return np.asarray(np.concatenate(self.scores)[np.argsort(self.tested)])

    def pooled(self, cases: Cases, rate: float) -> Predictions:
        """``cases`` are the ``tested`` rows. Each model approves that share of its own."""
        weights = np.split(cases.weights, np.cumsum([len(fold.test) for fold in self.folds])[:-1])
        approvals = [approved(*fold, rate) for fold in zip(self.scores, weights, strict=True)]
        return Predictions(cases, np.concatenate(self.scores), np.concatenate(approvals), rate)

    def apart(self, cases: Cases) -> list[Predictions]:
        """Where all folds test the same ``cases``, as seeds do. A model approves the scores above zero."""
        return [Predictions(cases, scores, (scores > 0).astype(float)) for scores in self.scores]


def as_rate(change: Estimate) -> Rate:
    return Rate(value=change.value, interval=change.interval)
