"""Shows how far a command has got, on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from auditor.cli.streams import say
from auditor.runtime import Progress

_SECONDS_BETWEEN_LINES = 10
_SECONDS_TO_ESTIMATE = 2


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
