"""A label or a prediction by group, and the rules that carry each gap."""

from typing import Annotated, Literal

from pydantic import computed_field

from auditor.evidence.counts import Count
from auditor.language.group import Group
from auditor.language.literal import as_text
from auditor.language.rule import Rule
from auditor.record.base import Record, Summary
from auditor.record.finding import Conditions, Head, RuleText
from auditor.record.text import GroupLabel, GroupName, Name, People, Positive, Quote, Rows, TextKind
from auditor.table.column import Value
from auditor.wording import series

FOUR_FIFTHS = 0.8
"""The impact ratio under which reviewers mark a group."""
BLURRED = 2
"""How many times wider a few extreme amounts must make the spread, for capped ones to count."""
NOT_RECORDED = "not recorded"
"""Stands for the group, or the segment, of the rows that have none."""


def under_four_fifths(ratio: float) -> bool:
    """Rounded, so that 40% against 50% is not."""
    return round(ratio, 12) < FOUR_FIFTHS


class Carrier(Record):
    """A rule and its share of a gap. It points to the group or its reference, whichever matches more."""

    protected: Name
    group: GroupLabel
    head: Head
    columns: tuple[Name, ...]
    """The table's own columns behind the conditions."""
    conditions: Conditions
    share: float
    """``in_group`` less ``in_reference``, times ``effect``, over the gap."""
    interval: tuple[float, float]
    in_group: float
    """The part of the group that matches."""
    in_reference: float
    effect: Annotated[float | None, TextKind.PRIVATE] = None
    """On the rate or the amount, between rows of one group that agree in the other rules."""
    proxy: bool
    """A confirmed finding for the group or its reference rests on no other columns than these."""
    people: People
    """Those who match or those who do not, whichever are fewer."""
    cells: Annotated[tuple[int, int, int, int], TextKind.PRIVATE] = (0, 0, 0, 0)
    """The people who match and who do not: in the group, then in the reference."""
    rare_values: tuple[Quote, ...] = ()
    """As in a finding. The search names no rare value, so it leaves this empty."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rule(self) -> RuleText:
        return Rule(self.conditions, Group(self.head))


class Unexplained(Summary):
    """The share of a gap that its rules leave."""

    share: float
    interval: tuple[float, float]
    held_out: bool
    """The shares are from rows that did not choose the rules. False where too few could be spared."""


Measure = Literal["raw", "capped", "adjusted", "segment"]


class Rate(Summary):
    """A share, a ratio or a difference, with its 95% interval."""

    value: float
    interval: tuple[float, float]

    @property
    def is_reference(self) -> bool:
        """Of a ratio: it is the reference's to itself."""
        return self.interval == (1, 1)


class Figure(Rate):
    error: float
    """The standard error of the value."""


class Calibration(Summary):
    """A group's rows in one band of scores."""

    band: int
    """From 0 for the lowest scores. ``ScoreCut.bands`` has the edges."""
    mean_score: float
    favourable: Rate
    """The share whose label is favourable."""
    effective_rows: Annotated[float, TextKind.PRIVATE] = 0


class AtCutoff(Summary):
    """A group's figures if the cutoff were another."""

    cutoff: float
    selection_rate: float
    impact_ratio: Rate | None


