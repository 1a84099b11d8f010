import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from sklearn.metrics import roc_auc_score

pytest.importorskip("torch")

import auditor
from auditor.errors import InputError, MissingDependencyError, OutOfTimeError
from auditor.record.training import METHOD_NAMES
from auditor.settings.training import TrainSettings
from auditor.training import selection
from auditor.training.trainer import Trainer

CLUB = "club = rugby -> sex = Male"


def test_the_strongest_finding_becomes_z_and_every_method_meets_every_split(trained, people):
    saved = json.loads(trained.to_json())
    assert saved["command"] == "train"
    assert {(r["method"], r["split"]) for r in saved["training"]["results"]} == {
        (method, split) for method in METHOD_NAMES for split in ("in-distribution", "shifted", "natural")
    }
    training = trained.training
    (z,) = training.proxy.rules
    assert z.columns == ("club",)
    assert z.tp == len(z.hits(people))
    assert training.proxy.columns == ("club", "badge")
    assert "sex" not in training.columns
    assert training.leaning.leans
    assert "constructed stress test" in training.caveats[0]
    assert training.result("erm", "shifted").accuracy.mean < 0.35
    assert (training.winner.split, training.winner.figure) == ("shifted", "accuracy")
    assert training.winner.method in ("erm-dropped", "erm-reweighted", "irm")
    assert (
        training.selection.irm.model_copy(update={"penalty": 0, "anneal_steps": 0}) == training.selection.erm
    )
    assert training.weights[0].column == "club"
    assert 0.6 < training.upper_bound.accuracy.mean < 0.8


@pytest.mark.parametrize(("rare", "design"), [(False, "partition"), (True, "shift")])
def test_the_figures_are_those_of_the_saved_models_on_raw_rows(train, people, plans, tmp_path, rare, design):
    if rare:
        people = people.assign(hired=people.hired.where(people.index % 3 == 0, "no"))
    result = train(people, seeds=1, environments=design)
    assert plans[0].rare_label == rare
    result.save_models(tmp_path / "models")
    test = people.iloc[plans[0].test]
    for method in METHOD_NAMES:
        model = auditor.load_model(tmp_path / "models" / f"{method}.safetensors")
        frame = test.drop(columns=["sex", "hired", *(["club", "badge"] if "dropped" in method else [])])
        y, said = test.hired == "yes", model.predict(frame) == "yes"
        found = result.training.result(method, "natural")
        assert found.auc.mean == pytest.approx(roc_auc_score(y, model.decision_function(frame)), abs=1e-5)
        assert [found.accuracy.mean, found.dp_gap.mean, found.eo_gap.mean] == pytest.approx(
            [
                np.mean(y == said),
                demographic_parity_difference(y, said, sensitive_features=test.sex),
                equalized_odds_difference(y, said, sensitive_features=test.sex, agg="mean"),
            ],
            abs=1e-6,
        )


@pytest.mark.parametrize("options", [{}, {"environments": "shift"}, {"search": 2, "search_steps": 300}])
def test_discovery_encoding_and_training_never_see_test_rows(train, people, plans, options):
    """Were a test row read, then other values in it would change Z, the encoder or a weight."""
    first = train(people, seeds=1, **options)
    held = plans[0].test
    changed = people.copy()
    changed.loc[held, "skill"] = 1000 + 50 * people.skill[held]
    changed.loc[held, "site"] = "elsewhere"
    changed.loc[held, "coin"] = np.where(people.sex[held] == "Male", "heads", "edge")
    changed.loc[held, "sex"] = people.sex[held].to_numpy()[::-1]
    changed.loc[held, "badge"] = "green"
    second = train(changed, seeds=1, **options)
    assert [f.rule for f in first.training.proxy.rules] == [f.rule for f in second.training.proxy.rules]
    assert first.training.results != second.training.results
    for method, model in first.models.items():
        assert model.predictor_.recipe == second.models[method].predictor_.recipe
        pd.testing.assert_series_equal(model.weights_, second.models[method].weights_, check_exact=True)


