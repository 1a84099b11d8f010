import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics

import auditor


@pytest.mark.parametrize("weighted", [False, True])
def test_outcome_figures_equal_fairlearns(adult, weighted):
    frame = adult[:8000].assign(model=lambda own: (own["education-num"] > 12).astype(int))
    weights = np.random.default_rng(0).lognormal(size=8000) if weighted else np.ones(8000)
    options = {"weight": "w"} if weighted else {"ignore": "w"}
    result = auditor.audit(
        frame.assign(w=weights), "race", label="income", prediction="model", leakage=False, **options
    )
    names = ("selection_rate", "true_positive_rate", "false_positive_rate")
    theirs = metrics.MetricFrame(
        metrics={name: getattr(metrics, name) for name in names},
        y_true=(frame.income == ">50K").astype(int),
        y_pred=frame.model,
        sensitive_features=frame.race,
        sample_params={name: {"sample_weight": weights} for name in names},
    )
    ours, label = result.outcomes
    for name in names:
        assert [getattr(group, name).value for group in ours.groups] == pytest.approx(
            list(theirs.by_group[name])
        )
        gap = getattr(ours, name.replace("rate", "gap"))
        assert gap.interval[0] < gap.value == pytest.approx(theirs.difference()[name])
    assert min(group.impact_ratio.value for group in ours.groups) == pytest.approx(
        theirs.ratio()["selection_rate"]
    )
    assert (label.column, label.positive, label.true_positive_gap) == ("income", ">50K", None)


def test_the_impact_ratios_interval_is_near_the_log_interval_on_many_rows():
    frame = pd.DataFrame({"s": ["a"] * 4000 + ["b"] * 4000, "x": [0, 1] * 4000})
    frame["y"] = [1] * 1200 + [0] * 2800 + [1] * 2000 + [0] * 2000
    ratio = auditor.audit(frame, "s", label="y", leakage=False).outcomes[0].groups[0].impact_ratio
    half = 1.96 * np.sqrt(1 / 1200 + 1 / 2000 - 2 / 4000)
    assert ratio.interval == pytest.approx((0.6 * np.exp(-half), 0.6 * np.exp(half)), abs=1e-3)


def test_a_proxy_that_drives_the_outcome_ranks_first(staff):
    assert auditor.discover(staff, "sex", label="paid").findings[0].columns == ("job",)
    first, *others = auditor.audit(staff, "sex", label="paid", leakage=False).findings
    assert (first.columns, first.effects[0].drives) == (("shift",), True)
    assert first.effects[0].rate_fired == pytest.approx(
        (staff.paid[staff["shift"] == "early"] == "yes").mean()
    )
    assert first.effects[0].difference == pytest.approx(-0.6, abs=0.1)
    assert not any(finding.effects[0].drives for finding in others)


def test_a_label_that_is_not_binary(staff):
    result = auditor.audit(staff, "sex", label="town", leakage=False)
    assert not result.outcomes
    assert any("--positive" in notice.text for notice in result.notices)
    assert (
        auditor.audit(staff, "sex", label="town", positive="East", leakage=False).outcomes[0].positive
        == "east"
    )
    with pytest.raises(auditor.InputError, match="not a value of 'town'"):
        auditor.audit(staff, "sex", label="town", positive="west")


def test_a_prediction_spelt_unlike_the_label_is_matched_aloud(staff):
    result = auditor.audit(
        staff.assign(model=staff.age > 40), "sex", label="paid", prediction="model", leakage=False
    )
    assert "Error rates take model = True to predict paid = yes." in map(str, result.notices)


def test_a_guessed_favourable_value_is_announced(staff):
    frame = staff.assign(paid=staff.paid.map({"yes": "ja", "no": "nein"}))
    (notice,) = auditor.audit(frame, "sex", label="paid", leakage=False).notices
    assert "paid = nein is taken as favourable" in notice.text


@pytest.mark.parametrize("positive", [None, 1])
def test_scores_are_no_decisions(staff, positive):
    with pytest.raises(auditor.InputError, match="threshold"):
        auditor.audit(staff.assign(score=staff.age / 64), "sex", prediction="score", positive=positive)
