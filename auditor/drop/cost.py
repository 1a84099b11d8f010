"""What the drop does to a model of the label: how well it predicts, and whom it approves."""

from collections.abc import Sequence

import numpy as np

from auditor.learn.boosting import refit_trees
from auditor.learn.comparing import Cases, Contrast
from auditor.learn.sample import SAMPLE_ROWS, Pool
from auditor.outcomes.kinds import Selection
from auditor.record.outcomes import Outcomes
from auditor.record.remedy import ImpactChange, LabelCost
from auditor.runtime import Run

_MORE_ROWS = 50_000
"""Rows beyond the sample that test the models, since a small group or a rare label has few in it."""


def label_cost(
    pool: Pool,
    label: Selection,
    kept: Sequence[str],
    compared: Sequence[Outcomes],
    approval_rate: float | None,
    run: Run,
) -> LabelCost | None:
    """``compared`` names the references. By default the approval rate is that of the label."""
    answers, features = label.labels(pool.table), pool.table.select(pool.roles.candidates)
    labelled = pool.shuffled(answers < 2)
    rows, weights = pool.draw(labelled, SAMPLE_ROWS)
    # Under --id, the rows that were not drawn belong to people who were.
    spare = rows[:0] if pool.roles.people else labelled[len(rows) :][:_MORE_ROWS]
    rows, weights = np.append(rows, spare), np.append(weights, pool.weights[spare])
    sample = pool.sample(features.take(rows), rows, answers[rows] == 1, weights, len(spare))
    if sample is None:
        return None
    rate = approval_rate or float(np.average(answers[labelled] == 1, weights=pool.weights[labelled]))
    refits = list(run.map(lambda columns: refit_trees(sample, columns, run), [pool.roles.candidates, kept]))
    tested = refits[0].tested
    held_out = rows[tested]
    groups = {target: target.labels(pool.table)[held_out] for target in pool.roles.targets}
    cases = Cases(answers[held_out], weights[tested], pool.people[held_out], groups)
    before, after = (sample.measure(trees.scores) for trees in refits)
    with_all, with_kept = (trees.pooled(cases, rate) for trees in refits)
    # A prediction's references come first, and give way to the label's.
    references = {outcomes.protected: outcomes.reference for outcomes in compared}
    impact = [
        ImpactChange(
            **contrast.names,
            rows=int(contrast.sides(cases)[0].sum()),
            before=with_all.reported_ratio(contrast),
            after=with_kept.reported_ratio(contrast),
        )
        for target in pool.roles.targets
        if references.get(target.name) is not None
        for contrast in Contrast.against(target, references[target.name])
    ]
    return LabelCost(
        column=label.column,
        auc_before=before.auc,
        auc_after=after.auc,
        accuracy_before=before.accuracy,
        accuracy_after=after.accuracy,
        interval_before=before.interval,
        approval_rate=round(rate, 6),
        impact=tuple(impact),
    )
