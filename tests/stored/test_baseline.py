"""A baseline of format 1 gates by its own thresholds and kinds of rule."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auditor

BASELINE = Path(__file__).parent / "format-1" / "baseline.json"


def signed_table():
    """What the baseline audited. Format 1 found rules for the majority alone."""
    row = np.arange(10_000)
    small, tenth = row < 400, row % 10
    return pd.DataFrame(
        {
            "long_hours": np.where(small, tenth < 3, tenth < 6),
            "district": np.where(small, row // 10 % 10 < 4, row // 10 % 10 < 1),
            "club": small & (row % 11 == 0),
            "race": np.where(small, "small", "large"),
        }
    )


def test_it_keeps_its_own_verdicts():
    saved, baseline = json.loads(BASELINE.read_text()), auditor.load(BASELINE)
    assert (saved["format"], baseline.format, baseline.judged_by) == (1, 3, "gain")
    assert [f.verdict for f in baseline.findings] == [f["verdict"] for f in saved["findings"]]
    assert (baseline.findings[0].verdict, baseline.findings[0].strength) == ("proxy", 1.5)


def test_the_signed_table_still_passes(command, tmp_path):
    signed_table().to_csv(tmp_path / "t.csv", index=False)
    options = ("audit", tmp_path / "t.csv", "--protected", "race", "--no-leakage", "--fail-on-proxy")
    assert command(*options).status == 1
    assert command(*options, "--baseline", BASELINE).status == 0


def test_what_format_1_would_have_confirmed_is_new():
    table = signed_table()
    audit = auditor.discover(table.assign(copy=table.race == "small"), "race")
    assert {column for f in audit.findings.confirmed for column in f.columns} == {"copy", "district", "club"}
    assert {f.columns for f in audit.new_since(auditor.load(BASELINE))} == {("copy",)}


def test_other_thresholds_must_still_match():
    with pytest.raises(auditor.InputError, match="--min-recall"):
        auditor.discover(signed_table(), "race", min_recall=0.3).new_since(auditor.load(BASELINE))


def test_an_accepted_giveaway_does_not_accept_a_broad_rule_on_its_column():
    table = signed_table()
    grown = auditor.discover(table.assign(club=table.race == "small"), "race")
    assert ("club",) in {
        f.columns for f in grown.new_since(auditor.discover(table, "race")).filter(group="small")
    }


def test_monitor_passes_the_signed_table_and_says_what_the_baseline_lacks():
    gate = auditor.monitor(signed_table(), BASELINE).gate
    assert gate.passed
    assert [one.kind for one in gate.same if one.signed] == ["signed proxy"] * len(
        auditor.load(BASELINE).findings.confirmed
    )
    assert "format 1" in gate.uncompared[0].text


def test_monitor_fails_on_a_signed_proxy_that_grew_and_on_a_new_column():
    table = signed_table()
    gate = auditor.monitor(table.assign(long_hours=table.race == "large", guild=table.club), BASELINE).gate
    assert {(one.kind, one.columns) for one in gate.worse} >= {
        ("signed proxy", ("long_hours",)),
        ("new proxy", ("guild",)),
    }
