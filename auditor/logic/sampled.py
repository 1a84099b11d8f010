"""An engine that learns from samples: drawing them, running its tasks, and uniting what they learn."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event

from auditor.evidence.roles import Roles
from auditor.evidence.space import Space
from auditor.evidence.survey import Survey
from auditor.evidence.validate import Proposal
from auditor.language.rule import Rule
from auditor.logic.engines import Proposed
from auditor.logic.linked import LinkedSample, linked_samples, thinning_notices
from auditor.logic.sample import TaskSample, draw, rows_to_draw_from
from auditor.logic.task import Learned
from auditor.record.audit import EngineRun
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.dataset import Dataset, concatenate
from auditor.table.table import Notice, Table

Task = Callable[[Event], Learned]
"""It ends soon after the event is set."""


class SampledEngine(ABC):
    name: str

    @abstractmethod
    def tasks(self, sample: TaskSample, space: Space, settings: Settings, run: Run) -> list[Task]:
        """The work on one sample, in pieces that can run side by side."""

    def learns_on_main_table(self, dataset: Dataset, settings: Settings) -> bool:
        return True

    def propose(self, dataset: Dataset, survey: Survey, settings: Settings, run: Run) -> Proposed:
        """The union of the rules that are learned from each sample."""
        table = rows_to_draw_from(dataset, settings, run)
        on_main_table = survey.roles.candidates and self.learns_on_main_table(dataset, settings)
        samples = list(_samples(table, survey.roles, settings)) if on_main_table else []
        samples += [(1, sample) for sample in linked_samples(table, survey.roles, settings)]
        tasks = [self.tasks(sample, survey.space, settings, run) for _, sample in samples]
        results = iter(
            _side_by_side(
                [task for of_sample in tasks for task in of_sample], f"Learning with {self.name}", run
            )
        )
        proposals: dict[Rule, Proposal] = {}
        runs = []
        for (number, sample), its_tasks in zip(samples, tasks, strict=True):
            learned = [next(results) for _ in its_tasks]
            seen = _with_the_same_people(sample.seen, survey.roles, dataset, run)
            for rule in (rule for result in learned for rule in result.rules):
                proposals.setdefault(rule, Proposal(rule, self.name, seen))
            runs.append(self._recorded(number, sample, learned, settings))
        notices = list(thinning_notices(sample for _, sample in samples))
        if table.rows < dataset.info.rows:
            notices.append(
                Notice(f"The logic engines drew their rows from a seeded sample of {table.rows:,}.")
            )
        problems = [
            f"{self.name} did not finish run {one.run} for {one.protected}: {one.problem}"
            for one in runs
            if not one.finished
        ]
        return Proposed(list(proposals.values()), runs=runs, notices=notices, problems=problems)

    def _recorded(
        self, number: int, sample: TaskSample, learned: list[Learned], settings: Settings
    ) -> EngineRun:
        problems = dict.fromkeys(result.problem for result in learned if result.problem)
        return EngineRun(
            engine=self.name,
            protected=sample.target.name,
            run=number,
            path=sample.path.name if isinstance(sample, LinkedSample) else None,
            encoding=settings.ilp_encoding,
            sampled=sample.seen.rows,
            merged=sample.merged,
            dropped=sample.dropped,
            proposed=len({rule for result in learned for rule in result.rules}),
            finished=not problems,
            problem="; ".join(problems) or None,
            inexpressible=tuple(clause for result in learned for clause in result.inexpressible),
        )


def _samples(table: Table, roles: Roles, settings: Settings) -> Iterator[tuple[int, TaskSample]]:
    for target in roles.targets:
        for number in range(1, settings.runs + 1):
            sample = draw(table, roles, target, settings, number)
            yield number, sample
            if sample.whole:
                break


def _with_the_same_people(seen: Table, roles: Roles, dataset: Dataset, run: Run) -> Table:
    """Under --id, an engine that has seen one row of a person counts as having seen them all."""
    people = roles.people
    if people is None:
        return seen

    def theirs(part: Table) -> Table:
        return part.take(people.also_in(part, seen))

    without_id = seen.take(people.numbers(seen) >= len(people.ids))
    return concatenate(
        dataset.parts.reduce(theirs, run, "Finding the sampled people", concatenate), without_id
    )


def _side_by_side(tasks: list[Task], step: str, run: Run) -> list[Learned]:
    """Unlike ``Run.map``, this keeps every core busy beside a slow task, and ends tasks on Ctrl-C."""
    stop, pool = Event(), ThreadPoolExecutor(run.jobs)
    try:
        futures = [pool.submit(task, stop) for task in tasks]
        run.report(step, 0, max(1, len(tasks)))
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            run.report(step, done, len(tasks))
        return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
