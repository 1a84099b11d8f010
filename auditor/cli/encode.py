"""``auditor encode``."""

from typing import Annotated, Any

import typer

from auditor.cli.options import TableArgument, with_settings
from auditor.cli.progress import progress_display
from auditor.settings import Settings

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
    from auditor.report.escaping import plain

    with progress_display() as progress:
        tasks = logic.encode(table, out=out, progress=progress, **options)
    for task in {task.protected: task for task in tasks}.values():
        vote = f"{task.merged:,} merged by the vote, {task.dropped:,} dropped on a tie"
        print(plain(f"{task.protected}: {task.sampled:,} rows sampled, {vote}"))
    for task in tasks:
        print(plain(f"Wrote {task.folder}"))
    flag = "--functional-test (Popper 4 only)" if tasks[0].group is None else "--noisy"
    print(f"Run Popper on a folder with {flag}.")
