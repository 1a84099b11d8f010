"""Some main rows' related rows as relations, which is how Prolog and the learners get them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from auditor.table.column import Array
from auditor.table.links import MAIN, Linked, Path, Step
from auditor.table.table import Table


@dataclass(frozen=True)
class Hanging:
    """All rows are numbered in one series: the main ones from 0, and a table's from its ``first_row``."""

    tables: Mapping[str, Table]
    links: Mapping[Step, tuple[Array, Array]]
    """For each step, the rows that it leads from and the rows that it leads to, pair by pair."""

    @classmethod
    def along(cls, paths: Iterable[Path], linked: Linked) -> "Hanging":
        sources: dict[Step, Array] = {}
        reached: dict[str, Array] = {}
        for path in paths:
            rows = linked.rows
            for step in path.steps:
                if step.source != MAIN:
                    sources[step] = np.union1d(sources.get(step, rows), rows)
                else:
                    sources[step] = rows
                rows = np.sort(step.join(np.unique(step.source_keys[rows]))[1])
                reached[step.table] = np.union1d(reached.get(step.table, rows), rows)
        tables, first = {}, len(linked.rows)
        for name, rows in reached.items():
            tables[name] = Table(linked.tables[name].take(rows).columns, len(rows), first)
            first += len(rows)

        def numbers(table: str, rows: Array) -> Array:
            return tables[table].first_row + reached[table].searchsorted(rows)

        links = {}
        for step, rows in sources.items():
            positions, targets = step.join(step.source_keys[rows])
            starts = positions if step.source == MAIN else numbers(step.source, rows[positions])
            links[step] = starts, numbers(step.table, targets)
        return cls(tables, links)
