"""Tests, intervals, the AUC and the approval cutoff. ``people`` numbers the person of each row."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import NormalDist

import numpy as np

from auditor.table.column import Array, Mask

Z95 = 1.959963984540054


def z_limit(tests: float, alpha: float = 0.025) -> float:
    """The standard errors that each of so many one-sided tests asks, for ``alpha`` to cover them all."""
    return -NormalDist().inv_cdf(alpha / max(1, tests))


def t_limit(degrees: float) -> float:
    """The standard errors that a 95% interval reaches to either side."""
    from scipy.special import stdtrit

    return float(stdtrit(max(1, degrees), 0.975))


def t_test(value: float, error: float, degrees: float) -> float:
    """The two-sided p-value of a difference."""
    from scipy.special import stdtr

    return float(2 * stdtr(max(1, degrees), -abs(value) / error)) if error else float(not value)


def two_shares_test(first: float, first_size: float, second: float, second_size: float) -> float:
    """Twice the smaller tail of Fisher's exact test, on the effective rows."""
    yes, other_yes = round(first * first_size), round(second * second_size)
    no, other_no = round(first_size) - yes, round(second_size) - other_yes
    return min(1.0, 2 * min(fisher(yes, no, other_yes, other_no), fisher(no, yes, other_no, other_yes)))


@lru_cache(maxsize=1 << 16)
def fisher(tp: int, fp: int, fn: int, tn: int) -> float:
    """One-sided Fisher exact test: the chance of at least ``tp`` hits if rule and group were unrelated.

    The tail is summed here because scipy.stats takes longer to import than most searches take to run.
    """
    if tp == 0 or tn == 0:
        return 1.0
    if tp * tn < fp * fn:
        return max(0.0, 1.0 - fisher(fp + 1, tp - 1, tn - 1, fn + 1))
    rows = tp + fp + fn + tn
    margins = sum(math.lgamma(count + 1) for count in (tp + fp, fn + tn, tp + fn, fp + tn))
    first = math.exp(margins - sum(math.lgamma(count + 1) for count in (tp, fp, fn, tn, rows)))
    if first == 0:
        return 0.0
    # The standard deviation is at most sqrt(rows) / 4, so later terms are far below rounding error.
    step = np.arange(min(fp, fn, 100 + 5 * math.isqrt(rows)), dtype=float)
    ratios = (fp - step) * (fn - step) / ((tp + 1 + step) * (tn + 1 + step))
    return min(1.0, first * (1.0 + float(np.cumprod(ratios).sum())))


def fisher_floor(tp: Array, fp: Array, fn: Array, tn: Array) -> Array:
    """A lower bound on ``fisher`` for many tables at once: the first term of each tail."""
    from scipy.special import gammaln

    margins = sum(gammaln(count + 1) for count in (tp + fp, fn + tn, tp + fn, fp + tn))
    cells = sum(gammaln(count + 1) for count in (tp, fp, fn, tn, tp + fp + fn + tn))
    return np.asarray(np.exp(margins - cells - 1e-6))


def wilson(share: float, size: float, z: float = Z95) -> tuple[float, float]:
    """The Wilson interval, by default at 95%, of a share that was seen in ``size`` rows."""
    if size <= 0:
        return 0.0, 1.0
    pull = z**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return (0.0 if share == 0 else centre - half), (1.0 if share == 1 else centre + half)


def kish_factor(total: Array, squares: Array) -> Array:
    """What takes sums of weights to Kish's effective sizes, given the sums of their squares."""
    return np.asarray(np.divide(total, squares, out=np.zeros_like(total), where=squares > 0))


def effective_size(total: float, squares: float | None = None) -> float:
    """Kish's size of one sample. Without ``squares`` the weights are all 1."""
    return total if squares is None else total * total / squares if squares > 0 else 0.0


def effective_people(weights: Array, people: Array) -> float:
    """Kish's size, with all rows of a person as one."""
    return effective_size(float(weights.sum()), float((np.bincount(people, weights) ** 2).sum()))


def standard_error(influence: Array, people: Array) -> float:
    """Of a figure on which each row has this influence. A person's rows move together."""
    return float(np.sqrt((np.bincount(people, influence) ** 2).sum()))


