"""The number of findings at other thresholds."""

from auditor.record.audit import AuditRecord, Figures
from auditor.report.blocks import Box, Chart, Table, paragraph
from auditor.report.context import Context
from auditor.report.figures import limit
from auditor.report.marks import named_rows
from auditor.report.svg import ACCENT, Picture, picture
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
    table = _table(context)
    blocks = [Box([why, Chart(lambda: _chart(record))], "pictures"), table]
    return Section("sweep", "Other thresholds", blocks, summary=[table], short_title="Thresholds")


def _level(limits: Figures) -> str:
    """Three thresholds as 15/85/10."""
    return "/".join(limit(x)[:-1] for x in (limits.recall, limits.precision, limits.coverage))


def _table(context: Context) -> Table:
    def figures(of: Figures | None) -> str:
        return "n/a" if of is None else "/".join(map(percent, (of.recall, of.precision, of.coverage)))

    rows = [
        [_level(step.thresholds), name, f"{result.findings:,}", figures(result.mean), figures(result.best)]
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
    return Table("Findings at other thresholds", header, "llrrr", rows, [note])


def _chart(record: AuditRecord) -> Picture:
    steps = record.sweep
    axes = named_rows([f"Thresholds {_level(step.thresholds)}" for step in steps], 52, top=4, bottom=24)
    axes.set(xlim=(0, 1.15 * max(1, *(max(s.paper.findings, s.tested.findings) for s in steps))), xticks=[])
    axes.set_frame_on(False)
    for name, offset, fill, counts in (
        ("thresholds alone", 0.44, "white", [step.paper.findings for step in steps]),
        ("with tests", 0.72, ACCENT, [step.tested.findings for step in steps]),
    ):
        places = [at + offset for at in range(len(steps))]
        bars = axes.barh(places, counts, 0.2, color=fill, edgecolor=ACCENT, label=name, clip_on=False)
        axes.bar_label(bars, [f"{count:,}" for count in counts], padding=4)
    axes.figure.legend(loc="lower center", ncols=2)
    caption = "The number of findings as the thresholds for recall, precision and coverage are lowered."
    return picture(axes, "levels", "Findings by threshold", caption)
