"""The difference, ratio and sum of two columns of numbers: ``{retired - born}``, ``{debt / income}``."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auditor.language.formula import Formula
from auditor.language.formulas.one_column import require_kind
from auditor.language.literal import quote
from auditor.language.prolog import Variables, term
from auditor.language.tokens import Tokens
from auditor.table.column import Array, Column, Kind
from auditor.table.table import Table, resolve

SIGNS = {"-": ("minus", np.subtract), "/": ("divided by", np.divide), "+": ("plus", np.add)}


@dataclass(frozen=True)
class Arithmetic(Formula):
    """It is missing where either cell is, or where the result is not finite."""

    left: str
    sign: str
    right: str

    libraries = ("inside_cells.pl",)
    kind = "number"
    searched = ("arithmetic",)

    @classmethod
    def read(cls, tokens: Tokens) -> Self | None:
        left = tokens.name(before=tuple(SIGNS))
        return cls(left, tokens.expect(*SIGNS), tokens.name())

    @property
    def text(self) -> str:
        return f"{quote(self.left)} {self.sign} {quote(self.right)}"

    @property
    def phrase(self) -> str:
        return f"{self.left} {SIGNS[self.sign][0]} {self.right}"

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.left, self.right)

    def bound(self, kinds: Mapping[str, Kind]) -> Self:
        left, right = (resolve(name, kinds) for name in self.sources)
        for name in (left, right):
            require_kind(self, name, kinds[name], ["number"])
        return replace(self, left=left, right=right)

    def derive(self, part: Table) -> Column:
        columns = [part[name] for name in self.sources]
        for column in columns:
            if len(column.values):
                require_kind(self, column.name, column.kind, ["number"])
        cells = self.of(*(column.numbers for column in columns))
        return Column.of(self.name, "number", cells, np.isnan(cells))

    def of(self, left: Array, right: Array) -> Array:
        """Rounded to nine decimals, so that 0.3 - 0.1 is 0.2."""
        with np.errstate(all="ignore"):
            result = np.floor(SIGNS[self.sign][1](left, right) * 1e9 + 0.5) / 1e9
        return np.where(np.isfinite(result) & np.isfinite(right), result, np.nan)

    def goals(self, variables: Variables) -> list[str]:
        looked_up = variables.look_up(*self.sources)
        left, right = (variables[name] for name in self.sources)
        return [
            *looked_up,
            f"cell_arithmetic({left}, {term(self.sign)}, {right}, {variables.new(self.name)})",
        ]
