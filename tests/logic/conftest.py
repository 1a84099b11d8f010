import os

import pandas as pd
import pytest

from auditor.errors import MissingDependencyError
from auditor.logic.prolog import bridge

AWKWARD = ["A-B", "a b", "O'Brien", "02134", "2134", "-1.5", "4294967297", "Zoë", "Zoe", "x). :- halt. %"]


@pytest.fixture(scope="session")
def prolog():
    try:
        return bridge.janus()
    except MissingDependencyError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def real_popper():
    if not os.environ.get("AUDITOR_POPPER_PYTHON"):
        pytest.skip("AUDITOR_POPPER_PYTHON is not set")


@pytest.fixture(params=["clingo", "popper"])
def engine(request):
    if request.param == "popper":
        request.getfixturevalue("real_popper")
    return request.param


@pytest.fixture
def couples():
    """The paper's first example: marital status gives sex away, and country does not."""
    rows = [("husband", "male"), ("wife", "female")] * 3 + [("single", "male"), ("single", "female")]
    frame = pd.DataFrame(rows, columns=["marital", "sex"])
    return frame.assign(country=["usa", "usa", "uk", "uk", "peru", "peru", "usa", "uk"])


@pytest.fixture
def scores():
    """The paper's arithmetic example: a score above 75 means white."""
    score = [60, 65, 70, 75, 80, 85, 90, 95]
    return pd.DataFrame({"score": score, "race": ["white" if s > 75 else "black" for s in score]})


@pytest.fixture
def awkward():
    """Every other value of each column belongs to one group, so merging two look-alikes loses a rule."""
    numbers = [-1.5, 1.5, 1, 4294967297, 4294967298, 15]
    rows = [(value, None, "pq"[at % 2]) for at, value in enumerate(AWKWARD)]
    rows += [(None, value, "pq"[at % 2]) for at, value in enumerate(numbers)]
    return pd.DataFrame(rows * 12, columns=["length", "number", "is"])
