"""The numbers in a column that is read as text: ``{number in pay}``."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.language.formulas.one_column import OnOneColumn, as_arrow
from auditor.language.literal import quote
from auditor.language.prolog import Variables
from auditor.language.tokens import Tokens
from auditor.reading.cells import Arrow, any_match, matches
from auditor.table.column import Array, Column, Kind
from auditor.table.table import Table

_AROUND = " $€£¥₹%"
_UNIT = " [A-Za-z]+"


@dataclass(frozen=True)
class NumberIn(OnOneColumn):
    """It is missing where a cell is no number. ``comma`` says that the decimal mark is one."""

    comma: bool = False

    takes = ("text", "number")
    description = "numbers"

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

    @property
    def kind(self) -> Kind:
        return "number"

    def compute(self, part: Table) -> Column:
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
