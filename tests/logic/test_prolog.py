import math
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import auditor
from auditor.errors import EngineError, InputError, MissingDependencyError, OutOfTimeError
from auditor.language.prolog import term
from auditor.language.rule import Rule
from auditor.logic.prolog import bridge
from auditor.logic.prolog.export import program
from auditor.logic.prolog.verify import verify
from auditor.pipeline.prepare import prepare
from auditor.runtime import Run
from auditor.settings import Settings


@pytest.fixture(scope="session")
def swipl(prolog):
    home = Path(prolog.query_once("current_prolog_flag(home, Home)")["Home"])
    return (
        shutil.which("swipl", path=home.parents[1] / "bin")
        or shutil.which("swipl")
        or pytest.skip("no swipl")
    )


def ask(swipl, goal, *files):
    strict = ["--on-warning=status", "--on-error=status"]
    done = subprocess.run([swipl, *strict, "-g", goal, "-t", "halt", *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_plunit(swipl):
    assert "passed" in ask(
        swipl, "set_stream(user_output, alias(user_error)), run_tests", Path(__file__).with_name("units.pl")
    )


@pytest.mark.parametrize(
    ("rule", "clause"),
    [
        ("relationship = Husband -> sex = Male", "sex(Row, 'Male') :- relationship(Row, 'Husband')."),
        ("Combine > 79 -> Race = W", "'Race'(Row, 'W') :- 'Combine'(Row, X), X > 79."),
        ("a > -1.5 and a < 1e30 -> s = 1", "s(Row, 1) :- a(Row, X), X > -1.5, X < 1.0e+30."),
        ("a is missing -> age < 25", "age(Row, under(25)) :- row(Row), \\+ a(Row, _)."),
        ("a is missing and b = 1 -> s = x", "s(Row, 'x') :- b(Row, 1), \\+ a(Row, _)."),
        (
            "a in {x, y} -> s = x and t = y",
            "group(Row, [s, t], ['x', 'y']) :- a(Row, X), memberchk(X, ['x', 'y']).",
        ),
        ("length = O'Brien -> s = x", "s(Row, 'x') :- cell(Row, 'length', 'O\\'Brien')."),
    ],
)
def test_clauses_read_well(rule, clause):
    assert Rule.parse(rule).prolog == clause


@given(st.text() | st.floats(allow_nan=False) | st.integers(-(2**63), 2**64 - 1))
@example("\0\n\\\U000d8000")
@settings(max_examples=200, deadline=None, derandomize=True)
def test_any_value_reads_back(prolog, value):
    assert prolog.query_once("term_string(X, Text)", {"Text": term(value)})["X"] == value


@pytest.fixture(scope="module")
def mixed():
    random, rows = np.random.default_rng(0), 300
    frame = pd.DataFrame(
        {
            "x": random.choice([-math.inf, -1.5, 0, 2, 1e20, 2.0**53, math.inf], rows),
            "big": random.choice([2, 2**53, 2**53 + 1], rows),
            "born": random.choice(["Paris", "Straße", "new  york"], rows),
            "lives": random.choice(["paris", "STRASSE", "New York", "Oslo"], rows),
            "from": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 6, rows) * 9, "h"),
            "to": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 3, rows), "D"),
            "sex": random.choice(["f", "m"], rows),
            "age": random.integers(18, 70, rows),
        }
    )
    frame = frame.mask((random.random(frame.shape) < 0.1) & (frame.columns != "big"))
    return frame.assign(w=random.random(rows))


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    "rule",
    [
        "x > -inf and x < inf -> sex = f",
        "x = 1e20 -> age >= 25 and age < 40",
        "x in {-1.5, 2, inf} -> age < 25 and sex = m",
        "big > 9007199254740992 -> age >= 40",
        "x < column big -> sex = f",
        "x = column big -> sex = f",
        "born = column lives -> sex = f",
        "from > 2024-01-01T09:00 and to = 2024-01-02 -> sex = f",
        "from > column to -> sex = f",
        "born is missing and x is missing -> sex = m",
        "born = Paris and from < 2024-01-02T00:00:00 -> sex = F",
    ],
)
def test_prolog_recounts_every_form_of_rule(prolog, mixed, rule, weight):
    audit = auditor.check(mixed, rule, weight=weight, verify=True)
    assert (audit.verified, audit.problems) == (True, ())
    assert audit.findings[0].tp + audit.findings[0].fp > 0


def test_a_count_that_is_off_by_one_fails(prolog, scores):
    (finding, *_) = auditor.discover(scores, protected="race", paper=True).findings
    with (
        prepare(scores, Settings(protected=("race",)), Run()) as prepared,
        pytest.raises(EngineError, match="as 4, 0, 0, 4, not 4, 0, 0, 3"),
    ):
        verify([finding.model_copy(update={"tn": 3})], prepared.dataset, prepared.roles, prepared.run)


