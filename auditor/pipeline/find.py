"""The search stage: engines propose, and validation counts and judges."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from statistics import fmean

from auditor.errors import InputError, OutOfTimeError
from auditor.evidence.validate import Judged, Proposal, select, validate
from auditor.language.cuts import with_short_cuts
from auditor.language.formula import Formula
from auditor.language.formulas.aggregates import Aggregate
from auditor.language.rule import Rule
from auditor.logic import engines
from auditor.pipeline import describe
from auditor.pipeline.prepare import Prepared
from auditor.record.audit import EngineRun, Figures, GroupRecord, Search, SweepLevel, SweepResult
from auditor.record.finding import Findings, columns_of
from auditor.runtime import Problems
from auditor.search.engine import search
from auditor.search.families.words import telling_words, untried_words
from auditor.search.summaries import telling_rows
from auditor.table.table import Doubt, Notice

SWEEP = ((0.20, 0.90, 0.15), (0.15, 0.85, 0.10), (0.10, 0.80, 0.05), (0.05, 0.80, 0.025))


@dataclass(frozen=True)
class Found:
    """Each field is the record's field of that name. Without ``groups``, nothing was counted in time."""

    findings: Findings = field(default_factory=Findings)
    candidates: Findings = field(default_factory=Findings)
    groups: tuple[GroupRecord, ...] = ()
    search: Search | None = None
    complete: bool = False
    engine_runs: tuple[EngineRun, ...] = ()
    notices: tuple[Notice, ...] = ()
    problems: tuple[str, ...] = ()


def find(prepared: Prepared) -> Found:
    if not prepared.roles.targets:
        return Found()  # The groups are known only as chances.
    if not prepared.roles.candidates and not prepared.roles.related:
        columns = prepared.dataset.info.columns
        aside = [f"{c.name!r} is set aside: {c.set_aside}." for c in columns if c.set_aside]
        raise InputError(
            " ".join(["No column is left to audit besides those named in the options.", *aside[:3]])
        )
    problems = Problems()
    with problems.during("The search"):
        return _find(prepared)
    return Found(problems=tuple(problems))


def _find(prepared: Prepared) -> Found:
    results = [
        engine.propose(prepared.dataset, prepared.survey, prepared.settings, prepared.run)
        for engine in engines.chosen(prepared.settings)
    ]
    proposals = [proposal for result in results for proposal in result.proposals]
    nearest = [proposal for result in results for proposal in result.nearest]
    problems = [problem for result in results for problem in result.problems]
    reach = next((result.reach for result in results if result.reach), None)
    notices = [notice for result in results for notice in result.notices]
    notices += untried_words(prepared.survey, prepared.vocabularies, prepared.settings)
    if reach is None:
        notices.append(
            Doubt("only samples were searched", kind="rule", way_out="add --engine complete", asks=True)
        )

    judged = _validate(prepared, [*proposals, *nearest])
    findings = select(judged, prepared.settings)
    shown, heads = {one.rule for one in findings}, {one.rule.head for one in findings}
    missed = {proposal.rule for proposal in nearest if proposal.rule.head not in heads}
    rejected = {proposal.rule for proposal in proposals if proposal.seen is not None} - shown
    candidates = sorted(
        (one for one in judged if one.rule in rejected), key=lambda one: (one.grade, one.standing)
    )
    if len(candidates) < len(rejected):
        problems.append("The time ran out before the learned rules were counted.")
    misses = [one for one in judged if one.rule in missed]
    shortened = _short_cuts(prepared, [one.rule for one in (*findings, *candidates, *misses)])
    return Found(
        findings=describe.findings(prepared, findings, shortened),
        candidates=describe.findings(prepared, candidates, shortened, drawn=0),
        groups=describe.groups(prepared, describe.findings(prepared, misses, shortened)),
        search=describe.search(prepared, reach),
        complete=reach is not None and reach.complete,
        engine_runs=tuple(run for result in results for run in result.runs),
        notices=tuple(dict.fromkeys(notices)),
        problems=tuple(problems),
    )


def _short_cuts(prepared: Prepared, rules: Sequence[Rule]) -> dict[Rule, Rule]:
    """The form in which each rule is shown. Under --paper, or out of time, cuts stay values of the column."""
    with suppress(OutOfTimeError):
        if not prepared.criteria.takes_rows_as_given:
            return dict(zip(rules, with_short_cuts(rules, prepared.dataset, prepared.run), strict=True))
    return {}


def confirmed(prepared: Prepared, columns: Sequence[str] | None = None) -> list[Judged]:
    """The confirmed findings in the whole rule space, or on these columns. It finishes or raises."""
    prepared.run.check()
    result = search(prepared.survey, prepared.settings, prepared.run, columns)
    if not result.reach.complete:
        raise OutOfTimeError
    findings = select(_validate(prepared, result.proposals), prepared.settings)
    return [one for one in findings if one.grade.confirmed]


def with_what_was_found(prepared: Prepared, found: Found) -> Prepared:
    """For leakage and scorecards, which take the words only of columns that have a finding."""
    return prepared.with_formulas(telling_formulas(prepared, found.findings, columns_of(found.findings)))


def telling_formulas(prepared: Prepared, findings: Findings, texts: Collection[str]) -> list[Formula]:
    """The formulas that passed a test, though they were no candidates, with the words of those ``texts``.

    Sets of words stay out. They were chosen on half of the rows, and would flatter a model there.
    """
    formulas = [formula for f in findings if f.confirmed for formula in f.rule.formulas]
    passed: list[Formula] = [
        formula for formula in formulas if len(formula.quoted) <= 1 or isinstance(formula, Aggregate)
    ]
    passed += telling_rows(prepared.survey, prepared.settings.alpha, prepared.run)
    for vocabulary in prepared.vocabularies:
        if vocabulary.column in texts:
            passed += telling_words(prepared.survey, vocabulary, prepared.settings.alpha, prepared.run)
    return list(dict.fromkeys(passed))


def sweep(prepared: Prepared) -> tuple[SweepLevel, ...]:
    levels = []
    for recall, precision, coverage in SWEEP:
        limits = replace(prepared.settings, min_recall=recall, min_precision=precision, min_coverage=coverage)
        levels.append(
            SweepLevel(
                thresholds=Figures(recall=recall, precision=precision, coverage=coverage),
                paper=_summed_up(confirmed(prepared.judged_by(replace(limits, paper=True)))),
                tested=_summed_up(confirmed(prepared.judged_by(replace(limits, paper=False)))),
            )
        )
    return tuple(levels)


def _summed_up(findings: Sequence[Judged]) -> SweepResult:
    if not findings:
        return SweepResult(findings=0, mean=None, best=None)
    figures = {name: [getattr(one.counts, name) for one in findings] for name in Figures.model_fields}
    return SweepResult(
        findings=len(findings),
        mean=Figures(**{name: fmean(values) for name, values in figures.items()}),
        best=Figures(**{name: max(values) for name, values in figures.items()}),
    )


def _validate(prepared: Prepared, proposals: Sequence[Proposal]) -> list[Judged]:
    return validate(proposals, prepared.survey, prepared.settings, prepared.run)
