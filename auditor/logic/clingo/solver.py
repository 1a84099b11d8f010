"""Running prolog/learn.lp: every rule of one length that passes the thresholds on a sample."""

import math
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import chain
from threading import Event

import clingo
import numpy as np

from auditor.child import run_child
from auditor.errors import EngineError
from auditor.evidence.verdicts import Criteria, Grade
from auditor.language.condition import Condition
from auditor.logic.clingo.solving_script import solve
from auditor.logic.popper.translate import satisfying
from auditor.logic.sample import TaskSample
from auditor.logic.task import LT, Constants, Names, Operator, Relation, ground, named, slug
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, Value

# Times a precision in thousandths, this still fits clingo's 32-bit sums.
_TOTAL_WEIGHT = 1_000_000
_FEW_FACTS = 30_000
_TO_ANSWER = 0.5
"""Seconds past the deadline in which a process may hand over what it has found."""


class Solver:
    """One solve. ``tests`` holds the conditions behind each number that ``solve`` returns."""

    programs: tuple[str, ...] = ("learn.lp",)

    def __init__(self, sample: TaskSample, group: int, columns: list[Relation], settings: Settings) -> None:
        self.sample, self.group, self.settings = sample, group, settings
        self.operators = {op.name: op for op in named(settings.operator) if op.arity < 3}
        self.constants = Constants()
        names = Names()
        self.columns = {names.give(c.column, slug(c.column)): c for c in columns}
        self.tests: list[Condition] = []

    def solve(self, length: int, settled: list[tuple[str, ...]], run: Run, stop: Event) -> tuple[Array, bool]:
        """The rules, one row of test numbers each, and whether that is all of them."""
        learner = "".join(files("auditor.prolog").joinpath(name).read_text("utf-8") for name in self.programs)
        solved = answer_sets(learner, chain(self._task(), self._bias(length, settled)), run, stop)
        conditions = [self._condition(*atom.arguments[0].arguments) for atom in solved.atoms]
        # In the complete engine's order, so that of two cuts between the same rows both show the same one.
        self.tests = sorted({c for c in conditions if c}, key=lambda c: (c.column, c.plainness, c.values))
        position = {condition: at for at, condition in enumerate(self.tests)}
        numbers = np.array([position[condition] if condition else -1 for condition in conditions], np.int32)
        rules = np.sort(numbers[solved.chosen].reshape(-1, length), axis=1)
        return np.unique(rules[rules[:, 0] >= 0], axis=0), solved.finished

    def _task(self) -> Iterator[str]:
        for name, relation in self.columns.items():
            constant = {value: self.constants.of(relation.kind, value) for value in relation.values}
            for row, cell in enumerate(relation.cells, relation.first_row):
                yield f"missing({name},{row})." if cell is None else f"cell({name},{row},{constant[cell]})."
            yield from (f"point({name},{constant[value]})." for value in relation.points)
            yield from (f"cut({name},{constant[value]})." for value in relation.cuts)
            for operator in filter(relation.takes, self.operators.values()):
                for fact in ground(operator, relation.values, set(relation.cuts)):
                    if constant.keys() >= set(fact):
                        yield f'holds({name},"{operator.name}",{",".join(constant[v] for v in fact)}).'

    def _bias(self, length: int, settled: list[tuple[str, ...]]) -> Iterator[str]:
        """Every rounding here favours the rule, so that none that passes is lost."""
        criteria, members = Criteria.of(self.settings), self.sample.labels == self.group
        weights = self.sample.weights * (_TOTAL_WEIGHT / self.sample.weights.sum())
        for row, (member, weight) in enumerate(zip(members, weights, strict=True)):
            yield f"pos({row},{math.ceil(weight)})." if member else f"neg({row},{math.floor(weight)})."
        base_rate = self.sample.base_rate(self.group)
        share = criteria.least_coverage(length, base_rate)
        yield f"size({length}). hits({max(1, math.floor(share * _TOTAL_WEIGHT))})."
        # On a sample, nearly any pair of conditions looks weak by chance.
        lowest = Grade.WEAK if length == 1 or self.sample.exact else Grade.STRONG
        yield f"precision({math.floor(1000 * criteria.least_precision(lowest, base_rate))})."
        for name, relation in self.columns.items():
            yield from (
                f"settled({at},{name})." for at, names in enumerate(settled) if relation.column in names
            )

    def _condition(self, column: clingo.Symbol, test: clingo.Symbol) -> Condition | None:
        name = self.columns[column.name].column
        if test.name == "missing":
            return Condition(name, "missing")
        point: Value | None = self.constants.values.get(str(test.arguments[-1]))
        if test.name == "equals":
            return Condition(name, "=", point)
        operator: Operator = self.operators[test.arguments[0].string]
        if operator is LT:
            return Condition(name, "<" if test.name == "left" else ">", point)
        arguments = {"test": (None,), "left": (None, point), "right": (point, None)}[test.name]
        return satisfying(self.sample.rows[name], operator, arguments)


@dataclass(frozen=True)
class AnswerSets:
    """``chosen`` holds, for each answer set in turn, the positions of its ``use/1`` atoms among ``atoms``."""

    atoms: list[clingo.Symbol]
    chosen: list[int]
    finished: bool


def answer_sets(rules: str, facts: Iterable[str], run: Run, stop: Event) -> AnswerSets:
    """Nothing can interrupt grounding, so a large program gets a process that can be killed."""

    def cancelled() -> bool:
        return run.expired or stop.is_set()

    lines = [rules]
    for fact in facts:
        lines.append(fact)
        if len(lines) % _FEW_FACTS == 0 and cancelled():
            return AnswerSets([], [], finished=False)
    if len(lines) < _FEW_FACTS:
        answer = solve("\n".join(lines), cancelled)
    else:
        seconds = math.inf if (left := run.remaining) is None else left
        job = {"program": "\n".join(lines), "deadline": time.time() + seconds}
        ending = run_child(sys.executable, "logic/clingo/solving_script.py", job, seconds + _TO_ANSWER, stop)
        if ending.answer is None and ending.status is not None:
            raise EngineError(f"clingo stopped with status {ending.status}. Lower --sample-rows.")
        answer = ending.answer or {"atoms": [], "chosen": [], "finished": False}
    return AnswerSets(list(map(clingo.parse_term, answer["atoms"])), answer["chosen"], answer["finished"])
