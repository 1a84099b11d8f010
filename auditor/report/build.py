"""From an audit's record to its view."""

from collections.abc import Callable
from dataclasses import replace

from auditor.record.audit import AuditRecord
from auditor.report.card import Card
from auditor.report.context import Context
from auditor.report.gaps import waterfalls
from auditor.report.groups import group_table
from auditor.report.headline import further_doubts, headline, scope
from auditor.report.names import in_reading_order
from auditor.report.sections import (
    alternatives,
    chances,
    columns,
    decisions,
    findings,
    gate,
    leakage,
    links,
    method,
    model,
    outcomes,
    overview,
    remedy,
    sweep,
    training,
    trend,
)
from auditor.report.steps import steps
from auditor.report.view import Section, View

SECTIONS: list[Callable[[Context], Section | None]] = [
    gate.section,
    decisions.section,
    trend.section,
    training.section,
    overview.section,
    findings.section,
    remedy.section,
    leakage.section,
    leakage.scorecards,
    links.section,
    outcomes.section,
    chances.section,
    model.section,
    alternatives.section,
    model.what_was_audited,
    sweep.section,
    method.section,
    columns.section,
    method.sign_off,
]
"""In the order of the page and of the answers. Each gives None for an audit to which it does not apply."""
_TITLES = {"monitor": "Monitoring", "model": "Model audit", "train": "Training audit"}
_FIRST = {"monitor": ("gate", "trend", "now"), "model": ("outcomes", "gap", "alternatives")}
"""The sections that answer a command's own question. The rest of the audit follows as evidence."""


def build_view(record: AuditRecord) -> View:
    """The view shows what the record holds. For an output that may leave the team, mask the record first."""
    context = Context(in_reading_order(record))
    sections = [section for build in SECTIONS if (section := build(context))]
    answers = [further_doubts(record), *(one for section in sections for one in section.answers)]
    gaps = waterfalls(context)
    groups = group_table(context) if (context.was_searched or record.chances) and record.groups else None
    if record.command == "monitor":
        answers = [replace(one, leads=one.section in ("gate", "decisions")) for one in answers]
        sections.append(
            Section("now", "The table now", list(filter(None, [gaps, groups])), short_title="Now")
        )
        gaps = groups = None
    set_aside = {column.reading.name for column in record.columns if column.role == "set aside"}
    return View(
        kind=_TITLES.get(record.command, "Proxy audit"),
        source=record.source.name,
        scope=scope(context),
        headline=headline(context),
        gaps=gaps,
        groups=groups,
        notes=list(columns.not_covered(context)),
        steps=list(steps(context)),
        answers=[one for one in answers if one.lines],
        sections=sorted(sections, key=lambda section: section.id not in _FIRST.get(record.command, ())),
        checked=[Card(f, context, n) for n, f in enumerate(record.findings, 1)] if context.is_check else None,
        notices=[notice.text for notice in record.notices if notice.column not in set_aside],
        notice_count=len(record.notices),
    )
