"""What the formulas on a single column have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.errors import InputError
from auditor.language.formula import Formula
from auditor.language.literal import as_text
from auditor.reading.cells import Arrow, flags
from auditor.reading.column_types.spelling import is_ascii, rank
from auditor.table.column import Array, Column, Kind, narrow, to_value
from auditor.table.table import Table, resolve

_HOLDS = {"text": "text", "number": "numbers", "date": "dates"}


@dataclass(frozen=True)
class OnOneColumn(Formula):
    column: str

    libraries: ClassVar[tuple[str, ...]] = ("inside_cells.pl",)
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

    def by_text(self, source: Column, cells: Arrow) -> Column:
        """``by_value`` for Arrow text, in which a null is missing."""
        values, positions = rank(cells.drop_null())
        codes = narrow(np.full(len(cells), len(values)), len(values))
        codes[flags(cells.is_valid())] = positions
        return Column(
            self.name, "text", values.to_numpy(zero_copy_only=False), source.spread(codes, len(values))
        )


def require_kind(formula: Formula, column: str, kind: Kind, takes: Sequence[Kind]) -> None:
    if kind not in takes:
        wanted = " or ".join(_HOLDS[taken] for taken in takes)
        raise InputError(f"{formula.name} needs {wanted}, and {column!r} holds {_HOLDS[kind]}.")


def texts(cells: Sequence[str]) -> Array:
    return np.array(cells, dtype=object)


def as_arrow(column: Column) -> Arrow:
    """A column's values as text."""
    if column.values.dtype.kind in "iu":
        return pa.array(column.values).cast(pa.large_string())
    values = column.values if column.kind == "text" else [as_text(to_value(value)) for value in column.values]
    return pa.array(values, pa.large_string())


def casefolded(cells: Arrow) -> Arrow:
    if is_ascii(cells.drop_null()):
        return pc.ascii_lower(cells)
    # Arrow can only lower, which tells a final sigma from another.
    coded = pc.dictionary_encode(cells)
    return pa.array([cell.casefold() for cell in coded.dictionary.to_pylist()], cells.type).take(
        coded.indices
    )
