"""The values of a column over all its parts, and the account of the column that follows from them."""

import unicodedata
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from auditor.reading.cells import TEXT, Arrow, Cells
from auditor.reading.clues import EXAMPLES
from auditor.reading.convert import spellings
from auditor.reading.decide import Reading, quoted
from auditor.reading.spelling import merges, tidy, total, trim
from auditor.table.column import Array, Column, fold
from auditor.table.table import RARE, ColumnInfo, Notice

_CATEGORIES = 1000
MAX_TEXT_VALUES = 1_000_000
MAX_COUNTED_VALUES = 100_000
"""Past this many, the distinct numbers or dates of a streamed column are not counted."""


@dataclass(frozen=True, eq=False)
class Census:
    """``values`` is None once there are too many to hold. Text keeps each spelling, with its ``counts``."""

    missing: int
    values: Any
    counts: Array | None = None

    @classmethod
    def of_text(cls, cells: Cells, reading: Reading) -> "Census":
        cells = cells.as_text()
        written, present = spellings(cells, reading)
        counts = cells.counts[:-1][present]
        if reading.style != "text":
            written, counts = total(written, counts)
        return cls(len(cells.codes) - int(counts.sum()), written, counts)._within(MAX_TEXT_VALUES)

    @classmethod
    def of_ordered(cls, column: Column, streamed: bool) -> "Census":
        census = cls(int(column.counts[-1]), column.values)
        return census._within(MAX_COUNTED_VALUES) if streamed else census

    def _within(self, limit: int) -> "Census":
        return self if len(self.values) <= limit else Census(self.missing, None)

    def __add__(self, other: "Census") -> "Census":
        missing = self.missing + other.missing
        if self.values is None or other.values is None:
            return Census(missing, None)
        if self.counts is None or other.counts is None:
            values = np.sort(np.concatenate([self.values, other.values]))
            first = np.append(True, values[1:] != values[:-1])[: len(values)]
            return Census(missing, values[first])._within(MAX_COUNTED_VALUES)
        both = pa.concat_arrays([self.values, other.values]), np.append(self.counts, other.counts)
        return Census(missing, *total(*both))._within(MAX_TEXT_VALUES)


def describe(reading: Reading, census: Census, rows: int, keep_case: bool) -> tuple[Reading, ColumnInfo]:
    """The reading completed with the spellings to merge, and what the user is told of the column."""
    distinct = None if census.values is None else len(census.values)
    if census.counts is not None:
        distinct, merged = merges(census.values, census.counts, keep_case)
        reading = _merging(reading, merged) if merged else reading
        if len(census.values) <= _CATEGORIES:
            reading = replace(reading, notices=reading.notices + _lookalikes(reading.name, census.values))
    reason = None
    if distinct == 0:
        reason = "it has no values"
    elif distinct == 1 and not census.missing:
        reason = "it has one value only"
    elif reading.kind == "text" and distinct is None:
        reason = f"it has more than {MAX_TEXT_VALUES:,} different values"
    # With many gaps such a column can still give a group away: maiden_name is missing.
    elif reading.kind == "text" and distinct == rows - census.missing > 1 and census.missing < RARE:
        reason = "its values never repeat"
    return reading, ColumnInfo(reading.name, reading.kind, distinct, census.missing, reading.read_as, reason)


def _lookalikes(name: str, cells: Arrow) -> tuple[Notice, ...]:
    """Male and "Male." are probably one value, but such a merge is the user's to make."""
    spellings: dict[str, dict[str, str]] = {}
    for cell in sorted(trim(cells).to_pylist()):
        spellings.setdefault(fold(unicodedata.normalize("NFKC", cell)).rstrip("."), {})[fold(cell)] = cell
    examples = [" and ".join(quoted(alike.values())) for alike in spellings.values() if len(alike) > 1]
    why = f"In {name!r}, values that differ only by a final full stop or the form of a letter stay apart."
    return (Notice(why, name, tuple(examples[:EXAMPLES])),) if examples else ()


def _merging(reading: Reading, merged: dict[str, list[str]]) -> Reading:
    pairs = [(cell, value) for value, cells in merged.items() for cell in cells]
    tidied = tidy(pa.array([cell for cell, _ in pairs], TEXT)).to_pylist()
    respell = {cell: value for cell, (_, value) in zip(tidied, pairs, strict=True) if cell != value}
    why = (
        f"In {reading.name!r}, spellings that differ only in case or spacing are merged for {len(merged):,} "
        f"{'value' if len(merged) == 1 else 'values'}."
    )
    if any(cell.split() != value.split() for cell, value in respell.items()):
        why += " Pass --keep-case if case matters."
    examples = tuple(
        ", ".join(quoted([cell for cell in cells if cell != value][:EXAMPLES])) + " as " + quoted([value])[0]
        for value, cells in list(merged.items())[:EXAMPLES]
    )
    return replace(reading, respell=respell, notices=(*reading.notices, Notice(why, reading.name, examples)))
