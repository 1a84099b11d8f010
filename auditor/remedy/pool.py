"""The rows that models learn from, and how a sample is drawn from them."""

import numpy as np
import pandas as pd

from auditor.evidence.roles import Roles
from auditor.language.group import Group
from auditor.remedy.sample import LEAST_ROWS, Sample, smaller_side
from auditor.table.column import Array, Mask
from auditor.table.dataset import compact
from auditor.table.table import Table

POOL_ROWS = 200_000
"""The seeded rows that every sample is drawn from."""
SAMPLE_ROWS = 24_000
_TIMES_THE_SMALLER_SIDE, _ALWAYS_DRAWN = 5, 4000


class Pool:
    def __init__(self, table: Table, roles: Roles, seed: int) -> None:
        self.table, self.roles, self.seed = table, roles, seed
        weights = roles.weights(table)
        self.weights = np.ones(table.rows) if weights is None else weights
        self.people = np.arange(table.rows) if roles.people is None else roles.people.numbers(table)
        # Put in an order that follows from their cells, the same rows get the same draws however they came.
        order = np.argsort(table.row_hashes())
        self._order = order[self.weights[order] > 0]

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

    def sample(self, table: Table, rows: Array, truth: Mask, weights: Array) -> Sample | None:
        """``table`` holds these rows of the pool. None if too few say yes, or no."""
        people = pd.factorize(self.people[rows])[0]
        if smaller_side(truth, people) < LEAST_ROWS:
            return None
        return Sample(table, truth, weights, self.seed, people)
