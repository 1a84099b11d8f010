"""Declaring a setting once, for Python, the command line, TOML files and the audit's record.

The settings are plain dataclasses, and pydantic loads only when values are checked: importing it would
add a third to the time of ``auditor --help``.
"""

import difflib
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Annotated, Any, Self, get_args, get_origin

from auditor.errors import InputError

_OUT_OF_RANGE = ("greater_than_equal", "less_than_equal", "finite_number")


def option(
    default: Any,
    help: str,
    metavar: str | None = None,
    *,
    flag: str | None = None,
    fraction: bool = False,
    at_least: float | None = None,
    stored: bool = True,
) -> Any:
    """A settings field. Its type is a scalar, a Literal, ``X | None`` or ``tuple[X, ...]`` (repeatable).

    ``flag`` replaces the flag made from the field's name. A ``fraction`` lies in [0, 1] and may be
    written ``15%``. A setting that cannot change a result is not ``stored`` in the audit.
    """
    notes = {"help": help, "metavar": metavar, "flag": flag}
    return field(
        default=default, metadata={**notes, "fraction": fraction, "at_least": at_least, "stored": stored}
    )


@dataclass(frozen=True, kw_only=True)
class Setting:
    """One setting as it was declared. ``heading`` is its group's title in ``--help``."""

    name: str
    type: Any
    default: Any
    heading: str
    help: str
    metavar: str | None
    flag: str
    fraction: bool
    at_least: float | None
    stored: bool

    @property
    def repeats(self) -> bool:
        return get_origin(self.type) is tuple

    @property
    def off_flag(self) -> str:
        """The flag of a switch that is on by default."""
        return "--no-" + self.flag.removeprefix("--")

    def is_default(self, value: Any) -> bool:
        """Whether a value, as an audit stores it, is the default."""
        return bool(_as_json(value) == _as_json(self.default)) or (value is None and self.default == ())

    def arguments(self, value: Any) -> list[str]:
        """The words on a command line that give this value in place of the default."""
        if isinstance(value, bool):
            return [self.flag if value else self.off_flag]
        items = value if isinstance(value, list | tuple) else [value]
        return [word for item in items for word in (self.flag, str(item))]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Base of every group of settings. Values from users go through ``build``, which checks them."""

    def __post_init__(self) -> None:
        """A group adds its own checks here, and calls super."""

    @classmethod
    @cache
    def declared(cls) -> Mapping[str, Setting]:
        """Each setting by its name, in the order of the fields."""
        settings = {}
        for spec in (spec for spec in fields(cls) if spec.metadata):
            group = next(base for base in cls.__mro__ if spec.name in inspect.get_annotations(base))
            flag = spec.metadata["flag"] or "--" + spec.name.replace("_", "-")
            settings[spec.name] = Setting(
                name=spec.name,
                type=spec.type,
                default=spec.default,
                heading=(group.__doc__ or "").partition("\n")[0],
                **{**spec.metadata, "flag": flag},
            )
        return settings

    @classmethod
    def flag(cls, name: str) -> str:
        return cls.declared()[name].flag

    @classmethod
    def build(cls, given: Mapping[str, Any]) -> Self:
        """Settings from loosely typed values: one value for a list, ``15%``, a dict for ``COL=X``."""
        known = cls.declared()
        for name in given:
            if name not in known:
                nearest = difflib.get_close_matches(name, known, n=1)
                hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
                raise InputError(f"Unknown option {name!r}.{hint}")
        return cls(**{name: _checked(known[name], value) for name, value in given.items()})

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """This group out of a wider set of settings, such as a saved audit's."""
        return cls.build({name: value for name, value in values.items() if name in cls.declared()})

    def stored(self) -> dict[str, Any]:
        """The settings that can change a result, as JSON values that ``build`` takes back."""
        return {
            name: _as_json(getattr(self, name)) for name, setting in self.declared().items() if setting.stored
        }


def _as_json(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def _checked(setting: Setting, value: Any) -> Any:
    """The value in the setting's own type, or an error that names the flag."""
    from pydantic import ValidationError

    try:
        return _adapter(setting).validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] in _OUT_OF_RANGE:
            raise InputError(_out_of_range(setting, float(fault["input"]))) from None
        reason = "Not a number" if fault["type"] == "value_error" else fault["msg"]
        raise InputError(f"{setting.flag} cannot be {value!r}. {reason}.") from None


@cache
def _adapter(setting: Setting) -> Any:
    from pydantic import BeforeValidator, Field, TypeAdapter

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
