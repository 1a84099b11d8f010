"""Real audits through every output."""

import csv
import io
import json
import shlex
from html import escape
from importlib.resources import files

import jsonschema
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import auditor
from auditor.cli import app
from auditor.record.saved import from_json
from auditor.report.repeat import invocation

GERMAN = str(files("auditor.datasets") / "german.csv.gz")


@pytest.fixture(scope="module")
def people():
    """A job, a town and a group of nine rows each, all in findings, and a rule on an infinite number."""
    draw = np.random.default_rng(0)
    race = np.array(["Major"] * 371 + ["Minor"] * 20 + ["Plugh"] * 9)
    job = draw.choice(["clerk", "nurse"], 400).astype(object)
    job[371:380] = "Xyzzy"
    town = np.where(race == "Plugh", "Frobozz", draw.choice(["Ayr", "Bath"], 400))
    ratio = np.where((race == "Minor") & (job != "Xyzzy"), np.inf, draw.integers(0, 9, 400))
    return pd.DataFrame(
        {"job": job, "town": town, "ratio": ratio, "race": race, "hired": draw.integers(0, 2, 400)}
    )


@pytest.mark.parametrize(
    "run",
    [
        lambda _: auditor.audit(GERMAN, protected="sex", label="credit_risk", sweep=True, max_columns=1),
        lambda _: auditor.audit(GERMAN, protected="sex", timeout=0),
        lambda _: auditor.discover(
            GERMAN, protected=["sex", "age"], bands={"age": 30}, intersect=True, weight="dependants"
        ),
        lambda frame: auditor.audit(
            frame, protected="race", label="hired", engine=["complete", "clingo"], leakage=False
        ),
        lambda frame: auditor.check(frame, ["job = clerk -> race = Minor", "ratio = inf -> race = Minor"]),
    ],
    ids=["audit", "timeout", "bands", "clingo", "check"],
)
def test_real_audits_validate_and_render_the_same_from_json(run, people, tmp_path, make):
    audit = run(people)
    text = audit.to_json(tmp_path / "audit.json")
    jsonschema.validate(
        json.loads(text), json.loads(files("auditor.report").joinpath("audit.schema.json").read_text())
    )
    loaded = auditor.load(tmp_path / "audit.json")
    assert loaded.to_html() == audit.to_html()
    assert loaded.to_csv() == audit.to_csv()
    assert make.printed(loaded) == make.printed(audit)


def test_a_real_audit_shows_no_rare_value_in_html(people):
    audit = auditor.audit(people, protected="race", label="hired", engine=["complete", "clingo"])
    assert "Xyzzy" in audit.to_csv()
    assert "Plugh" in audit.to_json()
    for secret in ("Xyzzy", "Frobozz", "Plugh"):
        assert secret not in audit.to_html() + audit._repr_html_()
    assert "A rule on job is withheld, as it may describe under 10 people." in audit.to_html()


def test_hostile_cells_and_names_stay_text_from_the_file_to_every_output(tmp_path):
    words = ["<script>", "</svg>", "{{7*7}}", "$x^2$", "[red]", "\x1b[31m", "=cmd()"]
    frame = pd.DataFrame({word: [word * 2] * 60 + ["other"] * 60 for word in words})
    frame.assign(sex=["=cmd()</svg>"] * 60 + ["[red]$x^2$"] * 60).to_csv(tmp_path / "t.csv", index=False)
    audit = auditor.audit(tmp_path / "t.csv", protected="sex")
    page, said, sheet = audit.to_html(), str(audit), audit.to_csv()
    assert (page.count("<script>"), page.count("</svg>")) == (1, page.count("<svg"))
    for word in (word.replace("\x1b", r"\x1b") for word in words):
        assert f">{escape(word)}</th>" in page
        assert word in said
    assert "\x1b" not in page + said + sheet
    assert not [cell for row in csv.reader(io.StringIO(sheet)) for cell in row if cell.startswith("=")]


def test_the_stated_command_repeats_the_audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "german.csv.gz").write_bytes((files("auditor.datasets") / "german.csv.gz").read_bytes())
    options = {
        "leakage": False,
        "min_recall": 0.2,
        "keep": "age",
        "ignore": ["housing", "purpose"],
        "seed": 3,
    }
    audit = auditor.audit("german.csv.gz", protected="sex", **options)
    result = CliRunner().invoke(app, [*shlex.split(invocation(audit))[1:], "--json", "-"])
    assert from_json(result.stdout, "output") == from_json(audit.to_json(), "direct")
