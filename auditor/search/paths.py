"""The search of the related tables: every rule of the families on paths, the plainest first.

Many rules are counted at once, from each owner's main rows by group.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from auditor.evidence.block import Block
from auditor.evidence.counts import least_p_values
from auditor.evidence.rivals import Rival
from auditor.evidence.simpler import simpler_totals
from auditor.evidence.space import Family
from auditor.evidence.survey import Survey
from auditor.language.condition import Condition
from auditor.language.formula import NO, YES
from auditor.language.formulas.aggregates import Aggregate, HasRow, Total
from auditor.runtime import Run
from auditor.search.families.base import ActiveSearch
from auditor.search.families.paths import FINE_CUTS, TOTAL_CUTS, Existence, PathColumns, Totals
from auditor.search.selections import RelatedColumn, Selected
from auditor.table.column import Array
from auditor.table.links import Path, whole

_CELLS_AT_ONCE = 2_000_000
_SAMPLED_FOR_CUTS = 20_000
_TAILS = np.array([0.001, 0.003, 0.01])
_STEP = "Rules on related rows"


@dataclass(frozen=True)
class Counted:
    """``counts`` go by measure, rule and group. ``condition`` takes a rule's position."""

    counts: Array
    condition: Callable[[int], Condition]


@dataclass(frozen=True, eq=False)
class Counter:
    """``main_rows`` counts by owner, measure and group."""

    path: Path
    main_rows: Array

    def has(self, selected: Selected) -> Counted:
        counts = self._gather(selected.selection, selected.owner, len(selected.selections))
        return self._or_none(counts, lambda at: selected.selections[at])

    def has_past_a_cut(self, column: RelatedColumn, above: bool) -> Counted:
        """Only an owner's most extreme row matters, so these cuts can be many."""
        extremes = column.extremes(above)
        owners = np.flatnonzero(extremes >= 0)
        outwards = np.sort(extremes[owners])[:: 1 if above else -1]
        cuts = np.unique(outwards)
        if len(cuts) > FINE_CUTS:
            cuts = np.unique(outwards[np.arange(FINE_CUTS) * len(outwards) // FINE_CUTS])
        passed = cuts.searchsorted(extremes[owners], "left" if above else "right")
        by_passed = self._gather(passed, owners, len(cuts) + 1)
        counts = by_passed[::-1].cumsum(axis=0)[-2::-1] if above else by_passed.cumsum(axis=0)[:-1]

        def where(at: int) -> tuple[Condition, ...]:
            beyond = outwards[outwards > cuts[at] if above else outwards < cuts[at]][:1].tolist()
            return (column.past(int(cuts[at]), above, *beyond),)

        return self._or_none(counts, where)

    def totals(self, selected: Selected, amount: RelatedColumn | None) -> Iterator[Counted]:
        """Counts and shares of the selected rows or, with an ``amount``, its sums and means."""
        everyone, name = self.main_rows.sum(axis=0), self.path.name
        if amount is None:
            rows = selected.add(None)
            yield from self._past_cuts(selected, Total(name), rows, everyone)
            if selected.selections[0]:
                with_rows = self.main_rows[self.path.rows_by_owner > 0].sum(axis=0)
                shares = rows / self.path.rows_by_owner[selected.owner]
                yield from self._past_cuts(selected, Total(name, (), "share"), shares, with_rows)
            return
        cells = amount.cells
        sums = selected.add(cells.spread(cells.values.astype(float), 0))
        yield from self._past_cuts(selected, Total(name, (), "sum", amount.name), sums, everyone)
        with np.errstate(invalid="ignore"):
            means = sums / selected.add((~cells.missing).astype(float) if cells.counts[-1] else None)
        yield from self._past_cuts(selected, Total(name, (), "mean", amount.name), means, None)

    def _past_cuts(
        self, selected: Selected, total: Total, values: Array, defined: Array | None
    ) -> Iterator[Counted]:
        """``values`` has each entry's total. It is 0 for those ``defined`` main rows that have no entry."""
        known = ~np.isnan(values)
        selection, owner, values = selected.selection[known], selected.owner[known], values[known]
        cuts = _round_cuts(values)
        width = 2 * len(cuts) + 1
        step = max(1, _CELLS_AT_ONCE // (width * self.main_rows[0].size))
        for first in range(0, len(selected.selections) if len(cuts) else 0, step):
            size = min(step, len(selected.selections) - first)
            part = slice(*selection.searchsorted([first, first + size]))
            places = (selection[part] - first) * width + _slots(cuts, values[part])
            by_slot = self._gather(places, owner[part], size * width).reshape(
                size, width, *self.main_rows.shape[1:]
            )
            if defined is not None:
                by_slot[:, _slots(cuts, np.zeros(1))[0]] += defined - by_slot.sum(axis=1)
            running = by_slot.cumsum(axis=1)
            counts = np.concatenate([running[:, -1:] - running[:, 1::2], running[:, :-1:2]], axis=1)
            condition = partial(_past, total, selected.selections[first : first + size], cuts)
            yield Counted(counts.reshape(-1, *counts.shape[2:]).swapaxes(0, 1), condition)

    def _gather(self, places: Array, owners: Array, size: int) -> Array:
        """The main rows of each owner, added up at its place."""
        from scipy.sparse import coo_array

        pairs = coo_array((np.ones(len(places)), (places, owners)), (size, self.path.owners))
        counts = pairs @ self.main_rows.reshape(self.path.owners, -1)
        return np.asarray(counts).reshape(size, *self.main_rows.shape[1:])

    def _or_none(self, counts: Array, where: Callable[[int], tuple[Condition, ...]]) -> Counted:
        def condition(at: int) -> Condition:
            denied, selection = divmod(at, len(counts))
            return Condition(HasRow(self.path.name, where(selection)).name, "=", NO if denied else YES)

        return Counted(
            np.concatenate([counts, self.main_rows.sum(axis=0) - counts]).swapaxes(0, 1), condition
        )


def _past(total: Total, selections: Sequence[tuple[Condition, ...]], cuts: Array, at: int) -> Condition:
    selection, rest = divmod(at, 2 * len(cuts))
    below, cut = divmod(rest, len(cuts))
    aggregate = Total(total.path, selections[selection], total.function, total.column)
    return Condition(aggregate.name, "<" if below else ">", float(cuts[cut]))


def _slots(cuts: Array, values: Array) -> Array:
    """As ``tally.slots``: cut ``i`` itself has slot ``2i + 1``."""
    below = cuts.searchsorted(values)
    return np.asarray(2 * below + (cuts[np.minimum(below, len(cuts) - 1)] == values))


def _round_cuts(values: Array) -> Array:
    """Quantiles, each rounded as far as its neighbours allow."""
    sample = np.sort(values[:: len(values) // _SAMPLED_FOR_CUTS + 1])
    cuts = np.unique(sample)
    if len(cuts) > TOTAL_CUTS:
        even = TOTAL_CUTS - 2 * len(_TAILS)
        shares = np.concatenate([_TAILS, (np.arange(even) + 0.5) / even, 1 - _TAILS])
        cuts = np.unique(sample[(shares * len(sample)).astype(int)])
    gaps = np.minimum(np.diff(cuts, prepend=-np.inf), np.diff(cuts, append=np.inf))
    gaps = np.clip(gaps, np.abs(cuts) * 1e-9, np.abs(cuts)) if len(cuts) else gaps
    rounded = (
        round(cut, -math.floor(math.log10(gap))) if gap else cut
        for cut, gap in zip(cuts.tolist(), gaps.tolist(), strict=True)
    )
    return np.unique(np.fromiter(rounded, float))


def count_along_paths(search: ActiveSearch, names: Collection[str]) -> None:
    """``names`` are the related columns to search, and the tables that a path may enter."""
    families = {type(family): family for family in search.survey.space.families}
    has_rows = families.get(Existence)
    if not isinstance(has_rows, Existence):
        return
    paths = [along for along in has_rows.paths if all(whole(table) in names for table in along.path.tables)]
    for done, along in enumerate(paths):
        search.run.report(_STEP, done, len(paths))
        columns, amounts = ([c for c in some if c.name in names] for some in (along.columns, along.amounts))
        for kind, counted in rules_on(
            replace(along, columns=columns, amounts=amounts), search.survey, search.run
        ):
            search.run.check()
            _examine(search, families[kind], counted)
    search.run.report(_STEP, len(paths), len(paths))


def _by_owner(path: Path, block: Block) -> Array:
    assert block.table.linked is not None
    return block.tally(block.table.linked.owners(path), path.owners)


def counter_for(path: Path, survey: Survey, run: Run) -> Counter:
    by_owner = survey.blocks.reduce(partial(_by_owner, path), run, _STEP)
    return Counter(path, np.ascontiguousarray(by_owner[:2].swapaxes(0, 1)))


def rules_on(along: PathColumns, survey: Survey, run: Run) -> Iterator[tuple[type[Family], Counted]]:
    counter = counter_for(along.path, survey, run)

    def totals(selected: Selected) -> Iterator[tuple[type[Family], Counted]]:
        if along.takes_totals and len(selected.owner):
            for amount in [None, *along.amounts]:
                yield from ((Totals, counted) for counted in counter.totals(selected, amount))

    if along.bare:
        every_row = Selected.every_row(along.path)
        yield Existence, counter.has(every_row)
        yield from totals(every_row)
    for column in along.columns:
        if len(column.common):
            by_value = column.by_value()
            yield Existence, counter.has(by_value)
            yield from totals(by_value)
        if len(column.cuts):
            for above in (True, False):
                yield Existence, counter.has_past_a_cut(column, above)
                if along.takes_totals:
                    yield from totals(column.by_cut(above))


def _examine(search: ActiveSearch, family: Family, counted: Counted) -> None:
    """The rules that are counted together read the same columns."""
    if not counted.counts.size:
        return

    def rivals(group: int, positions: Array, cells: Array) -> Sequence[Rival]:
        return _Rivals(search, counted, family, group).of(positions, cells)

    search.screen.examine_list(
        search.groups,
        family,
        counted.counts,
        [(tuple(sorted(_aggregate(counted, 0).sources)), slice(0, counted.counts.shape[1]))],
        lambda at: (counted.condition(at),),
        rivals,
    )


def _aggregate(counted: Counted, at: int) -> Aggregate:
    return cast(Aggregate, counted.condition(at).formula)


@dataclass(frozen=True)
class _Rivals:
    search: ActiveSearch
    counted: Counted
    family: Family
    group: int

    def of(self, positions: Array, cells: Array) -> list[Rival]:
        """All rules share their rivals but one: a sum or a mean must beat the count of the same rows."""
        first = _aggregate(self.counted, int(positions[0]))
        shared = [self._rival(total, cells) for total in simpler_totals(first) if not total.where]
        if not (isinstance(first, Total) and first.column and first.where):
            return shared
        # That takes a pass over the rows, so a rule that fails anyway is left as its own rival.
        fired = cells[:2, :2].copy()
        hopeful = np.flatnonzero(np.all([rival.is_clearly_weaker(cells) for rival in shared], axis=0))
        level = self.search.screen.settings.alpha / self.family.factor(1, 0)
        for table in (cells, *(rival.table(cells) for rival in shared)):
            hopeful = hopeful[least_p_values(table[:, :, hopeful]) < level] if len(hopeful) else hopeful
        for at in hopeful:
            aggregate = _aggregate(self.counted, int(positions[at]))
            fired[:, :, [at]] = self._rival(Total(aggregate.path, aggregate.where), cells[:, :, [at]]).fired
        return [*shared, replace(shared[0], columns=(first.where[0].column,), fired=fired)]

    def _rival(self, total: Total, cells: Array) -> Rival:
        survey = self.search.survey
        assert survey.simpler is not None
        return survey.simpler.rival(total, survey.roles.groups[self.group], cells, self.search.run)
