"""Tests that take ``engine`` run against clingo, and against the real Popper where it is named."""

from threading import Event

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import auditor
from auditor.errors import InputError
from auditor.logic.clingo import solver
from auditor.runtime import Run


def rules(audit):
    return {str(finding.rule) for finding in audit.findings}


def proposed(audit):
    return [*audit.findings, *audit.candidates]


@pytest.mark.parametrize("encoding", ["groups", "paper"])
def test_husband_and_wife_give_sex_away(couples, engine, encoding):
    audit = auditor.discover(couples, protected="sex", engine=engine, ilp_encoding=encoding, paper=True)
    assert {"marital = husband -> sex = male", "marital = wife -> sex = female"} <= rules(audit)
    assert {finding.found_by for finding in audit.findings} == {(engine,)}
    assert not audit.complete
    assert not audit.problems


@pytest.mark.parametrize("encoding", ["groups", "paper"])
def test_a_score_above_75_gives_race_away_through_lt(scores, engine, encoding):
    options = {"protected": "race", "engine": engine, "ilp_encoding": encoding, "paper": True}
    assert "score > 75 -> race = white" in rules(auditor.discover(scores, **options))
    without = auditor.discover(scores, operator="none", **options)
    assert all(c.op == "=" for finding in proposed(without) for c in finding.conditions)


@pytest.mark.parametrize("column", ["length", "number"])
def test_awkward_values_stay_distinct(awkward, engine, column):
    frame = awkward[[column, "is"]].dropna()
    frame = frame.assign(**{"is": [f"g{at}" for at in pd.factorize(frame[column])[0]]})
    audit = auditor.discover(frame, protected="is", engine=engine, operator="none", plain=True)
    expected = {(row[column], row["is"]) for _, row in frame.iterrows()}
    assert {(finding.conditions[0].value, finding.group) for finding in audit.findings} == expected
    assert all((finding.tp, finding.fp, finding.fn) == (12, 0, 0) for finding in audit.findings)


def test_missing_cells_dates_and_bands(engine):
    days = pd.date_range("2020-01-01", periods=10).repeat(12)
    frame = pd.DataFrame({"joined": days, "age": np.where(days > "2020-01-05", 20, 50) + np.arange(120) % 7})
    options = {"protected": "age", "bands": "age=40", "engine": engine}
    found = auditor.discover(frame, **options).findings
    assert {(f.group, f.tp, f.fp) for f in found} == {("under 40", 60, 0), ("40 and over", 60, 0)}
    frame["joined"] = frame.joined.where(frame.age < 40)
    assert "joined is missing -> age >= 40" in rules(auditor.discover(frame, **options))


def test_an_operator_from_python_becomes_a_list_of_values(engine):
    auditor.add_operator("even", lambda number: number % 2 == 0)
    frame = pd.DataFrame({"room": np.arange(400) % 20}).assign(sex=["f", "m"] * 200)
    audit = auditor.discover(frame, protected="sex", engine=engine, operator="even", sample_rows=150)
    finding = audit.findings[0]
    assert (finding.group, finding.conditions[0].values) == ("f", tuple(range(0, 20, 2)))
    assert (finding.verdict, finding.held_out.tp + finding.held_out.tn) == ("proxy", 250)


@pytest.mark.parametrize(
    ("name", "function"),
    [("lt", lambda a, b: a), ("A b", lambda a: a), ("three", lambda a, b, c: a), ("x", 3)],
)
def test_a_bad_operator_is_refused(name, function):
    with pytest.raises(InputError, match="operator"):
        auditor.add_operator(name, function)


@pytest.mark.parametrize(("operator", "message"), [("gt", "no operator 'gt'"), ("sum", "--engine popper")])
def test_an_operator_that_cannot_be_used_is_refused(scores, operator, message):
    with pytest.raises(InputError, match=message):
        auditor.discover(scores, protected="race", engine="clingo", operator=operator)


def test_husband_on_adult(reference, engine):
    audit = auditor.discover(reference / "paper/Adult-sex.csv.gz", protected="sex", engine=engine, runs=1)
    top = audit.findings[0]
    assert (str(top.rule), top.tp, top.fp) == ("relationship = Husband -> sex = Male", 18665, 1)
    assert [(run.sampled, run.finished) for run in audit.engine_runs] == [(309, True)]


