"""The complete engine: every rule of the space, shortest first."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from auditor.errors import InputError, OutOfTimeError
from auditor.evidence.block import ROWS
from auditor.evidence.counts import NO_VERDICT
from auditor.evidence.proposal import Proposal
from auditor.evidence.space import Family
from auditor.language.condition import Condition
from auditor.runtime import Run
from auditor.search.comparisons import count_comparisons, pair_of, tiles
from auditor.search.cubes import Coded, Job, Panel, Plan, fill, panels, read
from auditor.search.judge import Judge
from auditor.search.reach import Reach
from auditor.search.sets import best_set
from auditor.search.survey import Survey
from auditor.settings import Settings
from auditor.table.column import Array

T = TypeVar("T")
U = TypeVar("U")

MOST_RULES = 10**12
MOST_RULES_A_CUBE = 3 * 10**7
_CELLS_A_PASS = 4 * 10**6
_WORK_A_TASK = 2 * 10**7
_SET_ADVANTAGE = 1.2


@dataclass(frozen=True)
class Result:
    proposals: list[Proposal]
    nearest: list[Proposal]
    """For groups that got no proposal."""
    reach: Reach


def search(survey: Survey, settings: Settings, run: Run, columns: Sequence[str] | None = None) -> Result:
    """Search the survey's space, or its rules on ``columns`` under the correction for all of it."""
    engine = _Engine(survey, settings, run, survey.roles.candidates if columns is None else columns)
    with suppress(OutOfTimeError):
        engine.search()
    judge = engine.judge
    nearest = [proposal for group, (_, proposal) in sorted(judge.nearest.items()) if group not in judge.found]
    reach = Reach(len(engine.columns), settings.max_columns, engine.finished_length, engine.finished_columns)
    return Result(judge.proposals, nearest, reach)


