"""The commands that train models: train and toxicity."""

from typing import Annotated, Any, get_args

import typer

from auditor.cli.options import (
    BaselineOption,
    CsvOption,
    FailOption,
    FullOption,
    HtmlOption,
    JsonOption,
    TableArgument,
    with_settings,
)
from auditor.cli.outputs import Outputs
from auditor.cli.process import CUT_SHORT, progress_display, say
from auditor.errors import InputError
from auditor.files import check_outputs, make_folder
from auditor.settings import Settings
from auditor.settings.reading import FormatSettings
from auditor.settings.training import ProxySettings, TrainSettings

_ModelsOption = Annotated[
    str | None,
    typer.Option("--save-models", metavar="DIR", help="Save the trained models.", rich_help_panel="Output"),
]
_OutOption = Annotated[
    str | None,
    typer.Option(
        "--out", metavar="DIR", help="Write JSON and HTML for each identity.", rich_help_panel="Output"
    ),
]


@with_settings(TrainSettings, Settings)
def train(
    table: TableArgument,
    json: JsonOption = None,
    html: HtmlOption = None,
    csv: CsvOption = None,
    full: FullOption = False,
    save_models: _ModelsOption = None,
    fail_on_proxy: FailOption = False,
    baseline: BaselineOption = None,
    config: str | None = None,
    **options: Any,
) -> None:
    """Audit, then test whether a model leans on a proxy and whether IRM stops it."""
    outputs = Outputs(json, html, csv, full=full)
    inputs = (table, config, baseline, options.get("embedding"))
    from auditor.api import training
    from auditor.record.training import Method

    if save_models is not None:
        folder = make_folder(save_models)
        models = [folder / f"{method}.safetensors" for method in get_args(Method)]
        check_outputs([*models, json, html, csv], inputs)
    outputs.check(*inputs, options=options)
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


@with_settings(TrainSettings, Settings, without=_UNUSED)
def toxicity(table: TableArgument, out: _OutOption = None, config: str | None = None, **options: Any) -> None:
    """Compare ERM and IRM on Civil Comments, for each of four identities."""
    from rich.console import Console

    from auditor.api.training import experiments
    from auditor.report.terminal import summary
    from auditor.training.toxicity import IDENTITIES

    folder = None if out is None else make_folder(out)
    if folder is not None:
        check_outputs(
            [folder / f"{name}.{end}" for name in IDENTITIES for end in ("json", "html")], [table, config]
        )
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
