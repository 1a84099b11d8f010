"""The Popper driver against a stand-in package that replays, hangs or crashes."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import auditor
from auditor.errors import MissingDependencyError
from auditor.logic.popper import process as popper

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
SPAWN = """
import os, subprocess, sys, time
helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
with open(os.environ["PIDS"], "a") as file:
    print(os.getpid(), helper.pid, file=file)
time.sleep(600)
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Install a package with Popper's entry points, whose search is ``code`` and leaves ``program``."""

    def install(code, major=4):
        package = tmp_path / "site" / "popper"
        package.mkdir(parents=True)
        (package / "__init__.py").touch()
        (package / "state.py").touch()
        (package / "util.py").write_text("from types import SimpleNamespace as Settings")
        (package / "loop.py").write_text(
            f"def {'learn_solution' if major == 4 else 'popper'}(settings):\n"
            "    names = {'settings': settings, 'program': None, 'bias': open(settings.bias_file).read()}\n"
            f"    exec({code!r}, names)\n"
            "    return names['program'], None\n"
        )
        (tmp_path / "scratch").mkdir()
        monkeypatch.setenv("PYTHONPATH", str(package.parent))
        monkeypatch.setenv("PIDS", str(tmp_path / "pids"))
        monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
        monkeypatch.delenv("AUDITOR_POPPER_PYTHON", raising=False)

    popper._probe.cache_clear()
    yield install
    popper._probe.cache_clear()


def eventually(test):
    deadline = time.monotonic() + 60
    while not test():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def all_ended(file):
    def ended(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(ended, file.read_text().split()))


def command(table, *options):
    start = [sys.executable, "-c", "from auditor.cli import main; main()"]
    return [*start, "audit", str(table), "--protected", "race", "--engine", "popper", *map(str, options)]


@pytest.mark.parametrize("recording", RECORDED, ids=lambda r: f"{r['popper']}-{r['table']}-{r['encoding']}")
def test_recorded_answers_come_back_as_rules(stand_in, request, recording):
    code = f"program = [c for c in {recording['clauses']!r} if f'head_pred({{c[0][0]}},' in bias]"
    stand_in(code, int(recording["popper"][0]))
    frame = request.getfixturevalue(recording["table"])
    protected = "sex" if "sex" in frame else "race"
    audit = auditor.discover(
        frame, protected=protected, engine="popper", ilp_encoding=recording["encoding"], paper=True
    )
    wanted = {"marital = husband -> sex = male", "marital = wife -> sex = female"}
    assert {str(f.rule) for f in audit.findings} >= (
        wanted if "sex" in frame else {"score > 75 -> race = white"}
    )
    assert not audit.problems


def literals(text):
    calls = [call.rstrip(")").split("(") for call in text.split()]
    return [(name, [ord(letter) - ord("A") for letter in letters.split(",")]) for name, letters in calls]


def test_shared_variables_comparisons_and_clauses_that_no_rule_can_state(stand_in):
    bodies = {
        "pa(A,C) pb(A,C) px(B)": "a = column b -> race = x",
        "pa(A,C) pb(A,D) lt(D,C) px(B)": "b < column a -> race = x",
        "pa(A,C) pb(A,C) p2(C) py(B)": "a = 2 and b = 2 -> race = y",
        "pa(A,C) p1(D) lt(D,C) p4(E) lt(C,E) px(B)": "a > 1 and a < 4 -> race = x",
        "pa(A,C) p1(D) p4(E) sum(C,D,E) py(B)": "a = 3 -> race = y",
        "missing_c(A) py(B)": "c is missing -> race = y",
        "pa(A,C) pb(A,D) p4(E) sum(C,D,E) px(B)": "{a + b} = 4 -> race = x",
        "pa(A,C) pb(A,D) p1(E) sum(C,E,D) px(B)": "{b - a} = 1 -> race = x",
        "pa(A,C) pb(A,D) sum(C,D,E) p3(F) lt(F,E) py(B)": "{a + b} > 3 -> race = y",
        "pa(A,C) pb(A,D) pc(A,E) sum(C,D,E) px(B)": None,
        "pa(A,C) lt(C,D) px(B)": None,
        "pa(A,C) p1(C) pc(A,D) px(B)": None,
        "pa(A,C) pb(A,C) pc(A,C) px(B)": None,
        "px(B)": None,
    }
    stand_in(f"program = {[(('race', [0, 1]), literals(body)) for body in bodies]!r}")
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 5, (60, 3)), columns=list("abc"))
    frame = frame.assign(c=frame.c.where(frame.c > 1), race=["x", "y"] * 30)
    options = {"ilp_encoding": "paper", "operator": ["lt", "sum"], "vote": False}
    audit = auditor.discover(frame, protected="race", engine="popper", **options)
    parts = {"a = 2 -> race = y", "b = 2 -> race = y"}
    assert {str(f.rule) for f in (*audit.findings, *audit.candidates)} == set(bodies.values()) - {
        None
    } | parts
    (run,) = audit.engine_runs
    assert len(run.inexpressible) == 5
    assert "race(A,B) :- pa(A,C), pb(A,D), pc(A,E), px(B), sum(C,D,E)." in run.inexpressible


