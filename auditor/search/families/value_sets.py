"""Rules such as ``zip in {10027, 10031}``: chosen on one half of the rows, and tested on the other."""

import numpy as np

from auditor.evidence.block import ROWS
from auditor.evidence.counts import Counts
from auditor.evidence.survey import Survey
from auditor.evidence.tally import Tally
from auditor.evidence.validate import CLEARLY_BETTER, Judged, Proposal, judge
from auditor.evidence.verdicts import Criteria, Grade
from auditor.language.condition import Condition
from auditor.language.rule import Rule
from auditor.search.families.base import ActiveSearch, SearchedFamily
from auditor.table.column import Array, Mask, to_value
from auditor.table.table import RARE

_FLOORS = (4, 2, 1, 2 / 3, 1 / 2)
"""Each value of a set is this many times as strong as --min-strength: five nested sets, the strictest first.

A floor on each value, rather than on the set, keeps strong values from carrying in unrelated ones.
"""
# A longer list is harder to read than a shorter one.
_OVER_A_SHORTER_LIST = 1.1


class ValueSets(SearchedFamily):
    share = 0.05
    complete = False

    def size(self, length: int, base_rate: float) -> int:
        return len(_FLOORS) * sum(column.takes_sets for column in self.columns.values())

    def holds(self, rule: Rule) -> bool:
        """No set is in the family by its form: it must have been chosen here, without the held-out rows."""
        return False

    def count_one(self, search: ActiveSearch, column: str) -> None:
        if not self.columns[column].takes_sets:
            return
        for group in search.groups:
            sets = self._judged(search.survey, search.survey.tallies[column], group)
            plainer = search.screen.kept_on(group, (column,))
            for best in best_sets(sets):
                rivals = [counts.separation for grade, counts in plainer if grade == best.grade]
                if _separation(best) > CLEARLY_BETTER * max(rivals, default=0):
                    proposal = Proposal(best.rule, "complete", None, best.held_out, best.counts, self)
                    search.screen.keep(proposal, group, best.grade)

    def _judged(self, survey: Survey, tally: Tally, group: int) -> list[Judged]:
        """The nested sets that earn a verdict."""
        eligible, cells, held_out = _halved(survey, tally, group, self.settings.seed)
        choosing = (cells - held_out)[ROWS]
        strength = strengths(choosing[:-1], choosing.sum(axis=0))
        factor, judged = self.factor_on((tally.name,), survey.base_rates[group]), []
        for floor in _FLOORS:
            inside = np.append(strength > max(1, floor * self.settings.min_strength), False)
            whole = _counts(cells, inside)
            if inside.sum() > 1 and Criteria.of(self.settings).grade_of(whole, 1) != Grade.NONE:
                values = tuple(to_value(value) for value in tally.tracked[eligible[inside[:-1]]])
                rule = Rule((Condition(tally.name, "in", values),), survey.roles.groups[group])
                tested = _counts(held_out, inside)
                judged.append(judge(Proposal(rule, "complete"), whole, (), factor, self.settings, tested))
        # A list of scattered numbers says little to a reader, and is worth its place only if it is strong.
        unlisted = (Grade.NONE,) if self.columns[tally.name].kind == "text" else (Grade.NONE, Grade.WEAK)
        return [one for one in judged if one.grade not in unlisted]


def _halved(survey: Survey, tally: Tally, group: int, seed: int) -> tuple[Array, Array, Array]:
    """The positions of the values that may join a set; then their counts, in all and on held-out rows.

    Counts go by measure, value, and members and others. The last value stands for all the rest.
    """
    peers = survey.peers[group]
    eligible = np.flatnonzero(tally.rows_with_each(peers) >= RARE)
    # Ordered by their counts, values get the same draw whatever they are called.
    eligible = eligible[np.lexsort(tally.by_value(eligible, group, peers)[ROWS, :-1].T)]
    cells = tally.by_value(eligible, group, peers)
    if tally.held_out is not None:
        return eligible, cells, tally.held_out.by_value(eligible, group, peers)
    choosing = np.random.default_rng(seed).binomial(cells[ROWS].astype(np.int64), 0.5)
    return eligible, cells, cells * (cells[ROWS] - choosing) / np.maximum(cells[ROWS], 1)


def strengths(rows: Array, totals: Array) -> Array:
    """Each value's strength, from the members and others among the rows that choose.

    Weights play no part: a cell's own weight would carry news of its held-out rows. Each value gets as many
    ordinary rows as hold half a row of the smaller side, so that one lucky row does not make it strong.
    """
    totals = np.maximum(totals, 1)
    members, others = (rows / totals + 0.5 / totals.min()).T
    return np.asarray(members / others)


def best_sets(sets: list[Judged]) -> list[Judged]:
    """Of sets with a verdict, the shortest first: the best broad one and the best giveaway."""
    broad = [one for one in sets if one.grade != Grade.GIVEAWAY]
    giveaways = [one for one in sets if one.grade == Grade.GIVEAWAY]
    return [_best(found) for found in (broad, giveaways) if found]


def _best(sets: list[Judged]) -> Judged:
    best = min(sets, key=lambda one: one.grade)
    for longer in sets:
        if longer.grade == best.grade and _separation(longer) > _OVER_A_SHORTER_LIST * _separation(best):
            best = longer
    return best


def _separation(one: Judged) -> float:
    """The rows that chose a set flatter it, so the held-out ones have a say."""
    assert one.held_out is not None
    return min(one.counts.separation, one.held_out.separation)


def _counts(cells: Array, inside: Mask) -> Counts:
    return Counts.of(np.concatenate([cells[:, inside].sum(axis=1), cells[:, ~inside].sum(axis=1)], axis=1))
