"""The part that each column plays in an audit, the groups of the protected ones, and who the people are."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from auditor.errors import InputError
from auditor.language.formula import Formula, sources_of
from auditor.language.group import Group, Membership
from auditor.language.literal import as_text
from auditor.table.column import Array, Column, Mask, narrow
from auditor.table.dataset import union
from auditor.table.table import Table

_ROUNDING = 0.035
"""Chances may miss their total by this much, as seven with two decimals can."""


@dataclass(frozen=True, eq=False)
class People:
    """The sorted ids, and the weight of all rows of each. Parts of a table add up.

    A row without an id is a person of its own. Where no column holds ids, rows that are equal in ``column``
    and in those ``beside`` it are one person.
    """

    column: str
    ids: Array
    weights: Array
    beside: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, column: str, weights: Array | None, beside: tuple[str, ...] = ()) -> "People":
        ids = _ids(table, column, beside)
        used = np.flatnonzero(ids.counts[:-1])
        return cls(column, ids.values[used], np.bincount(ids.codes, weights, len(ids.counts))[used], beside)

    def __add__(self, other: "People") -> "People":
        ids, positions = union(self.ids, other.ids)
        weights = np.bincount(np.concatenate(positions), np.concatenate([self.weights, other.weights]))
        return People(self.column, ids, weights, self.beside)

    def numbers(self, table: Table) -> Array:
        """Each row's person. Those with an id are numbered in its order, and the others after them."""
        ids = _ids(table, self.column, self.beside)
        alone = len(self.ids) + table.first_row + np.arange(table.rows)
        return np.where(ids.missing, alone, ids.spread(self.ids.searchsorted(ids.values), 0))

    def weight_beside(self, numbers: Array, weights: Array) -> Array:
        """For each row of these ``numbers`` and ``weights``, the weight of all rows of its person."""
        known = numbers < len(self.ids)
        return np.where(known, np.append(self.weights, 0)[np.minimum(numbers, len(self.ids))], weights)

    def held_out(self, numbers: Array, seed: int) -> Mask:
        """Of the rows with these ``numbers``, those of about half of the people."""
        drawn = np.random.default_rng(seed).random(numbers.max(initial=0) + 1) < 0.5
        return np.asarray(drawn[numbers])

    def also_in(self, table: Table, other: Table) -> Mask:
        """The rows whose id is on some row of ``other``."""
        theirs = self.numbers(other)
        return np.isin(self.numbers(table), theirs[theirs < len(self.ids)])


def _ids(table: Table, column: str, beside: tuple[str, ...]) -> Column:
    if not beside:
        return table[column]
    return Column.of(column, "number", table.select([column, *beside]).row_hashes())


@dataclass(frozen=True)
class Attribute:
    """A protected column and its groups: the bands in order, then the values."""

    column: str
    parts: tuple[Membership, ...]

    @property
    def cuts(self) -> tuple[str, ...]:
        edges = (edge for part in self.parts for edge in (part.low, part.high) if edge is not None)
        return tuple(dict.fromkeys(map(as_text, edges)))

    def labels(self, table: Table) -> Array:
        """Each row's position in ``parts``, or ``len(parts)`` where it belongs to none."""
        column = table[self.column]
        by_value = narrow(np.full(len(column.values), len(self.parts)), len(self.parts))
        for position, part in enumerate(self.parts):
            by_value[part.holds_for(column)] = position
        return column.spread(by_value, len(self.parts))


@dataclass(frozen=True)
class Target:
    """Groups that share no row: those of one protected column, or of a combination under --intersect."""

    attributes: tuple[Attribute, ...]
    groups: tuple[Group, ...]

    @classmethod
    def of(cls, attribute: Attribute) -> "Target":
        return cls((attribute,), tuple(Group((part,)) for part in attribute.parts))

    @property
    def name(self) -> str:
        return self.groups[0].protected

    def labels(self, table: Table) -> Array:
        """Each row's position in ``groups``, or ``len(groups)`` where its protected value is missing."""
        labels = [attribute.labels(table) for attribute in self.attributes]
        if len(labels) == 1:
            return labels[0]
        left_out = len(self.groups)
        lookup = narrow(np.full([len(a.parts) + 1 for a in self.attributes], left_out), left_out)
        for position, group in enumerate(self.groups):
            lookup[tuple(a.parts.index(p) for a, p in zip(self.attributes, group.parts, strict=True))] = (
                position
            )
        return np.asarray(lookup[tuple(labels)])


