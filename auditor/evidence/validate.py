"""Counting proposed rules on every row, giving verdicts, and deciding which rules are findings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, get_args

from auditor.errors import OutOfTimeError
from auditor.evidence.block import Block
from auditor.evidence.counts import NO_VERDICT, VERDICTS, Counts, Verdict, rank
from auditor.evidence.proposal import Proposal
from auditor.evidence.roles import Roles
from auditor.evidence.space import LEARNED_SHARE, Space
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.runtime import Run
from auditor.settings import Thresholds
from auditor.settings.search import Engine
from auditor.table.dataset import Parts

_RULES_A_PASS = 500
_ENGINES = (*get_args(Engine), "check")


@dataclass(frozen=True)
class Judged:
    rule: Rule
    counts: Counts
    rank: int
    p_value: float
    engines: tuple[str, ...]
    held_out: Counts | None = None

    @property
    def standing(self) -> tuple[Any, ...]:
        """Sorts the best rule first. Names decide only between rules that are equal in every figure."""
        conditions = self.rule.conditions
        form = sorted(condition.plainness for condition in conditions)
        figures = (self.rank, -self.counts.excess, -self.counts.tp)
        return (*figures, len(conditions), form, _ENGINES.index(self.engines[0]), str(self.rule))

    @property
    def verdict(self) -> Verdict | None:
        return VERDICTS[self.rank] if self.rank < NO_VERDICT else None


def count(rules: Iterable[Rule], blocks: Parts[Block], run: Run) -> dict[Rule, Counts]:
    return dict(_counted(rules, blocks, run))


def _counted(rules: Iterable[Rule], blocks: Parts[Block], run: Run) -> Iterator[tuple[Rule, Counts]]:
    distinct = list(dict.fromkeys(rules))
    cells = over_rules(Block.confusion, distinct, blocks, run, "Checking rules on every row")
    return zip(distinct, map(Counts.of, cells), strict=True)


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


def judge(
    proposal: Proposal, counts: Counts, factor: float, limits: Thresholds, held_out: Counts | None = None
) -> Judged:
    """With ``held_out`` counts, the test and the gain must pass on those."""
    p_value = min(1.0, (held_out or counts).p_value * factor)
    level = rank(counts.tier(limits), p_value, limits)
    if held_out and held_out.rows and not limits.paper and not held_out.gain > limits.min_gain:
        level = NO_VERDICT
    return Judged(proposal.rule, counts, level, p_value, (proposal.engine,), held_out)


def validate(
    proposals: Sequence[Proposal],
    blocks: Parts[Block],
    roles: Roles,
    space: Space,
    limits: Thresholds,
    run: Run,
) -> list[Judged]:
    """Each distinct rule once, with the engines that earned it its best verdict."""
    counts = {proposal.rule: proposal.counts for proposal in proposals if proposal.counts}
    with suppress(OutOfTimeError):
        # Rules that have no counts yet go first, and what is counted before the deadline is kept.
        counts.update(
            _counted((p.rule for p in sorted(proposals, key=lambda p: bool(p.counts))), blocks, run)
        )
    counted = [(p, p.family or space.family(p.rule)) for p in proposals if p.rule in counts]
    learned = sum(family is None for _, family in counted)
    by_rule: dict[Rule, list[Judged]] = defaultdict(list)
    for proposal, family in counted:
        rule, whole, held_out = proposal.rule, counts[proposal.rule], proposal.held_out
        if family is not None:
            factor = family.factor(len(rule.columns), whole.base_rate)
        else:
            factor, held_out = learned / LEARNED_SHARE, _unseen(proposal, whole, roles)
        by_rule[rule].append(judge(proposal, whole, factor, limits, held_out))
    return [_credited(min(own, key=lambda one: (one.rank, one.p_value)), own) for own in by_rule.values()]


def _unseen(proposal: Proposal, whole: Counts, roles: Roles) -> Counts:
    if proposal.seen is None:
        return Counts(0, 0, 0, 0)
    return whole.without(Counts.of(Block(proposal.seen, roles).confusion([proposal.rule])[0]))


def _credited(best: Judged, rivals: Iterable[Judged]) -> Judged:
    engines = {engine for rival in rivals if rival.rank == best.rank for engine in rival.engines}
    return replace(best, engines=tuple(sorted(engines, key=_ENGINES.index)))


def select(judged: Iterable[Judged]) -> list[Judged]:
    """The findings, best first: the sets of columns whose verdict beats that of each proper subset.

    A finding is credited to every engine that reached its verdict on its columns.
    """
    by_set: dict[tuple[Group, tuple[str, ...]], list[Judged]] = defaultdict(list)
    for one in judged:
        if one.rank < NO_VERDICT:
            by_set[one.rule.head, one.rule.columns].append(one)
    best = {key: _credited(min(own, key=lambda one: one.standing), own) for key, own in by_set.items()}
    findings = [
        one
        for (head, columns), one in best.items()
        if all(one.rank < best[head, part].rank for part in proper_subsets(columns) if (head, part) in best)
    ]
    return sorted(findings, key=lambda one: one.standing)


def proper_subsets(columns: tuple[str, ...]) -> list[tuple[str, ...]]:
    return [subset for size in range(1, len(columns)) for subset in combinations(columns, size)]
