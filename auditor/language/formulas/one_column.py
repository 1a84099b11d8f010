"""What the formulas on a single column have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from auditor.errors import InputError
from auditor.language.formula import Formula
from auditor.table.column import Array, Column, Kind, narrow
from auditor.table.table import Table, resolve

_HOLDS = {"text": "text", "number": "numbers", "date": "dates"}


@dataclass(frozen=True)
class OnOneColumn(Formula):
    column: str

    libraries = ("inside_cells.pl",)
    takes: ClassVar[tuple[Kind, ...]]

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.column,)

    def bound(self, kinds: Mapping[str, Kind]) -> Self:
        column = resolve(self.column, kinds)
        require_kind(self, column, kinds[column], self.takes)
        return replace(self, column=column)

    def source(self, part: Table) -> Column:
        column = part[self.column]
        if len(column.values):
            require_kind(self, column.name, column.kind, self.takes)
        return column

    def by_value(self, source: Column, cells: Array, missing: Array | None = None) -> Column:
        """The column that has ``cells[i]`` wherever the source has its value ``i``."""
        distinct = Column.of(self.name, self.kind, cells, missing)
        size = len(distinct.values)
        return replace(distinct, codes=source.spread(narrow(distinct.codes, size), size))


def require_kind(formula: Formula, column: str, kind: Kind, takes: Sequence[Kind]) -> None:
    if kind not in takes:
        wanted = " or ".join(_HOLDS[own] for own in takes)
        raise InputError(f"{formula.name} needs {wanted}, and {column!r} holds {_HOLDS[kind]}.")


def texts(cells: Sequence[str]) -> Array:
    return np.array(cells, dtype=object)
