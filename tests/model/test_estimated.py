"""A model's audit where groups are known as chances."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import auditor

OPTIONS = {"probabilities": {"race": "p_"}, "label": "repaid", "jobs": 1}


@pytest.fixture(scope="module")
def loans():
    """``tract`` goes with race, and with repaying only through it."""
    rng = np.random.default_rng(0)
    chance = rng.beta(0.5, 1.2, 8000)
    is_black = rng.random(8000) < chance
    income, tract = rng.normal(-0.2 * is_black), rng.normal(-1.5 * is_black)
    repaid = rng.random(8000) < 1 / (1 + np.exp(-(0.5 + 2 * income - 0.9 * is_black)))
    race = np.where(is_black, "Black", "White")
    columns = {"income": income, "tract": tract, "p_black": chance, "race": race, "repaid": repaid * 1}
    return pd.DataFrame(columns).round(3)


def fitted(loans, *columns):
    return LogisticRegression().fit(loans[list(columns)], loans.repaid)


def test_the_gap_is_split_by_regression_and_alternatives_are_judged_by_it(loans):
    model = fitted(loans, "income", "tract")
    truth = auditor.audit_model(
        loans.drop(columns="p_black"), "race", model=model, label="repaid", alternatives=False
    ).model
    result = auditor.audit_model(loans.drop(columns="race"), model=model, max_loss=0.02, **OPTIONS)
    (gap,), search = result.model.gaps, result.model.search
    assert gap.gap == pytest.approx(truth.gaps[0].gap, abs=0.025)
    assert 0 < gap.by_weights / gap.gap < 0.5
    ours, theirs = ({one.column: one.gap_share for one in own.columns} for own in (result.model, truth))
    assert ours == pytest.approx(theirs, abs=0.15)
    assert all(one.share_by_weights and one.verdict is None for one in result.model.columns)
    assert search.conclusion == "recommended" and not result.problems
    before = result.outcomes[0].groups[0].impact_ratio.value
    assert search.baseline.test.impact_ratio.value == pytest.approx(before, abs=0.02)
    assert "estimates" in result.to_html()


def test_chances_are_no_inputs_unless_the_model_reads_them(loans):
    table = loans.drop(columns="race")
    assert auditor.audit_model(table, alternatives=False, **OPTIONS).model.inputs == ("income", "tract")
    reading = auditor.audit_model(
        table, model=fitted(loans, "income", "p_black"), alternatives=False, **OPTIONS
    )
    assert reading.model.protected_inputs == ("p_black",)


def test_a_model_of_an_amount(loans):
    table = loans.assign(salary=(50 + 5 * loans.income + 2 * loans.tract).round(1)).drop(
        columns=["race", "repaid"]
    )
    model = LinearRegression().fit(table[["income", "tract"]], table.salary)
    result = auditor.audit_model(table, model=model, **OPTIONS | {"label": "salary"})
    assert result.model.gaps[0].gap == pytest.approx(-4, abs=0.7)
    assert result.model.search.baseline.test.impact_ratio.value == pytest.approx(0.92, abs=0.02)


def test_known_rows_show_a_stand_in(loans):
    table = loans.assign(race=loans.race[:5000])
    result = auditor.audit_model(table, model=fitted(loans, "income", "tract"), alternatives=False, **OPTIONS)
    assert {one.column: one.verdict for one in result.model.columns}["tract"] == "stands-in"
