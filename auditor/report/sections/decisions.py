"""What was decided about the proxies, and what is still open."""

from collections.abc import Iterator
from typing import get_args

from auditor.record.audit import AuditRecord
from auditor.record.decisions import DecisionRecord, Decisions, Ruling, Standing
from auditor.report.blocks import Paragraph, TextTable, bold, paragraph
from auditor.report.card import RULINGS
from auditor.report.context import Context
from auditor.report.names import group_list
from auditor.report.view import Section, answer
from auditor.table.table import find
from auditor.wording import counted, series, some

_COLUMNS, _NUMBERS = 5, 8


def section(context: Context) -> Section | None:
    record, decisions = context.record, context.record.decisions
    if decisions is None:
        return None
    total = len(decisions.standings)
    count = f"{total - len(decisions.open):,} of {counted(total, f'{context.passed} finding')}"
    tally = f"{decisions.name} justifies {count}."
    if lines := list(_still_open(record, decisions)):
        said = answer("decisions", "What is still open?", [*lines, tally], warning=True)
    else:
        said = answer("decisions", "What is still open?", [f"No finding: {tally}"], leads=True)
    rows = []
    for at, entry in enumerate(decisions.entries):
        standings = [one for one in decisions.standings if at in one.entries]
        numbers = some([str(one.finding + 1) for one in standings], _NUMBERS)
        rows.append(
            [series(entry.columns), entry.decided, entry.why, entry.signed, numbers, _state(entry, standings)]
        )
    header = ["Column", "Decided", "Why", "By", "Findings", "State"]
    return Section(
        "decisions", "Decisions", [TextTable(tally, header, "llllll", rows)] if rows else [], [said]
    )


def _still_open(record: AuditRecord, decisions: Decisions) -> Iterator[Paragraph]:
    entries = decisions.entries
    undone = [" with ".join(entry.columns) for entry in entries if entry.decided == "drop" and entry.present]
    for ruling in get_args(Ruling):
        findings = [record.findings[one.finding] for one in decisions.open if one.ruling == ruling]
        names = [name for finding in findings for name in finding.columns]
        if ruling == "not dropped" and undone:
            yield paragraph(bold(f"{RULINGS[ruling]}:"), f" {some(undone, _COLUMNS)}.")
        elif findings:
            if ruling == "undecided":
                decided = [entry.columns[0] for entry in entries if len(entry.columns) == 1]
                names = [name for name in names if not find(name, decided)] or names
            how = " --write-decisions FILE adds today's." if ruling == "no figures" else ""
            columns = some(list(dict.fromkeys(names)), _COLUMNS)
            yield paragraph(bold(f"{RULINGS[ruling]}:"), f" {columns}, for {group_list(findings)}.{how}")


def _state(entry: DecisionRecord, standings: list[Standing]) -> str:
    if entry.decided == "drop":
        return RULINGS["not dropped"] if entry.present else "Gone"
    if not standings:
        return "Nothing to justify" if entry.present else "No such column is audited"
    rulings = [one.ruling for one in standings if one.ruling not in ("undecided", "not dropped")]
    return RULINGS[min(rulings, key=get_args(Ruling).index)] if rulings else "Waits for another column"
