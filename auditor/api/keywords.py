"""The arguments of public functions: settings that are spelt out as keywords, and Series of protected values.

A keyword is there so that an editor completes it. Its default and its checks stay in ``auditor.settings``.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from auditor.errors import InputError
from auditor.settings.config import with_config
from auditor.settings.option import Options
from auditor.table.table import find

OneOrMore = str | Iterable[str] | None
"""One text or several, for a flag that repeats."""
Protected = str | Iterable[Any] | None
"""Names of columns, or a Series of the protected values, or a list of either."""
Share = float | str
"""A fraction, or a percent such as ``"15%"``."""
ByColumn = Mapping[str, Any] | OneOrMore
"""A dict by column, or entries as the flag takes them, such as ``"age=25,40"``."""


class _Unset:
    def __repr__(self) -> str:
        return "UNSET"


UNSET: Any = _Unset()
"""A keyword that was left out. None would not do: ``label=None`` overrides a label in the config file."""


def options_in(arguments: Mapping[str, Any], kind: type[Options]) -> dict[str, Any]:
    """The settings that a call gives, over those of its ``config`` file.

    ``arguments`` is the function's ``locals()``, so that no keyword can be forgotten.
    """
    given = {
        name: value for name, value in arguments.items() if name in kind.declared() and value is not UNSET
    }
    if given.get("protected") is None:
        given.pop("protected", None)  # As the second parameter, it is None when left out.
    return with_config(arguments["config"], {**given, **arguments["options"]}, kind)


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
