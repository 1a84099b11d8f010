"""Frames and Python cells as Arrow columns."""

import contextlib
import datetime
import decimal
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.cells import TEXT, Arrow, native_kind
from auditor.reading.formats.arrow_types import FieldPath, declared_by, is_index, leaf, leaves
from auditor.reading.raw import Declared, RawTable, check_width
from auditor.settings import ReadSettings
from auditor.table.column import to_value


def from_frame(frame: Any, settings: ReadSettings) -> RawTable:
    """A pandas or Polars frame, or an Arrow table. A pandas index is no column."""
    given = _pandas_columns(frame, settings) if isinstance(frame, pd.DataFrame) else _arrow_columns(frame)
    labels, columns, declared = [], [], []
    for label, column, said in given:
        for path, _ in leaves((str(label),), column.type, settings):
            labels.append(".".join(path) if len(path) > 1 else label)
            columns.append(leaf(column, path))
            declared.append(said or declared_by(columns[-1]))
    check_width(len(columns), settings)
    return RawTable.held(labels, columns, declared=declared)


def _pandas_columns(frame: pd.DataFrame, settings: ReadSettings) -> list[tuple[Any, Arrow, Declared | None]]:
    check_width(frame.shape[1], settings)
    return [(label, from_series(series), _declared_by_objects(series)) for label, series in frame.items()]


def _declared_by_objects(series: "pd.Series[Any]") -> Declared | None:
    cells = series.cat.categories if isinstance(series.dtype, pd.CategoricalDtype) else series
    mixed = cells.dtype == object and pd.api.types.infer_dtype(cells) != "string"
    return Declared(notation="point") if mixed and has_fractions(cells) else None


def _arrow_columns(frame: Any) -> list[tuple[Any, Arrow, Declared | None]]:
    if type(frame).__module__.startswith("polars") and hasattr(type(frame), "columns"):
        frame = frame.lazy().collect()
        # Arrow has no 128-bit integers; as text they are read like those of a file.
        wide = [name for name, kind in frame.schema.items() if "Int128" in str(kind)]
        frame = frame.cast(dict.fromkeys(wide, str)).to_arrow()
    if not hasattr(frame, "__arrow_c_stream__") or type(frame).__name__ in ("Series", "ChunkedArray"):
        raise InputError(f"A {type(frame).__name__} is no table. Pass a path, a DataFrame or an Arrow table.")
    table = pa.table(frame)
    return [
        (name, table.column(at), None) for at, name in enumerate(table.column_names) if not is_index(name)
    ]


def from_series(series: "pd.Series[Any]") -> Arrow:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes, categories = series.cat.codes.to_numpy(), from_series(pd.Series(dtype.categories))
        if isinstance(categories, pa.ChunkedArray):
            categories = categories.combine_chunks()
        indices = pa.array(codes, mask=codes < 0)
        return pa.DictionaryArray.from_arrays(indices, categories, ordered=bool(dtype.ordered))
    if isinstance(dtype, pd.PeriodDtype):
        return pa.array(series.dt.to_timestamp())
    if isinstance(dtype, pd.SparseDtype):
        return from_series(pd.Series(np.asarray(series)))
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and dtype.itemsize <= 8:
        return pa.array(series.to_numpy().astype(dtype.newbyteorder("="), copy=False))
    if isinstance(dtype, pd.IntervalDtype) or (isinstance(dtype, np.dtype) and dtype.kind not in "bmM"):
        cells = series.to_numpy(dtype=object)
        if pd.api.types.infer_dtype(cells) == "string":
            with contextlib.suppress(pa.ArrowException, UnicodeError):
                return pa.array(cells, TEXT, from_pandas=True)
        return from_objects(cells)
    return pa.array(series.array if hasattr(series.array, "__arrow_array__") else series)


def from_objects(cells: Iterable[Any]) -> Arrow:
    """Cells of any types, as the text that a CSV file would hold for them."""
    return pa.array([cell_text(cell) for cell in cells], TEXT)


def has_fractions(cells: Iterable[Any]) -> bool:
    """Whether ``from_objects`` writes a decimal point for any of these cells."""
    numbers = (cell for cell in cells if isinstance(cell, float | np.floating | decimal.Decimal))
    return any("." in cell_text(number) for number in numbers)


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell if cell.isascii() else cell.encode(errors="backslashreplace").decode()
    if isinstance(cell, float):
        return "" if cell != cell else str(to_value(cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if cell is None or (pd.api.types.is_scalar(cell) and pd.isna(cell)):
        return ""
    if isinstance(cell, list | tuple | set | frozenset) or (isinstance(cell, np.ndarray) and cell.ndim):
        items = sorted(cell, key=str) if isinstance(cell, set | frozenset) else cell
        return str([item.item() if isinstance(item, np.generic) else item for item in items])
    if isinstance(cell, pd.Period):
        return str(cell.start_time)
    return str(to_value(cell.total_seconds())) if isinstance(cell, datetime.timedelta) else str(cell)


def sources(frame: pd.DataFrame, settings: ReadSettings) -> list[tuple[int, FieldPath]]:
    """Where in the frame each column of ``from_frame`` lies."""
    return [
        (at, path)
        for at, (label, series) in enumerate(frame.items())
        for path, _ in leaves((str(label),), from_series(series).type, settings)
    ]


@dataclass(frozen=True, eq=False)
class Partition:
    """A part of a Dask frame. Columns at ``text`` are text in every part, whatever this one holds."""

    frame: pd.DataFrame
    sources: Sequence[tuple[int, FieldPath]]
    text: frozenset[int]

    @property
    def rows(self) -> int:
        return len(self.frame)

    def read(self, position: int) -> Arrow:
        at, path = self.sources[position]
        series = self.frame.iloc[:, at]
        array = leaf(from_series(series), path)
        return from_objects(series) if position in self.text and native_kind(array.type) != "text" else array
