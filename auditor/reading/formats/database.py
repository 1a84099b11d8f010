"""The tables and declared keys of a SQL database, through SQLAlchemy. Nothing is ever written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from auditor.errors import InputError, MissingDependencyError
from auditor.reading.formats.frames import from_objects
from auditor.reading.raw import Declared
from auditor.settings.links import has_a_stray_at, is_url, without_secrets
from auditor.table.table import find
from auditor.wording import series

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

SQLITE = b"SQLite format 3\0"
_ROWS_AT_ONCE = 20_000
_TABLES_NAMED = 12


@dataclass(frozen=True)
class ForeignKey:
    table: str
    columns: tuple[str, ...]
    referred_table: str
    referred_columns: tuple[str, ...]


def is_database(source: Any) -> bool:
    if is_url(source):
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
    """``name`` is safe to show. Only the connection's default schema is read."""

    def __init__(self, connection: "Connection", name: str) -> None:
        from sqlalchemy import inspect

        self.connection, self.name, self.catalogue = connection, name, inspect(connection)
        self.tables = sorted([*self.catalogue.get_table_names(), *self.catalogue.get_view_names()])

    def table(self, wanted: str | None) -> str:
        """The table that a user means. A database of one table needs no name."""
        if wanted is None and len(self.tables) == 1:
            return self.tables[0]
        if found := wanted and find(wanted, self.tables):
            return found
        named = series(map(repr, self.tables[:_TABLES_NAMED])) or "none"
        cause = "Choose a table with --main-table" if wanted is None else f"There is no table {wanted!r}"
        more = ", among others" if len(self.tables) > _TABLES_NAMED else ""
        raise InputError(f"{cause}. {self.name} has {named}{more}.")

    def primary_key(self, table: str) -> list[str]:
        return self.catalogue.get_pk_constraint(table)["constrained_columns"]

    def is_empty(self, table: str) -> bool:
        import sqlalchemy as sql

        query: Any = (
            sql.select(sql.literal_column("1")).select_from(sql.table(sql.quoted_name(table, True))).limit(1)
        )
        return self.connection.execute(query).first() is None

    def foreign_keys(self) -> Iterator[ForeignKey]:
        for table in self.tables:
            for key in self.catalogue.get_foreign_keys(table):
                # SQLite keeps the name as it was typed, in any case, and the table need not exist.
                referred = find(key["referred_table"], self.tables)
                if referred and key["referred_schema"] is None:
                    theirs = key["referred_columns"] or self.primary_key(referred)
                    yield ForeignKey(table, tuple(key["constrained_columns"]), referred, tuple(theirs))

    def columns(self, table: str) -> dict[str, Declared]:
        from sqlalchemy import String

        return {
            column["name"]: Declared() if isinstance(column["type"], String) else Declared(notation="point")
            for column in self.catalogue.get_columns(table)
        }

    def batches(self, table: str) -> Iterator[pa.Table]:
        """The cells as text, since SQLite lets any column hold anything; in the order of the primary key."""
        import sqlalchemy as sql

        def quoted(name: str) -> Any:
            return sql.quoted_name(name, True)

        names = list(self.columns(table))
        source = sql.table(quoted(table), *(sql.column(quoted(name)) for name in names))
        query = sql.select(source).order_by(*(source.c[name] for name in self.primary_key(table)))
        with self.connection.execute(query, execution_options={"yield_per": _ROWS_AT_ONCE}) as result:
            for rows in result.partitions():
                yield pa.table(
                    list(map(from_objects, zip(*rows, strict=True))), list(map(str, range(len(names))))
                )


@contextmanager
def connect(source: str | os.PathLike[str]) -> Iterator[Database]:
    """Errors are raised without their cause, whose text or arguments could hold the password."""
    try:
        import sqlalchemy as sql
    except ImportError:
        raise MissingDependencyError("Databases need SQLAlchemy: pip install 'proxy-auditor[sql]'") from None

    url = _read_only_url(source)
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
            yield Database(connection, name)
    except sql.exc.SQLAlchemyError as error:
        raise InputError(f"Cannot read {name}: {_reason(error, url)}.") from None


def _read_only_url(source: str | os.PathLike[str]) -> "URL":
    import sqlalchemy as sql

    try:
        url = sql.make_url(str(source)) if is_url(source) else sql.URL.create("sqlite", database=str(source))
    except (sql.exc.ArgumentError, ValueError):
        raise InputError("The database's URL must look like postgresql://user@host/name.") from None
    if url.get_backend_name() == "sqlite":
        # Opened as usual, SQLite would create a file that is missing.
        path = Path(url.database or "").expanduser().absolute()
        return sql.URL.create("sqlite", database=path.as_uri(), query={"mode": "ro", "uri": "true"})
    if has_a_stray_at(str(source)):
        raise InputError(
            "It is unclear where the URL's password ends. In a name or password, write @ as %40."
        )
    return url


def _reason(error: Exception, url: "URL") -> str:
    """The driver's own words, unless they hold a secret: blanking it out would show where it stood."""
    text = " ".join(str(getattr(error, "orig", error)).split()).rstrip(".")
    secret = [value for key, value in url.query.items() if _is_secret(key)]
    hidden = [own for value in secret for own in ([value] if isinstance(value, str) else value)]
    return type(error).__name__ if any(own and own in text for own in [url.password, *hidden]) else text


def _is_secret(key: str) -> bool:
    return any(word in key.lower() for word in ("pass", "pwd", "secret", "token", "odbc"))
