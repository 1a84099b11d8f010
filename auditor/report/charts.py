"""The overview pictures. Shape, fill and printed figures carry the meaning; colour only repeats it."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding
from auditor.record.remedy import HIGH_LEAKAGE
from auditor.record.training import Split, Training
from auditor.report import sheets, trained
from auditor.report.facts import confirmed_by_group, key
from auditor.report.svg import (
    ACCENT,
    INK,
    MUTED,
    RULE,
    WIDTH,
    Chart,
    canvas,
    chart,
    house_style,
    label,
    width,
)
from auditor.report.words import limit, points
from auditor.settings import Thresholds

_COLUMNS, _GROUPS, _POINTS, _STEMS, _LEAKS = 16, 8, 500, 60, 10
_MARKS = {
    "proxy": ("o", ACCENT),
    "narrow": ("D", "#2a7a6c"),
    "concentrated": ("^", "#a35a12"),
    "unconfirmed": ("s", MUTED),
    "no verdict": ("x", MUTED),
    "nearest miss": ("x", MUTED),
}


def draw(record: AuditRecord, limits: Thresholds) -> dict[str, list[Chart]]:
    """The charts that have something to show, by section of the page."""
    training = record.training
    with house_style():
        overview = [_columns_by_groups(record), _recall_and_precision(record, limits)]
        return {
            "overview": [picture for picture in overview if picture],
            "leakage": [_leakage(record)] if record.leakage else [],
            "sweep": [_sweep(record)] if record.sweep else [],
            "training": [_methods(training, split) for split in trained.splits(training)] if training else [],
        }


def _mark(kind: str, filled: bool = True, size: float = 8) -> dict[str, Any]:
    shape, colour = _MARKS[kind]
    return {
        "linestyle": "none",
        "marker": shape,
        "markersize": size * (0.85 if shape in "Dsx" else 1),
        "markeredgecolor": colour,
        "markeredgewidth": 1.2,
        "markerfacecolor": colour if filled and kind != "unconfirmed" else "white",
    }


def _legend(axes: Axes, entries: dict[str, dict[str, Any]]) -> None:
    handles = [Line2D([], [], **style) for style in entries.values()]
    axes.figure.legend(
        handles, list(entries), loc="lower center", ncols=2 if len(entries) == 4 else 3, handlelength=1.2
    )


def _columns_by_groups(record: AuditRecord) -> Chart | None:
    found = confirmed_by_group(record)
    if not found or record.command == "check":
        return None
    groups = list(dict.fromkeys([*found, *(key(group) for group in record.groups if group.testable)]))
    cells: dict[tuple[str, str], Finding] = {}
    for finding in sorted(record.findings.confirmed, key=lambda finding: len(finding.columns) > 1):
        for column in finding.columns:
            cells.setdefault((column, key(finding)), finding)
    leading = record.findings.confirmed.filter(lambda finding: key(finding) in groups[:_GROUPS])
    columns = list(dict.fromkeys(name for finding in leading for name in finding.columns))[:_COLUMNS]
    caption = (
        "A filled mark: the column reveals the group by itself. A hollow one: it does so in combination."
    )
    totals = {"columns": len({column for column, _ in cells}), "groups": len(groups)}
    groups = sorted(groups[:_GROUPS], key=[*map(key, record.groups), *groups].index)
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
            axes.plot(groups.index(group), columns.index(column), **_mark(kind, len(finding.columns) == 1, 9))
            legend[kind] = _mark(kind)
    _legend(axes, {kind: legend[kind] for kind in _MARKS if kind in legend})
    return chart(axes, "matrix", "Which columns reveal which groups", caption)


def _recall_and_precision(record: AuditRecord, limits: Thresholds) -> Chart | None:
    findings = record.findings[:_POINTS]
    kinds = {kind: [f for f in findings if (f.verdict or "no verdict") == kind] for kind in _MARKS}
    kinds["nearest miss"] = [group.nearest_miss for group in record.groups if group.nearest_miss][:_POINTS]
    kinds = {kind: rules for kind, rules in kinds.items() if rules}
    if not kinds:
        return None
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
            [f.recall for f in rules], [f.precision for f in rules], clip_on=False, **_mark(kind, size=6)
        )
    numbered = False
    for number, f in enumerate(findings[:9], 1):
        beside = [
            o for o in findings if 0 <= o.recall - f.recall < 0.07 and abs(o.precision - f.precision) < 0.04
        ]
        if len(beside) == 1:
            numbered = True
            axes.text(f.recall + 0.02, f.precision, str(number), va="center_baseline", size=11)
    _legend(axes, {kind: _mark(kind) for kind in kinds})
    caption = (
        "Each mark is a rule. "
        + "Its stem starts at the base rate, so a long stem gives more away. " * stems
        + f"The dashed lines are the thresholds: recall {limit(limits.min_recall)}, "
        f"precision {limit(limits.min_precision)}."
        + " Numbers are those of the findings." * numbered
        + f" Drawn: the first {_POINTS} of {len(record.findings):,} findings."
        * (len(record.findings) > _POINTS)
    )
    return chart(axes, "scatter", "How strong each rule is", caption)


def _rows(names: Sequence[str], height: float, *, top: float, bottom: float, room: float = 340) -> Axes:
    """One row a name. Names stand above their rows, which leaves them the whole width of a phone."""
    axes = canvas(height * len(names), left=4, right=14, top=top, bottom=bottom)
    axes.set(ylim=(len(names), 0), yticks=[])
    axes.spines["left"].set_visible(False)
    for at, name in enumerate(names):
        axes.text(0, at + 12 / height, label(name, room), transform=axes.get_yaxis_transform())
    return axes


def _leakage(record: AuditRecord) -> Chart:
    leaks = sorted(record.leakage or (), key=lambda leak: -leak.auc)
    caption = f"Whiskers are 95% intervals. Leakage is called high from {HIGH_LEAKAGE}, the dashed line."
    if len(leaks) > _LEAKS:
        caption += f" Drawn: the {_LEAKS} highest of {len(leaks):,} groups."
    leaks = leaks[:_LEAKS]
    axes = _rows([key(leak) for leak in leaks], 38, top=4, bottom=64, room=265)
    lowest = min(0.5, *(min(leak.interval[0], leak.auc_after or 1) for leak in leaks))
    axes.set(xlim=(lowest - 0.01, 1), xlabel="AUC: 0.5 is guessing, 1 is certainty")
    now, after = _mark("proxy"), _mark("narrow", filled=False, size=7)
    for at, leak in enumerate(leaks):
        y = at + 0.66
        axes.axhline(y, color=RULE, linewidth=1)
        axes.plot([HIGH_LEAKAGE] * 2, [y - 0.24, y + 0.26], color=MUTED, linestyle="--", linewidth=0.9)
        axes.plot(leak.interval, [y, y], color=ACCENT, marker="|", markersize=7, linewidth=1.2, clip_on=False)
        axes.plot(leak.auc, y, clip_on=False, **now)
        figures = f"{leak.auc:.2f}"
        if leak.auc_after is not None:
            axes.plot(leak.auc_after, y, clip_on=False, **after)
            figures += f" → {leak.auc_after:.2f}"
        axes.text(1, at + 1 / 3, figures, ha="right", color=MUTED)
    dropped = any(leak.auc_after is not None for leak in leaks)
    _legend(axes, {"all columns": now, **({"after the drop": after} if dropped else {})})
    return chart(axes, "leak", "How well a model recovers each group", caption)


def _sweep(record: AuditRecord) -> Chart:
    steps = record.sweep
    axes = _rows([f"Thresholds {sheets.level(step.thresholds)}" for step in steps], 52, top=4, bottom=24)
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
    return chart(axes, "levels", "Findings by threshold", caption)


def _methods(training: Training, split: Split) -> Chart:
    results = [result for result in training.results if result.split == split]
    axes = _rows([trained.method_name(training, r.method) for r in results], 36, top=22, bottom=2)
    stride = 1.5
    axes.set(xlim=(0, 3 * stride), xticks=[], frame_on=False)
    figures = {"accuracy": "Accuracy", "dp_gap": "Parity distance", "eo_gap": "Odds distance"}
    for panel, (figure, title) in enumerate(figures.items()):
        start = panel * stride
        axes.text(start, -0.2, title, color=MUTED)
        for at, result in enumerate(results):
            spread, y = getattr(result, figure), at + 0.62
            axes.barh(y, 1, 0.26, start, color="#eef0f3")
            if spread.mean is not None:
                axes.barh(y, spread.mean, 0.26, start, color=MUTED if panel else ACCENT)
            shown = "n/a" if spread.mean is None else points(spread.mean)
            axes.text(start + 1.04, y, shown, va="center_baseline", size=11)
    caption = "Means in percent, on a scale to 100. Higher accuracy and lower distances are better."
    return chart(axes, f"methods-{split}", f"The methods on {split} test rows", caption)
