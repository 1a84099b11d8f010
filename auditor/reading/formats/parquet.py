"""A Parquet file or dataset folder as parts of row groups, read a column at a time."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from auditor.errors import InputError
from auditor.reading.cells import TEXT, Arrow, native_kind, stringify
from auditor.reading.formats import arrow_types
from auditor.reading.formats.arrow_types import FieldPath
from auditor.reading.messages import blaming
from auditor.reading.raw import Declared
from auditor.settings import ReadSettings

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_VERSIONED = {
    "_delta_log": ("a Delta Lake", "deltalake.DeltaTable(path).to_pyarrow_table()"),
    "metadata/*.metadata.json*": ("an Iceberg", "PyIceberg's table.scan().to_arrow()"),
    ".hoodie": ("a Hudi", "a snapshot query in Spark"),
}
"""What gives such a table away, its name, and how to get its rows."""


@dataclass(frozen=True, eq=False)
class ParquetFile:
    """``fields`` has the path and type of each column, and ``keys`` the columns in the folders' names."""

    path: Path
    fields: dict[str, tuple[FieldPath, Any]]
    keys: dict[str, str]
    group_rows: list[int]
    unpacked_bytes: int

    @classmethod
    def of(cls, root: Path, path: Path, settings: ReadSettings) -> "ParquetFile":
        with blaming(path.name), _open(path) as file:
            columns = [column for column in file.schema_arrow if not arrow_types.is_index(column.name)]
            leaves = [leaf for c in columns for leaf in arrow_types.leaves((c.name,), c.type, settings)]
            groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
        fields = {".".join(leaf[0]): leaf for leaf in leaves}
        if len(fields) < len(leaves):
            raise InputError(
                f"{path.name} repeats a column name, which Parquet cannot tell apart. Rename one."
            )
        rows, size = [group.num_rows for group in groups], sum(group.total_byte_size for group in groups)
        if min(rows, default=0) < 0 or sum(rows) != file.metadata.num_rows:
            raise _damaged(path)
        return cls(path, fields, partition_keys(root, path), rows, size)

    @property
    def schema(self) -> pa.Schema:
        types = {name: _stored(arrow_types.leaf_type(type_)) for name, (_, type_) in self.fields.items()}
        return pa.schema(types | {key: TEXT for key in self.keys if key not in types})

    def order(self, name: str) -> list[str]:
        """An ordered column's categories, which come with its first row."""
        with blaming(self.path.name), _open(self.path) as file:
            first = next(file.iter_batches(1, columns=[name], use_threads=False))
            path = self.fields[name][0]
            return list(arrow_types.declared_by(arrow_types.leaf(first[path[0]], path)).order)


def _open(path: Path, **options: Any) -> pq.ParquetFile:
    arrow_types.register_pandas_types()
    status = path.stat()
    footer = _footer(path, status.st_mtime_ns, status.st_size)
    # Spark's INT96 times would be read as nanoseconds, which wrap around outside 1677 to 2262.
    return pq.ParquetFile(path, metadata=footer, coerce_int96_timestamp_unit="us", **options)


@functools.lru_cache(maxsize=8)
def _footer(path: Path, *version: int) -> Any:
    return pq.read_metadata(path)


def _damaged(path: Path) -> InputError:
    return InputError(f"{path.name} is damaged: its counts of rows disagree. Fetch or export it again.")


def _stored(type_: Any) -> Any:
    """The type in which files are joined."""
    if pa.types.is_null(type_):
        return type_
    if native_kind(type_) == "text":
        return TEXT
    type_ = type_.value_type if pa.types.is_dictionary(type_) else type_
    return pa.timestamp("us", type_.tz) if pa.types.is_timestamp(type_) else type_


@dataclass(frozen=True, eq=False)
class RowGroups:
    """Neighbouring row groups of one file. ``schema`` is that of the whole dataset."""

    file: ParquetFile
    groups: range
    rows: int
    schema: pa.Schema

    def read(self, position: int) -> Arrow:
        field = self.schema.field(position)
        if field.name not in self.file.fields:
            return self._constant(field, self.rows)
        # A dictionary page spares hashing every cell.
        words = [field.name] if self.file.fields[field.name][1] in (TEXT, pa.large_string()) else None
        with blaming(self.file.path.name), _open(self.file.path, read_dictionary=words) as file:
            column = self._column(file.read_row_groups(self.groups, [field.name], use_threads=False), field)
        if len(column) != self.rows:
            raise _damaged(self.file.path)
        return column

    def batches(self, rows: int) -> Iterator[pa.Table]:
        """All columns, a few rows at a time, however large the row groups are."""
        path = self.file.path
        with blaming(path.name), _open(path, buffer_size=1 << 16, pre_buffer=False) as file:
            for batch in file.iter_batches(rows, self.groups, use_threads=False):
                yield plain_table(self._column(batch, field) for field in self.schema)

    def _column(self, stored: Any, field: pa.Field) -> Arrow:
        if field.name not in self.file.fields:
            return self._constant(field, len(stored))
        path = self.file.fields[field.name][0]
        stored[path[0]].validate(full=True)
        column = arrow_types.leaf(stored[path[0]], path)
        if native_kind(field.type) == "text" or column.type == field.type:
            return column
        if pa.types.is_float32(column.type):
            column = column.cast(TEXT)  # so that its 0.1 is the 0.1 of the other files
        try:
            return pc.cast(column, options=pc.CastOptions(field.type, allow_time_truncate=True))
        except pa.ArrowInvalid:
            raise InputError(
                f"{field.name!r} has values in {self.file.path.name} that do not fit {field.type}, the type "
                "that it must share with the other files. Write them with one schema."
            ) from None

    def _constant(self, field: pa.Field, rows: int) -> Arrow:
        value = self.file.keys.get(field.name)
        return pa.nulls(rows, field.type) if value is None else pa.repeat(pa.scalar(value, TEXT), rows)


