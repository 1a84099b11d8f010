"""The audit as a short summary for a terminal or a pipe."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding
from auditor.report import sheets, trained, words
from auditor.report.answers import answers, headline
from auditor.report.facts import scope
from auditor.report.sheets import Sheet
from auditor.report.words import plain
from auditor.settings import Thresholds
from auditor.wording import amount, counted, percent, series

__all__ = ["plain", "summary"]

_ROWS = 10
_WIDEST = 110


def summary(record: AuditRecord) -> RenderableType:
    """The answers, then the leading findings and the tables that apply. No text is read as markup."""
    return _Page(list(_blocks(record)))


class _Page:
    """Blocks with a blank line between them, and without the spaces that Rich pads lines with."""

    def __init__(self, blocks: Sequence[Sequence[RenderableType]]) -> None:
        self.blocks = blocks

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        options = options.update_width(min(options.max_width, _WIDEST))
        for at, block in enumerate(self.blocks):
            if at:
                yield Segment.line()
            for part in block:
                for line in console.render_lines(part, options, pad=False):
                    width = Segment("".join(segment.text for segment in line).rstrip()).cell_length
                    yield from Segment.adjust_line_length(line, width)
                    yield Segment.line()


def _blocks(record: AuditRecord) -> Iterator[list[RenderableType]]:
    limits = words.thresholds(record)
    name = record.source.name
    yield [_text(f"{name}: {scope(record)}" if name else scope(record), "dim")]
    yield [_text(line, "bold") for line in headline(record)]
    if record.command == "check":
        yield from (_checked(n, finding, record, limits) for n, finding in enumerate(record.findings, 1))
    block: list[RenderableType] = []
    for answer in answers(record):
        block.append(_text(answer.question, "bold yellow" if answer.warning else "bold"))
        block += map(_indented, answer.lines)
    yield block
    yield from (_table(sheet) for sheet in _sheets(record, limits) if sheet.rows)
    if record.training:
        bound = record.training.upper_bound
        notes = [trained.units(record.training), *([bound.sentence] if bound else []), *record.training.notes]
        yield [_text(note, "dim") for note in notes]
    if record.command != "check":
        yield [_text("The report (--html FILE) has the evidence; --json FILE has everything.", "dim")]


def _sheets(record: AuditRecord, limits: Thresholds) -> Iterator[Sheet]:
    if record.command != "check":
        yield sheets.findings(record).first(5 if record.training else _ROWS, words.SEE_CSV)
        yield sheets.nearest_misses(record, limits).first(5)
    yield sheets.sweep(record)
    yield sheets.leakage(record).without(sheets.STRONGEST).first(_ROWS)
    yield from (sheets.outcomes(table).first(_ROWS) for table in record.outcomes)
    yield sheets.engine_runs(record).first(_ROWS)
    if record.training:
        yield from trained.results(record.training)


def _checked(number: int, finding: Finding, record: AuditRecord, limits: Thresholds) -> list[RenderableType]:
    counts = (f"{cell.upper()} {amount(getattr(finding, cell))}" for cell in ("tp", "fp", "fn", "tn"))
    missed = words.shortfalls(finding, limits)
    lines = [
        finding.sentence,
        "   ".join(counts),
        f"Recall {words.estimate(finding.recall, finding.recall_interval)}, "
        f"precision {words.estimate(finding.precision, finding.precision_interval)}, "
        f"coverage {percent(finding.coverage)}.",
        f"Base rate {percent(finding.base_rate)}, gain {words.signed_percent(finding.gain)}, "
        f"lift {finding.lift:.2f}, corrected p-value {words.p_value(finding, limits)}.",
        words.held_out(finding),
        *(words.effect(effect, record) for effect in finding.effects),
        f"Verdict: {finding.verdict or 'none'}. "
        + (
            f"Misses {counted(len(missed), 'threshold')}: {series(missed.values())}."
            if missed
            else "Meets every threshold."
        ),
    ]
    return [_text(f"{number}. {words.short_rule(finding)}", "bold"), *map(_indented, filter(None, lines))]


def _table(sheet: Sheet) -> list[RenderableType]:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0, header_style="none")
    for name, align in zip(sheet.header, sheet.align, strict=True):
        # Folding, as against Rich's ellipsis, never hides part of a value.
        table.add_column(_text(name), justify="right" if align == "r" else "left", overflow="fold")
    table.padding = (0, 1, 0, 0)
    for row in sheet.rows:
        table.add_row(*map(_text, row))
    notes = [_indented(note, "dim") for note in sheet.notes]
    return [_text(sheet.title, "bold"), Padding(table, (0, 0, 0, 2), expand=False), *notes]


def _text(text: str, style: str = "") -> Text:
    return Text(plain(text), style)


def _indented(text: str, style: str = "") -> Padding:
    return Padding(_text(text, style), (0, 0, 0, 2), expand=False)
