"""Derived columns that say themselves.

A formula's name is its definition in braces, as in ``{weekday of opened}``. So a condition on it is a
``Condition`` like any other, whose ``column`` is that name, and rule text, JSON and every engine carry
nothing else. A name is read only where it comes from outside: in a condition, a table's header, a model's
inputs or a saved record. From there on, conditions, rules, roles and computed columns hand out the formula.

To add a kind:

1. Write a frozen dataclass in ``formulas/``, a ``Formula`` or, if it says yes or no, a ``Question``, and list
   it in ``language/__init__.py``. Rules on it then parse, print, select rows, reopen and can be checked.
2. Put the predicates that its ``goals`` call in a file in ``prolog/``, and import that in ``cells.pl``.
3. If its name holds cells, define ``quoted``, ``map_quoted`` and ``rows_with_quoted``. The HTML report then
   masks the rare ones, wherever in the record the name stands.
4. To have it searched, return it from ``deriving.choose``. It is then a candidate for every
   engine, for leakage and for scorecards. That choice must not depend on who is in which group. Rules on
   formulas have a part of alpha to themselves (``evidence/space.py``), and compete for a place among the
   findings with the other rules on their ``sources`` (``evidence/validate.py``).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np

from auditor.errors import InputError
from auditor.language.prolog import Variables
from auditor.language.tokens import Tokens
from auditor.table.column import Column, Kind, Mask
from auditor.table.table import Table

NO, YES = "False", "True"
KINDS: list[type["Formula"]] = []
"""In the order in which they are tried. They are built on this module, so the package lists them."""


class Formula(ABC):
    """A ``Derivation`` that can be written, read, spoken and proved."""

    libraries: ClassVar[tuple[str, ...]] = ()
    """The files in ``prolog/`` that its goals need."""

    @classmethod
    @abstractmethod
    def read(cls, tokens: Tokens) -> Self | None:
        """What ``text`` wrote, or None for another kind. Either way it may take tokens."""

    @property
    @abstractmethod
    def text(self) -> str:
        """What stands between the braces."""

    @property
    @abstractmethod
    def phrase(self) -> str:
        """In plain words, as in "the weekday of opened"."""

    @property
    @abstractmethod
    def kind(self) -> Kind: ...

    @property
    @abstractmethod
    def sources(self) -> tuple[str, ...]:
        """The user's own columns behind it. Findings and the drop name these."""

    @abstractmethod
    def bound(self, kinds: Mapping[str, Kind]) -> Self:
        """With a table's spelling of its sources, or an InputError if their kinds do not suit it."""

    @abstractmethod
    def derive(self, part: Table) -> Column:
        """The column for these rows. A row's cell must not depend on how the table is split into parts."""

    @abstractmethod
    def goals(self, variables: Variables) -> list[str]:
        """Prolog goals that work it out for a bound ``Row``, from the ``facts``.

        They bind ``variables.new(self.name)``, and fail where the cell is missing.
        """

    def compute(self, part: Table) -> Column:
        return replace(self.derive(part), formula=self)

    @property
    def name(self) -> str:
        return f"{{{self.text}}}"

    @property
    def short_name(self) -> str:
        """For a table, where a long name would not fit. It need not read back."""
        return self.name

    @property
    def searched(self) -> tuple[str, ...]:
        """What is searched when it is, as in "parts of dates"."""
        return ("formulas",)

    @property
    def description(self) -> str:
        return " and ".join(self.searched)

    @property
    def facts(self) -> tuple[str, ...]:
        """The columns whose cells Prolog is given."""
        return self.sources

    @property
    def quoted(self) -> tuple[str, ...]:
        """The cells, or pieces of cells, that its name holds."""
        return ()

    def map_quoted(self, change: Callable[[str], str]) -> Self:
        return self

    def rows_with_quoted(self, part: Table) -> list[int]:
        """For each of ``quoted``, how many of these rows have it."""
        return []


class Question(Formula):
    """A formula that is True or False in every row. Its ``goals`` bind no result: they succeed for True.

    In a rule it stands alone, or after ``not``. Its ``phrase`` is a statement, such as "bio has the word x".
    """

    kind = "text"

    @property
    @abstractmethod
    def denial(self) -> str:
        """The opposite of ``phrase``."""

    @abstractmethod
    def holds(self, part: Table) -> Mask: ...

    def derive(self, part: Table) -> Column:
        return Column(self.name, "text", np.array([NO, YES], dtype=object), self.holds(part).view(np.uint8))


def read_name(tokens: Tokens) -> str:
    """The name of a column or of a formula."""
    if not tokens.at("{"):
        return tokens.name()
    formula = _read(tokens)
    if formula is None:
        tokens.fail("a formula such as {weekday of opened}")
    return formula.name


def _read(tokens: Tokens) -> Formula | None:
    """It takes no token unless it finds a formula."""
    start = list(tokens.tokens)
    for kind in KINDS:
        with suppress(InputError):
            if tokens.accept("{") and (formula := kind.read(tokens)) and tokens.accept("}"):
                return formula
        tokens.tokens = list(start)
    return None


@lru_cache(maxsize=1 << 12)
def formula_of(name: str) -> Formula | None:
    """None for a column of the user's own, which may have braces in its name too."""
    with suppress(InputError):
        formula = _read(Tokens(name)) if name.startswith("{") else None
        return formula if formula and formula.name == name else None
    return None


def formulas_among(names: Iterable[str]) -> list[Formula]:
    return [formula for formula in map(formula_of, dict.fromkeys(names)) if formula]


def sources_of(names: Iterable[str], formulas: Iterable[Formula]) -> tuple[str, ...]:
    """The user's own columns, in order, that these are or that those of the ``formulas`` are derived from."""
    behind = {formula.name: formula.sources for formula in formulas}
    return tuple(sorted({source for name in names for source in behind.get(name, [name])}))


def with_formulas(table: Table, formulas: Iterable[Formula]) -> Table:
    """The table with a column for each of these that it lacks."""
    added = {one.name: one.compute(table) for one in dict.fromkeys(formulas) if one.name not in table.columns}
    return replace(table, columns={**table.columns, **added})
