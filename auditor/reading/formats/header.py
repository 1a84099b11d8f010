"""Finding the header among the first rows of a text file or a sheet, without ever losing a row to it."""

import operator
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from auditor.errors import InputError
from auditor.reading.cells import ALWAYS_MISSING, MARKERS
from auditor.reading.messages import quoted
from auditor.reading.raw import check_width, given_names
from auditor.settings import ReadSettings
from auditor.table.column import fold
from auditor.table.table import Notice

HEAD_ROWS = 200
_MOST_FURTHER_HEADERS = 2
FIGURE = re.compile(r"[\W_]*\d[\W\d]*([etz][\W\d]*)*|[+-]?inf(inity)?|\d+\W[a-z]{3,9}\W\d+")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    no_value: frozenset[str] = ALWAYS_MISSING | MARKERS

    @cached_property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


@dataclass(frozen=True)
class Layout:
    """The data start at ``first_line``. ``header`` is the file's own, if it has one."""

    labels: list[str]
    first_line: int
    header: list[str] | None
    notices: tuple[Notice, ...]


def find_layout(head: Iterable[Row], settings: ReadSettings, unit: str = "line") -> Layout:
    """``head`` holds the file's first rows, and ``unit`` is what the user calls one."""
    rows = []
    missing = {fold(word) for entry in settings.missing for word in (entry, *entry.split("=")[-1].split(","))}
    for row in head:
        if row.filled:
            check_width(len(row.cells), settings)
            rows.append(replace(row, no_value=row.no_value | missing))
    if not rows:
        raise InputError("The file is empty. Check that it was exported whole.")
    below = [row for row in rows if row.line >= (settings.header_row or 0)]
    if settings.header_row and (not below or below[0].line != settings.header_row):
        raise InputError(f"--header-row {settings.header_row} names an empty {unit}. Count from 1.")
    lengths = Counter(len(row.cells) for row in below)
    width = max(lengths, key=lambda length: (length > 1, lengths[length]))
    regular = [row for row in below if len(row.cells) == width]
    given = given_names(settings, width)
    if not given and not settings.header:
        given = [f"column{at}" for at in range(1, width + 1)]
    notices: list[Notice] = []

    header: Row | None
    if settings.header_row:
        header = below[0]
    elif given:
        first = next(row for row in rows if len(row.cells) > 1 or width == 1)
        header = first if list(map(fold, first.cells)) == list(map(fold, given)) else None
        if header is None and settings.header and _is_second_header(first, regular):
            raise InputError(
                f"{unit.title()} {first.line} looks like a header. Pass --header-row {first.line} to "
                "replace its names with those of --columns, or --no-header if it holds data."
            )
    else:
        header = _find_header(rows, regular, unit, notices)

    top = header or first
    skipped = [row for row in rows if row.line < top.line]
    data = [row for row in rows if row.line > top.line or (row is top and not header)]
    if not data:
        raise InputError("The table has no rows, only a header. Check that it was exported whole.")
    if header and len(data) > 1 and _is_underline(data[0]):
        skipped.append(data.pop(0))
    if header:
        further = _further_headers(header, data, regular)
        if further and not settings.header_row:
            raise _two_headers(header, data[0], unit)
        skipped, data = skipped + data[:further], data[further:]
    if skipped:
        lines = ", ".join(str(row.line) for row in skipped)
        units = f"{unit}s" if len(skipped) > 1 else unit
        text = f"Skipped {units} {lines} above the data, as a title or a heading."
        notices.append(Notice(text, None, quoted(tuple(" ".join(row.cells).strip() for row in skipped[:3]))))

    names = _fit(header.cells, width, data) if header else None
    labels = given or names or []
    fitting = names if names and len(names) == len(labels) else None
    return Layout(labels, data[0].line, fitting, tuple(notices))


def _find_header(rows: list[Row], regular: list[Row], unit: str, notices: list[Notice]) -> Row:
    half = max(row.filled for row in regular) / 2
    first = next(row for row in regular if row.filled > half)
    names, data = _votes(first, regular)
    for above in regular:
        if above.line == first.line - 1 and _heads_groups(above, first, regular):
            raise _two_headers(above, first, unit)
    if names > data or first.cells == [str(at) for at in range(max(3, len(first.cells)))]:
        return first
    for row in reversed([row for row in rows if row.line < first.line]):
        # A header of another length than the data is still the header, and the file is ragged.
        if row.filled > max(1, half):
            return row
        # Unlike a title, the header of a frame that was saved with its index is blank at the start.
        if row in regular and row.cells[-1].strip() and operator.gt(*_votes(row, regular)):
            return row
    if data:
        raise InputError(
            f"{unit.title()} {first.line} looks like data, so the file seems to have no header. Name the "
            "columns with --columns A,B,C, number them with --no-header, or point to one with "
            "--header-row N. If the cells were split wrongly, pass --separator."
        )
    text = f"Took {unit} {first.line} for the header. If it holds data, pass --columns or --no-header."
    notices.append(Notice(text))
    return first