@dataclass(frozen=True, eq=False)
class ParquetDataset:
    files: list[ParquetFile]
    schema: pa.Schema

    @classmethod
    def open(cls, root: Path, settings: ReadSettings) -> "ParquetDataset":
        files = [ParquetFile.of(root, path, settings) for path in members(root)]
        try:
            return cls(files, pa.unify_schemas([file.schema for file in files], promote_options="permissive"))
        except pa.ArrowException as error:
            raise InputError(
                f"The files of {root.name} disagree. {error}. Write them with one schema."
            ) from None

    @property
    def rows(self) -> int:
        return sum(sum(file.group_rows) for file in self.files)

    def declared(self, name: str) -> Declared:
        types = {f: f.fields[name][1] for f in self.files if name in f.fields and any(f.group_rows)}
        if any(map(arrow_types.is_decimal, types.values())):
            return Declared(notation="point")
        if all(map(arrow_types.has_order, types.values())):
            return Declared(order=arrow_types.common_order([file.order(name) for file in types]))
        return Declared()

    def parts(self, rows: int) -> list[RowGroups]:
        """Parts of at most ``rows`` rows, but never less than a row group."""
        parts = []
        for file in self.files:
            start, held, sizes = 0, 0, file.group_rows
            for at, size in enumerate(sizes, 1):
                held += size
                if at == len(sizes) or held + sizes[at] > rows:
                    parts.append(RowGroups(file, range(start, at), held, self.schema))
                    start, held = at, 0
        return [part for part in parts if part.rows]


def plain_table(columns: Iterable[Arrow]) -> pa.Table:
    """Numbered columns with one type for all text, so that batches from anywhere share a schema."""
    return pa.table(
        {str(at): stringify(c) if native_kind(c.type) == "text" else c for at, c in enumerate(columns)}
    )


def spool(batches: Iterable[pa.Table], path: Path, rows: int, most_bytes: int) -> ParquetDataset:
    """Copy batches to a Parquet file, whose columns can be read singly.

    A row group has ``rows`` rows, or fewer where they take more than ``most_bytes``.
    """
    batches = iter(batches)
    held = next(batches)
    with pq.ParquetWriter(path, held.schema, compression="lz4", write_statistics=False) as writer:
        for batch in batches:
            held = pa.concat_tables([held, batch])
            full = len(held) if held.nbytes > most_bytes else len(held) - len(held) % rows
            if full:
                writer.write_table(held.slice(0, full), rows)
                held = held.slice(full) if full < len(held) else held.schema.empty_table()
        if len(held):
            writer.write_table(held, rows)
    return ParquetDataset.open(path, ReadSettings())


def members(root: Path) -> list[Path]:
    """The data files. A linked folder or file counts, unless it leads to one that is counted already."""
    if not root.is_dir():
        return [root]
    for above in root.resolve().parents:
        _refuse_versioned(above)
    files, seen = [], set()
    waiting, links = [root], list[Path]()
    while waiting or links:
        path = waiting.pop() if waiting else links.pop(0)
        real = path.resolve()
        if real in seen:
            continue
        seen.add(real)
        if path.is_dir():
            _refuse_versioned(path)
            for entry in sorted(filter(_is_data, path.iterdir())):
                (links if entry.is_symlink() else waiting).append(entry)
        elif path.is_file():
            files.append(path)
        elif not path.exists():
            raise InputError(f"{path.relative_to(root)} in {root.name} links to nothing. Mend or remove it.")
    if not files:
        raise InputError(f"The folder {root.name} holds no Parquet files. Name a file.")
    # part.2 comes before part.10, as it did in the frame that Dask wrote.
    return sorted(files, key=lambda file: (file.parent, len(file.name), file.name))


def _is_data(path: Path) -> bool:
    """As in Spark, names that start with a dot or _ are no data, except a partition such as _year=1."""
    return not path.name.startswith(".") and (not path.name.startswith("_") or "=" in path.name)


def _refuse_versioned(folder: Path) -> None:
    for mark, (name, way) in _VERSIONED.items():
        if any(folder.glob(mark)):
            raise InputError(
                f"{folder.name} is {name} table, whose files also hold deleted and replaced rows. Get the "
                f"live rows with {way}, and pass those or save them as Parquet."
            )


def partition_keys(root: Path, path: Path) -> dict[str, str]:
    pairs = (part.split("=", 1) for part in path.relative_to(root).parts[:-1] if "=" in part)
    return {unquote(key): "" if value == _NO_PARTITION else unquote(value) for key, value in pairs}
