"""Some main rows' related rows as relations, which is how Prolog and the learners get them.

A learner may get only some. Its clauses are counted on every row, so that can lose a rule but not fake one.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auditor.table.column import Array
from auditor.table.links import MAIN, Path, Step
from auditor.table.table import Linked, Table

_FEW_VALUES = 50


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


def rows_along(path: Path, linked: Linked) -> float:
    """The joined rows that hang on the main rows, at the step where they are most."""
    lengths = range(1, len(path.steps) + 1)
    return float(max(Path(path.steps[:n]).rows_by_owner[linked.owners(path)].sum() for n in lengths))


def thinned(path: Path, linked: Linked, most: int, seed: int) -> Path:
    """The path with so few rows for each key that the main rows bring no more than ``most`` with them."""
    if rows_along(path, linked) <= most:
        return path
    rows, places, random = linked.rows, [], np.random.default_rng(seed)
    for step in path.steps:
        rows = random.permutation(step.join(np.unique(step.source_keys[rows]))[1])
        places.append(_places(step, linked.tables[step.table], rows))
    each, thin = max(int(step.fan_out.max()) for step in path.steps), path
    while each > 1 and rows_along(thin, linked) > most:
        each = each * 3 // 4
        steps = zip(path.steps, places, strict=True)
        thin = Path(tuple(replace(s, keys=np.where(kept < each, s.keys, s.size)) for s, kept in steps))
    return thin


def _places(step: Step, table: Table, rows: Array) -> Array:
    """Each row's place among those with its key. The first of each kind lead, so that a rare kind stays."""

    def turns(among: Array, *by: Array) -> Array:
        return np.asarray(pd.Series(among).groupby([key[among] for key in by]).cumcount())

    kinds = [c.codes for c in table.columns.values() if len(c.values) <= _FEW_VALUES]
    earliest = np.min([turns(rows, step.keys), *(turns(rows, step.keys, kind) for kind in kinds)], axis=0)
    rows = rows[np.argsort(earliest, kind="stable")]
    places = np.zeros(table.rows, dtype=np.int64)
    places[rows] = turns(rows, step.keys)
    return places
