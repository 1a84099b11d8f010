"""Rules on two or more columns: filling count cubes and reading every rule's counts off them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, groupby, product
from typing import Any

import numpy as np

from auditor.evidence.block import ROWS, WEIGHT, Block, combine
from auditor.evidence.space import conjunctions
from auditor.language.condition import Condition
from auditor.search.axes import Axis, Face, Pack, pack
from auditor.search.judge import Judge, Rules
from auditor.table.column import Array, narrow

GROUPS_A_PANEL = 8
_MOST_PACKED_CODES = 160
_RULES_A_STACK = 100_000


@dataclass(frozen=True, eq=False)
class Panel:
    """Up to eight groups of one target, with axes made for them. More would make the cubes mostly empty."""

    target: int
    groups: tuple[int, ...]
    label_codes: Array
    """From a target's label to a layer of the cube: the panel's groups, any others, then missing."""
    packs: tuple[Pack, ...]

    @property
    def layers(self) -> int:
        return int(self.label_codes[-1]) + 1

    @property
    def axes(self) -> list[Axis]:
        return [axis for own in self.packs for axis in own.axes]

    def rules(self, length: int) -> int:
        return len(self.groups) * conjunctions([len(axis.matrix) for axis in self.axes], length)


def panels(judge: Judge, groups: Sequence[int], columns: Sequence[str], length: int) -> Iterator[Panel]:
    survey = judge.survey
    for target, peers in enumerate(survey.targets):
        wanted = [group for group in groups if peers.start <= group < peers.stop]
        for start in range(0, len(wanted), GROUPS_A_PANEL):
            own = wanted[start : start + GROUPS_A_PANEL]
            label_codes = np.full(peers.stop - peers.start + 1, len(own), dtype=np.uint8)
            label_codes[np.array(own) - peers.start] = np.arange(len(own))
            label_codes[-1] = label_codes[:-1].max() + 1
            axes = filter(
                None, (Axis.of(survey.tallies[name], own, judge.least_hits, peers) for name in columns)
            )
            ordered = sorted(axes, key=lambda axis: (axis.size, axis.signature, axis.name))
            # A cube pays while it has far fewer cells than the table has rows.
            cells = max(survey.everyone[ROWS, own[0]] / 4, 4096) / (int(label_codes[-1]) + 1)
            packs = pack(ordered, min(cells ** (1 / length), _MOST_PACKED_CODES))
            yield Panel(target, tuple(own), label_codes, tuple(packs))


@dataclass(frozen=True)
class Coded:
    """One block of rows as the cubes need it: for each panel, the layer and the packs' codes of each row."""

    layers: list[Array]
    packs: list[list[Array]]
    measures: list[Array | None]

    @classmethod
    def of(cls, panels: Sequence[Panel], block: Block) -> "Coded":
        layers = [narrow(p.label_codes.take(block.labels[p.target]), p.layers) for p in panels]
        packs = [[own.encode(block.table) for own in panel.packs] for panel in panels]
        return cls(layers, packs, block.measures[:2])


@dataclass(frozen=True)
class Cube:
    """Which cube to fill: small enough to send to a worker."""

    panel: int
    packs: tuple[int, ...]
    shape: tuple[int, ...]


def fill(cubes: Sequence[Cube], coded: Coded) -> list[Array]:
    """The kernel. Its results add up across blocks of rows."""
    filled = []
    for (panel, leading, shape), own in groupby(cubes, lambda c: (c.panel, c.packs[:-1], c.shape[:-1])):
        packs = coded.packs[panel]
        shared = combine([coded.layers[panel], *(packs[at] for at in leading)], shape)
        for cube in own:
            flat = Block.cube(
                [shared, packs[cube.packs[-1]]], (math.prod(shape), cube.shape[-1]), coded.measures
            )
            filled.append(flat.reshape(-1, *cube.shape))
    return filled


@dataclass(frozen=True)
class Job:
    """A cube, and each way to take ``length`` columns from its packs with at least one from every pack."""

    cube: Cube
    readings: list[tuple[Face, ...]]

    @property
    def rules(self) -> int:
        return sum(math.prod(len(face.matrix) for face in faces) for faces in self.readings)


