"""Arrow arrays of cells: the few operations that both sides of reading need."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.table.column import Kind, Mask

Arrow = Any
"""A pyarrow array, which has no type stubs."""

TEXT = pa.string()
ALWAYS_MISSING = frozenset({"", "?"})
MARKERS = frozenset({"na", "n/a", "null", "nan", "-nan", "nat", "#n/a", "#na", "<na>", "\\n"})
"""Missing among numbers, dates and truth values. In text they are values: NA may be a group.

"None" is not among them, since in a column of counts it usually means zero.
"""

_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"


def trim(cells: Arrow) -> Arrow:
    return pc.utf8_trim(cells, _PADDING)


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


def stringify(array: Arrow) -> Arrow:
    if pa.types.is_nested(array.type) or isinstance(array.type, pa.BaseExtensionType):
        return pa.array([None if cell is None else str(cell) for cell in array.to_pylist()], TEXT)
    try:
        return array.cast(TEXT)
    except pa.ArrowInvalid:  # bytes that are no text, such as hashes
        return pa.array([None if cell is None else cell.hex() for cell in array.to_pylist()], TEXT)
