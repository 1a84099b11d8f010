"""Which tables there are and how they are linked, from the options and from what a database declares."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from auditor.errors import InputError
from auditor.reading.formats.database import connect, is_database
from auditor.settings import Settings
from auditor.table.links import MAIN, qualified, table_of, whole
from auditor.table.table import Notice
from auditor.wording import series

MOST_STEPS = 3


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
    primary_keys: Mapping[str, Sequence[str]]
    left_out: Sequence[str]
    """Tables that --ignore names as a whole."""
    notices: Sequence[Notice]

    def keys(self, table: str) -> tuple[str, ...]:
        return tuple(
            name for link in self.links for side in link if side.table == table for name in side.columns
        )


@dataclass(frozen=True)
class _Declared:
    main: str | None = None
    tables: Sequence[str] = ()
    links: Sequence[Link] = ()
    primary_keys: Mapping[str, Sequence[str]] = field(default_factory=dict)
    empty: Sequence[str] = ()


def schema_of(source: Any, settings: Settings) -> Schema:
    declared = _declared(source, settings)
    related = {entry.name: entry.source for entry in settings.related}
    if len(related) < len(settings.related):
        raise InputError("Two --related tables have the same name. Give each its own.")
    sources = dict.fromkeys(declared.tables, source) | related
    given = _composed([_parsed(text, sources, declared.main) for text in settings.link])
    left_out = {table for table in sources if whole(table) in settings.ignore}
    links = [link for link in (*given, *declared.links) if left_out.isdisjoint(side.table for side in link)]
    distances = _distances(links)
    for name in sorted(related.keys() - distances.keys() - left_out):
        raise InputError(
            f"No --link leads to {name!r} within {MOST_STEPS} steps of the main table. "
            f"Add one, such as --link id={name}.id."
        )
    for name in distances:
        if "/" in name or "[" in name:
            raise InputError(
                f"Rules cannot name a table with / or [. Rename {name!r}, or --ignore '{name}.*'."
            )
    notices = []
    if unread := sorted(sources.keys() - distances.keys() - left_out):
        notices.append(
            Notice(f"Not audited, as no {MOST_STEPS} links lead there: the tables {series(unread)}.")
        )
    if declared.empty:
        notices.append(Notice(f"Not audited, as they have no rows: the tables {series(declared.empty)}."))
    usable: dict[frozenset[Side], Link] = {}
    for link in links:
        if link[0].table == link[1].table:
            notices.append(Notice(f"The link {link[0]}={link[1]} stays in one table, and is not followed."))
        elif all(side.table in distances for side in link):
            near, far = sorted(link, key=lambda side: distances[side.table])
            usable.setdefault(frozenset(link), (near, far))
    ordered = sorted(usable.values(), key=lambda link: (distances[link[0].table], link[1].table, str(link)))
    read = {table: sources[table] for table in distances if table != MAIN}
    return Schema(read, ordered, declared.primary_keys, sorted(left_out), notices)


def _declared(source: Any, settings: Settings) -> _Declared:
    if not is_database(source):
        if settings.main_table is not None and not settings.inherits("main_table"):
            raise InputError("--main-table needs a database: a SQLite file that is not compressed, or a URL.")
        return _Declared()
    with connect(source) as database:
        main = database.table(settings.main_table)
        keys = list(database.foreign_keys())
        linked = {table for key in keys for table in (key.table, key.referred_table)} - {main}
        empty = [
            table
            for table in sorted(linked)
            if whole(table) not in settings.ignore and database.is_empty(table)
        ]
        names = {table: MAIN if table == main else table for table in database.tables if table not in empty}
        links = [
            (Side(names[key.referred_table], key.referred_columns), Side(names[key.table], key.columns))
            for key in keys
            if key.table in names and key.referred_table in names
        ]
        primary_keys = {names[table]: database.primary_key(table) for table in names}
    return _Declared(main, [table for table in names.values() if table != MAIN], links, primary_keys, empty)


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
    for tables, own in by_tables.items():
        if max(Counter(name for link in own for side in link for name in side.names).values()) > 1:
            yield from own
        else:
            first, second = (tuple(name for link in own for name in link[at].columns) for at in (0, 1))
            yield Side(tables[0], first), Side(tables[1], second)


def _distances(links: Sequence[Link]) -> dict[str, int]:
    distances = {MAIN: 0}
    for distance in range(1, MOST_STEPS + 1):
        ends = {side.table for link in links if any(own.table in distances for own in link) for side in link}
        distances |= dict.fromkeys(sorted(ends - distances.keys()), distance)
    return distances
