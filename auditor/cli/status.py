"""The exit status. Status 1 means that a gate failed, and nothing else may end in it."""

import signal
import traceback
from collections.abc import Callable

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
