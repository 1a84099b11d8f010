"""The sampled engines, as the pipeline sees them. They only propose rules."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from threading import Event

from auditor.engines.clingo import engine as answer_sets
from auditor.engines.logic.operators import named
from auditor.engines.logic.sample import Sample, draw
from auditor.engines.logic.task import Learned
from auditor.engines.popper import engine as popper
from auditor.engines.popper.encoding import programs
from auditor.errors import InputError
from auditor.evidence.proposal import Proposal
from auditor.evidence.roles import Roles
from auditor.evidence.space import Space
from auditor.language.rule import Rule
from auditor.record.engine_run import EngineRun
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.table import Table

Job = Callable[[Event], Learned]
"""One task. It ends soon after the event is set."""


def require(settings: Settings) -> None:
    """Refuse, before any work, settings that need something which is not there."""
    wide = [operator.name for operator in named(settings.operator) if operator.arity > 2]
    if wide and "clingo" in settings.engine and "popper" not in settings.engine:
        raise InputError(
            f"clingo takes operators of up to two arguments. For {wide[0]}, use --engine popper."
        )
    if "popper" in settings.engine:
        popper.find(settings)


def propose(
    engine: str, table: Table, roles: Roles, space: Space, settings: Settings, run: Run
) -> tuple[list[Proposal], list[EngineRun]]:
    """The union of the rules that the engine learns from each sample."""
    samples = list(_samples(table, roles, settings))
    jobs = [_jobs(engine, sample, space, settings, run) for _, sample in samples]
    results = iter(_side_by_side([job for own in jobs for job in own], f"Learning with {engine}", run))
    proposals: dict[Rule, Proposal] = {}
    runs = []
    for (number, sample), own in zip(samples, jobs, strict=True):
        learned = [next(results) for _ in own]
        rules = dict.fromkeys(rule for result in learned for rule in result.rules)
        for rule in rules:
            proposals.setdefault(rule, Proposal(rule, engine, sample.seen))
        problems = dict.fromkeys(result.problem for result in learned if result.problem)
        runs.append(
            EngineRun(
                engine=engine,
                protected=sample.target.name,
                run=number,
                encoding=settings.ilp_encoding,
                sampled=sample.seen.rows,
                merged=sample.merged,
                dropped=sample.dropped,
                proposed=len(rules),
                finished=not problems,
                problem="; ".join(problems) or None,
                inexpressible=tuple(clause for result in learned for clause in result.inexpressible),
            )
        )
    return list(proposals.values()), runs


def _samples(table: Table, roles: Roles, settings: Settings) -> Iterator[tuple[int, Sample]]:
    for target in roles.targets:
        for number in range(1, settings.runs + 1):
            sample = draw(table, roles, target, settings, number)
            yield number, sample
            if sample.whole:
                break


def _jobs(engine: str, sample: Sample, space: Space, settings: Settings, run: Run) -> list[Job]:
    if engine == "clingo":
        return [partial(answer_sets.learn, sample, group, space, settings, run) for group in sample.groups]
    found = popper.find(settings)
    return [partial(popper.learn, task, found, settings, run) for task in programs(sample, space, settings)]


def _side_by_side(jobs: list[Job], step: str, run: Run) -> list[Learned]:
    """Unlike ``Run.map``, this keeps every core busy beside a slow task, and ends tasks on Ctrl-C."""
    stop, pool = Event(), ThreadPoolExecutor(run.jobs)
    try:
        futures = [pool.submit(job, stop) for job in jobs]
        run.report(step, 0, max(1, len(jobs)))
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            run.report(step, done, len(jobs))
        return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
