"""A label or a prediction, by group."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from auditor.language.literal import as_text
from auditor.record.audit import AuditRecord
from auditor.record.behind import advantage
from auditor.record.outcomes import GroupOutcome, Outcomes, Rate
from auditor.report.blocks import Paragraph, Span, TextTable, bold, paragraph
from auditor.report.context import Context
from auditor.report.figures import (
    favourable,
    is_below,
    is_clearly_below,
    points,
    rate_cell,
    ratio_cell,
    ratio_text,
    with_interval,
)
from auditor.report.gaps import WordedGap, who_is_behind
from auditor.report.view import Section, answer
from auditor.wording import amount, percent, series, some

_TERMS = {
    "Selection rate": "is the share of a group with the outcome that a table names.",
    "Impact ratio": "divides that by the reference's, and is marked when it is under four-fifths.",
    "Shortfall": "is how many more would be selected at the reference's rate.",
    "Mean ratio": "is a group's mean over the reference's.",
    "Adjusted ratio": "is a group's outcome over what reference members with the same controls would have.",
    "SMD": "is the gap to the reference in mean score, in standard deviations; below zero is worse.",
    "True positive rate": "is the share selected among rows whose label is favourable.",
    "False positive rate": "is the share selected among rows whose label is not.",
    "Mean error": "is the prediction less the label.",
}
Cell = Callable[[GroupOutcome], str]


def section(context: Context) -> Section | None:
    compared = context.record.outcomes
    if not compared:
        return None
    tables = [table for outcomes in compared for table in _tables(outcomes, context) if len(table.header) > 1]
    blocks = [_introduction(tables), *(table.folded_if_long(300) for table in tables)]
    hidden = list(dict.fromkeys(group.protected for group in context.record.groups if group.withheld))
    lines = [
        " ".join(_in_short([outcomes for outcomes in compared if outcomes.column == column], bool(hidden)))
        for column in dict.fromkeys(outcomes.column for outcomes in compared)
    ]
    if hidden:
        lines.append(f"That does not cover the groups of {series(hidden)} that are too small to show.")
    answers = [
        answer("outcomes", "Do outcomes differ?", lines),
        answer("outcomes", "Is a control a proxy?", _proxy_controls(context.record), leads=True),
    ]
    return Section("outcomes", "Outcomes by group", blocks, answers, short_title="Outcomes")


def _proxy_controls(record: AuditRecord) -> Iterator[str]:
    controls = {(one.protected, name) for one in record.outcomes for name in one.controls}
    revealed: dict[str, list[tuple[str, ...]]] = {}
    for finding in record.findings.confirmed:
        if all((finding.protected, name) in controls for name in finding.columns):
            revealed.setdefault(finding.protected, []).append(finding.columns)
    texts = []
    for protected, sets in revealed.items():
        fewest = min(map(len, sets))
        names = list(dict.fromkeys(" with ".join(columns) for columns in sets if len(columns) == fewest))
        texts.append(f"{some(names, 3)} {'reveals' if len(names) == 1 else 'reveal'} {protected}")
    if texts:
        yield f"Yes: {'; '.join(texts)}. Adjusting for a proxy may explain away a harm."


def _in_short(compared: Sequence[Outcomes], in_part: bool) -> Iterator[str]:
    """One column's result over all protected columns."""
    first = compared[0]
    if first.positive is None:
        yield f"Nobody is called behind in {first.column}, since its favourable side is not known."
        return
    gaps = [WordedGap(outcomes, row) for outcomes in compared for row in outcomes.groups]
    others = [gap for gap in gaps if gap.row.behind and not is_below(gap.row)]
    others.sort(key=lambda gap: -gap.distance)
    if first.is_amount:
        nobody = f"no group {'that can be shown ' if in_part else ''}is clearly behind"
        said = who_is_behind(others) if others else nobody
        yield f"With {first.positive} {first.column} taken as favourable, {said}."
    else:
        yield f"With {favourable(first)} taken as favourable,"
        yield from _four_fifths(gaps, in_part)
        if others:
            yield f"Beyond that, {who_is_behind(others)}."


