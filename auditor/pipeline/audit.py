"""The stages of ``discover`` and ``audit``, in order."""

from typing import Any, Literal

from auditor.drop.cheapest import Prices, advise
from auditor.errors import InputError
from auditor.logic.prolog.verify import verify_scorecards
from auditor.outcomes.kinds import Amount, Selection
from auditor.outcomes.reading import read_outcomes, require_direction
from auditor.pipeline.carriers import with_carriers
from auditor.pipeline.find import Found, confirmed
from auditor.pipeline.prepare import Prepared, prepare
from auditor.pipeline.stages import Stages, unread, until_the_deadline
from auditor.record.audit import AuditRecord
from auditor.record.remedy import Remedy
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.settings.gate import Limits


def from_source(
    command: Literal["audit", "discover"], source: Any, settings: Settings, run: Run
) -> AuditRecord:
    with until_the_deadline(run), prepare(source, settings, run) as prepared:
        return audit(prepared) if command == "audit" else Stages.searched(prepared).record("discover")
    return unread(command, settings)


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

    stages = Stages.searched(prepared, notices)
    if stages.is_counted:
        stages.compare(outcomes, by_finding=True)
        stages.identify()
    if not stages.found.groups:
        return stages.record("audit")

    findings, problems = stages.found.findings, stages.problems
    with problems.during("Finding what carries the gaps"):
        stages.compared = with_carriers(stages.compared, outcomes, prepared, findings)
    stages.remedy = advise(findings, roles, prices, run)
    with problems.during("Checking the drop"):
        stages.remedy = _checked(stages.remedy, prices, prepared, stages.found)
    if settings.leakage:
        with problems.during("Measuring leakage"):
            run.check()
            _learn(stages, stages.remedy)
        if stages.verified:
            stages.verified = False
            with problems.during("The recount of the scorecards in Prolog"):
                verify_scorecards(stages.scorecards, prepared.dataset, roles, run)
                stages.verified = True
    return stages.record("audit")


def _learn(stages: Stages, remedy: Remedy) -> None:
    """What models add to an audit: leakage, the cost of the drop, and the scorecards."""
    # Imported late, since scikit-learn is slow to load.
    from auditor.drop.cost import label_cost
    from auditor.leakage.scorecards import scorecards
    from auditor.leakage.tracing import with_needed_columns, with_tables

    prepared = stages.widened
    dataset, roles, settings, run = prepared.dataset, prepared.roles, prepared.settings, prepared.run
    prices = Prices.of(dataset.info, settings)
    kept = prices.kept(roles, remedy.drop)
    leakage = stages.measure_leakage(kept)
    leaks = stages.leaks or ()
    if dataset.linked:
        leaks = stages.leaks = tuple(with_tables(leaks, leakage, dataset.linked, prices))
    remedy = stages.remedy = leakage.along(remedy, leaks, prices)
    labels = [one for one in stages.outcomes if isinstance(one, Selection) and one.column == roles.label]
    if labels and remedy.drop:
        with stages.problems.during("Measuring what the drop costs"):
            cost = label_cost(leakage.pool, labels[0], kept, stages.compared, settings.approval_rate, run)
            stages.remedy = remedy.model_copy(update={"label_cost": cost})
    with stages.problems.during("Making the scorecards"):
        stages.scorecards = scorecards(stages.testable, leakage.pool, dataset, run)
        stages.leaks = tuple(with_needed_columns(leaks, stages.scorecards, leakage, prices.sources))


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
        remaining = len(confirmed(prepared, [*prices.kept(prepared.roles, remedy.drop), *related]))
    return remedy.model_copy(update={"remaining": remaining})
