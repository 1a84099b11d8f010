"""An audit of format 1 keeps its verdicts, and is signed again before anything is gated on it."""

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


@pytest.mark.parametrize("gate", [["monitor"], ["audit", "--protected", "race", "--fail-on-proxy"]])
def test_a_gate_refuses_it_and_gives_the_command_that_signs_again(command, tmp_path, gate):
    signed_table().to_csv(tmp_path / "t.csv", index=False)
    done = command(gate[0], tmp_path / "t.csv", *gate[1:], "--baseline", BASELINE)
    assert done.status == 2
    again = done.err.partition("again: ")[2]
    assert "race" in again
    assert "signed.json" in again
    assert "gain" not in again


def test_its_rules_are_still_counted_on_new_rows():
    baseline = auditor.load(BASELINE)
    assert [f.tp for f in auditor.check(signed_table(), audit=baseline).findings] == [
        f.tp for f in baseline.findings
    ]


def test_an_accepted_giveaway_does_not_accept_a_broad_rule_on_its_column():
    table = signed_table()
    grown = auditor.discover(table.assign(club=table.race == "small"), "race")
    assert ("club",) in {
        f.columns for f in grown.new_since(auditor.discover(table, "race")).filter(group="small")
    }
