"""What a gate adds to an audit: how it compares with a signed one, and with fixed limits."""

from typing import Literal

from pydantic import computed_field

from auditor.record.base import Summary
from auditor.record.finding import Finding
from auditor.record.text import GroupLabel, Name, Rows, Words
from auditor.table.table import Doubt

ENOUGH_ROWS = 50
"""With fewer effective rows in a group, sampling hides all but a total change."""
Figure = Literal["leakage", "impact ratio"]
Result = Literal["worse", "better", "same"]


class Comparison(Summary):
    """One figure of one group, when the baseline was signed and in this table.

    It is worse or better if it moved by more than ``margin``, which sampling explains, and by at least
    ``tolerance``. A proxy's figure is its net recall: recall less ``penalty`` times the false positive rate.
    """

    kind: Literal["new proxy", "signed proxy", Figure]
    result: Result
    protected: Name
    group: GroupLabel
    columns: tuple[Name, ...]
    """The rule's, the outcome's or, for leakage that rose, any column that clearly reveals more by itself."""
    before: float
    """For a rule that the baseline did not count, the most that it can have reached there."""
    after: float
    margin: float
    tolerance: float
    penalty: float | None = None
    finding: Finding | None = None
    """The rule on this table."""
    signed: Finding | None = None
    """The baseline's finding for this group on these columns, which may be another rule."""
    reference: GroupLabel | None = None
    """The group to which both impact ratios are taken."""

    @property
    def harm(self) -> float:
        """How far it moved for the worse. A ratio above 1 is no better than one of 1."""
        if self.kind == "impact ratio":
            return min(1, self.before) - min(1, self.after)
        return self.after - self.before


class Breach(Summary):
    """A figure beyond --max-leakage or --min-impact-ratio."""

    kind: Figure
    protected: Name
    group: GroupLabel
    columns: tuple[Name, ...]
    """The outcome's, for an impact ratio."""
    value: float
    interval: tuple[float, float]
    limit: float


class Uncompared(Summary):
    """Something that the gate could not judge, and whether it ``fails`` for that."""

    text: Words
    fails: bool
    columns: tuple[Name, ...] = ()


class GroupChange(Summary):
    """A group that came, went, or is too small in either table for any but a total change to show."""

    protected: Name
    group: GroupLabel
    state: Literal["came", "went", "too few"]
    signed_rows: Rows
    rows: Rows
    fails: bool = False
    """Its share fell further than chance explains."""


class Baseline(Summary):
    """The table that was signed."""

    name: Name | None
    sha256: Name | None
    rows: int
    audit_sha256: Name | None = None
    """Of the signed audit's JSON."""


class Gate(Summary):
    """What an audit was held to, and all that keeps it from passing."""

    baseline: Baseline | None = None
    alpha: float | None = None
    """The accepted chance that any comparison is worse although nothing changed."""
    finished: bool = True
    """False if part of the audit was cut short or failed."""
    fail_on_proxy: bool = False
    proxies: int = 0
    """The confirmed findings on which it fails for that, less those that decisions justify.

    Against a baseline the new ones are ``worse``, and these are the ones that break a decision.
    """
    justified: int | None = None
    """With decisions, the findings or changes on which it would fail without them."""
    doubts: tuple[Doubt, ...] = ()
    """Those of the audit on which it cannot pass."""
    uncompared: tuple[Uncompared, ...] = ()
    worse: tuple[Comparison, ...] = ()
    """Worst first."""
    better: tuple[Comparison, ...] = ()
    same: tuple[Comparison, ...] = ()
    max_leakage: float | None = None
    min_impact_ratio: float | None = None
    breaches: tuple[Breach, ...] = ()
    columns_came: tuple[Name, ...] = ()
    columns_went: tuple[Name, ...] = ()
    groups: tuple[GroupChange, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return self.finished and not self.failed and not self.doubts

    @property
    def failed(self) -> bool:
        """Whatever the user may yet say. A gate that neither passed nor failed waits for an answer."""
        blind = any(one.fails for one in self.uncompared) or any(one.fails for one in self.groups)
        is_open = any(not doubt.asks for doubt in self.doubts)
        return bool(self.proxies or self.worse or self.breaches or blind or is_open)


class Series(Summary):
    """One figure of one group in each audit of a trend; None where it was not measured."""

    kind: Literal["separation", Figure]
    """Separation is that of the group's best finding, confirmed or weak."""
    protected: Name
    group: GroupLabel
    outcome: Name | None = None
    values: tuple[float | None, ...]


class Trend(Summary):
    """Several audits in order. The last is the one that holds this."""

    names: tuple[Name, ...]
    rows: tuple[int, ...]
    series: tuple[Series, ...]
