"""Workbooks and the files of Stata, SPSS and SAS, each read in a process of its own.

On a damaged or hostile file, their libraries can crash the process or take all its memory, and they cannot be
interrupted. A child can be limited and stopped.
"""

import math
import pickle
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from auditor.child import run_child
from auditor.errors import InputError
from auditor.reading.cells import TEXT, Arrow
from auditor.reading.column_types.options import missing_words
from auditor.reading.formats.file import File
from auditor.reading.formats.frames import cell_text, from_frame, has_fractions
from auditor.reading.formats.header import HEAD_ROWS, Layout, Row, find_layout
from auditor.reading.messages import listed, quoted, unreadable
from auditor.reading.raw import Declared, RawTable
from auditor.runtime import Run
from auditor.table.table import Notice, find

MEMORY, MEMORY_PER_BYTE = 2**30, 300
"""What the child may take: a fixed amount, and more for each byte of the file."""
_LEAST_SECONDS = 3
"""A small table is read whatever the time, so that the search can say what it finished."""
_TIMED_CELLS = 1_000_000
_FREE_CELLS, _CELLS_PER_BYTE = 5_000_000, 20
_FAR_CELL = "Clear any stray cell far from the table, or save the sheet as CSV."
_STARTS = {
    "dta": rb"<stata_dta>",
    "sav": rb"\$FL[23]",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_SUFFIXES = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat"}
_EXAMPLES = 5


def read_isolated(reader: str, file: File, run: Run, too_large: str, **arguments: Any) -> Any:
    """The result of a function of ``isolated_script``. ``too_large`` is the way out if memory runs out."""
    seconds = math.inf if run.remaining is None else max(run.remaining, _LEAST_SECONDS)
    with tempfile.TemporaryDirectory(prefix="auditor-") as folder:
        result = Path(folder) / "result"
        job = {
            "reader": reader,
            "arguments": {"path": str(file.path), **arguments},
            "memory": MEMORY + MEMORY_PER_BYTE * file.size,
            "result": str(result),
        }
        ending = run_child(sys.executable, "reading/formats/isolated_script.py", job, seconds)
        if ending.status is None:
            run.check()
        if ending.status == 0 and ending.answer is None:
            return pickle.loads(result.read_bytes())
    if ending.answer and not ending.answer.startswith(("MemoryError", "Cell limit exceeded")):
        raise unreadable(file.name, ending.answer)
    raise InputError(f"{file.name} is damaged, or takes far more memory than its size explains. {too_large}")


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


def statistical_format(start: bytes, suffix: str) -> str | None:
    """pyreadstat's name for the format of a file with these first bytes."""
    return next((name for name, magic in _STARTS.items() if re.match(magic, start)), _SUFFIXES.get(suffix))


def read_statistical(file: File, run: Run) -> RawTable:
    settings, format_ = file.settings, statistical_format(file.read(64), file.suffix)
    frame, labels, ordinal = read_isolated(
        "statistical", file, run, "Export it again, or as CSV.", format_=format_, encoding=settings.encoding
    )
    as_codes = {find(name, frame.columns) for name in settings.numeric}
    notices: list[Notice] = []
    protected = {find(name, frame.columns) for name in settings.protected}
    for name in [name for name in frame if name in labels and name not in as_codes]:
        if name in protected and _is_a_scale(frame[name], labels[name]):
            frame[name] = _with_words(
                frame[name], labels[name], missing_words(list(frame), settings.missing)[name]
            )
        else:
            frame[name] = _labelled(name, frame[name], labels[name], name in ordinal, notices)
    raw = from_frame(frame, settings)
    return replace(raw, notices=(*raw.notices, *notices))


def _is_a_scale(series: "pd.Series[Any]", labels: dict[Any, str]) -> bool:
    """Few of its numbers have a label. Those mark its ends, or no answer."""
    codes = series.dropna().unique()
    return series.dtype.kind in "iuf" and 0 < 2 * sum(bool(labels.get(code)) for code in codes) <= len(codes)


def _with_words(
    series: "pd.Series[Any]", labels: dict[Any, str], missing: frozenset[str]
) -> "pd.Series[Any]":
    """So that 99 for "refused" is a group, and not among the oldest. --missing still names it by its code."""
    texts = {code: cell_text(code) for code in series.dropna().unique()}
    return series.map(
        {code: text if text in missing else labels.get(code) or text for code, text in texts.items()}
    )


def _labelled(
    name: str, series: "pd.Series[Any]", labels: dict[Any, str], ordinal: bool, notices: list[Notice]
) -> "pd.Series[Any]":
    """The labels where most codes have one."""
    codes = sorted(series.dropna().unique())
    named = {code: labels[code] for code in codes if labels.get(code)}
    if not named:
        return series
    if _is_a_scale(series, labels):
        why = (
            f"Only some values of {name!r} have a label, so it is read as numbers. Pass --missing for any "
            "that means no answer."
        )
        examples = [f"{cell_text(code)} is {quoted([label])[0]}" for code, label in named.items()]
        notices.append(Notice(why, name, tuple(examples[:_EXAMPLES])))
        return series
    if shared := [label for label, count in Counter(named.values()).items() if count > 1]:
        why = f"In {name!r}, codes with the same label are one value. Pass --numeric to read the codes."
        notices.append(Notice(why, name, quoted(shared[:_EXAMPLES])))
    texts = {code: named.get(code) or cell_text(code) for code in codes}
    return series.map(texts).astype(pd.CategoricalDtype(list(dict.fromkeys(texts.values())), ordinal))
