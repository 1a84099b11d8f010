"""Checking one value, which may come loosely typed from Python, a flag or TOML."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from auditor.errors import InputError
from auditor.settings.option import Setting

_OUT_OF_RANGE = ("greater_than_equal", "less_than_equal", "finite_number")


def checked(setting: Setting, value: Any) -> Any:
    """The value in the setting's own type, or an error that names the flag."""
    try:
        return _adapter(setting).validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] in _OUT_OF_RANGE:
            raise InputError(_out_of_range(setting, float(fault["input"]))) from None
        reason = "Not a number" if fault["type"] == "value_error" else fault["msg"]
        raise InputError(f"{setting.flag} cannot be {value!r}. {reason}.") from None


@cache
def _adapter(setting: Setting) -> TypeAdapter[Any]:
    item: Any = get_args(setting.type)[0] if setting.repeats else setting.type
    kinds = (item, *get_args(item))
    if str in kinds:
        item = Annotated[item, BeforeValidator(_as_text)]
    elif setting.fraction:
        item = Annotated[item, Field(ge=0, le=1), BeforeValidator(_from_percent)]
    elif setting.at_least is not None:
        item = Annotated[item, Field(ge=setting.at_least)]
        if float in kinds:
            item = Annotated[item, Field(allow_inf_nan=False)]
    return TypeAdapter(Annotated[tuple[item, ...], BeforeValidator(_listed)] if setting.repeats else item)


def _out_of_range(setting: Setting, number: float) -> str:
    if not setting.fraction:
        return f"{setting.flag} must be at least {setting.at_least:g}, not {number:g}."
    hint = f": write {number / 100:g} or {number:g}%" if 1 < number <= 100 else ""
    return f"{setting.flag} is a fraction from 0 to 1, not {number:g}{hint}."


def _as_text(value: Any) -> str | None:
    """A path or a number stands for its text, as in ``positive=1``."""
    return None if value is None else str(value)


def _from_percent(value: Any) -> Any:
    if isinstance(value, str) and value.endswith("%"):
        return round(float(value[:-1]) / 100, 12)
    return value


def _listed(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [f"{key}={','.join(map(str, _listed(item)))}" for key, item in value.items()]
    if value is None:
        return []
    return list(value) if hasattr(value, "__iter__") and not isinstance(value, str) else [value]
