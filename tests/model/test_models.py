"""The kinds of model that users bring, and those that fail."""

import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import auditor

pytestmark = pytest.mark.usefixtures("without_verdicts")


def booster(name):
    if name == "lightgbm":
        return pytest.importorskip(name).LGBMClassifier(n_estimators=20, num_leaves=4, verbose=-1, n_jobs=1)
    if name == "xgboost":
        return pytest.importorskip(name).XGBClassifier(
            n_estimators=20, max_depth=2, enable_categorical=True, n_jobs=1
        )
    return HistGradientBoostingClassifier(max_iter=20, max_depth=2)


@pytest.mark.parametrize(
    "name", ["lightgbm", "xgboost", pytest.param("scikit-learn", marks=pytest.mark.slow)]
)
def test_boosters_with_categories_from_a_file(lending, name, tmp_path, command):
    frame = lending.applicants(6000).rename(columns={"skill": "test result"})
    frame["district"] = frame.district.map({0: "north", 1: "south"})
    inputs = frame[["test result", "district", "noise"]]
    model = booster(name).fit(inputs.astype({"district": "category"}), (frame.repaid == "yes").astype(int))
    table, saved, better = tmp_path / "t.csv", tmp_path / "m.joblib", tmp_path / "better.joblib"
    frame.to_csv(table, index=False)
    joblib.dump(model, saved)
    roles = ["--protected", "group", "--label", "repaid", "--max-loss", "0.04"]
    done = command("model", table, *roles, "--estimator", saved, "--save-model", better, "--json", "-")
    assert done.status == 0, done.err
    assert "runs the code" in done.err
    result = json.loads(done.out)
    scores = model.predict_proba(inputs.astype({"district": "category"}))[:, 1]
    assert result["outcomes"][0]["groups"][1]["mean_score"] == pytest.approx(
        scores[frame.group == "B"].mean()
    )
    assert (result["model"]["untried"], result["settings"]["estimator"]) == ([], "m.joblib")
    chances = joblib.load(better).predict_proba(inputs)
    assert joblib.load(better).predict_proba(inputs[:1]) == pytest.approx(chances[:1])
    assert np.corrcoef(chances[:, 1], scores)[0, 1] > 0.7


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), LinearSVC()),
        LinearRegression(),
        GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2),
    ],
    ids=["margins", "regression", "search"],
)
@pytest.mark.parametrize("trained_for", ["yes", "no"])
@pytest.mark.slow
def test_other_estimators_whichever_class_they_score(lending, model, trained_for):
    frame = lending.applicants(6000)
    model.fit(frame[lending.inputs].to_numpy(), (frame.repaid == trained_for).astype(int))
    result = lending.audit(frame, model, max_loss=0.03)
    assert result.model.auc.value > 0.8
    assert result.outcomes[0].reference == "A"
    assert result.recommended.score(frame[lending.inputs], frame.repaid) > 0.7


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_a_librarys_own_booster_gets_its_columns_by_name(lending, name):
    frame = lending.applicants(1000)
    inputs = frame[lending.inputs[::-1]]
    model = booster(name).fit(inputs, frame.repaid == "yes")
    native = model.booster_ if name == "lightgbm" else model.get_booster()
    members = lending.audit(frame, native).outcomes[0].groups[1]
    assert members.mean_score == pytest.approx(model.predict_proba(inputs)[frame.group == "B", 1].mean())


@pytest.mark.parametrize(
    "wrap",
    [
        lambda fitted: CalibratedClassifierCV(FrozenEstimator(fitted)),
        lambda fitted: FixedThresholdClassifier(fitted, threshold=0.3),
        lambda fitted: VotingClassifier([("only", fitted)], voting="soft"),
        lambda fitted: make_pipeline(StandardScaler(), GridSearchCV(fitted, {"C": [1, 2]}, cv=2)),
    ],
    ids=["calibrated", "threshold", "voting", "search in a pipeline"],
)
@pytest.mark.slow
def test_weights_reach_an_estimator_inside_a_wrapper(lending, wrap):
    frame = lending.applicants(2000)
    model = wrap(lending.logistic(frame)).fit(frame[lending.inputs], frame.repaid)
    stored = pickle.dumps(model)
    tried = lending.audit(frame, model).model.search.alternatives
    assert max(own.test.ratio_change.value for own in tried if own.family == "weights") > 0.1
    assert pickle.dumps(model) == stored


def test_scores_that_depend_on_the_other_rows_are_explained_by_a_surrogate(lending):
    result = lending.audit(lending.applicants(), lambda rows: rows.skill.rank())
    assert "depends on the other rows" in lending.said(result)
    assert result.model.surrogate_fit > 0.95
    assert result.model.columns[0].gap_share == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "pipeline"])
