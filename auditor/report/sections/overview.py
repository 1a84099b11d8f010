"""The findings at a glance. Shape, fill and printed figures carry the meaning; colour only repeats it."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from auditor.evidence.verdicts import Grade, least_strength
from auditor.record.finding import Finding
from auditor.report.blocks import Box, Chart
from auditor.report.context import Context
from auditor.report.entries import by_turns
from auditor.report.figures import limit
from auditor.report.marks import MARKS, add_legend, mark
from auditor.report.names import group_of
from auditor.report.svg import INK, MUTED, WIDTH, Picture, canvas, label, picture, width
from auditor.report.view import Section
from auditor.settings import Thresholds

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS, _GROUPS, _POINTS, _STEMS = 16, 8, 500, 60
_TOP_STRENGTH = 100
_QUARTERS = (0, 0.25, 0.5, 0.75, 1)
_DASHED: dict[str, Any] = {"color": MUTED, "linestyle": "--", "linewidth": 0.9}
Height = Callable[[Finding], float]
"""Where a rule is drawn, from 0 at the foot of the chart to 1 at its top."""


def section(context: Context) -> Section:
    record, charts = context.record, []
    if _in_matrix(context) and not context.is_check:
        charts.append(Chart(lambda: _columns_by_groups(context)))
    if record.findings or any(group.nearest_miss for group in record.groups):
        charts.append(Chart(lambda: _scatter(context)))
    return Section("overview", "Overview", [Box(charts, "pictures")] if charts else [], summary=[])


def _in_matrix(context: Context) -> list[Finding]:
    """Confirmed and weak findings, with the groups taking turns so that each has its columns drawn."""
    findings = context.record.findings
    if not context.by_strength:
        return list(findings.confirmed)
    return [findings[at] for at in by_turns(context.record) if findings[at].verdict != "unconfirmed"]


def _columns_by_groups(context: Context) -> Picture:
    record = context.record
    findings = _in_matrix(context)
    found = map(group_of, findings)
    groups = list(dict.fromkeys([*found, *(group_of(group) for group in record.groups if group.testable)]))
    cells: dict[tuple[str, str], Finding] = {}
    for finding in sorted(
        findings, key=lambda f: (not f.confirmed, len(f.columns) > 1, f.verdict == "giveaway")
    ):
        for column in finding.columns:
            cells.setdefault((column, group_of(finding)), finding)
    leading = [finding for finding in findings if group_of(finding) in groups[:_GROUPS]]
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
    axes = canvas(
        21 * len(columns),
        left=left,
        right=right,
        top=top,
        bottom=30 if len({f.verdict for f in cells.values()}) <= 3 else 46,
    )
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


def _scatter(context: Context) -> Picture:
    record = context.record
    findings = record.findings[:_POINTS]
    kinds = {kind: [f for f in findings if (f.verdict or "no verdict") == kind] for kind in MARKS}
    kinds["nearest miss"] = [group.nearest_miss for group in record.groups if group.nearest_miss][:_POINTS]
    kinds = {kind: rules for kind, rules in kinds.items() if rules}
    axes = canvas(240, left=62, right=18, top=16, bottom=50 + 16 * max(1, math.ceil(len(kinds) / 3)))
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="Recall: share of the group found")
    axes.set_xticks(_QUARTERS, [f"{tick:.0%}" for tick in _QUARTERS])
    axes.axvline(context.thresholds.min_recall, **_DASHED)
    drawn = [finding for rules in kinds.values() for finding in rules]
    if context.by_strength:
        height, caption = _strength_axis(axes, context.thresholds)
    else:
        height, caption = _precision_axis(axes, drawn, context.thresholds)
    for kind, rules in reversed(kinds.items()):
        axes.plot([f.recall for f in rules], list(map(height, rules)), clip_on=False, **mark(kind, size=6))
    numbered = False
    for number, f in enumerate(findings[:9], 1):
        beside = [
            o for o in findings if 0 <= o.recall - f.recall < 0.07 and abs(height(o) - height(f)) < 0.04
        ]
        if len(beside) == 1:
            numbered = True
            axes.text(f.recall + 0.02, height(f), str(number), va="center_baseline", size=11)
    add_legend(axes, {kind: mark(kind) for kind in kinds})
    if numbered:
        caption += " Numbers are those of the findings."
    if len(record.findings) > _POINTS:
        caption += f" Drawn: the first {_POINTS} of {len(record.findings):,} findings."
    return picture(axes, "scatter", "How strong each rule is", caption)


def _strength_axis(axes: "Axes", limits: Thresholds) -> tuple[Height, str]:
    sure = least_strength(Grade.GIVEAWAY, limits)
    top = max(_TOP_STRENGTH, 5 * sure)

    def height(strength: float) -> float:
        return math.log(min(max(strength, 1), top), top)

    ticks = (1, 3, 10, 30)
    axes.set_yticks([*map(height, ticks), 1], [*map(str, ticks), f"{top:g}+"])
    axes.set_ylabel("Strength: times as often as others")
    axes.hlines(
        [height(sure), height(limits.min_strength)], [0, limits.min_recall], [limits.min_recall, 1], **_DASHED
    )
    caption = (
        f"Each mark is a rule. The dashed lines are the thresholds: strength {limits.min_strength:g} from a "
        f"recall of {limit(limits.min_recall)}, and {sure:g} below it. The top edge holds every strength "
        f"from {top:g} to infinite."
    )
    return lambda finding: height(finding.strength), caption


def _precision_axis(axes: "Axes", drawn: Sequence[Finding], limits: Thresholds) -> tuple[Height, str]:
    axes.set_yticks(_QUARTERS, [f"{tick:.0%}" for tick in _QUARTERS])
    axes.set_ylabel("Precision: share of matches in the group")
    axes.axhline(limits.min_precision, **_DASHED)
    caption = "Each mark is a rule."
    if len(drawn) <= _STEMS:
        ends = zip(*((f.recall, f.base_rate, f.precision) for f in drawn), strict=True)
        axes.vlines(*ends, color="#a9c0d6", linewidth=1, zorder=1)
        caption += " Its stem starts at the base rate, so a long stem gives more away."
    caption += (
        f" The dashed lines are the thresholds: recall {limit(limits.min_recall)}, "
        f"precision {limit(limits.min_precision)}."
    )
    return lambda finding: finding.precision, caption
