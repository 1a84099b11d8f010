"""The model under audit: the user's own, a surrogate for its scores, or a reference model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.language.formulas.words import Has
from auditor.learn.comparing import Contrast, Refits
from auditor.learn.sample import LEAST_OF_A_CLASS
from auditor.learn.splits import Fold
from auditor.model.adapter import Adapter, ModelError, score_of
from auditor.model.frames import Readings
from auditor.model.libraries import is_regressor, method_of
from auditor.model.reference import BoostedClassifier, BoostedRegressor
from auditor.model.rows import Rows
from auditor.model.wiring import classes_of, favourable_classes, order_doubts, wire
from auditor.outcomes.references import LEAST_ROWS
from auditor.runtime import Run
from auditor.stats import standard_error
from auditor.table.column import Array, Mask
from auditor.table.table import Doubt
from auditor.wording import series

_SURROGATE_ROUNDS = 200
_LEAST_FOR_A_SURROGATE = 60
_EVENED, _CLEARLY = 0.15, 4
"""In standard deviations of the scores, and in standard errors."""


@dataclass(frozen=True, eq=False)
class Subject:
    """``scores`` belong to ``rows``, and may be NaN. Without an ``adapter`` they cannot be explained."""

    rows: Rows
    scores: Array
    adapter: Adapter | None
    meaning: str
    surrogate_fit: float | None = None
    is_steady: bool = True
    """False for a model whose score for a row is random, or depends on the other rows."""
    classes: Sequence[str] = ()
    is_directed: bool = False
    """Its score is known to be that of the favourable classes."""
    decisions: Mask | None = None
    """Whom its ``predict`` puts in the scored classes."""
    has_threshold: bool = False
    """That is by a rule of its own, and not by the likeliest class."""
    gives_amounts: bool = False
    """The model says that it is a regressor."""
    protected_inputs: tuple[str, ...] = ()
    doubts: Sequence[Doubt] = ()

    def scores_of(self, rows: Rows) -> Array:
        """For some of its rows, in any order."""
        return np.asarray(self.scores[self.rows.number.searchsorted(rows.number)])


def given(
    model: Any,
    rows: Rows,
    readings: Readings,
    unnamed: Sequence[str],
    ordered: Sequence[str],
    named: Sequence[str],
    seed: int,
) -> Subject:
    """``named`` are the classes that the user calls favourable. See ``wire`` for the rest."""
    adapter, rows, doubts = wire(model, rows, readings, unnamed, ordered)
    frame, roles = adapter.frame(rows), rows.roles
    values = adapter.outputs(frame)
    classes = classes_of(model, values)
    positions = favourable_classes(classes, values, rows, named)
    adapter = replace(adapter, positions=positions or (len(classes) - 1,))
    scores = score_of(model, values, adapter.positions)
    meaning = "what the model returns"
    if classes:
        kind = "score for" if method_of(model) in ("decision_function", "predict") else "chance of"
        meaning = f"the model's {kind} the class {series([classes[at] for at in adapter.positions], 'or')}"
    subject = Subject(
        rows, scores, None, meaning, classes=classes, is_directed=bool(positions), doubts=doubts
    )
    # Fitted to yes and no, a regressor gives chances, give or take a little.
    subject = replace(subject, gives_amounts=is_regressor(model) and bool((np.abs(scores) > 2).any()))
    if not np.isfinite(scores).any():
        return subject
    if not adapter.is_steady(frame, scores):
        return _with_surrogate(replace(subject, is_steady=False), seed)
    watched = (*roles.group_columns, roles.label)
    read = tuple(name for name in adapter.inputs if name in watched and adapter.reads(name, frame))
    if roles.label in read:
        raise ModelError(f"The model reads the label, {roles.label}, so its scores predict nothing.")
    decisions, has_threshold = adapter.decisions(frame, values, seed)
    return replace(
        subject,
        adapter=adapter,
        decisions=decisions,
        has_threshold=has_threshold,
        protected_inputs=read,
        doubts=[*doubts, *order_doubts(adapter, rows.take(np.isfinite(scores)), ordered)],
    )


def reference(rows: Rows, seed: int, run: Run) -> Subject:
    """Each half of the rows is scored by trees that learnt from the other."""
    if rows.label is None:
        raise ModelError(
            f"No reference model was fitted: {rows.roles.label} is no amount, and does not have two values. "
            "Name the favourable ones with --positive."
        )
    label = rows.label

    def fit(fold: Fold) -> tuple[Adapter, Array]:
        training = rows.take(fold.training[rows.labelled[fold.training]])
        if not training.has_both_classes:
            raise ModelError(
                f"No reference model was fitted: it needs {2 * LEAST_OF_A_CLASS} rows with each value of "
                "the label."
            )
        answers = training.truth if rows.amounts is None else label.numbers(training.table)
        adapter = _fitted(boosted(training, seed), training, answers)
        return adapter, adapter(adapter.frame(rows).iloc[fold.test])

    refits = Refits.of(rows.folds, fit, run)
    meaning = "the chance of the favourable label" if rows.amounts is None else "the predicted amount"
    return Subject(rows, refits.by_row, refits.models[0], meaning, is_directed=label.directed)


def scored(rows: Rows, name: str, seed: int) -> Subject:
    column = rows.table[name]
    if column.kind != "number":
        raise InputError(
            f"--score {name!r} must hold numbers. For decisions, use 'auditor audit --prediction'."
        )
    return _with_surrogate(Subject(rows, column.numbers, None, f"the column {name}"), seed)


def _with_surrogate(subject: Subject, seed: int) -> Subject:
    """With a model that learns the scores from the candidates of the training rows."""
    rows, scores = subject.rows, subject.scores
    finite = np.isfinite(scores) & (rows.weights > 0)
    training, held_out = finite & (rows.half == 0), finite & (rows.half == 1)
    if min(training.sum(), held_out.sum()) < _LEAST_FOR_A_SURROGATE / 2 or not np.ptp(scores[held_out]):
        return subject
    model = BoostedRegressor(rounds=_SURROGATE_ROUNDS)
    adapter = _fitted(boosted(rows, seed, model=model), rows.take(training), scores[training])
    fit = model.score(adapter.frame(rows.take(held_out)), scores[held_out], rows.weights[held_out])
    return replace(subject, adapter=adapter, surrogate_fit=float(fit))


def evens_out(subject: Subject, contrasts: Sequence[Contrast], seed: int) -> bool:
    """Whether the scores lack much of a gap that trees, which learnt them from other rows, give these rows.

    A model that does not read the groups can do that only by knowing the rows.
    """
    if subject.surrogate_fit is None:
        subject = _with_surrogate(subject, seed)
    if subject.surrogate_fit is None or subject.adapter is None:
        return False
    rows = subject.rows.take(subject.rows.half == 1)
    scores, expected = subject.scores_of(rows), subject.adapter(subject.adapter.frame(rows))
    left = scores - expected - np.average(scores - expected, weights=rows.weights)
    for contrast in contrasts:
        if contrast.is_measurable(rows, LEAST_ROWS):
            sides = contrast.difference(rows)
            evened = -np.sign(sides @ expected) * (sides @ left)
            if evened > max(_EVENED * scores.std(), _CLEARLY * standard_error(sides * left, rows.people)):
                return True
    return False


def boosted(rows: Rows, seed: int, names: Sequence[str] = (), model: Any = None) -> Adapter:
    """Our own unfitted trees on these columns, or else on the candidates. By default they suit the label."""
    if model is None:
        model = BoostedClassifier() if rows.amounts is None else BoostedRegressor()
    texts = [formula.column for formula in rows.roles.formulas if isinstance(formula, Has)]
    # A text whose cells never repeat is no candidate itself.
    read = dict.fromkeys(names or [*rows.roles.candidates, *texts])
    inputs = tuple(name for name in read if name in rows.labels_in_frame and name in rows.table.columns)
    if not inputs:
        raise ModelError("No column is left for a model to learn from.")
    ordered = [name for name in inputs if rows.table[name].ordered]
    model.set_params(ordered=ordered, texts=sorted({*texts} & {*inputs}), random_state=seed % 2**31)
    return Adapter(model, inputs, inputs)


def _fitted(adapter: Adapter, rows: Rows, answers: Array) -> Adapter:
    adapter.model.fit(adapter.frame(rows), answers, None if rows.roles.weight is None else rows.weights)
    return adapter
