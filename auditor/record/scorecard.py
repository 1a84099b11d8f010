"""A few rules with points, whose sum recovers a group."""

from typing import Any

import numpy as np
from pydantic import computed_field

from auditor.evidence.counts import Count
from auditor.language.group import Group
from auditor.language.rule import Rule, read_for
from auditor.record.base import Summary
from auditor.record.finding import Conditions, Head
from auditor.record.text import GroupLabel, Name, Quote, RowsOrWeight
from auditor.table.column import Array

POINTS_TO_DOUBLE = 10
"""So many points more double the odds that a row belongs to the group."""


class ScorecardRule(Summary):
    """A row that meets all the conditions gets the points. Those below zero speak against the group."""

    columns: tuple[Name, ...]
    """The table's own columns behind the conditions."""
    conditions: Conditions
    points: int
    members: RowsOrWeight
    """The members in the whole table who meet the conditions."""
    others: RowsOrWeight
    rare_values: tuple[Quote, ...] = ()
    """As in a finding. The search names no rare value, so it leaves this empty."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def when(self) -> str:
        """The conditions as rule text."""
        return " and ".join(map(str, self.conditions))


class Cutoff(Summary):
    """The total that best parts members from others, and the whole table's counts at it or above."""

    points: int
    tp: Count
    fp: Count
    fn: Count
    tn: Count


class Scorecard(Summary):
    """Rules in the order in which they were chosen. Without any, none was found that beats guessing."""

    protected: Name
    group: GroupLabel
    head: Head
    auc: float | None
    """On rows that neither chose a rule nor set its points. None for a group too small to measure."""
    interval: tuple[float, float] | None = None
    cross_validated: bool = False
    """For a small group, the rules come from all rows and ``auc`` from three cards made without a third."""
    rules: tuple[ScorecardRule, ...] = ()
    cutoff: Cutoff | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(column for rule in self.rules for column in rule.columns))

    def score(self, frame: Any, **reading: Any) -> Array:
        """Each row's total of points. The frame needs no protected column; ``reading`` takes its options."""
        rules = rules_of(self)
        table = read_for(frame, {column for rule in rules for column in rule.sources}, reading)
        totals = np.zeros(table.rows, dtype=np.int64)
        for rule, line in zip(rules, self.rules, strict=True):
            totals += line.points * rule.spelt_for(table, reading).fires(table)
        return totals


def rules_of(card: Scorecard) -> list[Rule]:
    return [Rule(rule.conditions, Group(card.head)) for rule in card.rules]
