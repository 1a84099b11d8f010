"""Each group's figures over several audits."""

import math
from collections.abc import Sequence

from auditor.record.monitor import Series, Trend
from auditor.report.blocks import Block, Box, Table
from auditor.report.context import Context
from auditor.report.names import group_name
from auditor.report.scatter import Axis, Mark, Scatter, Stroke
from auditor.report.view import Section

_TITLES = {"impact ratio": "Impact ratio", "leakage": "Leakage", "separation": "Strongest rule"}
_CAPTIONS = {
    "impact ratio": "Each group's favourable share over that of the audit's reference. Lower is worse.",
    "leakage": "How well a model recovers each group (AUC). Higher is worse; more rows raise it too.",
    "separation": "Recall less false positive rate of each group's best finding. Higher is worse.",
}
_LOOKS = ("first", "second", "third", "fourth", "fifth")
_IN_BRIEF, _NAME_LENGTH = 4, 14
_AUDITS_LISTED, _ROWS = 6, 200


def section(context: Context) -> Section | None:
    trend = context.record.trend
    if trend is None or not trend.series:
        return None
    ranked = sorted(trend.series, key=lambda own: -_harm(own))
    kinds = dict.fromkeys((own.kind, own.outcome) for own in ranked)
    charts: list[Block] = []
    looks: dict[str, str] = {}
    for kind in kinds:
        series = [own for own in ranked if (own.kind, own.outcome) == kind]
        shown = _with_looks(series[: len(_LOOKS)], looks)
        looks = {_name(own): look for look, own in shown.items()} | looks
        charts.append(_chart(trend, series, shown))
    table = _table(trend, ranked)
    blocks = [Box(charts, "pictures"), table.folded_if_long(_ROWS)]
    return Section("trend", "Trend", blocks, brief=[table.first(_IN_BRIEF)])


def _harm(series: Series) -> float:
    """How far it moved for the worse, from its first value to its last."""
    values = [value for value in series.values if value is not None]
    return values[0] - values[-1] if series.kind == "impact ratio" else values[-1] - values[0]


def _name(series: Series) -> str:
    return group_name(series.protected, series.group)


def _with_looks(series: Sequence[Series], earlier: dict[str, str]) -> dict[str, Series]:
    """By look. A group keeps the one that it has in an earlier chart, as far as the looks go round."""
    kept = {earlier[_name(own)]: own for own in reversed(series) if _name(own) in earlier}
    free = iter(sorted((look for look in _LOOKS if look not in kept), key=list(earlier.values()).count))
    return {earlier[_name(own)] if own in kept.values() else next(free): own for own in series}


def _title(series: Series) -> str:
    return _TITLES[series.kind] + (f" by {series.outcome}" if series.outcome else "")


def _table(trend: Trend, ranked: Sequence[Series]) -> Table:
    count = len(trend.names)
    shown = [0, *range(max(1, count - _AUDITS_LISTED + 1), count)]
    rows = [
        [
            _name(own),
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


def _chart(trend: Trend, series: Sequence[Series], shown: dict[str, Series]) -> Scatter:
    count = len(trend.names)
    legend = {look: _name(own) for look, own in shown.items()}
    marks = [
        Mark((at, value), look, f"{legend[look]}, {trend.names[at]}: {value:.2f}")
        for look, own in shown.items()
        for at, value in enumerate(own.values)
        if value is not None
    ]
    strokes = [Stroke([mark.at for mark in marks if mark.look == look], f"line {look}") for look in shown]
    # From the scale's natural floor, so that noise does not fill the chart.
    floor = 0.5 if series[0].kind == "leakage" else 0
    height = Axis.around(_TITLES[series[0].kind], [floor, 1, *(mark.at[1] for mark in marks)])
    named = count <= 3 and max(map(len, trend.names)) <= _NAME_LENGTH
    ticks = [(at, trend.names[at] if named else str(at + 1)) for at in range(0, count, math.ceil(count / 12))]
    audits = Axis("Audit, oldest first", -0.15 * (count - 1), 1.15 * (count - 1), ticks)
    caption = _CAPTIONS[series[0].kind]
    if len(shown) < len(series):
        caption += f" Of {len(series):,} groups, the {len(shown)} that moved most for the worse are drawn."
    return Scatter(_title(series[0]), audits, height, marks, strokes, legend, caption)
