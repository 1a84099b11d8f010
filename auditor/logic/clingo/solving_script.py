"""Grounds and solves one program, in the auditor's process or in one of its own."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import clingo

_ARGUMENTS = ["--models=0", "--heuristic=Domain", "--enum-mode=bt"]


def solve(program: str, cancelled: Callable[[], bool]) -> dict[str, Any]:
    """The fields of ``AnswerSets``, as JSON values."""
    control = clingo.Control(_ARGUMENTS)
    control.add(program)
    control.ground([("base", [])])
    positions = {atom.symbol: at for at, atom in enumerate(control.symbolic_atoms.by_signature("use", 1))}
    chosen: list[int] = []

    def keep(model: clingo.Model) -> None:
        chosen.extend(positions[symbol] for symbol in model.symbols(shown=True))

    with control.solve(on_model=keep, async_=True) as handle:
        while not handle.wait(0.05):
            if cancelled():
                handle.cancel()
        finished = bool(handle.get().exhausted)
    return {"atoms": list(map(str, positions)), "chosen": chosen, "finished": finished}


def main(job: dict[str, Any], folder: Path, save: Callable[[Any], None]) -> None:
    save(solve(job["program"], lambda: time.time() > job["deadline"]))
