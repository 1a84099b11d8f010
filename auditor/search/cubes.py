"""Rules on two or more columns: filling count cubes and reading every rule's counts off them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np

from auditor.rules.block import ROWS, WEIGHT, Block
from auditor.rules.condition import Condition
from auditor.rules.space import conjunctions
from auditor.search.axes import Axis, Face, Pack, pack
from auditor.search.judge import Judge, Rules
from auditor.table.column import Array, narrow

GROUPS_A_PANEL = 8
_MOST_PACKED_CODES = 160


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
    return [
        Block.cube(
            [coded.layers[c.panel], *(coded.packs[c.panel][at] for at in c.packs)], c.shape, coded.measures
        )
        for c in cubes
    ]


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


def read(job: Job, filled: Array, panel: Panel, judge: Judge) -> None:
    """Show the judge every rule of a filled cube."""
    known, groups = filled[:, :-1], panel.groups
    for faces in job.readings:
        counts = _contract(known, faces)
        fired = counts.sum(axis=1)
        precision = judge.precision(groups, counts[WEIGHT, : len(groups)], fired[WEIGHT])
        tops = precision.reshape(len(groups), -1).max(axis=1)
        wanted = [at for at, group in enumerate(groups) if judge.worth_a_look(group, tops[at])]
        for choice in product(*(face.sets for face in faces)) if wanted else ():
            axes = [axis for own, _ in choice for axis in own]
            part: tuple[Any, ...] = tuple(rows for _, rows in choice)
            columns = tuple(sorted(axis.name for axis in axes))
            rules = Rules(columns, "plain", fired[:, *part], partial(_describe, axes, judge))
            for at in wanted:
                judge.examine(rules, groups[at], counts[:, at][:, *part], precision[at, *part])


def _contract(layers: Array, faces: tuple[Face, ...]) -> Array:
    """From counts by code to counts by condition, along every axis."""
    last = faces[-1].matrix
    counts = layers.astype(last.dtype).reshape(-1, last.shape[1]) @ last.T
    done = len(last)
    for face in faces[-2::-1]:
        counts = face.matrix @ counts.reshape(-1, face.matrix.shape[1], done)
        done *= len(face.matrix)
    return np.asarray(counts.reshape(*layers.shape[:2], *(len(face.matrix) for face in faces)))


def _describe(axes: list[Axis], judge: Judge, at: int) -> tuple[Condition, ...]:
    positions = np.unravel_index(at, [len(axis.matrix) for axis in axes])
    return tuple(
        judge.survey.tallies[axis.name].conditions(axis.ranges, int(position))[0]
        for axis, position in zip(axes, positions, strict=True)
    )
