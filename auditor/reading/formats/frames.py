"""Frames and Python cells as Arrow columns."""

import contextlib
import datetime
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.cells import TEXT, Arrow, native_kind
from auditor.reading.raw import RawTable, check_width
from auditor.settings import ReadSettings
from auditor.table.column import to_value


def from_frame(frame: Any, settings: ReadSettings) -> RawTable:
    """A pandas or Polars frame, or an Arrow table. A pandas index is no column."""
    if isinstance(frame, pd.DataFrame):
        check_width(frame.shape[1], settings)
        return RawTable.held(frame.columns, [from_series(series) for _, series in frame.items()])
    if type(frame).__module__.startswith("polars") and hasattr(type(frame), "columns"):
        frame = frame.lazy().collect()
        # Arrow has no 128-bit integers; as text they are read like those of a file.
        frame = frame.cast(
            {name: str for name, kind in frame.schema.items() if "Int128" in str(kind)}
        ).to_arrow()
    if not hasattr(frame, "__arrow_c_stream__") or type(frame).__name__ in ("Series", "ChunkedArray"):
        raise InputError(f"A {type(frame).__name__} is no table. Pass a path, a DataFrame or an Arrow table.")
    table = pa.table(frame)
    check_width(table.num_columns, settings)
    kept = [at for at, name in enumerate(table.column_names) if not is_index(name)]
    return RawTable.held([table.column_names[at] for at in kept], [table.column(at) for at in kept])


def is_index(name: str) -> bool:
    """The nameless index of a pandas frame, as Arrow and Dask store it."""
    return name.startswith("__index_level_") or name == "__null_dask_index__"


def from_series(series: "pd.Series[Any]") -> Arrow:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes, categories = series.cat.codes.to_numpy(), from_series(pd.Series(dtype.categories))
        if isinstance(categories, pa.ChunkedArray):
            categories = categories.combine_chunks()
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories)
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


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell if cell.isascii() else cell.encode(errors="backslashreplace").decode()
    if isinstance(cell, float):
        return "" if cell != cell else str(to_value(cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if cell is None or (pd.api.types.is_scalar(cell) and pd.isna(cell)):
        return ""
    return str(to_value(cell.total_seconds())) if isinstance(cell, datetime.timedelta) else str(cell)


@dataclass(frozen=True, eq=False)
class Partition:
    """A part of a Dask frame. Columns at ``text`` are text in every part, whatever this one holds."""

    frame: pd.DataFrame
    text: frozenset[int]

    @property
    def rows(self) -> int:
        return len(self.frame)

    def read(self, position: int) -> Arrow:
        series = self.frame.iloc[:, position]
        array = from_series(series)
        return from_objects(series) if position in self.text and native_kind(array.type) != "text" else array
