"""Choosing a scorecard's rules one after another, and giving them points."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from auditor.record.scorecard import POINTS_TO_DOUBLE
from auditor.remedy.sample import Sample
from auditor.runtime import Run
from auditor.scorecards.bins import Bins
from auditor.scorecards.proposing import Body, Proposer, matches
from auditor.stats import effective_size
from auditor.table.column import Array, Mask
from auditor.table.table import Table

MOST_RULES = 8
_MOST_REFUSALS = 5
_ONE_IN = 4
"""One row in so many is kept from the search, to try its proposals on."""
_CLEAR_Z = 2.0


@dataclass(frozen=True)
class Draft:
    """Rules with points, not yet counted on the whole table."""

    bodies: tuple[Body, ...] = ()
    points: tuple[int, ...] = ()

    def totals(self, table: Table) -> Array:
        earned = (
            points * matches(body, table) for body, points in zip(self.bodies, self.points, strict=True)
        )
        return np.asarray(sum(earned, np.zeros(table.rows)))


def learn(sample: Sample, rows: Array, common: Mapping[str, Array], run: Run) -> Draft:
    """A scorecard from these rows of the sample alone."""
    run.check()
    split = sample.split(rows, _ONE_IN)[0]
    choosing, trying = split.training, split.test
    bins, regression = Bins(sample, choosing, common), _Regression(sample)
    if not bins.binnings:
        return Draft()
    # The largest z that noise is likely to reach among so many conditions.
    beyond_noise = math.sqrt(2 * math.log(np.count_nonzero(bins.sizes) + 1))
    kept: dict[Body, Mask] = {}
    refused: list[Body] = []
    logits = regression.logits([], choosing)
    while len(kept) < MOST_RULES and len(refused) < _MOST_REFUSALS:
        run.check()
        proposed = Proposer(bins, *regression.residuals(logits, choosing)).best(refused)
        if proposed is None:
            break
        body = _without_idle_condition(proposed, sample.table, rows, regression, logits, beyond_noise)
        mask = matches(body, sample.table)
        with_it = regression.logits([*kept.values(), mask], choosing)
        adds = regression.loss(with_it, trying) < regression.loss(logits, trying)
        # A lower loss on a few rows is often luck, so the rule must also be clear there, or on all rows.
        if (
            body not in kept
            and adds
            and (
                regression.z(logits, with_it, trying) > _CLEAR_Z
                or regression.z(logits, with_it, rows) > beyond_noise + len(body) - 1
            )
        ):
            kept[body], logits = mask, with_it
        else:
            refused.append(proposed)
    slopes = regression.fit(list(kept.values()), rows)[1:]
    points = {
        body: round(slope * POINTS_TO_DOUBLE / math.log(2)) for body, slope in zip(kept, slopes, strict=True)
    }
    points = {body: own for body, own in points.items() if own}
    return Draft(tuple(points), tuple(points.values()))


def _without_idle_condition(
    body: Body, table: Table, rows: Array, regression: "_Regression", logits: Array, least_z: float
) -> Body:
    """A condition of a pair must clearly matter among the rows that the other selects."""
    if len(body) == 1:
        return body
    first, second = (condition.mask(table) for condition in body)
    clear = [
        abs(regression.z(logits, logits + own, rows[other[rows]]))
        for own, other in ((first, second), (second, first))
    ]
    return body if min(clear) > least_z else (body[int(np.argmax(clear))],)


class _Regression:
    """Logistic regression of a sample's answer on which rules a row matches."""

    def __init__(self, sample: Sample) -> None:
        self.truth, self.people = sample.truth, sample.people
        # Scaled to add up to the effective number of people, so that a gain means the same in any table.
        by_person = np.bincount(sample.people, sample.weights)
        size = effective_size(by_person.sum(), (by_person**2).sum())
        self.weights = sample.weights * size / by_person.sum()

    def fit(self, masks: Sequence[Mask], rows: Array) -> Array:
        """The intercept, then a slope for each mask."""
        # Rows that agree in their answer and in every rule are fitted as one.
        kinds = sum(own[rows].astype(np.intp) << bit for bit, own in enumerate([self.truth, *masks]))
        weights = np.bincount(kinds, self.weights[rows])
        if not masks:
            return np.asarray(np.log(weights[1:] / weights[0]))
        used = np.flatnonzero(weights)
        bits = used[:, None] >> np.arange(len(masks) + 1) & 1
        model = LogisticRegression(solver="newton-cholesky").fit(bits[:, 1:], bits[:, 0], weights[used])
        return np.append(model.intercept_, model.coef_)

    def logits(self, masks: Sequence[Mask], rows: Array) -> Array:
        """For the whole sample, as fitted on these rows."""
        intercept, *slopes = self.fit(masks, rows)
        terms = (slope * mask for slope, mask in zip(slopes, masks, strict=True))
        return np.asarray(sum(terms, np.full(len(self.truth), intercept)))

    def residuals(self, logits: Array, rows: Array) -> tuple[Array, Array]:
        """Each row's weighted residual, and its variance."""
        chances, weights = expit(logits[rows]), self.weights[rows]
        return weights * (self.truth[rows] - chances), weights * chances * (1 - chances)

    def loss(self, logits: Array, rows: Array) -> float:
        wrong_way = np.where(self.truth[rows], -logits[rows], logits[rows])
        return float((self.weights[rows] * np.logaddexp(0, wrong_way)).sum())

    def z(self, before: Array, after: Array, rows: Array) -> float:
        """How clearly a change of logits goes with these rows' residuals. A person's rows count as one."""
        residuals, variances = self.residuals(before, rows)
        change = (after - before)[rows]
        change -= np.average(change, weights=variances)
        spread = np.bincount(self.people[rows], np.abs(change) * np.sqrt(variances * self.weights[rows]))
        return float((residuals * change).sum() / math.sqrt((spread**2).sum())) if spread.any() else 0.0
