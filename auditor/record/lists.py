"""The lists in a result: tuples that become a DataFrame, and that a notebook shows masked."""

from collections.abc import Iterator
from functools import cache
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, overload

import pandas as pd

from auditor.record.base import Origin, Record
from auditor.record.text import TextKind, declared, field_types, leaves
from auditor.wording import Bound

T = TypeVar("T")
R = TypeVar("R", bound=Record)
Row = dict[str, Any]
NO_MATHEMATICS = ("tex2jax_ignore", "mathjax_ignore")
"""These classes keep a notebook from reading $...$ in a value as mathematics."""
_ROWS_SHOWN = 60
_IN_OTHER_FORMS = ("head", "conditions", "rare_values", "ceilings", "unweighted")
"""The group and the rule are there as text. The rest serves masking and the gate."""
_WITHOUT_PREFIX = ("reading", "value", "mean")
_NAMED_BY = ("rule", "when", "column", "table", "label", "name")


class Records(tuple[T, ...]):
    """A tuple of one kind of thing."""

    _kind: Any = None
    _origin = Origin()

    @overload  # type: ignore[override]
    def __getitem__(self, at: int) -> T: ...
    @overload
    def __getitem__(self, at: slice) -> "Records[T]": ...
    def __getitem__(self, at: int | slice) -> "T | Records[T]":
        if not isinstance(at, slice):
            return super().__getitem__(at)
        part = type(self)(super().__getitem__(at))
        vars(part).update(vars(self))
        return part

    def to_frame(self) -> pd.DataFrame:
        """One row an item, unmasked. An interval becomes two columns, which end in ``low`` and ``high``."""
        rows, columns = self._rows(self)
        return pd.DataFrame([row for _, row in rows], columns=columns)

    def _rows(self, items: Any) -> tuple[list[tuple[Any, Row]], list[str]]:
        """The columns follow from the type, so an empty list has them too. Each group gets a row."""
        columns = [name for name, _ in _cells(None, self._kind, "")]
        rows = [(item, dict(_cells(item, self._kind, ""))) for item in items]
        if get_origin(groups := _hints(self._kind).get("groups")) is tuple:
            inner, at = get_args(groups)[0], columns.index("groups")
            columns[at : at + 1] = [name for name, _ in _cells(None, inner, "")]
            rows = [
                (group, row | dict(_cells(group, inner, ""))) for item, row in rows for group in item.groups
            ]
        return rows, columns

    def _masked(self) -> tuple[pd.DataFrame, str]:
        """As text, with a line on what is withheld."""
        first = self[0] if self else None
        hidden = (first._origin if isinstance(first, Record) else self._origin).masked(tuple(self))
        rows, columns = self._rows(hidden)
        texts = [
            [_for_reading(row[name], getattr(item, "withheld", False)) for name in columns]
            for item, row in rows
        ]
        frame, gone = pd.DataFrame(texts, columns=columns), len(self) - len(hidden)
        note = f"{gone:,} withheld, as too few people. See to_frame()." if gone else ""
        return frame.loc[:, frame.ne("").any() | frame.empty], note

    def _repr_html_(self) -> str:
        frame, note = self._masked()
        with pd.option_context("display.max_colwidth", None):
            table = frame.to_html(classes=list(NO_MATHEMATICS), max_rows=_ROWS_SHOWN, border=0)
        return table + (note and f"<p>{note}</p>")

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """A notebook saves the plain text too. For a tuple, IPython takes it from this method alone."""
        printer.text(repr(self._masked()[0]))


def _for_reading(cell: Any, withheld: bool = False) -> str:
    if isinstance(cell, tuple):
        return "; ".join(map(_for_reading, cell))
    if cell is None or cell != cell or (withheld and type(cell) in (int, float)):
        return ""
    if isinstance(cell, float | Bound):
        return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.3g}"
    return str(cell)


def with_lists(record: R, audit: Record, owners: tuple[Record, ...] = ()) -> R:
    """A copy in which every record knows its place in the audit, and every list is ``Records``."""
    changes: dict[str, Any] = {}
    inside: tuple[Record, ...] = (*owners, record)
    for name, (container, kind) in _parts(type(record)).items():
        value = getattr(record, name)
        if isinstance(value, Record):
            changes[name] = with_lists(value, audit, inside)
        elif container and value is not None:
            changes[name] = container(
                with_lists(one, audit, inside) if isinstance(one, Record) else one for one in value
            )
            vars(changes[name]).update(
                _kind=kind, _origin=Origin(audit, inside, declared(type(record)).get(name))
            )
    placed = record.model_copy(update=changes)
    placed._origin = Origin(audit, owners)
    return placed


@cache
def _parts(kind: type[Record]) -> dict[str, tuple[type[Records[Any]] | None, Any]]:
    """The fields that hold a record or a list; a list's class and type. A rule's own lists stay plain."""
    found: dict[str, tuple[type[Records[Any]] | None, Any]] = {}
    for name, hint in _hints(kind).items():
        nested = any(isinstance(leaf, type) and issubclass(leaf, Record) for leaf in leaves(hint))
        if get_origin(hint) is tuple and get_args(hint)[-1] is ...:
            if nested or not ("conditions" in kind.model_fields or declared(kind).get(name) is TextKind.HEAD):
                found[name] = (Records, get_args(hint)[0])
        elif nested:
            found[name] = (hint if isinstance(hint, type) and issubclass(hint, Records) else None, None)
    return found


@cache
def _hints(kind: Any) -> dict[str, Any]:
    computed = dict.fromkeys(getattr(kind, "model_computed_fields", ()), str)
    return {name: _bare(hint) for name, hint in field_types(kind).items()} | computed


def _bare(hint: Any) -> Any:
    """Without its notes, and the first of its options that is not None."""
    if get_origin(hint) in (Union, UnionType, Annotated):
        return _bare(next(option for option in get_args(hint) if option is not type(None)))
    return hint


def _cells(value: Any, hint: Any, name: str) -> Iterator[tuple[str, Any]]:
    hints = _hints(hint)
    if hint == tuple[float, float]:
        stem = name.removesuffix("interval")
        stem = stem if stem != name else f"{name}_"
        yield from zip((f"{stem}low", f"{stem}high"), value or (None, None), strict=True)
    elif name and "rule" in hints:
        yield name, value and _name_of(value)
    elif hints:
        for field, inner in hints.items():
            if field not in _IN_OTHER_FORMS:
                joined = name if field in _WITHOUT_PREFIX else "_".join(filter(None, [name, field]))
                yield from _cells(getattr(value, field, None), inner, joined)
    else:
        yield name or "value", tuple(map(_name_of, value)) if isinstance(value, tuple) else value


def _name_of(item: Any) -> Any:
    """What stands in a cell for a record within a record."""
    return next((str(getattr(item, name)) for name in _NAMED_BY if hasattr(item, name)), item)
