"""A gate against a baseline whose groups were known as chances."""

import numpy as np
import pandas as pd
import pytest

import auditor


def loans(seed, rate=0.6, known=0, rows=6000):
    rng = np.random.default_rng(seed)
    chance = rng.beta(0.5, 1.2, rows).round(3)
    is_black = rng.random(rows) < chance
    frame = pd.DataFrame({"p_black": chance, "term": rng.integers(1, 6, rows)})
    frame["approved"] = (rng.random(rows) < np.where(is_black, rate, 0.7)) * 1
    race = pd.Series(np.where(is_black, "Black", "White"))
    return frame.assign(race=race[:known]) if known else frame


def sign(frame):
    return auditor.audit(frame, probabilities={"race": "p_"}, label="approved", leakage=False)


@pytest.mark.parametrize("known", [0, 2000])
def test_an_estimate_that_falls_fails_and_a_pass_says_that_it_clears_nobody(known):
    signed = sign(loans(0, known=known))
    same = auditor.monitor(loans(1, known=known), signed)
    assert same.gate.passed and "estimates, which clear no group" in same.to_html()
    (worse,) = auditor.monitor(loans(1, 0.35, known), signed).gate.worse
    assert (worse.group.lower(), worse.kind) == ("black", "impact ratio")


def test_a_signed_doubt_lets_no_limit_pass():
    signed = sign(loans(0))
    assert not auditor.monitor(loans(1), signed, min_impact_ratio=0.5).gate.passed
    options = {"probabilities": "race=p_", "label": "approved", "fail_on_proxy": True, "baseline": signed}
    assert not auditor.audit(loans(1), **options).gate.passed


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: frame.assign(approved=frame.approved * (frame.p_black < 0.4)), "is now impossible"),
        (lambda frame: frame.assign(p_black=0.3), "chances hardly vary"),
    ],
)
def test_an_estimate_that_is_lost_fails(change, cause):
    gate = auditor.monitor(change(loans(1)), sign(loans(0))).gate
    assert [one for one in gate.uncompared if one.fails and cause in one.text]


def test_chances_that_go_missing_fail():
    frame = loans(1)
    later = frame.assign(p_black=frame.p_black.where((frame.approved == 1) | (frame.p_black < 0.2)))
    assert "missing" in [one.kind for one in auditor.monitor(later, sign(loans(0))).gate.worse]


def test_known_rows_that_are_gone_fail():
    gate = auditor.monitor(loans(1), sign(loans(0, known=2000))).gate
    assert [one for one in gate.uncompared if one.fails and "No row has race" in one.text]


def test_proxies_that_the_baseline_could_not_seek_fail():
    later = loans(1, known=2000)
    later["term"] = later.term.mask(later.race == "Black", 9)
    assert not auditor.monitor(later, sign(loans(0))).gate.passed


def test_other_columns_are_gated_beside_chances_and_chances_alone_gate_nothing():
    then, now = (loans(seed, rows=2000).assign(sex=["F", "M"] * 1000, race=None) for seed in (0, 1))
    signed = auditor.audit(then, "sex", probabilities="race=p_", label="approved")
    assert auditor.monitor(now, signed).gate.passed
    assert not auditor.monitor(now, auditor.audit(then, probabilities="race=p_")).gate.passed


@pytest.mark.slow
def test_samples_of_one_population_pass():
    failed = [not auditor.monitor(loans(seed + 100), sign(loans(seed))).gate.passed for seed in range(60)]
    assert sum(failed) <= 3