@pytest.mark.parametrize("codes", [["007", "012"], [7, 12]], ids=["text", "numbers"])
def test_codes_in_a_file_reach_the_model_as_it_learnt_them(lending, name, codes, tmp_path):
    frame = lending.applicants(600)
    frame["district"] = frame.district.map(dict(enumerate(codes)))
    inputs = frame[lending.inputs].astype({"district": "category"})
    encoded = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["district"]))
    model = make_pipeline(encoded, LogisticRegression()) if name == "pipeline" else booster(name)
    scores = model.fit(inputs, frame.repaid == "yes").predict_proba(inputs)[:, 1]
    frame.to_csv(tmp_path / "t.csv", index=False)
    result = lending.audit(tmp_path / "t.csv", model, alternatives=False)
    assert result.outcomes[0].groups[1].mean_score == pytest.approx(scores[frame.group == "B"].mean())


def test_a_pipeline_fitted_on_the_whole_frame_is_replaced_by_one_that_needs_no_label(lending):
    frame = lending.applicants()
    model = make_pipeline(make_column_transformer(("passthrough", lending.inputs)), LogisticRegression())
    better = lending.audit(frame, model.fit(frame, frame.repaid), max_loss=0.05).recommended
    assert list(better.feature_names_in_) == lending.inputs
    assert better.score(frame[lending.inputs], frame.repaid) > 0.7


def test_scores_that_come_back_sorted_go_to_their_own_rows(lending):
    frame = lending.applicants(600)
    members = lending.audit(frame, lambda rows: rows.skill.sort_values()).outcomes[0].groups[1]
    assert members.mean_score == pytest.approx(frame.skill[frame.group == "B"].mean())


def test_a_score_that_says_nothing_of_the_label_is_not_turned_round(lending):
    frame = lending.applicants(600)
    for sign in (1, -1):
        result = lending.audit(frame.assign(noise=sign * frame.noise), score="noise")
        assert result.outcomes[0].reference is None
        assert [(doubt.kind, doubt.column) for doubt in result.doubts] == [("direction", "noise")]


def test_the_direction_of_a_label_of_amounts_is_asked_for(lending):
    result = lending.audit(lending.applicants(600), label="skill", alternatives=False)
    assert result.outcomes[0].is_amount and result.outcomes[0].reference is None
    assert [(doubt.kind, doubt.column) for doubt in result.doubts] == [("direction", "skill")]


