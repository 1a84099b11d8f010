"""Where leakage comes from: which related tables and, if no short rule explains it, which columns.

Taking one column from all would clear each of two copies, as the other makes up for it. So the columns are
first cut down to a few that are enough, and each of those is then listed with what could take its place.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy.stats.contingency import association, crosstab

from auditor.drop.cheapest import Prices
from auditor.leakage.recovery import Leakage
from auditor.learn.boosting import BoostedModel, fit_together, ranges_of
from auditor.learn.sample import Sample
from auditor.record.remedy import Leak, NeededColumn, TableLeak
from auditor.record.scorecard import Scorecard
from auditor.runtime import Run
from auditor.stats import area_under_curve
from auditor.table.table import Linked

_WORTH_TRACING, _BEYOND_CHANCE = 0.65, 0.55
_EXPLAINED = 0.6
"""The part of an AUC's excess over 0.5 that counts as accounting for it."""
_NEGLIGIBLE = 0.05
"""As a part of that excess."""
_MOST_TABLES, _MOST_COLUMNS, _BLOCKS, _ROWS_SHUFFLED = 10, 8, 24, 2000
_MOST_SUBSTITUTES, _LEAST_ASSOCIATION = 3, 0.4

Sources = Mapping[str, tuple[str, ...]]
"""The table's own columns behind each candidate."""


def with_tables(leaks: Sequence[Leak], leakage: Leakage, linked: Linked, prices: Prices) -> list[Leak]:
    """Each table costs two models, so only the most exposed group of each protected column gets them."""
    worst = {leak.protected: leak for leak in sorted(leaks, key=lambda leak: -leak.auc)[::-1]}
    return [
        _by_table(leak, leakage, linked, prices)
        if leak is worst[leak.protected] and leak.interval[0] > _BEYOND_CHANCE
        else leak
        for leak in leaks
    ]


def _by_table(leak: Leak, leakage: Leakage, linked: Linked, prices: Prices) -> Leak:
    needs = {name: prices.tables_behind([name], leakage.roles.derived) for name in leakage.roles.candidates}

    def within(tables: set[str]) -> tuple[str, ...]:
        return tuple(name for name, needed in needs.items() if needed <= tables)

    def route(table: str) -> set[str]:
        return set(next(path.tables for path in linked.paths.values() if path.tables[-1] == table))

    everything = set(linked.tables)
    strongest_first = dict.fromkeys(filter(None, (prices.tables.get(alone.column) for alone in leak.columns)))
    sets = {
        table: (within(route(table)), within(everything - {table}))
        for table in list(strongest_first)[:_MOST_TABLES]
    }
    main, aucs = within(set()), {within(everything): leak.auc}
    wanted = list({main, *chain(*sets.values())} - aucs.keys())
    aucs |= zip(wanted, leakage.aucs(leak, wanted), strict=True)
    tables = [TableLeak(table=table, auc_with=aucs[a], auc_without=aucs[b]) for table, (a, b) in sets.items()]
    tables.sort(key=lambda entry: (-entry.auc_with, entry.table))
    return leak.model_copy(update={"auc_main": aucs[main], "tables": tuple(tables)})


def with_needed_columns(
    leaks: Sequence[Leak], cards: Sequence[Scorecard], leakage: Leakage, sources: Sources
) -> list[Leak]:
    """Leakage that its scorecard does not explain is traced to columns."""
    explained = {(card.protected, card.group): (card.auc or 0.5) - 0.5 for card in cards}
    needed, traced = {}, []
    for leak in leaks:
        group = leakage.group_of(leak)
        is_real = leak.auc >= _WORTH_TRACING and leak.interval[0] > _BEYOND_CHANCE
        is_open = explained.get((leak.protected, leak.group), 0) < _EXPLAINED * (leak.auc - 0.5)
        if is_real and is_open and group not in needed and (sample := leakage.pool.of_group(group)):
            needed[group] = _needed_columns(sample, sources, leak.auc, leakage.run)
        traced.append(leak.model_copy(update={"needed": needed.get(group, ())}))
    return traced


def _needed_columns(sample: Sample, sources: Sources, auc: float, run: Run) -> tuple[NeededColumn, ...]:
    """The greatest loss first. Empty where the leakage is spread over more than a few columns."""
    sources = {name: sources[name] for name in sample.table.columns}
    known: dict[frozenset[str], float] = {}

    def auc_of(columns: Collection[str]) -> float:
        key = frozenset(columns)
        if key not in known:
            usable = [name for name, behind in sources.items() if key.issuperset(behind)]
            known[key] = fit_together(sample, usable, run).auc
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
            other for other in _alike(sample, column, few) if auc_of(rest | {other}) > auc_of(rest) + loss / 2
        ]
        if loss >= negligible:
            needed.append(NeededColumn(column=column, loss=round(loss, 4), substitutes=tuple(substitutes)))
    return tuple(sorted(needed, key=lambda entry: -entry.loss))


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
            name: (table if set(block).isdisjoint(behind) else mixed)[name]
            for name, behind in sources.items()
        }
        chances = model.predict(replace(table, columns=columns))
        return area_under_curve(sample.truth[rows], chances, sample.weights[rows])

    names = sorted({name for behind in sources.values() for name in behind})
    while True:
        blocks = [names[at::_BLOCKS] for at in range(min(_BLOCKS, len(names)))]
        names = [name for block in sorted(blocks, key=auc_without)[:_MOST_COLUMNS] for name in block]
        if len(names) <= _MOST_COLUMNS:
            return names


def _alike(sample: Sample, column: str, few: Collection[str]) -> list[str]:
    """The other columns that go with this one most, by Cramér's V."""
    if column not in sample.table.columns:
        return []
    ranges = {name: ranges_of(other)[other.codes] for name, other in sample.table.columns.items()}
    tables = {
        name: crosstab(ranges[column], codes).count for name, codes in ranges.items() if name not in few
    }
    strength = {name: association(table) for name, table in tables.items() if min(table.shape) > 1}
    closest = sorted(strength, key=lambda name: (-strength[name], name))[:_MOST_SUBSTITUTES]
    return [name for name in closest if strength[name] >= _LEAST_ASSOCIATION]