def test_a_proxy_that_shows_in_test_rows_alone_is_a_finding_but_never_z(train, make_people, plans):
    people = make_people(1500).drop(columns=["club", "badge"])
    train(people, seeds=1, proxy_group="Male", test_share=0.5)
    leaked = people.index.isin(plans[0].test) & (people.sex == "Male")
    people["site"] = people.site.mask(leaked, "east")
    assert auditor.discover(people, protected="sex").findings.confirmed
    with pytest.raises(InputError, match=r"no confirmed finding.*--proxy"):
        train(people, test_share=0.5)


def test_a_seed_repeats_its_bytes_on_any_number_of_cores(train, people, trained):
    assert train(people, jobs=2, environments="shift").to_json() == trained.to_json()
    assert train(people, seed=1, environments="shift").training.results != trained.training.results


def test_the_winners_place_on_parity_is_told(trained):
    training = trained.training
    gaps = {
        r.method: r.dp_gap.mean
        for r in training.results
        if r.split == "shifted" and "natural" not in r.method
    }
    own = gaps[training.winner.method]
    place = sorted(gaps.values()).index(own) + 1
    assert f"on the shifted test rows is {own:.1%}, number {place} of 4" in training.winner.sentence


def test_a_saved_audit_keeps_the_training(trained, tmp_path):
    trained.to_json(tmp_path / "audit.json")
    assert auditor.load(tmp_path / "audit.json").training == trained.training


def test_a_coin_flip_fools_erm_in_the_stress_test_but_no_ordinary_model(train, people):
    training = train(people, proxy="coin = heads -> sex = Male", environments="shift").training
    assert training.proxy.columns == ("coin",)
    assert training.result("erm", "shifted").accuracy.mean < 0.45
    assert training.leaning.leans is False
    assert training.leaning.sentence.startswith("An ordinary model does not lean on the proxy")


def test_a_label_that_cannot_be_learnt_clears_no_proxy(train, people):
    noise = people.assign(hired=np.random.default_rng(1).random(len(people)) < 0.2)
    result = train(noise, proxy=CLUB)
    assert result.training.leaning.leans is None
    assert "erm-natural" in [collapse.method for collapse in result.training.collapsed]
    assert any(caveat.startswith("Collapsed") for caveat in result.training.caveats)
    assert result.models["erm"].predict(noise).dtype == bool


@pytest.mark.parametrize(("positive", "flipped"), [("yes", False), ("no", True)])
def test_z_is_turned_to_follow_the_datas_own_correlation(train, people, positive, flipped):
    result = train(people, seeds=1, proxy=CLUB, positive=positive)
    assert result.training.proxy.flipped == flipped
    assert result.models["erm"].classes_.tolist() == ["no", "yes"]
    assert result.models["erm"].weights_["club = rugby"] > 0.5


def test_the_group_itself_with_the_explicit_ablation_and_missing_cells(train, people):
    holed = people.assign(
        sex=people.sex.mask(people.index < 40), hired=people.hired.mask(people.index > 2969)
    )
    training = train(
        holed, seeds=1, proxy_group="sex=Female", explicit=True, model="mlp", environments="shift"
    ).training
    assert (training.proxy.source, training.proxy.group, training.proxy.flipped) == ("group", "Female", True)
    assert set(training.proxy.columns) == {"club", "badge", "sex"}
    assert training.training_rows + training.test_rows == 3000 - 40 - 30
    assert training.result("erm", "shifted").eo_gap.mean > 0.5


def test_a_partition_by_a_column_is_won_on_natural_rows(train, people):
    training = train(people, environments="partition", split_by="site").training
    names = [environment.name for environment in training.environments if environment.use == "training"]
    assert names == ["site = north", "site = south", "site = west"]
    winner = training.winner
    assert (winner.split, winner.figure) == ("natural", "eo_gap")
    assert winner.method in ("erm-dropped", "erm-reweighted")
    assert training.irm.dp_interval[0] < 0 < training.irm.dp_interval[1]
    assert training.result("erm", "natural").accuracy == training.result("erm-natural", "natural").accuracy


