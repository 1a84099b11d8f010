"""The ``auditor`` command. Each command imports what is heavy only when it runs."""

import atexit
import gc
import sys
import time
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from auditor.cli.audit import audit, check, model, monitor, report, toxicity, train
from auditor.cli.doctor import doctor
from auditor.cli.inspect import inspect
from auditor.cli.logic import encode, export
from auditor.cli.process import exit_status, guarded_streams
from auditor.errors import without_passwords
from auditor.runtime import COMMAND_STARTED
from auditor.version import __version__

COMMANDS = (audit, model, monitor, check, train, inspect, report, encode, export, toxicity, doctor)

_MOST_USED = {
    "audit": "protected label prediction positive control ignore id html json decisions write-decisions "
    "fail-on-proxy",
    "model": "protected label estimator score positive approval-rate ignore html json save-model decisions "
    "fail-on-proxy",
    "monitor": "baseline estimator decisions dropped history min-impact-ratio max-leakage html json full",
    "check": "rule audit label id weight bands html json decisions fail-on-proxy",
    "train": "protected label positive ignore id proxy environments model seeds html json save-models",
    "inspect": "separator header-row sheet encoding decimal date-order missing categorical numeric related",
    "encode": "protected out label ignore max-columns seed",
    "toxicity": "out embedding seeds steps device",
}
"""For each command with many options, those that its help begins with."""


class _Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        first = [f"--{flag}" for flag in _MOST_USED.get(self.name or "", "").split()]
        self.params.sort(key=lambda one: first.index(one.opts[0]) if one.opts[0] in first else len(first))
        for option in self.get_params(ctx):
            if first and isinstance(option, TyperOption):
                panel = option.rich_help_panel or "Other options"
                option.rich_help_panel = "Most used" if option.opts[0] in first else panel
        super().format_help(ctx, formatter)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            # A usage error quotes the argument. Its class is Click's or Typer's own, by the version.
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = without_passwords(message)
            raise


app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in COMMANDS:
    app.command(cls=_Command)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"proxy-auditor {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find the columns that stand in for protected attributes, as rules checked on every row."""


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # The process is ours. Imports make a million lasting objects, and searching those for garbage again
        # and again, and once more at the exit, would take a fifth of a short command.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    started = COMMAND_STARTED.set(time.monotonic())
    try:
        with guarded_streams():
            sys.exit(exit_status(lambda: app(arguments, prog_name="auditor")))
    finally:
        COMMAND_STARTED.reset(started)
