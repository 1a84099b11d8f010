"""What the drop does to a model of the label: how well it predicts, and whom it approves."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from auditor.outcomes.kinds import Outcome
from auditor.outcomes.shares import shares_by_group
from auditor.record.remedy import ImpactChange, LabelCost
from auditor.remedy.boosting import BoostedModel
from auditor.remedy.pool import SAMPLE_ROWS, Pool
from auditor.remedy.sample import Fold, Score
from auditor.runtime import Run
from auditor.table.column import Array, Value

_MORE_ROWS = 50_000
"""Rows beyond the sample that the models also decide on, since a small group has few in it."""


def label_cost(
    pool: Pool,
    label: Outcome,
    kept: Sequence[str],
    references: Mapping[str, Value | None],
    approval_rate: float | None,
    run: Run,
) -> LabelCost | None:
    """Without ``approval_rate``, the models approve as many rows as have the favourable label."""
    answers, features = label.labels(pool.table), pool.table.select(pool.roles.candidates)
    labelled = pool.shuffled(answers < 2)
    rows, weights = pool.draw(labelled, SAMPLE_ROWS)
    sample = pool.sample(features.take(rows), rows, answers[rows] == 1, weights)
    if sample is None:
        return None
    rate = approval_rate or float(np.average(answers[labelled] == 1, weights=pool.weights[labelled]))
    # Under --id, the rows that were not drawn belong to people who were.
    more = labelled[len(rows) :][: _MORE_ROWS if pool.roles.people is None else 0]
    decided = {
        fold: np.append(rows[fold.test], more if fold is sample.folds[0] else more[:0])
        for fold in sample.folds
    }
    row_weights = pool.weights.astype(float)
    row_weights[rows] = weights

    def model(columns: Sequence[str]) -> tuple[Score, Array]:
        approvals = []

        def predict(fold: Fold) -> Array:
            run.check()
            fitted = BoostedModel.fit(sample, columns, fold.training)
            chances = fitted.predict(features.take(decided[fold]))
            approvals.append(approved(chances, row_weights[decided[fold]], rate))
            return chances[: len(fold.test)]

        return sample.score(predict), np.concatenate(approvals)

    (before, first), (after, second) = run.map(model, [pool.roles.candidates, kept])
    held_out = np.concatenate(list(decided.values()))
    return LabelCost(
        column=label.column,
        auc_before=before.auc,
        auc_after=after.auc,
        accuracy_before=before.accuracy,
        accuracy_after=after.accuracy,
        interval_before=before.interval,
        approval_rate=round(rate, 6),
        impact=tuple(_impact(pool, held_out, row_weights[held_out], (first, second), references)),
    )


def approved(chances: Array, weights: Array, rate: float) -> Array:
    """1 for the best rows, up to that share of the weight. Rows that tie at the edge share what is left."""
    _, rank = np.unique(-chances, return_inverse=True)
    tied = np.bincount(rank, weights)
    return np.asarray(np.clip((rate * tied.sum() - (tied.cumsum() - tied)) / tied, 0, 1)[rank])


def _impact(
    pool: Pool,
    rows: Array,
    weights: Array,
    approvals: Sequence[Array],
    references: Mapping[str, Value | None],
) -> Iterator[ImpactChange]:
    for target in pool.roles.targets:
        names, labels = [group.label for group in target.groups], target.labels(pool.table)[rows]
        reference = references.get(target.name)
        if reference is None:
            continue
        people = np.unique(pool.people[rows], return_inverse=True)[1]
        shares = [shares_by_group(approval, labels, len(names), weights, people) for approval in approvals]
        for at, name in enumerate(names):
            if name != reference:
                before, after = (share[at].over(share[names.index(reference)]) for share in shares)
                yield ImpactChange(
                    protected=target.name,
                    group=name,
                    reference=reference,
                    rows=int((labels == at).sum()),
                    before=before,
                    after=after,
                )
