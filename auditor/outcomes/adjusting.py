"""Gaps between rows that are alike in the controls."""

import math
import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.evidence.block import Block
from auditor.outcomes.kinds import Amount, Fields, Outcome
from auditor.outcomes.means import HUGE, PARITY, figure, ratio_figure
from auditor.record.outcomes import BLURRED, Figure
from auditor.runtime import Run
from auditor.stats import Estimate, effective_people, t_limit, t_test
from auditor.table.column import Array, Column, Mask
from auditor.table.dataset import Parts, compact, concatenate
from auditor.table.table import Table

_MOST_TERMS = 2000
_RIDGE = 1e-10
"""For each row. It moves no figure, and lets controls repeat each other or foretell the outcome."""
_FEW = 30
_NEAR = 0.5
"""A number is comparable up to so many of the reference's standard deviations beyond its range."""
_BANDS = 20
_CLEARLY, _OF_THE_OUTCOME, _OF_THE_GAP = 3, 0.02, 0.25
"""The standard errors, and the shares, by which curves must move a gap to replace lines.

Short of that the lines tell the same story, and a reviewer can repeat them with any regression.
"""
_NEXT_TO_NONE, _STILL_COMPARED = 0.1, 0.25


@dataclass(frozen=True)
class Drawn:
    """Some columns of all rows, or of a random ``share`` of them, with their weights and people."""

    table: Table
    weights: Array
    people: Array
    share: float

    @classmethod
    def of(cls, blocks: Parts[Block], columns: Sequence[str], share: float, run: Run) -> "Drawn":
        """The draw does not depend on how the table is split."""

        def draw(block: Block) -> Drawn:
            table, roles = block.table, block.roles
            weights, people = roles.weight_of_each(table), block.persons
            rows = table.first_row + np.arange(table.rows)
            kept = (pd.util.hash_array(rows) / 2**64 <= share) & (weights > 0)
            cells = Table({name: table[name] for name in columns if name in table.columns}, table.rows)
            return cls(compact(cells.take(kept)), weights[kept], people[kept], min(1, share))

        def join(top: Drawn, bottom: Drawn) -> Drawn:
            weights, people = np.append(top.weights, bottom.weights), np.append(top.people, bottom.people)
            return cls(concatenate(top.table, bottom.table), weights, people, top.share)

        return blocks.reduce(draw, run, "Reading the controls", join)

    def take(self, rows: Mask) -> "Drawn":
        return Drawn(self.table.take(rows), self.weights[rows], self.people[rows], self.share)


