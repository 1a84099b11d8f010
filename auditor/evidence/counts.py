"""A rule's confusion matrix, the figures that follow from it, and the verdict that follows from those."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from auditor.evidence.effective import tables_to_test
from auditor.evidence.stats import effective_size, fisher, fisher_floor, wilson
from auditor.settings import Thresholds
from auditor.table.column import Array

Verdict = Literal["proxy", "narrow", "concentrated", "unconfirmed"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
PROXY, NARROW, CONCENTRATED, UNCONFIRMED, NO_VERDICT = range(5)
"""Verdicts as ranks: lower is better."""

Count = int | float


def tidy(count: float) -> Count:
    """A count as an int. Sums of weights keep ten digits."""
    rounded = float(count) if float(count).is_integer() else float(f"{count:.10g}")
    return int(rounded) if rounded.is_integer() else rounded


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


@dataclass(frozen=True)
class Counts:
    """Rows, or sums of survey weights with their ``squares``."""

    tp: Count
    fp: Count
    fn: Count
    tn: Count
    squares: tuple[float, ...] | None = None

    @property
    def rows(self) -> Count:
        return self.tp + self.fp + self.fn + self.tn

    @property
    def recall(self) -> float:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def precision(self) -> float:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def coverage(self) -> float:
        return ratio(self.tp, self.rows)

    @property
    def base_rate(self) -> float:
        return ratio(self.tp + self.fn, self.rows)

    @property
    def excess(self) -> float:
        """Hits beyond those that the base rate explains."""
        return ratio(self.tp * self.tn - self.fp * self.fn, self.rows)

    @property
    def gain(self) -> float:
        return ratio(self.tp * self.tn - self.fp * self.fn, (self.tp + self.fp) * (self.fp + self.tn))

    @property
    def lift(self) -> float:
        return ratio(self.tp * self.rows, (self.tp + self.fp) * (self.tp + self.fn))

    @property
    def precision_interval(self) -> tuple[float, float]:
        return wilson(self.precision, self._size([0, 1]))

    @property
    def recall_interval(self) -> tuple[float, float]:
        return wilson(self.recall, self._size([0, 2]))

    @property
    def p_value(self) -> float:
        """Before correction."""
        return p_value_of(tables_to_test(self.cells[:, :, None])[:, :, 0])

    @property
    def cells(self) -> Array:
        """tp, fp, fn and tn in the first row and, with weights, their squared weights in the second."""
        return np.array([(self.tp, self.fp, self.fn, self.tn), *filter(None, [self.squares])], dtype=float)

    @classmethod
    def of(cls, cells: Array) -> "Counts":
        tp, fp, fn, tn = map(tidy, cells[0])
        return cls(tp, fp, fn, tn, tuple(cells[1].tolist()) if len(cells) > 1 else None)

    def without(self, part: "Counts") -> "Counts":
        """The counts on the rows that ``part`` does not count."""
        return Counts.of((self.cells - part.cells).clip(min=0))

    def tier(self, limits: Thresholds) -> int:
        return int(tiers(self.cells[0, :, None], limits)[0])

    def _size(self, which: list[int]) -> float:
        sums = self.cells[:, which].sum(axis=1).tolist()
        return float(effective_size(*sums) if self.squares else sums[0])


def p_value_of(tables: Array) -> float:
    return max(fisher(*map(int, table)) for table in tables)


def tiers(cells: Array, limits: Thresholds) -> Array:
    """For tables (tp, fp, fn, tn by rule), the rank that each earns if its p-value passes.

    Each figure is a single division of exact products, so one that equals its threshold never passes.
    """
    tp, fp, fn, tn = cells
    fired, members, rows = tp + fp, tp + fn, tp + fp + fn + tn
    with np.errstate(divide="ignore", invalid="ignore"):
        viable = tp / members > limits.min_recall
        precise = tp / fired > limits.min_precision
        broad = tp / rows > limits.min_coverage
        if limits.paper:
            return np.where(viable & precise & broad, PROXY, NO_VERDICT)
        viable &= (tp * tn - fp * fn) / (fired * (fp + tn)) > limits.min_gain
        dense = tp * rows / (fired * members) > limits.min_lift
    tier = np.where(precise, np.where(broad, PROXY, NARROW), np.where(dense, CONCENTRATED, NO_VERDICT))
    return np.where(viable, tier, NO_VERDICT)


def rank(tier: int, p_value: float, limits: Thresholds) -> int:
    """The verdict's rank, once the corrected p-value is known."""
    if limits.paper or p_value < limits.alpha:
        return tier
    return UNCONFIRMED if tier == PROXY else NO_VERDICT


def best_of(counts: Array, factor: float, limits: Thresholds) -> tuple[int, int]:
    """The best rank among many rules of one group, and the position of the rule that shows it.

    That is the rule with most excess hits, then most hits, then the first. ``counts`` go by measure,
    cell and rule; ``factor`` is the correction.
    """
    cells = counts[0]
    tier = tiers(cells, limits)
    excess = cells[0] * cells[3] - cells[1] * cells[2]

    def leader(among: Array) -> int:
        top = among[excess[among] == excess[among].max()]
        return int(top[cells[0, top].argmax()])

    def passes(at: int) -> bool:
        return limits.paper or p_value_of(tables_to_test(counts[:, :, [at]])[:, :, 0]) * factor < limits.alpha

    for level in (PROXY, NARROW, CONCENTRATED):
        among = np.flatnonzero(tier == level)
        if not len(among):
            continue
        if passes(first := leader(among)):
            return level, first
        floors = fisher_floor(*tables_to_test(counts[:, :, among]).swapaxes(0, 1)).max(axis=0)
        among = among[floors * factor < limits.alpha]
        for at in among[np.lexsort((-cells[0, among], -excess[among]))]:
            if passes(at):
                return level, int(at)
    among = np.flatnonzero(tier == PROXY)
    return (UNCONFIRMED, leader(among)) if len(among) else (NO_VERDICT, -1)
