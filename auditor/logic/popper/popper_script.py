"""Runs one task in the Python that has Popper, where the auditor need not be installed."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

# Popper's own timeout is unreliable and looks like success, so the parent keeps the time.
_NEVER = 10**6


def main(job: dict[str, Any], folder: Path, save: Callable[[Any], None]) -> None:
    def keep(program: Any, *_: Any, done: bool = False) -> None:
        save({"clauses": sorted((head, sorted(body)) for head, body in program or ()), "done": done})

    import popper.loop
    import popper.util

    fourth = hasattr(popper.loop, "learn_solution")
    if not job:
        save({"major": 4 if fourth else 5 if hasattr(popper.loop, "popper") else None})
        return
    for name, text in job["files"].items():
        (folder / name).write_text(text, "utf-8")
    noisy = job["noisy"]
    options: dict[str, Any] = {"functional_test": not noisy, "quiet": True} if fourth else {}
    settings = popper.util.Settings(
        bk_file=str(folder / "bk.pl"),
        ex_file=str(folder / "exs.pl"),
        bias_file=str(folder / "bias.pl"),
        timeout=_NEVER,
        noisy=noisy,
        **options,
    )
    # Where Popper would print its best program so far, it is saved, so that a timeout loses nothing.
    if fourth:
        settings.print_incomplete_solution2 = keep
        keep(popper.loop.learn_solution(settings)[0], done=True)
    else:
        import popper.state

        popper.state.print_incomplete_solution = keep
        keep(popper.loop.popper(settings)[0], done=True)
