"""The command or call that repeats an audit."""

import shlex

from auditor.record.audit import AuditRecord
from auditor.settings import Settings
from auditor.settings.training import TrainSettings


def invocation(record: AuditRecord) -> str:
    """With the settings that differ from their defaults: a command for a file, else a Python call."""
    known = {**Settings.declared(), **TrainSettings.declared()}
    changed = {
        name: value
        for name, value in record.settings.items()
        if name not in known or not known[name].is_default(value)
    }
    check = record.command == "check"
    if record.source.name is None or record.command == "discover":
        table = "frame" if record.source.name is None else repr(record.source.name)
        arguments = [table, *["rules"] * check, *(f"{name}={value!r}" for name, value in changed.items())]
        return f"auditor.{record.command}({', '.join(arguments)})"
    words = ["auditor", record.command, record.source.name, *["--rule", "RULE"] * check]
    for name, value in changed.items():
        # A setting of a later release is shown too, so that the command fails rather than differs.
        words += (
            known[name].arguments(value) if name in known else ["--" + name.replace("_", "-"), str(value)]
        )
    return shlex.join(words)
