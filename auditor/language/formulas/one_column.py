"""Formulas on one column: ``{weekday of opened}``, ``{number in pay}``, and how a cell was written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.errors import InputError
from auditor.language.formula import Formula
from auditor.language.literal import as_text, quote
from auditor.language.prolog import Variables
from auditor.language.tokens import Tokens
from auditor.reading.cells import Arrow, any_match, flags, matches
from auditor.reading.column_types.spelling import is_ascii, rank
from auditor.table.column import HOLDS, Array, Column, Kind, narrow, to_value
from auditor.table.dataset import compact_column
from auditor.table.table import Table, resolve

PARTS = ("weekday", "month", "hour")
# NumPy counts days from 1 January 1970, a Thursday.
_WEEKDAYS = np.array(["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"], object)
_AROUND = " $€£¥₹%"
_UNIT = " [A-Za-z]+"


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
        wanted = " or ".join(HOLDS[taken] for taken in takes)
        raise InputError(f"{formula.name} needs {wanted}, and {column!r} holds {HOLDS[kind]}.")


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


@dataclass(frozen=True)
class DatePart(OnOneColumn):
    """Months run from 1 and hours from 0. A time with a zone is taken in UTC, as it was read."""

    part: str

    takes = ("date",)
    searched = ("parts of dates",)

    @classmethod
    def read(cls, tokens: Tokens) -> Self | None:
        return next((cls(tokens.name(), part) for part in PARTS if tokens.accept(part, "of")), None)

    @property
    def text(self) -> str:
        return f"{self.part} of {quote(self.column)}"

    @property
    def phrase(self) -> str:
        return f"the {self.part} of {self.column}"

    @property
    def kind(self) -> Kind:
        return "text" if self.part == "weekday" else "number"

    def derive(self, part: Table) -> Column:
        source = self.source(part)
        unit, cycle = {"weekday": ("D", 7), "month": ("M", 12), "hour": ("h", 24)}[self.part]
        numbers = source.values.astype(f"M8[{unit}]").astype(np.int64) % cycle
        # Coded as numbers first, since sorting a text for each date is slow.
        column = self.by_value(source, numbers + 1 if self.part == "month" else numbers)
        return self.by_value(column, _WEEKDAYS[column.values]) if self.part == "weekday" else column

    def goals(self, variables: Variables) -> list[str]:
        looked_up = variables.look_up(self.column)
        return [*looked_up, f"cell_date({variables[self.column]}, {self.part}, {variables.new(self.name)})"]


@dataclass(frozen=True)
class NumberIn(OnOneColumn):
    """It is missing where a cell is no number. ``comma`` says that the decimal mark is one."""

    comma: bool = False

    takes = ("text", "number")
    searched = ("numbers",)
    kind = "number"

    @classmethod
    def read(cls, tokens: Tokens) -> Self | None:
        if not tokens.accept("number", "in"):
            return None
        return cls(tokens.name(before=("with",)), tokens.accept("with", "decimal", "comma"))

    @property
    def text(self) -> str:
        return f"number in {quote(self.column)}" + (" with decimal comma" if self.comma else "")

    @property
    def phrase(self) -> str:
        return f"the number in {self.column}"

    def derive(self, part: Table) -> Column:
        source = self.source(part)
        numbers = source.values if source.kind == "number" else self.parse(as_arrow(source))
        return self.by_value(source, numbers, np.isnan(numbers))

    def parse(self, cells: Arrow) -> Array:
        """NaN for a cell that is no number. A float holds no more than 15 digits exactly."""
        mark, group = ",." if self.comma else ".,"
        numbers = np.full(len(cells), np.nan)
        if not any_match(cells, r"\d"):
            return numbers
        cells = pc.utf8_trim(cells, _AROUND)
        whole, fraction = rf"\d{{1,15}}|\d{{1,3}}([{group} ']\d{{3}}){{1,4}}", rf"[{mark}]\d+"
        fits = matches(cells, rf"^[+-]?(({whole})({fraction})?|{fraction})([eE][+-]?\d\d?)?({_UNIT})?$")
        plain = pc.replace_substring_regex(cells.filter(fits), f"{_UNIT}$|[{group} '+]", "")
        numbers[fits] = pc.replace_substring(plain, mark, ".").cast(pa.float64()).to_numpy() + 0.0
        return numbers

    def goals(self, variables: Variables) -> list[str]:
        looked_up, mark = variables.look_up(self.column), "comma" if self.comma else "point"
        return [*looked_up, f"cell_number({variables[self.column]}, {mark}, {variables.new(self.name)})"]


class Written(OnOneColumn):
    """No typed cell shows it, so Prolog is given its values as facts."""

    words: ClassVar[tuple[str, str]]
    unwritten: ClassVar[str] = "none"
    """Its value where the cell said nothing more."""
    of_gaps: ClassVar[bool] = False
    """It is defined for the missing cells, and not for the others."""

    libraries = ()
    kind = "text"
    searched = ("written forms",)

    @classmethod
    def read(cls, tokens: Tokens) -> Self | None:
        return cls(tokens.name()) if tokens.accept(*cls.words) else None

    @property
    def text(self) -> str:
        return " ".join([*self.words, quote(self.column)])

    @property
    def phrase(self) -> str:
        return " ".join(["the", *self.words, self.column])

    def derive(self, part: Table) -> Column:
        source = self.source(part)
        written = source.as_written
        values, positions = np.unique(texts([*written.values, self.unwritten]), return_inverse=True)
        codes = narrow(positions, len(values)).take(written.codes)
        codes[source.missing != self.of_gaps] = len(values)
        return compact_column(Column(self.name, "text", values, codes))

    @property
    def facts(self) -> tuple[str, ...]:
        return (self.name,)

    def goals(self, variables: Variables) -> list[str]:
        return variables.look_up(self.name)


@dataclass(frozen=True)
class TextIn(Written):
    """What stood in a cell that was read as missing."""

    words = ("text", "in")
    unwritten = "blank"
    of_gaps = True
    takes = ("text", "number", "date")


@dataclass(frozen=True)
class UnitOf(Written):
    """A number's currency or percent sign."""

    words = ("unit", "of")
    takes = ("number",)


@dataclass(frozen=True)
class CaseOf(Written):
    """Whether text was in upper, lower or mixed case, where reading merged such spellings."""

    words = ("case", "of")
    takes = ("text",)


@dataclass(frozen=True)
class ZoneOf(Written):
    """A time's offset from UTC."""

    words = ("zone", "of")
    takes = ("date",)

    @property
    def phrase(self) -> str:
        return f"the time zone of {self.column}"
