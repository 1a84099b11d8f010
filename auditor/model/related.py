"""The columns that stand for related tables in a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from auditor.language.formula import selected
from auditor.language.formulas.aggregates import aggregates_among
from auditor.model.rows import Rows
from auditor.record.finding import Finding
from auditor.search.summaries import as_cells, summaries
from auditor.table.table import Linked


def with_related(rows: Rows, linked: Linked | None, model: Any, findings: Sequence[Finding]) -> Rows:
    """The user's model gets what it names. Ours get the lookups, the confirmed formulas, and summaries."""
    if linked is None:
        return rows
    if model is not None:
        named = list(map(str, getattr(model, "feature_names_in_", ())))
        formulas = aggregates_among(named)
    else:
        named = list(rows.roles.related)
        asked = (name for finding in findings if finding.confirmed for name in finding.rule.columns)
        formulas = [*aggregates_among(asked), *summaries(linked, rows.roles.related)]
    names = list(
        dict.fromkeys(formula.name for formula in formulas if formula.name not in rows.labels_in_frame)
    )
    table = selected(rows.table, [*rows.table.columns, *names])
    looked_up = [name for name in named if name in rows.table.columns and name not in rows.labels_in_frame]
    added = pd.DataFrame(
        {name: as_cells(table[name]) for name in (*looked_up, *names)}, index=rows.frame.index
    )
    return replace(
        rows,
        frame=pd.concat([rows.frame, added], axis=1),
        labels_in_frame=rows.labels_in_frame | {name: name for name in added.columns},
        table=table,
        roles=replace(rows.roles, candidates=(*rows.roles.candidates, *names)),
    )
