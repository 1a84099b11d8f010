"""From what the user names to a raw table: which format it is, and whether it is held or streamed."""

import itertools
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.formats.arff import read_arff
from auditor.reading.formats.body import data_rows, to_batch
from auditor.reading.formats.database import connect, is_database
from auditor.reading.formats.delimited import read_delimited
from auditor.reading.formats.feather import read_feather
from auditor.reading.formats.file import DAMAGE, File, digest
from auditor.reading.formats.frames import from_frame
from auditor.reading.formats.header import Layout
from auditor.reading.formats.isolated import read_statistical, read_workbook, statistical_format
from auditor.reading.formats.json_rows import read_json
from auditor.reading.formats.parquet import ParquetDataset, members, plain_table, spool
from auditor.reading.messages import unreadable
from auditor.reading.raw import RawTable, check_width, column_names
from auditor.runtime import Run
from auditor.settings import ReadSettings
from auditor.table.table import Notice

HELD_BYTES = 800 * 2**20
"""A table whose cells take more than this is streamed."""
PART_ROWS, PART_CELLS = 2**20, 24_000_000
"""A part has at most this many of each, and a quarter of that where its size can be chosen."""

_PART_BYTES = 2**28
_COPIED_BYTES = 2**22
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Opener:
    """``scratch`` owns the temporary files. A table on a ``cluster`` is read where it lies."""

    settings: ReadSettings
    run: Run
    scratch: ExitStack
    may_stream: bool = False
    chunk_rows: int | None = None
    cluster: bool = False

    def open(self, source: Any) -> tuple[RawTable, str | None, str | None]:
        """The table, and the name and SHA-256 of its file."""
        if is_database(source):
            return self._database(source)
        if not isinstance(source, str | os.PathLike) and not hasattr(type(source), "read"):
            return self._split(from_frame(source, self.settings)).renamed(self.settings), None, None
        name = _name(source)
        try:
            path = self._path(source)
            name = Path(name).name or name
            file = File(path, name, self.settings)
            try:
                raw = self._parquet(path) if path.is_dir() else self._file(file)
            except (*DAMAGE, UnicodeError) as error:
                raise file.damaged(error) from error
            return raw, name, digest(path, members(path), self.run)
        except (OSError, pa.ArrowException) as error:
            raise unreadable(name, error) from error

    def _database(self, source: Any) -> tuple[RawTable, str, str | None]:
        if self.cluster:
            raise InputError(
                "--scheduler needs Parquet, which the workers can read in parts. Export the table."
            )
        with connect(source) as database:
            table = database.table(self.settings.main_table)
            columns = database.columns(table)
            check_width(len(columns), self.settings)
            raw = self._gathered(list(columns), self._timed(database.batches(table), lambda _: (0, 1)), [])
            sha256 = database.sha256(self.run)
        return replace(raw, declared=list(columns.values())).renamed(self.settings), database.name, sha256

    def _path(self, source: Any) -> Path:
        """A pipe or a stream can be read once only, so it is copied."""
        if source == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file.")
            return self._copy(getattr(sys.stdin, "buffer", sys.stdin))
        if not isinstance(source, str | os.PathLike):
            return self._copy(source)
        path = Path(source).expanduser().absolute()
        path.stat()
        if not path.is_fifo() and not path.is_char_device():
            return path
        with path.open("rb") as pipe:
            return self._copy(pipe)

    def _temporary(self) -> Path:
        return Path(self.scratch.enter_context(tempfile.TemporaryDirectory(prefix="auditor-"))) / "table"

    def _copy(self, stream: Any, packed: File | None = None) -> Path:
        path = self._temporary()
        with path.open("wb") as copy:
            while data := stream.read(_COPIED_BYTES):
                if copy.tell():
                    self.run.check()
                copy.write(data.encode() if isinstance(data, str) else data)
                if packed:
                    packed.check_unpacked(streamed=False)
        return path

    def _unpacked(self, file: File) -> File:
        if not file.packed:
            return file
        with file.binary() as stream:
            return File(self._copy(stream, file), file.name, self.settings, origin=file)

    def _file(self, file: File) -> RawTable:
        start = file.read(64)
        if start.startswith(b"PAR1\x15") or file.suffix == ".parquet":
            return self._parquet(self._unpacked(file).path)
        if self.cluster:
            raise InputError(
                "--scheduler needs Parquet, which the workers can read in parts. Convert the file."
            )
        if start.startswith(_WORKBOOKS):
            layout, batches, declared = read_workbook(self._unpacked(file), self.run)
            return replace(self._rows(file, layout, batches, []), declared=declared)
        if read := _whole_reader(start, file.suffix):
            return self._split(read(self._unpacked(file), self.run)).renamed(self.settings)
        notices: list[Notice] = []
        if file.encoding == "cp1252" and not self.settings.encoding:
            notices.append(
                Notice("The file is read as Windows-1252. If letters look wrong, pass --encoding.")
            )
        return self._rows(file, *read_delimited(file, notices), notices)

    def _part_rows(self, columns: int) -> int:
        return self.chunk_rows or min(PART_ROWS, PART_CELLS // max(1, columns))

    def _spool(self, raw: RawTable, batches: Iterator[pa.Table]) -> RawTable:
        """``raw`` with these batches for its rows, streamed from a temporary file."""
        rows = self.chunk_rows or self._part_rows(len(raw.names)) // 4
        copy = spool(batches, self._temporary(), rows, _PART_BYTES)
        return replace(raw, types=copy.schema.types, parts=copy.parts(1), streamed=True)

    def _split(self, raw: RawTable) -> RawTable:
        """Honour --chunk-rows for a table that is in memory already."""
        if not self.chunk_rows or not raw.parts[0].rows:
            return raw
        return self._spool(raw, iter([plain_table(map(raw.parts[0].read, range(len(raw.names))))]))

    def _rows(
        self, file: File, layout: Layout, source: Iterator[pa.Table], notices: list[Notice]
    ) -> RawTable:
        """``notices`` grows while the rows are read."""
        notices += layout.notices
        batches = data_rows(self._timed(source, lambda _: file.progress()), layout, notices)
        return self._gathered(layout.labels, batches, notices)

    def _gathered(
        self, labels: Sequence[str], batches: Iterator[pa.Table], notices: list[Notice]
    ) -> RawTable:
        """Batches of text, held or, once they prove too many, streamed."""
        held, size = [to_batch([], len(labels))], 0
        for batch in batches:
            held.append(batch)
            size += batch.nbytes
            if self.chunk_rows or (self.may_stream and size > HELD_BYTES):
                empty = RawTable.held(labels, held[0].columns)
                raw = self._spool(empty, itertools.chain((held.pop(0) for _ in range(len(held))), batches))
                return replace(raw, notices=(*notices, *raw.notices))
        return RawTable.held(labels, pa.concat_tables(held).columns, notices)

    def _timed(
        self, batches: Iterator[pa.Table], progress: Callable[[int], tuple[int, int]]
    ) -> Iterator[pa.Table]:
        """A table of one batch is read whatever the time, so that the search can say what it finished."""
        rows = 0
        for at, batch in enumerate(batches):
            if at:
                self.run.check()
                self.run.report("Reading the file", *progress(rows))
            rows += len(batch)
            yield batch

    def _parquet(self, path: Path) -> RawTable:
        data = ParquetDataset.open(path, self.settings)
        check_width(len(data.schema), self.settings)
        names, notices = column_names(data.schema.names)
        declared = list(map(data.declared, data.schema.names))
        raw = RawTable(names, data.schema.types, data.parts(data.rows), declared, tuple(notices))
        raw = raw.renamed(self.settings)
        size = max(sum(file.unpacked_bytes for file in data.files), 12 * data.rows * len(names))
        if not data.rows or not (self.chunk_rows or self.cluster or (size > HELD_BYTES and self.may_stream)):
            return raw
        limit = self._part_rows(len(names))
        parts = data.parts(self.chunk_rows or limit // 4)
        if self.cluster or all(part.rows <= limit for part in parts):
            return replace(raw, parts=parts, streamed=True)
        # A row group can only be read from its start, so oversized ones are cut up once.
        batches = itertools.chain.from_iterable(part.batches(limit // 16 + 1024) for part in parts)
        return self._spool(raw, self._timed(batches, lambda rows: (rows, data.rows)))


def _name(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else str(source)
    return str(getattr(source, "name", "the stream"))


def _whole_reader(start: bytes, suffix: str) -> Callable[[File, Run], RawTable] | None:
    """The reader of a file that starts so, if it is of a format that names its columns and is read whole."""
    if start.startswith((b"ARROW1", b"FEA1\0")):
        return read_feather
    if statistical_format(start, suffix):
        return read_statistical
    if suffix == ".arff" or start.lower().startswith(b"@relation"):
        return read_arff
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(rb'\[?\s*\{\s*"', start):
        return read_json
    return None
