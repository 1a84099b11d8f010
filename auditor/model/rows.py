"""The rows on which a model is audited, both as the model reads them and as the audit does."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auditor.evidence.roles import Roles, Target
from auditor.outcomes.kinds import Decision
from auditor.table.column import Array, Mask
from auditor.table.table import Table

TRAINING, VALIDATION, TEST = 0, 1, 2
_PARTS = np.array([TRAINING, VALIDATION, TRAINING, TEST])
LEAST_OF_A_CLASS = 15


@dataclass(frozen=True, eq=False)
class Rows:
    """``frame`` and ``table`` hold the same rows. ``labels_in_frame`` gives the frame's name for a column."""

    frame: pd.DataFrame
    labels_in_frame: dict[str, object]
    table: Table
    roles: Roles
    label: Decision | None
    people: Array
    """Each row's person. Without --id every row is one."""
    part: Array
    """Half of the people are for training, and a quarter each for validation and for the test."""

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        names: list[str],
        table: Table,
        roles: Roles,
        label: Decision | None,
        seed: int,
    ) -> "Rows":
        numbers = np.arange(table.rows) if roles.people is None else roles.people.numbers(table)
        distinct, people = np.unique(numbers, return_inverse=True)
        part = _PARTS[np.random.default_rng([seed, 14]).permutation(len(distinct)) % len(_PARTS)][people]
        return cls(frame, dict(zip(names, frame.columns, strict=True)), table, roles, label, people, part)

    def __len__(self) -> int:
        return self.table.rows

    def take(self, rows: Array) -> "Rows":
        """The rows at these positions, or those that a mask selects."""
        frame, table = self.frame.iloc[rows].reset_index(drop=True), self.table.take(rows)
        return Rows(
            frame, self.labels_in_frame, table, self.roles, self.label, self.people[rows], self.part[rows]
        )

    def cells(self, name: str) -> pd.Series:
        return self.frame.iloc[:, list(self.labels_in_frame).index(name)]

    @cached_property
    def weights(self) -> Array:
        weights = self.roles.weights(self.table)
        return np.ones(len(self)) if weights is None else np.asarray(weights / (weights.mean() or 1))

    @cached_property
    def truth(self) -> Array:
        """1 for the favourable label, 0 for another, 2 where there is none."""
        return np.full(len(self), 2) if self.label is None else self.label.labels(self.table).astype(int)

    @property
    def labelled(self) -> Mask:
        return np.asarray(self.truth < 2)

    @property
    def has_both_classes(self) -> bool:
        return bool(np.bincount(self.truth, minlength=2)[:2].min() >= LEAST_OF_A_CLASS)

    @cached_property
    def groups(self) -> dict[str, Array]:
        """For each target, each row's position among its groups."""
        return {target.name: target.labels(self.table) for target in self.roles.targets}


@dataclass(frozen=True)
class Comparison:
    """A group and its reference, by their positions among the target's groups."""

    target: Target
    group: int
    reference: int

    @property
    def names(self) -> dict[str, Any]:
        """As the record's fields."""
        group, reference = (self.target.groups[at].label for at in (self.group, self.reference))
        return {"protected": self.target.name, "group": group, "reference": reference}

    def sides(self, rows: Rows) -> tuple[Mask, Mask]:
        groups, counted = rows.groups[self.target.name], rows.weights > 0
        return (groups == self.group) & counted, (groups == self.reference) & counted
