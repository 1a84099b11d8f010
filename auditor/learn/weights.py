"""Row weights that change what a model learns, and how much there is to learn. ``truth`` is 0 or 1."""

import numpy as np

from auditor.table.column import Array


def reweighing(groups: Array, truth: Array, weights: Array | None = None, prior: float = 0) -> Array:
    """Kamiran and Calders' factors, under which groups and label are independent and keep their shares.

    ``prior`` rows are added to each label of each group, which tempers the factors of a small one.
    """
    distinct, group = np.unique(groups, return_inverse=True)
    counts = prior + np.bincount(2 * group + truth, weights, 2 * len(distinct)).reshape(-1, 2)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return np.asarray(expected[group, truth] / counts[group, truth])


def balanced(truth: Array, weights: Array | None) -> Array:
    """These weights, scaled so that both classes weigh the same."""
    weights = np.ones(len(truth)) if weights is None else weights
    return np.asarray(weights / np.bincount(truth, weights)[truth])


def entropy(truth: Array, weights: Array | None) -> float:
    """The log loss of a model that knows only the base rate."""
    rate = np.average(truth, weights=weights)
    return float(-rate * np.log(rate) - (1 - rate) * np.log1p(-rate))
