"""The engine against an enumeration that shares no code with it: loops, sets and exact fractions."""

from fractions import Fraction
from itertools import combinations, product
from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import auditor

VERDICTS = ["proxy", "narrow", "concentrated", "unconfirmed", None]
seeded = settings(max_examples=80, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def conditions_of(cells):
    """The rows of each condition on one column."""
    values = sorted({cell for cell in cells if cell is not None})
    present = [(row, cell) for row, cell in enumerate(cells) if cell is not None]
    found = [{row for row, cell in present if cell == value} for value in values]
    found.append({row for row, cell in enumerate(cells) if cell is None})
    for cut in (value for value in values if not isinstance(value, str)):
        found += [{row for row, cell in present if cell < cut}, {row for row, cell in present if cell > cut}]
    return found


def space_size(table, length, share, min_recall):
    total = 0
    for names in combinations(table, length):
        rules = 1
        for name in names:
            values = {cell for cell in table[name] if cell is not None}
            cuts = sum(not isinstance(value, str) for value in values)
            rules *= min(len(values), int(1 / (min_recall * share))) + (None in table[name]) + 2 * cuts
        total += rules
    return max(total, 1)


def verdict_of(tp, fired, members, rows, factor, limits):
    if not tp or Fraction(tp, members) <= limits["min_recall"]:
        return None
    precision, base = Fraction(tp, fired), Fraction(members, rows)
    precise, broad = precision > limits["min_precision"], Fraction(tp, rows) > limits["min_coverage"]
    if limits["paper"]:
        return "proxy" if precise and broad else None
    if (precision - base) / (1 - base) <= Fraction(1, 4):
        return None
    tail = sum(comb(members, k) * comb(rows - members, fired - k) for k in range(tp, min(members, fired) + 1))
    if Fraction(tail, comb(rows, fired)) * factor >= limits["alpha"]:
        return "unconfirmed" if precise and broad else None
    if precise:
        return "proxy" if broad else "narrow"
    return "concentrated" if precision / base > 2 else None


def enumerate_findings(columns, protected, most, limits):
    """{(group, columns): (verdict, tp, fp)}, and each group's best precision at the recall threshold."""
    everyone = [row for row, group in enumerate(protected) if group is not None]
    varied = {name: cells for name, cells in columns.items() if len(set(cells)) > 1}
    table = {name: [cells[row] for row in everyone] for name, cells in varied.items()}
    labels, rows = [protected[row] for row in everyone], len(everyone)
    findings, nearest = {}, {}
    for group in set(labels):
        members, best = {row for row in range(rows) if labels[row] == group}, {}
        for length in range(1, most + 1):
            share = Fraction(len(members), rows)
            sizes = [space_size(table, k, share, limits["min_recall"]) * 2**k for k in range(1, length + 1)]
            factor = max(sizes) * len(set(labels)) / Fraction(7, 10)
            for names in combinations(sorted(table), length):
                rules = [set.intersection(*own) for own in product(*(conditions_of(table[n]) for n in names))]
                scored = []
                for tp, fired in {(len(fires & members), len(fires)) for fires in rules}:
                    rank = VERDICTS.index(verdict_of(tp, fired, len(members), rows, factor, limits))
                    scored.append((rank, share * fired - tp, -tp, fired - tp))
                    if Fraction(tp, len(members)) > limits["min_recall"]:
                        nearest[group] = max(nearest.get(group, 0), Fraction(tp, fired))
                best[names], _, minus_tp, fp = min(scored)
                subsets = [best[own] for size in range(1, length) for own in combinations(names, size)]
                if best[names] < min([4, *subsets]):
                    findings[group, names] = (VERDICTS[best[names]], -minus_tp, fp)
    return findings, nearest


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
        spell = draw(st.sampled_from([lambda code: f"v{code}", lambda code: code * 1.5 - 2, int]))
        gaps = (rng.random(rows) < draw(st.sampled_from([0, 0, 0.3]))) & (np.arange(rows) > 3)
        columns[name] = [
            None if gap else spell(int(code) % size) for code, gap in zip(codes, gaps, strict=True)
        ]
    protected = [f"g{label}" for label in labels]
    protected[-1] = draw(st.sampled_from([protected[-1], "alone", None]))
    return columns, protected


limits = st.fixed_dictionaries(
    {
        "min_recall": st.sampled_from([Fraction(15, 100), Fraction(1, 20), Fraction(1, 2)]),
        "min_precision": st.sampled_from([Fraction(85, 100), Fraction(3, 5)]),
        "min_coverage": st.sampled_from([Fraction(1, 10), Fraction(1, 4)]),
        "alpha": st.sampled_from([Fraction(1, 20), Fraction(53, 100)]),
        "paper": st.sampled_from([False, False, False, True]),
    }
)


def summary(result, rename=str):
    return {
        (f.group, tuple(sorted(map(rename, f.columns)))): (f.verdict, f.tp, f.fp) for f in result.findings
    }


@seeded
@given(tables(), st.integers(1, 3), limits)
def test_findings_equal_those_of_a_slow_enumeration(table, most, limits):
    columns, protected = table
    options = {name: value if name == "paper" else float(value) for name, value in limits.items()}
    result = auditor.discover(
        pd.DataFrame({**columns, "s": protected}), "s", max_columns=most, plain=True, **options
    )
    findings, nearest = enumerate_findings(columns, protected, most, limits)
    assert result.complete
    assert summary(result) == findings
    for group in result.groups:
        if group.nearest_miss:
            assert group.nearest_miss.precision == pytest.approx(nearest[group.group])
        else:
            assert (
                not group.testable
                or any(own == group.group for own, _ in findings)
                or (nearest.get(group.group, 0) == 0)
            )


@seeded
@given(tables(), st.integers(0, 99))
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
    columns = {"a": (noisy // 4).tolist(), "b": [f"v{code % 4}" for code in noisy]}
    protected = [f"g{label}" for label in labels]
    exact = {
        "min_recall": Fraction(3, 20),
        "min_precision": Fraction(17, 20),
        "min_coverage": Fraction(1, 10),
    }
    expected, _ = enumerate_findings(
        columns, protected, 2, {**exact, "alpha": Fraction(1, 20), "paper": False}
    )
    assert len(expected) > 12
    assert summary(auditor.discover(pd.DataFrame({**columns, "s": protected}), "s", plain=True)) == expected
