"""The types by which a field tells masking what it holds. They are plain values at run time and in JSON."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from enum import Enum, auto
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from auditor.language.condition import Condition
from auditor.language.literal import as_text
from auditor.record.base import Record
from auditor.table.column import Value
from auditor.table.table import ColumnInfo, Doubt, LinkInfo, Notice


class TextKind(Enum):
    SAFE = auto()
    """A name or our own words. Cells in the name of a formula are masked as ``CELL``."""
    CELL = auto()
    """A value of the nearest ``column``. The nearest ``rare_values`` says whether it is rare."""
    GROUP_LABEL = auto()
    """A group of the nearest ``protected`` column, as in ``Female``. The record is about that group."""
    GROUP_NAME = auto()
    """A group with its column, as in ``sex = Female``."""
    HEAD = auto()
    """The memberships that make up the ``group`` of the same record."""
    POSITIVE = auto()
    """A value of the nearest outcome."""
    QUOTE = auto()
    """Free text that may quote any cell. So may text whose type says nothing."""
    SETTINGS = auto()
    PEOPLE = auto()
    """How many people, at least, stand behind the record. It is withheld if they are few."""
    ROWS = auto()
    """A count that becomes "under 10" if it is from 1 to 9."""
    PRIVATE = auto()
    """For masking or the gate alone. A masked copy has the field's default."""
    UNDECLARED = auto()


Name = Annotated[str, TextKind.SAFE]
"""Of a column, a file, an engine or the like."""
Words = Annotated[str, TextKind.SAFE]
"""Ours. They may name columns, and quote no cell and no count from 1 to 9."""
Cell = Annotated[Value, TextKind.CELL]
CellText = Annotated[str, TextKind.CELL]
GroupLabel = Annotated[Value, TextKind.GROUP_LABEL]
GroupName = Annotated[str, TextKind.GROUP_NAME]
Positive = Annotated[Value, TextKind.POSITIVE]
Quote = Annotated[str, TextKind.QUOTE]
People = Annotated[int, TextKind.PEOPLE]
Rows = Annotated[int, TextKind.ROWS]
RowsOrWeight = Annotated[int | float, TextKind.ROWS]

# These classes come from layers below the record, which cannot import its types.
_DECLARED_HERE: dict[type, dict[str, Any]] = {
    Condition: {"column": Name, "value": Cell, "other": Name},
    Notice: {"text": Words, "column": Name, "examples": Quote},
    Doubt: {"text": Words, "column": Name, "examples": Quote, "way_out": Words},
    ColumnInfo: {"missing": Rows}
    | dict.fromkeys(["name", "read_as", "set_aside", "derived_from", "table"], Name),
    LinkInfo: {
        "unmatched": Rows,
        "rows": Rows,
        **dict.fromkeys(("tables", "keys", "cardinality", "sha256"), Name),
    },
}


def group_name(protected: str, group: Value) -> str:
    return f"{protected} = {as_text(group)}"


@cache
def field_types(cls: Any) -> dict[str, Any]:
    """The declared type of each field of a record or a dataclass. Other types have none."""
    if isinstance(cls, type) and issubclass(cls, Record):
        return {name: field.rebuild_annotation() for name, field in cls.model_fields.items()}
    if not (isinstance(cls, type) and is_dataclass(cls)):
        return {}
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in fields(cls)}


@cache
def declared(cls: type) -> dict[str, TextKind | None]:
    """What each field holds, or None if only other records. Plain figures are not listed."""
    found: dict[str, TextKind | None] = {}
    for name, hint in (field_types(cls) | _DECLARED_HERE.get(cls, {})).items():
        if held := list(leaves(hint)):
            kinds = {leaf for leaf in held if isinstance(leaf, TextKind)}
            found[name] = TextKind.UNDECLARED if len(kinds) > 1 else next(iter(kinds), None)
    return found


def leaves(hint: Any) -> Iterator[TextKind | type]:
    """The kinds, records and dataclasses that a field of this type can hold."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal or hint in (int, float, bool, type(None), ...):
        return
    if origin is Annotated:
        yield from [note for note in arguments[1:] if isinstance(note, TextKind)] or leaves(arguments[0])
    elif isinstance(hint, type) and field_types(hint):
        yield hint
    elif parts := arguments or getattr(hint, "__orig_bases__", ()):
        for part in parts:
            yield from leaves(part)
    else:
        yield TextKind.UNDECLARED
