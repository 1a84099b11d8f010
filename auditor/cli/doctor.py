"""``auditor doctor``."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Annotated

import typer

from auditor.errors import MissingDependencyError
from auditor.version import __version__
from auditor.wording import plain


def doctor(
    popper_python: Annotated[
        str | None, typer.Option(metavar="PATH", help="The Python that has Popper.")
    ] = None,
) -> None:
    """Say which optional parts work, and how to get the others."""
    from auditor.runtime import Run

    # Threads that import one package side by side can each meet it half loaded.
    for module in ("auditor.logic.popper.process", "auditor.logic.prolog.bridge"):
        import_module(module)

    parts: dict[str, Callable[[], str]] = {
        "clingo (--engine clingo)": partial(_imports, "clingo", "proxy-auditor"),
        "Popper (--engine popper)": partial(_popper, popper_python),
        "SWI-Prolog (--verify, --background)": _prolog,
        "PyTorch (auditor train)": partial(_imports, "torch", "proxy-auditor[train]"),
        "Text embeddings (auditor train)": partial(_imports, "sentence_transformers", "proxy-auditor[text]"),
        "Databases (--main-table)": partial(_imports, "sqlalchemy", "proxy-auditor[sql]"),
        "Dask (--scheduler)": partial(_imports, "distributed", "proxy-auditor[dask]"),
    }

    def line(name: str) -> str:
        try:
            return f"works    {name}: {parts[name]()}"
        except MissingDependencyError as error:
            return f"missing  {name}: {error}"

    print(f"proxy-auditor {__version__} on Python {sys.version.split()[0]}")
    for text in Run().map(line, parts):
        print(plain(text), flush=True)


def _imports(module: str, requirement: str) -> str:
    """In another process, since a broken native library can take its process down."""
    code = f"import {module}; print({module}.__version__)"
    done = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, errors="replace"
    )
    if done.returncode == 0:
        return done.stdout.split()[-1]
    cause = "".join(done.stderr.strip().splitlines()[-1:]) or f"status {done.returncode}"
    state = "Not installed" if f"No module named '{module}'" in cause else f"It does not load ({cause})"
    raise MissingDependencyError(f"{state}. Run: pip install '{requirement}'")


def _popper(python: str | None) -> str:
    from auditor.logic.popper.process import find
    from auditor.settings import LogicSettings

    popper = find(LogicSettings(popper_python=python))
    return f"version {popper.major} in {popper.python}"


def _prolog() -> str:
    from auditor.logic.prolog.bridge import janus

    version = janus().query_once("current_prolog_flag(version, Version)")["Version"]
    return f"{version // 10000}.{version // 100 % 100}.{version % 100}"
