"""A damaged model is refused with an InputError, or else predicts real chances."""

import copy
import json
import random
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("safetensors")

from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import auditor

STORED = Path(__file__).parents[1] / "stored" / "format-1" / "irm.safetensors"
ODD_VALUES = [
    None,
    True,
    0,
    -1,
    1e308,
    10**400,
    np.nan,
    np.inf,
    "",
    "x",
    "\ud800",
    "embedding",
    "date",
    [],
    [1],
    {},
]


@pytest.fixture(scope="module")
def rows():
    return auditor.datasets.load_german()[:3]


@pytest.fixture
def recipe():
    with safe_open(STORED, "numpy") as file:
        return json.loads(file.metadata()["proxy-auditor"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def write(path, recipe, tensors=None):
    save_file(load_file(STORED) if tensors is None else tensors, path, {"proxy-auditor": json.dumps(recipe)})


def is_refused(path, rows):
    try:
        model = auditor.load_model(path)
        chances = model.predict_proba(rows)
    except auditor.InputError:
        return True
    assert chances.shape == (3, 2)
    assert np.isfinite(chances).all()
    assert set(model.predict(rows)) <= set(model.classes_)
    return False


def damage_a_value(value, chance):
    """Replace, remove or rename one entry, at any depth."""
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if value[key] and isinstance(value[key], dict | list) and chance.random() < 0.85:
        damage_a_value(value[key], chance)
    elif chance.random() < 0.7:
        value[key] = chance.choice(ODD_VALUES)
    elif isinstance(value, dict) and chance.random() < 0.5:
        value[f"{key}__x"] = value.pop(key)
    else:
        del value[key]


def test_damaged_bytes(path, rows):
    chance, whole, refused = random.Random(0), STORED.read_bytes(), 0
    for _ in range(150):
        at = chance.randrange(len(whole))
        before, after = whole[:at], whole[at + 1 :]
        flipped = bytes([whole[at] ^ 1 << chance.randrange(8)])
        path.write_bytes(chance.choice([before, before + after, *[before + flipped + after] * 3]))
        refused += is_refused(path, rows)
    assert refused > 75


def test_damaged_recipes(path, rows, recipe):
    chance, refused = random.Random(0), 0
    for _ in range(300):
        damaged = copy.deepcopy(recipe)
        damage_a_value(chance.choice([damaged, damaged["encoder"]]), chance)
        write(path, damaged)
        refused += is_refused(path, rows)
    assert refused > 150


@pytest.mark.parametrize(
    "damage",
    [
        lambda weight, bias: {},
        lambda weight, bias: {"0.weight": weight},
        lambda weight, bias: {"0.weight": weight * np.nan, "0.bias": bias},
        lambda weight, bias: {"0.weight": weight[:, 1:].copy(), "0.bias": bias},
        lambda weight, bias: {"0.weight": weight.astype(bool), "0.bias": bias},
        lambda weight, bias: {"0.weight": weight, "0.bias": np.ones((1, 2), np.float32)},
        lambda weight, bias: {"0.weight": weight.repeat(2, axis=0), "0.bias": bias.repeat(2)},
        lambda weight, bias: {"0.weight": weight, "0.bias": bias, "1.weight": bias[None]},
    ],
)
def test_weights_that_do_not_fit_are_refused_on_loading(path, recipe, damage):
    tensors = load_file(STORED)
    write(path, recipe, damage(tensors["0.weight"], tensors["0.bias"]))
    with pytest.raises(auditor.InputError, match="is damaged"):
        auditor.load_model(path)


@pytest.mark.parametrize("change", [{"scale": 0}, {"scale": -1}, {"centre": []}, {"centre": [np.nan]}])
def test_an_impossible_scaling_is_refused_on_loading(path, recipe, change):
    next(column for column in recipe["encoder"]["blocks"] if column["kind"] == "number").update(change)
    write(path, recipe)
    with pytest.raises(auditor.InputError, match="is damaged"):
        auditor.load_model(path)


@pytest.mark.parametrize("kind", ["bfloat16", "float8_e4m3fn"])
def test_numbers_that_numpy_lacks_are_refused(path, recipe, kind):
    torch = pytest.importorskip("torch")
    from safetensors.torch import save_file

    tensors = {name: torch.tensor(own).to(getattr(torch, kind)) for name, own in load_file(STORED).items()}
    save_file(tensors, path, {"proxy-auditor": json.dumps(recipe)})
    with pytest.raises(auditor.InputError, match="is damaged"):
        auditor.load_model(path)


def test_a_deeply_nested_recipe_is_refused(path):
    save_file(load_file(STORED), path, {"proxy-auditor": "[" * 100_000})
    with pytest.raises(auditor.InputError, match="is damaged"):
        auditor.load_model(path)


def test_a_stored_model_is_saved_again_as_it_was(path, recipe):
    auditor.load_model(STORED).save(path)
    with safe_open(path, "numpy") as file:
        assert json.loads(file.metadata()["proxy-auditor"]) == recipe
