"""The values of a column over all its parts, and the account of the column that follows from them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from auditor.reading.cells import TEXT, Arrow, trim
from auditor.reading.column_types.convert import spellings, written
from auditor.reading.column_types.decide import STRAY_SHARE, Conversion
from auditor.reading.column_types.distinct import DistinctCells
from auditor.reading.column_types.options import ColumnOptions
from auditor.reading.column_types.profile import EXAMPLES
from auditor.reading.column_types.spelling import loose_key, merges, tidy, total
from auditor.reading.messages import quoted
from auditor.table.column import Array, Column, fold
from auditor.table.table import NEVER_REPEATS, RARE, ColumnInfo, Notice
from auditor.wording import counted

_CATEGORIES = 1000
_LAST_YEAR = 2200
MAX_TEXT_VALUES = 1_000_000
MAX_COUNTED_VALUES = 100_000
"""Past this many, the distinct numbers or dates of a streamed column are not counted."""


@dataclass(frozen=True, eq=False)
class ValueCounts:
    """``values`` is None once there are too many to hold. Text keeps each spelling, with its ``counts``.

    ``written`` says whether the column has a ``Column.written``. ``ends`` holds the lowest and highest
    value of each part that has whole numbers, and 0 for one that has other numbers.
    """

    missing: int
    values: Any
    counts: Array | None = None
    written: bool = False
    ends: frozenset[int] = frozenset()

    @classmethod
    def of_text(cls, cells: DistinctCells, conversion: Conversion) -> "ValueCounts":
        cells = cells.as_text()
        spelt, present = spellings(cells, conversion)
        counts = cells.counts[:-1][present]
        if conversion.style != "text":
            spelt, counts = total(spelt, counts)
        worded = written(conversion.name, cells, present) is not None
        return cls(len(cells.codes) - int(counts.sum()), spelt, counts, worded)._within(MAX_TEXT_VALUES)

    @classmethod
    def of_ordered(cls, column: Column, streamed: bool) -> "ValueCounts":
        found = cls(int(column.counts[-1]), column.values, None, column.written is not None, _ends(column))
        return found._within(MAX_COUNTED_VALUES) if streamed else found

    def _within(self, limit: int) -> "ValueCounts":
        return self if len(self.values) <= limit else replace(self, values=None, counts=None)

    def __add__(self, other: "ValueCounts") -> "ValueCounts":
        return replace(
            self._merged(other), written=self.written or other.written, ends=self.ends | other.ends
        )

    def _merged(self, other: "ValueCounts") -> "ValueCounts":
        missing = self.missing + other.missing
        if self.values is None or other.values is None:
            return ValueCounts(missing, None)
        if self.counts is None or other.counts is None:
            values = np.sort(np.concatenate([self.values, other.values]))
            first = np.append(True, values[1:] != values[:-1])[: len(values)]
            return ValueCounts(missing, values[first])._within(MAX_COUNTED_VALUES)
        both = pa.concat_arrays([self.values, other.values]), np.append(self.counts, other.counts)
        return ValueCounts(missing, *total(*both))._within(MAX_TEXT_VALUES)


def _ends(column: Column) -> frozenset[int]:
    values = column.values
    if column.kind != "number" or not len(values):
        return frozenset()
    whole = values[0] > 0 and np.isfinite(values[-1]) and (values.dtype.kind != "f" or not (values % 1).any())
    return frozenset([int(values[0]), int(values[-1])] if whole else [0])


def _are_codes(ends: frozenset[int]) -> bool:
    """Whole numbers of one length, and neither short nor years."""
    return len({len(str(end)) for end in ends}) == 1 and max(ends) > _LAST_YEAR


def describe(
    conversion: Conversion, found: ValueCounts, rows: int, options: ColumnOptions
) -> tuple[Conversion, ColumnInfo]:
    """The conversion completed with the spellings to merge, and what the user is told of the column."""
    conversion = replace(conversion, written=found.written, is_code=_are_codes(found.ends))
    distinct = None if found.values is None else len(found.values)
    if found.counts is not None:
        keep_case = options.settings.keeps_case(conversion.name)
        # A group or an outcome in two spellings would be counted as two, and could hide a gap.
        loosely = options.roles.get(conversion.name) in ("protected", "outcome") and not keep_case
        distinct, merged = merges(found.values, found.counts, keep_case, loosely)
        conversion = _merging(conversion, merged, distinct) if merged else conversion
        if len(found.values) <= _CATEGORIES and not loosely:
            conversion = replace(
                conversion, notices=conversion.notices + _lookalikes(conversion.name, found.values)
            )
    reason = None
    if distinct == 0:
        reason = "it has no values"
    elif distinct == 1 and not found.missing:
        reason = "it has one value only"
    elif conversion.kind == "text" and distinct is None:
        reason = f"it has more than {MAX_TEXT_VALUES:,} different values"
    # With many gaps such a column can still give a group away: maiden_name is missing.
    elif conversion.kind == "text" and distinct == rows - found.missing > 1 and found.missing < RARE:
        reason = NEVER_REPEATS
    return conversion, ColumnInfo(
        conversion.name,
        conversion.kind,
        distinct,
        found.missing,
        conversion.read_as,
        reason,
        notation=conversion.notation,
        beside_words=conversion.beside_words,
    )


def _lookalikes(name: str, cells: Arrow) -> tuple[Notice, ...]:
    """Male and "Male." are probably one value, but such a merge is the user's to make."""
    spellings: dict[str, dict[str, str]] = {}
    for cell in sorted(trim(cells).to_pylist()):
        spellings.setdefault(loose_key(cell), {})[fold(cell)] = cell
    examples = [" and ".join(quoted(alike.values())) for alike in spellings.values() if len(alike) > 1]
    why = f"In {name!r}, values that differ only by a final full stop or the form of a letter stay apart."
    return (Notice(why, name, tuple(examples[:EXAMPLES])),) if examples else ()


def _merging(conversion: Conversion, merged: dict[str, list[str]], distinct: int) -> Conversion:
    pairs = [(cell, value) for value, cells in merged.items() for cell in cells]
    tidied = tidy(pa.array([cell for cell, _ in pairs], TEXT)).to_pylist()
    respell = {cell: value for cell, (_, value) in zip(tidied, pairs, strict=True) if cell != value}
    in_form = any(fold(cell) != fold(value) for cell, value in respell.items())
    differences = "case, spacing, a final full stop or the form of a letter" if in_form else "case or spacing"
    why = (
        f"In {conversion.name!r}, spellings that differ only in {differences} are merged for "
        f"{counted(len(merged), 'value')}."
    )
    in_case = any(cell.split() != value.split() for cell, value in respell.items())
    if in_case:
        why += " Pass --keep-case if case matters."
    examples = tuple(
        ", ".join(quoted([cell for cell in cells if cell != value][:EXAMPLES])) + " as " + quoted([value])[0]
        for value, cells in list(merged.items())[:EXAMPLES]
    )
    notices = (*conversion.notices, Notice(why, conversion.name, examples))
    # Among many different texts, a few meet by chance.
    cased = in_case and (distinct <= _CATEGORIES or len(merged) > STRAY_SHARE * distinct)
    worded = conversion.written or cased
    return replace(conversion, respell=respell, cased=cased, written=worded, notices=notices)
