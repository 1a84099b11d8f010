"""The tables and declared keys of a SQL database, through SQLAlchemy. Nothing is ever written."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from auditor.errors import InputError, MissingDependencyError
from auditor.reading.formats.file import digest
from auditor.reading.formats.frames import from_objects
from auditor.reading.raw import Declared
from auditor.runtime import Run
from auditor.settings.links import has_a_stray_at, is_url, without_secrets
from auditor.table.column import Array
from auditor.table.table import find
from auditor.wording import series

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

SQLITE = b"SQLite format 3\0"
_ROWS_AT_ONCE = 20_000
_TABLES_NAMED = 12
_SNAPSHOT = dict.fromkeys(("postgresql", "mysql", "mariadb"), "REPEATABLE READ")
_PLACE_OF_A_ROW = {"sqlite": ("rowid",), "postgresql": ("tableoid", "ctid")}
_PARTITIONS = (
    "SELECT nspname, relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace "
    "WHERE relispartition"
)


@dataclass(frozen=True)
class ForeignKey:
    table: str
    columns: tuple[str, ...]
    referred_table: str
    referred_columns: tuple[str, ...]


def is_database(source: Any) -> bool:
    if is_url(source) or isinstance(source, Database):
        return True
    try:
        path = Path(source).expanduser()
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(SQLITE)) == SQLITE
    except (TypeError, OSError):
        return False


class Database:
    """One committed state of a database. ``name`` is safe to show, and ``file`` is SQLite's.

    A table outside the default schema is called as in ``hr.card``.
    """

    def __init__(self, connection: "Connection", name: str, file: Path | None) -> None:
        from sqlalchemy import inspect

        self.connection, self.name, self.file = connection, name, file
        self.catalogue, self.dialect = inspect(connection), connection.dialect.name
        self.places: dict[str, tuple[str, str | None]] = {}
        """Each table's own name and schema."""
        self.views: set[str] = set()
        self.partitions: set[str] = set()
        self._sha256: str | None = None
        schemas: list[str | None] = [None]
        if self.dialect == "postgresql":
            usual = (self.catalogue.default_schema_name, "information_schema")
            schemas += [schema for schema in self.catalogue.get_schema_names() if schema not in usual]
        for schema in schemas:
            views = self.catalogue.get_view_names(schema)
            if self.dialect == "postgresql":
                views = views + self.catalogue.get_materialized_view_names(schema)
            self.views.update(self._add(view, schema) for view in views)
            for table in self.catalogue.get_table_names(schema):
                self._add(table, schema)
        if self.dialect == "postgresql":
            listed = connection.exec_driver_sql(_PARTITIONS)
            self.partitions = {self._name(table, schema) for schema, table in listed}

    def _name(self, table: str, schema: str | None) -> str:
        return table if schema in (None, self.catalogue.default_schema_name) else f"{schema}.{table}"

    def _add(self, table: str, schema: str | None) -> str:
        name = self._name(table, schema)
        self.places.setdefault(name, (table, schema))
        return name

    @property
    def tables(self) -> list[str]:
        """With the views. A partition's rows are its parent's."""
        return sorted(self.places.keys() - self.partitions)

    def schema(self, table: str) -> str | None:
        return self.places[table][1]

    def table(self, wanted: str | None) -> str:
        """The table that a user means. A database of one table needs no name."""
        at_hand = [table for table in self.tables if self.schema(table) is None]
        if wanted is None and len(at_hand) == 1:
            return at_hand[0]
        if found := wanted and find(wanted, self.places):
            return found
        named = series(map(repr, self.tables[:_TABLES_NAMED])) or "none"
        cause = "Choose a table with --main-table" if wanted is None else f"There is no table {wanted!r}"
        more = ", among others" if len(self.tables) > _TABLES_NAMED else ""
        raise InputError(f"{cause}. {self.name} has {named}{more}.")

    def sha256(self, run: Run) -> str | None:
        """Of SQLite's file, with the log that holds its latest commits."""
        if self.file and not self._sha256:
            log = Path(f"{self.file}-wal")
            if log.exists() and log.stat().st_size:
                self._sha256 = digest(self.file.parent, [self.file, log], run)
            else:
                self._sha256 = digest(self.file, [self.file], run)
        return self._sha256

    def primary_key(self, table: str) -> list[str]:
        if table in self.views:
            return []
        return self.catalogue.get_pk_constraint(*self.places[table])["constrained_columns"]

    def has_rows(self, table: str, filled: Sequence[str] = ()) -> bool:
        """Whether some row has a value in all of these columns. A table that cannot be read may have one."""
        import sqlalchemy as sql

        tests = (_column(name).is_not(None) for name in filled)
        query: Any = sql.select(sql.literal_column("1")).select_from(self._from(table)).where(*tests).limit(1)
        try:
            with self.connection.begin_nested():
                return self.connection.execute(query).first() is not None
        except sql.exc.DBAPIError:
            return True

    @cached_property
    def foreign_keys(self) -> list[ForeignKey]:
        keys = []
        for table in sorted(set(self.tables) - self.views):
            for key in self.catalogue.get_foreign_keys(*self.places[table]):
                if referred := self._referred(key["referred_table"], key["referred_schema"]):
                    theirs = tuple(key["referred_columns"] or self.primary_key(referred))
                    if len(theirs) == len(key["constrained_columns"]):
                        keys.append(ForeignKey(table, tuple(key["constrained_columns"]), referred, theirs))
        return keys

    def _referred(self, table: str, schema: str | None) -> str | None:
        """SQLite keeps a name as it was typed, in any case. PostgreSQL names no schema on the search path."""
        name = self._add(table, schema) if schema else find(table, self.places)
        name = name or next((name for name, place in self.places.items() if place[0] == table), None)
        return None if name in self.partitions else name

    def matched(self, key: ForeignKey) -> tuple[Array, Array]:
        """For the rows of the referred table and of the key's own, a number that equal keys share.

        The database compares them, by its own types and collations. NULL gets 0, and a key that refers to
        no row gets -1.
        """
        import sqlalchemy as sql

        def numbered(table: str, names: Sequence[str], number: Any) -> Any:
            cells = [_column(name) for name in names]
            return sql.select(
                sql.func.row_number().over(order_by=self._order(table)).label("place"),
                sql.case((sql.and_(*(cell.is_not(None) for cell in cells)), number), else_=0).label("number"),
                *(cell.label(f"key{at}") for at, cell in enumerate(cells)),
            ).select_from(self._from(table))

        def by_row(query: Any) -> Array:
            with self.connection.execute(query, execution_options={"yield_per": _ROWS_AT_ONCE}) as result:
                pairs = np.fromiter(map(tuple, result), (np.int64, 2))
            numbers = np.zeros(pairs[:, 0].max(initial=0), np.int64)
            numbers[pairs[:, 0] - 1] = pairs[:, 1]
            return numbers

        rank = sql.func.dense_rank().over(order_by=list(map(_column, key.referred_columns)))
        parent = numbered(key.referred_table, key.referred_columns, rank).subquery("parent")
        child = numbered(key.table, key.columns, -1).subquery("child")
        # With the plus, SQLite converts the child's cell to the parent's type, as it does for a foreign key.
        plus = "+" if self.dialect == "sqlite" else ""
        equal = " AND ".join(f"parent.key{at} = {plus}child.key{at}" for at in range(len(key.columns)))
        joined = sql.select(child.c.place, sql.func.coalesce(parent.c.number, child.c.number))
        return (
            by_row(sql.select(parent.c.place, parent.c.number)),
            by_row(joined.select_from(child.outerjoin(parent, sql.text(equal)))),
        )

    def _types(self, table: str) -> dict[str, Any]:
        return {column["name"]: column["type"] for column in self.catalogue.get_columns(*self.places[table])}

    def columns(self, table: str) -> dict[str, Declared]:
        """A declared key of text stays text, so that 1.1 and 1.10 are two values."""
        from sqlalchemy import String

        keys = {name for key in self.foreign_keys if key.table == table for name in key.columns}
        return {
            name: Declared(categories=name in keys) if isinstance(type_, String) else Declared("point")
            for name, type_ in self._types(table).items()
        }

    def batches(self, table: str) -> Iterator[pa.Table]:
        """The cells as text, since SQLite lets any column hold anything."""
        import sqlalchemy as sql

        def cell(name: str, type_: Any) -> Any:
            if self.dialect == "postgresql" and isinstance(type_, sql.Date | sql.DateTime):
                # Python has no date for infinity. JSON has the ISO form, whatever the server's DateStyle.
                return sql.func.to_json(_column(name)).op("#>>")(sql.literal_column("'{}'"))
            return _column(name)

        cells = [cell(name, type_) for name, type_ in self._types(table).items()]
        query = sql.select(*cells).select_from(self._from(table)).order_by(*self._order(table))
        with self.connection.execute(query, execution_options={"yield_per": _ROWS_AT_ONCE}) as result:
            for rows in result.partitions():
                yield pa.table(
                    list(map(from_objects, zip(*rows, strict=True))), list(map(str, range(len(cells))))
                )

    def _from(self, table: str) -> Any:
        import sqlalchemy as sql

        name, schema = self.places[table]
        return sql.table(sql.quoted_name(name, True), schema=schema and sql.quoted_name(schema, True))

    def _order(self, table: str) -> list[Any]:
        """Every query must give a table's rows in one order. A view is read once only."""
        if table in self.views:
            return []
        names = self.primary_key(table) or _PLACE_OF_A_ROW.get(self.dialect) or self._types(table)
        return list(map(_column, names))


