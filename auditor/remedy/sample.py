"""Rows with a yes-or-no answer, which of them are held out, and how predictions of those rows score."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedKFold

from auditor.evidence.auc import area_under_curve, auc_interval
from auditor.table.column import Array, Mask
from auditor.table.table import Table

LEAST_ROWS = 15
"""On each side. With fewer, an AUC says next to nothing."""
_FOLDS = 3
_ENOUGH_FOR_ONE_FOLD = 3000


@dataclass(frozen=True, eq=False)
class Fold:
    """The numbers of the rows that a model learns from, and of those that test it."""

    training: Array
    test: Array


@dataclass(frozen=True)
class Score:
    auc: float
    interval: tuple[float, float]
    accuracy: float


class Sample:
    """One seeded split of some rows, so that all models are compared on the same ones.

    A third of the rows is held out; in a small sample each third in turn. ``table`` must be compact.
    """

    def __init__(self, table: Table, truth: Mask, weights: Array | None, seed: int) -> None:
        self.table = table
        self.truth = truth
        self.weights = np.ones(table.rows) if weights is None else weights / weights.mean()
        self.seed = seed % 2**32  # scikit-learn takes no larger one
        folds = self.split(np.arange(table.rows), _FOLDS)
        self.folds = folds if table.rows < _ENOUGH_FOR_ONE_FOLD else folds[:1]

    def split(self, rows: Array, count: int) -> list[Fold]:
        """``count`` folds of these rows. Each row is tested once, and every fold has the same base rate."""
        splitter = StratifiedKFold(count, shuffle=True, random_state=self.seed)
        return [Fold(rows[training], rows[test]) for training, test in splitter.split(rows, self.truth[rows])]

    def score(self, predict: Callable[[Fold], Array]) -> Score:
        """``predict`` learns from a fold's training rows, and gives each of its test rows a chance of yes."""
        chances = [predict(fold) for fold in self.folds]
        # Each fold has its own model, whose chances need not rank well against another's.
        aucs = [
            area_under_curve(self.truth[fold.test], own, self.weights[fold.test])
            for fold, own in zip(self.folds, chances, strict=True)
        ]
        auc = float(np.mean(aucs))
        tested = np.concatenate([fold.test for fold in self.folds])
        truth, weights = self.truth[tested], self.weights[tested]
        low, high = auc_interval(auc, truth, weights)
        accuracy = float(np.average((np.concatenate(chances) > 0.5) == truth, weights=weights))
        return Score(round(auc, 4), (round(low, 4), round(high, 4)), round(accuracy, 4))
