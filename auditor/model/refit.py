"""Fitting a copy of the user's estimator under a recipe, and that alternative as its user holds it."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter
from threadpoolctl import threadpool_limits

from auditor.errors import InputError
from auditor.learn.comparing import Predictions, Refits
from auditor.learn.splits import Fold
from auditor.model import libraries
from auditor.model.adapter import Adapter, ModelError, outputs, score_of, users_code
from auditor.model.recipes import Merge, RefitPlan, answers
from auditor.model.rows import Rows
from auditor.pickles import Pickled
from auditor.runtime import Run
from auditor.table.column import Array
from auditor.table.table import find
from auditor.training.environments import by_agreement, oriented

_IRM_ROWS, _IRM_STEPS, _IRM_L2 = 20_000, 400, 0.001


def weight_keyword(estimator: Any) -> str | None:
    """How ``fit`` takes row weights, if it does."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_keyword(last)
        return inner and f"{name}__{inner}"
    if isinstance(estimator, CalibratedClassifierCV) and estimator.estimator is not None:
        # Its own keyword would weigh only the calibration, if the estimator is a pipeline.
        return weight_keyword(estimator.estimator)
    if isinstance(estimator, libraries.COMMITTEES):
        # Their fit hands the weights on without naming them.
        members = [member for _, member in estimator.estimators if member != "drop"]
        return (
            "sample_weight" if all(weight_keyword(member) == "sample_weight" for member in members) else None
        )
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


class _Changed(Pickled, BaseEstimator):  # type: ignore[misc]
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

    def _fit(self, X: Any, targets: Any, sample_weight: Any, parameters: dict[str, Any]) -> None:
        if sample_weight is not None:
            parameters[weight_keyword(self.estimator) or "sample_weight"] = sample_weight
        with config_context(enable_metadata_routing=False):
            self.estimator_ = deepcopy(self.estimator).fit(self._inputs(X), targets, **parameters)

    def _inputs(self, X: Any) -> Any:
        frame, constants, types = self._named(X), self.constants or {}, self.types or {}
        inputs = {}
        for label, its_name in self.columns.items():
            if label in constants:
                cells = pd.Series([constants[label]]).repeat(len(frame)).reset_index(drop=True)
            else:
                cells = _column(frame, label)
            if label in types:
                cells = cells.astype(object).where(cells.isin(types[label].categories)).astype(types[label])
            for merge in self.merges:
                if merge.column == label:
                    cells = merge.apply(cells)
            inputs[its_name] = cells
        return pd.DataFrame(inputs).to_numpy() if self.as_array else pd.DataFrame(inputs)

    def _named(self, X: Any) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas"):
            return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X.to_pandas())
        frame = pd.DataFrame(X).infer_objects()
        for labels in (list(self.columns), list(self.feature_names_in_)):
            if len(labels) == frame.shape[1]:
                return frame.set_axis(labels, axis=1)
        raise InputError(f"X has {frame.shape[1]} columns, and the model takes {self.n_features_in_}.")


class Refitted(ClassifierMixin, _Changed):  # type: ignore[misc]
    """An alternative to a classifier."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **parameters: Any) -> Self:
        """Fit again with the same columns and merges. Weights and costs need the groups, and are not kept."""
        favourable = np.asarray(y) == self.classes[1]
        self._fit(X, np.array(self.targets)[favourable.astype(int)], sample_weight, parameters)
        self.classes_ = np.array(sorted(self.classes))
        return self

    def chance(self, X: Any) -> Array:
        """Of the favourable value. An estimator without chances of its own keeps its order of the rows."""
        check_is_fitted(self, "estimator_")
        inputs = self._inputs(X)
        if not hasattr(self.estimator_, "classes_"):
            middle, step = np.mean(self.targets), self.targets[1] - self.targets[0]
            return np.asarray(expit(4 * (outputs(self.estimator_, inputs) - middle) / step))
        position = list(self.estimator_.classes_).index(self.targets[1])
        values = score_of(self.estimator_, outputs(self.estimator_, inputs), (position,))
        return values if hasattr(self.estimator_, "predict_proba") else np.asarray(expit(values))

    def predict_proba(self, X: Any) -> Array:
        chance = self.chance(X)
        return np.column_stack(
            [chance if value == self.classes[1] else 1 - chance for value in self.classes_]
        )

    def predict(self, X: Any) -> Array:
        return np.asarray(np.array(self.classes)[(self.chance(X) >= self.cutoff).astype(int)])


class RefittedRegressor(RegressorMixin, _Changed):  # type: ignore[misc]
    """An alternative to a model of an amount. It has no use for classes or a cutoff."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **parameters: Any) -> Self:
        self._fit(X, y, sample_weight, parameters)
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self, "estimator_")
        return np.ravel(self.estimator_.predict(self._inputs(X)))


ChangedModel = Refitted | RefittedRegressor


def _column(frame: pd.DataFrame, label: Any) -> pd.Series:
    name = label if label in frame else find(str(label), [name for name in frame if isinstance(name, str)])
    if name is None:
        raise InputError(f"The model needs the column {label!r}, which these rows lack.")
    return frame[name].reset_index(drop=True)


