"""The stages that several commands share, and the last of all: what they found becomes the record."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from statistics import mode
from typing import TYPE_CHECKING, Any, Literal, get_args

from auditor.errors import OutOfTimeError
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.logic.prolog.verify import verify
from auditor.outcomes.effects import with_effects
from auditor.outcomes.groups import by_group
from auditor.outcomes.kinds import Outcome
from auditor.outcomes.missing import MANY, without_cutoff, without_group, without_outcome
from auditor.pipeline import describe
from auditor.pipeline.chances import described
from auditor.pipeline.coverage import little_tested, unchecked
from auditor.pipeline.describe import same_rows, with_positions
from auditor.pipeline.find import Found, find, sweep, with_what_was_found
from auditor.pipeline.prepare import Prepared
from auditor.record.audit import AuditRecord, RepeatsRecord, Source, SweepLevel, too_small_to_show
from auditor.record.finding import Findings
from auditor.record.model import ModelAudit
from auditor.record.outcomes import Outcomes
from auditor.record.remedy import Leak, Remedy
from auditor.record.scorecard import Scorecard
from auditor.runtime import Problems, Run
from auditor.search.rarity import few_rows
from auditor.settings import Settings
from auditor.table.table import RARE, Doubt, DoubtKind, Notice
from auditor.wording import percent

if TYPE_CHECKING:
    from auditor.leakage.recovery import Leakage

Command = Literal["audit", "discover", "check", "train", "model", "monitor"]


@dataclass
class Stages:
    """What is known of a table so far. A stage that fails leaves a sentence, and what came before stays."""

    prepared: Prepared
    found: Found
    notices: list[Notice] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    source: Source | None = None
    leaders: dict[Rule, Rule] = field(default_factory=dict)
    levels: tuple[SweepLevel, ...] = ()
    verified: bool = False
    outcomes: Sequence[Outcome] = ()
    """Those that are columns of the table."""
    compared: tuple[Outcomes, ...] = ()
    """The same by group, after those of a model."""
    remedy: Remedy | None = None
    leaks: tuple[Leak, ...] | None = None
    scorecards: tuple[Scorecard, ...] = ()
    model: ModelAudit | None = None

    @classmethod
    def searched(cls, prepared: Prepared, notices: Sequence[Notice] = ()) -> "Stages":
        """The search, with the sweep and the recount if they were asked for."""
        stages = cls(prepared, find(prepared), list(notices))
        if prepared.settings.sweep and prepared.roles.targets:
            with stages.problems.during("The sweep"):
                stages.levels = sweep(prepared)
        if stages.found.groups:
            stages.recount()
        return stages

    @property
    def is_counted(self) -> bool:
        """False if the time ran out first. Groups that are known only as chances need no search."""
        return bool(self.found.groups) or not self.prepared.roles.targets

    def recount(self) -> None:
        prepared = self.prepared
        if prepared.settings.verify and prepared.roles.targets:
            with self.problems.during("The recount in Prolog"):
                verify(self.found.findings, prepared.dataset, prepared.roles, prepared.run)
                self.verified = True

    def compare(self, outcomes: Sequence[Outcome], *, by_finding: bool) -> None:
        """These outcomes by group and, if asked, by whether each finding fires."""
        if not outcomes:
            return
        prepared, self.outcomes = self.prepared, outcomes
        with self.problems.during("Comparing outcomes"):
            blocks, roles, run = prepared.blocks, prepared.roles, prepared.run
            self.compared += tuple(by_group(outcomes, blocks, roles, prepared.references, run))
            if by_finding:
                findings = Findings(with_effects(self.found.findings, outcomes, blocks, roles, run))
                self.found = replace(self.found, findings=findings)

    def identify(self) -> None:
        """The findings that repeat an earlier one, and the hash by which a signed table is known."""
        with self.problems.during("Grouping the findings"):
            self.leaders = same_rows(self.found.findings, self.prepared.blocks, self.prepared.run)
        with self.problems.during("Hashing the table"):
            self.source = describe.source(self.prepared)

    @cached_property
    def widened(self) -> Prepared:
        """What leakage is measured on: the table with its related rows' summaries and its formulas."""
        return with_what_was_found(self.prepared.with_summaries(), self.found)

    @property
    def testable(self) -> list[Group]:
        return list(compress(self.prepared.roles.groups, (group.testable for group in self.found.groups)))

    def measure_leakage(self, kept: Sequence[str]) -> "Leakage":
        """From all candidates, and from the ``kept`` ones. Returns what can measure more of it."""
        # Imported late, since scikit-learn is slow to load.
        from auditor.leakage.recovery import Leakage, unmeasured
        from auditor.learn.sample import Pool

        table = self.widened
        leakage = Leakage(Pool.of(table.dataset, table.roles, table.settings.seed, table.run), table.run)
        self.leaks = tuple(leakage.measure(table.roles.groups, kept))
        self.notices += unmeasured(self.testable, self.leaks)
        return leakage

    def record(self, command: Command) -> AuditRecord:
        prepared, found, outcomes, notices = self.prepared, self.found, self.compared, [*self.notices]
        info, late = prepared.dataset.info, Problems()
        little: dict[str, str] = {}
        if found.search:
            with late.during("Listing what could not be tested"):
                little = little_tested(prepared)
                notices += unchecked(prepared, found)
        roles, unhurried = prepared.roles, replace(prepared.run, deadline=None)
        few = few_rows(prepared.blocks, roles, unhurried) if self.is_counted else RARE - 1
        chances = [
            described(one, replace(prepared, run=unhurried), outcomes, few)
            for one in roles.chances
            if self.is_counted
        ]
        left_out = describe.left_out(prepared) if found.groups else {}
        left_out |= {one.record.protected: one.record.missing + one.record.invalid for one in chances}
        lacking = {
            name: left_out.get(name, 0) for name in (*roles.protected, *(one.name for one in roles.chances))
        }
        missing = [*without_outcome(outcomes), *without_group(lacking, info.rows, outcomes)]
        if not prepared.settings.is_cut and not (self.model and self.model.decides):
            missing += without_cutoff(outcomes)
        notices += [notice for one in chances for notice in one.notices]
        order = [target.name for target in prepared.small.roles.compared + roles.compared]
        unsearched = [*prepared.small.groups, *(group for one in chances for group in one.groups)]
        groups = tuple(sorted((*found.groups, *unsearched), key=lambda group: order.index(group.protected)))
        small = dict.fromkeys(group.protected for group in groups if (group.people or 0) < RARE)
        absent, gone = len(prepared.dataset.absent), prepared.small.groups
        if absent >= MANY * (info.rows + absent) and sum(group.people or 0 for group in gone) >= RARE:
            share, most = percent(absent / (info.rows + absent)), mode(group.protected for group in gone)
            text = f"every figure leaves out {share} of the rows, whose groups are too small"
            missing.insert(0, Doubt(text, most, kind="group"))
        missing += map(too_small_to_show, small)
        return AuditRecord(
            command=command,
            rows=info.rows + len(prepared.dataset.absent),
            small_group_rows=len(prepared.dataset.absent),
            few_rows=few,
            complete=found.complete,
            problems=(*found.problems, *self.problems, *late),
            source=self.source or Source(name=info.name, sha256=info.sha256),
            settings=prepared.settings.stored(),
            findings=with_positions(found.findings, self.leaders),
            groups=groups,
            left_out=left_out,
            chances=tuple(one.record for one in chances),
            columns=describe.columns(prepared, little),
            links=info.links,
            **doubts_apart([*missing, *prepared.notices, *found.notices, *notices]),
            repeats=_repeats(prepared),
            search=found.search,
            engine_runs=found.engine_runs,
            candidates=found.candidates,
            verified=self.verified,
            sweep=self.levels,
            leakage=self.leaks,
            scorecards=self.scorecards,
            remedy=self.remedy,
            outcomes=prepared.small.among(outcomes, self.outcomes, prepared.references, prepared.run),
            model=self.model,
        )


