"""Files that version 0.2 wrote from the German credit table, and pickles that are written today."""

import json
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import joblib
import pytest
import sklearn

import auditor
from auditor.pickles import restore

STORED = Path(__file__).parent / "format-2"
PREDICTIONS = json.loads((STORED / "predictions.json").read_text())
same_library = pytest.mark.skipif(
    not sklearn.__version__.startswith("1.9."), reason="scikit-learn loads only its own version's pickles"
)


def values_in(saved, path=()):
    """Every number and text of a JSON file, by its place."""
    if not isinstance(saved, dict | list):
        return {path: saved}
    entries = saved.items() if isinstance(saved, dict) else enumerate(saved)
    return {place: value for key, part in entries for place, value in values_in(part, (*path, key)).items()}


@pytest.mark.parametrize("command", ["audit", "model", "train"])
def test_an_audit_loses_nothing(command):
    audit = auditor.load(STORED / f"{command}.json")
    old = values_in(json.loads((STORED / f"{command}.json").read_text()))
    assert old.pop(("format",)) == 2
    new = values_in(json.loads(audit.to_json()))
    assert {place: new.get(place) for place in old} == old
    assert "personal_status" in audit.to_html()


def test_settings_are_read():
    audit = auditor.discover(auditor.datasets.load_german(), config=STORED / "settings.toml", jobs=1)
    assert (audit.settings["max_columns"], audit.settings["cost"]) == (1, ["amount=2"])


def test_a_trained_model_predicts_as_it_did():
    chances = auditor.load_model(STORED / "irm.safetensors").predict_proba(auditor.datasets.load_german()[:3])
    assert chances[:, 1] == pytest.approx([0.967020, 0.363711, 0.973585], abs=1e-5)


@same_library
@pytest.mark.parametrize("family", PREDICTIONS)
def test_a_saved_model_predicts_as_it_did_and_is_saved_again_without_our_modules(family):
    rows, old = auditor.datasets.load_german()[:8], joblib.load(STORED / f"{family}.joblib.gz")
    saved = pickle.dumps(old)
    for model in (old, pickle.loads(saved)):
        assert model.predict_proba(rows)[:, 1] == pytest.approx(PREDICTIONS[family]["chances"], abs=1e-6)
        assert model.predict(rows).tolist() == PREDICTIONS[family]["decisions"]
    assert {text for _, text, _ in pickletools.genops(saved) if "auditor." in str(text)} == {
        "auditor.pickles"
    }


@same_library
def test_a_saved_model_needs_no_import_before_it():
    script = "import joblib, sys; [joblib.load(name) for name in sys.argv[1:]]"
    subprocess.run([sys.executable, "-c", script, *STORED.glob("*.joblib.gz")], check=True)


def test_a_pickle_of_a_later_version_is_refused():
    with pytest.raises(auditor.InputError, match="upgrade"):
        restore("Refitted", 2, {})
