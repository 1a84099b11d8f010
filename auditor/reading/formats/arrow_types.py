"""What an Arrow schema declares: a struct's fields, pandas' own types, decimals and orders."""

import functools
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditor.reading.cells import TEXT, Arrow, native_kind, stringify
from auditor.reading.raw import Declared
from auditor.settings import ReadSettings
from auditor.table.table import find

FieldPath = tuple[str, ...]
"""A column's name, and those of the fields that lead down into it."""


def is_index(name: str) -> bool:
    """The nameless index of a pandas frame, as Arrow and Dask store it."""
    return name.startswith("__index_level_") or name == "__null_dask_index__"


def leaves(path: FieldPath, type_: Any, settings: ReadSettings) -> Iterator[tuple[FieldPath, Any]]:
    """A struct gives a column for each field, as an object does in JSON. An ignored one stays whole."""
    is_struct = pa.types.is_struct(type_) and type_.num_fields
    if is_struct and not any(find(name, [".".join(path)]) for name in settings.ignore):
        for field in type_:
            yield from leaves((*path, field.name), field.type, settings)
    else:
        yield path, type_


def leaf(column: Arrow, path: FieldPath) -> Arrow:
    """The cells at the end of ``path``, with pandas' periods as dates and its intervals as text."""
    for name in path[1:]:
        column = pc.struct_field(column, [name])
    if not _is_from_pandas(column.type):
        return column
    cells = column.type.to_pandas_dtype().__from_arrow__(column)
    if isinstance(cells.dtype, pd.PeriodDtype):
        return pa.array(cells.to_timestamp())
    return pa.array([None if pd.isna(cell) else str(cell) for cell in cells], TEXT)


def leaf_type(type_: Any) -> Any:
    """The type of what ``leaf`` returns."""
    return leaf(pa.chunked_array([], type_), ()).type if _is_from_pandas(type_) else type_


def _is_from_pandas(type_: Any) -> bool:
    return getattr(type_, "extension_name", None) in ("pandas.period", "pandas.interval")


@functools.cache
def register_pandas_types() -> None:
    """Until pandas has converted one of its periods, Arrow reads those in a file as whole numbers."""
    pa.array(pd.PeriodIndex([], freq="D").array)


def is_decimal(type_: Any) -> bool:
    return bool(pa.types.is_decimal(type_.value_type if pa.types.is_dictionary(type_) else type_))


def has_order(type_: Any) -> bool:
    return bool(pa.types.is_dictionary(type_) and type_.ordered and native_kind(type_) == "text")


def declared_by(column: Arrow) -> Declared:
    if is_decimal(column.type):
        # They go on as text, since only all their digits tell whether an integer or a float holds them.
        return Declared(notation="point")
    if has_order(column.type):
        chunks = getattr(column, "chunks", [column])
        return Declared(order=common_order([stringify(chunk.dictionary).to_pylist() for chunk in chunks]))
    return Declared()


def common_order(orders: list[list[str]]) -> tuple[str, ...]:
    """The longest of these orders, if the others are that order with some values left out."""
    longest = max(orders, key=len, default=[])
    for order in set(map(tuple, orders)):
        present = set(order)
        if tuple(value for value in longest if value in present) != order:
            return ()
    return tuple(value for value in longest if value is not None)
