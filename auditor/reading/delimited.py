"""Delimited text as batches of text cells. A ragged or broken row is refused with its line number."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv

from auditor.errors import InputError
from auditor.reading.cells import TEXT, matches
from auditor.reading.file import File
from auditor.reading.header import HEAD_ROWS, Layout, Row, find_layout, to_batch

BLOCK = 1 << 23
"""Characters parsed at once."""
_LONGEST_CELL = 1 << 26
_SAMPLE_LINES, _SAMPLE_SIZE = 50, 20_000


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None

    def rows(self, lines: Iterable[str], first_line: int) -> Iterator[tuple[Row, int]]:
        """Each row, and the number of the line after it."""
        if self.separator == " ":
            lines = (line.strip() + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        line = first_line
        try:
            for cells in reader:
                row, line = Row(line, cells), first_line + reader.line_num
                yield row, line
        except csv.Error as error:
            closed = "expected after" in str(error)
            cause = (
                "text after a closing quotation mark" if closed else "a quotation mark that is never closed"
            )
            raise InputError(
                f"The row at line {line:,} has {cause}. Mend the file or, if it does not quote cells, "
                "pass --quote none."
            ) from None

    def parse_quickly(self, text: str, width: int) -> pa.Table | None:
        """Arrow is many times quicker than ``rows``, but it passes over broken quoting and names no line.

        So it gets only text on which the two agree, and None leaves the rest to ``rows``.
        """
        quote = self.quote if self.quote and self.quote in text else None
        if self.separator == " " or not (self.separator + (quote or "")).isascii() or text[0] == "\ufeff":
            return None
        if quote:
            mark, between = (rf"\x{ord(character):02x}" for character in (quote, self.separator))
            cell = rf"(?:{mark}(?:[^{mark}]|{mark}{mark})*{mark}|[^{mark}{between}\n]*)"
            if not matches(pa.array([text]), rf"^{cell}(?:[{between}\n]{cell})*$")[0]:
                return None
        data, names = text.encode(), list(map(str, range(width)))
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, quote_char=quote or False, newlines_in_values=bool(quote)
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None


def read_delimited(file: File) -> tuple[Layout, Iterator[pa.Table]]:
    settings = file.settings
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    dialect = Dialect(
        settings.separator or _separator(file), None if settings.quote == "none" else settings.quote
    )
    with file.text() as text:
        # What stands above a named header need not be well formed.
        above = [Row(at, [line]) for at, line in zip(range(1, settings.header_row or 1), text, strict=False)]
        rows = (row for row, _ in dialect.rows(text, len(above) + 1) if row.filled)
        layout = find_layout(itertools.chain(above, itertools.islice(rows, HEAD_ROWS)), settings)
    return layout, _batches(file, dialect, layout)


def _separator(file: File) -> str:
    import clevercsv

    with file.text() as text:
        start = (file.settings.header_row or 1) - 1
        lines = list(itertools.islice(text, start, start + _SAMPLE_LINES))
    if lines and 3 * lines[0].count("\0") > len(lines[0]):
        raise InputError(
            f"{file.name} is no text, or UTF-16 without its mark. If so, pass --encoding utf-16-le."
        )
    sample = "".join(lines)[:_SAMPLE_SIZE].replace("\0", "")
    # A mark that the header lacks, such as the spaces in a date, must not compete with one on every line.
    marks = [mark for mark in ",;\t|" if all(mark in line for line in lines if line.strip())] or list(
        ",;\t| "
    )
    found = clevercsv.Detector().detect(sample, delimiters=marks) if sample.strip() else None
    return (found and found.delimiter) or ","


def _batches(file: File, dialect: Dialect, layout: Layout) -> Iterator[pa.Table]:
    width, line = len(layout.labels), layout.first_line
    with file.text() as stream:
        for _ in range(line - 1):
            stream.readline()
        while text := stream.read(BLOCK) + stream.readline():
            end = line + text.count("\n") + (text[-1] != "\n")
            if (batch := dialect.parse_quickly(text, width)) is not None:
                line = end
                yield batch
                continue
            rows = []
            # A quoted cell may run on past the block, so the rest of the file is there to draw on.
            for row, line in dialect.rows(itertools.chain(io.StringIO(text), stream), line):  # noqa: B020
                if len(row.cells) == width:
                    rows.append(row.cells)
                elif row.filled:
                    raise _ragged(file, row, width, dialect)
                if line >= end:
                    break
            yield to_batch(rows, width)


def _ragged(file: File, row: Row, width: int, dialect: Dialect) -> InputError:
    count = len(row.cells)
    return InputError(
        f"Line {row.line:,} of {file.name} has {count:,} cell{'s' * (count != 1)} where {width:,} are "
        f"expected: the file is ragged or cut short. Mend it or, if {dialect.separator!r} is not its "
        "separator, pass --separator."
    )
