"""The audit's impact ratio is that of the model's own answers on the source's own cells, or it refuses."""

import uuid

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import auditor

pytestmark = pytest.mark.usefixtures("without_verdicts")

CODES = ["branch", "zip", "plan", "owner"]
INPUTS = ["skill", *CODES]
NUMBERS = ["branch", "skill"]
"""Not in the table's order."""


def clients(rows=500):
    """Each code tracks the group, and is of a type that some source does not keep."""
    rng = np.random.default_rng(0)
    member, skill = rng.random(rows) < 0.4, rng.normal(size=rows)
    tracks = member ^ (rng.random((4, rows)) < 0.25)
    merit = skill - 0.6 * tracks.sum(axis=0) + 1 + rng.logistic(size=rows) / 2
    return pd.DataFrame(
        {
            "skill": skill.round(3),
            "branch": np.where(tracks[0], 12, rng.choice([7, 30], rows)),
            "zip": np.where(tracks[1], "007", rng.choice(["120", "045"], rows)),
            "plan": np.where(tracks[2], "12  ", "3456"),
            "owner": ~tracks[3],
            "group": np.where(member, "B", "A"),
            "repaid": (merit > 0).astype(int),
            "grade": np.array(["refused", "referred", "granted"])[np.digitize(merit, [-0.7, 0.7])],
        }
    )


def ratio(approved, frame):
    rates = pd.Series(np.asarray(approved, dtype=float)).groupby(frame.group.to_numpy()).mean()
    return rates.B / rates.A


def audited(source, model, **options):
    usual = {"label": "repaid", "ignore": "grade", "reference": "A", "max_columns": 1, "jobs": 1}
    return auditor.audit_model(source, "group", model=model, alternatives=False, **usual | options)


def ratio_in(result):
    assert not result.problems
    assert result.outcomes[0].column == "score"
    return result.outcomes[0].groups[1].impact_ratio.value


def encoded(last=None):
    encoder = (OneHotEncoder(handle_unknown="ignore"), CODES)
    columns = make_column_transformer(encoder, (SimpleImputer(), ["skill"]))
    return make_pipeline(columns, last or LogisticRegression())


def trees(library, **settings):
    if library == "lightgbm":
        return pytest.importorskip(library).LGBMClassifier(
            n_estimators=8, num_leaves=4, verbose=-1, n_jobs=1, min_data_per_group=5, **settings
        )
    if library == "xgboost":
        return pytest.importorskip(library).XGBClassifier(
            n_estimators=8, max_depth=2, enable_categorical=True, n_jobs=1, **settings
        )
    return HistGradientBoostingClassifier(max_iter=8, max_depth=2)


def fitted(kind, frame):
    """The model, whom it approves, and the options that say the same."""
    x, y, cutoff = frame[INPUTS], frame.repaid, {"cutoff": 0.5}
    library, _, wrapper = kind.partition(" in a ")
    if library in ("lightgbm", "xgboost", "histogram"):
        x = x.astype(dict.fromkeys(["branch", "zip", "plan"], "category"))
        model = {
            "": lambda inner: inner,
            "pipeline": make_pipeline,
            "search": lambda inner: GridSearchCV(inner, {"learning_rate": [0.2]}, cv=2),
            "calibrator": lambda inner: CalibratedClassifierCV(inner, cv=2),
        }[wrapper](trees(library)).fit(x, y)
    elif kind == "pipeline":
        model = encoded().fit(x, y)
    elif kind == "catboost":
        x = x.drop(columns="owner")
        settings = {
            "iterations": 10,
            "depth": 3,
            "verbose": 0,
            "thread_count": 1,
            "allow_writing_files": False,
        }
        model = pytest.importorskip(kind).CatBoostClassifier(**settings).fit(x, y, cat_features=CODES[:3])
    elif kind == "function":

        def model(rows):
            return (
                rows.skill / 4 + (rows.zip != "007") / 2 - (rows.branch == 12) / 3 + rows.owner.eq(True) / 5
            )

        return model, model(frame) >= 0.5, cutoff
    elif kind == "statsmodels":
        api = pytest.importorskip("statsmodels.api")
        x = api.add_constant(frame[NUMBERS])
        model = api.Logit(y, x).fit(disp=0)
        return model, model.predict(x) >= 0.5, cutoff
    elif kind == "formula":
        api = pytest.importorskip("statsmodels.formula.api")
        model = api.logit("repaid ~ skill + C(branch) + zip + plan + owner", frame).fit(disp=0)
        return model, model.predict(frame) >= 0.5, cutoff
    elif kind in ("fixed threshold", "tuned threshold"):
        fixed = FixedThresholdClassifier(encoded(), threshold=0.8)
        model = (fixed if kind == "fixed threshold" else TunedThresholdClassifierCV(encoded(), cv=2)).fit(
            x, y
        )
        return model, model.predict(x), {}
    else:
        return *mitigated(kind, frame), {}
    return model, model.predict_proba(x)[:, 1] >= 0.5, cutoff


