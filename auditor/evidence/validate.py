"""Counting proposed rules on every row, giving verdicts, and deciding which rules are findings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, get_args

from auditor.errors import OutOfTimeError
from auditor.evidence.block import Block
from auditor.evidence.counts import Counts
from auditor.evidence.rivals import Rival, Sampling, joined_columns, shorter_rules
from auditor.evidence.space import LEARNED_SHARE, Family
from auditor.evidence.survey import Survey
from auditor.evidence.verdicts import Criteria, Grade, Verdict, least_strength
from auditor.language.formulas.aggregates import Aggregate, Total
from auditor.language.formulas.pieces import Characters
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.runtime import Run
from auditor.settings import Thresholds
from auditor.settings.search import Engine
from auditor.table.dataset import Parts
from auditor.table.table import Table

CLEARLY_BETTER = 1.2
"""The separation of a rule that is harder to read must be this many times that of a plainer one."""
_A_LIST, _A_DENIAL = 1.25, 1.5
"""A formula weighs 1: a prefix comes before the codes that have it, and "Mrs or Miss" before "not Mr"."""
_RULES_A_PASS = 500
_ENGINES = (*get_args(Engine), "check")


@dataclass(frozen=True)
class Proposal:
    """A rule that an engine thinks worth counting.

    A sampled engine gives the rows that it has ``seen``, before voting and with every column: a rule
    from outside the space is tested on the others. A rule that was chosen on a part of the rows, as a
    value set is, names its ``family`` and brings its ``held_out`` counts. ``counts`` and ``rivals`` from
    a cube stand in only when no time is left for another pass over the rows.
    """

    rule: Rule
    engine: str
    seen: Table | None = None
    held_out: Counts | None = None
    counts: Counts | None = None
    family: Family | None = None
    rivals: Sequence[Rival] = ()


@dataclass(frozen=True)
class Judged:
    rule: Rule
    counts: Counts
    grade: Grade
    verdict: Verdict | None
    p_value: float
    engines: tuple[str, ...]
    held_out: Counts | None = None
    no_better_than: tuple[tuple[str, ...], ...] = ()
    """The columns of each rival that it does not clearly beat."""
    sampling: Sampling | None = None

    @property
    def standing(self) -> tuple[Any, ...]:
        """The order of findings. Names decide only between rules that are equal in every figure."""
        conditions = self.rule.conditions
        figures = (-self.counts.separation, self.grade, len(self.rule.columns), -self.counts.tp)
        form = sorted(condition.plainness for condition in conditions)
        # A whole word reads better than some characters of it.
        fragments = sum(isinstance(formula, Characters) for formula in self.rule.formulas)
        return (*figures, len(conditions), form, fragments, _ENGINES.index(self.engines[0]), str(self.rule))


def validate(proposals: Sequence[Proposal], survey: Survey, limits: Thresholds, run: Run) -> list[Judged]:
    """Each distinct rule once, with the engines that earned it its best verdict."""
    counts: dict[Rule, Counts] = {}
    with suppress(OutOfTimeError):
        # Rules that have no counts yet go first, and what is counted before the deadline is kept.
        rules = (proposal.rule for proposal in sorted(proposals, key=lambda p: bool(p.counts)))
        counts.update(_counted(rules, survey.blocks, run))
    counted = [
        (proposal, proposal.family or survey.space.family(proposal.rule))
        for proposal in proposals
        if proposal.rule in counts or proposal.counts
    ]
    learned = sum(family is None for _, family in counted)
    by_rule: dict[Rule, list[Judged]] = defaultdict(list)
    for proposal, family in counted:
        rule = proposal.rule
        whole = counts.get(rule) or proposal.counts
        assert whole is not None
        held_out = proposal.held_out
        if family is None:
            unseen = _unseen(proposal, counts, survey)
            factor, held_out = learned / LEARNED_SHARE, unseen[rule]
            rivals = _rivals(rule, unseen, survey, run)
        else:
            factor = family.factor_on(rule.columns, whole.base_rate)
            tested = {rule: held_out} if held_out else counts
            rivals = _rivals(rule, tested, survey, run) if rule in tested else proposal.rivals
        by_rule[rule].append(judge(proposal, whole, rivals, factor, limits, held_out))
    return [
        _credited(min(proposals, key=lambda one: (one.grade, one.p_value)), proposals)
        for proposals in by_rule.values()
    ]


def validate_given(rules: Sequence[Rule], survey: Survey, limits: Thresholds, run: Run) -> list[Judged]:
    """Each distinct rule whose group has members, judged as a search would judge it."""
    counts = dict(_counted(rules, survey.blocks, run))
    judged = []
    for rule in dict.fromkeys(rules):
        if base_rate := counts[rule].base_rate:
            factor = survey.space.factor_for_given(rule, base_rate)
            rivals = _rivals(rule, counts, survey, run)
            judged.append(judge(Proposal(rule, "check"), counts[rule], rivals, factor, limits))
    return judged


def judge(
    proposal: Proposal,
    counts: Counts,
    rivals: Sequence[Rival],
    factor: float,
    limits: Thresholds,
    held_out: Counts | None = None,
) -> Judged:
    """With ``held_out`` counts, the tests are taken on those, and ``rivals`` are counted on them too."""
    tested = held_out or counts
    p_value = min(1.0, tested.p_value * factor)
    length = max(len(proposal.rule.columns), len(proposal.rule.sources))
    criteria, cells, level = Criteria.of(limits), tested.cells[:, :, None], limits.alpha / factor
    grade = criteria.after_test(criteria.grade_of(counts, length), counts, p_value, held_out)
    unbeaten = [rival.columns for rival in criteria.to_beat(rivals) if not rival.is_beaten(cells, level)]
    if unbeaten:
        grade = Grade.NONE
    verdict, engines = criteria.verdict(grade, counts), (proposal.engine,)
    sampling = Sampling.of(counts, tested, rivals, factor) if verdict else None
    return Judged(
        proposal.rule, counts, grade, verdict, p_value, engines, held_out, tuple(unbeaten), sampling
    )


def select(judged: Iterable[Judged], limits: Thresholds) -> list[Judged]:
    """The findings, best first: on each set of the user's columns, the best rule that reaches the bar which
    the findings on its subsets set. Beside a plain rule may stand one with a formula that outdoes it.

    A giveaway stands apart. It hides nothing, and gives way only to a broad rule as sure as itself.
    A finding is credited to every engine that reached its grade on its columns.
    """
    broad: dict[tuple[Group, tuple[str, ...]], list[Judged]] = defaultdict(list)
    giveaways: dict[tuple[Group, tuple[str, ...]], list[Judged]] = defaultdict(list)
    for one in judged:
        if one.grade != Grade.NONE:
            (giveaways if one.grade == Grade.GIVEAWAY else broad)[one.rule.head, one.rule.sources].append(one)
    criteria = Criteria.of(limits)
    listed: dict[tuple[Group, tuple[str, ...]], list[Judged]] = defaultdict(list)
    for head, columns in sorted(broad, key=lambda key: len(key[1])):
        simpler = (one for part in proper_subsets(columns) for one in listed[head, part])
        bar = criteria.bar((one.grade, one.counts) for one in simpler)
        rules = [one for one in broad[head, columns] if bar.admits(one.grade, one.counts)]
        if not rules:
            continue
        best = _best(rules)
        listed[head, columns].append(best)
        if not best.rule.formulas:
            bar, derived = criteria.bar([(best.grade, best.counts)]), _with_formulas(rules)
            if better := [one for one in derived if bar.admits(one.grade, one.counts)]:
                listed[head, columns].append(_best(better))
    findings = [one for kept in listed.values() for one in kept]
    sure = least_strength(Grade.GIVEAWAY, limits)
    covered = {
        (one.rule.head, one.rule.sources)
        for one in findings
        if one.grade == Grade.STRONG and one.counts.strength > sure
    }
    findings += [_best(found) for key, found in giveaways.items() if key not in covered]
    return sorted(findings, key=lambda one: one.standing)


def proper_subsets(columns: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [subset for size in range(1, len(columns)) for subset in combinations(columns, size)]


def over_rules(
    work: Callable[..., Any], rules: list[Rule], blocks: Parts[Block], run: Run, step: str
) -> Iterator[Any]:
    """What ``work(block, rules)`` counts for each rule. In memory, the first 500 ignore the deadline."""
    size = _RULES_A_PASS if blocks.in_memory else max(1, len(rules))
    for start in range(0, len(rules), size):
        if start:
            run.check()
            run.report(step, start, len(rules))
        yield from blocks.reduce(partial(work, rules=rules[start : start + size]), run, step)


def _counted(rules: Iterable[Rule], blocks: Parts[Block], run: Run) -> Iterator[tuple[Rule, Counts]]:
    """Each rule comes after its shorter rules, so that it is never counted without them."""
    distinct = list(dict.fromkeys(part for rule in rules for part in (*shorter_rules(rule), rule)))
    cells = over_rules(Block.confusion, distinct, blocks, run, "Checking rules on every row")
    return zip(distinct, map(Counts.of, cells), strict=True)


def _rivals(rule: Rule, counts: Mapping[Rule, Counts], survey: Survey, run: Run) -> Sequence[Rival]:
    cells = counts[rule].cells[:, :, None]
    totals = survey.simpler.rivals(rule, cells, run) if survey.simpler else []
    if joined_columns(rule):
        return survey.rivals_alone_for(rule, cells, run) + totals
    return [
        Rival(shorter.sources, counts[shorter].cells[:, :2, None]) for shorter in shorter_rules(rule)
    ] + totals


def _unseen(proposal: Proposal, counts: Mapping[Rule, Counts], survey: Survey) -> dict[Rule, Counts]:
    """The counts of a learned rule and its shorter rules on the rows that its engine never saw."""
    assert proposal.seen is not None
    rules = [proposal.rule, *shorter_rules(proposal.rule)]
    seen = Block(proposal.seen, survey.roles).confusion(rules)
    return {rule: counts[rule].without(Counts.of(cells)) for rule, cells in zip(rules, seen, strict=True)}


def _best(rules: Sequence[Judged]) -> Judged:
    """Of rules on the same columns of the user's. One with a formula has to be clearly the better."""
    plain = [one for one in rules if not one.rule.formulas]
    best_plain = sorted(plain, key=lambda one: (one.grade, one.standing))[:1]
    best = min(best_plain + _with_formulas(rules), key=lambda one: (one.grade, -_merit(one), one.standing))
    return _credited(best, rules)


def _with_formulas(rules: Sequence[Judged]) -> list[Judged]:
    return [one for one in rules if one.rule.formulas]


def _merit(one: Judged) -> float:
    """Separation, discounted for each thing that makes a rule harder to read."""
    conditions, formulas = one.rule.conditions, one.rule.formulas
    lists = sum(c.op == "in" for c in conditions) + sum(len(formula.quoted) > 1 for formula in formulas)
    # Having no such related row is as plain as having one, and plainer than a count below 1.
    denials = sum(c.denies and not isinstance(c.formula, Aggregate) for c in conditions)
    totals = sum(isinstance(formula, Total) for formula in formulas)
    burden = len(formulas) + totals + _A_LIST * lists + _A_DENIAL * denials
    return float(one.counts.separation / CLEARLY_BETTER**burden)


def _credited(best: Judged, others: Iterable[Judged]) -> Judged:
    engines = {engine for other in others if other.grade == best.grade for engine in other.engines}
    return replace(best, engines=tuple(sorted(engines, key=_ENGINES.index)))
