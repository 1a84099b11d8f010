"""Running a script in a Python process that, with its own children, never outlives its use."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from threading import Event
from typing import Any

from auditor.runtime import Run
from auditor.settings import LogicSettings

# Only the parent holds the pipe open, so the child cleans up and ends even if the parent is killed outright.
_START = """
import json, os, pathlib, runpy, shutil, sys, threading
def follow(pipe, folder):
    os.read(pipe, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os.killpg(0, 9) if hasattr(os, "killpg") else os._exit(1)
threading.Thread(target=follow, args=[os.dup(0), sys.argv[2]], daemon=True).start()
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
sys.path[:] = filter(None, sys.path)
folder = pathlib.Path(sys.argv[2])
def save(answer):
    (folder / "answer.part").write_text(json.dumps(answer))
    (folder / "answer.part").replace(folder / "answer.json")
runpy.run_path(sys.argv[1])["main"](json.loads((folder / "job.json").read_bytes()), folder, save)
"""


@dataclass(frozen=True)
class Ending:
    """``answer`` is the last that the child saved. ``status`` is None if it had to be stopped."""

    answer: Any
    status: int | None
    last_line: str


def allowance(settings: LogicSettings, run: Run) -> float:
    """The seconds that one child may take."""
    left = run.remaining
    return settings.task_timeout if left is None else min(settings.task_timeout, left)


def run_child(python: str, script: str, job: Any, seconds: float, stop: Event | None = None) -> Ending:
    """Call ``main(job, folder, save)`` of one of the package's scripts. The folder is private to it.

    ``job``, and each answer that the script saves, travel as JSON.
    """
    deadline, stop = time.monotonic() + seconds, stop or Event()
    with tempfile.TemporaryDirectory(prefix="auditor-") as name:
        folder = Path(name)
        (folder / "script.py").write_bytes(files("auditor").joinpath(script).read_bytes())
        (folder / "job.json").write_text(json.dumps(job))
        with (
            (folder / "log").open("wb") as log,
            subprocess.Popen(
                [python, "-c", _START, str(folder / "script.py"), name],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=log,
                env={**os.environ, "PYTHONHASHSEED": "0", "TMPDIR": name},
                start_new_session=True,
            ) as child,
        ):
            try:
                while (
                    (status := child.poll()) is None and time.monotonic() < deadline and not stop.wait(0.02)
                ):
                    pass
            finally:
                _kill(child)
        answer = folder / "answer.json"
        lines = (folder / "log").read_text("utf-8", "replace").strip().splitlines()
        return Ending(
            json.loads(answer.read_bytes()) if answer.exists() else None, status, "".join(lines[-1:])
        )


def _kill(child: "subprocess.Popen[bytes]") -> None:
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
