"""Fitting rules that a user wrote, or that were found in other data, to a table."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import replace

from auditor.errors import InputError
from auditor.rules.condition import Condition
from auditor.rules.group import Group, Membership
from auditor.rules.literal import among, as_text, typed
from auditor.rules.roles import Roles
from auditor.rules.rule import Rule
from auditor.rules.space import Space
from auditor.runtime import Run
from auditor.table.column import Value, fold
from auditor.table.dataset import Dataset
from auditor.table.table import Table, TableInfo, resolve


def bind(rule: Rule, info: TableInfo) -> Rule:
    """The rule with the table's spelling of each column, and each value in its column's type."""
    kinds = {column.name: column.kind for column in info.columns}

    def cell(column: str, value: Value | None) -> Value | None:
        return None if value is None else typed(value, kinds[column], column)

    conditions = []
    for condition in rule.conditions:
        column, other = resolve(condition.column, kinds), condition.other and resolve(condition.other, kinds)
        value = condition.value
        if kinds[column] != "text" and condition.op != "in" and value in kinds:
            # No number or date is spelt like a column's name, so `a < b` can only compare two columns.
            other, value = str(value), None
        if isinstance(value, tuple):
            conditions.append(
                Condition(column, "in", tuple(typed(own, kinds[column], column) for own in value))
            )
        elif kinds[column] == "text" and condition.op in ("<", ">"):
            raise InputError(
                f"{column!r} holds text, which has no order. Use = or in, or read it with --numeric."
            )
        else:
            conditions.append(Condition(column, condition.op, cell(column, value), other))
    parts = []
    for part in rule.head.parts:
        column = resolve(part.column, kinds)
        parts.append(Membership(column, *(cell(column, own) for own in (part.value, part.low, part.high))))
    bound = Rule(tuple(conditions), Group(tuple(parts)))
    for column in set(bound.columns) & set(bound.head.columns):
        raise InputError(f"{column!r} is on both sides of the rule {str(rule)!r}.")
    return bound


def respelt(rules: Sequence[Rule], dataset: Dataset, run: Run) -> list[Rule]:
    """Bound rules with each text value as the table spells it, where they differ in case or spaces."""
    texts = {column.name for column in dataset.info.columns if column.kind == "text"}
    wanted = {(c.column, v) for rule in rules for c in rule.conditions if c.column in texts for v in c.values}

    def matches(table: Table) -> set[tuple[str, Value, str]]:
        found = (
            (name, value, table[name].values[among(table[name].values, [value])]) for name, value in wanted
        )
        return {(name, value, cell) for name, value, cells in found for cell in cells}

    seen = dataset.parts.reduce(matches, run, "Looking up the values", operator.or_)
    # An exact match sorts last, and so wins.
    spelling = {(name, value): cell for name, value, cell in sorted(seen, key=lambda m: (m[1] == m[2], m[2]))}

    def spelt(condition: Condition) -> Condition:
        values = tuple(spelling.get((condition.column, value), value) for value in condition.values)
        return replace(condition, value=values if condition.op == "in" else next(iter(values), None))

    return [replace(rule, conditions=tuple(map(spelt, rule.conditions))) for rule in rules]


def bands_of(rules: Iterable[Rule]) -> list[str]:
    """The --bands that the rules' heads imply."""
    edges = [
        (part.column, edge) for rule in rules for part in rule.head.parts for edge in (part.low, part.high)
    ]
    return [f"{column}={as_text(edge)}" for column, edge in edges if edge is not None]


def with_known_head(rule: Rule, roles: Roles) -> Rule | None:
    """The rule with its head spelt and ordered as the table's groups are; None if no row is in it."""
    parts = []
    for attribute in (target.attributes[0] for target in roles.targets if len(target.attributes) == 1):
        for part in (own for own in rule.head.parts if own.column == attribute.column):
            if (
                isinstance(part.value, str)
                and part not in attribute.parts
                and attribute.parts[0].value is not None
            ):
                spelt = [own for own in attribute.parts if fold(as_text(own.label)) == fold(part.value)]
                if not spelt:
                    return None
                part = spelt[0]
            parts.append(part)
    return replace(rule, head=Group(tuple(parts)))


def factor_for(rule: Rule, space: Space, base_rate: float) -> float:
    """The correction that the audit gives this rule or, outside the space, any rule on as many columns."""
    family, length = space.family(rule), len(rule.columns)
    if family != "learned":
        return space.factor(family, length, base_rate)
    intervals = space.factor("interval", 1, base_rate) if len(rule.conditions) > length else 1.0
    return max(space.factor("plain", length, base_rate), intervals)


def groups_of(roles: Roles, columns: Sequence[str]) -> str:
    labels = [repr(g.label) for g in roles.groups if len(g.parts) == 1 and g.columns[0] in columns]
    return ", ".join(labels[:12]) + (", ..." if len(labels) > 12 else "")
