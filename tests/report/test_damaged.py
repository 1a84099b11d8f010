"""Seeded damage to a saved audit. It loads and can be saved again, or gives an InputError."""

import json
import random

import pytest

from auditor.errors import InputError
from auditor.record.saved import from_json, to_json

ODD = [
    *(None, True, 0, -1, 2.5, 10**400, 1e308, float("nan"), float("inf")),
    *("", "Infinity", "NaN", "in", "missing", "<", "\ud800", "\0", "job"),
    *([], [[]], [None], [1, "a"], {}, {"value": 1, "column": []}, {"value": "Infinity", "op": "<"}),
]


def places(node):
    """Every (container, key) in a JSON value."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def damaged_value(text, draw):
    data = json.loads(text)
    container, key = draw.choice(list(places(data)))
    if draw.random() < 0.15:
        del container[key]
    else:
        container[key] = draw.choice(ODD)
    return json.dumps(data)


def damaged_bytes(text, draw):
    data = bytearray(text.encode())
    at = draw.randrange(len(data))
    data[at : at + draw.choice([0, 1, 1, 20, len(data)])] = draw.choice([draw.randbytes(1), b"9", b"-", b"["])
    return bytes(data)


@pytest.mark.parametrize("damage", [damaged_value, damaged_bytes])
def test_a_damaged_audit_loads_or_is_refused(make, damage):
    text, loaded = to_json(make.everything()), 0
    for seed in range(400):
        try:
            to_json(from_json(damage(text, random.Random(seed)), "audit.json"))
        except InputError as error:
            assert str(error).startswith("audit.json "), seed
        else:
            loaded += 1
    assert 0 < loaded < 400


@pytest.mark.parametrize("depth", [300, 700, 100_000])
def test_deep_nesting_is_refused(make, depth):
    deep = '{"column": "a", "op": "<", "value": ' + "[" * depth + "]" * depth + "}"
    text = to_json(make.record()).replace('"settings": {', f'"settings": {{"deep": {deep},')
    with pytest.raises(InputError, match=r"^audit\.json "):
        from_json(text, "audit.json")


def test_a_count_beyond_any_float_is_refused(make):
    text = to_json(make.everything()).replace('"tp": 300', f'"tp": {10**400}')
    with pytest.raises(InputError, match="a number in it is too large"):
        from_json(text, "audit.json")
