"""The rules that a search tries, in families, and the correction that pays for trying them all.

Alpha is shared out among the families in fixed parts, which add up to one. A rule's p-value therefore does
not depend on --max-columns or --plain, and a few short rules are not drowned by millions of long ones.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from auditor.language.condition import Condition, Equals, Missing, OneOf, Threshold
from auditor.language.formula import Formula
from auditor.language.rule import Rule
from auditor.table.column import Kind, Value

LEARNED_SHARE = 0.05
"""The part of alpha for learned rules that no family holds. Each is tested on rows its engine never saw."""
FORMULA_SHARE = 0.05
"""The part for rules that use a formula. The families divide it in proportion to their own shares."""
OWN_SHARE = 0.85
"""The sum of those shares."""
ARITHMETIC_SHARE = 0.01
"""The part for differences, ratios and sums, which are tested on held-out rows."""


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
    formula: Formula | None = None

    def cuts_for(self, length: int) -> tuple[Value, ...]:
        return self.fine_cuts if length == 1 else self.cuts

    def holds(self, condition: Condition, length: int) -> bool:
        """Whether a plain rule on ``length`` columns can have this condition."""
        if isinstance(condition.kind, Threshold):
            return condition.value in self.cuts_for(length)
        return isinstance(condition.kind, Equals | Missing)


class Family(ABC):
    """Rules of one form, as the correction sees them. The groups share its part of alpha equally."""

    share: ClassVar[float]
    complete: ClassVar[bool] = True
    """A search counts all of its rules, so that it lies inside the claim of completeness."""
    beyond_candidates: ClassVar[bool] = False
    """Its rules are on formulas that are no candidates."""
    on_paths: ClassVar[bool] = False
    """Its rules are about related rows. No other family's are."""
    columns: Mapping[str, ColumnSpace]
    """The candidates, unless it is ``on_paths``."""
    groups: int
    lengths: range
    """The numbers of columns on which this search tries its rules."""

    @abstractmethod
    def size(self, length: int, base_rate: float) -> int:
        """An upper bound on one group's rules on ``length`` columns.

        It may depend on the group's size, but not on which rows belong to it, or the correction is void.
        """

    @abstractmethod
    def holds(self, rule: Rule) -> bool:
        """Whether the rule is in the family. Its columns are all candidates, unless ``beyond_candidates``."""

    def resembles(self, rule: Rule) -> bool:
        """Whether a given rule that no family holds is to be corrected at least as much as these are."""
        return False

    def in_words(self) -> list[str]:
        """Its conditions, for the statement of what was searched."""
        return []

    def factor(self, length: int, base_rate: float) -> float:
        """What the p-value of one of its rules is multiplied by."""
        return max(1, self.size(length, base_rate)) * self.groups / self.share

    @property
    @abstractmethod
    def on_own_columns(self) -> "Family":
        """The family as it would be without formulas."""

    def factor_on(self, columns: Sequence[str], base_rate: float) -> float:
        """``factor`` for a rule on these columns. Formulas cost the rules that use none nothing."""
        if any(name not in self.on_own_columns.columns for name in columns):
            return self.factor(len(columns), base_rate) * OWN_SHARE / FORMULA_SHARE
        return self.on_own_columns.factor(len(columns), base_rate)


@dataclass(frozen=True)
class Space:
    """``columns`` are the candidates. The plain rules are the first of the ``families``."""

    columns: Mapping[str, ColumnSpace]
    families: tuple[Family, ...]

    @property
    def plain(self) -> Family:
        return self.families[0]

    def family(self, rule: Rule) -> Family | None:
        on_candidates = self.columns.keys() >= set(rule.columns)
        possible = (family for family in self._open_to(rule) if on_candidates or family.beyond_candidates)
        return next((family for family in possible if family.holds(rule)), None)

    def _open_to(self, rule: Rule) -> list[Family]:
        on_paths = bool(rule.aggregates)
        return [family for family in self.families if family.on_paths == on_paths]

    def factor_for_given(self, rule: Rule, base_rate: float) -> float:
        """The correction that an audit gives this rule or, outside the space, rules like it."""
        holder = self.family(rule)
        families = (
            [holder] if holder else [family for family in self._open_to(rule) if family.resembles(rule)]
        )
        return max(family.factor_on(rule.columns, base_rate) for family in families)

    def mildest_factor(self, base_rate: float) -> float:
        factors = [
            family.factor(length, base_rate)
            for family in (family.on_own_columns for family in self.families)
            for length in family.lengths[:1]
            if family.complete and family.size(length, base_rate)
        ]
        return min([self.plain.on_own_columns.factor(1, base_rate), *factors])


def conjunctions(conditions: list[int], length: int) -> int:
    """The ways to take one condition from each of ``length`` columns, given how many each column has."""
    by_length = [1] + [0] * length
    for count in conditions:
        for size in range(length, 0, -1):
            by_length[size] += by_length[size - 1] * count
    return by_length[length]


def as_thresholds(condition: Condition, column: ColumnSpace) -> Sequence[Condition]:
    """The one or two cuts that select a run of neighbouring categories. Any other condition is its own.

    Categories with a declared order are cut as numbers are, but a rule lists those that it selects:
    ``grade in {A, B}`` needs no knowledge of the order to be read, parsed or recounted in Prolog.
    """
    order = column.fine_cuts  # Every category is a fine cut.
    if column.kind != "text" or not isinstance(condition.kind, OneOf):
        return [condition]
    ranks = [rank for rank, category in enumerate(order) if category in condition.values]
    if len(ranks) != len(condition.values) or ranks[-1] - ranks[0] >= len(ranks):
        return [condition]
    cuts = []
    if ranks[0] > 0:
        cuts.append(Condition(column.name, ">", order[ranks[0] - 1]))
    if ranks[-1] < len(order) - 1:
        cuts.append(Condition(column.name, "<", order[ranks[-1] + 1]))
    return cuts or [condition]
