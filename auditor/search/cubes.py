"""Rules on two or more columns: filling count cubes and reading every rule's counts off them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, groupby, islice, product
from typing import Any

import numpy as np

from auditor.evidence.block import ROWS, WEIGHT, Block, combine
from auditor.evidence.rivals import Rival
from auditor.evidence.space import conjunctions
from auditor.language.condition import Condition
from auditor.search.axes import Axis, Conjunctions, Pack, pack
from auditor.search.screen import CountedRules, Screen
from auditor.table.column import Array, narrow
from auditor.table.histogram import histograms

GROUPS_A_BATCH = 8
_MOST_PACKED_CODES = 160
_RULES_A_STACK = 100_000
_KEYS_A_CALL = 800_000


@dataclass(frozen=True, eq=False)
class Batch:
    """Up to eight groups of one target, with axes made for them. More would make the cubes mostly empty."""

    target: int
    groups: tuple[int, ...]
    label_codes: Array
    """From a target's label to a layer of the cube: the batch's groups, any others, then missing."""
    packs: tuple[Pack, ...]

    @property
    def layers(self) -> int:
        return int(self.label_codes[-1]) + 1

    @property
    def axes(self) -> list[Axis]:
        return [axis for pack in self.packs for axis in pack.axes]

    def most_counts(self, length: int) -> int:
        """In the cube of one set of columns, or for its rules. The layer of missing values is never read."""
        sizes = sorted(max(axis.matrix.shape) for axis in self.axes)
        return (self.layers - 1) * math.prod(sizes[-length:]) if len(sizes) >= length else 0

    def rules(self, length: int) -> int:
        return len(self.groups) * conjunctions([len(axis.matrix) for axis in self.axes], length)


def batches_of(screen: Screen, groups: Sequence[int], columns: Sequence[str], length: int) -> Iterator[Batch]:
    survey = screen.survey
    for target, peers in enumerate(survey.targets):
        wanted = [group for group in groups if peers.start <= group < peers.stop]
        for start in range(0, len(wanted), GROUPS_A_BATCH):
            of_batch = wanted[start : start + GROUPS_A_BATCH]
            label_codes = np.full(peers.stop - peers.start + 1, len(of_batch), dtype=np.uint8)
            label_codes[np.array(of_batch) - peers.start] = np.arange(len(of_batch))
            label_codes[-1] = label_codes[:-1].max() + 1
            axes = filter(
                None, (Axis.of(survey.tallies[name], of_batch, screen.least_hits, peers) for name in columns)
            )
            ordered = sorted(axes, key=lambda axis: (axis.size, axis.signature, axis.name))
            # A cube pays while it has far fewer cells than the table has rows.
            cells = max(survey.everyone[ROWS, of_batch[0]] / 4, 4096) / (int(label_codes[-1]) + 1)
            packs = pack(ordered, min(cells ** (1 / length), _MOST_PACKED_CODES))
            yield Batch(target, tuple(of_batch), label_codes, tuple(packs))


@dataclass(frozen=True)
class Coded:
    """One block of rows as the cubes need it: for each batch, the layer and the packs' codes of each row."""

    layers: list[Array]
    packs: list[list[Array]]
    measures: list[Array | None]

    @classmethod
    def of(cls, batches: Sequence[Batch], block: Block) -> "Coded":
        layers = [narrow(p.label_codes.take(block.labels[p.target]), p.layers) for p in batches]
        packs = [[pack.encode(block.table) for pack in batch.packs] for batch in batches]
        return cls(layers, packs, block.measures[:2])


@dataclass(frozen=True)
class Cube:
    """Which cube to fill: small enough to send to a worker."""

    batch: int
    packs: tuple[int, ...]
    shape: tuple[int, ...]


