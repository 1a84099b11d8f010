"""Applying a conversion to the distinct cells of a column, or of a part of one."""

import contextlib
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.reading.cells import ALWAYS_MISSING, MARKERS, TEXT, Arrow, any_match, flags, select, trim
from auditor.reading.column_types import dates, numbers
from auditor.reading.column_types.decide import Conversion
from auditor.reading.column_types.distinct import DistinctCells, distinct, texts, with_counts
from auditor.reading.column_types.spelling import among, rank, tidy
from auditor.table.column import Array, Column, Mask

_ZONE = r"(?i):\d\d(?:[.,]\d+)? ?(?:[ap]m)? ?(?P<zone>z|utc|gmt|[+-]\d\d:?(?:\d\d)?)$"


def convert(cells: DistinctCells, conversion: Conversion) -> Column:
    marks = None
    if conversion.kind == "text":
        cells = cells.as_text()
        spelt, present = spellings(cells, conversion)
        ranked, found = rank(_respell(tidy(spelt), conversion))
        values = ranked.to_numpy(zero_copy_only=False)
        marks = _cases(cells.values) if conversion.cased else None
    else:
        parsed, present = cells.values, np.ones(len(cells.values), dtype=bool)
        if cells.is_text:
            parsed, present, marks = _parse(cells.values, conversion)
        elif conversion.date_numbers:
            parsed = dates.from_numbers(cells.values.astype(float))
            present = ~np.isnat(parsed)
            present &= ~np.isin(cells.values, numbers.among_words(conversion.missing, cells.values.dtype))
            parsed = parsed[present]
        if conversion.missing != ALWAYS_MISSING:
            kept = ~np.isin(parsed, _as_values(conversion.missing, parsed.dtype))
            parsed, present[present] = parsed[kept], kept
        # Dates finer than a microsecond may have become equal.
        if not cells.is_text and present.all() and (parsed[1:] > parsed[:-1]).all():
            return with_counts(Column(conversion.name, conversion.kind, parsed, cells.codes), cells.counts)
        values, found = distinct(parsed)
    positions = np.full(len(present), len(values))
    positions[present] = found
    column = cells.column(conversion.name, conversion.kind, values, positions)
    column = with_counts(replace(column, written=written(column.name, cells, present, marks)), column.counts)
    if not conversion.order:
        return column
    order = _respell(tidy(pa.array(conversion.order, TEXT)), conversion).to_pylist()
    return with_counts(replace(column, order=tuple(dict.fromkeys(order))), column.counts)


def spellings(cells: DistinctCells, conversion: Conversion) -> tuple[Arrow, Mask]:
    """The text cells that are not missing, and which of all they are."""
    values = cells.values
    trimmed = trim(values)
    present = ~among(trimmed, conversion.missing)
    if conversion.style == "truth":
        present &= ~among(trimmed, MARKERS)
        values = pc.ascii_capitalize(trimmed)
    elif conversion.style == "whole":
        values = numbers.whole(trimmed)
        present &= ~among(values, conversion.missing)
    elif conversion.beside_words:
        parsed, fits, _ = _parse(values, conversion)
        values = pc.replace_with_mask(trimmed, pa.array(fits), texts(parsed).cast(trimmed.type))
        present &= ~among(values, conversion.missing | MARKERS)
    return select(values, present), present


def _respell(cells: Arrow, conversion: Conversion) -> Arrow:
    if not conversion.respell:
        return cells
    old, new = (pa.array(list(side), TEXT) for side in (conversion.respell, conversion.respell.values()))
    return pc.coalesce(new.take(pc.index_in(cells, old)), cells)


def _parse(raw: Arrow, conversion: Conversion) -> tuple[Array, Mask, Arrow | None]:
    """The values, which cells have one, and each cell's sign or zone."""
    if conversion.style == "point" and conversion.dtype == "float64" and conversion.missing == ALWAYS_MISSING:
        with contextlib.suppress(pa.ArrowInvalid):  # Clean columns need no patterns.
            filled = flags(pc.not_equal(raw, ""))
            parsed = numbers.parse(select(raw, filled), "float64")
            filled[filled] = known = ~np.isnan(parsed)
            return parsed[known], filled, None
    cells = trim(raw)
    present = ~among(cells, conversion.missing)
    if conversion.style in ("day-first", "month-first"):
        day_first, month_first, _ = dates.parse(cells, conversion.first_year)
        parsed = month_first if conversion.style == "month-first" else day_first
        if conversion.date_numbers:
            parsed = np.where(np.isnat(parsed), dates.from_numbers(dates.numbers_in(cells)), parsed)
        present &= ~np.isnat(parsed)
        return parsed[present], present, _zones(cells)
    decimal: numbers.Decimal = "comma" if conversion.style == "comma" else "point"
    bare, units = numbers.undress(cells)
    present &= numbers.fits(bare, decimal)
    return numbers.parse(numbers.plain(select(bare, present), decimal), conversion.dtype), present, units


def _as_values(words: frozenset[str], dtype: np.dtype[np.generic]) -> Array:
    if dtype.kind != "M":
        return numbers.among_words(words, dtype)
    day_first, month_first, _ = dates.parse(pa.array(words, TEXT))
    return np.asarray(day_first[day_first == month_first])


def written(name: str, cells: DistinctCells, present: Mask, marks: Arrow | None = None) -> Column | None:
    """``Column.written``. ``present`` cells have a value. ``marks`` has the signs, zones or cases."""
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


def _cases(cells: Arrow) -> Arrow:
    return pc.if_else(pc.utf8_is_upper(cells), "upper", pc.if_else(pc.utf8_is_lower(cells), "lower", "mixed"))


def _zones(cells: Arrow) -> Arrow | None:
    """Each time's offset from UTC in the form +05:30, or an empty text. None if no cell has one."""
    if not any_match(cells, _ZONE):
        return None
    found = pc.dictionary_encode(pc.struct_field(pc.extract_regex(cells, _ZONE), 0).fill_null(""))
    return pa.array(map(_offset, found.dictionary.to_pylist()), TEXT).take(found.indices)


def _offset(zone: str) -> str:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    sign = "-" if zone.startswith("-") and int(digits) else "+"
    return f"{sign}{digits[:2]}:{digits[2:]}" if zone else ""
