"""The axes of the count cubes: each column reduced to the few codes that its conditions tell apart."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations

import numpy as np

from auditor.errors import InputError
from auditor.evidence.block import WEIGHT
from auditor.evidence.tally import Tally, slots
from auditor.table.column import Array, narrow, translate
from auditor.table.table import Table

MOST_CONDITIONS = 2000


@dataclass(frozen=True, eq=False)
class Axis:
    """``matrix[condition, code]`` is 1 where the code satisfies the condition.

    For an ordered column its rows are steps, so multiplying a cube by it takes the cumulative sums.
    """

    name: str
    tracked: Array
    code_of_slot: Array
    ranges: Array
    matrix: Array
    signature: bytes
    """The counts behind the codes. Axes are ordered by it, so that names and column order decide no tie."""

    @property
    def size(self) -> int:
        return int(self.matrix.shape[1])

    @classmethod
    def of(cls, tally: Tally, groups: Sequence[int], least_hits: Array, peers: slice) -> "Axis | None":
        """Only conditions that reach the recall threshold alone can do so in a longer rule."""
        ranges = tally.plain_ranges(tally.cuts)
        counts = tally.within(ranges)[WEIGHT]
        useful = (counts[:, groups] > least_hits[list(groups)]).any(axis=1)
        useful &= counts[:, peers].sum(axis=1) < tally.running[WEIGHT, -1, peers].sum()
        ranges = ranges[:, useful]
        if not useful.any():
            return None
        if useful.sum() > MOST_CONDITIONS:
            raise InputError(
                f"{tally.name!r} has {useful.sum():,} conditions that reach the recall threshold; "
                f"the limit is {MOST_CONDITIONS:,}. Raise --min-recall, or use --max-columns 1 or --ignore."
            )
        edges = np.unique(np.append(ranges, [0, tally.missing_slot + 1]))
        weight = np.diff(tally.running[WEIGHT, edges, peers], axis=0)
        occupied = np.flatnonzero(weight.sum(axis=1) > 0)
        matrix = (ranges[0, :, None] <= edges[occupied]) & (edges[occupied] < ranges[1, :, None])
        conditions, _ = _distinct(matrix)
        firsts, codes = _distinct(matrix.T)
        code_of_segment = narrow(np.zeros(len(weight)), len(firsts))
        code_of_segment[occupied] = codes
        return cls(
            tally.name,
            tally.tracked,
            code_of_segment.repeat(np.diff(edges)),
            ranges[:, conditions],
            matrix[conditions][:, firsts],
            np.sort(weight[occupied], axis=None).tobytes(),
        )

    def encode(self, table: Table) -> Array:
        column = table[self.name]
        return translate(column.codes, self.code_of_slot[slots(self.tracked, column)])


def _distinct(matrix: Array) -> tuple[list[int], list[int]]:
    """The first of each set of equal rows, and for every row the number of its set."""
    numbers: dict[bytes, int] = {}
    codes = [numbers.setdefault(row.tobytes(), len(numbers)) for row in np.packbits(matrix, axis=1)]
    return np.unique(codes, return_index=True)[1].tolist(), codes


@dataclass(frozen=True, eq=False)
class Conjunctions:
    """The conjunctions of one condition from each of a few axes of a pack, over the pack's codes."""

    pack: int
    matrix: Array
    sets: list[tuple[tuple[Axis, ...], slice]]
    """Each choice of axes, with its rows of the matrix."""


@dataclass(frozen=True, eq=False)
class Pack:
    """Small axes that share one code, so that one pass over the rows serves many sets of columns."""

    axes: tuple[Axis, ...]

    @cached_property
    def size(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    def encode(self, table: Table) -> Array:
        codes = narrow(self.axes[0].encode(table), self.size)
        for axis in self.axes[1:]:
            codes = codes * codes.dtype.type(axis.size) + axis.encode(table)
        return codes

    def conjunctions(self, number: int, width: int, dtype: type) -> Conjunctions:
        blocks, sets, start = [], [], 0
        for chosen in combinations(self.axes, width):
            factors = [axis.matrix if axis in chosen else np.ones((1, axis.size), bool) for axis in self.axes]
            blocks.append(reduce(_kronecker, factors))
            sets.append((chosen, slice(start, start + len(blocks[-1]))))
            start += len(blocks[-1])
        return Conjunctions(number, np.concatenate(blocks).astype(dtype), sets)


def _kronecker(left: Array, right: Array) -> Array:
    return (left[:, None, :, None] & right[None, :, None, :]).reshape(len(left) * len(right), -1)


def pack(axes: Sequence[Axis], most_codes: float) -> Iterator[Pack]:
    """Runs of consecutive axes, so that every set of columns meets its axes in one order."""
    run: tuple[Axis, ...] = ()
    for axis in axes:
        if run and Pack(run).size * axis.size > most_codes:
            yield Pack(run)
            run = ()
        run += (axis,)
    if run:
        yield Pack(run)
