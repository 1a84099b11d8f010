"""Settings of the logic engines and of Prolog."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from auditor.settings.option import Options, option


@dataclass(frozen=True, kw_only=True)
class LogicSettings(Options):
    """Logic engines and Prolog"""

    ilp_encoding: Literal["groups", "paper"] = option("groups", "groups (one task a group) or paper.", "NAME")
    runs: int = option(3, "Samples to learn from.", "N", at_least=1)
    sample_rows: int | None = option(
        None, "Rows in a sample; 3400 / columns by default, 0 for all.", "N", at_least=0
    )
    sample_per_group: int = option(0, "Sample at least this many rows of each group.", "N", at_least=0)
    vote: bool = option(True, "Settle sampled rows that are equal in every candidate by majority.")
    operator: tuple[str, ...] = option(("lt",), "Ground this relation on numbers: lt, sum or none.", "NAME")
    popper_python: str | None = option(None, "The Python that has Popper.", "PATH", stored=False)
    task_timeout: float = option(
        300.0, "Limit for one Popper task, background file or Prolog query.", "SECONDS", at_least=0
    )
    verify: bool = option(False, "Recount every finding in SWI-Prolog.")
    background: str | None = option(
        None, "Run this Prolog code; the predicates that it declares become conditions.", "FILE.pl"
    )

    def stored(self) -> dict[str, Any]:
        """The background file goes by its name alone; a notice holds its digest."""
        return {**super().stored(), "background": self.background and Path(self.background).name}
