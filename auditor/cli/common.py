"""What the commands share: where an audit goes, and the status that it calls for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import typer

from auditor.cli.status import CUT_SHORT, GateFailed
from auditor.cli.streams import print_file, say
from auditor.errors import InputError
from auditor.files import check_outputs, write_file
from auditor.settings.links import related_files
from auditor.wording import series

if TYPE_CHECKING:
    from auditor.api.result import Audit

_NOTICES = 4


@dataclass(frozen=True)
class Outputs:
    """Where a command's audit goes, and what makes it fail."""

    json: str | None = None
    html: str | None = None
    csv: str | None = None
    fail_on_proxy: bool = False
    baseline: str | None = None
    full: bool = False

    def check(self, *inputs: str | None, options: Mapping[str, Any] | None = None) -> None:
        """Refuse what cannot work before the work starts. ``options`` are the settings that the user gave."""
        paths = (self.json, self.html, self.csv)
        if paths.count("-") > 1:
            raise InputError("Only one output can go to standard output (-).")
        given = options or {}
        related = related_files(given["related"]) if given.get("related") else []
        check_outputs(paths, (*inputs, *related, self.baseline, given.get("background")))
        if self.baseline is not None:
            from auditor.api.auditing import load
            from auditor.monitoring.inherit import require_same_thresholds
            from auditor.settings import Thresholds

            if not self.fail_on_proxy:
                raise InputError("--baseline only changes what --fail-on-proxy fails on. Give both.")
            require_same_thresholds(Thresholds.among(options or {}), load(self.baseline))

    def with_bands(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """The options with the baseline's quartiles: cut afresh, they would make other groups."""
        if self.baseline is None:
            return options
        from auditor.api.auditing import load
        from auditor.monitoring.inherit import with_signed_bands
        from auditor.settings import Settings

        return {**options, "bands": with_signed_bands(load(self.baseline), Settings.among(options))}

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
        for path, render in sorted(renderers, key=lambda pair: pair[0] == "-"):
            if path == "-":
                print_file(render())
            elif path is not None:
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
        from auditor.api.auditing import load
        from auditor.monitoring.coverage import only_in
        from auditor.monitoring.gate import worse_findings

        signed = None if self.baseline is None else load(self.baseline)
        failing = audit.findings.confirmed if signed is None else audit.new_since(signed)
        self.write(audit)
        if signed is not None:
            say(f"Confirmed findings that the baseline lacks, by more than sampling explains: {len(failing)}")
            for finding in failing:
                say(f"  {finding.rule}")
            if stronger := worse_findings(audit, signed, "signed proxy"):
                say(f"Signed findings that grew stronger, on which 'auditor monitor' fails: {len(stronger)}")
            if gone := only_in(signed, audit):
                say(f"Signed columns that are gone, which only 'auditor monitor' gates on: {series(gone)}")
        if audit.problems:
            raise typer.Exit(CUT_SHORT)
        # check is a gate only when it is asked to be one.
        gated = audit.gate is not None and (self.fail_on_proxy or audit.command != "check")
        if (self.fail_on_proxy and failing) or (gated and audit.gate and not audit.gate.passed):
            raise GateFailed
