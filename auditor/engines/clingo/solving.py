"""All answer sets of a program, or as many as there is time for."""

import json
import math
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from threading import Event

import clingo

from auditor.child import run_child
from auditor.engines.clingo.solving_script import solve
from auditor.errors import EngineError
from auditor.runtime import Run

_FEW_FACTS = 30_000
_TO_ANSWER = 0.5
"""Seconds past the deadline in which a process may hand over what it has found."""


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
        inputs = {"program.lp": "\n".join(lines), "deadline.json": json.dumps(time.time() + seconds)}
        ending = run_child(
            sys.executable, "engines/clingo/solving_script.py", inputs, seconds + _TO_ANSWER, stop
        )
        if ending.answer is None and ending.status is not None:
            raise EngineError(f"clingo stopped with status {ending.status}. Lower --sample-rows.")
        answer = ending.answer or {"atoms": [], "chosen": [], "finished": False}
    return AnswerSets(list(map(clingo.parse_term, answer["atoms"])), answer["chosen"], answer["finished"])
