"""The search for a less uneven model, and the model that it recommends."""

import pickle
from importlib.util import find_spec

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import auditor
from auditor.evidence.roles import Attribute, Roles, Target
from auditor.language.group import Membership
from auditor.learn.comparing import Contrast, Predictions
from auditor.model.judge import Trial, conclude
from auditor.model.rows import Rows
from auditor.outcomes.kinds import Decision
from auditor.reading.read import read_table
from auditor.settings import ReadSettings


def ratio(approved, frame):
    rates = pd.Series(approved).groupby(frame.group.to_numpy()).mean()
    return rates.B / rates.A


@pytest.fixture(scope="module")
def searched(lending):
    frame = lending.applicants(8000)
    model = lending.logistic(frame)
    return model, lending.audit(frame, model, approval_rate=0.4, max_loss=0.02)


def test_the_recommendation_holds_on_fresh_rows(lending, searched):
    model, result = searched
    fresh = lending.applicants(40_000, seed=1)
    search, recommended = result.model.search, pickle.loads(pickle.dumps(result.recommended))
    rows = fresh[lending.inputs]
    before, after = model.predict_proba(rows)[:, 1], recommended.predict_proba(rows)[:, 1]
    assert roc_auc_score(fresh.repaid, before) - roc_auc_score(fresh.repaid, after) < 0.02
    approved = recommended.predict(rows) == "yes"
    assert approved.mean() == pytest.approx(0.4, abs=0.02)
    gain = ratio(approved, fresh) - ratio(before >= np.quantile(before, 0.6), fresh)
    assert gain > 0.1
    assert gain == pytest.approx(search.alternatives[search.chosen].test.ratio_change.value, abs=0.04)


def test_the_recommended_model_is_an_ordinary_estimator(lending, searched):
    recommended, fresh = searched[1].recommended, lending.applicants(500, seed=2)
    assert list(recommended.classes_) == ["no", "yes"]
    chances = recommended.predict_proba(fresh[lending.inputs])
    assert recommended.predict_proba(fresh.iloc[:, ::-1]) == pytest.approx(chances)
    assert recommended.predict_proba(fresh[lending.inputs].to_numpy()) == pytest.approx(chances)
    assert clone(recommended).fit(fresh, fresh.repaid).score(fresh, fresh.repaid) > 0.65
    with pytest.raises(ValueError, match="needs the column 'skill'"):
        recommended.predict(fresh.drop(columns="skill"))


def test_it_says_which_alternatives_read_the_groups_to_train(searched):
    reads = {own.family: own.reads_protected_to_train for own in searched[1].model.search.alternatives}
    assert reads == {"drop": False, "weights": True, "costs": True}


def test_each_alternative_that_was_not_chosen_says_why(searched):
    search = searched[1].model.search
    assert search.alternatives[search.chosen].objection is None
    for at, own in enumerate(search.alternatives):
        assert (own.objection == "loses too much") == (own.test.auc_change.value < -0.02)
        assert own.objection != "no clear gain" or own.test.ratio_change.interval[0] < 0.005
        assert own.objection or at == search.chosen


def test_the_answer_fits_a_screen_and_names_the_favourable_label(lending, searched):
    assert len(str(searched[1]).splitlines()) <= 40
    assert "The favourable label is repaid = yes" in lending.said(searched[1])


def test_a_model_that_gains_only_by_favouring_is_flagged(lending):
    frame = lending.applicants(8000)
    frame["repaid"] = np.where(frame.skill + np.random.default_rng(1).normal(size=8000) > 0, "yes", "no")
    result = lending.audit(frame, lending.logistic(frame), max_loss=0.03)
    search = result.model.search
    assert search.alternatives[search.chosen].favouring == ("district",)
    assert "using district, a proxy, in the group's favour" in lending.said(result)


def test_shuffled_groups_recommend_nothing(lending):
    for seed in range(6):
        frame = lending.applicants(1500, seed)
        model = lending.logistic(frame)
        frame["group"] = np.random.default_rng(seed + 100).permutation(frame.group)
        assert lending.audit(frame, model).recommended is None


def test_nothing_is_recommended_if_every_gain_costs_too_much(lending):
    frame = lending.applicants()
    result = lending.audit(frame, lending.logistic(frame, ["skill", "noise"]), ignore="district")
    assert result.recommended is None
    assert result.model.search.detectable_gain < 0.05
    assert "would have been seen" in lending.said(result)


