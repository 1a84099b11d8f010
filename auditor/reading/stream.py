"""A table too large to hold: typed by passes over its parts, then read again part by part."""

import itertools
import pickle
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from auditor.reading.cells import native_kind
from auditor.reading.column_types.convert import convert
from auditor.reading.column_types.decide import Conversion, decide
from auditor.reading.column_types.distinct import DistinctCells, encode
from auditor.reading.column_types.options import ColumnOptions
from auditor.reading.column_types.profile import Profile, needs_profile, profile_of
from auditor.reading.column_types.summary import ValueCounts, describe
from auditor.reading.raw import RawPart, RawTable
from auditor.reading.read import table_info
from auditor.runtime import Run
from auditor.settings import ReadSettings
from auditor.table.column import Column, narrow
from auditor.table.dataset import Dataset, Parts, add
from auditor.table.table import Table

T = TypeVar("T")
U = TypeVar("U")

Numbered = tuple[int, RawPart]
"""A part and its place among the parts."""

_LEFT_FREE = 0.1
"""The share of the temporary folder's disk that kept columns never take."""

_RUN: ContextVar[Run | None] = ContextVar("run", default=None)
"""The run of the pass on this thread. A large part takes seconds, so the time is checked at each column."""


def _check_time() -> None:
    if run := _RUN.get():
        run.check()


def _cells(numbered: Numbered, position: int, scratch: Path | None) -> DistinctCells:
    """Decoding and sorting a column is most of a pass, so the first pass keeps its result for the others."""
    _check_time()
    place, part = numbered
    path = scratch and scratch / f"{place}-{position}"
    if path and path.exists():
        with path.open("rb") as file:
            values, codes, counts = pickle.load(file)  # Ours, in a folder that no one else can write to.
        return DistinctCells(values, codes, counts.astype(np.int64))
    cells = encode(part.read(position))
    if path:
        _keep(cells, path)
    return cells


def _keep(cells: DistinctCells, path: Path) -> None:
    """Without room for them, they are only decoded again."""
    with suppress(OSError):
        disk, unfinished = shutil.disk_usage(path.parent), path.with_suffix(".unfinished")
        if disk.free > _LEFT_FREE * disk.total:
            with unfinished.open("wb") as file:
                pickle.dump((cells.values, cells.codes, narrow(cells.counts, cells.counts.max())), file, 5)
            unfinished.rename(path)


@dataclass(frozen=True)
class Streamed(Parts[T]):
    """Parts that this process loads from ``parts``, at most ``threads`` at a time."""

    parts: Sequence[RawPart]
    threads: int
    load: Callable[[Numbered], T]
    in_memory = False

    def map(self, work: Callable[[T], U]) -> "Streamed[U]":
        return Streamed(self.parts, self.threads, lambda part: work(self.load(part)))

    def reduce(self, work: Callable[[T], U], run: Run, step: str, merge: Callable[[U, U], U] = add) -> U:
        def part(part: Numbered) -> U:
            run.check()
            outer = _RUN.set(run)
            try:
                return work(self.load(part))
            finally:
                _RUN.reset(outer)

        run.report(step, 0, len(self.parts))
        results = replace(run, jobs=min(run.jobs, self.threads)).map(part, enumerate(self.parts))
        total = next(results)
        for done, result in enumerate(results, 1):
            run.report(step, done, len(self.parts))
            total = merge(total, result)
        run.report(step, len(self.parts), len(self.parts))
        pa.default_memory_pool().release_unused()
        return total


@dataclass(frozen=True, eq=False)
class LazyColumns(Mapping[str, Column]):
    """The columns of a part. Most passes touch few of them, so each is read when first asked for."""

    part: Numbered
    conversions: Mapping[str, tuple[int, Conversion]]
    scratch: Path | None
    _read: dict[str, Column] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Column:
        _check_time()
        if name not in self._read:
            position, conversion = self.conversions[name]
            self._read[name] = convert(_cells(self.part, position, self.scratch), conversion)
        return self._read[name]

    def __contains__(self, name: Any) -> bool:
        return name in self.conversions

    def __iter__(self) -> Iterator[str]:
        return iter(self.conversions)

    def __len__(self) -> int:
        return len(self.conversions)


def type_parts(
    raw: RawTable, parts: Parts[Numbered], settings: ReadSettings, run: Run, scratch: Path | None
) -> Dataset:
    """One pass for the profiles of text columns and one for each column's values; no part decides alone."""
    names, options = raw.names, ColumnOptions.of(raw, settings)
    kinds = dict(zip(names, map(native_kind, raw.types), strict=True))
    profiled = {name: at for at, name in enumerate(names) if needs_profile(name, kinds[name])}

    def look(numbered: Numbered) -> tuple[list[int], dict[str, Profile]]:
        return [numbered[1].rows], {
            name: profile_of(name, _cells(numbered, at, scratch), options.missing[name])
            for name, at in profiled.items()
        }

    sizes, profiles = parts.reduce(look, run, "Reading", lambda a, b: (a[0] + b[0], add(a[1], b[1])))
    starts = [0, *itertools.accumulate(sizes)]
    raw.check_size(starts[-1])
    profiles = {name: profiles.get(name, Profile(stored_as=kinds[name])) for name in names}
    conversions = decide(profiles, options, raw.has_floats)

    def count(numbered: Numbered) -> list[ValueCounts]:
        return [
            _value_counts(_cells(numbered, at, scratch), conversion)
            for at, conversion in enumerate(conversions)
        ]

    described = [
        describe(conversion, found, starts[-1], options)
        for conversion, found in zip(conversions, parts.reduce(count, run, "Typing"), strict=True)
    ]
    final = {conversion.name: (at, conversion) for at, (conversion, _) in enumerate(described)}

    def load(numbered: Numbered) -> Table:
        place, part = numbered
        return Table(LazyColumns(numbered, final, scratch), part.rows, starts[place])

    return Dataset(table_info(raw, starts[-1], described, options), parts.map(load))


def _value_counts(cells: DistinctCells, conversion: Conversion) -> ValueCounts:
    if conversion.kind == "text":
        return ValueCounts.of_text(cells, conversion)
    return ValueCounts.of_ordered(convert(cells, conversion), streamed=True)
