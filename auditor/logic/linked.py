"""Learning on related tables: main rows are drawn with all that hangs on them along one path.

Where it would take long to try every pair of conditions on every related row, the learner gets fewer.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from auditor.evidence.roles import Roles, Target
from auditor.evidence.space import Space
from auditor.language.condition import Condition
from auditor.language.formula import YES
from auditor.language.formulas.aggregates import HasRow
from auditor.language.rule import Rule
from auditor.linked.relations import Hanging, rows_along, thinned
from auditor.logic.sample import TaskSample
from auditor.logic.task import Relation, relations
from auditor.search.selections import RelatedColumn, columns_along
from auditor.settings import Settings
from auditor.table.column import Array, Mask, to_value
from auditor.table.links import Path, table_of
from auditor.table.table import Linked, Notice, Table
from auditor.wording import series

MAIN_ROWS, FEWEST_MAIN_ROWS = 600, 100
JOINED_ROWS, MOST_JOINED_ROWS = 3000, 20_000
"""A sample aims at the first. For the fewest main rows it may grow to the second, and is then thinned."""
_CUT_SHARES = np.array([0.04, 0.2, 0.35, 0.5, 0.65, 0.8, 0.96])
_MAIN_CUTS = 3
_MOST_POINTS = 30
_CLEARLY = 1.5
"""A cut that is chosen at the very edge of the strength would fail on other rows."""
MOST_WORK = 1_000_000
"""Pairs of conditions times rows."""
_PAIRS_OF_COLUMNS, _PAIRS_ON_EACH = 4, 6


@dataclass(frozen=True)
class LinkedSample(TaskSample):
    """A learned clause is a set of conditions, on the main row or on the path's tables."""

    path: Path
    names: Sequence[str]
    """The candidates in the path's tables. A lookup's are the main row's."""

    @property
    def linked(self) -> Linked:
        assert self.rows.linked is not None
        return self.rows.linked

    @cached_property
    def hanging(self) -> Hanging:
        return Hanging.along([self.path], self.linked)

    def depth(self, column: str) -> int:
        """The steps from the main table to the column's."""
        return (
            0 if column not in self.names else 1 + self.path.tables.index(table_of(column, self.path.tables))
        )

    def table(self, depth: int) -> Table:
        return self.hanging.tables[self.path.tables[depth - 1]] if depth else self.rows

    def relations(self, group: int, space: Space, settings: Settings) -> list[Relation]:
        plain = {
            name: column
            for name, column in space.columns.items()
            if not column.formula and name not in self.names
        }
        main = relations(
            self,
            group,
            replace(space, columns=plain),
            replace(settings, ilp_encoding="groups"),
            2,
            _MAIN_CUTS,
        )
        along = columns_along(self.linked, self.path, self.names)
        related = [self._relation(column.name, group, settings) for column in along]
        return narrowed([*main, *related], self, group, settings)

    def covered(self, clause: Sequence[Condition]) -> Mask:
        """The main rows from which some chain of related rows meets every condition."""
        last = self.table(len(self.path.steps))
        passes = np.ones(last.first_row + last.rows, dtype=bool)
        for condition in clause:
            table = self.table(self.depth(condition.column))
            passes[table.first_row : table.first_row + table.rows] &= condition.mask(table)
        for depth in range(max((self.depth(c.column) for c in clause), default=0), 0, -1):
            sources, targets = self.hanging.links[self.path.steps[depth - 1]]
            table = self.table(depth - 1)
            leads_on = np.bincount(sources[passes[targets]] - table.first_row, minlength=table.rows) > 0
            passes[table.first_row : table.first_row + table.rows] &= leads_on
        return passes[: self.rows.rows]

    def rule(self, clause: Sequence[Condition], group: int, settings: Settings, steps: int = 1) -> Rule:
        """The clause as a rule, with each cut on a related column moved to where it does best here.

        It follows the path as far as its conditions need, and at least so many ``steps``.
        """
        main = tuple(condition for condition in clause if not self.depth(condition.column))
        where = [condition for condition in clause if condition not in main]
        path = Path(self.path.steps[: max([steps, *(self.depth(c.column) for c in where)])]).name
        for at, condition in enumerate(where):
            if condition.op in ("<", ">"):
                others = HasRow(path, (*where[:at], *where[at + 1 :]))
                where[at] = self._best_cut(condition, others, self.covered(main), group, settings)
        return Rule((*main, Condition(HasRow(path, tuple(where)).name, "=", YES)), self.target.groups[group])

    def _relation(self, name: str, group: int, settings: Settings) -> Relation:
        """Its points are the values that enough members have a row with."""
        depth = self.depth(name)
        column, members = self.table(depth)[name], self.weights * (self.labels == group)
        present = np.flatnonzero(column.counts[:-1])
        values = {code: to_value(column.values[code]) for code in present.tolist()}
        repeated = present[column.counts[present] > settings.min_recall * np.count_nonzero(members)]
        recalls = {
            values[code]: members[self.covered([Condition(name, "=", values[code])])].sum() / members.sum()
            for code in repeated.tolist()
        }
        points = sorted(recalls, key=lambda value: -recalls[value])[:_MOST_POINTS]
        codes = np.sort(column.codes[~column.missing])
        shares = _CUT_SHARES if column.ordered and len(codes) else _CUT_SHARES[:0]
        cuts = np.unique(codes[(shares * len(codes)).astype(int)])
        return Relation(
            name,
            column.kind,
            tuple(map(values.get, column.codes.tolist())),
            tuple(value for value in points if recalls[value] > settings.min_recall),
            tuple(values[code] for code in cuts),
            self.table(depth).first_row,
        )

    def _best_cut(
        self, cut: Condition, others: HasRow, allowed: Mask, group: int, settings: Settings
    ) -> Condition:
        """A learner gets few cuts. Of all that leave the rule strong, this is the one that separates best."""
        path, above = self.linked.path(others.path), cut.op == ">"
        column = RelatedColumn(self.linked, path, cut.column)
        extremes = column.extremes(above, others.selected(self.linked))[self.linked.owners(path)]
        rows = np.flatnonzero(allowed & (extremes >= 0))
        codes, places = np.unique(extremes[rows] * (-1 if above else 1), return_inverse=True)
        sides = (self.weights * (self.labels == group), self.weights * (self.labels != group))
        recall, errors = (np.bincount(places, side[rows]).cumsum()[:-1] / side.sum() for side in sides)
        merit = np.where(recall > _CLEARLY * settings.min_strength * errors, recall - errors, 0)
        if not merit.any():
            return cut
        best = int(merit.argmax())
        return column.past(abs(int(codes[best + 1])), above, abs(int(codes[best])))


