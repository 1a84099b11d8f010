"""A label or a prediction by group."""

from typing import Annotated

from auditor.evidence.counts import Count
from auditor.language.literal import as_text
from auditor.record.base import Summary
from auditor.record.text import GroupLabel, Name, Positive, Rows, TextKind
from auditor.wording import series

FOUR_FIFTHS = 0.8
"""The impact ratio under which reviewers mark a group."""
NOT_RECORDED = "not recorded"
"""Stands for the group of the rows that have none."""


class Rate(Summary):
    """A share, a ratio or a difference, with its 95% interval."""

    value: float
    interval: tuple[float, float]


class GroupOutcome(Summary):
    group: GroupLabel
    rows: Count
    without_outcome: Rows = 0
    """Further rows of the group, in which the outcome is missing."""
    selection_rate: Rate | None
    impact_ratio: Rate | None
    """The selection rate over that of the reference. None where the favourable outcome is not known."""
    below_four_fifths: bool | None = None
    """Of the ratio itself. Its interval says how sure that is."""
    mean_score: float | None = None
    standardised_difference: Rate | None = None
    """The gap to the reference in mean score, in pooled standard deviations. Below zero is worse."""
    true_positive_rate: Rate | None = None
    false_positive_rate: Rate | None = None
    effective_rows: Annotated[float | None, TextKind.PRIVATE] = None
    """Behind the selection rate. None in format 1."""
    unweighted: Annotated[tuple[int, int] | None, TextKind.PRIVATE] = None
    """With weights, the rows that have the favourable outcome, and those that do not."""


class ScoreCut(Summary):
    """How scores became decisions. A score equal to the cutoff is favourable."""

    cutoff: float
    higher_is_favourable: bool


class Outcomes(Summary):
    """A label or a prediction by group. Gaps are between the highest and the lowest group.

    Error rates exist for a prediction when there is a label too.
    """

    protected: Name
    column: Name
    positive: Positive | None
    """The favourable value; several, or a range of scores, in words. None where it is not known."""
    counted: tuple[Positive, ...] = ()
    """The values whose share is the selection rate, whether or not they are known to be favourable."""
    score: ScoreCut | None = None
    reference: GroupLabel | None = None
    """None without ``positive``, and in format 1, whose ratios are to the most selected group of any size."""
    groups: tuple[GroupOutcome, ...]
    without_group: GroupOutcome | None = None
    """The rows that have no protected value, if there are any."""
    selection_gap: Rate | None
    true_positive_gap: Rate | None = None
    false_positive_gap: Rate | None = None

    @property
    def selected(self) -> str:
        """What counts as selected, in words."""
        return series(map(as_text, self.counted), "or")