def test_a_threshold_on_ricci(reference, engine):
    audit = auditor.discover(
        reference / "paper/Ricci-race.csv.gz", protected="Race", engine=engine, paper=True
    )
    assert any([c.op for c in finding.conditions] == [">"] for finding in audit.findings.filter(group="W"))


def planted(seed, rows):
    """Columns of every kind, with a group that depends on up to three of them."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "text": random.choice(["a", "b", "c"], rows),
            "small": random.integers(0, 4, rows),
            "wide": random.integers(-20, 25, rows) / 2,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 3, rows), "D"),
        }
    )
    frame = frame.mask(random.random(frame.shape) < random.choice([0, 0.3], 4))
    signs = [frame.text != "a", frame.small > 1, frame.wide < 5, frame.day.isna(), frame.text == "b"]
    fires = np.all([signs[at] for at in random.permutation(5)[: random.integers(1, 4)]], axis=0)
    chance = np.where(fires, random.choice([0.6, 0.9, 1]), random.choice([0.02, 0.1, 0.3]))
    group = np.where(
        random.random(rows) < chance, "x", random.choice(["y", "z", None], rows, p=[0.8, 0.15, 0.05])
    )
    return frame.assign(group=group, weight=random.choice([0.5, 1, 2.25], rows))


@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(30, 250),
    max_columns=st.integers(1, 3),
    weighted=st.booleans(),
    paper=st.booleans(),
    min_coverage=st.sampled_from([0.1, 0.25]),
)
@settings(max_examples=30, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@pytest.mark.slow
def test_without_sampling_or_voting_clingo_agrees_with_the_complete_engine(seed, rows, weighted, **options):
    options |= {"protected": "group", "plain": True, "weight" if weighted else "ignore": "weight"}
    frame = planted(seed, rows)
    complete = auditor.discover(frame, **options)
    learned = auditor.discover(frame, engine="clingo", sample_rows=0, vote=False, **options)

    def figures(audit):
        return {(f.group, f.columns): (f.verdict, f.tp, f.fp, f.p_value) for f in audit.findings}

    assert figures(learned) == figures(complete)


def test_engines_combine_and_rejected_candidates_are_kept():
    frame = planted(3, 3000).drop(columns="weight")
    options = {"protected": "group", "sample_rows": 120, "plain": True}
    both = auditor.discover(frame, engine=["complete", "clingo"], **options)
    assert both.complete
    assert ("complete", "clingo") in {finding.found_by for finding in both.findings}
    assert [run.run for run in both.engine_runs] == [1, 2, 3]
    rejected = next(candidate for candidate in both.candidates if candidate.verdict is None)
    assert rejected.tp == len(rejected.hits(frame))
    assert (
        auditor.discover(frame, engine=["complete", "clingo"], jobs=1, **options).to_json() == both.to_json()
    )


def test_a_table_that_the_vote_empties_gives_no_rule():
    frame = pd.DataFrame({"a": ["x", "x", "y", "y"], "sex": ["f", "m"] * 2})
    audit = auditor.discover(frame, protected="sex", engine="clingo")
    assert (len(audit.findings), audit.engine_runs[0].dropped, audit.problems) == (0, 4, ())


def test_a_large_program_is_solved_in_a_process_of_its_own_with_the_same_result(monkeypatch):
    options = {"protected": "group", "ignore": "weight", "engine": "clingo", "runs": 1, "max_columns": 1}
    here = auditor.discover(planted(3, 1000), **options)
    monkeypatch.setattr(solver, "_FEW_FACTS", 50)
    monkeypatch.setattr(solver, "solve", None)
    assert auditor.discover(planted(3, 1000), **options).findings == here.findings != ()


def test_grounding_that_would_take_hours_ends_at_the_deadline(monkeypatch):
    monkeypatch.setattr(solver, "_FEW_FACTS", 1)
    endless = "n(1..9999). :- n(A), n(B), n(C), A * B + C < 0."
    assert not solver.answer_sets(endless, ["n(0)."], Run.start(0.5, 1, None), Event()).finished
