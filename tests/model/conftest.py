from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import auditor

INPUTS = ["skill", "district", "noise"]


def applicants(rows=3000, seed=0, skill_effect=1.5):
    """``skill`` differs by group and predicts within it, ``district`` only tracks the group."""
    rng = np.random.default_rng(seed)
    member = rng.random(rows) < 0.4
    skill = rng.normal(size=rows) - 0.5 * member
    repaid = rng.random(rows) < 1 / (1 + np.exp(-(skill_effect * skill - 0.8 * member + 0.5)))
    return pd.DataFrame(
        {
            "skill": skill,
            "district": (member ^ (rng.random(rows) < 0.1)).astype(int),
            "noise": rng.normal(size=rows),
            "group": np.where(member, "B", "A"),
            "repaid": np.where(repaid, "yes", "no"),
        }
    )


def logistic(frame, inputs=INPUTS):
    return LogisticRegression().fit(frame[inputs], frame.repaid)


def audit(frame, model=None, protected="group", **options):
    return auditor.audit_model(
        frame, protected, model=model, **{"label": "repaid", "jobs": 1, "max_columns": 1, **options}
    )


def said(result):
    return " ".join(str(result).split())


@pytest.fixture(scope="session")
def lending():
    return SimpleNamespace(applicants=applicants, logistic=logistic, audit=audit, said=said, inputs=INPUTS)


@pytest.fixture(scope="module", autouse=True)
def without_irm():
    """IRM takes most of a small search's time, so only the test that asks for it trains it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("auditor.model.recipes.find_spec", lambda name: None)
        yield


@pytest.fixture
def without_verdicts(monkeypatch):
    """The columns' tests take most of a small audit's time, and never call the user's model."""
    monkeypatch.setattr("auditor.model.signal.Signals.testable", False)