def test_no_alternative_reads_a_protected_column(lending):
    frame = lending.applicants(8000)
    encoder = make_column_transformer((OneHotEncoder(), ["group"]), ("passthrough", ["skill", "noise"]))
    model = make_pipeline(encoder, LogisticRegression()).fit(frame.drop(columns="repaid"), frame.repaid)
    result = lending.audit(frame, model, max_loss=0.03)
    assert result.model.protected_inputs == ("group",)
    assert "It reads group directly" in lending.said(result)
    chances = result.recommended.predict_proba(frame.drop(columns="group"))
    assert result.recommended.predict_proba(frame.assign(group="B")) == pytest.approx(chances)


@pytest.mark.slow
def test_replacing_columns_go_together_and_named_values_are_merged(lending):
    frame = lending.applicants(4000)
    town = np.where(
        frame.district == 1, "Ayr", np.random.default_rng(1).choice(["Bath", "Cork", "Deal"], 4000)
    )
    frame = frame.assign(town=town, postcode=frame.district)
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    inputs = frame[["skill", "town", "postcode", "noise"]]
    model = make_pipeline(encoder, LogisticRegression()).fit(inputs, frame.repaid)
    alternatives = lending.audit(frame, model).model.search.alternatives
    tried = [(own.family, set(own.columns)) for own in alternatives]
    assert any(own.merged.startswith("town: ") and "Ayr" in own.merged for own in alternatives)
    assert ("drop", {"town", "postcode"}) in tried
    assert ("drop", {"town"}) not in tried
    assert ("merge", {"town"}) in tried
    kept = lending.audit(frame, model, keep="town").model.search.alternatives
    assert not any("town" in own.columns for own in kept)


