"""The rows below the header, without those that hold no data: gaps, section titles, totals and footnotes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.reading.cells import TEXT, flags, trim
from auditor.reading.formats.header import FIGURE, Layout
from auditor.reading.messages import quoted
from auditor.table.column import Mask, fold
from auditor.table.table import Notice
from auditor.wording import counted

_TOTAL = r"(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt)"
_STATISTIC = r"average|avg|mean|median|count|min(imum)?|max(imum)?"
_FOOTNOTE = re.compile(rf"{_TOTAL}\b|(sources?|notes?) ?:|\(?[\d,.]+ (rows?|records?)\b")
_MOST_SUMMARY_ROWS = 20
_EXAMPLES = 3


def is_remark(cells: Sequence[str], after_gap: bool) -> bool:
    """Whether a row that is mostly empty, or short of cells, is a line of prose rather than a record.

    A record that was cut short looks the same, so it takes a gap above or a word such as Total.
    """
    text = fold(" ".join(cells))
    return bool(_FOOTNOTE.match(text)) or (after_gap and any(map(str.isalpha, text)))


def remarks_notice(remarks: Sequence[str]) -> Notice:
    text = f"Skipped {counted(len(remarks), 'row')} among or below the data, as section titles or footnotes."
    return Notice(text, None, quoted(remarks[:_EXAMPLES]))


def data_rows(batches: Iterable[pa.Table], layout: Layout, notices: list[Notice]) -> Iterator[pa.Table]:
    """The rows that hold data. What was left out is added to ``notices`` at the end."""
    dropped = Counter[str]()
    remarks: list[str] = []
    recent: list[pa.Table] = []
    after_gap = False
    for batch in batches:
        if not len(batch):
            continue
        skipped = _equal(batch, [""] * len(layout.labels))
        dropped["empty"] += int(skipped.sum())
        remarks += _mark_remarks(batch, skipped, after_gap)
        after_gap = bool(skipped[-1])
        if layout.header and len(layout.header) > 1:
            repeats = _equal(batch, layout.header) & ~skipped
            dropped["repeated header"] += int(repeats.sum())
            skipped |= repeats
        recent.append(batch.filter(~skipped) if skipped.any() else batch)
        # The last rows are held back, as they may be totals.
        while sum(map(len, recent[1:])) > _MOST_SUMMARY_ROWS:
            yield recent.pop(0)
    if recent:
        last = pa.concat_tables(recent)
        if totals := _summary_rows(last):
            rows = "row, which holds" if totals == 1 else f"{totals} rows, which hold"
            notices.append(Notice(f"Skipped the last {rows} totals."))
        yield last.slice(0, len(last) - totals)
    notices += [Notice(f"Skipped {counted(n, f'{what} row')}.") for what, n in sorted(dropped.items()) if n]
    if remarks:
        notices.append(remarks_notice(remarks))


def _mark_remarks(batch: pa.Table, skipped: Mask, after_gap: bool) -> list[str]:
    """Add to ``skipped``, which marks the gaps, the remarks that a spreadsheet has padded to full rows."""
    remarks: list[str] = []
    # With two columns, such a row is too much like a record that lacks its second cell.
    if batch.num_columns < 3:
        return remarks
    alone = np.flatnonzero(_equal(batch, [None, *[""] * (batch.num_columns - 1)]) & ~skipped)
    for row, cell in zip(alone, batch.column(0).take(alone).to_pylist(), strict=True):
        if is_remark([cell], skipped[row - 1] if row else after_gap):
            skipped[row] = True
            remarks.append(cell)
    return remarks


def _summary_rows(batch: pa.Table) -> int:
    """How many of the last rows are a label over figures, with a total among them."""
    labels = []
    for row in reversed(range(max(1, len(batch) - _MOST_SUMMARY_ROWS), len(batch))):
        cells = [fold(column[row].as_py()) for column in batch.columns]
        words = [cell for cell in cells if cell and not FIGURE.fullmatch(cell)]
        # Total Recall may be a record, so a longer label counts only in a row with empty cells.
        ending = r"\b.*" if "" in cells else ":?"
        if len(words) != 1 or not re.fullmatch(rf"{_TOTAL}{ending}|({_STATISTIC}):?", words[0]):
            break
        if not _stands_once(batch, words[0]):
            break
        labels.append(words[0])
    return len(labels) if any(re.match(_TOTAL, label) for label in labels) else 0


def _stands_once(batch: pa.Table, word: str) -> bool:
    """A word that other rows have too is a category, not the label of a sum."""
    return sum(flags(pc.equal(pc.utf8_lower(trim(column)), word)).sum() for column in batch.columns) == 1


def _equal(batch: pa.Table, cells: Sequence[str | None]) -> Mask:
    """The rows with these cells, where None stands for any."""
    found = np.ones(len(batch), dtype=bool)
    for column, cell in zip(batch.columns, cells, strict=True):
        if cell is not None and found.any():
            found &= flags(pc.equal(trim(column), cell.strip()))
    return found


def to_batch(rows: Sequence[Sequence[str]], width: int) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return pa.table([pa.array(column, TEXT) for column in columns], names=list(map(str, range(width))))
