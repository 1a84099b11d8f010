"""The groups, how each column was read, and what could not be audited."""

from collections.abc import Iterator

from auditor.record.audit import AuditRecord
from auditor.report.blocks import Bullets, Heading, Paragraph, TextTable, code, paragraph, showing
from auditor.report.context import Context
from auditor.report.figures import multiple
from auditor.report.names import group_of, size_of
from auditor.report.view import Section, answer
from auditor.wording import amount, counted, percent, some

_NOTICES = 200
_GROUPS = 5


def section(context: Context) -> Section:
    record, notices = context.record, context.record.notices
    blocks = [_groups(context).folded_if_long(500), _columns(record).folded_if_long(2000)]
    if notices:
        blocks.append(Heading("Notices", id="notices"))
        blocks.append(Bullets([paragraph(notice.text) for notice in notices[:_NOTICES]]))
    if len(notices) > _NOTICES:
        blocks.append(paragraph(showing(_NOTICES, len(notices)), look="note"))
    answers = [
        answer("columns", "Is each row a different person?", _repeats(context), warning=True),
        answer("columns", "What could not be audited?", _gaps(context)),
    ]
    return Section("columns", "Groups and columns", blocks, answers)


def not_covered(context: Context) -> Iterator[str]:
    """For the first screen: columns that the user may take for audited, and are not."""
    aside = [column.reading.name for column in context.record.columns if column.role == "set aside"]
    if aside and context.was_searched:
        yield f"Set aside, and so not audited: {some(aside, 3)}."
    blamed = {column for finding in context.record.findings.confirmed for column in finding.columns}
    little = [c.reading.name for c in context.record.columns if c.little_tested]
    if unblamed := [name for name in little if name not in blamed]:
        yield f"Tested only in part: {some(unblamed, 3)}."


def _gaps(context: Context) -> Iterator[str]:
    record = context.record
    aside = [f"{c.reading.name} ({c.reading.set_aside})" for c in record.columns if c.role == "set aside"]
    little = [f"{c.reading.name} ({c.little_tested})" for c in record.columns if c.little_tested]
    ignored = [column.reading.name for column in record.columns if column.role == "ignored"]
    small = [
        f"{group_of(group)} ({size_of(group) if group.withheld else counted(group.rows, 'row')})"
        for group in record.groups
        if not group.testable and group.share < 1 and not group.estimated
    ]
    missing = [f"{counted(rows, 'row')} without {name}" for name, rows in record.left_out.items() if rows]
    gaps = {
        "Columns set aside": aside,
        "Columns tested only in part": little,
        "Columns ignored on request": ignored,
        "Groups too small to test": small,
        "Left out": missing,
    }
    yield from (f"{what}: {some(items, _GROUPS)}." for what, items in gaps.items() if items)
    if not record.groups:
        yield "No group was audited."
    elif context.was_searched and not any(gaps.values()) and not record.doubts:
        yield "No column was set aside, no row was left out, and every group was large enough to test."


def _groups(context: Context) -> TextTable:
    record = context.record
    confirmed = context.confirmed_by_group
    rows = [
        [
            group_of(group),
            size_of(group),
            "" if group.withheld or group.left_out else percent(group.share),
            f"{len(confirmed.get(group_of(group), [])):,}" if group.testable else "not tested",
        ]
        for group in record.groups
    ]
    header = ["Group", "Rows", "Base rate", f"{context.passed.capitalize()} findings"]
    return TextTable("Groups", header, "lrrr", rows)


def _columns(record: AuditRecord) -> TextTable:
    rows = [
        [
            info.name,
            ": ".join(filter(None, [column.role, column.little_tested or info.set_aside])),
            info.read_as + (f", derived from {some(info.derived_from, 8)}" if info.derived_from else ""),
            "many" if info.distinct is None else f"{info.distinct:,}",
            amount(info.missing),
        ]
        for column in record.columns
        for info in [column.reading]
    ]
    return TextTable(
        "How each column was read", ["Column", "Role", "Read as", "Values", "Missing"], "lllrr", rows
    )


def _repeats(context: Context) -> Iterator[Paragraph]:
    """That one person fills many rows, where the audit found this out by itself."""
    repeats = context.record.repeats
    if repeats is None:
        return
    rows = multiple(repeats.rows_each, [])
    if repeats.column is None:
        sign = f"Rows look copied: even an unusual row stands about {rows} times."
    else:
        sign = f"{repeats.column} looks like a person's id: about {rows} rows share each value and a group."
    if context.settings.no_id:
        yield paragraph(f"{sign} This audit took each for new evidence, so its findings may be noise.")
    else:
        yield paragraph(f"{sign} Such rows count as one person; ", code("--no-id"), " turns that off.")
