"""The report of a model's audit: the model's answers lead, and the table's rules follow as evidence."""

from dataclasses import replace

from auditor.record.audit import AuditRecord
from auditor.record.remedy import FOUR_FIFTHS
from auditor.report.context import Context
from auditor.report.names import group_name
from auditor.report.ratios import ratio_text
from auditor.report.sections import alternatives, model, model_columns
from auditor.report.view import View

_OF_THE_TABLE_ALONE = ("remedy", "leakage")


def about_the_model(view: View, context: Context) -> View:
    record = context.record
    assert record.model is not None
    own = [section for build in (model, model_columns, alternatives) if (section := build.section(context))]
    described, *explaining = own
    others = [section for section in view.sections if section.id not in _OF_THE_TABLE_ALONE]
    by_group = [section for section in others if section.id == "outcomes"]
    scored = any(own.column == record.model.score for own in record.outcomes)
    answers = [
        *view.warnings,
        *(replace(one, leads=True) for section in (*explaining, described) for one in section.answers),
        *(one for one in view.details if one.section not in _OF_THE_TABLE_ALONE),
    ]
    return replace(
        view,
        title=view.title.replace("Proxy audit", "Model audit", 1),
        headline=" ".join(_headline(record)),
        steps=() if scored else view.steps,
        answers=[one for one in answers if one.lines],
        sections=[*by_group, *explaining, *(section for section in others if section not in by_group)],
    )


def _headline(record: AuditRecord) -> list[str]:
    assert record.model is not None
    search = record.model.search
    ratios = [
        (group.impact_ratio, compared, group)
        for compared in record.outcomes
        for group in compared.groups
        if compared.column == record.model.score and group.impact_ratio and group.group != compared.reference
    ]
    lines = []
    if behind := [entry for entry in ratios if entry[0].interval[1] < 1]:
        focus = search and (search.protected, search.group)
        ratio, compared, group = min(
            behind, key=lambda own: ((own[1].protected, own[2].group) != focus, own[0].interval[1])
        )
        mark = ", which is under four-fifths" if group.below_four_fifths else ""
        lines.append(
            f"The model approves {group_name(compared.protected, group.group)} "
            f"{ratio_text(ratio.value)} times as often as {compared.reference}{mark}."
        )
    elif ratios:
        doubt = any(entry[0].interval[0] < FOUR_FIFTHS for entry in ratios)
        limit = " The rows are too few to rule out a ratio under four-fifths." if doubt else ""
        lines.append(f"The model approves no group clearly less often than its reference.{limit}")
    elif record.model.score is None:
        lines.append("The model could not be audited.")
    else:
        lines.append("No impact ratio could be measured at this cutoff.")
    if search and (best := alternatives.chosen(search)) and search.conclusion == "recommended":
        loss = -best.test.auc_change.value
        cost = f"for {loss:.3f} of AUC" if round(loss, 3) > 0 else "at no cost in AUC"
        before, after = (ratio_text(own.test.impact_ratio.value) for own in (search.baseline, best))
        named = (
            ""
            if behind and focus == (compared.protected, group.group)
            else f" for {group_name(search.protected, search.group)}"
        )
        lines.append(
            f"On held-out rows, an alternative lifts the ratio{named} from {before} to {after}, {cost}."
        )
    elif search:
        lines.append("No alternative that was tried is clearly better.")
    if record.problems and ratios:
        lines.append("This audit is incomplete: part of it was cut short or failed.")
    return lines
