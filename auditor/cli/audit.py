"""The commands that audit a table or go back to a saved audit: audit, check, monitor and report."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from auditor.cli.options import (
    BaselineOption,
    CsvOption,
    DecisionsOption,
    FailOption,
    FullOption,
    HtmlOption,
    JsonOption,
    OutcomesCsvOption,
    StarterOption,
    TableArgument,
    with_settings,
)
from auditor.cli.outputs import Outputs
from auditor.cli.process import progress_display
from auditor.errors import InputError
from auditor.settings import LogicSettings, Settings
from auditor.settings.gate import AuditSettings, Dropped, GateSettings, Limits, SignedModel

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
_SavedArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="AUDIT.json...", help="An audit saved with --json; or several, oldest first, for their trend."
    ),
]


@with_settings(AuditSettings)
def audit(
    table: TableArgument,
    json: JsonOption = None,
    html: HtmlOption = None,
    csv: CsvOption = None,
    outcomes_csv: OutcomesCsvOption = None,
    full: FullOption = False,
    fail_on_proxy: FailOption = False,
    baseline: BaselineOption = None,
    decisions: DecisionsOption = None,
    starter: StarterOption = None,
    config: str | None = None,
    **options: Any,
) -> None:
    """Find the columns that reveal protected groups, and say what to drop."""
    outputs = Outputs(json, html, csv, outcomes_csv, full=full, starter=starter)
    outputs.check(table, decisions, config, baseline, options=options)
    from auditor.api import auditing

    with progress_display() as progress:
        result = auditing.audit(
            table,
            fail_on_proxy=fail_on_proxy,
            baseline=baseline,
            decisions=decisions,
            progress=progress,
            **options,
        )
    outputs.finish(result)


_ONLY_FOR_A_SEARCH = (
    *("engine", "max_columns", "sweep", "seed", "leakage", "keep", "cost"),
    *(name for name in LogicSettings.declared() if name not in ("verify", "background")),
)


@with_settings(Settings, Dropped, without=_ONLY_FOR_A_SEARCH)
def check(
    table: TableArgument,
    rule: Annotated[
        list[str] | None,
        typer.Option("--rule", metavar="RULE...", help="As in 'age > 30 and job = nurse -> sex = F'."),
    ] = None,
    audit: Annotated[
        str | None, typer.Option("--audit", metavar="AUDIT.json", help="Test this audit's findings again.")
    ] = None,
    json: JsonOption = None,
    html: HtmlOption = None,
    csv: CsvOption = None,
    full: FullOption = False,
    fail_on_proxy: FailOption = False,
    decisions: DecisionsOption = None,
    starter: StarterOption = None,
    config: str | None = None,
    **options: Any,
) -> None:
    """Count given rules, or a saved audit's, on every row of a table."""
    outputs = Outputs(json, html, csv, full=full, starter=starter)
    outputs.check(table, decisions, audit, config, options=options)
    from auditor.api import auditing

    with progress_display() as progress:
        result = auditing.check(
            table,
            rule or (),
            audit=audit,
            fail_on_proxy=fail_on_proxy,
            decisions=decisions,
            progress=progress,
            **options,
        )
    outputs.finish(result)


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
