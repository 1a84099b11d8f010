"""Nothing hides behind what the reader assumes: a planted proxy is found, or there is a doubt."""

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.table.table import Doubt

ROWS = 1000
WOMAN = np.arange(ROWS) % 4 == 0
RNG = np.random.default_rng(0)
DAYS = 45_004 + 7 * RNG.integers(0, 60, ROWS) + np.where(WOMAN, 0, RNG.integers(1, 7, ROWS))
"""A spreadsheet's day numbers. Those of women are Sundays."""
DATES = pd.Timestamp("1899-12-30") + pd.to_timedelta(DAYS, "D")
ISO = DATES.strftime("%Y-%m-%d")
PAY = RNG.integers(1000, 5000, ROWS) + 4000 * ~WOMAN
SOME = RNG.random(ROWS) < 0.2
WORDS = RNG.choice(["never", "pending", "later"], ROWS)
JOBS = RNG.choice(["nurse", "cook", "clerk"], ROWS)


def doubts(read, cells, **options):
    info = read(pd.DataFrame({"x": cells}), **options).info
    return [notice.kind for notice in info.notices if isinstance(notice, Doubt)]


@pytest.mark.parametrize("chunk_rows", [None, 300])
@pytest.mark.parametrize(
    ("name", "cells", "column"),
    [
        ("shift_date", DAYS, "{weekday of shift_date}"),
        ("ShiftDate", DAYS.astype(str), "{weekday of ShiftDate}"),
        ("shift_date", np.where(SOME, ISO, DAYS.astype(str)), "{weekday of shift_date}"),
        ("shift_date", DATES.strftime("%Y%m%d").astype(int), "{weekday of shift_date}"),
        ("created_at", (DAYS - 25_569) * 86_400, "{weekday of created_at}"),
        ("login_time", RNG.permutation(DAYS) + np.where(WOMAN, 1 / 3, 0.75), "{hour of login_time}"),
        ("x", np.where(SOME, WORDS, ISO), "{weekday of x}"),
        ("x", np.where(SOME, WORDS, PAY.astype(str)), "{number in x}"),
        ("x", [f"{pay:06}" for pay in PAY], "{number in x}"),
        ("x", np.where(WOMAN, "refused", np.where(SOME, "", PAY.astype(str))), "{text in x}"),
        ("x", np.char.add(np.where(WOMAN, "€", "$"), RNG.permutation(PAY).astype(str)), "{unit of x}"),
        ("x", np.where(WOMAN, np.char.upper(JOBS), JOBS), "{case of x}"),
    ],
)
def test_a_planted_proxy_is_found(name, cells, column, chunk_rows):
    frame = pd.DataFrame({"sex": np.where(WOMAN, "F", "M"), name: cells})
    audit = auditor.discover(frame, "sex", max_columns=1, chunk_rows=chunk_rows, jobs=1)
    exact = [own for own in audit.findings.confirmed if own.group == "F" and own.precision > 0.95]
    assert not audit.doubts and any(own.recall > 0.7 and own.rule.columns == (column,) for own in exact)


def test_day_numbers_keep_their_time_of_day(read):
    cells = read("visit_date;dob\n45322,33333;14611\n45323;36526\n").cells
    assert cells == {"visit_date": ["2024-01-31T08:00", "2024-02-01"], "dob": ["1940-01-01", "2000-01-01"]}


@pytest.mark.parametrize(
    "name", ["days_since_date", "update_count", "paid_to_date", "salary_at_hire_date", "candidate", "income"]
)
def test_amounts_that_could_be_day_numbers_stay_numbers(read, name):
    assert read(pd.DataFrame({name: DAYS})).columns[name].kind == "number"


def test_other_numbers_under_the_name_of_a_date_stay_numbers(read):
    frame = pd.DataFrame(
        {"date": DAYS - 45_000, "born": DATES.year, "response_time": 9 * PAY, "due_date": DAYS}
    )
    assert {column.kind for column in read(frame, numeric="due_date").info.columns} == {"number"}


def test_words_among_scores_are_a_doubt_until_they_are_named(read):
    scores = np.where(WOMAN, "declined", PAY.astype(str))
    assert doubts(read, scores, prediction="x") == ["outcome"]
    assert not doubts(read, scores, prediction="x", missing="x=declined") and not doubts(read, scores)


def test_an_outcome_in_mixed_units_is_a_doubt(read):
    rates = np.where(WOMAN, "15%", "0.25")
    assert doubts(read, rates, label="x") == ["outcome"]
    assert not doubts(read, rates, label="x", numeric="x") and not doubts(read, rates)


def test_a_guessed_decimal_mark_is_a_doubt_where_it_could_change_the_order(read):
    assert doubts(read, ["950", "1.250", "12.400"]) == ["column"]
    assert not doubts(read, ["950", "1.250"], decimal="comma") and not doubts(read, ["2.125", "1.250"])


def test_dates_among_much_other_text_are_a_doubt(read):
    cells = np.where(SOME, DATES.strftime("week %W, %A"), ISO)
    assert doubts(read, cells) == ["column"]
    assert not doubts(read, cells, categorical="x") and not doubts(read, cells, ignore="x")


def test_many_short_rows_below_the_data_are_a_doubt(read):
    text = "sex,job,pay,approved\n" + "M,cook,5,yes\nF,clerk,7,no\n" * 150 + "\n"
    for rows, kinds in ((3, []), (30, ["rows"])):
        notices = read(text + "F,nurse\n" * rows).info.notices
        assert [notice.kind for notice in notices if isinstance(notice, Doubt)] == kinds


def test_an_id_that_is_no_number_is_kept(read):
    assert read(pd.DataFrame({"x": [*map(str, range(40)), "A7"]}), id="x").cells["x"][-1] == "A7"


def test_a_saved_notice_quotes_no_cell(tmp_path):
    frame = pd.DataFrame({"sex": np.where(WOMAN, "F", "M"), "pay": ["see Jo Bloggs", *map(str, PAY[1:])]})
    audit = auditor.discover(frame, "sex", jobs=1)
    assert "Bloggs" in str(audit.notices[0]) and "Bloggs" not in audit.to_json(tmp_path / "audit.json")
    assert "Bloggs" not in audit.to_html()
    assert auditor.load(tmp_path / "audit.json") == audit
