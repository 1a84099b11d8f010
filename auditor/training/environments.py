"""Which rows train a model and which test it: the paper's constructed shift, or a partition as it is."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Literal

import numpy as np

from auditor.errors import InputError
from auditor.language.literal import as_text
from auditor.record.training import Cells, Environment, Split
from auditor.table.column import Array, Column, Mask, to_value
from auditor.wording import counted, series

TRAINING_PART = Fraction(4, 5)
SMALLEST = 40
"""The fewest rows in an environment."""
_SMALLEST_CELL = 5
_MOST_ENVIRONMENTS = 12
_WAY_OUT = "name another Z with --proxy or --proxy-group"


class TooFewRowsError(InputError):
    """The rows cannot fill the environments."""


@dataclass(frozen=True, eq=False)
class Quota:
    """So many rows from each of four pools, which are in the order of the fields of ``Cells``."""

    environment: Environment
    pools: Sequence[Array]

    @property
    def counts(self) -> list[int]:
        cells = self.environment.cells
        return [cells.z0_y0, cells.z0_y1, cells.z1_y0, cells.z1_y1]


@dataclass(frozen=True, eq=False)
class Design:
    training: tuple[Quota, ...]
    tests: tuple[Quota, ...]
    natural: Array
    """All rows that are held back."""
    notes: tuple[str, ...] = ()

    @property
    def training_rows(self) -> int:
        return sum(quota.environment.cells.rows for quota in self.training)

    def draw(self, random: np.random.Generator) -> tuple[Array, Array, dict[Split, Array]]:
        """Training rows, the environment of each, and the rows of each test split."""
        training = draw(self.training, random)
        tests: dict[Split, Array] = {}
        for quota, rows in zip(self.tests, draw(self.tests, random), strict=True):
            assert quota.environment.use != "training"
            tests[quota.environment.use] = np.append(tests.get(quota.environment.use, rows[:0]), rows)
        environments = np.repeat(np.arange(len(training)), [len(rows) for rows in training])
        return np.concatenate(training), environments, {**tests, "natural": self.natural}


def draw(quotas: Sequence[Quota], random: np.random.Generator) -> list[Array]:
    """Rows for each quota. No row is drawn twice."""
    drawn: list[Array] = []
    for quota in quotas:
        taken = np.concatenate([np.empty(0, int), *drawn])
        free = (pool[~np.isin(pool, taken)] for pool in quota.pools)
        picks = [random.choice(pool, n, replace=False) for pool, n in zip(free, quota.counts, strict=True)]
        drawn.append(np.sort(np.concatenate(picks)))
    return drawn


def by_cell(rows: Array, z: Mask, y: Array) -> list[Array]:
    return [rows[2 * z[rows] + y[rows] == cell] for cell in range(4)]


def cells_of(counts: Sequence[int]) -> Cells:
    return Cells(**dict(zip(Cells.model_fields, map(int, counts), strict=True)))


def share_of(name: str, rows: Array, z: Mask, y: Array) -> Quota:
    """Four fifths of the rows of each cell, so that seeds differ in their rows but not in their mix."""
    pools = by_cell(rows, z, y)
    cells = cells_of([math.ceil(len(pool) * TRAINING_PART) for pool in pools])
    return Quota(Environment(name=name, use="training", switch=None, cells=cells), pools)


def shift(training: Array, test: Array, z: Mask, y: Array, switches: Sequence[float], last: float) -> Design:
    """The largest equal environments that the rows allow, balanced in Z and in the label.

    Four fifths of each training environment come from ``training``; its last fifth and the shifted
    environment come from ``test``.
    """
    pools = by_cell(training, z, y), by_cell(test, z, y)

    def quotas(half: int) -> tuple[list[Quota], list[Quota]]:
        part = int(half * TRAINING_PART)
        named = [(f"environment {at}", p) for at, p in enumerate(switches, 1)]
        held = [_balanced(name, "in-distribution", half - part, p, pools[1]) for name, p in named]
        return (
            [_balanced(name, "training", part, p, pools[0]) for name, p in named],
            [*held, _balanced("shifted test", "shifted", half, last, pools[1])],
        )

    def shortage(half: int) -> str | None:
        return next(filter(None, map(_shortage, quotas(half), ("training", "test"))), None)

    if problem := shortage(SMALLEST // 2):
        raise TooFewRowsError(f"{problem} Use more rows, try --environments partition, or {_WAY_OUT}.")
    # A multiple of this has a whole number of rows in every cell, so no share is rounded.
    shares = [_exact(last), 1 - TRAINING_PART, *(_exact(p) * (1 - TRAINING_PART) for p in switches)]
    unit = math.lcm(*(share.denominator for share in shares))
    half = _largest(lambda half: not shortage(half), len(training) + len(test), unit)
    trained, held = quotas(half)
    return Design(tuple(trained), tuple(held), test)


def partition(
    training: Array, test: Array, z: Mask, y: Array, labels: Array, names: Sequence[str], last: float
) -> Design:
    """One environment for each label that enough training rows have; the others share one."""
    for cell, pool in enumerate(by_cell(training, z, y)):
        if len(pool) < _SMALLEST_CELL:
            raise TooFewRowsError(
                f"{_lack(len(pool), 'training', cell, _SMALLEST_CELL)} Use more rows, or {_WAY_OUT}."
            )
    sizes = np.bincount(labels[training], minlength=len(names))
    kept = [at for at in np.argsort(-sizes, kind="stable")[:_MOST_ENVIRONMENTS] if sizes[at] >= SMALLEST]
    parts = {at: (names[at], training[labels[training] == at]) for at in sorted(kept)}
    rest = training[~np.isin(labels[training], kept)]
    if len(rest) >= SMALLEST:
        parts[-1] = ("all other rows", rest)
    elif len(rest) and kept:
        name, rows = parts[kept[-1]]
        parts[kept[-1]] = (f"{name}, and {counted(len(rest), 'other row')}", np.union1d(rows, rest))
    if len(parts) < 2:
        raise TooFewRowsError(
            f"The partition gives fewer than two environments of {SMALLEST} training rows. "
            f"Split by another column with --split-by, or {_WAY_OUT}."
        )
    trained = tuple(share_of(name, rows, z, y) for name, rows in parts.values())
    pools = by_cell(test, z, y)

    def shifted(half: int) -> list[Quota]:
        return [_balanced("shifted test", "shifted", half, last, pools)]

    if _shortage(shifted(SMALLEST // 2), "test"):
        return Design(trained, (), test, ("The test rows are too few to build a shifted test from them.",))
    half = _largest(lambda half: not _shortage(shifted(half), "test"), len(test), _exact(last).denominator)
    return Design(trained, tuple(shifted(half)), test)


def by_rules(fired: Sequence[Mask]) -> tuple[Array, list[str]]:
    """Labels and names for a partition by which rules fire."""
    patterns, labels = np.unique(np.column_stack(fired), axis=0, return_inverse=True)
    numbers = [np.flatnonzero(pattern) + 1 for pattern in patterns]
    names = [
        f"rules {series(on)} fire" if len(on) > 1 else f"rule {on[0]} fires" if len(on) else "no rule fires"
        for on in numbers
    ]
    return labels, names


def by_column(column: Column, training: Array) -> tuple[Array, list[str]]:
    """The same by a column's values or, if it is ordered and has many, by quartiles of the training rows."""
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


