"""A table opened for one run, with the roles of its columns."""

import time
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from auditor.errors import InputError
from auditor.evidence.assign import assign, named_columns
from auditor.evidence.block import Block
from auditor.evidence.roles import Roles
from auditor.reading.source import open_dataset
from auditor.runtime import Run
from auditor.search.survey import Survey, survey
from auditor.settings import Settings
from auditor.table.dataset import Dataset, Parts
from auditor.table.table import Notice, Table

_GRACE = 1.0
_STREAMED_SAMPLE = 200_000


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    roles: Roles
    settings: Settings
    run: Run
    notices: tuple[Notice, ...]

    @classmethod
    def of(cls, dataset: Dataset, settings: Settings, run: Run) -> "Study":
        roles, notices = assign(dataset, settings, run)
        return cls(dataset, roles, settings, run, (*dataset.info.notices, *notices))

    def on(self, table: Table) -> "Study":
        """The same roles on some of the rows."""
        return replace(self, dataset=Dataset.of(table, replace(self.dataset.info, rows=table.rows)))

    def rows_in_memory(self) -> Table:
        """The whole table or, if it is streamed, a seeded sample."""
        size = self.dataset.info.rows if self.dataset.parts.in_memory else _STREAMED_SAMPLE
        return self.dataset.sample(size, self.settings.seed, self.run)

    @cached_property
    def blocks(self) -> Parts[Block]:
        return self.dataset.parts.map(partial(Block, roles=self.roles))

    @cached_property
    def survey(self) -> Survey:
        """It may overrun the deadline by a second: without it a report could not even name the groups."""
        deadline = self.run.deadline
        run = (
            self.run
            if deadline is None
            else replace(self.run, deadline=max(deadline, time.monotonic()) + _GRACE)
        )
        return survey(self.blocks, self.roles, self.settings, run)


def opened(source: Any, settings: Settings, run: Run) -> Dataset:
    """The table, with a column for each predicate of the user's background knowledge."""
    run.report("Reading the table", 0, 1)
    dataset = open_dataset(source, settings, run)
    run.report("Reading the table", 1, 1)
    if settings.background is None:
        return dataset
    if not dataset.parts.in_memory:
        dataset.close()
        raise InputError(
            "--background needs a table that fits in memory. Audit a sample, or add the columns first."
        )
    from auditor.prolog_bridge.background import derive

    table = dataset.sample(dataset.info.rows, settings.seed, run)
    return Dataset.of(*derive(table, dataset.info, named_columns(dataset.info, settings), settings, run))
