"""Intervals, differences and thresholds, as reports write them."""

from auditor.wording import percent


def estimate(share: float, interval: tuple[float, float]) -> str:
    """A share with its interval, in enough digits that a narrow interval does not read as none."""
    narrow = interval[1] - interval[0] < 0.05
    value, low, high = (f"{x:.1%}" if narrow and 0.01 < x < 0.99 else percent(x) for x in (share, *interval))
    return f"{value} ({low} to {high})"


def signed_percent(share: float) -> str:
    """A share that can be negative, as gain is."""
    return percent(share) if share >= 0 else "-" + f"{-share:.0%}"


def points(difference: float) -> str:
    """A difference of two shares, in percentage points."""
    return f"{round(difference * 100, 1) + 0:.1f}"


def limit(share: float) -> str:
    """A threshold exactly as it was set."""
    return f"{share * 100:g}%"
