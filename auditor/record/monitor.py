"""What a gate adds to an audit: how it compares with a signed one, and with fixed limits."""

from typing import Annotated, Literal

from pydantic import Field, computed_field

from auditor.record.base import Summary
from auditor.record.finding import Finding
from auditor.record.text import GroupLabel, Name, Rows, TextKind, Words
from auditor.table.column import Value
from auditor.table.table import Doubt

ENOUGH_ROWS = 50
"""With fewer effective rows in a group, sampling hides all but a total change."""
Result = Literal["worse", "better", "same"]
GroupFigure = Literal[
    "missing",
    "unadjusted",
    "impact ratio",
    "mean ratio",
    "mean difference",
    "capped mean ratio",
    "capped mean difference",
    "adjusted ratio",
    "adjusted difference",
    "true positive rate",
    "true positive ratio",
    "false positive rate",
    "error ratio",
    "calibration",
]
"""In the order in which one explains another."""
CAPPED: tuple[GroupFigure, ...] = ("capped mean ratio", "capped mean difference")
LEADING = ("impact ratio", "mean ratio", "mean difference", *CAPPED, "adjusted ratio", "adjusted difference")
GAPS = (*LEADING, "true positive ratio", "error ratio")
"""Those that are taken against a reference."""
Bounds = Annotated[dict[str, float], TextKind.PRIVATE]
"""For a field that rests on a count from 1 to 9, what it would be with 10. A page shows that instead."""


class Mover(Summary):
    """The condition that best shows who moved, counted on this table, and its two rates when signed."""

    finding: Finding
    before: float
    others_before: float
    bounds: Bounds = Field(default_factory=dict)


class Comparison(Summary):
    """One figure of one group, when the baseline was signed and in this table.

    It is worse or better if it moved by more than ``margin``, which sampling explains, and by at least
    ``tolerance``. A proxy's figure is its net recall: recall less ``penalty`` times the false positive rate.
    """

    kind: Literal["new proxy", "signed proxy", "leakage", GroupFigure]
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
    could_miss: float | None = None
    """For a gap in outcomes, and for leakage: the least harm that is caught about nine times in ten."""
    bounds: Bounds = Field(default_factory=dict)

    penalty: float | None = None
    finding: Finding | None = None
    """The rule on this table."""
    signed: Finding | None = None
    """The baseline's finding for this group on these columns, which may be another rule."""
    mover: Mover | None = None

    reference: GroupLabel | None = None
    """The group to which both gaps are taken."""
    sign: int = 1
    """-1 where the lower ratio or difference is the better one."""
    is_new: bool = False
    """The baseline lacks the group, so ``before`` is parity."""
    held: Literal["cutoff", "share"] | None = None
    """For a score's second impact ratio: what was kept as signed."""
    band: int | None = None
    """Of calibration, from 0 for the lowest scores."""
    by: Name | None = None
    segment: Annotated[Value | None, TextKind.SAFE] = None

    @property
    def subject(self) -> object:
        """Equal for comparisons that tell of one change: a proxy in any group, or one group's outcome."""
        return self.protected, self.columns, None if self.finding else (self.group, self.kind == "leakage")

    @property
    def harm(self) -> float:
        """How far it moved for the worse. To be ahead of the reference is no better than to be level."""
        if self.kind in GAPS:
            parity = self.sign * self.kind.endswith("ratio")
            return min(parity, self.sign * self.before) - min(parity, self.sign * self.after)
        if self.kind == "calibration":
            return abs(self.after) - abs(self.before)
        return self.before - self.after if self.kind == "true positive rate" else self.after - self.before


class Breach(Summary):
    """A figure beyond --max-leakage or --min-impact-ratio."""

    kind: Literal["leakage", "impact ratio", "adjusted ratio"]
    protected: Name
    group: GroupLabel
    columns: tuple[Name, ...]
    """The outcome's, for an impact ratio."""
    value: float
    interval: tuple[float, float]
    limit: float
    by: Name | None = None
    segment: Annotated[Value | None, TextKind.SAFE] = None


class Uncompared(Summary):
    """Something that the gate could not judge, and whether it ``fails`` for that."""

    text: Words
    fails: bool
    way_out: Words = ""
    """What the user can do about it. Format 2 has that in ``text``."""
    columns: tuple[Name, ...] = ()
    leads: bool = False
    """A pass must not be read without it."""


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
    could_miss_proxy: float | None = None
    """The separation from which a new proxy is caught about nine times in ten."""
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

    kind: Literal["separation", "leakage", GroupFigure]
    """Separation is that of the group's proxy that grew most, or else of its strongest."""
    protected: Name
    group: GroupLabel
    columns: tuple[Name, ...] = ()
    """That proxy's."""
    outcome: Name | None = None
    reference: GroupLabel | None = None
    sign: int = 1
    values: tuple[float | None, ...]
    bounds: Annotated[tuple[float | None, ...], TextKind.PRIVATE] = ()
    """For each value that rests on a count from 1 to 9, what it would be with 10."""
    moved: tuple[int, int] | None = None
    """The positions of the audits between which it moved by more than sampling explains."""


class Trend(Summary):
    """Several audits in order. The last is the one that holds this."""

    names: tuple[Name, ...]
    rows: tuple[int, ...]
    series: tuple[Series, ...]
