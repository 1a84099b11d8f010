"""The main table together with the tables that hang on it."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.reading.read import read_table
from auditor.reading.related.keys import Match, is_named_like_an_id
from auditor.reading.related.paths import paths_along
from auditor.reading.related.schema import Link, Schema, Side, schema_of
from auditor.reading.source import open_dataset
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.dataset import Dataset, concatenate
from auditor.table.links import MAIN, Linked, qualified, table_of, whole
from auditor.table.table import ColumnInfo, Notice, Table, TableInfo, find, resolve
from auditor.wording import percent

_BY_COLUMN = ("ignore", "categorical", "numeric")
_OF_THE_MAIN_FILE = (
    "header",
    "columns",
    "header_row",
    "sheet",
    "separator",
    "quote",
    "protected",
    "chunk_rows",
)
_FEW_MATCH = 0.5


def open_linked(source: Any, settings: Settings, run: Run) -> Dataset:
    """``open_dataset``, with the related tables if there are any. The caller closes the result."""
    schema = schema_of(source, settings)
    dataset = open_dataset(source, _settings_for(MAIN, schema, settings), run)
    with ExitStack() as on_error:
        on_error.callback(dataset.close)
        unread = (
            ColumnInfo(whole(name), "number", None, 0, "not read", table=name) for name in schema.left_out
        )
        info = replace(dataset.info, related=tuple(unread), notices=(*dataset.info.notices, *schema.notices))
        dataset = replace(dataset, info=info)
        if schema.links:
            dataset = _with_related(dataset, schema, settings, run)
        on_error.pop_all()
    return dataset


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


def _with_related(dataset: Dataset, schema: Schema, settings: Settings, run: Run) -> Dataset:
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
    links = [(_resolved(near, infos), _resolved(far, infos)) for near, far in schema.links]
    main_keys = {name for link in links if link[0].table == MAIN for name in link[0].names}
    main = dataset.parts.reduce(lambda part: part.select(main_keys), run, "Reading the keys", concatenate)
    matches = [Match.of(link, tables.get(link[0].table, main), tables[link[1].table]) for link in links]
    _require_own_rows(matches, settings)
    paths = paths_along(matches)
    keys = _keys(schema, links, infos)
    columns = [replace(column, key=column.name in keys) for column in columns]
    info = replace(
        dataset.info,
        columns=tuple(column for column in columns if not column.table),
        related=(*(column for column in columns if column.table), *dataset.info.related),
        notices=(*(notice for own in infos.values() for notice in own.notices), *_unmatched(matches)),
        links=tuple(replace(match.info, sha256=infos[match.link[1].table].sha256) for match in matches),
    )
    linked = Linked(tables, {path.name: path for path in paths}, np.arange(info.rows))

    def attach(part: Table) -> Table:
        return replace(part, linked=linked.take(slice(part.first_row, part.first_row + part.rows)))

    return replace(dataset, info=info, parts=dataset.parts.map(attach), linked=linked)


def _read(name: str, schema: Schema, settings: Settings) -> tuple[Table, TableInfo]:
    try:
        table, info = read_table(schema.sources[name], _settings_for(name, schema, settings))
    except InputError as error:
        raise InputError(f"In the related table {name!r}: {error}") from None
    columns = [replace(column, name=qualified(name, column.name)) for column in table.columns.values()]
    infos = (
        ColumnInfo(whole(name), "number", table.rows, 0, "the table's rows", table=name),
        *(replace(own, name=qualified(name, own.name), table=name) for own in info.columns),
    )
    notices = tuple(
        Notice(f"In {name}: {own.text}", own.column and qualified(name, own.column), own.examples)
        for own in info.notices
    )
    table = Table({column.name: column for column in columns}, table.rows)
    sha256 = info.sha256 or hashlib.sha256(np.sort(table.row_hashes()).tobytes()).hexdigest()
    return table, replace(info, columns=infos, notices=notices, sha256=sha256)


def _resolved(side: Side, infos: dict[str, TableInfo]) -> Side:
    known, prefix = [column.name for column in infos[side.table].columns], qualified(side.table, "")
    return Side(side.table, tuple(resolve(name, known).removeprefix(prefix) for name in side.names))


def _keys(schema: Schema, links: Sequence[Link], infos: dict[str, TableInfo]) -> set[str]:
    """The columns of the links, and those that only number a related table's rows."""
    keys = {name for link in links for side in link for name in side.names}
    for table, info in infos.items():
        names = [column.name for column in info.columns]
        # Part of a longer primary key, such as a day or a course, may well say something.
        if len(declared := schema.primary_keys.get(table, ())) == 1:
            keys.add(find(qualified(table, declared[0]), names) or "")
        keys |= {own.name for own in info.columns if own.table and _numbers_the_rows(own, info.rows)}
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


def _unmatched(matches: Sequence[Match]) -> Iterator[Notice]:
    """Many clients have no loan, and many loans may be of other clients. Both at once suggests a fault."""
    for match in matches:
        shares = [lost / rows for lost, rows in zip(match.info.unmatched, match.info.rows, strict=True)]
        if min(shares) > _FEW_MATCH:
            near, far = match.link
            yield Notice(
                f"{percent(shares[0])} of {near} and {percent(shares[1])} of {far} match nothing on the "
                "other side. Check that both tables write the key alike."
            )
