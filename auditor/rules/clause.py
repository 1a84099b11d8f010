"""A rule as a Prolog clause."""

from auditor.rules.condition import Condition
from auditor.rules.group import Group


def clause(conditions: tuple[Condition, ...], head: Group) -> str:
    body = ", ".join(f"{c.column}(Row, {c.value!r})" for c in conditions)
    return f"{head.protected}(Row, {head.label!r}) :- {body}."
