"""Picking, from the counts of many rules at once, those that validation should see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from threading import Lock
from typing import Any

import numpy as np

from auditor.evidence.block import WEIGHT
from auditor.evidence.counts import Counts
from auditor.evidence.rivals import Rival
from auditor.evidence.space import Family
from auditor.evidence.survey import Survey
from auditor.evidence.tally import Tally
from auditor.evidence.validate import Proposal, proper_subsets
from auditor.evidence.verdicts import Bar, Criteria, Grade
from auditor.language.condition import Condition
from auditor.language.rule import Rule
from auditor.settings import Settings
from auditor.table.column import Array

# Screening may run in single precision. It lets a little too much through, and the verdict is exact.
_SLACK = 1 - 1e-6
_JUDGED_AT_ONCE = 250_000

Describe = Callable[[int], tuple[Condition, ...]]
Rivals = Callable[[int, Array, Array], Sequence[Rival]]
"""For a group, some rules' flat positions and their counts: the rivals that those rules have to beat."""


@dataclass(frozen=True)
class CountedRules:
    """Counted rules on one set of columns. ``describe`` takes a rule's flat position.

    ``fired``, like the hits that go with it, has the weights first and then, if any, their squares.
    """

    columns: tuple[str, ...]
    family: Family
    fired: Array
    describe: Describe
    rivals: Rivals


