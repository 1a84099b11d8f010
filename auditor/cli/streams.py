"""Standard output and standard error, which may be in any code page, full or closed."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from auditor.errors import InputError


def say(message: object) -> None:
    """One line on standard error, in which no value can act as a terminal escape."""
    from auditor.report.escaping import plain

    print(plain(str(message)), file=sys.stderr)


def print_file(text: str) -> None:
    """An output named ``-``. It is UTF-8 like the file would be, whatever the code page."""
    rest = text.encode()
    while rest:
        # With PYTHONUNBUFFERED, a disk that fills takes a part without an error.
        rest = rest[sys.stdout.buffer.write(rest) :]


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Within this, a failure of standard output is an InputError, and one of standard error is passed over.

    Typer and Rich would each meet a closed pipe by exiting with status 1.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # A stream is None in a process that was started without it.
    out: Any = _Guarded(sys.stdout or io.TextIOWrapper(io.BytesIO()), essential=True)
    err: Any = _Guarded(sys.stderr or io.StringIO(), essential=False)
    with redirect_stdout(out), redirect_stderr(err):
        yield


class _Guarded:
    """A stream that flushes each write, so that a failure shows while it can still be reported."""

    def __init__(self, stream: TextIO, essential: bool) -> None:
        self._stream, self._essential = stream, essential

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @property
    def buffer(self) -> "_Guarded":
        binary: Any = self._stream.buffer
        return _Guarded(binary, self._essential)

    def write(self, content: Any) -> int:
        try:
            written = self._stream.write(content)
            self._stream.flush()
        except OSError as error:
            # Python flushes once more as it exits, and would complain again.
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if self._essential:
                raise InputError(f"Cannot write to standard output: {error.strerror}.") from error
            return len(content)
        return written
