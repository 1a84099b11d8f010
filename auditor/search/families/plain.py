"""Rules with one plain condition on each column: a value, a threshold or a missing cell; and intervals."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from threadpoolctl import threadpool_limits

from auditor.errors import InputError
from auditor.evidence.space import ColumnSpace, as_thresholds, conjunctions
from auditor.evidence.survey import CUTS, FINE_CUTS, INTERVAL_CUTS, TAIL
from auditor.evidence.verdicts import GIVEAWAY_ROWS, Criteria
from auditor.language.rule import Rule
from auditor.search.cubes import Batch, Coded, CubeJob, CubeJobs, batches_of, fill, read
from auditor.search.families.base import WORK_A_TASK, ActiveSearch, SearchedFamily

MOST_RULES = 10**12
MOST_BYTES = 1400 * 2**20
"""For the cubes that are filled and read at one time."""
_BYTES_A_COUNT = {np.float32: 22, np.float64: 56}
"""At the peak, as measured."""
_WAY_OUT = "Lower --max-columns, raise --min-recall or leave columns out with --ignore"
_COUNTS_A_PASS = 12 * 10**6
"""Of a streamed table, whose rows are read again for each pass."""


class Plain(SearchedFamily):
    share = 0.7
    """Halved for each column in the rule."""

    def lengths_up_to(self, most: int) -> range:
        return range(1, most + 1)

    @cached_property
    def _sizes(self) -> dict[tuple[int, float], int]:
        return {}

    def size(self, length: int, base_rate: float) -> int:
        if (length, base_rate) not in self._sizes:
            conditions = [
                self._equalities(column, length, base_rate)
                + column.has_missing
                + 2 * len(column.cuts_for(length))
                for column in self.columns.values()
            ]
            self._sizes[length, base_rate] = conjunctions(conditions, length)
        return self._sizes[length, base_rate]

    def _equalities(self, column: ColumnSpace, length: int, base_rate: float) -> int:
        """The most values that can reach the recall threshold or, with enough rows, be a giveaway."""

        def reaching(recall: float) -> int:
            return (
                int(min(column.distinct, 1 / (recall * base_rate) + 1e-6))
                if recall * base_rate
                else column.distinct
            )

        sketch = self.sketches[column.name]
        # An entry of an inexact sketch may pool several values.
        repeated = (sketch.rows >= GIVEAWAY_ROWS if sketch.exact else sketch.rows // GIVEAWAY_ROWS).sum()
        least_recall = Criteria.of(self.settings).least_recall(length)
        return min(reaching(self.settings.min_recall) + int(repeated), reaching(least_recall))

    def factor(self, length: int, base_rate: float) -> float:
        # Never less than for a shorter rule, or a condition that is always true could buy a verdict.
        sizes = [max(1, self.size(width, base_rate)) * 2**width for width in range(1, length + 1)]
        return float(max(sizes)) * self.groups / self.share

    def holds(self, rule: Rule) -> bool:
        length = len(rule.columns)
        conditions = [
            threshold for c in rule.conditions for threshold in as_thresholds(c, self.columns[c.column])
        ]
        return len(conditions) == length and all(
            self.columns[condition.column].holds(condition, length) for condition in conditions
        )

    def resembles(self, rule: Rule) -> bool:
        """An interval whose cuts were shortened for print keeps the correction of intervals."""
        column = self.columns.get(rule.columns[0])
        return not (is_interval(rule) and column and column.interval_cuts)

    def in_words(self) -> list[str]:
        cuts = f"at every value, or {FINE_CUTS:,} quantiles"
        if len(self.lengths) > 1:
            cuts += f", in one-column rules and at up to {CUTS} quantiles in longer ones"
        return ["equality", "is missing", f"below or above a cut ({cuts})"]

    def count_one(self, search: ActiveSearch, column: str) -> None:
        tally = search.survey.tallies[column]
        search.screen.examine_column(search.groups, self, tally, tally.plain_ranges(tally.fine_cuts))

    def count_several(self, search: ActiveSearch, length: int) -> Iterator[tuple[str, ...]]:
        batches = list(batches_of(search.screen, search.groups, search.columns, length))
        _refuse_too_many(batches, length, timed=search.run.deadline is not None)
        survey = search.survey
        # Sums of whole numbers below 2**24 are exact in single precision, which is twice as fast.
        dtype = np.float32 if len(survey.totals) == 1 and survey.rows < 2**24 else np.float64
        largest = max((batch.most_counts(length) for batch in batches), default=0) * _BYTES_A_COUNT[dtype]
        if largest > MOST_BYTES:
            raise InputError(
                f"The rules on one set of {length} columns would take {largest / 2**30:,.1f} GB to count; "
                f"the limit is {MOST_BYTES / 2**30:.1f} GB. {_WAY_OUT}."
            )
        jobs = min(search.run.jobs, MOST_BYTES // max(1, largest))
        return _count_cubes(replace(search, run=replace(search.run, jobs=jobs)), batches, length, dtype)


class Intervals(SearchedFamily):
    """Rules such as ``age > 20 and age < 36``."""

    share = 0.05

    def size(self, length: int, base_rate: float) -> int:
        return sum(math.comb(len(column.interval_cuts), 2) for column in self.columns.values())

    def holds(self, rule: Rule) -> bool:
        column = self.columns[rule.columns[0]]
        bounds = [
            threshold for condition in rule.conditions for threshold in as_thresholds(condition, column)
        ]
        if len(rule.columns) > 1 or [bound.op for bound in bounds] != [">", "<"]:
            return False
        return all(bound.value in column.interval_cuts for bound in bounds)

    def resembles(self, rule: Rule) -> bool:
        return len(rule.conditions) > len(rule.columns)

    def in_words(self) -> list[str]:
        cuts = f"up to {INTERVAL_CUTS} quantiles, outside the {TAIL:.0%} tails"
        return [f"an interval on one column ({cuts})"] if self.lengths else []

    def count_one(self, search: ActiveSearch, column: str) -> None:
        tally = search.survey.tallies[column]
        ranges = tally.interval_ranges()
        search.screen.examine_column(search.groups, self, tally, ranges)


def is_interval(rule: Rule) -> bool:
    return len(rule.columns) == 1 and [condition.op for condition in rule.conditions] == [">", "<"]


def _count_cubes(
    search: ActiveSearch, batches: list[Batch], length: int, dtype: type
) -> Iterator[tuple[str, ...]]:
    survey, step = search.survey, f"Rules on {length} columns"
    by_batch = [CubeJobs(number, batch, length, dtype) for number, batch in enumerate(batches)]
    coded = survey.blocks.map(partial(Coded.of, batches))
    jobs = (
        job
        for first in range(max((len(batch.packs) for batch in batches), default=0))
        for cubes in by_batch
        if first < len(cubes.batch.packs)
        for job in cubes.starting_at(first)
    )

    def examine(lot: list[CubeJob]) -> list[CubeJob]:
        cubes = coded.reduce(partial(fill, [job.cube for job in lot]), search.run, step)
        read(lot, cubes, batches, search.screen)
        return lot

    if coded.in_memory:
        lots = _in_lots(jobs, lambda job: survey.rows + 10 * job.rules + 10**5, WORK_A_TASK)
    else:
        lots = _in_lots(jobs, lambda job: len(survey.totals) * math.prod(job.cube.shape), _COUNTS_A_PASS)
    done, total = 0, sum(batch.rules(length) for batch in batches)
    # Cubes of three axes are large enough for BLAS to start threads of its own beside ours.
    with threadpool_limits(1, "blas") if length > 2 else nullcontext():
        for lot in search.each(examine, lots):
            done += sum(job.rules * len(batches[job.cube.batch].groups) for job in lot)
            search.run.report(step, done, total)
            first = lot[-1].cube.packs[0]
            waiting = {axis.name for batch in batches for pack in batch.packs[first:] for axis in pack.axes}
            yield tuple(name for name in search.columns if name not in waiting)


def _refuse_too_many(batches: list[Batch], length: int, timed: bool) -> None:
    total = sum(batch.rules(length) for batch in batches)
    if total > MOST_RULES and not timed:
        limit = f"the limit is {MOST_RULES:.0e}"
        raise InputError(
            f"There are {total:.1e} rules on {length} columns; {limit}. {_WAY_OUT}, or set --timeout."
        )


def _in_lots(jobs: Iterable[CubeJob], size: Callable[[CubeJob], int], most: int) -> Iterator[list[CubeJob]]:
    lot: list[CubeJob] = []
    total = 0
    for job in jobs:
        lot.append(job)
        total += size(job)
        if total >= most:
            yield lot
            lot, total = [], 0
    if lot:
        yield lot