def test_finding_nothing_is_no_problem(stand_in, scores):
    stand_in("")
    audit = auditor.discover(scores, protected="race", engine="popper")
    assert (len(audit.findings), audit.problems, audit.complete) == (0, (), False)


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("raise KeyError('a secret cell')", "Popper stopped with status 1 (KeyError)"),
        ("import os; os.kill(os.getpid(), 9)", "Popper stopped with status -9"),
        ("raise SystemExit", "Popper stopped with status 0"),
    ],
)
def test_a_crash_is_a_problem_and_other_engines_still_count(stand_in, scores, code, problem):
    stand_in(code)
    audit = auditor.discover(scores, protected="race", engine=["clingo", "popper"], paper=True)
    assert [run.problem for run in audit.engine_runs] == [None, problem]
    assert audit.problems
    assert audit.findings


def test_a_timeout_keeps_the_best_so_far_kills_every_process_and_exits_3(stand_in, scores, tmp_path):
    clause = (("race", [0, 1]), literals("pscore(A,C) lt(D,C) p75(D) pwhite(B)"))
    stand_in(f"settings.print_incomplete_solution2([{clause!r}], 4, 0)" + SPAWN)
    scores.to_csv(tmp_path / "t.csv", index=False)
    options = ["--ilp-encoding", "paper", "--paper", "--task-timeout", 3, "--json", "-"]
    done = subprocess.run(command(tmp_path / "t.csv", *options), capture_output=True, text=True)
    audit = json.loads(done.stdout)
    assert (done.returncode, audit["complete"]) == (3, False)
    assert audit["findings"][0]["conditions"] == [{"column": "score", "op": ">", "value": 75}]
    eventually(lambda: all_ended(tmp_path / "pids"))
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_popper_ends_with_the_auditor(stand_in, scores, tmp_path, sent):
    stand_in(SPAWN)
    scores.to_csv(tmp_path / "t.csv", index=False)
    pids = tmp_path / "pids"
    with subprocess.Popen(
        command(tmp_path / "t.csv", "--jobs", 2),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        eventually(lambda: pids.exists() and len(pids.read_text().split()) == 4)
        parent.send_signal(sent)
        assert parent.wait(60) != 0
    eventually(lambda: all_ended(pids))
    assert not list((tmp_path / "scratch").iterdir())


def test_clingo_stops_at_the_deadline():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 40, (300, 25))).add_prefix("c")
    frame["race"] = ["x", "y", "z"] * 100
    options = {"max_columns": 4, "min_recall": 0.02, "sample_rows": 0, "timeout": 2}
    audit = auditor.discover(frame, protected="race", engine="clingo", **options)
    assert [run.problem for run in audit.engine_runs] == ["the time ran out"]
    assert audit.problems


@pytest.mark.parametrize("python", [sys.executable, "no-such-python", os.devnull])
def test_a_missing_popper_gets_one_line(stand_in, scores, tmp_path, python):
    stand_in("")
    (tmp_path / "site/popper/loop.py").unlink()
    with pytest.raises(MissingDependencyError, match="--popper-python") as caught:
        auditor.discover(scores, protected="race", engine="popper", popper_python=python)
    assert "\n" not in str(caught.value)
