import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from auditor.pipeline import train as pipeline


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """Hugging Face's cache follows XDG_CACHE_HOME too, so it is pinned before that moves."""

    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME", str(home / "huggingface")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def make_people():
    """club gives sex away and goes with being hired; badge repeats club; coin is noise."""

    def make(rows=3000, seed=0):
        random = np.random.default_rng(seed)
        male = random.random(rows) < 0.5
        club = random.random(rows) < np.where(male, 0.8, 0.03)
        skill = random.normal(size=rows)
        hired = random.random(rows) < 1 / (1 + np.exp(0.7 - 1.3 * skill - 1.6 * club))
        return pd.DataFrame(
            {
                "sex": np.where(male, "Male", "Female"),
                "club": np.where(club, "rugby", "chess"),
                "badge": np.where(club ^ (random.random(rows) < 0.1), "blue", "green"),
                "skill": skill.round(3),
                "coin": random.choice(["heads", "tails"], rows),
                "site": random.choice(["north", "south", "west"], rows),
                "hired": np.where(hired, "yes", "no"),
            }
        )

    return make


@pytest.fixture(scope="session")
def people(make_people):
    return make_people()


@pytest.fixture(scope="session")
def train():
    """auditor.train on the people table, with few steps and without the audit's slow parts."""
    pytest.importorskip("torch")
    import auditor

    def run(frame, **options):
        quick = {"seeds": 2, "steps": 150, "anneal_steps": 50, "leakage": False, "jobs": 1}
        return auditor.train(frame, **{"protected": "sex", "label": "hired", **quick, **options})

    return run


@pytest.fixture
def plans(monkeypatch):
    """The plan of each run."""
    made, make_plan = [], pipeline.make_plan
    monkeypatch.setattr(pipeline, "make_plan", lambda *a, **k: made.append(make_plan(*a, **k)) or made[-1])
    return made


@pytest.fixture(scope="session")
def trained(train, people):
    return train(people, environments="shift")


@pytest.fixture(scope="session")
def comments():
    """Made-up rows in the layout of Civil Comments. "sour" stands for abuse."""
    random, rows = np.random.default_rng(0), 2000
    topic, toxic = random.choice(["alpha", "beta", "weather"], rows), random.random(rows) < 0.5
    tone = np.where(toxic ^ (random.random(rows) < 0.2), "sour", "sweet")
    return pd.DataFrame(
        {
            "comment_text": [f"{a} {b} post {at}" for at, (a, b) in enumerate(zip(tone, topic, strict=True))],
            "toxicity": np.where(toxic, 0.8, 0.1),
            "black": np.where(topic == "alpha", 0.6, 0),
            "muslim": np.where(topic == "beta", 1.0, 0),
            "transgender": np.where((np.arange(rows) < 12) & (topic == "weather"), 1.0, 0),
        }
    )


@pytest.fixture(scope="session")
def vectors(tmp_path_factory):
    """The last dimension is constant."""
    path = tmp_path_factory.mktemp("vectors") / "words.vec"
    path.write_text("5 4\nsour 1 0 0 0\nsweet -1 0 0 0\nalpha 0 1 0 0\nbeta 0 0 1 0\npost 0 0 0 1\n")
    return path
