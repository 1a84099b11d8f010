"""The formats that a library reads whole: workbooks, Feather, JSON Lines, ARFF and Stata."""

import json
import re
import struct
import warnings
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.decide import check_width
from auditor.reading.file import File, listed
from auditor.reading.frames import cell_text, from_frame, from_objects
from auditor.reading.header import HEAD_ROWS, Layout, Row, find_layout, to_batch
from auditor.reading.parquet import unreadable
from auditor.reading.raw import Raw
from auditor.table.column import fold

# The library knows no dates and rounds large integers, so it is told that all cells are strings.
_ARFF_TYPE = re.compile(
    r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)(?:date|integer|numeric|real)\b.*"""
)


def read_workbook(file: File) -> tuple[Layout, Iterator[pa.Table]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with file.binary() as stream, CalamineWorkbook.from_filelike(stream) as book:
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            if file.sheet is not None:
                chosen = [book.get_sheet_by_name(_sheet(file, [sheet.name for sheet in sheets]))]
            else:
                shown = (sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible)
                chosen = [sheet for sheet in map(book.get_sheet_by_name, shown) if sheet.start]
    except CalamineError as error:
        raise unreadable(file.name, error) from error
    if len(chosen) > 1:
        raise InputError(
            f"{file.name} has the sheets {listed([s.name for s in chosen])}. Choose one with --sheet."
        )
    top = chosen[0].start[0] + 1 if chosen and chosen[0].start else 1
    rows = [list(map(cell_text, cells)) for sheet in chosen for cells in sheet.to_python()]
    head = rows[: HEAD_ROWS + (file.settings.header_row or 0)]
    layout = find_layout((Row(*row) for row in enumerate(head, top)), file.settings, "row")
    return layout, iter([to_batch(rows[layout.first_line - top :], len(layout.labels))])


def _sheet(file: File, names: list[str]) -> str:
    """By name or, failing that, by its place from 1."""
    known = {str(at): name for at, name in enumerate(names, 1)} | {fold(name): name for name in names}
    if (name := known.get(fold(file.sheet or ""))) is None:
        raise InputError(
            f"{file.name} has no sheet {file.sheet!r}. Pass --sheet with one of {listed(names)}."
        )
    return name


def read_feather(file: File) -> Raw:
    import pyarrow.feather

    return from_frame(pyarrow.feather.read_table(file.seekable()), file.settings)


def read_stata(file: File) -> Raw:
    try:
        with warnings.catch_warnings(action="ignore"):
            return from_frame(pd.read_stata(file.seekable()), file.settings)
    except (ValueError, struct.error, StopIteration) as error:
        raise unreadable(file.name, error) from error


def read_arff(file: File) -> Raw:
    import arff

    try:
        with file.text() as text:
            content = arff.load(_ARFF_TYPE.sub(r"\1string", line) for line in text)
    except arff.ArffException as error:
        raise unreadable(file.name, error) from error
    names = [name for name, _ in content["attributes"]]
    check_width(len(names), file.settings)
    return Raw.held(names, [from_objects(cells) for cells in zip(*content["data"], strict=True)])


def read_json(file: File) -> Raw:
    """One object a line, or one array of objects. Numbers keep their digits until the column is typed."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
    records: list[Any] = []
    line = 1
    try:
        with file.text() as text:
            for line, row in enumerate(text, 1):  # noqa: B007
                if not records and row.lstrip().startswith("["):
                    records = decode(row + text.read())
                elif row.strip():
                    records.append(decode(row.rstrip()))
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {line + error.lineno - 1:,} of {file.name} is not JSON ({error.msg}). "
            "Write one object a line."
        ) from None
    if not all(isinstance(record, dict) for record in records) or (
        len(records) == 1 and any(isinstance(value, dict | list) for value in records[0].values())
    ):
        raise InputError(
            f"{file.name} is JSON without an object for each row. Save it with orient='records'."
        )
    records = [_flat(record) for record in records]
    names = list(dict.fromkeys(name for record in records for name in record))
    check_width(len(names), file.settings)
    return Raw.held(names, [from_objects(record.get(name) for record in records) for name in names])


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in record.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat
