"""Decisions justify what their authors saw, and no more."""

import hashlib
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auditor

SIGNED = 'decided = "{}"\nwhy = "It sets the pay."\nby = "A. Reviewer"\non = 2026-01-31\n'
BLANK = 'decided = ""\nwhy = ""\nby = ""\non = ""\n'
KEEP, DROP = SIGNED.format("keep"), SIGNED.format("drop")
JOB = '[[decision]]\ncolumn = "job"\n'
GATE = (
    "--protected",
    "sex",
    "--protected",
    "race",
    "--no-leakage",
    "--fail-on-proxy",
    "--decisions",
    "d.toml",
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")


def people(seed=0, nurses=0.4, drivers=0.05, rows=3000):
    """``job`` reveals women, and with more ``drivers`` black people too. ``shift`` reveals women less."""
    rng = np.random.default_rng(seed)
    female, race = rng.random(rows) < 0.4, rng.choice(["white", "black", "asian"], rows, p=[0.7, 0.2, 0.1])
    lot = rng.random(rows)
    jobs = [lot < np.where(female, nurses, 0.04), lot > 1 - np.where(race == "black", drivers, 0.05)]
    return pd.DataFrame(
        {
            "shift": np.where(lot < np.where(female, 0.25, 0.03), "early", "late"),
            "job": np.select(jobs, ["nurse", "driver"], "clerk"),
            "sex": np.where(female, "F", "M"),
            "race": race,
        }
    )


def audit(table, text=None, protected=("sex", "race"), **options):
    if text is not None:
        Path("d.toml").write_text(text, encoding="utf-8")
        options["decisions"] = "d.toml"
    options = {"leakage": False, "fail_on_proxy": True, "max_columns": 1, **options}
    return auditor.audit(table, list(protected), **options)


def rulings(result):
    return {(*result.findings[one.finding].columns, one.ruling) for one in result.decisions.open}


@pytest.fixture(scope="module")
def first():
    return audit(people())


@pytest.fixture(scope="module")
def kept(first):
    return first.to_decisions().replace(BLANK, KEEP)


def test_the_starter_lists_the_worst_first_and_justifies_nothing(first):
    assert [entry["column"] for entry in tomllib.loads(first.to_decisions())["decision"]] == ["job", "shift"]
    result = audit(people(), first.to_decisions())
    assert rulings(result) == {("job", "undecided"), ("shift", "undecided")}
    assert result.gate.failed


def test_from_the_starter_to_a_signed_page(command):
    people().to_csv("t.csv", index=False)
    start = ("audit", "t.csv", *GATE[:5], "--write-decisions", "d.toml")
    assert command(*start).status == 0
    Path("d.toml").write_text(half := Path("d.toml").read_text().replace(BLANK, KEEP, 1))
    again = command(*start)
    assert (again.status, "exists" in again.err, Path("d.toml").read_text()) == (2, True, half)
    done = command("audit", "t.csv", *GATE)
    assert done.status == 1 and "No decision: shift, for sex = F." in done.out

    Path("d.toml").write_text(half.replace(BLANK, SIGNED.format("Watch")))
    done = command("audit", "t.csv", *GATE, "--json", "signed.json")
    assert done.status == 0 and "every confirmed finding is justified" in done.out
    assert command("report", "signed.json", "--html", "r.html").status == 0
    assert "Keep job: &#34;It sets the pay.&#34; (A. Reviewer, 2026-01-31)" in Path("r.html").read_text()

    people(1).to_csv("u.csv", index=False)
    assert command("check", "u.csv", "--audit", "signed.json", *GATE[5:]).status == 0
    assert command("monitor", "u.csv", "--baseline", "signed.json", *GATE[6:], "--html", "r.html").status == 0
    signing = Path("r.html").read_text().partition('id="sign-off"')[2]
    for name in ("u.csv", "signed.json", "d.toml"):
        assert hashlib.sha256(Path(name).read_bytes()).hexdigest() in signing
    assert "The gate passed" in signing
    assert command("audit", "t.csv", *GATE, "--json", "d.toml").status == 2


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, set()),
        ({"rows": 30_000}, set()),
        ({"nurses": 0.3}, set()),
        ({"nurses": 0.55}, {("job", "stronger")}),
        ({"drivers": 0.3}, {("job", "another group")}),
    ],
)
def test_a_decision_lapses_beyond_sampling_only(kept, change, expected):
    result = audit(people(1, **change), kept)
    assert (rulings(result), result.gate.passed) == (expected, not expected)
    blank = [entry["column"] for entry in tomllib.loads(result.to_decisions())["decision"] if not entry["by"]]
    assert blank == [column for column, _ in expected]


