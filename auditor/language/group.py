"""The head of a rule: which people it is about."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditor.language.condition import Condition
from auditor.language.literal import among, as_text, held_as, literal, places_on_scale, quote
from auditor.language.prolog import atom, cell, is_predicate, listed, term
from auditor.language.tokens import Tokens
from auditor.table.column import Column, Kind, Mask, Value
from auditor.table.table import Table
from auditor.wording import series

_FIELDS = {"=": "value", ">=": "low", "<": "high"}


@dataclass(frozen=True)
class Membership:
    """One protected column has ``value`` or, where that is None, lies in the band ``low <= x < high``.

    For pooled groups, ``value`` is a tuple of their values. In text, a band holds the numbers or dates
    that stand among its words.
    """

    column: str
    value: Value | tuple[Value, ...] | None = None
    low: Value | None = None
    high: Value | None = None

    def __post_init__(self) -> None:
        if isinstance(self.value, tuple):
            values = Condition(self.column, "in", self.value).values
            object.__setattr__(self, "value", values if len(values) > 1 else values[0])

    @property
    def values(self) -> tuple[Value, ...]:
        """Those that its members have; none for a band."""
        if self.value is None:
            return ()
        return self.value if isinstance(self.value, tuple) else (self.value,)

    def map_values(self, change: Callable[[Value], Value]) -> "Membership":
        low, high = (None if edge is None else change(edge) for edge in (self.low, self.high))
        return Membership(self.column, tuple(map(change, self.values)) or None, low, high)

    @property
    def label(self) -> Value:
        if isinstance(self.value, tuple):
            return series(map(as_text, self.value), "or")
        if self.value is not None:
            # JSON has no infinity, and a label is only a name.
            return as_text(self.value) if self.value in (-math.inf, math.inf) else self.value
        if self.low is None:
            return f"under {self.high}"
        return f"{self.low} and over" if self.high is None else f"{self.low} to under {self.high}"

    def __str__(self) -> str:
        if isinstance(self.value, tuple):
            return str(Condition(self.column, "in", self.value))
        parts = (("=", self.value), (">=", self.low), ("<", self.high))
        return " and ".join(f"{quote(self.column)} {op} {literal(x)}" for op, x in parts if x is not None)

    @property
    def prolog(self) -> str:
        if isinstance(self.value, tuple):
            return f"one_of({listed(map(term, self.value))})"
        if self.value is not None:
            return term(self.value)
        name = "under" if self.low is None else "at_least" if self.high is None else "band"
        return f"{name}({', '.join(term(edge) for edge in (self.low, self.high) if edge is not None)})"

    def mask(self, table: Table) -> Mask:
        column = table[self.column]
        return column.spread(self.holds_for(column), False)

    def holds_for(self, column: Column) -> Mask:
        """Which of the column's values its members have."""
        if self.value is not None:
            held = (held_as(value, column.kind) for value in self.values)
            return among(column.values, [value for value in held if value is not None])
        if column.kind == "text":
            kind: Kind = "date" if isinstance(self.high if self.low is None else self.low, str) else "number"
            inside, places = places_on_scale(column.values, kind)
            ranked = Column.of(self.column, kind, places)
            inside[inside] = ranked.spread(self.holds_for(ranked), False)
            return inside
        inside = np.ones(len(column.values), dtype=bool)
        if self.low is not None:
            inside &= ~Condition(self.column, "<", self.low).holds_for(column.values, column.kind)
        if self.high is not None:
            inside &= Condition(self.column, "<", self.high).holds_for(column.values, column.kind)
        return inside


@dataclass(frozen=True)
class Group:
    """A value or band of one protected column, or a combination of several columns' values."""

    parts: tuple[Membership, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", tuple(sorted(self.parts, key=lambda part: part.column)))

    @classmethod
    def of(cls, column: str, value: Value) -> "Group":
        return cls((Membership(column, Condition(column, "=", value).values[0]),))

    @classmethod
    def parse(cls, text: str) -> "Group":
        tokens = Tokens(text)
        group = cls.read(tokens)
        tokens.end()
        return group

    @classmethod
    def read(cls, tokens: Tokens) -> "Group":
        """``sex = F``, ``race in {A, B}``, ``age >= 25 and age < 40``, or several joined by ``and``."""
        bounds: dict[str, dict[str, Any]] = {}
        while not bounds or tokens.accept("and"):
            column = tokens.name()
            pooled = tokens.accept("in", "{")
            field = "value" if pooled else _FIELDS[tokens.expect(*_FIELDS)]
            fields = bounds.setdefault(column, {})
            if field in fields or (fields and "value" in (field, *fields)):
                tokens.fail(f"one group of {column!r}")
            fields[field] = tokens.values() if pooled else tokens.value()
        return cls(tuple(Membership(column, **fields) for column, fields in bounds.items()))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(part.column for part in self.parts)

    @property
    def protected(self) -> str:
        return " & ".join(self.columns)

    @property
    def label(self) -> Value:
        if len(self.parts) == 1:
            return self.parts[0].label
        return " & ".join(as_text(part.label) for part in self.parts)

    @property
    def predicate(self) -> str:
        """What is true of the members, as in "these rows are Male" or "these rows have age under 40"."""
        words = [part.value for part in self.parts]
        if all(isinstance(word, str) and _says_what_it_is(word) for word in words):
            return "are " + " and ".join(map(str, words))
        return "have " + " and ".join(f"{part.column} {as_text(part.label)}" for part in self.parts)

    @property
    def prolog(self) -> str:
        """The head of a clause."""
        if len(self.parts) == 1 and is_predicate(self.protected):
            return cell(self.protected, self.parts[0].prolog)
        return f"group(Row, {listed(map(atom, self.columns))}, {listed(p.prolog for p in self.parts)})"

    def __str__(self) -> str:
        return " and ".join(map(str, self.parts))

    def mask(self, table: Table) -> Mask:
        """The members."""
        return np.logical_and.reduce([part.mask(table) for part in self.parts])  # type: ignore[no-any-return]

    def known(self, table: Table) -> Mask:
        """The rows that are counted: those whose protected value is not missing."""
        return ~np.logical_or.reduce([table[column].missing for column in self.columns])  # type: ignore[no-any-return]


def _says_what_it_is(word: str) -> bool:
    """Codes such as W, 2 or yes mean nothing without their column's name."""
    return (
        len(word) > 2 and word[0].isalpha() and word.lower() not in ("yes", "true", "false", "other", "none")
    )
