"""JSON with an object for each row: one a line, or one array of them."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.cells import TEXT, Arrow
from auditor.reading.formats.file import File
from auditor.reading.formats.frames import from_objects
from auditor.reading.raw import Declared, RawTable, check_density, check_width
from auditor.runtime import Run

_BATCH_ROWS = 10_000


class _Fraction(str):
    """The digits of a JSON number that has a decimal point, as opposed to a string."""


# Arrow's JSON reader refuses a column that mixes numbers and words, and rounds long integers.
_decode = json.JSONDecoder(parse_int=str, parse_float=_Fraction, parse_constant=str).decode


def read_json(file: File, run: Run) -> RawTable:
    chunks: dict[str, list[Arrow]] = defaultdict(list)
    fractions, rows = set(), 0
    try:
        records = _records(file)
        while batch := list(itertools.islice(records, _BATCH_ROWS)):
            if rows:
                run.check()
                run.report("Reading the file", *file.progress())
            elif len(batch) == 1 and any(isinstance(value, dict | list) for value in batch[0].values()):
                raise _not_rows(file)
            batch = [_flat(record) for record in batch]
            names = dict.fromkeys(itertools.chain(chunks, *batch))
            check_width(len(names), file.settings)
            check_density(rows + len(batch), len(names), file.name, file.size)
            for name in names:
                cells = [record.get(name) for record in batch]
                if name not in fractions and _Fraction in set(map(type, cells)):
                    fractions.add(name)
                if name not in chunks:
                    chunks[name].append(pa.nulls(rows, TEXT))
                chunks[name].append(_as_text(cells))
            rows += len(batch)
    except RecursionError:
        raise InputError(f"{file.name} is JSON that is nested too deeply. Write flat rows.") from None
    declared = [Declared(notation="point" if name in fractions else None) for name in chunks]
    return RawTable.held(chunks, [pa.chunked_array(column) for column in chunks.values()], declared=declared)


def _records(file: File) -> Iterator[dict[str, Any]]:
    with file.text() as text:
        filled = ((line, row) for line, row in enumerate(text, 1) if not row.isspace())
        for at, (line, row) in enumerate(filled):
            is_array = at == 0 and row.lstrip().startswith("[")
            try:
                records = _decode(row + text.read()) if is_array else [_decode(row.rstrip())]
            except json.JSONDecodeError as error:
                raise InputError(
                    f"Line {line + error.lineno - 1:,} of {file.name} is not JSON ({error.msg}). "
                    "Write one object a line."
                ) from None
            for record in records:
                if not isinstance(record, dict):
                    raise _not_rows(file)
                yield record


def _not_rows(file: File) -> InputError:
    return InputError(f"{file.name} is JSON without an object for each row. Save it with orient='records'.")


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    if not prefix and dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for name, value in record.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _as_text(cells: list[Any]) -> Arrow:
    try:
        return pa.array(cells, TEXT)
    except (pa.ArrowException, UnicodeError):  # true and false, lists, or half a character
        return from_objects(cells)
