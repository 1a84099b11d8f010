"""Delimited text as batches of text cells. A ragged or broken row is refused with its line number."""

import itertools
from collections.abc import Iterator
from typing import IO

import pyarrow as pa

from auditor.errors import InputError
from auditor.reading.formats.dialect import Dialect
from auditor.reading.formats.file import File
from auditor.reading.formats.header import HEAD_ROWS, Layout, Row, find_layout
from auditor.reading.raw import check_width
from auditor.wording import counted

BATCH_CHARACTERS = 1 << 23
_LONGEST_ROW = 1 << 26
_SAMPLE_LINES, _SAMPLE_SIZE = 50, 20_000


def read_delimited(file: File) -> tuple[Layout, Iterator[pa.Table]]:
    settings = file.settings
    quote = None if settings.quote == "none" else settings.quote
    dialect = Dialect(settings.separator or _separator(file), quote)
    layout = find_layout(_head(file, dialect), settings)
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
    marks = [mark for mark in ",;\t|" if all(mark in line for line in lines if line.strip())]
    found = clevercsv.Detector().detect(sample, marks or list(",;\t| ")) if sample.strip() else None
    return (found and found.delimiter) or ","


def _head(file: File, dialect: Dialect) -> list[Row]:
    """The first rows, which may differ in length."""
    with file.text() as stream:
        # What stands above a named header need not be well formed.
        above = zip(range(1, file.settings.header_row or 1), stream, strict=False)
        head = [Row(line, [text]) for line, text in above]
        stretches = _stretches(stream, dialect, len(head) + 1, size=1 << 14)
        rows = itertools.chain.from_iterable(itertools.starmap(dialect.rows, stretches))
        filled = ((line, text) for line, text in rows if not dialect.is_blank(text))
        by_width: dict[int, dict[int, str]] = {}
        for line, text in itertools.islice(filled, HEAD_ROWS):
            by_width.setdefault(dialect.width(text), {})[line] = text
    for width, texts in by_width.items():
        check_width(width, file.settings)
        columns = [column.to_pylist() for column in dialect.parse("".join(texts.values()), width).columns]
        head += [Row(line, cells) for line, *cells in zip(texts, *columns, strict=True)]
    return sorted(head, key=lambda row: row.line)


def _stretches(stream: IO[str], dialect: Dialect, line: int, size: int) -> Iterator[tuple[int, str]]:
    """Whole rows, about ``size`` characters at a time, with the line at which they start."""
    rest = ""
    while more := stream.read(max(size, len(rest))) + stream.readline():
        text, rest = dialect.cut(rest + more.removesuffix("\n") + "\n")
        if text:
            yield line, text
        line += text.count("\n")
        if rest and not dialect.ends_in_quotes(rest):
            raise _misquoted(line, "text after a closing quotation mark")
        if len(rest) > _LONGEST_ROW:
            break
    if rest:
        raise _misquoted(line, "a quotation mark that is never closed")


def _misquoted(line: int, cause: str) -> InputError:
    return InputError(
        f"The row at line {line:,} has {cause}. Mend the file or, if it does not quote cells, "
        "pass --quote none."
    )


def _batches(file: File, dialect: Dialect, layout: Layout) -> Iterator[pa.Table]:
    width = len(layout.labels)
    with file.text() as stream:
        for _ in range(layout.first_line - 1):
            stream.readline()
        for line, text in _stretches(stream, dialect, layout.first_line, BATCH_CHARACTERS):
            try:
                yield dialect.parse(text, width)
            except pa.ArrowInvalid:
                yield dialect.parse("".join(_even_rows(file, dialect, line, text, width)), width)


def _even_rows(file: File, dialect: Dialect, first_line: int, text: str, width: int) -> Iterator[str]:
    for line, row in dialect.rows(first_line, text):
        if (cells := dialect.width(row)) == width:
            yield row
        elif not dialect.is_blank(row):
            raise InputError(
                f"Line {line:,} of {file.name} has {counted(cells, 'cell')} where {width:,} are "
                f"expected: the file is ragged or cut short. Mend it or, if {dialect.separator!r} is not "
                "its separator, pass --separator."
            )
