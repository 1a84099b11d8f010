"""Each group's figures over several audits."""

import math
from collections.abc import Mapping, Sequence

from auditor.record.monitor import Series, Trend
from auditor.report.blocks import Box, TextTable, ViewBlock, paragraph
from auditor.report.context import Context
from auditor.report.names import group_name, group_of
from auditor.report.scatter import Mark, Scale, Scatter, Stroke
from auditor.report.sections.gate import figure_name, movement
from auditor.report.view import Section
from auditor.wording import counted
from auditor.wording import series as listed

_CAPTIONS = {
    "leakage": "How well a model recovers each group (AUC). Higher is worse; more rows raise it too.",
    "separation": "Recall less false positive rate of each group's proxy that grew most, or else of its "
    "strongest. Higher is worse.",
}
_LOOKS = ("first", "second", "third", "fourth", "fifth")
_IN_BRIEF, _MOVES, _NAME_LENGTH = 4, 3, 14
_AUDITS_LISTED, _ROWS = 6, 200


def section(context: Context) -> Section | None:
    trend = context.record.trend
    if trend is None or not trend.series:
        return None
    ranked = sorted(trend.series, key=lambda series: (series.moved is None, -_harm(series)))
    # A group has one look in every chart, so only as many groups are drawn as there are looks.
    looks = dict(zip(dict.fromkeys(map(group_of, ranked)), _LOOKS, strict=False))
    charts: list[ViewBlock] = []
    for kind in dict.fromkeys((series.kind, series.outcome) for series in ranked):
        alike = [series for series in ranked if (series.kind, series.outcome) == kind]
        if shown := {looks[group_of(series)]: series for series in alike if group_of(series) in looks}:
            charts.append(_chart(trend, alike, shown))
    table, summary = _table(trend, ranked), paragraph(_what_moved(trend, ranked))
    blocks = [summary, Box(charts, "pictures"), table.folded_if_long(_ROWS)]
    return Section("trend", "Trend", blocks, brief=[summary, table.first(_IN_BRIEF)])


def _what_moved(trend: Trend, ranked: Sequence[Series]) -> str:
    moves: dict[object, str] = {}
    for series in ranked:
        if series.moved:
            moved = movement(series.kind, *(series.values[at] or 0 for at in series.moved))
            start, end = (trend.names[at] for at in series.moved)
            last = series.values[series.moved[1]] or 0
            is_ahead = series.outcome and _harm(series) < 0 < series.sign * (last - 1)
            behind = f", which puts {series.reference} behind" if is_ahead else ""
            moves.setdefault(
                (series.protected, series.columns or (series.kind, series.outcome, series.group)),
                f"For {group_of(series)}, the {_figure(series)} {moved} between {start} and {end}{behind}.",
            )
    said = list(moves.values())[:_MOVES]
    if len(moves) > _MOVES:
        said.append(f"{counted(len(moves) - _MOVES, 'more figure')} moved.")
    for name in dict.fromkeys(map(group_of, ranked)):
        last = max(
            at for one in ranked if group_of(one) == name for at, x in enumerate(one.values) if x is not None
        )
        said += [f"{name} has no figures after {trend.names[last]}."] if last < len(trend.names) - 1 else []
    return " ".join(said[: 2 * _MOVES]) or "No figure moved by more than sampling explains."


def _harm(series: Series) -> float:
    """How far it moved for the worse: where it clearly moved, or else from its first value to its last."""
    values = [series.values[at] for at in series.moved] if series.moved else series.values
    known = [value for value in values if value is not None]
    return (known[-1] - known[0]) * (-series.sign if series.outcome else 1)


def _title(series: Series) -> str:
    name = "proxies" if series.kind == "separation" else figure_name(series.kind)
    return name + (f" by {series.outcome}" if series.outcome else "")


def _figure(series: Series) -> str:
    if series.columns:
        return f"separation by {listed(series.columns)}"
    return _title(series) + (f" against {series.reference}" if series.reference is not None else "")


def _table(trend: Trend, ranked: Sequence[Series]) -> TextTable:
    count = len(trend.names)
    shown = [0, *range(max(1, count - _AUDITS_LISTED + 1), count)]
    rows = [
        [
            f"{group_of(series)}: {_figure(series)}",
            *("" if (value := series.values[at]) is None else f"{value:.2f}" for at in shown),
        ]
        for series in ranked
    ]
    notes = []
    if len(shown) < count:
        notes.append(f"The first of {count:,} audits is shown, and the last {len(shown) - 1}.")
    header = ["Group and figure", *(trend.names[at] for at in shown)]
    return TextTable("Figures by audit", header, "l" + "r" * len(shown), rows, notes)


def _chart(trend: Trend, series: Sequence[Series], shown: Mapping[str, Series]) -> Scatter:
    count = len(trend.names)
    legend = {
        look: group_of(one) + (f" ({listed(one.columns)})" if one.columns else "")
        for look, one in shown.items()
    }
    marks = [
        Mark((at, value), look, f"{legend[look]}, {trend.names[at]}: {value:.2f}")
        for look, one in shown.items()
        for at, value in enumerate(one.values)
        if value is not None
    ]
    strokes = [Stroke([mark.at for mark in marks if mark.look == look], f"line {look}") for look in shown]
    # From the scale's natural floor, so that noise does not fill the chart.
    floor = 0.5 if series[0].kind == "leakage" else 0
    height = Scale.around(figure_name(series[0].kind), [floor, 1, *(mark.at[1] for mark in marks)])
    named = count <= 3 and max(map(len, trend.names)) <= _NAME_LENGTH
    ticks = [(at, trend.names[at] if named else str(at + 1)) for at in range(0, count, math.ceil(count / 12))]
    audits = Scale("Audit, oldest first", -0.15 * (count - 1), 1.15 * (count - 1), ticks)
    references = listed(
        dict.fromkeys(group_name(one.protected, one.reference or 0) for one in shown.values())
    )
    worse = "Lower" if series[0].sign > 0 else "Higher"
    caption = _CAPTIONS.get(series[0].kind, f"Against {references} throughout. {worse} is worse.")
    if len(shown) < len(series):
        caption += f" Of {len(series):,} groups, {len(shown)} are drawn: those that moved most in any chart."
    title = _title(series[0])
    return Scatter(title[0].upper() + title[1:], audits, height, marks, strokes, legend, caption)
