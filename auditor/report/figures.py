"""Ratios, intervals, differences and thresholds, as reports write them."""

import math
from collections.abc import Sequence

from auditor.record.outcomes import FOUR_FIFTHS, GroupOutcome, Outcomes, Rate
from auditor.wording import Bound, percent


def beside(text: str, figure: float, bars: Sequence[float]) -> str:
    """``text``, or the figure in more digits where rounding has moved it onto or across one of the bars."""
    if isinstance(figure, Bound):
        return text
    unit, scale = ("%", 100) if text.endswith("%") else ("", 1)

    def misleads(shown: str) -> bool:
        read = round(float(shown.removesuffix("%").split()[-1].replace(",", "")) / scale, 14)
        return any((read > bar, read < bar) != (figure > bar, figure < bar) for bar in bars)

    decimals = len(text.removesuffix("%").partition(".")[2])
    longer = [f"{figure * scale:.{digits}f}{unit}" for digits in range(decimals + 1, 13)]
    return next((shown for shown in (text, *longer) if not misleads(shown)), text)


def share(figure: float, bars: Sequence[float]) -> str:
    return beside(percent(figure), figure, bars)


def multiple(figure: float, bars: Sequence[float]) -> str:
    """A figure that says how many times, as strength does."""
    if math.isinf(figure):
        return "infinite"
    return beside(f"{figure:,.0f}" if figure >= 9.95 else f"{figure:.1f}", figure, bars)


def estimate(share: float, interval: tuple[float, float], bars: Sequence[float] = ()) -> str:
    """A share with its interval, in enough digits that a narrow interval does not read as none."""
    if isinstance(share, Bound):
        return percent(share)
    narrow = interval[1] - interval[0] < 0.05
    value, low, high = (f"{x:.1%}" if narrow and 0.01 < x < 0.99 else percent(x) for x in (share, *interval))
    return f"{beside(value, share, bars)} ({low} to {high})"


def signed_percent(share: float) -> str:
    """A share that can be negative, as gain is."""
    return percent(share) if share >= 0 else "-" + f"{-share:.0%}"


def points(difference: float) -> str:
    """A difference of two shares, in percentage points."""
    return f"{round(difference * 100, 1) + 0:.1f}"


def limit(share: float) -> str:
    """A threshold exactly as it was set."""
    return f"{share * 100:g}%"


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


def with_interval(figure: Rate, digits: int = 2) -> str:
    value, low, high = (f"{round(x, digits) + 0:,.{digits}f}" for x in (figure.value, *figure.interval))
    return f"{value} ({low} to {high})"
