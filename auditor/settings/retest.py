"""The settings with which a saved audit's rules are counted on new data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from auditor.settings import Settings
from auditor.settings.option import option

_ABOUT_COLUMNS = ("ignore", "feature", "categorical", "numeric", "missing", "label", "prediction", "by")
_PRICES = ("keep", "cost")


@dataclass(frozen=True, kw_only=True)
class RetestSettings(Settings):
    inherited: tuple[str, ...] = option((), "The settings that the saved audit supplied.", stored=False)

    def inherits(self, name: str) -> bool:
        return name in self.inherited

    def for_columns(self, exists: Callable[[str], bool]) -> Self:
        """A column may be gone since, on the audit's own advice, and what was said of it goes too."""

        def applies(name: str, entry: str) -> bool:
            if name == "cost":
                return exists(entry.rpartition("=")[0])
            column, _, values = entry.partition("=") if name == "missing" else (entry, "", entry)
            return exists(column) or (name == "missing" and not (values and column[-1:].isalnum()))

        changes: dict[str, Any] = {}
        for name in set(self.inherited) & {*_ABOUT_COLUMNS, *_PRICES}:
            if isinstance(value := getattr(self, name), tuple):
                changes[name] = tuple(entry for entry in value if applies(name, entry))
            elif value is not None and not exists(value):
                changes[name] = None
        gone = [getattr(self, role) for role in ("label", "prediction") if role in changes]
        if "positive" in self.inherited:
            about_gone = tuple(f"{name}=".casefold() for name in gone)
            changes["positive"] = tuple(x for x in self.positive if not x.casefold().startswith(about_gone))
        return replace(self, **changes)
