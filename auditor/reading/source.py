"""Whatever the user names as a table, opened as a Dataset: held, streamed or on a Dask cluster."""

import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.reading.cells import Arrow
from auditor.reading.formats.opening import PART_CELLS, Opener
from auditor.reading.raw import RawPart, RawTable
from auditor.reading.read import is_dask, type_whole
from auditor.reading.stream import Numbered, Streamed, type_parts
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array
from auditor.table.dataset import Dataset, Parts
from auditor.table.table import Table, TableInfo


def open_dataset(source: Any, settings: Settings, run: Run) -> Dataset:
    """The caller closes the result."""
    scratch = ExitStack()
    with ExitStack() as on_failure:
        on_failure.push(scratch)
        opened = _from_dask if is_dask(source) else _from_local
        cells = opened(source, settings, run, scratch)
        scratch.callback(cells.release)
        dataset = cells.typed(np.zeros(0, np.int64))
        on_failure.pop_all()
    return replace(dataset, without=partial(cells.without, dataset.info), close=scratch.close)


@dataclass(frozen=True, eq=False)
class _Kept:
    """A part without the rows at ``absent``."""

    part: RawPart
    absent: Array

    @property
    def rows(self) -> int:
        return self.part.rows - len(self.absent)

    def read(self, position: int) -> Arrow:
        cells = self.part.read(position)
        return cells.take(np.delete(np.arange(len(cells)), self.absent)) if len(self.absent) else cells


@dataclass
class _Cells:
    """A table before its columns have types. Without ``parts`` it is held in memory."""

    raw: RawTable
    parts: Parts[Numbered] | None
    settings: Settings
    run: Run
    scratch: ExitStack
    name: str | None = None
    sha256: str | None = None

    def release(self) -> None:
        self.raw = replace(self.raw, parts=[])

    def typed(self, absent: Array) -> Dataset:
        sizes = [part.rows for part in self.raw.parts] if self.parts is None else []
        if self.parts is not None and len(absent):
            sizes = self.parts.reduce(lambda numbered: [numbered[1].rows], self.run, "Counting", list.__add__)
        starts = np.cumsum([0, *sizes])

        def kept(numbered: Numbered) -> Numbered:
            place, part = numbered
            within = absent - starts[place] if len(absent) else absent
            return place, _Kept(part, within[(within >= 0) & (within < part.rows)])

        if self.parts is None:
            raw = replace(self.raw, parts=[kept(numbered)[1] for numbered in enumerate(self.raw.parts)])
            dataset = Dataset.of(*type_whole(raw, self.settings, self.run))
        else:
            dataset = type_parts(self.raw, self.parts.map(kept), self.settings, self.run, self._folder())
        return replace(dataset, info=replace(dataset.info, name=self.name, sha256=self.sha256), absent=absent)

    def _folder(self) -> Path | None:
        """A new temporary one, unless the parts are read on other machines."""
        if not isinstance(self.parts, Streamed):
            return None
        return Path(self.scratch.enter_context(tempfile.TemporaryDirectory(prefix="auditor-")))

    def without(self, as_read: TableInfo, whole: Dataset, absent: Array) -> Dataset:
        """Typed anew, so that no type, spelling or notice rests on those rows. The links stay as they are."""
        fresh = self.typed(absent)
        keys = {column.name for column in whole.info.columns if column.key}
        added = [notice for notice in whole.info.notices if notice not in as_read.notices]
        info = replace(
            fresh.info,
            columns=tuple(replace(column, key=column.name in keys) for column in fresh.info.columns),
            notices=(*fresh.info.notices, *added),
            links=whole.info.links,
            related=whole.info.related,
            sha256=whole.info.sha256,
        )
        if whole.linked is None:
            return replace(fresh, info=info)
        linked = whole.linked.take(fresh.in_source(np.arange(info.rows)))

        def attach(part: Table) -> Table:
            return replace(part, linked=linked.take(slice(part.first_row, part.first_row + part.rows)))

        return replace(fresh, info=info, parts=fresh.parts.map(attach), linked=linked)


def _from_local(source: Any, settings: Settings, run: Run, scratch: ExitStack) -> _Cells:
    cluster = settings.scheduler is not None
    if cluster and (not isinstance(source, str | os.PathLike) or source == "-"):
        raise InputError("--scheduler needs the path of a Parquet dataset, or a Dask DataFrame.")
    raw, name, sha256 = Opener(settings, run, scratch, True, settings.chunk_rows, cluster).open(source)
    parts: Parts[Numbered] | None
    if not raw.streamed or not raw.parts:
        parts = None
    elif cluster:
        from auditor.reading.cluster import OnCluster, connect

        parts = OnCluster(connect(settings.scheduler, run, scratch), raw.parts, lambda part: part)
    else:
        # Memory must not grow with the cores: the parts in flight hold two of the largest parts' cells.
        threads = max(2, 2 * PART_CELLS // (max(part.rows for part in raw.parts) * len(raw.names)))
        parts = Streamed(raw.parts, threads, lambda part: part)
    return _Cells(raw, parts, settings, run, scratch, name, sha256)


def _from_dask(frame: Any, settings: Settings, run: Run, scratch: ExitStack) -> _Cells:
    from auditor.reading.cluster import OnCluster, connect, partitions

    raw, lazy, to_part = partitions(frame, settings)
    client = connect(settings.scheduler, run, scratch)
    return _Cells(
        raw, OnCluster(client, lazy, lambda part: (part[0], to_part(part[1]))), settings, run, scratch
    )
