"""``auditor report``."""

from typing import Annotated

import typer

from auditor.cli.common import Outputs
from auditor.cli.options import CsvOption, HtmlOption


def report(
    saved: Annotated[str, typer.Argument(metavar="AUDIT.json", help="An audit saved with --json.")],
    html: HtmlOption = None,
    csv: CsvOption = None,
) -> None:
    """Show a saved audit, and write its report or its findings."""
    outputs = Outputs(html=html, csv=csv)
    outputs.check(saved)
    from auditor.api.auditing import load

    outputs.write(load(saved))