def _signs(row: Row, regular: Sequence[Row]) -> Iterator[str]:
    """For each cell of a row that says something, how it stands to the cells below it."""
    below = [other.cells for other in regular if other.line > row.line and other.cells != row.cells]
    for cell, column in zip(row.cells, zip(*below, strict=True), strict=False):
        counts = Counter(
            value for value in map(str.lower, map(str.strip, column)) if value not in row.no_value
        )
        cell = cell.strip().lower()
        # A ticked box in a survey repeats its column's name, so that says nothing either.
        if cell in row.no_value or not counts or (list(counts) == [cell] and counts[cell] < len(column)):
            continue
        figures = sum(count for value, count in counts.items() if FIGURE.fullmatch(value))
        if cell in counts:
            yield "recurs"
        elif 2 * figures >= counts.total():
            yield "figure" if FIGURE.fullmatch(cell) else "word over figures"
        elif 2 * len(counts) <= counts.total():
            yield "new category"


def _votes(row: Row, regular: Sequence[Row]) -> tuple[int, int]:
    """How many cells speak for a header, and how many for data."""
    found = Counter(_signs(row, regular))
    # A header comes again in joined files. Without figures to show it, a row that comes again is data.
    if not found["word over figures"] and sum(other.cells == row.cells for other in regular) > 1:
        return 0, len(row.cells)
    # In a sorted file the first row's categories can be new, so they count only when none recurs.
    names = found["word over figures"] + (0 if found["recurs"] else found["new category"])
    return names, found["figure"] + found["recurs"]


def _is_second_header(row: Row, regular: Sequence[Row]) -> bool:
    found = Counter(_signs(row, regular))
    if found["figure"] or found["recurs"] or not any(map(str.isalpha, "".join(row.cells))):
        return False
    return found["word over figures"] > 0


def _is_underline(row: Row) -> bool:
    """The dashes that SQL tools put under a header, or a row of units that has none to give.

    A single dash in every cell is a record without answers.
    """
    cells = [cell.strip() for cell in row.cells]
    return not "".join(cells).strip("-=+") and any(len(cell) != 1 for cell in cells)


def _further_headers(header: Row, data: list[Row], regular: Sequence[Row]) -> int:
    """How many rows below the header are headers too. Surveys add questions, options or ids."""
    for count, row in enumerate(data[:_MOST_FURTHER_HEADERS], 1):
        if row.cells[0].startswith('{"ImportId"') and count < len(data):
            return count
    count = 0
    for row in data[:-1][:_MOST_FURTHER_HEADERS]:
        if not _is_second_header(row, regular) and not _lists_options(header, row, regular):
            break
        count += 1
    return count


def _lists_options(header: Row, row: Row, regular: Sequence[Row]) -> bool:
    """A row that names the options under a survey's questions, and is blank above the respondents' ids."""
    ids = [other.cells[0].strip() for other in regular if other.line > row.line]
    if row.cells[0].strip() or not ids or not all(ids):
        return False
    pairs = zip(header.cells[1:], row.cells[1:], strict=False)
    names = any(fold(cell) == "response" or (cell.strip() and not name.strip()) for name, cell in pairs)
    return names and not {"figure", "recurs"} & set(_signs(row, regular))


def _heads_groups(above: Row, row: Row, regular: Sequence[Row]) -> bool:
    """Unlike a title, a header whose names span several columns also names one that the next row does not."""
    found = Counter(_signs(row, regular))
    names = [cell.strip().lower() for cell in above.cells if cell.strip()]
    if found["figure"] or found["recurs"] or len(names) < 2 or any(map(FIGURE.fullmatch, names)):
        return False
    return any(name.strip() and not cell.strip() for name, cell in zip(above.cells, row.cells, strict=True))


def _two_headers(upper: Row, lower: Row, unit: str) -> InputError:
    return InputError(
        f"{unit.title()}s {upper.line} and {lower.line} both look like headers. Pass --header-row "
        f"{upper.line} or --header-row {lower.line} for the one with the column names."
    )


def _fit(header: list[str], width: int, data: list[Row]) -> list[str]:
    """A separator may end the header alone, or every row but the header."""
    if len(header) == width + 1 and not header[-1].strip():
        return header[:-1]
    if len(header) == width - 1 and not any(row.cells[-1].strip() for row in data):
        return [*header, ""]
    return header