@dataclass
class Screen:
    """Keeps each group's best rule and best giveaway on each set of columns, and its nearest miss.

    Threads may call ``examine`` for sets of one size in any order: what is kept does not depend on it.
    """

    survey: Survey
    settings: Settings
    proposals: list[Proposal] = field(default_factory=list)
    nearest: dict[int, tuple[tuple[Any, ...], Proposal]] = field(default_factory=dict)
    found: set[int] = field(default_factory=set)
    _kept: dict[tuple[int, tuple[str, ...]], list[tuple[Grade, Counts]]] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)

    def __post_init__(self) -> None:
        self.groups, self.criteria = self.survey.roles.groups, Criteria.of(self.settings)
        self.least_hits = self.survey.totals[WEIGHT] * self.settings.min_recall * _SLACK
        self._floors = {
            grade: [self.criteria.least_precision(grade, rate) * _SLACK for rate in self.survey.base_rates]
            for grade in Grade
        }

    def precision(self, groups: Sequence[int], hits: Array, fired: Array) -> Array:
        """By group, each rule's precision, or zero where it falls short of the recall threshold."""
        least = self.least_hits[list(groups)].astype(hits.dtype).reshape(-1, *[1] * fired.ndim)
        precision = hits / np.maximum(fired, np.finfo(hits.dtype).tiny)
        precision *= hits > least
        return precision  # type: ignore[no-any-return]

    def worth_a_look(self, group: int, top_precision: float) -> bool:
        """Whether rules of at most this precision could be a finding or the nearest miss."""
        return top_precision > min(self._floors[Grade.WEAK][group], self._nearest_floor(group))

    def examine(self, rules: CountedRules, group: int, hits: Array, precision: Array) -> None:
        bar = self._bar(group, rules.columns)
        if bar.is_out_of_reach:
            return
        top = float(precision.max())
        if top > (floor := self._floors[Grade.STRONG if bar.grade <= Grade.WEAK else Grade.WEAK][group]):
            chosen = np.flatnonzero(precision > floor)
            if bar.grade == Grade.STRONG:  # Few outdo a confirmed rule, so rivals are found for those alone.
                tp, fp, fn, tn = self._cells(rules, group, hits[:1], chosen)[WEIGHT]
                chosen = chosen[bar.is_outdone_by(tp / (tp + fn), fp / (fp + tn))]
            for start in range(0, len(chosen), _JUDGED_AT_ONCE):
                self._keep_the_best(rules, group, hits, chosen[start : start + _JUDGED_AT_ONCE], bar)
        if top > self._nearest_floor(group):
            self._consider_nearest(rules, group, hits, precision)

    def examine_list(
        self,
        groups: Sequence[int],
        family: Family,
        counts: Array,
        sets: Sequence[tuple[tuple[str, ...], slice]],
        describe: Describe,
        rivals: Rivals | None = None,
    ) -> None:
        """For counts by measure, rule and group, in which each set of columns has a stretch of the rules.

        Without ``rivals``, a rule on several columns has to beat each alone.
        """

        def describe_from(start: int, at: int) -> tuple[Condition, ...]:
            return describe(start + at)

        def alone(columns: tuple[str, ...], group: int, _: Array, cells: Array) -> Sequence[Rival]:
            return self.survey.rivals_alone(columns, group, cells) if len(columns) > 1 else ()

        counts = counts[:2]
        for peers in self.survey.targets:
            fired = counts[:, :, peers] @ np.ones(peers.stop - peers.start)
            for group in (group for group in groups if peers.start <= group < peers.stop):
                hits = counts[:, :, group]
                precision = self._listed_precision(group, len(sets[0][0]), hits[WEIGHT], fired[WEIGHT])
                for columns, part in sets if self.worth_a_look(group, precision.max(initial=0)) else ():
                    named = partial(describe_from, part.start)
                    rules = CountedRules(
                        columns, family, fired[:, part], named, rivals or partial(alone, columns)
                    )
                    self.examine(rules, group, hits[:, part], precision[part])

    def examine_column(self, groups: Sequence[int], family: Family, tally: Tally, ranges: Array) -> None:
        """For rules that are ranges of one column's slots."""
        whole = [((tally.name,), slice(0, ranges.shape[1]))]
        self.examine_list(groups, family, tally.within(ranges), whole, partial(tally.conditions, ranges))

    def keep(self, proposal: Proposal, group: int, grade: Grade) -> None:
        assert proposal.counts is not None
        on_a_path = proposal.family is not None and proposal.family.on_paths
        columns = proposal.rule.sources if on_a_path else proposal.rule.columns
        with self._lock:
            self.proposals.append(proposal)
            self._kept.setdefault((group, columns), []).append((grade, proposal.counts))
            self.found.add(group)

    def kept_on(self, group: int, columns: tuple[str, ...]) -> Sequence[tuple[Grade, Counts]]:
        return tuple(self._kept.get((group, columns), ()))

    def _bar(self, group: int, columns: tuple[str, ...]) -> Bar:
        """Of the rules that were kept on a subset, only the best stands for it."""
        kept = (self.kept_on(group, subset) for subset in proper_subsets(columns))
        return self.criteria.bar(min(found, key=_rank) for found in kept if found)

    def _keep_the_best(
        self, rules: CountedRules, group: int, hits: Array, positions: Array, bar: Bar
    ) -> None:
        cells, length = self._cells(rules, group, hits, positions), len(rules.columns)
        factor = rules.family.factor_on(rules.columns, self.survey.base_rates[group])
        rivals = rules.rivals(group, positions, cells)
        for grade, at in self.criteria.best_of(cells, length, rivals, factor, bar):
            self.keep(self._proposal(rules, group, positions[at], cells[:, :, at]), group, grade)

    def _listed_precision(self, group: int, length: int, hits: Array, fired: Array) -> Array:
        """As ``precision``, but a rule that may be a giveaway needs less recall."""
        precision = hits / np.maximum(fired, np.finfo(hits.dtype).tiny)
        least = self.survey.totals[WEIGHT, group] * self.criteria.least_recall(length) * _SLACK
        giveaway = (hits > least) & (precision > self._floors[Grade.GIVEAWAY][group])
        return np.asarray(precision * ((hits > self.least_hits[group]) | giveaway))

    def _nearest_floor(self, group: int) -> float:
        if group in self.found:
            return np.inf
        return float(-self.nearest[group][0][0] * _SLACK) if group in self.nearest else 0.0

    def _consider_nearest(self, rules: CountedRules, group: int, hits: Array, precision: Array) -> None:
        members = self.survey.totals[WEIGHT, group]
        precision = precision * (hits[WEIGHT].astype(float) / members > self.settings.min_recall)
        if not (top := precision.max()) > self._nearest_floor(group):
            return
        positions = np.flatnonzero(precision >= top * _SLACK)
        cells = self._cells(rules, group, hits, positions)
        tp, fp = cells[WEIGHT, :2]
        exact = tp / (tp + fp)
        best = np.lexsort((-tp, -exact))[0]
        proposal = self._proposal(rules, group, positions[best], cells[:, :, best])
        rule = proposal.rule
        standing = (-exact[best], -tp[best], len(rule.columns), len(rule.conditions), str(rule))
        with self._lock:
            if group not in self.nearest or standing < self.nearest[group][0]:
                self.nearest[group] = (standing, proposal)

    def _cells(self, rules: CountedRules, group: int, hits: Array, positions: Array) -> Array:
        """The confusion matrices of the rules at these flat positions, by measure, cell and rule."""
        chosen: tuple[Any, ...] = np.unravel_index(positions, hits.shape[1:])
        tp, fired = hits[:, *chosen].astype(float), rules.fired[: len(hits), *chosen].astype(float)
        members, everyone = (
            sums[: len(tp), group, None] for sums in (self.survey.totals, self.survey.everyone)
        )
        return np.stack([tp, fired - tp, members - tp, everyone - members - (fired - tp)], axis=1)

    def _proposal(self, rules: CountedRules, group: int, position: int, cells: Array) -> Proposal:
        rule = Rule(rules.describe(int(position)), self.groups[group])
        rivals = rules.rivals(group, np.array([position]), cells[:, :, None])
        # The form of a rule on a path does not show whether its cuts are the family's.
        family = rules.family if rules.family.on_paths else None
        return Proposal(rule, "complete", counts=Counts.of(cells), family=family, rivals=rivals)


def _rank(kept: tuple[Grade, Counts]) -> tuple[bool, Grade, float, float]:
    grade, counts = kept
    return grade == Grade.GIVEAWAY, grade, -counts.separation, -counts.tp
