"""A label or a prediction, by group."""

from collections.abc import Callable

from auditor.language.literal import as_text
from auditor.record.remedy import Outcomes, Rate
from auditor.report.blocks import Paragraph, Span, Table, bold, paragraph
from auditor.report.context import Context
from auditor.report.figures import estimate, points
from auditor.report.view import SUMMARY_ROWS, Section
from auditor.wording import amount


def section(context: Context) -> Section | None:
    tables = [_table(outcomes) for outcomes in context.record.outcomes]
    if not tables:
        return None
    blocks = [_introduction(context), *(table.folded_if_long(300) for table in tables)]
    summary = [table.first(SUMMARY_ROWS) for table in tables]
    return Section("outcomes", "Outcomes by group", blocks, summary=summary, short_title="Outcomes")


def _introduction(context: Context) -> Paragraph:
    parts: list[str | Span] = [
        "The ",
        bold("selection rate"),
        " is the share of a group with the positive outcome. The ",
        bold("impact ratio"),
        " divides it by that of the most selected group. ",
    ]
    if context.settings.prediction and context.settings.label:
        parts += [
            "The ",
            bold("true positive rate"),
            " is the share predicted positive among rows whose label is positive; the ",
            bold("false positive rate"),
            " is that share among the other rows. ",
        ]
    return paragraph(
        *parts, "Ranges in brackets are 95% intervals. A gap shows that outcomes differ, not why."
    )


def _table(table: Outcomes) -> Table:
    def maybe(value: Rate | None) -> str:
        return _rate(value) if errors else ""

    errors = any(group.true_positive_rate or group.false_positive_rate for group in table.groups)
    rows = [
        [
            as_text(group.group),
            amount(group.rows),
            _rate(group.selection_rate),
            _ratio(group.impact_ratio),
            maybe(group.true_positive_rate),
            maybe(group.false_positive_rate),
        ]
        for group in table.groups
    ]
    gaps = {
        "selection rate": table.selection_gap,
        "true positive rate": table.true_positive_gap,
        "false positive rate": table.false_positive_gap,
    }
    notes = [
        f"Largest gap in {name}, in points: {_estimate(gap, points)}." for name, gap in gaps.items() if gap
    ]
    header = ["Group", "Rows", "Selection rate", "Impact ratio", "True positive rate", "False positive rate"]
    title = f"{table.column} is {as_text(table.positive)}, by {table.protected}"
    return Table(title, header, "lrrrrr", rows, notes).without_empty_columns()


def _rate(value: Rate | None) -> str:
    return "n/a" if value is None else estimate(value.value, value.interval)


def _ratio(value: Rate | None) -> str:
    if value is None:
        return "n/a"
    return "1 (highest)" if value.interval == (1, 1) else _estimate(value, "{:.2f}".format)


def _estimate(value: Rate, shown: Callable[[float], str]) -> str:
    return f"{shown(value.value)} ({shown(value.interval[0])} to {shown(value.interval[1])})"
