"""``auditor export``."""

from typing import Annotated

import typer

from auditor.cli.streams import print_file, say
from auditor.files import check_outputs, write_file
from auditor.settings.links import related_files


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
