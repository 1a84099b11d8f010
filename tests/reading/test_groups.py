"""Every row with something in its protected cell is in the group that a reader would put it in."""

import numpy as np
import pandas as pd
import pytest

import auditor

ROWS = 1200


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def ages(rng):
    """Everybody over 69 is written 70+ and has a pension. Everybody under 25 is a student."""
    age = rng.integers(18, 73, ROWS)
    income = np.select([age >= 70, age < 25], ["pension", "student"], "wage")
    return pd.DataFrame({"age": np.where(age >= 70, "70+", age.astype(str)), "income": income})


def discover(frame, protected, **options):
    return auditor.discover(frame, protected, max_columns=1, jobs=1, **options)


def sizes(audit):
    return {group.group: group.rows for group in audit.groups}


def test_a_word_among_numbers_is_a_group_beside_the_quartiles(ages):
    audit = discover(ages, "age")
    assert len(audit.groups) == 5 and sizes(audit)["70+"] == (ages.age == "70+").sum()
    assert audit.left_out == {"age": 0} and not audit.doubts
    assert "income = pension -> age = 70+" in [str(own.rule) for own in audit.findings.confirmed]


@pytest.mark.parametrize("options", [{}, {"chunk_rows": 250}, {"numeric": "age"}])
def test_bands_cut_the_numbers_and_leave_the_words(ages, options):
    ages.loc[:299, "age"], ages.loc[300:309, "age"], ages.loc[310, "age"] = "<25", "N/A", "30.0"
    audit = discover(ages, "age", bands={"age": 40}, **options)
    number = pd.to_numeric(ages.age, errors="coerce")
    assert sizes(audit) == {
        "under 40": (number < 40).sum(),
        "40 and over": (number >= 40).sum(),
        "70+": (ages.age == "70+").sum(),
        "<25": 300,
    }
    assert audit.left_out == {"age": 10}


def test_words_can_be_pooled_beside_bands(ages):
    ages.loc[:49, "age"] = "refused"
    audit = discover(ages, "age", bands={"age": 40}, pool="age=70+,refused")
    assert list(sizes(audit)) == ["under 40", "40 and over", "70+ or refused"]


def test_rules_on_bands_and_words_are_checked_recounted_and_picked_from_a_frame(ages):
    pytest.importorskip("janus_swi")
    rules = ["income = pension -> age = 70+", "income = wage -> age >= 25"]
    audit = auditor.check(ages, rules, verify=True, jobs=1)
    assert audit.verified and [(own.fp, own.fn) for own in audit.findings] == [(0, 0), (0, 0)]
    assert [len(own.hits(ages)) for own in audit.findings] == [own.tp for own in audit.findings]
    assert sum(own.tp for own in audit.findings) == (ages.income != "student").sum()


def test_a_word_among_dates_is_a_group(rng):
    pytest.importorskip("janus_swi")
    born = pd.Series(pd.Timestamp("1950") + pd.to_timedelta(rng.integers(0, 18_000, ROWS), "D"))
    frame = pd.DataFrame({"dob": born.dt.strftime("%d.%m.%Y"), "young": born >= "1980"})
    frame.loc[:39, ["dob", "young"]] = "withheld", False
    audit = discover(frame, "dob", bands={"dob": "1980-01-01"}, verify=True)
    assert sizes(audit)["withheld"] == 40 and sizes(audit)["1980-01-01 and over"] == frame.young.sum()
    assert audit.verified and audit.findings.confirmed


def test_monitor_keeps_the_cuts_beside_words(ages):
    signed = auditor.audit(ages, "age", max_columns=1, leakage=False, jobs=1)
    later = auditor.monitor(pd.concat([ages, ages[ages.income == "student"]]), signed, jobs=1)
    assert list(sizes(later)) == list(sizes(signed))


@pytest.mark.parametrize(
    ("name", "lowest", "groups", "asks"),
    [
        ("ethnicity", 1, 24, False),
        ("country_of_birth", 101, 24, False),
        ("age", 18, 4, False),
        ("AGEP", 0, 4, False),
        ("cohort", 1960, 4, False),
        ("HISP", 1, 4, True),
        ("years_in_country", 0, 4, True),
    ],
)
def test_codes_are_never_cut_silently(rng, name, lowest, groups, asks):
    frame = pd.DataFrame({name: lowest + rng.integers(0, 24, ROWS), "x": rng.integers(0, 3, ROWS)})
    audit = discover(frame, name)
    assert len(audit.groups) == groups and [doubt.asks for doubt in audit.doubts] == [True] * asks
    if asks:
        for answer in ({"categorical": name}, {"numeric": name}, {"bands": {name: 9}}):
            assert not discover(frame, name, **answer).doubts


def test_a_final_full_stop_splits_no_group(rng):
    frame = pd.DataFrame({"sex": rng.choice(["Male", "Male", "Male.", "Female"], ROWS), "x": range(ROWS)})
    assert set(sizes(discover(frame, "sex"))) == {"Female", "Male"}
    assert len(discover(frame, "sex", keep_case=True).groups) == 3


def test_letters_beside_their_words_are_asked_about(rng):
    frame = pd.DataFrame({"sex": rng.choice(["M", "Male", "F", "Female"], ROWS), "x": range(ROWS)})
    assert [doubt.kind for doubt in discover(frame, "sex").doubts] == ["group"]
    assert not discover(frame, "sex", pool=["sex=F,Female", "sex=M,Male"]).doubts
    assert not discover(frame, "sex", categorical="sex").doubts
