"""The engine that learns rules from samples by answer set programming."""

from functools import partial

from auditor.errors import InputError
from auditor.evidence.space import Space
from auditor.logic.clingo import learning, linked
from auditor.logic.engines import Engine
from auditor.logic.linked import LinkedSample
from auditor.logic.sample import TaskSample
from auditor.logic.sampled import SampledEngine, Task
from auditor.logic.task import named
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.dataset import Dataset


class Clingo(SampledEngine):
    name = "clingo"

    def require(self, settings: Settings) -> None:
        wide = [operator.name for operator in named(settings.operator) if operator.arity > 2]
        if wide and "popper" not in settings.engine:
            raise InputError(
                f"clingo takes operators of up to two arguments. For {wide[0]}, use --engine popper."
            )

    def learns_on_main_table(self, dataset: Dataset, settings: Settings) -> bool:
        """Related tables bring clingo in for their clauses, and the complete engine has the main table."""
        return dataset.linked is None or "complete" not in settings.engine or settings.ilp_encoding == "paper"

    def tasks(self, sample: TaskSample, space: Space, settings: Settings, run: Run) -> list[Task]:
        if isinstance(sample, LinkedSample):
            return [partial(linked.learn, sample, group, space, settings, run) for group in sample.groups]
        return [partial(learning.learn, sample, group, space, settings, run) for group in sample.groups]


ENGINE: Engine = Clingo()
