"""``auditor monitor``."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from auditor.cli.common import Outputs
from auditor.cli.options import (
    CsvOption,
    DecisionsOption,
    FullOption,
    HtmlOption,
    JsonOption,
    StarterOption,
    TableArgument,
    with_settings,
)
from auditor.cli.progress import progress_display
from auditor.errors import InputError
from auditor.settings import Settings
from auditor.settings.gate import GateSettings, Limits, SignedModel

_BaselineOption = Annotated[
    str | None,
    typer.Option("--baseline", metavar="AUDIT.json", help="The signed audit, which supplies the settings."),
]
_HistoryOption = Annotated[
    list[str] | None,
    typer.Option(
        "--history", metavar="AUDIT.json...", help="An audit made since, for the trend; oldest first."
    ),
]


@with_settings(GateSettings, SignedModel, Settings)
def monitor(
    table: TableArgument,
    baseline: _BaselineOption = None,
    history: _HistoryOption = None,
    json: JsonOption = None,
    html: HtmlOption = None,
    csv: CsvOption = None,
    full: FullOption = False,
    decisions: DecisionsOption = None,
    starter: StarterOption = None,
    config: str | None = None,
    **options: Any,
) -> None:
    """Exit with 1 if a table is worse than a signed audit, by more than sampling explains."""
    estimator = options.get("estimator")
    if baseline is None and (history or estimator or not options.keys() & Limits.declared().keys()):
        raise InputError("Name the signed audit with --baseline. 'auditor audit ... --json FILE' writes one.")
    outputs = Outputs(json, html, csv, full=full, starter=starter)
    outputs.check(table, decisions, config, baseline, estimator, *(history or ()), options=options)
    from auditor.api import auditing, monitoring

    # What a model prints must not end up in an output on standard output.
    with progress_display() as progress, redirect_stdout(sys.stderr):
        if baseline is None:
            options.pop("max_rows", None)
            result = auditing.audit(table, decisions=decisions, progress=progress, **options)
        else:
            result = monitoring.monitor(
                table, baseline, history=history or (), decisions=decisions, progress=progress, **options
            )
    outputs.finish(result)
