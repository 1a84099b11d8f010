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
        frame.assign(w=weights),
        "race",
        label="income",
        prediction="model",
        positive=">50K",
        leakage=False,
        **options,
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
    ratio = auditor.audit(frame, "s", label="y", positive=1, leakage=False).outcomes[0].groups[0].impact_ratio
    half = 1.96 * np.sqrt(1 / 1200 + 1 / 2000 - 2 / 4000)
    assert ratio.interval == pytest.approx((0.6 * np.exp(-half), 0.6 * np.exp(half)), abs=1e-3)


def test_a_proxy_that_drives_the_outcome_is_marked_and_keeps_its_rank(staff):
    findings = auditor.audit(staff, "sex", label="paid", leakage=False).findings
    assert findings[0].columns == ("job",)
    (first,) = findings.filter(column="shift", group="Female")
    others = findings.filter(column="job")
    assert (first.columns, first.effects[0].drives) == (("shift",), True)
    assert first.effects[0].rate_fired == pytest.approx(
        (staff.paid[staff["shift"] == "early"] == "yes").mean()
    )
    assert first.effects[0].difference == pytest.approx(-0.6, abs=0.1)
    assert not any(finding.effects[0].drives for finding in others)


def test_a_label_that_is_not_binary(staff):
    result = auditor.audit(staff, "sex", label="town", leakage=False)
    assert result.outcomes[0].positive is None
    assert "--positive town=" in str(result.doubts[0])
    assert (
        auditor.audit(staff, "sex", label="town", positive="East", leakage=False).outcomes[0].positive
        == "east"
    )
    with pytest.raises(auditor.InputError, match="not a value of 'town'"):
        auditor.audit(staff, "sex", label="town", positive="west")


@pytest.mark.parametrize("good", ["a", "b"])
def test_a_prediction_spelt_unlike_the_label_is_paired_by_the_rows(staff, good):
    model = np.where(staff["shift"] == "late", good, "a" if good == "b" else "b")
    result = compared(staff.assign(model=model), "sex", label="paid", prediction="model")
    assert ([outcomes.positive for outcomes in result.outcomes], result.doubts) == ([good, "yes"], ())


def test_a_prediction_that_says_nothing_of_the_label_has_no_direction(staff):
    result = compared(staff.assign(model=staff.age > 40), "sex", label="paid", prediction="model")
    assert [outcomes.positive for outcomes in result.outcomes] == [None, "yes"]
    assert [(doubt.kind, doubt.column) for doubt in result.doubts] == [("direction", "model")]


@pytest.mark.parametrize(
    ("name", "values", "favourable"),
    [
        ("status", ["Offer", "Rejected"], "Offer"),
        ("risk", ["good", "bad"], "good"),
        ("status", ["Not Approved", "Approved"], "Approved"),
        ("status", ["accepted", "approved", "denied"], "accepted or approved"),
        ("wasHired", ["Y", "N"], "Y"),
        ("loan_repaid", [0, 1], 1),
        ("not_hired", [0, 1], 0),
        ("DEFAULT_FLAG", [True, False], "False"),
        ("status", ["Rejected", "Withdrawn"], None),
        ("status", ["approved", "denied", "pending"], None),
        ("test", ["positive", "negative"], None),
        ("income", ["<=50K", ">50K"], None),
        ("paid", ["ja", "nein"], None),
        ("y", ["yes", "no"], None),
        ("repaid_late", [0, 1], None),
        ("passed_away", [0, 1], None),
        ("hired", [1, 2], None),
    ],
)
def test_the_favourable_value_is_evident_or_unknown(staff, name, values, favourable):
    frame = staff.drop(columns="paid").assign(**{name: np.resize(values, len(staff))})
    assert compared(frame, "sex", label=name).outcomes[0].positive == favourable


def test_without_a_direction_rates_are_shown_and_nobody_is_behind():
    result = compared(hiring(F=(150, 500), M=(250, 500)).rename(columns={"hired": "y"}), "sex", label="y")
    (outcomes,) = result.outcomes
    assert [(group.selection_rate.value, group.impact_ratio) for group in outcomes.groups] == [
        (0.3, None),
        (0.5, None),
    ]
    headline, rest = str(result).split("\n\n", 1)
    assert "--positive y=VALUE" in " ".join(headline.split())
    assert "30%" in rest
    assert "four-fifths" not in str(result)
    assert auditor.Audit.model_validate_json(result.to_json()).outcomes[0].reference is None


@pytest.mark.parametrize(
    "arguments", [["audit", "--min-impact-ratio", "0.8", "--no-leakage"], ["model"]], ids=["gate", "search"]
)
def test_a_gate_or_a_search_needs_a_direction(staff, command, tmp_path, arguments):
    staff.rename(columns={"paid": "y"}).to_csv(tmp_path / "t.csv", index=False)
    done = command(arguments[0], tmp_path / "t.csv", "--protected", "sex", "--label", "y", *arguments[1:])
    assert (done.status, "--positive y=VALUE" in done.err) == (2, True)


