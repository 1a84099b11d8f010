"""Learning clauses that follow a path, and choosing the few that are worth a test on other rows."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from threading import Event

import numpy as np

from auditor.evidence.rivals import Rival
from auditor.evidence.space import Space
from auditor.language.condition import Condition
from auditor.language.rule import Rule
from auditor.logic.clingo.learning import eased_for_a_sample
from auditor.logic.clingo.solver import Solver
from auditor.logic.linked import LinkedSample
from auditor.logic.task import Learned, Relation
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, Value

_SHORTLIST = 4
_LEVEL = 0.01
"""Each proposal makes the test of the others stricter, so it must first pass this one on the sample."""

Clause = tuple[Condition, ...]


class LinkedSolver(Solver):
    programs = ("learn.lp", "learn_linked.lp")
    sample: LinkedSample

    def _task(self) -> Iterator[str]:
        yield from super()._task()
        for name, relation in self.columns.items():
            if depth := self.sample.depth(relation.column):
                yield f"depth({name},{depth})."
        for depth, step in enumerate(self.sample.path.steps, 1):
            table = self.sample.table(depth - 1)
            yield f"row({depth - 1},{table.first_row}..{table.first_row + table.rows - 1})."
            sources, targets = (rows.tolist() for rows in self.sample.hanging.links[step])
            yield from (f"link({depth},{a},{b})." for a, b in zip(sources, targets, strict=True))


def learn(
    sample: LinkedSample, group: int, space: Space, settings: Settings, run: Run, stop: Event
) -> Learned:
    eased = eased_for_a_sample(settings)
    columns = list(map(_coarse, sample.relations(group, space, eased)))
    rules: list[Rule] = []
    if not columns:
        return Learned()
    # The complete engine misses no clause of one condition.
    for length in range(2 if "complete" in settings.engine else 1, settings.max_columns + 1):
        learner = LinkedSolver(sample, group, columns, eased)
        found, finished = learner.solve(length, [], run, stop)
        clauses = [tuple(learner.tests[test] for test in tests) for tests in found]
        rules += [sample.rule(clause, group, settings) for clause in _likeliest(clauses, sample, group)]
        if not finished:
            return Learned(rules, "the time ran out")
    return Learned(rules)


def _coarse(relation: Relation) -> Relation:
    """Values that no condition tells apart become one, or grounding would state each against each cut."""
    if not relation.cuts:
        return relation
    marks = sorted({*relation.points, *relation.cuts})
    first_between: dict[int, Value] = {}
    cells = (
        cell if cell is None or cell in marks else first_between.setdefault(bisect_left(marks, cell), cell)
        for cell in relation.cells
    )
    return replace(relation, cells=tuple(cells))


def _likeliest(clauses: Sequence[Clause], sample: LinkedSample, group: int) -> list[Clause]:
    """The best separating clause on each set of columns, if each of its conditions adds something."""
    sums = sample.by_side(group)

    @cache
    def count(clause: Clause) -> Array:
        fired = (sample.covered(clause) @ sums).reshape(2, 2)
        return np.concatenate([fired, (sums.sum(axis=0).reshape(2, 2) - fired).clip(min=0)], axis=1)[
            :, :, None
        ]

    def separation(clause: Clause) -> float:
        tp, fp, fn, tn = count(clause)[0, :, 0]
        return float(tp * tn - fp * fn)

    chosen: dict[tuple[str, ...], Clause] = {}
    for clause in sorted(clauses, key=separation, reverse=True):
        columns = tuple(condition.column for condition in clause)
        shorter = (count((*clause[:at], *clause[at + 1 :])) for at in range(len(clause)))
        if columns not in chosen and all(
            Rival((), fired[:, :2]).is_beaten(count(clause), _LEVEL) for fired in shorter
        ):
            chosen[columns] = clause
            if len(chosen) == _SHORTLIST:
                break
    return list(chosen.values())
