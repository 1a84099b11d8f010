"""What a typed format declares of a column is final."""

import datetime as dt
import io
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import auditor
from auditor.errors import InputError

COMMAS = ["0,5", "1,5", "2"]


def saved(frame, path):
    writers = {
        ".parquet": frame.to_parquet,
        ".feather": frame.to_feather,
        ".xlsx": lambda path: frame.to_excel(path, index=False),
        ".jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
        ".frame": lambda path: None,
    }
    writers[path.suffix](path)
    return frame if path.suffix == ".frame" else path


@pytest.mark.parametrize("options", [{}, {"decimal": "comma"}])
@pytest.mark.parametrize("name", ["t.parquet", "t.feather", "t.xlsx", "t.jsonl", "t.frame"])
def test_stored_numbers_are_not_read_as_text_is(read, tmp_path, name, options):
    rates = [6.101, 7.125, 12.345]
    stored = rates if name in ("t.xlsx", "t.jsonl") else [Decimal(str(rate)) for rate in rates]
    source = saved(pd.DataFrame({"rate": stored, "text": COMMAS}), tmp_path / name)
    found = read(source, **options)
    assert found.cells == {"rate": rates, "text": [0.5, 1.5, 2]}
    assert not found.notices
    assert auditor.inspect(source, chunk_rows=2, **options).examples["rate"] == (6.101, 12.345)


def test_long_whole_decimals_keep_their_digits(read):
    ids = [2**53 + 1, 2**53 + 3]
    assert read(pa.table({"id": pa.array(ids, pa.decimal128(38, 0))})).cells["id"] == ids


def test_stored_numbers_among_decimal_commas_are_refused(read):
    with pytest.raises(InputError, match="mixes stored numbers with text"):
        read(pd.DataFrame({"rate": [6.101, *COMMAS]}))


def test_spark_times_far_from_today(read, tmp_path):
    table = pa.table({"until": [dt.datetime(9999, 12, 31), dt.datetime(1, 1, 1)]})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(tmp_path / "t.parquet").cells["until"] == ["9999-12-31", "0001-01-01"]


def folder_of(tmp_path, *columns):
    for at, column in enumerate(columns):
        pq.write_table(pa.table({"x": column}), tmp_path / f"{at}.parquet")
    return tmp_path


@pytest.mark.parametrize(
    ("columns", "meant"),
    [
        ([pa.array([1], pa.int8()), pa.array([2**40])], [1, 2**40]),
        ([pa.array([0.1], pa.float32()), pa.array([0.1])], [0.1, 0.1]),
        (
            [pa.array([dt.datetime(9999, 12, 31)], pa.timestamp("ms")), pa.array([1], pa.timestamp("ns"))],
            ["9999-12-31", "1970-01-01"],
        ),
    ],
)
def test_files_with_different_types_keep_their_values(read, tmp_path, columns, meant):
    assert read(folder_of(tmp_path, *columns)).cells["x"] == meant


@pytest.mark.parametrize(
    "columns",
    [[pa.array([-1]), pa.array([2**64 - 1], pa.uint64())], [pa.array([0.5]), pa.array([2**53 + 1])]],
)
def test_values_that_no_shared_type_holds_are_refused(read, tmp_path, columns):
    with pytest.raises(InputError, match=r"'x' has values in 1\.parquet.*one schema"):
        read(folder_of(tmp_path, *columns))


NESTED = pa.table(
    {"address": [{"zip": "02134", "geo": {"lat": 1.5}}, None, {"zip": "10001", "geo": None}], "n": [1, 2, 3]}
)
FLAT = {"address.zip": ["02134", None, "10001"], "address.geo.lat": [1.5, None, None], "n": [1, 2, 3]}


def test_a_struct_gives_a_column_for_each_field(read, tmp_path):
    frame = NESTED.to_pandas(types_mapper=pd.ArrowDtype)
    pq.write_table(NESTED, tmp_path / "t.parquet")
    for source in (NESTED, frame, pl.from_arrow(NESTED), tmp_path / "t.parquet"):
        assert read(source).cells == FLAT
        assert list(read(source, ignore="address").cells) == ["address", "n"]


def test_a_struct_in_a_dask_frame():
    dd = pytest.importorskip("dask.dataframe")
    found = auditor.inspect(dd.from_pandas(NESTED.to_pandas(types_mapper=pd.ArrowDtype), npartitions=2))
    assert found.examples == {"address.zip": ("02134", "10001"), "address.geo.lat": (1.5,), "n": (1, 3)}


