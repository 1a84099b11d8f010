"""A test on one row, and the kinds that there are.

A ``Condition`` is plain data. All that it does is done by its kind, so that a new kind is one class here.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from auditor.errors import InputError
from auditor.language.formula import (
    NO,
    YES,
    Formula,
    Question,
    formula_of,
    formulas_among,
    read_name,
)
from auditor.language.literal import among, as_text, in_a_sentence, literal, quote, span, typed
from auditor.language.prolog import Variables, cell, listed, negation, term
from auditor.language.tokens import Tokens
from auditor.table.column import Array, Column, Kind, Mask, Value, comparable, to_value
from auditor.table.table import Table, resolve
from auditor.wording import series

Op = Literal["=", "<", ">", "missing", "in"]
_COLLECTIONS = (tuple, list, set, frozenset)
_LISTED_IN_A_SENTENCE = 12
_SIDES = {"<": "below", ">": "above"}


@dataclass(frozen=True)
class Condition:
    """``column op value``, or ``column op other`` between two columns.

    ``value`` is a tuple for ``in`` and None for ``missing``. A missing cell satisfies only ``missing``.
    """

    column: str
    op: Op
    value: Value | tuple[Value, ...] | None = None
    other: str | None = None

    def __post_init__(self) -> None:
        if (self.op, self.other is not None) not in _BY_FORM or not self.kind.takes(self.value):
            raise InputError(
                f"{self!r} is no condition: op is =, < or > with a value, in with a list, or missing."
            )
        object.__setattr__(self, "value", _canonical(self.value))

    @classmethod
    def read(cls, tokens: Tokens) -> "Condition":
        if tokens.at("not", "{") and tokens.accept("not"):
            column = read_name(tokens)
            if not isinstance(formula_of(column), Question):
                raise InputError(f"{column} is neither true nor false, so 'not' cannot stand before it.")
            return cls(column, "=", NO)
        column = read_name(tokens)
        if isinstance(formula_of(column), Question) and not tokens.at("="):
            return cls(column, "=", YES)
        condition = next(filter(None, (kind.read(column, tokens) for kind in KINDS)), None)
        if condition is None:
            tokens.fail("'=' or '<' or '>'")
        return condition

    @property
    def kind(self) -> "ConditionKind":
        if self.op == "=" and self.value in (NO, YES) and isinstance(self.formula, Question):
            return _ANSWER
        return _BY_FORM[self.op, self.other is not None]

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if self.other is None else (self.column, self.other)

    @property
    def formula(self) -> Formula | None:
        """What ``column`` stands for, unless it is one of the user's own."""
        return formula_of(self.column)

    @property
    def formulas(self) -> list[Formula]:
        return formulas_among(self.columns)

    @property
    def subject(self) -> str:
        """``column`` as rule text."""
        return _name_text(self.column)

    @property
    def subject_phrase(self) -> str:
        """``column`` as a sentence has it."""
        return _name_phrase(self.column)

    @property
    def denies(self) -> bool:
        """It says no to a question, as ``not {cv has word x}`` does."""
        return self.value == NO and isinstance(self.formula, Question)

    @property
    def values(self) -> tuple[Value, ...]:
        """The values that the condition names, whatever its operator."""
        if self.value is None:
            return ()
        return self.value if isinstance(self.value, tuple) else (self.value,)

    @property
    def plainness(self) -> tuple[int, int]:
        """Of two conditions that select the same rows, the one to show sorts first."""
        kind = _BY_FORM[self.op, self.other is not None]
        return KINDS.index(kind), kind.ops.index(self.op)

    @property
    def phrase(self) -> str:
        """The condition in plain words."""
        return self.kind.phrase(self)

    @property
    def complement(self) -> str:
        """What follows "is" in that phrase."""
        return self.kind.complement(self)

    def __str__(self) -> str:
        return self.kind.text(self)

    def cells(self, table: Table) -> Column:
        """Those of ``column``, which are computed if it is a formula that the table lacks."""
        return _column_of(table, self.column)

    def mask(self, table: Table) -> Mask:
        return self.kind.mask(self, table)

    def holds_for(self, values: Array, kind: Kind) -> Mask:
        """Which of a column's sorted, distinct values satisfy this one-column condition."""
        return self.kind.holds_for(self, values, kind)

    def map_values(self, change: Callable[[Value], Value]) -> "Condition":
        if isinstance(self.value, tuple):
            return replace(self, value=tuple(map(change, self.value)))
        return self if self.value is None else replace(self, value=change(self.value))


