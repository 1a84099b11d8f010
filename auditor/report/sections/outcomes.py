"""A label or a prediction, by group."""

from collections.abc import Sequence

from auditor.language.literal import as_text
from auditor.record.outcomes import GroupOutcome, Outcomes, Rate
from auditor.report.blocks import Paragraph, Span, Table, bold, paragraph
from auditor.report.context import Context
from auditor.report.figures import estimate, points
from auditor.report.names import group_name, some
from auditor.report.ratios import favourable, is_below, is_clearly_below, ratio_text
from auditor.report.view import Section, answer
from auditor.wording import Bound, amount, percent, series

_ERRORS = ("True positive rate", "False positive rate")


def section(context: Context) -> Section | None:
    compared = context.record.outcomes
    if not compared:
        return None
    tables = [table for outcomes in compared for table in outcome_tables(outcomes, context)]
    blocks = [introduction(compared), *(table.folded_if_long(300) for table in tables)]
    columns = dict.fromkeys(outcomes.column for outcomes in compared)
    hidden = list(dict.fromkeys(group.protected for group in context.record.groups if group.withheld))
    lines = [_in_short([own for own in compared if own.column == column], bool(hidden)) for column in columns]
    if hidden:
        lines.append(f"That does not cover the groups of {series(hidden)} that are too small to show.")
    answers = [answer("outcomes", "Do outcomes differ?", lines)]
    return Section("outcomes", "Outcomes by group", blocks, answers, short_title="Outcomes")


def _in_short(compared: Sequence[Outcomes], in_part: bool) -> str:
    """One column's result over all protected columns."""
    if compared[0].positive is None:
        return f"Nobody is called behind in {compared[0].column}, since its favourable side is not known."
    low = sorted(
        (not is_clearly_below(group), group.impact_ratio.value, _against(outcomes, group))
        for outcomes in compared
        for group in outcomes.groups
        if group.impact_ratio and is_below(group)
    )
    clear, unclear = ([text for doubt, _, text in low if doubt is wanted] for wanted in (False, True))
    sentences = [f"With {favourable(compared[0])} taken as favourable,"]
    if clear:
        sentences.append(f"the impact ratio is under four-fifths for {some(clear, 2)}.")
    elif any(group.impact_ratio for outcomes in compared for group in outcomes.groups):
        none = "none of the ratios that can be shown" if in_part else "no impact ratio"
        sentences.append(f"{none} is {'clearly ' if unclear else ''}under four-fifths.")
    else:
        sentences.append("there is no impact ratio, since no row of the reference has it.")
    if unclear:
        sentences.append(f"It may {'also ' if clear else ''}be for {some(unclear, 1)}.")
    return " ".join(sentences)


def _against(outcomes: Outcomes, group: GroupOutcome) -> str:
    assert group.impact_ratio is not None
    reference = "the highest" if outcomes.reference is None else as_text(outcomes.reference)
    ratio = ratio_text(group.impact_ratio.value)
    return f"{group_name(outcomes.protected, group.group)} ({ratio} of {reference})"


def introduction(compared: Sequence[Outcomes]) -> Paragraph:
    parts: list[str | Span] = [
        "The ",
        bold("selection rate"),
        " is the share of a group with the outcome that a table names. Where that is known to be the "
        "favourable one, the ",
        bold("impact ratio"),
        " divides it by that of the reference group, and is marked when it is under four-fifths. ",
    ]
    if any(outcomes.score for outcomes in compared):
        parts += [
            "The ",
            bold("SMD"),
            " is the gap to the reference in mean score, in standard deviations; below zero is worse. ",
        ]
    if any(map(_has_errors, compared)):
        parts += [
            "The ",
            bold("true positive rate"),
            " is the share selected among rows whose label is favourable; the ",
            bold("false positive rate"),
            " is that share among the other rows. ",
        ]
    return paragraph(
        *parts, "Ranges in brackets are 95% intervals. A gap shows that outcomes differ, not why."
    )


def outcome_tables(outcomes: Outcomes, context: Context) -> list[Table]:
    """Selection by group and, in a table of their own so that both fit a terminal, the error rates."""
    rows = [
        [
            as_text(group.group),
            amount(group.rows),
            _rate(group.selection_rate),
            "" if outcomes.positive is None else _ratio(group.impact_ratio),
            "" if not is_below(group) else "yes" if is_clearly_below(group) else "maybe",
            with_interval(group.standardised_difference) if group.standardised_difference else "",
        ]
        for group in (*outcomes.groups, *filter(None, [outcomes.without_group]))
    ]
    notes = _gaps({"selection rate": outcomes.selection_gap})
    if outcomes.score:
        notes.append(f"That cutoff selects {percent(_selected(outcomes))} of them.")
    if any(row[4] == "maybe" for row in rows):
        notes.append("Maybe: the ratio is under 0.8, but its interval is not.")
    header = [
        "Group",
        "Sum of weights" if context.settings.weight else "Rows",
        "Selection rate",
        "Impact ratio",
        "Under 4/5",
        "SMD",
    ]
    title = f"{outcomes.column} is {outcomes.selected}, by {outcomes.protected}"
    tables = [Table(title, header, "lrrrlr", rows, notes).without_empty_columns()]
    if _has_errors(outcomes):
        errors = [
            [as_text(group.group), _rate(group.true_positive_rate), _rate(group.false_positive_rate)]
            for group in outcomes.groups
        ]
        gaps = {
            "true positive rate": outcomes.true_positive_gap,
            "false positive rate": outcomes.false_positive_gap,
        }
        title = f"Error rates of {outcomes.column}, by {outcomes.protected}"
        tables.append(Table(title, ["Group", *_ERRORS], "lrr", errors, _gaps(gaps)))
    return tables


def with_interval(figure: Rate, digits: int = 2) -> str:
    value, low, high = (f"{round(x, digits) + 0:.{digits}f}" for x in (figure.value, *figure.interval))
    return f"{value} ({low} to {high})"


def _has_errors(outcomes: Outcomes) -> bool:
    return any(group.true_positive_rate or group.false_positive_rate for group in outcomes.groups)


def _selected(outcomes: Outcomes) -> float:
    selected = sum(
        group.rows * group.selection_rate.value for group in outcomes.groups if group.selection_rate
    )
    return selected / (sum(group.rows for group in outcomes.groups) or 1)


def _gaps(gaps: dict[str, Rate | None]) -> list[str]:
    return [
        f"Largest gap in {name}, in points: {points(gap.value)} ({' to '.join(map(points, gap.interval))})."
        for name, gap in gaps.items()
        if gap
    ]


def _rate(value: Rate | None) -> str:
    return "n/a" if value is None else estimate(value.value, value.interval)


def _ratio(ratio: Rate | None) -> str:
    if ratio is None:
        return "n/a"
    if ratio.interval == (1, 1):
        return "1 (reference)"
    if isinstance(ratio.value, Bound):
        return ratio_text(ratio.value)
    return f"{ratio_text(ratio.value)} ({' to '.join(map(ratio_text, ratio.interval))})"
