"""Environments, as each row's weight in each: by agreement with a proxy, by a column, or the paper's shift.

A cell is the rows with one Z and one label ``y``. Cells are in the order of the fields of ``Cells``.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Literal

import numpy as np

from auditor.errors import InputError
from auditor.language.literal import as_text
from auditor.record.training import Cells, Environment, Split
from auditor.table.column import Array, Column, Mask, to_value
from auditor.wording import counted

TRAINING_PART = 0.8
"""A seed draws no more than this share of a cell, so that seeds differ in their rows but not their mix."""
SMALLEST = 40
"""The fewest rows in an environment."""
SMALLEST_CELL = 5
_MOST_ENVIRONMENTS = 12


class TooFewRowsError(InputError):
    """The rows cannot fill the environments."""


@dataclass(frozen=True, eq=False)
class Draw:
    """The training rows of one seed. ``weights`` is those rows by ``environments``."""

    rows: Array
    weights: Array
    environments: Sequence[Environment]


def counts(z: Mask, y: Array) -> Array:
    return np.bincount(2 * z + y, minlength=4)


def described(name: str, use: Literal["training"] | Split, switch: float | None, cells: Array) -> Environment:
    by_name = dict(zip(Cells.model_fields, map(int, cells), strict=True))
    return Environment(name=name, use=use, switch=switch, cells=Cells(**by_name))


def require_cells(cells: Array, needed: Array | int, side: str, name: str = "Z") -> None:
    for cell, (rows, least) in enumerate(np.broadcast(cells, needed)):
        if rows < least:
            label = "positive" if cell % 2 else "negative"
            raise TooFewRowsError(
                f"Too few rows in a cell: {name} = {cell // 2} with a {label} label has "
                f"{counted(rows, f'{side} row')} and needs {least}. Use more rows, or name another --proxy."
            )


def oriented(fires: Mask, y: Array, rows: Array | slice = slice(None)) -> Mask:
    """Z: where a rule fires or where it does not, whichever is more often positive in these rows."""
    cells = counts(fires[rows], y[rows])
    return ~fires if cells[0] * cells[3] < cells[1] * cells[2] else fires


def reweighted(z: Mask, y: Array, switch: float) -> Array:
    """Row weights under which Z and the label are each half and half, and differ in a share ``switch``."""
    shares = np.array([1 - switch, switch, switch, 1 - switch]) / 2
    return np.asarray((shares / counts(z, y))[2 * z + y])


def by_agreement(zs: Sequence[Mask], y: Array) -> dict[str, Array]:
    """Two environments for each Z: the rows where it agrees with the label, and those where it does not.

    Its link to the label is opposite in the two, which is IRM's reason to let it go. Z and the label are
    first weighted to half and half with their odds ratio kept, or a rare Z would split the rows by label.
    """
    weights = {}
    for number, z in enumerate(zs, 1):
        name, cells = "Z" if number == 1 else f"Z{number}", counts(z, y)
        require_cells(cells, SMALLEST_CELL, "training", name)
        agree, differ = np.sqrt([cells[0] * cells[3], cells[1] * cells[2]])
        by_row = reweighted(z, y, differ / (agree + differ)) * len(y) / len(zs)
        weights[f"{name} agrees with the label"] = by_row * (z == y)
        weights[f"{name} disagrees with the label"] = by_row * (z != y)
    return weights


def thinned(rows: Array, strata: Array, random: np.random.Generator) -> Array:
    """A seed's part of the rows of each stratum."""
    pools = [random.permutation(rows[strata[rows] == one]) for one in np.unique(strata[rows])]
    kept = [pool[: max(SMALLEST_CELL, math.ceil(len(pool) * TRAINING_PART))] for pool in pools]
    return np.sort(np.concatenate(kept))


