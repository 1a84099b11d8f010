"""The findings at a glance. Shape, fill and printed figures carry the meaning; colour only repeats it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from auditor.evidence.verdicts import Grade, least_strength
from auditor.record.finding import Finding
from auditor.report.blocks import Block, Box
from auditor.report.context import Context
from auditor.report.entries import by_turns
from auditor.report.figures import limit
from auditor.report.groups import group_table
from auditor.report.names import group_of
from auditor.report.phrases import short_rule
from auditor.report.scatter import Axis, Mark, Scatter, Stroke
from auditor.report.view import Section
from auditor.settings import Thresholds

_COLUMNS, _GROUPS, _POINTS, _NUMBERED, _STEMS = 16, 10, 500, 12, 60
_TOP_STRENGTH = 100
_QUARTERS = [(tick, f"{tick:.0%}") for tick in (0, 0.25, 0.5, 0.75, 1)]
_VERDICTS = ("proxy", "giveaway", "weak", "unconfirmed")


@dataclass(frozen=True)
class Matrix(Block):
    """Columns by groups. A cell is the finding by which the column reveals the group, if there is one."""

    kind = "matrix"
    groups: Sequence[str]
    rows: dict[str, list[Finding | None]]
    legend: dict[str, str]
    caption: str


@dataclass(frozen=True)
class _Height:
    """What the scatter sets against recall."""

    axis: Axis
    of: Callable[[Finding], float]
    strokes: Sequence[Stroke]
    caption: str


def section(context: Context) -> Section:
    record = context.record
    charts: list[Block] = []
    if not context.is_check and (findings := _in_matrix(context)):
        charts.append(_columns_by_groups(context, findings))
    if not all(finding.withheld for finding in record.findings) or any(
        group.nearest_miss for group in record.groups
    ):
        charts.append(_scatter(context))
    return Section("overview", "Overview", [Box(charts, "pictures")] if charts else [], summary=[])


def _in_matrix(context: Context) -> list[Finding]:
    """Confirmed and weak findings, with the groups taking turns so that each has its columns drawn."""
    findings = context.record.findings
    if not context.by_strength:
        return list(findings.confirmed)
    return [finding for finding in by_turns(context.record) if finding.verdict != "unconfirmed"]


def _columns_by_groups(context: Context, findings: Sequence[Finding]) -> Matrix:
    cells: dict[tuple[str, str], Finding] = {}
    for finding in sorted(
        findings, key=lambda f: (not f.confirmed, len(f.columns) > 1, f.verdict == "giveaway")
    ):
        for column in finding.columns:
            cells.setdefault((column, group_of(finding)), finding)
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


def _scatter(context: Context) -> Scatter:
    record, limits = context.record, context.thresholds
    findings = [finding for finding in record.findings[:_POINTS] if not finding.withheld]
    misses = [group.nearest_miss for group in record.groups if group.nearest_miss][:_POINTS]
    height = _strength(limits) if context.by_strength else _precision([*findings, *misses], limits)
    numbered = set(map(context.number, by_turns(record)[:_NUMBERED]))
    marks = [
        Mark(
            (finding.recall, height.of(finding)),
            finding.word or "none",
            f"{number}. {short_rule(finding)}",
            str(number) if number in numbered else "",
        )
        for number, finding in zip(map(context.number, findings), findings, strict=True)
    ]
    marks += [Mark((miss.recall, height.of(miss)), "none", short_rule(miss)) for miss in misses]
    names = {name: name for name in _VERDICTS} | {"none": "nearest miss" if misses else "no verdict"}
    legend = {look: name for look, name in names.items() if any(mark.look == look for mark in marks)}
    caption = height.caption
    if findings:
        caption += " The leading findings carry their numbers; point at any mark for its rule."
    if len(record.findings) > _POINTS:
        caption += f" Drawn: the first {_POINTS} of {len(record.findings):,} findings."
    least = Stroke([(limits.min_recall, height.axis.low), (limits.min_recall, height.axis.high)])
    recall = Axis("Recall: share of the group found", 0, 1, _QUARTERS)
    return Scatter(
        "How strong each rule is", recall, height.axis, marks, [least, *height.strokes], legend, caption
    )


def _strength(limits: Thresholds) -> _Height:
    sure = least_strength(Grade.GIVEAWAY, limits)
    top = max(_TOP_STRENGTH, 5 * sure)

    def height(strength: float) -> float:
        return math.log(min(max(strength, 1), top), top)

    ticks = [*((height(tick), str(tick)) for tick in (1, 3, 10, 30)), (1, f"{top:g}+")]
    strokes = [
        Stroke([(0, height(sure)), (limits.min_recall, height(sure))]),
        Stroke([(limits.min_recall, height(limits.min_strength)), (1, height(limits.min_strength))]),
    ]
    caption = (
        f"Each mark is a rule. The dashed lines are the thresholds: strength {limits.min_strength:g} from a "
        f"recall of {limit(limits.min_recall)}, and {sure:g} below it."
    )
    axis = Axis("Strength: times as often as others", 0, 1, ticks)
    return _Height(axis, lambda finding: height(finding.strength), strokes, caption)


def _precision(drawn: Sequence[Finding], limits: Thresholds) -> _Height:
    strokes = [Stroke([(0, limits.min_precision), (1, limits.min_precision)])]
    caption = "Each mark is a rule."
    if len(drawn) <= _STEMS:
        strokes += [Stroke([(f.recall, f.base_rate), (f.recall, f.precision)], "stem") for f in drawn]
        caption += " Its stem starts at the base rate, so a long stem gives more away."
    caption += (
        f" The dashed lines are the thresholds: recall {limit(limits.min_recall)}, "
        f"precision {limit(limits.min_precision)}."
    )
    axis = Axis("Precision: share of matches in the group", 0, 1, _QUARTERS)
    return _Height(axis, lambda finding: finding.precision, strokes, caption)
