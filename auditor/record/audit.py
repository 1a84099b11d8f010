"""The audit as data: exactly what its JSON holds. Every report is made from this alone."""

from typing import Annotated, Any, Literal

from pydantic import Field

from auditor.evidence.ceilings import Ceiling
from auditor.evidence.counts import Count
from auditor.record.base import Summary
from auditor.record.decisions import Decisions
from auditor.record.finding import Finding, Findings, Head
from auditor.record.model import ModelAudit
from auditor.record.monitor import Gate, Trend
from auditor.record.outcomes import Outcomes
from auditor.record.remedy import Leak, Remedy
from auditor.record.scorecard import Scorecard
from auditor.record.text import GroupLabel, Name, Quote, Rows, TextKind, Words
from auditor.record.training import Training
from auditor.table.table import RARE, ColumnInfo, Doubt, LinkInfo, Notice
from auditor.version import FORMAT, __version__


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


class EngineRun(Summary):
    """One engine on one sample for one protected column."""

    engine: Name
    protected: Name
    run: int
    path: Name | None = None
    """The path whose related rows the sample held, if any."""
    encoding: Name
    sampled: Rows
    merged: Rows
    """Rows that the vote folded into an equal row."""
    dropped: Rows
    """Rows that the vote removed on a tie."""
    proposed: int
    finished: bool
    problem: Words | None = None
    """Why it did not finish. Quotes no cell."""
    inexpressible: tuple[Quote, ...] = ()
    """Learned clauses that no rule can state."""


Role = Literal[
    "candidate", "protected", "chances", "label", "prediction", "weight", "id", "key", "ignored", "set aside"
]


class Source(Summary):
    name: Name | None
    """The file's name without its folder; None for a frame."""
    sha256: Name | None
    """Of the file's bytes or, for a frame or a database's URL, of the typed cells."""


class ColumnRecord(Summary):
    role: Role
    reading: ColumnInfo
    little_tested: Words | None = None
    """For a candidate of which the search could test little: why."""
    cuts: tuple[Name, ...] = ()
    """For a protected column in bands: their edges in order, each as --bands takes it."""


class GroupRecord(Summary):
    protected: Name
    group: GroupLabel
    rows: int
    share: float
    """The base rate, weighted where there are weights."""
    testable: bool
    """False for a group too small for even a perfect rule to pass the test."""
    nearest_miss: Finding | None = None
    """For a group without a finding: the most precise rule that reaches the recall threshold."""
    effective_rows: float | None = None
    """Fewer than ``rows`` under --weight or --id. None in format 1."""
    ceilings: Annotated[dict[str, Ceiling], TextKind.PRIVATE] = Field(default_factory=dict)
    """For a testable group, the most that each column reveals. A gate compares later rules with it."""
    people: int | None = None
    """The rows, unless a column says whose row it is. None before format 3."""
    left_out: Head = ()
    """The value or band of a group of under 10 people, whose rows were taken out. Its share is 0."""
    estimated: bool = False
    """It is known only as chances, which its rows are the sum of. It was not searched."""


def too_small_to_show(protected: str) -> Doubt:
    text = f"a group of {protected} is too small to show or to check"
    return Doubt(text, protected, kind="group", way_out="join it to another with --pool or --bands")


class Search(Summary):
    """The rule space, and how much of it the complete engine counted."""

    description: Words
    """The space in words."""
    rules: int
    """An upper bound on its rules, over all groups."""
    column_sets: int
    finished: int
    """Column sets whose rules were all counted; 0 when the complete engine did not run."""
    finished_description: Words | None = None
    """Which sets those are, when the search was cut short."""
    value_sets: bool
    """Whether value sets were tried. They lie outside the claim of completeness."""
    also_tried: tuple[Words, ...] = ()
    """Other kinds of rule that were tried, and lie outside that claim too."""
    streamed: bool = False
    lists_better_rules: bool = False
    """A much better rule is listed beside a confirmed one on fewer columns. Format 2 hid it."""


class Figures(Summary):
    recall: float
    precision: float
    coverage: float


class SweepResult(Summary):
    findings: int
    mean: Figures | None
    best: Figures | None
    """Each figure's highest value among the findings."""


class SweepLevel(Summary):
    thresholds: Figures
    paper: SweepResult
    """Findings by the three thresholds alone."""
    tested: SweepResult
    """Confirmed findings, with strength and the corrected test."""


class RepeatsRecord(Summary):
    """A sign that one person fills many rows, although no --id was given. Tests go by it, unless --no-id."""

    column: Name | None
    """It looks like a person's id. None where whole rows are copies of each other."""
    rows_each: float
    """An estimate of the rows that a row's person fills, on average."""


class AuditRecord(Summary):
    """An audit of one table."""

    format: int = FORMAT
    version: Name = __version__
    command: Literal["audit", "discover", "check", "train", "model", "monitor"]
    rows: int
    complete: bool
    """Every rule in ``search.description`` was counted on every row."""
    problems: tuple[Words, ...] = ()
    """What was cut short or failed. Any entry makes the command exit with status 3."""
    source: Source
    settings: Annotated[dict[str, Any], TextKind.SETTINGS]
    judged_by: Literal["strength", "gain"] = "strength"
    """What the verdicts rest on. An audit that was saved in format 1 keeps its own, which rest on gain."""
    findings: Findings
    groups: tuple[GroupRecord, ...]
    left_out: dict[Name, Count]
    """For each protected column, the rows whose value is missing, and that have no chances in its place."""
    chances: tuple[ChancesRecord, ...] = ()
    small_group_rows: Annotated[int, TextKind.PRIVATE] = 0
    """Those of ``rows`` that are in a group that was left out. No other count includes them."""
    few_rows: Annotated[int, TextKind.PRIVATE] = RARE - 1
    """The most rows that under 10 people fill."""
    columns: tuple[ColumnRecord, ...]
    links: tuple[LinkInfo, ...] = ()
    notices: tuple[Notice, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    """What was not checked, and could change a conclusion."""
    repeats: RepeatsRecord | None = None
    search: Search | None = None
    """None for ``check``."""
    engine_runs: tuple[EngineRun, ...] = ()
    candidates: Findings = Findings()
    """Rules from the logic engines that are not among the findings, counted on every row."""
    verified: bool = False
    """SWI-Prolog recounted every finding and agreed."""
    sweep: tuple[SweepLevel, ...] = ()
    leakage: tuple[Leak, ...] | None = None
    """None when it was not measured. A group with too few rows to measure has no entry."""
    scorecards: tuple[Scorecard, ...] = ()
    """One for each testable group, where leakage was measured."""
    remedy: Remedy | None = None
    outcomes: tuple[Outcomes, ...] = ()
    training: Training | None = None
    model: ModelAudit | None = None
    decisions: Decisions | None = None
    gate: Gate | None = None
    """The comparison with a signed audit, or with fixed limits."""
    trend: Trend | None = None

    @property
    def counted_outcomes(self) -> tuple[Outcomes, ...]:
        """Without the small groups that were left out, on whose outcomes no conclusion may rest."""
        small = {(group.protected, group.group) for group in self.groups if group.left_out}
        rows = (
            [row for row in one.groups if (one.protected, row.group) not in small] for one in self.outcomes
        )
        return tuple(
            one.model_copy(update={"groups": tuple(kept)})
            for one, kept in zip(self.outcomes, rows, strict=True)
        )
