"""From what the user names to raw parts: which format it is, and whether it is held or streamed."""

import itertools
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.formats.body import data_rows, to_batch
from auditor.reading.formats.delimited import read_delimited
from auditor.reading.formats.file import DAMAGE, File, digest
from auditor.reading.formats.frames import from_frame
from auditor.reading.formats.header import Layout
from auditor.reading.formats.json_rows import read_json
from auditor.reading.formats.parquet import ParquetFiles, members, plain_table, spool
from auditor.reading.formats.typed import read_arff, read_feather, read_stata
from auditor.reading.formats.workbook import read_workbook
from auditor.reading.messages import unreadable
from auditor.reading.raw import RawTable, check_width, column_names
from auditor.runtime import Run
from auditor.settings import ReadSettings
from auditor.table.table import Notice

HELD_BYTES = 800 * 2**20
"""A table whose cells take more than this is streamed."""
PART_ROWS, PART_CELLS = 2**20, 24_000_000
"""A part has at most this many of each, and a quarter of that where its size can be chosen."""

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
        """The parts, and the name and SHA-256 of their file."""
        if not isinstance(source, str | os.PathLike) and not hasattr(type(source), "read"):
            return self._split(from_frame(source, self.settings)), None, None
        name = "standard input" if source == "-" else "the stream"
        try:
            if isinstance(source, str | os.PathLike) and source != "-":
                name = str(source)
                path = Path(source).expanduser().absolute()
                path.stat()
            else:
                name = name if source == "-" else str(getattr(source, "name", name))
                path = None
            name = Path(name).name or name
            if path is None:
                path = self._copy(_standard_input() if source == "-" else source)
            elif path.is_fifo() or path.is_char_device():
                with path.open("rb") as pipe:
                    path = self._copy(pipe)
            file = File(path, name, self.settings)
            try:
                raw = self._parquet(path) if path.is_dir() else self._file(file)
            except (*DAMAGE, UnicodeError) as error:
                raise file.damaged(error) from error
            return raw, name, digest(path, members(path), self.run)
        except (OSError, pa.ArrowException) as error:
            raise unreadable(name, error) from error

    def _temporary(self) -> Path:
        return Path(self.scratch.enter_context(tempfile.TemporaryDirectory(prefix="auditor-"))) / "table"

    def _copy(self, stream: Any) -> Path:
        """A pipe can be read once only."""
        path = self._temporary()
        text = isinstance(stream.read(0), str)
        with path.open("w", encoding="utf-8", newline="") if text else path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        return path

    def _file(self, file: File) -> RawTable:
        start = file.read(64)
        if start.startswith(b"PAR1\x15") or file.suffix == ".parquet":
            if not file.packed:
                return self._parquet(file.path)
            with file.binary() as stream:
                return self._parquet(self._copy(stream))
        if self.cluster:
            raise InputError(
                "--scheduler needs Parquet, which the workers can read in parts. Convert the file."
            )
        if start.startswith(_WORKBOOKS):
            return self._rows(file, *read_workbook(file))
        if start.startswith((b"ARROW1", b"FEA1\0")):
            return self._split(read_feather(file))
        if file.suffix == ".dta" or start.startswith(b"<stata_dta>"):
            return self._split(read_stata(file))
        if file.suffix == ".arff" or start.lower().startswith(b"@relation"):
            return self._split(read_arff(file))
        if file.suffix in (".json", ".jsonl", ".ndjson") or re.match(rb'\[?\s*\{\s*"', start):
            return self._split(read_json(file))
        raw = self._rows(file, *read_delimited(file))
        if file.encoding == "cp1252" and not self.settings.encoding:
            notice = Notice("The file is read as Windows-1252. If letters look wrong, pass --encoding.")
            return replace(raw, notices=(notice, *raw.notices))
        return raw

    def _part_rows(self, columns: int) -> int:
        return self.chunk_rows or min(PART_ROWS, PART_CELLS // max(1, columns))

    def _spool(self, batches: Iterator[pa.Table], names: list[str]) -> RawTable:
        rows = self.chunk_rows or self._part_rows(len(names)) // 4
        copy = spool(batches, self._temporary(), rows)
        return RawTable(names, copy.schema.types, copy.parts(rows), streamed=True)

    def _split(self, raw: RawTable) -> RawTable:
        """Honour --chunk-rows for a table that is in memory already."""
        if not self.chunk_rows or not raw.parts[0].rows:
            return raw
        table = plain_table(map(raw.parts[0].read, range(len(raw.names))))
        return replace(self._spool(iter([table]), raw.names), notices=raw.notices)

    def _rows(self, file: File, layout: Layout, source: Iterator[pa.Table]) -> RawTable:
        notices = list(layout.notices)
        batches = self._timed(data_rows(source, layout, notices), lambda _: file.progress())
        held, size = [], 0
        for batch in batches:
            held.append(batch)
            size += batch.nbytes
            if self.chunk_rows or (self.may_stream and size > HELD_BYTES):
                names, renamed = column_names(layout.labels)
                raw = self._spool(itertools.chain((held.pop(0) for _ in range(len(held))), batches), names)
                return replace(raw, notices=(*notices, *renamed))
        return RawTable.held(
            layout.labels, pa.concat_tables(held or [to_batch([], len(layout.labels))]).columns, notices
        )

    def _timed(
        self, batches: Iterator[pa.Table], progress: Callable[[int], tuple[int, int]]
    ) -> Iterator[pa.Table]:
        """A table of one batch is read whatever the time, so that the search can say what it finished."""
        rows = 0
        for batch in batches:
            if rows:
                self.run.check()
                self.run.report("Reading the file", *progress(rows))
            rows += len(batch)
            yield batch

    def _parquet(self, path: Path) -> RawTable:
        data = ParquetFiles.open(path)
        check_width(len(data.schema), self.settings)
        names, notices = column_names(data.schema.names)
        large = max(data.size, 12 * data.rows * len(names)) > HELD_BYTES
        if not data.rows or not (self.chunk_rows or self.cluster or (large and self.may_stream)):
            return RawTable(names, data.schema.types, data.parts(data.rows), tuple(notices))
        limit = self._part_rows(len(names))
        parts = data.parts(self.chunk_rows or limit // 4)
        if self.cluster or all(part.rows <= limit for part in parts):
            return RawTable(names, data.schema.types, parts, tuple(notices), streamed=True)
        # A row group can only be read from its start, so oversized ones are cut up once.
        batches = itertools.chain.from_iterable(part.batches(limit // 16 + 1024) for part in parts)
        copy = self._spool(self._timed(batches, lambda rows: (rows, data.rows)), names)
        return replace(copy, notices=tuple(notices))


def _standard_input() -> Any:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file.")
    return getattr(sys.stdin, "buffer", sys.stdin)
