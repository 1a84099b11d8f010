"""Learning a rare label.

A plain fit to one seldom finds a row more likely positive than not, so it gives all rows one answer. The two
classes are therefore weighted equally, and the cut-off is set to give each answer as often as it is true.
"""

import numpy as np

from auditor.table.column import Array

RARE_LABEL = 0.2
"""A label is rare if one of its two classes has a smaller share of the rows."""


def rarer_share(y: Array) -> float:
    return float(min(y.mean(), 1 - y.mean()))


def balanced(y: Array, weights: Array | None) -> Array:
    """These row weights, scaled so that both classes weigh the same."""
    own = np.ones(len(y)) if weights is None else weights
    return np.asarray(own / np.bincount(y, own)[y])


def cut_off(logits: Array, rate: float) -> float:
    """The cut between two of the logits that leaves the share nearest to ``rate`` above it."""
    values, rows = np.unique(logits, return_counts=True)
    if len(values) == 1:
        return float(values[0] - np.log(rate / (1 - rate)))  # a model that knows nothing gives the base rate
    above = 1 - rows.cumsum()[:-1] / len(logits)
    at = int(np.abs(above - rate).argmin())
    return float(values[at : at + 2].mean())
