"""Splitting the gap in mean score between two groups among a model's columns.

Each member is paired with a row of the reference, which is turned into the member one column at a time, in a
random order. A column's Shapley value is the mean step in score that it causes. The steps of a pair add up to
its difference, and the pairs weigh every row as its group does, so the values add up to the gap.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.model.scoring import ModelError
from auditor.runtime import Run
from auditor.table.column import Array, Mask

_LEAST_PAIRS = 6000
"""Few rows are paired several times over, so that the luck of the orders evens out."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Positions of rows, and weights that add up to 1. ``turns`` says when each column changes in a pair."""

    members: Array
    others: Array
    weights: Array
    turns: Array
    sampled: bool

    @classmethod
    def of(cls, sides: tuple[Mask, Mask], weights: Array, columns: int, most: int, seed: int) -> "Pairs":
        rng = np.random.default_rng(seed)
        members, others = (np.flatnonzero(side) for side in sides)
        size = len(members) + len(others)
        if size > most:
            drawn = [
                rng.permutation(_spaced(rng.permutation(own), weights, most)) for own in (members, others)
            ]
            paired = [*drawn, np.ones(most)]
        else:
            rounds = max(1, min(_LEAST_PAIRS, most) // size)
            each = [
                _coupled(rng.permutation(members), rng.permutation(others), weights) for _ in range(rounds)
            ]
            paired = [np.concatenate(parts) for parts in zip(*each, strict=True)]
        turns = rng.permuted(np.tile(np.arange(columns, dtype=np.int16), (len(paired[0]), 1)), axis=1)
        return cls(paired[0], paired[1], paired[2] / paired[2].sum(), turns, size > most)


def _spaced(rows: Array, weights: Array, count: int) -> Array:
    """Rows at even steps of weight, which stand for a group more closely than independent draws."""
    ends = np.cumsum(weights[rows])
    return np.asarray(rows[ends.searchsorted((np.arange(count) + 0.5) / count * ends[-1])])


def _coupled(members: Array, others: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Both groups are laid along one line, each row as long as its share. Rows that overlap are a pair."""
    ends = [np.cumsum(weights[own]) for own in (members, others)]
    ends = [own / own[-1] for own in ends]
    edges = np.union1d(*ends)
    return (
        members[ends[0].searchsorted(edges)],
        others[ends[1].searchsorted(edges)],
        np.diff(edges, prepend=0),
    )


def steps(score: Callable[[pd.DataFrame], Array], frame: pd.DataFrame, pairs: Pairs, run: Run) -> Array:
    """By pair and column, the change in score when the column takes the member's cell."""
    differs = np.column_stack(
        [codes[pairs.members] != codes[pairs.others] for codes in (_codes(frame[label]) for label in frame)]
    )

    def scored(turn: int, some: Array) -> Array:
        run.check()
        rows = np.where(pairs.turns[some] <= turn, pairs.members[some, None], pairs.others[some, None])
        mixed = {
            label: frame[label].iloc[rows[:, at]].reset_index(drop=True) for at, label in enumerate(frame)
        }
        scores = score(pd.DataFrame(mixed))
        if not np.isfinite(scores).all():
            raise ModelError("The model gives no finite score for some rows that mix two people's cells.")
        return scores

    scores, result = scored(-1, np.arange(len(differs))).copy(), np.zeros(differs.shape)
    for turn in range(frame.shape[1]):
        # Where both rows have the same cell, the score stays as it is.
        some, columns = np.nonzero(differs & (pairs.turns == turn))
        if len(some):
            after = scored(turn, some)
            result[some, columns], scores[some] = after - scores[some], after
    return result


def _codes(cells: pd.Series) -> Array:
    """Cells with one code are equal. Lists and the like cannot be hashed, so they go by identity."""
    if cells.dtype == object:
        cells = cells.map(lambda cell: cell if isinstance(cell, str) else id(cell))
    return np.asarray(pd.factorize(cells)[0])
