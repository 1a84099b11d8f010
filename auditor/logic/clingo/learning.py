"""Learning rules of growing length, and choosing the few that are worth validating."""

from collections.abc import Iterator
from dataclasses import replace
from threading import Event

import numpy as np

from auditor.evidence.counts import Counts, effective_rows, tables_to_test
from auditor.evidence.rivals import Rival
from auditor.evidence.space import Space
from auditor.evidence.validate import proper_subsets
from auditor.evidence.verdicts import Criteria, Grade
from auditor.language.rule import Rule
from auditor.logic.clingo.solver import Solver
from auditor.logic.sample import TaskSample
from auditor.logic.task import FEW_HITS, Learned, relations, with_parts
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array

_CUTS = (64, 12, 6, 4)
"""Cut points a column on a sample, by the rule's length."""
_SHORTLIST = 60
"""Column sets of one length that a sample may propose for one group."""
_BLOCK = 1 << 22


def learn(sample: TaskSample, group: int, space: Space, settings: Settings, run: Run, stop: Event) -> Learned:
    head = sample.target.groups[group]
    eased = settings if sample.exact else eased_for_a_sample(settings)
    rules: list[Rule] = []
    settled: list[tuple[str, ...]] = []
    reached: dict[tuple[str, ...], tuple[Grade, Counts]] = {}
    criteria = Criteria.of(settings)
    for length in range(1, settings.max_columns + 1):
        if run.expired or stop.is_set():
            return Learned(rules, "the time ran out")
        columns = relations(sample, group, space, eased, length, None if sample.exact else _CUTS[length - 1])
        learner = Solver(sample, group, columns, eased)
        found, finished = learner.solve(length, settled, run, stop)
        cells = _count(learner, found)
        in_space = np.array([space.columns[c.column].holds(c, length) for c in learner.tests], dtype=bool)
        certain: Array = np.asarray(in_space[found].all(axis=1) & sample.exact)
        shorter = [_count(learner, np.delete(found, at, axis=1))[:, :2] for at in range(length) if length > 1]
        chosen, shortlist = [], []
        for names, among in _by_columns(learner, found):
            factor = space.plain.factor_on(names, sample.base_rate(group))
            known, sampled = among[certain[among]], among[~certain[among]]
            bar = criteria.bar(reached[part] for part in proper_subsets(names) if part in reached)
            for grade, at in criteria.best_of(
                cells[:, :, known], length, _rivals(shorter, known), factor, bar
            ):
                chosen.append(known[at])
                if grade != Grade.GIVEAWAY:
                    reached[names] = grade, Counts.of(cells[:, :, known[at]])
            if rivals := criteria.to_beat(_rivals(shorter, sampled)):
                sampled = sampled[
                    np.all([one.is_clearly_weaker(cells[:, :, sampled]) for one in rivals], axis=0)
                ]
            if likeliest := _likeliest(sampled, cells, length, settings, eased):
                shortlist.append(likeliest)
            surely_strong = not sample.exact and likeliest and likeliest[0][0] == Grade.STRONG
            if surely_strong or (names in reached and criteria.bar([reached[names]]).is_out_of_reach):
                settled.append(names)
        chosen += [at for likeliest in sorted(shortlist)[:_SHORTLIST] for *_, at in likeliest]
        for at in chosen:
            rule = Rule(tuple(learner.tests[test] for test in found[at]), head)
            rules += [rule] if certain[at] else with_parts(rule)
        if not finished:
            return Learned(rules, "the time ran out")
    return Learned(rules)


def _rivals(shorter: list[Array], among: Array) -> list[Rival]:
    """Validation names their columns, should the rule get that far."""
    return [Rival((), fired[:, :, among]) for fired in shorter]


def eased_for_a_sample(settings: Settings) -> Settings:
    """A rule that passes on the table can fall a little short on a sample."""
    shares = {name: getattr(settings, name) * 0.8 for name in ("min_recall", "min_coverage", "min_gain")}
    return replace(
        settings,
        **shares,
        min_precision=settings.min_precision * 0.95,
        min_strength=max(1, settings.min_strength * 0.8),
        min_lift=max(1, settings.min_lift * 0.9),
    )


def _count(learner: Solver, found: Array) -> Array:
    """By measure, cell and rule: tp, fp, fn and tn on the examples, in weights and in their squares."""
    sample = learner.sample
    masks = np.array([test.mask(sample.rows) for test in learner.tests], dtype=bool)
    sums = sample.by_side(learner.group)
    fired = np.zeros((len(found), 4))
    step = max(1, _BLOCK // sample.rows.rows)
    for start in range(0, len(found), step):
        fired[start : start + step] = masks[found[start : start + step]].all(axis=1) @ sums
    quiet = (sums.sum(axis=0) - fired).clip(min=0)
    return np.concatenate([side.T.reshape(2, 2, -1) for side in (fired, quiet)], axis=1)


def _by_columns(learner: Solver, found: Array) -> Iterator[tuple[tuple[str, ...], Array]]:
    if not len(found):
        return
    column = np.unique([test.column for test in learner.tests], return_inverse=True)[1]
    kinds = np.unique(np.sort(column[found], axis=1), axis=0, return_inverse=True)[1].ravel()
    for among in np.split(kinds.argsort(kind="stable"), np.bincount(kinds).cumsum()[:-1]):
        yield tuple(sorted(learner.tests[test].column for test in found[among[0]])), among


def _likeliest(
    among: Array, cells: Array, length: int, settings: Settings, eased: Settings
) -> list[tuple[int, int, float, int]]:
    """Of one column set's rules, those most likely to hold on the whole table, best first.

    The rule that separates best tends to sit on the strength threshold and then to fail, so rules are
    also judged after moving a standard error's worth of hits to the errors. That verdict comes first.
    """
    if not len(among):
        return []
    tp, fp, fn, tn = weighted = cells[0][:, among]
    hits, errors = tables_to_test(cells[:, :, among])[0, :2] + 1
    doubt = np.minimum(tp, (tp + fp) * np.sqrt(hits * errors / (hits + errors) ** 3))
    lost = tp / np.sqrt(hits + 1)
    wary = np.stack([tp - doubt, fp + doubt, fn + doubt, (tn - doubt).clip(min=0)])
    shrunk = np.stack([tp - lost, fp * (tp - lost) / tp, fn + lost, tn + fp * lost / tp])
    may_give_away = length == 1 and effective_rows(cells[:, 0, among]) >= FEW_HITS
    grades = Criteria.of(settings).grades
    grade = grades(weighted, may_give_away)
    sure = np.maximum(grades(wary, may_give_away), grades(shrunk, may_give_away))
    excess = tp * tn - fp * fn
    near = Criteria.of(eased).grades(weighted, may_give_away)
    picks = set()
    for equal in (
        np.flatnonzero(by == level) for by in (grade, near) for level in np.unique(by[by < Grade.NONE])
    ):
        picks.add(equal[excess[equal].argmax()])
        picks.add(equal[np.lexsort((-excess[equal], sure[equal]))[0]])
        picks.add(equal[(wary[0] / (tp + fp))[equal].argmax()])
    return sorted((int(sure[at]), int(grade[at]), -float(excess[at]), int(among[at])) for at in picks)
