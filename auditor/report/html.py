"""The audit as one self-contained page, and as a compact view for notebooks."""

import base64
import hashlib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from auditor import wording
from auditor.language.literal import as_text
from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding
from auditor.report import answers, facts, sheets, trained, words
from auditor.report.masking import masked
from auditor.report.repeat import invocation
from auditor.table.table import RARE

LISTED = 500
"""Findings in the page. With DRAWN and the lengths of rule text, this bounds its size."""
DRAWN = 100
"""Findings whose columns' distributions are drawn."""


@dataclass(frozen=True)
class Entry:
    """A finding with its number, and the later ones that fire on nearly the same rows."""

    number: int
    finding: Finding
    twins: list["Entry"] = field(default_factory=list)


def to_html(record: AuditRecord) -> str:
    """The report: aggregates only, with rare text values masked."""
    from auditor.report.charts import draw  # Matplotlib is slow to import, and a notebook view needs none.

    record = masked(record)
    limits = words.thresholds(record)
    entries = _entries(record)
    script = _source("report.js")
    return _render(
        "report.html",
        record,
        limits=limits,
        charts=draw(record, limits),
        leading=[e for e in entries if e.finding.confirmed or record.command == "check"],
        doubtful=[e for e in entries if not e.finding.confirmed and record.command != "check"],
        invocation=invocation(record),
        style=Markup(_source("report.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def notebook_html(record: AuditRecord) -> str:
    """The answers and the leading findings. It has no style sheet, so the notebook keeps its own look."""
    return _render("notebook.html", masked(record))


def _entries(record: AuditRecord) -> list[Entry]:
    entries: list[Entry] = []
    homes: dict[int | None, Entry] = {}
    for at, finding in enumerate(record.findings[:LISTED]):
        entry, home = Entry(at + 1, finding), homes.get(finding.same_rows_as)
        if home and home.finding.confirmed == finding.confirmed:
            home.twins.append(entry)
        else:
            entries.append(home := entry)
        homes[at] = home
    return entries


def _render(template: str, record: AuditRecord, **context: Any) -> str:
    return _environment().get_template(template).render(record=record, **context)


def _source(name: str) -> str:
    return files("auditor.templates").joinpath(name).read_text(encoding="utf-8")


def _visible(value: object) -> object:
    return words.plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_source),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        answers=answers,
        facts=facts,
        sheets=sheets,
        trained=trained,
        words=words,
        LISTED=LISTED,
        DRAWN=DRAWN,
        RARE=RARE,
    )
    environment.filters.update(
        amount=wording.amount,
        counted=wording.counted,
        percent=wording.percent,
        series=wording.series,
        limit=words.limit,
        text=as_text,
        length_of=lambda share: f"{share * 100:.4g}%",
    )
    return environment
