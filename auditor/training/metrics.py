"""Accuracy, AUC and the two fairness distances of a trained model, and how surely two differ over seeds."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from auditor.learn.comparing import Predictions
from auditor.record.training import Spread
from auditor.stats import Z95, Estimate

Figure = Literal["accuracy", "auc", "dp_gap", "eo_gap"]


def estimate(name: Figure, predictions: Predictions) -> Estimate | None:
    """None where it is undefined, as when the rows, or for equalized odds a group's, lack a label."""
    cases = predictions.cases
    (target,) = cases.groups
    if name == "accuracy":
        return predictions.accuracy
    if name == "auc":
        return predictions.auc if np.ptp(cases.truth) else None
    if name == "dp_gap":
        return predictions.gap(target)
    labels = cases.truth == 0, cases.truth == 1
    with_no, with_yes = (list(map(bool, predictions.shares(target, label))) for label in labels)
    false, true = (predictions.gap(target, label) for label in labels)
    if false is None or true is None or with_no != with_yes:
        return None
    return Estimate((false.value + true.value) / 2, (false.influence + true.influence) / 2, cases.people)


def figure(name: Figure, predictions: Predictions) -> float:
    """NaN where it is undefined."""
    found = estimate(name, predictions)
    return found.value if found else math.nan


def change_interval(
    name: Figure, seeds: Sequence[tuple[Predictions, Predictions]]
) -> tuple[float, float] | None:
    """A 95% interval for the second model's figure less the first's, from each seed's two models.

    Seeds share rows, so more seeds must not narrow it.
    """
    changes = []
    for first, second in seeds:
        before, after = estimate(name, first), estimate(name, second)
        if before is None or after is None:
            return None
        changes.append(after - before)
    values = np.array([change.value for change in changes])
    half = Z95 * math.sqrt(np.mean([change.error**2 for change in changes]) + values.var())
    return round(float(values.mean() - half), 6), round(float(values.mean() + half), 6)


def spread(values: Sequence[float]) -> Spread:
    numbers = np.array(values, dtype=float)
    return Spread(
        mean=_rounded(numbers.mean()),
        sd=_rounded(numbers.std(ddof=1)) if len(numbers) > 1 else None,
        values=tuple(map(_rounded, numbers)),
    )


def _rounded(number: float) -> float | None:
    return None if np.isnan(number) else round(float(number), 6)