def _four_fifths(gaps: Sequence[WordedGap], in_part: bool) -> Iterator[str]:
    low = sorted((gap for gap in gaps if is_below(gap.row)), key=lambda gap: advantage(gap.row, 1))
    clear = [f"{gap.name} ({gap.raw})" for gap in low if is_clearly_below(gap.row)]
    unclear = [f"{gap.name} ({gap.raw})" for gap in low if not is_clearly_below(gap.row)]
    if clear:
        yield f"the impact ratio is under four-fifths for {some(clear, 2)}."
    elif any(gap.row.impact_ratio for gap in gaps):
        none = "none of the ratios that can be shown" if in_part else "no impact ratio"
        yield f"{none} is {'clearly ' if unclear else ''}under four-fifths."
    else:
        yield "there is no impact ratio, since no row of the reference has it."
    if unclear:
        yield f"It may {'also ' if clear else ''}be for {some(unclear, 1)}."


def _introduction(tables: Sequence[TextTable]) -> Paragraph:
    used = {name for table in tables for name in table.header}
    parts: list[str | Span] = [
        part for term, text in _TERMS.items() if term in used for part in (bold(term), f" {text} ")
    ]
    closing = "Brackets hold 95% intervals, and p-values are not corrected. A gap shows that outcomes differ"
    return paragraph(*parts, f"{closing}, not why.")


def _tables(outcomes: Outcomes, context: Context) -> Iterator[TextTable]:
    """Several narrow ones, so that each fits a terminal."""
    column, protected = outcomes.column, outcomes.protected
    if outcomes.by_regression:
        protected += " (estimated)"
    size = "Sum of weights" if context.settings.weight else "Rows"

    def table(title: str, cells: dict[str, Cell], notes: Sequence[str] = ()) -> TextTable:
        rows = [[row_name(outcomes, row), *(cell(row) for cell in cells.values())] for row in outcomes.listed]
        filled = [row for row in rows if any(row[1:])]
        return TextTable(
            title, ["Group", *cells], "l" + "r" * len(cells), filled, notes
        ).without_empty_columns()

    sizes: dict[str, Cell] = {size: lambda row: amount(row.rows)}
    if outcomes.is_amount:
        yield table(f"{column}, by {protected}", sizes | _amounts(outcomes))
        yield table(f"Errors of {column}, by {protected}", _errors_of_amounts(outcomes))
    else:
        title = f"{column} is {outcomes.selected}, by {protected}"
        yield table(title, sizes | _selections(outcomes), _notes(outcomes))
        errors: dict[str, Cell] = {
            "True positive rate": lambda row: rate_cell(row.true_positive_rate),
            "False positive rate": lambda row: rate_cell(row.false_positive_rate),
        }
        gaps = {
            "true positive rate": outcomes.true_positive_gap,
            "false positive rate": outcomes.false_positive_gap,
        }
        yield table(f"Error rates of {column}, by {protected}", errors, _gaps(gaps))
    if outcomes.controls:
        title = f"{column} adjusted for {series(outcomes.controls)}, by {protected}"
        yield table(title, _adjusted(outcomes), list(_not_adjusted(outcomes)))
    if outcomes.score:
        note = "Each further column has the impact ratio at that cutoff of the score, the strictest first."
        cutoffs = _cutoffs(outcomes)
        yield table(
            f"Gaps in {column} and its cutoffs, by {protected}", cutoffs, [note] if len(cutoffs) > 1 else []
        )
        note = "In each band of scores: the share whose label is favourable, and then the mean score."
        yield table(f"Calibration of {column}, by {protected}", _calibration(outcomes.score.bands), [note])
    if outcomes.by:
        yield _segments(outcomes, size)


def row_name(outcomes: Outcomes, row: GroupOutcome) -> str:
    """Its group, which an intersection splits in two."""
    if row is outcomes.rest_of_reference:
        return f"{as_text(row.group)}, the others"
    return outcomes.name_of(row.group)


