"""The gate as a CI job and its reader meet it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.api.monitoring import named
from auditor.gate.trend import trend_of
from auditor.report.build import build_view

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
    assert (done.status, "A new proxy, retired" in done.out) == (1, True)
    files(now.drop(columns="town"))
    done = command(*gate)
    assert (done.status, "Columns that are gone: town" in done.out) == (0, True)


def test_a_limit_on_the_impact_ratio_needs_no_baseline(draw, files, command):
    audit = ("audit", files(draw(1)), "--protected", "race", "--no-leakage", "--min-impact-ratio")
    done = command(*audit, 0.9, "--label", "hired")
    assert (done.status, "The impact ratio of race = black" in done.out.splitlines()[1]) == (1, True)
    assert done.out.splitlines()[1].count("black") == 1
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


def test_the_trend_keeps_its_reference_and_says_what_moved_and_when(draw, sign, files, command):
    tables = [draw(seed) for seed in range(3)]
    last = tables[2] = tables[2][tables[2].race != "asian"].copy()
    last.loc[(last.race == "white") & (last.index % 2 == 0), "hired"] = "no"
    last.loc[(last.sex == "F") & (last.index % 4 > 0), "town"] = "west"
    paths = [Path(month, "gate.json") for month in ("jan", "feb", "mar")]
    for table, path in zip(tables, paths, strict=True):
        path.parent.mkdir()
        sign(table, ["sex", "race"]).to_json(path)
    trend = trend_of([named(path) for path in paths])
    assert trend.names == ("jan/gate", "feb/gate", "mar/gate")
    series = {(one.kind, one.group): one for one in trend.series}
    black, town = series["impact ratio", "black"], series["separation", "F"]
    assert (black.reference, black.moved, black.values[2] > 1.3) == ("white", (1, 2), True)
    assert (town.columns, town.values[0] < 0.1, town.values[2] > 0.7) == (("town",), True, True)
    assert [value is None for value in series["impact ratio", "asian"].values] == [False, False, True]
    page = command("report", *paths, "--html", "-").out
    assert "the separation by town rose" in page
    assert "between feb/gate and mar/gate, which puts white behind." in page
    assert "race = asian has no figures after feb/gate" in page


def test_a_group_keeps_its_colour_in_every_chart(draw, sign, signed):
    result = auditor.monitor(draw(1), signed, history=sign(draw(2)))
    charts = next(one for one in build_view(result).sections if one.id == "trend").blocks[1].blocks
    looks = {(look, name.partition(" (")[0]) for chart in charts for look, name in chart.legend.items()}
    assert len(charts) > 1
    assert len(looks) == len(dict(looks)) == len({name for _, name in looks})


def test_audits_of_opposite_directions_make_no_trend(draw, sign, files, command):
    sign(draw(1), positive="no").to_json("other.json")
    done = command("report", "other.json", "signed.json")
    assert (done.status, "would not compare" in done.err) == (2, True)


def test_audits_of_other_groups_make_no_trend(draw, sign, files, command):
    sign(draw(1), ["town"]).to_json("other.json")
    done = command("report", "other.json", "signed.json")
    assert (done.status, "no trend" in done.err) == (2, True)


def test_the_result_of_every_gate_is_in_the_record(draw, files, command):
    command(
        "audit", files(draw(1)), "--protected", "sex", "--no-leakage", "--fail-on-proxy", "--json", "a.json"
    )
    saved = auditor.load("a.json")
    assert (saved.gate.passed, saved.gate.proxies) == (False, len(saved.findings.confirmed))
    assert f"The gate failed on {saved.gate.proxies} confirmed finding" in saved.to_html()


@pytest.mark.parametrize("gate", [["--fail-on-proxy"], ["--min-impact-ratio", 0.5, "--label", "hired"]])
def test_no_gate_passes_on_rows_that_were_not_checked(draw, files, command, gate):
    table = draw(1)[["town", "sex", "hired"]]
    audit = ("audit", "now.csv", "--protected", "sex", "--no-leakage", *gate)
    files(table)
    assert command(*audit).status == 0
    files(table.assign(sex=table.sex.mask(table.index % 2 == 0)))
    done = command(*audit)
    assert (done.status, "The gate failed, since 50% of the rows have no sex" in done.out) == (1, True)


def test_a_doubt_fails_a_baselines_gate_unless_it_was_signed(draw, sign):
    def gappy(seed):
        table = draw(seed)
        return table.assign(sex=table.sex.mask(table.index % 4 == 0))

    assert auditor.monitor(gappy(1), sign(gappy(0), ["sex"])).gate.passed
    whole = sign(draw(0), ["sex"])
    assert auditor.monitor(gappy(1), whole).gate.worse[0].kind == "missing"
    for baseline, doubts in ((whole, ["rows"]), (sign(gappy(0), ["sex"]), [])):
        gate = sign(gappy(1), ["sex"], fail_on_proxy=True, baseline=baseline).gate
        assert [doubt.kind for doubt in gate.doubts] == doubts


def test_a_gate_on_a_sampled_search_asks_for_the_complete_one(draw, files, command):
    table = files(draw(1, 300)[["town", "sex"]])
    done = command(
        "audit", table, "--protected", "sex", "--no-leakage", "--engine", "clingo", "--fail-on-proxy"
    )
    assert (done.status, "--engine complete" in done.err) == (2, True)


def test_a_guessed_direction_is_not_inherited(draw, sign, files, command):
    table = draw(1).rename(columns={"hired": "y"})
    guessed = json.loads(sign(table, ["race"], label="y", positive="yes").to_json())
    guessed["settings"]["positive"] = None
    Path("signed.json").write_text(json.dumps(guessed))
    files(table)
    assert [command(*MONITOR, *more).status for more in ([], ["--positive", "yes"])] == [2, 0]
    assert "Sign a new audit" in command(*MONITOR, "--positive", "no").err
