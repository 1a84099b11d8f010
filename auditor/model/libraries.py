"""What each library of models does in its own way. None of them is imported unless a file needs it."""

import json
import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import _safe_indexing

THRESHOLDS = (FixedThresholdClassifier, TunedThresholdClassifierCV)
COMMITTEES = (VotingClassifier, StackingClassifier)
_BOOSTERS = ("lightgbm", "xgboost")
_FOR_AMOUNTS = ("OLS", "WLS", "GLS", "QuantReg", "Gaussian", "Gamma", "Tweedie", "Poisson")
_OBJECTIVES_FOR_AMOUNTS = ("regression", "huber", "quantile", "poisson", "gamma", "tweedie")
_METHODS = ("_pmf_predict", "predict_proba", "decision_function", "inplace_predict", "predict")
"""The most telling first. Fairlearn's mitigators decide at random, with the chances of the first."""


def library_of(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


def load(path: Path) -> Any:
    """A library's own file goes by its suffix. Any other is joblib's, whose code is run."""
    path.stat()
    if path.suffix == ".cbm":
        catboost = import_module("catboost")
        has_classes = len(catboost.CatBoost().load_model(str(path)).classes_)
        return (catboost.CatBoostClassifier if has_classes else catboost.CatBoostRegressor)().load_model(
            str(path)
        )
    if path.suffix in (".json", ".ubj", ".txt"):
        return import_module("lightgbm" if path.suffix == ".txt" else "xgboost").Booster(model_file=str(path))
    return joblib.load(path)


def method_of(model: Any) -> str | None:
    """The one that gives its scores. A function has none."""
    return next((name for name in _METHODS if hasattr(model, name)), None)


def ask(model: Any, inputs: Any, **keywords: Any) -> Any:
    """What that method gives: a number a row, or one for each class."""
    method = method_of(model)
    if library_of(model) == "statsmodels" and (at := _constant(model)) is not None:
        inputs = np.insert(np.asarray(inputs, dtype=float), at, 1, axis=1)
    if method == "inplace_predict" and _objective(model) == "multi:softmax":
        # It would give the number of the likeliest class.
        return softmax(model.inplace_predict(inputs, predict_type="margin"), axis=1)
    return getattr(model, method)(inputs, **keywords) if method else model(inputs)


def _constant(results: Any) -> int | None:
    """Where statsmodels expects a column of ones. A formula adds its own."""
    return None if hasattr(results.model, "formula") else results.model.data.const_idx


def inner(model: Any) -> Any:
    """The fitted estimator to which a wrapper hands its rows unchanged, or None."""
    if isinstance(model, (FrozenEstimator, *THRESHOLDS)):
        return (
            model.estimator
            if isinstance(model, FrozenEstimator)
            else vars(model).get("estimator_", model.estimator)
        )
    if isinstance(model, CalibratedClassifierCV):
        return model.calibrated_classifiers_[0].estimator
    if library_of(model) == "fairlearn":
        # Among the predictors of a reduction may be constant ones, which know no columns.
        fitted = [model.estimator_] if hasattr(model, "estimator_") else list(model.predictors_)
        return next((one for one in fitted if type(one) is type(model.estimator)), fitted[0])
    return getattr(model, "best_estimator_", None)


def layers(model: Any) -> Iterator[Any]:
    """The model, what it wraps or ends in, and so on."""
    while model is not None:
        yield model
        model = model.steps[-1][1] if isinstance(model, Pipeline) else inner(model)


def is_regressor(model: Any) -> bool:
    """Whether it says that it was fitted to amounts. A function does not."""
    *_, last = layers(model)
    library = library_of(last)
    if library == "statsmodels":
        family = getattr(last.model, "family", last.model)
        return type(family).__name__ in _FOR_AMOUNTS
    if library == "xgboost" and hasattr(last, "save_config"):
        return _objective(last).startswith(("reg:", "count:"))
    if library == "lightgbm" and hasattr(last, "params"):
        return str(last.params.get("objective") or "regression").startswith(_OBJECTIVES_FOR_AMOUNTS)
    return isinstance(last, RegressorMixin) or type(last).__name__.endswith("Regressor")


def _objective(booster: Any) -> str:
    return str(json.loads(booster.save_config())["learner"]["objective"]["name"])


def columns_of(model: Any, in_table: Sequence[str]) -> tuple[list[str], int | None]:
    """The names of its columns, and their number if it says. One that learnt from an array has no names."""
    library = library_of(model)
    if library == "statsmodels":
        if formula := getattr(model.model, "formula", None):
            terms = str(formula).partition("~")[2]
            known = map(str, getattr(model.model.data.frame, "columns", in_table))
            return [
                name for name in known if re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.(])", terms)
            ], None
        names = [name for at, name in enumerate(model.model.exog_names) if at != _constant(model)]
    elif library == "catboost":
        names = model.feature_names_
    elif library == "lightgbm" and hasattr(model, "feature_name"):
        names = model.feature_name()
    elif library == "xgboost" and hasattr(model, "num_features"):
        return list(model.feature_names or ()), model.num_features()
    elif isinstance(model, Pipeline) and not hasattr(model, "feature_names_in_"):
        return columns_of(model.steps[0][1], in_table)
    elif (wrapped := inner(model)) is not None:
        return columns_of(wrapped, in_table)
    else:
        names = list(getattr(model, "feature_names_in_", ()))
    names, count = list(map(str, names)), len(names) or getattr(model, "n_features_in_", None)
    made_up = [
        [f"{start}{at + first}" for at in range(len(names))] for start, first in _MADE_UP.get(library, ())
    ]
    return ([] if names in made_up else names), count


