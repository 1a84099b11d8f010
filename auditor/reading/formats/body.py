"""The rows below the header, without those that hold no data."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.reading.cells import TEXT, flags, trim
from auditor.reading.formats.header import FIGURE, Layout
from auditor.table.column import Mask, fold
from auditor.table.table import Notice
from auditor.wording import counted

_TOTALS = frozenset({"total", "totals", "total:", "grand total", "sum"})


def data_rows(batches: Iterable[pa.Table], layout: Layout, notices: list[Notice]) -> Iterator[pa.Table]:
    """Leave out empty rows, repeats of the header and a closing row of totals, and say so at the end."""
    dropped = Counter[str]()
    patterns = {"empty": [""] * len(layout.labels)}
    if layout.header and len(layout.header) > 1:
        patterns["repeated header"] = layout.header
    last = None
    for batch in batches:
        for what, cells in patterns.items():
            if (found := _equal(batch, cells)).any():
                dropped[what] += int(found.sum())
                batch = batch.filter(~found)
        if len(batch):
            if last is not None:
                yield last
            last = batch
    if last is not None:
        cells = [cell for column in last.columns if (cell := fold(column[-1].as_py()))]
        words = [cell for cell in cells if not FIGURE.fullmatch(cell)]
        if len(words) == 1 and words[0] in _TOTALS and _closes(last, words[0]):
            notices.append(Notice("Skipped the last row, which holds totals."))
            last = last.slice(0, len(last) - 1)
        yield last
    notices += [Notice(f"Skipped {counted(n, f'{what} row')}.") for what, n in sorted(dropped.items())]


def _closes(batch: pa.Table, word: str) -> bool:
    """A word that other rows have too is a category, not the label of a sum."""
    return sum(flags(pc.equal(pc.utf8_lower(trim(column)), word)).sum() for column in batch.columns) == 1


def _equal(batch: pa.Table, cells: list[str]) -> Mask:
    found = np.ones(len(batch), dtype=bool)
    for column, cell in zip(batch.columns, cells, strict=True):
        if found.any():
            found &= flags(pc.equal(trim(column), cell.strip()))
    return found


def to_batch(rows: Sequence[Sequence[str]], width: int) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return pa.table([pa.array(column, TEXT) for column in columns], names=list(map(str, range(width))))
