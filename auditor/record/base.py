"""The base of every value that is saved in an audit's JSON."""

from functools import cache
from typing import Any, ClassVar, get_args

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Frozen and checked on loading. A figure that is undefined is None, never NaN."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, use_attribute_docstrings=True, ser_json_inf_nan="strings"
    )
    withheld: ClassVar[bool] = False
    """True only in a masked copy, for a record whose figures would describe too few rows."""


@cache
def nested_fields(kind: type[Record]) -> tuple[str, ...]:
    """The fields that hold records, singly or in a list."""

    def holds_records(hint: Any) -> bool:
        if isinstance(hint, type) and issubclass(hint, Record):
            return True
        return any(map(holds_records, get_args(hint) or getattr(hint, "__orig_bases__", ())))

    return tuple(name for name, field in kind.model_fields.items() if holds_records(field.annotation))
