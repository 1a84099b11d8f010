"""Applying a conversion to the distinct cells of a column, or of a part of one."""

import contextlib
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.reading.cells import ALWAYS_MISSING, MARKERS, TEXT, Arrow, flags, select, trim
from auditor.reading.column_types import dates, numbers
from auditor.reading.column_types.decide import Conversion
from auditor.reading.column_types.distinct import DistinctCells, distinct, with_counts
from auditor.reading.column_types.spelling import among, rank, tidy
from auditor.reading.column_types.written import written, zones
from auditor.table.column import Array, Column, Mask


def convert(cells: DistinctCells, conversion: Conversion) -> Column:
    marks = None
    if conversion.kind == "text":
        cells = cells.as_text()
        spelt, present = spellings(cells, conversion)
        ranked, found = rank(_respell(tidy(spelt), conversion))
        values = ranked.to_numpy(zero_copy_only=False)
    else:
        parsed, present = cells.values, np.ones(len(cells.values), dtype=bool)
        if cells.is_text:
            parsed, present, marks = _parse(cells.values, conversion)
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
    if conversion.kind == "date":
        day_first, month_first, _ = dates.parse(cells, conversion.first_year)
        parsed = month_first if conversion.style == "month-first" else day_first
        present &= ~np.isnat(parsed)
        return parsed[present], present, zones(cells)
    decimal: numbers.Decimal = "comma" if conversion.style == "comma" else "point"
    bare, units = numbers.undress(cells)
    present &= numbers.fits(bare, decimal)
    return numbers.parse(numbers.plain(select(bare, present), decimal), conversion.dtype), present, units


def _as_values(words: frozenset[str], dtype: np.dtype[np.generic]) -> Array:
    """The words that are values of this type, so that --missing -999 also covers -999.0."""
    cells = pa.array(words, TEXT)
    if dtype.kind == "M":
        day_first, month_first, _ = dates.parse(cells)
        return np.asarray(day_first[day_first == month_first])
    values = []
    for word in numbers.whole(cells).to_pylist():
        with contextlib.suppress(ValueError, OverflowError):
            values.append(np.array(float(word) if dtype.kind == "f" else int(word), dtype))
    return np.array(values, dtype)
