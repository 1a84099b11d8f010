"""Declaring a setting once, for Python, the command line, TOML files and the audit's record.

This package imports nothing heavy, so that ``auditor --help`` is quick.
"""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self, get_args, get_origin, get_type_hints

from auditor.errors import InputError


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
class Options:
    """Base of every group of settings. Subclasses add checks in ``__post_init__`` and call super."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            value, least = getattr(self, spec.name), spec.metadata["at_least"]
            if value is None:
                continue
            for number in value if isinstance(value, tuple) else (value,):
                if spec.metadata["fraction"] and not 0 <= number <= 1:
                    hint = f": write {number / 100:g} or {number:g}%" if 1 < number <= 100 else ""
                    raise InputError(
                        f"{self.flag(spec.name)} is a fraction from 0 to 1, not {number:g}{hint}."
                    )
                if least is not None and not least <= number < float("inf"):
                    raise InputError(f"{self.flag(spec.name)} must be at least {least:g}, not {number:g}.")

    @classmethod
    def flag(cls, name: str) -> str:
        return str(cls.__dataclass_fields__[name].metadata["flag"] or "--" + name.replace("_", "-"))

    @classmethod
    def build(cls, given: Mapping[str, Any]) -> Self:
        """Settings from loosely typed values: one value for a list, ``15%``, a dict for ``COL=X``."""
        known = cls.__dataclass_fields__
        for name in given:
            if name not in known:
                nearest = difflib.get_close_matches(name, known, n=1)
                raise InputError(
                    f"Unknown option {name!r}." + "".join(f" Did you mean {n!r}?" for n in nearest)
                )
        hints = get_type_hints(cls)
        return cls(**{name: cls._convert(name, hints[name], value) for name, value in given.items()})

    @classmethod
    def _convert(cls, name: str, hint: Any, value: Any) -> Any:
        from pydantic import TypeAdapter, ValidationError

        def scalar(item: Any, kind: Any) -> Any:
            if item is not None and str in (kind, *get_args(kind)):
                return str(item)
            if cls.__dataclass_fields__[name].metadata["fraction"] and str(item).endswith("%"):
                return round(float(item[:-1]) / 100, 12)
            return item

        try:
            if get_origin(hint) is not tuple:
                return TypeAdapter(hint).validate_python(scalar(value, hint))
            items = tuple(scalar(item, get_args(hint)[0]) for item in _listed(value))
            return TypeAdapter(hint).validate_python(items)
        except ValueError as error:
            reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else "Not a number"
            raise InputError(f"{cls.flag(name)} cannot be {value!r}. {reason}.") from None

    def stored(self) -> dict[str, Any]:
        """The settings that can change a result, as JSON values that ``build`` takes back."""
        values = {spec.name: getattr(self, spec.name) for spec in fields(self) if spec.metadata["stored"]}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def _listed(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [f"{key}={','.join(map(str, _listed(item)))}" for key, item in value.items()]
    if value is None:
        return []
    return list(value) if hasattr(value, "__iter__") and not isinstance(value, str) else [value]
