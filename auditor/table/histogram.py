"""Counting rows by a small whole number, which is where a search spends most of its time."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]

_ROWS_AT_ONCE = 1 << 17
"""So many rows, with their copies, stay in the processor's cache."""
_MANY_KEYS = 40_000
"""With fewer, setting up a sparse matrix costs more than it saves."""
_FEW_BYTES = 32
"""Few and narrow keys are counted soonest one by one, since the processor compares many at a time."""
_ROWS_A_COUNTER = 8
_LANES = 4
_LANE_OF_ROW = np.arange(_ROWS_AT_ONCE, dtype=np.int32) % _LANES


def histogram(keys: _Array, size: int, weights: _Array | None = None) -> _Array:
    """As ``np.bincount``, for keys below ``size``."""
    if weights is None and size * keys.itemsize <= _FEW_BYTES and len(keys) >= _MANY_KEYS:
        counts = np.array([np.count_nonzero(keys == key) for key in range(size)])
        if counts.sum() < len(keys):
            raise IndexError(f"A key is not from 0 to {size - 1}.")
        return counts
    return np.asarray(histograms(keys[None], size, weights)[0])


def histograms(
    lines: _Array, size: int, weights: _Array | None = None, shift: _Array | None = None
) -> _Array:
    """A histogram for each line of keys. ``shift`` is added to every line first."""
    step = max(_ROWS_AT_ONCE, 4 * size)
    counts = None
    for start in range(0, max(1, lines.shape[1]), step):
        rows = slice(start, start + step)
        keys = lines[:, rows]
        worth_it = keys.size >= _MANY_KEYS and keys.shape[1] >= _ROWS_A_COUNTER * size
        count = _by_sparse_rows if worth_it else _by_bincount
        added = count(keys, size, *(None if each is None else each[rows] for each in (weights, shift)))
        counts = added if counts is None else counts + added
    return np.asarray(counts)


def _by_bincount(lines: _Array, size: int, weights: _Array | None, shift: _Array | None) -> _Array:
    return np.array([np.bincount(keys if shift is None else keys + shift, weights, size) for keys in lines])


def _by_sparse_rows(lines: _Array, size: int, weights: _Array | None, shift: _Array | None) -> _Array:
    """A sparse row adds up its repeated entries in half the time of bincount, and frees the GIL meanwhile."""
    from scipy import sparse

    number, rows = lines.shape
    # SciPy would write past its array.
    if lines.min() < 0 or int(lines.max()) + (0 if shift is None else int(shift.max())) >= size:
        raise IndexError(f"A key is not from 0 to {size - 1}.")
    # Neighbouring rows get separate counters, so that rows with one key do not wait for each other.
    lanes = _LANES if weights is None and rows >= _LANES * _ROWS_A_COUNTER * size else 1
    starts = _LANE_OF_ROW[:rows] * np.int32(size) if lanes > 1 else np.zeros(rows, dtype=np.int32)
    if shift is not None:
        starts += shift
    places = np.add(lines, starts, dtype=np.int32, casting="unsafe").ravel()
    entries = np.ones(lines.size, dtype=np.int32) if weights is None else np.tile(weights, number)
    ends = np.arange(number + 1, dtype=np.int32) * rows
    counts = sparse.csr_array((entries, places, ends), (number, lanes * size)).toarray()
    return np.asarray(counts.reshape(number, lanes, size).sum(axis=1))