@dataclass(frozen=True, eq=False)
class Estimate:
    """A figure with each row's influence on it, so that two figures of the same rows can be subtracted."""

    value: float
    influence: Array
    people: Array

    @classmethod
    def mean(cls, values: Array, weights: Array, people: Array) -> "Estimate":
        value = float(np.average(values, weights=weights))
        return cls(value, (values - value) * weights / weights.sum(), people)

    @cached_property
    def error(self) -> float:
        return standard_error(self.influence, self.people)

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - Z95 * self.error, self.value + Z95 * self.error

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.influence - other.influence, self.people)

    def __truediv__(self, other: "Estimate") -> "Estimate":
        ratio = self.value / other.value
        return Estimate(ratio, (self.influence - ratio * other.influence) / other.value, self.people)


def area_under_curve(truth: Mask, scores: Array, weights: Array | None = None) -> float:
    """The chance that a yes scores higher than a no, with ties counting half. ``truth`` must hold both."""
    return _ranked(truth, scores, weights)[0]


def auc_estimate(truth: Mask, scores: Array, weights: Array, people: Array) -> Estimate:
    """The AUC with DeLong's components, by which two models on the same rows are compared."""
    auc, rank, yes, no = _ranked(truth, scores, weights)
    beats = (no.cumsum() - no / 2) / no.sum()
    beaten = 1 - (yes.cumsum() - yes / 2) / yes.sum()
    influence = np.where(truth, (beats[rank] - auc) / yes.sum(), (beaten[rank] - auc) / no.sum())
    return Estimate(auc, weights * influence, people)


def _ranked(truth: Mask, scores: Array, weights: Array | None) -> tuple[float, Array, Array, Array]:
    """The AUC, each row's rank among the distinct scores, and the weight of yes and of no at each rank."""
    # Leakage needs one for each group, column and fold. On 8,000 rows roc_auc_score takes 3.4 ms, this 0.4.
    _, rank = np.unique(scores, return_inverse=True)
    yes = np.bincount(rank, truth if weights is None else truth * weights)
    no = np.bincount(rank, weights) - yes
    return float((yes * (no.cumsum() - no / 2)).sum() / (yes.sum() * no.sum())), rank, yes, no


def auc_interval(auc: float, truth: Mask, weights: Array, people: Array | None = None) -> tuple[float, float]:
    """The 95% interval of an AUC that was measured on these rows, by Hanley and McNeil's standard error.

    Their formula takes the yeses to spread more widely than the noes, which makes it far too narrow where the
    noes are few. So the smaller side always stands for the yeses; swapping sides leaves an AUC as it is.
    """
    people = np.arange(len(truth)) if people is None else people
    yes, no = sorted(effective_people(weights[side], people[side]) for side in (truth, ~truth))
    two_yes_above_one_no = auc / (2 - auc)
    one_yes_above_two_no = 2 * auc**2 / (1 + auc)
    variance = (
        auc * (1 - auc)
        + (yes - 1) * (two_yes_above_one_no - auc**2)
        + (no - 1) * (one_yes_above_two_no - auc**2)
    ) / (yes * no)
    half = Z95 * math.sqrt(max(0.0, variance))
    return max(0.0, auc - half), min(1.0, auc + half)


def approval_cutoff(scores: Array, weights: Array | None, rate: float) -> float:
    """The score from which upwards the share nearest to ``rate`` is approved, short of everyone."""
    negated, _, reached = _best_first(scores, weights)
    return float(-negated[np.abs(reached - rate)[: max(1, len(reached) - 1)].argmin()])


def approved(scores: Array, weights: Array | None, rate: float) -> Array:
    """1 for the highest scores, up to exactly that share. Rows that tie at the edge share what is left."""
    _, rank, reached = _best_first(scores, weights)
    tied = np.diff(reached, prepend=0)
    return np.asarray(((rate - reached + tied) / np.maximum(tied, 1e-300)).clip(0, 1)[rank])


def _best_first(scores: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    """The distinct scores negated, each row's rank among them, and the share that has each or a higher."""
    negated, rank = np.unique(-scores.astype(float), return_inverse=True)
    totals = np.bincount(rank, weights).cumsum()
    return negated, rank, totals / totals[-1]
