"""Real audits of a table with marked values, each held by fewer than 10 rows. None may reach a reader."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.record.base import Record
from auditor.record.lists import Records
from auditor.record.masking import masked

MARKS = re.compile("Xyzzy|Plugh|Frobozz|Quux|987,?654|31,?337|4242")
LOOSE = {"min_recall": 0.05, "leakage": False, "ignore": "w"}


@pytest.fixture(scope="module")
def people():
    """One person is a group alone, three are another, and three of a group of twelve stand out."""
    draw = np.random.default_rng(5)
    frame = pd.DataFrame(
        {
            "race": ["Xyzzy"] + ["Plugh"] * 3 + ["Small"] * 12 + ["Major"] * 200 + ["Minor"] * 184,
            "job": draw.choice(["clerk", "nurse"], 400).astype(object),
            "pay": draw.integers(100, 130, 400),
            "level": draw.integers(1, 4, 400),
            "born": pd.to_datetime("1990-01-01") + pd.to_timedelta(draw.integers(0, 9, 400), "D"),
            "hired": draw.choice(["no", "yes"], 400),
            "fate": ["Quux"] * 3 + ["stayed"] * 397,
            "w": draw.uniform(500, 900, 400),
        }
    )
    frame.loc[0, ["job", "pay"]] = "Frobozz", 987654
    frame.loc[1:3, "level"] = 31337
    frame.loc[4:6, ["pay", "w"]] = 4242, 90_000.0
    frame.loc[216:300, "job"] = "miner"
    return frame.assign(fate=np.roll(frame.fate, 100))


def shown(value):
    """All that a notebook would save of a result, and of every list in it."""
    if hasattr(value, "_repr_html_"):
        yield value._repr_html_()
    if isinstance(value, Records | Record):
        # As IPython does: the nearest class with either method gives the plain text.
        nearest = next(own for own in type(value).__mro__ if {"_repr_pretty_", "__repr__"} & set(vars(own)))
        text = []
        vars(nearest)["_repr_pretty_"](value, SimpleNamespace(text=text.append), False)
        yield from text
    parts = vars(value).values() if isinstance(value, Record) else value if isinstance(value, Records) else ()
    for part in parts:
        yield from shown(part)


RULES = [
    "pay = 4242 -> race = Major",
    "pay = 4242 -> race = Small",
    "level = 31337 -> race = Plugh",
    "pay < 4242 -> race = Major",
    "job in {Frobozz, miner} -> race = Minor",
    "level > 1 -> race = Minor",
]
RUNS = {
    "audit": lambda t: auditor.audit(t, "race", label="hired", ignore="w"),
    "paper": lambda t: auditor.audit(t, "race", paper=True, min_coverage=0.001, sweep=True, **LOOSE),
    "weights": lambda t: auditor.audit(t, "race", label="fate", positive="Quux", weight="w", leakage=False),
    "rare label": lambda t: auditor.audit(
        t, "race", label="fate", prediction="hired", positive="Quux", **LOOSE
    ),
    "rare reference": lambda t: auditor.audit(t, "race", label="hired", reference={"race": "Plugh"}, **LOOSE),
    "numeric group": lambda t: auditor.audit(t.drop(columns="race"), "level", label="hired", **LOOSE),
    "intersection": lambda t: auditor.discover(t, ["race", "job"], intersect=True, ignore="w"),
    "check": lambda t: auditor.check(t, RULES),
    "weighted check": lambda t: auditor.check(t, RULES, weight="w"),
    "model": lambda t: auditor.audit_model(t, "race", score="pay", label="hired", ignore="w"),
    "monitor": lambda t: auditor.monitor(
        t.assign(tag=np.where(t.race == "Plugh", "Frobozz", "none")),
        auditor.audit(t, "race", label="hired", **LOOSE),
        min_impact_ratio=0.99,
    ),
}


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_no_marked_value_reaches_the_page_or_a_notebook(people, run):
    audit = run(people)
    assert MARKS.search(audit.to_json())
    for text in (audit.to_html(), *shown(audit)):
        assert not MARKS.search(text), re.findall(f".{{0,60}}(?:{MARKS.pattern})", text)
        assert not re.search(r"\bnan\b", text.partition("<script>")[0])


def test_a_rare_group_keeps_its_row_and_loses_its_figures(people):
    audit = auditor.audit(people, "race", label="hired", **LOOSE)
    hidden = masked(audit)
    assert [group.rows for group in hidden.groups if group.withheld] == [10, 10]
    assert {own.group for own in hidden.outcomes[0].groups} == {"Major", "Minor", "Small"}
    assert hidden.outcomes[0].selection_gap is None
    assert "race = [rare group 1] <small>under 10 people</small>" in audit.to_html()


def test_a_withheld_rule_keeps_its_number_and_verdict(people):
    audit = auditor.check(people, RULES, weight="w")
    hidden = masked(audit).findings
    assert [own.withheld for own in hidden] == [True, True, True, False, False]
    assert [own.verdict for own in hidden] == [own.verdict for own in audit.findings]
    assert audit.findings[1].tp == 270_000
    assert audit.findings[1].unweighted == (3, 0, 9, 384)


def test_the_first_screen_says_that_outcomes_are_withheld(people):
    page = RUNS["rare label"](people).to_html()
    assert "the outcomes of fate by race are withheld" in page.partition("<nav")[0]


def test_an_error_rate_of_few_rows_is_withheld(people):
    audit = auditor.audit(people, "race", label="hired", prediction="job", positive=["yes", "clerk"], **LOOSE)
    before, after = ({own.group: own for own in one.outcomes[0].groups} for one in (audit, masked(audit)))
    assert before["Small"].true_positive_rate
    assert (after["Small"].true_positive_rate, after["Small"].false_positive_rate) == (None, None)
    assert after["Major"].true_positive_rate == before["Major"].true_positive_rate


def test_a_distribution_shows_no_share_of_few_rows(make):
    bins = [("nurse", 300, 4), ("clerk", 294, 394), ("monk", 6, 2)]
    bins = [{"label": x, "members": a, "others": b, "fires": x == "nurse"} for x, a, b in bins]
    found = make.finding("job = nurse -> sex = Male", (300, 4, 300, 396))
    spread = make.finding(found.rule, (300, 4, 300, 396), distributions=[{"column": "job", "bins": bins}])
    page = auditor.Audit.of(make.record(spread)).to_html()
    assert re.findall(r'<td style="--w:[\d.]+">([^<]+)', page) == ["50%", "too few", "49%", "99%"]


def test_a_withheld_cause_still_fails_the_gate(people):
    signed = auditor.audit(people, "race", **LOOSE)
    later = people.assign(tag=np.where(people.index.isin(range(4, 13)), "Frobozz", "none"))
    audit = auditor.monitor(later, signed)
    assert not audit.gate.passed
    assert not masked(audit).gate.passed
    assert "The gate failed" in audit.to_html()
    assert "Frobozz" not in audit.to_html()


def test_a_trend_bounds_a_ratio_that_rests_on_few():
    def month(hired):
        sex = ["F"] * 100 + ["M"] * 200
        outcome = ["yes"] * hired + ["no"] * (100 - hired) + ["yes", "no"] * 100
        return pd.DataFrame({"sex": sex, "hired": outcome, "desk": ["a", "b", "c"] * 100})

    signed = auditor.audit(month(50), "sex", label="hired", leakage=False)
    audit = auditor.monitor(month(50), signed, history=[auditor.monitor(month(3), signed)])
    assert audit.trend.series[0].values == (1, 0.06, 1)
    trend = audit.to_html().partition('id="trend"')[2].partition("</section>")[0]
    assert "went from 1.00 to under 0.20" in trend
    assert not any("0.06" in text for text in (trend, *shown(audit.trend)))


def test_a_withheld_combination_still_names_its_columns(make):
    found = make.finding("job = monk -> race = B and sex = Male", (24, 12, 0, 964))
    small = make.group(found.group, 24, found.protected, people=4)
    usual = make.record()
    columns = (*usual.columns, make.column("race", "protected"))
    audit = make.record(found, groups=(*usual.groups, small), columns=columns)
    page = auditor.Audit.of(audit).to_html()
    assert "The column job reveals sex and race;" in page
    assert "monk" not in page


def test_few_rows_of_an_environment_are_a_bound(make):
    audit = make.everything()
    first = audit.training.environments[0]
    few = first.model_copy(update={"cells": first.cells.model_copy(update={"z0_y1": 4})})
    training = audit.training.model_copy(update={"environments": (few,)})
    assert ">under 10</td>" in auditor.Audit.of(audit, training=training).to_html()
