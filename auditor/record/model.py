"""What ``auditor model`` adds to an audit. The model's outcomes by group are among the audit's own."""

from typing import Literal

from auditor.record.base import Summary
from auditor.record.outcomes import Rate
from auditor.record.text import GroupLabel, Name, Quote, Words

LEADING_SHARE = 0.10
"""The share of a gap from which a column is more than minor."""

ColumnVerdict = Literal["stands-in", "own-signal", "inseparable", "minor"]
ModelKind = Literal["estimator", "function", "score", "reference"]
Family = Literal["baseline", "drop", "merge", "weights", "costs", "irm", "challenger"]
Objection = Literal[
    "has seen the rows",
    "reads protected",
    "loses too much",
    "no clear gain",
    "could be luck",
    "overshoots",
    "harms others",
    "near the limit",
    "less even",
    "not shortlisted",
]
Conclusion = Literal[
    "recommended", "none within the loss", "no clear gain", "harms others", "inconclusive", "not confirmed"
]
"""The last is of format 2 alone, and as inconclusive."""


class Gap(Summary):
    """A group's mean score less that of its reference, signed so that below zero is worse."""

    protected: Name
    group: GroupLabel
    reference: GroupLabel
    gap: float
    explained: float
    """What the columns' contributions add up to: the gap or, for a surrogate, the gap in its scores."""
    sampled: bool
    """The shares were measured on a sample of the two groups' rows."""
    by_weights: float | None = None
    """Where groups are chances, ``gap`` is the regression's, and this the estimate that weights by them."""


class ModelColumn(Summary):
    """One column's part in one gap."""

    protected: Name
    group: GroupLabel
    column: Name
    contribution: float
    """Its Shapley value, in the units of the gap."""
    gap_share: float
    """A group's shares add up to 1. One below zero narrows the gap."""
    share_by_weights: float | None = None
    """Its share of the gap's ``by_weights``."""
    verdict: ColumnVerdict | None
    """None without a label, or where the rows cannot tell."""
    tested_with: tuple[Name, ...] = ()
    """The columns that can replace it, and were left out with it."""
    findings: tuple[int, ...] = ()
    """Positions in ``findings`` of the rules by which it reveals the group or, after those, its reference."""


class Performance(Summary):
    """A model on some rows, at the search's approval rate. Changes are measured row by row."""

    auc: Rate
    auc_change: Rate
    """From the baseline, which learnt from as many rows; for a challenger, from the given model."""
    impact_ratio: Rate
    """Of the search's group."""
    ratio_change: Rate
    """From the given model. From the baseline if that model has memorised the rows, and in format 2."""
    bad_rate: float | None = None
    """The share of unfavourable labels among the approved."""


class Alternative(Summary):
    name: Words
    family: Family
    columns: tuple[Name, ...] = ()
    """Those that it drops, or whose values it merges."""
    findings: tuple[int, ...] = ()
    """Positions in ``findings`` of the rules on the merged columns."""
    merged: Quote = ""
    """What becomes of their values."""
    reads_protected_to_train: bool
    favouring: tuple[Name, ...] = ()
    """Proxies that it has come to use in the group's favour."""
    objection: Objection | None = None
    """Why it is not recommended."""
    validation: Performance
    """In the first round: one fit, measured on half of the rows or on a sample."""
    test: Performance
    """On all rows, or as in the first round if it was ``screened``."""
    screened: bool = False
    """It went no further than the first round."""
    cutoff: float | None = None
    """Its chance of the favourable label from which it approves the search's share."""


class RatioChange(Summary):
    """A group's impact ratio under the given model, and under another."""

    protected: Name
    group: GroupLabel
    reference: GroupLabel
    before: float
    after: float
    change: Rate
    worse_off: bool


class Approvals(Summary):
    """A group's approval rate under the given and the chosen model, and the bad rate among its approved."""

    protected: Name
    group: GroupLabel
    before: float
    after: float
    bad_before: float | None
    bad_after: float | None


class SavedModel(Summary):
    file: Name
    alternative: int
    """Its position in ``alternatives``."""


class AlternativeSearch(Summary):
    """Each row is scored by a model that learnt from the other half of the rows."""

    protected: Name
    group: GroupLabel
    """The group that is most clearly behind its reference."""
    reference: GroupLabel
    amount: Literal["high", "low"] | None = None
    """The favourable end of a label that is an amount. Each ``auc`` is then R squared, and each ratio is of
    mean predictions: the group's over the reference's for "high", and the reverse for "low"."""
    approval_rate: float
    max_loss: float
    training_rows: int
    validation_rows: int
    test_rows: int
    cross_validated: bool = False
    """False in format 2, which chose on a quarter of the rows and tested on another."""
    baseline: Alternative
    """The model refitted without a change, so that it has seen no more rows than the alternatives."""
    as_given: Performance | None
    """The user's fitted model, unless that is the baseline."""
    alternatives: tuple[Alternative, ...]
    chosen: int | None
    """The position of the recommended one or, failing that, of the most promising."""
    passed_over: tuple[int, ...] = ()
    """Of format 2: those that were preferred to it, and lost too much AUC on the test rows."""
    conclusion: Conclusion
    detectable_gain: float | None = None
    """Where none is recommended: the gain in impact ratio that the rows would have shown."""
    changes: tuple[RatioChange, ...] = ()
    approvals: tuple[Approvals, ...] = ()
    saved: SavedModel | None = None
    cutoff: float | None = None
    """The recommended model's chance of the favourable label from which it approves that rate."""


class ModelAudit(Summary):
    kind: ModelKind
    name: Name
    """Its class, its function or its column."""
    sha256: Name | None = None
    """Of the file that --estimator named. None before format 3."""
    inputs: tuple[Name, ...] = ()
    """The columns that it, or its surrogate, was given."""
    protected_inputs: tuple[Name, ...] = ()
    """The protected columns that change its scores."""
    score: Name | None = None
    """The name of its scores in ``outcomes``; None if it gave none."""
    score_meaning: Words | None = None
    has_threshold: bool | None = None
    """It decides by a rule of its own, and not by the likeliest class. None before format 3."""
    decides: bool = False
    """Its own decisions were counted, and not those of a cutoff that the audit set."""
    rows: int = 0
    """Those behind its outcomes and ``auc``."""
    auc: Rate | None = None
    r_squared: Rate | None = None
    """In place of ``auc``, for an amount."""
    memorised: bool = False
    """It was fitted on these rows and repeats their labels, so its figures say nothing of new ones."""
    on_new_rows: tuple[RatioChange, ...] = ()
    """If so, each group's ratio under a refit that has not seen the rows that it scores."""
    surrogate_fit: float | None = None
    """R squared between the surrogate and the scores, on held-out rows."""
    gaps: tuple[Gap, ...] = ()
    columns: tuple[ModelColumn, ...] = ()
    """For each gap, the largest share first."""
    search: AlternativeSearch | None = None
    notes: tuple[Words, ...] = ()
    """Limits of the audit itself."""
    untried: tuple[Words, ...] = ()
    """The alternatives that were not tried, and why."""
