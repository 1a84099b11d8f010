"""Starts and ends of codes and names: ``{first 2 of zip}``, ``{last word of name}``, ``{domain of email}``.

All are in lower case.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import pyarrow.compute as pc

from auditor.language.formulas.one_column import OnOneColumn, as_arrow, casefolded
from auditor.language.formulas.splitting import letters_of
from auditor.language.literal import quote
from auditor.language.prolog import Variables
from auditor.language.tokens import Tokens
from auditor.reading.cells import Arrow
from auditor.table.column import Column
from auditor.table.table import Table

ENDS = ("first", "last")


class Piece(OnOneColumn):
    takes = ("text", "number")
    """Codes without a letter or a leading zero are read as numbers."""
    searched = ("starts", "ends")
    kind = "text"

    @property
    @abstractmethod
    def term(self) -> str:
        """How ``cell_piece/3`` knows it."""

    @abstractmethod
    def cut(self, cells: Arrow) -> Arrow:
        """Each cell's piece, or null."""

    def derive(self, part: Table) -> Column:
        source = self.source(part)
        return self.by_text(source, casefolded(self.cut(as_arrow(source))))

    def goals(self, variables: Variables) -> list[str]:
        looked_up = variables.look_up(self.column)
        return [*looked_up, f"cell_piece({variables[self.column]}, {self.term}, {variables.new(self.name)})"]


@dataclass(frozen=True)
class Characters(Piece):
    """A shorter cell is taken whole."""

    end: str
    count: int

    @classmethod
    def read(cls, tokens: Tokens) -> Self | None:
        for end in ENDS:
            for count in range(1, 21):
                if tokens.accept(end, str(count), "of"):
                    return cls(tokens.name(), end, count)
        return None

    @property
    def text(self) -> str:
        return f"{self.end} {self.count} of {quote(self.column)}"

    @property
    def phrase(self) -> str:
        if self.count == 1:
            return f"the {self.end} character of {self.column}"
        return f"the {self.count}-character {'start' if self.end == 'first' else 'ending'} of {self.column}"

    @property
    def term(self) -> str:
        return f"{self.end}({self.count})"

    def cut(self, cells: Arrow) -> Arrow:
        span = (0, self.count) if self.end == "first" else (-self.count,)
        return pc.utf8_slice_codeunits(cells, *span)


@dataclass(frozen=True)
class OuterWord(Piece):
    end: str

    @classmethod
    def read(cls, tokens: Tokens) -> Self | None:
        return next((cls(tokens.name(), end) for end in ENDS if tokens.accept(end, "word", "of")), None)

    @property
    def text(self) -> str:
        return f"{self.end} word of {quote(self.column)}"

    @property
    def phrase(self) -> str:
        return f"the {self.end} word of {self.column}"

    @property
    def term(self) -> str:
        return f"{self.end}(word)"

    def cut(self, cells: Arrow) -> Arrow:
        letter = letters_of(cells)
        after = "" if self.end == "first" else f"[^{letter}]*$"
        return _extracted(cells, f"(?P<piece>[{letter}]+){after}")


@dataclass(frozen=True)
class Domain(Piece):
    """What follows the last @."""

    term = "domain"

    @classmethod
    def read(cls, tokens: Tokens) -> Self | None:
        return cls(tokens.name()) if tokens.accept("domain", "of") else None

    @property
    def text(self) -> str:
        return f"domain of {quote(self.column)}"

    @property
    def phrase(self) -> str:
        return f"the domain of {self.column}"

    def cut(self, cells: Arrow) -> Arrow:
        return _extracted(cells, r"@(?P<piece>[^@]+)$")


def _extracted(cells: Arrow, pattern: str) -> Arrow:
    return pc.struct_field(pc.extract_regex(cells, pattern), 0)
