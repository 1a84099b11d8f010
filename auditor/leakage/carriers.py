"""The rules that carry a gap: Oaxaca and Blinder's split, with rules for terms.

A rule carries (its rate in the group, less that in the reference) x (its effect within the groups). Rules are
chosen one after another for what each adds, then fitted together on rows that did not choose them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auditor.language.condition import Condition
from auditor.language.cuts import with_short_cuts
from auditor.language.formulas.arithmetic import Arithmetic
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.leakage.proposals import Bins, Body, Proposer, affirmed, columns_in, common_values, matches
from auditor.learn.sample import SAMPLE_ROWS, Pool, Sample
from auditor.learn.splits import hold_back, smaller_side
from auditor.outcomes.means import HUGE
from auditor.record.finding import Finding
from auditor.record.outcomes import Carrier, Unexplained
from auditor.runtime import Run
from auditor.stats import Z95, Estimate, effective_people
from auditor.table.column import Array, Mask
from auditor.table.dataset import Dataset
from auditor.table.table import RARE, Table

MOST_RULES = 5
_LEAST_SHARE = 0.02
_ENOUGH_TO_SPARE, _CLEAR_GAP = 200, 3.0
"""Rows are held out if the smaller side has so many people, and the gap is so many errors wide in them."""
_ABOUT_AS_MUCH, _FOR_A_SECOND_COLUMN = 0.8, 1.75
"""A rule that fits the outcome better takes the place of another if it carries this part of its share. With a
second column it must fit so many times as well."""
_NEARLY_ALL = 0.9
_FOR_EACH_VALUE, _FOR_ARITHMETIC = 0.03, 0.45
_SECOND_CONDITIONS = 4


class Gaps:
    """``table`` holds the rows of the pool, in the columns and formulas that a rule may test."""

    def __init__(
        self, pool: Pool, table: Table, findings: Sequence[Finding], dataset: Dataset, run: Run
    ) -> None:
        self.pool, self.table, self.dataset, self.run = pool, table, dataset, run
        self.proxies = [finding for finding in findings if finding.confirmed]
        self.sources = {column.name: column.derived_from for column in dataset.info.columns}
        # With one row for each person, no rule names a value that few people have.
        self.common = common_values(table.take(np.unique(pool.people, return_index=True)[1]), table.columns)

    def split(self, numbers: Array, group: Group, reference: Group, also: Sequence[Group]) -> dict[str, Any]:
        """The fields of a ``GroupOutcome``. The reference's members must be ``also`` in those groups."""
        self.run.check()
        pool, member = self.pool, group.mask(self.pool.table)
        others = np.logical_and.reduce([one.mask(pool.table) for one in (reference, *also)])
        compared = pool.shuffled((member | others) & (np.abs(numbers) < HUGE))
        rows = _Rows(self.table, numbers, member, pool.weights, pool.people).take(compared)
        if smaller_side(rows.member, rows.people) < RARE or abs(rows.gap.value) <= Z95 * rows.gap.error:
            return {}
        if not self.table.columns:
            return {}
        choosing, measuring = rows.halves(pool.seed)
        bodies = _confirmed(_Search(choosing, self.common, pool.seed).rules(self.run), measuring)
        rules = with_short_cuts([Rule(body, group) for body in bodies], self.dataset, self.run)
        split = _Split(measuring, [rule.fires(measuring.table) for rule in rules])
        carriers = [self._carrier(split, at, rule, reference, rows) for at, rule in enumerate(rules)]
        left = split.effects[0] / measuring.gap
        return {
            "carried_by": tuple(sorted(carriers, key=lambda carrier: -carrier.share)),
            "unexplained": Unexplained(
                share=left.value, interval=left.interval, held_out=measuring is not rows
            ),
        }

    def _carrier(self, split: "_Split", at: int, rule: Rule, reference: Group, rows: "_Rows") -> Carrier:
        """Who matches is counted in all ``rows``, as it is for a finding."""
        share, fires = split.carried(at) / split.rows.gap, rule.fires(rows.table)
        cells = rows.cells(fires)
        inside, outside = (
            float(np.average(fires, weights=rows.weights * side)) for side in (rows.member, ~rows.member)
        )
        head = rule.head if inside > outside else reference
        columns = {source for name in rule.sources for source in self.sources.get(name) or [name]}
        proxies = (finding for finding in self.proxies if finding.head in (rule.head.parts, reference.parts))
        return Carrier(
            protected=head.protected,
            group=head.label,
            head=head.parts,
            columns=tuple(sorted(columns)),
            conditions=rule.conditions,
            share=share.value,
            interval=share.interval,
            in_group=inside,
            in_reference=outside,
            effect=split.effects[at + 1].value,
            proxy=any(columns.issuperset(finding.columns) for finding in proxies),
            people=min(cells[0] + cells[2], cells[1] + cells[3]),
            cells=cells,
        )


