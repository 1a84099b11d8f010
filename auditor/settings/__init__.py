"""Every setting of an audit. The Python keyword ``min_recall`` is the flag ``--min-recall``.

To add one, give a group a field made by ``option``. That makes it a keyword, a flag, a key in TOML and
part of the record. ``gate/inherit.py`` says which of them a saved audit supplies.
"""

from dataclasses import dataclass

from auditor.settings.links import LinkSettings
from auditor.settings.reading import ReadSettings
from auditor.settings.search import (
    LogicSettings,
    OutcomeSettings,
    RemedySettings,
    RoleSettings,
    SearchSettings,
    Thresholds,
)

__all__ = ["LogicSettings", "ReadSettings", "Settings", "Thresholds"]


@dataclass(frozen=True, kw_only=True)
class Settings(
    ReadSettings,
    LogicSettings,
    RemedySettings,
    Thresholds,
    SearchSettings,
    LinkSettings,
    OutcomeSettings,
    RoleSettings,
):
    """All settings of ``audit`` and ``discover``. The last group is shown and stored first."""

    @property
    def is_cut(self) -> bool:
        """Whether it is given where a score is cut, so that no cutoff has to be guessed."""
        return self.cutoff is not None or self.approval_rate is not None

    @property
    def derives(self) -> bool:
        """Whether formulas are searched: what is inside cells, and arithmetic."""
        return not (self.plain or self.paper)