@pytest.mark.slow
def test_irm_is_tried_with_the_findings_as_environments(lending, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("auditor.model.recipes.find_spec", find_spec)
    frame = lending.applicants(2000)
    tried = [
        a
        for a in lending.audit(frame, lending.logistic(frame)).model.search.alternatives
        if a.family == "irm"
    ]
    assert [irm.name for irm in tried] == [f"logistic IRM ({how})" for how in ("mild", "medium", "strong")]
    assert all(irm.validation.auc.value > 0.6 for irm in tried)


@pytest.mark.slow
def test_people_are_kept_together(lending):
    """With each row four times, a split by row would narrow the intervals by half."""
    frame = lending.applicants(2000).assign(person=np.arange(2000))
    model = lending.logistic(frame)
    once, repeated = (
        lending.audit(own, model, id="person").model.search for own in (frame, pd.concat([frame] * 4))
    )
    assert repeated.test_rows == 4 * once.test_rows
    assert repeated.baseline.test.auc.interval == pytest.approx(once.baseline.test.auc.interval, abs=0.002)


def rows_of(frame):
    table, _ = read_table(frame, ReadSettings())
    target = Target.of(
        Attribute("group", tuple(Membership("group", own) for own in sorted(set(frame.group))))
    )
    return Rows.of(
        frame, list(frame), table, Roles((target,), ()), Decision("repaid", True, ("yes",)), 0
    ), target


@pytest.mark.slow
def test_standard_errors_match_the_spread_over_fresh_samples(lending):
    figures = []
    for seed in range(150):
        frame = lending.applicants(1500, seed)
        rows, target = rows_of(frame)
        one, other = (
            Predictions.at_rate(rows, own.to_numpy(), 0.4)
            for own in (frame.skill, frame.skill - frame.district / 2)
        )
        pair = Contrast(target, 1, 0)
        figures.append([one.auc, one.auc - other.auc, one.ratio(pair), one.ratio(pair) - other.ratio(pair)])
    assert one.auc.value == pytest.approx(roc_auc_score(frame.repaid, frame.skill))
    for own in zip(*figures, strict=True):
        assert np.mean([x.error for x in own]) == pytest.approx(np.std([x.value for x in own]), rel=0.2)


def test_equal_scores_share_the_last_places(lending):
    frame = lending.applicants(1000)
    assert Predictions.at_rate(
        rows_of(frame)[0], frame.district.to_numpy(), 0.25
    ).approved.mean() == pytest.approx(0.25)


def test_a_gain_at_a_third_groups_expense_is_refused(lending):
    frame = lending.applicants(6000)
    frame.loc[(frame.group == "A") & (frame.index % 3 == 0), "group"] = "C"
    rows, target = rows_of(frame)
    pairs = [Contrast(target, 1, 0), Contrast(target, 2, 0)]
    given, lifted = (
        Predictions.at_rate(rows, frame.skill.to_numpy(), 0.4),
        frame.skill + 0.3 * (frame.group == "B"),
    )
    for scores, objection in ((lifted, None), (lifted - 0.3 * (frame.group == "C"), "harms others")):
        model = Predictions.at_rate(rows, scores.to_numpy(), 0.4)
        assert Trial(model, given, given, pairs[:1], pairs, 1).objection(1) == objection


@pytest.mark.parametrize(
    ("size", "lift", "conclusion"),
    [(20_000, 0, "no clear gain"), (400, 0, "inconclusive"), (20_000, 0.1, "recommended")],
)
def test_too_few_rows_are_not_taken_to_show_that_there_is_no_alternative(lending, size, lift, conclusion):
    frame = lending.applicants(size)
    rows, target = rows_of(frame)
    pairs, other = [Contrast(target, 1, 0)], frame.skill + 0.1 * frame.noise + lift * (frame.group == "B")
    given, model = (Predictions.at_rate(rows, scores.to_numpy(), 0.4) for scores in (frame.skill, other))
    trials = [Trial(model, given, given, pairs, pairs, 0.01)]
    assert conclude(trials, [], 10)[0] == conclusion
    assert conclude([], trials, 10)[0] == ("inconclusive" if lift else conclusion)


def test_a_barred_challenger_does_not_show_that_there_is_no_alternative(lending):
    frame = lending.applicants(1000)
    challengers = {"aware": lambda rows: rows.skill + (rows.group == "B") / 2}
    result = lending.audit(frame, lending.logistic(frame), challengers=challengers, alternatives=False)
    assert result.model.search.alternatives[0].objection == "reads protected"
    assert result.model.search.conclusion == "inconclusive"


def test_nothing_is_added_to_a_hopeless_drop(searched):
    drops = {one.columns for one in searched[1].model.search.alternatives if one.family == "drop"}
    assert drops == {("skill",), ("district",)}


def test_the_headline_gives_the_ratio_reached_and_the_page_every_group(lending, searched):
    result = searched[1]
    search = result.model.search
    reached = search.alternatives[search.chosen].test
    assert f"an alternative reaches {reached.impact_ratio.value:.2f}" in lending.said(result)
    given = result.outcomes[0].groups
    assert reached.impact_ratio.value - reached.ratio_change.value == pytest.approx(
        given[1].impact_ratio.value
    )
    assert [one.before for one in search.approvals] == pytest.approx(
        [one.selection_rate.value for one in given]
    )
    reference, members = search.approvals
    assert reference.after < reference.before and members.bad_after > members.bad_before


def test_a_large_table_is_screened_on_a_sample_and_concluded_on_all_rows(lending, searched, monkeypatch):
    monkeypatch.setattr("auditor.model.alternatives.SAMPLE_ROWS", 3000)
    result = lending.audit(lending.applicants(8000), searched[0], approval_rate=0.4, max_loss=0.02)
    search = result.model.search
    assert search.conclusion == "recommended"
    assert search.validation_rows < 2000 < search.test_rows == 8000
    assert not search.alternatives[search.chosen].screened
    assert "set aside after one fit" in result.to_html()


def test_challengers_are_compared_and_any_candidate_is_saved(lending, tmp_path, command):
    frame = lending.applicants(2000)
    forest = RandomForestClassifier(10, random_state=0).fit(frame[lending.inputs], frame.repaid)
    models = {"m": lending.logistic(frame), "plain": lending.logistic(frame, ["skill"]), "forest": forest}
    for name, model in models.items():
        joblib.dump(model, tmp_path / name)
    frame.to_csv(tmp_path / "t.csv", index=False)
    files = [
        f"--{option}={tmp_path / name}"
        for option, name in zip(["estimator", *["challenger"] * 2], models, strict=True)
    ]
    saving = ["--save-model", tmp_path / "saved", "--candidate", "drop skill", "--json", tmp_path / "a.json"]
    done = command("model", tmp_path / "t.csv", "--protected", "group", "--label", "repaid", *files, *saving)
    assert done.status == 0, done.err
    result = auditor.load(tmp_path / "a.json")
    search, saved = result.model.search, joblib.load(tmp_path / "saved")
    plain, forest = search.alternatives[:2]
    assert plain.test.auc.value == pytest.approx(roc_auc_score(frame.repaid, frame.skill))
    assert plain.test.ratio_change.value > 0.1
    assert forest.objection == "has seen the rows"
    assert list(saved.feature_names_in_) == ["district", "noise"]
    said = f"drop skill (not recommended), fitted on all rows. It approves from a score of {saved.cutoff:.4g}"
    assert said in lending.said(result)
