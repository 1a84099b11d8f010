"""Where a command's audit goes, and the status that it calls for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from auditor.cli.process import CUT_SHORT, GateFailed, print_file, say
from auditor.errors import InputError
from auditor.files import PathLike, check_outputs, require_new, write_file
from auditor.settings.links import related_files

if TYPE_CHECKING:
    from auditor.api.result import Audit
_NOTICES = 4
NO_VALUE = " "
"""The metavar of a switch. Without one, the help would suggest that it takes a value."""


def output_flag(flag: str, text: str, metavar: str = "FILE") -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Output")


Html = Annotated[str | None, output_flag("--html", "Write the report.")]
Csv = Annotated[str | None, output_flag("--csv", "Write the findings.")]
OutcomesCsv = Annotated[str | None, output_flag("--outcomes-csv", "Write outcomes by group.")]
Full = Annotated[bool, output_flag("--full", "Print everything, not one screen.", NO_VALUE)]
Starter = Annotated[
    str | None, output_flag("--write-decisions", "Write what is open as a new file, to fill in.", "FILE.toml")
]


@dataclass(frozen=True)
class Outputs:
    json: Annotated[str | None, output_flag("--json", "Save the audit; - prints it.")] = None
    html: Html = None
    csv: Csv = None
    outcomes_csv: OutcomesCsv = None
    full: Full = False
    starter: Starter = None
    config: str | None = None
    """The settings' file, which is an input that no output may replace."""

    def check(
        self, *inputs: str | None, options: Mapping[str, Any], also: Sequence[PathLike | None] = ()
    ) -> None:
        """Refuse what cannot work before the work starts. ``also`` are further files that will be written."""
        paths = (self.json, self.html, self.csv, self.outcomes_csv, self.starter)
        require_new(self.starter)
        if paths.count("-") > 1:
            raise InputError("Only one output can go to standard output (-).")
        related = related_files(options.get("related"))
        check_outputs([*also, *paths], (*inputs, self.config, *related, options.get("background")))

    def write(self, audit: "Audit") -> None:
        """The files first, so that a closed pipe loses none of them; then the summary."""
        from rich.console import Console

        from auditor.report.terminal import SCREEN, summary

        notices = [f"Notice: {notice}" for notice in audit.notices]
        if not self.full and len(notices) > _NOTICES + 1:
            notices[_NOTICES:] = [f"{len(notices) - _NOTICES:,} more notices: --full prints them."]
        for notice in notices:
            say(notice)
        renderers = [(self.json, audit.to_json), (self.csv, audit.to_csv), (self.html, audit.to_html)]
        renderers += [(self.outcomes_csv, audit.to_outcomes_csv), (self.starter, audit.to_decisions)]
        for path, render in sorted(renderers, key=lambda pair: pair[0] == "-"):
            if path == "-":
                print_file(render())
            elif path is not None:
                if path == self.starter:
                    require_new(path)
                write_file(path, render())
        console = Console(stderr="-" in dict(renderers))
        written = [f"Wrote {path}" for path in dict(renderers) if path not in (None, "-")]
        taken = sum(math.ceil(len(line) / console.width) for line in (*notices, *written))
        lines = SCREEN - min(taken, SCREEN // 4)
        console.print(summary(audit, full=self.full, lines=lines, has_report=self.html is not None))
        for line in written:
            say(line)

    def finish(self, audit: "Audit") -> None:
        """Write everything, then exit with the status that the audit calls for."""
        self.write(audit)
        if audit.problems:
            raise typer.Exit(CUT_SHORT)
        gate = audit.gate
        # check is a gate only when it is asked to be one.
        if gate is None or gate.passed or (audit.command == "check" and not gate.fail_on_proxy):
            return
        if gate.failed:
            raise GateFailed
        raise InputError(f"The gate cannot decide, since {gate.doubts[0]}")
