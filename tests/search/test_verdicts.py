"""Findings that an expert would name, for small groups as for large."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import auditor


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def chance(rng, member, inside, outside):
    return rng.random(len(member)) < np.where(member, inside, outside)


def verdicts(frame, **options):
    return {
        f.rule.body: f.verdict for f in auditor.discover(frame, "s", **options).findings.filter(group="in")
    }


def with_group(member, **columns):
    return pd.DataFrame({**columns, "s": np.where(member, "in", "out")})


@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
@pytest.mark.parametrize(("outside", "confirmed"), [(0.1, True), (0.2, False)])
def test_the_same_rates_are_judged_alike_whatever_the_groups_size(rng, share, outside, confirmed):
    member = rng.random(30_000) < share
    frame = with_group(member, flag=chance(rng, member, 0.5, outside))
    (finding,) = auditor.discover(frame, "s").findings.filter(group="in")
    assert (finding.rule.body, finding.confirmed) == ("flag = True", confirmed)
    assert finding.strength == pytest.approx(0.5 / outside, rel=0.12)


def test_precision_that_comes_from_being_the_majority_is_no_finding(rng):
    member = rng.random(50_000) < 0.9
    assert verdicts(with_group(member, flag=chance(rng, member, 0.5, 0.4))) == {}


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 10**6), st.sampled_from([0.05, 0.3, 0.8]), st.sampled_from([1 / 64, 0.3, 7, 100]))
def test_the_weight_of_non_members_changes_no_strength_and_no_confirmation(seed, share, k):
    rng = np.random.default_rng(seed)
    member = rng.random(8000) < share
    both = chance(rng, member, 0.4, 0.03)
    frame = with_group(
        member,
        flag=chance(rng, member, 0.6, rng.uniform(0.05, 0.5)),
        level=np.where(chance(rng, member, rng.uniform(0.1, 0.6), 0.1), 3.5, rng.integers(0, 3, 8000)),
        club=chance(rng, member, 0.13, 0.001),
        a=both | (rng.random(8000) < 0.3),
        b=both | (rng.random(8000) < 0.3),
    )
    weighted = frame.assign(w=np.where(member, 1, k))
    rules = [
        f"{body} -> s = in" for body in ("flag = True", "level > 2", "club = True", "a = True and b = True")
    ]
    pairs = zip(
        auditor.check(frame, rules).findings, auditor.check(weighted, rules, weight="w").findings, strict=True
    )
    for plain, heavy in pairs:
        assert heavy.strength == pytest.approx(plain.strength)
        assert heavy.confirmed == plain.confirmed

    def found(table, **options):
        findings = auditor.discover(table, "s", **options).findings.filter(group="in")
        return [(f.rule, f.confirmed) for f in findings]

    assert found(weighted, weight="w") == found(frame)


@pytest.fixture
def colleges(rng):
    member = rng.random(3000) < 0.5
    college = np.where(chance(rng, member, 0.12, 0), "women's", rng.choice(["north", "south"], 3000))
    return with_group(member, college=college)


@pytest.mark.parametrize("options", [{}, {"engine": "clingo"}, {"chunk_rows": 170}], ids=str)
def test_a_value_that_only_members_have_is_a_giveaway(colleges, options):
    assert verdicts(colleges, **options) == {"college = women's": "giveaway"}


def test_a_giveaway_drives_the_drop_and_a_weak_finding_does_not(rng, colleges):
    frame = colleges.assign(flag=chance(rng, colleges.s == "in", 0.5, 0.2))
    audit = auditor.audit(frame, "s", leakage=False)
    assert {f.verdict for f in audit.findings.filter(column="flag")} == {"weak"}
    assert audit.remedy.drop == ("college",)


def test_a_giveaway_among_thousands_of_other_numbers(rng):
    member = rng.random(20_000) < 0.1
    pay = np.where(chance(rng, member, 0.03, 0), 512.25, rng.normal(500, 90, 20_000))
    frame = with_group(member, pay=pay)
    assert (
        verdicts(frame, plain=True)
        == verdicts(frame, plain=True, chunk_rows=900)
        == {"pay = 512.25": "giveaway"}
    )


def test_a_giveaway_stands_beside_a_broader_rule_unless_that_is_as_sure(rng):
    member = rng.random(6000) < 0.3

    def with_broad_rule(outside):
        rest = np.where(chance(rng, member, 0.5, outside), "broad", "rest")
        return verdicts(
            with_group(member, c=np.where(chance(rng, member, 0.05, 0), "rare", rest)), plain=True
        )

    assert with_broad_rule(0.1) == {"c = broad": "concentrated", "c = rare": "giveaway"}
    assert with_broad_rule(0.01) == {"c = broad": "proxy"}


@pytest.mark.parametrize("options", [{}, {"engine": "clingo"}], ids=str)
def test_noise_is_not_joined_to_a_weak_rule_to_lift_it_over_the_bar(rng, options):
    member = rng.random(4000) < 0.25
    noise = {f"floor{n}": rng.integers(0, 12, 4000) for n in range(3)}
    frame = with_group(member, plan=chance(rng, member, 1, 0.36), **noise)
    assert verdicts(frame, **options) == {"plan = True": "weak"}


def test_check_names_the_simpler_rule_that_does_as_well(rng):
    member = rng.random(4000) < 0.25
    frame = with_group(member, plan=chance(rng, member, 0.9, 0.1), floor=rng.integers(0, 12, 4000))
    (finding,) = auditor.check(frame, "plan = True and floor > 3 -> s = in").findings
    assert finding.strength > 3
    assert (finding.verdict, finding.no_better_than) == (None, (("plan",),))


def test_a_comparison_must_beat_each_of_its_columns(rng):
    member = rng.random(20_000) < 0.3
    frame = with_group(
        member, veteran=chance(rng, member, 0.13, 0) * 1, fixed=(rng.random(20_000) < 0.96) * 1
    )
    assert verdicts(frame) == {"veteran = 1": "giveaway"}
    (finding,) = auditor.check(frame, "fixed = column veteran -> s = in").findings
    assert finding.strength > 3
    assert (finding.verdict, finding.no_better_than) == (None, (("veteran",),))


def test_a_comparison_for_a_group_that_spans_two_bands(rng):
    age, low = rng.integers(20, 60, 3000), rng.normal(size=3000)
    frame = pd.DataFrame({"a": low, "b": low + np.where(age >= 30, 0.01, -0.01), "age": age})
    wide, _ = auditor.check(frame, ["a < column b -> age >= 30", "a < column b -> age >= 50"]).findings
    assert (wide.verdict, wide.fp, wide.fn) == ("proxy", 0, 0)


def test_a_perfect_proxy_of_a_small_group_comes_first(rng):
    member, tiny = rng.random(5000) < 0.5, np.arange(5000) < 100
    strong = {f"x{n}": chance(rng, member, 0.8, 0.05) for n in range(4)}
    frame = with_group(member, copy=tiny, **strong).assign(t=tiny, paid=strong["x0"])
    findings = auditor.audit(frame, ["s", "t"], label="paid", leakage=False).findings
    assert findings[0].columns == ("copy",)
    assert [f.separation for f in findings] == sorted((f.separation for f in findings), reverse=True)


def test_gain_and_lift_filter_only_when_asked(rng):
    member = rng.random(20_000) < 0.02
    frame = with_group(member, flag=chance(rng, member, 0.5, 0.1))
    assert verdicts(frame) == verdicts(frame, min_lift=4) == {"flag = True": "concentrated"}
    assert verdicts(frame, min_gain=0.25) == verdicts(frame, min_lift=6) == {}
    assert verdicts(frame, min_strength=6) == {"flag = True": "weak"}


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        (48213.77, 48391.02, "48300"),
        (0.123456, 0.130001, "0.13"),
        (-0.00412, 0.00377, "0"),
        (-17.62, -17.55, "-17.6"),
        (25, 50, "25"),
        (2**60 + 1, 2**60 + 2, str(2**60 + 1)),
        (1.2345e-30, 1.9e-30, "1.3e-30"),
        (pd.Timestamp("2024-01-31 10:22:33"), pd.Timestamp("2024-02-01 08:00:01"), "2024-02-01"),
    ],
)
@pytest.mark.parametrize("chunk_rows", [None, 25])
def test_a_cut_is_the_shortest_that_selects_the_same_rows(low, high, cut, chunk_rows):
    step = high - low
    frame = with_group(np.arange(200) >= 100, x=np.repeat([low - step, low, high, high + step], 50))
    (finding,) = auditor.discover(frame, "s", chunk_rows=chunk_rows, plain=True).findings.filter(group="in")
    assert finding.rule.body == f"x > {cut}"
    (checked,) = auditor.check(frame, str(finding.rule), plain=True).findings
    assert (checked.tp, checked.fp, checked.p_value) == (100, 0, finding.p_value)


def test_a_cut_keeps_its_distance_from_rows_without_a_group():
    frame = pd.DataFrame(
        {"x": [0.1, 1.01] * 40 + [7.5, 9.5] * 40 + [1.015], "s": ["out"] * 80 + ["in"] * 80 + [None]}
    )
    assert verdicts(frame, plain=True) == {"x > 1.01": "proxy"}


def test_a_barely_confirmed_column_hides_no_sure_pair(rng):
    member = np.arange(1200) < 600
    a = chance(rng, member, 0.5, 0.15)
    frame = with_group(member, a=a, b=np.where(a, member, rng.random(1200) < 0.5))
    found = verdicts(frame)
    assert {"a = True", "a = True and b = True"} <= set(found)
    assert list(verdicts(frame, paper=True, min_precision=0.7)) == ["a = True"]


@pytest.mark.parametrize(("errors", "listed"), [(100, True), (101, False)])
def test_a_pair_is_listed_when_it_separates_better_by_a_tenth(errors, listed):
    row = np.arange(2000)
    a = (row < 800) | (row >= 1800)
    b = (row < 800) | (row >= 2000 - errors) | ((row >= 1000) & (row < 1600))
    found = verdicts(with_group(row < 1000, a=a, b=b), plain=True)
    assert "a = True" in found
    assert ("a = True and b = True" in found) == listed


def test_a_confirmed_cut_hides_no_perfect_difference(rng):
    member, born = np.arange(2000) < 1000, rng.integers(1950, 1970, 2000)
    frame = with_group(member, born=born, retired=born + np.where(member, 58, 64) + rng.integers(0, 3, 2000))
    found = auditor.discover(frame, "s").findings.confirmed.filter(group="in")
    assert [(f.columns, f.separation == 1) for f in found[:2]] == [
        (("born", "retired"), True),
        (("retired",), False),
    ]


def test_a_surer_formula_stands_beside_the_plain_rule_on_its_column(rng):
    member = np.arange(3000) < 1500
    pay = np.where(chance(rng, member, 0.6, 0.1), 2000, 1000) + rng.integers(0, 90, 3000) * 10
    last = np.where(chance(rng, member, 0.25, 0), 7, rng.integers(0, 7, 3000))
    found = auditor.discover(with_group(member, code=10_000 + pay + last), "s").findings.filter(group="in")
    assert [(f.rule.columns, f.strength > 20) for f in found if f.verdict != "giveaway"] == [
        (("code",), False),
        (("{last 1 of code}",), True),
    ]
