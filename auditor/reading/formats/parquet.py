"""A Parquet file or dataset folder as parts of row groups, read a column at a time."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from auditor.errors import InputError
from auditor.reading.cells import TEXT, Arrow, native_kind, stringify
from auditor.reading.formats.frames import is_index
from auditor.reading.messages import unreadable

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True, eq=False)
class RowGroups:
    """Neighbouring row groups of one file. ``keys`` are the columns that its folders' names hold."""

    path: Path
    groups: range
    rows: int
    schema: pa.Schema
    keys: dict[str, str]

    def read(self, position: int) -> Arrow:
        field = self.schema.field(position)
        try:
            footer, names = _footer(self.path)
            if field.name not in names:
                return self._constant(field, self.rows)
            # A dictionary page spares hashing every cell.
            words = [field.name] if names[field.name] in (TEXT, pa.large_string()) else None
            with pq.ParquetFile(self.path, metadata=footer, read_dictionary=words) as file:
                return _cast(
                    file.read_row_groups(self.groups, [field.name], use_threads=False)[field.name], field
                )
        except (OSError, pa.ArrowException) as error:
            raise unreadable(self.path.name, error) from error

    def batches(self, rows: int) -> Iterator[pa.Table]:
        """All columns, a few rows at a time, however large the row groups are."""
        with pq.ParquetFile(self.path, buffer_size=1 << 16, pre_buffer=False) as file:
            for batch in file.iter_batches(rows, self.groups, use_threads=False):
                names = set(batch.schema.names)
                columns = [
                    _cast(batch[field.name], field)
                    if field.name in names
                    else self._constant(field, len(batch))
                    for field in self.schema
                ]
                yield plain_table(columns)

    def _constant(self, field: pa.Field, rows: int) -> Arrow:
        value = self.keys.get(field.name)
        return pa.nulls(rows, field.type) if value is None else pa.repeat(pa.scalar(value, TEXT), rows)


def _cast(array: Arrow, field: pa.Field) -> Arrow:
    return array if native_kind(field.type) == "text" else array.cast(field.type, safe=False)


def plain_table(columns: Iterable[Arrow]) -> pa.Table:
    """Numbered columns with one type for all text, so that batches from anywhere share a schema."""
    return pa.table(
        {str(at): stringify(c) if native_kind(c.type) == "text" else c for at, c in enumerate(columns)}
    )


def _footer(path: Path) -> tuple[Any, dict[str, Any]]:
    status = path.stat()
    return _cached_footer(path, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=8)
def _cached_footer(path: Path, *version: int) -> tuple[Any, dict[str, Any]]:
    with pq.ParquetFile(path) as file:
        names = file.schema_arrow.names
        if len(set(names)) < len(names):
            raise InputError(
                f"{path.name} repeats a column name, which Parquet cannot tell apart. Rename one."
            )
        return file.metadata, {field.name: field.type for field in file.schema_arrow}


def members(path: Path) -> list[Path]:
    """The data files of a dataset. As in Spark, names that start with _ or a dot are no data."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part[0] in "_." for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InputError(f"The folder {path.name} holds no Parquet files. Name a file.")
    # part.2 comes before part.10, as it did in the frame that Dask wrote.
    return sorted(files, key=lambda file: (file.parent, len(file.name), file.name))


@dataclass(frozen=True, eq=False)
class ParquetFiles:
    """``groups`` holds the rows of each row group of each file, and ``size`` their unpacked bytes."""

    root: Path
    schema: pa.Schema
    groups: dict[Path, list[int]]
    size: int

    @classmethod
    def open(cls, root: Path) -> "ParquetFiles":
        schemas, groups, size = [], {}, 0
        for path in members(root):
            try:
                footer, types = _footer(path)
            except (OSError, pa.ArrowException) as error:
                raise unreadable(path.name, error) from error
            types = types | {key: TEXT for key in _keys(root, path) if key not in types}
            schemas.append(pa.schema((name, _stored(t)) for name, t in types.items() if not is_index(name)))
            found = [footer.row_group(at) for at in range(footer.num_row_groups)]
            groups[path] = [group.num_rows for group in found]
            size += sum(group.total_byte_size for group in found)
        try:
            return cls(root, pa.unify_schemas(schemas, promote_options="permissive"), groups, size)
        except pa.ArrowException as error:
            raise InputError(
                f"The files of {root.name} disagree. {error}. Write them with one schema."
            ) from None

    @property
    def rows(self) -> int:
        return sum(map(sum, self.groups.values()))

    def parts(self, rows: int) -> list[RowGroups]:
        """Blocks of at most ``rows`` rows, but never less than a row group."""
        parts = []
        for path, sizes in self.groups.items():
            start, held = 0, 0
            for at, size in enumerate(sizes, 1):
                held += size
                if at == len(sizes) or held + sizes[at] > rows:
                    parts.append(RowGroups(path, range(start, at), held, self.schema, _keys(self.root, path)))
                    start, held = at, 0
        return [part for part in parts if part.rows]


def _stored(type_: Any) -> Any:
    if pa.types.is_null(type_):
        return type_
    if native_kind(type_) == "text":
        return TEXT
    return type_.value_type if pa.types.is_dictionary(type_) else type_


def _keys(root: Path, path: Path) -> dict[str, str]:
    pairs = (part.split("=", 1) for part in path.relative_to(root).parts[:-1] if "=" in part)
    return {unquote(key): "" if value == _NO_PARTITION else unquote(value) for key, value in pairs}


def spool(batches: Iterable[pa.Table], path: Path, rows: int) -> ParquetFiles:
    """Copy batches to a Parquet file in row groups of ``rows``, whose columns can be read singly."""
    batches = iter(batches)
    held = next(batches)
    with pq.ParquetWriter(path, held.schema, compression="lz4", write_statistics=False) as writer:
        for batch in batches:
            held = pa.concat_tables([held, batch])
            full = len(held) - len(held) % rows
            if full:
                writer.write_table(held.slice(0, full), rows)
                held = held.slice(full)
        if len(held):
            writer.write_table(held, rows)
    return ParquetFiles.open(path)