def _selections(outcomes: Outcomes) -> dict[str, Cell]:
    return {
        "Selected": lambda row: "" if row.selected is None else amount(row.selected),
        "Selection rate": lambda row: rate_cell(row.selection_rate) or "n/a",
        "Impact ratio": lambda row: (
            "" if outcomes.positive is None else ratio_cell(row.impact_ratio) or "n/a"
        ),
        "Under 4/5": lambda row: "" if not is_below(row) else "yes" if is_clearly_below(row) else "maybe",
        "p-value": lambda row: _p_value(row.p_value),
        "Shortfall": lambda row: "" if row.shortfall is None else f"{row.shortfall:,.0f}",
    }


def _notes(outcomes: Outcomes) -> list[str]:
    notes = _gaps({"selection rate": outcomes.selection_gap})
    if outcomes.score:
        selected = sum(row.rows * row.selection_rate.value for row in outcomes.groups if row.selection_rate)
        share = selected / (sum(row.rows for row in outcomes.groups) or 1)
        notes.append(f"That cutoff selects {percent(share)} of them.")
    if any(is_below(row) and not is_clearly_below(row) for row in outcomes.listed):
        notes.append("Maybe: the ratio is under 0.8, but its interval is not.")
    return notes


def _amounts(outcomes: Outcomes) -> dict[str, Cell]:
    digits = _digits(outcomes)
    return {
        "Mean": lambda row: f"{row.mean.value:,.{digits}f}" if row.mean else "",
        "Median": lambda row: "" if row.median is None else f"{row.median:,.{digits}f}",
        "Gap": lambda row: with_interval(row.mean_difference, digits),
        "Gap, %": lambda row: (
            f"{row.mean_ratio.value - 1:+.1%}" if row.mean_ratio and row.mean_difference else ""
        ),
        "Mean ratio": lambda row: ratio_cell(row.mean_ratio),
        "Gap, extremes capped": lambda row: with_interval(row.capped_difference, digits),
        "p-value": lambda row: _p_value(row.p_value),
    }


def _errors_of_amounts(outcomes: Outcomes) -> dict[str, Cell]:
    digits = _digits(outcomes)
    return {
        "Mean error": lambda row: with_interval(row.mean_error, digits),
        "Mean absolute error": lambda row: with_interval(row.absolute_error, digits),
        "Label's mean ratio": lambda row: ratio_cell(row.label_ratio),
    }


def _digits(outcomes: Outcomes) -> int:
    """The decimals that show an amount's largest mean in three digits."""
    largest = max((abs(row.mean.value) for row in outcomes.groups if row.mean), default=0)
    return max(0, 2 - math.floor(math.log10(largest))) if largest else 0


def _adjusted(outcomes: Outcomes) -> dict[str, Cell]:
    def gap(row: GroupOutcome) -> str:
        difference = row.adjusted_difference
        if outcomes.is_amount or difference is None:
            return with_interval(difference, _digits(outcomes))
        return f"{points(difference.value)} points"

    def ratio(row: GroupOutcome) -> str:
        return ratio_cell(row.adjusted_ratio) or ("n/a" if row in outcomes.groups else "")

    return {
        "Raw ratio": lambda row: ratio_cell(row.ratio) if row in outcomes.groups else "",
        "Adjusted ratio": ratio,
        "Adjusted gap": gap,
        "p-value": lambda row: _p_value(row.adjusted_p_value),
        "Reversed": lambda row: "yes" if row.reversed else "",
    }


