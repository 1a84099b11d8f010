"""The quick ways of counting give what the plain ways give."""

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.table.histogram import histogram, histograms


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "size"), [(0, 3), (500, 7), (50_001, 7), (50_001, 4000), (300_000, 200)])
def test_a_histogram_equals_bincount(rows, size, weighted):
    rng = np.random.default_rng(0)
    keys = np.minimum(rng.geometric(0.1, rows) - 1, size - 1).astype(np.uint16)
    weights = rng.integers(9, size=rows) / 4 if weighted else None
    assert histogram(keys, size, weights).tolist() == np.bincount(keys, weights, size).tolist()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("rows", [300, 140_000])
def test_each_shifted_line_has_its_own_histogram(rows, weighted):
    rng = np.random.default_rng(0)
    lines, shift = rng.integers(200, size=(3, rows), dtype=np.uint8), 200 * rng.integers(5, size=rows)
    weights = rng.integers(9, size=rows) / 4 if weighted else None
    expected = [np.bincount(keys + shift, weights, 1000).tolist() for keys in lines]
    assert histograms(lines, 1000, weights, shift.astype(np.int32)).tolist() == expected


@pytest.mark.parametrize("key", [-1, 5])
def test_a_key_out_of_range_is_refused(key):
    with pytest.raises(IndexError, match="from 0 to 4"):
        histogram(np.full(50_000, key), 5)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("scale", [1, 1e300])
def test_columns_that_differ_only_beyond_single_precision_are_compared_exactly(scale, weight):
    rng = np.random.default_rng(0)
    member, paid = rng.random(2000) < 0.4, scale * rng.uniform(1, 2, 2000)
    owed = paid * np.where(member, 1 + 1e-12, rng.choice([1, 1 - 1e-12], 2000))
    frame = pd.DataFrame({"paid": paid, "owed": owed, "s": member, "w": 2})
    best = auditor.discover(frame, "s", weight=weight).findings.confirmed.filter(group=True)[0]
    assert (best.rule.body, best.recall, best.precision) == ("paid < column owed", 1, 1)
