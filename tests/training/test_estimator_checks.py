import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

pytest.importorskip("torch")

from auditor.training.estimators import ERMClassifier, IRMClassifier

WEIGHTS = "Weights apply to the loss alone. Scaling and the choice of rare categories count each row once."


def exceptions(estimator):
    reasons = {
        "check_sample_weight_equivalence_on_dense_data": WEIGHTS,
        "check_sample_weight_equivalence_on_sparse_data": WEIGHTS,
    }
    if isinstance(estimator, IRMClassifier):
        reasons["check_fit2d_1sample"] = "One row is refused as one environment, not as one class."
    return reasons


class IRMOnAlternateRows(IRMClassifier):
    """The checks call fit(X, y), and IRM refuses to train without environments."""

    def fit(self, X, y, sample_weight=None):
        rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().fit(X, y, sample_weight, environments=np.arange(rows) % 2)


@parametrize_with_checks(
    [ERMClassifier(steps=30), IRMOnAlternateRows(steps=30, anneal_steps=20, penalty=2)],
    expected_failed_checks=exceptions,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
