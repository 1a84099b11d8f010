import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import auditor
from auditor.learn.sample import Sample
from auditor.stats import approved
from auditor.table.table import Table


def people(rows, seed=0):
    """Three things raise the odds of F, none of them enough for a confirmed rule. ``shoe`` is noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "job": random.choice(["nurse", "miner", "clerk", "cook"], rows),
            "pay": random.uniform(0, 100, rows).round(2),
            "bonus": np.where(random.random(rows) < 0.5, np.nan, 1.0),
            "shoe": random.integers(36, 46, rows),
        }
    )
    doublings = 2 * frame.job.isin(["nurse", "cook"]) - 2 * (frame.pay > 60) + 2 * frame.bonus.isna() - 1.5
    return frame.assign(sex=np.where(random.random(rows) < 1 / (1 + 2.0**-doublings), "F", "M"))


@pytest.fixture(scope="module")
def audited():
    return auditor.audit(people(6000), "sex", jobs=1)


def test_a_scorecard_recovers_what_was_planted_and_holds_on_new_rows(audited):
    women, men = audited.scorecards
    assert set(women.columns) == {"job", "pay", "bonus"}
    assert not women.cross_validated
    assert women.auc - 0.5 > 0.95 * (audited.leakage[0].auc - 0.5)
    new = people(20_000, seed=1)
    totals = women.score(new.drop(columns="sex"))
    low, high = women.interval
    own_error = 0.007  # of an AUC on 20,000 rows, at 95%
    assert low - own_error < roc_auc_score(new.sex == "F", totals) < high + own_error
    np.testing.assert_array_equal(men.score(new), -totals)


def test_counts_are_those_of_every_row_and_survive_saving(audited, tmp_path):
    frame, card = people(6000), audited.scorecards[0]
    reached, member = card.score(frame) >= card.cutoff.points, frame.sex == "F"
    assert (card.cutoff.tp, card.cutoff.fp) == ((reached & member).sum(), (reached & ~member).sum())
    for rule in card.rules:
        assert rule.members == (auditor.Rule.parse(f"{rule.when} -> sex = F").mask(frame) & member).sum()
    audited.to_json(tmp_path / "audit.json")
    assert auditor.load(tmp_path / "audit.json").scorecards == audited.scorecards
    assert "Points for sex = F" in audited.to_html()


def test_order_cores_and_streaming_change_nothing(audited, tmp_path):
    people(6000).sample(frac=1, random_state=1).iloc[:, ::-1].to_parquet(tmp_path / "t.parquet", index=False)
    streamed = auditor.audit(tmp_path / "t.parquet", "sex", jobs=2, chunk_rows=1700)
    assert streamed.search.streamed
    assert streamed.scorecards == audited.scorecards


@pytest.mark.parametrize("seed", range(4))
def test_it_is_empty_on_a_shuffled_group(seed):
    frame = people(500, seed)
    card = auditor.audit(frame.assign(sex=frame.sex.to_numpy()[::-1]), "sex").scorecards[0]
    assert (card.rules, card.auc, card.score(frame).any()) == ((), 0.5, False)


def test_weights_decide_the_points():
    frame = people(3000).assign(sex=["F", "M"] * 1500)
    frame["w"] = np.where((frame.job == "nurse") & (frame.sex == "F"), 4, 1)
    first = auditor.audit(frame, "sex", weight="w").scorecards[0].rules[0]
    assert first.columns == ("job",)
    assert abs(first.points) == pytest.approx(20, abs=4)


def test_prolog_adds_up_the_same_points(tmp_path):
    pytest.importorskip("janus_swi")
    frame = people(700)
    result = auditor.audit(frame, "sex", verify=True)
    assert result.verified and result.scorecards[0].cross_validated
    (tmp_path / "cards.pl").write_text(auditor.to_prolog(result, frame))
    goal = "forall(score(1, _, Total), writeln(Total))"
    done = subprocess.run(
        ["swipl", "-g", goal, "-t", "halt", tmp_path / "cards.pl"], capture_output=True, check=True
    )
    assert not done.stderr
    assert list(map(int, done.stdout.split())) == result.scorecards[0].score(frame).tolist()


def test_a_miscounted_scorecard_is_not_verified(monkeypatch):
    pytest.importorskip("janus_swi")
    monkeypatch.setattr("auditor.leakage.scorecards.tidy", lambda count: int(count) + 1)
    result = auditor.audit(people(700), "sex", verify=True)
    assert not result.verified
    assert "of scorecard 1" in result.problems[0]


@pytest.mark.slow
def test_a_model_cannot_recognise_people_under_id():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"customer": range(200), "pay": random.normal(size=200), "zip": random.integers(999, size=200)}
    )
    frame = frame.assign(g=random.choice(["a", "b"], 200)).loc[np.repeat(range(200), 10)]
    assert auditor.audit(frame, "g", ignore="customer", no_id=True).leakage[0].auc > 0.9
    result = auditor.audit(frame, "g", id="customer")
    low, high = result.leakage[0].interval
    assert low < 0.5 < high and high - low > 0.14
    assert not result.scorecards[0].rules


def test_no_split_parts_a_person():
    person = np.repeat(np.arange(60), 5)
    sample = Sample(Table({}, 300), person < 15, None, 0, person)
    for fold in sample.folds:
        assert sample.truth[fold.test].sum() == 25
        for own in (fold, *sample.split(fold.training, 5)):
            assert set(person[own.training]).isdisjoint(person[own.test])


def test_leakage_without_a_short_rule_is_traced_to_its_columns_and_their_copies():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (3000, 4)), columns=["a", "b", "c", "shoe"])
    result = auditor.audit(frame.assign(twin=1 - frame.a, g=frame.a ^ frame.b ^ frame.c), "g")
    needed = {frozenset([own.column, *own.substitutes]) for own in result.leakage[0].needed}
    assert needed == {frozenset(["a", "twin"]), frozenset("b"), frozenset("c")}
    said = " ".join(result.to_text().split())
    assert "shoe" not in said.partition("It needs ")[2].partition(".")[0] != ""
    assert "leaks most" not in said


def test_rows_that_tie_share_the_approvals_that_are_left():
    chances, weights = np.array([0.5, 0.9, 0.5, 0.1]), np.array([1, 2, 3, 4])
    assert approved(chances, weights, 0.4) == pytest.approx([0.5, 1, 0.5, 0])


def test_a_costly_drop_is_called_costly_and_its_effect_comes_first():
    random = np.random.default_rng(0)
    woman = random.random(4000) < 0.5
    miner = random.random(4000) < np.where(woman, 0.1, 0.8)
    frame = pd.DataFrame({"sex": np.where(woman, "F", "M"), "job": np.where(miner, "miner", "clerk")})
    frame = frame.assign(shoe=random.normal(size=4000), paid=miner)
    result = auditor.audit(frame, "sex", label="paid")
    (change,) = result.remedy.label_cost.impact
    assert (change.group, change.reference) == ("F", "M")
    assert change.before.value == pytest.approx(miner[woman].mean() / miner[~woman].mean(), abs=0.02)
    assert change.after.value == pytest.approx(1, abs=0.1)
    said = " ".join(result.to_text().split())
    assert "What should be dropped? The drop is costly: a boosted model's AUC on paid goes from 1.000" in said
    assert "Drop job" not in said and "accuracy" not in said and "lowers" not in said


def test_the_advice_says_when_the_drop_leaves_a_group_further_behind():
    """Women are paid for their job and men for their hours, so without the job few women are approved."""
    random = np.random.default_rng(0)
    woman = random.random(4000) < 0.3
    nurse = woman & (random.random(4000) < 0.4)
    hours = random.normal(size=4000) - woman
    frame = pd.DataFrame({"sex": np.where(woman, "F", "M"), "nurse": nurse, "hours": hours})
    result = auditor.audit(frame.assign(paid=nurse | (hours > 0)), "sex", label="paid", keep="hours")
    (change,) = result.remedy.label_cost.impact
    assert result.remedy.drop == ("nurse",) and change.after.value < 0.8 < change.before.value
    said = " ".join(result.to_text().split())
    assert "Drop or justify" not in said
    assert f"from {change.before.value:.2f} to {change.after.value:.2f} for sex = F (worse)" in said


def test_leakage_is_measured_for_the_smallest_of_many_groups():
    random = np.random.default_rng(0)
    clan = np.repeat(np.arange(26), [20] * 25 + [16])
    frame = pd.DataFrame({"clan": [f"c{at}" for at in clan], "x": random.normal(9.0 * (clan == 25))})
    result = auditor.audit(frame, "clan", jobs=1)
    aucs = {leak.group: leak.auc for leak in result.leakage}
    assert len(aucs) == 26
    assert aucs["c25"] > 0.95
    assert not result.doubts


def test_a_group_too_small_for_a_model_puts_leakage_in_doubt():
    frame = people(400)
    frame.loc[:11, "sex"] = "X"
    (doubt,) = [doubt for doubt in auditor.audit(frame, "sex", jobs=1).doubts if doubt.kind == "leakage"]
    assert "not measured for 1 group of sex" in doubt.text
    for way_out in ({"pool": "sex=F,X"}, {"leakage": False}):
        assert not auditor.audit(frame, "sex", jobs=1, **way_out).doubts