def test_without_figures_a_decision_reaches_as_far_as_the_signed_audit(first):
    text = f"{JOB}{KEEP}{JOB.replace('job', 'SHIFT')}{KEEP}"
    result = audit(people(), text)
    assert rulings(result) == {("job", "no figures"), ("shift", "no figures")}
    for nurses, passed in ((0.4, True), (0.6, False)):
        checked = auditor.check(people(1, nurses), audit=first, fail_on_proxy=True, decisions="d.toml")
        assert checked.gate.passed == passed
    assert audit(people(), result.to_decisions()).gate.passed


def test_figures_can_be_written_by_hand():
    text = f'{JOB}{KEEP}seen = [{{ group = "Sex = f", members = 0.4, others = 0.04 }}]'
    assert audit(people(), text, ignore="shift").gate.passed
    assert rulings(audit(people(nurses=0.55), text, ignore="shift")) == {("job", "stronger")}


def test_a_decision_on_a_finding_covers_its_group_alone():
    text = f'[[decision]]\nfinding = "job = nurse -> sex = F"\n{KEEP}'
    text = audit(people(), text, ignore="shift").to_decisions()
    result = audit(people(1, drivers=0.3), text, ignore="shift")
    found = {result.findings[one.finding].group: one.ruling for one in result.decisions.standings}
    assert found == {"F": "justified", "black": "undecided"}


def test_a_rule_on_two_columns_needs_both():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 3000)) < 0.5
    table = pd.DataFrame({"a": a, "b": b, "sex": np.where((a == b) ^ (rng.random(3000) < 0.1), "F", "M")})
    options = {"protected": ["sex"], "max_columns": 2}
    half = audit(table, **options).to_decisions().replace(BLANK, KEEP, 1)
    assert rulings(audit(table, half, **options)) == {("a", "b", "undecided")}
    assert audit(table, half.replace(BLANK, KEEP), **options).gate.passed


def test_quartiles_that_are_cut_afresh_are_the_same_groups(draw):
    text = audit(draw(0), protected=["age"]).to_decisions().replace(BLANK, KEEP)
    result = audit(draw(1), text, protected=["age"])
    assert result.gate.passed and result.gate.justified


def test_a_drop_is_open_until_the_column_is_gone(first, kept):
    text = kept.replace(KEEP, DROP, 1)
    assert rulings(audit(people(), text)) == {("job", "not dropped")}
    assert auditor.monitor(people(1), first, decisions="d.toml").gate.failed
    without = people(1).drop(columns="job")
    assert audit(without, text).gate.passed
    assert auditor.monitor(without, first, decisions="d.toml").gate.passed
    assert auditor.monitor(without, first).gate.failed


