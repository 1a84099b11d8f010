"""What every formula must do, whatever its kind."""

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor import InputError, Rule


@pytest.fixture(scope="module")
def visits():
    """Group A comes at weekends."""
    rng = np.random.default_rng(0)
    when = pd.Series(pd.Timestamp("1969-01-01") + pd.to_timedelta(rng.integers(0, 10**6, 900), "min"))
    group = np.where(rng.random(900) < np.where(when.dt.day_of_week == 5, 0.95, 0.1), "A", "B")
    return pd.DataFrame(
        {"seen at": when.mask(rng.random(900) < 0.05), "floor": rng.integers(0, 4, 900), "g": group}
    )


def test_a_weekday_is_found_and_its_column_blamed(visits, tmp_path):
    audit = auditor.audit(visits, "g")
    (finding,) = audit.findings.confirmed.filter(group="A")
    assert str(finding.rule) == '{weekday of "seen at"} = Saturday -> g = A'
    assert "the weekday of seen at is Saturday" in finding.sentence
    assert finding.columns == audit.remedy.drop == ("seen at",)
    assert audit.remedy.remaining == 0
    assert [column.reading.name for column in audit.columns] == list(visits)
    assert audit.leakage[0].auc > 0.7
    saturdays = visits[(visits["seen at"].dt.day_of_week == 5) & (visits.g == "A")]
    assert finding.hits(visits).equals(saturdays)
    audit.to_json(tmp_path / "audit.json")
    assert auditor.load(tmp_path / "audit.json").findings == audit.findings
    assert auditor.check(visits, str(finding.rule)).findings[0].p_value == finding.p_value


@pytest.mark.parametrize("option", ["plain", "paper"])
def test_formulas_can_be_turned_off(visits, option):
    assert "{" not in str(auditor.discover(visits, "g", **{option: True}).findings)


def test_formulas_leave_the_p_values_of_other_rules_alone(visits):
    rule = "floor = 1 -> g = A"
    frame = visits.assign(floor=np.where(visits.g == "A", visits.floor % 2, visits.floor))
    with_them, without = (auditor.check(frame, rule, plain=plain).findings[0] for plain in (False, True))
    assert with_them.p_value == without.p_value < 1


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('{month of "seen at"} > 10', lambda when: when.dt.month > 10),
        ('{hour of "seen at"} in {0, 23}', lambda when: when.dt.hour.isin([0, 23])),
        ('{hour of "seen at"} is missing', lambda when: when.isna()),
        (
            '{hour of "seen at"} < column {month of "seen at"}',
            lambda when: when.dt.hour < when.dt.month,
        ),
        (
            '{hour of "seen at"} = 3 and {weekday of "seen at"} = Sunday',
            lambda when: (when.dt.hour == 3) & (when.dt.day_of_week == 6),
        ),
    ],
)
def test_text_mask_and_prolog_agree_with_pandas(visits, body, expected):
    pytest.importorskip("janus_swi")
    rule, rows = Rule.parse(f"{body} -> g = A"), expected(visits["seen at"])
    assert rule.body == body
    assert rule.mask(visits).tolist() == rows.tolist()
    checked = auditor.check(visits, rule, verify=True, plain=True)
    assert checked.verified
    assert checked.findings[0].tp + checked.findings[0].fp == rows.sum()


def test_a_formula_is_fitted_to_the_table_or_refused(visits):
    (finding,) = auditor.check(visits, "{Weekday of Seen At} = saturday -> g = A").findings
    assert finding.rule.body == '{weekday of "seen at"} = Saturday'
    with pytest.raises(InputError, match="needs dates, and 'floor' holds numbers"):
        auditor.check(visits, "{weekday of floor} = Monday -> g = A")
    with pytest.raises(InputError, match="expected a formula"):
        Rule.parse("{century of floor} = 20 -> g = A")


def test_a_column_of_the_users_may_have_braces_in_its_name(staff):
    (finding,) = auditor.check(
        staff.rename(columns={"job": "{job}"}), '"{job}" = nurse -> sex = Female'
    ).findings
    assert finding.columns == ("{job}",)
    assert Rule.parse(str(finding.rule)) == finding.rule


