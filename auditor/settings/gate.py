"""Settings that say what makes a gate fail, and those with which a saved audit's rules are counted again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from auditor.errors import InputError
from auditor.settings import Settings
from auditor.settings.option import Options, option

_ABOUT_COLUMNS = ("ignore", "feature", "categorical", "numeric", "missing", "label", "prediction", "by")
_PRICES = ("keep", "cost")


@dataclass(frozen=True, kw_only=True)
class Limits(Options):
    """Gate"""

    max_leakage: float | None = option(None, "Exit with 1 above this AUC for a group.", "X", fraction=True)
    min_impact_ratio: float | None = option(
        None, "Exit with 1 below this impact ratio for a group.", "X", fraction=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_leakage is not None and self.max_leakage < 0.5:
            raise InputError("--max-leakage is an AUC, from 0.5, which is guessing, to 1.")

    def stored(self) -> dict[str, Any]:
        """Only limits that are set, so that ``discover``, which has none, takes an audit's settings."""
        stored = super().stored().items()
        return {name: value for name, value in stored if value is not None or name not in Limits.declared()}


@dataclass(frozen=True, kw_only=True)
class Dropped(Options):
    """Gate"""

    dropped: tuple[str, ...] = option((), "This signed column was removed on purpose.", "COL")


@dataclass(frozen=True, kw_only=True)
class Tolerances(Options):
    """Gate"""

    proxy_tolerance: float = option(0.05, "A smaller rise in a rule's net recall passes.", "X", fraction=True)
    leakage_tolerance: float = option(0.03, "A smaller rise in a group's AUC passes.", "X", fraction=True)
    impact_tolerance: float = option(0.05, "A smaller move in a group's outcomes passes.", "X", fraction=True)


@dataclass(frozen=True, kw_only=True)
class SignedModel(Options):
    """Gate"""

    estimator: str | None = option(
        None, "The model that 'auditor model' audited, to score this table. Loading it runs code.", "FILE"
    )
    max_rows: int = option(200_000, "Score a sample of a larger table.", "N", at_least=100)

    def stored(self) -> dict[str, Any]:
        """The file goes by its name alone, since its folder belongs to one machine."""
        return {**super().stored(), "estimator": self.estimator and Path(self.estimator).name}


@dataclass(frozen=True, kw_only=True)
class AuditSettings(Limits, Settings):
    """All settings of ``audit``."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_leakage is not None and not self.leakage:
            raise InputError("--max-leakage needs the leakage that --no-leakage leaves out.")
        # An inherited outcome that is gone from the table is for the gate to report.
        has_outcome = self.label or self.prediction or self.inherits("label") or self.inherits("positive")
        for name in ("min_impact_ratio", "control", "by"):
            if getattr(self, name) not in (None, ()) and not has_outcome:
                raise InputError(
                    f"{self.flag(name)} needs an outcome. Name one with --label or --prediction."
                )


@dataclass(frozen=True, kw_only=True)
class GateSettings(Dropped, Tolerances, Limits):
    """Gate"""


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
