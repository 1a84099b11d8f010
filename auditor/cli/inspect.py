"""``auditor inspect``."""

import json
import unicodedata
from typing import Any

from auditor.cli.options import TableArgument, with_settings
from auditor.cli.process import progress_display, say
from auditor.settings import Settings
from auditor.settings.links import LinkSettings
from auditor.settings.reading import FormatSettings
from auditor.settings.search import ResourceSettings
from auditor.wording import counted, plain

_READING = {
    "ignore",
    "id",
    *LinkSettings.declared(),
    *FormatSettings.declared(),
    *ResourceSettings.declared(),
}
_LONGEST_EXAMPLE = 30


@with_settings(Settings, without=Settings.declared().keys() - _READING)
def inspect(table: TableArgument, **options: Any) -> None:
    """Show how each column of a table is read."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from auditor.api import inspection
    from auditor.language.literal import literal

    with progress_display() as progress:
        found = inspection.inspect(table, progress=progress, **options)
    grid = Table(box=None, pad_edge=False)
    for title in (
        "column",
        "read as",
        "distinct",
        "missing",
        "values in a sample" if found.streamed else "values",
    ):
        grid.add_column(
            title, justify="right" if title in ("distinct", "missing") else "left", overflow="fold"
        )
    for column in found.all_columns:
        examples = found.examples[column.name]
        shown = [str(value) if column.kind == "date" else _legible(literal(value)) for value in examples]
        shown = [
            text if len(text) <= _LONGEST_EXAMPLE else text[: _LONGEST_EXAMPLE - 3] + "..." for text in shown
        ]
        more = ", ..." if column.distinct is None or column.distinct > len(shown) else ""
        cells = (
            column.name,
            column.read_as
            + ("; key" if column.key else f"; set aside, as {column.set_aside}" if column.set_aside else ""),
            "many" if column.distinct is None else f"{column.distinct:,}",
            f"{column.missing:,}",
            ", ".join(shown) + more if column.kind == "text" else " to ".join(shown),
        )
        grid.add_row(*(Text(plain(cell)) for cell in cells))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # One line a column, for grep.
    size = f"{found.name}: {counted(found.rows, 'row')}, {counted(len(found.columns), 'column')}"
    with console.capture() as captured:
        console.print(Text(plain(size)), grid)
    for line in captured.get().splitlines():
        print(line.rstrip())
    for link in found.links:
        print(plain(str(link)))
    for notice in found.notices:
        say(f"Notice: {notice}")


def _legible(text: str) -> str:
    """Rule text escapes all of a value that holds anything unseen. Here emoji and letters stay whole."""
    if not text.startswith('"'):
        return text

    def is_seen(letter: str) -> bool:
        # An emoji that is newer than Python's tables counts as unassigned.
        return (
            letter.isprintable() or letter == "\N{ZERO WIDTH JOINER}" or unicodedata.category(letter) == "Cn"
        )

    letters = (json.dumps(letter, ensure_ascii=not is_seen(letter))[1:-1] for letter in json.loads(text))
    return f'"{"".join(letters)}"'
