"""Parts that Dask workers load and count. Only their results, merged on the workers, reach the client."""

import contextlib
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

from auditor.errors import EngineError, InputError, MissingDependencyError
from auditor.reading.cells import native_kind
from auditor.reading.formats.frames import Partition, from_frame, sources
from auditor.reading.raw import RawTable, check_width
from auditor.reading.stream import Numbered
from auditor.runtime import Run
from auditor.settings import ReadSettings
from auditor.table.dataset import Parts, add

try:
    import dask
    import distributed
except ImportError as error:
    raise MissingDependencyError("Dask is not installed. Run: pip install 'proxy-auditor[dask]'") from error

T = TypeVar("T")
U = TypeVar("U")

CONNECT_SECONDS = 10
_POLL_SECONDS = 0.2
_UNSTAFFED_SECONDS = 300


def connect(address: str | None, run: Run, scratch: ExitStack) -> Any:
    """A client that closes with ``scratch``. Without an address: the user's own, or None for threads."""
    if address is None:
        with contextlib.suppress(ValueError):
            return distributed.get_client()
        return None
    patience = CONNECT_SECONDS if run.remaining is None else min(CONNECT_SECONDS, run.remaining + 0.1)
    try:
        # A Client that fails on a malformed address takes long to give up, so that is checked first.
        distributed.comm.get_address_host_port(address)
        return scratch.enter_context(
            contextlib.closing(distributed.Client(address, timeout=patience, set_as_default=False))
        )
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check --scheduler.") from error


def partitions(frame: Any, settings: ReadSettings) -> tuple[RawTable, list[Any], Callable[[Any], Partition]]:
    """A Dask frame's names and types, its lazy partitions, and what makes a part of one."""
    check_width(len(frame.columns), settings)
    raw, paths = from_frame(frame._meta, settings).renamed(settings), sources(frame._meta, settings)
    text = frozenset(at for at, type_ in enumerate(raw.types) if native_kind(type_) == "text")
    return raw, list(frame.to_delayed()), lambda partition: Partition(partition, paths, text)


@dataclass(frozen=True)
class OnCluster(Parts[T]):
    """``parts`` may be Dask's delayed values. Dask runs a lost task again, so a worker may die."""

    client: Any
    parts: Sequence[Any]
    load: Callable[[Numbered], T]
    in_memory = False

    def map(self, work: Callable[[T], U]) -> "OnCluster[U]":
        load = self.load  # The closure must not hold the client, which cannot travel.
        return OnCluster(self.client, self.parts, lambda part: work(load(part)))

    def reduce(self, work: Callable[[T], U], run: Run, step: str, merge: Callable[[U, U], U] = add) -> U:
        run.check()
        # As nodes of the graph, the two closures are sent once and not with each task.
        count, join = (dask.delayed(_Shipped(job), traverse=False) for job in (self.map(work).load, merge))
        level = leaves = [dask.delayed(_count)(count, at, part) for at, part in enumerate(self.parts)]
        while len(level) > 1:
            pairs = [level[at : at + 2] for at in range(0, len(level), 2)]
            level = [dask.delayed(_join)(join, *pair) if len(pair) == 2 else pair[0] for pair in pairs]
        result: U = (
            self._on_workers(level[0], leaves, run, step) if self.client else _here(level[0], run, step)
        )
        run.report(step, len(leaves), len(leaves))
        return result

    def _on_workers(self, root: Any, leaves: list[Any], run: Run, step: str) -> Any:
        # Futures of the leaves themselves would keep every part's counts alive to the end.
        total, *ticks = self.client.compute([root, *map(dask.delayed(_tick), leaves)], optimize_graph=False)
        staffed = time.monotonic()
        try:
            while not total.done():
                run.check()
                run.report(step, sum(tick.done() for tick in ticks), len(ticks))
                with contextlib.suppress(TimeoutError):
                    return total.result(_POLL_SECONDS)
                if self.client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _UNSTAFFED_SECONDS:
                    raise EngineError("The Dask cluster has no workers. Start some, and run again.")
            return total.result()
        except (distributed.KilledWorker, CancelledError, OSError) as error:
            raise EngineError(
                f"The Dask cluster failed ({type(error).__name__}). See its workers' logs."
            ) from error
        finally:
            with contextlib.suppress(OSError):
                self.client.cancel([total, *ticks])


def _here(root: Any, run: Run, step: str) -> Any:
    def after_task(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
        run.check()
        done = len(state["finished"])
        run.report(step, done, done + sum(len(state[stage]) for stage in ("ready", "waiting", "running")))

    callbacks = [(None, None, None, after_task, None)]
    return root.compute(scheduler="threads", num_workers=run.jobs, callbacks=callbacks, optimize_graph=False)


class _Shipped:
    """A closure on its way to the workers. Dask would take a bare function in the graph for a task."""

    def __init__(self, job: Callable[..., Any]) -> None:
        self.job = job


def _count(shipped: _Shipped, place: int, part: Any) -> Any:
    return shipped.job((place, part))


def _join(shipped: _Shipped, left: Any, right: Any) -> Any:
    return shipped.job(left, right)


def _tick(result: Any) -> None:
    """Marks a part as counted."""