class _Engine:
    def __init__(self, survey: Survey, settings: Settings, run: Run, columns: Sequence[str]) -> None:
        self.survey, self.settings, self.run, self.columns = survey, settings, run, columns
        self.judge = Judge(survey, settings)
        self.rows = int(survey.everyone[ROWS].max())
        self.finished_length = 0
        self.finished_columns: tuple[str, ...] = ()
        # A group that cannot pass the test can still be `unconfirmed` if it can reach the coverage.
        self.groups = [
            group
            for group, rate in enumerate(survey.base_rates)
            if 0 < rate < 1 and (rate > settings.min_coverage or survey.testable(group, settings.alpha))
        ]

    def search(self) -> None:
        lengths = range(2, min(self.settings.max_columns, len(self.columns)) + 1)
        by_length = {
            length: list(panels(self.judge, self.groups, self.columns, length)) for length in lengths
        }
        for length, own in by_length.items():
            _refuse_too_many(own, length, timed=self.run.deadline is not None)
        for done, name in enumerate(self.columns, 1):
            self.run.check()
            self._one_column(name)
            self.finished_columns += (name,)
            self.run.report("Rules on 1 column", done, len(self.columns))
        for length, own in by_length.items():
            self.finished_length, self.finished_columns = length - 1, ()
            if length == 2:
                self._comparisons()
            # Cubes of three axes are large enough for BLAS to start threads of its own beside ours.
            with threadpool_limits(1, "blas") if length > 2 else nullcontext():
                self._cubes(own, length)
        self.finished_length, self.finished_columns = self.settings.max_columns, ()

    def _one_column(self, name: str) -> None:
        tally, judge = self.survey.tallies[name], self.judge
        before = len(judge.proposals)
        families: dict[Family, Array] = {
            "plain": tally.plain_ranges(tally.fine_cuts),
            "interval": tally.interval_ranges(),
        }
        for family, ranges in families.items():
            whole = [((name,), slice(0, ranges.shape[1]))]
            judge.examine_list(
                self.groups, family, tally.within(ranges), whole, partial(tally.conditions, ranges)
            )
        for group in self.groups if self.survey.space.columns[name].takes_sets else ():
            if best := best_set(self.survey, tally, group, self.settings):
                rivals = [
                    p.counts for p in judge.proposals[before:] if p.rule.head == best.rule.head and p.counts
                ]
                # A list is harder to read than one value or a threshold, so it must be clearly better.
                if best.rank < judge.ranks.get((group, (name,)), NO_VERDICT) or all(
                    best.counts.excess > _SET_ADVANTAGE * rival.excess for rival in rivals
                ):
                    judge.keep(
                        Proposal(best.rule, "complete", None, best.held_out, best.counts), group, best.rank
                    )

    def _comparisons(self) -> None:
        blocks, step = self.survey.blocks, "Comparing columns"
        side = max(1, min(16, math.isqrt(10 * _WORK_A_TASK // self.rows))) if blocks.in_memory else 64
        tasks = tiles(self.survey.space.comparisons, self.columns, side)

        def examine(conditions: list[Condition]) -> None:
            counts = blocks.reduce(partial(count_comparisons, conditions), self.run, step)
            pairs, start = [], 0
            for pair, own in groupby(conditions, pair_of):
                pairs.append((pair, slice(start, start := start + len(list(own)))))
            self.judge.examine_list(self.groups, "comparison", counts, pairs, lambda at: (conditions[at],))

        for done, _ in enumerate(self._each(examine, tasks), 1):
            self.run.report(step, done, len(tasks))

    def _cubes(self, panels: list[Panel], length: int) -> None:
        step = f"Rules on {length} columns"
        # Sums of whole numbers below 2**24 are exact in single precision, which is twice as fast.
        dtype = np.float32 if self.survey.roles.weight is None and self.rows < 2**24 else np.float64
        plans = [Plan(number, panel, length, dtype) for number, panel in enumerate(panels)]
        coded = self.survey.blocks.map(partial(Coded.of, panels))

        def jobs() -> Iterator[Job]:
            for first in range(max((len(panel.packs) for panel in panels), default=0)):
                for plan in plans:
                    yield from plan.jobs(first) if first < len(plan.panel.packs) else ()

        def examine(batch: list[Job]) -> list[Job]:
            cubes = coded.reduce(partial(fill, [job.cube for job in batch]), self.run, step)
            read(batch, cubes, panels, self.judge)
            return batch

        if coded.in_memory:
            batches = _batches(jobs(), lambda job: self.rows + 10 * job.rules + 10**5, _WORK_A_TASK)
        else:
            batches = _batches(jobs(), lambda job: math.prod(job.cube.shape), _CELLS_A_PASS)
        done, total = 0, sum(panel.rules(length) for panel in panels)
        for batch in self._each(examine, batches):
            done += sum(job.rules * len(panels[job.cube.panel].groups) for job in batch)
            self.run.report(step, done, total)
            first = batch[-1].cube.packs[0]
            waiting = {axis.name for panel in panels for own in panel.packs[first:] for axis in own.axes}
            self.finished_columns = tuple(name for name in self.columns if name not in waiting)

    def _each(self, work: Callable[[T], U], tasks: Iterable[T]) -> Iterator[U]:
        """In memory the tasks run side by side; a streamed pass keeps the cores busy by itself."""

        def in_time(task: T) -> U:
            self.run.check()
            return work(task)

        return self.run.map(in_time, tasks) if self.survey.blocks.in_memory else map(in_time, tasks)


def _refuse_too_many(panels: list[Panel], length: int, timed: bool) -> None:
    sizes = ([len(axis.matrix) for axis in panel.axes] for panel in panels)
    widest = max((math.prod(sorted(own)[-length:]) for own in sizes), default=0)
    total = sum(panel.rules(length) for panel in panels)
    way_out = "Lower --max-columns, raise --min-recall or leave columns out with --ignore"
    if widest > MOST_RULES_A_CUBE:
        limit = f"the limit is {MOST_RULES_A_CUBE:,}"
        raise InputError(f"One set of {length} columns has {widest:,} rules; {limit}. {way_out}.")
    if total > MOST_RULES and not timed:
        limit = f"the limit is {MOST_RULES:.0e}"
        raise InputError(
            f"There are {total:.1e} rules on {length} columns; {limit}. {way_out}, or set --timeout."
        )


def _batches(jobs: Iterable[Job], size: Callable[[Job], int], most: int) -> Iterator[list[Job]]:
    batch: list[Job] = []
    total = 0
    for job in jobs:
        batch.append(job)
        if (total := total + size(job)) >= most:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
