"""Gradient boosting that predicts a sample's yes or no from some of its columns."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController

from auditor.language.formula import is_question
from auditor.remedy.rates import crossed_rates, rates_by_code
from auditor.remedy.sample import Fold, Sample, Score
from auditor.runtime import Run
from auditor.table.column import Array, Column
from auditor.table.table import Table

_NATIVE_CATEGORIES = 64
_ROUNDS = 40
_PREDICTED_AT_ONCE = 8192
"""Every tree reads the rows again, so they should stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Feature:
    """What the trees read of a column: a number for each of its codes."""

    column: str
    by_code: Array
    categorical: bool = False


@dataclass(frozen=True, eq=False)
class BoostedModel:
    """Without a feature there are no trees, and every row gets the base rate."""

    features: Sequence[Feature]
    trees: HistGradientBoostingClassifier | None
    base_rate: float

    @classmethod
    def fit(cls, sample: Sample, columns: Sequence[str], rows: Array) -> "BoostedModel":
        """Learn from these rows of the sample. The order of ``columns`` changes nothing."""
        features, inputs = [], []
        filled = [
            sample.table[name] for name in sorted(columns) if not sample.table[name].missing[rows].all()
        ]
        rated = [own for own in filled if len(own.values) > _NATIVE_CATEGORIES and may_be_codes(own)]
        rates = crossed_rates(sample, rated, rows)
        for column in filled:
            name = column.name
            if column.ordered or len(column.values) <= _NATIVE_CATEGORIES:
                ranks = np.append(np.arange(len(column.values)), np.nan)
                # A yes or no splits as well as a number, which scikit-learn takes much faster.
                features.append(Feature(name, ranks, categorical=not (column.ordered or is_question(name))))
                inputs.append(ranks[column.codes[rows]])
            if name in rates:
                features.append(Feature(name, rates_by_code(sample, column, rows)))
                inputs.append(rates[name])
        truth, weights = sample.truth[rows], sample.weights[rows]
        if not features:
            return cls(features, None, float(truth.mean()))
        trees = HistGradientBoostingClassifier(
            learning_rate=0.2,
            max_iter=_ROUNDS,
            max_leaf_nodes=16,
            min_samples_leaf=min(20, max(3, sample.table.rows // 30)),
            l2_regularization=1.0,
            early_stopping=False,
            categorical_features=np.array([feature.categorical for feature in features]),
            random_state=sample.seed,
        )
        with _one_thread():
            trees.fit(np.column_stack(inputs), truth, sample_weight=None if np.ptp(weights) == 0 else weights)
        return cls(features, trees, float(truth.mean()))

    def predict(self, table: Table) -> Array:
        """Each row's chance of yes. ``table`` must have the sample's codes, as rows taken from it do."""
        if self.trees is None:
            return np.full(table.rows, self.base_rate)
        chances = np.empty(table.rows)
        with _one_thread():
            for start in range(0, table.rows, _PREDICTED_AT_ONCE):
                rows = slice(start, start + _PREDICTED_AT_ONCE)
                inputs = [feature.by_code[table[feature.column].codes[rows]] for feature in self.features]
                chances[rows] = self.trees.predict_proba(np.column_stack(inputs))[:, 1]
        return chances


def score_together(sample: Sample, columns: Sequence[str], run: Run) -> Score:
    """How well boosting predicts the held-out rows from these columns."""

    def predict(fold: Fold) -> Array:
        run.check()
        return BoostedModel.fit(sample, columns, fold.training).predict(sample.table.take(fold.test))

    return sample.score(predict)


def may_be_codes(column: Column) -> bool:
    """Text and whole numbers may be codes, such as postcodes, which no threshold can sort out."""
    if column.kind == "number":
        return bool(np.all(column.values == np.floor(column.values)))
    return column.kind == "text"


def _one_thread() -> AbstractContextManager[Any]:
    """Models are fitted side by side, and with one thread each the result is the same on every machine."""
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="openmp")
    return limit


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
