"""The exact test and the intervals."""

import math
from functools import lru_cache

import numpy as np

from auditor.table.column import Array

Z95 = 1.959963984540054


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


def effective_size(total: float, squares: float) -> float:
    """Kish's effective sample size, from the sum of the weights and the sum of their squares."""
    return total * total / squares if squares > 0 else 0.0
