"""Pay and prices, and the table that reviewers file."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import auditor
from auditor.outcomes.direction import sense_of_amount

QUICK = {"leakage": False, "plain": True, "jobs": 1}


def premiums(rows=2000):
    rng = np.random.default_rng(0)
    race = rng.choice(["Black", "White"], rows, p=[0.3, 0.7])
    risk = rng.lognormal(6, 0.4, rows)
    loss, quote = risk * rng.gamma(4, 0.25, rows), risk * np.where(race == "Black", 1.25, 1)
    return pd.DataFrame({"race": race, "age": rng.integers(20, 60, rows), "loss": loss, "quote": quote})


def test_an_amounts_figures_equal_those_of_pandas_and_scipy(payroll, compare):
    frame = payroll(1, factor=0.7)
    (outcomes,) = compare(frame, label="salary", no_id=True)
    women, men = (frame.salary[frame.sex == sex] for sex in "FM")
    row, welch = outcomes.groups[0], stats.ttest_ind(women, men, equal_var=False)
    assert (outcomes.positive, outcomes.reference, row.behind_in) == ("high", "M", ("raw",))
    assert (row.mean.value, row.median) == pytest.approx((women.mean(), women.median()))
    assert row.mean_ratio.value == pytest.approx(women.mean() / men.mean())
    assert row.mean_difference.interval == pytest.approx(tuple(welch.confidence_interval()))
    assert row.p_value == pytest.approx(welch.pvalue, rel=1e-6, abs=0)
    assert row.selection_rate is row.impact_ratio is None


@pytest.mark.parametrize(
    ("name", "sense"),
    [("Salary", 1), ("annual_pay", 1), ("premium", -1), ("price", 0), ("wage_premium", 0), ("PAY_0", 0)],
)
def test_only_a_plain_name_gives_an_amount_a_direction(name, sense):
    assert sense_of_amount(name) == sense


def test_without_a_direction_nobody_is_behind_in_an_amount():
    audit = auditor.audit(premiums(), "race", label="quote", **QUICK)
    rows = audit.outcomes[0].groups
    assert all(row.mean and not row.mean_ratio and not row.behind for row in rows)
    assert "--positive quote=high or quote=low" in audit.doubts[0].way_out


def test_a_prediction_of_an_amount_is_an_amount_and_lends_the_label_its_direction(compare):
    frame = premiums()
    quotes, losses = compare(frame, "race", label="loss", prediction="quote", positive="quote=low")
    black, errors = quotes.groups[0], (frame.quote - frame.loss)[frame.race == "Black"]
    assert (quotes.reference, losses.positive, black.behind) == ("White", "low", True)
    assert black.mean_ratio.interval[0] < 1.25 < black.mean_ratio.interval[1]
    assert black.label_ratio.interval[0] < 1 < black.label_ratio.interval[1]
    assert (black.mean_error.value, black.absolute_error.value) == pytest.approx(
        (errors.mean(), errors.abs().mean())
    )


def test_a_limit_on_the_impact_ratio_refuses_an_amount(payroll):
    with pytest.raises(auditor.InputError, match="salary is an amount"):
        auditor.audit(payroll(0), "sex", label="salary", min_impact_ratio=0.8, **QUICK)


def test_amounts_that_are_not_positive_have_a_gap_and_no_ratio(payroll, compare):
    frame = payroll(0, factor=0.6).assign(gain=lambda own: own.salary - 80_000)
    women = compare(frame, label="gain", positive="gain=high", control="level")[0].groups[0]
    assert women.mean_ratio is women.adjusted_ratio is None
    assert women.behind_in == ("raw", "adjusted") and women.adjusted_difference.value < 0


def applicants():
    counts = {("White", "No"): (300, 200), ("White", "Yes"): (40, 60), ("Black", "No"): (80, 120)}
    counts |= {("Black", "Yes"): (12, 18), (None, "No"): (15, 15)}
    rows = [(*key, hired) for key, (yes, no) in counts.items() for hired in [1] * yes + [0] * no]
    return pd.DataFrame(rows, columns=["race", "hispanic", "hired"]).assign(x=lambda own: own.index % 2)


def test_the_filed_table_against_an_intersection(command, tmp_path):
    applicants().to_csv(tmp_path / "t.csv", index=False)
    protected = ["--protected", "race", "--protected", "hispanic", "--reference", "race=White & hispanic=No"]
    options = ["--label", "hired", "--no-leakage", "--outcomes-csv", "-"]
    filed = pd.read_csv(io.StringIO(command("audit", tmp_path / "t.csv", *protected, *options).out))
    by_race = filed[filed.protected == "race"].set_index("group")
    assert list(by_race.index) == ["Black", "White with hispanic = No", "White, the others", "not recorded"]
    assert list(by_race.rows) == [230, 500, 100, 30]
    black, less = by_race.loc["Black"], stats.fisher_exact([[92, 138], [300, 200]], alternative="less")
    assert (black.selected, black.shortfall, black.behind) == (92, 46, True)
    assert (black.impact_ratio, black.p_value) == pytest.approx((0.4 / 0.6, 2 * less.pvalue), rel=1e-6, abs=0)
    assert filed[filed.group == "Yes"].impact_ratio.item() == pytest.approx(0.4 / 0.6)


def test_the_filed_table_gives_no_small_count_away():
    frame = pd.DataFrame({"sex": ["F"] * 60 + ["M"] * 100, "hired": [1] * 3 + [0] * 57 + [1, 0] * 50})
    audit = auditor.audit(frame.assign(x=frame.index % 3), "sex", label="hired", **QUICK)
    women = pd.read_csv(io.StringIO(audit.to_outcomes_csv())).iloc[0]
    assert women.selection_rate == "under 0.167" and women.behind
    assert pd.isna(women.selected) and "shortfall" not in women and "p_value" not in women


def test_a_score_is_shown_at_other_cutoffs_and_against_the_label(payroll, compare):
    frame = payroll(0, people=4000, factor=0.8)
    scores = compare(frame, label="promoted", prediction="due", reference="sex=M")[0]
    women, is_woman = scores.groups[0], frame.sex == "F"
    assert len(women.cutoffs) == 9 and len(women.calibration) == 5
    for one in women.cutoffs:
        selected = frame.due >= one.cutoff
        assert one.impact_ratio.value == pytest.approx(selected[is_woman].mean() / selected[~is_woman].mean())
    top, rows = women.calibration[-1], frame[is_woman & (frame.due >= scores.score.bands[-1])]
    assert (top.mean_score, top.favourable.value) == pytest.approx((rows.due.mean(), rows.promoted.mean()))
    assert top.favourable.interval[1] < top.mean_score


@pytest.mark.parametrize("huge", [[0], [0, 1]])
def test_one_huge_amount_does_not_hide_a_gap_among_the_others(huge):
    def said(factor, **options):
        rng = np.random.default_rng(0)
        sex = np.tile(["F", "M"], 500)
        salary = rng.lognormal(11, 0.3, len(sex)) * np.where(sex == "F", factor, 1)
        salary[huge] = 9_999_999
        frame = pd.DataFrame({"sex": sex, "salary": salary, "tenure": rng.integers(0, 30, len(sex))})
        return " ".join(str(auditor.audit(frame, "sex", label="salary", **options, **QUICK)).split())

    assert "reverses" not in said(0.8, control="tenure")
    text = said(0.8)
    assert (
        "In salary, sex = F is behind (13," in text and "less than M once extreme values are capped)" in text
    )
    assert "Find out why sex = F is behind" in text and "Save this audit" not in text
    assert "capped" not in said(1)


@pytest.mark.parametrize("factor", [1, 1.2])
def test_one_huge_amount_hides_no_gap_between_groups_known_as_chances(factor):
    rng = np.random.default_rng(0)
    chance = rng.beta(0.5, 1.5, 4000)
    premium = rng.normal(500, 50, 4000) * np.where(rng.random(4000) < chance, factor, 1)
    premium[chance.argmin()] = 9_999_999
    frame = pd.DataFrame({"p_black": chance, "premium": premium})
    black, rest = auditor.audit(frame, probabilities={"race": "p_"}, label="premium").outcomes[0].groups
    assert black.capped_mean.value == pytest.approx(500 * factor, rel=0.02)
    assert (black.behind_in, rest.behind) == (("capped",) if factor > 1 else (), False)


@pytest.mark.parametrize("end", ["high", "low"])
def test_a_small_group_without_a_rare_large_amount_puts_nobody_behind_when_capped(end):
    bonus = np.r_[np.zeros(40), np.tile([0] * 24 + [1000], 100)]
    bonus[-1] = 9_999_999
    frame = pd.DataFrame({"sex": ["F"] * 40 + ["M"] * 2500, "bonus": bonus + np.arange(2540) % 7})
    options = {"label": "bonus", "positive": f"bonus={end}", "no_id": True}
    audit = auditor.audit(frame.assign(x=frame.index % 3), "sex", **options, **QUICK)
    rows = audit.outcomes[0].groups
    assert any(row.capped_difference for row in rows) and not any(row.behind for row in rows)


@pytest.mark.parametrize(("end", "factor"), [("high", 0.5), ("low", 2)])
def test_a_few_rows_without_a_group_are_named_where_their_amounts_are_far_worse(end, factor):
    frame = premiums().drop(columns="quote").astype({"race": object})
    frame.loc[:149, "race"] = None
    options = {"label": "loss", "positive": f"loss={end}", **QUICK}
    assert not auditor.audit(frame, "race", **options).doubts
    frame.loc[:149, "loss"] *= factor
    (doubt,) = auditor.audit(frame, "race", **options).doubts
    assert "of the rows have no race, and their mean loss is" in doubt.text
