"""Delimited text as batches of text cells. A ragged or broken row is refused with its line number."""

import itertools
import re
from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from auditor.errors import InputError
from auditor.reading.cells import TEXT, matches
from auditor.reading.formats.body import is_remark, remarks_notice
from auditor.reading.formats.file import File
from auditor.reading.formats.header import HEAD_ROWS, Layout, Row, find_layout
from auditor.reading.raw import check_width
from auditor.table.table import RARE, Doubt, Notice
from auditor.wording import counted

BATCH_CHARACTERS = 1 << 23
_CHARACTERS_A_COLUMN = 40_000
"""Arrow goes over a batch once for each column, which is quickest while it fits in the processor's cache."""
LONGEST_ROW = 1 << 26
_SAMPLE_LINES, _SAMPLE_SIZE = 50, 20_000
_QUOTED_CELL = re.compile(r'(?<![^,;\t|\n])"(?>[^"]++|"")*+(?:"|\Z)')
_MOST_REMARKS = 1000
_SEARCHED_ROWS = 100_000
_STAND_INS = "\x1f\x1e"
"""Arrow takes only ASCII as a separator and a quotation mark, so others trade places with these."""


class Dialect:
    """Arrow's CSV parser, and the checks that it lacks.

    Arrow passes over broken quoting without a word, names no line, and knows no padding before a cell.
    Python's csv module does all three, but takes about ten times as long. The text that the methods take
    starts at a row and ends with a line feed.
    """

    def __init__(self, separator: str, quote: str | None) -> None:
        self.separator, self.quote = separator, quote
        between, mark = re.escape(separator), re.escape(quote) if quote else r"\n"
        # Each group under *+ or ?+ is atomic: before 3.11.5, re keeps what a plain one took before it failed.
        unclosed = rf"{mark}(?>[^{mark}]++|{mark}{mark})*+" if quote else "(?!)"
        cell = rf" *+(?>{unclosed}{mark}|[^{mark}{between}\n][^{between}\n]*+)?+"
        cell_start = rf"(?<![^{between}\n])"
        self._row = re.compile(rf"{cell}(?>{between}{cell})*+\n")
        self._rows = re.compile(rf"(?>{self._row.pattern})*+")
        self._unclosed_row = re.compile(rf"(?>{cell}{between})*+ *{unclosed}")
        self._quoted_cell = re.compile(rf"{cell_start}{unclosed}{mark}")
        trailing = r"| +(?=\n)" if separator == " " else ""
        self._padding = re.compile(rf"{cell_start}(?: *({unclosed}{mark})| +){trailing}")

    def cut(self, text: str) -> tuple[str, str]:
        """The well-quoted rows at the start, ready to parse, and what is left."""
        if self._is_regular(text):
            return text, ""
        found = self._rows.match(text)
        end = found.end() if found else 0
        # Splitting keeps the quoted cells and drops the padding, and is quicker than sub.
        return "".join(filter(None, self._padding.split(text[:end]))), text[end:]

    def _is_regular(self, text: str) -> bool:
        """A quick look that most files pass: quotation marks stand only around whole cells."""
        if self.separator == " ":
            return False
        if not self.quote or self.quote not in text:
            return True
        mark, between = (rf"\x{{{ord(character):x}}}" for character in (self.quote, self.separator))
        cell = rf"(?:{mark}(?:[^{mark}]|{mark}{mark})*{mark}|[^{mark}{between}\n]*)"
        return bool(matches(pa.array([text]), rf"^(?:{cell}[{between}\n])*$")[0])

    def ends_in_quotes(self, text: str) -> bool:
        return bool(self._unclosed_row.fullmatch(text))

    def rows(self, line: int, text: str) -> Iterator[tuple[int, str]]:
        """Each row, with its line."""
        for row in self._row.finditer(text):
            yield line, row[0]
            line += row[0].count("\n")

    def is_blank(self, row: str) -> bool:
        return not row.replace(self.separator, "").replace(2 * (self.quote or ""), "").strip()

    def width(self, row: str) -> int:
        return self._quoted_cell.sub("", row).count(self.separator) + 1

    def parse(self, text: str, width: int) -> pa.Table:
        """Raises ArrowInvalid if a row has another width."""
        marks = self.separator + (self.quote or "")
        if not marks.isascii():
            stand_ins = _STAND_INS[: len(marks)]
            table = Dialect(stand_ins[0], stand_ins[1:] or None).parse(
                text.translate(str.maketrans(marks, stand_ins)), width
            )
            for stand_in, mark in zip(stand_ins, marks, strict=True):
                columns = [pc.replace_substring(column, stand_in, mark) for column in table.columns]
                table = pa.table(columns, table.column_names)
            return table
        if text[:1] in ("", "\ufeff"):  # Arrow refuses no text at all, and would drop a byte-order mark.
            text = "\n" + text
        data, names = text.encode(), list(map(str, range(width)))
        has_quotes = self.quote is not None and self.quote in text
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator, quote_char=has_quotes and self.quote, newlines_in_values=has_quotes
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )


def read_delimited(file: File, notices: list[Notice]) -> tuple[Layout, Iterator[pa.Table]]:
    """What the batches leave out is added to ``notices`` after the last of them."""
    settings = file.settings
    quote = None if settings.quote == "none" else settings.quote
    dialect = Dialect(settings.separator or _separator(file), quote)
    layout = find_layout(_head(file, dialect), settings)
    return layout, _batches(file, dialect, layout, notices)


