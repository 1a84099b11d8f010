"""An outcome's figures by group, where groups are known as chances: the fields that counting gives."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from auditor.evidence.roles import Chances
from auditor.outcomes.adjusting import Drawn, Regression
from auditor.outcomes.estimators import Correction, Unmixing, Weighting
from auditor.outcomes.kinds import Amount, Fields, Outcome, Score, against
from auditor.outcomes.means import PARITY, cautious_gap, figure, ratio_figure
from auditor.outcomes.missing import MANY
from auditor.outcomes.references import LEAST_ROWS
from auditor.outcomes.shares import Share
from auditor.record.outcomes import BLURRED, AtCutoff, Figure, GroupOutcome, Rate
from auditor.stats import Estimate, effective_people, t_test, z_limit
from auditor.table.column import Array, Mask
from auditor.table.table import RARE

_PLAINLY = 0.1
"""The standard deviations by which known rows must differ from the rest to be unlike them."""
_STRICTER = 50
"""They are called so by chance in one run of a thousand."""


def are_many(estimated: Array, rows: Array) -> Mask:
    """For each group: whether the rows that only chances give it would be a doubt if they were left out."""
    return np.asarray(estimated >= np.maximum(RARE, MANY * rows))


class Estimates:
    """One outcome by one attribute's groups, in each of three ways. Rows with neither are one more group."""

    def __init__(
        self, outcome: Outcome, label: Outcome | None, target: Chances, rows: Drawn, controls: Sequence[str]
    ) -> None:
        self.target, self.outcome = target, outcome
        chances, numbers = target.of_rows(rows.table), outcome.numbers(rows.table)
        has = ~np.isnan(numbers)
        self.without_outcome, rows = chances[~has].sum(axis=0) / rows.share, rows.take(has)
        self.known = target.known(rows.table).astype(int)
        self.sampled = np.asarray(target.given(rows.table).any(axis=1))
        self.known[self.sampled & (self.known == len(target.groups))] = -1
        basis = chances[has], rows.weights, np.unique(rows.people, return_inverse=True)[1]
        self.weighted = _Figures(outcome, label, rows, Weighting(*basis), controls)
        self.regression = _Figures(outcome, label, rows, Unmixing(*basis), controls)
        correction = Correction(*basis, self.known, self.sampled, numbers[has])
        self.corrected = _Figures(outcome, label, rows, correction, controls)

    @cached_property
    def _checked(self) -> Mask:
        """The groups of which nearly all rows are known, or enough to stand for the others."""
        basis, numbers = self.regression.estimator, self.regression.numbers
        members = self.known[:, None] == np.arange(len(basis.sizes))
        known, lacking = members.sum(axis=0), basis.chances[self.known < 0].sum(axis=0)
        samples = [len(np.unique(basis.people[self.sampled & rows])) for rows in members.T]
        # Where only the approved gave their group, no weights make them stand for the denied.
        sides = np.bincount(numbers[self.sampled & (self.known >= 0)] > numbers.mean(), minlength=2)
        is_sample = (np.array(samples) >= LEAST_ROWS) & (sides.min() >= RARE)
        return np.asarray(is_sample | ((known >= RARE) & ~are_many(lacking, known + lacking)))

    def _best(self, *groups: int) -> "_Figures":
        is_checked = all(self._checked[at] and self.corrected.level(at) for at in groups)
        return self.corrected if is_checked else self.regression

    @cached_property
    def standings(self) -> list[Share]:
        return [self._best(at).standing(at) for at in range(len(self.target.groups))]

    def figures(self, group: int, reference: int | None) -> Fields:
        best = self._best(group, group if reference is None else reference)
        figures = best.figures(group, reference) | {"without_outcome": round(self.without_outcome[group])}
        if group == len(self.target.groups):
            return figures
        return figures | {"estimated_by": "known rows" if best is self.corrected else "regression"}

    def beside(self, reference: int | None) -> Fields:
        """The fields of ``Outcomes`` that only estimates have."""
        regression, weighted = [], []
        for at, group in enumerate(self.target.groups):
            regression.append(GroupOutcome(group=group.label, **self.regression.figures(at, reference)))
            # Chances that hardly vary would give the mean of everyone, with a narrow interval.
            way = self.weighted if self.regression.estimator.told[at] else self.regression
            weighted.append(GroupOutcome(group=group.label, **way.figures(at, reference)))
        return {"by_regression": regression, "by_weights": weighted, "unlike_in": self._unlike()}

    def _unlike(self) -> tuple[str, ...]:
        """The outcome and the chances in which known rows plainly differ from those that they stand for."""
        basis = self.regression.estimator
        sides = [basis.weights * side for side in (self.sampled & (self.known >= 0), self.known < 0)]
        if min(map(np.count_nonzero, sides)) < LEAST_ROWS:
            return ()
        columns = {names[0]: basis.chances[:, at] for at, names in enumerate(self.target.columns) if names}
        columns = {self.outcome.column: self.regression.numbers} | columns
        chance = math.sqrt(sum(1 / effective_people(side, basis.people) for side in sides))
        bar = max(_PLAINLY, z_limit(_STRICTER * len(columns)) * chance)
        means = [[np.average(values, weights=side) for side in sides] for values in columns.values()]
        gaps = zip(columns.items(), np.ptp(means, axis=1), strict=True)
        return tuple(name for (name, values), gap in gaps if np.ptp(values) and gap > bar * values.std())


