"""Getting one number a row from a user's model, whatever its kind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import AuditorError, InputError
from auditor.language.literal import as_text
from auditor.model import libraries
from auditor.model.rows import Rows
from auditor.outcomes.reading import Cells
from auditor.table.column import Array, to_value
from auditor.table.table import find
from auditor.wording import counted, series

_METHODS = ("predict_proba", "decision_function", "predict")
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
    return any(hasattr(model, method) for method in _METHODS)


def require_model(model: Any) -> None:
    if isinstance(model, type) or not (is_estimator(model) or callable(model)):
        raise InputError(
            "The model must be a fitted estimator, or a function from a frame to scores, and this is a "
            f"{type(model).__name__}. A file goes in --estimator, and a column of scores in --score."
        )


def outputs(model: Any, inputs: Any, position: int) -> Array:
    """The chance of the class at ``position``, or whatever comes nearest to it."""
    method = next((name for name in _METHODS if hasattr(model, name)), None)
    if libraries.is_booster(model, "xgboost"):
        method = "inplace_predict"
    values = np.asarray(_in_order(getattr(model, method)(inputs) if method else model(inputs), len(inputs)))
    if method == "predict" and hasattr(model, "classes_"):
        values = values == model.classes_[position]
    if values.ndim == 2 and (method or values.shape[1] <= 2):
        values = values[:, min(position, values.shape[1] - 1)]
    elif method == "decision_function" and position == 0:
        values = -values
    if values.shape != (len(inputs),):
        raise ModelError(f"The model must give one score a row, and gave the shape {values.shape}.")
    if isinstance(values[0], str):
        raise ModelError("The model must give numbers, and gave text. Pass the estimator, or its chances.")
    return values.astype(float)


def _in_order(result: Any, rows: int) -> Any:
    """Our frames number their rows from 0, so a function that sorts them still says whose is which."""
    is_indexed = isinstance(result, pd.Series | pd.DataFrame) and result.index.dtype.kind == "i"
    return (
        result.sort_index() if is_indexed and np.array_equal(np.sort(result.index), range(rows)) else result
    )


@dataclass(frozen=True, eq=False)
class Scorer:
    """``inputs`` are the audit's names for the columns that the model takes, and ``labels`` its own."""

    model: Any
    inputs: tuple[str, ...]
    labels: tuple[Any, ...]
    position: int = -1
    """Of the class whose chance is the score."""
    as_array: bool = False
    categories: tuple[Any, ...] = ()
    """The labels of the columns that it takes as pandas categories, which a file of text cannot hold."""
    sign: int = 1

    def frame(self, rows: Rows) -> pd.DataFrame:
        frame = pd.concat([rows.cells(name) for name in self.inputs], axis=1).set_axis(
            list(self.labels), axis=1
        )
        return frame.astype(dict.fromkeys(self.categories, "category"))

    def __call__(self, frame: pd.DataFrame) -> Array:
        """The model gets a copy, so that it cannot change our rows."""
        with users_code("The model"):
            inputs = frame.to_numpy(copy=True) if self.as_array else frame.copy()
            return np.asarray(self.sign * outputs(self.model, inputs, self.position))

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


def scorer_for(model: Any, rows: Rows, unnamed: Sequence[str], positive: Sequence[str]) -> Scorer:
    """The first way of calling the model that works. ``unnamed`` are the columns without a role."""
    position = _position(model, rows, positive)
    failures = []
    for scorer in _ways(model, rows, unnamed):
        frame = scorer.frame(rows)
        text = tuple(label for label in frame if frame[label].dtype.kind == "O")
        errors = []
        for categories in dict.fromkeys([_learnt_categories(scorer, frame), text]):
            tried = replace(scorer, position=position, categories=categories)
            try:
                tried(tried.frame(rows)[:_TRIAL_ROWS])
                return tried
            except ModelError as error:
                errors.append(error)
        failures.append(errors[0])
    # The last way gave it the most columns, so that failure is not for want of one.
    raise failures[-1] if is_estimator(model) or "KeyError" in str(failures[0]) else failures[0]


def _learnt_categories(scorer: Scorer, frame: pd.DataFrame) -> tuple[Any, ...]:
    """LightGBM would take the code 7 for an unknown one without a word, if it learnt 007."""
    learnt = {} if scorer.as_array else libraries.categories(scorer.model)
    for at, known in learnt.items():
        cells = frame.iloc[:, at].dropna()
        if known and len(cells) and not cells.isin(known).any():
            raise ModelError(f"The model knows none of the values of {scorer.inputs[at]}.")
    return tuple(scorer.labels[at] for at in learnt)


def _ways(model: Any, rows: Rows, unnamed: Sequence[str]) -> Iterator[Scorer]:
    if wanted := libraries.column_names(model):
        yield _by_name(model, wanted, rows)
        return
    names = list(rows.labels_in_frame)
    with_protected = {*unnamed, *rows.roles.protected}
    choices = [set(unnamed), set(rows.roles.candidates), with_protected, set(names) - {rows.roles.label}]
    orders = [tuple(name for name in names if name in chosen) for chosen in (*choices, set(names))]
    count = getattr(model, "n_features_in_", None)
    if count is not None and not (orders := [order for order in orders[:3] if len(order) == count]):
        raise ModelError(
            f"The model takes {counted(count, 'column')} without names, and the table has {len(unnamed)} "
            "besides those named in the options. Leave the others out with --ignore."
        )
    for inputs in filter(None, dict.fromkeys(orders)):
        labels = tuple(rows.labels_in_frame[name] for name in inputs)
        yield Scorer(model, inputs, labels, as_array=count is not None)


def _by_name(model: Any, wanted: Sequence[str], rows: Rows) -> Scorer:
    names = list(rows.labels_in_frame)
    # LightGBM writes the spaces in a name as underscores.
    respelt = {name.replace(" ", "_"): name for name in names}
    found = [find(name, names) or respelt.get(name) for name in wanted]
    if absent := [name for name, match in zip(wanted, found, strict=True) if match is None]:
        more = [f"{len(absent) - 5} more"] if len(absent) > 5 else []
        raise ModelError(
            f"The model wants columns that the table lacks: {series([*absent[:5], *more])}. If they are "
            "made from the table's, pass the pipeline that makes them."
        )
    inputs = tuple(filter(None, found))
    labels = [
        name if respelt.get(match) == name else match for name, match in zip(inputs, wanted, strict=True)
    ]
    return Scorer(model, inputs, tuple(labels))


def _position(model: Any, rows: Rows, positive: Sequence[str]) -> int:
    """Of the favourable class, where the model has a class of that name; else of the last."""
    classes = [as_text(to_value(value)) for value in getattr(model, "classes_", ())]
    wanted = map(as_text, rows.label.values) if rows.label else positive
    found = set(map(Cells("", "text", classes).meant_by, wanted)) - {None}
    if len(found) == 1:
        return classes.index(str(found.pop()))
    if len(classes) > 2:
        raise ModelError(f"The model has {len(classes)} classes. Name the favourable one with --positive.")
    return 1
