"""A scorecard for each group: learnt and measured on a sample, then counted on every row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from auditor.evidence.counts import tidy
from auditor.evidence.roles import Roles
from auditor.language.cuts import with_short_cuts
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.record.scorecard import Cutoff, Scorecard, ScorecardRule
from auditor.remedy.pool import Pool
from auditor.remedy.sample import Fold, Sample, Score
from auditor.runtime import Run
from auditor.scorecards.bins import common_values
from auditor.scorecards.learning import Draft, learn
from auditor.stats import Z95
from auditor.table.column import Array
from auditor.table.dataset import Dataset
from auditor.table.table import Table

_BEYOND_GUESSING = 3.3
"""The standard errors by which an AUC must exceed 0.5, or the scorecard stays empty."""


@dataclass(frozen=True)
class _Measured:
    draft: Draft
    score: Score | None = None
    cross_validated: bool = False


def scorecards(groups: Sequence[Group], pool: Pool, dataset: Dataset, run: Run) -> tuple[Scorecard, ...]:
    common, mirrors = common_values(pool.table, pool.roles.candidates), pool.mirrors
    distinct = list(dict.fromkeys(mirrors.get(group, group) for group in groups))
    measured: dict[Group, _Measured] = {}
    results = run.map(lambda group: _measured(pool.of_group(group), common, run), distinct)
    for group, result in zip(distinct, results, strict=True):
        measured[group] = result
        run.report("Making scorecards", len(measured), len(distinct))
    for group in mirrors.keys() & set(groups):
        first = measured[mirrors[group]]
        measured[group] = replace(
            first, draft=Draft(first.draft.bodies, tuple(-p for p in first.draft.points))
        )

    found = [Rule(body, group) for group in groups for body in measured[group].draft.bodies]
    short = with_short_cuts(found, dataset, run)
    rules = {group: [rule for rule in short if rule.head == group] for group in groups}
    filled = {group: own for group, own in rules.items() if own}
    count = partial(_patterns, filled, pool.roles)
    patterns = dataset.parts.reduce(count, run, "Counting the scorecards") if filled else {}
    sources = {column.name: column.derived_from or (column.name,) for column in dataset.info.columns}
    return tuple(
        _card(group, measured[group], rules[group], patterns.get(group), sources) for group in groups
    )


def _measured(sample: Sample | None, common: Mapping[str, Array], run: Run) -> _Measured:
    run.check()
    if sample is None:
        return _Measured(Draft())
    drafts = []

    def predict(fold: Fold) -> Array:
        drafts.append(learn(sample, fold.training, common, run))
        return drafts[-1].totals(sample.table.take(fold.test))

    score, small = sample.score(predict), len(sample.folds) > 1
    error = (score.auc - score.interval[0]) / Z95
    if score.auc - _BEYOND_GUESSING * error <= 0.5:
        return _Measured(Draft(), score)
    # A small group cannot spare a third of its members, so its card is made once more from all of them.
    draft = learn(sample, np.arange(sample.table.rows), common, run) if small else drafts[0]
    return _Measured(draft, score, small)


def _patterns(rules: Mapping[Group, Sequence[Rule]], roles: Roles, table: Table) -> dict[Group, Array]:
    """Counts by (pattern, membership). Bit n of a pattern says that rule n fires."""
    weights, counts = roles.weights(table), {}
    for group, own in rules.items():
        masks = [group.mask(table), *(rule.fires(table) for rule in own)]
        kinds = sum(mask.astype(np.uint16) << bit for bit, mask in enumerate(masks))
        known = group.known(table)
        counted = np.bincount(kinds, known if weights is None else known * weights, 2 ** len(masks))
        counts[group] = counted.reshape(-1, 2)
    return counts


def _card(
    group: Group,
    measured: _Measured,
    rules: Sequence[Rule],
    patterns: Array | None,
    sources: Mapping[str, tuple[str, ...]],
) -> Scorecard:
    score, points = measured.score, measured.draft.points
    empty = Scorecard(
        protected=group.protected, group=group.label, head=group.parts, auc=0.5 if score else None
    )
    if score is None or patterns is None:
        return empty
    fires = np.arange(len(patterns))[:, None] >> np.arange(len(rules)) & 1
    entries = tuple(
        ScorecardRule(
            columns=tuple(sorted({source for column in rule.columns for source in sources[column]})),
            conditions=rule.conditions,
            points=own,
            members=tidy(members),
            others=tidy(others),
        )
        for rule, own, (others, members) in zip(rules, points, fires.T @ patterns, strict=True)
    )
    figures = {"auc": score.auc, "interval": score.interval, "cross_validated": measured.cross_validated}
    return empty.model_copy(update={**figures, "rules": entries, "cutoff": _cutoff(fires @ points, patterns)})


def _cutoff(totals: Array, patterns: Array) -> Cutoff:
    """The total from which recall exceeds the false positive rate by most."""

    def separation(cut: int) -> float:
        others, members = patterns[totals >= cut].sum(axis=0) / patterns.sum(axis=0)
        return round(float(members - others), 9)

    cut = max(np.unique(totals[patterns.any(axis=1)]).tolist(), key=separation)
    (fp, tp), (tn, fn) = (patterns[side].sum(axis=0) for side in (totals >= cut, totals < cut))
    return Cutoff(points=cut, tp=tidy(tp), fp=tidy(fp), fn=tidy(fn), tn=tidy(tn))