def mitigated(kind, frame):
    reductions, x, groups = pytest.importorskip("fairlearn.reductions"), frame[NUMBERS], frame.group
    if kind == "ThresholdOptimizer":
        optimizer = pytest.importorskip("fairlearn.postprocessing").ThresholdOptimizer
        model = optimizer(estimator=encoded(), constraints="equalized_odds")
        model.fit(frame[INPUTS], frame.repaid, sensitive_features=groups)
        return model, model.predict(frame[INPUTS], sensitive_features=groups, random_state=0)
    settings = {"grid_size": 3} if kind == "GridSearch" else {"max_iter": 3}
    model = getattr(reductions, kind)(LogisticRegression(), reductions.DemographicParity(), **settings)
    model.fit(x, frame.repaid, sensitive_features=groups)
    return model, model.predict(x) if kind == "GridSearch" else model.predict(x, random_state=0)


KINDS = [
    *("pipeline", "function", "histogram", "catboost", "statsmodels", "formula"),
    *("fixed threshold", "tuned threshold", "ThresholdOptimizer", "ExponentiatedGradient", "GridSearch"),
    *(
        library + wrapper
        for library in ("lightgbm", "xgboost")
        for wrapper in ("", " in a pipeline", " in a search", " in a calibrator")
    ),
]
SOURCES = ["csv", "frame", "parquet", "partitions", "sqlite", "postgres"]


@pytest.fixture(scope="module")
def frame():
    return clients().sort_values("branch", key=lambda cells: cells.astype(str), ignore_index=True)


@pytest.fixture(scope="module")
def models(frame):
    made = {}
    return lambda kind: made.get(kind) or made.setdefault(kind, fitted(kind, frame))


@pytest.fixture(scope="module")
def database(postgres):
    """One of their own, since the tables of other tests would be tables that went unread."""
    sql, name = pytest.importorskip("sqlalchemy"), f"models_{uuid.uuid4().hex}"
    with sql.create_engine(
        postgres, poolclass=sql.NullPool, isolation_level="AUTOCOMMIT"
    ).connect() as server:
        server.execute(sql.text(f"CREATE DATABASE {name}"))
    return postgres.set(database=name)


def stored(source, frame, folder, request):
    if source == "frame":
        return frame
    path = folder / f"clients.{source}"
    if source == "csv":
        frame.to_csv(path, index=False)
    elif source in ("parquet", "partitions"):
        frame.to_parquet(path, partition_cols=["branch"] if source == "partitions" else None, index=False)
    else:
        sql = pytest.importorskip("sqlalchemy")
        url = sql.make_url(f"sqlite:///{path}") if source == "sqlite" else request.getfixturevalue("database")
        engine = sql.create_engine(url, poolclass=sql.NullPool)
        types = {"zip": sql.VARCHAR(3), "plan": sql.CHAR(4)}
        frame.to_sql("clients", engine, index=False, dtype=types, if_exists="replace")
        request.addfinalizer(lambda: sql.Table("clients", sql.MetaData()).drop(engine))
        return url.render_as_string(hide_password=False)
    return path


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        pytest.param(
            kind,
            source,
            marks=()
            if (source == "csv" and " in a " not in kind) or kind == "function"
            else pytest.mark.slow,
        )
        for kind in KINDS
        for source in SOURCES
    ],
)
def test_the_ratio_is_that_of_the_models_own_answers(models, frame, kind, source, tmp_path, request):
    model, approved, options = models(kind)
    table = {"main_table": "clients"} if source == "postgres" else {}
    result = audited(stored(source, frame, tmp_path, request), model, **options, **table)
    assert ratio_in(result) == pytest.approx(ratio(approved, frame))
    assert not result.doubts
    assert result.model.decides == (not options)


def test_a_rate_overrides_the_models_own_threshold(models, frame):
    result = audited(frame, models("fixed threshold")[0], approval_rate=0.5)
    assert not result.model.decides
    assert sum(one.rows * one.selection_rate.value for one in result.outcomes[0].groups) == pytest.approx(250)


@pytest.mark.parametrize("learnt", ["codes", "labels", pytest.param("numbers", marks=pytest.mark.slow)])
def test_spss_gives_codes_or_labels_as_the_model_learnt_them(frame, learnt, tmp_path):
    names, path = {7: "north", 12: "south", 30: "west"}, tmp_path / "clients.sav"
    table = frame[["skill", "branch", "group", "repaid", "grade"]]
    pytest.importorskip("pyreadstat").write_sav(table, path, variable_value_labels={"branch": names})
    x = table[NUMBERS].assign(branch=table.branch.map(names) if learnt == "labels" else table.branch)
    encoder = OneHotEncoder(handle_unknown="ignore") if learnt != "numbers" else "passthrough"
    columns = make_column_transformer((encoder, ["branch"]), remainder="passthrough")
    model = make_pipeline(columns, LogisticRegression()).fit(x, frame.repaid)
    assert ratio_in(audited(path, model, cutoff=0.5)) == pytest.approx(ratio(model.predict(x), frame))


