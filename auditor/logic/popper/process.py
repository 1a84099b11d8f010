"""Finding the real Popper, and giving it one task in one process."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Event

from auditor.child import Ending, allowance, run_child
from auditor.errors import MissingDependencyError
from auditor.language.rule import Rule
from auditor.logic.linked import LinkedSample
from auditor.logic.popper.encoding import Program
from auditor.logic.popper.translate import linked_rule, text, to_rule
from auditor.logic.task import Learned, with_parts
from auditor.runtime import Run
from auditor.settings import LogicSettings, Settings

_SCRIPT = "logic/popper/popper_script.py"
_STARTING = 60
_ADVICE = (
    "Install it from github.com/logic-and-learning-lab/Popper (PyPI's popper is another program) "
    "and name its Python with --popper-python or AUDITOR_POPPER_PYTHON, or use --engine clingo."
)


@dataclass(frozen=True)
class Installation:
    python: str
    major: int


def find(settings: LogicSettings) -> Installation:
    name = settings.popper_python or os.environ.get("AUDITOR_POPPER_PYTHON") or sys.executable
    python = shutil.which(Path(name).expanduser())
    if python is None:
        raise MissingDependencyError(f"{name} is not a program, so it cannot run Popper. {_ADVICE}")
    return _probe(str(python))


@cache
def _probe(python: str) -> Installation:
    try:
        ending = run_child(python, _SCRIPT, {}, _STARTING)
    except OSError as error:
        raise MissingDependencyError(f"Cannot run {python}: {error.strerror}. {_ADVICE}") from None
    if ending.answer and ending.answer["major"]:
        return Installation(python, ending.answer["major"])
    if "pkg_resources" in ending.last_line:
        raise MissingDependencyError(
            f"Popper 4 needs an old setuptools: {python} -m pip install 'setuptools<80'"
        )
    if ending.last_line and "No module named 'popper" not in ending.last_line:
        raise MissingDependencyError(f"Popper does not start in {python} ({ending.last_line}). {_ADVICE}")
    raise MissingDependencyError(f"Popper 4.3, 4.4 or 5 is not installed in {python}. {_ADVICE}")


def learn(program: Program, popper: Installation, settings: Settings, run: Run, stop: Event) -> Learned:
    if run.expired:
        return Learned(problem="the time ran out")
    if not program.meanings:
        return Learned()
    job = {"files": program.files(functional_test=popper.major == 4), "noisy": program.group is not None}
    ending = run_child(popper.python, _SCRIPT, job, allowance(settings, run), stop)
    rules, inexpressible = [], []
    if ending.answer:
        for clause in ending.answer["clauses"]:
            linked = isinstance(program.sample, LinkedSample)
            rule = linked_rule(clause, program, settings) if linked else to_rule(clause, program)
            if rule is None or not (linked or _allowed(rule, settings)):
                inexpressible.append(text(clause))
            else:
                rules += with_parts(rule)
    return Learned(rules, _problem(ending, run), inexpressible)


def _allowed(rule: Rule, settings: Settings) -> bool:
    if rule.formulas and not settings.derives:
        return False
    return len(rule.sources) <= settings.max_columns


def _problem(ending: Ending, run: Run) -> str | None:
    if ending.answer and ending.answer["done"]:
        return None
    if ending.status is None:
        return "the time ran out" if run.expired else "a task reached --task-timeout"
    # The message could quote a cell, so only the kind of error is kept.
    error = re.match(r"[\w.]*(Error|Exception)\b", ending.last_line)
    return f"Popper stopped with status {ending.status}" + (f" ({error[0]})" if error else "")
