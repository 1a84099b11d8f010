"""How the related tables hang on the main one."""

from collections.abc import Sequence

from auditor.record.audit import AuditRecord
from auditor.report.blocks import Chart, Table
from auditor.report.context import Context
from auditor.report.names import group_of
from auditor.report.svg import ACCENT, MUTED, WIDTH, Picture, canvas, label, picture
from auditor.report.view import SUMMARY_ROWS, Section
from auditor.table.table import LinkInfo
from auditor.wording import counted, percent

_MAIN = "main table"
_DRAWN, _LISTED = 30, 200
_ROW, _INDENT = 40, 22


def section(context: Context) -> Section | None:
    record = context.record
    if not record.links:
        return None
    leakage = _leakage(record)
    blocks = [Chart(lambda: _chart(record)), leakage, _table(record.links).folded_if_long(_LISTED)]
    return Section("links", "Linked tables", blocks, summary=[leakage.first(SUMMARY_ROWS)])


def _leakage(record: AuditRecord) -> Table:
    leaks = [leak for leak in record.leakage or () if leak.tables]
    rows = [
        [
            group_of(leak),
            own.table,
            *(f"{auc:.2f}" for auc in (leak.auc_main, own.auc_with, own.auc_without, leak.auc)),
        ]
        for leak in leaks
        for own in leak.tables
    ]
    header = ["Group", "Table", "Main alone", "With it", "All but it", "All"]
    note = (
        "AUC for the most exposed group of a column. A table needs those that lead to it from the main one."
    )
    return Table("Leakage by table", header, "llrrrr", rows, [note]).without_empty_columns()


def _table(links: Sequence[LinkInfo]) -> Table:
    rows = [
        [
            *(", ".join(keys) for keys in link.keys),
            link.cardinality,
            *(
                f"{lost:,} ({percent(lost / max(1, rows))})"
                for lost, rows in zip(link.unmatched, link.rows, strict=True)
            ),
        ]
        for link in links
    ]
    header = ["From", "To", "Cardinality", "Unmatched, from", "Unmatched, to"]
    notes = ["Findings count rows of the main table. A column such as trans.* means having rows there."]
    return Table("Links", header, "lllrr", rows, notes)


def _tree(links: Sequence[LinkInfo]) -> list[tuple[int, int, LinkInfo]]:
    """For each line below the main table's: its depth, the line that it hangs on, and its link."""
    lines: list[tuple[int, int, LinkInfo]] = []
    waiting = list(links)

    def grow(table: str | None, depth: int) -> None:
        parent, own = len(lines), [link for link in waiting if link.tables[0] == table]
        waiting[:] = [link for link in waiting if link not in own]
        for link in own:
            lines.append((depth, parent, link))
            grow(link.tables[1], depth + 1)

    grow(None, 1)
    return lines


def _chart(record: AuditRecord) -> Picture:
    lines = _tree(record.links)[:_DRAWN]
    tables = {column.reading.name: column.reading.table for column in record.columns}
    read = [{tables.get(name) for name in finding.columns} for finding in record.findings.confirmed]
    axes = canvas(_ROW * (len(lines) + 1), left=0, right=0, top=4, bottom=0)
    axes.set(xlim=(0, WIDTH), ylim=(len(lines) + 0.7, -0.3))
    axes.set_axis_off()

    def node(line: int, depth: int, table: str | None, details: str) -> None:
        x, found = 8 + _INDENT * depth, sum(table in own for own in read)
        name = (table or _MAIN) + (f": {counted(found, 'confirmed finding')}" if found else "")
        axes.plot(x, line, "s", color=ACCENT, markerfacecolor=ACCENT if found else "white", markersize=9)
        axes.text(x + 12, line, label(name, WIDTH - x - 16), va="center")
        axes.text(x + 12, line + 0.38, label(details, WIDTH - x - 16), va="center", color=MUTED)

    for line, (depth, parent, _) in enumerate(lines, 1):
        x = 8 + _INDENT * depth
        axes.plot([x - _INDENT, x - _INDENT, x], [parent, line, line], color=MUTED, linewidth=1)
    node(0, 0, None, counted(record.rows, "row"))
    for line, (depth, _, link) in enumerate(lines, 1):
        node(line, depth, link.tables[1], f"{counted(link.rows[1], 'row')}, {link.cardinality}")
    caption = "Each line is a link. A filled square is a table that a confirmed finding reads."
    if len(record.links) > len(lines):
        caption += f" Drawn: {len(lines)} of {len(record.links):,} links."
    return picture(axes, "links", "How the tables are linked", caption)