def test_the_model_and_the_frame_are_never_modified(lending):
    frame = lending.applicants().set_index(np.arange(3000)[::-1] // 2)
    model = lending.logistic(frame)
    before, stored = frame.copy(), pickle.dumps(model)

    def careless(rows):
        rows["skill"] *= 2
        return rows.pop("skill")

    assert lending.audit(frame, model).model.search
    assert lending.audit(frame, careless).model.columns[0].column == "skill"
    pd.testing.assert_frame_equal(frame, before)
    assert pickle.dumps(model) == stored


def broken(rows):
    raise RuntimeError("cannot read Xyzzy")


@pytest.mark.parametrize(
    ("model", "line"),
    [
        (broken, "The model raised RuntimeError"),
        (LogisticRegression(), "The model raised NotFittedError"),
        (lambda rows: np.full(len(rows), np.nan), "NaN"),
        (lambda rows: [1.0], "one score a row"),
        (lambda rows: np.where(rows.skill > 0, "yes", "no"), "gave text"),
        (lambda rows: rows.repaid == "yes", "reads the label"),
        (LogisticRegression().fit(pd.DataFrame({"salary": [0, 1]}), [0, 1]), "the table lacks: salary"),
        (LogisticRegression().fit(np.eye(7)[:2], [0, 1]), "takes 7 columns without names"),
    ],
)
def test_a_model_that_fails_gets_a_line_and_the_table_is_still_audited(lending, model, line):
    result = lending.audit(lending.applicants(600), model)
    assert line in result.problems[0]
    assert line in lending.said(result)
    assert result.findings.confirmed
    assert (result.outcomes[0].column, result.recommended) == ("repaid", None)
    assert "Xyzzy" not in result.to_html()


def test_rows_without_a_score_are_left_out_aloud(lending):
    result = lending.audit(lending.applicants(), lambda rows: rows.skill.where(rows.noise < 2))
    assert f"Left out: {3000 - result.model.rows} rows" in result.problems[0]
    assert result.model.columns[0].column == "skill"


def test_a_model_without_weights_gets_the_other_alternatives(lending):
    frame = lending.applicants()
    result = lending.audit(frame, KNeighborsClassifier(25).fit(frame[lending.inputs], frame.repaid))
    assert not result.problems
    assert {own.family for own in result.model.search.alternatives} == {"drop"}
    assert "takes no sample_weight" in lending.said(result)


def test_a_model_that_has_seen_the_rows_is_noticed(lending):
    frame = lending.applicants(2000)
    forest = RandomForestClassifier(10, random_state=0).fit(frame[lending.inputs], frame.repaid)
    result = lending.audit(frame, forest)
    assert result.model.auc.value > 0.98 > 0.85 > result.model.search.baseline.test.auc.value
    assert "memorised" in result.doubts[0].text
    assert "own figures settle nothing" in lending.said(result)
    (members,) = result.model.on_new_rows
    fresh = lending.audit(lending.applicants(2000, seed=1), forest, alternatives=False)
    assert not fresh.doubts
    assert members.after == pytest.approx(fresh.outcomes[0].groups[1].impact_ratio.value, abs=0.1)
    wrapped = lending.audit(frame, lambda rows: forest.predict_proba(rows[lending.inputs])[:, 1])
    assert wrapped.model.memorised


def test_nothing_is_built_on_a_refit_that_is_another_model(lending):
    frame = lending.applicants()
    model = lending.logistic(frame)
    model.coef_[0] = [1, -2, 0.5]
    result = lending.audit(frame, model)
    assert result.model.search is None
    assert "does not reproduce the model" in lending.said(result)


def refitted(lending, frame, model):
    result = lending.audit(frame, model, max_loss=0.05)
    assert not result.problems
    assert not [line for line in result.model.untried if "torch" not in line]
    return result


def test_a_refit_keeps_what_xgboost_was_told_or_is_not_made(lending, tmp_path):
    xgboost, frame = pytest.importorskip("xgboost"), lending.applicants(2000)
    x, y = frame[lending.inputs], frame.repaid == "yes"
    stopping = [xgboost.callback.EarlyStopping(2)]
    model = booster("xgboost").set_params(monotone_constraints={"skill": 1}, callbacks=stopping)
    model.fit(x[:1500], y[:1500], eval_set=[(x[1500:], y[1500:])], verbose=False)
    copy = refitted(lending, frame, model).candidate(1).estimator_
    assert (copy.n_estimators, copy.monotone_constraints) == (model.best_iteration + 1, {"skill": 1})
    model.save_model(tmp_path / "m.json")
    loaded = xgboost.XGBClassifier()
    loaded.load_model(tmp_path / "m.json")
    result = lending.audit(frame, loaded)
    assert result.recommended is None
    assert "keeps neither its settings" in result.model.untried[0]


@pytest.mark.parametrize("kind", ["lightgbm", "catboost", "categories", "calibrated"])
@pytest.mark.slow
def test_a_refit_keeps_categories_and_takes_weights(lending, kind):
    frame = lending.applicants(2000)
    frame["district"] = np.where(frame.district == 1, 50, np.random.default_rng(0).choice([7, 12, 30], 2000))
    x, y = frame[lending.inputs], frame.repaid
    if kind == "lightgbm":
        model = booster(kind).fit(x, y, categorical_feature=["district"])
    elif kind == "catboost":
        settings = {"n_estimators": 15, "depth": 2, "silent": True, "allow_writing_files": False}
        model = pytest.importorskip(kind).CatBoostClassifier(**settings).fit(x, y, cat_features=["district"])
    elif kind == "categories":
        model = make_pipeline(booster("lightgbm")).fit(x.astype({"district": "category"}), y)
    else:
        columns = make_column_transformer((OneHotEncoder(), ["district"]), remainder="passthrough")
        model = CalibratedClassifierCV(make_pipeline(columns, LogisticRegression()), cv=2).fit(x, y)
    result = refitted(lending, frame, model)
    tried = result.model.search.alternatives
    assert max(own.test.ratio_change.value for own in tried if own.family == "weights") > 0.1
    assert "merge" in {own.family for own in tried}
    if kind == "lightgbm":
        assert result.candidate(len(tried)).estimator_.booster_.params["categorical_column"] == [1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": None}, "--estimator"),
        ({"model": "model.joblib"}, "must be a fitted estimator"),
        ({"model": broken, "score": "skill"}, "Give one of them"),
        ({"estimator": "absent.joblib"}, "Cannot read absent.joblib"),
        ({"estimator": __file__}, "Cannot load a model"),
        ({"score": "repaid", "label": None}, "must hold numbers"),
        ({"score": "skill", "label": None, "positive": "yes"}, "skill=high"),
    ],
)
def test_bad_input_is_refused(lending, options, message):
    with pytest.raises(auditor.InputError, match=message):
        lending.audit(lending.applicants(300), **options)


def test_a_saved_audit_opens_and_reports_the_same(lending, tmp_path, command):
    frame = lending.applicants(6000)
    result = lending.audit(frame, lending.logistic(frame), max_loss=0.03)
    result.to_json(tmp_path / "a.json")
    assert auditor.load(tmp_path / "a.json").model == result.model
    done = command("report", tmp_path / "a.json", "--html", tmp_path / "a.html")
    assert "The model approves group = B" in done.out
    page = (tmp_path / "a.html").read_text()
    assert page == result.to_html()
    assert "Accuracy against impact ratio" in page
    assert "auditor.audit_model(frame" in page


