"""Settings that say how a table is read."""

import codecs
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

from auditor.errors import InputError
from auditor.settings.option import Options, option
from auditor.settings.search import ResourceSettings, RoleSettings

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}

LAYOUT = ("header", "columns", "header_row", "sheet", "separator", "quote")
"""The settings that say where the cells stand in one file."""


@dataclass(frozen=True, kw_only=True)
class FormatSettings(Options):
    """Reading the table"""

    categorical: tuple[str, ...] = option((), "Read this column as categories.", "COL")
    numeric: tuple[str, ...] = option((), "Read this column as numbers.", "COL")
    missing: tuple[str, ...] = option((), "One more way to write a missing cell.", "[COL=]VALUE")
    keep_case: bool = option(False, "Keep values apart that differ only in letter case.")
    decimal: Literal["point", "comma"] | None = option(
        None, "point or comma, where 1,234 is unclear.", "MARK"
    )
    date_order: Literal["day-first", "month-first"] | None = option(
        None, "day-first or month-first, where 01/02/2024 is unclear.", "ORDER"
    )
    header: bool = option(True, "Look for a header; the columns are then column1, column2 and so on.")
    columns: tuple[str, ...] = option((), "Column names for a file without a header.", "A,B,C")
    header_row: int | None = option(None, "The line or row that holds the column names.", "N", at_least=1)
    sheet: str | None = option(None, "The sheet of a workbook, or the file in a zip archive.", "NAME")
    main_table: str | None = option(None, "The table of a database that has the protected columns.", "NAME")
    separator: str | None = option(None, "One character, tab or space; detected by default.", "CHAR")
    quote: str = option('"', "The character around quoted cells, or none.", "CHAR")
    encoding: str | None = option(None, "The encoding of a text file; detected by default.", "NAME")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.separator is not None:
            object.__setattr__(self, "separator", _SEPARATORS.get(self.separator, self.separator))
            if not _is_mark(self.separator) or self.separator == self.quote:
                raise InputError(f"--separator is one character, tab or space, not {self.separator!r}.")
        if self.quote != "none" and (not _is_mark(self.quote) or self.quote in ",;\t| "):
            raise InputError(f"--quote is one character or none, not {self.quote!r}.")
        if self.header_row and not self.header:
            raise InputError("--header-row and --no-header contradict each other. Give one of them.")
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), codecs.lookup(self.encoding).name)
            except LookupError:
                raise InputError(f"--encoding {self.encoding!r} is unknown. Try utf-8 or cp1252.") from None


@dataclass(frozen=True, kw_only=True)
class ReadSettings(ResourceSettings, FormatSettings, RoleSettings):
    """All that reading a table depends on. Roles count too: an ignored column raises no questions."""

    keys: tuple[str, ...] = ()
    """The columns that link this table to others. It follows from the links, and is no option."""

    def keeps_case(self, column: str) -> bool:
        """Keys that differ in case alone are different keys."""
        return self.keep_case or column.casefold() in map(str.casefold, self.keys)

    def for_columns(self, exists: Callable[[str], bool]) -> Self:
        """The settings that apply to a table with these columns. Naming an absent one is an error, later."""
        return self


def _is_mark(text: str) -> bool:
    return len(text) == 1 and text not in "\r\n\0"
