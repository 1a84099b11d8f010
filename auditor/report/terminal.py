"""The audit as text for a terminal or a pipe: one screen, or everything."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table as RichTable
from rich.text import Text

from auditor.record.audit import AuditRecord
from auditor.report.blocks import Box, Bullets, Definitions, Folded, Heading, Paragraph, TextTable, ViewBlock
from auditor.report.build import build_view
from auditor.report.card import Card, Cards
from auditor.report.gaps import Waterfalls
from auditor.report.groups import GroupRow, GroupTable
from auditor.report.view import Answer, Section, View
from auditor.wording import plain, some

SCREEN = 40
_WIDEST, _BAR = 110, 10
_BLOCKS, _ASCII_BAR = ("\N{FULL BLOCK}", "\N{MIDDLE DOT}"), ("#", ".")
_FEWER_GAPS = ((2, 3, True), (2, 3, False), (2, 2, False), (2, 1, False), (1, 1, False))
_COLOURS = {"rule": "cyan", "proxy": "yellow", "left": "dim"}
_FEWER_GROUPS = (12, 10, 8, 7, 6, 5, 4, 3, 2)

Passage = list[RenderableType]
"""Lines that stand together."""


@dataclass(frozen=True)
class _Detail:
    """How much of the gaps and of the table of groups is shown."""

    groups: int
    rules: int
    """For a group of concern."""
    other_rules: int
    gaps: int = 3
    carriers: int = 5
    """For each of those gaps."""
    matches: bool = True
    """Whether a rule that carries a gap says who matches it."""
    intervals: bool = False


def summary(
    record: AuditRecord, *, full: bool = False, lines: int = SCREEN, has_report: bool = False
) -> RenderableType:
    """The first screen in ``lines`` lines, or with ``full`` the whole report. No text is read as markup."""
    return _Screen(build_view(record), len(record.groups), full, lines, has_report)


def to_text(record: AuditRecord, *, full: bool = False) -> str:
    text = io.StringIO()
    Console(file=text, width=100, color_system=None, force_jupyter=False).print(summary(record, full=full))
    return text.getvalue()


@dataclass(frozen=True)
class _Screen:
    view: View
    groups: int
    full: bool
    lines: int
    has_report: bool

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        options = options.update_width(min(options.max_width, _WIDEST))
        for detail in self._details():
            passages = [*_first_screen(self.view, detail, options.ascii_only), *self._rest()]
            lines = list(_lines([passage for passage in passages if passage], console, options))
            if len(lines) <= self.lines:
                break
        for line in lines:
            yield from line
            yield Segment.line()

    def _details(self) -> Iterator[_Detail]:
        """From the most to the least. Every group keeps its row for as long as possible."""
        if self.full:
            yield _Detail(self.groups, 2, 2, self.groups, intervals=True)
            return
        if self.groups <= SCREEN:
            yield _Detail(self.groups, 2, 2)
        every = min(self.groups, SCREEN)
        yield from (_Detail(every, 1, 1), _Detail(every, 1, 0), _Detail(every, 1, 0, 2, 3))
        # Where the command has a question of its own, the rules are only its background.
        rules = 0 if self.view.leading else 1
        fewer = [most for most in (every, *_FEWER_GROUPS) if most > 2 or not self.view.gaps]
        yield from (_Detail(most, rules, 0, 2, 3) for most in fewer)
        if self.view.gaps:
            yield from (_Detail(0, 0, 0, *gaps) for gaps in _FEWER_GAPS)

    def _rest(self) -> Iterator[Passage]:
        if self.full:
            yield _answers(self.view.details)
            for section in self.view.sections:
                yield from _section(section)
            return
        for section in self.view.sections:
            yield from _blocks(section.brief)
        if self.view.checked is None:
            where = "The report has" if self.has_report else "--html FILE writes the report with"
            yield [_text(f"{where} the evidence; --full prints it here.", "dim")]


def _lines(passages: Sequence[Passage], console: Console, options: ConsoleOptions) -> Iterator[list[Segment]]:
    """With a blank line between passages, and without the spaces that Rich pads lines with."""
    for at, passage in enumerate(passages):
        if at:
            yield []
        for part in passage:
            for line in console.render_lines(part, options, pad=False):
                width = Segment("".join(segment.text for segment in line).rstrip()).cell_length
                yield Segment.adjust_line_length(line, width)


def _first_screen(view: View, detail: _Detail, ascii_only: bool) -> Iterator[Passage]:
    yield [
        _text(f"{view.source}: {view.scope}" if view.source else view.scope, "dim"),
        _text(view.headline, "bold"),
    ]
    yield _answers(view.warnings)
    yield from map(_card, view.checked or ())
    if view.gaps:
        yield _gaps(view.gaps, detail, ascii_only)
    if view.groups:
        yield [*_groups(view.groups, detail, ascii_only), *(_text(note, "dim") for note in view.notes)]
    yield _answers(view.leading)
    if view.steps:
        steps = RichTable.grid(padding=(0, 1))
        steps.add_column()
        steps.add_column(overflow="fold")
        for number, step in enumerate(view.steps, 1):
            steps.add_row(f"  {number}.", _styled(step))
        yield [_text("What to do next", "bold"), steps]


def _answers(answers: Sequence[Answer]) -> Passage:
    passage: Passage = []
    for answer in answers:
        passage.append(_text(answer.question, "bold yellow" if answer.warning else "bold"))
        passage += [_indented(line.text) for line in answer.lines]
    return passage


def _gaps(gaps: Waterfalls, detail: _Detail, ascii_only: bool) -> Passage:
    passage: Passage = []
    for chart in gaps.charts[: detail.gaps]:
        passage.append(Text.assemble(_text(chart.gap.name, "bold"), _text(f": {chart.figures}")))
        grid = RichTable.grid(padding=(0, 1))
        grid.add_column(no_wrap=True)
        grid.add_column(justify="right", no_wrap=True)
        grid.add_column(overflow="fold")
        for step in chart.steps(detail.carriers):
            start = min(round(step.start * _BAR), _BAR - 1)
            length = max(1, round(step.end * _BAR) - start)
            bar = Text("  ") + _bar(start, length, _COLOURS[step.look], ascii_only)
            share = f"{step.share} ({step.interval})" if detail.intervals else step.share
            grid.add_row(bar, share, _text(step.text if detail.matches else step.name))
        passage += [*([grid] if grid.rows else []), *map(_indented, chart.remarks)]
    if others := gaps.charts[detail.gaps :]:
        passage.append(_text(f"Also behind: {some([chart.in_short for chart in others], 2)}."))
    return passage


def _groups(table: GroupTable, detail: _Detail, ascii_only: bool) -> Passage:
    """Each group's figures on one line, and its rules below them, where they have the whole width."""
    if not detail.groups:
        return [_text(table.in_short)] if table.in_short else []
    rows = table.leading(detail.groups)
    names = [_text(row.name, "bold") for row in rows]
    widths = min(38, max(5, *(name.cell_len for name in names))), max(4, *(len(row.size) for row in rows))

    def line(name: Text, size: str, revealed: Text, ratio: Text) -> RichTable:
        grid = RichTable.grid(padding=(0, 2))
        grid.add_column(width=widths[0], overflow="fold")
        grid.add_column(width=widths[1], justify="right", overflow="fold")
        if table.measured:
            grid.add_column(width=_BAR + 5, overflow="fold")
        grid.add_column(overflow="fold")
        grid.add_row(name, size, *([revealed] if table.measured else []), ratio)
        return grid

    passage: Passage = [line(Text("Group"), "Rows", Text("Revealed (AUC)"), Text(table.outcome))]
    for row, name in zip(rows, names, strict=True):
        revealed = Text("not measured", "dim")
        if meter := row.revealed:
            revealed = _bar(0, round(meter.length * _BAR), "cyan", ascii_only) + f" {meter.text}"
        passage.append(line(name, row.size, revealed, Text(row.ratio) + Text(f" {row.below}", "yellow")))
        passage += map(_indented, _rules(row, detail.rules if row.of_concern else detail.other_rules))
    if table.others(detail.groups):
        passage.append(_text(f"And {table.left_out(detail.groups)}."))
    return [*passage, _text(table.legend, "dim")] if table.legend else passage


