import math

import pandas as pd
import pytest

import auditor
from auditor.errors import InputError
from auditor.reading import raw
from auditor.reading.column_types import decide, summary


@pytest.fixture
def column(read):
    def column(cells, **options):
        return read(pd.DataFrame({"x": cells}), **options)

    return column


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1", " 2 ", "+3", "-4"], [1, 2, 3, -4]),
        (["1.0", "2.", "3"], [1, 2, 3]),
        (["0.1", "1e-3", ".5", "0.30000000000000004"], [0.1, 0.001, 0.5, 0.30000000000000004]),
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1000000]),
        (["1.234,5", "12,25", "7"], [1234.5, 12.25, 7]),
        (["1\xa0234,5", "2 000", "1'000"], [1234.5, 2000, 1000]),
        (["12,34,567", "1.5"], [1234567, 1.5]),
        (["$1,200.50", "-$5", "$-6", "($7.25)", "(8)"], [1200.5, -5, -6, -7.25, -8]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["15%", "7.5 %"], [15, 7.5]),
        (["\u22122", "\uff11\uff12"], [-2, 12]),
        (["inf", "-Infinity", "1"], [math.inf, -math.inf, 1]),
        (["9007199254740993", "-9223372036854775808", ""], [2**53 + 1, -(2**63), None]),
        (["18446744073709551615", "1"], [2**64 - 1, 1]),
        (["1", "NA", "n/a", "null", "NaN", "?", "", "2.5"], [1, None, None, None, None, None, None, 2.5]),
    ],
)
def test_numbers(column, written, meant):
    found = column(written)
    assert found.columns["x"].kind == "number"
    assert found.cells["x"] == meant
    assert not found.notices


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["2024-01-02", "2023/12/31", "NA"], ["2024-01-02", "2023-12-31", None]),
        (["31/01/2024", "1/2/2024"], ["2024-01-31", "2024-02-01"]),
        (["01/31/2024", "1/2/2024 1:05 PM"], ["2024-01-31", "2024-01-02T13:05"]),
        (["31.01.99", "01.02.03"], ["1999-01-31", "2003-02-01"]),
        (["3 Sept 2024", "Jan 31st, 2024", "29-FEB-2024"], ["2024-09-03", "2024-01-31", "2024-02-29"]),
        (["Dec-2015", "Jan-2016"], ["2015-12-01", "2016-01-01"]),
        (
            ["2024-01-01T00:30:00+01:00", "2024-01-01 12:00:00.25Z"],
            ["2023-12-31T23:30", "2024-01-01T12:00:00.250"],
        ),
        (["2023-02-28", "2023-02-31", "2023-03-01 24:00"], ["2023-02-28", None, "2023-03-02"]),
        (["9999-12-31", "1600-01-01"], ["9999-12-31", "1600-01-01"]),
    ],
)
def test_dates(column, written, meant):
    found = column(written)
    assert found.columns["x"].kind == "date"
    assert found.cells["x"] == meant


@pytest.mark.parametrize(
    "written",
    [
        ["A-B", "a b", "O'Brien", "02134", "-1.5", "4294967297", "Zoë", "x). :- halt. %"],
        ["02134", "10001", "2134"],
        ["NA", "White", "null", "None"],
        ["1.2.10", "1.3.11"],
        ["- 50000.", "50000+."],
        ["123456789012345678901234567890", "123456789012345678901234567891"],
    ],
)
def test_text_is_kept_as_written(column, written):
    assert column(written).cells["x"] == written


def test_an_unclear_day_and_month_is_asked_about(column):
    written = ["01/02/2024", "03/04/2024"]
    with pytest.raises(InputError, match=r"'01/02/2024'.*--date-order"):
        column(written)
    assert column(written, date_order="day-first").cells["x"] == ["2024-02-01", "2024-04-03"]
    assert column(written, date_order="month-first").cells["x"] == ["2024-01-02", "2024-03-04"]
    assert column(written, ignore="X").cells["x"] == written
    with pytest.raises(InputError, match="some dates have the day first"):
        column(["13/02/2024", "02/13/2024", "01/02/2024"])


def test_an_unclear_comma_is_asked_about_unless_another_column_settles_it(column, read):
    written = ["1,234", "950"]
    with pytest.raises(InputError, match=r"'1,234'.*--decimal"):
        column(written)
    assert column(written, decimal="point").cells["x"] == [1234, 950]
    assert column(written, decimal="comma").cells["x"] == [1.234, 950]
    found = read(pd.DataFrame({"x": ["1.234", "950"], "y": ["0,5", "2"]}))
    assert found.cells["x"] == [1234, 950]
    assert "--decimal" in found.notices


def test_a_stray_word_is_missing_and_reported(column):
    found = column(["3", "5", "unknown", "8"])
    assert found.cells["x"] == [3, 5, None, 8]
    [notice] = found.info.notices
    assert notice.examples == ("'unknown'",)
    assert "unknown" not in notice.text
    assert column([*map(str, range(30)), *["refused"] * 40]).columns["x"].missing == 40


def test_many_words_among_numbers_make_text_and_are_reported(column):
    written = ["1", "2", "3", "4+"] * 5
    found = column(written)
    assert found.cells["x"] == written
    assert "--numeric" in found.notices
    assert column(written, numeric="x").cells["x"][:4] == [1, 2, 3, None]


def test_mixed_units_are_reported(column):
    assert "same sign" in column(["0.15", "15%"]).notices
    assert "same sign" in column(["$5", "€5"]).notices


