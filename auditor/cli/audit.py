"""The commands that make an audit, and the one that shows a saved one."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any, get_args

import typer

from auditor.cli.options import TableArgument, with_settings
from auditor.cli.outputs import NO_VALUE, Csv, Full, Html, OutcomesCsv, Outputs, Starter, output_flag
from auditor.cli.process import CUT_SHORT, progress_display, say
from auditor.errors import InputError
from auditor.files import make_folder
from auditor.settings import LogicSettings, Settings
from auditor.settings.gate import AuditSettings, Dropped, GateSettings, Limits, SignedModel
from auditor.settings.model import ModelAuditSettings
from auditor.settings.reading import FormatSettings
from auditor.settings.training import ProxySettings, TrainSettings

_FailOption = Annotated[
    bool,
    output_flag("--fail-on-proxy", "Exit with 1 on a confirmed finding that is not justified.", NO_VALUE),
]
_BaselineOption = Annotated[
    str | None, output_flag("--baseline", "Fail only on findings that it lacks.", "AUDIT.json")
]
_DecisionsOption = Annotated[
    str | None, typer.Option(metavar="FILE.toml", help="What you decided to keep, drop or watch, and why.")
]
_SaveOption = Annotated[str | None, output_flag("--save-model", "Save the recommended model by joblib.")]
_CandidateOption = Annotated[
    str | None, output_flag("--candidate", "Save this alternative, by its number or name.", "NO")
]
_ModelsOption = Annotated[str | None, output_flag("--save-models", "Save the trained models.", "DIR")]
_OutOption = Annotated[str | None, output_flag("--out", "Write JSON and HTML for each identity.", "DIR")]
_SignedOption = Annotated[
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
    outputs: Outputs,
    fail_on_proxy: _FailOption = False,
    baseline: _BaselineOption = None,
    decisions: _DecisionsOption = None,
    **options: Any,
) -> None:
    """Say who is behind, which rules carry the gap, and which are proxies."""
    outputs.check(table, decisions, baseline, options=options)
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


@with_settings(Settings, Dropped, without=(*_ONLY_FOR_A_SEARCH, "outcomes_csv"))
def check(
    table: TableArgument,
    outputs: Outputs,
    rule: Annotated[
        list[str] | None,
        typer.Option("--rule", metavar="RULE...", help="As in 'age > 30 and job = nurse -> sex = F'."),
    ] = None,
    audit: Annotated[
        str | None, typer.Option("--audit", metavar="AUDIT.json", help="Test this audit's findings again.")
    ] = None,
    fail_on_proxy: _FailOption = False,
    decisions: _DecisionsOption = None,
    **options: Any,
) -> None:
    """Count given rules, or a saved audit's, on every row of a table."""
    outputs.check(table, decisions, audit, options=options)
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


@with_settings(GateSettings, SignedModel, Settings, without=["outcomes_csv"])
def monitor(
    table: TableArgument,
    outputs: Outputs,
    baseline: _SignedOption = None,
    history: _HistoryOption = None,
    decisions: _DecisionsOption = None,
    **options: Any,
) -> None:
    """Exit with 1 if a table is worse than a signed audit, by more than sampling explains."""
    estimator = options.get("estimator")
    if baseline is None and (history or estimator or not options.keys() & Limits.declared().keys()):
        raise InputError("Name the signed audit with --baseline. 'auditor audit ... --json FILE' writes one.")
    outputs.check(table, decisions, baseline, estimator, *(history or ()), options=options)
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


