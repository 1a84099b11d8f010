"""The findings at a glance. Shape, fill and printed figures carry the meaning; colour only repeats it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from auditor.record.finding import Finding
from auditor.report.blocks import Box, Meter, TextTable, ViewBlock
from auditor.report.context import Context
from auditor.report.entries import by_turns
from auditor.report.groups import group_table
from auditor.report.names import group_of
from auditor.report.revealed import auc_alone, telling_columns
from auditor.report.view import Section

_COLUMNS, _GROUPS = 16, 10
_VERDICTS = ("proxy", "giveaway", "weak")


@dataclass(frozen=True)
class Matrix(ViewBlock):
    """Columns by groups. A cell is the finding by which the column reveals the group, if there is one."""

    kind = "matrix"
    groups: Sequence[str]
    rows: dict[str, list[Finding | None]]
    legend: dict[str, str]
    caption: str


def section(context: Context) -> Section:
    charts: list[ViewBlock] = []
    if not context.is_check and (findings := _in_matrix(context)):
        charts.append(_columns_by_groups(context, findings))
    if not context.is_check and (ranking := _ranking(context)).rows:
        charts.append(Box([ranking]))
    return Section("overview", "Overview", [Box(charts, "pictures")] if charts else [], summary=[])


def _in_matrix(context: Context) -> list[Finding]:
    """Confirmed and weak findings, with the groups taking turns so that each has its columns drawn."""
    findings = context.record.findings
    if not context.by_strength:
        return list(findings.confirmed)
    return [finding for finding in by_turns(context.record) if finding.verdict != "unconfirmed"]


def _columns_by_groups(context: Context, findings: Sequence[Finding]) -> Matrix:
    cells: dict[tuple[str, str], Finding] = {}
    revealed: dict[int, list[str]] = {}
    for group, its_findings in context.findings_by_group.items():
        for finding in its_findings:
            revealed.setdefault(id(finding), []).append(group)
    for finding in sorted(
        findings, key=lambda f: (not f.confirmed, len(f.columns) > 1, f.verdict == "giveaway")
    ):
        for column, group in product(finding.columns, revealed[id(finding)]):
            cells.setdefault((column, group), finding)
    found = {group for _, group in cells}
    rows = [row for row in group_table(context).rows if row.name in found]
    groups = [row.name for row in sorted(rows[:_GROUPS], key=lambda row: row.place)]
    leading = [finding for finding in findings if group_of(finding) in groups]
    columns = list(dict.fromkeys(name for finding in leading for name in finding.columns))[:_COLUMNS]
    caption = (
        "A filled mark: the column reveals the group by itself. A hollow one: it does so in combination."
    )
    totals = {"columns": len({column for column, _ in cells}), "groups with a finding": len(found)}
    drawn = zip((len(columns), len(groups)), totals.items(), strict=True)
    if cut := [f"{count} of {total:,} {noun}" for count, (noun, total) in drawn if count < total]:
        caption += f" The leading {' and '.join(cut)} are drawn; the findings cover the rest."
    shown = {column: [cells.get((column, group)) for group in groups] for column in columns}
    verdicts = {finding.word for row in shown.values() for finding in row if finding}
    return Matrix(groups, shown, {name: name for name in _VERDICTS if name in verdicts}, caption)


def _ranking(context: Context) -> TextTable:
    rows: list[list[str | Meter]] = [
        ["" if at else name, column, Meter.of_auc(auc)]
        for name, columns in telling_columns(context).items()
        for at, (column, auc) in enumerate(columns)
    ]
    title = "How well each column alone tells a group"
    return TextTable(title, ["Group", "Column", "AUC"], "llr", rows, [auc_alone(context)])
