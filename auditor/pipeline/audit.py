"""The stages of ``discover`` and ``audit``, in order."""

from dataclasses import replace
from typing import Any, Literal

from auditor.errors import OutOfTimeError
from auditor.outcomes.effects import with_effects
from auditor.outcomes.groups import by_group
from auditor.outcomes.reading import read_outcomes, require_direction
from auditor.pipeline import describe
from auditor.pipeline.assemble import assemble, unread
from auditor.pipeline.find import Found, confirmed, find, sweep, with_what_was_found
from auditor.pipeline.overlap import with_duplicates_marked
from auditor.pipeline.prepare import Prepared, prepare
from auditor.pipeline.problems import Problems
from auditor.prolog_bridge.verify import verify, verify_scorecards
from auditor.record.audit import AuditRecord, SweepLevel
from auditor.record.finding import Findings
from auditor.record.outcomes import Outcomes
from auditor.record.remedy import Leak, Remedy
from auditor.record.scorecard import Scorecard
from auditor.remedy.advice import Adviser
from auditor.remedy.drop import Prices
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.settings.gate import Limits


def from_source(
    command: Literal["audit", "discover"], source: Any, settings: Settings, run: Run
) -> AuditRecord:
    """There is a record even if the time runs out while the table is being read."""
    try:
        with prepare(source, settings, run) as prepared:
            return audit(prepared) if command == "audit" else discover(prepared)
    except OutOfTimeError:
        if not run.expired:
            raise
        return unread(command, settings)


def discover(prepared: Prepared) -> AuditRecord:
    found, problems = find(prepared), Problems()
    levels = _swept(prepared, problems)
    verified = recounted(prepared, found.findings, problems)
    return assemble("discover", prepared, found, problems=problems, sweep=levels, verified=verified)


def audit(prepared: Prepared) -> AuditRecord:
    """The search, then what follows from it. Settings that cannot be used are refused first."""
    Prices.of(prepared.dataset.info, prepared.settings)
    roles, settings, run = prepared.roles, prepared.settings, prepared.run
    outcomes, notices = read_outcomes(prepared.dataset, roles, settings, run)
    if isinstance(settings, Limits) and settings.min_impact_ratio is not None:
        require_direction(notices, roles.prediction or roles.label, "--min-impact-ratio")

    found, problems = find(prepared), Problems()
    levels = _swept(prepared, problems)
    if not found.groups:
        return assemble("audit", prepared, found, problems=problems, notices=notices)
    verified = recounted(prepared, found.findings, problems)
    findings, source = found.findings, None
    compared: tuple[Outcomes, ...] = ()
    if outcomes:
        with problems.during("Comparing outcomes"):
            compared = tuple(by_group(outcomes, prepared.blocks, roles, settings.reference, run))
            findings = Findings(with_effects(findings, outcomes, prepared.blocks, roles, run))
    with problems.during("Grouping the findings"):
        findings = Findings(with_duplicates_marked(findings, prepared.blocks, run))
    found = replace(found, findings=findings)
    with problems.during("Hashing the table"):
        source = describe.source(prepared)

    adviser = _adviser(prepared)
    remedy = adviser.remedy(findings)
    with problems.during("Checking the drop"):
        remedy = _checked(remedy, adviser, prepared, found)
    leakage: tuple[Leak, ...] | None = None
    cards: tuple[Scorecard, ...] = ()
    if settings.leakage:
        with problems.during("Measuring leakage"):
            run.check()
            adviser = _adviser(with_what_was_found(prepared.with_summaries(), found))
            remedy, leaks, unmeasured = adviser.leakage(remedy, [g.rows for g in found.groups])
            leakage, notices = tuple(leaks), [*notices, *unmeasured]
        label = next((outcome for outcome in outcomes if outcome.column == roles.label), None)
        if label and remedy.drop:
            with problems.during("Measuring what the drop costs"):
                remedy = adviser.costed(remedy, label, compared, settings.approval_rate)
        with problems.during("Making the scorecards"):
            cards = _scorecards(adviser, found)
            leakage = leakage and adviser.with_needed_columns(leakage, cards)
        verified = verified and _scorecards_recounted(prepared, cards, problems)
    return assemble(
        "audit",
        prepared,
        found,
        source=source,
        problems=problems,
        notices=notices,
        verified=verified,
        sweep=levels,
        outcomes=compared,
        remedy=remedy,
        leakage=leakage,
        scorecards=cards,
    )


def _adviser(prepared: Prepared) -> Adviser:
    prices = Prices.of(prepared.dataset.info, prepared.settings)
    return Adviser(prepared.dataset, prepared.roles, prices, prepared.settings.seed, prepared.run)


def recounted(prepared: Prepared, findings: Findings, problems: Problems) -> bool:
    """Whether SWI-Prolog was asked to count the findings again, and agreed."""
    if prepared.settings.verify:
        with problems.during("The recount in Prolog"):
            verify(findings, prepared.dataset, prepared.roles, prepared.run)
            return True
    return False


def _scorecards(adviser: Adviser, found: Found) -> tuple[Scorecard, ...]:
    adviser.run.check()
    from auditor.scorecards.building import scorecards

    testable = [group for group, own in zip(adviser.roles.groups, found.groups, strict=True) if own.testable]
    return scorecards(testable, adviser.pool, adviser.dataset, adviser.run)


def _scorecards_recounted(prepared: Prepared, cards: tuple[Scorecard, ...], problems: Problems) -> bool:
    with problems.during("The recount of the scorecards in Prolog"):
        verify_scorecards(cards, prepared.dataset, prepared.roles, prepared.run)
        return True
    return False


def _swept(prepared: Prepared, problems: Problems) -> tuple[SweepLevel, ...]:
    if prepared.settings.sweep:
        with problems.during("The sweep"):
            return sweep(prepared)
    return ()


def _checked(remedy: Remedy, adviser: Adviser, prepared: Prepared, found: Found) -> Remedy:
    """The remedy with the number of findings that a search without its columns still confirms.

    In one table, each confirmed rule that is no finding has all the columns of one that is. So after a
    complete search, a drop that breaks every finding leaves nothing for a second search to find.
    """
    if found.complete and not remedy.drop:
        remaining = len(found.findings.confirmed)
    elif found.complete and not remedy.unavoidable and not prepared.roles.related:
        remaining = 0
    else:
        related = [name for name in prepared.roles.related if name not in remedy.drop]
        remaining = len(confirmed(prepared, [*adviser.kept(remedy.drop), *related]))
    return remedy.model_copy(update={"remaining": remaining})
