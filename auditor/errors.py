"""The errors that users are meant to see. Each message is one line: the cause, then the way out."""

import re

_PASSWORD = re.compile(r"(\w:/{1,2}[^\s:/@]{0,200}):\S{0,500}@")
_PASSWORD_IN_A_QUERY = re.compile(r"[?&](password|passwd|pwd)=\S*", re.IGNORECASE)


def without_passwords(message: str) -> str:
    """A database's URL that is mistyped, or given in the wrong place, is quoted as a file's name would be."""
    return _PASSWORD.sub(r"\1@", _PASSWORD_IN_A_QUERY.sub("", message))


class AuditorError(Exception):
    """Base class of every error that the auditor raises on purpose."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_passwords(message))


class InputError(AuditorError, ValueError):
    """A table, rule, option or path cannot be used as given. The command exits with status 2."""


class MissingDependencyError(AuditorError, ImportError):
    """An optional part is not installed. The command exits with status 2."""


class EngineError(AuditorError):
    """An engine or a recount failed. The command exits with status 3."""


class OutOfTimeError(AuditorError):
    """The deadline passed in the middle of a step that has no partial result."""
