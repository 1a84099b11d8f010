"""Impact ratios in words."""

from auditor.record.outcomes import FOUR_FIFTHS, GroupOutcome, Outcomes
from auditor.wording import Bound


def favourable(outcomes: Outcomes) -> str:
    """The outcome that is counted, as in ``hired = yes``."""
    return f"{outcomes.column} {'of' if outcomes.score else '='} {outcomes.selected}"


def is_below(group: GroupOutcome) -> bool:
    """From the ratio itself, since an audit of format 1 has no mark."""
    return group.impact_ratio is not None and round(group.impact_ratio.value, 12) < FOUR_FIFTHS


def is_clearly_below(group: GroupOutcome) -> bool:
    return group.impact_ratio is not None and group.impact_ratio.interval[1] < FOUR_FIFTHS


def ratio_text(ratio: float) -> str:
    """A ratio just under four-fifths gets a third digit, so that it does not read as 0.80."""
    if isinstance(ratio, Bound):
        return f"{ratio:.2f}"
    return f"{min(ratio, 0.799):.3f}" if 0.795 <= round(ratio, 12) < FOUR_FIFTHS else f"{ratio:.2f}"
