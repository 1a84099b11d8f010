import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.cli import main


@pytest.fixture(scope="session")
def reference():
    """The folder of reference tables, which are not part of the project."""
    folder = os.environ.get("AUDITOR_REFERENCE_DATA")
    if not folder:
        pytest.skip("AUDITOR_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def adult():
    return auditor.datasets.load_adult().drop(columns="fnlwgt")


@pytest.fixture
def staff():
    """600 people. ``job`` gives sex away, ``shift`` does so less well, and pay follows ``shift`` alone."""
    rng = np.random.default_rng(7)
    female = rng.random(600) < 0.5
    job = np.where(rng.random(600) < 0.7, np.where(female, "nurse", "miner"), "clerk")
    shift = np.where(female & (rng.random(600) < 0.5), "early", "late")
    return pd.DataFrame(
        {
            "job": job,
            "shift": shift,
            "age": rng.integers(20, 65, 600),
            "town": rng.choice(["north", "south", "east"], 600),
            "sex": np.where(female, "Female", "Male"),
            "paid": np.where(rng.random(600) < np.where(shift == "early", 0.1, 0.7), "yes", "no"),
        }
    )


@pytest.fixture
def command(capsys):
    """Run ``auditor`` in this process: its exit status, standard output and standard error."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run
