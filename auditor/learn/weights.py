"""Row weights that change what a model learns. ``truth`` is 0 or 1."""

import numpy as np

from auditor.table.column import Array


def reweighing(groups: Array, truth: Array, weights: Array | None = None) -> Array:
    """Kamiran and Calders' factors, under which groups and label are independent and keep their shares."""
    groups = groups.astype(np.intp)
    cells = 2 * groups + truth
    by_group, by_label, by_cell = (np.bincount(codes, weights)[codes] for codes in (groups, truth, cells))
    return np.asarray(by_group * by_label / by_cell / (len(truth) if weights is None else weights.sum()))


def balanced(truth: Array, weights: Array | None) -> Array:
    """These weights, scaled so that both classes weigh the same."""
    weights = np.ones(len(truth)) if weights is None else weights
    return np.asarray(weights / np.bincount(truth, weights)[truth])
