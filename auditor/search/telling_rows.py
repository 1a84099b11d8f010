"""Related values that go with a group, which a model would miss among thousands of products."""

from collections import defaultdict

import numpy as np

from auditor.evidence.effective import p_value_of
from auditor.evidence.survey import Survey
from auditor.language.formulas.aggregates import HasRow
from auditor.links.summaries import FEWEST_VALUES
from auditor.runtime import Run
from auditor.search.along_paths import counter_for
from auditor.search.families.paths import Existence

_FOR_A_GROUP = 8


def telling_rows(survey: Survey, alpha: float, run: Run) -> list[HasRow]:
    """For each group, the values that go with it most clearly, among those that pass the corrected test."""
    family = next((own for own in survey.space.families if isinstance(own, Existence)), None)
    if family is None:
        return []
    level = alpha / family.factor(1, 0)
    passed: dict[int, list[tuple[float, HasRow]]] = defaultdict(list)
    for own in family.paths:
        counter = counter_for(own.path, survey, run)
        for column in (column for column in own.columns if len(column.common) > FEWEST_VALUES):
            run.check()
            selected = column.by_value()
            hits = counter.has(selected).counts[:, : len(selected.selections)]
            for group, peers in enumerate(survey.peers):
                tp, fired = hits[:, :, group], hits[:, :, peers].sum(axis=2)
                members, everyone = (x[: len(tp), group, None] for x in (survey.totals, survey.everyone))
                cells = np.stack([tp, fired - tp, members - tp, everyone - members - fired + tp], axis=1)
                excess = (tp[0] - fired[0] * survey.base_rates[group]) / np.sqrt(fired[0].clip(min=1e-9))
                passed[group] += [
                    (p_value, HasRow(own.path.name, selected.selections[at]))
                    for at in np.argsort(-excess, kind="stable")[:_FOR_A_GROUP].tolist()
                    if excess[at] > 0 and (p_value := p_value_of(cells[:, :, at])) < level
                ]
    return [has for own in passed.values() for _, has in sorted(own, key=lambda one: one[0])[:_FOR_A_GROUP]]