def test_several_favourable_values():
    frame = pd.DataFrame({"race": ["A"] * 400 + ["B"] * 400, "floor": np.arange(800) % 3})
    frame["action"] = np.repeat([1, 2, 3, 1, 2, 3], [160, 160, 80, 200, 40, 160])
    signed = compared(frame, "race", label="action", positive=[1, 2])
    assert (ratios(signed.outcomes[0]), signed.outcomes[0].counted) == ({"A": 1, "B": 0.75}, (1, 2))
    assert ratios(auditor.monitor(frame, signed).outcomes[0]) == ratios(signed.outcomes[0])
    with pytest.raises(auditor.InputError, match="'4' is not a value"):
        compared(frame, "race", label="action", positive=[1, 4])


def test_rows_without_a_group_have_their_own_outcome_and_lead():
    frame = hiring(F=(70, 100), M=(70, 100), X=(400, 800)).replace({"sex": {"X": None}})
    result = compared(frame, "sex", label="hired")
    unknown = result.outcomes[0].without_group
    assert (unknown.rows, unknown.selection_rate.value) == (800, 0.5)
    headline = " ".join(str(result).split("\n\n")[0].split())
    assert "80% of the rows have no sex, and for them hired is less often True (50% against 70%)" in headline


@pytest.mark.parametrize(("hired", "doubts"), [(35, 0), (5, 1)])
def test_a_few_rows_without_a_group_matter_only_if_they_are_behind(hired, doubts):
    frame = hiring(F=(700, 1000), M=(700, 1000), X=(hired, 50)).replace({"sex": {"X": None}})
    assert len(compared(frame, "sex", label="hired").doubts) == doubts


def test_a_group_without_labels_leads():
    frame = hiring(F=(50, 100), M=(1000, 2000)).astype({"hired": object})
    frame.loc[10:89, "hired"] = None
    assert "hired is missing for 80% of sex = F" in " ".join(
        str(compared(frame, "sex", label="hired")).split()
    )


def test_a_score_has_no_positive_value(staff):
    with pytest.raises(auditor.InputError, match="threshold"):
        auditor.audit(staff.assign(score=staff.age / 64), "sex", prediction="score", positive=1)


def hiring(**hired_of):
    """``group=(hired, rows)``."""
    rows = [(name, at < hired) for name, (hired, size) in hired_of.items() for at in range(size)]
    frame = pd.DataFrame(rows, columns=["sex", "hired"])
    return frame.assign(floor=np.arange(len(frame)) % 3)


def ratios(outcomes):
    return {group.group: round(group.impact_ratio.value, 3) for group in outcomes.groups}


@pytest.fixture
def risks():
    """A high ``prob`` is a high risk, and group A has the higher ones."""
    rng = np.random.default_rng(3)
    group = rng.choice(["A", "B"], 1000)
    prob = rng.beta(np.where(group == "A", 3, 2), 3).round(3)
    frame = pd.DataFrame({"group": group, "floor": rng.integers(0, 4, 1000), "prob": prob})
    frame["decile"] = (prob * 10).astype(int) + 1
    frame["band"] = np.select([prob < 0.4, prob < 0.7], ["Low", "Medium"], "High")
    return frame.assign(reoffended=(rng.random(1000) < prob).astype(int))


def compared(frame, protected, **options):
    return auditor.audit(frame, protected, leakage=False, max_columns=1, **options)


def test_a_tiny_group_is_no_reference():
    (outcomes,) = compared(hiring(F=(150, 500), M=(250, 500), X=(1, 1)), "sex", label="hired").outcomes
    assert (outcomes.reference, ratios(outcomes)) == ("M", {"F": 0.6, "M": 1, "X": 2})
    assert [group.below_four_fifths for group in outcomes.groups] == [True, False, False]


def test_the_four_fifths_mark_says_how_sure_it_is():
    result = compared(hiring(A=(500, 1000), B=(400, 1000), C=(15, 40), D=(200, 1000)), "sex", label="hired")
    assert [group.below_four_fifths for group in result.outcomes[0].groups] == [False, False, True, True]
    said = " ".join(result.to_text().split())
    assert "under four-fifths for sex = D (0.40 of A). It may also be for sex = C (0.75 of A)." in said


def test_a_named_reference():
    frame = hiring(F=(150, 500), M=(250, 500)).assign(age=[20, 50] * 500)
    options = {"label": "hired", "bands": {"age": 40}, "intersect": True}
    result = compared(frame, ["sex", "age"], reference={"SEX": "f", "age": "under 40"}, **options)
    assert [outcomes.reference for outcomes in result.outcomes] == ["F", "under 40", "under 40 & F"]
    assert ratios(result.outcomes[0]) == {"F": 1, "M": 1.667}
    with pytest.raises(auditor.InputError, match="not a group of 'sex', which has 'F', 'M'"):
        compared(frame, ["sex", "age"], reference="sex=W", **options)
    with pytest.raises(auditor.InputError, match="as in sex=F"):
        compared(frame, ["sex", "age"], reference="M", **options)