def _longest_paths(linked: Linked) -> list[Path]:
    """A clause need not go to the end of a path, so these cover the others."""
    paths = [
        path
        for path in linked.paths.values()
        if path.rows_by_owner.any() and path.sound and path.name not in linked.lookups
    ]
    return [path for path in paths if not any(other.name.startswith(f"{path.name}/") for other in paths)]


def _size(path: Path, linked: Linked, settings: Settings) -> int:
    """The main rows to draw."""
    if settings.sample_rows is not None:
        return settings.sample_rows or len(linked.rows)
    each = rows_along(path, linked) / len(linked.rows)
    return int(np.clip(JOINED_ROWS / max(each, 1), FEWEST_MAIN_ROWS, MAIN_ROWS))


def linked_samples(table: Table, roles: Roles, settings: Settings) -> Iterator[LinkedSample]:
    """One for each protected column and path."""
    linked = table.linked
    if linked is None:
        return
    for target, path in product(roles.targets, _longest_paths(linked)):
        rows, weights = _draw(table, roles, target, _size(path, linked, settings), settings.seed)
        if len(rows):
            drawn, labels = table.take(rows), target.labels(table)[rows]
            names = [column.name for column in columns_along(linked, path, roles.related)]
            if settings.sample_rows is None:
                path = thinned(path, linked.take(rows), MOST_JOINED_ROWS, settings.seed)
            yield LinkedSample(target, drawn, labels, weights, weights**2, drawn, False, 0, 0, path, names)


def thinning_notices(samples: Iterable[TaskSample]) -> Iterator[Notice]:
    linked = (sample for sample in samples if isinstance(sample, LinkedSample))
    if names := sorted(
        {drawn.path.name for drawn in linked if drawn.path is not drawn.linked.path(drawn.path.name)}
    ):
        yield Notice(
            f"Along {series(names)}, clauses were learned from only some of each sampled row's related rows, "
            "so two conditions that few such rows meet may be missed. --sample-rows N takes N rows with all "
            "of theirs."
        )


