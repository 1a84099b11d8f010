"""Ratios, intervals, differences and thresholds, as reports write them."""

import math
from collections.abc import Sequence

from auditor.record.outcomes import FOUR_FIFTHS, GroupOutcome, Outcomes, Rate, under_four_fifths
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
    return group.impact_ratio is not None and under_four_fifths(group.impact_ratio.value)


def is_clearly_below(group: GroupOutcome) -> bool:
    return group.impact_ratio is not None and group.impact_ratio.interval[1] < FOUR_FIFTHS


def ratio_text(ratio: float) -> str:
    """A ratio just under four-fifths gets a third digit, so that it does not read as 0.80."""
    is_close = ratio >= 0.795 and under_four_fifths(ratio) and not isinstance(ratio, Bound)
    return f"{min(ratio, 0.799):.3f}" if is_close else f"{ratio:.2f}"


def ratio_with_interval(ratio: Rate) -> str:
    if isinstance(ratio.value, Bound):
        return ratio_text(ratio.value)
    return f"{ratio_text(ratio.value)} ({' to '.join(map(ratio_text, ratio.interval))})"


def ratio_cell(ratio: Rate | None) -> str:
    return "" if ratio is None else "reference" if ratio.is_reference else ratio_with_interval(ratio)


def rate_cell(rate: Rate | None) -> str:
    return "" if rate is None else estimate(rate.value, rate.interval)


def in_its_unit(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def whole_percent(share: float) -> str:
    """For a share of a gap, which may be below zero or above the whole."""
    return f"{round(share * 100):,}%"


def with_interval(figure: Rate | None, digits: int = 2) -> str:
    if figure is None:
        return ""
    value, low, high = (f"{round(x, digits) + 0:,.{digits}f}" for x in (figure.value, *figure.interval))
    return f"{value} ({low} to {high})"
