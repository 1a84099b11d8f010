"""Fitting rules that a user wrote, or that were found in other data, to a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from auditor.errors import InputError
from auditor.language.condition import Condition
from auditor.language.group import Group, Membership
from auditor.language.literal import as_text, held_as, typed
from auditor.language.rule import Rule, Spelling, spellings
from auditor.runtime import Run
from auditor.table.column import Kind
from auditor.table.dataset import Dataset
from auditor.table.table import TableInfo, resolve


def bind(rule: Rule, info: TableInfo) -> Rule:
    """The rule with the table's spelling of each column, and each value in its column's type."""
    kinds = {column.name: column.kind for column in info.all_columns}
    conditions = [_bound(condition, kinds) for condition in rule.conditions]
    bound = Rule(tuple(conditions), Group(tuple(_bound_group(part, kinds) for part in rule.head.parts)))
    if both := sorted(set(bound.sources) & set(bound.head.columns)):
        raise InputError(f"{both[0]!r} is on both sides of the rule {str(rule)!r}.")
    return bound


def _bound_group(part: Membership, kinds: Mapping[str, Kind]) -> Membership:
    """A band's edges stay numbers among words. A word stays a word among numbers: that group is empty."""
    column = resolve(part.column, kinds)
    part, kind = replace(part, column=column), kinds[column]
    if part.value is None:
        return part if kind == "text" else part.map_values(partial(typed, kind=kind, column=column))
    return part.map_values(lambda value: value if (held := held_as(value, kind)) is None else held)


def _bound(condition: Condition, kinds: Mapping[str, Kind]) -> Condition:
    formulas = {formula.name: formula.bound(kinds) for formula in condition.formulas}
    column, *other = (formulas[name].name if name in formulas else name for name in condition.columns)
    condition = Condition(column, condition.op, condition.value, *other)
    derived = {formula.name: formula.kind for formula in formulas.values()}
    return condition.kind.bound(condition, {**kinds, **derived})


def respelt(rules: Sequence[Rule], dataset: Dataset, run: Run) -> list[Rule]:
    """Bound rules with each text value as the table spells it, where they differ in case or spaces."""

    def merge(left: Spelling, right: Spelling) -> Spelling:
        return {key: left.get(key, set()) | right.get(key, set()) for key in left.keys() | right.keys()}

    spelling = dataset.parts.reduce(partial(spellings, rules), run, "Looking up the values", merge)
    return [rule.respelt(spelling) for rule in rules]


def bands_of(rules: Iterable[Rule]) -> list[str]:
    """The --bands that the rules' heads imply."""
    edges = [
        (part.column, edge) for rule in rules for part in rule.head.parts for edge in (part.low, part.high)
    ]
    return [f"{column}={as_text(edge)}" for column, edge in edges if edge is not None]


def pools_of(rules: Iterable[Rule]) -> list[str]:
    """The --pool entries that the rules' heads imply."""
    pools = (part for rule in rules for part in rule.head.parts if len(part.values) > 1)
    return [f"{pool.column}={','.join(map(as_text, pool.values))}" for pool in pools]
