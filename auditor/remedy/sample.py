"""Rows with a yes-or-no answer, which of them are held out, and how predictions of those rows score."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.model_selection import StratifiedKFold

from auditor.stats import area_under_curve, auc_interval
from auditor.table.column import Array, Mask
from auditor.table.table import Table

LEAST_ROWS = 15
"""On each side, and under --id as many people. With fewer, an AUC says next to nothing."""
_FOLDS = 3
_ENOUGH_FOR_ONE_FOLD = 1500
"""On the smaller side, which decides how sure an AUC is."""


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

    A third of the rows is held out; where yes or no is rare, each third in turn. ``people`` numbers each
    row's person from 0, and no split parts the rows of one.
    """

    def __init__(
        self, table: Table, truth: Mask, weights: Array | None, seed: int, people: Array | None = None
    ) -> None:
        self.table = table
        self.truth = truth
        self.weights = np.ones(table.rows) if weights is None else weights / weights.mean()
        self.seed = seed % 2**32  # scikit-learn takes no larger one
        self.people = np.arange(table.rows) if people is None else people
        folds = self.split(np.arange(table.rows), _FOLDS)
        self.folds = folds if smaller_side(truth, self.people) < _ENOUGH_FOR_ONE_FOLD else folds[:1]

    def split(self, rows: Array, count: int) -> list[Fold]:
        """``count`` folds of these rows. Each row is tested once, and the folds have like base rates."""
        _, person = np.unique(self.people[rows], return_inverse=True)
        if person.max() + 1 == len(rows):
            splitter = StratifiedKFold(count, shuffle=True, random_state=self.seed)
            return [Fold(rows[learn], rows[test]) for learn, test in splitter.split(rows, self.truth[rows])]
        # People are lined up by their share of yes and dealt out in turn. StratifiedGroupKFold does much
        # the same in a Python loop over people, which takes longer than the models do.
        shares = np.bincount(person, self.truth[rows]) / np.bincount(person)
        line = np.lexsort([np.random.default_rng(self.seed).random(len(shares)), shares])
        dealt = (np.argsort(line) % count)[person]
        return [Fold(rows[dealt != at], rows[dealt == at]) for at in range(count)]

    def score(self, predict: Callable[[Fold], Array]) -> Score:
        """``predict`` learns from a fold's training rows, and gives each of its test rows a chance of yes."""
        chances = [predict(fold) for fold in self.folds]
        # Each fold has its own model, whose chances need not rank well against another's.
        aucs = [
            area_under_curve(self.truth[fold.test], own, self.weights[fold.test])
            for fold, own in zip(self.folds, chances, strict=True)
        ]
        auc = float(np.mean(aucs))
        truth, weights = self.truth[self._tested], self.weights[self._tested]
        low, high = auc_interval(auc, *self._tested_by_person)
        accuracy = float(np.average((np.concatenate(chances) > 0.5) == truth, weights=weights))
        return Score(round(auc, 4), (round(low, 4), round(high, 4)), round(accuracy, 4))

    @cached_property
    def _tested(self) -> Array:
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def _tested_by_person(self) -> tuple[Mask, Array]:
        """Answers and weights, with a person's rows of one answer as one row: they may be mere copies."""
        rows = self._tested
        weights = np.bincount(2 * self.people[rows] + self.truth[rows], self.weights[rows])
        used = np.flatnonzero(weights)
        return used % 2 == 1, weights[used]


def smaller_side(truth: Mask, people: Array) -> int:
    """The people with a yes or those with a no, whichever are fewer."""
    return min(int(np.count_nonzero(np.bincount(people[side]))) for side in (truth, ~truth))