@dataclass(frozen=True, eq=False)
class _Rows:
    """Those of a group and of its reference that have the outcome, in a seeded order."""

    table: Table
    outcome: Array
    member: Mask
    weights: Array
    people: Array

    def take(self, rows: Array) -> "_Rows":
        people = pd.factorize(self.people[rows])[0]
        return _Rows(self.table.take(rows), self.outcome[rows], self.member[rows], self.weights[rows], people)

    def difference(self, values: Array) -> Estimate:
        """The mean in the group, less that in the reference."""
        inside, outside = (
            Estimate.mean(values, self.weights * side, self.people) for side in (self.member, ~self.member)
        )
        return inside - outside

    @cached_property
    def gap(self) -> Estimate:
        return self.difference(self.outcome)

    def cells(self, fires: Mask) -> tuple[int, int, int, int]:
        """The people who match a rule and who do not: in the group, then in the reference."""
        a, b, c, d = (
            int(np.count_nonzero(np.bincount(self.people[side & matching])))
            for side in (self.member, ~self.member)
            for matching in (fires, ~fires)
        )
        return a, b, c, d

    def halves(self, seed: int) -> tuple["_Rows", "_Rows"]:
        """The rows that choose the rules, and those that measure them: all, where none can be spared."""
        if smaller_side(self.member, self.people) >= _ENOUGH_TO_SPARE:
            chosen = self._first(hold_back(self.people, 0.5, np.random.default_rng(seed)))
            rest = self.take(np.flatnonzero(~np.isin(self.people, self.people[chosen])))
            if rest.gap.value * np.sign(self.gap.value) > _CLEAR_GAP * rest.gap.error:
                return self.take(chosen), rest
        return self.take(self._first(np.ones_like(self.member))), self

    def _first(self, among: Mask) -> Array:
        sides = (np.flatnonzero(among & side)[: SAMPLE_ROWS // 2] for side in (self.member, ~self.member))
        return np.concatenate(list(sides))


class _Split:
    """Weighted least squares of the outcome on membership and on the rules that a row matches."""

    def __init__(self, rows: _Rows, masks: Sequence[Mask]) -> None:
        self.rows, self.masks = rows, masks
        self.design = np.array([np.ones(len(rows.member)), rows.member, *masks], dtype=float)
        weighted = self.design * rows.weights
        self.leverage = np.linalg.pinv(weighted @ self.design.T, 1e-10, hermitian=True) @ weighted
        """Row by row, what a unit of the outcome adds to each coefficient."""
        self.slopes = self.leverage @ rows.outcome
        self.residuals = rows.outcome - self.slopes @ self.design
        self.loss = float(rows.weights @ self.residuals**2)

    @property
    def left(self) -> float:
        """The gap between rows that agree in every rule."""
        return float(self.slopes[1])

    @cached_property
    def effects(self) -> list[Estimate]:
        """Of membership, then of each rule. The errors are robust, and go by person."""
        return [
            Estimate(float(slope), leverage * self.residuals, self.rows.people)
            for slope, leverage in zip(self.slopes[1:], self.leverage[1:], strict=True)
        ]

    def carried(self, at: int) -> Estimate:
        lean, effect = self.rows.difference(self.masks[at]), self.effects[at + 1]
        influence = lean.influence * effect.value + effect.influence * lean.value
        return Estimate(lean.value * effect.value, influence, lean.people)

    def clearness(self, at: int) -> float:
        """In standard errors. Nothing shows the effect of a rule that parts neither group."""
        carried, (a, b, c, d) = self.carried(at), self.rows.cells(self.masks[at])
        share = carried.value / self.rows.gap.value
        if min(a, b) + min(c, d) < RARE or share < _LEAST_SHARE:
            return 0.0
        return abs(carried.value) / carried.error if carried.error else math.inf


def _confirmed(bodies: Sequence[Body], rows: _Rows) -> list[Body]:
    """Those that clearly carry something here. The least clear goes first, and the rest are refitted."""
    masks = {body: matches(body, rows.table) for body in bodies}
    while masks:
        split = _Split(rows, list(masks.values()))
        clearness = [split.clearness(at) for at in range(len(masks))]
        if min(clearness) > Z95:
            break
        del masks[list(masks)[int(np.argmin(clearness))]]
    return list(masks)


class _ByGap(Proposer):
    """Values a condition by the part of the gap that it would surely add.

    A near-perfect proxy has a large lean and a noisy effect, so the effect counts only beyond its noise.
    """

    def __init__(self, bins: Bins, fit: Proposer, split: _Split, noise: float, unit: float) -> None:
        residuals, weights = fit.figures
        self.sides = float(weights @ split.rows.member), float(weights @ ~split.rows.member)
        self.noise, self.unit = noise, unit
        super().__init__(bins, residuals, weights, weights * split.rows.member, split.leverage[1])

    def gain(self, sums: Array) -> Array:
        residual, weight, members, lean = sums
        within = sum(
            x * (1 - x / total) for x, total in zip((members, weight - members), self.sides, strict=True)
        )
        within = np.maximum(within, 1e-9)
        effect = np.maximum(np.abs(residual) - self.noise * np.sqrt(within), 0) / within
        carried = np.sign(residual) * effect * lean * self.unit
        # Of a cut's two sides, the one that the group is on reads better.
        return np.asarray(np.where(within > RARE / 2, carried.clip(min=0), 0) * (1 + 1e-3 * np.sign(lean)))

    def pull(self, sums: Array) -> Array:
        """At one end lie the values that hold the group back, and at the other those that lift the rest."""
        residual, weight, _, lean = sums
        return np.asarray(np.sign(lean) * np.sqrt((residual * lean * self.unit).clip(min=0)) / (weight + 1))


def _plainness(condition: Condition) -> float:
    """A long set, or arithmetic on two columns, must carry more to be chosen over a plain condition."""
    mixes = isinstance(condition.formula, Arithmetic)
    return (_FOR_ARITHMETIC if mixes else 1) / (1 + _FOR_EACH_VALUE * max(0, len(condition.values) - 1))


class _Search:
    def __init__(self, rows: _Rows, common: Mapping[str, Array], seed: int) -> None:
        self.rows = rows
        sample = Sample(rows.table, rows.member, rows.weights, seed, rows.people)
        self.bins = Bins(sample, np.arange(rows.table.rows), common)
        self.size = effective_people(rows.weights, rows.people)
        # The largest z that noise is likely to reach among so many conditions.
        self.noise = math.sqrt(2 * math.log(np.count_nonzero(self.bins.sizes) + 1))

    def rules(self, run: Run) -> list[Body]:
        """Each on other columns than those before it."""
        bodies: list[Body] = []
        split = _Split(self.rows, [])
        exact = 1e-12 * split.loss
        while len(bodies) < MOST_RULES and split.loss > exact and (body := self._next(bodies, split)):
            run.check()
            bodies.append(body)
            split = self._with(split, body)
        return bodies

    def _with(self, split: _Split, *bodies: Body) -> _Split:
        return _Split(self.rows, [*split.masks, *(matches(body, self.rows.table) for body in bodies)])

    def _next(self, bodies: Sequence[Body], split: _Split) -> Body | None:
        rows, used = self.rows, {condition.column for body in bodies for condition in body}
        unused = np.flatnonzero([binning.column.name not in used for binning in self.bins.binnings])
        if not len(unused) or not rows.gap.value:
            return None
        # Scaled so that a gain is a chi-squared statistic, in which the costs of a long rule are stated.
        weights, spread = (
            rows.weights * self.size / rows.weights.sum(),
            math.sqrt(split.loss / rows.weights.sum()),
        )
        by_fit = Proposer(self.bins, weights * split.residuals / spread, weights)
        whole_gap = max(100, (rows.gap.value / max(rows.gap.error, 1e-3 * abs(rows.gap.value))) ** 2)
        by_gap = _ByGap(self.bins, by_fit, split, self.noise, whole_gap * spread / rows.gap.value)
        singles = by_gap.singles(unused)[0]
        best = max(singles, key=lambda single: single.merit * _plainness(single.body[0]), default=None)
        if best is None or best.merit < _LEAST_SHARE * whole_gap / 2:
            return None
        sides = [single.body[0] for single in singles if single.body[0].column == best.body[0].column]
        pairs = by_fit.paired(sides, by_fit.singles(unused)[1], _SECOND_CONDITIONS)
        leading = sorted(pairs, key=lambda pair: -pair.merit)[: 2 * _SECOND_CONDITIONS]
        body = by_gap.with_best_cuts(best.body)
        rivals = dict.fromkeys(by_fit.with_best_cuts(one.body) for one in (best, *leading))
        return affirmed(self._best_fitting(body, list(rivals), split))

    def _best_fitting(self, body: Body, rivals: Sequence[Body], split: _Split) -> Body:
        """The widest cut often carries as much as the rule that makes the gap, but fits the outcome worse."""
        first = best = self._with(split, body)
        least = _ABOUT_AS_MUCH * (split.left - first.left) / self.rows.gap.value
        for rival in rivals:
            fit = self._with(split, rival)
            carries = (split.left - fit.left) / self.rows.gap.value >= least
            is_better = fit.loss < best.loss and not math.isclose(fit.loss, best.loss)
            if carries and is_better and (len(rival) == 1 or self._is_one_rule(rival, split, fit)):
                body, best = rival, fit
        return body

    def _is_one_rule(self, body: Body, before: _Split, after: _Split) -> bool:
        """It fits clearly better than each condition alone, and they add little beside it, in fit or share.

        A proxy that is paired with any cause of the outcome would otherwise seem to carry a gap.
        """
        conditions = [(condition,) for condition in body]
        gain = before.loss - after.loss
        alone = before.loss - min(self._with(before, one).loss for one in conditions)
        times = _FOR_A_SECOND_COLUMN if len(columns_in(body)) > 1 else 1
        if gain < max(times * alone, alone + (self.noise + 1) ** 2 * after.loss / self.size):
            return False
        apart = self._with(after, *conditions)
        fits = gain >= _NEARLY_ALL * (before.loss - apart.loss)
        return fits and abs(apart.left - after.left) <= (1 - _NEARLY_ALL) * abs(before.left - apart.left)