def test_a_streamed_file_is_recounted_in_parts(prolog, awkward, tmp_path):
    awkward.to_csv(tmp_path / "t.csv", index=False)
    audit = auditor.discover(tmp_path / "t.csv", protected="is", min_recall=0.1, chunk_rows=50, verify=True)
    assert audit.verified
    assert {finding.columns for finding in audit.findings} == {("length",), ("number",)}


def test_a_column_may_have_the_name_of_any_built_in(prolog, swipl, scores, tmp_path):
    goal = "setof(_N, _M^(member(_M, [system, user]), current_predicate(_M:_N/2)), Names)"
    names = {name for name in prolog.query_once(goal)["Names"] if name[0] != "$"}
    names |= {":-", "row", "cell", "finding", "fires", "same_value", "table", "mod", "x). :- halt. %", "É"}
    frame = pd.DataFrame({**dict.fromkeys(sorted(names), scores.score), "race": scores.race})
    audit = auditor.discover(frame, protected="race", paper=True, max_columns=1, plain=True, verify=True)
    assert audit.verified
    assert len(audit.findings) == 2 * len(names)
    (tmp_path / "all.pl").write_text(auditor.to_prolog(audit, frame), "utf-8")
    assert ask(swipl, "findall(x, race(7, _), Xs), length(Xs, N), print(N)", tmp_path / "all.pl") == str(
        len(names)
    )


def test_an_exported_program_takes_facts_from_another_file(swipl, mixed, tmp_path):
    findings = auditor.check(mixed, "born = column lives and x is missing -> sex = f").findings
    (tmp_path / "rules.pl").write_text(program(findings), "utf-8")
    (tmp_path / "facts.pl").write_text(
        "born(ann, 'Oslo'). born(bo, 'Oslo'). lives(ann, 'OSLO'). lives(bo, x)."
    )
    goal = "findall(R-S, sex(R, S), All), print(All)"
    assert ask(swipl, goal, tmp_path / "rules.pl", tmp_path / "facts.pl") == "[ann-f]"


def test_the_export_command(swipl, awkward, tmp_path):
    awkward.to_csv(tmp_path / "t.csv", index=False)
    audit = auditor.check(tmp_path / "t.csv", 'length in {"x). :- halt. %", "Zoë"} -> is = q')
    audit.to_json(tmp_path / "a.json")
    start = [sys.executable, "-c", "from auditor.cli import main; main()"]
    subprocess.run(
        [*start, "export", "a.json", "--table", "t.csv", "--out", "f.pl"], cwd=tmp_path, check=True
    )
    assert ask(swipl, "aggregate_all(count, group(_, [is], [q]), N), print(N)", tmp_path / "f.pl") == "24"


@pytest.fixture
def session(prolog, couples):
    audit = auditor.check(couples, "country = usa and marital = husband -> sex = male")
    with auditor.PrologSession(couples, audit, task_timeout=0.3) as session:
        yield session


def test_queries(session):
    assert session.query("marital(Row, single), sex(Row, Sex)") == [
        {"Row": 6, "Sex": "male"},
        {"Row": 7, "Sex": "female"},
    ]
    assert session.query("findall(_R, (in_group(0, _R), \\+ fires(0, _R)), Missed).") == [
        {"Missed": [2, 4, 6]}
    ]
    assert session.query("between(1, inf, N)", limit=2) == [{"N": 1}, {"N": 2}]
    assert session.query("marital(_, nobody)") == []
    assert "marital(A, husband)" in session.query("finding(0, _, Clause)")[0]["Clause"]


def test_a_bad_query_leaves_the_session_usable(session):
    with pytest.raises(InputError, match="Syntax error"):
        session.query("marital(Row")
    with pytest.raises(InputError, match="town/2 is neither defined"):
        session.query("town(R, T)")
    with pytest.raises(OutOfTimeError):
        session.query("repeat, fail")
    assert session.query("row(0)") == [{}]
    session.close()
    with pytest.raises(InputError, match="closed"):
        session.query("row(0)")


def test_why(session):
    assert session.why(0, row=0).fires
    assert str(session.why(0, row=2)) == (
        "The rule does not fire on row 2, which is in the group.\n"
        "  country = usa: fails (country is uk)\n"
        "  marital = husband: holds (marital is husband)"
    )
    with pytest.raises(InputError, match="from 0 to 7"):
        session.why(0, row=8)


def test_a_missing_bridge_gets_one_line(scores, monkeypatch):
    monkeypatch.setitem(sys.modules, "janus_swi", None)
    bridge.janus.cache_clear()
    with pytest.raises(MissingDependencyError, match=r"^[^\n]*proxy-auditor\[prolog\]'$"):
        auditor.discover(scores, protected="race", verify=True)


def test_ctrl_c_ends_a_query_and_leaves_the_session_usable(prolog, scores):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    with auditor.PrologSession(scores, auditor.discover(scores, "race"), task_timeout=60) as session:
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            session.query("repeat, fail")
        assert session.query("score(0, X)") == [{"X": 60}]
