"""The command or call that repeats an audit."""

import shlex
from typing import Any

from auditor.record.audit import AuditRecord
from auditor.settings import Settings
from auditor.settings.training import TrainSettings


def invocation(record: AuditRecord) -> str:
    """With the settings that differ from their defaults: a command for a file, else a Python call."""
    known = Settings.__dataclass_fields__ | TrainSettings.__dataclass_fields__
    changed = {
        name: value
        for name, value in record.settings.items()
        if name not in known or known[name].default != (tuple(value) if isinstance(value, list) else value)
    }
    check = record.command == "check"
    if record.source.name is None or record.command == "discover":
        table = "frame" if record.source.name is None else repr(record.source.name)
        arguments = [table, *["rules"] * check, *(f"{name}={value!r}" for name, value in changed.items())]
        return f"auditor.{record.command}({', '.join(arguments)})"
    words = ["auditor", record.command, record.source.name, *["--rule", "RULE"] * check]
    for name, value in changed.items():
        flag = known[name].metadata["flag"] if name in known else None
        words += _flags(flag or "--" + name.replace("_", "-"), value)
    return shlex.join(words)


def _flags(flag: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [flag if value else "--no-" + flag[2:]]
    return [word for item in (value if isinstance(value, list) else [value]) for word in (flag, str(item))]
