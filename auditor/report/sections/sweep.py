"""The number of findings at other thresholds."""

from auditor.record.audit import Figures
from auditor.report.blocks import Meter, TextTable, paragraph
from auditor.report.context import Context
from auditor.report.view import Section
from auditor.wording import percent


def section(context: Context) -> Section | None:
    record = context.record
    if not record.sweep:
        return None
    why = paragraph(
        "Thresholds are a choice. This shows how much the result depends on them. Counts by the three "
        "thresholds alone include rules that chance, or the mere size of a group, could explain."
    )
    return Section("sweep", "Other thresholds", [why, _table(context)], short_title="Thresholds")


def _level(limits: Figures) -> str:
    """Three thresholds as 15/85/10."""
    return "/".join(f"{100 * share:g}" for share in (limits.recall, limits.precision, limits.coverage))


def _table(context: Context) -> TextTable:
    def figures(of: Figures | None) -> str:
        return "n/a" if of is None else "/".join(map(percent, (of.recall, of.precision, of.coverage)))

    most = max(1, *(result.findings for step in context.record.sweep for result in (step.paper, step.tested)))
    rows: list[list[str | Meter]] = [
        [
            _level(step.thresholds),
            name,
            Meter(f"{result.findings:,}", result.findings / most),
            figures(result.mean),
            figures(result.best),
        ]
        for step in context.record.sweep
        for name, result in (("thresholds alone", step.paper), ("with tests", step.tested))
    ]
    tests = "The tests are gain, lift and the corrected p-value."
    if context.by_strength:
        tests = (
            f"With tests, a finding is confirmed by a strength above {context.thresholds.min_strength:g}, "
            "its recall and the corrected p-value, so only the first threshold changes the count."
        )
    note = f"Figures are recall/precision/coverage. {tests}"
    header = ["Thresholds", "Judged by", "Findings", "Mean", "Best"]
    return TextTable("Findings at other thresholds", header, "llrrr", rows, [note])