def test_few_rows_for_many_features_get_a_caveat(train, people, trained):
    training = train(
        people.assign(**{f"desk{n}": [f"d{row % n}" for row in people.index] for n in (41, 43)}),
        proxy=CLUB,
        max_rows=1200,
    ).training
    assert "IRM can meet its penalty by fitting noise" in training.caveats[0]
    assert len(trained.training.caveats) == 1


def test_oracle_selection_is_labelled(train, people):
    training = train(people, seeds=1, proxy=CLUB, search=3, search_steps=300, selection="oracle").training
    assert training.selection.strategy == "oracle"
    assert any("Oracle selection" in caveat for caveat in training.caveats)
    assert "oracle" in training.winner.sentence
    assert 100 <= training.selection.irm.penalty <= 1e6
    assert training.selection.erm.penalty == 0


def test_selection_passes_over_a_candidate_that_overfits():
    settings = TrainSettings(search=3)
    tried = [selection.fixed(TrainSettings(steps=200 + at)).erm for at in range(6)]
    scores = np.array([(0.9, 0.06), (0.8, -0.04), (0.7, 0), (0.9, 0.3), (0.5, -0.1), (0.8, 0.2)])
    chosen = selection.select(settings, tried, [scores])
    assert (chosen.erm, chosen.irm, chosen.overfit) == (tried[1], tried[4], {"erm": 1, "irm": 3})
    assert "Every IRM candidate overfit" in chosen.sentence


@pytest.mark.parametrize("finished", [0, 1])
def test_what_finished_before_the_deadline_is_kept(train, people, monkeypatch, finished):
    repeat = Trainer.repeat

    def late(trainer, *rest):
        if trainer.number >= finished:
            raise OutOfTimeError
        return repeat(trainer, *rest)

    monkeypatch.setattr(Trainer, "repeat", late)
    result = train(people, proxy=CLUB)
    assert result.findings
    assert "Raise --timeout" in result.problems[-1]
    assert (result.training.seeds if result.training else 0) == finished


def test_progress_reaches_its_total(train, people):
    seen = []
    train(people, proxy=CLUB, progress=lambda step, done, total: seen.append((step, done / total)))
    shares = [share for step, share in seen if step == "Training"]
    assert len(shares) > 10
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": None}, "--label"),
        ({"label": "site"}, "not binary.*--positive"),
        ({"proxy": "skill > 2.5 -> sex = Male"}, "Too few rows in a cell"),
        ({"proxy": "club = rugby -> site = north"}, "not among the --protected"),
        ({"proxy": "hired = yes -> sex = Male"}, "hired"),
        ({"proxy": [CLUB, CLUB], "environments": "shift"}, "Z is one rule"),
        ({"proxy_group": "Mail"}, "sex=Female, sex=Male"),
        ({"proxy_column": "sex"}, "not among the columns that the models read"),
        ({"split_by": "site", "environments": "shift"}, "makes a partition"),
        ({"environments": "partition", "split_by": "hired"}, "label"),
        ({"switch": [0.2], "environments": "shift"}, "environments that differ"),
        ({"switch": [0.3, 0.1]}, "Add --environments shift"),
        ({"selection": "oracle"}, "--search"),
        ({"test_share": 0.001}, "--test-share"),
        ({"learning_rate": 1e30}, "diverged"),
        ({"penalti": 1}, "Did you mean 'penalty'"),
    ],
)
def test_bad_input_gets_its_cause_and_a_way_out(train, people, options, message):
    with pytest.raises(InputError, match=message):
        train(people, **options)


def test_a_missing_torch_is_said_before_the_table_is_read(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingDependencyError, match=r"proxy-auditor\[train\]"):
        auditor.train("absent.csv", protected="sex", label="hired")