def _separator(file: File) -> str:
    with file.text() as text:
        start = (file.settings.header_row or 1) - 1
        lines = [
            line[:_SAMPLE_SIZE] for line in itertools.islice(_lines(file, text), start, start + _SAMPLE_LINES)
        ]
    if lines and 3 * lines[0].count("\0") > len(lines[0]):
        raise InputError(
            f"{file.name} is no text, or UTF-16 without its mark. If so, pass --encoding utf-16-le."
        )
    # The lines inside a quoted cell are prose, and would speak for the space as the separator.
    whole = _QUOTED_CELL.sub(lambda cell: '"x"' if "\n" in cell[0] else cell[0], "".join(lines))
    sample, lines = whole[:_SAMPLE_SIZE].replace("\0", ""), whole.split("\n")
    # A mark that the header lacks, such as the spaces in a date, must not compete with one on every line.
    marks = [mark for mark in ",;\t|" if all(mark in line for line in lines if line.strip())]
    if marks == [","]:
        return ","
    import clevercsv

    found = clevercsv.Detector().detect(sample, marks or list(",;\t| ")) if sample.strip() else None
    return (found and found.delimiter) or ","


def _lines(file: File, stream: IO[str]) -> Iterator[str]:
    while line := stream.readline(LONGEST_ROW):
        file.check_unpacked(streamed=True)
        if len(line) == LONGEST_ROW:
            raise InputError(
                f"{file.name} has a line of over {LONGEST_ROW:,} characters. Check that it is a table, and "
                "export it without its longest cells."
            )
        yield line


def _head(file: File, dialect: Dialect) -> list[Row]:
    """The first rows, which may differ in length."""
    with file.text() as stream:
        # What stands above a named header need not be well formed.
        above = zip(range(1, file.settings.header_row or 1), _lines(file, stream), strict=False)
        head = [Row(line, [text[:_SAMPLE_SIZE]]) for line, text in above]
        stretches = _stretches(file, stream, dialect, len(head) + 1, size=1 << 14)
        rows = itertools.chain.from_iterable(itertools.starmap(dialect.rows, stretches))
        filled = (
            (line, text)
            for line, text in itertools.islice(rows, _SEARCHED_ROWS)
            if not dialect.is_blank(text)
        )
        by_width: dict[int, dict[int, str]] = {}
        size = 0
        for line, text in itertools.islice(filled, HEAD_ROWS):
            by_width.setdefault(dialect.width(text), {})[line] = text
            size += len(text)
            if size > LONGEST_ROW and line > len(head) + 2:
                break
    for width, texts in by_width.items():
        check_width(width, file.settings)
        columns = [column.to_pylist() for column in dialect.parse("".join(texts.values()), width).columns]
        head += [Row(line, cells) for line, *cells in zip(texts, *columns, strict=True)]
    return sorted(head, key=lambda row: row.line)


def _stretches(
    file: File, stream: IO[str], dialect: Dialect, line: int, size: int
) -> Iterator[tuple[int, str]]:
    """Whole rows, about ``size`` characters at a time, with the line at which they start."""
    rest = ""
    while more := stream.read(max(size, len(rest))) + next(_lines(file, stream), ""):
        text, rest = dialect.cut(rest + (more if more.endswith("\n") else more + "\n"))
        if text:
            yield line, text
        line += text.count("\n")
        if rest and not dialect.ends_in_quotes(rest):
            raise _misquoted(line, "text after a closing quotation mark")
        if len(rest) > LONGEST_ROW:
            break
    if rest:
        raise _misquoted(line, "a quotation mark that is never closed")


def _misquoted(line: int, cause: str) -> InputError:
    return InputError(
        f"The row at line {line:,} has {cause}. Mend the file or, if it does not quote cells, "
        "pass --quote none."
    )


def _batches(file: File, dialect: Dialect, layout: Layout, notices: list[Notice]) -> Iterator[pa.Table]:
    width = len(layout.labels)
    remarks: list[str] = []
    after_gap = False
    with file.text() as stream:
        for _ in range(layout.first_line - 1):
            stream.readline()
        size = min(BATCH_CHARACTERS, width * _CHARACTERS_A_COLUMN)
        for first_line, text in _stretches(file, stream, dialect, layout.first_line, size):
            try:
                batch = dialect.parse(text, width)
                after_gap = text.endswith("\n\n") or text == "\n"
            except pa.ArrowInvalid:
                even = []
                for line, row in dialect.rows(first_line, text):
                    cells, blank = dialect.width(row), dialect.is_blank(row)
                    if cells == width:
                        even.append(row)
                    elif not blank:
                        if len(remarks) == _MOST_REMARKS or not _is_remark(dialect, row, width, after_gap):
                            raise _ragged(file, dialect, line, cells, width) from None
                        remarks.append(row.strip())
                    after_gap = blank or cells != width
                batch = dialect.parse("".join(even), width)
            yield batch
    # A few footnotes hold a separator. Many such rows may be the records of people who got no further.
    if (short := sum(dialect.width(row) > 1 for row in remarks)) >= RARE:
        skipped = f"{short:,} rows with too few cells were skipped"
        notices.append(Doubt(skipped, kind="rows", way_out="complete them, or remove them if they are notes"))
    elif remarks:
        notices.append(remarks_notice(remarks))


def _is_remark(dialect: Dialect, row: str, width: int, after_gap: bool) -> bool:
    """Prose has a comma here and there, but far fewer than a record has separators."""
    cells = dialect.width(row)
    text = row.lstrip(dialect.quote or "")
    return cells < width and is_remark([text], after_gap and cells <= (width + 1) // 2)


def _ragged(file: File, dialect: Dialect, line: int, cells: int, width: int) -> InputError:
    return InputError(
        f"Line {line:,} of {file.name} has {counted(cells, 'cell')} where {width:,} are expected: the file "
        f"is ragged or cut short. Mend it or, if {dialect.separator!r} is not its separator, pass "
        "--separator."
    )
