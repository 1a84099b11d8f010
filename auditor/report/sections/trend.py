"""Each group's figures over several audits."""

import math
from collections.abc import Sequence
from functools import partial

from auditor.record.monitor import Series, Trend
from auditor.report.blocks import Block, Box, Chart, Table
from auditor.report.context import Context
from auditor.report.names import group_name
from auditor.report.svg import ACCENT, MUTED, WIDTH, Picture, canvas, label, picture
from auditor.report.view import SUMMARY_ROWS, Section

_TITLES = {"impact ratio": "Impact ratio", "leakage": "Leakage", "separation": "Strongest rule"}
_CAPTIONS = {
    "impact ratio": "Each group's favourable share over that of the audit's reference. Lower is worse.",
    "leakage": "How well a model recovers each group (AUC). Higher is worse; more rows raise it too.",
    "separation": "Recall less false positive rate of each group's best finding. Higher is worse.",
}
_STYLES = ((ACCENT, "o"), ("#a35a12", "s"), ("#2a7a6c", "^"), ("#8a2a5a", "D"), (MUTED, "v"))
_AUDITS_LISTED, _ROWS = 6, 200


def section(context: Context) -> Section | None:
    trend = context.record.trend
    if trend is None or not trend.series:
        return None
    ranked = sorted(trend.series, key=lambda own: -_harm(own))
    kinds = dict.fromkeys((own.kind, own.outcome) for own in ranked)
    charts: list[Block] = [
        Chart(partial(_chart, trend, [own for own in ranked if (own.kind, own.outcome) == kind], number))
        for number, kind in enumerate(kinds)
    ]
    table = _table(trend, ranked)
    blocks = [Box(charts, "pictures"), table.folded_if_long(_ROWS)]
    return Section("trend", "Trend", blocks, summary=[table.first(SUMMARY_ROWS)])


def _harm(series: Series) -> float:
    """How far it moved for the worse, from its first value to its last."""
    values = [value for value in series.values if value is not None]
    return values[0] - values[-1] if series.kind == "impact ratio" else values[-1] - values[0]


def _title(series: Series) -> str:
    return _TITLES[series.kind] + (f" by {series.outcome}" if series.outcome else "")


def _table(trend: Trend, ranked: Sequence[Series]) -> Table:
    count = len(trend.names)
    shown = [0, *range(max(1, count - _AUDITS_LISTED + 1), count)]
    rows = [
        [
            group_name(own.protected, own.group),
            _title(own),
            *("" if (value := own.values[at]) is None else f"{value:.2f}" for at in shown),
        ]
        for own in ranked
    ]
    notes = ["What moved most for the worse comes first. These moves are not tested against sampling."]
    if len(shown) < count:
        notes.append(f"The first of {count:,} audits is shown, and the last {len(shown) - 1}.")
    header = ["Group", "Figure", *(trend.names[at] for at in shown)]
    return Table("Figures by audit", header, "ll" + "r" * len(shown), rows, notes)


def _chart(trend: Trend, series: Sequence[Series], number: int) -> Picture:
    shown, count = series[: len(_STYLES)], len(trend.names)
    axes = canvas(150, left=42, right=8, top=8, bottom=34 + 18 * len(shown))
    for own, (colour, shape) in zip(shown, _STYLES, strict=False):
        values = [math.nan if value is None else value for value in own.values]
        name = label(group_name(own.protected, own.group), WIDTH - 70)
        axes.plot(values, color=colour, marker=shape, markersize=5, label=name, clip_on=False)
    # From the scale's natural floor, so that noise does not fill the chart.
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, 0.5) if series[0].kind == "leakage" else 0, max(1, high))
    ticks = sorted({round(step * (count - 1) / 3) for step in range(4)} if count <= 4 else {0, count - 1})
    axes.set_xticks(ticks, [label(trend.names[at], 72) for at in ticks])
    axes.set_xticks(range(count), minor=True)
    axes.set_xlim(-0.15 * (count - 1), 1.15 * (count - 1))
    axes.grid(axis="y")
    axes.figure.legend(handles=axes.lines, loc="lower left")
    caption = _CAPTIONS[series[0].kind]
    if len(shown) < len(series):
        caption += f" Of {len(series):,} groups, the {len(shown)} that moved most for the worse are drawn."
    return picture(axes, f"trend{number}", _title(series[0]), caption)
