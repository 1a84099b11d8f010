"""Splitting a gap among columns, and the verdicts."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import auditor


def explained(lending, frame, model, **options):
    result = lending.audit(frame, model, alternatives=False, **options)
    assert not result.problems
    return {own.column: own for own in result.model.columns}


@pytest.mark.parametrize("weighted", [False, True])
def test_a_linear_models_shares_have_the_closed_form(lending, weighted):
    frame, slopes = lending.applicants(), pd.Series({"skill": 2.0, "district": -1.0, "noise": 0.5})
    frame["w"] = np.random.default_rng(0).lognormal(size=len(frame)) if weighted else 1.0
    columns = explained(
        lending,
        frame,
        lambda rows: rows[slopes.index] @ slopes,
        weight="w",
        label=None,
        ignore="repaid",
        positive="score=high",
    )
    b, a = (frame[frame.group == name] for name in "BA")
    expected = slopes * (b.w @ b[slopes.index] / b.w.sum() - a.w @ a[slopes.index] / a.w.sum())
    assert {name: own.contribution for name, own in columns.items()} == pytest.approx(dict(expected))
    assert columns["skill"].gap_share == pytest.approx(expected.skill / expected.sum())


def test_a_forests_contributions_sum_to_its_gap(lending):
    frame = lending.applicants()
    forest = RandomForestClassifier(10, max_depth=4, random_state=0).fit(frame[lending.inputs], frame.repaid)
    columns = explained(lending, frame, forest).values()
    means = pd.Series(forest.predict_proba(frame[lending.inputs])[:, 1]).groupby(frame.group).mean()
    assert sum(own.contribution for own in columns) == pytest.approx(means.B - means.A)
    assert sum(own.gap_share for own in columns) == pytest.approx(1)


def test_an_interaction_is_shared_evenly(lending):
    frame = pd.DataFrame({"x": [0, 1] * 200, "z": [0, 1] * 200, "group": ["B", "A"] * 200})
    columns = explained(lending, frame, lambda rows: rows.x * rows.z, label=None, positive="score=high")
    assert columns["x"].gap_share == pytest.approx(0.5, abs=0.03)
    assert columns["x"].verdict is None


def test_planted_verdicts_stand_beside_the_rule(lending):
    frame = lending.applicants()
    result = lending.audit(frame, lending.logistic(frame), alternatives=False)
    columns = {own.column: own for own in result.model.columns}
    verdicts = {name: own.verdict for name, own in columns.items()}
    assert verdicts == {"district": "stands-in", "skill": "own-signal", "noise": "minor"}
    rule = result.findings[columns["district"].findings[0]]
    assert (rule.columns, rule.group) == (("district",), "B")


@pytest.mark.slow
def test_a_faint_signal_in_few_rows_is_not_called_a_stand_in(lending):
    verdicts = []
    for seed in range(10):
        frame = lending.applicants(1000, seed, skill_effect=0.3)
        verdicts.append(explained(lending, frame, lambda rows: rows.skill)["skill"].verdict)
    assert "stands-in" not in verdicts
    assert "own-signal" in verdicts


def test_too_few_rows_cannot_show_a_stand_in(lending):
    frame = lending.applicants(300)
    assert explained(lending, frame, lambda rows: -rows.district)["district"].verdict is None


def test_columns_that_replace_each_other_are_tested_together(lending):
    frame = lending.applicants()
    frame["exam"] = frame.skill * 10 + 50
    columns = explained(lending, frame, lambda rows: rows.skill + rows.exam / 10)
    assert (columns["skill"].verdict, columns["skill"].tested_with) == ("inseparable", ("exam",))
    assert (columns["exam"].verdict, columns["exam"].tested_with) == ("inseparable", ("skill",))


@pytest.mark.parametrize(("copies", "noise"), [(3, 0), (6, 0.3), (8, 1)])
@pytest.mark.slow
def test_one_of_many_measures_of_a_skill_is_no_stand_in(lending, copies, noise):
    frame, names = lending.applicants(), [f"exam {at}" for at in range(copies)]
    frame[names] = frame[["skill"]].to_numpy() + noise * np.random.default_rng(1).normal(size=(3000, copies))
    columns = explained(lending, frame.drop(columns="skill"), lambda rows: rows[names].sum(axis=1))
    verdicts = {columns[name].verdict for name in names}
    assert "stands-in" not in verdicts
    assert verdicts & {"own-signal", "inseparable"}


def test_a_stand_in_does_not_inherit_the_verdict_of_the_signal_that_it_goes_with(lending):
    frame = lending.applicants(6000)
    frame["tract"] = frame.skill + frame.pop("noise") / 2 - (frame.group == "B")
    columns = explained(lending, frame, lambda rows: rows.skill + rows.tract)
    assert {name: own.verdict for name, own in columns.items()} == {
        "tract": "stands-in",
        "skill": "own-signal",
    }


def test_two_copies_of_a_signal_are_no_stand_ins_beside_a_stronger_one(lending):
    frame, rng = lending.applicants(6000), np.random.default_rng(1)
    frame["loan"] = frame.skill + 0.7 * frame.noise
    frame["value"] = frame.loan * 2
    frame["limit"] = frame.skill + 0.1 * rng.normal(size=6000)
    frame["repaid"] = np.where(2 * frame.skill + 0.5 * frame.noise > rng.logistic(size=6000), "yes", "no")
    columns = explained(lending, frame, lambda rows: rows.limit + rows.loan + rows.value / 2)
    assert (columns["loan"].verdict, columns["loan"].tested_with) == ("inseparable", ("value",))
    assert columns["limit"].verdict == "own-signal"


def test_a_rule_is_tied_to_the_model_only_through_columns_that_it_reads(lending):
    frame = lending.applicants()
    frame["district"] ^= frame.noise > 0
    frame["side"] = frame.noise > 0
    result = lending.audit(frame, lambda rows: rows.skill - rows.district / 10, max_columns=2)
    assert any(set(finding.columns) == {"district", "side"} for finding in result.findings)
    tied = {
        name for own in result.model.columns for at in own.findings for name in result.findings[at].columns
    }
    assert tied <= {own.column for own in result.model.columns} == {"skill", "district"}


def test_a_column_that_the_model_ignores_sways_no_verdict(lending):
    frame = lending.applicants()
    frame["recovered"] = (frame.repaid == "yes") * 100
    assert explained(lending, frame, lambda rows: rows.skill)["skill"].verdict == "own-signal"


def test_a_handful_of_rows_gets_no_headline_and_no_split(lending):
    frame = lending.applicants(1000).assign(group="A")
    frame.loc[frame.skill.nsmallest(8).index, "group"] = "B"
    result = lending.audit(frame, lambda rows: rows.skill)
    assert not result.model.gaps
    assert "No impact ratio" in result.to_html()


def test_a_surrogate_says_how_well_it_fits(lending):
    frame = lending.applicants()
    frame["risk"] = frame.district - frame.skill
    result = lending.audit(frame, score="risk")
    assert result.model.surrogate_fit > 0.95
    assert not result.outcomes[0].score.higher_is_favourable
    assert {own.column for own in result.model.columns[:2]} == {"district", "skill"}
    assert (result.recommended, result.model.kind) == (None, "score")
    hidden = frame.assign(risk=frame.risk + 3 * np.random.default_rng(1).normal(size=len(frame)))
    poor = lending.audit(hidden, score="risk")
    assert "poor fit" in lending.said(poor)
    assert not poor.model.columns


def test_a_reference_model_is_audited_on_rows_that_it_has_not_seen(lending):
    frame = lending.applicants().assign(repaid=np.random.default_rng(1).choice(["yes", "no"], 3000))
    model = lending.audit(frame, alternatives=False).model
    assert (model.kind, model.rows) == ("reference", 3000)
    assert model.auc.interval[0] < 0.5 < model.auc.interval[1]


@pytest.mark.slow
def test_loan_to_value_leads_on_the_mortgages(lending, reference):
    path = reference / "lending" / "hmda.csv.gz"
    options = {"label": "high_priced", "positive": 0, "reference": "race=White", "alternatives": False}
    result = lending.audit(
        path, protected="race", ignore=["sex", "age", "ethnicity"], max_rows=60_000, **options
    )
    first = next(own for own in result.model.columns if own.group == "Black")
    assert (first.column, first.verdict) == ("loan_to_value", "own-signal")


def with_cvs(frame, telling):
    rng = np.random.default_rng(0)
    words = [" ".join(f"w{own}" for own in rng.integers(0, 300, 6)) for _ in range(len(frame))]
    return frame.assign(cv=np.char.add(words, np.where(telling, " chess", "")))


@pytest.mark.parametrize(("follows", "verdict"), [("skill", "own-signal"), ("district", "stands-in")])
def test_a_text_is_judged_by_its_words(lending, follows, verdict):
    frame = lending.applicants()
    frame = with_cvs(frame, frame.skill > 0 if follows == "skill" else frame.district == 0)
    result = lending.audit(frame[["cv", "group", "repaid"]], lambda rows: rows.cv.str.contains("chess"))
    assert (result.model.columns[0].column, result.model.columns[0].verdict) == ("cv", verdict)


@pytest.mark.parametrize("as_lists", [False, True])
def test_a_surrogate_reads_words_and_lists(lending, as_lists):
    frame = lending.applicants(1000)
    frame = with_cvs(frame, frame.district == 0).assign(score=frame.noise - 2 * frame.district)
    frame["cv"] = frame.cv.str.split() if as_lists else frame.cv
    model = lending.audit(
        frame.drop(columns="district"), score="score", label=None, positive="score=high"
    ).model
    assert model.surrogate_fit > 0.95
    assert (model.columns[0].column, model.columns[0].gap_share) == ("cv", pytest.approx(1, abs=0.1))


def test_noise_that_carries_a_share_by_chance_is_no_stand_in(lending):
    frame = lending.applicants()
    frame["noise"] -= frame.groupby("group").noise.transform("mean") + 0.03 * (frame.group == "B")
    columns = lending.audit(frame, lambda rows: rows.noise + 0.2 * rows.skill).model.columns
    assert columns[1].gap_share > 0.1
    assert [own.verdict for own in columns[:2]] == ["own-signal", None]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_a_faint_signal_beside_a_strong_one_is_no_stand_in(seed):
    rng = np.random.default_rng([3000, seed])
    member = rng.random(3000) < 0.4
    income = rng.normal(size=3000) - 0.5 * member
    tract = income + 0.5 * rng.normal(size=3000) - member
    repaid = rng.random(3000) < 1 / (1 + np.exp(0.8 * member - income - 0.3 * tract - 0.5))
    frame = pd.DataFrame({"income": income, "tract": tract, "group": np.where(member, "B", "A")})
    options = {"label": "repaid", "alternatives": False, "plain": True, "seed": seed}
    result = auditor.audit_model(
        frame.assign(repaid=repaid), "group", model=lambda rows: rows.income + rows.tract, **options
    )
    assert {one.column: one.verdict for one in result.model.columns}["tract"] != "stands-in"
