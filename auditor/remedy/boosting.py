"""How well gradient boosting predicts a yes-or-no column from others, on rows that it was not trained on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController

from auditor.evidence.stats import Z95, effective_size
from auditor.runtime import Run
from auditor.table.column import Array, Column, Mask
from auditor.table.table import Table

LEAST_ROWS = 15
"""On each side. With fewer, an AUC says next to nothing."""
_FOLDS = 3
_ENOUGH_FOR_ONE_FOLD = 3000
_NATIVE_CATEGORIES = 64
_RANGES = 32
_PRIOR_ROWS = 5
_ROUNDS = 40


@dataclass(frozen=True)
class Score:
    auc: float
    interval: tuple[float, float]
    accuracy: float


class Trial:
    """One seeded split of one sample, so that sets of columns are compared on the same rows.

    A third of the rows is held out; in a small sample each third in turn.
    """

    def __init__(self, table: Table, truth: Mask, weights: Array | None, seed: int, run: Run) -> None:
        self.table, self.truth, self.seed, self.run = table, truth, seed, run
        self.weights = np.ones(table.rows) if weights is None else weights / weights.mean()
        shuffled = np.random.default_rng(seed).permutation(table.rows)
        # Dealing the rows out class by class gives every fold the same base rate.
        self.turn = np.empty(table.rows, dtype=np.intp)
        self.turn[shuffled[np.argsort(truth[shuffled], kind="stable")]] = np.arange(table.rows)
        folds = range(_FOLDS if table.rows < _ENOUGH_FOR_ONE_FOLD else 1)
        self.tests = [self.turn % _FOLDS == fold for fold in folds]

    def together(self, columns: Sequence[str]) -> Score:
        return self._score([self._predict(columns, test) for test in self.tests])

    def alone(self, name: str) -> float:
        """The AUC of the rate by value, which is what boosting learns from one column."""
        return self._score([self._rates(self.table[name], ~test)[test] for test in self.tests]).auc

    def _predict(self, columns: Sequence[str], test: Mask) -> Array:
        self.run.check()
        features, categorical = [], []
        for column in map(self.table.__getitem__, sorted(columns)):
            used = column.counts[:-1] > 0
            if column.missing[~test].all():
                continue
            if column.ordered or used.sum() <= _NATIVE_CATEGORIES:
                features.append(column.spread(used.cumsum() - 1.0, np.nan))
                categorical.append(not column.ordered)
            if used.sum() > _NATIVE_CATEGORIES and _may_be_codes(column):
                features.append(self._crossed_rates(column, test))
                categorical.append(False)
        if not features:
            return np.full(test.sum(), self.truth[~test].mean())
        matrix = np.stack(features, axis=1)
        model = HistGradientBoostingClassifier(
            learning_rate=0.2,
            max_iter=_ROUNDS,
            max_leaf_nodes=16,
            min_samples_leaf=min(20, max(3, self.table.rows // 30)),
            l2_regularization=1.0,
            early_stopping=False,
            categorical_features=np.array(categorical),
            random_state=self.seed % 2**32,
        )
        weights = self.weights[~test]
        # One thread a model: trials run side by side, and the result is the same on every machine.
        with _threads().limit(limits=1, user_api="openmp"):
            model.fit(
                matrix[~test], self.truth[~test], sample_weight=None if np.ptp(weights) == 0 else weights
            )
            return np.asarray(model.predict_proba(matrix[test])[:, 1])

    def _crossed_rates(self, column: Column, test: Mask) -> Array:
        """Rates by value in which no row sees its own answer, for codes that no threshold can sort out."""
        rates = self._rates(column, ~test)
        for part in range(5):
            own = ~test & (self.turn // _FOLDS % 5 == part)
            rates[own] = self._rates(column, ~test & ~own)[own]
        return rates

    def _rates(self, column: Column, known: Mask) -> Array:
        """The share of yes for each row's value among the known rows, shrunk towards that of its range."""
        codes, weights = column.codes[known], self.weights[known]
        size = len(column.values) + 1
        rows, hits = np.bincount(codes, weights, size), np.bincount(codes, weights * self.truth[known], size)
        prior = np.full(size, hits.sum() / rows.sum())
        if column.ordered:
            ranges = ((column.counts.cumsum() - column.counts) * _RANGES // self.table.rows).astype(np.intp)
            ranges[-1] = _RANGES + 1
            prior = (np.bincount(ranges, hits)[ranges] + _PRIOR_ROWS * prior) / (
                np.bincount(ranges, rows)[ranges] + _PRIOR_ROWS
            )
        return np.asarray(((hits + _PRIOR_ROWS * prior) / (rows + _PRIOR_ROWS))[column.codes])

    def _score(self, predictions: list[Array]) -> Score:
        folds = [
            (own, self.truth[test], self.weights[test])
            for own, test in zip(predictions, self.tests, strict=True)
        ]
        auc = float(np.mean([_auc(*fold) for fold in folds]))
        scores, truth, weights = map(np.concatenate, zip(*folds, strict=True))
        yes, no = (effective_size(own.sum(), (own**2).sum()) for own in (weights[truth], weights[~truth]))
        # Hanley and McNeil's standard error.
        spread = (yes - 1) * (auc / (2 - auc) - auc**2) + (no - 1) * (2 * auc**2 / (1 + auc) - auc**2)
        half = Z95 * math.sqrt(max(0.0, auc * (1 - auc) + spread) / (yes * no))
        accuracy = float(np.average((scores > 0.5) == truth, weights=weights))
        return Score(
            round(auc, 4), (round(max(0, auc - half), 4), round(min(1, auc + half), 4)), round(accuracy, 4)
        )


def _auc(scores: Array, truth: Mask, weights: Array) -> float:
    level = np.unique(scores, return_inverse=True)[1]
    yes, no = np.bincount(level, weights * truth), np.bincount(level, weights * ~truth)
    return float(yes @ (no.cumsum() - no / 2) / (yes.sum() * no.sum()))


def _may_be_codes(column: Column) -> bool:
    return column.kind == "text" or (
        column.kind == "number" and bool(np.all(column.values == np.floor(column.values)))
    )


@cache
def _threads() -> ThreadpoolController:
    return ThreadpoolController()
