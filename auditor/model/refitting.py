"""Fitting a copy of the user's estimator under a recipe."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_limits

from auditor.model import libraries
from auditor.model.recipes import Recipe, answers
from auditor.model.refitted import Refitted, weight_keyword
from auditor.model.rows import Comparison, Rows
from auditor.model.scoring import Scorer, users_code
from auditor.table.column import Array

_IRM_ROWS, _IRM_STEPS = 20_000, 400


@dataclass(frozen=True, eq=False)
class Refitter:
    """``rows`` all have a label. ``behind`` are the groups that weights and costs are to lift."""

    scorer: Scorer
    rows: Rows
    behind: Sequence[Comparison]
    seed: int

    @cached_property
    def template(self) -> Any:
        """An unfitted copy that fits quietly, repeatably and on one thread, as several run side by side."""
        with users_code("Copying the model"):
            model = _unwrapped(self.scorer.model)
            unfitted, changes = clone(model), {}
            for key, value in unfitted.get_params().items():
                name = key.rpartition("__")[2]
                if name == "random_state" and value is None:
                    changes[key] = self.seed % 2**31
            unfitted.set_params(**changes)
            libraries.settle(_last_step(unfitted), _last_step(model))
            return unfitted

    @property
    def takes_weights(self) -> bool:
        return weight_keyword(self.template) is not None

    def frame(self, rows: Rows) -> pd.DataFrame:
        """What an alternative is given: the model's columns under the names that the rows have."""
        return pd.concat([rows.cells(name) for name in self.scorer.inputs], axis=1)

    def fit(self, recipe: Recipe, rows: Rows) -> Refitted:
        truth, weights = answers(recipe, rows, self.behind)
        assert rows.label is not None
        # A pipeline that was fitted on the whole frame names the label too, and new rows have none.
        unread = {rows.label.column, *recipe.dropped}
        unread.update(() if recipe.family == "baseline" else rows.roles.protected)
        parameters: dict[str, Any] = {}
        if recipe.family == "irm":
            model = self._invariant(unread)
            some = np.random.default_rng(self.seed).permutation(len(rows))[:_IRM_ROWS]
            rows, truth, weights = rows.take(some), truth[some], weights[some]
            fired = [finding.rule.fires(rows.table) for finding in recipe.environments]
            parameters["environments"] = sum(own * 2**at for at, own in enumerate(fired))
        else:
            model = self._changed(recipe, unread)
        if np.ptp(weights) and weight_keyword(model.estimator):
            parameters["sample_weight"] = weights
        with users_code("Fitting"), threadpool_limits(1, "openmp"):
            return model.fit(self.frame(rows), np.array(self._classes)[truth], **parameters)

    def scores(self, model: Refitted, frame: pd.DataFrame) -> Array:
        with users_code("Scoring"), threadpool_limits(1, "openmp"):
            chances = model.chance(frame)
            if not np.isfinite(chances).all():
                raise ValueError("Some scores are not finite.")
            return chances

    def _changed(self, recipe: Recipe, unread: set[str]) -> Refitted:
        rows, scorer = self.rows, self.scorer
        labels = [rows.labels_in_frame[name] for name in scorer.inputs]
        types = dict(zip(labels, scorer.frame(rows).dtypes, strict=True))
        return Refitted(
            self.template,
            columns=dict(zip(labels, scorer.labels, strict=True)),
            classes=self._classes,
            targets=self._targets,
            types={label: own for label, own in types.items() if isinstance(own, pd.CategoricalDtype)},
            constants={
                rows.labels_in_frame[name]: _commonest(rows.cells(name))
                for name in scorer.inputs
                if name in unread
            },
            merges=recipe.merges,
            as_array=scorer.as_array,
        )

    def _invariant(self, unread: set[str]) -> Refitted:
        from auditor.training.estimators import IRMClassifier

        read = [
            name for name in self.scorer.inputs if name in self.rows.roles.candidates and name not in unread
        ]
        return Refitted(
            IRMClassifier(steps=_IRM_STEPS, random_state=self.seed % 2**31),
            columns={self.rows.labels_in_frame[name]: name for name in read},
            classes=self._classes,
        )

    @cached_property
    def _classes(self) -> tuple[Any, Any]:
        """The label's own cells, unfavourable first. Of several unfavourable values, the commonest."""
        assert self.rows.label is not None
        cells = self.rows.cells(self.rows.label.column)
        return _commonest(cells[self.rows.truth == 0]), _commonest(cells[self.rows.truth == 1])

    @cached_property
    def _targets(self) -> tuple[Any, Any]:
        """The estimator's own two classes, so that settings such as class weights keep their meaning."""
        classes = list(getattr(self.scorer.model, "classes_", (0, 1)))
        if len(classes) != 2:
            return 0, 1
        scored, other = classes[self.scorer.position], classes[self.scorer.position - 1]
        return (other, scored) if self.scorer.sign > 0 else (scored, other)


def _commonest(cells: pd.Series) -> Any:
    counts = cells.value_counts()
    return counts.index[0] if len(counts) else np.nan


def _unwrapped(model: Any) -> Any:
    """A search over settings or cutoffs is not run again, and a frozen model would not refit."""
    if isinstance(model, FrozenEstimator):
        return _unwrapped(model.estimator)
    if isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return _unwrapped(getattr(model, "estimator_", model.estimator))
    # Calibration keeps the order of the rows, which is all that one approval rate depends on.
    if isinstance(model, CalibratedClassifierCV) and isinstance(model.estimator, FrozenEstimator):
        return _unwrapped(model.estimator)
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        model = copy(model)
        model.steps = [*model.steps[:-1], (name, _unwrapped(last))]
    return getattr(model, "best_estimator_", model)


def _last_step(model: Any) -> Any:
    return _last_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model
