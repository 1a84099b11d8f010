"""The audit as a short summary for a terminal or a pipe."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table as RichTable
from rich.text import Text

from auditor.record.audit import AuditRecord
from auditor.report.blocks import Block, Box, Bullets, Definitions, Fold, Heading, Paragraph, Table
from auditor.report.build import build_view
from auditor.report.card import Card, Cards
from auditor.report.escaping import plain
from auditor.report.view import SUMMARY_ROWS, Section, View

__all__ = ["plain", "summary"]

_WIDEST = 110
_FIRST_SECTIONS = ("findings", "sweep", "leakage", "outcomes", "method")
"""The others follow in the order of the page."""

Passage = list[RenderableType]
"""Lines that stand together."""


def summary(record: AuditRecord) -> RenderableType:
    """The answers, then the leading findings and the tables that apply. No text is read as markup."""
    return _Screen([passage for passage in _passages(build_view(record)) if passage])


class _Screen:
    """Passages with a blank line between them, and without the spaces that Rich pads lines with."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        options = options.update_width(min(options.max_width, _WIDEST))
        for at, passage in enumerate(self.passages):
            if at:
                yield Segment.line()
            for part in passage:
                for line in console.render_lines(part, options, pad=False):
                    width = Segment("".join(segment.text for segment in line).rstrip()).cell_length
                    yield from Segment.adjust_line_length(line, width)
                    yield Segment.line()


def _passages(view: View) -> Iterator[Passage]:
    yield [_text(f"{view.source}: {view.scope}" if view.source else view.scope, "dim")]
    yield [_text(line, "bold") for line in view.headline]
    yield from map(_card, view.checked or ())
    answers: Passage = []
    for answer in view.answers:
        answers.append(_text(answer.question, "bold yellow" if answer.warning else "bold"))
        answers += [_indented(line.text) for line in answer.lines]
    yield answers
    places = {id: at for at, id in enumerate(_FIRST_SECTIONS)}
    for section in sorted(view.sections, key=lambda section: places.get(section.id, len(places))):
        yield from _section(section)
    if view.checked is None:
        yield [_text("The report (--html FILE) has the evidence; --json FILE has everything.", "dim")]


def _section(section: Section) -> Iterator[Passage]:
    if section.summary is not None:
        yield from map(_block, section.summary)
    elif section.blocks:
        yield [_text(section.title, "bold")]
        for block in section.blocks:
            yield _block(block.first(SUMMARY_ROWS) if isinstance(block, Table) else block)


def _block(block: Block) -> Passage:
    """Nothing for a chart, or for a block that only its own template can show."""
    match block:
        case Paragraph():
            return [_text(block.text, "dim" if block.look == "note" else "")]
        case Heading():
            return [_text(block.text, "bold")]
        case Bullets():
            return [_indented(item.text) for item in block.items]
        case Definitions():
            return [_indented(f"{term.text}: {said.text}") for term, said in block.entries]
        case Table():
            return _table(block) if block.rows else []
        case Cards():
            return [line for card in block.cards for line in _card(card)]
        case Box() | Fold():
            return [line for inner in block.blocks for line in _block(inner)]
        case _:
            return []


def _card(card: Card) -> Passage:
    return [_text(card.title, "bold"), *map(_indented, card.lines)]


def _table(table: Table) -> Passage:
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0, header_style="none")
    for name, align in zip(table.header, table.align, strict=True):
        # Folding, as against Rich's ellipsis, never hides part of a value.
        grid.add_column(_text(name), justify="right" if align == "r" else "left", overflow="fold")
    grid.padding = (0, 1, 0, 0)
    for row in table.rows:
        grid.add_row(*map(_text, row))
    notes = [_indented(note, "dim") for note in table.notes]
    return [_text(table.title, "bold"), Padding(grid, (0, 0, 0, 2), expand=False), *notes]


def _text(text: str, style: str = "") -> Text:
    return Text(plain(text), style)


def _indented(text: str, style: str = "") -> Padding:
    return Padding(_text(text, style), (0, 0, 0, 2), expand=False)
