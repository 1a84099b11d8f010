"""Deciding which value of a label or prediction is the positive one."""

from collections.abc import Sequence

from auditor.errors import InputError
from auditor.evidence.roles import Outcome
from auditor.language.literal import as_text, typed
from auditor.table.column import Kind, Value, fold

_YES = (
    *("1", "true", "yes", "y", "good", "pass", "positive", "eligible", "granted"),
    *("accept", "accepted", "admit", "admitted", "approve", "approved", "hire", "hired"),
)


def binary_outcome(column: str, kind: Kind, values: Sequence[Value], positive: str | None) -> Outcome:
    """The outcome that ``--positive`` names or, of two values, the one that says yes or sorts last.

    ``values`` are the column's distinct values, in order.
    """
    if len(values) > 2 and any(isinstance(value, float) for value in values):
        raise InputError(
            f"{column!r} holds scores or amounts. Turn them into decisions with a threshold first."
        )
    shown = ", ".join(repr(value) for value in values[:6]) + (", ..." if len(values) > 6 else "")
    if positive is not None:
        wanted = fold(as_text(typed(positive, kind, column)))
        for value in values:
            if fold(as_text(value)) == wanted:
                return Outcome(column, value)
        raise InputError(f"--positive {positive!r} is not a value of {column!r}, which holds {shown}.")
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
