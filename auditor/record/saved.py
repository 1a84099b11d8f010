"""An audit as JSON, and back."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from auditor.errors import InputError
from auditor.files import PathLike
from auditor.record.audit import AuditRecord
from auditor.record.migrations import migrated
from auditor.version import FORMAT

_BEYOND_ASCII = re.compile(r"[^\x00-\x7e]+")


def to_json(record: AuditRecord) -> str:
    """Strict JSON in ASCII, so that it survives any pipe and carries no terminal escape."""
    text = record.model_dump_json(indent=2)
    return _BEYOND_ASCII.sub(lambda run: json.dumps(run[0])[1:-1], text) + "\n"


def sha256_of(saved: AuditRecord | PathLike | None) -> str | None:
    """Of a saved audit's file, or of the one that it would be saved as."""
    if saved is None:
        return None
    content = (
        to_json(saved).encode() if isinstance(saved, AuditRecord) else Path(saved).expanduser().read_bytes()
    )
    return hashlib.sha256(content).hexdigest()


def from_json(text: str | bytes, name: str) -> AuditRecord:
    """The audit that ``to_json`` wrote. ``name`` says in errors where the text came from."""
    way_out = "Write one with 'auditor audit ... --json FILE'."
    try:
        data = json.loads(text, parse_int=_whole_number)
    except OverflowError:
        raise InputError(f"{name} is not a valid audit: a number in it is too large. {way_out}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is not a saved audit: it is not valid JSON. {way_out}") from None
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f"{name} is not a saved audit: it has no format number. {way_out}")
    if version > FORMAT:
        raise InputError(
            f"{name} has format {version}, which is newer than format {FORMAT} that this version reads. "
            "Upgrade proxy-auditor to open it."
        )
    try:
        record = _with_infinities(AuditRecord.model_validate(migrated(data)), text)
        # Python reads JSON that cannot be written again, such as half of a surrogate pair.
        record.model_dump_json()
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{name} is not a valid audit. {where}: {first['msg']}. {way_out}") from None
    except (KeyError, TypeError, AttributeError):  # A migration reads fields before they are validated.
        raise InputError(f"{name} is not a valid audit of format {version}. {way_out}") from None
    except (PydanticSerializationError, RecursionError):
        raise InputError(
            f"{name} is not a valid audit: it holds broken Unicode or is nested too deeply. {way_out}"
        ) from None
    return record


def _whole_number(text: str) -> int:
    """Python reads any number of digits, but figures are worked out as floats."""
    number = int(text)
    float(number)
    return number


def _with_infinities(record: AuditRecord, text: str | bytes) -> AuditRecord:
    """JSON holds infinity as text. Only a column's kind tells that number from the word, so read it again."""
    numeric = {column.reading.name for column in record.columns if column.reading.kind == "number"}

    def number(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(number, value))
        return float(value) if value in ("Infinity", "-Infinity") else value

    def restored(part: dict[str, Any]) -> dict[str, Any]:
        column = part.get("column")
        if "value" not in part or not isinstance(column, str):
            return part
        is_number = column in numeric or part.get("op") in ("<", ">")
        return {**part, "value": number(part["value"])} if is_number else part

    return AuditRecord.model_validate(migrated(json.loads(text, object_hook=restored)))
