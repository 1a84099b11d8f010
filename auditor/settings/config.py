"""Settings kept in a TOML file."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from auditor.errors import InputError
from auditor.files import PathLike
from auditor.settings import Settings
from auditor.settings.gate import GateSettings
from auditor.settings.model import ModelOptions
from auditor.settings.option import Options
from auditor.settings.training import TrainSettings

_MOST_LEVELS = 10
# tomllib's memory grows with the square of a dotted key's parts: 400 MB for 10,000, in a file of 20 kB.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*(?:[\w-]++|"(?>[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*){100}""")


def with_config(config: PathLike | None, given: Mapping[str, Any], *kinds: type[Options]) -> dict[str, Any]:
    """The given options over those of the file.

    One file serves every command: settings that belong to none of ``kinds`` are passed over.
    """
    if config is None:
        return dict(given)
    foreign = _names(Settings, TrainSettings, ModelOptions, GateSettings) - _names(*kinds)
    named = {name.replace("-", "_"): value for name, value in read_toml(config, "settings")[0].items()}
    return {**{name: value for name, value in named.items() if name not in foreign}, **given}


def read_toml(path: PathLike, what: str) -> tuple[dict[str, Any], bytes]:
    """The file's values and its bytes. ``what`` says in errors what it holds."""
    try:
        content = Path(path).expanduser().read_bytes()
        text = content.decode("utf-8-sig")
        stored = None if _LONG_KEY.search(text) else tomllib.loads(text)
    except RecursionError:
        stored = None
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read the {what} in {path}: {cause}.") from error
    if stored is None or _deeper_than(_MOST_LEVELS, stored):
        raise InputError(f"Cannot read the {what} in {path}: they are nested too deeply.")
    return stored, content


def _deeper_than(levels: int, value: Any) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(levels - 1, item) for item in items)


def _names(*kinds: type[Options]) -> set[str]:
    return {name for kind in kinds for name in kind.declared()}
