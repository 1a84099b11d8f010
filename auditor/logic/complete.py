"""The engine that counts every rule of the space."""

from auditor.evidence.survey import Survey
from auditor.logic.engines import Engine, Proposed
from auditor.runtime import Run
from auditor.search.engine import search
from auditor.settings import Settings
from auditor.table.dataset import Dataset


class Complete:
    def require(self, settings: Settings) -> None:
        """It needs nothing but NumPy."""

    def propose(self, dataset: Dataset, survey: Survey, settings: Settings, run: Run) -> Proposed:
        result = search(survey, settings, run)
        reach, problems = result.reach, []
        if not reach.complete:
            problems.append(
                f"The search ran out of time after {reach.finished:,} of {reach.column_sets:,} column sets."
            )
        return Proposed(result.proposals, nearest=result.nearest, reach=reach, problems=problems)


ENGINE: Engine = Complete()