class Regression:
    """Of an outcome on the controls and the groups: logistic for yes or no, and else linear.

    ``groups`` has each row's group, or -1 for a row to leave out. Amounts go on logs if all are positive.
    """

    bends = False
    """Numbers enter as curves, and not as straight lines."""

    def __init__(self, outcome: Outcome, rows: Drawn, groups: Array, controls: Sequence[str]) -> None:
        numbers = outcome.numbers(rows.table)
        cells = {name: _cells(rows.table[name]) for name in controls}
        known = (groups >= 0) & ~np.isnan(numbers)
        used = known & ~np.isnan(np.array(list(cells.values()))).any(axis=0)
        self.share, self.used, self.lacking = rows.share, used, groups[known & ~used]
        self.controls = {name: values[used] for name, values in cells.items()}
        self.texts = {name for name in controls if not rows.table[name].ordered}
        self.groups, self.numbers, self.weights = groups[used], numbers[used], rows.weights[used]
        self.people = np.unique(rows.people[used], return_inverse=True)[1]
        self.is_logistic = not isinstance(outcome, Amount)
        self.on_logs = not self.is_logistic and bool((self.numbers > 0).all())
        self.target = np.log(self.numbers) if self.on_logs else self.numbers
        self.is_capped = False
        if isinstance(outcome, Amount) and not self.on_logs:
            # Logs would tame a huge amount. Without them it can hide the gap among all the others.
            capped = self.numbers.clip(*outcome.caps)
            self.is_capped = bool(self.numbers.std() > BLURRED * capped.std() > 0)
            self.target = capped if self.is_capped else self.numbers
        self.weights = self.weights / (self.weights.mean() if used.any() else 1)

    def figures(self, group: int, reference: int) -> Fields:
        """The fields of one ``GroupOutcome``."""
        members, others = self.groups == group, self.groups == reference
        figures: Fields = {"without_controls": round((self.lacking == group).sum() / self.share)}
        if group == reference:
            return figures | {"adjusted_ratio": PARITY}
        apart = {name: self._apart(name, members, others) for name in self.controls}
        named = sorted((name for name in apart if apart[name].any()), key=lambda name: -apart[name].sum())
        count = np.any(list(apart.values()), axis=0).sum()
        figures |= {"incomparable": round(count / self.share), "incomparable_in": named}
        if min(members.sum(), others.sum()) < 2 or not self._can_tell(group, reference):
            return figures
        return figures | self._adjusted(group, reference)

    def _adjusted(self, group: int, reference: int) -> Fields:
        """Straight lines can hide a gap or make one, as of a job's code or of 999 for an unknown age."""
        curved = self._curved
        if curved and np.ptp(self.target) and curved._can_tell(group, reference):
            expected = self._as_reference(group, reference)
            moved = curved._as_reference(group, reference) - expected
            gap = self._mean(self.target, group).value - expected.value
            least = _OF_THE_OUTCOME * (1 if self.on_logs else abs(expected.value))
            if abs(moved.value) > max(least, _OF_THE_GAP * abs(gap), _CLEARLY * moved.error):
                return curved._gap(group, reference) | {"adjusted_by_curves": True}
        return self._gap(group, reference)

    @cached_property
    def _curved(self) -> "Regression | None":
        """The same rows, with nothing fitted yet. None if there is no line to bend."""
        if self.controls.keys() <= self.texts:
            return None
        curved = copy(self)
        curved.__dict__ = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        curved.bends = True
        return curved

    def _apart(self, name: str, members: Mask, others: Mask) -> Mask:
        values, theirs = self.controls[name][members], self.controls[name][others]
        if name in self.texts or not len(theirs):
            return ~np.isin(values, theirs)
        near = _NEAR * theirs.std()
        return np.asarray((values < theirs.min() - near) | (values > theirs.max() + near))

    def _group_terms(self) -> Any:
        return _one_hot(self.groups)

    def _mean(self, values: Array, group: int) -> Estimate:
        return Estimate.mean(values, self.weights * (self.groups == group), self.people)

    def _size(self, group: int) -> float:
        return effective_people(self.weights[self.groups == group], self.people[self.groups == group])

    @cached_property
    def _design(self) -> Any:
        """A term for each group, which stand in for an intercept, and then those of the controls."""
        from scipy import sparse

        terms = [sparse.csr_matrix(self._group_terms())]
        for name, values in self.controls.items():
            if name in self.texts:
                codes = np.unique(values, return_inverse=True)[1]
                terms.append(_one_hot(codes)[:, np.argsort(np.bincount(codes))[:-1]])
            elif np.ptp(values) and self.bends:
                terms.append(_broken_line(values))
            elif np.ptp(values):
                terms.append(sparse.csr_matrix(((values - values.mean()) / values.std())[:, None]))
        if sum(term.shape[1] for term in terms) > _MOST_TERMS and not self.bends:
            raise InputError(
                f"The controls have over {_MOST_TERMS:,} values. Give --control coarser columns."
            )
        return sparse.hstack(terms, format="csr")

    def _inverse(self, weights: Array) -> Array:
        products = (self._design.T @ self._design.multiply(weights[:, None])).toarray()
        return np.linalg.inv(products + _RIDGE * len(weights) * np.eye(len(products)))

    @cached_property
    def _unsettled(self) -> Array:
        """Projects onto the combinations of terms that no row tells apart."""
        return self._inverse(np.ones(len(self.groups))) * _RIDGE * len(self.groups)

    @cached_property
    def _terms(self) -> float:
        return float(len(self._unsettled) - np.trace(self._unsettled))

    def _can_tell(self, group: int, reference: int) -> bool:
        """Not if the controls alone tell the two groups apart, or leave no rows to measure the error on."""
        pair, signs = [group, reference], np.array([1, -1])
        is_settled = signs @ self._unsettled[np.ix_(pair, pair)] @ signs < 1e-4
        return bool(is_settled and len(self.groups) > self._terms + 2 and self.people.max() > 1)

    @cached_property
    def _coefficients(self) -> Array:
        from sklearn.linear_model import LogisticRegression, Ridge

        ridge = _RIDGE * len(self.groups)
        if self.is_logistic:
            model = LogisticRegression(C=1 / ridge, fit_intercept=False, solver="newton-cholesky", tol=1e-11)
        else:
            model = Ridge(alpha=ridge, fit_intercept=False, solver="cholesky")
        with warnings.catch_warnings():
            # Where a control foretells the outcome its term has no limit, but the expected rates do.
            warnings.simplefilter("ignore")
            model.fit(self._design, self.target - self._origin, sample_weight=self.weights)
        return np.asarray(model.coef_).ravel()

    @cached_property
    def _origin(self) -> float:
        return 0.0 if self.is_logistic else float(self.target.mean())

    def _expected(self, sums: Array) -> tuple[Array, Array]:
        """The outcome at these sums of terms, and its slope there."""
        if not self.is_logistic:
            return sums + self._origin, np.ones(len(sums))
        chances = (1 + np.tanh(sums / 2)) / 2
        return chances, chances * (1 - chances)

    @cached_property
    def _fitted(self) -> tuple[Array, Array, Array]:
        """Each row's sum of terms and residual, and the inverse of the curvature."""
        sums = self._design @ self._coefficients
        expected, slopes = self._expected(sums)
        return sums, self.target - expected, self._inverse(self.weights * slopes)

    def _as_reference(self, group: int, reference: int) -> Estimate:
        """The mean that the members would have with their group set to the reference."""
        sums, residuals, inverse = self._fitted
        weights = self.weights * (self.groups == group)
        expected, slopes = self._expected(sums + self._coefficients[reference] - self._coefficients[group])
        mean = self._mean(expected, group)
        gradient = self._design.T @ (weights * slopes) / weights.sum()
        gradient[[reference, group]] = gradient[group], 0
        through_fit = (self._design @ (inverse @ gradient)) * self.weights * residuals
        return Estimate(mean.value, mean.influence + through_fit, self.people)

    def _gap(self, group: int, reference: int) -> Fields:
        sides = [self.groups == group, self.groups == reference]
        if not np.ptp(self.target):
            return {"adjusted_difference": figure(0, 0, math.inf), "adjusted_p_value": 1.0}
        observed, expected = self._mean(self.target, group), self._as_reference(group, reference)
        sizes = [self._size(group), self._size(reference)]
        rows, people, degrees = len(self.groups), self.people.max() + 1, min(sizes) - 1
        inflation = math.sqrt(people / (people - 1) * (rows - 1) / (rows - self._terms))
        least, gap = self._least_error(sides, sizes), observed - expected
        error = max(least, gap.error) * inflation
        difference, ratio = figure(gap.value, error, degrees), None
        if self.on_logs:
            ratio = ratio_figure(math.exp(gap.value), error, degrees)
            mean = self._mean(self.numbers, group).value
            low, high = (mean - mean / end for end in ratio.interval)
            due = mean / ratio.value
            difference = Figure(value=mean - due, interval=(low, high), error=due * error)
        elif expected.value > 1e-4 * self.is_logistic and observed.value > 0:
            raw = observed / expected
            log_error = max(least / math.sqrt(observed.value * expected.value), raw.error / raw.value)
            ratio = ratio_figure(raw.value, log_error * inflation, degrees)
        elif expected.value > 1e-4 and observed.value == 0:
            spread = error / expected.value
            ratio = Figure(value=0, interval=(0, t_limit(degrees) * spread), error=spread)
        p_value = t_test(gap.value, error, degrees)
        figures = {"adjusted_ratio": ratio, "adjusted_difference": difference, "adjusted_p_value": p_value}
        return figures | {"adjusted_when_capped": self.is_capped}

    def _least_error(self, sides: Sequence[Mask], sizes: Sequence[float]) -> float:
        """A robust error is too small where few rows bear it out, as when a small group is all yes.

        The error that the two groups' pooled residuals give is then its floor. So it is for amounts that are
        not on logs, which may be very skewed.
        """
        both = sides[0] | sides[1]
        counts = list(sizes)
        if self.is_logistic:
            rates = [np.average(self.target[side], weights=self.weights[side]) for side in sides]
            counts = [size * min(rate, 1 - rate) for size, rate in zip(sizes, rates, strict=True)]
        if min(counts) >= _FEW and (self.is_logistic or self.on_logs):
            # Controls that give the outcome exactly leave only rounding, which is no gap.
            return 1e-6 * float(self.target.std())
        variance = np.average(self._fitted[1][both] ** 2, weights=self.weights[both])
        return max(math.sqrt(variance * (1 / sizes[0] + 1 / sizes[1])), 1e-6 * float(self.target.std()))


