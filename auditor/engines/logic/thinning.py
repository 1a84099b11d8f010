"""Fewer related rows for a learner, where main rows have hundreds each.

A learner's clauses are counted on every row, so thinning can lose a rule but cannot fake one.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from auditor.table.column import Array
from auditor.table.links import Linked, Path, Step
from auditor.table.table import Table

_FEW_VALUES = 50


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
        thin = Path(tuple(replace(s, keys=np.where(own < each, s.keys, s.size)) for s, own in steps))
    return thin


def _places(step: Step, table: Table, rows: Array) -> Array:
    """Each row's place among those with its key. The first of each kind lead, so that a rare kind stays."""

    def turns(among: Array, *by: Array) -> Array:
        return np.asarray(pd.Series(among).groupby([own[among] for own in by]).cumcount())

    kinds = [c.codes for c in table.columns.values() if len(c.values) <= _FEW_VALUES]
    earliest = np.min([turns(rows, step.keys), *(turns(rows, step.keys, own) for own in kinds)], axis=0)
    rows = rows[np.argsort(earliest, kind="stable")]
    places = np.zeros(table.rows, dtype=np.int64)
    places[rows] = turns(rows, step.keys)
    return places
