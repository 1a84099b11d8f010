"""Applying a reading to the distinct cells of a column, or of a part of one."""

import contextlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.reading import dates, numbers
from auditor.reading.cells import TEXT, Arrow, Cells, counted, distinct, flags, select
from auditor.reading.decide import Reading
from auditor.reading.spelling import ALWAYS_MISSING, MARKERS, among, rank, tidy, trim
from auditor.table.column import Array, Column, Mask


def convert(cells: Cells, reading: Reading) -> Column:
    if reading.kind == "text":
        cells = cells.as_text()
        written, present = spellings(cells, reading)
        ranked, found = rank(_respell(tidy(written), reading))
        values = ranked.to_numpy(zero_copy_only=False)
    else:
        parsed, present = cells.values, np.ones(len(cells.values), dtype=bool)
        if cells.is_text:
            parsed, present = _parse(cells.values, reading)
        if reading.missing != ALWAYS_MISSING:
            kept = ~np.isin(parsed, _as_values(reading.missing, parsed.dtype))
            parsed, present[present] = parsed[kept], kept
        # Dates finer than a microsecond may have become equal.
        if not cells.is_text and present.all() and (parsed[1:] > parsed[:-1]).all():
            return counted(Column(reading.name, reading.kind, parsed, cells.codes), cells.counts)
        values, found = distinct(parsed)
    positions = np.full(len(present), len(values))
    positions[present] = found
    return cells.column(reading.name, reading.kind, values, positions)


def spellings(cells: Cells, reading: Reading) -> tuple[Arrow, Mask]:
    """The text cells that are not missing, and which of all they are."""
    values = cells.values
    trimmed = trim(values)
    present = ~among(trimmed, reading.missing)
    if reading.style == "truth":
        present &= ~among(trimmed, MARKERS)
        values = pc.ascii_capitalize(trimmed)
    elif reading.style == "whole":
        values = numbers.whole(trimmed)
        present &= ~among(values, reading.missing)
    return select(values, present), present


def _respell(cells: Arrow, reading: Reading) -> Arrow:
    if not reading.respell:
        return cells
    old, new = (pa.array(list(side), TEXT) for side in (reading.respell, reading.respell.values()))
    return pc.coalesce(new.take(pc.index_in(cells, old)), cells)


def _parse(raw: Arrow, reading: Reading) -> tuple[Array, Mask]:
    if reading.style == "point" and reading.dtype == "float64" and reading.missing == ALWAYS_MISSING:
        with contextlib.suppress(pa.ArrowInvalid):  # Clean columns need no patterns.
            filled = flags(pc.not_equal(raw, ""))
            parsed = numbers.parse(select(raw, filled), "float64")
            filled[filled] = known = ~np.isnan(parsed)
            return parsed[known], filled
    cells = trim(raw)
    present = ~among(cells, reading.missing)
    if reading.kind == "date":
        day_first, month_first, _ = dates.parse(cells)
        parsed = month_first if reading.style == "month-first" else day_first
        present &= ~np.isnat(parsed)
        return parsed[present], present
    decimal: numbers.Decimal = "comma" if reading.style == "comma" else "point"
    bare = numbers.undress(cells)[0]
    present &= numbers.fits(bare, decimal)
    return numbers.parse(numbers.plain(select(bare, present), decimal), reading.dtype), present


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