def _one_hot(codes: Array) -> Any:
    from scipy import sparse

    return sparse.csr_matrix((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def _broken_line(values: Array) -> Any:
    """Terms for a line that may bend at each value or, where they are many, at quantiles."""
    from scipy.interpolate import BSpline

    knots, most = np.unique(values), min(_BANDS, len(values) // _FEW + 2)
    if len(knots) > most:
        knots = np.unique(np.quantile(values, np.linspace(0, 1, most), method="nearest"))
    return BSpline.design_matrix(values, np.pad(knots, 1, "edge"), 1)[:, 1:]


def _cells(column: Column) -> Array:
    """A number for each row, which for text only names its value. NaN where it is missing."""
    values = column.values.astype(float) if column.ordered else np.arange(len(column.values), dtype=float)
    return column.spread(np.where(np.abs(values) < HUGE, values, np.nan), np.nan)


def levels_of(column: Column) -> Array:
    """Each row's value, or its band where there are many numbers. Missing cells are a level too."""
    if not column.ordered or len(column.values) <= _BANDS:
        return column.codes
    below = np.cumsum(column.counts[:-1]) - column.counts[:-1]
    return column.spread(below * _BANDS // column.counts[:-1].sum(), _BANDS)


def accounting_for(
    numbers: Array, sides: tuple[Mask, Mask], weights: Array, levels: Mapping[str, Array]
) -> list[str]:
    """The columns within whose levels next to none of the gap is left, the one that leaves least first.

    A column that all but tells the two groups apart is passed over, since it leaves few rows to compare.
    """
    rows = [np.flatnonzero(side & ~np.isnan(numbers)) for side in sides]

    def within(codes: Array) -> tuple[float, float]:
        """The gap in a regression on the levels, and the weight of the rows that it compares."""
        size = int(codes.max()) + 1
        totals = [np.bincount(codes[side], weights[side], size) for side in rows]
        sums = [np.bincount(codes[side], weights[side] * numbers[side], size) for side in rows]
        both = np.maximum(totals[0] + totals[1], 1e-300)
        compared = float((totals[0] * totals[1] / both).sum())
        return float(((sums[0] * totals[1] - sums[1] * totals[0]) / both).sum()) / (compared or 1), compared

    gap, everyone = within(np.zeros(len(numbers), int))
    left = {}
    if gap:
        for name, codes in levels.items():
            remaining, compared = within(codes)
            if compared >= _STILL_COMPARED * everyone and remaining / gap <= _NEXT_TO_NONE:
                left[name] = remaining / gap
    return sorted(left, key=left.__getitem__)
