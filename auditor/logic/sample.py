"""Drawing the rows that an engine learns from, and settling their conflicts by vote."""

from dataclasses import dataclass

import numpy as np

from auditor.evidence.roles import Roles, Target
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array
from auditor.table.dataset import Dataset
from auditor.table.table import Table

CELLS = 3400
"""A default sample has this many cells, the protected column included."""
_STREAMED_ROWS = 200_000


@dataclass(frozen=True)
class TaskSample:
    """``rows`` are the examples, ``labels`` their positions in ``target.groups``.

    ``weights`` says how much of the table each example stands for, and ``squares`` adds up the squared
    weights of the drawn rows behind it. ``seen`` is the draw before the vote.
    """

    target: Target
    rows: Table
    labels: Array
    weights: Array
    squares: Array
    seen: Table
    whole: bool
    """Every row was drawn, so another run would draw the same."""
    merged: int
    dropped: int

    @property
    def exact(self) -> bool:
        """Counts on the examples are counts on the table."""
        return self.whole and not self.merged and not self.dropped

    def base_rate(self, group: int) -> float:
        return float(self.weights[self.labels == group].sum() / self.weights.sum())

    def by_side(self, group: int) -> Array:
        """For each example: its weight as a member and as another, and then its squares likewise."""
        members = self.labels == group
        return np.stack([x * side for x in (self.weights, self.squares) for side in (members, ~members)], 1)

    @property
    def groups(self) -> list[int]:
        """The groups that have examples both for and against."""
        present = np.unique(self.labels).tolist()
        return present if len(present) > 1 else []


def rows_to_draw_from(dataset: Dataset, settings: Settings, run: Run) -> Table:
    """The whole table or, if it is streamed, a seeded sample."""
    size = dataset.info.rows if dataset.parts.in_memory else _STREAMED_ROWS
    return dataset.sample(size, settings.seed, run)


def draw(table: Table, roles: Roles, target: Target, settings: Settings, number: int) -> TaskSample:
    """The sample of run ``number``. Rows are drawn in proportion to their survey weight."""
    labels, weights = target.labels(table), roles.weight_of_each(table)
    rows = np.flatnonzero((labels < len(target.groups)) & (weights > 0))
    labels, weights = labels[rows], weights[rows]
    size = CELLS // (len(roles.candidates) + 1) if settings.sample_rows is None else settings.sample_rows
    chance = _chances(weights, max(size, 2) if settings.sample_rows != 0 else len(rows))
    if settings.sample_per_group:
        for group in np.unique(labels):
            members = labels == group
            if chance[members].sum() < settings.sample_per_group:
                chance[members] = _chances(weights[members], settings.sample_per_group)
    drawn = _systematic(chance, labels, np.random.default_rng([settings.seed, number]))
    seen = table.take(rows[drawn])
    labels, weights = labels[drawn], (weights / chance)[drawn]
    speaker = np.arange(seen.rows)
    if settings.vote and seen.rows:
        speaker = vote(seen.select(roles.candidates), labels, weights)
    kept, agrees = np.unique(speaker[speaker >= 0]), (speaker >= 0) & (labels == labels[speaker])
    weights, squares = (np.bincount(speaker[agrees], weights[agrees] ** power)[kept] for power in (1, 2))
    dropped = int((speaker < 0).sum())
    merged, whole = seen.rows - len(kept) - dropped, len(drawn) == len(rows)
    return TaskSample(target, seen.take(kept), labels[kept], weights, squares, seen, whole, merged, dropped)


def vote(table: Table, labels: Array, weights: Array) -> Array:
    """For each row, the first equal row that has the relative majority, or -1 on a tie."""
    columns = [np.zeros(table.rows, np.uint8), *(column.codes for column in table.columns.values())]
    kinds = np.unique(np.stack(columns, axis=1), axis=0, return_inverse=True)[1].ravel()
    tally = np.zeros((kinds.max() + 1, int(labels.max()) + 1))
    np.add.at(tally, (kinds, labels), weights)
    decided = np.isclose(tally, tally.max(axis=1, keepdims=True), rtol=1e-9, atol=0).sum(axis=1) == 1
    winners = np.flatnonzero(decided[kinds] & (labels == tally.argmax(axis=1)[kinds]))
    kept = np.full(len(tally), -1)
    won, first = np.unique(kinds[winners], return_index=True)
    kept[won] = winners[first]
    return kept[kinds]


def _chances(weights: Array, size: int) -> Array:
    """Chances that add up to ``size``, in proportion to the weights as far as none exceeds one."""
    chance = np.ones(len(weights))
    free = np.full(len(weights), size < len(weights))
    while free.any():
        chance[free] = weights[free] * (size - (~free).sum()) / weights[free].sum()
        if chance.max() <= 1:
            break
        free &= chance < 1
        chance[~free] = 1
    return chance


def _systematic(chance: Array, labels: Array, random: np.random.Generator) -> Array:
    """Positions drawn with these chances. Walking group by group gives each its share to within a row."""
    order = np.lexsort((random.random(len(chance)), labels))
    order = order[chance[order] < 1]
    steps = np.floor(np.append(0, chance[order].cumsum()) + random.random())
    return np.union1d(order[np.diff(steps) > 0], np.flatnonzero(chance >= 1))
