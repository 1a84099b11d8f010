"""A table too large to hold: typed by passes over its blocks, then read again part by part."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from auditor.reading.cells import Cells, encode, native_kind
from auditor.reading.census import Census, describe
from auditor.reading.clues import Clues, gather
from auditor.reading.convert import convert
from auditor.reading.decide import Reading, Wishes, decide
from auditor.reading.raw import Block, Raw
from auditor.reading.read import account, check_size, has_floats
from auditor.runtime import Run
from auditor.settings import ReadSettings
from auditor.table.column import Column
from auditor.table.dataset import Dataset, Parts, add
from auditor.table.table import Table

T = TypeVar("T")
U = TypeVar("U")

Numbered = tuple[int, Block]
"""A block and its place among the blocks."""

_RUN: ContextVar[Run | None] = ContextVar("run", default=None)
"""The run of the pass on this thread. A large part takes seconds, so the time is checked at each column."""


def _check_time() -> None:
    if run := _RUN.get():
        run.check()


def _cells(block: Block, position: int) -> Cells:
    _check_time()
    return encode(block.read(position))


@dataclass(frozen=True)
class Streamed(Parts[T]):
    """Parts that this process loads from ``blocks``, at most ``threads`` at a time."""

    blocks: Sequence[Block]
    threads: int
    load: Callable[[Numbered], T]
    in_memory = False

    def map(self, work: Callable[[T], U]) -> "Streamed[U]":
        return Streamed(self.blocks, self.threads, lambda block: work(self.load(block)))

    def reduce(self, work: Callable[[T], U], run: Run, step: str, merge: Callable[[U, U], U] = add) -> U:
        def part(block: Numbered) -> U:
            run.check()
            outer = _RUN.set(run)
            try:
                return work(self.load(block))
            finally:
                _RUN.reset(outer)

        run.report(step, 0, len(self.blocks))
        results = replace(run, jobs=min(run.jobs, self.threads)).map(part, enumerate(self.blocks))
        total = next(results)
        for done, result in enumerate(results, 1):
            run.report(step, done, len(self.blocks))
            total = merge(total, result)
        run.report(step, len(self.blocks), len(self.blocks))
        return total


@dataclass(frozen=True, eq=False)
class LazyColumns(Mapping[str, Column]):
    """The columns of a part. Most passes touch few of them, so each is read when first asked for."""

    block: Block
    readings: Mapping[str, tuple[int, Reading]]
    _read: dict[str, Column] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Column:
        _check_time()
        if name not in self._read:
            position, reading = self.readings[name]
            self._read[name] = convert(_cells(self.block, position), reading)
        return self._read[name]

    def __contains__(self, name: Any) -> bool:
        return name in self.readings

    def __iter__(self) -> Iterator[str]:
        return iter(self.readings)

    def __len__(self) -> int:
        return len(self.readings)


def type_parts(raw: Raw, blocks: Parts[Numbered], settings: ReadSettings, run: Run) -> Dataset:
    """One pass for the clues in text columns and one for each column's values; no part decides alone."""
    names, wishes = raw.names, Wishes.of(raw.names, settings)
    kinds = dict(zip(names, map(native_kind, raw.types), strict=True))
    text = {name: (at, wishes.missing[name]) for at, name in enumerate(names) if kinds[name] == "text"}

    def look(numbered: Numbered) -> tuple[list[int], dict[str, Clues]]:
        block = numbered[1]
        return [block.rows], {name: gather(_cells(block, at), words) for name, (at, words) in text.items()}

    sizes, clues = blocks.reduce(look, run, "Reading", lambda a, b: (a[0] + b[0], add(a[1], b[1])))
    starts = [0, *itertools.accumulate(sizes)]
    check_size(starts[-1], raw)
    readings = decide({name: clues.get(name, kinds[name]) for name in names}, wishes, has_floats(raw))

    def count(numbered: Numbered) -> list[Census]:
        return [_census(numbered[1], at, reading) for at, reading in enumerate(readings)]

    described = [
        describe(reading, census, starts[-1], settings.keep_case)
        for reading, census in zip(readings, blocks.reduce(count, run, "Typing"), strict=True)
    ]
    final = {reading.name: (at, reading) for at, (reading, _) in enumerate(described)}

    def load(numbered: Numbered) -> Table:
        place, block = numbered
        return Table(LazyColumns(block, final), block.rows, starts[place])

    return Dataset(account(raw, starts[-1], described, wishes), blocks.map(load))


def _census(block: Block, position: int, reading: Reading) -> Census:
    cells = _cells(block, position)
    if reading.kind == "text":
        return Census.of_text(cells, reading)
    return Census.of_ordered(convert(cells, reading), streamed=True)