_MADE_UP = {"lightgbm": [("Column_", 0)], "catboost": [("", 0)], "statsmodels": [("x", 1)]}
"""How a library names the columns of an array: a prefix, and the first number."""


def groups_of(model: Any) -> list[Any]:
    """Those for which Fairlearn's ThresholdOptimizer has a threshold. It must be told each row's."""
    thresholds = getattr(model, "interpolated_thresholder_", None)
    return list(thresholds.interpolation_dict) if thresholds else []


@dataclass(frozen=True, eq=False)
class Learnt:
    """The cells that reach an encoder or a booster in one column, and the categories that it knows there."""

    label: Any
    """Of the model's column that they come from, as far as that can be followed."""
    cells: pd.Series
    known: pd.Index
    """Empty if it keeps none."""
    needs_dtype: bool = False
    """They must arrive as a pandas category."""


def learnt_categories(model: Any, inputs: Any, labels: Sequence[Any]) -> Iterator[Learnt]:
    """Follows ``inputs`` through the model. A step that fails raises, after what it learnt is given."""
    if isinstance(model, Pipeline):
        for at, (_, step) in enumerate(model.steps, 1):
            yield from learnt_categories(step, inputs, labels)
            if at < len(model.steps) and hasattr(step, "transform"):
                inputs = step.transform(inputs)
                if not isinstance(inputs, pd.DataFrame | np.ndarray) or inputs.ndim != 2:
                    return
                labels = _followed(labels, inputs, step)
    elif isinstance(model, ColumnTransformer):
        header = pd.DataFrame([labels], columns=getattr(inputs, "columns", None), dtype=object)
        for _, step, columns in model.transformers_:
            if not np.isscalar(columns) and step != "drop":
                some, names = (_safe_indexing(whole, columns, axis=1) for whole in (inputs, header))
                yield from learnt_categories(step, some, list(names.iloc[0]))
    elif isinstance(model, (FeatureUnion, *COMMITTEES)):
        members = getattr(model, "estimators_", None) or [step for _, step in model.transformer_list]
        for member in members:
            yield from learnt_categories(member, inputs, labels)
    elif (wrapped := inner(model)) is not None:
        yield from learnt_categories(wrapped, inputs, labels)
    elif known := _categories(model, inputs):
        frame, needs_dtype = (
            pd.DataFrame(inputs),
            library_of(model) in _BOOSTERS or hasattr(model, "is_categorical_"),
        )
        for at, values in known.items():
            yield Learnt(labels[at], frame.iloc[:, at], pd.Index(values), needs_dtype)


def _followed(labels: Sequence[Any], outputs: Any, step: Any) -> Sequence[Any]:
    """The model's columns behind those that a step gives."""
    if isinstance(step, ColumnTransformer) and not isinstance(outputs, pd.DataFrame):
        return [None] * outputs.shape[1]
    if isinstance(outputs, pd.DataFrame):
        return [name if name in labels else str(name).partition("__")[2] for name in outputs.columns]
    return labels if outputs.shape[1] == len(labels) else [None] * outputs.shape[1]