@pytest.mark.parametrize("name", ["t.parquet", "t.feather", "t.frame"])
def test_periods_are_dates_and_intervals_text(read, tmp_path, name):
    frame = pd.DataFrame(
        {
            "month": pd.PeriodIndex(["2020-01", None], freq="M"),
            "band": pd.arrays.IntervalArray.from_breaks([0, 5, 7]),
        }
    )
    assert read(saved(frame, tmp_path / name)).cells == {
        "month": ["2020-01-01", None],
        "band": ["(0, 5]", "(5, 7]"],
    }


def test_periods_among_objects(read):
    quarters = pd.Series([pd.Period("2020Q2"), pd.Period("2021Q1")], dtype=object)
    assert read(quarters.to_frame("x")).cells["x"] == ["2020-04-01", "2021-01-01"]


ARFF = """@relation t
@attribute sector {10,20}
@attribute rate numeric
@attribute day date "dd/MM/yyyy"
@data
10,6.101,01/02/2024
20,?,03/04/2024
"""


@pytest.mark.parametrize("text", [ARFF, ARFF.replace(" ", "\t"), ARFF.replace("sector ", "sector")])
def test_arff_declares_categories_numbers_and_dates(read, text):
    assert read(text, "t.arff", decimal="comma").cells == {
        "sector": ["10", "20"],
        "rate": [6.101, None],
        "day": ["2024-02-01", "2024-04-03"],
    }
    assert read(text, "t.arff", numeric="sector").cells["sector"] == [10, 20]


CODES = pd.DataFrame({"age": [25, 31, 47, 89, 52], "sex": [1, 2, 8, 9, 1]})
LABELS = {"age": {89: "89 or older"}, "sex": {1: "Male", 2: "Female", 8: "No answer", 9: "No answer"}}


@pytest.mark.parametrize("name", ["t.dta", "t.sav"])
def test_value_labels(read, tmp_path, name):
    if name == "t.dta":
        CODES.to_stata(tmp_path / name, write_index=False, value_labels=LABELS)
    else:
        pyreadstat.write_sav(CODES, tmp_path / name, variable_value_labels=LABELS)
    found = read(tmp_path / name)
    assert found.cells == {
        "age": [25, 31, 47, 89, 52],
        "sex": ["Male", "Female", "No answer", "No answer", "Male"],
    }
    assert "89 is '89 or older'" in found.notices
    assert "same label" in found.notices
    assert read(tmp_path / name, numeric="sex").cells["sex"] == [1, 2, 8, 9, 1]
    assert read(tmp_path / name, protected="age").cells["age"] == ["25", "31", "47", "89 or older", "52"]
    assert read(tmp_path / name, protected="age", missing="age=89").cells["age"] == [25, 31, 47, None, 52]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.sav", pyreadstat.write_sav),
        ("t.xpt", pyreadstat.write_xport),
        pytest.param(
            "t.sas7bdat",
            getattr(pyreadstat, "write_sas7bdat", None),
            marks=pytest.mark.skipif(not hasattr(pyreadstat, "write_sas7bdat"), reason="no writer"),
        ),
    ],
)
def test_spss_and_sas_are_known_by_their_content(read, people, tmp_path, name, write):
    write(people, tmp_path / name)
    assert read(io.BytesIO((tmp_path / name).read_bytes())).cells == read(people).cells


def test_a_portable_spss_file(read, tmp_path):
    pyreadstat.write_por(CODES, tmp_path / "t.por")
    assert read(tmp_path / "t.por").cells["AGE"] == [25, 31, 47, 89, 52]


def test_the_missing_codes_of_spss(read, tmp_path):
    pyreadstat.write_sav(CODES, tmp_path / "t.sav", missing_ranges={"sex": [8, 9]})
    assert read(tmp_path / "t.sav").cells["sex"] == [1, 2, None, None, 1]


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl", "t.frame"])
def test_columns_replaces_the_names_of_any_table(read, tmp_path, name):
    source = saved(pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), tmp_path / name)
    assert read(source, columns="n,g").cells == {"n": [1, 2], "g": ["x", "y"]}
    with pytest.raises(InputError, match=r"1 names, but the table has 2.*--ignore"):
        read(source, columns=["a"])
    with pytest.raises(InputError, match="another order"):
        read(source, columns=["b", "a"])
