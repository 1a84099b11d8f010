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

    def after(turn: int) -> Array:
        run.check()
        rows = np.where(pairs.turns < turn, pairs.members[:, None], pairs.others[:, None])
        mixed = {
            label: frame[label].iloc[rows[:, at]].reset_index(drop=True) for at, label in enumerate(frame)
        }
        return score(pd.DataFrame(mixed))

    scores = np.column_stack([after(turn) for turn in range(frame.shape[1] + 1)])
    if not np.isfinite(scores).all():
        raise ModelError("The model gives no finite score for some rows that mix two people's cells.")
    return np.take_along_axis(np.diff(scores, axis=1), pairs.turns.astype(np.intp), axis=1)
