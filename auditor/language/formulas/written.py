"""How a cell was written: ``{text in hours}``, ``{unit of pay}``, ``{zone of login}``, ``{case of job}``."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from auditor.language.formulas.one_column import OnOneColumn, texts
from auditor.language.literal import quote
from auditor.language.prolog import Variables
from auditor.language.tokens import Tokens
from auditor.table.column import Column, Kind, narrow
from auditor.table.dataset import compact_column
from auditor.table.table import Table


class Written(OnOneColumn):
    """No typed cell shows it, so Prolog is given its values as facts."""

    words: ClassVar[tuple[str, str]]
    unwritten: ClassVar[str] = "none"
    """Its value where the cell said nothing more."""
    of_gaps: ClassVar[bool] = False
    """It is defined for the missing cells, and not for the others."""

    libraries = ()
    description = "written forms"

    @classmethod
    def read(cls, tokens: Tokens) -> Self | None:
        return cls(tokens.name()) if tokens.accept(*cls.words) else None

    @property
    def text(self) -> str:
        return " ".join([*self.words, quote(self.column)])

    @property
    def phrase(self) -> str:
        return " ".join(["the", *self.words, self.column])

    @property
    def kind(self) -> Kind:
        return "text"

    def compute(self, part: Table) -> Column:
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
