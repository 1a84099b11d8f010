"""The model under audit: the user's own, a surrogate for its scores, or a reference model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.language.formulas.words import Has
from auditor.language.literal import as_text
from auditor.learn.sample import LEAST_OF_A_CLASS
from auditor.model.frames import as_audited
from auditor.model.reference import BoostedClassifier, BoostedRegressor
from auditor.model.rows import TRAINING, Rows
from auditor.model.scoring import ModelError, Scorer, scorer_for
from auditor.table.column import Array, to_value

_SURROGATE_ROUNDS = 200
_LEAST_FOR_A_SURROGATE = 60


@dataclass(frozen=True, eq=False)
class Subject:
    """``scores`` belong to ``rows``, and may be NaN. Without a ``scorer`` they cannot be explained."""

    rows: Rows
    scores: Array
    scorer: Scorer | None
    meaning: str
    surrogate_fit: float | None = None
    is_steady: bool = True
    """False for a model whose score for a row is random, or depends on the other rows."""


def given(model: Any, rows: Rows, unnamed: Sequence[str], positive: Sequence[str], seed: int) -> Subject:
    try:
        scorer = scorer_for(model, rows, unnamed, positive)
    except ModelError as failure:
        rows = replace(rows, frame=as_audited(rows.frame, rows.table))
        try:
            scorer = scorer_for(model, rows, unnamed, positive)
        except ModelError:
            raise failure from failure.__cause__
    frame = scorer.frame(rows)
    scores = scorer(frame)
    if not np.isfinite(scores).any():
        raise ModelError("The model gave NaN, or no finite score, for every row.")
    meaning = "what the model returns"
    if hasattr(model, "classes_"):
        kind = "chance of" if hasattr(model, "predict_proba") else "score for"
        meaning = f"the model's {kind} the class {as_text(to_value(model.classes_[scorer.position]))}"
    if not scorer.is_steady(frame, scores):
        return _with_surrogate(Subject(rows, scores, None, meaning, is_steady=False), seed)
    return Subject(rows, scores, scorer, meaning)


def reference(rows: Rows, seed: int) -> Subject:
    """Fitted on the training rows, and audited on the others."""
    if rows.label is None:
        raise ModelError(
            f"No reference model was fitted: {rows.roles.label} does not have two values. Name the "
            "favourable one with --positive, or turn amounts into yes and no first."
        )
    training = rows.take((rows.part == TRAINING) & rows.labelled)
    if not training.has_both_classes:
        raise ModelError(
            f"No reference model was fitted: it needs {2 * LEAST_OF_A_CLASS} rows with each value of the "
            "label."
        )
    scorer = _fitted(BoostedClassifier(random_state=seed % 2**31), training, training.truth)
    held_out = rows.take(rows.part != TRAINING)
    return Subject(held_out, scorer(scorer.frame(held_out)), scorer, "the chance of the favourable label")


def scored(rows: Rows, name: str, seed: int) -> Subject:
    column = rows.table[name]
    if column.kind != "number":
        raise InputError(
            f"--score {name!r} must hold numbers. For decisions, use 'auditor audit --prediction'."
        )
    scores = column.spread(column.values.astype(float), np.nan)
    return _with_surrogate(Subject(rows, scores, None, f"the column {name}"), seed)


def _with_surrogate(subject: Subject, seed: int) -> Subject:
    """With a model that learns the scores from the candidates of the training rows."""
    rows, scores = subject.rows, subject.scores
    finite = np.isfinite(scores) & (rows.weights > 0)
    training, held_out = finite & (rows.part == TRAINING), finite & (rows.part != TRAINING)
    if min(training.sum(), held_out.sum()) < _LEAST_FOR_A_SURROGATE / 2 or not np.ptp(scores[held_out]):
        return subject
    model = BoostedRegressor(rounds=_SURROGATE_ROUNDS, random_state=seed % 2**31)
    scorer = _fitted(model, rows.take(training), scores[training])
    fit = model.score(scorer.frame(rows.take(held_out)), scores[held_out], rows.weights[held_out])
    return replace(subject, scorer=scorer, surrogate_fit=float(fit))


def _fitted(model: BoostedClassifier | BoostedRegressor, rows: Rows, answers: Array) -> Scorer:
    texts = [formula.column for formula in rows.roles.formulas if isinstance(formula, Has)]
    # A text whose cells never repeat is no candidate itself.
    read = dict.fromkeys([*rows.roles.candidates, *texts])
    inputs = tuple(name for name in read if name in rows.labels_in_frame)
    if not inputs:
        raise ModelError("No column is left for a model to learn from.")
    scorer = Scorer(model, inputs, inputs, position=1)
    model.set_params(ordered=[name for name in inputs if rows.table[name].ordered], texts=sorted(set(texts)))
    model.fit(scorer.frame(rows), answers, None if rows.roles.weight is None else rows.weights)
    return scorer
