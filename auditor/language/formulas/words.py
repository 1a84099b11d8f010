"""Words of a text and options of a list: ``{bio has word nurse}``, ``{clubs has option in {chess, go}}``."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, get_args

from auditor.errors import InputError
from auditor.language.formula import Question
from auditor.language.formulas.one_column import OnOneColumn, texts
from auditor.language.formulas.splitting import Unit, index_of
from auditor.language.literal import quote
from auditor.language.prolog import Variables, listed, term
from auditor.language.tokens import Tokens
from auditor.table.column import Column, Kind, Mask
from auditor.table.table import Table
from auditor.wording import series

_LISTED_IN_FULL, _NAMED = 6, 4


@dataclass(frozen=True)
class Has(OnOneColumn, Question):
    """Whether a cell holds any of the ``items``, whatever its case. A missing cell holds none.

    A few items are sorted. Many keep their order, since only the first of them are named in a sentence.
    """

    unit: Unit
    items: tuple[str, ...]

    takes = ("text", "number")

    def __post_init__(self) -> None:
        items = list(dict.fromkeys(item.casefold() for item in self.items))
        object.__setattr__(self, "items", tuple(items if len(items) > _LISTED_IN_FULL else sorted(items)))

    @classmethod
    def read(cls, tokens: Tokens) -> Self | None:
        column = tokens.name(before=("has",))
        unit = next((unit for unit in get_args(Unit) if tokens.accept("has", unit)), None)
        if unit is None:
            return None
        if not tokens.accept("in", "{"):
            return cls(column, unit, (tokens.name(),))
        items = [tokens.name()]
        while tokens.accept(","):
            items.append(tokens.name())
        return cls(column, unit, tuple(items)) if tokens.accept("}") else None

    @property
    def text(self) -> str:
        items = ", ".join(map(quote, self.items))
        return f"{quote(self.column)} has {self.unit} " + (f"in {{{items}}}" if self.items[1:] else items)

    @property
    def short_name(self) -> str:
        if len(self.items) <= _LISTED_IN_FULL:
            return self.name
        return f"{{{quote(self.column)} has {self.unit} in {{{series(self._first_few)}}}}}"

    @property
    def phrase(self) -> str:
        return f"{self.column} has {self._items_in_words}"

    @property
    def denial(self) -> str:
        return f"{self.column} does not have {self._items_in_words}"

    @property
    def _items_in_words(self) -> str:
        return f"the {self.unit} {series(self._first_few, 'or')}"

    @property
    def _first_few(self) -> list[str]:
        if len(self.items) <= _LISTED_IN_FULL:
            return list(self.items)
        return [*self.items[:_NAMED], f"{len(self.items) - _NAMED:,} more"]

    @property
    def searched(self) -> tuple[str, ...]:
        return (f"{self.unit}s",)

    def bound(self, kinds: Mapping[str, Kind]) -> Self:
        """What no cell could ever have is refused, or the rule would seem to reveal nothing."""
        possible = self._split(self.items)
        if wrong := next((item for item in self.items if item not in possible), None):
            parts = series(list(map(quote, self._split([wrong])))) or "nothing"
            raise InputError(f"{wrong!r} is not one {self.unit}: a cell that says so has {parts}.")
        return super().bound(kinds)

    def _split(self, cells: Sequence[str]) -> dict[str, None]:
        return dict.fromkeys(
            index_of(Column.of(self.column, "text", texts(cells)), self.unit).items.to_pylist()
        )

    def holds(self, part: Table) -> Mask:
        source = self.source(part)
        return source.spread(index_of(source, self.unit).having(self.items), False)

    def goals(self, variables: Variables) -> list[str]:
        looked_up = variables.look_up(self.column)
        return [
            *looked_up,
            f"cell_has({variables[self.column]}, {self.unit}, {listed(map(term, self.items))})",
        ]

    @property
    def quoted(self) -> tuple[str, ...]:
        return self.items

    def map_quoted(self, change: Callable[[str], str]) -> Self:
        return replace(self, items=tuple(map(change, self.items)))

    def rows_with_quoted(self, part: Table) -> list[int]:
        source = self.source(part)
        return list(source.counts[:-1] @ index_of(source, self.unit).of(self.items))