def partition(training: Array, zs: Sequence[Mask], y: Array, random: np.random.Generator) -> Draw:
    rows = thinned(training, np.unique(np.column_stack([*zs, y]), axis=0, return_inverse=True)[1], random)
    weights = by_agreement([z[rows] for z in zs], y[rows])
    environments = []
    for at, (name, by_row) in enumerate(weights.items()):
        inside, z = rows[by_row > 0], zs[at // 2]
        environments.append(described(name, "training", at % 2, counts(z[inside], y[inside])))
    return Draw(rows, np.column_stack(list(weights.values())), environments)


def split_by(column: Column, training: Array, z: Mask, y: Array, random: np.random.Generator) -> Draw:
    """One environment for each value that enough training rows have; the others share one."""
    require_cells(counts(z[training], y[training]), SMALLEST_CELL, "training")
    labels, names = by_column(column, training)
    sizes = np.bincount(labels[training], minlength=len(names))
    kept = [at for at in np.argsort(-sizes, kind="stable")[:_MOST_ENVIRONMENTS] if sizes[at] >= SMALLEST]
    parts = {names[at]: labels == at for at in sorted(kept)}
    others = ~np.isin(labels, kept)
    if others[training].sum() >= SMALLEST:
        parts["all other rows"] = others
    elif others[training].any() and kept:
        parts[f"{names[kept[-1]]}, and a few other rows"] = parts.pop(names[kept[-1]]) | others
    if len(parts) < 2:
        raise TooFewRowsError(
            f"{column.name} gives fewer than two environments of {SMALLEST} training rows. "
            "Split by another column, or leave --split-by out."
        )
    members = np.column_stack(list(parts.values()))
    rows = thinned(training, 4 * members.argmax(axis=1) + 2 * z + y, random)
    cells = (counts(z[rows[inside]], y[rows[inside]]) for inside in members[rows].T)
    environments = [described(name, "training", None, one) for name, one in zip(parts, cells, strict=True)]
    return Draw(rows, members[rows].astype(float), environments)


def by_column(column: Column, training: Array) -> tuple[Array, list[str]]:
    """Labels and names by a column's values or, if it is ordered and has many, by its training quartiles."""
    name, seen = column.name, column.codes[training][~column.missing[training]]
    if not column.ordered or len(np.unique(seen)) <= _MOST_ENVIRONMENTS:
        names = [f"{name} = {as_text(to_value(value))}" for value in column.values]
        return column.codes, [*names, f"{name} is missing"]
    cuts = np.unique(np.quantile(seen, [0.25, 0.5, 0.75], method="lower"))
    edges = [as_text(to_value(value)) for value in column.values[cuts]]
    names = [f"{name} up to {edges[0]}"]
    names += [f"{name} above {low}, up to {high}" for low, high in pairwise(edges)]
    labels = column.spread(cuts.searchsorted(np.arange(len(column.values))), len(cuts) + 1)
    return labels, [*names, f"{name} above {edges[-1]}", f"{name} is missing"]


def shift(training: Array, z: Mask, y: Array, switches: Sequence[float], random: np.random.Generator) -> Draw:
    """The largest disjoint environments of one size, each half positive and half Z = 1."""
    shares = np.array([[1 - switch, switch, switch, 1 - switch] for switch in switches])
    needed, cells = shares.sum(axis=0) / TRAINING_PART, counts(z[training], y[training])
    require_cells(cells, np.ceil(needed * SMALLEST / 2 - 1e-9).astype(int), "training")
    half = int(np.min(cells / needed) + 1e-9)
    # A multiple of this has a whole number of rows in every cell, so no share is rounded.
    unit = math.lcm(*(Fraction(switch).limit_denominator(1000).denominator for switch in switches))
    if half - half % unit >= SMALLEST / 2:
        half -= half % unit
    differ = np.round(half * np.array(switches)).astype(int)
    quotas = np.column_stack([half - differ, differ, differ, half - differ])
    pools = [training[(2 * z + y)[training] == cell] for cell in range(4)]
    rows = np.concatenate(
        [random.permutation(pool)[:n] for pool, n in zip(pools, quotas.sum(0), strict=True)]
    )
    labels = np.concatenate([np.arange(len(switches)).repeat(sizes) for sizes in quotas.T])
    environments = [
        described(f"environment {number}", "training", quota[1] / half, quota)
        for number, quota in enumerate(quotas, 1)
    ]
    return Draw(rows, np.eye(len(switches))[labels], environments)
