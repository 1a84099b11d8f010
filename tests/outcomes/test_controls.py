"""Adjusted gaps, segments, and who is called behind."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import auditor
from auditor.outcomes.missing import without_outcome
from auditor.record.masking import masked

CONTROLS = ["level", "tenure"]
QUICK = {"leakage": False, "plain": True, "jobs": 1}
WAYS = {"plain": {"no_id": True}, "id": {"id": "person"}, "weight": {"weight": "weight", "no_id": True}}


def with_woman(frame, way):
    return frame.assign(woman=(frame.sex == "F") * 1, w=frame.weight if way == "weight" else 1.0)


@pytest.mark.parametrize("way", WAYS)
def test_adjusted_pay_equals_statsmodels(payroll, compare, way):
    frame = with_woman(payroll(0, years=3 if way == "id" else 1), way)
    row = compare(frame, label="salary", control=CONTROLS, reference="M", **WAYS[way])[0].groups[0]
    fit = smf.wls("np.log(salary) ~ woman + level + tenure", frame, weights=frame.w).fit(
        cov_type="cluster", cov_kwds={"groups": pd.factorize(frame.person)[0]}
    )
    ratio = row.adjusted_ratio
    assert ratio.value == pytest.approx(np.exp(fit.params.woman), rel=1e-6)
    assert ratio.error / ratio.value == pytest.approx(fit.bse.woman, rel=1e-4)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("way", WAYS)
def test_an_adjusted_rate_equals_statsmodels(payroll, compare, way):
    frame = with_woman(payroll(0, 2000, years=3 if way == "id" else 1), way)
    row = compare(frame, label="promoted", control=CONTROLS, reference="M", **WAYS[way])[0].groups[0]
    model = smf.glm(
        "promoted ~ woman + level + tenure", frame, family=sm.families.Binomial(), var_weights=frame.w
    )
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": pd.factorize(frame.person)[0]})
    women = frame[frame.woman == 1]
    expected = np.average(fit.predict(women.assign(woman=0)), weights=women.w)
    observed, gap = np.average(women.promoted, weights=women.w), row.adjusted_difference
    assert row.adjusted_ratio.value == pytest.approx(observed / expected, rel=1e-6)
    assert gap.value / gap.error == pytest.approx(fit.tvalues.woman, rel=0.04)


def test_a_gap_that_adjusting_reverses_names_those_paid_less_for_the_same_work(payroll, compare):
    frame = payroll(0, 3000)
    (outcomes,) = compare(frame, label="salary", control=CONTROLS)
    women, men = outcomes.groups
    assert women.mean_ratio.value > 1 and women.adjusted_ratio.value == pytest.approx(0.9, abs=0.01)
    assert (outcomes.reference, women.reversed, women.behind_in, men.behind) == (
        "M",
        True,
        ("adjusted",),
        False,
    )


@pytest.mark.parametrize("stray", [False, True])
def test_those_paid_less_for_the_same_work_are_named_however_far_ahead_they_are_overall(payroll, stray):
    frame = payroll(0, 3000)
    if stray:
        frame.loc[(frame.sex == "F").idxmax(), "salary"] = 99_999_999
    else:
        frame.loc[frame.level >= "C", "salary"] *= 2
    audit = auditor.audit(
        frame[["sex", "salary", *CONTROLS]], "sex", label="salary", control=CONTROLS, **QUICK
    )
    assert audit.outcomes[0].groups[0].behind_in == ("adjusted",)
    said = " ".join(str(audit).split("\n\n")[0].split())
    assert re.search(r"sex = F is (also behind|behind after adjusting) \((9\.\d|10)% less than M", said)


def admissions(cells):
    rows = [(*key, got) for key, (yes, no) in cells.items() for got in [1] * yes + [0] * no]
    return pd.DataFrame(rows, columns=["dept", "sex", "admitted"])


SIMPSON = {("A", "M"): (480, 320), ("A", "F"): (130, 70), ("B", "M"): (40, 160), ("B", "F"): (180, 620)}


def test_a_column_that_accounts_for_a_gap_is_named_and_as_a_control_is_called_a_proxy():
    frame = admissions(SIMPSON).assign(noise=np.random.default_rng(0).random(2000))
    raw = auditor.audit(frame, "sex", label="admitted", **QUICK)
    assert raw.outcomes[0].groups[0].accounted_for_by == ("dept",)
    adjusted = auditor.audit(frame, "sex", label="admitted", control="dept", **QUICK)
    women = adjusted.outcomes[0].groups[0]
    assert women.reversed and women.behind_in == ("raw",)
    assert "dept reveals sex. Adjusting for a proxy" in " ".join(str(adjusted).split())


def test_a_limit_holds_for_a_gap_that_only_adjusting_shows():
    cells = {("A", "M"): (320, 80), ("A", "F"): (960, 640), ("B", "M"): (640, 960), ("B", "F"): (80, 320)}
    options = {"label": "admitted", "min_impact_ratio": 0.8, **QUICK}
    assert auditor.audit(admissions(cells), "sex", **options).gate.passed
    (breach,) = auditor.audit(admissions(cells), "sex", control="dept", **options).gate.breaches
    assert (breach.kind, breach.group, round(breach.value, 2)) == ("adjusted ratio", "F", 0.72)


@pytest.mark.parametrize("factor", [0.9, 1])
@pytest.mark.parametrize("control", ["job", "age", "unknown"])
def test_a_control_that_is_no_straight_line_neither_hides_a_gap_nor_makes_one(compare, control, factor):
    rng = np.random.default_rng(0)
    woman = rng.random(3000) < 0.5
    if control == "job":
        cells = np.where(rng.random(3000) < 0.6, 20 + 10 * woman, rng.choice([10, 20, 30, 40], 3000))
        logs = np.where(cells == 30, 0.4, 0)
    else:
        cells = rng.normal(38 + 6 * woman, 12 - 5 * woman).round()
        logs = -(((cells - 45) / 30) ** 2) if control == "age" else cells / 50
        cells[:10] = 999 if control == "unknown" else cells[:10]
    salary = np.exp(rng.normal(11 + logs, 0.1)) * np.where(woman, factor, 1)
    frame = pd.DataFrame({"sex": np.where(woman, "F", "M"), control: cells, "salary": salary})
    women = compare(frame, label="salary", control=control, reference="M")[0].groups[0]
    assert women.adjusted_by_curves and women.adjusted_ratio.value == pytest.approx(factor, abs=0.015)


def test_lines_are_kept_where_curves_tell_the_same_story(compare):
    adult = auditor.datasets.load_adult()
    names = {"hours-per-week": "hours", "education-num": "school"}
    frame = adult.rename(columns=names).assign(rich=(adult.income == ">50K").astype(int))
    frame = frame[["sex", "age", "hours", "school", "rich"]]
    women = compare(frame, label="rich", positive="1", control=["age", "hours", "school"])[0].groups[0]
    fitted = smf.logit("rich ~ sex + age + hours + school", frame).fit(disp=False)
    members = frame[frame.sex == "Female"]
    expected = members.rich.mean() / fitted.predict(members.assign(sex="Male")).mean()
    assert (women.adjusted_by_curves, women.adjusted_ratio.value) == (False, pytest.approx(expected))


def test_one_huge_amount_among_zeros_does_not_hide_an_adjusted_gap(payroll, compare):
    frame = payroll(0, 3000, factor=0.8).rename(columns={"salary": "bonus"})
    frame.loc[::20, "bonus"] = 0
    plain = compare(frame, label="bonus", control=CONTROLS, reference="M")[0].groups[0]
    frame.loc[(frame.sex == "F").idxmax(), "bonus"] = 99_999_999
    women = compare(frame, label="bonus", control=CONTROLS)[0].groups[0]
    assert women.adjusted_when_capped and not plain.adjusted_when_capped and "adjusted" in women.behind_in
    assert women.adjusted_ratio.value == pytest.approx(plain.adjusted_ratio.value, abs=0.01)


def test_controls_do_not_soften_a_limit_on_the_raw_ratio():
    cells = {("A", "M"): (400, 400), ("A", "F"): (140, 60), ("B", "M"): (30, 170), ("B", "F"): (250, 550)}
    audit = auditor.audit(
        admissions(cells), "sex", label="admitted", control="dept", min_impact_ratio=0.95, **QUICK
    )
    assert audit.outcomes[0].reference == "F"
    assert [(one.group, round(one.value, 2)) for one in audit.gate.breaches] == [("M", 0.69), ("F", 0.91)]


def test_members_without_a_like_or_a_control_are_counted_and_doubted(payroll, compare):
    frame = payroll(0)
    women = frame.index[frame.sex == "F"]
    frame.loc[women[:50], "level"], frame.loc[women[50:90], "tenure"] = "E", None
    compared = compare(frame, label="salary", control=CONTROLS, reference="M")
    row = compared[0].groups[0]
    assert (row.incomparable, row.incomparable_in, row.without_controls) == (50, ("level",), 40)
    lacking, apart = (doubt.text for doubt in without_outcome(compared))
    assert "of sex = F, who lack a control" in lacking and apart.endswith("of sex = F in level")
    assert not list(without_outcome(compare(payroll(0), label="salary", control=CONTROLS)))


@pytest.mark.parametrize("label", ["salary", "promoted"])
def test_controls_that_tell_the_groups_apart_give_no_figure(payroll, compare, label):
    frame = payroll(0).assign(
        sum=lambda own: own.tenure + 0.01 * (own.sex == "F"), twice=lambda own: own.level
    )
    frame["sum"] += 0.99 * (frame.sex == "F")
    compared = compare(frame, label=label, control=["tenure", "sum"], reference="M")
    assert compared[0].groups[0].adjusted_ratio is None
    assert "leave no rows on which to compare sex = F" in next(without_outcome(compared)).text
    once, twice = (compare(frame, label=label, control=names) for names in (["level"], ["level", "twice"]))
    assert twice[0].groups[0].adjusted_ratio.interval == pytest.approx(
        once[0].groups[0].adjusted_ratio.interval, rel=1e-4
    )


EVEN_OVERALL = {("A", "M"): (120, 80), ("A", "F"): (80, 120), ("B", "M"): (80, 120), ("B", "F"): (120, 80)}


def test_a_harm_in_one_segment_shows_behind_a_clean_whole(compare):
    (outcomes,) = compare(admissions(EVEN_OVERALL), label="admitted", by="dept")
    assert [(row.impact_ratio.value, row.behind_in) for row in outcomes.groups] == [(1, ("segment",))] * 2
    behind = {(one.value, row.group) for one in outcomes.segments for row in one.groups if row.behind}
    assert behind == {("A", "F"), ("B", "M")}


def by_dept(cells, **options):
    return auditor.audit(admissions(cells), "sex", label="admitted", by="dept", **QUICK, **options)


def test_a_limit_holds_in_a_segment_whose_gap_is_clear():
    audit = by_dept(EVEN_OVERALL | {("C", "M"): (18, 12), ("C", "F"): (13, 17)}, min_impact_ratio=0.8)
    assert {(one.group, one.segment) for one in audit.gate.breaches} == {("F", "A"), ("M", "B")}
    assert "is 0.67 where dept is A, below the limit" in audit.to_html()
    assert by_dept(EVEN_OVERALL, min_impact_ratio=0.6).gate.passed


def test_a_breach_in_a_small_segment_fails_without_naming_it():
    cells = {("A", "M"): (900, 900), ("A", "F"): (900, 900), ("Tiny", "M"): (60, 0), ("Tiny", "F"): (0, 8)}
    audit = by_dept(cells, min_impact_ratio=0.8)
    assert [one.segment for one in audit.gate.breaches] == ["Tiny"]
    assert not masked(audit).gate.passed
    assert "where dept is Tiny" not in audit.to_html()


def test_a_reference_that_is_behind_in_a_segment_is_not_compared_with_itself():
    said = str(by_dept(EVEN_OVERALL))
    assert said.count("over all segments it is the reference") == said.count("50.0%, against 50.0%") == 1
    assert str(by_dept(EVEN_OVERALL, control="dept")).count("With the same dept") == 1


def scored(rows=2000):
    draw = np.random.default_rng(0)
    sex, race, merit = draw.choice(["F", "M"], rows), draw.choice(["B", "W"], rows), draw.normal(size=rows)
    frame = pd.DataFrame({"sex": sex, "race": race, "dept": draw.choice(["A", "B"], rows), "score": merit})
    return frame.assign(repaid=(merit + draw.normal(0, 0.5, rows) > 0) * 1)


def first_screen(frame):
    options = {"label": "repaid", "prediction": "score", "positive": "score=high"}
    return " ".join(str(auditor.audit(frame, ["sex", "race"], **options, **QUICK)).split())


def test_the_first_sentence_names_a_group_whose_scores_are_the_wrong_way_round():
    frame = scored()
    assert "true positive" not in first_screen(frame)
    frame.loc[frame.sex == "F", "score"] *= -1
    assert "though the true positive rate of sex = F is far lower" in first_screen(frame)


def test_a_gap_in_the_prediction_does_not_hide_another_groups_in_the_label():
    frame = scored()
    frame.loc[frame.sex == "F", "score"] -= 1
    frame.loc[(frame.race == "B") & (frame.index % 2 == 0), "repaid"] = 0
    assert "race = B is behind in repaid" in first_screen(frame)


def test_small_segments_and_what_would_give_them_away_are_withheld():
    cells = SIMPSON | {
        ("Tiny", "M"): (3, 1),
        ("Tiny", "F"): (1, 2),
        ("C", "M"): (30, 30),
        ("C", "F"): (15, 15),
    }
    audit = auditor.audit(admissions(cells), "sex", label="admitted", by="dept", **QUICK)
    assert [one.value for one in audit.outcomes[0].segments] == ["A", "B", "C", "Tiny"]
    assert [one.value for one in masked(audit).outcomes[0].segments] == ["A", "B"]
    assert "Tiny" not in audit.to_html() + audit.to_outcomes_csv()


def test_a_streamed_table_gives_the_same_figures(payroll, compare, tmp_path):
    payroll(0, years=2).to_csv(tmp_path / "t.csv", index=False)
    options = {"label": "salary", "control": CONTROLS, "by": "tenure", "id": "person", "weight": "weight"}
    whole, parts = (compare(tmp_path / "t.csv", **options, **more)[0] for more in ({}, {"chunk_rows": 250}))
    assert len(whole.segments) == 4
    for one, other in zip([whole, *whole.segments], [parts, *parts.segments], strict=True):
        for row, same in zip(one.groups, other.groups, strict=True):
            assert (row.median, *row.mean.interval, *row.adjusted_ratio.interval) == pytest.approx(
                (same.median, *same.mean.interval, *same.adjusted_ratio.interval)
            )


def covered(payroll, compare, way, label, runs):
    hits = 0
    for seed in range(runs):
        frame = with_woman(payroll(seed, 400, years=3 if way == "id" else 1), way)
        women = frame[frame.woman == 1]
        planted = 0.9 if label == "salary" else (women.chance @ women.w) / (women.due @ women.w)
        columns = ["sex", label, *CONTROLS, *{"id": ["person"], "weight": ["weight"]}.get(way, [])]
        outcomes = compare(frame[columns], label=label, control=CONTROLS, reference="M", **WAYS[way])
        low, high = outcomes[0].groups[0].adjusted_ratio.interval
        hits += low <= planted <= high
    return hits / runs


@pytest.mark.slow
@pytest.mark.parametrize("label", ["salary", "promoted"])
@pytest.mark.parametrize("way", WAYS)
def test_intervals_cover_the_planted_ratio(payroll, compare, way, label):
    share = covered(payroll, compare, way, label, 300)
    print(way, label, share)
    assert 0.915 <= share <= 0.985


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"control": CONTROLS, "by": "level"}], ids=["raw", "all"])
@pytest.mark.parametrize("label", ["salary", "promoted", "fee"])
def test_with_groups_shuffled_hardly_any_run_names_one(payroll, compare, label, options):
    frame, named = payroll(0, 800), 0
    rng = np.random.default_rng(0)
    frame["fee"] = rng.lognormal(5, 1.5, 800).round() * (rng.random(800) < 0.3)
    for _ in range(100):
        frame["sex"] = rng.permutation(frame.sex)
        frame["race"] = rng.permutation(np.repeat(list("abcde"), [500, 200, 55, 30, 15]))
        columns = frame[["sex", "race", label, *CONTROLS]]
        compared = compare(columns, ["sex", "race"], label=label, no_id=True, **options)
        named += any(row.behind for one in compared for row in one.groups)
    print(label, options, named)
    assert named <= 5
