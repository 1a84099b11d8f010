"""The rules that carry a gap, on tables where the truth is planted."""

import json

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.report.html import to_html
from auditor.report.terminal import to_text


def people(seed, rows=6000):
    """Half are women. Nothing but the noise columns is filled in yet."""
    random = np.random.default_rng(seed)
    woman = random.random(rows) < 0.5
    table = pd.DataFrame(
        {
            "sex": np.where(woman, "F", "M"),
            "town": random.choice(list("ABCDEFGH"), rows),
            "skill": random.normal(size=rows).round(2),
        }
    )
    return table, woman, random


def hired(table, woman, held_back, random, direct=0.08):
    """With 40 points more of the women held back, that causes 0.12 of a gap of 0.12 + ``direct``."""
    chance = 0.6 - 0.3 * held_back - direct * woman + 0.2 * np.tanh(table["skill"])
    return table.assign(hired=np.where(random.random(len(table)) < chance, "yes", "no"))


def planted(kind, seed=0, rows=6000):
    """A table in which one rule causes 60% of the gap, and that rule's columns."""
    table, woman, random = people(seed, rows)
    held_back = random.random(rows) < np.where(woman, 0.6, 0.2)

    def either(inside, outside):
        return np.where(held_back, random.choice(inside, rows), random.choice(outside, rows))

    if kind == "value":
        table["x"] = either(["part"], ["full", "shift", "casual"])
    elif kind == "set":
        table["x"] = either(list("cgk"), list("abdefhij"))
    elif kind == "cut":
        table["x"] = either(np.arange(5, 30), np.arange(30, 60)) + random.random(rows).round(1) * 0.9
    elif kind == "interval":
        table["x"] = either(np.arange(30, 45), np.r_[10:30, 45:65]) + random.random(rows).round(1) * 0.9
    elif kind == "word":
        filler = ["".join(random.choice(list("aeioubcdfg"), 6)) for _ in range(30)]
        around = (random.choice(filler, rows) for _ in range(3))
        texts = zip(either(["leave"], filler), *around, strict=True)
        table["x"] = [" ".join(random.permutation(words)) for words in texts]
    else:
        both = either(["yy"], ["yn", "ny", "nn"])
        table["x"], table["z"] = ([f"{pair[at]}{at}" for pair in both] for at in (0, 1))
    return hired(table, woman, held_back, random)


def audit(table, **options):
    return auditor.audit(table, "sex", **{"label": "hired", "leakage": False, "jobs": 1, **options})


def women(result):
    return next(row for row in result.outcomes[0].groups if row.group == "F")


def covers(carrier, share):
    """Its interval, half as wide again, since a test sees a single draw."""
    return abs(carrier.share - share) < 0.75 * (carrier.interval[1] - carrier.interval[0])


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("value", "x = part"),
        ("set", "x in {c, g, k}"),
        ("word", "{x has word leave}"),
        ("pair", "x = y0 and z = y1"),
    ],
)
def test_a_planted_rule_is_first_with_its_share(kind, body):
    row = women(audit(planted(kind)))
    first = row.carried_by[0]
    assert str(first.rule) == f"{body} -> sex = F"
    assert covers(first, 0.6)
    assert row.unexplained.held_out
    assert sum(one.share for one in row.carried_by) + row.unexplained.share == pytest.approx(1)


@pytest.mark.parametrize(("kind", "cuts"), [("cut", [30]), ("interval", [30, 45])])
def test_a_planted_range_is_first_with_its_share(kind, cuts):
    first = women(audit(planted(kind))).carried_by[0]
    assert [condition.values[0] for condition in first.conditions] == pytest.approx(cuts, abs=1)
    assert covers(first, 0.6)


@pytest.mark.parametrize("exceptions", [0, 0.02])
def test_a_proxy_without_an_effect_carries_nothing_alone_or_beside_a_cause(exceptions):
    table, woman, random = people(1)
    table["title"] = np.where(woman ^ (random.random(len(table)) < exceptions), "Ms", "Mr")
    result = audit(hired(table, woman, 0, random, direct=0.2))
    row = women(result)
    assert result.findings.confirmed.filter(column="title")
    assert row.carried_by == ()
    assert row.unexplained.share == pytest.approx(1)
    assert "No rule clearly carries any of this gap." in to_text(result)