class Plan:
    """The jobs of one panel for rules of one length."""

    def __init__(self, number: int, panel: Panel, length: int, dtype: type) -> None:
        self.number, self.panel, self.length = number, panel, length
        self.faces = [
            {width: own.face(at, width, dtype) for width in range(1, min(length, len(own.axes)) + 1)}
            for at, own in enumerate(panel.packs)
        ]

    def jobs(self, first: int) -> Iterator[Job]:
        """The sets that hold a column of pack ``first`` and none of an earlier pack."""
        packs = self.panel.packs
        for others in range(self.length):
            for rest in combinations(range(first + 1, len(packs)), others):
                chosen = (first, *rest)
                readings = [
                    tuple(self.faces[at][width] for at, width in zip(chosen, widths, strict=True))
                    for widths in product(*(self.faces[at] for at in chosen))
                    if sum(widths) == self.length
                ]
                if readings:
                    shape = (self.panel.layers, *(packs[at].size for at in chosen))
                    yield Job(Cube(self.number, chosen, shape), readings)


def read(jobs: Sequence[Job], filled: Sequence[Array], panels: Sequence[Panel], judge: Judge) -> None:
    """Show the judge every rule of some filled cubes.

    Cubes of one shape are read as a stack: threads that make many small NumPy calls only queue for the GIL.
    """
    alike: dict[Any, list[tuple[tuple[Face, ...], Array]]] = defaultdict(list)
    for job, cube in zip(jobs, filled, strict=True):
        for faces in job.readings:
            alike[job.cube.panel, *(face.matrix.shape for face in faces)].append((faces, cube[:, :-1]))
    for (panel, *shapes), own in alike.items():
        step = max(1, _RULES_A_STACK // math.prod(rules for rules, _ in shapes))
        for start in range(0, len(own), step):
            _read_stack(own[start : start + step], panels[panel].groups, judge)


def _read_stack(stack: list[tuple[tuple[Face, ...], Array]], groups: tuple[int, ...], judge: Judge) -> None:
    counts = _contract(stack)
    fired = counts.sum(axis=1)
    precision = judge.precision(groups, counts[WEIGHT, : len(groups)], fired[WEIGHT])
    tops = precision.reshape(len(groups), len(stack), -1).max(axis=2).tolist()
    for number, (faces, _) in enumerate(stack):
        wanted = [at for at, group in enumerate(groups) if judge.worth_a_look(group, tops[at][number])]
        for choice in product(*(face.sets for face in faces)) if wanted else ():
            axes = [axis for own, _ in choice for axis in own]
            part: tuple[Any, ...] = (number, *(rows for _, rows in choice))
            columns = tuple(sorted(axis.name for axis in axes))
            rules = Rules(columns, "plain", fired[:, *part], partial(_describe, axes, judge))
            for at in wanted:
                judge.examine(rules, groups[at], counts[:, at][:, *part], precision[at][part])


def _contract(stack: list[tuple[tuple[Face, ...], Array]]) -> Array:
    """From counts by code to counts by measure, layer, cube and each face's condition."""
    *earlier, last = (
        np.stack([face.matrix for face in own]) for own in zip(*(f for f, _ in stack), strict=True)
    )
    cubes = np.stack([cube for _, cube in stack], axis=2, dtype=last.dtype)
    leading = cubes.shape[:3]
    counts = cubes.reshape(*leading, -1, last.shape[2]) @ last.swapaxes(1, 2)
    done = last.shape[1]
    for matrices in reversed(earlier):
        counts = matrices[:, None] @ counts.reshape(*leading, -1, matrices.shape[2], done)
        done *= matrices.shape[1]
    return np.asarray(counts.reshape(*leading, *(matrices.shape[1] for matrices in (*earlier, last))))


def _describe(axes: list[Axis], judge: Judge, at: int) -> tuple[Condition, ...]:
    positions = np.unravel_index(at, [len(axis.matrix) for axis in axes])
    return tuple(
        judge.survey.tallies[axis.name].conditions(axis.ranges, int(position))[0]
        for axis, position in zip(axes, positions, strict=True)
    )
