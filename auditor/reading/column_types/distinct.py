"""A column as its distinct cells, so that all later work is done once a value and not once a row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.reading.cells import TEXT, Arrow, flags, native_kind, stringify
from auditor.table.column import Array, Column, Kind, narrow, to_value, translate
from auditor.table.histogram import histogram

_SECONDS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass(frozen=True, eq=False)
class DistinctCells:
    """A column before it is understood. ``values`` is Arrow text, or sorted NumPy numbers or dates."""

    values: Any
    codes: Array
    counts: Array

    @property
    def is_text(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    def as_text(self) -> "DistinctCells":
        return self if self.is_text else DistinctCells(texts(self.values), self.codes, self.counts)

    def column(self, name: str, kind: Kind, values: Array, positions: Array) -> Column:
        """The column in which cell ``i`` has become ``values[positions[i]]``, or missing past the end."""
        size = len(values)
        lookup = narrow(np.append(positions, size), size)
        counts = np.bincount(lookup, self.counts, size + 1).astype(np.int64)
        return with_counts(Column(name, kind, values, translate(self.codes, lookup)), counts)


def with_counts(column: Column, counts: Array) -> Column:
    """Hand a column the counts that are known already, to save it a pass over its rows."""
    column.__dict__["counts"] = counts
    return column


def texts(values: Array) -> Arrow:
    return pa.array([str(to_value(value)) for value in values], TEXT)


def encode(array: Arrow) -> DistinctCells:
    if native_kind(array.type) == "text":
        return _encode_text(array)
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    rows = len(array)
    if pa.types.is_floating(array.type):
        numbers = array.to_numpy(zero_copy_only=False)
        present = ~np.isnan(numbers)
        cells = numbers if present.all() else numbers[present]
    else:
        present = flags(array.is_valid()) if array.null_count else None
        cells = array.drop_null().to_numpy(zero_copy_only=False)
    values, found = distinct(cells)
    codes = narrow(found, len(values))
    if len(cells) < rows:
        codes = np.full(rows, len(values), codes.dtype)
        codes[present] = found
    never_repeat = len(values) == rows
    counts = np.append(np.ones(rows, np.int64), 0) if never_repeat else histogram(codes, len(values) + 1)
    return DistinctCells(_widen(values, array.type), codes, counts)


def distinct(cells: Array) -> tuple[Array, Array]:
    """The sorted values and each cell's position among them, by the quickest way for these cells."""
    if len(cells) and cells.dtype.kind in "iu":
        low, high = cells.min(), cells.max()
        if int(high) - int(low) <= 4 * len(cells):
            offsets = np.subtract(cells, low, dtype=np.int64, casting="unsafe")
            seen = np.bincount(offsets) > 0
            values = np.add(np.flatnonzero(seen), low, dtype=cells.dtype, casting="unsafe")
            return values, offsets if seen.all() else (seen.cumsum() - 1).take(offsets)
    if len(cells) > 4096 and len(np.unique(cells[:2048])) < 1024:
        hashed = pc.dictionary_encode(pa.array(cells.view(f"u{cells.itemsize}")))
        values, order = np.unique(hashed.dictionary.to_numpy().view(cells.dtype), return_inverse=True)
        return values, order.take(hashed.indices.to_numpy())
    return np.unique(cells, return_inverse=True)


def _widen(values: Array, type_: Any) -> Array:
    if values.dtype.kind == "M":
        return values.astype("M8[us]")
    if values.dtype.kind == "m":
        return np.asarray(values.view(np.int64) / _SECONDS[type_.unit])
    if values.dtype.kind == "f":
        if values.itemsize < 8:
            # Through its shortest spelling, so that a 32-bit 0.1 is 0.1 and not 0.10000000149.
            values = pa.array(values.astype(np.float32)).cast(TEXT).cast(pa.float64()).to_numpy()
        return values + 0.0  # which turns -0.0 into 0.0
    return values if values.dtype == np.uint64 else values.astype(np.int64, copy=False)


def _encode_text(array: Arrow) -> DistinctCells:
    if not pa.types.is_dictionary(array.type):
        array = pc.dictionary_encode(array if array.type in (TEXT, pa.large_string()) else stringify(array))
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    values = stringify(array.dictionary).fill_null("")
    indices = array.indices.cast(pa.int32()).fill_null(len(values)) if array.null_count else array.indices
    found = indices.to_numpy()
    codes = narrow(found, len(values))
    counts = histogram(codes, len(values) + 1)
    used = counts[:-1] > 0
    if used.all():
        return DistinctCells(values, codes, counts)
    size = int(used.sum())
    lookup = narrow(np.append(np.maximum(used.cumsum() - 1, 0), size), size)
    return DistinctCells(values.filter(used), translate(codes, lookup), counts[np.append(used, True)])
