"""Settings kept in a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from auditor.errors import InputError
from auditor.files import PathLike
from auditor.settings import Settings
from auditor.settings.option import Options
from auditor.settings.training import TrainSettings


def with_config(config: PathLike | None, given: Mapping[str, Any], *kinds: type[Options]) -> dict[str, Any]:
    """The given options over those of the file.

    One file serves every command: settings that belong to none of ``kinds`` are passed over.
    """
    if config is None:
        return dict(given)
    try:
        stored = tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read the settings in {config}: {getattr(error, 'strerror', None) or error}."
        ) from error
    foreign = _names(Settings, TrainSettings) - _names(*kinds)
    named = {name.replace("-", "_"): value for name, value in stored.items()}
    return {**{name: value for name, value in named.items() if name not in foreign}, **given}


def _names(*kinds: type[Options]) -> set[str]:
    return {name for kind in kinds for name in kind.declared()}
