"""A column as its distinct cells, so that all later work is done once a value and not once a row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.table.column import Array, Column, Kind, Mask, narrow, to_value, translate

Arrow = Any
"""A pyarrow array, which has no type stubs."""

TEXT = pa.string()
_SECONDS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass(frozen=True, eq=False)
class Cells:
    """A column before it is understood. ``values`` is Arrow text, or sorted NumPy numbers or dates."""

    values: Any
    codes: Array
    counts: Array

    @property
    def is_text(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    def as_text(self) -> "Cells":
        return self if self.is_text else Cells(texts(self.values), self.codes, self.counts)

    def column(self, name: str, kind: Kind, values: Array, positions: Array) -> Column:
        """The column in which cell ``i`` has become ``values[positions[i]]``, or missing past the end."""
        size = len(values)
        lookup = narrow(np.append(positions, size), size)
        counts = np.bincount(lookup, self.counts, size + 1).astype(np.int64)
        return counted(Column(name, kind, values, translate(self.codes, lookup)), counts)


def counted(column: Column, counts: Array) -> Column:
    """Hand a column the counts that are known already, to save it a pass over its rows."""
    column.__dict__["counts"] = counts
    return column


def texts(values: Array) -> Arrow:
    return pa.array([str(to_value(value)) for value in values], TEXT)


def flags(mask: Arrow) -> Mask:
    return np.asarray(mask.to_numpy(zero_copy_only=False))


def select(cells: Arrow, mask: Mask) -> Arrow:
    return cells if mask.all() else cells.filter(mask) if mask.any() else cells[:0]


def matches(cells: Arrow, pattern: str) -> Mask:
    return flags(pc.match_substring_regex(cells, pattern)) if len(cells) else np.zeros(0, dtype=bool)


def any_match(cells: Arrow, pattern: str) -> bool:
    """Most columns answer within their first cells."""
    return bool(matches(cells[:64], pattern).any() or matches(cells[64:], pattern).any())


def native_kind(type_: Any) -> Kind:
    """What an Arrow type says of a column. Only text has yet to be understood."""
    if pa.types.is_dictionary(type_):
        return native_kind(type_.value_type)
    if pa.types.is_integer(type_) or pa.types.is_floating(type_) or pa.types.is_duration(type_):
        return "number"
    return "date" if pa.types.is_timestamp(type_) or pa.types.is_date(type_) else "text"


def encode(array: Arrow) -> Cells:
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
    counts = np.bincount(found, minlength=len(values) + 1)
    counts[-1] = rows - len(cells)
    return Cells(_widen(values, array.type), codes, counts)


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


def _encode_text(array: Arrow) -> Cells:
    if not pa.types.is_dictionary(array.type):
        array = pc.dictionary_encode(array if array.type in (TEXT, pa.large_string()) else stringify(array))
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    values = stringify(array.dictionary).fill_null("")
    indices = array.indices.cast(pa.int32()).fill_null(len(values)) if array.null_count else array.indices
    found = indices.to_numpy()
    codes = narrow(found, len(values))
    counts = _count(codes, len(values) + 1)
    used = counts[:-1] > 0
    if used.all():
        return Cells(values, codes, counts)
    size = int(used.sum())
    lookup = narrow(np.append(np.maximum(used.cumsum() - 1, 0), size), size)
    return Cells(values.filter(used), translate(codes, lookup), counts[np.append(used, True)])


def _count(codes: Array, size: int) -> Array:
    if codes.dtype != np.uint8 or len(codes) < 1 << 17:
        return np.bincount(codes, minlength=size)
    # Two codes at a time halve the work, and spare the processor long runs on one counter.
    even = len(codes) & ~1
    pairs = np.bincount(codes[:even].view(np.uint16), minlength=256 * size).reshape(size, 256)[:, :size]
    return np.asarray(pairs.sum(axis=0) + pairs.sum(axis=1) + np.bincount(codes[even:], minlength=size))


def stringify(array: Arrow) -> Arrow:
    if pa.types.is_nested(array.type) or isinstance(array.type, pa.BaseExtensionType):
        return pa.array([None if cell is None else str(cell) for cell in array.to_pylist()], TEXT)
    try:
        return array.cast(TEXT)
    except pa.ArrowInvalid:  # bytes that are no text, such as hashes
        return pa.array([None if cell is None else cell.hex() for cell in array.to_pylist()], TEXT)
