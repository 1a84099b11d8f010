"""Our boosted trees as an estimator of raw frames: the reference model, and the surrogate for scores.

The trees are those of ``learn/boosting.py``. What they read differs: there the codes of one table, and here
cells that no audit has typed, since a user keeps this model and gives it new rows.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor

from auditor.language.formulas.splitting import index_of
from auditor.learn.boosting import Effort
from auditor.model.frames import typed_cells
from auditor.pickles import Pickled
from auditor.reading.read import read_table
from auditor.settings import ReadSettings
from auditor.table.column import Array, Column
from auditor.table.table import RARE

_MOST_CATEGORIES = 250
"""The trees take no more. Rarer values count as missing."""
_MOST_WORDS, _CLEAR = 32, 3.5
"""For each text, and in standard errors."""


class _Boosted(Pickled, BaseEstimator):  # type: ignore[misc]
    """``ordered`` names the columns of numbers or dates. All others are categories.

    Of the columns named in ``texts`` it also reads the words that go most clearly with the answer.
    """

    def __init__(
        self, ordered: Sequence[Any] = (), rounds: int = 100, random_state: int = 0, texts: Sequence[Any] = ()
    ) -> None:
        self.ordered = ordered
        self.texts = texts
        self.rounds = rounds
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: Any, sample_weight: Any = None) -> Self:
        self.columns_ = list(X.columns)
        self.categories_ = {
            label: pd.Index(list(_hashable(X[label]).value_counts().index[:_MOST_CATEGORIES]), dtype=object)
            for label in X
            if label not in self.ordered
        }
        self.words_ = {label: _telling_words(X[label], np.asarray(y, dtype=float)) for label in self.texts}
        numbers = self._numbers(X)
        numbers[:, np.isnan(numbers).all(axis=0)] = 0  # The trees refuse a column without any number.
        categorical = np.isin(range(numbers.shape[1]), np.flatnonzero(X.columns.isin(self.categories_)))
        if sample_weight is not None:
            for at in np.flatnonzero(~categorical):
                numbers[:, at] = _coarse(numbers[:, at])
        self.trees_ = Effort.careful(len(X), self.rounds).boost(
            numbers, categorical.tolist(), y, sample_weight, self.random_state, is_regressor(self)
        )
        return self

    def predict(self, X: pd.DataFrame) -> Array:
        return np.asarray(self.trees_.predict(self._numbers(X)))

    def _numbers(self, X: pd.DataFrame) -> Array:
        columns = []
        for label in self.columns_:
            if label in self.categories_:
                codes, values = pd.factorize(_hashable(X[label]))
                known = np.append(
                    self.categories_[label].get_indexer(pd.Index(list(values), dtype=object)), -1
                )
                columns.append(np.where(known[codes] < 0, np.nan, known[codes]))
            else:
                columns.append(_as_numbers(X[label]))
        columns += [_having(X[label], words)[1].toarray() for label, words in self.words_.items() if words]
        return np.column_stack(columns).astype(float)


class BoostedClassifier(ClassifierMixin, _Boosted):  # type: ignore[misc]
    @property
    def classes_(self) -> Array:
        return np.asarray(self.trees_.classes_)

    def predict_proba(self, X: pd.DataFrame) -> Array:
        return np.asarray(self.trees_.predict_proba(self._numbers(X)))


class BoostedRegressor(RegressorMixin, _Boosted):  # type: ignore[misc]
    """The same for amounts."""


def _coarse(numbers: Array) -> Array:
    """Each as the nearest of as many quantiles as the trees have bins, whose weighted search is slow."""
    filled = np.isfinite(numbers)
    if len(np.unique(numbers[filled])) <= _MOST_CATEGORIES:
        return numbers
    levels = np.unique(np.quantile(numbers[filled], np.linspace(0, 1, _MOST_CATEGORIES), method="lower"))
    return np.where(filled, levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, numbers)], numbers)


def _hashable(cells: pd.Series) -> pd.Series:
    """A cell that holds a list becomes its items as text."""
    if cells.dtype != object:
        return cells
    return cells.map(lambda cell: ", ".join(map(str, cell)) if pd.api.types.is_list_like(cell) else cell)


def _having(cells: pd.Series, words: Sequence[str] | None = None) -> tuple[list[str], Any]:
    """These words, or all, and a sparse matrix that says which rows have each."""
    texts = _hashable(cells).astype(object).fillna("").map(str)
    column = Column.of("cells", "text", texts.to_numpy(object))
    index = index_of(column, "word")
    words = index.items.to_pylist() if words is None else list(words)
    return words, index.of(words).tocsr()[column.codes]


def _telling_words(cells: pd.Series, answers: Array) -> list[str]:
    words, having = _having(cells)
    rows = np.ones(len(cells)) @ having
    spread = answers.std() * np.sqrt(rows * (1 - rows / len(cells)))
    clearness = (rows >= RARE) * np.abs((answers - answers.mean()) @ having) / np.maximum(spread, 1e-9)
    return [words[at] for at in np.argsort(-clearness, kind="stable")[:_MOST_WORDS] if clearness[at] > _CLEAR]


def _as_numbers(cells: pd.Series) -> Array:
    """Amounts and dates that are written as text are read as the audit reads them."""
    if cells.dtype.kind not in "biuf":
        table, _ = read_table(cells.to_frame("cells"), ReadSettings())
        cells = typed_cells(table["cells"])
    if cells.dtype.kind == "M":
        cells = (cells - pd.Timestamp(0)).dt.total_seconds()
    return np.asarray(pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan))
