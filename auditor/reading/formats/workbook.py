"""A sheet of an Excel or OpenDocument workbook."""

from collections.abc import Iterator

import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.formats.body import to_batch
from auditor.reading.formats.file import File
from auditor.reading.formats.frames import cell_text
from auditor.reading.formats.header import HEAD_ROWS, Layout, Row, find_layout
from auditor.reading.messages import listed, unreadable
from auditor.table.column import fold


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
