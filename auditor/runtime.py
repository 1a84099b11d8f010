"""What every stage shares while it runs: the deadline, the cores, the progress and what went wrong."""

import os
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from auditor.errors import EngineError, OutOfTimeError

T = TypeVar("T")
U = TypeVar("U")

Progress = Callable[[str, float, float], None]
"""Called with the name of a step, the work done and the work in all."""


COMMAND_STARTED: ContextVar[float] = ContextVar("command_started")
"""Set by the command line, so that a timeout also covers the second that the imports take."""


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Run:
    """One run of the pipeline. ``deadline`` is a reading of ``time.monotonic``."""

    jobs: int = field(default_factory=core_count)
    deadline: float | None = None
    progress: Progress | None = None

    @classmethod
    def start(cls, timeout: float | None, jobs: int | None, progress: Progress | None) -> "Run":
        started = COMMAND_STARTED.get(time.monotonic())
        return cls(jobs or core_count(), None if timeout is None else started + timeout, progress)

    @property
    def remaining(self) -> float | None:
        """Seconds left, or None when there is no deadline."""
        return None if self.deadline is None else max(0.0, self.deadline - time.monotonic())

    @property
    def expired(self) -> bool:
        return self.remaining == 0

    def check(self) -> None:
        if self.expired:
            raise OutOfTimeError("The time ran out before anything was counted. Raise --timeout.")

    def report(self, step: str, done: float, total: float) -> None:
        if self.progress is not None:
            self.progress(step, done, total)

    def map(self, work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
        """Apply ``work`` on ``jobs`` threads and yield the results in order.

        Only a few items are in flight at once, so memory stays bounded and a caller that stops
        iterating stops the work.
        """
        if self.jobs == 1:
            yield from map(work, items)
            return
        pending: deque[Future[U]] = deque()
        pool = ThreadPoolExecutor(self.jobs)
        with _warning_filters_kept():
            try:
                for item in items:
                    pending.append(pool.submit(work, item))
                    if len(pending) > self.jobs:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                pool.shutdown(cancel_futures=True)


@contextmanager
def _warning_filters_kept() -> Iterator[None]:
    """scikit-learn empties and refills the process's warning filters as it works.

    Threads that do so side by side can leave them empty, and it then warns of that at every call.
    """
    show = warnings.showwarning

    def show_others(message: Warning | str, *where: Any, **how: Any) -> None:
        if not str(message).startswith("`sklearn.utils.parallel.delayed` should be used"):
            show(message, *where, **how)

    with warnings.catch_warnings():
        warnings.showwarning = show_others
        yield


class Problems(list[str]):
    """What was cut short or failed, in sentences."""

    @contextmanager
    def during(self, stage: str) -> Iterator[None]:
        """A stage that runs out of time or fails leaves a sentence here, and the next one starts."""
        try:
            yield
        except OutOfTimeError:
            self.append(f"{stage} ran out of time.")
        except EngineError as error:
            self.append(str(error))