class _Figures:
    """By one estimator, on rows that all have the outcome."""

    def __init__(
        self,
        outcome: Outcome,
        label: Outcome | None,
        rows: Drawn,
        estimator: Weighting,
        controls: Sequence[str],
    ) -> None:
        self.outcome, self.rows, self.estimator, self.controls = outcome, rows, estimator, controls
        self.numbers = outcome.numbers(rows.table)
        is_alike = isinstance(label, Amount) == isinstance(outcome, Amount)
        self.truth = label.numbers(rows.table) if label and label.directed and is_alike else None

    def _mean(self, values: Array, group: int) -> Estimate | None:
        """Of the values that are not NaN. None if it lies outside their range, and so is impossible."""
        has = ~np.isnan(values)
        if not has.any() or not self.estimator.told[group]:
            return None
        low, high = np.nanmin(values), np.nanmax(values)
        mean = self.estimator.mean(np.where(has, values - low, 0), group)
        if not has.all():
            share = self.estimator.mean(has * 1.0, group)
            if share.value <= 2 * share.error:
                return None
            mean = mean / share
        inside = np.clip(mean.value, 0, high - low)
        is_possible = abs(inside - mean.value) <= 1e-9 * (high - low)
        return replace(mean, value=float(low + inside)) if is_possible else None

    def level(self, group: int) -> Estimate | None:
        return self._mean(self.numbers, group)

    def standing(self, group: int) -> Share:
        level = self.level(group)
        return Share(self.outcome.sign * level.value, self.estimator.sizes[group]) if level else Share(0, 0)

    def _shares(self, values: Array, group: int, reference: int) -> tuple[Share, Share] | None:
        rate, base = self._mean(values, group), self._mean(values, reference)
        if rate is None or base is None or not base.value:
            return None
        return self.estimator.shares(rate, base, group, reference)

    def _rate(self, values: Array, group: int) -> Share:
        rate = self._mean(values, group)
        return self.estimator.share(rate, group) if rate else Share(0, 0)

    def figures(self, group: int, reference: int | None) -> Fields:
        """The fields of one ``GroupOutcome``."""
        figures: Fields = {"rows": round(max(0, self.estimator.totals[group]) / self.rows.share)}
        if isinstance(self.outcome, Amount):
            figures |= self._capped(self.numbers.clip(*self.outcome.caps), group, reference)
        if (level := self.level(group)) is None:
            why = "impossible" if self.estimator.told[group] else "chances hardly vary"
            return figures | {"no_estimate": why}
        reference = reference if reference is not None and self.level(reference) else None
        if isinstance(self.outcome, Amount):
            figures |= self._of_amount(level, group, reference)
        else:
            figures |= self._of_selection(level, figures["rows"], group, reference)
        if isinstance(self.outcome, Score):
            figures |= self._of_score(self.outcome, group, reference)
        if self.controls and reference is not None and group < len(self.estimator.sizes) - 1:
            figures |= self._adjusted.figures(group, reference)
        return figures

    def _of_selection(self, level: Estimate, rows: int, group: int, reference: int | None) -> Fields:
        share = self.estimator.share(level, group)
        figures: Fields = {
            "selected": round(rows * share.value),
            "selection_rate": share.rate(),
            "effective_rows": round(share.size, 1),
        }
        if isinstance(self.estimator, Correction):
            answers = self.numbers[self.estimator.known == group]
            figures["known_sides"] = int(answers.sum()), int((1 - answers).sum())
        if (truth := self.truth) is not None and self.outcome.directed:
            true, false = (
                self._rate(np.where(truth == side, self.numbers, np.nan), group) for side in (1, 0)
            )
            figures |= {"true_positive_rate": true.rate(), "false_positive_rate": false.rate()}
        if reference is None or not (pair := self._shares(self.numbers, group, reference)):
            return figures
        return figures | against(*pair, rows)

    def _of_score(self, score: Score, group: int, reference: int | None) -> Fields:
        table = self.rows.table
        scores = Amount(score.column, True, True).numbers(table)
        mean = self._mean(scores, group)
        figures: Fields = {"mean_score": mean and mean.value}
        if reference is not None:
            sign = 1 if score.higher else -1
            figures["standardised_difference"] = self._standardised(scores, group, reference, sign)
            cuts = (Score(score.column, True, cutoff, score.higher) for cutoff in score.other_cutoffs)
            pairs = {cut.cutoff: self._shares(cut.numbers(table), group, reference) for cut in cuts}
            figures["cutoffs"] = [
                AtCutoff(cutoff=cutoff, selection_rate=pair[0].value, impact_ratio=pair[0].over(pair[1]))
                for cutoff, pair in pairs.items()
                if pair
            ]
        return figures

    def _standardised(self, values: Array, group: int, reference: int, sign: int) -> Rate | None:
        mean, base = self._mean(values, group), self._mean(values, reference)
        if mean is None or base is None or group == reference:
            return None
        spreads = [
            self._mean((values - one.value) ** 2, at) for one, at in ((mean, group), (base, reference))
        ]
        totals = self.estimator.totals[[group, reference]]
        pooled = math.sqrt(
            np.average([one.value if one else np.nanvar(values) for one in spreads], weights=totals)
        )
        if not pooled:
            return None
        low, high = sorted(sign * end / pooled for end in (mean - base).interval)
        return Rate(value=sign * (mean.value - base.value) / pooled, interval=(low, high))

    def _capped(self, amounts: Array, group: int, reference: int | None) -> Fields:
        """These stand even where one huge amount has made the plain mean impossible."""
        if (mean := self._mean(amounts, group)) is None:
            return {}
        sizes, estimator = self.estimator.sizes, self.estimator
        figures: Fields = {
            "capped_mean": figure(mean.value, mean.error, sizes[group] - 1),
            "effective_rows": round(sizes[group], 1),
        }
        if reference is None or reference == group or not (base := self._mean(amounts, reference)):
            return figures
        gap, plain = (
            mean - base,
            estimator.mean(self.numbers, group) - estimator.mean(self.numbers, reference),
        )
        if gap.error * BLURRED < plain.error:
            sides = (mean.error, sizes[group]), (base.error, sizes[reference])
            figures["capped_difference"] = cautious_gap(gap.value, gap.error, *sides)
        return figures

    def _of_amount(self, mean: Estimate, group: int, reference: int | None) -> Fields:
        size = self.estimator.sizes[group]
        figures: Fields = {"mean": figure(mean.value, mean.error, size - 1), "effective_rows": round(size, 1)}
        if (truth := self.truth) is not None:
            errors = self.numbers - truth
            for name, values in (("mean_error", errors), ("absolute_error", abs(errors))):
                error = self._mean(values, group)
                figures[name] = error and figure(error.value, error.error, size - 1)
        if reference is None or not (base := self.level(reference)):
            return figures
        figures["mean_ratio"] = self._mean_ratio(self.numbers, group, reference)
        if group == reference:
            return figures
        gap, degrees = mean - base, min(size, self.estimator.sizes[reference]) - 1
        return figures | {
            "mean_difference": figure(gap.value, gap.error, degrees),
            "p_value": t_test(gap.value, gap.error, degrees),
            "standardised_difference": self._standardised(self.numbers, group, reference, self.outcome.sign),
            "label_ratio": None if truth is None else self._mean_ratio(truth, group, reference),
        }

    def _mean_ratio(self, values: Array, group: int, reference: int) -> Figure | None:
        mean, base = self._mean(values, group), self._mean(values, reference)
        if mean is None or base is None or min(mean.value, base.value) <= 0:
            return None
        ratio, sizes = mean / base, self.estimator.sizes
        return ratio_figure(ratio.value, ratio.error / ratio.value, min(sizes[group], sizes[reference]) - 1)

    @cached_property
    def _adjusted(self) -> Regression:
        basis = self.estimator
        if not isinstance(basis, Correction):
            return _OnChances(self.outcome, self.rows, basis, self.controls)
        groups = np.where((basis.reweighted > 0) & (basis.known < len(basis.sizes) - 1), basis.known, -1)
        rows = replace(self.rows, weights=basis.reweighted, share=self.rows.share * np.mean(groups >= 0))
        return Regression(self.outcome, rows, groups, self.controls)


