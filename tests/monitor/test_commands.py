"""The gate as a CI job and its reader meet it."""

import json

import numpy as np
import pandas as pd
import pytest

import auditor

MONITOR = ("monitor", "now.csv", "--baseline", "signed.json")


@pytest.fixture
def harmed(draw):
    now = draw(1)
    return now.assign(hired=now.hired.mask((now.race == "black") & (now.index % 3 > 0), "no"), spare=now.town)


def test_a_pass_is_short(draw, files, command):
    files(draw(1))
    done = command(*MONITOR)
    assert done.status == 0
    assert done.out.splitlines()[1].startswith("The gate passed")
    assert len(done.out.splitlines()) < 15


def test_a_failure_names_its_cause_in_every_output(harmed, files, command):
    files(harmed)
    done = command(*MONITOR, "--json", "now.json", "--html", "now.html")
    saved = auditor.load("now.json")
    worst = saved.gate.worse[0]
    said = (
        f"The gate failed. The impact ratio of race = black fell from {worst.before:.2f} to {worst.after:.2f}"
    )
    assert done.status == 1
    assert done.out.splitlines()[1].startswith(said)
    assert said in saved.to_html()
    assert "New columns: spare." in done.out
    assert json.loads(saved.to_json())["gate"]["passed"] is False
    assert command("report", "now.json").status == 0


def test_one_proxy_crowds_out_no_other_cause(harmed, signed):
    result = auditor.monitor(harmed.assign(job=harmed.race + harmed.sex, code=harmed.race), signed)
    assert len(result.gate.worse) > 8
    assert "The impact ratio of race = black fell" in str(result).partition("Figures")[0]


def test_a_result_can_be_signed_in_its_turn(harmed, draw, signed):
    accepted = auditor.monitor(harmed, signed)
    gate = auditor.monitor(draw(2), accepted, dropped="spare").gate
    assert gate.passed
    assert (gate.better[0].kind, gate.better[0].group) == ("impact ratio", "black")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "--baseline"),
        (("--baseline", "absent.json"), "absent.json"),
        (("--baseline", "now.csv"), "now.csv"),
        (("--baseline", "signed.json", "--json", "signed.json"), "signed.json"),
        (("--baseline", "signed.json", "--max-leakage", "0.9"), "--no-leakage"),
    ],
)
def test_bad_input_is_no_failed_gate(draw, files, command, arguments, message):
    done = command("monitor", files(draw(1, 100)), *arguments)
    assert (done.status, message in done.err) == (2, True)


def test_the_released_gate_uses_the_signed_quartiles_and_the_same_test(draw, files, command):
    gate = (
        "audit",
        "now.csv",
        "--label",
        "hired",
        "--no-leakage",
        "--fail-on-proxy",
        "--baseline",
        "signed.json",
    )
    gate += ("--protected", "sex", "--protected", "race", "--protected", "age")
    now = draw(1)
    files(now)
    assert command(*gate).status == 0
    files(now.assign(retired=now.age > 60))
    done = command(*gate)
    assert (done.status, "retired = " in done.err) == (1, True)
    files(now.drop(columns="town"))
    done = command(*gate)
    assert (done.status, done.err.endswith("'auditor monitor' gates on: town\n")) == (0, True)


def test_a_limit_on_the_impact_ratio_needs_no_baseline(draw, files, command):
    audit = ("audit", files(draw(1)), "--protected", "race", "--no-leakage", "--min-impact-ratio")
    done = command(*audit, 0.9, "--label", "hired")
    assert (done.status, "The impact ratio of race = black" in done.out.splitlines()[1]) == (1, True)
    assert command(*audit, 0.6, "--label", "hired").status == 0
    assert command(*audit, 0.6).status == 2


def test_a_table_that_leaks_without_a_rule_fails_a_limit(files, command):
    bits = np.random.default_rng(0).integers(2, size=(1000, 3))
    table = pd.DataFrame(bits, columns=list("abc")).assign(g=bits.sum(axis=1) % 2)
    done = command("monitor", files(table), "--protected", "g", "--max-leakage", 0.8, "--json", "now.json")
    assert not auditor.load("now.json").findings.confirmed
    assert (done.status, "above the limit of 0.8" in done.out) == (1, True)


def test_a_limit_that_no_group_is_large_enough_for_fails(draw, sign):
    gate = sign(draw(1, 60), ["sex"], min_impact_ratio=0.1).gate
    assert not gate.passed
    assert "cannot be applied" in gate.uncompared[0].text


def test_the_trend_of_saved_audits(draw, harmed, signed, files, command):
    auditor.monitor(draw(2), signed).to_json("march.json")
    files(harmed)
    command(*MONITOR, "--history", "march.json", "--json", "april.json")
    trend = auditor.load("april.json").trend
    assert trend.names == ("signed", "march", "now")
    ratios = next(own.values for own in trend.series if (own.kind, own.group) == ("impact ratio", "black"))
    rates = [(own.hired == "yes").groupby(own.race).mean() for own in (draw(0), draw(2), harmed)]
    assert ratios == pytest.approx([own.black / own.white for own in rates], abs=1e-4)

    done = command("report", "signed.json", "march.json", "april.json", "--html", "-")
    assert f"race = black, april: {ratios[-1]:.2f}" in done.out


def test_audits_of_other_groups_make_no_trend(draw, sign, files, command):
    sign(draw(1), ["town"]).to_json("other.json")
    done = command("report", "other.json", "signed.json")
    assert (done.status, "no trend" in done.err) == (2, True)