def doubts_apart(notices: Sequence[Notice]) -> dict[str, Any]:
    """The record's two fields. Doubts come in the order of their kinds, the gravest first."""
    doubts = [notice for notice in notices if isinstance(notice, Doubt)]
    return {
        "notices": tuple(notice for notice in notices if not isinstance(notice, Doubt)),
        "doubts": tuple(sorted(doubts, key=lambda doubt: get_args(DoubtKind).index(doubt.kind))),
    }


def _repeats(prepared: Prepared) -> RepeatsRecord | None:
    repeats = prepared.repeats
    if repeats is None or not repeats.columns:
        return None
    column = repeats.columns[0] if len(repeats.columns) == 1 else None
    return RepeatsRecord(column=column, rows_each=round(repeats.rows_each, 1))


@contextmanager
def until_the_deadline(run: Run) -> Iterator[None]:
    """There is a record even if the time runs out while the table is being read: the ``unread`` one."""
    try:
        yield
    except OutOfTimeError:
        if not run.expired:
            raise


def unread(command: Command, settings: Settings) -> AuditRecord:
    """The audit of a table that could not be read in time."""
    return AuditRecord(
        command=command,
        rows=0,
        complete=False,
        problems=(
            "The time ran out while the table was being read, so nothing was counted. Raise --timeout.",
        ),
        source=Source(name=None, sha256=None),
        settings=settings.stored(),
        findings=Findings(),
        groups=(),
        left_out={},
        columns=(),
    )
