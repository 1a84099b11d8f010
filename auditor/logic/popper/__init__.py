"""The engine that has Popper learn rules from samples."""

from functools import partial

from auditor.evidence.space import Space
from auditor.logic.engines import Engine
from auditor.logic.linked import LinkedSample
from auditor.logic.popper import process
from auditor.logic.popper.encoding import Program, flat_programs, linked_program
from auditor.logic.sample import TaskSample
from auditor.logic.sampled import SampledEngine, Task
from auditor.logic.task import named
from auditor.runtime import Run
from auditor.settings import Settings


class Popper(SampledEngine):
    name = "popper"

    def require(self, settings: Settings) -> None:
        named(settings.operator)
        process.find(settings)

    def tasks(self, sample: TaskSample, space: Space, settings: Settings, run: Run) -> list[Task]:
        installation = process.find(settings)
        return [
            partial(process.learn, program, installation, settings, run)
            for program in programs(sample, space, settings)
        ]


def programs(sample: TaskSample, space: Space, settings: Settings) -> list[Program]:
    if isinstance(sample, LinkedSample):
        return [linked_program(sample, group, space, settings) for group in sample.groups]
    return flat_programs(sample, space, settings)


ENGINE: Engine = Popper()
