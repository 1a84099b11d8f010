"""The formulas that stand for related tables where a model needs one row for each main row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from auditor.evidence.counts import p_value_of
from auditor.evidence.survey import Survey
from auditor.language.formula import YES, Question
from auditor.language.formulas.aggregates import Aggregate, HasRow, Total
from auditor.runtime import Run
from auditor.search.families.paths import Existence, searched_paths
from auditor.search.paths import counter_for
from auditor.search.selections import RelatedColumn
from auditor.table.column import Array, Column
from auditor.table.table import Linked

_VALUES_IN_ALL = 200
_FEWEST_VALUES = 4
"""Every column gets at least so many."""
_FOR_A_GROUP = 8


def summaries(linked: Linked, names: Sequence[str]) -> list[Aggregate]:
    """For each path: its rows, the means of its numbers, and its commonest values. No group has a say."""
    found: list[Aggregate] = []
    others: list[RelatedColumn] = []
    for searched in searched_paths(linked, names):
        path, amounts = searched.path, {column.name for column in searched.amounts}
        if searched.bare:
            found.append(Total(path.name) if path.rows_by_owner.max() > 1 else HasRow(path.name))
        for column in searched.columns:
            if column.name in amounts:
                found.append(Total(path.name, (), "mean", column.name))
            elif column.values.dtype.kind == "M" and len(column.cuts):
                middle = int(column.cuts[len(column.cuts) // 2])
                found.append(Total(path.name, (column.past(middle, above=True),), "share"))
            else:
                others.append(column)
    most = max(_FEWEST_VALUES, _VALUES_IN_ALL // max(1, len(others)))
    return found + [aggregate for column in others for aggregate in _on_values(column, most)]


def as_cells(column: Column) -> Array:
    """A formula's or a lookup's column as a model takes it."""
    if isinstance(column.formula, Question):
        return column.spread(column.values == YES, False)
    if column.kind != "number":
        return column.spread(column.values, None)
    return column.numbers


def _on_values(column: RelatedColumn, most: int) -> Iterator[Aggregate]:
    """Having a row with the value says little if most have one, so then it is the share of such rows."""
    holders, path = column.holders, column.path
    common = column.common[np.argsort(-holders[column.common], kind="stable")]
    for code in common[:most].tolist():
        where = (column.equal_to(code),)
        usual = 2 * holders[code] > len(column.linked.rows) and path.rows_by_owner.max() > 1
        yield Total(path.name, where, "share") if usual else HasRow(path.name, where)


def telling_rows(survey: Survey, alpha: float, run: Run) -> list[HasRow]:
    """For each group, the values that go with it most clearly, among those that pass the corrected test.

    A model would miss them among thousands of products.
    """
    family = next((kind for kind in survey.space.families if isinstance(kind, Existence)), None)
    if family is None:
        return []
    level = alpha / family.factor(1, 0)
    passed: dict[int, list[tuple[float, HasRow]]] = defaultdict(list)
    for along in family.paths:
        counter = counter_for(along.path, survey, run)
        for column in (column for column in along.columns if len(column.common) > _FEWEST_VALUES):
            run.check()
            selected = column.by_value()
            hits = counter.has(selected).counts[:, : len(selected.selections)]
            for group, peers in enumerate(survey.peers):
                tp, fired = hits[:, :, group], hits[:, :, peers].sum(axis=2)
                members, everyone = (x[: len(tp), group, None] for x in (survey.totals, survey.everyone))
                cells = np.stack([tp, fired - tp, members - tp, everyone - members - fired + tp], axis=1)
                excess = (tp[0] - fired[0] * survey.base_rates[group]) / np.sqrt(fired[0].clip(min=1e-9))
                passed[group] += [
                    (p_value, HasRow(along.path.name, selected.selections[at]))
                    for at in np.argsort(-excess, kind="stable")[:_FOR_A_GROUP].tolist()
                    if excess[at] > 0 and (p_value := p_value_of(cells[:, :, at])) < level
                ]
    return [
        has for found in passed.values() for _, has in sorted(found, key=lambda one: one[0])[:_FOR_A_GROUP]
    ]
