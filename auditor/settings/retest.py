"""The settings with which a saved audit's rules are counted on new data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from auditor.settings import Settings, Thresholds
from auditor.settings.option import option
from auditor.settings.outcomes import OutcomeSettings

_ABOUT_COLUMNS = ("ignore", "feature", "categorical", "numeric", "missing", "label", "prediction")
_PRICES = ("keep", "cost")
# How a file is laid out is not carried over: the new one may differ, and a wrong layout is refused aloud.
_CARRIED_OVER = (
    *("protected", "weight", "bands", "intersect", "plain", "positive", "keep_case", "decimal", "date_order"),
    *("id", "no_id", "pool", "link", "main_table"),
    *_ABOUT_COLUMNS,
    *OutcomeSettings.declared(),
    *Thresholds.declared(),
)


@dataclass(frozen=True, kw_only=True)
class RetestSettings(Settings):
    inherited: tuple[str, ...] = option((), "The settings that the saved audit supplied.", stored=False)

    @classmethod
    def after(cls, earlier: Mapping[str, Any], given: Mapping[str, Any]) -> Self:
        carried = {name: earlier[name] for name in _CARRIED_OVER if name in earlier and name not in given}
        return cls.build({**carried, **given, "inherited": list(carried)})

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
