import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from auditor.errors import InputError
from auditor.reading.read import read_table
from auditor.settings import ReadSettings

DAYS = pd.to_datetime(["2024-01-31", None, "2020-02-29"])
ISO = ["2024-01-31", None, "2020-02-29"]
SERIES = [
    (pd.Series([-128, 0, 127], dtype="int8"), [-128, 0, 127]),
    (pd.Series([2**63 - 1, 0, -(2**63)]), [2**63 - 1, 0, -(2**63)]),
    (pd.Series([2**64 - 1, 2**64 - 2, 2**64 - 1], dtype="uint64"), [2**64 - 1, 2**64 - 2, 2**64 - 1]),
    (pd.Series([2**53 + 1, None, 1], dtype="Int64"), [2**53 + 1, None, 1]),
    (pd.Series([2**53 + 1, None, 1], dtype="int64[pyarrow]"), [2**53 + 1, None, 1]),
    (pd.Series([2**53 + 1, None, 1], dtype=object), [2**53 + 1, None, 1]),
    (pd.Series([0.1, np.nan, -np.inf], dtype="float32"), [0.1, None, -np.inf]),
    (pd.Series([0.5, np.nan, 2], dtype="float16"), [0.5, None, 2]),
    (pd.Series([0.5, None, -0.0], dtype="Float64"), [0.5, None, 0]),
    (pd.Series([0.5, None, 0], dtype="Sparse[float]"), [0.5, None, 0]),
    (pd.Series([Decimal("1.50"), None, Decimal(2)]), [1.5, None, 2]),
    (pd.Series([True, False, True]), ["True", "False", "True"]),
    (pd.Series([True, None, False], dtype="boolean"), ["True", None, "False"]),
    (pd.Series(["b", None, "?"], dtype="string[python]"), ["b", None, None]),
    (pd.Series(["b", None, "a"], dtype=pd.ArrowDtype(pa.string())), ["b", None, "a"]),
    (pd.Series(["b", np.nan, pd.NA], dtype=object), ["b", None, None]),
    (pd.Series([b"b", None, b"a"]), ["b", None, "a"]),
    (pd.Series(pd.Categorical(["b", None, "a"], ["unused", "b", "a"])), ["b", None, "a"]),
    (pd.Series(pd.Categorical([3, None, 1])), [3, None, 1]),
    (pd.Series(pd.Categorical([None] * 3)), [None] * 3),
    (pd.Series(pd.cut([1, 9, 6], [0, 5, 7])), ["(0, 5]", None, "(5, 7]"]),
    (pd.Series(DAYS), ISO),
    (pd.Series(DAYS.as_unit("ns").tz_localize("UTC").tz_convert("Asia/Tokyo")), ISO),
    (pd.Series(DAYS.to_period("D")), ISO),
    (pd.Series([dt.date(2024, 1, 31), None, dt.date(2020, 2, 29)]), ISO),
    (pd.Series([dt.date(2024, 1, 31), None, dt.date(2020, 2, 29)], dtype="date32[pyarrow]"), ISO),
    (pd.Series(pd.to_timedelta([90, None, 1.5], "s")), [90, None, 1.5]),
]


@pytest.mark.parametrize(("series", "meant"), SERIES, ids=[str(series.dtype) for series, _ in SERIES])
def test_every_dtype(read, series, meant):
    frame = pd.DataFrame({"x": series}).set_axis(["z", "z", 0])
    before = frame.copy(deep=True)
    column = (found := read(frame)).table["x"]
    assert found.cells["x"] == meant
    assert list(column.values) == sorted(set(column.values))
    assert column.codes.dtype == np.uint8
    assert list(column.counts) == list(np.bincount(column.codes, minlength=len(column.values) + 1))
    pd.testing.assert_frame_equal(frame, before)


def test_mixed_objects(read):
    assert read(pd.DataFrame({"x": [1, 1.0, True, "a", [1], 1j]})).cells["x"] == [
        "1",
        "1",
        "True",
        "a",
        "[1]",
        "1j",
    ]


def test_long_columns_take_the_quick_paths_to_the_same_cells(read):
    rng = np.random.default_rng(0)
    rows = 2**17 + 1
    pools = {
        "words": np.array(["a", "b", "?"]),
        "towns": np.array([f"town {at}" for at in range(256)]),
        "sparse": rng.integers(-(2**60), 2**60, 300),
        "floats": np.array([0.0, -0.0, 1.5, -2.5]),
    }
    frame = pd.DataFrame({name: rng.choice(pool, rows) for name, pool in pools.items()})
    table, _ = read_table(frame, ReadSettings())
    for name, column in table.columns.items():
        values, counts = np.unique(frame[name][frame[name] != "?"], return_counts=True)
        assert list(column.values) == list(values)
        assert list(column.counts) == [*counts, rows - counts.sum()]
        assert (column.values[column.codes[~column.missing]] == frame[name][~column.missing]).all()


def test_column_names_become_distinct_text(read):
    frame = pd.DataFrame([range(7)], columns=[0, ("a", "b"), " x ", "x", "x.1", "", "x"])
    found = read(frame)
    assert list(found.cells) == ["0", "a b", "x", "x.2", "x.1", "Unnamed: 5", "x.3"]
    assert [cells[0] for cells in found.cells.values()] == list(range(7))
    assert "'x' is repeated" in found.notices


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).with_columns(pl.col("job").cast(pl.Categorical)).lazy(),
        lambda frame: pa.Table.from_pandas(frame.set_axis(frame.index**2)),
        pa.RecordBatch.from_pandas,
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype("category"),
        lambda frame: frame.astype(object),
        lambda frame: pd.concat([frame[:50].astype("category"), frame[50:]]),
    ],
)
def test_other_frames(read, people, convert):
    assert read(convert(people)).cells == read(people).cells


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"a": []}), "no rows"),
        (pd.DataFrame(), "no columns"),
        (pd.Series([1]), "Series is no table"),
        (pl.Series([1]), "Series is no table"),
        ([[1]], "list is no table"),
    ],
)
def test_what_is_no_table(read, source, message):
    with pytest.raises(InputError, match=message):
        read(source)


def test_polars_integers_of_128_bits():
    frame = pl.DataFrame({"n": pl.Series([1, 2, None], dtype=pl.Int128)})
    assert read_table(frame, ReadSettings())[0]["n"].values.tolist() == [1, 2]
