"""The audit as one self-contained page, and as a compact view for notebooks."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from auditor.record.audit import AuditRecord
from auditor.record.masking import masked
from auditor.report.build import build_view
from auditor.wording import amount, percent, plain, series


def to_html(record: AuditRecord) -> str:
    """The report: aggregates only, with rare text values masked."""
    return _render("report.html", record)


def notebook_html(record: AuditRecord) -> str:
    """The answers and the leading findings. It has no style sheet, so the notebook keeps its own look."""
    return _render("notebook.html", record)


def _render(template: str, record: AuditRecord) -> str:
    return _environment().get_template(template).render(view=build_view(masked(record)))


def _source(name: str) -> str:
    return files("auditor.templates").joinpath(name).read_text(encoding="utf-8")


def _visible(value: object) -> object:
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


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
    script = _source("report.js")
    environment.globals.update(
        style=Markup(_source("report.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    environment.filters.update(
        amount=amount,
        percent=percent,
        series=series,
        css_length=lambda share: f"{share * 100:.4g}%",
        has_long_word=lambda cell: re.search(r"\S{27}", str(cell)),
    )
    return environment
