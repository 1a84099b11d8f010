import json
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest

from auditor.errors import InputError
from auditor.record.saved import from_json, to_json
from auditor.report.html import notebook_html, to_html
from auditor.report.spreadsheet import to_csv

PUBLISHED = json.loads(files("auditor.report").joinpath("audit.schema.json").read_text())


def test_the_published_schema_is_current():
    current = subprocess.check_output([sys.executable, Path(__file__).parents[2] / "tools" / "schema.py"])
    command = "python tools/schema.py > auditor/report/audit.schema.json"
    assert json.loads(current) == PUBLISHED, f"Regenerate it: {command}"
    jsonschema.Draft202012Validator.check_schema(PUBLISHED)


def test_the_schema_admits_a_null_verdict_and_no_invented_one(make):
    data = json.loads(
        to_json(make.record(make.finding("a = b -> sex = Male", verdict=None), command="check"))
    )
    jsonschema.validate(data, PUBLISHED)
    data["findings"][0]["verdict"] = "fair"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, PUBLISHED)


def test_every_output_is_the_same_from_saved_json(make):
    audit = make.everything("Zoë \x9b\U0001f600")
    text = to_json(audit)
    assert text.isascii()
    jsonschema.validate(json.loads(text), PUBLISHED)
    loaded = from_json(text.encode(), "audit.json")
    assert loaded == audit
    for render in (to_json, to_csv, to_html, notebook_html, make.printed):
        assert render(loaded) == render(audit)


@pytest.mark.parametrize(
    "rule",
    [
        "x < Infinity -> sex = Male",
        "x > 9007199254740993 -> sex = 2",
        'x = "02134" and y is missing -> sex = 1.5',
        "x in {1, 2.5} -> age >= 40 and sex = Male",
        "x < column y -> sex = Male",
    ],
)
def test_awkward_rules_come_back_from_strict_json(make, rule):
    audit = make.record(make.finding(rule))
    json.loads(to_json(audit), parse_constant=pytest.fail)
    assert from_json(to_json(audit), "a.json").findings[0].rule == audit.findings[0].rule


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        (b"\x1f\x8b\x08\xff", "not valid JSON"),
        ("a,b\n1,2", "not valid JSON"),
        ("[1]", "no format number"),
        ('{"format": "1"}', "no format number"),
        ('{"format": 1}', "command: Field required"),
        ('{"format": 2, "columns": [7]}', "not a valid audit of format 2"),
        ('{"format": 4, "findings": "changed"}', "format 4, which is newer .* Upgrade"),
    ],
)
def test_what_is_no_audit_gets_one_line(text, message):
    with pytest.raises(InputError, match=rf"^old\.json .*{message}") as caught:
        from_json(text, "old.json")
    assert "\n" not in str(caught.value)
