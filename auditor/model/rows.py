"""The rows on which a model is audited, both as the model reads them and as the audit does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auditor.evidence.roles import Roles
from auditor.language.formula import with_formulas
from auditor.language.formulas.aggregates import aggregates_among
from auditor.learn.comparing import Cases
from auditor.learn.sample import LEAST_OF_A_CLASS
from auditor.learn.splits import Fold, deal, folds_of
from auditor.outcomes.kinds import Amount, Decision
from auditor.record.finding import Finding
from auditor.search.summaries import as_cells, summaries
from auditor.table.column import Array, Mask
from auditor.table.table import Linked, Table


@dataclass(frozen=True, eq=False)
class Rows(Cases):
    """``frame`` and ``table`` hold the same rows. ``labels_in_frame`` gives the frame's name for a column.

    ``truth`` is 2 where there is no label. Of an amount it tells the more favourable half.
    """

    frame: pd.DataFrame
    labels_in_frame: dict[str, object]
    table: Table
    roles: Roles
    label: Decision | Amount | None
    half: Array
    """0 or 1, by person. A model that learns from one half is measured on the other."""
    number: Array
    """Each row's position in the sample."""

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        names: list[str],
        table: Table,
        roles: Roles,
        label: Decision | Amount | None,
        seed: int,
    ) -> "Rows":
        weights, people = roles.weights(table), roles.person_of_each(table)
        truth = np.full(table.rows, 2)
        if label:
            truth = label.halves(table) if isinstance(label, Amount) else label.labels(table).astype(int)
        return cls(
            truth=truth,
            weights=np.ones(table.rows) if weights is None else weights / (weights.mean() or 1),
            people=people,
            groups={target: target.labels(table) for target in roles.compared},
            chances={target: target.of_rows(table) for target in roles.chances if not target.is_certain},
            frame=frame,
            labels_in_frame=dict(zip(names, frame.columns, strict=True)),
            table=table,
            roles=roles,
            label=label,
            half=deal(people, truth == 1, 2, seed),
            number=np.arange(table.rows),
        )

    def __len__(self) -> int:
        return self.table.rows

    def take(self, rows: Array) -> "Rows":
        """The rows at these positions, or those that a mask selects."""
        return replace(
            self,
            truth=self.truth[rows],
            weights=self.weights[rows],
            people=self.people[rows],
            groups={target: groups[rows] for target, groups in self.groups.items()},
            chances={target: chances[rows] for target, chances in self.chances.items()},
            frame=self.frame.iloc[rows].reset_index(drop=True),
            table=self.table.take(rows),
            half=self.half[rows],
            number=self.number[rows],
        )

    def with_cells(self, columns: Mapping[str, pd.Series]) -> "Rows":
        frame, names = self.frame.copy(deep=False), list(self.labels_in_frame)
        for name, cells in columns.items():
            frame.isetitem(names.index(name), cells.array)
        return replace(self, frame=frame)

    def cells(self, name: str) -> pd.Series:
        return self.frame.iloc[:, list(self.labels_in_frame).index(name)]

    def columns(self, names: Sequence[str]) -> pd.DataFrame:
        """Under the frame's own labels."""
        return pd.concat([self.cells(name) for name in names], axis=1)

    @cached_property
    def folds(self) -> list[Fold]:
        """The first tests the first half."""
        return folds_of(np.arange(len(self)), self.half, 2)

    @cached_property
    def amounts(self) -> Array | None:
        return self.label.sign * self.label.numbers(self.table) if isinstance(self.label, Amount) else None

    @property
    def labelled(self) -> Mask:
        return np.asarray(self.truth < 2)

    @property
    def has_both_classes(self) -> bool:
        return bool(np.bincount(self.truth, minlength=2)[:2].min() >= LEAST_OF_A_CLASS)


def with_related(rows: Rows, linked: Linked | None, model: Any, findings: Sequence[Finding]) -> Rows:
    """The user's model gets what it names. Ours get the lookups, the confirmed formulas, and summaries."""
    if linked is None:
        return rows
    if model is not None:
        named = list(map(str, getattr(model, "feature_names_in_", ())))
        formulas = aggregates_among(named)
    else:
        named = list(rows.roles.related)
        asked = (formula for finding in findings if finding.confirmed for formula in finding.rule.aggregates)
        formulas = [*asked, *summaries(linked, rows.roles.related)]
    formulas = [formula for formula in dict.fromkeys(formulas) if formula.name not in rows.labels_in_frame]
    table, names = with_formulas(rows.table, formulas), [formula.name for formula in formulas]
    looked_up = [name for name in named if name in rows.table.columns and name not in rows.labels_in_frame]
    added = pd.DataFrame(
        {name: as_cells(table[name]) for name in (*looked_up, *names)}, index=rows.frame.index
    )
    return replace(
        rows,
        frame=pd.concat([rows.frame, added], axis=1),
        labels_in_frame=rows.labels_in_frame | {name: name for name in added.columns},
        table=table,
        roles=rows.roles.with_formulas(formulas),
    )
