"""``auditor train``."""

from typing import Annotated, Any, get_args

import typer

from auditor.cli.common import Outputs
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
from auditor.cli.progress import progress_display
from auditor.cli.streams import say
from auditor.files import check_outputs
from auditor.settings import Settings
from auditor.settings.training import TrainSettings

_ModelsOption = Annotated[
    str | None,
    typer.Option("--save-models", metavar="DIR", help="Save the trained models.", rich_help_panel="Output"),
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
        folder = training.make_folder(save_models)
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
