"""The stages of ``discover`` and ``audit``, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal

from auditor.drop.cheapest import Prices, advise
from auditor.errors import InputError, OutOfTimeError
from auditor.logic.prolog.verify import verify, verify_scorecards
from auditor.outcomes.effects import with_effects
from auditor.outcomes.groups import by_group
from auditor.outcomes.kinds import Amount, Outcome, Selection
from auditor.outcomes.reading import read_outcomes, require_direction
from auditor.pipeline import describe
from auditor.pipeline.assemble import assemble, unread
from auditor.pipeline.carriers import with_carriers
from auditor.pipeline.describe import same_rows, with_positions
from auditor.pipeline.find import Found, confirmed, find, sweep, with_what_was_found
from auditor.pipeline.prepare import Prepared, prepare
from auditor.record.audit import AuditRecord, SweepLevel
from auditor.record.finding import Findings
from auditor.record.outcomes import Outcomes
from auditor.record.remedy import Leak, Remedy
from auditor.record.scorecard import Scorecard
from auditor.runtime import Problems, Run
from auditor.settings import Settings
from auditor.settings.gate import Limits
from auditor.table.table import Doubt, Notice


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
    levels = swept(prepared, problems)
    verified = recounted(prepared, found.findings, problems)
    return assemble("discover", prepared, found, problems=problems, sweep=levels, verified=verified)


def audit(prepared: Prepared) -> AuditRecord:
    """The search, then what follows from it. Settings that cannot be used are refused first."""
    prices = Prices.of(prepared.dataset.info, prepared.settings)
    roles, settings, run = prepared.roles, prepared.settings, prepared.run
    outcomes, notices = read_outcomes(prepared.dataset, roles, settings, run)
    if isinstance(settings, Limits) and settings.min_impact_ratio is not None:
        if outcomes and isinstance(outcomes[0], Amount):
            raise InputError(
                f"--min-impact-ratio limits a share that is selected, and {outcomes[0].column} is an amount. "
                "Leave it out, or give the amount as --prediction with a --cutoff."
            )
        require_direction(notices, roles.prediction or roles.label, "--min-impact-ratio")

    found, problems = find(prepared), Problems()
    levels = swept(prepared, problems)
    if not found.groups:
        return _unsearched(prepared, found, outcomes, problems, notices)
    verified = recounted(prepared, found.findings, problems)
    findings, source = found.findings, None
    compared: tuple[Outcomes, ...] = ()
    if outcomes:
        with problems.during("Comparing outcomes"):
            compared = tuple(by_group(outcomes, prepared.blocks, roles, settings.reference, run))
            findings = Findings(with_effects(findings, outcomes, prepared.blocks, roles, run))
        with problems.during("Finding what carries the gaps"):
            compared = with_carriers(compared, outcomes, prepared, findings)
    leaders = {}
    with problems.during("Grouping the findings"):
        leaders = same_rows(findings, prepared.blocks, run)
    found = replace(found, findings=findings)
    with problems.during("Hashing the table"):
        source = describe.source(prepared)

    remedy = advise(findings, roles, prices, run)
    with problems.during("Checking the drop"):
        remedy = _checked(remedy, prices, prepared, found)
    learnt = _Learnt(remedy)
    if settings.leakage:
        label = next(
            (one for one in outcomes if isinstance(one, Selection) and one.column == roles.label), None
        )
        with problems.during("Measuring leakage"):
            run.check()
            learnt.fill(
                with_what_was_found(prepared.with_summaries(), found), found, label, compared, problems
            )
        verified = verified and _scorecards_recounted(prepared, learnt.cards, problems)
    record = assemble(
        "audit",
        prepared,
        replace(found, findings=with_positions(findings, leaders)),
        source=source,
        problems=problems,
        notices=[*notices, *learnt.doubts],
        verified=verified,
        sweep=levels,
        outcomes=compared,
        remedy=learnt.remedy,
        leakage=learnt.leaks,
        scorecards=learnt.cards,
    )
    return record.model_copy(update={"outcomes": prepared.small.among(compared, outcomes, run)})


def _unsearched(
    prepared: Prepared,
    found: Found,
    outcomes: Sequence[Outcome],
    problems: Problems,
    notices: Sequence[Notice],
) -> AuditRecord:
    """The time ran out, or the groups are known only as chances, by which outcomes can be compared."""
    compared, source = [], None
    if outcomes and not prepared.roles.targets:
        with problems.during("Comparing outcomes"):
            compared = by_group(
                outcomes, prepared.blocks, prepared.roles, prepared.settings.reference, prepared.run
            )
            source = describe.source(prepared)
    return assemble(
        "audit", prepared, found, source=source, problems=problems, notices=notices, outcomes=tuple(compared)
    )


@dataclass
class _Learnt:
    """What models add to an audit. If the time runs out, what they have added by then stays."""

    remedy: Remedy
    leaks: tuple[Leak, ...] | None = None
    cards: tuple[Scorecard, ...] = ()
    doubts: Sequence[Doubt] = ()

    def fill(
        self,
        prepared: Prepared,
        found: Found,
        label: Selection | None,
        compared: Sequence[Outcomes],
        problems: Problems,
    ) -> None:
        # Imported late, since scikit-learn is slow to load.
        from auditor.drop.cost import label_cost
        from auditor.leakage.recovery import Leakage, unmeasured
        from auditor.leakage.scorecards import scorecards
        from auditor.leakage.tracing import with_needed_columns, with_tables
        from auditor.learn.sample import Pool

        dataset, roles, settings, run = prepared.dataset, prepared.roles, prepared.settings, prepared.run
        prices, pool = Prices.of(dataset.info, settings), Pool.of(dataset, roles, settings.seed, run)
        leakage, kept = Leakage(pool, run), prices.kept(roles.candidates, self.remedy.drop)
        testable = list(compress(roles.groups, (group.testable for group in found.groups)))
        leaks = leakage.measure(roles.groups, kept)
        if dataset.linked:
            leaks = with_tables(leaks, leakage, dataset.linked, prices)
        self.leaks, self.doubts = tuple(leaks), unmeasured(testable, leaks)
        self.remedy = leakage.along(self.remedy, leaks, prices)
        if label and self.remedy.drop:
            with problems.during("Measuring what the drop costs"):
                cost = label_cost(pool, label, kept, compared, settings.approval_rate, run)
                self.remedy = self.remedy.model_copy(update={"label_cost": cost})
        with problems.during("Making the scorecards"):
            self.cards = scorecards(testable, pool, dataset, run)
            self.leaks = tuple(with_needed_columns(leaks, self.cards, leakage, prices.sources))


def recounted(prepared: Prepared, findings: Findings, problems: Problems) -> bool:
    """Whether SWI-Prolog was asked to count the findings again, and agreed."""
    if prepared.settings.verify and prepared.roles.targets:
        with problems.during("The recount in Prolog"):
            verify(findings, prepared.dataset, prepared.roles, prepared.run)
            return True
    return False


def _scorecards_recounted(prepared: Prepared, cards: tuple[Scorecard, ...], problems: Problems) -> bool:
    with problems.during("The recount of the scorecards in Prolog"):
        verify_scorecards(cards, prepared.dataset, prepared.roles, prepared.run)
        return True
    return False


def swept(prepared: Prepared, problems: Problems) -> tuple[SweepLevel, ...]:
    if prepared.settings.sweep and prepared.roles.targets:
        with problems.during("The sweep"):
            return sweep(prepared)
    return ()


def _checked(remedy: Remedy, prices: Prices, prepared: Prepared, found: Found) -> Remedy:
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
        remaining = len(confirmed(prepared, [*prices.kept(prepared.roles.candidates, remedy.drop), *related]))
    return remedy.model_copy(update={"remaining": remaining})
