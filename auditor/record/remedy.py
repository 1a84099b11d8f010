"""What the remedy stage adds to an audit."""

from auditor.evidence.counts import Count
from auditor.record.base import Record, Summary
from auditor.record.outcomes import Rate
from auditor.record.text import GroupLabel, GroupName, Name, People

HIGH_LEAKAGE = 0.75
"""The AUC from which leakage is called high."""
COSTLY = 0.02
"""The loss of AUC on the label from which a drop is called costly."""


class ColumnLeak(Summary):
    column: Name
    auc: float
    """From this column alone."""
    share: float
    """Its AUC above 0.5 as a part of that of all columns. Shares overlap, and may add up to over 1."""


class NeededColumn(Summary):
    """One of a few columns from which the boosted model recovers a group."""

    column: Name
    loss: float
    """The AUC that a model of those few loses without it."""
    substitutes: tuple[Name, ...]
    """Columns that can take its place, so that dropping it alone achieves little."""


class TableLeak(Summary):
    """What one related table does for the boosted model."""

    table: Name
    auc_with: float
    """From the main table, this one, and those that lead to it."""
    auc_without: float
    """From all but this table and what is reached through it."""


class Leak(Summary):
    """How well gradient boosting recovers one group: the AUC on held-out rows, where 0.5 is chance."""

    protected: Name
    group: GroupLabel
    auc: float
    interval: tuple[float, float]
    auc_after: float | None
    """Without the columns in ``remedy.drop``; None when there is nothing to drop."""
    rows: int
    """The seeded sample that it was trained and tested on."""
    columns: tuple[ColumnLeak, ...]
    """Strongest first."""
    needed: tuple[NeededColumn, ...] = ()
    """Where the scorecard falls far short of ``auc``, and a few columns account for it."""
    auc_main: float | None = None
    """From the main table alone. Like ``tables``, only for a protected column's most exposed group."""
    tables: tuple[TableLeak, ...] = ()

    @property
    def high(self) -> bool:
        """High, and not by chance."""
        return self.auc >= HIGH_LEAKAGE and self.interval[0] > 0.6


class DropStep(Summary):
    """The state once this column and those before it are gone."""

    column: Name
    findings_left: int
    auc: float | None
    """Leakage of ``remedy.order_group``; for the first steps and the last, when the drop takes most."""


class ImpactChange(Record):
    """A group's approval rate over that of the reference, under the models before and after the drop."""

    protected: Name
    group: GroupLabel
    reference: GroupLabel
    rows: People
    """The group's held-out rows."""
    before: Rate | None
    after: Rate | None


class LabelCost(Summary):
    """How well gradient boosting predicts the label on held-out rows, before and after the drop."""

    column: Name
    auc_before: float
    auc_after: float
    accuracy_before: float
    accuracy_after: float
    interval_before: tuple[float, float] | None = None
    """Of ``auc_before``."""
    approval_rate: float | None = None
    """The share of rows that each model approves, for the impact ratios."""
    impact: tuple[ImpactChange, ...] = ()

    @property
    def costly(self) -> bool:
        return round(self.auc_before - self.auc_after, 6) >= COSTLY


class Remedy(Summary):
    """The cheapest columns whose removal ends every confirmed finding that can be ended."""

    drop: tuple[Name, ...]
    """In the order in which dropping helps most."""
    cost: Count
    optimal: bool
    """False when the solver ran out of time and a cheaper set may exist."""
    alternatives: tuple[tuple[Name, ...], ...]
    more_alternatives: bool
    unavoidable: tuple[int, ...]
    """Positions in ``findings`` of those that --keep leaves in place."""
    remaining: int | None
    """The findings that a search without ``drop`` confirms; None if the time ran out first."""
    takes_most: bool
    """More than half of the candidate columns."""
    order: tuple[DropStep, ...]
    order_group: GroupName | None = None
    label_cost: LabelCost | None = None