def test_one_settings_file_serves_every_command(lending, tmp_path):
    config = tmp_path / "all.toml"
    config.write_text(
        'protected = "group"\nlabel = "repaid"\nmodel = "mlp"\nmax-loss = 0.03\nalternatives = false\n'
    )
    frame = lending.applicants(600)
    assert auditor.audit_model(frame, config=config).settings["max_loss"] == 0.03
    assert auditor.discover(frame, config=config).findings


def test_the_time_running_out_leaves_an_audit(lending):
    result = lending.audit(lending.applicants(), timeout=0)
    assert result.problems
    assert "time" in lending.said(result)


def test_a_guessed_cutoff_does_not_clear_a_group_that_the_models_answers_put_far_behind(lending):
    def table(seed):
        frame = lending.applicants(seed=seed)
        chance = 1 / (1 + np.exp(-(3 + frame.skill)))
        is_repaid = np.random.default_rng(seed + 9).random(len(frame)) < chance
        return frame.assign(repaid=np.where(is_repaid, "yes", "no"))

    learnt, frame, later = map(table, range(3))
    model = LogisticRegression(class_weight="balanced").fit(learnt[["skill"]], learnt.repaid)
    signed = lending.audit(frame, model, alternatives=False)
    for result, rows in ((signed, frame), (auditor.monitor(later, signed, model=model), later)):
        rates = pd.Series(model.predict(rows[["skill"]]) == "yes").groupby(rows.group).mean()
        assert result.outcomes[0].groups[1].impact_ratio.value == pytest.approx(rates.B / rates.A)
    assert result.gate.passed
    by_rate = lending.audit(frame, model, alternatives=False, approval_rate=0.92)
    assert by_rate.outcomes[0].groups[1].impact_ratio.value > 0.9


def test_a_threshold_that_came_after_signing_is_what_the_gate_counts(lending):
    learnt, frame, later = (lending.applicants(seed=seed) for seed in range(3))
    strict = FixedThresholdClassifier(LogisticRegression(), threshold=0.85)
    strict.fit(learnt[lending.inputs], learnt.repaid)
    signed = lending.audit(frame, lending.logistic(learnt), alternatives=False)
    assert auditor.monitor(later, signed, model=strict).gate.worse[0].kind == "impact ratio"
    overruled = lending.audit(frame, strict, alternatives=False, cutoff=0.5)
    assert auditor.monitor(later, overruled, model=strict).gate.passed


@pytest.mark.parametrize("given", ["model", "score"])
def test_memorised_rows_are_noticed_where_no_refit_can_tell(lending, given, without_verdicts):
    def table(seed):
        """Both groups repay as often, and the forest approves B far less on new rows."""
        frame = lending.applicants(seed=seed)
        is_repaid = frame.skill + frame.pop("noise") > 0
        return frame.assign(
            repaid=np.where(is_repaid, "yes", "no"), skill=frame.skill - (frame.group == "B") / 2
        )

    learnt = table(0).drop(columns="district")
    forest = RandomForestClassifier(30, random_state=0).fit(learnt[["skill"]], learnt.repaid)
    for frame in (learnt, table(1).drop(columns="district")):
        if given == "model":
            result = lending.audit(frame.drop(columns="repaid"), forest, label=None, positive="score=yes")
        else:
            result = lending.audit(frame.assign(p=forest.predict_proba(frame[["skill"]])[:, 1]), score="p")
        assert result.model.memorised == bool(result.doubts) == (frame is learnt)


@pytest.mark.parametrize(
    ("scale", "doubted"), [(np.log, True), (np.log10, True), (lambda pay: pay / 5500, False)]
)
def test_a_prediction_of_logarithms_is_in_doubt(lending, scale, doubted, without_verdicts):
    frame = lending.applicants(1000).drop(columns="repaid")
    frame["salary"] = np.exp(11 + 0.2 * frame.skill + 0.1 * frame.pop("noise"))
    result = lending.audit(frame, lambda rows: scale(np.exp(11 + 0.2 * rows.skill)), label="salary")
    assert ("seems to be the logarithm of salary" in lending.said(result)) == doubted


def test_equal_approval_rates_do_not_clear_a_model_that_reads_the_group_and_misses_its_best(lending):
    frame = lending.applicants(skill_effect=5)

    def model(rows):
        return np.where(rows.group == "B", rows.noise, rows.skill)

    said = lending.said(lending.audit(frame, model, alternatives=False))
    assert "though it reads group directly and the true positive rate of group = B is far lower" in said