class _OnChances(Regression):
    """The regression on the controls, with the chances in the place of the groups."""

    def __init__(self, outcome: Outcome, rows: Drawn, estimator: Weighting, controls: Sequence[str]) -> None:
        super().__init__(outcome, rows, np.zeros(rows.table.rows, int), controls)
        self.without_controls = estimator.chances[~self.used].sum(axis=0) / rows.share
        self.estimator = type(estimator)(estimator.chances[self.used], self.weights, self.people)

    def figures(self, group: int, reference: int) -> Fields:
        figures: Fields = {"without_controls": round(self.without_controls[group])}
        if group == reference:
            return figures | {"adjusted_ratio": PARITY}
        is_told = min(map(self._size, (group, reference))) >= 2 and self._can_tell(group, reference)
        return figures | self._adjusted(group, reference) if is_told else figures

    def _group_terms(self) -> Any:
        return self.estimator.chances

    def _mean(self, values: Array, group: int) -> Estimate:
        return self.estimator.mean(values, group)

    def _size(self, group: int) -> float:
        return self.estimator.sizes[group]

    def _least_error(self, sides: Sequence[Mask], sizes: Sequence[float]) -> float:
        return 1e-6 * float(self.target.std())

    def _as_reference(self, group: int, reference: int) -> Estimate:
        """What the fit misses for the reference itself is added back, so that a misfit makes no gap."""
        sums, residuals, inverse = self._fitted
        terms = self._coefficients[: self.estimator.chances.shape[1]]
        expected, slopes = self._expected(sums - self.estimator.chances @ terms + terms[reference])
        mean = self._mean(expected, group) - self._mean(expected - self.target, reference)
        moved = (self.estimator.parts[:, group] - self.estimator.parts[:, reference]) * slopes
        gradient = self._design.T @ moved
        gradient[: len(terms)] = moved.sum() * (np.arange(len(terms)) == reference)
        through_fit = (self._design @ (inverse @ gradient)) * self.weights * residuals
        return Estimate(mean.value, mean.influence + through_fit, self.people)
