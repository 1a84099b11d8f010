"""What ``auditor model`` adds to an audit. The model's outcomes by group are among the audit's own."""

from typing import Literal

from auditor.record.base import Summary
from auditor.record.outcomes import Rate
from auditor.record.text import GroupLabel, Name, Quote, Words

LEADING_SHARE = 0.10
"""The share of a gap from which a column is more than minor."""

ColumnVerdict = Literal["stands-in", "own-signal", "minor"]
ModelKind = Literal["estimator", "function", "score", "reference"]
Family = Literal["baseline", "drop", "merge", "weights", "costs", "irm"]
Objection = Literal["loses too much", "no clear gain", "harms others", "near the limit", "less even"]
Conclusion = Literal["recommended", "none within the loss", "no clear gain", "harms others", "not confirmed"]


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


class ModelColumn(Summary):
    """One column's part in one gap."""

    protected: Name
    group: GroupLabel
    column: Name
    contribution: float
    """Its Shapley value, in the units of the gap."""
    gap_share: float
    """A group's shares add up to 1. One below zero narrows the gap."""
    verdict: ColumnVerdict | None
    """None without a label, or where the rows cannot tell."""
    tested_with: tuple[Name, ...] = ()
    """The columns that can replace it, and were left out with it."""
    findings: tuple[int, ...] = ()
    """Positions in ``findings`` of the rules by which it reveals the group or, after those, its reference."""


class Performance(Summary):
    """A model on some rows, at the search's approval rate. Changes are from the baseline, row by row."""

    auc: Rate
    auc_change: Rate
    impact_ratio: Rate
    """Of the search's group."""
    ratio_change: Rate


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
    """Why the validation rows did not choose it."""
    validation: Performance
    test: Performance


class GroupChange(Summary):
    """A group's impact ratio on the test rows, under the baseline and under the chosen alternative."""

    protected: Name
    group: GroupLabel
    reference: GroupLabel
    before: float
    after: float
    change: Rate
    worse_off: bool


class AlternativeSearch(Summary):
    """Models are fitted on training rows, chosen on validation rows and reported on test rows."""

    protected: Name
    group: GroupLabel
    """The group that is most clearly behind its reference."""
    reference: GroupLabel
    approval_rate: float
    max_loss: float
    training_rows: int
    validation_rows: int
    test_rows: int
    baseline: Alternative
    """The model refitted without a change, so that it has seen no more rows than the alternatives."""
    as_given: Performance | None
    """The user's fitted model on the test rows, which it may have been fitted on."""
    alternatives: tuple[Alternative, ...]
    chosen: int | None
    """The position of the best on the validation rows. It is recommended only if the test rows agree."""
    passed_over: tuple[int, ...] = ()
    """Those that the validation rows put before it, and that lost too much AUC on the test rows."""
    conclusion: Conclusion
    changes: tuple[GroupChange, ...] = ()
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
    decides: bool = False
    """Its own decisions were counted, and not those of a cutoff that the audit set."""
    rows: int = 0
    """Those behind its outcomes and ``auc``. For a reference model they are held out."""
    auc: Rate | None = None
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
