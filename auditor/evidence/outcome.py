"""Deciding which value of a label or prediction is the favourable one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.errors import InputError
from auditor.evidence.roles import Outcome
from auditor.language.literal import as_text, typed
from auditor.table.column import Array, Kind, Value, fold, to_value
from auditor.table.table import Table, find

_YES = (
    *("1", "true", "yes", "y", "good", "pass", "positive", "eligible", "granted"),
    *("accept", "accepted", "admit", "admitted", "approve", "approved", "hire", "hired"),
)
ADVERSE = "sounds like a bad outcome"
"""The words by which a report knows the notice of a favourable value that is probably wrong."""
_BAD_NEWS = re.compile(
    r"(?<![a-z])(adverse|arrest|bad|churn|declin|default|delinquen|deni|deny|fail|fraud|high.?priced|recid"
    r"|refus|reject|reoffend|risk|toxic)"
)


@dataclass(frozen=True)
class Score(Outcome):
    """A prediction in numbers, which is favourable from ``cutoff`` on: upwards if ``higher``, else down."""

    cutoff: float
    higher: bool

    @classmethod
    def at(cls, column: str, cutoff: float, higher: bool) -> "Score":
        return cls(column, f"{to_value(cutoff):.6g} or {'more' if higher else 'less'}", cutoff, higher)

    def labels(self, table: Table) -> Array:
        column = table[self.column]
        favourable = column.values >= self.cutoff if self.higher else column.values <= self.cutoff
        return column.spread(favourable.astype(np.uint8), 2)


def split_entry(entry: str, columns: Sequence[str]) -> tuple[str | None, str]:
    """The column and the value of ``COL=VALUE``. Both may hold the sign, as the value ``<=50K`` does."""
    for sign in re.finditer("=", entry):
        if column := find(entry[: sign.start()], columns):
            return column, entry[sign.end() :]
    return None, entry


def named_for(column: str, entries: Sequence[str]) -> str | None:
    """The value that an entry of --positive gives this very column."""
    pairs = [split_entry(entry, [column]) for entry in entries]
    values = list(dict.fromkeys(value for name, value in pairs if name))
    if len(values) > 1:
        raise InputError(f"--positive gives {column!r} both {values[0]!r} and {values[1]!r}. It takes one.")
    return values[0] if values else None


def matching(wanted: str, kind: Kind, values: Sequence[Value]) -> Value | None:
    """The value that a user means by ``wanted``, if the column has it."""
    try:
        text = as_text(typed(wanted, kind, ""))
    except InputError:
        return None
    alike = [value for value in values if fold(as_text(value)) == fold(text)]
    return text if text in alike else next(iter(alike), None)


def binary_outcome(column: str, kind: Kind, values: Sequence[Value], positive: Sequence[str]) -> Outcome:
    """The outcome that ``--positive`` names or, of two values, the one that says yes or sorts last.

    ``values`` are the column's distinct values, in order. ``positive`` holds the entries of the option.
    """
    if len(values) > 2 and any(isinstance(value, float) for value in values):
        raise InputError(
            f"{column!r} holds scores or amounts. Turn them into decisions with a threshold first."
        )
    shown = ", ".join(repr(value) for value in values[:6]) + (", ..." if len(values) > 6 else "")
    if positive:
        own = named_for(column, positive)
        wanted = positive if own is None else [own]
        found = {matching(text, kind, values) for text in wanted} - {None}
        if len(found) > 1:
            raise InputError(f"--positive names two values of {column!r}. Write each as COL=VALUE.")
        if (value := next(iter(found), None)) is None:
            raise InputError(f"--positive {wanted[0]!r} is not a value of {column!r}, which holds {shown}.")
        return Outcome(column, value)
    if len(values) < 2:
        raise InputError(f"{column!r} has {len(values)} distinct values, so there is no outcome to compare.")
    if len(values) > 2:
        raise InputError(
            f"{column!r} is not binary: it holds {shown}. Name the positive class with --positive."
        )
    says_yes = [value for value in values if kind == "text" and fold(str(value)) in _YES]
    return Outcome(column, (says_yes or values)[-1])


def is_guess(outcome: Outcome) -> bool:
    """Whether nothing in the positive value says that it is the favourable one."""
    return fold(as_text(outcome.positive)) not in _YES


def sounds_adverse(column: str) -> bool:
    """Whether a yes in a column of this name is probably bad news, as in ``denied``."""
    return _BAD_NEWS.search(fold(column)) is not None