class ConditionKind(ABC):
    """The defaults are those of a kind that asks whether one column has one of the condition's values."""

    ops: ClassVar[tuple[Op, ...]]
    on_two_columns: ClassVar[bool] = False
    finds_its_rows: ClassVar[bool] = True
    """Its Prolog goals bind ``Row``. A negation does not, and has to follow a goal that does."""

    @abstractmethod
    def read(self, column: str, tokens: Tokens) -> Condition | None:
        """What ``text`` wrote after the column's name; None, with no token taken, for another kind."""

    @abstractmethod
    def text(self, condition: Condition) -> str: ...

    @abstractmethod
    def complement(self, condition: Condition) -> str:
        """What the column is said to be, as in "above 30"."""

    def phrase(self, condition: Condition) -> str:
        return f"{condition.subject_phrase} is {self.complement(condition)}"

    @abstractmethod
    def goals(self, condition: Condition, variables: Variables) -> list[str]:
        """The Prolog goals that test it."""

    def libraries(self, condition: Condition) -> tuple[str, ...]:
        """The files in ``prolog/`` that those goals need."""
        return tuple(name for formula in condition.formulas for name in formula.libraries)

    def takes(self, value: object) -> bool:
        return value is not None and not isinstance(value, _COLLECTIONS)

    def holds_for(self, condition: Condition, values: Array, kind: Kind) -> Mask:
        return among(values, [typed(value, kind, condition.column) for value in condition.values])

    def mask(self, condition: Condition, table: Table) -> Mask:
        column = condition.cells(table)
        if not len(column.values):
            return np.zeros(table.rows, dtype=bool)
        return column.spread(self.holds_for(condition, column.values, column.kind), False)

    def bound(self, condition: Condition, kinds: Mapping[str, Kind]) -> Condition:
        """With a table's spelling of its column, and each value in that column's type."""
        column = resolve(condition.column, kinds)
        if kinds[column] != "text" and condition.value in kinds:
            # No number or date is spelt like a column's name, so `a < b` can only compare two columns.
            return Condition(column, condition.op, other=str(condition.value))
        return replace(condition, column=column).map_values(lambda value: typed(value, kinds[column], column))


class Equals(ConditionKind):
    ops = ("=",)

    def read(self, column: str, tokens: Tokens) -> Condition | None:
        if tokens.at("=", "column") or not tokens.accept("="):
            return None
        return Condition(column, "=", tokens.value())

    def text(self, condition: Condition) -> str:
        return f"{condition.subject} = {literal(condition.values[0])}"

    def complement(self, condition: Condition) -> str:
        return in_a_sentence(condition.values[0])

    def goals(self, condition: Condition, variables: Variables) -> list[str]:
        column, value = condition.column, term(condition.values[0])
        if condition.formula:
            return [*_look_up(variables, condition), f"{variables[column]} == {value}"]
        return [cell(column, value)]


class TrueOrFalse(Equals):
    """That a question is True or False, which is said without either word."""

    def text(self, condition: Condition) -> str:
        return condition.column if condition.value == YES else f"not {condition.column}"

    def phrase(self, condition: Condition) -> str:
        question = self._question(condition)
        return question.phrase if condition.value == YES else question.denial

    def goals(self, condition: Condition, variables: Variables) -> list[str]:
        # What is bound inside a negation is free again after it.
        goals = self._question(condition).goals(Variables(variables) if condition.value == NO else variables)
        return [negation(goals)] if condition.value == NO else goals

    def _question(self, condition: Condition) -> Question:
        question = condition.formula
        assert isinstance(question, Question)
        return question


class Missing(ConditionKind):
    ops = ("missing",)
    finds_its_rows = False

    def read(self, column: str, tokens: Tokens) -> Condition | None:
        return Condition(column, "missing") if tokens.accept("is", "missing") else None

    def text(self, condition: Condition) -> str:
        return f"{condition.subject} is missing"

    def complement(self, condition: Condition) -> str:
        return "missing"

    def goals(self, condition: Condition, variables: Variables) -> list[str]:
        if formula := condition.formula:
            inside = Variables(variables)
            inside[condition.column] = "_"
            return [negation(formula.goals(inside))]
        return [negation([cell(condition.column, "_")])]

    def takes(self, value: object) -> bool:
        return value is None

    def mask(self, condition: Condition, table: Table) -> Mask:
        return condition.cells(table).missing


class Threshold(ConditionKind):
    ops = ("<", ">")

    def read(self, column: str, tokens: Tokens) -> Condition | None:
        for op in self.ops:
            if not tokens.at(op, "column") and tokens.accept(op):
                return Condition(column, op, tokens.value())
        return None

    def text(self, condition: Condition) -> str:
        return f"{condition.subject} {condition.op} {literal(condition.values[0])}"

    def complement(self, condition: Condition) -> str:
        return f"{_SIDES[condition.op]} {as_text(condition.values[0])}"

    def goals(self, condition: Condition, variables: Variables) -> list[str]:
        looked_up, cut = _look_up(variables, condition), condition.values[0]
        order = "@" if isinstance(cut, str) else ""  # ISO dates sort as text.
        return [*looked_up, f"{variables[condition.column]} {order}{condition.op} {term(cut)}"]

    def holds_for(self, condition: Condition, values: Array, kind: Kind) -> Mask:
        _require_order(condition.column, kind)
        below, up_to = span(values, typed(condition.values[0], kind, condition.column))
        positions = np.arange(len(values))
        return positions < below if condition.op == "<" else positions >= up_to

    def bound(self, condition: Condition, kinds: Mapping[str, Kind]) -> Condition:
        column = resolve(condition.column, kinds)
        _require_order(column, kinds[column])
        return super().bound(condition, kinds)


