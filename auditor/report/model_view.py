"""The report of a model's audit: the model's answers lead, and the table's rules follow as evidence."""

from dataclasses import replace
from typing import NamedTuple

from auditor.language.literal import as_text
from auditor.record.audit import AuditRecord
from auditor.record.outcomes import FOUR_FIFTHS, Rate
from auditor.report.context import Context
from auditor.report.figures import ratio_text
from auditor.report.names import group_name, group_of
from auditor.report.sections import alternatives, model, model_columns
from auditor.report.view import View
from auditor.table.table import RARE

_OF_THE_TABLE_ALONE = ("remedy", "leakage")


class _Ratio(NamedTuple):
    group: str
    reference: str
    ratio: Rate
    behind: bool


def about_the_model(view: View, context: Context) -> View:
    record = context.record
    assert record.model is not None
    of_model = [
        section for build in (model, model_columns, alternatives) if (section := build.section(context))
    ]
    described, *explaining = of_model
    others = [section for section in view.sections if section.id not in _OF_THE_TABLE_ALONE]
    by_group = [section for section in others if section.id == "outcomes"]
    answers = [
        *view.warnings,
        *(one for one in view.leading if one.section == "chances"),
        *(replace(one, leads=True) for section in (*explaining, described) for one in section.answers),
        *(one for one in view.details if one.section not in _OF_THE_TABLE_ALONE),
    ]
    return replace(
        view,
        headline=_headline(record, view.headline),
        answers=[one for one in answers if one.lines],
        sections=[*by_group, *explaining, *(section for section in others if section not in by_group)],
    )


def _headline(record: AuditRecord, of_an_audit: str) -> str:
    """An audit's own headline words amounts, and the gaps that only controls or segments show."""
    assert record.model is not None
    model, search = record.model, record.model.search
    if model.score is None:
        return "The model could not be audited."
    subject = "A reference model" if model.kind == "reference" else "The model"
    sizes = {group_of(group): group.rows for group in record.groups}
    ratios = [
        _Ratio(name, as_text(compared.reference), group.impact_ratio, group.behind)
        for compared in record.outcomes
        if compared.column == model.score and compared.reference is not None
        for group in compared.groups
        if group.impact_ratio and group.group != compared.reference
        if sizes[name := group_name(compared.protected, group.group)] >= RARE
    ]
    scores = [compared for compared in record.outcomes if compared.column == model.score]
    is_amount = any(compared.is_amount for compared in scores)
    is_hidden = any(
        row.reversed or (row.behind and "raw" not in row.behind_in) for one in scores for row in one.groups
    )
    focus = group_of(search) if search else None
    behind = [pair for pair in ratios if pair.behind]
    worst = min(behind, key=lambda pair: (pair.group != focus, pair.ratio.interval[1]), default=None)
    about = worst.group if worst else None
    if model.memorised:
        text = "The model's own figures settle nothing"
        if lowest := min(
            () if is_amount else model.on_new_rows,
            key=lambda one: one.after + one.change.interval[1] - one.change.value,
            default=None,
        ):
            about = group_of(lowest)
            text += (
                f": on rows that it has not seen, a refit approves {about} {ratio_text(lowest.after)} times "
                f"as often as {as_text(lowest.reference)}"
            )
    elif is_hidden or is_amount:
        text, about = of_an_audit.removesuffix("."), None
    elif worst:
        text = f"{subject} approves {worst.group} {ratio_text(worst.ratio.value)} times as often as "
        text += worst.reference + _against_four_fifths(worst.ratio)
    elif ratios:
        text = f"{subject} approves no group clearly less often than its reference"
        if any(pair.ratio.interval[0] < FOUR_FIFTHS for pair in ratios):
            text += ", but the rows are too few to rule out a ratio under four-fifths"
    elif any(compared.positive is None for compared in record.outcomes):
        text = "Each group's rate is shown, and nobody is called behind"
    else:
        text = "No impact ratio could be measured at this cutoff"
    if search:
        whose = "" if about == focus else f" for {focus}"
        text += f"; {alternatives.in_one_clause(search, whose)}"
    return f"{text}."


def _against_four_fifths(ratio: Rate) -> str:
    if round(ratio.value, 12) >= FOUR_FIFTHS:
        return ""
    return f", which {'is' if ratio.interval[1] < FOUR_FIFTHS else 'may be'} under four-fifths"
