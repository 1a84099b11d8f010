import numpy as np
import pandas as pd
import pytest

import auditor


@pytest.fixture(scope="session")
def draw():
    def sample(seed, rows=3000):
        """One population. ``job`` reveals sex; ``shift`` and ``years`` are just as strong as the bar asks."""
        rng = np.random.default_rng(seed)
        female, age = rng.random(rows) < 0.4, rng.uniform(20, 70, rows).round(1)
        race = rng.choice(["white", "black", "asian"], rows, p=[0.7, 0.2, 0.1])

        def flag(share, yes, no):
            return np.where(rng.random(rows) < share, yes, no)

        return pd.DataFrame(
            {
                "job": flag(np.where(female, 0.4, 0.04), "nurse", "clerk"),
                "shift": flag(np.where(race == "black", 0.3, 0.1), "night", "day"),
                "pension": flag(np.where(age > 58, 0.6, 0.02), "drawn", "saving"),
                "years": rng.poisson(np.where(female, 5, 6.2)),
                "town": rng.choice(["north", "south", "east"], rows),
                "sex": np.where(female, "F", "M"),
                "race": race,
                "age": age,
                "hired": flag(np.select([race == "white", race == "black"], [0.6, 0.45], 0.5), "yes", "no"),
            }
        )

    return sample


@pytest.fixture(scope="session")
def sign():
    def audit(table, protected=("sex", "race", "age"), **options):
        return auditor.audit(table, list(protected), **{"label": "hired", "leakage": False, **options})

    return audit


@pytest.fixture(scope="session")
def signed(draw, sign):
    return sign(draw(0))


@pytest.fixture
def files(draw, signed, tmp_path, monkeypatch):
    """A working folder with ``signed.json``. The result writes a table there, and returns its name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    signed.to_json("signed.json")

    def write(table, name="now.csv", **options):
        table.to_csv(name, index=False, **options)
        return name

    return write
