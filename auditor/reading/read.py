"""A file or a frame to a typed table in memory."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, TypeVar

import pyarrow as pa

from auditor.reading.cells import TEXT, Arrow, native_kind, stringify
from auditor.reading.column_types.convert import convert
from auditor.reading.column_types.decide import Conversion, decide
from auditor.reading.column_types.distinct import DistinctCells, encode
from auditor.reading.column_types.options import ColumnOptions
from auditor.reading.column_types.profile import Profile, needs_profile, profile_of
from auditor.reading.column_types.summary import ValueCounts, describe
from auditor.reading.formats.opening import Opener
from auditor.reading.raw import HeldPart, RawTable
from auditor.runtime import Run
from auditor.settings import ReadSettings
from auditor.table.column import Column
from auditor.table.table import ColumnInfo, Table, TableInfo

T = TypeVar("T")

_THREADED_ROWS = 100_000
_TIMED_CELLS = 5_000_000
_ROWS_OF_OVERHEAD = 10_000
"""Even a short column takes as long as this many rows, so a wide table must keep to the time too."""


def read_table(source: Any, settings: ReadSettings) -> tuple[Table, TableInfo]:
    """Read a path or a frame whole. A frame is never modified, and its rows keep their positions."""
    run = Run.start(settings.timeout, settings.jobs, None)
    if is_dask(source):
        source = source.compute()
    with ExitStack() as scratch:
        raw, name, sha256 = Opener(settings, run, scratch).open(source)
        table, info = type_whole(raw, settings, run)
    return table, replace(info, name=name, sha256=sha256)


def is_dask(source: Any) -> bool:
    return hasattr(type(source), "to_delayed") and hasattr(type(source), "columns")


def type_whole(raw: RawTable, settings: ReadSettings, run: Run) -> tuple[Table, TableInfo]:
    rows = sum(part.rows for part in raw.parts)
    raw.check_size(rows)
    options = ColumnOptions.of(raw, settings)
    cells: dict[int, DistinctCells] = {}

    def each(work: Callable[[int], T], step: str) -> list[T]:
        positions, results = range(len(raw.names)), []
        for result in run.map(work, positions) if rows >= _THREADED_ROWS else map(work, positions):
            results.append(result)
            if (rows + _ROWS_OF_OVERHEAD) * len(positions) > _TIMED_CELLS:
                run.check()
                run.report(step, len(results), len(positions))
        return results

    def look(position: int) -> Profile:
        name, kind = raw.names[position], native_kind(raw.types[position])
        cells[position] = encode(_whole_column(raw, position))
        if needs_profile(name, kind):
            return profile_of(name, cells[position], options.missing[name])
        return Profile(stored_as=kind)

    def finish(position: int) -> tuple[Conversion, ColumnInfo, Column]:
        conversion, found = conversions[position], cells.pop(position)
        if conversion.kind == "text":
            found = found.as_text()
            conversion, info = describe(conversion, ValueCounts.of_text(found, conversion), rows, options)
            return conversion, info, convert(found, conversion)
        column = convert(found, conversion)
        return *describe(conversion, ValueCounts.of_ordered(column, streamed=False), rows, options), column

    conversions = decide(dict(zip(raw.names, each(look, "Reading"), strict=True)), options, raw.has_floats)
    done = each(finish, "Typing")
    table = Table({column.name: column for *_, column in done}, rows)
    return table, table_info(raw, rows, [(conversion, info) for conversion, info, _ in done], options)


def _whole_column(raw: RawTable, position: int) -> Arrow:
    arrays = [part.read(position) for part in raw.parts]
    if isinstance(raw.parts[0], HeldPart):
        raw.parts[0].columns[position] = None  # so that a file's text and its codes are never both held
    if len(arrays) == 1:
        return arrays[0]
    if native_kind(raw.types[position]) == "text" and len({array.type for array in arrays}) > 1:
        return pa.chunked_array([chunk for array in arrays for chunk in _chunks(stringify(array))], TEXT)
    return pa.chunked_array([chunk for array in arrays for chunk in _chunks(array)])


def _chunks(array: Arrow) -> list[Arrow]:
    return list(getattr(array, "chunks", [array]))


def table_info(
    raw: RawTable, rows: int, columns: Iterable[tuple[Conversion, ColumnInfo]], options: ColumnOptions
) -> TableInfo:
    conversions, infos = zip(*columns, strict=True)
    notices = [
        n for conversion in conversions if conversion.name not in options.ignored for n in conversion.notices
    ]
    written = frozenset(conversion.name for conversion in conversions if conversion.written)
    codes = frozenset(conversion.name for conversion in conversions if conversion.is_code)
    return TableInfo(rows, infos, (*raw.notices, *notices), written=written, codes=codes)
