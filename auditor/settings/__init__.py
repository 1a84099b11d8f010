"""Every setting of an audit. The Python keyword ``min_recall`` is the flag ``--min-recall``."""

from dataclasses import dataclass

from auditor.settings.logic import LogicSettings
from auditor.settings.reading import ReadSettings
from auditor.settings.search import RemedySettings, ResourceSettings, RoleSettings, SearchSettings, Thresholds

__all__ = ["LogicSettings", "ReadSettings", "Settings", "Thresholds"]


@dataclass(frozen=True, kw_only=True)
class Settings(
    ResourceSettings, ReadSettings, LogicSettings, RemedySettings, Thresholds, SearchSettings, RoleSettings
):
    """All settings of ``audit`` and ``discover``."""