def test_the_monitor_passes_only_a_change_that_was_decided_on(first, kept):
    Path("d.toml").write_text(kept)
    failed = auditor.monitor(people(1, 0.55, 0.3), first, decisions="d.toml")
    assert failed.gate.worse == auditor.monitor(people(1, 0.55, 0.3), first).gate.worse != ()
    Path("d.toml").write_text(failed.to_decisions().replace(BLANK, KEEP))
    assert auditor.monitor(people(2, 0.55, 0.3), first, decisions="d.toml").gate.passed
    assert auditor.monitor(people(2, 0.68, 0.3), first, decisions="d.toml").gate.failed


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("column = ", "Cannot read the decisions"),
        (f'[decision]\ncolumn = "job"\n{KEEP}', r"\[\[decision\]\]"),
        (f"[[decision]]\n{KEEP}", "either one column"),
        (f'{JOB}finding = "job = nurse -> sex = F"\n{KEEP}', "either one column"),
        (
            f'{JOB}decided = "keep"\nwhy = " "',
            r"decision 1 \('job'\): It is unfinished. Fill in: why, by, on",
        ),
        (JOB + SIGNED.format("maybe"), "'keep', 'drop' or 'watch'"),
        (JOB + KEEP.replace("2026-01-31", '"last week"'), "Write the day"),
        (JOB + KEEP.replace("why", "reason"), "'reason' is none of the keys"),
        (f"{JOB}{KEEP}{JOB.replace('job', 'Job')}{DROP}", "Decision 1 is about the same"),
        (f'{JOB}{DROP}[[decision]]\nfinding = "job = nurse -> sex = F"\n{KEEP}', "contradicts decision 1"),
        (f'[[decision]]\nfinding = "3"\n{KEEP}', "decision 1"),
        (f'{JOB}{KEEP}seen = [{{ group = "sex = F", members = 40, others = 4 }}]', "seen.members"),
        (f'{JOB}{KEEP}seen = [{{ group = "F", members = 0.4, others = 0.04 }}]', "decision 1"),
    ],
)
def test_a_bad_entry_is_refused_before_the_table_is_read(text, said):
    with pytest.raises(auditor.InputError, match=said):
        audit("no-such-table.csv", text)


def test_users_text_stays_text():
    name = 'j"ob\\ \x7f\N{GRINNING FACE}\n[[decision]]'
    table = people().rename(columns={"job": name}).replace({"F": 'F" \\ #'}).drop(columns="shift")
    why = "<script>alert(1)</script> [red]\\u001b[31m"
    text = audit(table).to_decisions().replace(BLANK, KEEP.replace("It sets the pay.", why))
    result = audit(table, text)
    assert result.gate.passed and audit(table, result.to_decisions()).gate.passed
    assert "<script>alert" not in result.to_html() and "&lt;script&gt;alert" in result.to_html()
    assert r"[red]\x1b[31m" in result.to_text()


def test_a_decision_brings_no_small_group_and_no_rare_value_onto_the_page():
    table = people()
    table.loc[:4, "race"] = "Xyzzy"
    table.loc[10:13, "job"] = "frobozz"
    why = KEEP.replace("It sets the pay.", "Few XYZZY people are a Frobozz.")
    text = f'{JOB}{why}[[decision]]\nfinding = "job = frobozz -> race = Xyzzy"\n{why}'
    result = audit(table, text)
    for shown in (result.to_html(), result._repr_html_()):
        assert "xyzzy" not in shown.lower() and "frobozz" not in shown.lower()
    assert "Few [withheld] people are a [withheld]." in result.to_html()


def test_a_model_is_gated_and_signed(staff, command):
    import joblib
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    encoder = make_column_transformer((OneHotEncoder(), ["job", "shift"]))
    joblib.dump(make_pipeline(encoder, LogisticRegression()).fit(staff[["job", "shift"]], staff["paid"]), "m")
    staff.to_csv("t.csv", index=False)
    line = "model t.csv --protected sex --label paid --positive yes --estimator m --no-alternatives"
    done = command(*line.split(), "--fail-on-proxy", "--write-decisions", "d.toml")
    assert done.status == 1 and "The gate failed" in done.out
    Path("d.toml").write_text(Path("d.toml").read_text().replace(BLANK, KEEP))
    done = command(*line.split(), *GATE[5:], "--html", "r.html")
    assert done.status == 0 and "What is still open?" in done.out
    assert hashlib.sha256(Path("m").read_bytes()).hexdigest() in Path("r.html").read_text()