def test_cells_that_the_model_never_saw_are_refused_or_in_doubt(models, frame, tmp_path):
    model = models("pipeline")[0]
    assert "knows none of the values of branch" in audited(frame.astype({"branch": str}), model).problems[0]
    frame.assign(branch=frame.branch.where(frame.branch == 7, 99)).to_csv(tmp_path / "t.csv", index=False)
    assert [doubt.column for doubt in audited(tmp_path / "t.csv", model).doubts] == ["branch"]


@pytest.mark.parametrize("kind", ["encoded", "lightgbm", pytest.param("xgboost", marks=pytest.mark.slow)])
def test_the_favourable_one_of_three_classes_is_scored(frame, kind):
    x, codes = frame[NUMBERS], pd.factorize(frame.grade, sort=True)[0]
    model = trees("lightgbm" if kind == "lightgbm" else "xgboost").fit(x, codes)
    chances = model.predict_proba(x)
    given = model if kind == "encoded" else model.booster_ if kind == "lightgbm" else model.get_booster()
    labelled, bare = {"label": "grade", "ignore": "repaid"}, {"label": None, "ignore": ["grade", "repaid"]}
    for options, classes in [
        ({**labelled, "positive": "granted"}, [0]),
        ({**labelled, "positive": ["granted", "referred"]}, [0, 1]),
        ({**labelled, "positive": ["granted", "score=0"]}, [0]),
        ({**bare, "positive": 0}, [0]),
    ]:
        expected = ratio(chances[:, classes].sum(axis=1) >= 0.4, frame)
        assert ratio_in(audited(frame, given, cutoff=0.4, **options)) == pytest.approx(expected)
    unnamed = audited(frame, given, **bare)
    assert unnamed.outcomes[0].reference is None
    assert "3 classes" in unnamed.doubts[0].text


@pytest.mark.parametrize(("classes", "known"), [(["denied", "approved"], True), (["a", "b"], False)])
def test_without_a_label_only_the_classes_own_words_give_a_direction(frame, classes, known):
    model = LogisticRegression().fit(frame[NUMBERS], np.array(classes)[frame.repaid])
    result = audited(frame, model, label=None, ignore=["grade", "repaid"], cutoff=0.5)
    assert (result.outcomes[0].reference is not None, not result.doubts) == (known, known)
    if known:
        assert ratio_in(result) == pytest.approx(ratio(model.predict(frame[NUMBERS]) == "approved", frame))


def test_the_order_of_unnamed_columns_is_proved_refused_or_in_doubt(frame):
    table = frame[["skill", "owner", "group", "repaid", "grade"]]
    right, wrong = (
        LogisticRegression().fit(table[names].to_numpy(float), table.repaid)
        for names in (["skill", "owner"], ["owner", "skill"])
    )
    table = table.assign(owner=table.owner * 1.0)
    right.coef_[0, 1] = wrong.coef_[0, 0] = 0.1
    assert not audited(table, right).doubts
    assert "skill and owner swapped" in audited(table, wrong).problems[0]
    bare = {"label": None, "ignore": ["grade", "repaid"], "positive": 1, "cutoff": 0.5}
    assert "--feature" in audited(table, wrong, **bare).doubts[0].way_out
    told = audited(table, wrong, feature=["owner", "skill"], **bare)
    assert not told.doubts
    assert ratio_in(told) == pytest.approx(ratio(wrong.predict(table[["owner", "skill"]].to_numpy()), table))


@pytest.mark.parametrize(
    ("kind", "name"), [("catboost", "m.cbm"), ("xgboost", "m.ubj"), ("lightgbm", "m.txt")]
)
def test_a_librarys_own_file_is_loaded(models, frame, kind, name, tmp_path):
    model, approved, options = models(kind)
    getattr(model, "booster_", model).save_model(str(tmp_path / name))
    result = audited(frame, None, estimator=tmp_path / name, **options)
    assert ratio_in(result) == pytest.approx(ratio(approved, frame))


def test_catboosts_own_file_may_hold_a_regressor(frame, tmp_path):
    table = frame[[*NUMBERS, "group", "grade"]].assign(pay=50 + 10 * frame.skill - frame.branch / 3)
    model = pytest.importorskip("catboost").CatBoostRegressor(10, verbose=0, allow_writing_files=False)
    model.fit(table[NUMBERS], table.pay).save_model(str(tmp_path / "m.cbm"))
    result = audited(table, None, estimator=tmp_path / "m.cbm", label="pay", positive="pay=high")
    assert not result.problems
    assert result.model.r_squared.value == pytest.approx(model.score(table[NUMBERS], table.pay))
