"""Which tables there are and how they are linked, from the options and from what a database declares."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from auditor.errors import InputError
from auditor.reading.formats.database import Database, ForeignKey
from auditor.settings import Settings
from auditor.table.links import MAIN, qualified, table_of, whole
from auditor.table.table import Doubt, Notice
from auditor.wording import counted, series

MOST_STEPS = 3
_TABLES_NAMED = 5


@dataclass(frozen=True)
class Side:
    """The key columns of one table of a link."""

    table: str
    columns: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(qualified(self.table, column) for column in self.columns)

    def __str__(self) -> str:
        return ",".join(self.names)


Link = tuple[Side, Side]


@dataclass(frozen=True)
class Schema:
    """``sources`` has what to read for each related table. A link's first side is the nearer one."""

    sources: Mapping[str, Any]
    links: Sequence[Link]
    declared: Mapping[frozenset[Side], ForeignKey]
    """The links that the database declares, and therefore matches."""
    given: Collection[frozenset[Side]]
    """Those that --link names."""
    primary_keys: Mapping[str, Sequence[str]]
    left_out: Sequence[str]
    """Tables that --ignore names as a whole."""
    notices: Sequence[Notice]

    def keys(self, table: str) -> tuple[str, ...]:
        return tuple(
            name for link in self.links for side in link if side.table == table for name in side.columns
        )


def schema_of(source: Any, related: Mapping[str, Any], settings: Settings) -> Schema:
    database = source if isinstance(source, Database) else None
    if database is None and settings.main_table is not None and not settings.inherits("main_table"):
        raise InputError("--main-table needs a database: a SQLite file that is not compressed, or a URL.")
    main = database.table(settings.main_table) if database else None
    keys = database.foreign_keys if database else []
    sources = {table: source for table in database.tables if table != main} if database else {}
    sources |= related
    left_out = {table for table in sources if whole(table) in settings.ignore}

    def side(table: str, columns: tuple[str, ...]) -> Side:
        return Side(MAIN if table == main else table, columns)

    given = list(_composed([_parsed(text, sources, main) for text in settings.link]))
    declared = {(side(k.referred_table, k.referred_columns), side(k.table, k.columns)): k for k in keys}
    links = [link for link in (*given, *declared) if left_out.isdisjoint(side.table for side in link)]
    if database:
        links = [
            link for link in links if link not in declared or _is_used(declared[link], database, related)
        ]
    distances = _distances(links, MOST_STEPS)
    if unreached := related.keys() - distances.keys() - left_out:
        name = min(unreached)
        raise InputError(
            f"No --link leads to {name!r} within {MOST_STEPS} steps of the main table. "
            f"Add one, such as --link id={name}.id."
        )
    for name in distances:
        if "/" in name or "[" in name:
            raise InputError(
                f"Rules cannot name a table with / or [. Rename {name!r}, or --ignore '{name}.*'."
            )
    notices: list[Notice] = []
    if database and main:
        unread = sorted(sources.keys() - distances.keys() - left_out)
        notices += _unread(unread, database, main, list(declared), links, settings)
    usable: dict[frozenset[Side], Link] = {}
    for link in links:
        if all(side.table in distances for side in link):
            near, far = sorted(link, key=lambda side: distances[side.table])
            if near.table == far.table:
                notices.append(
                    Notice(f"The link {near}={far} stays in one table, so {far} is a plain column.")
                )
            else:
                usable.setdefault(frozenset(link), (near, far))
    read = {table: sources[table] for table in distances if table != MAIN}
    in_database = [table for table in distances if table not in related]
    return Schema(
        read,
        sorted(usable.values(), key=lambda link: (distances[link[0].table], link[1].table, str(link))),
        {frozenset(link): key for link, key in declared.items() if all(s.table in in_database for s in link)},
        set(map(frozenset, given)),
        {table: database.primary_key(table or main) for table in in_database} if database and main else {},
        sorted(left_out),
        notices,
    )


def _is_used(key: ForeignKey, database: Database, replaced: Collection[str]) -> bool:
    """A key that is NULL in every row links nothing."""
    return key.table in replaced or database.has_rows(key.table, key.columns)


def _unread(
    tables: Sequence[str],
    database: Database,
    main: str,
    declared: Sequence[Link],
    followed: Sequence[Link],
    settings: Settings,
) -> Iterator[Notice]:
    """A table that is not read may hold a proxy, unless the database says that no main row reaches it."""
    if settings.feature:
        wanted = {table_of(name, tables) for name in settings.feature}
        tables = [table for table in tables if table in wanted]
    tied, reached = (_distances(links, len(links)) for links in ([*declared, *followed], followed))
    unused = [table for table in tables if table in tied and table not in reached]
    beside = [
        table for table in tables if table not in tied and database.schema(table) == database.schema(main)
    ]
    views = [table for table in beside if table in database.views]
    unlinked = [table for table in beside if table not in views and database.has_rows(table)]
    unused += [table for table in beside if table not in (*views, *unlinked)]
    if unused:
        yield Notice(f"Not audited, as no main row has a row there: the tables {series(sorted(unused))}.")
    if views:
        yield Notice(f"Not audited, as they only show what tables hold: the views {series(views)}.")
    too_far = [table for table in tables if table in reached]
    for names, why in ((unlinked, "no link leads there"), (too_far, f"over {MOST_STEPS} links lead there")):
        if names:
            listed = series(names) if len(names) <= _TABLES_NAMED else counted(len(names), "table")
            ignore = " ".join(f"--ignore '{whole(name)}'" for name in names)
            yield Doubt(
                text=f"{listed} went unread, as {why}",
                kind="table",
                way_out=f"add a --link, or pass {ignore}",
                asks=True,
            )


def _parsed(text: str, tables: Collection[str], main: str | None) -> Link:
    sides = []
    for part in text.split("="):
        names = [name.strip() for name in part.split(",")]
        table = table_of(names[0], [*tables, *filter(None, [main])])
        columns = tuple(name.removeprefix(qualified(table, "")) for name in names)
        sides.append(Side(MAIN if table == main else table, columns))
    if len(sides) != 2 or len(sides[0].columns) != len(sides[1].columns):
        raise InputError(f"--link takes COL=TABLE.COL, or as many columns on each side, not {text!r}.")
    if sides[0].table == sides[1].table:
        known = f"The related tables are {series(map(repr, tables))}" if tables else "Add one with --related"
        raise InputError(f"--link {text!r} does not name two tables. {known}.")
    first, second = sorted(sides, key=lambda side: side.table)
    return first, second


def _composed(links: Sequence[Link]) -> Iterator[Link]:
    """Links between two tables make one key, unless they share a column, as sender and receiver do."""
    by_tables: dict[tuple[str, str], list[Link]] = {}
    for link in dict.fromkeys(links):
        by_tables.setdefault((link[0].table, link[1].table), []).append(link)
    for tables, parts in by_tables.items():
        if max(Counter(name for link in parts for side in link for name in side.names).values()) > 1:
            yield from parts
        else:
            first, second = (tuple(name for link in parts for name in link[at].columns) for at in (0, 1))
            yield Side(tables[0], first), Side(tables[1], second)


def _distances(links: Sequence[Link], most: int) -> dict[str, int]:
    distances = {MAIN: 0}
    for distance in range(1, most + 1):
        ends = {
            side.table for link in links if any(side.table in distances for side in link) for side in link
        }
        distances |= dict.fromkeys(sorted(ends - distances.keys()), distance)
    return distances
