"""A scorecard for each group: rules are chosen one after another on a sample, then counted on every row."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from auditor.evidence.counts import tidy
from auditor.evidence.roles import Roles
from auditor.language.cuts import with_short_cuts
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.leakage.proposals import Bins, Body, Proposer, common_values, matches
from auditor.learn.comparing import Refits
from auditor.learn.sample import Fit, Pool, Sample
from auditor.learn.splits import Fold
from auditor.record.scorecard import POINTS_TO_DOUBLE, Cutoff, Scorecard, ScorecardRule
from auditor.runtime import Run
from auditor.stats import Z95, effective_people
from auditor.table.column import Array, Mask
from auditor.table.dataset import Dataset
from auditor.table.table import Table

MOST_RULES = 8
_MOST_REFUSALS = 5
_ONE_IN = 4
"""One row in so many is kept from the search, to try its proposals on."""
_CLEAR_Z = 2.0
_BEYOND_GUESSING = 3.3
"""The standard errors by which an AUC must exceed 0.5, or the scorecard stays empty."""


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


@dataclass(frozen=True)
class _Learnt:
    draft: Draft
    fit: Fit | None = None
    cross_validated: bool = False


def scorecards(groups: Sequence[Group], pool: Pool, dataset: Dataset, run: Run) -> tuple[Scorecard, ...]:
    common, mirrors = common_values(pool.table, pool.roles.candidates), pool.mirrors
    distinct = list(dict.fromkeys(mirrors.get(group, group) for group in groups))
    learnt: dict[Group, _Learnt] = {}
    results = run.map(lambda group: _learnt(pool.of_group(group), common, run), distinct)
    for group, result in zip(distinct, results, strict=True):
        learnt[group] = result
        run.report("Making scorecards", len(learnt), len(distinct))
    for group in mirrors.keys() & set(groups):
        first = learnt[mirrors[group]]
        learnt[group] = replace(first, draft=Draft(first.draft.bodies, tuple(-p for p in first.draft.points)))

    found = [Rule(body, group) for group in groups for body in learnt[group].draft.bodies]
    short = with_short_cuts(found, dataset, run)
    rules = {group: [rule for rule in short if rule.head == group] for group in groups}
    filled = {group: listed for group, listed in rules.items() if listed}
    count = partial(_patterns, filled, pool.roles)
    patterns = dataset.parts.reduce(count, run, "Counting the scorecards") if filled else {}
    sources = {column.name: column.derived_from or (column.name,) for column in dataset.info.columns}
    return tuple(_card(group, learnt[group], rules[group], patterns.get(group), sources) for group in groups)


def _learnt(sample: Sample | None, common: Mapping[str, Array], run: Run) -> _Learnt:
    run.check()
    if sample is None:
        return _Learnt(Draft())

    def drafted(fold: Fold) -> tuple[Draft, Array]:
        draft = _draft(sample, fold.training, common, run)
        return draft, draft.totals(sample.table.take(fold.test))

    drafts = Refits.of(sample.folds, drafted)
    fit, small = sample.measure(drafts.scores), len(sample.folds) > 1
    error = (fit.auc - fit.interval[0]) / Z95
    if fit.auc - _BEYOND_GUESSING * error <= 0.5:
        return _Learnt(Draft(), fit)
    # A small group cannot spare a third of its members, so its card is made once more from all of them.
    draft = _draft(sample, np.arange(sample.table.rows), common, run) if small else drafts.models[0]
    return _Learnt(draft, fit, small)


def _patterns(rules: Mapping[Group, Sequence[Rule]], roles: Roles, table: Table) -> dict[Group, Array]:
    """Counts by (pattern, membership). Bit n of a pattern says that rule n fires."""
    weights, counts = roles.weights(table), {}
    for group, listed in rules.items():
        masks = [group.mask(table), *(rule.fires(table) for rule in listed)]
        kinds = sum(mask.astype(np.uint16) << bit for bit, mask in enumerate(masks))
        known = group.known(table)
        counted = np.bincount(kinds, known if weights is None else known * weights, 2 ** len(masks))
        counts[group] = counted.reshape(-1, 2)
    return counts


def _card(
    group: Group,
    learnt: _Learnt,
    rules: Sequence[Rule],
    patterns: Array | None,
    sources: Mapping[str, tuple[str, ...]],
) -> Scorecard:
    fit, points = learnt.fit, learnt.draft.points
    empty = Scorecard(
        protected=group.protected, group=group.label, head=group.parts, auc=0.5 if fit else None
    )
    if fit is None or patterns is None:
        return empty
    fires = np.arange(len(patterns))[:, None] >> np.arange(len(rules)) & 1
    entries = tuple(
        ScorecardRule(
            columns=tuple(sorted({source for column in rule.columns for source in sources[column]})),
            conditions=rule.conditions,
            points=worth,
            members=tidy(members),
            others=tidy(others),
        )
        for rule, worth, (others, members) in zip(rules, points, fires.T @ patterns, strict=True)
    )
    figures = {"auc": fit.auc, "interval": fit.interval, "cross_validated": learnt.cross_validated}
    return empty.model_copy(update={**figures, "rules": entries, "cutoff": _cutoff(fires @ points, patterns)})


def _cutoff(totals: Array, patterns: Array) -> Cutoff:
    """The total from which recall exceeds the false positive rate by most."""

    def separation(cut: int) -> float:
        others, members = patterns[totals >= cut].sum(axis=0) / patterns.sum(axis=0)
        return round(float(members - others), 9)

    cut = max(np.unique(totals[patterns.any(axis=1)]).tolist(), key=separation)
    (fp, tp), (tn, fn) = (patterns[side].sum(axis=0) for side in (totals >= cut, totals < cut))
    return Cutoff(points=cut, tp=tidy(tp), fp=tidy(fp), fn=tidy(fn), tn=tidy(tn))


def _draft(sample: Sample, rows: Array, common: Mapping[str, Array], run: Run) -> Draft:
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
    points = {body: worth for body, worth in points.items() if worth}
    return Draft(tuple(points), tuple(points.values()))


def _without_idle_condition(
    body: Body, table: Table, rows: Array, regression: "_Regression", logits: Array, least_z: float
) -> Body:
    """A condition of a pair must clearly matter among the rows that the other selects."""
    if len(body) == 1:
        return body
    first, second = (condition.mask(table) for condition in body)
    clear = [
        abs(regression.z(logits, logits + mask, rows[other[rows]]))
        for mask, other in ((first, second), (second, first))
    ]
    return body if min(clear) > least_z else (body[int(np.argmax(clear))],)


class _Regression:
    """Logistic regression of a sample's answer on which rules a row matches."""

    def __init__(self, sample: Sample) -> None:
        self.truth, self.people = sample.truth, sample.people
        # Scaled to add up to the effective number of people, so that a gain means the same in any table.
        self.weights = sample.weights * effective_people(sample.weights, sample.people) / sample.weights.sum()

    def fit(self, masks: Sequence[Mask], rows: Array) -> Array:
        """The intercept, then a slope for each mask."""
        # Rows that agree in their answer and in every rule are fitted as one.
        kinds = sum(mask[rows].astype(np.intp) << bit for bit, mask in enumerate([self.truth, *masks]))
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
