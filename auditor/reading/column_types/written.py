"""What a cell said that its value does not: the word in a gap, a number's sign, a time's zone."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.reading.cells import TEXT, Arrow, any_match, flags, trim
from auditor.reading.column_types import numbers
from auditor.reading.column_types.distinct import DistinctCells, texts
from auditor.reading.column_types.spelling import rank
from auditor.table.column import Column, Mask

_ZONE = r"(?i):\d\d(?:[.,]\d+)? ?(?:[ap]m)? ?(?P<zone>z|utc|gmt|[+-]\d\d:?(?:\d\d)?)$"


def written(name: str, cells: DistinctCells, present: Mask, marks: Arrow | None = None) -> Column | None:
    """``Column.written``. ``present`` cells have a value, and ``marks`` has each cell's sign or zone."""
    if marks is None and present.all():
        return None
    at = np.flatnonzero(~present)
    gaps = cells.values.take(at) if cells.is_text else texts(cells.values[at])
    said = numbers.whole(trim(gaps)).cast(TEXT)  # A file's -999.0 is a frame's -999.
    if marks is not None:
        at = np.append(at, np.flatnonzero(present))
        said = pa.concat_arrays([said, marks.filter(present).cast(TEXT)])
    filled = flags(pc.not_equal(said, ""))
    if not filled.any():
        return None
    values, found = rank(said.filter(filled))
    positions = np.full(len(present), len(values))
    positions[at[filled]] = found
    return cells.column(name, "text", values.to_numpy(zero_copy_only=False), positions)


def zones(cells: Arrow) -> Arrow | None:
    """Each time's offset from UTC in the form +05:30, or an empty text. None if no cell has one."""
    if not any_match(cells, _ZONE):
        return None
    found = pc.dictionary_encode(pc.struct_field(pc.extract_regex(cells, _ZONE), 0).fill_null(""))
    return pa.array(map(_offset, found.dictionary.to_pylist()), TEXT).take(found.indices)


def _offset(zone: str) -> str:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    sign = "-" if zone.startswith("-") and int(digits) else "+"
    return f"{sign}{digits[:2]}:{digits[2:]}" if zone else ""
