"""The settings that a public function spells out as keywords, so that an editor completes them.

Such a keyword has only a name and a type here. Its default and its checks stay in ``auditor.settings``.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from auditor.settings.config import with_config
from auditor.settings.option import Options

OneOrMore = str | Iterable[str] | None
"""One text or several, for a flag that repeats."""
Protected = str | Iterable[Any] | None
"""Names of columns, or a Series of the protected values, or a list of either."""
Share = float | str
"""A fraction, or a percent such as ``"15%"``."""
ByColumn = Mapping[str, Any] | OneOrMore
"""A dict by column, or entries as the flag takes them, such as ``"age=25,40"``."""


class _Unset:
    def __repr__(self) -> str:
        return "UNSET"


UNSET: Any = _Unset()
"""A keyword that was left out. None would not do: ``label=None`` overrides a label in the config file."""


def options_in(arguments: Mapping[str, Any], kind: type[Options]) -> dict[str, Any]:
    """The settings that a call gives, over those of its ``config`` file.

    ``arguments`` is the function's ``locals()``, so that no keyword can be forgotten.
    """
    given = {
        name: value for name, value in arguments.items() if name in kind.declared() and value is not UNSET
    }
    if given.get("protected") is None:
        given.pop("protected", None)  # As the second parameter, it is None when left out.
    return with_config(arguments["config"], {**given, **arguments["options"]}, kind)
