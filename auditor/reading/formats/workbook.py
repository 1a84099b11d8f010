"""A sheet of an Excel or OpenDocument workbook."""

from collections.abc import Iterator

import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.formats.body import to_batch
from auditor.reading.formats.file import File
from auditor.reading.formats.frames import cell_text, has_fractions
from auditor.reading.formats.header import HEAD_ROWS, Layout, Row, find_layout
from auditor.reading.formats.isolated import read_isolated
from auditor.reading.messages import listed
from auditor.reading.raw import Declared
from auditor.runtime import Run

_BATCH_CELLS = 1_000_000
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
    declared = [
        Declared(notation="point" if has_fractions(cells) else None) for cells in zip(*rows, strict=True)
    ]
    width = len(layout.labels)
    size = 1 + _BATCH_CELLS // width
    texts = (
        [list(map(cell_text, cells)) for cells in rows[at : at + size]] for at in range(0, len(rows), size)
    )
    return layout, (to_batch(batch, width) for batch in texts), declared
