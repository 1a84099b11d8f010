"""Accuracy, AUC and the two fairness distances, and how surely two models differ in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.stats import rankdata

from auditor.record.training import Spread
from auditor.stats import Z95, area_under_curve
from auditor.table.column import Array, Mask
from auditor.training.network import cross_entropy

Figure = Literal["accuracy", "dp_gap", "eo_gap"]
_DRAWS = 1000


@dataclass(frozen=True, eq=False)
class Tested:
    """The truth about some test rows. A row whose group is ``group_count`` belongs to none."""

    y: Array
    groups: Array
    group_count: int
    people: Array

    def counts(self, *predictions: Mask) -> Array:
        """Rows by group, label and each of the predictions."""
        cells, shape = self._cells(predictions)
        return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)

    def resampled(self, predictions: Sequence[Mask], draws: int, random: np.random.Generator) -> Array:
        """The counts of so many draws of people, each with all of their rows."""
        cells, shape = self._cells(predictions)
        patterns, people = _patterns(cells, self.people, int(np.prod(shape)))
        drawn = random.multinomial(people.sum(), people / people.sum(), draws)
        return np.asarray(drawn @ patterns).reshape(draws, *shape)

    def _cells(self, predictions: Sequence[Mask]) -> tuple[Array, tuple[int, ...]]:
        shape = (self.group_count + 1, 2, *(2 for _ in predictions))
        parts = [part.astype(int) for part in (self.groups, self.y, *predictions)]
        return np.asarray(np.ravel_multi_index(parts, shape)), shape

    def auc(self, logits: Array) -> float:
        """NaN if the rows lack a class."""
        return area_under_curve(self.y == 1, logits) if 0 < self.y.mean() < 1 else np.nan


def _patterns(cells: Array, people: Array, size: int) -> tuple[Array, Array]:
    """Each way in which a person's rows fall into the cells, and how many people have it.

    People with the same pattern can be drawn as one, which spares a random number for each person.
    """
    known, numbers = np.unique(people, return_inverse=True)
    if len(known) == len(people):
        return np.eye(size), np.bincount(cells, minlength=size)
    by_person = np.bincount(numbers * size + cells, minlength=len(known) * size).reshape(-1, size)
    patterns, counts = np.unique(by_person, axis=0, return_counts=True)
    return patterns.astype(float), counts


def figure(name: Figure, counts: Array) -> Array:
    """A figure of counts by (..., group, label, prediction); NaN where it is undefined."""
    if name == "accuracy":
        return np.asarray(np.trace(counts, axis1=-2, axis2=-1).sum(axis=-1) / counts.sum(axis=(-3, -2, -1)))
    known = counts[..., :-1, :, :]
    present = known.any(axis=(-2, -1))

    def gap(by_prediction: Array) -> Array:
        with np.errstate(invalid="ignore"):
            rates = by_prediction[..., 1] / by_prediction.sum(axis=-1)
        widest = np.where(present, rates, 0).max(axis=-1) - np.where(present, rates, 1).min(axis=-1)
        return np.where(present.sum(axis=-1) > 1, widest, np.nan)

    if name == "dp_gap":
        return gap(known.sum(axis=-2))
    return np.asarray((gap(known[..., 0, :]) + gap(known[..., 1, :])) / 2)


def spread(values: Sequence[float | Array]) -> Spread:
    numbers = np.array(values, dtype=float)
    return Spread(
        mean=rounded(numbers.mean()),
        sd=rounded(numbers.std(ddof=1)) if len(numbers) > 1 else None,
        values=tuple(map(rounded, numbers)),
    )


def rounded(number: float) -> float | None:
    return None if np.isnan(number) else round(float(number), 6)


def change_interval(name: Figure, seeds: Sequence[tuple[Tested, Mask, Mask]]) -> tuple[float, float] | None:
    """A 95% interval for the second model's figure minus the first's, from each seed's predictions.

    A draw takes one seed and resamples its people. Seeds share rows, so more seeds must not narrow it.
    """
    random = np.random.default_rng(0)
    changes = []
    for tested, first, second in seeds:
        draws = tested.resampled((first, second), math.ceil(_DRAWS / len(seeds)), random)
        changes.append(figure(name, draws.sum(axis=-2)) - figure(name, draws.sum(axis=-1)))
    defined = (pooled := np.concatenate(changes))[~np.isnan(pooled)]
    if not len(defined):
        return None
    low, high = np.quantile(defined, [0.025, 0.975])
    return round(float(low), 6), round(float(high), 6)


def auc_change_interval(seeds: Sequence[tuple[Tested, Array, Array]]) -> tuple[float, float] | None:
    """The same for AUC, from each seed's logits, by DeLong's variance with a person's rows taken together."""
    changes, variances = [], []
    for tested, first, second in seeds:
        if not 0 < tested.y.mean() < 1:
            return None
        gains = _placements(tested.y, second) - _placements(tested.y, first)
        change = gains[tested.y == 1].mean()
        influence = (gains - change) / np.bincount(tested.y)[tested.y]
        changes.append(change)
        variances.append(np.square(np.bincount(tested.people, influence)).sum())
    middle, half = float(np.mean(changes)), Z95 * math.sqrt(np.mean(variances) + np.var(changes))
    return round(middle - half, 6), round(middle + half, 6)


def _placements(y: Array, logits: Array) -> Array:
    """For each row, the share of the other class that is on the right side of it. Their mean is the AUC."""
    below = rankdata(logits)
    for label in (0, 1):
        below[y == label] -= rankdata(logits[y == label])
    return np.asarray(np.where(y == 1, below / (y == 0).sum(), 1 - below / (y == 1).sum()))


def has_collapsed(logits: Array, y: Array, weights: Array | None = None) -> bool:
    """Whether, on its own training rows, a model gives nearly one answer or knows little but the base rate.

    Zero logits satisfy IRM's penalty in every environment, and a constant answer has no gap between groups.
    """
    rate = float(np.average(y, weights=weights))
    said = float(np.average(logits > 0, weights=weights))
    if min(said, 1 - said) <= 0.05 * min(rate, 1 - rate):
        return True
    constant = -(rate * np.log(rate) + (1 - rate) * np.log1p(-rate))
    return bool(cross_entropy(logits, y, weights) > 0.98 * constant)
