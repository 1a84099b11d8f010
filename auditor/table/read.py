"""A file or a frame to a typed table."""

from pathlib import Path
from typing import Any

import pandas as pd

from auditor.settings import ReadSettings
from auditor.table.column import Column
from auditor.table.table import ColumnInfo, Table, TableInfo


def read_table(source: Any, settings: ReadSettings) -> tuple[Table, TableInfo]:
    """Read a path or a frame whole. A frame is never modified, and its rows keep their positions."""
    if isinstance(source, pd.DataFrame):
        frame = source
    elif Path(source).suffix == ".parquet":
        frame = pd.read_parquet(source)
    else:
        frame = pd.read_csv(source, keep_default_na=False, na_values=["", "?"], float_precision="round_trip")
    columns = {str(name): _column(str(name), frame[name]) for name in frame}
    infos = tuple(
        ColumnInfo(c.name, c.kind, len(c.values), int(c.counts[-1]), c.kind) for c in columns.values()
    )
    return Table(columns, len(frame)), TableInfo(len(frame), infos)


def _column(name: str, cells: "pd.Series[Any]") -> Column:
    codes, values = pd.factorize(cells, sort=True)
    codes[codes < 0] = len(values)
    if cells.dtype.kind in "iuf":
        return Column(name, "number", values.to_numpy(), codes)
    return Column(name, "text", values.astype(str).to_numpy(dtype=object), codes)
