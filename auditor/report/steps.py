"""What to do next, after an audit of a table."""

from collections.abc import Iterator

from auditor.record.remedy import HIGH_LEAKAGE, Remedy
from auditor.report.blocks import Paragraph, bold, code, paragraph
from auditor.report.context import Context
from auditor.report.names import group_list, group_of, some
from auditor.report.ratios import is_clearly_below
from auditor.report.sections import drop_cost
from auditor.wording import counted

_COLUMNS = 7


def steps(context: Context) -> Iterator[Paragraph]:
    record = context.record
    if not context.was_searched or not record.groups:
        return
    if context.confirmed_by_group:
        yield _about_the_rules(context)
    if leak := _about_the_rest(context):
        yield leak
    if record.training:
        return
    uneven = any(is_clearly_below(group) for own in record.outcomes for group in own.groups)
    if context.confirmed_by_group or leak or uneven or record.findings.filter(verdict="weak"):
        yield paragraph(
            bold("Test your model"),
            " with ",
            code("auditor model"),
            ": it may or may not lean on these columns.",
        )
    else:
        yield paragraph(
            bold("Save this audit,"), " and check later tables against it with ", code("auditor monitor"), "."
        )


def _about_the_rules(context: Context) -> Paragraph:
    remedy = context.record.remedy
    if remedy is None or not remedy.drop:
        columns = list(dict.fromkeys(name for f in context.record.findings.confirmed for name in f.columns))
        kept = " Each is kept on request." if remedy else ""
        return paragraph(bold("Review"), f" {some(columns, _COLUMNS)}.{kept}")
    cost = f" {drop_cost.in_short(remedy.label_cost)}" if remedy.label_cost else ""
    return paragraph(
        bold("Drop or justify"), f" {some(remedy.drop, _COLUMNS)}. {_ends(context, remedy)}{cost}"
    )


def _ends(context: Context, remedy: Remedy) -> str:
    if left := remedy.remaining or len(remedy.unavoidable):
        return f"That leaves {counted(left, f'{context.passed} rule')}."
    if remedy.remaining is None or not context.record.complete:
        return "That ends the rules found, but others may remain."
    return f"That ends every {context.passed} rule."


def _about_the_rest(context: Context) -> Paragraph | None:
    """What a model recovers although no rule, or no rule that the drop leaves, is confirmed."""
    leakage = context.record.leakage or ()
    if high := [leak for leak in leakage if (leak.auc_after or 0) >= HIGH_LEAKAGE]:
        most = max(leak.auc_after or 0 for leak in high)
        return paragraph(
            bold("Do not rely on the drop:"),
            f" the rest still reveals {group_list(high)} (AUC up to {most:.2f}).",
        )
    leaks = [leak for leak in context.unexplained_leaks if leak.auc_after is None]
    if not leaks:
        return None
    cards = [card for card in context.record.scorecards if group_of(card) == group_of(leaks[0])]
    columns = [own.column for own in leaks[0].needed] or [name for card in cards for name in card.columns]
    if not columns:
        return paragraph(
            bold("Treat the columns as revealing"), f" {group_list(leaks)}, without a rule to drop."
        )
    return paragraph(
        bold("Review"), f" {some(columns, _COLUMNS)}, which reveal {group_of(leaks[0])} together."
    )
