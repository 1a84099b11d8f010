"""What to do next, after an audit."""

from collections.abc import Iterator

from auditor.record.model import ModelAudit
from auditor.record.monitor import Gate
from auditor.record.remedy import HIGH_LEAKAGE, Remedy
from auditor.report.blocks import Paragraph, bold, code, paragraph
from auditor.report.context import Context
from auditor.report.names import group_list, group_of, some
from auditor.report.ratios import is_clearly_below
from auditor.report.sections import drop_cost
from auditor.wording import counted, series

_COLUMNS = 7
_SAVE = paragraph(
    bold("Save this audit,"), " and check later tables against it with ", code("auditor monitor"), "."
)


def steps(context: Context) -> Iterator[Paragraph]:
    record = context.record
    if record.command == "monitor" and record.gate:
        yield _after_the_gate(record.gate)
    elif record.model:
        yield from _after_the_model(record.model)
    elif context.was_searched and record.groups:
        yield from _after_the_table(context)


def _after_the_gate(gate: Gate) -> Paragraph:
    if gate.passed:
        return paragraph(bold("Keep this run"), " as JSON. Later runs draw a trend from it.")
    if not gate.finished or not gate.failed:
        return paragraph(bold("Run it again"), " once the cause above is mended.")
    return paragraph(
        bold("Find the cause"), " and undo it, or audit this table in full and sign that as the new baseline."
    )


def _after_the_model(model: ModelAudit) -> Iterator[Paragraph]:
    if model.kind == "reference":
        yield paragraph(bold("Audit your own model:"), " these figures are of one that was fitted here.")
    if model.protected_inputs:
        yield paragraph(
            bold("Remove or justify"), f" {series(model.protected_inputs)}, which it reads directly."
        )
    behind = {(gap.protected, gap.group) for gap in model.gaps if gap.gap < 0}
    carrying = [own for own in model.columns if (own.protected, own.group) in behind]
    stand_ins = [own.column for own in carrying if own.verdict == "stands-in"]
    if names := [name for name in dict.fromkeys(stand_ins) if name not in model.protected_inputs]:
        yield paragraph(
            bold("Drop or justify"), f" what only stands in for a group: {some(names, _COLUMNS)}."
        )
    if model.search and model.search.conclusion == "recommended":
        yield paragraph(bold("Weigh the alternative,"), " and record why it is adopted or not.")
    elif model.score is not None:
        yield _SAVE


def _after_the_table(context: Context) -> Iterator[Paragraph]:
    record = context.record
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
        yield _SAVE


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
    group = group_of(leaks[0])
    how = f"reveals {group}" if len(columns) == 1 else f"reveal {group} together"
    return paragraph(bold("Review"), f" {some(columns, _COLUMNS)}, which {how}.")
