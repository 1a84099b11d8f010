"""Where a reviewer signs the printed page, and exactly what is signed."""

from collections.abc import Iterator

from auditor.record.audit import AuditRecord
from auditor.report.blocks import Box, Definitions, Paragraph, Span, bold, code, paragraph
from auditor.report.changes import verdict
from auditor.report.context import Context
from auditor.report.view import Section
from auditor.wording import counted

_FIELDS = ("Prepared by", "Signature", "Date", "Reviewed by", "Signature", "Date")


def section(context: Context) -> Section:
    record = context.record
    parts: list[str | Span] = ["I have read this audit, including its limits. "]
    if record.problems:
        parts.append(bold("The audit is incomplete."))
    elif not context.is_check and not record.complete:
        parts.append(bold("Its search was not complete."))
    gate = verdict(record.gate, context.is_check) if record.gate else "None was asked for."
    signed = [(Span(term), said) for term, said in (*_inputs(record), ("Gate", paragraph(gate)))]
    fields = [paragraph("Decision and conditions", look="wide"), *map(paragraph, _FIELDS)]
    blocks = [paragraph(*parts), Definitions(signed), paragraph(look="warning filtered")]
    return Section("sign-off", "Sign-off", [*blocks, Box(fields, "signatures")], summary=[])


def _inputs(record: AuditRecord) -> Iterator[tuple[str, Paragraph]]:
    source, model, decisions = record.source, record.model, record.decisions
    yield "Table", _hashed(f"{source.name or 'A data frame'}, {counted(record.rows, 'row')}", source.sha256)
    for name, sha256 in {link.tables[1]: link.sha256 for link in record.links}.items():
        yield "Related table", _hashed(name, sha256)
    if model:
        yield "Model", _hashed(record.settings.get("estimator") or model.name, model.sha256)
    if baseline := record.gate and record.gate.baseline:
        yield "Baseline", _hashed(f"The audit of {baseline.name or 'a data frame'}", baseline.audit_sha256)
    if decisions:
        still_open = counted(len(decisions.open), "finding")
        yield "Decisions", _hashed(f"{decisions.name}, with {still_open} open", decisions.sha256)


def _hashed(name: str, sha256: str | None) -> Paragraph:
    return paragraph(f"{name}; SHA-256 ", code(sha256)) if sha256 else paragraph(f"{name}; no file to hash")
