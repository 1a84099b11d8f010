"""Protected values that are passed beside a frame rather than in it."""

from typing import Any

import pandas as pd
import pyarrow as pa

from auditor.errors import InputError
from auditor.table.table import find


def with_series(table: Any, protected: Any) -> tuple[Any, Any]:
    """The table with a column for each Series in ``protected``, and ``protected`` with names in their place.

    A Series replaces a column of its name. The caller's table is left as it is.
    """
    listed = isinstance(protected, list | tuple)
    names = []
    for number, item in enumerate(protected if listed else [protected]):
        if _holds_values(item, table):
            name = f"protected_{number + 1}" if listed else "protected"
            name = name if item.name in (None, "") else str(item.name)
            table, item = _with_column(table, name, item), name
        names.append(item)
    return table, names if listed else names[0]


def _holds_values(item: Any, table: Any) -> bool:
    """A Series may also list the names of columns, as any iterable may."""
    if type(item).__name__ != "Series":
        return False
    if not hasattr(table, "shape"):
        if len(set(item)) < len(item):
            raise InputError("A Series of protected values needs the table as a frame. Read the file first.")
        return False
    columns = [str(name) for name in getattr(table, "column_names", None) or table.columns]
    return len(item) > len(columns) or not all(find(str(value), columns) for value in item)


def _with_column(table: Any, name: str, series: Any) -> Any:
    if len(series) != len(table):
        raise InputError(f"The protected Series has {len(series):,} rows, and the table has {len(table):,}.")
    if not isinstance(table, pd.DataFrame):
        table = pa.table(table)
        others = table.drop_columns([name] if name in table.column_names else [])
        return others.append_column(name, pa.chunked_array(series))
    if not isinstance(series, pd.Series):
        series = series.to_pandas().set_axis(table.index)
    same_rows = series.index.is_unique and table.index.is_unique and table.index.isin(series.index).all()
    if not (series.index.equals(table.index) or same_rows):
        raise InputError(
            "The protected Series has another index than the table, so its rows cannot be matched. "
            "If they are in the same order, pass series.set_axis(table.index)."
        )
    labels = {str(label): label for label in table.columns}
    table = table.copy(deep=False)
    table[labels.get(name, name)] = series
    return table
