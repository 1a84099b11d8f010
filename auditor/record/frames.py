"""Records as the rows of a DataFrame. The columns follow from their type, so an empty list has them too."""

from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import pandas as pd

from auditor.record.base import Record

_IN_OTHER_FORMS = ("head", "conditions", "rare_values", "ceilings", "unweighted")
"""The group and the rule are there as text. The rest serves masking and the gate."""
_WITHOUT_PREFIX = ("reading", "value", "mean")
_NAMED_BY = ("rule", "when", "column", "table", "label", "name")
_FIGURE = (int, float)


def to_frame(items: Iterable[Any], kind: Any) -> pd.DataFrame:
    """``kind`` is the type of an item. One that holds a list of groups gives a row for each."""
    hints = _hints(kind)
    columns = [name for name, _ in _cells(None, kind, "")]
    rows = [(item, dict(_cells(item, kind, ""))) for item in items]
    if get_origin(hints.get("groups")) is tuple:
        inner = get_args(hints["groups"])[0]
        columns[(at := columns.index("groups")) : at + 1] = [name for name, _ in _cells(None, inner, "")]
        rows = [(own, row | dict(_cells(own, inner, ""))) for item, row in rows for own in item.groups]
    shown = [_without_figures(row) if getattr(item, "withheld", False) else row for item, row in rows]
    return pd.DataFrame(shown, columns=columns)


def _without_figures(row: dict[str, Any]) -> dict[str, Any]:
    return {name: cell for name, cell in row.items() if type(cell) not in _FIGURE}


@cache
def _hints(kind: Any) -> dict[str, Any]:
    if not isinstance(kind, type):
        return {}
    if issubclass(kind, Record):
        computed = dict.fromkeys(kind.model_computed_fields, str)
        return {name: field.annotation for name, field in kind.model_fields.items()} | computed
    return {own.name: get_type_hints(kind)[own.name] for own in fields(kind)} if is_dataclass(kind) else {}


def without_none(hint: Any) -> Any:
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    return next(option for option in options if option is not type(None))


def _cells(value: Any, hint: Any, name: str) -> Iterator[tuple[str, Any]]:
    hint = without_none(hint)
    hints = _hints(hint)
    if hint == tuple[float, float]:
        stem = name.removesuffix("interval")
        stem = stem if stem != name else f"{name}_"
        yield from zip((f"{stem}low", f"{stem}high"), value or (None, None), strict=True)
    elif name and "rule" in hints:
        yield name, value and _name_of(value)
    elif hints:
        for field, own in hints.items():
            if field not in _IN_OTHER_FORMS:
                joined = name if field in _WITHOUT_PREFIX else "_".join(filter(None, [name, field]))
                yield from _cells(getattr(value, field, None), own, joined)
    else:
        yield name or "value", tuple(map(_name_of, value)) if isinstance(value, tuple) else value


def _name_of(item: Any) -> Any:
    """What stands in a cell for a record within a record."""
    return next((str(getattr(item, name)) for name in _NAMED_BY if hasattr(item, name)), item)
