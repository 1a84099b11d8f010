import html
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

pytest.importorskip("torch")

import auditor

QUICK = ["--seeds", "1", "--steps", "100", "--anneal-steps", "30", "--jobs", "1"]


@pytest.fixture
def run(command, tmp_path, monkeypatch, people):
    monkeypatch.chdir(tmp_path)
    people.to_csv("people.csv", index=False)

    def quickly(line, *more):
        done = command(*line.split(), *more, *QUICK)
        return done.status, " ".join(done.out.split()), done.err

    return quickly


TRAIN = "train people.csv --protected sex --label hired --no-leakage"


def test_the_whole_chain_runs_from_clingo_to_the_report(run, tmp_path, people):
    status, out, _ = run(
        f"{TRAIN} --engine clingo --runs 1 --json a.json --html a.html",
        "--max-columns=1",
        "--save-models=m",
        "--full",
    )
    assert status == 0
    audit = auditor.load("a.json")
    training = audit.training
    assert audit.engine_runs
    assert training.proxy.rules[0].found_by == ("clingo",)
    assert training.proxy.rules[0].columns == ("club",)
    assert "Z disagrees with the label" in [environment.name for environment in training.environments]
    page = (tmp_path / "a.html").read_text()
    for shown in (out, page):
        assert training.leaning.sentence in shown
        assert "on your own test rows" in shown
        assert f"{training.result('irm', 'natural').auc.mean:.3f}" in shown
        assert "reweighted ERM weights the rows so that" in shown
    assert auditor.load_model("m/irm.safetensors").score(people, people.hired) > 0.7


def test_an_audit_that_was_saved_without_auc_shows_none():
    audit = auditor.load(Path(__file__).parents[1] / "stored" / "format-1" / "audit.json")
    assert audit.training.result("irm", "natural").auc is None
    page = audit.to_html()
    assert "<title>Training audit" in page
    assert ">Accuracy</th>" in page
    assert "Figures are in percent" in page


def test_a_partition_by_which_rules_fire_is_reported_in_its_own_terms(train, people, tmp_path):
    saved = json.loads(train(people, seeds=1, split_by="site").to_json())
    del saved["training"]["irm"]
    (tmp_path / "old.json").write_text(json.dumps(saved))
    page = auditor.load(tmp_path / "old.json").to_html()
    assert "the most even errors" in page
    assert "Here it is opposite" not in page


def test_every_output_names_the_stress_test_and_the_oracle_and_the_page_no_rare_value(run, tmp_path, people):
    rare = people.assign(site=people.site.mask(people.index < 9, "Hiddenville"))
    rare.to_csv("people.csv", index=False)
    _, out, _ = run(
        f"{TRAIN} --environments shift --search 1 --search-steps 300 --selection oracle",
        *("--json=a.json", "--html=a.html", "--proxy"),
        "site in {north, Hiddenville} -> sex = Male",
    )
    page = (tmp_path / "a.html").read_text()
    for shown in (out, page, (tmp_path / "a.json").read_text()):
        assert "constructed stress test" in shown
        assert "Oracle selection" in shown
    assert "Hiddenville" not in page


def test_a_streamed_table_trains_on_a_sample_and_says_so(run):
    status, out, _ = run(f"{TRAIN} --chunk-rows 1000 --max-rows 2000 --json - --fail-on-proxy")
    saved = json.loads(out)
    assert (status, saved["rows"], saved["training"]["test_rows"]) == (1, 3000, 400)
    assert "sample of 2,000 of the 3,000 rows" in saved["training"]["notes"][0]


def test_a_deadline_leaves_the_audit_and_exits_with_3(run, command):
    done = command(*TRAIN.split(), "--steps", 10**8, "--timeout", 3, "--json", "a.json")
    audit = auditor.load("a.json")
    assert (done.status, audit.training) == (3, None)
    assert audit.findings
    assert "before any model was trained" in audit.problems[-1]


def test_a_model_folder_that_cannot_be_made_is_refused_at_once(run):
    status, _, err = run(f"{TRAIN} --save-models people.csv")
    assert status == 2
    assert err.startswith("Error: Cannot make the folder")


def test_the_toxicity_experiment_reports_each_identity_and_quotes_no_comment(
    run, comments, vectors, tmp_path
):
    comments.to_csv("civil.csv", index=False)
    status, out, err = run("toxicity civil.csv --out results --embedding", vectors)
    assert status == 0
    assert "LGBTQ is left out. Too few rows in a cell" in err
    written = sorted((tmp_path / "results").iterdir())
    assert [path.name for path in written] == ["Black.html", "Black.json", "Muslim.html", "Muslim.json"]
    audit = auditor.load("results/Muslim.json")
    assert (audit.source.name, audit.training.proxy.group) == ("civil.csv", "Muslim")
    assert audit.training.winner.sentence in out
    assert not any("sour " in text or "sweet " in text for text in (out, *(p.read_text() for p in written)))


def test_the_repeat_command_of_a_toxicity_report_gives_the_same_result(
    run, command, comments, vectors, tmp_path
):
    comments = comments.rename(columns={"comment_text": "body", "toxicity": "abuse"}).drop(columns="muslim")
    comments.to_csv("civil.csv", index=False, sep=";")
    shutil.copy(vectors, "words.vec")
    run("toxicity civil.csv --out first --embedding words.vec --text body --label abuse --separator ;")
    (shown,) = re.findall(
        "<code>(auditor .*?civil.csv.*?)</code>", (tmp_path / "first/Black.html").read_text()
    )
    assert command(*shlex.split(html.unescape(shown))[1:], "--out", "second", "--jobs", 1).status == 0
    assert auditor.load("second/Black.json") == auditor.load("first/Black.json")


def test_a_model_that_knows_only_the_proxy_is_not_advised(command, staff, tmp_path):
    staff.sample(3000, replace=True, random_state=0)[["shift", "sex", "paid"]].assign(
        floor=[1, 2, 3] * 1000
    ).to_csv(tmp_path / "t.csv", index=False)
    roles = ["--protected", "sex", "--label", "paid", "--no-id", "--no-leakage", "--seeds", "1"]
    text = " ".join(command("train", tmp_path / "t.csv", *roles).out.split())
    assert "Justify the proxy, or find other columns" in text and "Keep ordinary training" not in text
