import numpy as np
import pytest
from scipy import stats

from auditor.evidence.counts import Counts
from auditor.evidence.verdicts import Criteria
from auditor.settings import Thresholds
from auditor.stats import fisher, fisher_floor, wilson


def test_fisher_equals_scipys():
    rng = np.random.default_rng(0)
    for scale in (3, 40, 3000):
        for tp, fp, fn, tn in rng.integers(0, scale, (60, 4)).tolist():
            expected = stats.fisher_exact([[tp, fp], [fn, tn]], alternative="greater").pvalue
            assert fisher(tp, fp, fn, tn) == pytest.approx(expected, rel=1e-8, abs=1e-300)
            assert fisher_floor(*np.array([[tp], [fp], [fn], [tn]]))[0] <= expected + 1e-300


@pytest.mark.parametrize(("hits", "rows"), [(0, 9), (17, 18), (50, 50), (700, 4000)])
def test_wilson_equals_scipys(hits, rows):
    assert wilson(hits / rows, rows) == pytest.approx(
        stats.binomtest(hits, rows).proportion_ci(method="wilson")
    )


def test_figures():
    counts = Counts(18665, 1, 11862, 14694)
    figures = (counts.recall, counts.precision, counts.coverage, counts.base_rate, counts.gain)
    assert figures == pytest.approx((0.6114, 0.9999, 0.4127, 0.675, 0.9998), abs=1e-4)


@pytest.mark.parametrize(
    ("cells", "p_value", "verdict"),
    [
        ((200, 10, 200, 590), 0.01, "proxy"),
        ((200, 10, 200, 590), 0.05, "unconfirmed"),
        ((100, 5, 100, 795), 0.01, "narrow"),  # coverage is exactly 10%
        ((100, 5, 100, 795), 0.5, None),
        ((170, 30, 130, 670), 0.01, "concentrated"),  # precision is exactly 85%
        ((60, 0, 340, 600), 0.01, "giveaway"),  # recall is exactly 15%
        ((60, 0, 340, 600), 0.5, None),
        ((40, 3, 360, 597), 0.01, None),  # strength is exactly 20
        ((9, 0, 91, 900), 0.01, None),  # too few rows
        ((10, 0, 990, 900), 0.01, None),  # recall is exactly 1%
        ((480, 20, 480, 20), 0.01, None),  # precise, but only because the group is large
        ((4, 99, 6, 891), 0.01, "concentrated"),  # imprecise, but only because the group is small
        ((300, 100, 200, 400), 0.01, "weak"),  # strength is exactly 3
        ((300, 100, 200, 400), 0.05, None),
        ((200, 100, 300, 400), 0.01, None),  # strength is exactly 2
    ],
)
def test_verdicts(cells, p_value, verdict):
    counts, criteria = Counts(*cells), Criteria(Thresholds())
    grade = criteria.after_test(criteria.grade_of(counts, 1), counts, p_value, None)
    assert criteria.verdict(grade, counts) == verdict
