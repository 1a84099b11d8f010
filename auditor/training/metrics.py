"""Accuracy, AUC and the two fairness distances of trained models, and how surely two differ over seeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from auditor.learn.comparing import Cases, Predictions, Refits
from auditor.learn.splits import Fold
from auditor.record.training import METHOD_NAMES, Method, Split, Spread
from auditor.stats import Z95, Estimate
from auditor.table.column import Array
from auditor.training.network import Network

Figure = Literal["accuracy", "auc", "dp_gap", "eo_gap"]
FIGURE_NAMES: dict[Figure, str] = {
    "accuracy": "accuracy",
    "auc": "AUC",
    "dp_gap": "gap in approvals",
    "eo_gap": "gap in error rates",
}


@dataclass(frozen=True, eq=False)
class Fitted:
    network: Network
    collapsed: bool


@dataclass(frozen=True, eq=False)
class Repeat:
    """What one seed gave. ``slopes`` are ERM's and IRM's, by feature."""

    fold: Fold
    models: dict[Method, Fitted]
    slopes: Array
    upper_bound: tuple[float, int, int] | None


@dataclass(frozen=True)
class Change:
    """A figure of one method, then of another, on the same rows. ``interval`` is None if it is undefined."""

    name: Figure
    before: float
    after: float
    interval: tuple[float, float] | None

    @property
    def size(self) -> float:
        return self.after - self.before

    @property
    def sure(self) -> bool:
        return self.interval is not None and (self.interval[0] > 0 or self.interval[1] < 0)

    def __str__(self) -> str:
        form = ".3f" if self.name == "auc" else ".1%"
        return f"{FIGURE_NAMES[self.name]} from {self.before:{form}} to {self.after:{form}}"


class SeedFigures:
    """Those of all seeds, on each of the ``tests``. ``x`` holds the features of every row.

    Each seed is a fold. Its methods were not refitted one by one, since one tensor trains them all at once.
    """

    def __init__(self, repeats: Sequence[Repeat], x: Array, tests: Mapping[Split, Cases]) -> None:
        self.repeats, self.tests = repeats, tests
        self.methods = [method for method in METHOD_NAMES if method in repeats[0].models]
        self.refits = {method: self._refits(method, x) for method in self.methods}

    def _refits(self, method: Method, x: Array) -> Refits[Fitted]:
        models = {one.fold: one.models[method] for one in self.repeats}
        return Refits.of(list(models), lambda fold: (models[fold], models[fold].network.logits(x[fold.test])))

    def collapsed(self, method: Method) -> tuple[int, ...]:
        return tuple(seed for seed, model in enumerate(self.refits[method].models) if model.collapsed)

    def by_seed(self, name: Figure, method: Method, split: Split) -> list[float]:
        return [figure(name, predictions) for predictions in self.refits[method].apart(self.tests[split])]

    def mean(self, name: Figure, method: Method, split: Split) -> float:
        return float(np.mean(self.by_seed(name, method, split)))

    def change(self, name: Figure, first: Method, second: Method, split: Split = "natural") -> Change:
        seeds = zip(
            *(self.refits[method].apart(self.tests[split]) for method in (first, second)), strict=True
        )
        before, after = self.mean(name, first, split), self.mean(name, second, split)
        return Change(name, before, after, change_interval(name, list(seeds)))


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
