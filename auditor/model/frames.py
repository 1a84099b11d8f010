"""A table's cells as a model expects them: a frame as it is, and a file as pandas reads it."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import ConvertOptions

from auditor.reading.column_types.options import missing_words
from auditor.reading.formats.opening import Opener
from auditor.reading.raw import column_names
from auditor.reading.read import is_dask
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, Column
from auditor.table.dataset import Dataset
from auditor.table.table import Table

_MISSING = [*ConvertOptions().null_values, "<NA>", "None"]
_BOOLEANS = {"true": True, "false": False}


def sample(
    source: Any, dataset: Dataset, size: int, settings: Settings, run: Run
) -> tuple[pd.DataFrame, Table]:
    """At most ``size`` rows, as a frame of our own and as the typed table."""
    chosen = dataset.in_source(dataset.drawn(size, settings.seed))
    table = dataset.sample(size, settings.seed, run)
    if isinstance(source, pd.DataFrame):
        frame = source.iloc[chosen]
    elif _can_be_read_again(source):
        frame = _reread(source, chosen, table, settings, run)
    else:
        frame = pd.DataFrame({name: typed_cells(column) for name, column in table.columns.items()})
    return frame.reset_index(drop=True), table


def names_of(frame: pd.DataFrame) -> list[str]:
    """What the audit calls the frame's columns."""
    return column_names(frame.columns)[0]


def typed_cells(column: Column) -> pd.Series:
    cells = pd.Series(column.values)
    return cells.reindex(column.codes.astype(np.int64)).reset_index(drop=True)


def as_audited(frame: pd.DataFrame, table: Table) -> pd.DataFrame:
    """With codes as text and dates as dates, as a model knows them that read its file with such options."""
    changed = frame.copy()
    for at, name in enumerate(names_of(frame)):
        kinds = (table[name].kind if name in table.columns else None, frame.dtypes.iloc[at].kind)
        if kinds in (("text", "i"), ("text", "f"), ("date", "O")):
            changed.isetitem(at, typed_cells(table[name]).array)
    return changed


def _within(chosen: Array, first: int, rows: int) -> Array:
    start, stop = chosen.searchsorted([first, first + rows])
    return np.asarray(chosen[start:stop] - first)


def _can_be_read_again(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        return path.is_file() or path.is_dir()
    return not is_dask(source) and not hasattr(source, "read")


def _reread(source: Any, chosen: Array, table: Table, settings: Settings, run: Run) -> pd.DataFrame:
    """The audit merges spellings and parses dates, which the model's own encoders would not recognise."""
    with ExitStack() as scratch:
        raw, _, _ = Opener(settings, run, scratch, may_stream=True).open(source)
        pieces, first = [], 0
        for part in raw.parts:
            rows = pa.array(_within(chosen, first, part.rows))
            cells = {name: part.read(at).take(rows) for at, name in enumerate(raw.names)}
            pieces.append(pa.table(cells).to_pandas())
            first += part.rows
    frame: pd.DataFrame = pd.concat(pieces, ignore_index=True)
    # Only a file of text has no types of its own.
    if any(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in raw.types):
        return frame
    frame = frame.apply(_as_pandas_reads)
    named, usual = missing_words(raw.names, settings.missing), missing_words(raw.names, ())
    for name in set(raw.names) & set(table.columns):
        column, is_number = table[name], pd.api.types.is_numeric_dtype(frame[name])
        if column.kind == "number" and (not is_number or settings.decimal == "comma"):
            frame[name] = typed_cells(column)
        elif named[name] != usual[name]:
            frame[name] = frame[name].mask(column.missing)
    return frame


def _as_pandas_reads(cells: pd.Series) -> pd.Series:
    """Text that is all numbers or all booleans, but for pandas' words for a missing cell, becomes those."""
    if pd.api.types.infer_dtype(cells) not in ("string", "empty"):
        return cells
    cells = cells.mask(cells.isna() | cells.isin(_MISSING))
    with suppress(ValueError):
        return pd.to_numeric(cells.astype(object))
    booleans = cells.str.lower().map(_BOOLEANS)
    return booleans if booleans.count() == cells.count() else cells