def fill(cubes: Sequence[Cube], coded: Coded) -> list[Array]:
    """The kernel. Its results add up across blocks of rows."""
    filled = []
    for (batch, leading, shape), run_of_cubes in groupby(
        cubes, lambda c: (c.batch, c.packs[:-1], c.shape[:-1])
    ):
        packs = coded.packs[batch]
        shared = combine([coded.layers[batch], *(packs[at] for at in leading)], shape)
        # Several cubes a call, since threads that make many short calls only queue for the GIL.
        at_once = max(1, _KEYS_A_CALL // max(len(shared), 1))
        for width, alike in groupby(run_of_cubes, lambda cube: cube.shape[-1]):
            size = math.prod(shape) * width
            shift = np.multiply(shared, width, dtype=np.int32, casting="unsafe")
            while some := list(islice(alike, min(at_once, max(1, _KEYS_A_CALL // size)))):
                lines = np.stack([packs[cube.packs[-1]] for cube in some])
                counts = [histograms(lines, size, weights, shift) for weights in coded.measures]
                filled += list(np.stack(counts, axis=1, dtype=float).reshape(len(some), -1, *shape, width))
    return filled


@dataclass(frozen=True)
class CubeJob:
    """A cube, and each way to take ``length`` columns from its packs with at least one from every pack."""

    cube: Cube
    readings: list[tuple[Conjunctions, ...]]

    @property
    def rules(self) -> int:
        return sum(math.prod(len(one.matrix) for one in by_pack) for by_pack in self.readings)


class CubeJobs:
    """The jobs of one batch for rules of one length."""

    def __init__(self, number: int, batch: Batch, length: int, dtype: type) -> None:
        self.number, self.batch, self.length = number, batch, length
        self.conjunctions = [
            {
                width: pack.conjunctions(at, width, dtype)
                for width in range(1, min(length, len(pack.axes)) + 1)
            }
            for at, pack in enumerate(batch.packs)
        ]

    def starting_at(self, first: int) -> Iterator[CubeJob]:
        """The sets that hold a column of pack ``first`` and none of an earlier pack."""
        packs = self.batch.packs
        for others in range(self.length):
            for rest in combinations(range(first + 1, len(packs)), others):
                chosen = (first, *rest)
                readings = [
                    tuple(self.conjunctions[at][width] for at, width in zip(chosen, widths, strict=True))
                    for widths in product(*(self.conjunctions[at] for at in chosen))
                    if sum(widths) == self.length
                ]
                if readings:
                    shape = (self.batch.layers, *(packs[at].size for at in chosen))
                    yield CubeJob(Cube(self.number, chosen, shape), readings)


def read(jobs: Sequence[CubeJob], filled: Sequence[Array], batches: Sequence[Batch], screen: Screen) -> None:
    """Show the screen every rule of some filled cubes.

    Cubes of one shape are read as a stack: threads that make many small NumPy calls only queue for the GIL.
    """
    alike: dict[Any, list[tuple[tuple[Conjunctions, ...], Array]]] = defaultdict(list)
    for job, cube in zip(jobs, filled, strict=True):
        for by_pack in job.readings:
            alike[job.cube.batch, *(one.matrix.shape for one in by_pack)].append((by_pack, cube[:, :-1]))
    for (batch, *shapes), stack in alike.items():
        step = max(1, _RULES_A_STACK // math.prod(rules for rules, _ in shapes))
        for start in range(0, len(stack), step):
            _read_stack(stack[start : start + step], batches[batch], screen)


def _read_stack(stack: list[tuple[tuple[Conjunctions, ...], Array]], batch: Batch, screen: Screen) -> None:
    groups, counts = batch.groups, _contract(stack)
    fired = counts.sum(axis=1)
    precision = screen.precision(groups, counts[WEIGHT, : len(groups)], fired[WEIGHT])
    tops = precision.reshape(len(groups), len(stack), -1).max(axis=2).tolist()
    for number, (by_pack, cube) in enumerate(stack):
        wanted = [at for at, group in enumerate(groups) if screen.worth_a_look(group, tops[at][number])]
        if wanted:
            for choice in product(*(one.sets for one in by_pack)):
                axes = [axis for chosen, _ in choice for axis in chosen]
                part: tuple[Any, ...] = (number, *(rows for _, rows in choice))
                columns = tuple(sorted(axis.name for axis in axes))
                packs = [batch.packs[one.pack] for one in by_pack]
                describe, rivals = (
                    partial(_describe, axes, screen),
                    partial(_rivals, cube, packs, axes, groups),
                )
                rules = CountedRules(columns, screen.survey.space.plain, fired[:, *part], describe, rivals)
                for at in wanted:
                    screen.examine(rules, groups[at], counts[:, at][:, *part], precision[at][part])


def _contract(stack: list[tuple[tuple[Conjunctions, ...], Array]]) -> Array:
    """From counts by code to counts by measure, layer, cube and each pack's condition."""
    *earlier, last = (
        np.stack([one.matrix for one in layers]) for layers in zip(*(f for f, _ in stack), strict=True)
    )
    cubes = np.stack([cube for _, cube in stack], axis=2, dtype=last.dtype)
    leading = cubes.shape[:3]
    counts = cubes.reshape(*leading, -1, last.shape[2]) @ last.swapaxes(1, 2)
    done = last.shape[1]
    for matrices in reversed(earlier):
        counts = matrices[:, None] @ counts.reshape(*leading, -1, matrices.shape[2], done)
        done *= matrices.shape[1]
    return np.asarray(counts.reshape(*leading, *(matrices.shape[1] for matrices in (*earlier, last))))


def _describe(axes: list[Axis], screen: Screen, at: int) -> tuple[Condition, ...]:
    positions = np.unravel_index(at, [len(axis.matrix) for axis in axes])
    return tuple(
        screen.survey.tallies[axis.name].conditions(axis.ranges, int(position))[0]
        for axis, position in zip(axes, positions, strict=True)
    )


def _rivals(
    cube: Array, packs: list[Pack], axes: list[Axis], groups: tuple[int, ...], group: int, at: Array, _: Array
) -> list[Rival]:
    """The rules at some flat positions without each condition in turn, read off the cube that holds them."""
    members = cube[:, groups.index(group)]
    sides = np.stack([members, cube.sum(axis=1) - members], axis=1)
    packed = [axis for pack in packs for axis in pack.axes]
    unused = tuple(2 + place for place, axis in enumerate(packed) if axis not in axes)
    by_code = sides.reshape(len(cube), 2, *(axis.size for axis in packed)).sum(axis=unused)
    positions = dict(zip(axes, np.unravel_index(at, [len(axis.matrix) for axis in axes]), strict=True))
    rivals = []
    for place in range(len(axes)):
        counts, rest = by_code.sum(axis=2 + place), axes[:place] + axes[place + 1 :]
        for axis in rest:
            counts = np.tensordot(counts, axis.matrix, (2, 1))
        columns = tuple(sorted(axis.name for axis in rest))
        rivals.append(Rival(columns, counts[:, :, *(positions[axis] for axis in rest)]))
    return rivals
