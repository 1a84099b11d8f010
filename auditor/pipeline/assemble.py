"""The last stage: what the others returned becomes the record."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mode
from typing import Any, Literal, get_args

from auditor.outcomes.missing import MANY, without_group, without_outcome
from auditor.pipeline import describe
from auditor.pipeline.chances import described
from auditor.pipeline.coverage import little_tested, unchecked
from auditor.pipeline.find import Found
from auditor.pipeline.prepare import Prepared
from auditor.record.audit import AuditRecord, RepeatsRecord, Source, SweepLevel, too_small_to_show
from auditor.record.finding import Findings
from auditor.record.outcomes import Outcomes
from auditor.record.remedy import Leak, Remedy
from auditor.record.scorecard import Scorecard
from auditor.runtime import Problems
from auditor.search.rarity import few_rows
from auditor.settings import Settings
from auditor.table.table import RARE, Doubt, DoubtKind, Notice
from auditor.wording import percent

Command = Literal["audit", "discover", "check", "train", "model", "monitor"]


def assemble(
    command: Command,
    prepared: Prepared,
    found: Found,
    *,
    source: Source | None = None,
    problems: Sequence[str] = (),
    notices: Sequence[Notice] = (),
    verified: bool = False,
    sweep: tuple[SweepLevel, ...] = (),
    outcomes: tuple[Outcomes, ...] = (),
    remedy: Remedy | None = None,
    leakage: tuple[Leak, ...] | None = None,
    scorecards: tuple[Scorecard, ...] = (),
) -> AuditRecord:
    """``problems`` and ``notices`` are those of the stages after the search."""
    info, late = prepared.dataset.info, Problems()
    little: dict[str, str] = {}
    if found.search:
        with late.during("Listing what could not be tested"):
            little = little_tested(prepared)
            notices = [*notices, *unchecked(prepared, found)]
    roles, unhurried = prepared.roles, replace(prepared.run, deadline=None)
    is_counted = bool(found.groups) or not roles.targets
    few = few_rows(prepared.blocks, roles, unhurried) if is_counted else RARE - 1
    chances = [
        described(one, replace(prepared, run=unhurried), outcomes, few) for one in roles.chances if is_counted
    ]
    left_out = describe.left_out(prepared) if found.groups else {}
    left_out |= {one.record.protected: one.record.missing + one.record.invalid for one in chances}
    lacking = {
        name: left_out.get(name, 0) for name in (*roles.protected, *(one.name for one in roles.chances))
    }
    missing = [*without_outcome(outcomes), *without_group(lacking, info.rows, outcomes)]
    notices = [*notices, *(notice for one in chances for notice in one.notices)]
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
        problems=(*found.problems, *problems, *late),
        source=source or Source(name=info.name, sha256=info.sha256),
        settings=prepared.settings.stored(),
        findings=found.findings,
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
        verified=verified,
        sweep=sweep,
        leakage=leakage,
        scorecards=scorecards,
        remedy=remedy,
        outcomes=outcomes,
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