@dataclass(frozen=True)
class Chances(Target):
    """Groups of which each row has a chance. ``attributes`` has the column of true groups, if any."""

    columns: tuple[tuple[str, ...], ...]
    """Those that hold each group's chance. The rest, beside a single group, have none."""
    places: tuple[int, ...]
    """The position in ``groups`` of each true group."""
    whole: float = 1
    """100 where a single column holds percents."""
    is_certain: bool = False
    """No row leaves its group open, so the groups are counted as those of a column are."""

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(name for names in self.columns for name in names)

    def given(self, table: Table) -> Array:
        """By row and group. All are 0 in a row whose chances are missing, or do not add up."""
        cells = np.zeros((table.rows, len(self.groups)))
        for at, names in enumerate(self.columns):
            for column in map(table.__getitem__, names):
                cells[:, at] += column.spread(column.values.astype(float).clip(-1, 1000), np.nan) / self.whole
        if not self.columns[1]:
            cells[:, 1] = 1 - cells[:, 0]
        totals = cells.sum(axis=1, keepdims=True)
        adds_up = np.minimum(abs(totals - 1), abs(totals / 100 - 1)) <= _ROUNDING
        usable = adds_up & (cells >= -1e-6).all(axis=1, keepdims=True)
        return np.where(usable, cells.clip(0) / np.where(usable, totals, 1), 0)

    def known(self, table: Table) -> Array:
        """Each row's true group, or ``len(groups)``."""
        labels = self.attributes[0].labels(table) if self.attributes else np.zeros(table.rows, int)
        return np.array([*self.places, len(self.groups)]).take(labels)

    def of_rows(self, table: Table) -> Array:
        """``given``, and a last group. A row without chances is surely in its true group, or in that one."""
        chances = np.pad(self.given(table), ((0, 0), (0, 1)))
        lacking = ~chances.any(axis=1)
        chances[lacking, self.known(table)[lacking]] = 1
        return chances

    def likeliest(self, table: Table) -> Array:
        known = self.known(table)
        return np.where(known < len(self.groups), known, self.of_rows(table).argmax(axis=1))

    def labels(self, table: Table) -> Array:
        return narrow(self.likeliest(table) if self.is_certain else self.known(table), len(self.groups))


@dataclass(frozen=True)
class Roles:
    """All names are the table's own spellings. ``label`` and ``prediction`` are never candidates."""

    targets: tuple[Target, ...]
    candidates: tuple[str, ...]
    label: str | None = None
    prediction: str | None = None
    weight: str | None = None
    weight_totals: tuple[float, float] = (1.0, 1.0)
    """The sum of the weights and the sum of their squares."""
    people: People | None = None
    """Who the rows belong to, under --id."""
    related: tuple[str, ...] = ()
    """The candidates in related tables, and each such table as a whole. Rules reach them through formulas."""
    controls: tuple[str, ...] = ()
    """Outcomes are adjusted for these. They stay candidates, since a control may be a proxy."""
    by: Attribute | None = None
    """The segments in which outcomes are compared too."""
    chances: tuple[Chances, ...] = ()
    """From --probabilities. Such an attribute is among ``targets`` only where some rows have its group."""
    derived: Mapping[str, Formula] = field(default_factory=dict, hash=False)
    """The table's columns that are formulas, by name. One that never varies is no candidate."""

    @property
    def compared(self) -> tuple[Target, ...]:
        """The targets by which outcomes are compared."""
        return tuple({target.name: target for target in (*self.targets, *self.chances)}.values())

    @property
    def group_columns(self) -> tuple[str, ...]:
        """The protected columns, and those of chances."""
        return (*self.protected, *(name for target in self.chances for name in target.sources))

    @cached_property
    def formulas(self) -> tuple[Formula, ...]:
        """The candidates that are formulas."""
        return tuple(self.derived[name] for name in self.candidates if name in self.derived)

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The user's own columns that the candidates are, or are derived from."""
        return self.sources_of(self.candidates)

    def sources_of(self, names: Collection[str]) -> tuple[str, ...]:
        return sources_of(names, (self.derived[name] for name in names if name in self.derived))

    def with_formulas(self, formulas: Sequence[Formula], constant: Collection[str] = ()) -> "Roles":
        derived = {formula.name: formula for formula in formulas}
        candidates = (*self.candidates, *(name for name in derived if name not in constant))
        return replace(self, candidates=candidates, derived={**self.derived, **derived})

    @property
    def protected(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(a.column for target in self.targets for a in target.attributes))

    @property
    def groups(self) -> tuple[Group, ...]:
        return tuple(group for target in self.targets for group in target.groups)

    def person_of_each(self, table: Table) -> Array:
        """Without --id, every row is a person."""
        return table.first_row + np.arange(table.rows) if self.people is None else self.people.numbers(table)

    def weight_of_each(self, table: Table) -> Array:
        weights = self.weights(table)
        return np.ones(table.rows) if weights is None else weights

    def weights(self, table: Table) -> Array | None:
        if self.weight is None:
            return None
        column = table[self.weight]
        weights = column.numbers if column.kind == "number" else None
        if weights is None or not np.all(np.isfinite(weights) & (weights >= 0)):
            raise InputError(f"--weight {self.weight!r} must hold a number of 0 or more in every row.")
        return weights
