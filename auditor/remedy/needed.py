"""The columns behind leakage that no short rule explains, named by what the boosted model loses without them.

Taking one column from all would clear each of two copies, as the other makes up for it. So the columns are
first cut down to a few that are enough, and each of those is then listed with what could take its place.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats.contingency import association, crosstab

from auditor.record.remedy import Leak, NeededColumn
from auditor.remedy.boosting import BoostedModel, score_together
from auditor.remedy.rates import ranges_of
from auditor.remedy.sample import Sample
from auditor.runtime import Run
from auditor.stats import area_under_curve

_WORTH_TRACING, _BEYOND_CHANCE = 0.65, 0.55
_EXPLAINED = 0.6
"""The part of an AUC's excess over 0.5 that counts as accounting for it."""
_NEGLIGIBLE = 0.05
"""As a part of that excess."""
_MOST_COLUMNS, _BLOCKS, _ROWS_SHUFFLED = 8, 24, 2000
_MOST_SUBSTITUTES, _LEAST_ASSOCIATION = 3, 0.4

Sources = Mapping[str, tuple[str, ...]]
"""The table's own columns behind each candidate."""


def is_unexplained(leak: Leak, scorecard_auc: float | None) -> bool:
    real = leak.auc >= _WORTH_TRACING and leak.interval[0] > _BEYOND_CHANCE
    return real and (scorecard_auc or 0.5) - 0.5 < _EXPLAINED * (leak.auc - 0.5)


def needed_columns(sample: Sample, sources: Sources, auc: float, run: Run) -> tuple[NeededColumn, ...]:
    """The greatest loss first. Empty where the leakage is spread over more than a few columns."""
    sources = {name: sources[name] for name in sample.table.columns}
    known: dict[frozenset[str], float] = {}

    def auc_of(columns: Collection[str]) -> float:
        key = frozenset(columns)
        if key not in known:
            usable = [name for name, own in sources.items() if key.issuperset(own)]
            known[key] = score_together(sample, usable, run).auc
        return known[key]

    leading = _most_used(sample, sources, run)
    few, negligible = set(leading), _NEGLIGIBLE * (auc - 0.5)
    for column in reversed(leading):
        if auc_of(few) - auc_of(few - {column}) < negligible:
            few.remove(column)
    if auc_of(few) - 0.5 < _EXPLAINED * (auc - 0.5):
        return ()
    needed = []
    for column in sorted(few):
        rest = few - {column}
        loss = auc_of(few) - auc_of(rest)
        substitutes = [
            own for own in _alike(sample, column, few) if auc_of(rest | {own}) > auc_of(rest) + loss / 2
        ]
        if loss >= negligible:
            needed.append(NeededColumn(column=column, loss=round(loss, 4), substitutes=tuple(substitutes)))
    return tuple(sorted(needed, key=lambda own: -own.loss))


def _most_used(sample: Sample, sources: Sources, run: Run) -> list[str]:
    """The columns whose shuffling harms the model most. Many columns are narrowed down block by block."""
    fold = sample.folds[0]
    model = BoostedModel.fit(sample, list(sources), fold.training)
    random = np.random.default_rng(sample.seed)
    sides = (fold.test[sample.truth[fold.test] == side] for side in (True, False))
    rows = np.concatenate([side[: _ROWS_SHUFFLED // 2] for side in sides])
    table, mixed = sample.table.take(rows), sample.table.take(random.permutation(rows))

    def auc_without(block: Sequence[str]) -> float:
        run.check()
        columns = {
            name: (table if set(block).isdisjoint(own) else mixed)[name] for name, own in sources.items()
        }
        chances = model.predict(replace(table, columns=columns))
        return area_under_curve(sample.truth[rows], chances, sample.weights[rows])

    names = sorted({name for own in sources.values() for name in own})
    while True:
        blocks = [names[at::_BLOCKS] for at in range(min(_BLOCKS, len(names)))]
        names = [name for block in sorted(blocks, key=auc_without)[:_MOST_COLUMNS] for name in block]
        if len(names) <= _MOST_COLUMNS:
            return names


def _alike(sample: Sample, column: str, few: Collection[str]) -> list[str]:
    """The other columns that go with this one most, by Cramér's V."""
    if column not in sample.table.columns:
        return []
    ranges = {name: ranges_of(own)[own.codes] for name, own in sample.table.columns.items()}
    tables = {name: crosstab(ranges[column], own).count for name, own in ranges.items() if name not in few}
    strength = {name: association(table) for name, table in tables.items() if min(table.shape) > 1}
    closest = sorted(strength, key=lambda name: (-strength[name], name))[:_MOST_SUBSTITUTES]
    return [name for name in closest if strength[name] >= _LEAST_ASSOCIATION]
