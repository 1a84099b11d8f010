"""Tables in which a main row has one row at most. Their columns are simply more columns of the main table.

So a table that is split into a main table and lookups gives the findings that it gave whole.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, Column, Kind
from auditor.table.dataset import Dataset, compact_column
from auditor.table.derived import with_derived
from auditor.table.links import Path
from auditor.table.table import NEVER_REPEATS, RARE, ColumnInfo, Linked, Table, find


@dataclass(frozen=True, eq=False)
class LookedUp:
    """The derivation of a lookup's column. ``cells`` has a cell for each owner of the path's rows."""

    name: str
    kind: Kind
    sources: tuple[str, ...]
    path: str
    cells: Column
    description: str = "looked up"

    def compute(self, part: Table) -> Column:
        assert part.linked is not None
        return self.cells.take(part.linked.owners(part.linked.path(self.path)))


def lookups_among(linked: Linked, settings: Settings) -> dict[str, str]:
    """For each path that is a lookup, what stands before the names of its columns.

    That is the table's name or, where several paths lead to the table, the path's.
    """
    routes = Counter(path.tables[-1] for path in linked.paths.values())
    prefixes = {}
    for path in (path for path in linked.paths.values() if _is_a_lookup(path, linked)):
        table = path.tables[-1]
        if routes[table] == 1 or path.name == table:
            prefixes[path.name] = table
        elif not settings.feature:  # It lists columns under their tables' names.
            prefixes[path.name] = path.name
    return prefixes


def _is_a_lookup(path: Path, linked: Linked) -> bool:
    """A row that few have, and that they hardly share, is something that they hold: a card, or a loan."""
    if not path.sound or path.rows_by_owner.max() != 1:
        return False
    owners = linked.owners(path)
    reaching = int(path.rows_by_owner[owners].sum())
    return 2 * reaching >= len(owners) or reaching >= 2 * len(np.unique(path.join.rows[path.tables[-1]]))


def with_lookups(
    dataset: Dataset, prefixes: Mapping[str, str], codes: Collection[str], settings: Settings, run: Run
) -> Dataset:
    """A lookup's column is listed both as a main and as a related one. ``codes`` is as in ``TableInfo``."""
    info, linked, without = dataset.info, dataset.linked, dataset.without
    assert linked is not None
    related = {column.name: column for column in info.related}
    added = list(_looked_up(linked, prefixes, related, settings))
    if not added:
        return dataset
    for one in added:
        cells = one.cells.take(linked.owners(linked.path(one.path)))
        related[one.name] = _judged(replace(related[one.sources[0]], name=one.name), cells)
    info = replace(
        info,
        columns=(*info.columns, *(related[one.name] for one in added)),
        related=tuple(related.values()),
        written=info.written | {one.name for one in added if one.cells.written},
        codes=info.codes | {one.name for one in added if one.sources[0] in codes},
    )

    def anew(whole: Dataset, absent: Array) -> Dataset:
        assert without is not None
        return with_lookups(without(whole, absent), prefixes, codes, settings, run)

    return replace(with_derived(dataset, added, run), info=info, without=anew if without else None)


def _looked_up(
    linked: Linked, prefixes: Mapping[str, str], related: Mapping[str, ColumnInfo], settings: Settings
) -> Iterator[LookedUp]:
    ignored = {find(name, related) for name in settings.ignore}
    for path in map(linked.path, prefixes):
        table = path.tables[-1]
        rows = np.full(path.owners, -1)
        rows[path.join.owners] = path.join.rows[table]
        rows[np.bincount(linked.owners(path), minlength=path.owners) == 0] = -1
        for source, column in linked.tables[table].columns.items():
            name = prefixes[path.name] + source.removeprefix(table)
            if not related[source].key and (name == source or source not in ignored):
                cells = compact_column(replace(_at(column, rows), name=name))
                yield LookedUp(name, column.kind, (source,), path.name, cells)


def _at(column: Column, rows: Array) -> Column:
    """The cells of these rows, and a missing one for -1."""
    codes = np.append(column.codes, np.array(len(column.values), column.codes.dtype))[rows]
    return replace(column, codes=codes, written=column.written and _at(column.written, rows))


def _judged(info: ColumnInfo, cells: Column) -> ColumnInfo:
    """By the main rows, as the reader would judge a column of the main table."""
    distinct, missing = len(cells.values), int(cells.counts[-1])
    reason = None
    if not distinct:
        reason = "it has no values"
    elif distinct == 1 and not missing:
        reason = "it has one value only"
    elif cells.kind == "text" and distinct == len(cells.codes) - missing > 1 and missing < RARE:
        reason = NEVER_REPEATS
    return replace(info, distinct=distinct, missing=missing, set_aside=reason)
