"""Two columns on one scale."""

import numpy as np

from auditor.table.column import Array, Column, fold, narrow


def comparable(left: Column, right: Column) -> tuple[Array, Array]:
    """Each row's ranks among the values of both columns. Text is ranked despite case and spacing.

    The rank of a missing cell means nothing.
    """
    sides = [left.values, right.values]
    if left.kind == "text":
        sides = [np.array([fold(value) for value in side], dtype=object) for side in sides]
    elif sides[0].dtype != sides[1].dtype and any(map(_beyond_floats, sides)):
        sides = [side.astype(object) for side in sides]
    values, ranks = np.unique(np.concatenate(sides), return_inverse=True)
    of_left, of_right = np.split(narrow(ranks, len(values)), [len(left.values)])
    return left.spread(of_left, 0), right.spread(of_right, 0)


def _beyond_floats(values: Array) -> bool:
    return values.dtype.kind in "iu" and len(values) > 0 and max(-int(values[0]), int(values[-1])) > 2**53
