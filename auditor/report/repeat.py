"""The command or call that repeats an audit."""

import re
import shlex
from typing import Any

from auditor.record.audit import AuditRecord
from auditor.settings import Settings
from auditor.settings.gate import GateSettings
from auditor.settings.model import ModelOptions
from auditor.settings.training import TrainSettings
from auditor.wording import plain

_NO_ARGUMENT_HOLDS = re.compile("[\0\ud800-\udfff]")


def invocation(record: AuditRecord) -> str:
    """With the settings that differ from their defaults: a command for a file, else a Python call."""
    kinds = (Settings, TrainSettings, ModelOptions, GateSettings)
    known = {name: option for kind in kinds for name, option in kind.declared().items()}
    command: str = record.command
    settings = record.settings
    if isinstance(settings.get("toxicity"), dict):
        command, settings = "toxicity", settings["toxicity"]
    changed = {
        name: value
        for name, value in settings.items()
        if name not in known or not known[name].is_default(value)
    }
    if record.links and record.command != "check" and "engine" in settings:
        changed["engine"] = settings["engine"]  # Related tables change its default.
    if record.source.name is None or record.command == "discover" or _model_was_an_object(record):
        return _python_call(record, changed)
    words = ["auditor", command, record.source.name]
    if record.command == "check":
        words += ["--rule", "RULE"]
    if record.command == "monitor":
        words += ["--baseline", "AUDIT.json"]
    for name, value in changed.items():
        # A setting of a later release is shown too, so that the command fails rather than differs.
        words += (
            known[name].arguments(value) if name in known else ["--" + name.replace("_", "-"), str(value)]
        )
    if any(_NO_ARGUMENT_HOLDS.search(word) for word in words):
        return _python_call(record, changed)
    return " ".join(map(_quoted, words))


def _python_call(record: AuditRecord, settings: dict[str, Any]) -> str:
    arguments = ["frame" if record.source.name is None else repr(record.source.name)]
    if record.command == "check":
        arguments.append("rules")
    if record.command == "monitor":
        arguments.append("baseline")
    arguments += [f"{name}={value!r}" for name, value in settings.items()]
    if _model_was_an_object(record):
        arguments.append("model=model")
    function = "audit_model" if record.command == "model" else record.command
    return f"auditor.{function}({', '.join(arguments)})"


def _model_was_an_object(record: AuditRecord) -> bool:
    given = record.model is not None and record.model.kind in ("estimator", "function")
    return given and not record.settings.get("estimator")


def _quoted(word: str) -> str:
    """A page cannot show a control character, so it is written by its bytes, in the shell's $'...'."""
    if plain(word) == word:
        return shlex.quote(word)
    return "$'" + "".join(map(_escaped, word)) + "'"


def _escaped(character: str) -> str:
    if plain(character) == character and character not in "\\'":
        return character
    return "".join(f"\\{byte:03o}" for byte in character.encode())
