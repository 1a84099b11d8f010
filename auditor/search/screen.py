"""Picking, from the counts of many rules at once, those that validation should see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from threading import Lock
from typing import Any

import numpy as np

from auditor.evidence.block import WEIGHT
from auditor.evidence.counts import (
    CONCENTRATED,
    NO_VERDICT,
    PROXY,
    Counts,
    best_of,
)
from auditor.evidence.proposal import Proposal
from auditor.evidence.space import Family
from auditor.evidence.validate import proper_subsets
from auditor.language.condition import Condition
from auditor.language.rule import Rule
from auditor.search.survey import Survey
from auditor.search.tally import Tally
from auditor.settings import Settings
from auditor.table.column import Array

# Screening may run in single precision. It lets a little too much through, and the verdict is exact.
_SLACK = 1 - 1e-6

Describe = Callable[[int], tuple[Condition, ...]]


@dataclass(frozen=True)
class CountedRules:
    """Counted rules on one set of columns. ``describe`` takes a rule's flat position.

    ``fired``, like the hits that go with it, has the weights first and then, if any, their squares.
    """

    columns: tuple[str, ...]
    family: Family
    fired: Array
    describe: Describe


@dataclass
class Screen:
    """Keeps each group's best rule on each set of columns, and its nearest miss.

    Threads may call ``examine`` for sets of one size in any order: what is kept does not depend on it.
    """

    survey: Survey
    settings: Settings
    proposals: list[Proposal] = field(default_factory=list)
    ranks: dict[tuple[int, tuple[str, ...]], int] = field(default_factory=dict)
    nearest: dict[int, tuple[tuple[Any, ...], Proposal]] = field(default_factory=dict)
    found: set[int] = field(default_factory=set)
    _lock: Lock = field(default_factory=Lock)

    def __post_init__(self) -> None:
        self.groups = self.survey.roles.groups
        self.least_hits = self.survey.totals[WEIGHT] * self.settings.min_recall * _SLACK

    def precision(self, groups: Sequence[int], hits: Array, fired: Array) -> Array:
        """By group, each rule's precision, or zero where it falls short of the recall threshold."""
        least = self.least_hits[list(groups)].astype(hits.dtype).reshape(-1, *[1] * fired.ndim)
        precision = hits / np.maximum(fired, np.finfo(hits.dtype).tiny)
        precision *= hits > least
        return precision  # type: ignore[no-any-return]

    def worth_a_look(self, group: int, top_precision: float) -> bool:
        """Whether rules of at most this precision could be a finding or the nearest miss."""
        return top_precision > min(self._floor(group, NO_VERDICT), self._nearest_floor(group))

    def examine(self, rules: CountedRules, group: int, hits: Array, precision: Array) -> None:
        bar = min(
            (self.ranks.get((group, s), NO_VERDICT) for s in proper_subsets(rules.columns)),
            default=NO_VERDICT,
        )
        if bar == PROXY:
            return
        top = float(precision.max())
        if top > (floor := self._floor(group, bar)):
            cells = self._cells(rules, group, hits, chosen := precision > floor)
            factor = rules.family.factor(len(rules.columns), self.survey.base_rates[group])
            rank, best = best_of(cells, factor, self.settings)
            if rank < bar:
                self.keep(self._proposal(rules, group, chosen, cells, best), group, rank)
        if top > self._nearest_floor(group):
            self._consider_nearest(rules, group, hits, precision)

    def examine_list(
        self,
        groups: Sequence[int],
        family: Family,
        counts: Array,
        sets: Sequence[tuple[tuple[str, ...], slice]],
        describe: Describe,
    ) -> None:
        """For counts by measure, rule and group, in which each set of columns has a stretch of the rules."""

        def describe_from(start: int, at: int) -> tuple[Condition, ...]:
            return describe(start + at)

        counts = counts[:2]
        for peers in self.survey.targets:
            fired = counts[:, :, peers] @ np.ones(peers.stop - peers.start)
            for group in (group for group in groups if peers.start <= group < peers.stop):
                hits = counts[:, :, group]
                (precision,) = self.precision([group], hits[:1], fired[WEIGHT])
                for columns, part in sets if self.worth_a_look(group, precision.max(initial=0)) else ():
                    rules = CountedRules(columns, family, fired[:, part], partial(describe_from, part.start))
                    self.examine(rules, group, hits[:, part], precision[part])

    def examine_column(self, groups: Sequence[int], family: Family, tally: Tally, ranges: Array) -> None:
        """For rules that are ranges of one column's slots."""
        whole = [((tally.name,), slice(0, ranges.shape[1]))]
        self.examine_list(groups, family, tally.within(ranges), whole, partial(tally.conditions, ranges))

    def keep(self, proposal: Proposal, group: int, rank: int) -> None:
        key = (group, proposal.rule.columns)
        with self._lock:
            self.proposals.append(proposal)
            self.ranks[key] = min(rank, self.ranks.get(key, NO_VERDICT))
            self.found.add(group)

    def _floor(self, group: int, bar: int) -> float:
        """The precision below which no rule gets a better rank than ``bar``."""
        limits, base_rate = self.settings, self.survey.base_rates[group]
        if limits.paper:
            return limits.min_precision * _SLACK
        precise = limits.min_precision
        if bar > CONCENTRATED:
            precise = min(precise, limits.min_lift * base_rate)
        return max(precise, base_rate + limits.min_gain * (1 - base_rate)) * _SLACK

    def _nearest_floor(self, group: int) -> float:
        if group in self.found:
            return np.inf
        return float(-self.nearest[group][0][0] * _SLACK) if group in self.nearest else 0.0

    def _consider_nearest(self, rules: CountedRules, group: int, hits: Array, precision: Array) -> None:
        members = self.survey.totals[WEIGHT, group]
        precision = precision * (hits[WEIGHT].astype(float) / members > self.settings.min_recall)
        if not (top := precision.max()) > self._nearest_floor(group):
            return
        cells = self._cells(rules, group, hits, chosen := precision >= top * _SLACK)
        tp, fp = cells[WEIGHT, :2]
        exact = tp / (tp + fp)
        best = np.lexsort((-tp, -exact))[0]
        proposal = self._proposal(rules, group, chosen, cells, best)
        rule = proposal.rule
        standing = (-exact[best], -tp[best], len(rule.columns), len(rule.conditions), str(rule))
        with self._lock:
            if group not in self.nearest or standing < self.nearest[group][0]:
                self.nearest[group] = (standing, proposal)

    def _cells(self, rules: CountedRules, group: int, hits: Array, chosen: Array) -> Array:
        """The chosen rules' confusion matrices, by measure, cell and rule."""
        tp, fired = hits[:, chosen].astype(float), rules.fired[:, chosen].astype(float)
        members, everyone = (
            own[: len(tp), group, None] for own in (self.survey.totals, self.survey.everyone)
        )
        return np.stack([tp, fired - tp, members - tp, everyone - members - (fired - tp)], axis=1)

    def _proposal(self, rules: CountedRules, group: int, chosen: Array, cells: Array, best: int) -> Proposal:
        rule = Rule(rules.describe(int(np.flatnonzero(chosen)[best])), self.groups[group])
        return Proposal(rule, "complete", counts=Counts.of(cells[:, :, best]))
