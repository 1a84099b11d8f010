"""``auditor check``."""

from typing import Annotated, Any

import typer

from auditor.cli.common import Outputs
from auditor.cli.options import (
    CsvOption,
    DecisionsOption,
    FailOption,
    FullOption,
    HtmlOption,
    JsonOption,
    StarterOption,
    TableArgument,
    with_settings,
)
from auditor.cli.progress import progress_display
from auditor.settings import LogicSettings, Settings
from auditor.settings.gate import Dropped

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