@with_settings(ModelAuditSettings, without=("leakage", "cost"))
def model(
    table: TableArgument,
    outputs: Outputs,
    save_model: _SaveOption = None,
    candidate: _CandidateOption = None,
    fail_on_proxy: _FailOption = False,
    decisions: _DecisionsOption = None,
    **options: Any,
) -> None:
    """Audit a model, and look for one as good that is less uneven."""
    files = list(filter(None, [options.get("estimator"), *(options.get("challenger") or ())]))
    if candidate is not None and save_model is None:
        raise InputError("--candidate says what --save-model writes. Give that too.")
    if save_model == "-":
        raise InputError("--save-model needs the name of a file.")
    outputs.check(table, decisions, *files, options=options, also=[save_model])
    from auditor.api.model import audit_model

    for file in files:
        say(f"Loading {file}, which runs the code in it.")
    # What a model prints must not end up in an output on standard output.
    with progress_display() as progress, redirect_stdout(sys.stderr):
        result = audit_model(
            table, fail_on_proxy=fail_on_proxy, decisions=decisions, progress=progress, **options
        )
    if save_model is not None and candidate is None and result.recommended is None:
        say(f"No model is recommended, so {save_model} was not written. --candidate saves any other.")
    elif save_model is not None:
        try:
            result = result.save_model(save_model, candidate)
        except InputError:
            outputs.write(result)
            raise
        say(f"Wrote {save_model}")
    outputs.finish(result)


@with_settings(TrainSettings, Settings, without=("outcomes_csv", "starter"))
def train(
    table: TableArgument,
    outputs: Outputs,
    save_models: _ModelsOption = None,
    fail_on_proxy: _FailOption = False,
    baseline: _BaselineOption = None,
    **options: Any,
) -> None:
    """Audit, then test whether a model leans on a proxy and whether IRM stops it."""
    from auditor.api import training
    from auditor.record.training import Method

    folder = None if save_models is None else make_folder(save_models)
    models = [folder / f"{method}.safetensors" for method in get_args(Method)] if folder else []
    outputs.check(table, baseline, options.get("embedding"), options=options, also=models)
    with progress_display() as progress:
        result = training.train(
            table, fail_on_proxy=fail_on_proxy, baseline=baseline, progress=progress, **options
        )
    if save_models is not None and result.models:
        result.save_models(save_models)
        say(f"Wrote {len(result.models)} models to {save_models}")
    outputs.finish(result)


_KEPT = {"label", "seed", "timeout", "jobs", *FormatSettings.declared()}
_UNUSED = {*Settings.declared(), *ProxySettings.declared(), "environments", "split_by"} - _KEPT


@with_settings(
    TrainSettings, Settings, without={*_UNUSED, "json", "html", "csv", "outcomes_csv", "full", "starter"}
)
def toxicity(table: TableArgument, outputs: Outputs, out: _OutOption = None, **options: Any) -> None:
    """Compare ERM and IRM on Civil Comments, for each of four identities."""
    from rich.console import Console

    from auditor.api.training import experiments
    from auditor.report.terminal import summary
    from auditor.training.toxicity import IDENTITIES

    folder = None if out is None else make_folder(out)
    if folder is not None:
        files = [folder / f"{name}.{end}" for name in IDENTITIES for end in ("json", "html")]
        outputs.check(table, options=options, also=files)
    results = {}
    with progress_display() as progress:
        for identity, result in experiments(table, progress, **options):
            if isinstance(result, InputError):
                say(f"Notice: {identity} is left out. {result}")
                continue
            results[identity] = result
            if folder is not None:
                result.to_json(folder / f"{identity}.json")
                result.to_html(folder / f"{identity}.html")
    if not results:
        raise InputError("No identity has enough comments. Use a larger file.")
    console = Console()
    for identity, result in results.items():
        console.rule(identity)
        console.print(summary(result, has_report=folder is not None))
    if folder is not None:
        say(f"Wrote JSON and HTML for {len(results)} identities to {out}")
    if any(result.problems for result in results.values()):
        raise typer.Exit(CUT_SHORT)


def report(
    saved: _SavedArgument,
    html: Html = None,
    csv: Csv = None,
    outcomes_csv: OutcomesCsv = None,
    full: Full = False,
    starter: Starter = None,
) -> None:
    """Show a saved audit, and write its report or its findings."""
    outputs = Outputs(html=html, csv=csv, outcomes_csv=outcomes_csv, full=full, starter=starter)
    outputs.check(*saved, options={})
    from auditor.api.monitoring import named
    from auditor.api.result import Audit
    from auditor.gate.trend import trend_of

    audits = [named(path) for path in saved]
    last = audits[-1][1]
    outputs.write(Audit.of(last, trend=trend_of(audits) if len(audits) > 1 else last.trend))
