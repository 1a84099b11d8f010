"""The part that each column plays in an audit, and the groups of the protected ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.errors import InputError
from auditor.evidence.people import People
from auditor.language.formula import Formula, formulas_among, sources_of
from auditor.language.group import Group, Membership
from auditor.language.literal import as_text
from auditor.table.column import Array, narrow
from auditor.table.table import Table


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

    @cached_property
    def formulas(self) -> tuple[Formula, ...]:
        """The candidates that are formulas."""
        return tuple(formulas_among(self.candidates))

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The user's own columns that the candidates are, or are derived from."""
        return sources_of(self.candidates)

    @property
    def protected(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(a.column for target in self.targets for a in target.attributes))

    @property
    def groups(self) -> tuple[Group, ...]:
        return tuple(group for target in self.targets for group in target.groups)

    def weights(self, table: Table) -> Array | None:
        if self.weight is None:
            return None
        column = table[self.weight]
        weights = column.spread(column.values.astype(float), np.nan) if column.kind == "number" else None
        if weights is None or not np.all(np.isfinite(weights) & (weights >= 0)):
            raise InputError(f"--weight {self.weight!r} must hold a number of 0 or more in every row.")
        return weights
