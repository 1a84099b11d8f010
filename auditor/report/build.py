"""From an audit's record to its view."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from auditor.record.audit import AuditRecord
from auditor.report.card import Card
from auditor.report.changes import verdict
from auditor.report.context import Context
from auditor.report.gaps import waterfalls
from auditor.report.groups import group_table
from auditor.report.headline import headline, scope, with_doubts
from auditor.report.model_view import about_the_model
from auditor.report.names import in_reading_order
from auditor.report.sections import (
    chances,
    columns,
    decisions,
    findings,
    gate,
    leakage,
    links,
    method,
    outcomes,
    overview,
    remedy,
    repeats,
    scorecards,
    sign_off,
    sweep,
    training,
    trend,
)
from auditor.report.steps import steps
from auditor.report.view import Section, View, answer
from auditor.wording import amount

SECTIONS: list[Callable[[Context], Section | None]] = [
    gate.section,
    repeats.section,
    decisions.section,
    trend.section,
    overview.section,
    training.section,
    findings.section,
    remedy.section,
    leakage.section,
    scorecards.section,
    links.section,
    outcomes.section,
    chances.section,
    sweep.section,
    method.section,
    columns.section,
    sign_off.section,
]
"""In the order of the page and of the answers. Each gives None for an audit to which it does not apply."""
_TITLES = {"monitor": "Monitoring", "model": "Model audit", "train": "Training audit"}


def build_view(record: AuditRecord) -> View:
    """The view shows what the record holds. For an output that may leave the team, mask the record first."""
    context = Context(in_reading_order(record))
    sections = [section for build in SECTIONS if (section := build(context))]
    answers = [one for section in sections for one in section.answers]
    answers.append(answer("method", "How should the figures be read?", _caveats(context)))
    set_aside = {column.reading.name for column in record.columns if column.role == "set aside"}
    source = record.source.name
    kind = _TITLES.get(record.command, "Proxy audit")
    view = View(
        title=f"{kind} of {source}" if source else kind,
        source=source,
        scope=scope(context),
        headline=headline(context),
        gaps=waterfalls(context),
        groups=group_table(context) if (context.was_searched or record.chances) and record.groups else None,
        notes=list(columns.not_covered(context)),
        steps=list(steps(context)),
        answers=[one for one in answers if one.lines],
        sections=sections,
        checked=[Card(f, context, n) for n, f in enumerate(record.findings, 1)] if context.is_check else None,
        notices=[notice.text for notice in record.notices if notice.column not in set_aside],
        notice_count=len(record.notices),
    )
    if record.command == "monitor":
        view = _about_the_change(view)
    elif record.model:
        decided = [one for one in view.leading if one.section == "decisions"]
        view = about_the_model(view, context)
        said = f"{verdict(record.gate, is_check=False)} " if record.gate else ""
        view = replace(view, headline=said + view.headline, answers=[*view.answers, *decided])
    return with_doubts(view, record)


def _about_the_change(view: View) -> View:
    """The question is what changed. The rest of the audit follows as evidence."""
    answers = [replace(one, leads=one.section in ("gate", "decisions")) for one in view.answers]
    changes = [section for section in view.sections if section.id in ("gate", "trend")]
    now = Section("now", "The table now", list(filter(None, [view.gaps, view.groups])), short_title="Now")
    sections = [*changes, now, *(section for section in view.sections if section not in changes)]
    return replace(view, gaps=None, groups=None, answers=answers, sections=sections)


def _caveats(context: Context) -> Iterator[str]:
    if context.thresholds.paper:
        yield "Chance was not tested: --paper judges by recall, precision and coverage alone."
    elif person := context.settings.id:
        yield f"Chance is judged by person ({person}), although the counts are of rows."
    if weight := context.settings.weight:
        yield f"Counts are sums of the weights in {weight}, over {amount(context.record.rows)} rows."
    if context.record.judged_by == "gain":
        yield "The verdicts are those saved in format 1, which rest on gain and lift, not on strength."
    if context.record.verified:
        yield "SWI-Prolog recounted every finding from its clause and agreed."
