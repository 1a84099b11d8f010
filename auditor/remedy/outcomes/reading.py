"""The prediction and the label as yes or no, and what had to be assumed for that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.errors import InputError
from auditor.evidence.outcome import (
    ADVERSE,
    Score,
    binary_outcome,
    is_guess,
    matching,
    named_for,
    sounds_adverse,
    split_entry,
)
from auditor.evidence.roles import Outcome, Roles
from auditor.language.literal import as_text
from auditor.remedy.outcomes.reference import named_references
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, Kind, Value, fold, to_value
from auditor.table.dataset import Dataset
from auditor.table.sketch import Sketch
from auditor.table.table import Notice, Table

_MOST_CLASSES = 5
"""A prediction with more whole numbers than this, and than the label has, holds scores."""
_CLEARLY = 2.5
"""Standard errors between the mean scores of the two sides of the label."""
_DIRECTIONS = {"high": True, "low": False}


@dataclass(frozen=True)
class _Column:
    name: str
    kind: Kind
    sketch: Sketch

    @property
    def values(self) -> list[Value]:
        return [to_value(value) for value in self.sketch.values]

    def has(self, text: str) -> bool:
        return matching(text, self.kind, self.values) is not None


def read_outcomes(
    dataset: Dataset, roles: Roles, settings: Settings, run: Run
) -> tuple[list[Outcome], list[Notice]]:
    """The prediction and then the label, as yes or no. Options that fit neither are refused."""
    named_references(roles, settings.reference)
    names = [name for name in (roles.prediction, roles.label) if name]
    if not names:
        return [], []
    sketches = dataset.parts.reduce(
        lambda table: [Sketch.of(table[name], roles.weights(table)) for name in names],
        run,
        "Reading the outcome",
    )
    kinds = {column.name: column.kind for column in dataset.info.columns}
    columns = {name: _Column(name, kinds[name], own) for name, own in zip(names, sketches, strict=True)}
    scores = columns.get(roles.prediction or "")
    if scores and not _holds_scores(scores, columns.get(roles.label or ""), settings):
        scores = None
    _refuse_strays(settings.positive, list(columns.values()), scores)

    decided = [column for column in columns.values() if column is not scores]
    outcomes, notices = _decisions(decided, settings.positive, roles.prediction)
    if scores:
        label = outcomes[0] if outcomes else None
        cut, assumed = cut_scores(scores.name, label, dataset, roles, settings, run)
        outcomes, notices = [cut, *outcomes], [*notices, *assumed]
    elif roles.prediction and (settings.cutoff is not None or settings.approval_rate is not None):
        text = f"{roles.prediction} holds decisions, so --cutoff and --approval-rate do not apply to it."
        notices.append(Notice(text, roles.prediction))
    if len({outcome.positive for outcome in outcomes}) > 1:
        first, second = (_stated(outcome) for outcome in outcomes)
        notices.append(Notice(f"Error rates take {first} to predict {second}.", names[0]))
    return outcomes, notices


def _stated(outcome: Outcome) -> str:
    return f"{outcome.column} {'of' if isinstance(outcome, Score) else '='} {outcome.positive}"


def _holds_scores(prediction: _Column, label: _Column | None, settings: Settings) -> bool:
    """Numbers are scores, unless there are two of them or --positive names one as a class."""
    values = prediction.sketch.values
    if prediction.kind != "number" or len(values) < 2:
        return False
    own = named_for(prediction.name, settings.positive)
    if own is not None:
        return fold(own) in _DIRECTIONS
    if len(values) == 2:
        return False
    if (
        settings.cutoff is not None
        or settings.approval_rate is not None
        or (values != np.round(values)).any()
    ):
        return True
    for_label = label is not None and len(values) > max(_MOST_CLASSES, len(label.sketch.values))
    return for_label or not any(map(prediction.has, settings.positive))


def _refuse_strays(entries: Sequence[str], columns: Sequence[_Column], scores: _Column | None) -> None:
    """Each entry of --positive must name a column, or a value of one."""
    names = [column.name for column in columns]
    decided = [column for column in columns if column is not scores]
    for entry in entries:
        if split_entry(entry, names)[0] or any(column.has(entry) for column in decided):
            continue
        if not decided:
            raise InputError(
                f"{names[0]!r} holds scores. Say which end is favourable with --positive {names[0]}=high "
                f"or {names[0]}=low, and give a threshold with --cutoff."
            )
        binary_outcome(decided[0].name, decided[0].kind, decided[0].values, [entry])


def _decisions(
    columns: Sequence[_Column], entries: Sequence[str], prediction: str | None
) -> tuple[list[Outcome], list[Notice]]:
    """A column of which nothing is said follows the other one, if it has that value too."""
    names = [column.name for column in columns]
    pairs = [split_entry(entry, names) for entry in entries]
    outcomes, notices = [], []
    for column in columns:
        name, values = column.name, column.values
        given = (
            [entry for entry, (about, _) in zip(entries, pairs, strict=True) if about == name]
            or [value for about, value in pairs if about is None and column.has(value)]
            or [value for _, value in pairs if column.has(value)]
        )
        if given:
            outcomes.append(binary_outcome(name, column.kind, values, given))
        elif len(values) == 2 or (name == prediction and len(values) > 2):
            outcomes.append(binary_outcome(name, column.kind, values, ()))
            notices += _doubts(outcomes[-1], values)
        else:
            text = f"{name} does not have two values, so it is not compared by group. Use --positive."
            notices.append(Notice(text, name))
    return outcomes, notices


def _doubts(outcome: Outcome, values: Sequence[Value]) -> list[Notice]:
    """The outcomes themselves say which value was taken, so a notice only says why it may be wrong."""
    name = outcome.column
    if is_guess(outcome):
        return [Notice(f"The favourable value of {name} is a guess. Name it with --positive.", name)]
    if sounds_adverse(name) and fold(as_text(outcome.positive)) in ("1", "true", "yes", "y"):
        (other,) = set(values) - {outcome.positive}
        return [Notice(f"{name} {ADVERSE}. If it is, use --positive {name}={other}.", name)]
    return []


def cut_scores(
    name: str, label: Outcome | None, dataset: Dataset, roles: Roles, settings: Settings, run: Run
) -> tuple[Score, list[Notice]]:
    """Unless told, the favourable end is the one that goes with the label, and as many are approved."""
    share, higher, is_clear, notices = 0.5, True, False, []
    if label is not None:
        totals = dataset.parts.reduce(
            lambda table: _sums(table, name, label, roles), run, "Reading the score"
        )
        weights, sums, squares, rows = totals
        if weights.all():
            means = sums / weights
            error = np.sqrt(((squares / weights - means**2).clip(min=0) / rows).sum())
            # Otherwise a score that says nothing of the label would be turned round in half of the runs.
            is_clear = bool(abs(means[1] - means[0]) > _CLEARLY * error)
            share, higher = weights[1] / weights.sum(), bool(means[1] > means[0] or not is_clear)
    if (own := named_for(name, settings.positive)) is not None:
        if fold(own) not in _DIRECTIONS:
            raise InputError(f"{name!r} holds scores, so --positive takes {name}=high or {name}=low.")
        higher = _DIRECTIONS[fold(own)]
    elif not is_clear:
        text = f"The favourable end of {name} is a guess. If it is the low one, use --positive {name}=low."
        notices.append(Notice(text, name))
    if settings.cutoff is not None:
        return Score.at(name, settings.cutoff, higher), notices
    sketch = dataset.parts.reduce(
        lambda table: Sketch.of(table[name], roles.weights(table)), run, "Reading the score"
    )
    return Score.at(name, _cutoff(sketch, settings.approval_rate or share, higher), higher), notices


def _sums(table: Table, name: str, label: Outcome, roles: Roles) -> Array:
    """The weight, the sums of the scores and of their squares, and the rows, for each side of the label."""
    scores = table[name].spread(table[name].values.astype(float), np.nan)
    finite, weights = np.isfinite(scores), roles.weights(table)
    weights = finite * (1.0 if weights is None else weights)
    sides = label.labels(table)
    scores = np.where(finite, scores, 0).clip(-1e150, 1e150)
    terms = (weights, weights * scores, weights * scores**2, weights > 0)
    return np.array([np.bincount(sides, own, 3)[:2] for own in terms])


def _cutoff(scores: Sketch, share: float, higher: bool) -> float:
    """The score from which on the nearest share is approved, short of all. Equal scores go together."""
    best_first = slice(None, None, -1 if higher else 1)
    values, weight = scores.values[best_first], scores.weight[best_first]
    misses = np.abs(weight.cumsum() / weight.sum() - share)[: max(1, len(values) - 1)]
    largest = np.finfo(float).max
    return float(np.clip(values[misses.argmin()], -largest, largest))
