"""Gradient boosting that predicts a sample's yes or no from some of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from auditor.language.formula import Question
from auditor.language.formulas.words import Has
from auditor.learn.comparing import Refits
from auditor.learn.sample import Fit, Sample
from auditor.learn.splits import Fold
from auditor.runtime import Run
from auditor.table.column import Array, Column
from auditor.table.table import Table

_NATIVE_CATEGORIES, _MANY_ROWS = 64, 10_000
_RARE_CATEGORY, _FEW_RARE = 30, 0.03
"""Rows, and the share of the members or of the others that such categories may hold."""
_PREDICTED_AT_ONCE = 8192
"""Every tree reads the rows again, so they should stay in the processor's cache."""
_RANGES, _PRIOR_ROWS, _INNER_FOLDS = 32, 5, 5

one_thread = partial(ThreadpoolController().limit, limits=1, user_api="openmp")
"""Models are fitted side by side, and with one thread each the result is the same on every machine."""


@dataclass(frozen=True)
class Effort:
    """How many trees are grown, and how large."""

    rounds: int
    learning_rate: float
    leaves: int
    rows_a_leaf: int

    @classmethod
    def quick(cls, rows: int) -> "Effort":
        """Where only the order of the rows counts, and there are many models to fit."""
        return cls(40, 0.2, 16, min(20, max(3, rows // 30)))

    @classmethod
    def careful(cls, rows: int, rounds: int) -> "Effort":
        """Where the chances count. A small table cannot fill large trees; a large one bears longer steps."""
        stride = 2 if rows >= _MANY_ROWS else 1
        return cls(rounds // stride, 0.1 * stride, min(31, max(4, rows // 400)), 20)

    def boost(
        self,
        inputs: Array,
        categorical: Sequence[bool],
        answers: Array,
        weights: Array | None,
        seed: int,
        amounts: bool = False,
    ) -> Any:
        """scikit-learn's fitted trees, for classes or for ``amounts``."""
        trees = (HistGradientBoostingRegressor if amounts else HistGradientBoostingClassifier)(
            learning_rate=self.learning_rate,
            max_iter=self.rounds,
            max_leaf_nodes=self.leaves,
            min_samples_leaf=self.rows_a_leaf,
            l2_regularization=1.0,
            early_stopping=False,
            categorical_features=np.array(categorical),
            random_state=seed,
        )
        with one_thread():
            return trees.fit(inputs, answers, None if weights is None or np.ptp(weights) == 0 else weights)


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
    trees: Any
    base_rate: float

    @classmethod
    def fit(
        cls, sample: Sample, columns: Sequence[str], rows: Array, effort: Effort | None = None
    ) -> "BoostedModel":
        """Learn from these rows of the sample. The order of ``columns`` changes nothing."""
        features, inputs, effort = [], [], effort or Effort.quick(sample.table.rows)
        needed = [name for name in sorted(columns) if not _adds_nothing(name, columns, sample)]
        filled = [sample.table[name] for name in needed if not sample.table[name].missing[rows].all()]
        rated = [
            column for column in filled if len(column.values) > _NATIVE_CATEGORIES and may_be_codes(column)
        ]
        rates = crossed_rates(sample, rated, rows)
        for column in filled:
            name = column.name
            if column.ordered or len(column.values) <= _NATIVE_CATEGORIES:
                ranks = np.append(np.arange(len(column.values)), np.nan)
                # A yes or no splits as well as a number, which scikit-learn takes much faster.
                is_ordered = column.ordered or isinstance(column.formula, Question)
                features.append(Feature(name, ranks, categorical=not is_ordered))
                inputs.append(ranks[column.codes[rows]])
            if name in rates:
                features.append(Feature(name, rates_by_code(sample, column, rows)))
                inputs.append(rates[name])
        truth, weights = sample.truth[rows], sample.weights[rows]
        if not features:
            return cls(features, None, float(truth.mean()))
        categorical = [feature.categorical for feature in features]
        trees = effort.boost(np.column_stack(inputs), categorical, truth, weights, sample.seed)
        return cls(features, trees, float(truth.mean()))

    def predict(self, table: Table) -> Array:
        """Each row's chance of yes. ``table`` must have the sample's codes, as rows taken from it do."""
        if self.trees is None:
            return np.full(table.rows, self.base_rate)
        chances = np.empty(table.rows)
        with one_thread():
            for start in range(0, table.rows, _PREDICTED_AT_ONCE):
                rows = slice(start, start + _PREDICTED_AT_ONCE)
                inputs = [feature.by_code[table[feature.column].codes[rows]] for feature in self.features]
                chances[rows] = self.trees.predict_proba(np.column_stack(inputs))[:, 1]
        return chances


def refit_trees(sample: Sample, columns: Sequence[str], run: Run) -> Refits[BoostedModel]:
    """Boosting on these columns, in each of the sample's folds."""

    def fit(fold: Fold) -> tuple[BoostedModel, Array]:
        run.check()
        model = BoostedModel.fit(sample, columns, fold.training)
        return model, model.predict(sample.table.take(fold.test))

    return Refits.of(sample.folds, fit)


def fit_together(sample: Sample, columns: Sequence[str], run: Run) -> Fit:
    """How well boosting predicts the held-out rows from these columns."""
    return sample.measure(refit_trees(sample, columns, run).scores)


def fit_alone(sample: Sample, column: Column) -> Fit:
    """How well the rate by value predicts them, which is what boosting learns from one column."""
    return sample.measure(
        [rates_by_code(sample, column, fold.training)[column.codes[fold.test]] for fold in sample.folds]
    )


def _adds_nothing(name: str, columns: Sequence[str], sample: Sample) -> bool:
    """A word in a few categories: the trees can part those in any way, unless they are rare."""
    word = sample.table[name].formula
    if not isinstance(word, Has) or word.column not in columns:
        return False
    column = sample.table[word.column]
    if column.ordered or len(column.values) > _NATIVE_CATEGORIES:
        return False
    is_rare = column.spread(column.counts[:-1] < _RARE_CATEGORY, False)
    return all(is_rare[side].sum() <= _FEW_RARE * side.sum() for side in (sample.truth, ~sample.truth))


def may_be_codes(column: Column) -> bool:
    """Text and whole numbers may be codes, such as postcodes, which no threshold can sort out."""
    if column.kind == "number":
        return bool(np.all(column.values == np.floor(column.values)))
    return column.kind == "text"


def rates_by_code(sample: Sample, column: Column, rows: Array) -> Array:
    """Each code's share of yes in these rows, shrunk towards that of its range, or else of all of them.

    scikit-learn's TargetEncoder takes no weights, and knows nothing of neighbouring numbers. On 24,000
    distinct numbers whose AUC is 0.76 it scores 0.50 in 9 ms; these rates score 0.76 in 0.6 ms.
    """
    codes, weights = column.codes[rows], sample.weights[rows]
    size = len(column.values) + 1
    totals = np.bincount(codes, weights, size)
    hits = np.bincount(codes, weights * sample.truth[rows], size)
    prior = np.full(size, hits.sum() / totals.sum())
    if column.ordered:
        ranges = ranges_of(column)
        prior = _shrunk(np.bincount(ranges, hits)[ranges], np.bincount(ranges, totals)[ranges], prior)
    return _shrunk(hits, totals, prior)


def crossed_rates(sample: Sample, columns: Sequence[Column], rows: Array) -> dict[str, Array]:
    """By column, a rate for each of these rows, learnt from the others: no row sees its own answer."""
    rates = np.empty((len(columns), sample.table.rows))
    if columns:
        for fold in sample.split(rows, _INNER_FOLDS):
            for by_row, column in zip(rates, columns, strict=True):
                by_row[fold.test] = rates_by_code(sample, column, fold.training)[column.codes[fold.test]]
    return {column.name: by_row[rows] for column, by_row in zip(columns, rates, strict=True)}


def ranges_of(column: Column) -> Array:
    """The range of each code. Ranges hold about equally many rows, and missing cells have their own."""
    rows_below = column.counts.cumsum() - column.counts
    ranges = (rows_below * _RANGES // len(column.codes)).astype(np.intp)
    ranges[-1] = _RANGES + 1
    return np.asarray(ranges)


def _shrunk(hits: Array, totals: Array, prior: Array) -> Array:
    return np.asarray((hits + _PRIOR_ROWS * prior) / (totals + _PRIOR_ROWS))
