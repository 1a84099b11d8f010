"""The process: its streams, which may be in any code page, full or closed; its progress; its exit status.

Status 1 means that a gate failed, and nothing else may end in it.
"""

import io
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO

from auditor.errors import AuditorError, InputError, MissingDependencyError
from auditor.runtime import Progress
from auditor.wording import plain

GATE_FAILED, BAD_INPUT, CUT_SHORT = 1, 2, 3
_BY_SIGNAL = 128
"""Shells report a process that a signal ended as this plus the signal's number."""
_SECONDS_BETWEEN_LINES = 10
_SECONDS_TO_ESTIMATE = 2


def say(message: object) -> None:
    """One line on standard error, in which no value can act as a terminal escape."""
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


class GateFailed(Exception):
    """Raised by a command, once its outputs are written, to exit with status 1."""


def exit_status(command: Callable[[], object]) -> int:
    """Run a command, and say on standard error why it failed."""
    try:
        with _unwinding_on_signals():
            command()
    except GateFailed:
        return GATE_FAILED
    except AuditorError as error:
        say(f"Error: {error}")
        return BAD_INPUT if isinstance(error, InputError | MissingDependencyError) else CUT_SHORT
    except KeyboardInterrupt:
        return _BY_SIGNAL + signal.SIGINT
    except SystemExit as stop:
        if isinstance(stop.code, str):
            say(stop.code)
        # Libraries give up with status 1, as Typer does on an EOFError.
        return CUT_SHORT if isinstance(stop.code, str) or stop.code == GATE_FAILED else stop.code or 0
    except BaseException:
        # A panic in a Rust library is no Exception.
        traceback.print_exc()
        return CUT_SHORT
    return 0


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP end the command as Ctrl-C does, so that temporary copies of a table are deleted."""
    # Windows has no SIGHUP, nohup ignores it, and only the main thread may set a handler.
    numbers = [
        number
        for number in signal.Signals
        if number.name in ("SIGTERM", "SIGHUP")
        and signal.getsignal(number) == signal.SIG_DFL
        and threading.current_thread() is threading.main_thread()
    ]

    def stop(received: int, _: object) -> None:
        # A closing terminal sends SIGHUP twice, and the second must not cut the deleting short.
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        sys.exit(_BY_SIGNAL + received)

    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def progress_display() -> Iterator[Progress]:
    """A bar with the time left on a terminal; in a log, a line every ten seconds.

    A step that passes over the rows again keeps its name, and its time is estimated afresh.
    """
    if not sys.stderr.isatty():
        yield _LogLines()
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.TextColumn("{task.description}", markup=False), progress.BarColumn())
    columns += (progress.TaskProgressColumn(), progress.TimeRemainingColumn())  # type: ignore[assignment]
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)

        def show(step: str, done: float, total: float) -> None:
            if step != bar.tasks[0].description or done < bar.tasks[0].completed:
                bar.reset(task, description=step)
            bar.update(task, completed=done, total=total)

        yield show


class _LogLines:
    def __init__(self) -> None:
        self.step, self.first, self.last = "", 0.0, 0.0
        self.started = self.printed = time.monotonic()

    def __call__(self, step: str, done: float, total: float) -> None:
        now = time.monotonic()
        if step != self.step or done < self.last:
            self.step, self.started, self.first = step, now, done
        self.last = done
        due = now - self.printed >= _SECONDS_BETWEEN_LINES and now - self.started >= _SECONDS_TO_ESTIMATE
        if due and self.first < done < total:
            left = (now - self.started) * (total - done) / (done - self.first)
            say(f"{step}: {done / total:.0%}, about {left:.0f} s left")
            self.printed = now
