"""Files that users stored with a released version keep opening whole."""

import json
from pathlib import Path

import pytest

import auditor

STORED = Path(__file__).parent / "format-1"


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items() if key != "format")
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_an_audit_loses_nothing():
    audit = auditor.load(STORED / "audit.json")
    assert holds(json.loads(audit.to_json()), json.loads((STORED / "audit.json").read_text()))
    assert "personal_status" in audit.to_html()


def test_settings_are_taken():
    audit = auditor.discover(auditor.datasets.load_german(), config=STORED / "settings.toml")
    assert (audit.settings["min_recall"], audit.settings["cost"]) == (0.2, ["amount=2"])
    assert audit.findings.confirmed


def test_a_model_predicts_as_it_did():
    chances = auditor.load_model(STORED / "irm.safetensors").predict_proba(auditor.datasets.load_german()[:3])
    assert chances[:, 1] == pytest.approx([0.9835, 0.0447, 0.9982], abs=1e-4)
