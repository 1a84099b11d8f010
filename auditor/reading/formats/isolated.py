"""Calling a reader in a process of its own.

On a damaged or hostile file, the libraries for workbooks, Stata, SPSS and SAS can crash the process or take
all its memory, and they cannot be interrupted. A child can be limited and stopped.
"""

import json
import math
import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any

from auditor.child import run_child
from auditor.errors import InputError
from auditor.reading.formats.file import File
from auditor.reading.messages import unreadable
from auditor.runtime import Run

MEMORY, MEMORY_PER_BYTE = 2**30, 300
"""What the child may take: a fixed amount, and more for each byte of the file."""
_LEAST_SECONDS = 3
"""A small table is read whatever the time, so that the search can say what it finished."""


def read_isolated(reader: str, file: File, run: Run, too_large: str, **arguments: Any) -> Any:
    """The result of a function of ``isolated_script``. ``too_large`` is the way out if memory runs out."""
    seconds = math.inf if run.remaining is None else max(run.remaining, _LEAST_SECONDS)
    with tempfile.TemporaryDirectory(prefix="auditor-") as folder:
        result = Path(folder) / "result"
        job = {
            "reader": reader,
            "arguments": {"path": str(file.path), **arguments},
            "memory": MEMORY + MEMORY_PER_BYTE * file.size,
            "result": str(result),
        }
        script = "reading/formats/isolated_script.py"
        ending = run_child(sys.executable, script, {"job.json": json.dumps(job)}, seconds)
        if ending.status is None:
            run.check()
        if ending.status == 0 and ending.answer is None:
            return pickle.loads(result.read_bytes())
    if ending.answer and not ending.answer.startswith(("MemoryError", "Cell limit exceeded")):
        raise unreadable(file.name, ending.answer)
    raise InputError(f"{file.name} is damaged, or takes far more memory than its size explains. {too_large}")
