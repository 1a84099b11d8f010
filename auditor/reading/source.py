"""Whatever the user names as a table, opened as a Dataset: held, streamed or on a Dask cluster."""

import os
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from auditor.errors import InputError
from auditor.reading.formats.opening import PART_CELLS, Opener
from auditor.reading.read import is_dask, type_whole
from auditor.reading.stream import Streamed, type_parts
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.dataset import Dataset


def open_dataset(source: Any, settings: Settings, run: Run) -> Dataset:
    """The caller closes the result."""
    with ExitStack() as scratch:
        opened = _from_dask if is_dask(source) else _from_local
        dataset = opened(source, settings, run, scratch)
        return dataset if dataset.parts.in_memory else replace(dataset, close=scratch.pop_all().close)


def _from_local(source: Any, settings: Settings, run: Run, scratch: ExitStack) -> Dataset:
    cluster = settings.scheduler is not None
    if cluster and (not isinstance(source, str | os.PathLike) or source == "-"):
        raise InputError("--scheduler needs the path of a Parquet dataset, or a Dask DataFrame.")
    raw, name, sha256 = Opener(settings, run, scratch, True, settings.chunk_rows, cluster).open(source)
    if not raw.streamed or not raw.parts:
        dataset = Dataset.of(*type_whole(raw, settings, run))
    elif cluster:
        from auditor.reading.cluster import OnCluster, connect

        client = connect(settings.scheduler, run, scratch)
        dataset = type_parts(raw, OnCluster(client, raw.parts, lambda part: part), settings, run)
    else:
        # Memory must not grow with the cores: the parts in flight hold two of the largest parts' cells.
        threads = max(2, 2 * PART_CELLS // (max(part.rows for part in raw.parts) * len(raw.names)))
        dataset = type_parts(raw, Streamed(raw.parts, threads, lambda part: part), settings, run)
    return replace(dataset, info=replace(dataset.info, name=name, sha256=sha256))


def _from_dask(frame: Any, settings: Settings, run: Run, scratch: ExitStack) -> Dataset:
    from auditor.reading.cluster import OnCluster, connect, partitions

    raw, lazy, to_part = partitions(frame, settings)
    client = connect(settings.scheduler, run, scratch)
    return type_parts(raw, OnCluster(client, lazy, lambda part: (part[0], to_part(part[1]))), settings, run)
