import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

pytest.importorskip("torch")

from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from auditor.errors import InputError
from auditor.training.estimators import ERMClassifier, IRMClassifier, load_model


def task(random, switches, rows=2000):
    """One feature agrees with the label 75% of the time everywhere; the other's agreement varies."""
    environments = np.repeat(switches, rows)
    y = random.random(len(environments)) < 0.5
    frame = pd.DataFrame(
        {
            "invariant": y ^ (random.random(len(y)) < 0.25),
            "spurious": y ^ (random.random(len(y)) < environments),
        }
    )
    return frame.astype(int), y.astype(int), environments


@pytest.mark.slow
def test_irm_finds_the_invariant_feature_where_erm_takes_the_spurious_one():
    erm, irm = [], []
    for seed in range(5):
        random = np.random.default_rng(seed)
        (x, y, environments), (test_x, test_y, _) = task(random, [0.2, 0.1]), task(random, [0.9])
        erm.append(ERMClassifier(steps=200, random_state=seed).fit(x, y).score(test_x, test_y))
        model = IRMClassifier(random_state=seed).fit(x, y, environments=environments)
        irm.append(model.score(test_x, test_y))
    assert max(erm) < 0.3
    assert np.median(irm) >= 0.7


def test_irm_is_flagged_when_there_is_nothing_invariant_to_learn():
    x, y, environments = task(np.random.default_rng(0), [0.4, 0.05])
    model = IRMClassifier(penalty=10_000).fit(x[["spurious"]], y, environments=environments)
    assert model.collapsed_
    assert not ERMClassifier(steps=100).fit(x, y).collapsed_


@pytest.fixture(scope="module")
def messy():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "signal": random.normal(size=300),
            "constant": 7,
            "empty": np.nan,
            "huge": random.choice([1e300, -1e300, np.inf], 300),
            "job": random.choice(["nurse", "smith", None], 300),
            "code": random.choice(["01", "02"], 300),
            "since": pd.to_datetime("2020-01-01") + pd.to_timedelta(random.integers(900, size=300), "D"),
        }
    )
    y = np.where(frame.signal > 0, "high", "low")
    frame.loc[:20, ["signal", "since"]] = None
    frame.loc[:2, "job"] = "secret"
    return frame, y


@pytest.mark.parametrize("model", ["logistic", "mlp"])
def test_messy_frames_train_and_the_saved_model_predicts_the_same(messy, model, tmp_path):
    frame, y = messy
    fitted = ERMClassifier(model=model, steps=100).fit(frame, y)
    assert fitted.score(frame, y) > 0.9
    fitted.save(tmp_path / "model.safetensors")
    loaded = load_model(tmp_path / "model.safetensors")
    assert loaded.get_params() == fitted.get_params()
    expected = fitted.predict_proba(frame)
    np.testing.assert_array_equal(loaded.predict_proba(frame.iloc[:, ::-1].assign(more=1)), expected)
    for row in (0, 150):
        np.testing.assert_allclose(loaded.predict_proba(frame.iloc[[row]]), expected[[row]], atol=1e-5)
    assert np.isfinite(loaded.predict_proba(frame.assign(job="pilot", constant=np.nan, empty=3))).all()
    assert loaded.predict(frame.iloc[:0]).shape == (0,)
    assert b"secret" not in (tmp_path / "model.safetensors").read_bytes()


def test_a_missing_column_is_named(messy):
    with pytest.raises(InputError, match="no column 'signal'"):
        ERMClassifier(steps=5).fit(*messy).predict(messy[0].drop(columns="signal"))


def test_the_estimators_work_in_scikit_learns_tools(people):
    x, y = people[["club", "site"]], people.hired
    model = IRMClassifier(steps=40, anneal_steps=20, penalty=2)
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        model.predict(x)
    scores = cross_val_score(model, x, y, cv=2, scoring="roc_auc", params={"environments": people.site})
    assert scores.min() > 0.6
    piped = make_pipeline(OneHotEncoder(), ERMClassifier(steps=60)).fit(x, y)
    assert piped.score(x, y) == pytest.approx(np.mean((people.club == "rugby") == (y == "yes")))


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda x, y: IRMClassifier().fit(x, y), "two or more environments"),
        (lambda x, y: ERMClassifier().fit(x, np.arange(len(x)) % 3), "two classes"),
        (lambda x, y: ERMClassifier(model="tree").fit(x, y), "cannot be 'tree'"),
        (lambda x, y: ERMClassifier().fit(x, y, -np.ones(len(x))), "sample_weight"),
    ],
)
def test_bad_arguments_are_refused(messy, fit, message):
    with pytest.raises(InputError, match=message):
        fit(*messy)


def test_newer_foreign_and_absent_files_are_refused(messy, tmp_path):
    path = tmp_path / "model.safetensors"
    with pytest.raises(InputError, match="Cannot read"):
        load_model(path)
    ERMClassifier(steps=5).fit(*messy).save(path)
    with safe_open(path, "numpy") as file:
        saved = json.loads(file.metadata()["proxy-auditor"])
    save_file(load_file(path), tmp_path / "newer", {"proxy-auditor": json.dumps(saved | {"format": 2})})
    with pytest.raises(InputError, match=r"format 2, and this version reads up to 1.*--upgrade"):
        load_model(tmp_path / "newer")
    save_file(load_file(path), tmp_path / "foreign")
    (tmp_path / "cut").write_bytes(path.read_bytes()[:-8])
    (tmp_path / "pickled").write_bytes(pickle.dumps({}))
    for name in ("foreign", "cut", "pickled"):
        with pytest.raises(InputError, match="not a model that the auditor saved"):
            load_model(tmp_path / name)
