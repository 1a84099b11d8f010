"""Rules such as ``age > 20 and age < 36``."""

import math

from auditor.evidence.ordered import as_thresholds
from auditor.evidence.survey import INTERVAL_CUTS, TAIL
from auditor.language.rule import Rule
from auditor.search.families.base import ActiveSearch, SearchedFamily


class Intervals(SearchedFamily):
    share = 0.05

    def size(self, length: int, base_rate: float) -> int:
        return sum(math.comb(len(column.interval_cuts), 2) for column in self.columns.values())

    def holds(self, rule: Rule) -> bool:
        column = self.columns[rule.columns[0]]
        bounds = [own for condition in rule.conditions for own in as_thresholds(condition, column)]
        if len(rule.columns) > 1 or [bound.op for bound in bounds] != [">", "<"]:
            return False
        return all(bound.value in column.interval_cuts for bound in bounds)

    def resembles(self, rule: Rule) -> bool:
        return len(rule.conditions) > len(rule.columns)

    def in_words(self) -> list[str]:
        cuts = f"up to {INTERVAL_CUTS} quantiles, outside the {TAIL:.0%} tails"
        return [f"an interval on one column ({cuts})"] if self.lengths else []

    def count_one(self, search: ActiveSearch, column: str) -> None:
        tally = search.survey.tallies[column]
        ranges = tally.interval_ranges()
        search.screen.examine_column(search.groups, self, tally, ranges)


def is_interval(rule: Rule) -> bool:
    return len(rule.columns) == 1 and [condition.op for condition in rule.conditions] == [">", "<"]