class Refitter:
    """Fits the model under recipes, on one half of some rows, and scores the other half.

    ``rows`` are those with a label, at most ``most`` of them. The ``first`` half comes first.
    """

    def __init__(self, adapter: Adapter, rows: Rows, seed: int, most: int | None = None) -> None:
        assert rows.label is not None
        self.adapter, self.label, self.seed = adapter, rows.label, seed
        usable = np.flatnonzero(rows.labelled & (rows.weights > 0))
        drawn = np.sort(np.random.default_rng(seed).permutation(usable)[:most])
        self.rows = rows.take(drawn[np.argsort(rows.half[drawn], kind="stable")])
        self.first = self.rows.take(self.rows.half == 0)
        self._fits: dict[tuple[RefitPlan, Fold], tuple[ChangedModel, Array]] = {}

    def refits(self, recipe: RefitPlan, *, both: bool, run: Run | None = None) -> Refits[ChangedModel]:
        """The one that is tested on the first half, or ``both``. No fit is made twice."""
        return Refits.of(self.rows.folds[: 1 + both], partial(self._fitted, recipe), run)

    def predictions(
        self, recipe: RefitPlan, rate: float, *, both: bool, run: Run | None = None
    ) -> Predictions:
        return self.refits(recipe, both=both, run=run).pooled(self.rows if both else self.first, rate)

    def _fitted(self, recipe: RefitPlan, fold: Fold) -> tuple[ChangedModel, Array]:
        if (recipe, fold) not in self._fits:
            model = self.fit(recipe, self.rows.take(fold.training))
            test = self.frame(self.rows).iloc[fold.test]
            self._fits[recipe, fold] = model, self.scores(model, test)
        return self._fits[recipe, fold]

    @cached_property
    def template(self) -> Any:
        """An unfitted copy that fits repeatably."""
        with users_code("Copying the model"):
            try:
                template = libraries.unfitted(self.adapter.model)
            except libraries.NotRefittableError as error:
                raise ModelError(f"The model was not refitted: {error}.") from None
            unseeded = [
                key
                for key, value in template.get_params().items()
                if key.rpartition("__")[2] == "random_state" and value is None
            ]
            template.set_params(**dict.fromkeys(unseeded, self.seed % 2**31))
            return template

    @property
    def takes_weights(self) -> bool:
        return weight_keyword(self.template) is not None

    def frame(self, rows: Rows) -> pd.DataFrame:
        """What an alternative is given: the model's columns under the names that the rows have."""
        return rows.columns(self.adapter.inputs)

    def fit(self, recipe: RefitPlan, rows: Rows) -> ChangedModel:
        truth, weights = answers(recipe, rows)
        # A pipeline that was fitted on the whole frame names the label too, and new rows have none.
        unread = {self.label.column, *recipe.dropped}
        unread.update(() if recipe.family == "baseline" else rows.roles.group_columns)
        parameters: dict[str, Any] = {}
        if recipe.proxy:
            model: ChangedModel = self._invariant(unread, recipe.strength)
            some = np.random.default_rng(self.seed).permutation(len(rows))[:_IRM_ROWS]
            rows, truth, weights = rows.take(some), truth[some], weights[some]
            z = oriented(recipe.proxy.rule.fires(rows.table), truth)
            with users_code("Fitting"):
                parameters["environments"] = pd.DataFrame(by_agreement([z], truth))
        else:
            model = self._changed(recipe, unread)
        if np.ptp(weights) and weight_keyword(model.estimator):
            parameters["sample_weight"] = weights
        with users_code("Fitting"), threadpool_limits(1, "openmp"):
            targets = np.array(self._classes)[truth] if rows.amounts is None else truth
            return model.fit(self.frame(rows), targets, **parameters)

    def scores(self, model: ChangedModel, frame: pd.DataFrame) -> Array:
        with users_code("Scoring"), threadpool_limits(1, "openmp"):
            if isinstance(model, Refitted):
                scores = model.chance(frame)
            else:
                scores = self.label.sign * model.predict(frame)
            if not np.isfinite(scores).all():
                raise ValueError("Some scores are not finite.")
            return scores

    def _changed(self, recipe: RefitPlan, unread: set[str]) -> ChangedModel:
        rows, adapter = self.rows, self.adapter
        labels = [rows.labels_in_frame[name] for name in adapter.inputs]
        types = dict(zip(labels, adapter.frame(rows).dtypes, strict=True))
        return (Refitted if rows.amounts is None else RefittedRegressor)(
            self.template,
            columns=dict(zip(labels, adapter.labels, strict=True)),
            classes=self._classes,
            targets=self._targets,
            types={label: kind for label, kind in types.items() if isinstance(kind, pd.CategoricalDtype)},
            constants={
                rows.labels_in_frame[name]: _commonest(rows.cells(name))
                for name in adapter.inputs
                if name in unread
            },
            merges=recipe.merges,
            as_array=adapter.as_array,
        )

    def _invariant(self, unread: set[str], penalty: float) -> Refitted:
        from auditor.training.estimators import IRMClassifier

        read = [
            name for name in self.adapter.inputs if name in self.rows.roles.candidates and name not in unread
        ]
        return Refitted(
            IRMClassifier(penalty=penalty, l2=_IRM_L2, steps=_IRM_STEPS, random_state=self.seed % 2**31),
            columns={self.rows.labels_in_frame[name]: name for name in read},
            classes=self._classes,
        )

    @cached_property
    def _classes(self) -> tuple[Any, Any]:
        """The label's own cells, unfavourable first. Of several unfavourable values, the commonest."""
        if self.rows.amounts is not None:
            return 0, 1
        cells = self.rows.cells(self.label.column)
        return _commonest(cells[self.rows.truth == 0]), _commonest(cells[self.rows.truth == 1])

    @cached_property
    def _targets(self) -> tuple[Any, Any]:
        """The estimator's own two classes, so that settings such as class weights keep their meaning."""
        classes = list(getattr(self.adapter.model, "classes_", (0, 1)))
        if len(classes) != 2:
            return 0, 1
        scored, other = classes[self.adapter.positions[0]], classes[self.adapter.positions[0] - 1]
        return (other, scored) if self.adapter.sign > 0 else (scored, other)


def _commonest(cells: pd.Series) -> Any:
    counts = cells.value_counts()
    return counts.index[0] if len(counts) else np.nan
