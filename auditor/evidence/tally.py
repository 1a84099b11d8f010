"""One column's counts by group, from which every one-column rule follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.evidence.block import ROWS, WEIGHT, Block
from auditor.language.condition import Condition
from auditor.language.group import Group
from auditor.table.column import Array, Column, narrow, to_value
from auditor.table.table import RARE


def slots(tracked: Array, column: Column) -> Array:
    """The slot of each of the column's codes.

    Tracked value ``i`` has slot ``2i + 1``, the values between two tracked ones share the even slot between
    theirs, and missing cells come last. Every plain condition, and every interval, is then a range of slots.
    """
    missing = 2 * len(tracked) + 1
    if not len(tracked) or not len(column.values):
        return narrow(np.append(np.zeros(len(column.values)), missing), missing)
    if tracked.dtype == object:  # Tracked text may be in a declared order, and what lies between has none.
        found = pd.Index(tracked, dtype=object).get_indexer(pd.Index(column.values, dtype=object))
        return narrow(np.append(np.maximum(2 * found + 1, 0), missing), missing)
    # The values are sorted, so each slot is a run of them.
    edges = np.stack([column.values.searchsorted(tracked, side) for side in ("left", "right")], axis=1)
    lengths = np.diff(edges.ravel(), prepend=0, append=[len(column.values), len(column.values) + 1])
    return narrow(np.arange(missing + 1), missing).repeat(lengths)


@dataclass(frozen=True, eq=False)
class Tally:
    """``running[measure, s, group]`` counts the rows in the slots below ``s``.

    ``tracked`` are the values that are counted singly, in order: cut points, values that may be frequent in
    a group, and values that may join a set.
    """

    name: str
    tracked: Array
    running: Array
    fine_cuts: Array
    cuts: Array
    interval_cuts: Array
    """All three as positions among the tracked values."""
    held_out: "Tally | None" = None
    """Under --id, the same for half of the people."""

    @property
    def missing_slot(self) -> int:
        return 2 * len(self.tracked) + 1

    @cached_property
    def at_tracked(self) -> Array:
        """Counts by measure, tracked value and group."""
        return self.running[:, 2:-1:2] - self.running[:, 1:-2:2]

    def within(self, ranges: Array) -> Array:
        """Counts by measure, range and group, for ranges given as a row of starts and a row of stops."""
        return self.running[:, ranges[1]] - self.running[:, ranges[0]]

    def plain_ranges(self, cuts: Array) -> Array:
        """Equalities, ``is missing``, then ``<`` and ``>``: the order in which ties are settled."""
        values, cut, end = 2 * np.arange(len(self.tracked)) + 1, 2 * cuts + 1, self.missing_slot
        starts = np.concatenate([values, [end], np.zeros_like(cut), cut + 1])
        stops = np.concatenate([values + 1, [end + 1], cut, np.full_like(cut, end)])
        return np.stack([starts, stops])

    def interval_ranges(self) -> Array:
        low, high = np.triu_indices(len(self.interval_cuts), 1)
        return np.stack([2 * self.interval_cuts[low] + 2, 2 * self.interval_cuts[high] + 1])

    def conditions(self, ranges: Array, at: int) -> tuple[Condition, ...]:
        start, stop = ranges[:, at]
        if start == self.missing_slot:
            return (Condition(self.name, "missing"),)
        if start % 2:
            return (Condition(self.name, "=", to_value(self.tracked[start // 2])),)
        if self.tracked.dtype == object:
            run = tuple(self.tracked[start // 2 : stop // 2])
            return (Condition(self.name, "in", run) if len(run) > 1 else Condition(self.name, "=", run[0]),)
        bounds = []
        if start > 0:
            bounds.append(Condition(self.name, ">", to_value(self.tracked[start // 2 - 1])))
        if stop < self.missing_slot:
            bounds.append(Condition(self.name, "<", to_value(self.tracked[stop // 2])))
        return tuple(bounds)

    def rows_with_each(self, groups: slice) -> Array:
        """For each tracked value, the rows that have it among those counted for one protected column."""
        return np.asarray(self.at_tracked[ROWS, :, groups].sum(axis=1))

    def by_value(self, positions: Array, group: int, peers: slice) -> Array:
        """Counts by measure, each of these tracked values and then all the rest, and members and others."""
        counts = self.at_tracked[:, positions]
        rest = self.running[:, -1] - counts.sum(axis=1)
        return _sides(np.concatenate([counts, rest[:, None]], axis=1), group, peers)

    def running_for(self, group: Group, block: Block) -> Array:
        """``running`` for some rows, with this group first and everyone else second."""
        column = block.table[self.name]
        codes = [slots(self.tracked, column).take(column.codes), block.sides(group)]
        counts = block.cube(codes, (self.missing_slot + 1, 3), block.measures)[:, :, :2]
        return np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))

    def curve(self, group: int, peers: slice) -> Array:
        """Running counts by measure, members and others, and step, when the purest values are taken first.

        The steps are the ranges between the coarse cuts, or text values that are not rare; and missing cells.
        """
        missing = self.within(np.array([[self.missing_slot], [self.missing_slot + 1]]))
        if self.tracked.dtype == object:
            steps = self.by_value(np.flatnonzero(self.rows_with_each(peers) >= RARE), group, peers)
            steps[:, -1:] -= _sides(missing, group, peers)
        else:
            edges = np.concatenate([[0], 2 * self.cuts + 1, [self.missing_slot]])
            steps = _sides(np.diff(self.running[:, edges], axis=1), group, peers)
        steps = np.concatenate([steps, _sides(missing, group, peers)], axis=1)
        steps = steps[:, steps[WEIGHT, :, 0] > 0]
        members, others = steps[WEIGHT].T
        steps = steps[:, np.lexsort((members, others / members))]
        return np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0), (0, 0))).swapaxes(1, 2)


def _sides(counts: Array, group: int, peers: slice) -> Array:
    """From counts whose last axis is the group to those whose last axis is members and others."""
    members = counts[..., group]
    return np.stack([members, counts[..., peers].sum(axis=-1) - members], axis=-1)