def test_spellings_merge_to_the_commonest_in_any_row_order(column):
    written = ["Male", " male", "Male ", "FEMALE", "Female", "Zoe\u0308", "Zoë", "a  b", "a b"]
    meant = ["Male", "Male", "Male", "FEMALE", "FEMALE", "Zoë", "Zoë", "a  b", "a  b"]
    found = column(written)
    assert found.cells["x"] == meant
    assert column(written[::-1]).cells["x"] == meant[::-1]
    assert column(written[::-1]).info == found.info
    assert "' male', 'Male ' as 'Male'" in found.notices
    assert "ale" not in found.info.notices[0].text


def test_many_spellings_merge_as_few_do(column):
    written = [f"Town\t{at}" for at in range(100)] + [f"TOWN  {at}" for at in range(100)] * 2
    assert column(written).cells["x"] == [f"TOWN  {at}" for at in range(100)] * 3


def test_lookalikes_stay_apart_and_are_reported(column):
    found = column(["<=50K", "<=50K.", "M", "\uff2d"])
    assert found.columns["x"].distinct == 4
    assert "'<=50K' and '<=50K.'; 'M' and '\uff2d'" in found.notices


def test_keep_case(column):
    assert column(["a", "A", " a"], keep_case=True).cells["x"] == ["a", "A", "a"]


def test_truth_values(column):
    assert column(["TRUE", "false", "NA", True]).cells["x"] == ["True", "False", None, "True"]


def test_more_missing_markers(read):
    frame = pd.DataFrame({"a": [-999.0, 1.5, 9], "b": ["-999.0", "9", "2"], "c": ["na", "x", "<=5"]})
    assert read(frame, missing=["-999", "NA", "b=9", "<=5"]).cells == {
        "a": [None, 1.5, 9],
        "b": [None, None, 2],
        "c": [None, "x", None],
    }


def test_overrides(column):
    assert column([1.0, 2.0, None], categorical=" X").cells["x"] == ["1", "2", None]
    assert column(["1.0", "2.0", ""], categorical="x").cells["x"] == ["1", "2", None]
    assert column(["1.1", "1.10"], categorical="x").cells["x"] == ["1.1", "1.10"]
    assert column(["01", "02"], numeric="x").cells["x"] == [1, 2]
    with pytest.raises(InputError, match="holds no numbers"):
        column(["a", "b"], numeric="x")
    with pytest.raises(InputError, match="both"):
        column([1, 2], numeric="x", categorical="x")


def test_setting_aside_is_a_mark(read, monkeypatch):
    monkeypatch.setattr(summary, "MAX_TEXT_VALUES", 50)
    rows = range(60)
    frame = pd.DataFrame(
        {
            "constant": "a",
            "flag": ["a", None] * 30,
            "empty": None,
            "id": [f"p{at}" if at < 50 else None for at in rows],
            "many": [f"p{at % 55}" for at in rows],
            "surname": [f"p{at % 45}" for at in rows],
            "amount": rows,
        }
    )
    found = read(frame)
    assert list(found.table.columns) == list(frame)
    assert {name: c.set_aside for name, c in found.columns.items() if c.set_aside} == {
        "constant": "it has one value only",
        "empty": "it has no values",
        "many": "it has more than 50 different values",
    }
    assert read(frame[:51]).columns["id"].set_aside == "its values never repeat"


def test_limits(read):
    with pytest.raises(InputError, match=r"10,001 columns.*--ignore"):
        read("c," * raw.MAX_COLUMNS + "c\n" + "1," * raw.MAX_COLUMNS + "1\n", separator=",")
    long = "a,b\n1," + "x" * (decide.MAX_CELL + 1) + "\n2,y\n"
    with pytest.raises(InputError, match=r"1,000,001 characters.*--ignore"):
        read(long)
    assert read(long, ignore="b").cells["a"] == [1, 2]


def test_none_among_counts_is_not_merged_with_blanks():
    frame = pd.DataFrame({"kids": ["None", "", "1", "2"] * 30, "sex": ["M", "F", "M", "F"] * 30})
    assert auditor.check(frame, "kids = None -> sex = M").findings[0].precision == 1


def test_a_rare_word_among_protected_codes_is_a_group():
    frame = pd.DataFrame({"sex": ["1", "2"] * 150 + ["X"] * 12, "job": ["a"] * 300 + ["b"] * 12})
    assert [finding.group for finding in auditor.discover(frame, "sex").findings] == ["X"]


def test_months_are_dates():
    assert auditor.inspect(pd.DataFrame({"hired": ["2023-01", "2022-12"]})).columns[0].kind == "date"


@pytest.mark.parametrize(
    ("name", "years", "meant"),
    [
        ("born", [45, 48], [1945, 1948]),
        ("DateOfBirth", [48, 99, 5], [1948, 1999, 2005]),
        ("cust_dob", [49], [1949]),
        ("joined", [41, 48, 52, 80, 3], [1941, 1948, 1952, 1980, 2003]),
        ("maturity", [28, 49, 54], [2028, 2049, 2054]),
        ("expires", [28, 45, 48], [2028, 2045, 2048]),
    ],
)
def test_the_century_of_two_digit_years(read, name, years, meant):
    found = read(pd.DataFrame({name: [f"01/31/{year:02}" for year in years]}))
    assert found.cells[name] == [f"{year}-01-31" for year in meant]
    assert "Two-digit years" in found.notices
