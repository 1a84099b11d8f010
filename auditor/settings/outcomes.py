"""Settings that say how outcomes are compared between groups."""

import math
from dataclasses import dataclass

from auditor.errors import InputError
from auditor.settings.option import Options, option


@dataclass(frozen=True, kw_only=True)
class OutcomeSettings(Options):
    """Outcomes"""

    reference: tuple[str, ...] = option(
        (), "Compare with this group; by default the best treated that is large enough.", "COL=GROUP"
    )
    control: tuple[str, ...] = option((), "Also give each gap adjusted for this column.", "COL")
    by: str | None = option(None, "Also compare the groups within each value of this column.", "COL")
    approval_rate: float | None = option(
        None, "Approve this share by score; by default the label's favourable share.", "X", fraction=True
    )
    cutoff: float | None = option(None, "Approve from this score on, in place of a share.", "X")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.approval_rate is not None and self.cutoff is not None:
            raise InputError("--approval-rate and --cutoff both say who is approved. Give one of them.")
        if self.approval_rate in (0, 1):
            raise InputError("--approval-rate must lie above 0 and below 1. For one percent, write 1%.")
        if self.cutoff is not None and not math.isfinite(self.cutoff):
            raise InputError(f"--cutoff must be a finite number, not {self.cutoff}.")
