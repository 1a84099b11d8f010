"""The rules that the complete engine counts, and the correction that pays for trying them all."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from auditor.language.condition import Condition
from auditor.language.rule import Rule
from auditor.table.column import Kind, Value

Family = Literal["plain", "interval", "comparison", "set", "learned"]

SETS_TRIED = 5
"""Nested value sets tested for each column and group."""

# Alpha is shared out in fixed parts, which add up to at most one. A rule's p-value therefore does not
# depend on --max-columns or --plain, and a few short rules are not drowned by millions of long ones.
_PLAIN_SHARE = 0.7  # halved for each column in the rule
_SHARES = {"interval": 0.05, "comparison": 0.05, "set": 0.1, "learned": 0.1}


@dataclass(frozen=True)
class ColumnSpace:
    """The conditions on one column. Cut points are sorted values of the column; text has none."""

    name: str
    kind: Kind
    distinct: int
    has_missing: bool
    fine_cuts: tuple[Value, ...] = ()
    """For one-column rules."""
    cuts: tuple[Value, ...] = ()
    """For longer rules."""
    interval_cuts: tuple[Value, ...] = ()
    takes_sets: bool = False

    def conditions(self, length: int, frequent: float) -> int:
        """How many plain conditions there are, when at most ``frequent`` values can reach the recall."""
        cuts = self.fine_cuts if length == 1 else self.cuts
        return int(min(self.distinct, frequent)) + self.has_missing + 2 * len(cuts)

    def holds(self, condition: Condition, length: int) -> bool:
        if condition.other is not None or condition.op == "in":
            return False
        return condition.op in ("=", "missing") or condition.value in (
            self.fine_cuts if length == 1 else self.cuts
        )


@dataclass(frozen=True)
class Space:
    """``columns`` are the candidates, ``comparisons`` the conditions between two of them.

    ``groups`` counts the groups of all protected columns, which share alpha equally.
    """

    columns: Mapping[str, ColumnSpace]
    comparisons: frozenset[Condition]
    groups: int
    min_recall: float
    _sizes: dict[tuple[Family, int, float], int] = field(default_factory=dict, compare=False, repr=False)

    def family(self, rule: Rule) -> Family:
        """The part of the space that holds the rule, or ``learned`` if none does."""
        first, length = rule.conditions[0], len(rule.conditions)
        if not self.columns.keys() >= set(rule.columns):
            return "learned"
        if length == len(rule.columns) and all(
            self.columns[c.column].holds(c, length) for c in rule.conditions
        ):
            return "plain"
        if length == 1 and first.other is not None:
            mirrored = Condition(first.other, "<" if first.op == ">" else first.op, other=first.column)
            if first in self.comparisons or (first.op != "<" and mirrored in self.comparisons):
                return "comparison"
        if len(rule.columns) == 1 and [c.op for c in rule.conditions] == [">", "<"]:
            cuts = self.columns[first.column].interval_cuts
            return "interval" if all(c.value in cuts for c in rule.conditions) else "learned"
        return "learned"

    def size(self, family: Family, length: int, base_rate: float) -> int:
        """An upper bound on one group's rules of this family on ``length`` columns.

        It depends on the group's size but not on which rows belong to it, as a valid correction must.
        """
        key = (family, length, base_rate)
        if key not in self._sizes:
            self._sizes[key] = self._count(*key)
        return self._sizes[key]

    def _count(self, family: Family, length: int, base_rate: float) -> int:
        columns = self.columns.values()
        if family == "interval":
            return sum(math.comb(len(column.interval_cuts), 2) for column in columns)
        if family == "comparison":
            return len(self.comparisons)
        if family == "set":
            return SETS_TRIED * sum(column.takes_sets for column in columns)
        least = self.min_recall * base_rate
        frequent = 1 / least + 1e-6 if least else math.inf
        return conjunctions([column.conditions(length, frequent) for column in columns], length)

    def factor(self, family: Family, length: int, base_rate: float) -> float:
        """What the p-value of a rule from the space is multiplied by."""
        if family != "plain":
            return max(1, self.size(family, length, base_rate)) * self.groups / _SHARES[family]
        # Never less than for a shorter rule, or a condition that is always true could buy a verdict.
        sizes = [max(1, self.size(family, own, base_rate)) * 2**own for own in range(1, length + 1)]
        return float(max(sizes)) * self.groups / _PLAIN_SHARE

    @staticmethod
    def learned_factor(tested: int) -> float:
        """The same for ``tested`` rules from outside the space, each tried on rows its engine never saw."""
        return tested / _SHARES["learned"]


def conjunctions(conditions: list[int], length: int) -> int:
    """The ways to take one condition from each of ``length`` columns, given how many each column has."""
    by_length = [1] + [0] * length
    for own in conditions:
        for size in range(length, 0, -1):
            by_length[size] += by_length[size - 1] * own
    return by_length[length]
