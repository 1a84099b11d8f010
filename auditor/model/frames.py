"""A table's cells as a model expects them: the source's own values, and the other ways to read them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import ConvertOptions

from auditor.reading.column_types.options import missing_words
from auditor.reading.formats.database import is_database
from auditor.reading.formats.isolated import statistical_format
from auditor.reading.formats.opening import Opener
from auditor.reading.raw import RawTable, column_names
from auditor.reading.read import is_dask
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, Column
from auditor.table.dataset import Dataset
from auditor.table.table import Table

_MISSING = [*ConvertOptions().null_values, "<NA>", "None"]
_BOOLEANS = {"true": True, "false": False}
Reading = Mapping[str, pd.Series]
"""Some columns, read in another way."""


@dataclass(frozen=True, eq=False)
class Readings:
    """``frame`` is what pandas would give for the source. Its user may have read some columns otherwise."""

    frame: pd.DataFrame
    fallbacks: Sequence[Reading] = ()
    """To be tried in turn, if a model fails on the frame."""
    as_text: Reading = field(default_factory=dict)
    """The numbers of a file of text, as they are written."""
    is_frame: bool = False
    """The user gave these very cells."""


def sample(source: Any, dataset: Dataset, size: int, settings: Settings, run: Run) -> tuple[Readings, Table]:
    """At most ``size`` rows, for a model and as the typed table."""
    chosen = dataset.in_source(dataset.drawn(size, settings.seed))
    table = dataset.sample(size, settings.seed, run)
    if isinstance(source, pd.DataFrame) or is_dask(source):
        parts = (part.compute() for part in source.partitions) if is_dask(source) else [source]
        pieces, first = [], 0
        for part in parts:
            pieces.append(part.iloc[_within(chosen, first, len(part))])
            first += len(part)
        readings = Readings(pd.concat(pieces, ignore_index=True), is_frame=True)
    elif _can_be_read_again(source):
        readings = _reread(source, chosen, table, settings, run)
    else:
        readings = Readings(pd.DataFrame({name: typed_cells(cells) for name, cells in table.columns.items()}))
    return replace(readings, fallbacks=[*readings.fallbacks, _as_audited(readings.frame, table)]), table


def names_of(frame: pd.DataFrame) -> list[str]:
    """What the audit calls the frame's columns."""
    return column_names(frame.columns)[0]


def typed_cells(column: Column) -> pd.Series:
    cells = pd.Series(column.values)
    return cells.reindex(column.codes.astype(np.int64)).reset_index(drop=True)


def _as_audited(frame: pd.DataFrame, table: Table) -> Reading:
    """Codes as text and dates as dates, as a model knows them that read its file with such options."""
    return {
        name: typed_cells(table[name])
        for name, dtype in zip(names_of(frame), frame.dtypes, strict=True)
        if name in table.columns
        and (table[name].kind, dtype.kind) in (("text", "i"), ("text", "f"), ("date", "O"))
    }


def _within(chosen: Array, first: int, rows: int) -> Array:
    start, stop = chosen.searchsorted([first, first + rows])
    return np.asarray(chosen[start:stop] - first)


def _can_be_read_again(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        return is_database(source) or path.is_file() or path.is_dir()
    return not hasattr(source, "read")


def _stored(source: Any, chosen: Array, settings: Settings, run: Run) -> tuple[pd.DataFrame, RawTable]:
    with ExitStack() as scratch:
        raw, _, _ = Opener(settings, run, scratch, may_stream=True).open(source)
        pieces, first = [], 0
        for part in raw.parts:
            rows = pa.array(_within(chosen, first, part.rows))
            cells = {name: part.read(at).take(rows) for at, name in enumerate(raw.names)}
            pieces.append(pa.table(cells).to_pandas())
            first += part.rows
    return pd.concat(pieces, ignore_index=True), raw


def _reread(source: Any, chosen: Array, table: Table, settings: Settings, run: Run) -> Readings:
    """The audit merges spellings and parses dates, which the model's own encoders would not recognise."""
    frame, raw = _stored(source, chosen, settings, run)
    texts = {name: cells for name, cells in frame.items() if pd.api.types.is_string_dtype(cells.dtype)}
    parsed = {str(name): _as_pandas_reads(cells) for name, cells in texts.items()}
    changed = {name: cells for name, cells in parsed.items() if cells.dtype != frame[name].dtype}
    if is_database(source):
        # Its cells come as text. Those of a column that is declared as text stay so.
        untyped = [name for name, said in zip(raw.names, raw.declared, strict=True) if said.notation]
        frame = frame.mask(frame == "")
    elif len(texts) == len(raw.names):
        untyped = raw.names
    else:
        has_labels = isinstance(source, str | os.PathLike) and _is_statistical(Path(source).expanduser())
        codes: Any = (
            _stored(source, chosen, replace(settings, numeric=tuple(raw.names)), run)[0] if has_labels else {}
        )
        # Our reader of Parquet makes categories of text, which a model may refuse.
        plain = {
            str(name): cells.astype(cells.cat.categories.dtype)
            for name, cells in frame.select_dtypes("category").items()
            if pd.api.types.is_string_dtype(cells.cat.categories)
        }
        return Readings(frame, [plain, changed, {name: codes[name] for name in codes}])
    as_text = {name: frame[name].mask(parsed[name].isna()) for name in untyped if name in changed}
    named, usual = missing_words(raw.names, settings.missing), missing_words(raw.names, ())
    for name in untyped:
        frame[name] = parsed[name]
        if column := table.columns.get(name):
            is_number = pd.api.types.is_numeric_dtype(frame[name])
            if column.kind == "number" and (not is_number or settings.decimal == "comma"):
                frame[name] = typed_cells(column)
            elif named[name] != usual[name]:
                frame[name] = frame[name].mask(column.missing)
    return Readings(frame, [{name: changed[name] for name in changed.keys() - untyped}], as_text)


def _is_statistical(path: Path) -> bool:
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return statistical_format(file.read(64), path.suffix.lower()) is not None


def _as_pandas_reads(cells: pd.Series) -> pd.Series:
    """Text that is all numbers or all booleans, but for pandas' words for a missing cell, becomes those."""
    if pd.api.types.infer_dtype(cells) not in ("string", "empty"):
        return cells
    cells = cells.mask(cells.isna() | cells.isin(_MISSING))
    codes, values = pd.factorize(cells)
    distinct: Any = values.astype(object)
    with suppress(ValueError):
        return pd.Series(pd.to_numeric(distinct)).reindex(codes).reset_index(drop=True)
    return cells.str.lower().map(_BOOLEANS) if values.str.lower().isin(_BOOLEANS).all() else cells
