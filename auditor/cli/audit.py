"""``auditor audit``."""

from typing import Any

from auditor.cli.common import Outputs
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
from auditor.cli.progress import progress_display
from auditor.settings.gate import AuditSettings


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