def test_a_saved_model_predicts_without_torch(trained, people, tmp_path):
    trained.models["irm"].save(tmp_path / "irm.safetensors")
    people.to_csv(tmp_path / "people.csv", index=False)
    script = (
        "import sys, auditor, pandas;"
        "print(*auditor.load_model('irm.safetensors').predict(pandas.read_csv('people.csv')));"
        "assert 'torch' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == trained.models["irm"].predict(people).tolist()


def test_by_default_irm_lets_go_of_the_proxy_and_the_first_screen_says_at_what_cost(train, people):
    result = train(people, steps=400)
    training = result.training
    agrees, disagrees = (one.cells for one in training.environments[:2])
    assert (agrees.z0_y1, agrees.z1_y0, disagrees.z0_y0, disagrees.z1_y1) == (0, 0, 0, 0)
    erm, irm, reweighted = (
        training.result(method, "shifted").auc.mean for method in ("erm", "irm", "erm-reweighted")
    )
    assert irm - erm > 0.6 * (reweighted - erm) > 0.1
    assert training.irm.dp_interval[1] < 0
    assert training.irm.auc_interval[1] < 0
    rates = [np.mean(model.predict(people) == "yes") for model in result.models.values()]
    assert np.ptp(rates) < 0.03
    screen = " ".join(str(result).split())
    before, after = (training.result(method, "natural") for method in ("erm", "irm"))
    assert (
        f"narrows the gap in approvals by sex ({before.dp_gap.mean:.1%} to {after.dp_gap.mean:.1%})" in screen
    )
    assert f"AUC ({before.auc.mean:.3f} to {after.auc.mean:.3f})" in screen
    assert "Weigh " in screen
    assert "Drop or justify" not in screen


def test_irm_lets_go_of_each_of_several_proxies(train, people):
    random = np.random.default_rng(1)
    golf = random.random(len(people)) < np.where(people.sex == "Male", 0.6, 0.03)
    lucky = golf & (random.random(len(people)) < 0.6)
    people = people.drop(columns="badge").assign(golf=golf, hired=people.hired.mask(lucky, "yes"))
    result = train(people, findings=2, seeds=1, steps=400)
    assert result.training.proxy.columns == ("club", "golf")
    assert result.training.environments[3].name == "Z2 disagrees with the label"
    for column in ("club", "golf"):
        erm, irm = (result.models[one].weights_.filter(like=column).abs().sum() for one in ("erm", "irm"))
        assert irm < erm / 2


def test_a_finding_and_a_label_give_environments_to_the_classifier(people):
    finding = auditor.discover(people, "sex", label="hired").findings.confirmed[0]
    environments = auditor.environments(finding, people, "hired")
    pd.testing.assert_frame_equal(
        environments, auditor.environments([str(finding.rule)], people, people.hired)
    )
    x, y = people[["club", "skill"]], people.hired
    erm = auditor.ERMClassifier(steps=300).fit(x, y)
    irm = auditor.IRMClassifier(steps=300).fit(x, y, environments=environments)
    assert abs(irm.weights_["club = rugby"]) < erm.weights_["club = rugby"] / 3
    assert irm.weights_["skill"] > 0.8
    rare = y.where(people.index % 3 == 0, "no")
    irm.fit(x, rare, environments=auditor.environments(finding, people, rare))
    assert irm.predict_proba(x)[:, 1].mean() == pytest.approx(np.mean(rare == "yes"), abs=0.03)
    for arguments, message in [(([], people, y), "none was given"), ((finding, people, y[:9]), "9 rows")]:
        with pytest.raises(InputError, match=message):
            auditor.environments(*arguments)


@pytest.mark.slow
def test_with_defaults_on_adult_irm_gets_most_of_what_reweighting_gains():
    adult = auditor.datasets.load_adult()[:16_000]
    training = auditor.train(adult, protected="sex", label="income", seeds=1, leakage=False).training
    erm, irm, reweighted = (
        training.result(method, "shifted").auc.mean for method in ("erm", "irm", "erm-reweighted")
    )
    assert irm - erm > 0.6 * (reweighted - erm) > 0.1
    assert training.leaning.leans
