"""One test on a row."""

import operator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from auditor.errors import InputError
from auditor.language.literal import among, as_text, literal, quote, span, typed
from auditor.table.column import Array, Column, Kind, Mask, Value, fold, narrow, to_value
from auditor.table.table import Table

Op = Literal["=", "<", ">", "missing", "in"]
_COMPARE = {"=": operator.eq, "<": operator.lt, ">": operator.gt}
_LISTED_IN_A_SENTENCE = 12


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
        value: Any = self.value
        if self.op == "in" and isinstance(value, tuple | list | set | frozenset) and value:
            members = {_plain(member) for member in value}
            value = tuple(sorted(members, key=lambda member: (isinstance(member, str), member)))
            valid = self.other is None
        elif self.op == "missing":
            valid = value is None and self.other is None
        else:
            valid = self.op in _COMPARE and (value is None) != (self.other is None)
            valid = valid and not isinstance(value, tuple | list | set | frozenset)
            value = None if value is None else _plain(value)
        if not valid:
            raise InputError(
                f"{self!r} is no condition: op is =, < or > with a value, in with a list, or missing."
            )
        object.__setattr__(self, "value", value)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if self.other is None else (self.column, self.other)

    @property
    def values(self) -> tuple[Value, ...]:
        """The values that the condition names, whatever its operator."""
        if self.value is None:
            return ()
        return self.value if isinstance(self.value, tuple) else (self.value,)

    def __str__(self) -> str:
        name = quote(self.column)
        if self.other is not None:
            return f"{name} {self.op} column {quote(self.other)}"
        if self.op == "missing":
            return f"{name} is missing"
        shown = ", ".join(map(literal, self.values))
        return f"{name} in {{{shown}}}" if self.op == "in" else f"{name} {self.op} {shown}"

    @property
    def phrase(self) -> str:
        """The condition in plain words."""
        if self.op == "missing":
            return f"{self.column} is missing"
        if self.other is not None:
            verb = {"=": "equals", "<": "is below", ">": "is above"}[self.op]
            return f"{self.column} {verb} {self.other}"
        shown = [as_text(value) for value in self.values]
        if len(shown) > _LISTED_IN_A_SENTENCE:
            return f"{self.column} is one of {len(shown):,} values ({', '.join(shown[:3])} and others)"
        if len(shown) > 1:
            return f"{self.column} is {', '.join(shown[:-1])} or {shown[-1]}"
        return f"{self.column} is {({'<': 'below ', '>': 'above '}).get(self.op, '')}{shown[0]}"

    def holds_for(self, values: Array, kind: Kind) -> Mask:
        """Which of a column's sorted, distinct values satisfy this one-column condition."""
        wanted = [typed(value, kind, self.column) for value in self.values]
        if self.op not in ("<", ">"):
            return among(values, wanted)
        if kind == "text":
            raise InputError(f"{self.column!r} holds text, which has no order. Use = or in, or --numeric.")
        below, up_to = span(values, wanted[0])
        positions = np.arange(len(values))
        return positions < below if self.op == "<" else positions >= up_to

    def mask(self, table: Table) -> Mask:
        column = table[self.column]
        if self.other is not None:
            return _compare(column, self.op, table[self.other])
        if self.op == "missing" or not len(column.values):
            return column.missing & (self.op == "missing")
        return column.spread(self.holds_for(column.values, column.kind), False)


def _plain(value: Any) -> Value:
    if isinstance(value, bool | np.bool_):
        return str(value)
    return value.isoformat() if hasattr(value, "isoformat") else to_value(value)


def _compare(left: Column, op: str, right: Column) -> Mask:
    if not len(left.values) or not len(right.values):
        return np.zeros(len(left.codes), dtype=bool)
    if left.kind != right.kind or (op != "=" and not left.ordered):
        raise InputError(
            f"{left.name!r} ({left.kind}) and {right.name!r} ({right.kind}) cannot be compared by {op}."
        )
    sides = [left.values, right.values]
    if left.kind == "text":
        sides = [np.array([fold(value) for value in side], dtype=object) for side in sides]
    elif sides[0].dtype != sides[1].dtype and any(map(_beyond_floats, sides)):
        sides = [side.astype(object) for side in sides]
    values, ranks = np.unique(np.concatenate(sides), return_inverse=True)
    ranks = narrow(ranks + 1, len(values) + 1)
    # Ranks among the values of both. A missing cell goes to the end at which the comparison fails.
    ends = (0, len(values) + 1) if op == ">" else (len(values) + 1, 0)
    cut = len(left.values)
    return np.asarray(_COMPARE[op](left.spread(ranks[:cut], ends[0]), right.spread(ranks[cut:], ends[1])))


def _beyond_floats(values: Array) -> bool:
    return values.dtype.kind in "iu" and len(values) > 0 and max(-int(values[0]), int(values[-1])) > 2**53
