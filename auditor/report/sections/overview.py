"""The findings at a glance. Shape, fill and printed figures carry the meaning; colour only repeats it."""

from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding
from auditor.report.blocks import Box, Chart
from auditor.report.context import Context
from auditor.report.figures import limit
from auditor.report.marks import MARKS, add_legend, mark
from auditor.report.names import group_of
from auditor.report.svg import INK, MUTED, WIDTH, Picture, canvas, label, picture, width
from auditor.report.view import Section
from auditor.settings import Thresholds

_COLUMNS, _GROUPS, _POINTS, _STEMS = 16, 8, 500, 60


def section(context: Context) -> Section:
    record, charts = context.record, []
    if context.confirmed_by_group and not context.is_check:
        charts.append(Chart(lambda: _columns_by_groups(context)))
    if record.findings or any(group.nearest_miss for group in record.groups):
        charts.append(Chart(lambda: _recall_and_precision(record, context.thresholds)))
    return Section("overview", "Overview", [Box(charts, "pictures")] if charts else [], summary=[])


def _columns_by_groups(context: Context) -> Picture:
    record = context.record
    found = context.confirmed_by_group
    groups = list(dict.fromkeys([*found, *(group_of(group) for group in record.groups if group.testable)]))
    cells: dict[tuple[str, str], Finding] = {}
    for finding in sorted(record.findings.confirmed, key=lambda finding: len(finding.columns) > 1):
        for column in finding.columns:
            cells.setdefault((column, group_of(finding)), finding)
    leading = record.findings.confirmed.filter(lambda finding: group_of(finding) in groups[:_GROUPS])
    columns = list(dict.fromkeys(name for finding in leading for name in finding.columns))[:_COLUMNS]
    caption = (
        "A filled mark: the column reveals the group by itself. A hollow one: it does so in combination."
    )
    totals = {"columns": len({column for column, _ in cells}), "groups": len(groups)}
    groups = sorted(groups[:_GROUPS], key=[*map(group_of, record.groups), *groups].index)
    drawn = zip((len(columns), len(groups)), totals.items(), strict=True)
    if cut := [f"{count} of {total:,} {noun}" for count, (noun, total) in drawn if count < total]:
        caption += f" The leading {' and '.join(cut)} are drawn; the findings cover the rest."
    rows, heads = [label(name, 165) for name in columns], [label(name, 185) for name in groups]
    left = 10 + max(map(width, rows))
    # Slanted names run up and to the right, so the last ones need room there.
    overhang = max(0.58 * width(head) - 16 * at for at, head in enumerate(reversed(heads)))
    right = max(min(overhang, WIDTH - left - 14 * len(groups)), WIDTH - left - 64 * len(groups))
    top = 14 + 0.82 * max(map(width, heads))
    axes = canvas(21 * len(columns), left=left, right=right, top=top, bottom=30)
    axes.set(xlim=(-0.5, len(groups) - 0.5), ylim=(len(columns) - 0.5, -0.5), frame_on=False)
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(groups)), heads, rotation=55, ha="left", rotation_mode="anchor")
    axes.set_yticks(range(len(columns)), rows)
    axes.tick_params(length=0, labelcolor=INK)
    axes.grid()
    legend = {}
    for (column, group), finding in cells.items():
        if column in columns and group in groups:
            kind = str(finding.verdict)
            axes.plot(groups.index(group), columns.index(column), **mark(kind, len(finding.columns) == 1, 9))
            legend[kind] = mark(kind)
    add_legend(axes, {kind: legend[kind] for kind in MARKS if kind in legend})
    return picture(axes, "matrix", "Which columns reveal which groups", caption)


def _recall_and_precision(record: AuditRecord, limits: Thresholds) -> Picture:
    findings = record.findings[:_POINTS]
    kinds = {kind: [f for f in findings if (f.verdict or "no verdict") == kind] for kind in MARKS}
    kinds["nearest miss"] = [group.nearest_miss for group in record.groups if group.nearest_miss][:_POINTS]
    kinds = {kind: rules for kind, rules in kinds.items() if rules}
    axes = canvas(240, left=62, right=18, top=16, bottom=66 if len(kinds) <= 3 else 82)
    ticks = [step / 4 for step in range(5)]
    names = [f"{tick:.0%}" for tick in ticks]
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    axes.set(xlabel="Recall: share of the group found", ylabel="Precision: share of matches in the group")
    axes.set_xticks(ticks, names)
    axes.set_yticks(ticks, names)
    axes.axvline(limits.min_recall, color=MUTED, linestyle="--", linewidth=0.9)
    axes.axhline(limits.min_precision, color=MUTED, linestyle="--", linewidth=0.9)
    drawn = [finding for rules in kinds.values() for finding in rules]
    if stems := len(drawn) <= _STEMS:
        ends = zip(*((f.recall, f.base_rate, f.precision) for f in drawn), strict=True)
        axes.vlines(*ends, color="#a9c0d6", linewidth=1, zorder=1)
    for kind, rules in reversed(kinds.items()):
        axes.plot(
            [f.recall for f in rules], [f.precision for f in rules], clip_on=False, **mark(kind, size=6)
        )
    numbered = False
    for number, f in enumerate(findings[:9], 1):
        beside = [
            o for o in findings if 0 <= o.recall - f.recall < 0.07 and abs(o.precision - f.precision) < 0.04
        ]
        if len(beside) == 1:
            numbered = True
            axes.text(f.recall + 0.02, f.precision, str(number), va="center_baseline", size=11)
    add_legend(axes, {kind: mark(kind) for kind in kinds})
    caption = "Each mark is a rule."
    if stems:
        caption += " Its stem starts at the base rate, so a long stem gives more away."
    caption += (
        f" The dashed lines are the thresholds: recall {limit(limits.min_recall)}, "
        f"precision {limit(limits.min_precision)}."
    )
    if numbered:
        caption += " Numbers are those of the findings."
    if len(record.findings) > _POINTS:
        caption += f" Drawn: the first {_POINTS} of {len(record.findings):,} findings."
    return picture(axes, "scatter", "How strong each rule is", caption)