def test_the_favourable_value_is_always_stated():
    frame = hiring(F=(150, 500), M=(250, 500))
    said = " ".join(str(compared(frame, "sex", label="hired")).split())
    assert "favourable outcome (hired is True)" in said


@pytest.mark.parametrize("positive", [{"reoffended": 0, "band": "low"}, [0, "Low"], ["0", "band=Low"]])
def test_each_column_has_its_own_positive_value(risks, positive):
    bands, label = compared(risks, "group", label="reoffended", prediction="band", positive=positive).outcomes
    assert (bands.positive, label.positive) == ("Low", 0)
    clean = risks[(risks.group == "A") & (risks.reoffended == 0)]
    assert bands.groups[0].true_positive_rate.value == pytest.approx((clean.band == "Low").mean())


def test_a_prediction_follows_the_labels_named_value(risks):
    frame = risks.assign(flag=(risks.prob > 0.5).astype(int))
    result = compared(frame, "group", label="reoffended", prediction="flag", positive="reoffended=0")
    assert [outcomes.positive for outcomes in result.outcomes] == [0, 0]


def test_a_pairing_that_inverts_the_error_rates_is_called_out(risks):
    result = compared(risks, "group", label="reoffended", prediction="band", positive=[1, "Low"])
    assert [(doubt.kind, doubt.column) for doubt in result.doubts] == [("direction", "band")]
    assert result.outcomes[0].groups[0].true_positive_rate is None


def test_one_positive_value_is_stored_as_text_and_may_hold_the_sign(adult):
    result = compared(adult[:500], "sex", label="income", positive="<=50K")
    assert (result.outcomes[0].positive, result.settings["positive"]) == ("<=50K", "<=50K")
    assert compared(adult[:500], "sex", label="income", positive="income=<=50K").outcomes == result.outcomes
    with pytest.raises(auditor.InputError, match="every value of 'income'"):
        compared(adult[:500], "sex", label="income", positive=["<=50K", ">50K"])


@pytest.mark.parametrize("score", ["prob", "decile"])
def test_scores_are_favourable_at_the_end_that_goes_with_the_label(risks, score):
    scores, _ = compared(risks, "group", label="reoffended", prediction=score, positive=0).outcomes
    assert (scores.reference, scores.score.higher_is_favourable) == ("B", False)
    approved = risks[score] <= scores.score.cutoff
    assert approved.mean() == pytest.approx((risks.reoffended == 0).mean(), abs=0.1)
    assert scores.groups[0].selection_rate.value == pytest.approx(approved[risks.group == "A"].mean())
    a, b = (risks[score][risks.group == name] for name in "AB")
    pooled = np.sqrt(((len(a) - 1) * a.var() + (len(b) - 1) * b.var()) / 998)
    assert scores.groups[0].mean_score == pytest.approx(a.mean())
    assert scores.groups[0].standardised_difference.value == pytest.approx((b.mean() - a.mean()) / pooled)


def test_a_cutoff_or_an_approval_rate(risks):
    result = compared(risks, "group", prediction="prob", approval_rate="25%")
    assert (risks.prob >= result.outcomes[0].score.cutoff).mean() == pytest.approx(0.25, abs=0.005)
    assert "--positive prob=high or prob=low" in str(result.doubts[0])
    (low,) = compared(risks, "group", prediction="prob", cutoff=0.3, positive="prob=low").outcomes
    assert low.positive == "0.3 or less"
    assert low.groups[1].selection_rate.value == pytest.approx((risks.prob[risks.group == "B"] <= 0.3).mean())
    with pytest.raises(auditor.InputError, match="Give one of them"):
        compared(risks, "group", prediction="prob", cutoff=0.3, approval_rate=0.5)


def test_scores_in_parts_give_the_same_figures(risks, tmp_path):
    risks.to_parquet(tmp_path / "risks.parquet")
    options = {"label": "reoffended", "prediction": "prob", "positive": 0}
    whole = compared(risks, "group", **options).outcomes[0]
    parts = compared(tmp_path / "risks.parquet", "group", chunk_rows=300, **options).outcomes[0]
    assert parts.score == whole.score
    assert parts.groups[0].standardised_difference.value == pytest.approx(
        whole.groups[0].standardised_difference.value
    )


def test_a_retest_drops_the_positive_value_of_a_column_that_is_gone(staff):
    frame = staff.assign(model=staff.age / 64)
    earlier = compared(frame, "sex", label="paid", prediction="model", positive=["model=low", "no"])
    (effect,) = auditor.check(staff, audit=earlier).findings[0].effects
    assert effect.column == "paid"
