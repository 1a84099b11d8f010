import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import TargetEncoder

import auditor
from auditor.learn.boosting import BoostedModel, crossed_rates, rates_by_code
from auditor.learn.sample import Sample
from auditor.table.column import Column
from auditor.table.table import Table


def towns(rows, count):
    """A sample whose answer is noise."""
    random = np.random.default_rng(0)
    town = Column.of("town", "text", random.integers(count, size=rows).astype(str).astype(object))
    return Sample(Table({"town": town}, rows), random.random(rows) < 0.2, None, seed=2**40)


@pytest.mark.parametrize(("rows", "tested"), [(600, 600), (3000, 3000), (9000, 3000)])
def test_folds_keep_the_base_rate_and_test_no_row_twice(rows, tested):
    sample = towns(rows, 5)
    held_out = np.concatenate([fold.test for fold in sample.folds])
    assert len(held_out) == len(set(held_out)) == tested
    for fold in sample.folds:
        assert sorted([*fold.training, *fold.test]) == list(range(rows))
        assert sample.truth[fold.test].sum() == pytest.approx(sample.truth.sum() / 3, abs=1)


def test_rates_of_text_without_weights_equal_scikit_learns():
    sample, rows = towns(600, 200), np.arange(400)
    town = sample.table["town"]
    encoder = TargetEncoder(smooth=5.0).fit(town.codes[rows, None], sample.truth[rows])
    expected = encoder.transform(town.codes[:, None])[:, 0]
    np.testing.assert_allclose(rates_by_code(sample, town, rows)[town.codes], expected)


def test_crossed_rates_hide_each_rows_own_answer():
    sample, rows = towns(2000, 1000), np.arange(2000)
    town = sample.table["town"]
    assert np.corrcoef(rates_by_code(sample, town, rows)[town.codes], sample.truth)[0, 1] > 0.5
    assert abs(np.corrcoef(crossed_rates(sample, [town], rows)["town"], sample.truth)[0, 1]) < 0.1


def test_a_model_never_reads_the_held_out_answers():
    sample = towns(900, 100)
    fold = sample.folds[0]
    before = BoostedModel.fit(sample, ["town"], fold.training).predict(sample.table)
    sample.truth[fold.test] ^= True
    after = BoostedModel.fit(sample, ["town"], fold.training).predict(sample.table)
    assert np.ptp(before) > 0
    np.testing.assert_array_equal(before, after)


@pytest.mark.slow
def test_leakage_is_the_same_in_any_order_on_any_number_of_cores():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"zip": random.integers(100, size=900), "pay": random.normal(size=900)})
    frame["s"] = random.random(900) < np.where(frame.zip % 3 == 0, 0.8, 0.1)
    shuffled = frame.sample(frac=1, random_state=1).iloc[:, ::-1]
    leakage = auditor.audit(frame, "s", jobs=1).leakage
    assert leakage[0].auc > 0.7
    assert auditor.audit(shuffled, "s", jobs=2).leakage == leakage
