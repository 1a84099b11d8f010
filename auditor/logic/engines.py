"""The engines. Each only proposes rules: validation counts them and gives the verdicts.

The engine that ``--engine NAME`` asks for is the ``ENGINE`` of the module ``auditor.logic.NAME``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Protocol, get_args

from auditor.evidence.survey import Survey
from auditor.evidence.validate import Proposal
from auditor.record.audit import EngineRun
from auditor.runtime import Run
from auditor.search.engine import Reach
from auditor.settings import Settings
from auditor.settings.search import Engine as EngineName
from auditor.table.dataset import Dataset
from auditor.table.table import Notice


@dataclass(frozen=True)
class Proposed:
    """What an engine gives back, also when the time runs out."""

    proposals: Sequence[Proposal]
    nearest: Sequence[Proposal] = ()
    """For groups without a proposal, the rule that came closest."""
    reach: Reach | None = None
    """The part of the rule space in which it missed nothing. None for an engine that samples."""
    runs: Sequence[EngineRun] = ()
    notices: Sequence[Notice] = ()
    problems: Sequence[str] = ()


class Engine(Protocol):
    def require(self, settings: Settings) -> None:
        """Refuse, before the table is read, settings that this engine cannot work with."""

    def propose(self, dataset: Dataset, survey: Survey, settings: Settings, run: Run) -> Proposed: ...


def chosen(settings: Settings) -> list[Engine]:
    """Loaded on first use, and in one order however the user listed them."""
    names = [name for name in get_args(EngineName) if name in settings.engine]
    return [import_module(f"auditor.logic.{name}").ENGINE for name in names]
