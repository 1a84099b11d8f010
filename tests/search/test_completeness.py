"""The engine against an enumeration of every rule."""

import runpy
from fractions import Fraction
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import auditor
from auditor.evidence.space import ARITHMETIC_SHARE, FORMULA_SHARE, LEARNED_SHARE, OWN_SHARE
from auditor.search.families import FAMILIES, WORD_FAMILIES, ValueSets
from auditor.search.families.arithmetic import OnArithmetic

enumerate_findings = runpy.run_path(str(Path(__file__).with_name("oracle.py")))["enumerate_findings"]

seeded = settings(max_examples=80, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


@st.composite
def tables(draw):
    """Columns that follow the group to a drawn degree, with ties, gaps, constants and one-row groups."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, groups = draw(st.sampled_from([4, 9, 20, 60, 150, 300])), draw(st.integers(2, 4))
    labels = rng.choice(groups, rows, p=rng.dirichlet([1.5] * groups))
    labels[:2] = 0, 1
    columns = {}
    for name in "abcd"[: draw(st.integers(1, 4))]:
        size = draw(st.integers(2 if name == "a" else 1, 4))
        codes = np.where(
            rng.random(rows) < draw(st.sampled_from([0, 0.4, 0.7, 0.9])), labels, rng.integers(0, 9, rows)
        )
        codes[:4] = (0, 1, 0, 1) if name == "a" else codes[:4]
        spell = draw(st.sampled_from([lambda code: f"v{code}", lambda code: code * 1.5 - 2, float]))
        gaps = (rng.random(rows) < draw(st.sampled_from([0, 0, 0.3]))) & (np.arange(rows) > 3)
        columns[name] = [
            None if gap else spell(int(code) % size) for code, gap in zip(codes, gaps, strict=True)
        ]
    protected = [f"g{label}" for label in labels]
    protected[-1] = draw(st.sampled_from([protected[-1], "alone", None]))
    return columns, protected


limits = st.fixed_dictionaries(
    {
        "min_strength": st.sampled_from([3, 3, Fraction(3, 2), 8]),
        "min_recall": st.sampled_from([Fraction(15, 100), Fraction(1, 20), Fraction(1, 2)]),
        "min_precision": st.sampled_from([Fraction(85, 100), Fraction(3, 5)]),
        "min_coverage": st.sampled_from([Fraction(1, 10), Fraction(1, 4)]),
        "alpha": st.sampled_from([Fraction(1, 20), Fraction(53, 100)]),
        "paper": st.sampled_from([False, False, False, True]),
    }
)


@st.composite
def shaped_tables(draw):
    """Numbers on one scale, where the group follows an interval of any width or a comparison either way."""
    rng, rows = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.sampled_from([80, 250]))
    a, b = rng.integers(0, 8, (2, rows)).astype(float)
    if draw(st.booleans()):  # So close that neither column alone tells which is larger.
        b = (a + rng.integers(-1, 2, rows)).clip(0, 7)
    low, high = sorted(rng.choice(np.arange(1, 7), 2))
    inside = draw(st.sampled_from([(a >= low) & (a <= high), (a > 0) & (a < 7), a < b, b < a, a == b]))
    member = np.where(rng.random(rows) < draw(st.sampled_from([0.02, 0.2])), rng.random(rows) < 0.5, inside)
    member[:2] = True, False
    gaps = rng.random(rows) < draw(st.sampled_from([0, 0.1]))
    return {"a": a.tolist(), "b": np.where(gaps, None, b).tolist()}, [f"g{int(own)}" for own in member]


@st.composite
def tables_with_small_signs(draw):
    """A pair of conditions that needs both, and a value that few rows have, nearly all of them members."""
    rng, rows = np.random.default_rng(draw(st.integers(0, 2**32))), 500
    a, b, c = rng.integers(0, 3, (3, rows)).astype(float)
    inside, outside = draw(st.sampled_from([(0.9, 0.1), (0.6, 0.25), (0.4, 0.4), (0.95, 0.6)]))
    member = rng.random(rows) < np.where((a > 0) & (b < 1), inside, outside)
    b[rng.random(rows) < np.where(member, draw(st.sampled_from([0.05, 0.13, 0.3])), 0.003)] = 4
    return {"a": a.tolist(), "b": b.tolist(), "c": c.tolist()}, [f"g{int(own)}" for own in member]


def summary(result, rename=str):
    return {(f.group, tuple(sorted(map(rename, f.columns))), f.verdict, f.tp, f.fp) for f in result.findings}


@settings(seeded, max_examples=200)
@given(
    tables() | shaped_tables() | tables_with_small_signs(),
    st.integers(1, 3),
    limits,
    st.booleans(),
    st.sampled_from([0, 0, 2, 7]),
)
def test_findings_equal_those_of_a_slow_enumeration(table, most, limits, plain, heaviest):
    compare_with_the_oracle(table, most, limits, plain, heaviest)


@pytest.mark.parametrize(
    ("shape", "heaviest"), [("a < b", 0), ("b < a", 2), ("a == b", 0), ("2 < a < 15", 2)]
)
def test_each_comparison_and_interval_equals_the_enumeration(shape, heaviest):
    """Drawn tables are seldom large enough for a comparison to beat both its columns."""
    rng = np.random.default_rng(0)
    a = rng.integers(0, 18, 800)
    frame = pd.DataFrame({"a": a, "b": a + rng.integers(-1, 2, 800)}, dtype=float)
    frame.loc[::25, "b"] = np.nan
    protected = np.where(frame.eval(shape) ^ (rng.random(800) < 0.02), "in", "out").tolist()
    columns = frame.astype(object).where(frame.notna(), None).to_dict("list")
    limits = {"min_strength": 3, "min_recall": Fraction(3, 20), "min_precision": Fraction(17, 20)}
    limits |= {"min_coverage": Fraction(1, 10), "alpha": Fraction(1, 20), "paper": False}
    result = compare_with_the_oracle((columns, protected), 2, limits, False, heaviest)
    assert result.findings.filter(group="in")[0].recall > 0.8


def compare_with_the_oracle(table, most, limits, plain, heaviest):
    columns, protected = table
    frame = pd.DataFrame({**columns, "s": protected})
    options = {name: value if name == "paper" else float(value) for name, value in limits.items()}
    weights = None
    if heaviest:
        weights = np.random.default_rng(len(frame)).choice([1, 1, heaviest], len(frame)).tolist()
        frame["w"], options["weight"] = weights, "w"
    # These two families lie outside the claim of completeness.
    with mock.patch.object(ValueSets, "count_one"), mock.patch.object(OnArithmetic, "count_several"):
        result = auditor.discover(frame, "s", max_columns=most, plain=plain, **options)
    # The rows of a group of under 10 are not searched, if a larger one is left.
    sizes = pd.Series(protected).value_counts()
    if not limits["paper"] and sizes.max() >= 10:
        kept = [at for at, group in enumerate(protected) if group is None or sizes[group] >= 10]
        columns = {name: [cells[at] for at in kept] for name, cells in columns.items()}
        protected, weights = [protected[at] for at in kept], weights and [weights[at] for at in kept]
        if (sizes >= 10).sum() == 1:
            assert not result.findings
            return result
    findings, nearest = enumerate_findings(columns, protected, most, limits, plain, weights)
    assert result.complete
    assert summary(result) == findings
    for group in result.groups:
        if group.nearest_miss:
            assert group.nearest_miss.precision == pytest.approx(nearest[group.group])
        else:
            assert (
                not group.testable
                or any(own == group.group for own, *_ in findings)
                or (nearest[group.group] == 0)
            )
    return result


@seeded
@given(tables(), st.integers(0, 99))
@pytest.mark.slow
def test_row_order_column_order_and_names_change_nothing(table, seed):
    columns, protected = table
    frame = pd.DataFrame({**columns, "s": protected})
    swap = dict(zip("abcd", "dcba", strict=True))
    other = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    first, second, renamed = (
        auditor.discover(t, "s", max_columns=3) for t in (frame, other, other.rename(columns=swap))
    )
    assert first.findings == second.findings
    assert summary(first) == summary(renamed, swap.get)


@seeded
@given(tables())
def test_every_kind_of_rule_has_the_counts_of_its_own_mask(table):
    columns, protected = table
    frame = pd.DataFrame({**columns, "s": protected})
    for finding in auditor.discover(frame, "s").findings:
        picked = [len(rows(frame)) for rows in (finding.hits, finding.errors, finding.misses)]
        assert picked == [finding.tp, finding.fp, finding.fn]


def test_more_groups_than_one_cube_holds():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 12, 1500)
    noisy = np.where(rng.random(1500) < 0.9, labels, rng.integers(0, 12, 1500))
    columns = {"a": (noisy // 4).astype(float).tolist(), "b": [f"v{code % 4}" for code in noisy]}
    protected = [f"g{label}" for label in labels]
    exact = {
        "min_strength": 3,
        "min_recall": Fraction(3, 20),
        "min_precision": Fraction(17, 20),
        "min_coverage": Fraction(1, 10),
    }
    expected, _ = enumerate_findings(
        columns, protected, 2, {**exact, "alpha": Fraction(1, 20), "paper": False}
    )
    assert len(expected) > 12
    assert summary(auditor.discover(pd.DataFrame({**columns, "s": protected}), "s", plain=True)) == expected


def test_the_families_share_one_alpha():
    assert sum(family.share for family in FAMILIES) == pytest.approx(OWN_SHARE)
    assert (
        pytest.approx(1)
        == OWN_SHARE
        + FORMULA_SHARE
        + sum(family.share for family in WORD_FAMILIES)
        + ARITHMETIC_SHARE
        + LEARNED_SHARE
    )
