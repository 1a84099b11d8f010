"""That one person fills many rows, where the audit found this out by itself."""

from auditor.report.blocks import code, paragraph
from auditor.report.context import Context
from auditor.report.figures import multiple
from auditor.report.view import Section, answer


def section(context: Context) -> Section | None:
    repeats = context.record.repeats
    if repeats is None:
        return None
    rows = multiple(repeats.rows_each, [])
    if repeats.column is None:
        sign = f"Rows look copied: even an unusual row stands about {rows} times."
    else:
        sign = f"{repeats.column} looks like a person's id: about {rows} rows share each value and a group."
    if not context.settings.no_id:
        line = paragraph(f"{sign} Such rows count as one person; ", code("--no-id"), " turns that off.")
    else:
        line = paragraph(f"{sign} This audit took each for new evidence, so its findings may be noise.")
    question = answer("repeats", "Is each row a different person?", [line], warning=True)
    return Section("repeats", "Repeated people", answers=[question])
