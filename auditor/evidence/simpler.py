"""The rivals of a rule on related rows.

Whoever has more rows has more of every kind, so ``has a row where ...`` can hold for a group whatever the
condition. Such a rule must therefore beat the best that each simpler total can do, the number of rows first.
"""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from auditor.evidence.block import WEIGHT, Block
from auditor.evidence.rivals import Rival
from auditor.language.condition import Condition
from auditor.language.formulas.aggregates import Aggregate, Total
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.runtime import Run
from auditor.table.column import Array
from auditor.table.dataset import Parts
from auditor.table.table import Linked

_FINE_RANGES, _COARSE_RANGES = 512, 16


def simpler_totals(aggregate: Aggregate) -> list[Total]:
    """The number of rows at each step of the path, and the aggregate without each column that it reads."""
    steps, where = aggregate.path.split("/"), aggregate.where
    totals = [Total("/".join(steps[:length])) for length in range(1, len(steps) + 1)]
    whole_total = aggregate if isinstance(aggregate, Total) else Total(aggregate.path, where)
    for column in {condition.column for condition in where}:
        fewer = tuple(condition for condition in where if condition.column != column)
        if fewer or whole_total.column:
            totals.append(replace(whole_total, where=fewer))
    if whole_total.column:
        totals.append(Total(whole_total.path, where))
    return sorted(set(totals) - {whole_total}, key=lambda total: total.name)


@dataclass(frozen=True, eq=False)
class SimplerTotals:
    """Many rules have the same rivals, so each is counted once."""

    linked: Linked
    blocks: Parts[Block]
    _curves: dict[tuple[Total, Group, tuple[Condition, ...]], list[Array]] = field(default_factory=dict)

    def rivals(self, rule: Rule, counts: Array, run: Run) -> list[Rival]:
        """Each takes an aggregate's place in the rule, beside the rule's other conditions."""
        return [
            self.rival(
                total,
                rule.head,
                counts,
                run,
                tuple(c for c in rule.conditions if aggregate.name not in c.columns),
            )
            for aggregate in rule.aggregates
            for total in simpler_totals(aggregate)
        ]

    def rival(
        self, total: Total, group: Group, counts: Array, run: Run, beside: tuple[Condition, ...] = ()
    ) -> Rival:
        if (total, group, beside) not in self._curves:
            count = partial(_by_range, total.path, _ranges(total.by_owner(self.linked)), group, beside)
            self._curves[total, group, beside] = _curves(
                self.blocks.reduce(count, run, "Counting related rows")
            )
        fired = np.stack(
            [Rival.along("", curve, counts).fired for curve in self._curves[total, group, beside]]
        )
        best = fired[:, WEIGHT, 1].argmin(axis=0)
        return Rival(total.sources, np.take_along_axis(fired, best[None, None, None], axis=0)[0], wider=False)


def _ranges(values: Array) -> Array:
    """Each owner's range of values, from 1 upwards; 0 where the value is missing."""
    known = np.sort(values[~np.isnan(values)])
    cuts = np.unique(known)
    if len(cuts) > _FINE_RANGES:
        cuts = np.unique(known[np.arange(_FINE_RANGES) * len(known) // _FINE_RANGES])
    return np.where(np.isnan(values), 0, cuts.searchsorted(values) + cuts.searchsorted(values, side="right"))


def _by_range(path: str, ranges: Array, group: Group, beside: tuple[Condition, ...], block: Block) -> Array:
    """Counts by measure, range, and members and others. The last range holds those that fail ``beside``."""
    linked, outside = block.table.linked, ranges.max() + 1
    assert linked is not None
    row_ranges = ranges[linked.owners(linked.path(path))]
    if beside:
        row_ranges = np.where(Rule(beside, group).fires(block.table), row_ranges, outside)
    return block.cube([row_ranges, block.sides(group)], (outside + 1, 3), block.measures)[:, :, :2]


def _curves(counts: Array) -> list[Array]:
    """Three ways to take ranges, each as in ``Tally.curve``: from below, from above, and the purest first.

    For the last they are merged into a few, or chance would make some pure.
    """
    missing, ranges, outside = counts[:, :1], counts[:, 1:-1], counts[:, -1:]
    weight = ranges[WEIGHT].sum(axis=1)
    merged = np.zeros((len(counts), _COARSE_RANGES + 1, 2))
    middles = (weight.cumsum() - weight / 2) / (weight.sum() or 1)
    np.add.at(merged.swapaxes(0, 1), (middles * _COARSE_RANGES).astype(int), ranges.swapaxes(0, 1))
    merged = np.concatenate([merged, missing], axis=1)
    members, others = merged[WEIGHT].T
    purest = merged[:, np.argsort(np.arctan2(others, members), kind="stable")]
    orders = ([ranges, missing, outside], [ranges[:, ::-1], missing, outside], [purest, outside])
    return [_running(np.concatenate(order, axis=1)) for order in orders]


def _running(steps: Array) -> Array:
    """A step without members joins the next, so that the curve has one point for each number of members."""
    running = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    return running[:, np.append(True, steps[WEIGHT, :, 0] > 0)].swapaxes(1, 2)
