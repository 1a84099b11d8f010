"""The exit status. Status 1 means that a gate failed, and nothing else may end in it."""

import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from auditor.cli.streams import say
from auditor.errors import AuditorError, InputError, MissingDependencyError

GATE_FAILED, BAD_INPUT, CUT_SHORT = 1, 2, 3
_BY_SIGNAL = 128
"""Shells report a process that a signal ended as this plus the signal's number."""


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
