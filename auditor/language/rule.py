"""A rule: conditions on some columns that point to a protected group."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.language.condition import Condition, in_order
from auditor.language.formula import Formula, sources_of, with_formulas
from auditor.language.formulas.aggregates import Aggregate
from auditor.language.group import Group, Membership
from auditor.language.literal import as_text
from auditor.language.prolog import Variables
from auditor.language.tokens import Tokens
from auditor.linked.opening import open_linked
from auditor.reading.raw import column_names
from auditor.reading.read import read_table
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Mask, Value, fold
from auditor.table.table import Table, find, resolve

Spelling = dict[tuple[str, str], set[Value]]
"""For a column and a folded text, the cells that fold to it."""


@dataclass(frozen=True)
class Rule:
    """``conditions -> head``. ``str(rule)`` is text that ``Rule.parse`` reads back.

    The conditions are kept in one order, so rules that differ only in their order are equal.

    >>> rule = Rule.parse("age > 30 and job = nurse -> sex = Female")
    >>> rule.sentence
    'Rows where age is above 30 and job is nurse are Female.'
    """

    conditions: tuple[Condition, ...]
    head: Group

    def __post_init__(self) -> None:
        if not self.conditions:
            raise InputError("A rule needs at least one condition.")
        object.__setattr__(self, "conditions", in_order(self.conditions))

    @classmethod
    def parse(cls, text: str) -> "Rule":
        tokens = Tokens(text)
        conditions = [Condition.read(tokens)]
        while tokens.accept("and"):
            conditions.append(Condition.read(tokens))
        tokens.expect("->")
        head = Group.read(tokens)
        tokens.end()
        return cls(tuple(conditions), head)

    @property
    def protected(self) -> str:
        return self.head.protected

    @property
    def group(self) -> Value:
        return self.head.label

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(sorted({name for condition in self.conditions for name in condition.columns}))

    @cached_property
    def formulas(self) -> tuple[Formula, ...]:
        """Those of its ``columns`` that are formulas."""
        return tuple(sorted({one for c in self.conditions for one in c.formulas}, key=lambda one: one.name))

    @property
    def aggregates(self) -> list[Aggregate]:
        return [formula for formula in self.formulas if isinstance(formula, Aggregate)]

    @property
    def plain_columns(self) -> list[str]:
        """Those of its ``columns`` that are no formulas."""
        return sorted(set(self.columns) - {formula.name for formula in self.formulas})

    @property
    def sources(self) -> tuple[str, ...]:
        """The user's own columns that it reads: ``columns``, with each formula's sources in its place."""
        return sources_of(self.columns, self.formulas)

    @property
    def main_sources(self) -> tuple[str, ...]:
        """Those of ``sources`` that it does not read along a path."""
        return sources_of(set(self.columns) - {one.name for one in self.aggregates}, self.formulas)

    @property
    def facts(self) -> list[str]:
        """The columns of the main table whose cells Prolog needs for the conditions."""
        return [*self.plain_columns, *(name for formula in self.formulas for name in formula.facts)]

    @property
    def body(self) -> str:
        """The conditions as rule text."""
        return " and ".join(map(str, self.conditions))

    @property
    def phrase(self) -> str:
        """The conditions in plain words."""
        return self.phrase_from([condition.phrase for condition in self.conditions])

    def phrase_from(self, phrases: list[str]) -> str:
        """Joins one for each condition. The two ends of an interval name their column once."""
        for at, (low, high) in enumerate(pairwise(self.conditions), 1):
            if (low.columns, low.op, high.op) == (high.columns, ">", "<"):
                phrases[at] = high.complement
        return " and ".join(phrases)

    @property
    def sentence(self) -> str:
        return f"Rows where {self.phrase} {self.head.predicate}."

    @property
    def prolog(self) -> str:
        return f"{self.head.prolog} :- {prolog_body(self.conditions)}."

    def __str__(self) -> str:
        return f"{self.body} -> {self.head}"

    def mask(self, frame: Any, **reading: Any) -> Mask:
        """For each row of a frame, whether the conditions hold. ``reading`` may hold links too."""
        table = read_for(frame, self.main_sources, reading)
        return self.spelt_for(table, reading).fires(table)

    def respelt(self, spelling: Spelling) -> "Rule":
        """The rule with each text value replaced by the one that equals it but for case and spaces."""

        def spell(column: str, value: Value) -> Value:
            cells = spelling.get((column, fold(as_text(value))), {value})
            return value if value in cells else min(cells)

        def spelt(condition: Condition) -> Condition:
            if isinstance(formula := condition.formula, Aggregate):
                formula = replace(formula, where=tuple(map(spelt, formula.where)))
                condition = replace(condition, column=formula.name)
            return condition.map_values(partial(spell, condition.column))

        conditions = map(spelt, self.conditions)
        parts = (part.map_values(partial(spell, part.column)) for part in self.head.parts)
        return Rule(tuple(conditions), Group(tuple(parts)))

    def spelt_for(self, table: Table, reading: Mapping[str, Any]) -> "Rule":
        return self if reading.get("keep_case") else self.respelt(spellings([self], table))

    def fires(self, table: Table) -> Mask:
        """``mask`` for a table that is already typed."""
        return np.logical_and.reduce([c.mask(table) for c in self.conditions])  # type: ignore[no-any-return]


def prolog_body(conditions: Iterable[Condition]) -> str:
    """The goals that test the conditions, in an order that binds each variable before it is used."""

    def finds_its_rows(condition: Condition) -> bool:
        return condition.kind.finds_its_rows and not condition.formulas

    ordered, variables = sorted(conditions, key=lambda c: not finds_its_rows(c)), Variables()
    goals = [] if finds_its_rows(ordered[0]) else ["row(Row)"]
    goals += [goal for condition in ordered for goal in condition.kind.goals(condition, variables)]
    return ", ".join(goals)


def spellings(rules: Iterable[Rule], table: Table) -> Spelling:
    """How the table spells the text values that the rules name."""
    wanted: dict[str, set[str]] = defaultdict(set)
    formulas: list[Formula] = []
    for rule in rules:
        formulas += rule.formulas
        outer = [condition for condition in rule.conditions if not isinstance(condition.formula, Aggregate)]
        inner = [condition for formula in rule.aggregates for condition in formula.where]
        named: list[Condition | Membership] = [*outer, *inner, *rule.head.parts]
        for test in named:
            wanted[test.column] |= {fold(as_text(value)) for value in test.values}
    table = with_formulas(table, (formula for formula in formulas if wanted[formula.name]))
    tables = [table, *(table.linked.tables.values() if table.linked else ())]
    found: Spelling = {}
    for column, keys in wanted.items():
        cells = next((each[column] for each in tables if keys and find(column, each.columns)), None)
        if cells is None or cells.kind != "text":
            continue
        for cell in cells.values:
            if (key := fold(cell)) in keys:
                found.setdefault((column, key), set()).add(cell)
    return found


def read_for(frame: Any, sources: Iterable[str], reading: dict[str, Any]) -> Table:
    """Type a frame for some of its columns: what is ambiguous in others raises no question."""
    names = column_names(frame.columns)[0] if isinstance(frame, pd.DataFrame) else []
    given = Settings.build(reading)
    # With related tables, a name that the frame lacks may be a lookup's.
    others = set(names) - {(find if given.related else resolve)(column, names) for column in sources if names}
    tables = [name for name in given.ignore if name.endswith(".*")]
    settings = Settings.build({**reading, "ignore": others.union(tables)})
    if not settings.related and settings.main_table is None:
        return read_table(frame, settings)[0]
    run = Run(1)
    with closing(open_linked(frame, settings, run)) as dataset:
        return dataset.sample(dataset.info.rows, 0, run)
