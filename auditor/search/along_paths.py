"""The search of the related tables: every rule of the families on paths, the plainest first."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from auditor.evidence.block import Block
from auditor.evidence.effective import least_p_values
from auditor.evidence.rivals import Rival
from auditor.evidence.simpler import simpler_totals
from auditor.evidence.space import Family
from auditor.evidence.survey import Survey
from auditor.language.formulas.aggregates import Aggregate, Total, aggregates_among
from auditor.links.selections import Selected
from auditor.runtime import Run
from auditor.search.families.base import ActiveSearch
from auditor.search.families.paths import Existence, PathColumns, Totals
from auditor.search.path_counts import Counted, Counter
from auditor.table.column import Array
from auditor.table.links import Path, whole

_STEP = "Rules on related rows"


def count_along_paths(search: ActiveSearch, names: Collection[str]) -> None:
    """``names`` are the related columns to search, and the tables that a path may enter."""
    families = {type(family): family for family in search.survey.space.families}
    has_rows = families.get(Existence)
    if not isinstance(has_rows, Existence):
        return
    paths = [own for own in has_rows.paths if all(whole(table) in names for table in own.path.tables)]
    for done, own in enumerate(paths):
        search.run.report(_STEP, done, len(paths))
        columns, amounts = ([c for c in some if c.name in names] for some in (own.columns, own.amounts))
        for kind, counted in rules_on(
            replace(own, columns=columns, amounts=amounts), search.survey, search.run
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


def rules_on(own: PathColumns, survey: Survey, run: Run) -> Iterator[tuple[type[Family], Counted]]:
    counter = counter_for(own.path, survey, run)

    def totals(selected: Selected) -> Iterator[tuple[type[Family], Counted]]:
        for amount in [None, *own.amounts] if own.takes_totals and len(selected.owner) else ():
            yield from ((Totals, counted) for counted in counter.totals(selected, amount))

    if own.bare:
        every_row = Selected.every_row(own.path)
        yield Existence, counter.has(every_row)
        yield from totals(every_row)
    for column in own.columns:
        if len(column.common):
            by_value = column.by_value()
            yield Existence, counter.has(by_value)
            yield from totals(by_value)
        for above in (True, False) if len(column.cuts) else ():
            yield Existence, counter.has_past_a_cut(column, above)
            if own.takes_totals:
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
    return aggregates_among([counted.condition(at).column])[0]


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
            own = _aggregate(self.counted, int(positions[at]))
            fired[:, :, [at]] = self._rival(Total(own.path, own.where), cells[:, :, [at]]).fired
        return [*shared, replace(shared[0], columns=(first.where[0].column,), fired=fired)]

    def _rival(self, total: Total, cells: Array) -> Rival:
        survey = self.search.survey
        assert survey.simpler is not None
        return survey.simpler.rival(total, survey.roles.groups[self.group], cells, self.search.run)
