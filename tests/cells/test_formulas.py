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
