"""How the related tables hang on the main one."""

from collections.abc import Sequence

from auditor.record.audit import AuditRecord
from auditor.report.blocks import Branch, TextTable, Tree
from auditor.report.context import Context
from auditor.report.names import group_of
from auditor.report.view import Section
from auditor.table.table import LinkInfo
from auditor.wording import amount, counted, percent

_MAIN = "main table"
_LISTED = 200


def section(context: Context) -> Section | None:
    record = context.record
    if not record.links:
        return None
    leakage = _leakage(record)
    blocks = [_tree(record), leakage, _table(record.links).folded_if_long(_LISTED)]
    return Section("links", "Linked tables", blocks)


def _leakage(record: AuditRecord) -> TextTable:
    leaks = [leak for leak in record.leakage or () if leak.tables]
    rows = [
        [
            group_of(leak),
            table.table,
            *(f"{auc:.2f}" for auc in (leak.auc_main, table.auc_with, table.auc_without, leak.auc)),
        ]
        for leak in leaks
        for table in leak.tables
    ]
    header = ["Group", "Table", "Main alone", "With it", "All but it", "All"]
    note = (
        "AUC for the most exposed group of each column. With it: the main table, this one and those on the "
        "way to it. All but it: also without the tables that lie beyond it."
    )
    return TextTable("Leakage by table", header, "llrrrr", rows, [note]).without_empty_columns()


def _table(links: Sequence[LinkInfo]) -> TextTable:
    rows = [
        [
            *(", ".join(keys) for keys in link.keys),
            link.cardinality,
            *(
                f"{amount(lost)} ({percent(lost / max(1, rows))})"
                for lost, rows in zip(link.unmatched, link.rows, strict=True)
            ),
        ]
        for link in links
    ]
    header = ["From", "To", "Cardinality", "Unmatched, from", "Unmatched, to"]
    notes = ["Findings count rows of the main table. A column such as trans.* means having rows there."]
    return TextTable("Links", header, "lllrr", rows, notes)


def _tree(record: AuditRecord) -> Tree:
    tables = {column.reading.name: column.reading.table for column in record.columns}
    read = [{tables.get(name) for name in finding.columns} for finding in record.findings.confirmed]
    waiting = list(record.links[:_LISTED])

    def branch(table: str | None, details: str) -> Branch:
        children = [link for link in waiting if link.tables[0] == table]
        waiting[:] = [link for link in waiting if link not in children]
        below = [
            branch(link.tables[1], f"{counted(link.rows[1], 'row')}, {link.cardinality}") for link in children
        ]
        found = sum(table in used for used in read)
        name = (table or _MAIN) + (f": {counted(found, 'confirmed finding')}" if found else "")
        return Branch(name, details, found > 0, below)

    caption = (
        "Each table stands under the one that it hangs on. A filled square: a confirmed finding reads it."
    )
    if len(record.links) > _LISTED:
        caption += f" Drawn: {_LISTED} of {len(record.links):,} links."
    return Tree("How the tables are linked", branch(None, counted(record.rows, "row")), caption)
