"""An alternative model as its user holds it. Pickles name this module, so its names must stay."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from auditor.errors import InputError
from auditor.model.scoring import outputs
from auditor.table.column import Array
from auditor.table.table import find
from auditor.wording import series


@dataclass(frozen=True)
class Merge:
    """Cells among ``values``, or else those outside ``low`` to ``high``, become one."""

    column: Any
    values: tuple[Any, ...] = ()
    into: Any = None
    low: Any = None
    high: Any = None

    def __str__(self) -> str:
        if self.values:
            return f"{self.column}: {series([str(value) for value in self.values])} become {self.into}."
        bound = f"least {self.low}" if self.high is None else f"most {self.high}"
        return f"{self.column} is made at {bound}."

    def apply(self, cells: pd.Series) -> pd.Series:
        if self.values:
            return cells.mask(cells.isin(self.values), self.into)
        return cells.clip(self.low, self.high)


def weight_keyword(estimator: Any) -> str | None:
    """How ``fit`` takes row weights, if it does."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_keyword(last)
        return inner and f"{name}__{inner}"
    if isinstance(estimator, VotingClassifier | StackingClassifier):
        # Their fit hands the weights on without naming them.
        members = [own for _, own in estimator.estimators if own != "drop"]
        return "sample_weight" if all(weight_keyword(own) == "sample_weight" for own in members) else None
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


class Refitted(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator behind the changes that make it an alternative. It takes raw rows.

    A pipeline names the columns that it expects, so a dropped or protected one is not removed. It is held at
    one value, its entry in ``constants``, and the rows need not have it. ``columns`` maps each column of the
    rows to the estimator's name for it, and ``types`` holds the categories that the estimator knows.

    ``classes`` are the label's unfavourable and favourable value, and ``targets`` the same two as the
    estimator learns them. ``predict`` gives the favourable one from the chance ``cutoff`` on.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        columns: Mapping[Any, Any],
        classes: Sequence[Any],
        targets: Sequence[Any] = (0, 1),
        types: Mapping[Any, Any] | None = None,
        constants: Mapping[Any, Any] | None = None,
        merges: Sequence[Merge] = (),
        as_array: bool = False,
        cutoff: float = 0.5,
    ) -> None:
        self.estimator = estimator
        self.columns = columns
        self.classes = classes
        self.targets = targets
        self.types = types
        self.constants = constants
        self.merges = merges
        self.as_array = as_array
        self.cutoff = cutoff

    @property
    def feature_names_in_(self) -> Array:
        return np.array(
            [label for label in self.columns if label not in (self.constants or {})], dtype=object
        )

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **parameters: Any) -> Self:
        """Fit again with the same columns and merges. Weights and costs need the groups, and are not kept."""
        favourable = np.asarray(y) == self.classes[1]
        if sample_weight is not None:
            parameters[weight_keyword(self.estimator) or "sample_weight"] = sample_weight
        with config_context(enable_metadata_routing=False):
            targets = np.array(self.targets)[favourable.astype(int)]
            self.estimator_ = clone(self.estimator).fit(self._inputs(X), targets, **parameters)
        self.classes_ = np.array(sorted(self.classes))
        return self

    def chance(self, X: Any) -> Array:
        """Of the favourable value. An estimator without chances of its own keeps its order of the rows."""
        check_is_fitted(self, "estimator_")
        inputs = self._inputs(X)
        if not hasattr(self.estimator_, "classes_"):
            middle, step = np.mean(self.targets), self.targets[1] - self.targets[0]
            return np.asarray(expit(4 * (outputs(self.estimator_, inputs, -1) - middle) / step))
        values = outputs(self.estimator_, inputs, list(self.estimator_.classes_).index(self.targets[1]))
        return values if hasattr(self.estimator_, "predict_proba") else np.asarray(expit(values))

    def predict_proba(self, X: Any) -> Array:
        chance = self.chance(X)
        return np.column_stack([chance if own == self.classes[1] else 1 - chance for own in self.classes_])

    def predict(self, X: Any) -> Array:
        return np.asarray(np.array(self.classes)[(self.chance(X) >= self.cutoff).astype(int)])

    def _inputs(self, X: Any) -> Any:
        frame, constants, types = self._named(X), self.constants or {}, self.types or {}
        inputs = {}
        for label, own_name in self.columns.items():
            if label in constants:
                cells = pd.Series([constants[label]]).repeat(len(frame)).reset_index(drop=True)
            else:
                cells = _column(frame, label)
            if label in types:
                cells = cells.astype(object).where(cells.isin(types[label].categories)).astype(types[label])
            for merge in self.merges:
                if merge.column == label:
                    cells = merge.apply(cells)
            inputs[own_name] = cells
        return pd.DataFrame(inputs).to_numpy() if self.as_array else pd.DataFrame(inputs)

    def _named(self, X: Any) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas"):
            return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X.to_pandas())
        frame = pd.DataFrame(X).infer_objects()
        for labels in (list(self.columns), list(self.feature_names_in_)):
            if len(labels) == frame.shape[1]:
                return frame.set_axis(labels, axis=1)
        raise InputError(f"X has {frame.shape[1]} columns, and the model takes {self.n_features_in_}.")


def _column(frame: pd.DataFrame, label: Any) -> pd.Series:
    name = label if label in frame else find(str(label), [own for own in frame if isinstance(own, str)])
    if name is None:
        raise InputError(f"The model needs the column {label!r}, which these rows lack.")
    return frame[name].reset_index(drop=True)
