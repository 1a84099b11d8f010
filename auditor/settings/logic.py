"""Settings of the logic engines and of Prolog."""

from dataclasses import dataclass

from auditor.settings.option import Options, option


@dataclass(frozen=True, kw_only=True)
class LogicSettings(Options):
    """Logic engines"""

    runs: int = option(3, "Samples to learn from.", "N", at_least=1)
    verify: bool = option(False, "Recount every finding in SWI-Prolog.")
    background: str | None = option(None, "Prolog code whose predicates become conditions.", "FILE.pl")