class GroupOutcome(Summary):
    """Ratios and differences are to the reference. Without a favourable side there is none."""

    group: GroupLabel
    rows: Count
    without_outcome: Rows = 0
    """Further rows of the group, in which the outcome is missing."""
    behind_in: tuple[Measure, ...] = ()
    """Where it is worse off than the reference, beyond the chance of all the comparisons made."""
    behind: bool = False
    """Whether ``behind_in`` names anything."""
    p_value: float | None = None
    """Of the raw gap: two-sided, and not corrected."""
    estimated_by: Literal["regression", "known rows"] | None = None
    """Where groups are known as chances. None for figures that were counted."""
    no_estimate: Literal["chances hardly vary", "impossible"] | None = None

    selected: Count | None = None
    selection_rate: Rate | None = None
    impact_ratio: Rate | None = None
    below_four_fifths: bool | None = None
    """Of the ratio itself. Its interval says how sure that is."""
    shortfall: float | None = None
    """How many more would be selected at the reference's rate."""
    true_positive_rate: Rate | None = None
    false_positive_rate: Rate | None = None

    mean_score: float | None = None
    standardised_difference: Rate | None = None
    """The gap in mean score or amount, in pooled standard deviations. Below zero is worse."""
    calibration: tuple[Calibration, ...] = ()
    cutoffs: tuple[AtCutoff, ...] = ()

    mean: Figure | None = None
    median: float | None = None
    capped_mean: Figure | None = None
    """With the table's highest and lowest hundredth of amounts cut back to the rest."""
    capped_difference: Figure | None = None
    """The gap in that mean, where extreme amounts blur the group's plain mean or the reference's."""
    mean_ratio: Figure | None = None
    """None unless both means are above zero."""
    mean_difference: Figure | None = None
    label_ratio: Figure | None = None
    """For a predicted amount: the label's mean ratio, against the same reference."""
    mean_error: Figure | None = None
    """The predicted amount less the label."""
    absolute_error: Figure | None = None

    adjusted_ratio: Figure | None = None
    """The outcome over what reference members with the same controls would have."""
    adjusted_difference: Figure | None = None
    adjusted_p_value: float | None = None
    adjusted_by_curves: bool = False
    """The controls' numbers entered as curves, since straight lines gave a clearly different gap."""
    adjusted_when_capped: bool = False
    """The amounts were capped as for ``capped_mean``: some are extreme, and not all have a logarithm."""
    reversed: bool = False
    """The raw and the adjusted gap have opposite signs, and one of them is clear of chance."""
    without_controls: Rows = 0
    """Rows that the adjusted figures leave out, since they lack a control."""
    incomparable: Rows = 0
    """Rows with a value of some control that no reference row comes near."""
    incomparable_in: tuple[Name, ...] = ()
    """Those controls, the one with the most such rows first."""
    accounted_for_by: tuple[Name, ...] = ()
    """Without controls: the columns each of which, as the only control, would leave next to no gap."""
    carried_by: tuple[Carrier, ...] = ()
    """For a group whose raw gap is behind: the rules that account for it, the largest share first."""
    unexplained: Unexplained | None = None
    """None where the gap was not split."""

    effective_rows: Annotated[float | None, TextKind.PRIVATE] = None
    """Behind the selection rate or the mean. None in format 1."""
    unweighted: Annotated[tuple[int, int] | None, TextKind.PRIVATE] = None
    """With weights, the rows with the favourable outcome, and the others, as all of an amount's are."""
    known_sides: Annotated[tuple[int, int] | None, TextKind.PRIVATE] = None
    """The same among the known rows from which a rate was corrected. Few would show through it."""

    @property
    def ratio(self) -> Rate | None:
        """The raw one, for any kind of outcome."""
        return self.impact_ratio or self.mean_ratio

    @property
    def is_blurred(self) -> bool:
        """A few extreme amounts make up most of the mean's error, and can hide a gap among the rest."""
        return bool(self.mean and self.capped_mean and self.mean.error > BLURRED * self.capped_mean.error > 0)

    @property
    def overtakes(self) -> bool:
        """It is behind the reference, and ahead of it after adjusting."""
        return self.reversed and "raw" in self.behind_in


class ScoreCut(Summary):
    """How scores became decisions. A score equal to the cutoff is favourable."""

    cutoff: float
    higher_is_favourable: bool
    bands: tuple[float, ...] = ()
    """The scores at which the second band of ``calibration`` starts, the third, and so on."""


class Segment(Record):
    """The groups among the rows that have one value, or band, of --by."""

    value: Annotated[Value, TextKind.SAFE]
    people: People
    reference: GroupLabel | None
    """That of the whole table, unless it is too small here or clearly behind another group."""
    groups: tuple[GroupOutcome, ...]


class Outcomes(Summary):
    """A label or a prediction by group. Gaps are between the highest and the lowest group.

    Errors exist for a prediction when there is a label too.
    """

    protected: Name
    column: Name
    is_amount: bool = False
    positive: Positive | None
    """The favourable value; several, or a range of scores, in words; an amount's "high" or "low". None where
    it is not known."""
    counted: tuple[Positive, ...] = ()
    """The values whose share is the selection rate, whether or not they are known to be favourable."""
    score: ScoreCut | None = None
    reference: GroupLabel | None = None
    """None without ``positive``, and in format 1, whose ratios are to the most selected group of any size."""
    reference_is: Literal["named", "best", "best adjusted"] = "best"
    narrowed_to: tuple[GroupName, ...] = ()
    """Where the reference is an intersection: its groups in the other columns."""
    groups: tuple[GroupOutcome, ...]
    rest_of_reference: GroupOutcome | None = None
    """The members of the reference's group who are not in that intersection."""
    without_group: GroupOutcome | None = None
    """The rows that have no protected value, if there are any."""
    selection_gap: Rate | None = None
    true_positive_gap: Rate | None = None
    false_positive_gap: Rate | None = None
    controls: tuple[Name, ...] = ()
    by: Name | None = None
    segments: tuple[Segment, ...] = ()
    by_regression: tuple[GroupOutcome, ...] = ()
    """Where ``groups`` are estimates: those of the regression on the chances, without any correction."""
    by_weights: tuple[GroupOutcome, ...] = ()
    """Those that weight each row by its chance, and so lose most of a gap."""
    unlike_in: tuple[Name, ...] = ()
    """The outcome and the chances in which the rows of known group plainly differ from the rest."""

    @property
    def selected(self) -> str:
        """What counts as selected, in words."""
        return series(map(as_text, self.counted), "or")

    @property
    def sign(self) -> int:
        """1 where a ratio above 1 is good for a group, and -1 where it is bad."""
        return -1 if self.is_amount and self.positive == "low" else 1

    @property
    def reference_name(self) -> str:
        return "the highest" if self.reference is None else self.name_of(self.reference)

    def name_of(self, group: Value) -> str:
        """The reference may be an intersection, also within a segment."""
        is_narrowed = self.narrowed_to and group == self.reference
        return f"{as_text(group)} with {series(self.narrowed_to)}" if is_narrowed else as_text(group)

    @property
    def listed(self) -> tuple[GroupOutcome, ...]:
        """Every row of its table."""
        return (*self.groups, *filter(None, [self.rest_of_reference, self.without_group]))
