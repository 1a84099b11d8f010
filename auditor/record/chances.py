"""A protected attribute that is known, for some rows or all, only as a chance of each group."""

from auditor.record.base import Summary
from auditor.record.text import GroupLabel, Name, Rows


class ChanceBand(Summary):
    """The rows of known group whose chance of being in ``group`` lies in one range.

    They are at least 10 members and 10 others.
    """

    group: GroupLabel
    low: float
    high: float
    rows: int
    mean_chance: float
    share: float
    """The share who are members. Calibrated chances have it as their mean."""


class ChancesRecord(Summary):
    protected: Name
    columns: tuple[Name, ...]
    known: Rows
    """The rows whose group the table holds too. Only these are searched for proxies."""
    estimated: Rows
    """The rows that have chances, and no group."""
    missing: Rows
    """Rows without a group that lack a chance."""
    invalid: Rows
    """Rows without a group whose chances are out of range, or do not add up."""
    calibration: tuple[ChanceBand, ...] = ()
