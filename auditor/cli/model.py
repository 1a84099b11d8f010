"""``auditor model``."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from auditor.cli.options import (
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
from auditor.cli.process import progress_display, say
from auditor.errors import InputError
from auditor.files import check_outputs
from auditor.settings.model import ModelAuditSettings

_SaveOption = Annotated[
    str | None,
    typer.Option(
        "--save-model", metavar="FILE", help="Save the recommended model by joblib.", rich_help_panel="Output"
    ),
]
_CandidateOption = Annotated[
    str | None,
    typer.Option(
        metavar="NO", help="Save this alternative, by its number or name.", rich_help_panel="Output"
    ),
]


@with_settings(ModelAuditSettings, without=("leakage", "cost"))
def model(
    table: TableArgument,
    json: JsonOption = None,
    html: HtmlOption = None,
    csv: CsvOption = None,
    outcomes_csv: OutcomesCsvOption = None,
    full: FullOption = False,
    save_model: _SaveOption = None,
    candidate: _CandidateOption = None,
    fail_on_proxy: FailOption = False,
    decisions: DecisionsOption = None,
    starter: StarterOption = None,
    config: str | None = None,
    **options: Any,
) -> None:
    """Audit a model, and look for one as good that is less uneven."""
    outputs = Outputs(json, html, csv, outcomes_csv, full=full, starter=starter)
    files = list(filter(None, [options.get("estimator"), *(options.get("challenger") or ())]))
    inputs = (table, config, decisions, *files)
    if candidate is not None and save_model is None:
        raise InputError("--candidate says what --save-model writes. Give that too.")
    if save_model == "-":
        raise InputError("--save-model needs the name of a file.")
    check_outputs([save_model, json, html, csv, outcomes_csv, starter], inputs)
    outputs.check(*inputs, options=options)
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
