"""Parts of dates and times: ``{weekday of opened}``, ``{month of opened}`` and ``{hour of opened}``."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from auditor.language.formulas.one_column import OnOneColumn, texts
from auditor.language.literal import quote
from auditor.language.prolog import Variables
from auditor.language.tokens import Tokens
from auditor.table.column import Column, Kind
from auditor.table.table import Table

PARTS = ("weekday", "month", "hour")
# NumPy counts days from 1 January 1970, a Thursday.
_WEEKDAYS = texts(["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"])


@dataclass(frozen=True)
class DatePart(OnOneColumn):
    """Months run from 1 and hours from 0. A time with a zone is taken in UTC, as it was read."""

    part: str

    takes = ("date",)
    description = "parts of dates"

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

    def compute(self, part: Table) -> Column:
        source = self.source(part)
        unit, cycle = {"weekday": ("D", 7), "month": ("M", 12), "hour": ("h", 24)}[self.part]
        numbers = source.values.astype(f"M8[{unit}]").astype(np.int64) % cycle
        # Coded as numbers first, since sorting a text for each date is slow.
        column = self.by_value(source, numbers + 1 if self.part == "month" else numbers)
        return self.by_value(column, _WEEKDAYS[column.values]) if self.part == "weekday" else column

    def goals(self, variables: Variables) -> list[str]:
        looked_up = variables.look_up(self.column)
        return [*looked_up, f"cell_date({variables[self.column]}, {self.part}, {variables.new(self.name)})"]
