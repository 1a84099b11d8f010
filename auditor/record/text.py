"""The kinds of text in a record, and the one walk that visits them all.

A field that can hold text says by its type whether the text comes from a table's cells. The types are
plain values at run time and in JSON. Text whose type does not say is treated as a quoted cell.
"""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from enum import Enum, auto
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from auditor.language.condition import Condition
from auditor.language.formula import formula_of
from auditor.language.literal import as_text
from auditor.record.base import Record
from auditor.table.column import Value
from auditor.table.table import ColumnInfo, Doubt, LinkInfo, Notice


class TextKind(Enum):
    SAFE = auto()
    """A name or our own words. Cells in the name of a formula are visited as ``CELL``."""
    CELL = auto()
    """A value of the nearest ``column``. The nearest ``rare_values`` says whether it is rare."""
    GROUP_LABEL = auto()
    """A group of the nearest ``protected`` column, as in ``Female``."""
    GROUP_NAME = auto()
    """A group with its column, as in ``sex = Female``."""
    HEAD = auto()
    """The memberships that make up the ``group`` of the same record, taken as a whole."""
    POSITIVE = auto()
    """The value of an outcome that counts as positive."""
    QUOTE = auto()
    """Free text that may quote any cell."""
    SETTINGS = auto()
    """The stored settings, taken as a whole. A few of them quote cells."""
    UNDECLARED = auto()


Name = Annotated[str, TextKind.SAFE]
"""Of a column, a file, an engine or the like."""
Words = Annotated[str, TextKind.SAFE]
"""Ours. They may name columns, and quote no cell."""
Cell = Annotated[Value, TextKind.CELL]
CellText = Annotated[str, TextKind.CELL]
GroupLabel = Annotated[Value, TextKind.GROUP_LABEL]
GroupName = Annotated[str, TextKind.GROUP_NAME]
Positive = Annotated[Value, TextKind.POSITIVE]
Quote = Annotated[str, TextKind.QUOTE]

# These classes come from layers below the record, which cannot import the types above.
_DECLARED_HERE: dict[type, dict[str, Any]] = {
    Condition: {"column": Name, "value": Cell, "other": Name},
    Notice: {"text": Words, "column": Name, "examples": Quote},
    Doubt: {"text": Words, "column": Name, "examples": Quote, "way_out": Words},
    ColumnInfo: {"name": Name, "read_as": Words, "set_aside": Words, "derived_from": Name, "table": Name},
    LinkInfo: {"tables": Name, "keys": Name, "cardinality": Words, "sha256": Name},
}
_TAKEN_WHOLE = (TextKind.HEAD, TextKind.SETTINGS)
_ALSO_NUMBERS = (TextKind.GROUP_LABEL, TextKind.POSITIVE)

R = TypeVar("R", bound=Record)
Owners = tuple[Any, ...]
"""The records that hold a text, from the outermost to the nearest."""
Change = Callable[[TextKind, Any, Owners], Any]


def group_name(protected: str, group: Value) -> str:
    return f"{protected} = {as_text(group)}"


def map_text(record: R, change: Change) -> R:
    """A copy in which ``change`` has replaced every text that is not safe, in the order of the fields."""
    changed: R = _walk(record, None, (), change)
    return changed


def _walk(value: Any, kind: TextKind | None, owners: Owners, change: Change) -> Any:
    if isinstance(value, str) and kind is TextKind.SAFE:
        return _changed_name(value, owners, change)
    if isinstance(value, str) or kind in _TAKEN_WHOLE or (kind in _ALSO_NUMBERS and value is not None):
        return value if kind is None else change(kind, value, owners)
    if isinstance(value, tuple | list | set | frozenset):
        return type(value)([_walk(item, kind, owners, change) for item in value])
    if isinstance(value, dict):
        return dict(_walk(list(value.items()), kind, owners, change))
    owners = (*owners, value)
    changes = {}
    for name, own_kind in _fields_to_walk(value.__class__):
        old = getattr(value, name)
        new = _walk(old, own_kind, owners, change)
        if new is not old:  # Equal notices may differ in their examples.
            changes[name] = new
    if not changes:
        return value
    return value.model_copy(update=changes) if isinstance(value, Record) else replace(value, **changes)


def _changed_name(name: str, owners: Owners, change: Change) -> str:
    formula = formula_of(name)
    if formula is None:
        return name
    return formula.map_quoted(lambda cell: change(TextKind.CELL, cell, owners)).name


@cache
def _fields_to_walk(cls: type) -> tuple[tuple[str, TextKind | None], ...]:
    """Figures are passed over, which makes the walk quicker."""
    return tuple(
        (name, kind_of(hint))
        for name, hint in field_types(cls).items()
        if kind_of(hint) or nested_classes(hint)
    )


def field_types(cls: type) -> dict[str, Any]:
    """The declared type of each field of a record or a dataclass. Other classes have none."""
    if issubclass(cls, Record):
        return {name: field.rebuild_annotation() for name, field in cls.model_fields.items()}
    if not is_dataclass(cls):
        return {}
    hints = get_type_hints(cls, include_extras=True) | _DECLARED_HERE.get(cls, {})
    return {field.name: hints[field.name] for field in fields(cls)}


def kind_of(hint: Any) -> TextKind | None:
    """None for a type that holds no text of its own. One field holds one kind."""
    kinds = {leaf for leaf in _leaves(hint) if isinstance(leaf, TextKind)}
    if len(kinds) > 1:
        return TextKind.UNDECLARED
    return kinds.pop() if kinds else None


def nested_classes(hint: Any) -> list[type]:
    """The records and dataclasses that a field of this type can hold."""
    return [leaf for leaf in _leaves(hint) if isinstance(leaf, type)]


def _leaves(hint: Any) -> Iterator[TextKind | type]:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal or hint in (int, float, bool, type(None), ...):
        return
    if origin is Annotated:
        declared = [note for note in arguments[1:] if isinstance(note, TextKind)]
        yield from declared or _leaves(arguments[0])
    elif isinstance(hint, type) and field_types(hint):
        yield hint
    elif parts := arguments or getattr(hint, "__orig_bases__", ()):
        for part in parts:
            yield from _leaves(part)
    else:
        yield TextKind.UNDECLARED
