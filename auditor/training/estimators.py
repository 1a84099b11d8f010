"""ERM and IRM as scikit-learn classifiers that read raw frames."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted

from auditor.errors import InputError
from auditor.files import PathLike
from auditor.learn.encoding import Encoder
from auditor.pickles import Pickled
from auditor.reading.read import read_table
from auditor.record.training import Hyperparameters
from auditor.settings import ReadSettings
from auditor.settings.training import ModelSettings
from auditor.table.column import Array
from auditor.training import require
from auditor.training.network import has_collapsed
from auditor.training.predictor import Predictor, Recipe, cell_options, damaged_file


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(Pickled, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """What ``ERMClassifier`` and ``IRMClassifier`` share."""

    _method: ClassVar[Literal["erm", "irm"]]
    model: Literal["logistic", "mlp"] = "logistic"
    steps: int = ModelSettings.steps
    learning_rate: float = ModelSettings.learning_rate
    l2: float = ModelSettings.l2
    device: str = "cpu"
    random_state: int | None = 0

    @property
    def classes_(self) -> Array:
        return np.array(self.predictor_.recipe.classes)

    @property
    def feature_names_in_(self) -> Array:
        return np.array(self.predictor_.recipe.encoder.columns, dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    @property
    def collapsed_(self) -> bool:
        """On its training rows the model gives nearly one answer, or knows little more than the base rate."""
        return self.predictor_.recipe.collapsed

    @property
    def weights_(self) -> "pd.Series[float]":
        """A logistic model's log-odds of ``classes_[1]``, for a category or a number's standard deviation."""
        (weights, _), *hidden = self.predictor_.network.layers
        if hidden:
            raise AttributeError("Only a logistic model has one weight a feature.")
        return pd.Series(weights[0], [name for name, _ in self.predictor_.recipe.encoder.features], float)

    def decision_function(self, X: Any) -> Array:
        """The log-odds of ``classes_[1]``."""
        check_is_fitted(self)
        return self.predictor_.logits(self._named(X))

    def predict_proba(self, X: Any) -> Array:
        logits = self.decision_function(X)
        return np.column_stack([expit(-logits), expit(logits)])

    def predict(self, X: Any) -> Array:
        second = self.decision_function(X) > 0
        return np.asarray(self.classes_[second.astype(int)])

    def save(self, path: PathLike) -> None:
        """Write a safetensors file, which ``auditor.load_model`` reads. It holds no code."""
        check_is_fitted(self)
        self.predictor_.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def _named(self, X: Any) -> pd.DataFrame:
        """A frame names its columns. An array must have the model's, in order."""
        frame = _frame(X)
        if isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas"):
            return frame
        if frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame.set_axis(list(self.feature_names_in_), axis="columns")

    def _fit(self, X: Any, y: Any, environments: Any, sample_weight: Any) -> Self:
        require("torch")
        from auditor.training.descent import Learner, check_device, descend, torch_threads

        parameters = self.get_params()
        seed = int(check_random_state(parameters.pop("random_state")).randint(2**31))
        settings = ModelSettings.build({"penalty": 0, "anneal_steps": 0} | parameters)
        check_device(settings.device)
        frame = _frame(X)
        check_consistent_length(frame, y, environments, sample_weight)
        labels, classes = two_classes(y)
        members = np.ones((len(labels), 1)) if environments is None else environments
        given = np.ones(len(labels)) if sample_weight is None else _weights(sample_weight)
        weights = _weights(given * members.sum(axis=1))
        learner = Learner(Hyperparameters.model_validate(settings, from_attributes=True), weights)

        table, info = read_table(frame, ReadSettings())
        encoder = Encoder.fit(table, list(table.columns))
        x = encoder.transform(table)
        with torch_threads(1):
            (network,) = descend(
                x, labels, members, [learner], model=settings.model, seed=seed, device=settings.device
            )
        recipe = Recipe(
            estimator=self._method,
            parameters={name: value for name, value in vars(settings).items() if name in parameters},
            classes=classes.tolist(),
            collapsed=has_collapsed(network.logits(x), labels, weights),
            encoder=encoder,
            reading=cell_options(ReadSettings(), info, encoder.columns),
        )
        # Environments may weight the classes anew. The chances are for the rows as they were given.
        learnt, true = (logit(np.average(labels, weights=one)) for one in (weights, given))
        self.predictor_ = Predictor(recipe, network.cut_at(0 if learnt == true else learnt - true))
        return self


class ERMClassifier(Classifier):
    """L2 logistic regression, or a small MLP, that minimises the mean loss.

    ``X`` may be a raw DataFrame: text, dates, missing cells and unseen categories need no preparation.
    """

    _method = "erm"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, None, sample_weight)


@dataclass(kw_only=True, eq=False, repr=False)
class IRMClassifier(Classifier):
    """The same models under IRMv1's penalty, which asks that one classifier be best in every environment."""

    _method = "irm"

    penalty: float = ModelSettings.penalty
    anneal_steps: int = ModelSettings.anneal_steps

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, environments: Any = None) -> Self:
        """``environments`` is what ``auditor.environments`` gives, or says by any value where each row is."""
        given = np.asarray([] if environments is None else environments)
        if given.ndim == 2 and given.shape[1] > 1:
            members = np.column_stack([_weights(column, "An environment") for column in given.T])
        else:
            codes, names = pd.factorize(given.ravel(), use_na_sentinel=False)
            members = codes[:, None] == np.arange(len(names))
        if members.shape[1] < 2:
            raise InputError(
                "IRM needs two or more environments. Call fit(X, y, environments=...), one a row."
            )
        return self._fit(X, y, members, sample_weight)


def fitted(predictor: Predictor) -> ERMClassifier | IRMClassifier:
    kind = IRMClassifier if predictor.recipe.estimator == "irm" else ERMClassifier
    estimator = kind(**predictor.recipe.parameters)
    estimator.predictor_ = predictor
    return estimator


def load_model(path: PathLike) -> ERMClassifier | IRMClassifier:
    """Reopen a model that ``save`` or ``auditor train --save-models`` wrote. Predicting needs no torch."""
    predictor = Predictor.load(path)
    try:
        return fitted(predictor)
    except TypeError as error:  # It names a parameter that the estimator lacks.
        raise damaged_file(path) from error


def two_classes(y: Any) -> tuple[Array, Array]:
    """0 or 1 for each row, and the two classes that these stand for."""
    labels, classes = pd.factorize(column_or_1d(y, warn=True), sort=True)
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported. y has {len(classes)} distinct values: "
            "pool them into two classes, or cut a continuous score at a threshold."
        )
    if len(classes) < 2 or labels.min() < 0:
        raise InputError(f"y must hold two classes and no missing value; it has {len(classes)} classes.")
    return labels, classes


def _weights(given: Any, name: str = "sample_weight") -> Array:
    weights = np.asarray(given, dtype=float)
    if weights.ndim != 1 or not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise InputError(f"{name} must hold a weight of 0 or more for each row, and not only zeros.")
    return weights


def _frame(X: Any) -> pd.DataFrame:
    """A frame as it is. An array's columns are named x0, x1 and so on."""
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):
        return pd.DataFrame(X.to_pandas())
    array = check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)
    cells = array.toarray() if hasattr(array, "toarray") else array
    return pd.DataFrame(cells, columns=[f"x{at}" for at in range(array.shape[1])]).infer_objects()
