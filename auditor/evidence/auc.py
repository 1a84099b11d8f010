"""The area under the ROC curve: the chance that a yes scores higher than a no, with ties counting half."""

import math

import numpy as np

from auditor.evidence.stats import Z95, effective_size
from auditor.table.column import Array, Mask


def area_under_curve(truth: Mask, scores: Array, weights: Array | None = None) -> float:
    """``truth`` must hold both a yes and a no."""
    # Leakage needs one for each group, column and fold. On 8,000 rows roc_auc_score takes 3.4 ms, this 0.4.
    _, rank = np.unique(scores, return_inverse=True)
    yes = np.bincount(rank, truth if weights is None else truth * weights)
    no = np.bincount(rank, weights) - yes
    return float((yes * (no.cumsum() - no / 2)).sum() / (yes.sum() * no.sum()))


def auc_interval(auc: float, truth: Mask, weights: Array) -> tuple[float, float]:
    """The 95% interval of an AUC that was measured on these rows, by Hanley and McNeil's standard error.

    Their formula takes the yeses to spread more widely than the noes, which makes it far too narrow where the
    noes are few. So the smaller side always stands for the yeses; swapping sides leaves an AUC as it is.
    """
    sides = (weights[truth], weights[~truth])
    yes, no = sorted(effective_size(side.sum(), (side**2).sum()) for side in sides)
    two_yes_above_one_no = auc / (2 - auc)
    one_yes_above_two_no = 2 * auc**2 / (1 + auc)
    variance = (
        auc * (1 - auc)
        + (yes - 1) * (two_yes_above_one_no - auc**2)
        + (no - 1) * (one_yes_above_two_no - auc**2)
    ) / (yes * no)
    half = Z95 * math.sqrt(max(0.0, variance))
    return max(0.0, auc - half), min(1.0, auc + half)
