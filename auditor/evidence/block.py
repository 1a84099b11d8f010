"""Counting rows by group. Every count in an audit starts here."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.evidence.roles import Roles
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.table.column import Array, Mask
from auditor.table.histogram import histogram
from auditor.table.table import Table

WEIGHT, SQUARES, ROWS = 0, 1, -1
"""The first axis of every count. Without weights or --id its one entry is both WEIGHT and ROWS."""


@dataclass(frozen=True, eq=False)
class Block:
    """Rows in memory, with each row's groups and weight."""

    table: Table
    roles: Roles

    @cached_property
    def labels(self) -> list[Array]:
        return [target.labels(self.table) for target in self.roles.targets]

    @cached_property
    def measures(self) -> list[Array | None]:
        """What a row adds to each entry of a count; None adds one.

        Under --id a row's square is its weight times its person's. Effective rows are then at most the
        people, which is exact for what all rows of a person share, and cautious for the rest.
        """
        people = self.roles.people
        if self.roles.weight is None and people is None:
            return [None]
        weights = self.roles.weight_of_each(self.table)
        total, squares = self.roles.weight_totals
        beside = weights if people is None else people.weight_beside(self.persons, weights)
        return [on_grid(weights, total), on_grid(weights * beside, squares), None]

    @cached_property
    def counted(self) -> Mask | None:
        """The rows that have any protected value, or None when all do."""
        known = [
            labels < len(target.groups)
            for labels, target in zip(self.labels, self.roles.targets, strict=True)
        ]
        rows = np.logical_or.reduce(known)
        return None if rows.all() else rows

    @cached_property
    def persons(self) -> Array:
        return self.roles.person_of_each(self.table)

    @cached_property
    def hashes(self) -> Array:
        """A number for each row that follows from its candidate cells."""
        names = [name for name in self.roles.sources if name in self.table.columns]
        return self.table.select(names).row_hashes()

    @cached_property
    def _members(self) -> Array:
        targets = zip(self.labels, self.roles.targets, strict=True)
        return _bits(labels == at for labels, target in targets for at in range(len(target.groups)))

    def tally(self, slots: Array, size: int) -> Array:
        """Counts by measure, slot and group, given each row's slot."""
        layers = []
        for labels, target in zip(self.labels, self.roles.targets, strict=True):
            cube = self.cube([slots, labels], (size, len(target.groups) + 1), self.measures)
            layers.append(cube[:, :, :-1])
        return np.concatenate(layers, axis=2)

    @staticmethod
    def cube(codes: list[Array], shape: tuple[int, ...], measures: list[Array | None]) -> Array:
        """Counts by measure and by each of the codes."""
        keys = combine(codes, shape)
        layers = [histogram(keys, math.prod(shape), weights) for weights in measures]
        return np.array(layers, dtype=float).reshape(len(measures), *shape)

    def count(self, masks: Iterable[Mask]) -> Array:
        """The rows of each mask, by measure, mask and group. An item may be a stack of masks."""
        if len(self.measures) > 1:
            single = (rows for stack in masks for rows in np.atleast_2d(stack))
            return np.stack([self.tally(rows.view(np.uint8), 2)[:, 1] for rows in single], axis=1)
        bits = _bits(masks)
        counts = [np.bitwise_count(bits & members).sum(axis=1, dtype=np.uint32) for members in self._members]
        return np.stack(counts, axis=1, dtype=float)[None]

    def confusion(self, rules: list[Rule]) -> Array:
        """By rule and measure: tp, fp, fn and tn."""
        sides: dict[Group, Array] = {}
        cells = np.zeros((len(rules), len(self.measures), 4))
        for at, rule in enumerate(rules):
            if rule.head not in sides:
                sides[rule.head] = self.sides(rule.head)
            quiet = ~rule.fires(self.table)
            cube = self.cube([quiet.view(np.uint8), sides[rule.head]], (2, 3), self.measures)
            cells[at] = cube[:, :, :2].reshape(-1, 4)
        return cells

    def sides(self, group: Group) -> Array:
        """0 for a member, 1 for anyone else, 2 where the protected value is missing."""
        return (~group.mask(self.table)).view(np.uint8) + (~group.known(self.table)).view(np.uint8)


def combine(codes: list[Array], shape: tuple[int, ...]) -> Array:
    """Each row's flat position in a cube of this shape, in a narrow type."""
    kind = np.uint16 if math.prod(shape) < 2**16 else np.uint32
    key = codes[0]
    for code, width in zip(codes[1:], shape[1:], strict=True):
        key = np.multiply(key, width, dtype=kind, casting="unsafe")
        np.add(key, code, out=key, casting="unsafe")
    return key


def _bits(masks: Iterable[Mask]) -> Array:
    """A row of 64-bit words for each mask."""
    packed = np.vstack([np.packbits(mask, axis=-1) for mask in masks])
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)


def on_grid(weights: Array, total: float) -> Array:
    """Weights rounded in about their last bit, such that every sum of them is exact in any order."""
    step = 2.0 ** (math.frexp(total)[1] - 52)
    return np.asarray(np.rint(weights / step) * step)


def held_out_rows(block: Block, seed: int) -> Mask:
    """A row's side follows from its candidate cells or its person, never from its place or its group."""
    if people := block.roles.people:
        return people.held_out(block.persons, seed)
    return lots(block, seed) < 0.5


def lots(block: Block, seed: int) -> Array:
    """A number from 0 to 1 for each row, as if drawn at random, that follows from its candidate cells."""
    return np.asarray(pd.util.hash_array(block.hashes + np.uint64(seed % 2**64)) / 2**64)


def confusion_with_held_out(rules: list[Rule], seed: int, block: Block) -> Array:
    """By rule, all rows and then the held-out ones, and measure: tp, fp, fn and tn."""
    held_out = held_out_rows(block, seed).view(np.uint8)
    cells = np.zeros((len(rules), 2, len(block.measures), 4))
    for at, rule in enumerate(rules):
        quiet = (~rule.fires(block.table)).view(np.uint8)
        cube = block.cube([held_out, quiet, block.sides(rule.head)], (2, 2, 3), block.measures)
        by_half = cube[..., :2].reshape(-1, 2, 4)
        cells[at] = by_half.sum(axis=1), by_half[:, 1]
    return cells
