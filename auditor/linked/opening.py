"""The main table together with the tables that hang on it."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.linked.keys import Match, doubts_of_orphans, doubts_of_spelling, is_named_like_an_id, paths_along
from auditor.linked.lookups import lookups_among, with_lookups
from auditor.linked.schema import Link, Schema, Side, schema_of
from auditor.reading.formats.database import connect, is_database
from auditor.reading.read import read_table
from auditor.reading.source import open_dataset
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.settings.reading import LAYOUT
from auditor.table.dataset import Dataset, concatenate
from auditor.table.links import MAIN, qualified, table_of, whole
from auditor.table.table import (
    NEVER_REPEATS,
    RARE,
    ColumnInfo,
    Doubt,
    Linked,
    Notice,
    Table,
    TableInfo,
    find,
    resolve,
)

_BY_COLUMN = ("ignore", "categorical", "numeric")
_OF_THE_MAIN_FILE = (*LAYOUT, "protected", "chunk_rows")


def open_linked(source: Any, settings: Settings, run: Run) -> Dataset:
    """``open_dataset``, with the related tables if there are any. The caller closes the result."""
    with ExitStack() as on_error:
        with ExitStack() as connections:
            source, *sources = _connected([source, *(one.source for one in settings.related)], connections)
            related = dict(zip((entry.name for entry in settings.related), sources, strict=True))
            if len(related) < len(sources):
                raise InputError("Two --related tables have the same name. Give each its own.")
            schema = schema_of(source, related, settings)
            dataset = open_dataset(source, _settings_for(MAIN, schema, settings), run)
            on_error.callback(dataset.close)
            unread = tuple(
                ColumnInfo(whole(name), "number", None, 0, "not read", table=name) for name in schema.left_out
            )
            info = replace(dataset.info, related=unread, notices=(*dataset.info.notices, *schema.notices))
            dataset = replace(dataset, info=info)
            if schema.links:
                dataset = _with_related(dataset, source, schema, settings, run)
        on_error.pop_all()
    return dataset


def _connected(sources: Sequence[Any], connections: ExitStack) -> list[Any]:
    """Each database is opened once, so that all of its tables are read in one state."""
    names = [str(source) if is_database(source) else None for source in sources]
    opened = {name: connections.enter_context(connect(name)) for name in dict.fromkeys(filter(None, names))}
    return [opened[name] if name else source for name, source in zip(names, sources, strict=True)]


def _settings_for(table: str, schema: Schema, settings: Settings) -> Settings:
    """What was said of this table's columns, under its own names for them."""
    tables, prefix = [*schema.sources, *schema.left_out], qualified(table, "")

    def own(entries: Sequence[str]) -> tuple[str, ...]:
        return tuple(entry.removeprefix(prefix) for entry in entries if table_of(entry, tables) == table)

    changes: dict[str, Any] = {name: own(getattr(settings, name)) for name in (*_BY_COLUMN, "missing")}
    if table != MAIN:
        changes["missing"] += tuple(entry for entry in settings.missing if "=" not in entry)
        changes |= {name: settings.declared()[name].default for name in _OF_THE_MAIN_FILE}
        changes["main_table"] = table
    return replace(settings, **changes, keys=schema.keys(table))


def _with_related(dataset: Dataset, source: Any, schema: Schema, settings: Settings, run: Run) -> Dataset:
    tables, infos = {}, {MAIN: dataset.info}
    for done, name in enumerate(schema.sources):
        run.report("Reading the related tables", done, len(schema.sources))
        tables[name], infos[name] = _read(name, schema, settings)
        run.check()
    columns = [column for info in infos.values() for column in info.columns]
    names = [column.name for column in columns]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{twice!r} would name two columns. Give the related table another name.")
    links = {(_resolved(near, infos), _resolved(far, infos)): (near, far) for near, far in schema.links}
    main_keys = {name for link in links if link[0].table == MAIN for name in link[0].names}
    main = dataset.parts.reduce(lambda part: part.select(main_keys), run, "Reading the keys", concatenate)
    every_table = {MAIN: main, **tables}
    matches, notices = [], [notice for info in infos.values() for notice in info.notices]
    for link, as_named in links.items():
        near, far = (every_table[side.table] for side in link)
        if key := schema.declared.get(frozenset(as_named)):
            parents, children = source.matched(key)
            towards_parent = link[1].table == key.referred_table
            match = Match.of_numbers(link, *((children, parents) if towards_parent else (parents, children)))
            if frozenset(as_named) in schema.given:
                match = replace(match, orphans=(0, 0))
            notices += doubts_of_orphans(match)
        else:
            match = Match.of(link, near, far, settings)
            notices += doubts_of_spelling(match, near, far, settings)
        matches.append(match)
    _require_own_rows(matches, settings)
    linked = Linked(tables, {path.name: path for path in paths_along(matches)}, np.arange(main.rows))
    lookups = lookups_among(linked, settings)
    linked = replace(linked, lookups=frozenset(lookups))
    keys = _keys(schema, list(links), infos, every_table)
    columns = [_by_main_rows(replace(column, key=column.name in keys), linked) for column in columns]
    notices += _unsearched_words(columns, linked, settings)
    info = replace(
        dataset.info,
        columns=tuple(column for column in columns if not column.table),
        related=(*(column for column in columns if column.table), *dataset.info.related),
        notices=tuple(notice for notice in notices if notice.column not in keys),
        links=tuple(replace(match.info, sha256=infos[match.link[1].table].sha256) for match in matches),
    )

    def attach(part: Table) -> Table:
        return replace(part, linked=linked.take(slice(part.first_row, part.first_row + part.rows)))

    dataset = replace(dataset, info=info, parts=dataset.parts.map(attach), linked=linked)
    codes = {qualified(table, name) for table, its_info in infos.items() for name in its_info.codes}
    return with_lookups(dataset, lookups, codes, settings, run)


