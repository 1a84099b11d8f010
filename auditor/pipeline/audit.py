"""Wires the stages together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from auditor.errors import InputError, OutOfTimeError
from auditor.evidence.counts import UNCONFIRMED
from auditor.evidence.proposal import Proposal
from auditor.evidence.validate import Judged, select, validate
from auditor.pipeline import describe as accounts
from auditor.pipeline.describe import Draft
from auditor.pipeline.overlap import with_duplicates_marked
from auditor.pipeline.prepare import Study, opened
from auditor.record.audit import AuditRecord, Figures, SweepLevel
from auditor.record.engine_run import EngineRun
from auditor.record.finding import Findings
from auditor.remedy.advice import Adviser, ranked
from auditor.remedy.drop import Prices
from auditor.remedy.outcomes import by_group, read_outcomes, with_effects
from auditor.runtime import Run
from auditor.search.engine import search
from auditor.settings import Settings
from auditor.table.table import Notice

SWEEP = ((0.20, 0.90, 0.15), (0.15, 0.85, 0.10), (0.10, 0.80, 0.05), (0.05, 0.80, 0.025))


def prepare(source: Any, settings: Settings, run: Run) -> Study:
    """Open the table. The caller closes ``study.dataset``."""
    if settings.engine != ("complete",) or settings.verify or settings.background:
        from auditor.engines.logic.sampled import require

        require(settings)
    if settings.verify or settings.background is not None:
        from auditor.prolog_bridge.bridge import janus

        janus()
    dataset = opened(source, settings, run)
    try:
        return Study.of(dataset, settings, run)
    except BaseException:
        dataset.close()
        raise


def discover(study: Study) -> AuditRecord:
    """Engines propose, validation counts."""
    if not study.roles.candidates:
        aside = [
            f"{c.name!r} is set aside: {c.set_aside}." for c in study.dataset.info.columns if c.set_aside
        ]
        raise InputError(
            " ".join(["No column is left to audit besides those named in the options.", *aside[:3]])
        )
    draft = Draft(accounts.empty_record(study, "discover"))
    with draft.step("The search"):
        _find(study, draft)
    if study.settings.sweep:
        with draft.step("The sweep"):
            draft.set(sweep=tuple(_sweep(study)))
    verify(study, draft)
    return draft.record


def audit(study: Study) -> AuditRecord:
    """The search, then what follows from it. Settings that cannot be used are refused first."""
    roles, settings, run = study.roles, study.settings, study.run
    adviser = Adviser(study.dataset, roles, Prices.of(study.dataset.info, settings), settings.seed, run)
    outcomes, notices = read_outcomes(study.dataset, roles, settings.positive, run)
    draft = Draft(discover(study))
    draft.set(command="audit", notices=(*draft.record.notices, *notices))
    if not draft.record.groups:
        return draft.record
    if outcomes:
        with draft.step("Comparing outcomes"):
            draft.set(outcomes=tuple(by_group(outcomes, study.blocks, roles, run)))
            findings = with_effects(draft.record.findings, outcomes, study.blocks, roles, run)
            draft.set(findings=Findings(ranked(findings)))
    with draft.step("Grouping the findings"):
        draft.set(findings=Findings(with_duplicates_marked(draft.record.findings, study.blocks, run)))
    with draft.step("Hashing the table"):
        draft.set(source=accounts.source(study))
    remedy = adviser.remedy(draft.record.findings)
    draft.set(remedy=remedy)
    with draft.step("Checking the drop"):
        if remedy.drop or not draft.record.complete:
            remaining = len(_confirmed(study, adviser.kept(remedy.drop)))
        else:
            remaining = len(draft.record.findings.confirmed)
        draft.set(remedy=(remedy := remedy.model_copy(update={"remaining": remaining})))
    if settings.leakage:
        with draft.step("Measuring leakage"):
            run.check()
            label = next((outcome for outcome in outcomes if outcome.column == roles.label), None)
            remedy, leaks, notices = adviser.leakage(remedy, [g.rows for g in draft.record.groups], label)
            draft.set(remedy=remedy, leakage=tuple(leaks), notices=(*draft.record.notices, *notices))
    return draft.record


def verify(study: Study, draft: Draft) -> None:
    if study.settings.verify:
        from auditor.prolog_bridge.verify import verify as recount

        with draft.step("The recount in Prolog"):
            recount(draft.record.findings, study.dataset, study.roles, study.run)
            draft.set(verified=True)


def _find(study: Study, draft: Draft) -> None:
    settings = study.settings
    result = search(study.survey, settings, study.run) if "complete" in settings.engine else None
    learned, runs, notices = _learn(study)
    nearest = result.nearest if result else []
    judged = _validate(study, [*(result.proposals if result else []), *learned, *nearest])
    findings = select(judged)
    shown, heads = {one.rule for one in findings}, {one.rule.head for one in findings}
    missed = {proposal.rule for proposal in nearest if proposal.rule.head not in heads}
    rejected = {proposal.rule for proposal in learned} - shown
    candidates = sorted((one for one in judged if one.rule in rejected), key=lambda one: one.standing)
    account = accounts.search(study, result)
    problems = [
        f"{own.engine} did not finish run {own.run} for {own.protected}: {own.problem}"
        for own in runs
        if not own.finished
    ]
    if account.finished_description:
        problems.append(
            f"The search ran out of time after {account.finished:,} of {account.column_sets:,} column sets."
        )
    if len(candidates) < len(rejected):
        problems.append("The time ran out before the learned rules were counted.")
    draft.set(
        complete=result is not None and account.finished_description is None,
        problems=tuple(problems),
        findings=accounts.described(study, findings),
        candidates=accounts.described(study, candidates, drawn=0),
        search=account,
        engine_runs=tuple(runs),
        notices=(*study.notices, *notices),
        **accounts.groups(study, accounts.described(study, [one for one in judged if one.rule in missed])),
    )


def _learn(study: Study) -> tuple[list[Proposal], list[EngineRun], list[Notice]]:
    settings, dataset, run = study.settings, study.dataset, study.run
    engines = [engine for engine in dict.fromkeys(settings.engine) if engine != "complete"]
    if not engines:
        return [], [], []
    from auditor.engines.logic.sampled import propose

    table = study.rows_in_memory()
    notices = [Notice(f"The logic engines drew their rows from a seeded sample of {table.rows:,}.")]
    results = [propose(engine, table, study.roles, study.survey.space, settings, run) for engine in engines]
    proposals = [proposal for own, _ in results for proposal in own]
    return proposals, [one for _, own in results for one in own], notices * (table.rows < dataset.info.rows)


def _validate(study: Study, proposals: Sequence[Proposal]) -> list[Judged]:
    return validate(proposals, study.blocks, study.roles, study.survey.space, study.settings, study.run)


def _confirmed(study: Study, columns: Sequence[str] | None = None) -> list[Judged]:
    """The confirmed findings of a search that must finish."""
    study.run.check()
    result = search(study.survey, study.settings, study.run, columns)
    if result.finished_length < study.settings.max_columns:
        raise OutOfTimeError
    return [one for one in select(_validate(study, result.proposals)) if one.rank < UNCONFIRMED]


def _sweep(study: Study) -> Iterator[SweepLevel]:
    for recall, precision, coverage in SWEEP:
        limits = replace(study.settings, min_recall=recall, min_precision=precision, min_coverage=coverage)
        paper, tested = (
            accounts.sweep_result(_confirmed(replace(study, settings=replace(limits, paper=own))))
            for own in (True, False)
        )
        yield SweepLevel(
            thresholds=Figures(recall=recall, precision=precision, coverage=coverage),
            paper=paper,
            tested=tested,
        )
