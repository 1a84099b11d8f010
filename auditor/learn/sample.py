"""The rows that a model learns from, which of them are held out, and how predictions of those score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.evidence.roles import Roles
from auditor.language.group import Group
from auditor.learn.splits import Fold, deal, folds_of, smaller_side
from auditor.runtime import Run
from auditor.stats import area_under_curve, auc_interval
from auditor.table.column import Array, Mask
from auditor.table.dataset import Dataset, compact
from auditor.table.table import Table

POOL_ROWS, SAMPLE_ROWS = 200_000, 24_000
LEAST_OF_A_CLASS = 15
"""Rows, and under --id people. With fewer, an AUC says next to nothing."""
FOLDS = 3
_ENOUGH_FOR_ONE_FOLD = 1500
"""On the smaller side, which decides how sure an AUC is."""
_TIMES_THE_SMALLER_SIDE, _ALWAYS_DRAWN = 5, 4000


@dataclass(frozen=True)
class Fit:
    """How well a model predicts held-out rows."""

    auc: float
    interval: tuple[float, float]
    accuracy: float


class Sample:
    """Rows with a yes or no, and one seeded split of them, so that all models are compared on the same.

    The last ``spare`` rows only test. A model scores a row far sooner than it learns from one.
    """

    def __init__(
        self,
        table: Table,
        truth: Mask,
        weights: Array | None,
        seed: int,
        people: Array | None = None,
        spare: int = 0,
    ) -> None:
        self.table, self.spare = table, spare
        self.truth = truth
        self.weights = np.ones(table.rows) if weights is None else weights / weights.mean()
        self.seed = seed % 2**32  # scikit-learn takes no larger one
        self.people = np.arange(table.rows) if people is None else people

    @cached_property
    def folds(self) -> list[Fold]:
        """A third of the rows is held out; where yes or no is rare, each third in turn."""
        rows, spare = np.split(np.arange(self.table.rows), [self.table.rows - self.spare])
        count = FOLDS if smaller_side(self.truth, self.people) < _ENOUGH_FOR_ONE_FOLD else 1
        folds = self.split(rows, FOLDS)[:count]
        return [Fold(fold.training, np.append(fold.test, spare[at::count])) for at, fold in enumerate(folds)]

    def split(self, rows: Array, count: int) -> list[Fold]:
        """``count`` folds of these rows, in which each row is tested once."""
        return folds_of(rows, deal(self.people[rows], self.truth[rows], count, self.seed), count)

    def measure(self, chances: Sequence[Array]) -> Fit:
        """``chances`` holds, for each of the folds, those of a yes that its model gave its test rows."""
        # Each fold has its own model, whose chances need not rank well against another's.
        aucs = [
            area_under_curve(self.truth[fold.test], scores, self.weights[fold.test])
            for fold, scores in zip(self.folds, chances, strict=True)
        ]
        auc, tested = float(np.mean(aucs)), np.concatenate([fold.test for fold in self.folds])
        truth, weights = self.truth[tested], self.weights[tested]
        low, high = auc_interval(auc, truth, weights, self.people[tested])
        accuracy = float(np.average((np.concatenate(chances) > 0.5) == truth, weights=weights))
        return Fit(round(auc, 4), (round(low, 4), round(high, 4)), round(accuracy, 4))


class Pool:
    """The seeded rows of a table that every sample is drawn from."""

    def __init__(self, table: Table, roles: Roles, seed: int) -> None:
        self.table, self.roles, self.seed = table, roles, seed
        self.weights, self.people = roles.weight_of_each(table), roles.person_of_each(table)
        # Put in an order that follows from their cells, the same rows get the same draws however they came.
        order = np.argsort(table.row_hashes())
        self._order = order[self.weights[order] > 0]

    @classmethod
    def of(cls, dataset: Dataset, roles: Roles, seed: int, run: Run) -> "Pool":
        return cls(dataset.sample(POOL_ROWS, seed, run), roles, seed)

    @property
    def mirrors(self) -> dict[Group, Group]:
        """The second of two groups is the first seen from the other side, and needs no model of its own."""
        return {t.groups[1]: t.groups[0] for t in self.roles.targets if len(t.groups) == 2}

    def shuffled(self, among: Mask) -> Array:
        """The numbers of these rows in a seeded order, without those of no weight."""
        return np.random.default_rng(self.seed).permutation(self._order[among[self._order]])

    def draw(self, rows: Array, most: int) -> tuple[Array, Array]:
        """At most so many of these shuffled rows, with their weights.

        Everyone gives one row before anyone gives a second, and those drawn weigh as much as all of theirs.
        """
        if self.roles.people is None or len(rows) <= most:
            return rows[:most], self.weights[rows[:most]]
        person = pd.factorize(self.people[rows])[0]
        turn = pd.Series(person).groupby(person).cumcount().to_numpy()
        lot = np.random.default_rng(self.seed).random(person.max() + 1)
        drawn = np.lexsort([lot[person], turn])[:most]
        stands_for = np.bincount(person)[person[drawn]] / np.bincount(person[drawn])[person[drawn]]
        return rows[drawn], self.weights[rows[drawn]] * stands_for

    def of_group(self, group: Group) -> Sample | None:
        """Members and others are drawn apart, so that a small group keeps all its rows."""
        members = group.mask(self.table)
        rows = self.shuffled(group.known(self.table))
        sides = [rows[members[rows]], rows[~members[rows]]]
        # An AUC is only as sure as its smaller side, so more of the larger one would just cost time.
        most = min(SAMPLE_ROWS // 2, max(_ALWAYS_DRAWN, _TIMES_THE_SMALLER_SIDE * min(map(len, sides))))
        drawn, weights = zip(*(self.draw(side, most) for side in sides), strict=True)
        rows = np.concatenate(drawn)
        table = compact(self.table.select(self.roles.candidates).take(rows))
        return self.sample(table, rows, members[rows], np.concatenate(weights))

    def sample(self, table: Table, rows: Array, truth: Mask, weights: Array, spare: int = 0) -> Sample | None:
        """``table`` holds these rows of the pool. None if too few say yes, or no."""
        people = pd.factorize(self.people[rows])[0]
        learning = slice(len(rows) - spare)
        if smaller_side(truth[learning], people[learning]) < LEAST_OF_A_CLASS:
            return None
        return Sample(table, truth, weights, self.seed, people, spare)
