"""What is planted is found, and what is chance is not confirmed."""

import hashlib

import numpy as np
import pandas as pd
import pytest

import auditor


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def noise(rng, rows=6000):
    letters = {name: rng.choice(list("xyz"), rows, p=[0.55, 0.25, 0.2]) for name in "abc"}
    return pd.DataFrame({**letters, "n": rng.integers(0, 60, rows), "m": rng.normal(500, 90, rows)})


def with_group(rng, frame, fires, elsewhere=0.1):
    return frame.assign(s=np.where(rng.random(len(frame)) < np.where(fires, 0.95, elsewhere), "in", "out"))


def bodies(frame, **options):
    return {
        f.rule.body: f.verdict for f in auditor.discover(frame, "s", **options).findings.filter(group="in")
    }


@pytest.mark.parametrize("body", ["a = y", "n > 44", "a = x and b = x", "a = x and b = x and c = x"])
def test_rules_under_noise(rng, body):
    frame = noise(rng)
    fires = auditor.Rule.parse(f"{body} -> s = in").mask(frame)
    # With enough members elsewhere, no part of the rule is strong enough to stand for it.
    assert bodies(with_group(rng, frame, fires, elsewhere=0.35), max_columns=3)[body] == "proxy"


def test_an_interval(rng):
    frame = noise(rng)
    assert bodies(with_group(rng, frame, frame.n.between(21, 35)))["n > 20 and n < 36"] == "proxy"


def test_comparisons_of_columns(rng):
    frame = noise(rng).assign(k=lambda own: own.m + rng.normal(0, 20, 6000))
    assert bodies(with_group(rng, frame, frame.m < frame.k))["m < column k"] == "proxy"
    assert bodies(with_group(rng, frame, frame.a == frame.b))["a = column b"] == "proxy"


def test_a_branch_that_holds_most_of_a_minority(rng):
    member = rng.random(6000) < 0.12
    frame = noise(rng).assign(
        branch=np.where(rng.random(6000) < np.where(member, 0.7, 0.058), "east", "west")
    )
    frame["s"] = np.where(member, "in", "out")
    assert bodies(frame)["branch = east"] == "concentrated"
    assert bodies(frame, paper=True) == {}


def test_integer_codes_are_groups(staff):
    result = auditor.discover(staff.assign(sex=staff.sex.map({"Male": 1, "Female": 2})), "sex")
    assert {(f.rule.body, f.group) for f in result.findings} >= {("job = miner", 1), ("job = nurse", 2)}


def test_a_frequent_value_among_thousands_of_rare_ones(rng):
    frame = noise(rng, 100_000)
    frame.loc[:149, "m"] = 500.125
    frame["s"] = np.where(np.arange(100_000) < 200, "in", "out")
    assert bodies(frame)["m = 500.125"] == "narrow"


def test_zip_codes(rng):
    codes = rng.choice(np.arange(10_000, 99_999), 2000, replace=False)
    lives = rng.integers(0, 2000, 100_000)
    group = np.where(rng.random(100_000) < np.where(lives < 300, 0.92, 0.04), "in", "out")
    frame = pd.DataFrame({"zip": codes[lives], "s": group})
    (finding,) = auditor.discover(frame, "s").findings.filter(group="in")
    assert (finding.verdict, finding.conditions[0].op) == ("proxy", "in")
    assert finding.recall > 0.7
    assert 0.45 < finding.held_out.tp / finding.tp < 0.55
    assert (
        auditor.discover(frame.sample(frac=1, random_state=1), "s").findings.filter(group="in")[0] == finding
    )


def test_first_names_but_none_seen_in_under_ten_rows(rng):
    name = (rng.pareto(1.0, 8000) * 60).astype(int)
    sex = np.where((name % 2 == 0) ^ (rng.random(8000) < 0.03), "in", "out")
    # Hashed, or a name's last digit would give it away.
    frame = pd.DataFrame(
        {"name": [f"name{hashlib.sha256(b'%d' % n).hexdigest()[:8]}" for n in name.tolist()], "s": sex}
    )
    findings = auditor.discover(frame, "s").findings
    assert [f.verdict for f in findings] == ["proxy", "proxy"]
    assert frame.name.value_counts()[[v for f in findings for v in f.conditions[0].value]].min() >= 10


def test_ids_and_random_names_confirm_nothing(rng):
    for _ in range(10):
        frame = pd.DataFrame(
            {
                "id": rng.permutation(5000),
                "key": [f"k{n}" for n in range(5000)],
                "name": [f"n{n}" for n in rng.integers(0, 400, 5000)],
                "code": rng.integers(0, 300, 5000),
                "s": rng.choice(["in", "out"], 5000, p=[0.2, 0.8]),
            }
        )
        assert not auditor.discover(frame, "s").findings.confirmed


@pytest.mark.parametrize(
    ("load", "protected"),
    [
        ("load_adult", "race"),
        ("load_german", "foreign_worker"),
        ("load_german", "sex"),
        ("load_german", "age"),
    ],
)
@pytest.mark.slow
def test_shuffled_groups_raise_few_false_alarms(rng, load, protected):
    frame = getattr(auditor.datasets, load)()
    shuffled = (frame.assign(**{protected: rng.permutation(frame[protected])}) for _ in range(40))
    assert sum(bool(auditor.discover(own, protected).findings.confirmed) for own in shuffled) <= 2


def test_the_papers_thresholds_alone_are_fooled_by_shuffling(rng):
    frame = auditor.datasets.load_german()
    frame["foreign_worker"] = rng.permutation(frame.foreign_worker)
    assert auditor.discover(frame, "foreign_worker", paper=True).findings.confirmed