def _column(name: str) -> Any:
    import sqlalchemy as sql

    return sql.column(sql.quoted_name(name, True))


@contextmanager
def connect(source: str | os.PathLike[str] | Database) -> Iterator[Database]:
    """Errors are raised without their cause, whose text or arguments could hold the password."""
    if isinstance(source, Database):
        yield source
        return
    try:
        import sqlalchemy as sql
    except ImportError:
        raise MissingDependencyError("Databases need SQLAlchemy: pip install 'proxy-auditor[sql]'") from None

    url, file = _read_only_url(source)
    name = without_secrets(str(source)) if is_url(source) else Path(source).name
    try:
        engine = sql.create_engine(
            url, poolclass=sql.NullPool, execution_options={"postgresql_readonly": True}
        )
    except ImportError as error:
        raise MissingDependencyError(f"Install {error.name or 'the driver'} to read {name}.") from None
    except (sql.exc.SQLAlchemyError, ValueError, TypeError) as error:
        raise InputError(f"Cannot read {name}: {_reason(error, url)}.") from None
    try:
        with engine.connect() as connection:
            if file:
                connection.exec_driver_sql("BEGIN")  # Python's driver begins none before a SELECT.
            else:
                level = _SNAPSHOT.get(url.get_backend_name(), "SERIALIZABLE")
                connection.execution_options(isolation_level=level)
            yield Database(connection, name, file)
    except sql.exc.SQLAlchemyError as error:
        raise InputError(f"Cannot read {name}: {_reason(error, url)}.") from None


