"""Three estimates of a group's mean, from rows whose group is known only as chances."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.outcomes.references import LEAST_ROWS
from auditor.outcomes.shares import Share
from auditor.stats import Estimate, effective_people
from auditor.table.column import Array, Mask

_LEAST_TOLD = 0.05
"""Where chances tell less than this share of what the groups would, a slight flaw swamps the figure."""
_NARROWEST = 0.1
"""Weighted by chances that never vary, two groups are the same rows, and their ratio has no error at all."""
_UNSETTLED = 0.01
"""A group's mean is not settled if so much of it lies in a direction along which no chances differ."""


@dataclass(frozen=True, eq=False)
class Weighting:
    """Each row counts towards each group by its chance. That mixes the groups, and loses most of a gap."""

    chances: Array
    """By row and group. Each row adds up to 1."""
    weights: Array
    people: Array

    @cached_property
    def totals(self) -> Array:
        """The weight of each group."""
        return np.asarray(self.weights @ self.chances)

    @cached_property
    def parts(self) -> Array:
        """By row and group: what the row's value is multiplied by in the group's mean."""
        return np.asarray(self.weights[:, None] * self.chances / np.where(self.totals > 0, self.totals, 1))

    @cached_property
    def sizes(self) -> list[float]:
        """The people of known group who would tell as much about each."""
        return [effective_people(part, self.people) for part in self.parts.T]

    @cached_property
    def told(self) -> Mask:
        """The groups that can be estimated."""
        return np.array(self.sizes) > 0

    def mean(self, values: Array, group: int) -> Estimate:
        # From the first row's value, so that equal values have exactly that mean.
        centred = values - values[0]
        mean = float(self.parts[:, group] @ centred)
        return Estimate(mean + float(values[0]), self._influence(centred, mean, group), self.people)

    def _influence(self, values: Array, mean: float, group: int) -> Array:
        return np.asarray(self.parts[:, group] * (values - mean))

    def share(self, rate: Estimate, group: int, widened: float = 1) -> Share:
        """With as many rows as would give its error, so that it has the intervals of a counted share."""
        spread = rate.value * (1 - rate.value)
        size = spread / rate.error**2 if spread > 1e-9 and rate.error else self.sizes[group]
        return Share(rate.value, round(size / widened, 6))

    def shares(self, rate: Estimate, base: Estimate, group: int, reference: int) -> tuple[Share, Share]:
        """For a ratio. What one group's estimate gains the other's loses, which widens its interval."""
        if group == reference:
            share = self.share(base, group)
            return share, share
        apart = math.hypot(rate.error, rate.value / base.value * base.error) / base.value
        widened = max(_NARROWEST, (rate / base).error / apart) ** 2 if apart else 1
        return self.share(rate, group, widened), self.share(base, reference, widened)


class Unmixing(Weighting):
    """The regression of the values on the chances, whose coefficients are the groups' means.

    It is right if the chances are calibrated, and say nothing of the outcome once the group is known.
    """

    @cached_property
    def parts(self) -> Array:
        weighted = self.weights[:, None] * self.chances
        products = self.chances.T @ weighted
        inverse = np.linalg.pinv(products, rcond=1e-10, hermitian=True)
        parts = weighted @ (inverse * (np.diag(inverse @ products) > 1 - _UNSETTLED))
        return np.asarray(parts / np.where(parts.any(axis=0), parts.sum(axis=0), 1))

    @cached_property
    def told(self) -> Mask:
        """Not those whose chances hardly vary. A group that is certain in every row needs only one."""
        members = self.totals / self.weights.sum() * effective_people(self.weights, self.people)
        is_certain = ((self.chances == 0) | (self.chances == 1)).all(axis=0)
        return np.asarray(self.sizes > np.where(is_certain, 0, np.maximum(LEAST_ROWS, _LEAST_TOLD * members)))

    def _influence(self, values: Array, mean: float, group: int) -> Array:
        return np.asarray(self.parts[:, group] * (values - self.chances @ (values @ self.parts)))


@dataclass(frozen=True, eq=False)
class Correction(Weighting):
    """The rows of known group, weighted to match all rows in the chances, the outcome and their products.

    This is the survey statistician's regression estimator. It asks nothing of the chances, only that the
    known rows are a random sample of rows that are alike in those terms.
    """

    known: Array
    """Each row's group, or -1."""
    sampled: Mask
    """The rows that have chances of their own. The others stand for themselves alone."""
    outcome: Array

    @cached_property
    def _terms(self) -> Array:
        outcome = ((self.outcome - self.outcome.mean()) / (self.outcome.std() or 1))[:, None]
        terms = np.hstack([np.ones_like(outcome), outcome, self.chances, self.chances * outcome])
        return np.asarray(terms * self.sampled[:, None])

    @cached_property
    def _inverse(self) -> Array:
        terms, weights = self._terms[self.known >= 0], self.weights[self.known >= 0]
        # One row's worth of ridge keeps a rare group's terms from resting on a single row.
        ridge = np.diag([0, 0, *[self.weights.mean()] * (terms.shape[1] - 2)])
        return np.linalg.pinv(terms.T @ (weights[:, None] * terms) + ridge, hermitian=True)

    @cached_property
    def _stands_for(self) -> Array:
        """The weight of rows without a group that each known row takes on."""
        lacking = (self.weights * (self.known < 0)) @ self._terms
        return np.asarray(self.weights * (self.known >= 0) * (self._terms @ (self._inverse @ lacking)))

    @cached_property
    def reweighted(self) -> Array:
        return np.asarray(self.weights * (self.known >= 0) + self._stands_for)

    @cached_property
    def _members(self) -> Mask:
        return np.asarray(self.known[:, None] == np.arange(self.chances.shape[1]))

    @cached_property
    def totals(self) -> Array:
        return np.asarray(self.reweighted @ self._members)

    @cached_property
    def parts(self) -> Array:
        return np.asarray(
            self.reweighted[:, None] * self._members / np.where(self.totals > 0, self.totals, np.inf)
        )

    @cached_property
    def _leverage(self) -> Array:
        by_row = ((self._terms @ self._inverse) * self._terms).sum(axis=1)
        return np.asarray(np.minimum(0.99, by_row * self.weights))

    def _influence(self, values: Array, mean: float, group: int) -> Array:
        """Residuals are those of a fit without the row, since a rare outcome fits itself too well."""
        deviations = self._members[:, group] * (values - mean) / (self.totals[group] or 1)
        fitted = self._terms @ (self._inverse @ ((self.weights * deviations) @ self._terms))
        residuals = (deviations - fitted) / (1 - self._leverage)
        return np.asarray(
            self.weights * np.where(self.known >= 0, deviations, fitted) + self._stands_for * residuals
        )
