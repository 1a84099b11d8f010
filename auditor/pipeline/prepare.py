"""The first stage of every command: the table is opened, and its columns get their roles."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.evidence.assign import assign, named_columns
from auditor.evidence.block import Block
from auditor.evidence.repeats import Repeats, find_repeats, placeholders, with_people
from auditor.evidence.roles import Roles
from auditor.evidence.survey import Survey
from auditor.evidence.verdicts import Criteria
from auditor.language.deriving import choose
from auditor.language.formula import Formula
from auditor.language.formulas.aggregates import Aggregate
from auditor.language.vocabulary import Vocabulary
from auditor.linked.opening import open_linked
from auditor.logic import engines
from auditor.logic.prolog import bridge
from auditor.logic.prolog.background import with_background
from auditor.outcomes.references import Reference, named_references
from auditor.pipeline.small_groups import SmallGroups, too_small
from auditor.record.audit import GroupRecord
from auditor.runtime import Run
from auditor.search.summaries import summaries
from auditor.search.surveying import take_survey
from auditor.settings import Settings
from auditor.table.dataset import Dataset, Parts
from auditor.table.derived import with_derived
from auditor.table.table import Notice, Table, find

_GRACE = 1.0


@dataclass(frozen=True)
class Prepared:
    """An open table with the roles of its columns: what every later stage is given."""

    dataset: Dataset
    roles: Roles
    settings: Settings
    run: Run
    notices: tuple[Notice, ...]
    small: SmallGroups
    vocabularies: tuple[Vocabulary, ...] = ()
    repeats: Repeats | None = None
    """How the rows of one person were told, where no --id did it. An id that was found is in the settings."""

    @classmethod
    def of(cls, dataset: Dataset, settings: Settings, run: Run) -> "Prepared":
        """Without the rows of small groups, unless --paper is given or nothing would be left to audit."""
        whole = prepared = cls._with_roles(dataset, settings, run)
        left_out: list[GroupRecord] = []
        # Taking out the rows of one group may leave another too small.
        while dataset.without and not whole.criteria.takes_rows_as_given:
            groups, rows = too_small(prepared.dataset, prepared.roles, run)
            if rows is None:
                prepared, left_out = (whole, []) if groups else (prepared, left_out)
                break
            left_out += groups
            kept = dataset.without(
                dataset, np.union1d(prepared.dataset.absent, prepared.dataset.in_source(rows))
            )
            prepared = cls._with_roles(_with_background(kept, settings, run), settings, run)
        if dataset.parts.in_memory:
            dataset.close()  # Its cells as they were read are needed no more.
        # A few known rows do not make a group small, since its chances speak for it.
        estimated = {target.name for target in prepared.roles.chances if not target.is_certain}
        small = replace(whole.small, groups=tuple(one for one in left_out if one.protected not in estimated))
        return replace(prepared, small=small, settings=small.without_references(prepared.settings))._derived()

    @classmethod
    def _with_roles(cls, dataset: Dataset, settings: Settings, run: Run) -> "Prepared":
        roles, notices = assign(dataset, settings, run)
        repeats = find_repeats(dataset, roles, settings, run)
        if repeats and repeats.is_id:
            settings = replace(settings, id=repeats.columns[0])
            roles, notices = assign(dataset, settings, run)
        elif repeats and repeats.columns:
            roles = with_people(roles, repeats.columns, dataset, run)
        notices += [repeats.doubt] if repeats and repeats.doubt else []
        notices += placeholders(roles, dataset, run)
        if flattened := [formula for formula in roles.formulas if isinstance(formula, Aggregate)]:
            raise InputError(
                f"The column {flattened[0].name} is named as a formula on related rows. Rename it, or give "
                "the main table without it and the others with --related."
            )
        small = SmallGroups((), dataset, roles)
        return cls(dataset, roles, settings, run, (*dataset.info.notices, *notices), small, repeats=repeats)

    def _derived(self) -> "Prepared":
        dataset, settings = self.dataset, self.settings
        if not settings.derives:
            return self
        named = named_columns(dataset.info, settings)
        free = [c for c in dataset.info.columns if c.name not in named and not c.derived_from]
        chosen = choose(dataset, free, settings, self.run)
        prepared = self.with_formulas(chosen.formulas)
        # A column that was set aside is audited after all if something inside its cells is.
        inside = {c.name for c in free if c.set_aside} & set(prepared.roles.sources)
        notices = (one for one in self.notices if one.column not in inside or one in dataset.info.notices)
        return replace(prepared, notices=tuple(notices), vocabularies=chosen.vocabularies)

    def with_formulas(self, formulas: Sequence[Formula]) -> "Prepared":
        """With these among the candidates, except any that is the same in every row."""
        present = {column.name for column in self.dataset.info.columns}
        new = [formula for formula in formulas if formula.name not in present]
        if not new:
            return self
        dataset = with_derived(self.dataset, new, self.run)
        added = dataset.info.columns[-len(new) :]
        constant = {c.name for c in added if c.distinct is not None and c.distinct + bool(c.missing) < 2}
        return replace(self, dataset=dataset, roles=self.roles.with_formulas(new, constant))

    def with_summaries(self) -> "Prepared":
        """With the columns that stand for the related tables in a model."""
        linked = self.dataset.linked
        return self.with_formulas(summaries(linked, self.roles.related)) if linked else self

    def judged_by(self, settings: Settings) -> "Prepared":
        """The same table under other thresholds, without its formulas if those search none."""
        if settings.derives:
            return replace(self, settings=settings)
        plain = tuple(name for name in self.roles.candidates if name not in self.roles.derived)
        roles = replace(self.roles, candidates=plain)
        return replace(self, settings=settings, roles=roles, vocabularies=())

    def on(self, table: Table) -> "Prepared":
        """The same roles on some of the rows."""
        return replace(self, dataset=Dataset.of(table, replace(self.dataset.info, rows=table.rows)))

    def require_known_groups(self) -> None:
        if not self.roles.targets:
            name = self.roles.chances[0].name
            raise InputError(f"Rules need rows whose group is known, and {name} is known only as chances.")

    @property
    def criteria(self) -> Criteria:
        return Criteria.of(self.settings)

    @cached_property
    def references(self) -> dict[str, Reference]:
        """Those that --reference names."""
        return named_references(self.roles, self.settings.reference)

    @cached_property
    def blocks(self) -> Parts[Block]:
        return self.dataset.parts.map(partial(Block, roles=self.roles))

    @cached_property
    def survey(self) -> Survey:
        """It may overrun the deadline by a second: without it a report could not even name the groups."""
        self.require_known_groups()
        run = self.run
        if run.deadline is not None:
            run = replace(run, deadline=max(run.deadline, time.monotonic()) + _GRACE)
        return take_survey(
            self.blocks, self.roles, self.vocabularies, self.settings, run, self.dataset.linked
        )


@contextmanager
def prepare(source: Any, settings: Settings, run: Run) -> Iterator[Prepared]:
    """What is not installed is refused before the table is read."""
    for engine in engines.chosen(settings):
        engine.require(settings)
    if settings.verify or settings.background is not None:
        bridge.janus()
    with opened(source, settings, run) as dataset:
        names = [column.name for column in dataset.info.all_columns]
        yield Prepared.of(dataset, settings.for_columns(lambda name: bool(find(name, names))), run)


@contextmanager
def opened(source: Any, settings: Settings, run: Run) -> Iterator[Dataset]:
    """The table with its derived columns."""
    run.report("Reading the table", 0, 1)
    with closing(open_linked(source, settings, run)) as dataset:
        run.report("Reading the table", 1, 1)
        yield _with_background(dataset, settings, run)


def _with_background(dataset: Dataset, settings: Settings, run: Run) -> Dataset:
    if settings.background is None:
        return dataset
    derived = with_background(dataset, named_columns(dataset.info, settings), settings, run)
    return replace(derived, info=replace(derived.info, notices=tuple(dict.fromkeys(derived.info.notices))))