ODD_CELLS = [
    *(
        "Straße 5",
        "STRASSE",
        "ΟΔΟΣ",
        "İz",
        "o'neil-Smith",
        "a@b@C.org",
        "x@",
        "@",
        "--",
        "महिला मंडल",
        "他是女人abc",
        "女",
    ),
    *(
        "['a b', \"C\"]",
        "a b;c|d,\ne",
        "x\u00a0y",
        "😀 é",
        "$1,234.5",
        "1.234,5 €",
        "12,34",
        "-007",
        "1e3",
        "5.",
        "+.5E-1",
        "1 234'567 kg",
        "3 a b",
        "1" * 16,
        None,
    ),
]


@pytest.mark.parametrize(
    ("body", "cells"),
    [
        ("{t has word strasse}", ["Straße 5", "STRASSE"]),
        ("{t has word in {neil, y, é}}", ["o'neil-Smith", "x\u00a0y", "😀 é"]),
        ('{t has word in {abc, "महिला"}}', ["महिला मंडल", "他是女人abc"]),
        ("{t has word 女}", ["他是女人abc", "女"]),
        ("{t has word 女人} and not {t has word x}", ["他是女人abc"]),
        ('{t has option "a b"} and {t has option c}', ["['a b', \"C\"]", "a b;c|d,\ne"]),
        ("{first 5 of t} = strass", ["Straße 5"]),
        ("{first 2 of t} = 女", ["女"]),
        ("{last 1 of t} in {é, \u03c3}", ["ΟΔΟΣ", "😀 é"]),
        ("{first word of t} in {o, é}", ["o'neil-Smith", "😀 é"]),
        ("{last word of t} is missing", ["@", "--", None]),
        ("{domain of t} = c.org", ["a@b@C.org"]),
        ("{number in t} > -100", ["$1,234.5", "-007", "1e3", "+.5E-1", "1 234'567 kg"]),
        ("{number in t} in {0.05, 1000, 1234567}", ["1e3", "+.5E-1", "1 234'567 kg"]),
        ("{number in t} = -7", ["-007"]),
        ("{number in t with decimal comma} in {12.34, 1234.5}", ["1.234,5 €", "12,34"]),
    ],
)
def test_odd_text_is_cut_alike_in_python_and_prolog(body, cells):
    pytest.importorskip("janus_swi")
    frame = pd.DataFrame({"t": ODD_CELLS, "g": np.resize(["A", "B"], len(ODD_CELLS))})
    rule = Rule.parse(f"{body} -> g = A")
    assert Rule.parse(str(rule)) == rule
    assert [cell for cell, fires in zip(ODD_CELLS, rule.mask(frame), strict=True) if fires] == cells
    assert auditor.check(frame, rule, verify=True).verified


@pytest.mark.parametrize(
    ("body", "rows"),
    [
        ("{a - b} = 0.2", [0]),
        ("{a + b} = 4", [1]),
        ("{a / b} > 2", [0, 1]),
        ("{a / b} is missing", [2, 3, 4, 5]),
    ],
)
def test_arithmetic_is_rounded_and_missing_where_it_is_undefined(body, rows):
    pytest.importorskip("janus_swi")
    frame = pd.DataFrame(
        {"a": [0.3, 3, 1, None, 1e308, 1], "b": [0.1, 1, 0, 1, 0.5, np.inf], "g": list("ABABAB")}
    )
    rule = Rule.parse(f"{body} -> g = A")
    assert np.flatnonzero(rule.mask(frame)).tolist() == rows
    assert auditor.check(frame, rule, verify=True).verified


@pytest.mark.parametrize(
    "body", ["{name has word Zqxv}", "{first 4 of name} = zqxv", "{name has option in {zqxv, ann}}"]
)
def test_a_rare_piece_in_a_given_rule_is_masked(body, tmp_path):
    frame = pd.DataFrame({"name": ["Zqxv"] * 9 + ["Ann"] * 31, "g": ["A", "B"] * 20})
    checked = auditor.check(frame, f"{body} -> g = A")
    assert checked.findings[0].rare_values == ("zqxv",)
    checked.to_html(tmp_path / "page.html")
    assert "zqxv" not in (tmp_path / "page.html").read_text().lower()