def _categories(model: Any, inputs: Any) -> dict[int, Any]:
    """By position, the categories of an encoder, or those that a booster learnt from pandas."""
    library, booster = library_of(model), getattr(model, "_Booster", model)
    if isinstance(getattr(model, "categories_", None), list):
        return dict(enumerate(model.categories_))
    if not isinstance(inputs, pd.DataFrame):
        return {}
    if library == "statsmodels":
        design = getattr(model.model.data, "model_spec", None) or getattr(
            model.model.data, "design_info", None
        )
        factors = getattr(design, "factor_infos", {})
        known = {
            re.sub(r"^C\(([^,)]+).*", r"\1", term.name()): info.categories for term, info in factors.items()
        }
        return {at: list(known[name]) for at, name in enumerate(inputs.columns) if known.get(name)}
    if library == "xgboost" and "c" in (booster.feature_types or ()):
        if not hasattr(booster, "get_categories"):  # Before version 3.1 it kept none.
            return {at: [] for at, kind in enumerate(booster.feature_types) if kind == "c"}
        kept = booster.get_categories(export_to_arrow=True).to_arrow() or ()
        return {at: values.to_pandas() for at, (_, values) in enumerate(kept) if values is not None}
    if library == "lightgbm":
        lists, positions = booster.pandas_categorical or (), categorical_positions(booster)
        if len(positions) != len(lists):
            positions = [at for at, kind in enumerate(inputs.dtypes) if kind.kind == "O"]
        return dict(zip(positions, lists, strict=False))
    if getattr(model, "is_categorical_", None) is not None:
        encoder = model._preprocessor.named_transformers_["encoder"]
        return dict(zip(np.flatnonzero(model.is_categorical_).tolist(), encoder.categories_, strict=True))
    return {}


def categorical_positions(booster: Any) -> list[int]:
    """LightGBM calls the setting by one name in memory, and by another in a file."""
    return list(booster.params.get("categorical_column") or booster.params.get("categorical_feature") or ())


def unfitted(model: Any) -> Any:
    """A copy that fits as this one did, quietly and on one thread.

    A search over settings or cutoffs is not run again. Boosters stop early only with rows set aside, so
    a copy takes the rounds that the fitted one took.
    """
    library, wrapped = library_of(model), inner(model)
    if library in ("fairlearn", "statsmodels"):
        raise NotRefittableError(f"that is not possible for {library}. Enter challengers instead")
    if isinstance(model, CalibratedClassifierCV) and not isinstance(model.estimator, FrozenEstimator):
        return clone(copy(model).set_params(estimator=None)).set_params(estimator=unfitted(wrapped))
    if wrapped is not None:
        return unfitted(wrapped)
    if isinstance(model, Pipeline):
        *steps, (name, last) = model.steps
        made = copy(model)
        made.steps = [*((label, clone(step, safe=False)) for label, step in steps), (name, unfitted(last))]
        return made
    if isinstance(model, COMMITTEES):
        members = [(name, unfitted(one)) for name, one in model.named_estimators_.items() if one != "drop"]
        return (
            clone(model).set_params(estimators=members)
            if len(members) == len(model.estimators)
            else clone(model)
        )
    if not hasattr(model, "get_params"):
        raise NotRefittableError("only a scikit-learn-style estimator can be. Enter challengers instead")
    settle = {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost}.get(library)
    return type(model)(**settle(model, model.get_params())) if settle else clone(model)


class NotRefittableError(Exception):
    """Its text is a clause that says why."""


def _lightgbm(model: Any, settings: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in settings.items() if not name.startswith("early_stopping")}
    # Columns that were called categorical in fit are known to the booster alone.
    if positions := categorical_positions(model.booster_):
        kept["categorical_column"] = positions
    rounds = model.best_iteration_ or model.booster_.current_iteration()
    return kept | {"verbose": -1, "n_jobs": 1, "n_estimators": rounds}


def _xgboost(model: Any, settings: dict[str, Any]) -> dict[str, Any]:
    if (
        settings["n_estimators"] is None
        and settings["max_depth"] is None
        and settings["base_score"] is not None
    ):
        raise NotRefittableError(
            "XGBoost's own file keeps neither its settings nor its constraints. Save the model by joblib, "
            "or set them before load_model"
        )
    callbacks = [one for one in settings["callbacks"] or () if type(one).__name__ != "EarlyStopping"]
    rounds = getattr(model, "best_iteration", model.get_booster().num_boosted_rounds() - 1) + 1
    if str(settings["objective"]).startswith("multi:"):  # A refit learns two classes.
        settings = {**settings, "objective": "binary:logistic", "num_class": None}
    return settings | {
        "n_jobs": 1,
        "n_estimators": rounds,
        "early_stopping_rounds": None,
        "callbacks": callbacks or None,
    }


def _catboost(model: Any, settings: dict[str, Any]) -> dict[str, Any]:
    # It has several names for one setting, and refuses two of them together.
    replaced = ("od_", "early_", "use_best", "n_estimators", "num_", "eta", "verbose", "silent", "logging_")
    kept = {
        name: value
        for name, value in settings.items()
        if not name.startswith(replaced) or name == "num_leaves"
    }
    return kept | {
        "iterations": model.tree_count_,
        "learning_rate": model.learning_rate_,
        "cat_features": tuple(model.get_cat_feature_indices()),
        "text_features": tuple(model.get_text_feature_indices()) or None,
        "verbose": 0,
        "thread_count": 1,
        "allow_writing_files": False,
    }
