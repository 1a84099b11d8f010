"""Models of an amount."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import auditor

QUICK = {"plain": True, "jobs": 1, "no_id": True}
INPUTS = ["risk", "zone"]


def policies(rows=3000):
    """The zone adds nothing to the risk but what it tells of race."""
    rng = np.random.default_rng(0)
    is_black = rng.random(rows) < 0.3
    risk, zone = rng.normal(0, 1, rows), (rng.random(rows) < np.where(is_black, 0.75, 0.1)) * 1
    cost = 1000 + 250 * risk + 120 * is_black + rng.normal(0, 80, rows)
    return pd.DataFrame(
        {"race": np.where(is_black, "Black", "White"), "risk": risk, "zone": zone, "cost": cost}
    )


def ratio_of(frame, predicted):
    means = pd.Series(predicted).groupby(frame.race).mean()
    return means["Black"] / means["White"]


@pytest.mark.parametrize(("end", "behind"), [("low", "Black"), ("high", "White")])
def test_a_regressors_gap_is_split_and_an_alternative_narrows_it(end, behind, tmp_path):
    frame = policies()
    model = LinearRegression().fit(frame[INPUTS], frame.cost)
    options = {"label": "cost", "positive": f"cost={end}", "max_loss": 0.03}
    result = auditor.audit_model(frame, "race", model=model, **options, **QUICK)
    scores, audit, before = result.outcomes[0], result.model, ratio_of(frame, model.predict(frame[INPUTS]))
    (row,) = (row for row in scores.groups if row.behind)
    assert (scores.is_amount, row.group, audit.auc) == (True, behind, None)
    assert row.mean_ratio.value == pytest.approx(before if end == "low" else 1 / before)
    assert audit.r_squared.value == pytest.approx(model.score(frame[INPUTS], frame.cost))
    assert audit.gaps[0].gap == pytest.approx(-abs(row.mean_difference.value))
    assert (audit.columns[0].column, audit.columns[0].verdict) == ("zone", "stands-in")

    result.save_model(tmp_path / "better.joblib")
    better = joblib.load(tmp_path / "better.joblib")
    assert abs(ratio_of(frame, better.predict(frame[INPUTS])) - 1) < (before - 1) / 3
    assert better.score(frame[INPUTS], frame.cost) > audit.r_squared.value - 0.03
    text = result.to_text()
    assert "of R squared" in " ".join(text.split()) and "approve" not in text


def test_a_column_of_premiums_lends_the_label_its_direction():
    frame = policies().assign(premium=lambda own: 1100 + 250 * own.risk + 300 * own.zone)
    result = auditor.audit_model(frame, "race", score="premium", label="cost", **QUICK)
    assert [(one.column, one.positive) for one in result.outcomes] == [("premium", "low"), ("cost", "low")]
    assert result.model.columns[0].column == "zone" and not result.doubts


def test_a_reference_model_of_pay_leads_with_the_adjusted_gap():
    frame = policies().rename(columns={"cost": "salary"})
    result = auditor.audit_model(frame, "race", label="salary", control="risk", alternatives=False, **QUICK)
    assert result.model.r_squared.value > 0.8 and not result.problems
    assert result.outcomes[0].groups[1].behind_in == ("raw", "adjusted")
    assert "race = White is behind" in " ".join(str(result).split())


@pytest.mark.parametrize("library", ["sklearn", "statsmodels", "lightgbm", "xgboost"])
def test_a_regressor_without_a_label_approves_nobody(library):
    frame = policies()
    inputs, cost = frame[INPUTS], frame.pop("cost")
    module = pytest.importorskip("statsmodels.api" if library == "statsmodels" else library)
    model = {
        "sklearn": lambda: LinearRegression().fit(inputs, cost),
        "statsmodels": lambda: module.OLS(cost, module.add_constant(inputs)).fit(),
        "lightgbm": lambda: module.train({"verbose": -1, "num_threads": 1}, module.Dataset(inputs, cost), 5),
        "xgboost": lambda: module.train({"nthread": 1}, module.DMatrix(inputs, cost), 5),
    }[library]()
    result = auditor.audit_model(frame, "race", model=model, positive="score=low", **QUICK)
    assert result.outcomes[0].is_amount and "approve" not in result.to_text()
    assert auditor.monitor(frame, result, model=model).gate.passed
    if library == "sklearn":
        black = result.outcomes[0].groups[0]
        assert black.behind and black.mean_ratio.value == pytest.approx(
            ratio_of(frame, model.predict(inputs))
        )
        assert "no gap to split" not in " ".join(str(auditor.audit_model(frame, "race", model=model)).split())
        cut = auditor.audit_model(frame, "race", model=model, positive="score=low", cutoff=1000, **QUICK)
        assert not cut.outcomes[0].is_amount
