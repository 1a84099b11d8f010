"""Groups of under 10 people. Their rows are taken out before anything else looks at the table.

No rule for the others can then describe them, and no figure on the page depends on what their rows hold.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from auditor.evidence.block import Block
from auditor.evidence.roles import Roles
from auditor.language.group import Group
from auditor.language.literal import as_text
from auditor.outcomes.groups import by_group
from auditor.outcomes.kinds import Outcome
from auditor.outcomes.references import Reference, parts_of
from auditor.record.audit import GroupRecord
from auditor.record.outcomes import Outcomes
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, fold
from auditor.table.dataset import Dataset
from auditor.table.table import RARE, Table, split_entry


@dataclass(frozen=True)
class SmallGroups:
    """Those that were left out, with the table and the roles that still have them."""

    groups: tuple[GroupRecord, ...]
    whole: Dataset
    roles: Roles

    def among(
        self,
        compared: Sequence[Outcomes],
        outcomes: Sequence[Outcome],
        named: Mapping[str, Reference],
        run: Run,
    ) -> tuple[Outcomes, ...]:
        """``compared`` with a row for each, measured on the whole table. Only the team sees these."""
        if not self.groups or not compared or not outcomes:
            return tuple(compared)
        run = replace(run, deadline=None)
        blocks = self.whole.parts.map(partial(Block, roles=self.roles))
        places = {(g.protected, g.label): at for one in self.roles.targets for at, g in enumerate(one.groups)}
        small = {(group.protected, group.group) for group in self.groups}
        plain = replace(self.roles, candidates=(), controls=(), by=None, chances=())
        rows = {}
        for outcome in outcomes:
            references = {
                one.protected: Reference(at, named[one.protected].also if one.protected in named else ())
                for one in compared
                if one.column == outcome.column and one.reference is not None
                if (at := places.get((one.protected, one.reference))) is not None
            }
            # A prediction's error rates need the label, which follows it.
            for one in by_group(outcomes[outcomes.index(outcome) :], blocks, plain, references, run):
                rows[one.column, one.protected] = [r for r in one.groups if (one.protected, r.group) in small]
        return tuple(
            one.model_copy(update={"groups": (*one.groups, *rows.get((one.column, one.protected), ()))})
            for one in compared
        )

    def without_references(self, settings: Settings) -> Settings:
        """A group that is left out is nobody's reference."""
        names = [target.name for target in self.roles.compared]
        small = {(group.protected, fold(as_text(group.group))) for group in self.groups}

        def is_small(part: str) -> bool:
            name, group = split_entry(part, names)
            return (name or names[0], fold(group)) in small

        kept = [entry for entry in settings.reference if not any(map(is_small, parts_of(entry, names)))]
        return replace(settings, reference=tuple(kept))


def too_small(dataset: Dataset, roles: Roles, run: Run) -> tuple[list[GroupRecord], Array | None]:
    """The small groups of single columns, and their rows: None if a column would have no group without them.

    A small combination of columns keeps its rows, which its columns' own groups need.
    """
    sizes = sizes_of(dataset, roles, run)
    small = [group for group, (_, people) in sizes.items() if people < RARE and len(group.parts) == 1]
    if not small:
        return [], None
    rows, left = dataset.parts.reduce(partial(_split, roles, small), run, "Finding small groups", _joined)
    is_possible = {group.protected for group in left} >= set(roles.protected)
    return [_left_out(group, *sizes[group]) for group in small], rows if is_possible else None


def sizes_of(dataset: Dataset, roles: Roles, run: Run) -> dict[Group, tuple[int, int]]:
    """The rows and the people of each group."""

    def count(table: Table) -> list[tuple[int, Array]]:
        persons = roles.people.numbers(table) if roles.people else None
        sizes = []
        for target in roles.targets:
            labels = target.labels(table)
            rows = np.bincount(labels, minlength=len(target.groups))
            for at in range(len(target.groups)):
                sizes.append(
                    (int(rows[at]), rows[:0] if persons is None else np.unique(persons[labels == at]))
                )
        return sizes

    def add(top: list[tuple[int, Array]], bottom: list[tuple[int, Array]]) -> list[tuple[int, Array]]:
        return [(a[0] + b[0], np.union1d(a[1], b[1])) for a, b in zip(top, bottom, strict=True)]

    counted = zip(roles.groups, dataset.parts.reduce(count, run, "Counting people", add), strict=True)
    return {group: (rows, len(persons) or rows) for group, (rows, persons) in counted}


def _left_out(group: Group, rows: int, people: int) -> GroupRecord:
    return GroupRecord(
        protected=group.protected,
        group=group.label,
        rows=rows,
        people=people,
        share=0,
        testable=False,
        left_out=group.parts,
    )


def _split(roles: Roles, small: Sequence[Group], table: Table) -> tuple[Array, set[Group]]:
    """The rows of the small groups, and the groups of the other rows."""
    labels = [(target.groups, target.labels(table)) for target in roles.targets]
    gone = np.zeros(table.rows, dtype=bool)
    for groups, positions in labels:
        gone |= np.isin(positions, [at for at, group in enumerate(groups) if group in small])
    left = {
        groups[at] for groups, positions in labels for at in np.unique(positions[~gone]) if at < len(groups)
    }
    return table.first_row + np.flatnonzero(gone), left


def _joined(top: tuple[Array, set[Group]], bottom: tuple[Array, set[Group]]) -> tuple[Array, set[Group]]:
    return np.append(top[0], bottom[0]), top[1] | bottom[1]
