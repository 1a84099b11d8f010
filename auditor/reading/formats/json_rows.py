"""JSON with an object for each row."""

import json
from typing import Any

from auditor.errors import InputError
from auditor.reading.formats.file import File
from auditor.reading.formats.frames import from_objects
from auditor.reading.raw import RawTable, check_width


def read_json(file: File) -> RawTable:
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
    return RawTable.held(names, [from_objects(record.get(name) for record in records) for name in names])


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in record.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat
