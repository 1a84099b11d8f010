"""Where a reviewer signs the printed page."""

from auditor.report.blocks import Box, Span, bold, code, paragraph
from auditor.report.context import Context
from auditor.report.view import Section
from auditor.wording import counted

_FIELDS = ("Prepared by", "Signature", "Date", "Reviewed by", "Signature", "Date")


def section(context: Context) -> Section:
    record, source = context.record, context.record.source
    parts: list[str | Span] = [
        f"I have read this audit of {source.name or 'a data frame'} ({counted(record.rows, 'row')}"
    ]
    if source.sha256:
        parts += [", hash beginning ", code(source.sha256[:12])]
    parts.append("), including its limits. ")
    if record.problems:
        parts.append(bold("The audit is incomplete."))
    elif not context.is_check and not record.complete:
        parts.append(bold("Its search was not complete."))
    fields = [paragraph("Decision and conditions", look="wide"), *map(paragraph, _FIELDS)]
    return Section(
        "sign-off",
        "Sign-off",
        [paragraph(*parts), paragraph(look="warning filtered"), Box(fields, "signatures")],
        summary=[],
    )