def _read_only_url(source: str | os.PathLike[str]) -> tuple["URL", Path | None]:
    import sqlalchemy as sql

    try:
        url = sql.make_url(str(source)) if is_url(source) else sql.URL.create("sqlite", database=str(source))
    except (sql.exc.ArgumentError, ValueError):
        raise InputError("The database's URL must look like postgresql://user@host/name.") from None
    if url.get_backend_name() == "sqlite":
        # Opened as usual, SQLite would create a file that is missing.
        path = Path(url.database or "").expanduser().resolve()
        return sql.URL.create("sqlite", database=path.as_uri(), query={"mode": "ro", "uri": "true"}), path
    if has_a_stray_at(str(source)):
        raise InputError(
            "It is unclear where the URL's password ends. In a name or password, write @ as %40."
        )
    return url, None


def _reason(error: Exception, url: "URL") -> str:
    """The driver's own words, unless they hold a secret: blanking it out would show where it stood."""
    text = " ".join(str(getattr(error, "orig", error)).split()).rstrip(".")
    secret = [value for key, value in url.query.items() if _is_secret(key)]
    hidden = [text for value in secret for text in ([value] if isinstance(value, str) else value)]
    return type(error).__name__ if any(word and word in text for word in [url.password, *hidden]) else text


def _is_secret(key: str) -> bool:
    return any(word in key.lower() for word in ("pass", "pwd", "secret", "token", "odbc"))
