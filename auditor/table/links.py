"""The paths that lead from the main table to related ones, and how their columns are named."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.table.column import Array

MAIN = ""
"""Stands for the main table where a table's name is due."""


@dataclass(frozen=True, eq=False)
class Step:
    """A link, followed from ``source`` to ``table``.

    The keys that both sides have are numbered from 0. A row with any other key, or none, gets ``size``.
    """

    name: str
    """The table's, unless two links lead there from one source."""
    source: str
    table: str
    source_keys: Array
    keys: Array
    size: int
    sound: bool = True
    """False if many rows break the declared key. Having a row, or none, is then no evidence."""

    @cached_property
    def fan_out(self) -> Array:
        """The rows of ``table`` that each key leads to."""
        return np.append(np.bincount(self.keys, minlength=self.size)[: self.size], 0)

    @cached_property
    def _by_key(self) -> Array:
        return np.argsort(self.keys, kind="stable").astype(np.int32)

    def join(self, keys: Array) -> tuple[Array, Array]:
        """For each pair of one of these keys and a row that has it: the key's position, and the row."""
        counts = self.fan_out[keys]
        positions = np.arange(len(keys), dtype=np.int32).repeat(counts)
        shift = self.fan_out.cumsum()[keys] - counts.cumsum()
        return positions, self._by_key[np.arange(len(positions)) + shift[positions]]


@dataclass(frozen=True, eq=False)
class Join:
    """The rows of a path's tables side by side, as SQL's inner join gives them.

    They belong to keys of the first step rather than to main rows, so main rows that share a key share them.
    """

    owners: Array
    rows: Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Path:
    steps: tuple[Step, ...]

    @property
    def name(self) -> str:
        return "/".join(step.name for step in self.steps)

    @property
    def tables(self) -> tuple[str, ...]:
        return tuple(step.table for step in self.steps)

    @property
    def owners(self) -> int:
        """The first step's keys, and one more for the main rows that match nothing."""
        return self.steps[0].size + 1

    @property
    def sound(self) -> bool:
        return all(step.sound for step in self.steps)

    @cached_property
    def rows_by_owner(self) -> Array:
        """The size of the join, counted without making it."""
        below = None
        for step in reversed(self.steps):
            by_key = np.append(np.bincount(step.keys, below, step.size)[: step.size], 0).astype(float)
            below = by_key[step.source_keys]
        return by_key

    @cached_property
    def join(self) -> Join:
        # Rows that lead nowhere are left out at once, so that no step is larger than the whole join.
        alive = [np.ones(len(self.steps[-1].keys), dtype=bool)]
        for step in self.steps[:0:-1]:
            leads_on = np.bincount(step.keys[alive[0]], minlength=step.size + 1) > 0
            alive.insert(0, np.append(leads_on[:-1], False)[step.source_keys])
        owners: Array = np.arange(self.owners, dtype=np.int32)
        rows: dict[str, Array] = {}
        for step, is_alive in zip(self.steps, alive, strict=True):
            living = replace(step, keys=np.where(is_alive, step.keys, step.size))
            positions, reached = living.join(step.source_keys[rows[step.source]] if rows else owners)
            owners = owners[positions]
            rows = {table: earlier[positions] for table, earlier in rows.items()} | {step.table: reached}
        return Join(owners, rows)


def qualified(table: str, column: str) -> str:
    return column if table == MAIN else f"{table}.{column}"


def whole(table: str) -> str:
    """Stands for a related table itself among columns: to be ignored, dropped, or blamed for its rows."""
    return qualified(table, "*")


def table_of(name: str, tables: Iterable[str]) -> str:
    """The table of a column that is named as in ``trans.amount``. A main column may have a dot of its own."""
    return max((table for table in tables if name.startswith(f"{table}.")), key=len, default=MAIN)
