"""The warning that rows do not seem to be independent."""

import shlex

from auditor.report.blocks import Span, bold, code, paragraph
from auditor.report.context import Context
from auditor.report.figures import multiple
from auditor.report.view import Section, answer


def section(context: Context) -> Section | None:
    repeats = context.record.repeats
    if repeats is None:
        return None
    rows = multiple(repeats.rows_each, [])
    advice: list[str | Span]
    if repeats.column is None:
        sign = f"Rows look copied: even an unusual row stands about {rows} times."
        advice = ["Remove the copies, or name a column that says whose row it is with ", code("--id"), "."]
    else:
        sign = (
            f"{repeats.column} looks like a person's id: about {rows} rows share each value, and with it "
            "their group."
        )
        advice = ["If it is one, pass ", code(f"--id {shlex.quote(repeats.column)}"), "."]
    harm = "Each repeat counts as new evidence, so confirmed findings and leakage may be noise."
    line = paragraph(bold("It seems not."), f" {sign} {harm} ", *advice)
    question = answer("repeats", "Is each row a different person?", [line], warning=True)
    return Section("repeats", "Repeated people", answers=[question])