def _not_adjusted(outcomes: Outcomes) -> Iterator[str]:
    if outcomes.reference_is == "best adjusted":
        yield f"{outcomes.reference_name} is the reference, as it is the best treated after adjusting."
    if any(row.adjusted_when_capped for row in outcomes.groups):
        yield "Extreme amounts were capped before adjusting."
    if curved := [as_text(row.group) for row in outcomes.groups if row.adjusted_by_curves]:
        yield f"For {series(curved)} the controls enter as curves, since straight lines misstate the gap."
    lacking = [
        f"{amount(r.without_controls)} of {as_text(r.group)}" for r in outcomes.groups if r.without_controls
    ]
    if lacking:
        yield f"Rows left out, as they lack a control: {some(lacking, 5)}."
    apart = [
        f"{amount(row.incomparable)} of {as_text(row.group)} (in {series(row.incomparable_in)})"
        for row in outcomes.groups
        if row.incomparable
    ]
    if apart:
        yield f"Rows that are like no row of the reference, so that the fit extrapolates: {some(apart, 5)}."


def _cutoffs(outcomes: Outcomes) -> dict[str, Cell]:
    def at(cutoff: float) -> Cell:
        def cell(row: GroupOutcome) -> str:
            ratio = next((one.impact_ratio for one in row.cutoffs if one.cutoff == cutoff), None)
            return ratio_text(ratio.value) if ratio and row.group != outcomes.reference else ""

        return cell

    is_falling = bool(outcomes.score and outcomes.score.higher_is_favourable)
    cutoffs = sorted({one.cutoff for row in outcomes.groups for one in row.cutoffs}, reverse=is_falling)
    names = _distinct(cutoffs)
    return {"SMD": lambda row: with_interval(row.standardised_difference, 2)} | {
        names[cutoff]: at(cutoff) for cutoff in cutoffs
    }


def _calibration(edges: Sequence[float]) -> dict[str, Cell]:
    def in_band(band: int) -> Cell:
        def cell(row: GroupOutcome) -> str:
            found = next((one for one in row.calibration if one.band == band), None)
            return f"{percent(found.favourable.value)} at {_score(found.mean_score, 3)}" if found else ""

        return cell

    texts = list(_distinct(edges).values())
    inner = [f"{low} to {high}" for low, high in pairwise(texts)]
    names = [f"Under {texts[0]}", *inner, f"From {texts[-1]}"] if texts else []
    return {name: in_band(band) for band, name in enumerate(names)}


def _distinct(scores: Sequence[float]) -> dict[float, str]:
    """Each in as few digits as tell them all apart."""
    texts = ({score: _score(score, digits) for score in scores} for digits in range(2, 18))
    return next(text for text in texts if len(set(text.values())) == len(text))


def _score(score: float, digits: int) -> str:
    return f"{score:,.0f}" if 10 ** (digits - 1) <= abs(score) < 1e15 else f"{score:.{digits}g}"


def _segments(outcomes: Outcomes, size: str) -> TextTable:
    figures = _amounts(outcomes) if outcomes.is_amount else _selections(outcomes)
    shown = ("Mean", "Mean ratio", "Selection rate", "Impact ratio", "p-value")
    cells = {size: lambda row: amount(row.rows)} | {name: figures[name] for name in figures if name in shown}
    cells["Adjusted ratio"] = lambda row: ratio_cell(row.adjusted_ratio)
    cells["Behind"] = lambda row: "yes" if row.behind else ""
    rows = [
        [as_text(segment.value), outcomes.name_of(row.group), *(cell(row) for cell in cells.values())]
        for segment in outcomes.segments
        for row in segment.groups
    ]
    listed = sum(row.rows for segment in outcomes.segments for row in segment.groups)
    notes = ["Behind: beyond the chance of all these comparisons together."]
    if listed < sum(row.rows for row in outcomes.groups) * (1 - 1e-6):
        notes.append("Rows on under 10 people are withheld, and so are those that would give them away.")
    title = f"{outcomes.column} by {outcomes.protected}, within each {outcomes.by}"
    header = ["Segment", "Group", *cells]
    return TextTable(title, header, "ll" + "r" * len(cells), rows, notes).without_empty_columns()


def _gaps(gaps: dict[str, Rate | None]) -> list[str]:
    return [
        f"Largest gap in {name}, in points: {points(gap.value)} ({' to '.join(map(points, gap.interval))})."
        for name, gap in gaps.items()
        if gap
    ]


def _p_value(p_value: float | None) -> str:
    return "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