def test_an_amount_is_split_whichever_side_is_good():
    table = planted("value")
    noise = np.random.default_rng(0).normal(0, 50, len(table))
    table["fee"] = (500 + 150 * (table["x"] == "part") + 40 * (table["sex"] == "F") + noise).round()
    result = audit(table.drop(columns="hired"), label="fee", positive="fee=low")
    first = women(result).carried_by[0]
    assert covers(first, 0.6)
    assert first.effect == pytest.approx(150, abs=8)
    assert "In fee, sex = F is behind (19% more than M)" in " ".join(to_text(result).split())


def test_weights_count():
    table = planted("value", rows=12000)
    # Without their part-timers' surplus, the women are held back as often as the men.
    table["w"] = np.where((table["sex"] == "F") & (table["x"] == "part"), 1 / 6, 1.0)
    row = women(audit(table, weight="w"))
    assert row.behind
    assert not [one for one in row.carried_by if one.columns == ("x",)]


def test_a_persons_copies_do_not_narrow_the_interval():
    table = planted("value", rows=3000)
    once = women(audit(table)).carried_by[0]
    copied = women(audit(pd.concat([table.assign(who=range(3000))] * 5), id="who")).carried_by[0]
    assert np.diff(copied.interval) == pytest.approx(np.diff(once.interval), rel=0.35)


def test_a_rule_reaches_into_a_linked_table():
    table = planted("value").assign(key=range(6000))
    spells = pd.concat([table[["key"]].assign(kind=kind) for kind in (table["x"], "training")])
    result = audit(table.drop(columns="x"), related={"spells": spells}, link=["key=spells.key"])
    first = women(result).carried_by[0]
    assert "spells" in str(first.rule)
    assert "part" in str(first.rule)
    assert covers(first, 0.6)


def test_a_models_decisions_are_split():
    table = planted("value")
    table["score"] = table["skill"] - 1.5 * (table["x"] == "part")
    result = auditor.audit_model(table, "sex", score="score", label="hired", jobs=1)
    first = women(result).carried_by[0]
    assert str(first.rule) == "x = part -> sex = F"
    assert covers(first, 1)


def test_the_json_has_the_rule_as_text_and_reads_back(tmp_path):
    result = audit(planted("value"))
    result.to_json(tmp_path / "audit.json")
    saved = json.loads((tmp_path / "audit.json").read_text())["outcomes"][0]["groups"][0]["carried_by"][0]
    assert (saved["rule"], saved["columns"]) == ("x = part -> sex = F", ["x"])
    assert women(auditor.load(tmp_path / "audit.json")) == women(result)


def test_the_first_screen_names_the_group_its_rule_and_a_step():
    table, woman, random = people(2)
    held_back = random.random(len(table)) < np.where(woman, 0.5, 0.1)
    result = audit(hired(table.assign(x=np.where(held_back, "part", "full")), woman, held_back, random))
    said = " ".join(to_text(result).split())
    assert "In hired, sex = F is behind (" in said
    assert "x is part (proxy):" in said
    assert "Review x first: a proxy that carries part of the gap for sex = F." in said
    assert said.index("unexplained") < said.index("Impact ratio")


def test_the_page_gives_no_small_count_of_those_who_match():
    table, woman, random = people(3)
    held_back = woman & (random.random(len(table)) < 0.4)
    held_back[np.flatnonzero(~woman)[:3]] = True
    table["x"] = np.where(held_back, "part", "full")
    record = audit(hired(table, woman, held_back, random))
    assert "0.1% of M" in to_text(record)
    page = to_html(record)
    assert "0.1% of M" not in page
    assert "under 0.34% of M" in page


@pytest.mark.slow
def test_the_interval_covers_the_planted_share():
    firsts = [women(audit(planted("cut", seed))).carried_by[0] for seed in range(40)]
    assert all(first.columns == ("x",) for first in firsts)
    assert sum(first.interval[0] <= 0.6 <= first.interval[1] for first in firsts) >= 35
