"""The commands that write logic programs: encode and export."""

from typing import Annotated, Any

import typer

from auditor.cli.options import TableArgument, with_settings
from auditor.cli.process import print_file, progress_display, say
from auditor.files import check_outputs, write_file
from auditor.settings import Settings
from auditor.settings.links import related_files
from auditor.wording import plain

_UNUSED = "engine plain sweep leakage keep cost runs popper_python verify positive alpha"
_UNUSED += " reference approval_rate cutoff"


@with_settings(Settings, without=_UNUSED.split())
def encode(
    table: TableArgument,
    out: Annotated[str, typer.Option("--out", metavar="DIR", help="Several tasks get a subfolder each.")],
    **options: Any,
) -> None:
    """Write a sample of the table as tasks for Popper: bias.pl, bk.pl and exs.pl."""
    from auditor.api import logic

    with progress_display() as progress:
        tasks = logic.encode(table, out=out, progress=progress, **options)
    for task in {task.protected: task for task in tasks}.values():
        vote = f"{task.merged:,} merged by the vote, {task.dropped:,} dropped on a tie"
        print(plain(f"{task.protected}: {task.sampled:,} rows sampled, {vote}"))
    for task in tasks:
        print(plain(f"Wrote {task.folder}"))
    flag = "--functional-test (Popper 4 only)" if tasks[0].group is None else "--noisy"
    print(f"Run Popper on a folder with {flag}.")


def export(
    saved: Annotated[str, typer.Argument(metavar="AUDIT.json", help="An audit saved with --json.")],
    out: Annotated[str, typer.Option(metavar="FILE.pl", help="The program; - prints it.")] = "-",
    table: Annotated[
        str | None,
        typer.Option("--table", metavar="TABLE", help="Add the cells that the rules read, as facts."),
    ] = None,
    background: Annotated[
        str | None, typer.Option(metavar="FILE.pl", help="Run this code on --table, as the audit did.")
    ] = None,
    related: Annotated[
        list[str] | None, typer.Option(metavar="NAME=TABLE...", help="The tables that hang on --table.")
    ] = None,
) -> None:
    """Write the findings of a saved audit as a Prolog program."""
    check_outputs([out], [saved, table, background, *related_files(related)])
    from auditor.api.logic import to_prolog

    text = to_prolog(saved, table, background=background, related=related)
    if out == "-":
        print_file(text)
    else:
        write_file(out, text)
        say(f"Wrote {out}")
