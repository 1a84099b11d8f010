"""A sheet of an Excel or OpenDocument workbook."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.cells import TEXT, Arrow
from auditor.reading.formats.file import File
from auditor.reading.formats.frames import cell_text, has_fractions
from auditor.reading.formats.header import HEAD_ROWS, Layout, Row, find_layout
from auditor.reading.formats.isolated import read_isolated
from auditor.reading.messages import listed
from auditor.reading.raw import Declared
from auditor.runtime import Run

_TIMED_CELLS = 1_000_000
_FREE_CELLS, _CELLS_PER_BYTE = 5_000_000, 20
_FAR_CELL = "Clear any stray cell far from the table, or save the sheet as CSV."


def read_workbook(file: File, run: Run) -> tuple[Layout, Iterator[pa.Table], list[Declared]]:
    most_cells = _FREE_CELLS + _CELLS_PER_BYTE * file.size
    book = read_isolated("workbook", file, run, _FAR_CELL, sheet=file.sheet, most_cells=most_cells)
    if file.sheet is not None and not book["chosen"]:
        raise InputError(
            f"{file.name} has no sheet {file.sheet!r}. Pass --sheet with one of {listed(book['names'])}."
        )
    if len(book["chosen"]) > 1:
        raise InputError(f"{file.name} has the sheets {listed(book['chosen'])}. Choose one with --sheet.")
    top, rows = book["top"], book["rows"]
    head = enumerate(rows[: HEAD_ROWS + (file.settings.header_row or 0)], top)
    layout = find_layout((Row(at, list(map(cell_text, cells))) for at, cells in head), file.settings, "row")
    del rows[: layout.first_line - top]
    columns: list[tuple[Arrow, Declared]] = []
    for cells in zip(*rows, strict=True):
        if len(rows) * len(columns) > _TIMED_CELLS:
            run.check()
        columns.append(_column(cells))
    table = pa.table([text for text, _ in columns], names=list(map(str, range(len(columns)))))
    return layout, iter([table]), [declared for _, declared in columns]


def _column(cells: tuple[Any, ...]) -> tuple[Arrow, Declared]:
    """Each distinct cell is written out once."""
    if bool in set(map(type, cells)):
        cells = tuple(str(cell) if isinstance(cell, bool) else cell for cell in cells)  # or True would be 1
    texts = {cell: cell_text(cell) for cell in set(cells)}
    declared = Declared(notation="point" if has_fractions(texts) else None)
    return pa.array(list(map(texts.__getitem__, cells)), TEXT), declared