class OneOf(ConditionKind):
    ops = ("in",)

    def read(self, column: str, tokens: Tokens) -> Condition | None:
        return Condition(column, "in", tokens.values()) if tokens.accept("in", "{") else None

    def text(self, condition: Condition) -> str:
        return f"{condition.subject} in {{{', '.join(map(literal, condition.values))}}}"

    def complement(self, condition: Condition) -> str:
        shown = [in_a_sentence(value) for value in condition.values]
        if len(shown) > _LISTED_IN_A_SENTENCE:
            return f"one of {len(shown):,} values ({', '.join(shown[:3])} and others)"
        return series(shown, "or")

    def goals(self, condition: Condition, variables: Variables) -> list[str]:
        looked_up = _look_up(variables, condition)
        return [
            *looked_up,
            f"memberchk({variables[condition.column]}, {listed(map(term, condition.values))})",
        ]

    def takes(self, value: object) -> bool:
        return isinstance(value, _COLLECTIONS) and len(value) > 0


class TwoColumns(ConditionKind):
    ops = ("=", "<", ">")
    on_two_columns = True

    def read(self, column: str, tokens: Tokens) -> Condition | None:
        for op in self.ops:
            if tokens.accept(op, "column"):
                return Condition(column, op, other=read_name(tokens))
        return None

    def text(self, condition: Condition) -> str:
        left, right = map(_name_text, condition.columns)
        return f"{left} {condition.op} column {right}"

    def complement(self, condition: Condition) -> str:
        return f"{_SIDES[condition.op]} {_name_phrase(condition.columns[1])}"

    def phrase(self, condition: Condition) -> str:
        if condition.op == "=":
            return " equals ".join(map(_name_phrase, condition.columns))
        return super().phrase(condition)

    def goals(self, condition: Condition, variables: Variables) -> list[str]:
        looked_up = _look_up(variables, condition)
        left, right = (variables[column] for column in condition.columns)
        test = f"same_value({left}, {right})" if condition.op == "=" else f"{left} @{condition.op} {right}"
        return [*looked_up, test]

    def libraries(self, condition: Condition) -> tuple[str, ...]:
        return (*super().libraries(condition), *(["same_value.pl"] if condition.op == "=" else []))

    def takes(self, value: object) -> bool:
        return value is None

    def mask(self, condition: Condition, table: Table) -> Mask:
        left, right = (_column_of(table, column) for column in condition.columns)
        if not len(left.values) or not len(right.values):
            return np.zeros(table.rows, dtype=bool)
        if left.kind != right.kind or (condition.op != "=" and not left.ordered):
            raise InputError(
                f"{left.name!r} ({left.kind}) and {right.name!r} ({right.kind}) cannot be compared by "
                f"{condition.op}."
            )
        compare = {"=": operator.eq, "<": operator.lt, ">": operator.gt}[condition.op]
        return np.asarray(compare(*comparable(left, right)) & ~left.missing & ~right.missing)

    def bound(self, condition: Condition, kinds: Mapping[str, Kind]) -> Condition:
        column, other = (resolve(name, kinds) for name in condition.columns)
        if condition.op != "=":
            _require_order(column, kinds[column])
        return replace(condition, column=column, other=other)


KINDS: tuple[ConditionKind, ...] = (Equals(), Missing(), Threshold(), OneOf(), TwoColumns())
"""The plainest first."""
_BY_FORM = {(op, kind.on_two_columns): kind for kind in KINDS for op in kind.ops}
_ANSWER = TrueOrFalse()


def in_order(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """Each once, by column, and an interval's lower end first."""
    return tuple(sorted(set(conditions), key=lambda one: (one.column, one.op != ">", str(one))))


def _name_text(name: str) -> str:
    return name if formula_of(name) else quote(name)


def _name_phrase(name: str) -> str:
    formula = formula_of(name)
    return formula.phrase if formula else name


def _column_of(table: Table, name: str) -> Column:
    formula = formula_of(name)
    return formula.compute(table) if formula and name not in table.columns else table[name]


def _look_up(variables: Variables, condition: Condition) -> list[str]:
    """``variables.look_up`` for formulas too."""
    goals = []
    for name in condition.columns:
        formula = formula_of(name)
        if formula is None or name in variables:
            goals += variables.look_up(name)
        elif isinstance(formula, Question):
            result = variables.new(name)
            fails = negation(formula.goals(Variables(variables)))
            goals.append(f"({fails} -> {result} = '{NO}' ; {result} = '{YES}')")
        else:
            goals += formula.goals(variables)
    return goals


def _require_order(column: str, kind: Kind) -> None:
    if kind == "text":
        raise InputError(
            f"{column!r} holds text, which has no order. Use = or in, or read it with --numeric."
        )


def _canonical(value: Any) -> Any:
    """One form for equal values, so that conditions that mean the same are equal."""
    if value is None:
        return None
    if isinstance(value, _COLLECTIONS):
        return tuple(
            sorted(set(map(_canonical, value)), key=lambda member: (isinstance(member, str), member))
        )
    if isinstance(value, bool | np.bool_):
        return str(value)
    return value.isoformat() if hasattr(value, "isoformat") else to_value(value)
