"""ProxyDropper as scikit-learn and each library of frames see it."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import auditor

LIBRARIES = {"polars": pl.DataFrame, "arrow": pa.table}


# The checks pass no sensitive_features, so the first column of their arrays is the protected one.
@parametrize_with_checks([auditor.ProxyDropper("x0")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture
def cells(staff):
    """Only the last bit of ``account`` gives sex away, and a float would lose it."""
    account = [2**60 + (sex == "Female") for sex in staff.sex]
    return {
        " account": [None, *account[1:]],
        "serial": [None, *(2**60 + row % 7 for row in range(599))],
        "^town$": staff.town.tolist(),
        "sex": staff.sex.tolist(),
    }


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_table_keeps_its_kind_names_and_large_integers(cells, library):
    make = LIBRARIES[library]
    dropper = auditor.ProxyDropper("sex")
    kept = dropper.fit_transform(make(cells))
    assert dropper.drop_ == [" account", "sex"]
    assert type(kept) is type(make(cells))
    assert kept.equals(make({name: cells[name] for name in ("serial", "^town$")}))
    assert list(dropper.get_feature_names_out()) == ["serial", "^town$"]


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "column", [list, pd.Series, pl.Series, pa.array, lambda values: pl.DataFrame({"s": values})]
)
def test_protected_values_from_any_library(cells, library, column):
    groups = [2**60 + (sex == "Female") for sex in cells.pop("sex")]
    dropper = auditor.ProxyDropper().fit(LIBRARIES[library](cells), sensitive_features=column(groups))
    assert dropper.drop_ == [" account"]


def test_an_arrow_batch_is_taken_as_a_table(cells):
    kept = auditor.ProxyDropper("sex").fit_transform(pa.record_batch(cells))
    assert kept.equals(pa.table(cells).select(["serial", "^town$"]))


def test_polars_own_types(staff):
    frame = pl.DataFrame(staff[["job", "town", "sex"]].to_dict("list")).with_columns(
        pl.col("job").cast(pl.Categorical),
        wide=(pl.col("sex") == "Male").cast(pl.Int128),
        person=pl.struct(title=pl.col("sex") + "!"),
    )
    assert auditor.ProxyDropper("sex").fit_transform(frame).equals(frame.select("town"))


def test_other_columns_than_in_fit_are_refused(cells):
    dropper = auditor.ProxyDropper("sex").fit(pl.DataFrame(cells))
    with pytest.raises(ValueError, match="same order"):
        dropper.transform(pl.DataFrame(dict(reversed(cells.items()))))
