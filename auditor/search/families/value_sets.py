"""Rules such as ``zip in {10027, 10031}``: chosen on one half of the rows, to be tested on the other."""

import numpy as np

from auditor.evidence.block import ROWS, WEIGHT
from auditor.evidence.counts import NO_VERDICT, Counts
from auditor.evidence.proposal import Proposal
from auditor.evidence.validate import Judged, judge
from auditor.language.condition import Condition
from auditor.language.rule import Rule
from auditor.search.families.base import ActiveSearch, SearchedFamily
from auditor.search.survey import Survey
from auditor.search.tally import Tally
from auditor.settings import Settings
from auditor.table.column import Array, to_value
from auditor.table.table import RARE

SETS_TRIED = 5
"""Nested value sets tested for each column and group."""
_ADVANTAGE = 1.2


class ValueSets(SearchedFamily):
    share = 0.1
    complete = False

    def size(self, length: int, base_rate: float) -> int:
        return SETS_TRIED * sum(column.takes_sets for column in self.columns.values())

    def holds(self, rule: Rule) -> bool:
        """No set is in the family by its form: it must have been chosen here, without the held-out rows."""
        return False

    def count_one(self, search: ActiveSearch, column: str) -> None:
        survey, screen = search.survey, search.screen
        for group in search.groups if self.columns[column].takes_sets else ():
            factor = self.factor(1, survey.base_rates[group])
            if best := _best_set(survey, survey.tallies[column], group, factor, screen.settings):
                key = (best.rule.head, (column,))
                rivals = [
                    p.counts for p in screen.proposals if (p.rule.head, p.rule.columns) == key and p.counts
                ]
                # A list is harder to read than one value or a threshold, so it must be clearly better.
                if best.rank < screen.ranks.get((group, (column,)), NO_VERDICT) or all(
                    best.counts.excess > _ADVANTAGE * rival.excess for rival in rivals
                ):
                    proposal = Proposal(best.rule, "complete", None, best.held_out, best.counts, self)
                    screen.keep(proposal, group, best.rank)


def _best_set(survey: Survey, tally: Tally, group: int, factor: float, settings: Settings) -> Judged | None:
    """The best of a few nested sets of the column's values, if any earns a verdict."""
    peers = survey.peers[group]
    eligible = np.flatnonzero(tally.rows_with_each(peers) >= RARE)
    members = tally.at_tracked[:, eligible, group]
    by_value = np.stack([members, tally.at_tracked[:, eligible, peers].sum(axis=2) - members], axis=2)
    # Ordered by their counts, values get the same draw whatever they are called.
    order = np.lexsort(by_value[ROWS].T)
    eligible, by_value = eligible[order], by_value[:, order]
    totals = np.stack([survey.totals[:, group], survey.everyone[:, group] - survey.totals[:, group]], axis=1)
    cells = np.concatenate([by_value, (totals - by_value.sum(axis=1))[:, None]], axis=1)

    choosing = np.random.default_rng(settings.seed).binomial(cells[ROWS].astype(np.int64), 0.5)
    held_out = cells[ROWS] - choosing
    held_out = cells * held_out / np.maximum(cells[ROWS], 1)
    # Only mean weights enter the choice: a cell's own weight would carry news of its held-out rows.
    chosen = choosing[:-1] * totals[WEIGHT] / np.maximum(totals[ROWS], 1)
    base_rate = survey.base_rates[group]
    one_row = totals[WEIGHT].sum() / totals[ROWS].sum()
    # One row at the base rate is added to each value, so that one lucky row does not make a value pure.
    rates = (chosen[:, 0] + base_rate * one_row) / (chosen.sum(axis=1) + one_row)

    judged = []
    for floor in _floors(base_rate, settings):
        inside = np.append(rates > floor, False)
        whole = _counts(cells, inside)
        if inside.sum() > 1 and whole.tier(settings) < NO_VERDICT:
            values = tuple(to_value(value) for value in tally.tracked[eligible[inside[:-1]]])
            rule = Rule((Condition(tally.name, "in", values),), survey.roles.groups[group])
            judged.append(
                judge(Proposal(rule, "complete"), whole, factor, settings, _counts(held_out, inside))
            )
    return min((one for one in judged if one.rank < NO_VERDICT), key=lambda one: one.standing, default=None)


def _floors(base_rate: float, settings: Settings) -> list[float]:
    """The share of the group that each value of a set must reach, from lenient to strict.

    A floor on each value, rather than on the set, keeps strong values from carrying in unrelated ones.
    """
    gain, precision = base_rate + settings.min_gain * (1 - base_rate), settings.min_precision
    floors = [(base_rate + gain) / 2, gain, (gain + precision) / 2, precision, (max(gain, precision) + 1) / 2]
    assert len(floors) == SETS_TRIED
    return [floor for floor in floors if floor > base_rate]


def _counts(cells: Array, inside: Array) -> Counts:
    return Counts.of(np.concatenate([cells[:, inside].sum(axis=1), cells[:, ~inside].sum(axis=1)], axis=1))
