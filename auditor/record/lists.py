"""The lists in a result: tuples that become a DataFrame, and that a notebook shows masked."""

from functools import cache
from typing import Any, TypeVar, get_args, get_origin, overload

import pandas as pd

from auditor.record import frames
from auditor.record.base import Record, nested_fields

T = TypeVar("T")
R = TypeVar("R", bound=Record)
Path = tuple[str | int, ...]
NO_MATHEMATICS = ("tex2jax_ignore", "mathjax_ignore")
"""These classes keep a notebook from reading $...$ in a value as mathematics."""
_ROWS_SHOWN = 60


class Records(tuple[T, ...]):
    """A tuple of one kind of thing."""

    _kind: Any = None
    _audit: Any = None
    _path: Path = ()
    """Where in ``_audit`` the whole list stands."""
    _positions: range | None = None

    @overload  # type: ignore[override]
    def __getitem__(self, at: int) -> T: ...
    @overload
    def __getitem__(self, at: slice) -> "Records[T]": ...
    def __getitem__(self, at: int | slice) -> "T | Records[T]":
        if not isinstance(at, slice):
            return super().__getitem__(at)
        part = type(self)(super().__getitem__(at))
        vars(part).update(vars(self), _positions=(self._positions or range(len(self)))[at])
        return part

    def to_frame(self) -> pd.DataFrame:
        """One row an item, unmasked. An interval becomes two columns, which end in ``low`` and ``high``."""
        return frames.to_frame(self, self._kind)

    def _masked(self) -> "Records[T]":
        from auditor.record.masking import masked_part

        positions = range(len(self)) if self._positions is None else self._positions
        hidden = type(self)(masked_part(self._audit, self._path, positions))
        hidden._kind = self._kind
        return hidden

    def _repr_html_(self) -> str:
        hidden = self._masked()
        frame = hidden.to_frame()
        shown = frame.map(_for_reading).loc[:, frame.notna().any() | frame.empty]
        with pd.option_context("display.max_colwidth", None):
            table = shown.to_html(classes=list(NO_MATHEMATICS), max_rows=_ROWS_SHOWN, border=0)
        gone = len(self) - len(hidden)
        return table + (f"<p>{gone:,} withheld, as too few rows. See to_frame().</p>" if gone else "")

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """A notebook saves the plain text too. For a tuple, IPython takes it from this method alone."""
        printer.text(repr(self._masked().to_frame()))


def _for_reading(cell: Any) -> str:
    if isinstance(cell, tuple):
        return "; ".join(map(_for_reading, cell))
    if isinstance(cell, float) and not pd.isna(cell):
        return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.3g}"
    return "" if pd.isna(cell) else str(cell)


def with_lists(record: R, audit: Record, path: Path = ()) -> R:
    """A copy whose lists, at any depth, are ``Records`` that know their audit."""
    changes: dict[str, Any] = {}
    lists, nested = _lists(type(record)), nested_fields(type(record))
    for name in {*lists, *nested}:
        value, place = getattr(record, name), (*path, name)
        if isinstance(value, Record):
            changes[name] = with_lists(value, audit, place)
        elif name in lists and value is not None:
            container, kind = lists[name]
            if name in nested:
                value = [with_lists(item, audit, (*place, at)) for at, item in enumerate(value)]
            changes[name] = own = container(value)
            vars(own).update(_kind=kind, _audit=audit, _path=place)
    return record.model_copy(update=changes) if changes else record


@cache
def _lists(kind: type[Record]) -> dict[str, tuple[type[Records[Any]], Any]]:
    """For each field that is a list: its class, and the type of an item. A rule's own parts stay plain."""
    found: dict[str, tuple[type[Records[Any]], Any]] = {}
    for name, field in kind.model_fields.items():
        hint = frames.without_none(field.annotation)
        if "conditions" in kind.model_fields and name not in nested_fields(kind):
            continue
        if get_origin(hint) is tuple and get_args(hint)[-1] is ... and name != "head":
            found[name] = (Records, get_args(hint)[0])
        elif get_origin(hint) is None and isinstance(hint, type) and issubclass(hint, Records):
            found[name] = (hint, None)
    return found