def _read(name: str, schema: Schema, settings: Settings) -> tuple[Table, TableInfo]:
    try:
        table, info = read_table(schema.sources[name], _settings_for(name, schema, settings))
    except InputError as error:
        raise InputError(f"In the related table {name!r}: {error}") from None
    columns = [replace(column, name=qualified(name, column.name)) for column in table.columns.values()]
    infos = (
        ColumnInfo(whole(name), "number", table.rows, 0, "the table's rows", table=name),
        *(replace(column, name=qualified(name, column.name), table=name) for column in info.columns),
    )
    notices = tuple(_about(name, notice) for notice in info.notices)
    table = Table({column.name: column for column in columns}, table.rows)
    sha256 = info.sha256 or hashlib.sha256(np.sort(table.row_hashes()).tobytes()).hexdigest()
    return table, replace(info, columns=infos, notices=notices, sha256=sha256)


def _about(table: str, notice: Notice) -> Notice:
    """A related table's notice or doubt, with the name by which options know its column."""
    column = notice.column and qualified(table, notice.column)
    if not isinstance(notice, Doubt):
        return replace(notice, text=f"In {table}: {notice.text}", column=column)
    way_out = notice.way_out
    if notice.column:
        way_out = re.sub(
            rf"(--[\w-]+ ['\"]?)(?={re.escape(notice.column)})", lambda at: f"{at[1]}{table}.", way_out
        )
    return replace(notice, text=f"in {table}, {notice.text}", column=column, way_out=way_out)


def _resolved(side: Side, infos: dict[str, TableInfo]) -> Side:
    known, prefix = [column.name for column in infos[side.table].columns], qualified(side.table, "")
    return Side(side.table, tuple(resolve(name, known).removeprefix(prefix) for name in side.names))


def _keys(
    schema: Schema, links: Sequence[Link], infos: dict[str, TableInfo], tables: Mapping[str, Table]
) -> set[str]:
    """The columns that only number rows, or lead back. A key that many rows share, as a postcode, is none."""
    keys = {name for _, far in links for name in far.names}
    for near, _ in links:
        keys |= {name for name in near.names if tables[near.table][name].counts[:-1].max(initial=0) < 2}
    for table, info in infos.items():
        names = [column.name for column in info.columns]
        # Part of a longer primary key, such as a day or a course, may well say something.
        if len(declared := schema.primary_keys.get(table, ())) == 1:
            keys.add(find(qualified(table, declared[0]), names) or "")
        keys |= {
            column.name for column in info.columns if column.table and _numbers_the_rows(column, info.rows)
        }
    return keys


def _numbers_the_rows(column: ColumnInfo, rows: int) -> bool:
    return column.distinct == rows and is_named_like_an_id(column.name.removeprefix(f"{column.table}."))


def _require_own_rows(matches: Sequence[Match], settings: Settings) -> None:
    """Main rows that share a set of related rows are most likely one person, and no separate evidence."""
    for match in matches:
        near, far = match.link
        if near.table == MAIN and match.repeats(0) and match.repeats(1) and settings.id is None:
            raise InputError(
                f"The key {near} repeats in the main table, and {far} repeats too, so main rows would share "
                "their related rows. Keep one main row for each key or, where a person fills several, "
                f"say whose they are with --id {near.names[0]}."
            )


def _by_main_rows(column: ColumnInfo, linked: Linked) -> ColumnInfo:
    """A value that its table lists once still repeats, if many main rows reach that row."""
    if column.table and column.set_aside == NEVER_REPEATS and linked.main_rows(column.table).max() > 1:
        return replace(column, set_aside=None)
    return column


def _unsearched_words(columns: Sequence[ColumnInfo], linked: Linked, settings: Settings) -> Iterator[Doubt]:
    """Outside lookups a cell is taken whole, which tests nothing where it is free text."""
    names = [column.name for column in columns]
    ignored, features = (
        {find(name, names) for name in given} for given in (settings.ignore, settings.feature)
    )
    by_path = {path.tables[-1] for path in linked.paths.values() if path.name not in linked.lookups}
    for column in columns:
        name, table = column.name, column.table
        if table is None or table not in by_path or column.kind != "text" or column.key:
            continue
        if name in ignored or (features and features.isdisjoint([name, whole(table)])):
            continue
        cells = linked.tables[table][name]
        rows = np.bincount(cells.codes, linked.main_rows(table), len(cells.values) + 1)[:-1]
        untested = sum(rows[at] for at in np.flatnonzero(rows < RARE) if " " in cells.values[at])
        if untested >= RARE and 2 * untested > rows.sum() and settings.derives:
            yield Doubt(
                text=f"the words in {name} were not searched",
                column=name,
                kind="column",
                way_out=f"join that text into a column of the main table, and pass --ignore {name}",
            )