def _rules(row: GroupRow, most: int) -> Iterator[str]:
    for rule in row.rules[:most]:
        yield rule.text
    if row.remark and most:
        yield row.remark


def _bar(start: int, length: int, colour: str, ascii_only: bool) -> Text:
    full, empty = _ASCII_BAR if ascii_only else _BLOCKS
    rest = _BAR - start - length
    return Text.assemble((empty * start, "dim"), (full * length, colour), (empty * rest, "dim"))


def _section(section: Section) -> Iterator[Passage]:
    blocks = section.blocks if section.summary is None else section.summary
    if blocks:
        yield [_text(section.title, "bold underline")]
        yield from _blocks(blocks)


def _blocks(blocks: Sequence[ViewBlock]) -> Iterator[Passage]:
    """Nothing for a chart, or for a block that only its own template can show."""
    for block in blocks:
        match block:
            case Paragraph():
                yield [_text(block.text, "dim" if block.look == "note" else "")]
            case Heading():
                yield [_text(block.text, "bold")]
            case Bullets():
                yield [_indented(item.text) for item in block.items]
            case Definitions():
                yield [_indented(f"{term.text}: {said.text}") for term, said in block.entries]
            case TextTable() if block.rows:
                yield _table(block)
            case Waterfalls():
                yield _gaps(block, _Detail(0, 0, 0, len(block.charts), intervals=True), ascii_only=True)
            case GroupTable():
                yield _groups(block, _Detail(len(block.rows), 2, 2), ascii_only=True)
            case Cards():
                yield from map(_card, block.cards)
            case Box():
                yield from _blocks(block.blocks)
            case Folded():
                if not isinstance(block.blocks[0], TextTable):
                    yield [_text(block.title, "bold")]
                yield from _blocks(block.blocks)


def _card(card: Card) -> Passage:
    return [_text(card.title, "bold"), *map(_indented, card.lines)]


def _table(table: TextTable) -> Passage:
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0, header_style="none")
    for name, align in zip(table.header, table.align, strict=True):
        # Folding, as against Rich's ellipsis, never hides part of a value.
        grid.add_column(_text(name), justify="right" if align == "r" else "left", overflow="fold")
    grid.padding = (0, 1, 0, 0)
    for row in table.rows:
        grid.add_row(*(_text(str(cell)) for cell in row))
    notes = [_indented(note, "dim") for note in table.notes]
    return [_text(table.title, "bold"), Padding(grid, (0, 0, 0, 2), expand=False), *notes]


def _styled(line: Paragraph) -> Text:
    return Text.assemble(*(_text(span.text, "bold" if span.look == "bold" else "") for span in line.spans))


def _text(text: str, style: str = "") -> Text:
    return Text(plain(text), style)


def _indented(text: str, style: str = "") -> Padding:
    return Padding(_text(text, style), (0, 0, 0, 2), expand=False)
