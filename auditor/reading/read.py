"""A file or a frame to a typed table in memory."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, TypeVar

import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.cells import TEXT, Arrow, Cells, encode, native_kind, stringify
from auditor.reading.census import Census, describe
from auditor.reading.clues import Clues, gather
from auditor.reading.convert import convert
from auditor.reading.decide import Reading, Wishes, decide
from auditor.reading.opening import Opener
from auditor.reading.raw import Held, Raw
from auditor.runtime import Run
from auditor.settings import ReadSettings
from auditor.table.column import Column, Kind
from auditor.table.table import ColumnInfo, Table, TableInfo

T = TypeVar("T")

_THREADED_ROWS = 100_000
_TIMED_CELLS = 5_000_000


def read_table(source: Any, settings: ReadSettings) -> tuple[Table, TableInfo]:
    """Read a path or a frame whole. A frame is never modified, and its rows keep their positions."""
    run = Run.start(None, getattr(settings, "jobs", None), None)
    if is_dask(source):
        source = source.compute()
    with ExitStack() as scratch:
        raw, name, sha256 = Opener(settings, run, scratch).open(source)
        table, info = type_whole(raw, settings, run)
    return table, replace(info, name=name, sha256=sha256)


def is_dask(source: Any) -> bool:
    return hasattr(type(source), "to_delayed") and hasattr(type(source), "columns")


def type_whole(raw: Raw, settings: ReadSettings, run: Run) -> tuple[Table, TableInfo]:
    rows = sum(block.rows for block in raw.blocks)
    check_size(rows, raw)
    wishes = Wishes.of(raw.names, settings)
    cells: dict[int, Cells] = {}

    def each(work: Callable[[int], T], step: str) -> list[T]:
        positions, results = range(len(raw.names)), []
        for result in run.map(work, positions) if rows >= _THREADED_ROWS else map(work, positions):
            results.append(result)
            if rows * len(positions) > _TIMED_CELLS:
                run.check()
                run.report(step, len(results), len(positions))
        return results

    def look(position: int) -> Clues | Kind:
        cells[position] = found = encode(_whole_column(raw, position))
        if found.is_text:
            return gather(found, wishes.missing[raw.names[position]])
        return native_kind(raw.types[position])

    def finish(position: int) -> tuple[Reading, ColumnInfo, Column]:
        reading, found = readings[position], cells.pop(position)
        if reading.kind == "text":
            found = found.as_text()
            reading, info = describe(reading, Census.of_text(found, reading), rows, settings.keep_case)
            return reading, info, convert(found, reading)
        column = convert(found, reading)
        return *describe(reading, Census.of_ordered(column, streamed=False), rows, settings.keep_case), column

    readings = decide(dict(zip(raw.names, each(look, "Reading"), strict=True)), wishes, has_floats(raw))
    done = each(finish, "Typing")
    table = Table({column.name: column for *_, column in done}, rows)
    return table, account(raw, rows, [(reading, info) for reading, info, _ in done], wishes)


def _whole_column(raw: Raw, position: int) -> Arrow:
    arrays = [block.read(position) for block in raw.blocks]
    if isinstance(raw.blocks[0], Held):
        raw.blocks[0].columns[position] = None  # so that a file's text and its codes are never both held
    if len(arrays) == 1:
        return arrays[0]
    if native_kind(raw.types[position]) == "text" and len({array.type for array in arrays}) > 1:
        return pa.chunked_array([chunk for array in arrays for chunk in _chunks(stringify(array))], TEXT)
    return pa.chunked_array([chunk for array in arrays for chunk in _chunks(array)])


def _chunks(array: Arrow) -> list[Arrow]:
    return list(getattr(array, "chunks", [array]))


def check_size(rows: int, raw: Raw) -> None:
    if not rows or not raw.names:
        raise InputError(
            f"The table has no {'rows' if raw.names else 'columns'}. Check that it was exported whole."
        )


def has_floats(raw: Raw) -> bool:
    return any(map(pa.types.is_floating, raw.types))


def account(raw: Raw, rows: int, columns: Iterable[tuple[Reading, ColumnInfo]], wishes: Wishes) -> TableInfo:
    readings, infos = zip(*columns, strict=True)
    notices = [n for reading in readings if reading.name not in wishes.ignored for n in reading.notices]
    return TableInfo(rows, infos, (*raw.notices, *notices))
