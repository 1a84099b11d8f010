import json
import re
import subprocess
import sys

import clingo
import pandas as pd
import pytest

import auditor
from auditor.errors import InputError


def run(*arguments):
    start = [sys.executable, "-c", "from auditor.cli import main; main()"]
    return subprocess.run([*start, *map(str, arguments)], capture_output=True, text=True)


def lines(task, name):
    return task.files[name].splitlines()


def test_the_papers_encoding(couples, scores):
    (task,) = auditor.encode(couples, protected="sex", ilp_encoding="paper")
    assert {"pmarital(0,husband).", "phusband(husband).", "pmale(male)."} <= set(lines(task, "bk.pl"))
    assert lines(task, "exs.pl")[:2] == ["pos(sex(0,male)).", "pos(sex(1,female))."]
    assert "neg(" not in task.files["exs.pl"]
    assert {"head_pred(sex,2).", "max_vars(5)."} <= set(lines(task, "bias.pl"))
    (task,) = auditor.encode(scores, protected="race", ilp_encoding="paper", operator=["lt", "sum"])
    facts = lines(task, "bk.pl")
    assert {"lt(75,80).", "sum(60,65,125)."} <= set(facts)
    assert sum(fact.startswith("lt(") for fact in facts) == 8 * 7 // 2


def test_a_negative_costs_what_the_strength_demands():
    frame = pd.DataFrame({"a": range(200), "sex": ["f", "m"] * 100})
    task = auditor.encode(frame, protected="sex", min_strength=4)[0]
    assert (task.files["exs.pl"].count("pos("), task.files["exs.pl"].count("neg(")) == (100, 400)


@pytest.mark.parametrize("encoding", ["groups", "paper"])
def test_names_are_plain_distinct_and_translate_back(awkward, encoding):
    frame = awkward.assign(
        **dict.fromkeys(["Marital Status", "marital-status", "os", "年齢"], awkward.length)
    )
    task = auditor.encode(frame, protected="is", ilp_encoding=encoding, min_recall=0.01)[0]
    facts = [line for line in lines(task, "bk.pl") if not line.startswith("non_functional(")]
    assert all(re.fullmatch(r"[a-z]\w*\([a-z0-9_,]+\)\.", fact, re.ASCII) for fact in facts)
    control = clingo.Control()
    control.add("".join(facts))
    control.ground([("base", [])])
    assert len(control.symbolic_atoms) == len(facts)
    names = json.loads(task.files["names.json"])
    columns = {meaning: name for name, meaning in names["predicates"].items() if meaning.startswith("column")}
    assert len(columns) == 6
    assert columns['column "Marital Status"'].endswith("marital_status")
    assert not {"length", "number", "is", "pos"} & names["predicates"].keys()
    assert len(names["constants"]) == frame.length.nunique() + frame.number.nunique()
    assert {"A-B", '"a b"', '"02134"', "-1.5", "4294967297"} <= set(names["constants"].values())


def test_grounding_that_would_fill_the_memory_is_refused():
    frame = pd.DataFrame({"a": [at / 7 for at in range(1500)], "sex": ["f", "m"] * 750})
    with pytest.raises(InputError, match="--sample-rows"):
        auditor.encode(frame, protected="sex", ilp_encoding="paper")


def test_the_command_writes_a_folder_a_task_and_reports_the_vote(couples, tmp_path):
    couples.drop(columns="country").to_csv(tmp_path / "t.csv", index=False)
    done = run("encode", tmp_path / "t.csv", "--protected", "sex", "--out", tmp_path / "new/tasks")
    assert "8 rows sampled, 4 merged by the vote, 2 dropped on a tie" in done.stdout
    written = {str(path.relative_to(tmp_path / "new/tasks")) for path in tmp_path.rglob("*.pl")}
    assert written == {f"sex_{g}/{name}.pl" for g in ("female", "male") for name in ("bias", "bk", "exs")}


def test_an_input_is_never_overwritten(couples, tmp_path):
    couples.to_csv(tmp_path / "bk.pl", index=False)
    with pytest.raises(InputError, match="overwritten"):
        auditor.encode(tmp_path / "bk.pl", protected="sex", ilp_encoding="paper", out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["bk.pl"]


def test_doctor_says_how_to_get_what_is_missing(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise OSError('libfoo.so is gone')")
    (tmp_path / "sentence_transformers.py").write_text("import sentence_transformers.x")
    (tmp_path / "distributed.py").write_text("__version__ = '1.2'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = run("doctor", "--popper-python", "no-such-python")
    assert done.returncode == 0
    assert f"works    clingo (--engine clingo): {clingo.__version__}" in done.stdout
    assert re.search(r"missing  Popper.*logic-and-learning-lab/Popper", done.stdout)
    assert "(OSError: libfoo.so is gone). Run: pip install 'proxy-auditor[train]'" in done.stdout
    assert "works    Dask (--scheduler): 1.2" in done.stdout
