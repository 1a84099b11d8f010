import numpy as np
import pandas as pd
import pytest

from auditor.outcomes.groups import by_group
from auditor.outcomes.reading import read_outcomes
from auditor.pipeline.prepare import prepare
from auditor.runtime import Run
from auditor.settings import Settings


def payroll(seed, people=600, women=0.4, factor=0.9, years=1):
    """Women hold higher levels, and for the same level and tenure get ``factor`` of the pay and the odds."""
    rng = np.random.default_rng(seed)
    is_woman = rng.random(people) < women
    level = np.minimum(rng.poisson(1 + 0.5 * is_woman), 3)
    tenure = rng.uniform(0, 20, people).round(1)
    own = np.repeat(rng.normal(0, 0.1, people), years)
    frame = pd.DataFrame({"sex": np.where(is_woman, "F", "M"), "level": level, "tenure": tenure})
    frame = frame.assign(person=[f"p{n}" for n in range(people)], draw=rng.random(people))
    frame = frame.assign(weight=rng.lognormal(0, 0.6, people)).loc[frame.index.repeat(years)]
    harm = np.log(factor) * (frame.sex == "F")
    logs = 10.5 + 0.28 * frame.level + 0.01 * frame.tenure + harm + own + rng.normal(0, 0.05, len(frame))
    as_men = -1 + 0.5 * frame.level + 0.03 * frame.tenure
    chance, due = (1 / (1 + np.exp(-sums)) for sums in (as_men + 5 * harm, as_men))
    frame = frame.assign(salary=np.exp(logs).round(), promoted=(frame.draw < chance).astype(int))
    frame = frame.assign(level=frame.level.map(dict(enumerate("ABCD"))), chance=chance, due=due)
    return frame.drop(columns="draw").reset_index(drop=True)


def compare(table, protected="sex", **options):
    """An audit's outcomes, without its search."""
    with prepare(
        table, Settings.build({"protected": protected, "plain": True, **options}), Run()
    ) as prepared:
        roles, settings, run = prepared.roles, prepared.settings, prepared.run
        outcomes, _ = read_outcomes(prepared.dataset, roles, settings, run)
        return by_group(outcomes, prepared.blocks, roles, prepared.references, run)


@pytest.fixture(name="payroll")
def payroll_fixture():
    return payroll


@pytest.fixture(name="compare")
def compare_fixture():
    return compare
