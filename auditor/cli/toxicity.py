"""``auditor toxicity``."""

from typing import Annotated, Any

import typer

from auditor.cli.options import TableArgument, with_settings
from auditor.cli.progress import progress_display
from auditor.cli.status import CUT_SHORT
from auditor.cli.streams import say
from auditor.errors import InputError
from auditor.files import check_outputs
from auditor.settings import Settings
from auditor.settings.reading import FormatSettings
from auditor.settings.training import ProxySettings, TrainSettings

_KEPT = {"label", "seed", "timeout", "jobs", *FormatSettings.declared()}
_UNUSED = {*Settings.declared(), *ProxySettings.declared(), "environments", "split_by"} - _KEPT
_OutOption = Annotated[
    str | None,
    typer.Option(
        "--out", metavar="DIR", help="Write JSON and HTML for each identity.", rich_help_panel="Output"
    ),
]


@with_settings(TrainSettings, Settings, without=_UNUSED)
def toxicity(table: TableArgument, out: _OutOption = None, config: str | None = None, **options: Any) -> None:
    """Compare ERM and IRM on Civil Comments, for each of four identities."""
    from rich.console import Console

    from auditor.api.toxicity import experiments
    from auditor.api.training import make_folder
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
