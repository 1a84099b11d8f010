"""Weka's ARFF, whose header declares which columns are numbers, categories and dates."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.formats.body import to_batch
from auditor.reading.formats.file import File
from auditor.reading.messages import blaming
from auditor.reading.raw import Declared, RawTable, check_density, check_width
from auditor.runtime import Run

_BATCH_CELLS = 200_000
_KEYWORD = re.compile(r"(?i)^\s*(@relation|@attribute)\s+")
_ATTRIBUTE = re.compile(r"""(?is)(@attribute (?:'[^']*'|"[^"]*"|[^\s{]+))\s*(.*)""")


def read_arff(file: File, run: Run) -> RawTable:
    import arff

    declared: list[Declared] = []
    batches: list[pa.Table] = []
    with file.text() as text, blaming(file.name, unless=UnicodeError):
        content: Any = arff.load(_lines(text, declared), return_type=arff.DENSE_GEN)
        names = [name for name, _ in content["attributes"]]
        if len(names) != len(declared):
            raise InputError(f"{file.name} has a malformed @attribute line. Give each a name and a type.")
        check_width(len(names), file.settings)
        rows = 0
        while batch := list(itertools.islice(content["data"], 1 + _BATCH_CELLS // max(1, len(names)))):
            if rows:
                run.check()
            rows += len(batch)
            check_density(rows, len(names), file.name, file.size)
            batches.append(to_batch(batch, len(names)))
    columns = pa.concat_tables(batches or [to_batch([], len(names))]).columns
    return RawTable.held(names, columns, declared=declared)


def _lines(lines: Iterator[str], declared: list[Declared]) -> Iterator[str]:
    """The lines as the library takes them. What each attribute declares is added to ``declared``.

    The library wants one space after a keyword, knows no dates and rounds large integers, so it is told
    that dates and numbers are strings.
    """
    for line in lines:
        if line.lstrip()[:5].lower() == "@data":
            yield line
            yield from lines
            return
        line = _KEYWORD.sub(r"\1 ", line)
        if attribute := _ATTRIBUTE.match(line):
            start, type_ = attribute.groups()
            declared.append(_declared(type_))
            is_plain = re.match(r"(?i)(date|integer|numeric|real)\b", type_)
            line = f"{start} {'string' if is_plain else type_}"
        yield line


def _declared(type_: str) -> Declared:
    if type_.startswith("{"):
        return Declared(categories=True)
    if form := re.match(r"""(?i:date)\s+["']?([dM])""", type_):
        return Declared(notation="day-first" if form[1] == "d" else "month-first")
    return Declared(notation="point" if re.match(r"(?i)numeric|real", type_) else None)
