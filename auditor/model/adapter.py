"""The one way in which a user's model is called, whatever its kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import AuditorError, InputError
from auditor.model import libraries
from auditor.model.rows import Rows
from auditor.record.model import ModelKind
from auditor.table.column import Array, Mask

_TRIAL_ROWS = 200


class ModelError(Exception):
    """A user's model failed. ``said`` is its own message, which may quote cells."""

    def __init__(self, text: str, said: str = "") -> None:
        super().__init__(text)
        self.said = said


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """A model may raise anything."""
    try:
        yield
    except ModelError:
        raise
    except Exception as error:
        said = " ".join(str(error).split())[:300]
        kind = "failed" if isinstance(error, AuditorError) else f"raised {type(error).__name__}"
        raise ModelError(f"{what} {kind}.", said) from error


def is_estimator(model: Any) -> bool:
    return libraries.method_of(model) is not None


def require_model(model: Any) -> None:
    if isinstance(model, type) or not (is_estimator(model) or callable(model)):
        raise InputError(
            "The model must be a fitted estimator, or a function from a frame to scores, and this is a "
            f"{type(model).__name__}. A file goes in --estimator, and a column of scores in --score."
        )


def kind_of(model: Any) -> ModelKind:
    return "estimator" if is_estimator(model) else "function"


def name_of(model: Any) -> str:
    if isinstance(steps := getattr(model, "steps", None), list):
        return f"{type(steps[-1][1]).__name__} pipeline"
    return str(getattr(model, "__name__", type(model).__name__))


def outputs(model: Any, inputs: Any, **keywords: Any) -> Array:
    """A number a row or, for a model of classes, a column for each."""
    method, classes = libraries.method_of(model), getattr(model, "classes_", None)
    values = np.asarray(_in_order(libraries.ask(model, inputs, **keywords), len(inputs)))
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim not in (1, 2) or len(values) != len(inputs):
        raise ModelError(f"The model must give one score a row, and gave the shape {values.shape}.")
    if method == "predict" and classes is not None and len(classes):
        values = values[:, None] == np.asarray(classes)
    elif method == "decision_function" and values.ndim == 1:
        values = np.column_stack([-values, values]) / 2
    if isinstance(values.flat[0], str):
        raise ModelError("The model must give numbers, and gave text. Pass the estimator, or its chances.")
    return values.astype(float)


def score_of(model: Any, values: Array, positions: tuple[int, ...]) -> Array:
    """Of its ``outputs``: the chance of the classes at ``positions``, or their lead in margin."""
    if values.ndim == 1:
        return values
    chosen = values[:, list(positions)]
    if libraries.method_of(model) == "decision_function":
        return np.asarray(chosen.max(axis=1) - np.delete(values, positions, axis=1).max(axis=1))
    return np.asarray(chosen.sum(axis=1))


def _in_order(result: Any, rows: int) -> Any:
    """Our frames number their rows from 0, so a function that sorts them still says whose is which."""
    is_indexed = isinstance(result, pd.Series | pd.DataFrame) and result.index.dtype.kind == "i"
    return (
        result.sort_index() if is_indexed and np.array_equal(np.sort(result.index), range(rows)) else result
    )


@dataclass(frozen=True, eq=False)
class Adapter:
    """``inputs`` are the audit's names for the columns that the model takes, and ``labels`` its own."""

    model: Any
    inputs: tuple[str, ...]
    labels: tuple[Any, ...]
    as_array: bool = False
    positions: tuple[int, ...] = (1,)
    """Of the classes whose chances add up to the score."""
    sign: int = 1
    sensitive: tuple[Any, ...] = ()
    """The labels of the columns that it takes as ``sensitive_features``."""
    width: int | None = None
    """How many of the columns, from the first, are its features, if not all."""

    def frame(self, rows: Rows) -> pd.DataFrame:
        return rows.columns(self.inputs).set_axis(list(self.labels), axis=1)

    def features(self, frame: pd.DataFrame) -> Any:
        """The model gets a copy, so that it cannot change our rows."""
        features = frame.iloc[:, : self.width]
        return features.to_numpy(copy=True) if self.as_array else features.copy()

    def outputs(self, frame: pd.DataFrame) -> Array:
        with users_code("The model"):
            return outputs(self.model, self.features(frame), **self._keywords(frame))

    def __call__(self, frame: pd.DataFrame) -> Array:
        return np.asarray(self.sign * score_of(self.model, self.outputs(frame), self.positions))

    def decisions(self, frame: pd.DataFrame, values: Array, seed: int) -> tuple[Mask | None, bool]:
        """Whom its ``predict`` puts in the scored classes, and whether that is by a rule of its own.

        ``values`` are its ``outputs``. To take the likeliest class is no such rule: nobody chose it.
        """
        model, keywords = self.model, self._keywords(frame)
        if values.ndim == 1 or not hasattr(model, "predict"):
            return None, False
        is_mitigated = libraries.library_of(model) == "fairlearn"
        if not is_mitigated and not hasattr(model, "classes_"):
            return None, False
        if libraries.method_of(model) == "_pmf_predict":
            keywords["random_state"] = seed % 2**32
        with users_code("The model"):
            decided = np.ravel(model.predict(self.features(frame), **keywords))
            is_class = decided[:, None] == np.asarray(getattr(model, "classes_", (0, 1)))
        is_likeliest = (is_class & (values >= values.max(axis=1, keepdims=True) - 1e-6)).any(axis=1)
        has_threshold = any(isinstance(layer, libraries.THRESHOLDS) for layer in libraries.layers(model))
        is_own = is_mitigated or has_threshold or not is_likeliest[np.isfinite(values).all(axis=1)].all()
        if not is_class.any():
            raise ModelError("The model's predict gives none of its classes. Give a --cutoff.")
        return np.asarray(is_class[:, list(self.positions)].any(axis=1)), is_own

    def is_steady(self, frame: pd.DataFrame, scores: Array) -> bool:
        """Whether some rows get the same scores again, in other company."""
        some = min(_TRIAL_ROWS, (len(frame) + 1) // 2)
        slack = 1e-3 * scores[np.isfinite(scores)].std()
        return bool(np.allclose(self(frame[:some]), scores[:some], rtol=1e-6, atol=slack, equal_nan=True))

    def reads(self, name: str, frame: pd.DataFrame) -> bool:
        """Whether shuffling this input changes a score."""
        rng = np.random.default_rng(0)
        some = frame.iloc[rng.permutation(len(frame))[:5000]].reset_index(drop=True)
        shuffled, label = some.copy(), self.labels[self.inputs.index(name)]
        shuffled[label] = some[label].array.take(rng.permutation(len(some)))
        return not np.allclose(self(some), self(shuffled), rtol=1e-9, atol=1e-12, equal_nan=True)

    def _keywords(self, frame: pd.DataFrame) -> dict[str, Any]:
        return {"sensitive_features": frame[list(self.sensitive)].to_numpy()} if self.sensitive else {}
