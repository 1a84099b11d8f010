"""``auditor report``."""

from typing import Annotated

import typer

from auditor.cli.common import Outputs
from auditor.cli.options import CsvOption, FullOption, HtmlOption, OutcomesCsvOption, StarterOption

_SavedArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="AUDIT.json...", help="An audit saved with --json; or several, oldest first, for their trend."
    ),
]


def report(
    saved: _SavedArgument,
    html: HtmlOption = None,
    csv: CsvOption = None,
    outcomes_csv: OutcomesCsvOption = None,
    full: FullOption = False,
    starter: StarterOption = None,
) -> None:
    """Show a saved audit, and write its report or its findings."""
    outputs = Outputs(html=html, csv=csv, outcomes_csv=outcomes_csv, full=full, starter=starter)
    outputs.check(*saved)
    from auditor.api.monitoring import named
    from auditor.api.result import Audit
    from auditor.gate.trend import trend_of

    audits = [named(path) for path in saved]
    last = audits[-1][1]
    outputs.write(Audit.of(last, trend=trend_of(audits) if len(audits) > 1 else last.trend))