def _draw(table: Table, roles: Roles, target: Target, size: int, seed: int) -> tuple[Array, Array]:
    """Rows and what each stands for. Groups get equal room, and keep half of their people for the test."""
    labels, weights, random = target.labels(table), roles.weight_of_each(table), np.random.default_rng(seed)
    free = weights > 0
    if roles.people is not None:
        free &= ~roles.people.held_out(roles.people.numbers(table), seed)
    stands_for = np.zeros(table.rows)
    for group in range(len(target.groups)):
        members = np.flatnonzero(free & (labels == group))
        most = len(members) // 2 if roles.people is None else len(members)
        if len(drawn := random.permutation(members)[: min(most, size // len(target.groups))]):
            stands_for[drawn] = weights[drawn] * weights[labels == group].sum() / weights[drawn].sum()
    rows = np.flatnonzero(stands_for)
    return rows, stands_for[rows]


def conditions_on(relation: Relation) -> list[Condition]:
    name = relation.column
    return [
        Condition(name, "missing"),
        *(Condition(name, "=", value) for value in relation.points),
        *(Condition(name, side, cut) for side in ("<", ">") for cut in relation.cuts),
    ]


def narrowed(
    relations: Sequence[Relation], sample: LinkedSample, group: int, settings: Settings
) -> list[Relation]:
    """With only the values and cuts that do most in pairs. A pair counts even if each alone does nothing."""
    conditions = [condition for relation in relations for condition in conditions_on(relation)]
    rows = max(table.rows for table in sample.hanging.tables.values())
    if len(conditions) ** 2 * rows <= 2 * MOST_WORK:
        return list(relations)
    merits = _merits(conditions, sample, group, settings)
    best: dict[tuple[str, str], list[tuple[Condition, Condition]]] = {}
    promising = np.argwhere(merits > 0)
    for first, second in promising[np.argsort(-merits[merits > 0], kind="stable")].tolist():
        pair = conditions[first], conditions[second]
        columns = pair[0].column, pair[1].column
        if (first == second or columns[0] != columns[1]) and (
            columns in best or len(best) < _PAIRS_OF_COLUMNS
        ):
            best.setdefault(columns, []).append(pair)
    kept = {condition for pairs in best.values() for pair in pairs[:_PAIRS_ON_EACH] for condition in pair}

    def values(relation: Relation, *ops: str) -> set[object]:
        return {
            condition.value
            for condition in kept
            if condition.column == relation.column and condition.op in ops
        }

    return [
        replace(
            relation,
            points=tuple(filter(values(relation, "=").__contains__, relation.points)),
            cuts=tuple(filter(values(relation, "<", ">").__contains__, relation.cuts)),
        )
        for relation in relations
        if any(condition.column == relation.column for condition in kept)
    ]


def _merits(conditions: Sequence[Condition], sample: LinkedSample, group: int, settings: Settings) -> Array:
    """For each strong pair, how much better it parts the group from the others than either condition does."""
    chains, depths = _chains(sample), np.array([sample.depth(c.column) for c in conditions])
    passes = np.zeros((len(conditions), len(chains)), dtype=bool)
    for at, (condition, depth) in enumerate(zip(conditions, depths.tolist(), strict=True)):
        table = sample.table(depth)
        rows = chains[:, depth] - table.first_row
        passes[at] = (rows >= 0) & condition.mask(table)[rows.clip(min=0)]
    members = sample.labels == group
    shares = sample.weights / np.where(members, sample.weights[members].sum(), sample.weights[~members].sum())
    recall, errors = np.zeros((2, len(conditions), len(conditions)), dtype=np.float32)
    owners, starts = np.unique(chains[:, 0], return_index=True)
    for owner, met in zip(owners, np.split(passes, starts[1:], axis=1), strict=False):
        met = met.astype(np.float32)
        side = recall if members[owner] else errors
        side += (met @ met.T > 0) * np.float32(shares[owner])
    alone = np.diag(recall - errors).clip(min=0)
    merits = recall - errors - np.maximum.outer(alone, alone)
    if "complete" not in settings.engine:
        np.fill_diagonal(merits, alone)
    strong = (recall > settings.min_recall) & (recall > settings.min_strength * errors)
    return np.triu(np.where(strong & np.logical_or.outer(depths, depths), merits, 0))


def _chains(sample: LinkedSample) -> Array:
    """A line for each way down the path, in order of main row: its row at each depth, or -1 past its end."""
    chains = pd.DataFrame({0: np.arange(sample.rows.rows)})
    for depth, step in enumerate(sample.path.steps):
        links = pd.DataFrame(dict(zip((depth, depth + 1), sample.hanging.links[step], strict=True)))
        chains = chains.merge(links, how="left").fillna(-1).astype(int)
    return np.asarray(chains[chains[1] >= 0])