def _balanced(
    name: str, use: Literal["training"] | Split, half: int, switch: float, pools: Sequence[Array]
) -> Quota:
    differ = round(half * switch)
    cells = cells_of([half - differ, differ, differ, half - differ])
    return Quota(Environment(name=name, use=use, switch=differ / half, cells=cells), pools)


def _exact(share: float) -> Fraction:
    return Fraction(share).limit_denominator(1000)


def _largest(fits: Callable[[int], bool], most: int, unit: int) -> int:
    """The largest half of an environment that fits: a multiple of ``unit`` if there is one."""
    half = SMALLEST // 2 + bisect_left(range(SMALLEST // 2 + 1, most), True, key=lambda size: not fits(size))
    exact = half - half % unit
    return exact if exact >= SMALLEST // 2 and fits(exact) else half


def _shortage(quotas: Sequence[Quota], side: str) -> str | None:
    needed = np.sum([quota.counts for quota in quotas], axis=0)
    for cell, pool in enumerate(quotas[0].pools):
        if len(pool) < needed[cell]:
            return _lack(len(pool), side, cell, needed[cell])
    return None


def _lack(rows: int, side: str, cell: int, needed: int) -> str:
    label = "positive" if cell % 2 else "negative"
    has = counted(rows, f"{side} row")
    return f"Too few rows in a cell: Z = {cell // 2} with a {label} label has {has} and needs {needed}."
