import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.runtime import Run

AUDIT = ("audit", "staff.csv", "--protected", "sex", "--no-leakage")


@pytest.fixture(autouse=True)
def folder(staff, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    staff.to_csv("staff.csv", index=False)


def test_json_alone_goes_to_standard_output(command):
    done = command(*AUDIT, "--json", "-", "--min-recall", "20%")
    saved = json.loads(done.out)
    assert (done.status, saved["format"], saved["rows"], saved["complete"]) == (0, 3, 600, True)
    assert saved["settings"]["min_recall"] == 0.2
    assert {"column": "job", "op": "=", "value": "nurse"} in [f["conditions"][0] for f in saved["findings"]]
    assert "job" in saved["remedy"]["drop"]


def test_the_summary_offers_a_report_only_if_none_was_written(command):
    assert "--html FILE" in command(*AUDIT).out
    assert "--html FILE" not in command(*AUDIT, "--html", "a.html").out


def test_a_report_from_saved_json_equals_the_direct_one(command):
    assert command(*AUDIT, "--json", "a.json", "--html", "a.html", "--csv", "a.csv").status == 0
    assert command("report", "a.json", "--html", "b.html", "--csv", "b.csv").status == 0
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("audit staff.csv --protected sx", "Did you mean 'sex'?"),
        ("audit staff.csv", "--protected"),
        ("audit nothing.csv --protected sex", "nothing.csv"),
        ("audit women.csv --protected sex", "only the value 'Female'"),
        ("audit empty.csv --protected sex", "no rows"),
        ("audit staff.csv --protected sex --min-recall 15", "write 0.15 or 15%"),
        ("audit staff.csv --protected sex --alpha nan", "--alpha"),
        ("audit staff.csv --protected sex --max-columns 0", "at least 1"),
        ("audit staff.csv --protected sex --engine aleph", "'clingo'"),
        ("audit staff.csv --protected sex --label sex", "both"),
        ("audit staff.csv --protected sex --weight job", "--weight"),
        ("audit staff.csv --protected sex --bands sex=3", "--bands"),
        ("audit staff.csv --protected age --bands age=99", "one band"),
        ("audit staff.csv --protected sex --intersect", "two protected"),
        ("audit staff.csv --protected sex --cost job=-1", "--cost"),
        ("audit staff.csv --protected sex --json staff.csv", "overwritten"),
        ("audit staff.csv --protected sex --json a --html a", "two outputs"),
        ("audit staff.csv --protected sex --html no/such/a.html", "Cannot write"),
        ("audit staff.csv --config staff.csv", "Cannot read the settings"),
        ("check staff.csv", "--rule"),
        ("check staff.csv --rule job=nurse->sex=Other", "The groups are 'Female', 'Male'"),
        ("check staff.csv --rule sex=Male->sex=Male", "both sides"),
        ("report staff.csv", "staff.csv"),
    ],
)
def test_bad_input_gets_one_line(command, staff, arguments, cause):
    staff[staff.sex == "Female"].to_csv("women.csv", index=False)
    staff[:0].to_csv("empty.csv", index=False)
    before = Path("staff.csv").read_bytes()
    done = command(*arguments.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err
    assert Path("staff.csv").read_bytes() == before


def test_an_input_is_not_overwritten_through_a_link(command):
    Path("link.json").symlink_to("staff.csv")
    assert command(*AUDIT, "--json", "link.json").status == 2


@pytest.mark.parametrize(
    ("failure", "status"), [(OSError(errno.ENOSPC, "No space left"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_leaves_the_earlier_output(command, monkeypatch, failure, status):
    def fail(_):
        raise failure

    Path("a.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", fail)
    assert command(*AUDIT, "--json", "a.json").status == status
    assert Path("a.json").read_text() == "earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["a.json", "staff.csv"]


def test_settings_from_a_file_under_those_of_flags(command):
    Path("a.toml").write_text(
        'protected = "age"\nmin-recall = "30%"\nalpha = 0.2\nleakage = false\n[bands]\nage = [30, 50]'
    )
    saved = json.loads(
        command("audit", "staff.csv", "--config", "a.toml", "--alpha", "0.01", "--json", "-").out
    )
    assert [saved["settings"][name] for name in ("min_recall", "alpha", "bands")] == [
        0.3,
        0.01,
        ["age=30,50"],
    ]
    assert (
        auditor.audit("staff.csv", **saved["settings"]).to_json()
        == auditor.audit("staff.csv", config="a.toml", alpha=0.01).to_json()
    )


def test_the_gate(command, staff):
    assert command(*AUDIT, "--fail-on-proxy", "--json", "old.json").status == 1
    assert command(*AUDIT, "--fail-on-proxy", "--ignore", "job", "--ignore", "shift").status == 0
    gate = (*AUDIT, "--fail-on-proxy", "--baseline", "old.json")
    assert command(*gate).status == 0
    assert "--min-recall" in command(*gate, "--min-recall", "0.2").err
    staff.assign(title=staff.sex.map({"Male": "Mr", "Female": "Ms"})).to_csv("staff.csv", index=False)
    done = command(*gate)
    assert (done.status, "A new proxy, title" in done.out) == (1, True)


def test_a_saved_audit_is_tested_on_new_data(command, staff):
    command(*AUDIT, "--label", "paid", "--json", "old.json")
    staff[:300].drop(columns="shift").to_csv("new.csv", index=False)
    done = command("check", "new.csv", "--audit", "old.json", "--fail-on-proxy", "--json", "-")
    assert done.status == 1
    assert {f["tp"] for f in json.loads(done.out)["findings"]} == {
        (staff[:300].job == j).sum() for j in ("nurse", "miner")
    }
    assert "Saved rules on shift were not tested" in done.err


def test_a_timeout_still_writes_an_incomplete_audit(command):
    done = command(*AUDIT, "--timeout", "0", "--json", "a.json", "--html", "a.html")
    saved = auditor.load("a.json")
    assert (done.status, saved.complete, saved.search.finished) == (3, False, 0)


@pytest.mark.slow
def test_a_search_cut_short_has_every_finding_of_the_sets_it_names(monkeypatch):
    rng = np.random.default_rng(0)
    member = rng.random(2000) < 0.5
    frame = pd.DataFrame(rng.normal(size=(2000, 40)) + member[:, None] / 2).add_prefix("c").assign(s=member)
    whole = auditor.discover(frame, "s", plain=True, min_precision=0.74, min_recall=0.3)
    late = []

    def progress(step, done, total):
        late.extend([True] * (step == "Rules on 2 columns" and done > total / 2))

    monkeypatch.setattr(Run, "expired", property(lambda _: bool(late)))
    part = auditor.discover(
        frame, "s", plain=True, min_precision=0.74, min_recall=0.3, jobs=1, progress=progress
    )
    assert not part.complete
    assert 40 < part.search.finished < part.search.column_sets == 820
    named = set(part.search.finished_description.replace(",", " ").split())
    expected = {f.rule for f in whole.findings if named & set(f.columns)}
    assert expected
    assert expected <= {f.rule for f in part.findings} <= {f.rule for f in whole.findings}


@pytest.mark.slow
def test_too_many_rules_or_groups_are_refused():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 300))).add_prefix("c")
    with pytest.raises(auditor.InputError, match="Lower --max-columns"):
        auditor.discover(frame.assign(s=frame.c0 > 0), "s", max_columns=3, plain=True)
    wide = pd.DataFrame(np.tile(frame[:20], 4)).assign(s=[0, 1] * 10)
    with pytest.raises(auditor.InputError, match="Use --plain"):
        auditor.discover(wide, "s")
    with pytest.raises(auditor.InputError, match="600 groups; the limit is 500"):
        auditor.discover(pd.DataFrame({"x": range(1200), "s": [f"g{n // 2}" for n in range(1200)]}), "s")


def test_help_loads_nothing_heavy():
    code = "import sys, auditor.cli; print(*{'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "\n"
    )


@pytest.mark.parametrize(
    "arguments", ["~/staff.csv --csv ~/staff.csv", "staff.csv --baseline ~/a.json --json ~/a.json"]
)
def test_an_input_under_the_home_folder_is_not_overwritten(command, monkeypatch, tmp_path, arguments):
    monkeypatch.setenv("HOME", str(tmp_path))
    command(*AUDIT, "--json", "a.json")
    done = command("audit", *arguments.split(), "--protected", "sex", "--fail-on-proxy")
    assert (done.status, "overwritten" in done.err) == (2, True)


def test_a_retest_reads_the_table_as_the_audit_did(staff):
    frame = staff.assign(age=staff.age.mask(staff.job == "nurse", -999))
    options = {"missing": ["-999", "town=east"], "categorical": "town", "ignore": "job", "label": "paid"}
    earlier = auditor.discover(frame, "sex", plain=True, **options)
    figures = {str(f.rule): (f.tp, f.p_value) for f in earlier.findings}
    assert "age is missing -> sex = Female" in figures
    assert {str(f.rule): (f.tp, f.p_value) for f in auditor.check(frame, audit=earlier).findings} == figures
    assert auditor.check(frame[["age", "sex"]], audit=earlier).findings.confirmed


def test_a_timeout_while_reading_still_writes_an_audit_that_says_so(command):
    done = command(*AUDIT, "--chunk-rows", "50", "--timeout", "0", "--json", "a.json", "--html", "a.html")
    assert (done.status, auditor.load("a.json").complete) == (3, False)
    assert "The table was not read" in done.out
    assert "The table was not read" in Path("a.html").read_text()
