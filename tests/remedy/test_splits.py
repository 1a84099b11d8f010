"""The one split by person, and the one loop that refits."""

import numpy as np
import pytest

from auditor.learn.comparing import Cases, Refits
from auditor.learn.splits import deal, folds_of, hold_back
from auditor.runtime import Run

PEOPLE = np.random.default_rng(0).permutation(np.arange(300).repeat(np.arange(300) % 3 + 1))


def test_no_split_parts_a_person_and_a_rare_yes_is_dealt_evenly():
    truth = PEOPLE < 9
    parts, held = deal(PEOPLE, truth, 3, seed=1), hold_back(PEOPLE, 0.2, np.random.default_rng(1))
    assert [len(set(PEOPLE[parts == part])) for part in range(3)] == [100] * 3
    assert [len(set(PEOPLE[truth & (parts == part)])) for part in range(3)] == [3] * 3
    assert (len(set(PEOPLE[held])), len(set(PEOPLE[~held]))) == (60, 240)


@pytest.mark.parametrize("run", [None, Run(jobs=2)])
def test_scores_return_to_their_rows_and_each_model_approves_the_same_share(run):
    rows = np.arange(len(PEOPLE))
    folds = folds_of(rows, deal(PEOPLE, PEOPLE < 9, 3, seed=1), 3)
    assert (Refits.of(folds, lambda fold: (None, fold.test), run).by_row == rows).all()

    # One model's scores are all above another's, which must not win it more approvals.
    refits = Refits.of(folds, lambda fold: (None, 1000 * folds.index(fold) + fold.test), run)
    cases = Cases(rows % 2, np.ones(len(rows)), PEOPLE[refits.tested], {})
    approved = refits.pooled(cases, 0.25).approved
    for fold in folds:
        assert approved[np.isin(refits.tested, fold.test)].mean() == pytest.approx(0.25)
