"""Related tables in memory, and the paths that lead to them from the main table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.errors import InputError
from auditor.table.column import Array, Column
from auditor.table.table import Table
from auditor.wording import series

MAIN = ""
"""Stands for the main table where a table's name is due."""
_PATHS_NAMED = 8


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
        for step, own in zip(self.steps, alive, strict=True):
            living = replace(step, keys=np.where(own, step.keys, step.size))
            positions, reached = living.join(step.source_keys[rows[step.source]] if rows else owners)
            owners = owners[positions]
            rows = {table: earlier[positions] for table, earlier in rows.items()} | {step.table: reached}
        return Join(owners, rows)


@dataclass(frozen=True, eq=False)
class Linked:
    """What hangs on some ``rows`` of the main table, which are given as positions in the whole of it."""

    tables: Mapping[str, Table]
    """Their columns are named as the user names them: ``trans.k_symbol``."""
    paths: Mapping[str, Path]
    """By name, the shortest first."""
    rows: Array
    lookups: frozenset[str] = frozenset()
    """The paths whose last table's columns are columns of the main table."""

    def take(self, rows: Array | slice) -> "Linked":
        return replace(self, rows=self.rows[rows])

    def path(self, name: str) -> Path:
        if name not in self.paths:
            known = [own for own in self.paths if own.endswith(f"/{name}")] or list(self.paths)
            raise InputError(f"No path is called {name!r}. Write {series(known[:_PATHS_NAMED], 'or')}.")
        return self.paths[name]

    def owners(self, path: Path) -> Array:
        """For each of ``rows``, its number among the owners of the path's joined rows."""
        return np.asarray(path.steps[0].source_keys[self.rows])

    def main_rows(self, table: str) -> Array:
        """For each row of a related table, the main rows that reach it along the path that brings most."""
        size = self.tables[table].rows
        reached = np.zeros(size)
        for path in (path for path in self.paths.values() if path.tables[-1] == table):
            by_owner = np.bincount(self.owners(path), minlength=path.owners)
            reached = np.maximum(
                reached, np.bincount(path.join.rows[table], by_owner[path.join.owners], size)
            )
        return reached

    def joined(self, path: Path, column: str) -> Column:
        """A column of one of the path's tables, with a cell for each joined row."""
        table = table_of(column, path.tables)
        return self.tables[table][column].take(path.join.rows[table])


def qualified(table: str, column: str) -> str:
    return column if table == MAIN else f"{table}.{column}"


def whole(table: str) -> str:
    """Stands for a related table itself among columns: to be ignored, dropped, or blamed for its rows."""
    return qualified(table, "*")


def table_of(name: str, tables: Iterable[str]) -> str:
    """The table of a column that is named as in ``trans.amount``. A main column may have a dot of its own."""
    return max((table for table in tables if name.startswith(f"{table}.")), key=len, default=MAIN)
