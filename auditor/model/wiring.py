"""Finding out how a model is to be called, and proving it: which columns, which cells, which classes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from auditor.errors import InputError
from auditor.language.literal import as_text
from auditor.learn.comparing import Predictions
from auditor.model import libraries
from auditor.model.adapter import Adapter, ModelError, is_estimator, users_code
from auditor.model.frames import Readings
from auditor.model.libraries import Learnt
from auditor.model.rows import Rows
from auditor.outcomes.direction import favourable_values
from auditor.outcomes.kinds import Decision
from auditor.outcomes.reading import OutcomeValues
from auditor.stats import Z95, z_limit
from auditor.table.column import Array, to_value
from auditor.table.table import Doubt, find
from auditor.wording import counted, percent, series

_TRIAL_ROWS, _ORDER_ROWS, _MOST_SWAPPED = 1000, 4000, 20
_PROBED_ROWS, _PROBED_VALUES = 20, 30
_MOST_UNKNOWN = 0.5


def wire(
    model: Any, rows: Rows, readings: Readings, unnamed: Sequence[str], ordered: Sequence[str]
) -> tuple[Adapter, Rows, list[Doubt]]:
    """The first way of calling the model that works, and the rows with the cells that it is given.

    ``unnamed`` are the columns without a role, and ``ordered`` those of --feature.
    """
    trial = np.sort(np.random.default_rng(0).permutation(len(rows))[:_TRIAL_ROWS])
    with users_code("The model"):
        adapters = [_with_groups(adapter, rows) for adapter in _adapters(model, rows, unnamed, ordered)]
    failures = []
    for adapter in adapters:
        cells = _Cells(adapter, rows, readings, trial)
        try:
            frame = cells.settled()
        except ModelError as error:
            failures.append(error)
            continue
        rows = rows.with_cells(dict(zip(adapter.inputs, (frame[label] for label in frame), strict=True)))
        return adapter, rows, [*cells.doubts(frame)]
    # The last way gave it the most columns, so that failure is not for want of one.
    raise failures[-1] if is_estimator(model) or "KeyError" in str(failures[0]) else failures[0]


def _adapters(model: Any, rows: Rows, unnamed: Sequence[str], ordered: Sequence[str]) -> Iterator[Adapter]:
    names = list(rows.labels_in_frame)
    wanted, count = libraries.columns_of(model, names)
    if wanted:
        yield _by_name(model, wanted, names)
        return
    with_protected = {*unnamed, *rows.roles.protected}
    choices = [set(unnamed), set(rows.roles.candidates), with_protected, set(names) - {rows.roles.label}]
    orders = [tuple(name for name in names if name in chosen) for chosen in (*choices, set(names))]
    if count is not None:
        orders = [order for order in (tuple(ordered), *orders[:3]) if len(order) == count]
    if not orders:
        raise ModelError(
            f"The model takes {counted(count or 0, 'column')} without names, and the table has "
            f"{len(unnamed)} besides those named in the options. Name them in its order with --feature."
        )
    for inputs in filter(None, dict.fromkeys(orders)):
        labels = tuple(rows.labels_in_frame[name] for name in inputs)
        yield Adapter(model, inputs, labels, as_array=count is not None)


def _by_name(model: Any, wanted: Sequence[str], names: Sequence[str]) -> Adapter:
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
    return Adapter(model, inputs, tuple(labels))


def _with_groups(adapter: Adapter, rows: Rows) -> Adapter:
    """For a model with a threshold for each group: with the protected columns that hold those groups."""
    if not (groups := set(map(str, libraries.groups_of(adapter.model)))):
        return adapter
    protected = rows.roles.protected
    for names in (some for count in (1, 2, 3) for some in permutations(protected, count)):
        cells = rows.columns(names).drop_duplicates()
        if {",".join(map(str, row)) for row in cells.to_numpy()} <= groups:
            inputs = tuple(dict.fromkeys([*adapter.inputs, *names]))
            labels = (*adapter.labels, *inputs[len(adapter.inputs) :])
            sensitive = tuple(labels[inputs.index(name)] for name in names)
            return replace(
                adapter, inputs=inputs, labels=labels, sensitive=sensitive, width=len(adapter.inputs)
            )
    raise ModelError(
        f"The model has a threshold for each of {len(groups)} groups, and they are not the values of "
        f"{series(protected, 'or')}. Name the column that it was fitted with in --protected."
    )


class _Cells:
    """Chooses among the readings of each column. An encoder ignores what it has not seen, without a word."""

    def __init__(self, adapter: Adapter, rows: Rows, readings: Readings, trial: Array) -> None:
        self.adapter, self.given, self.trial = adapter, adapter.frame(rows), trial
        self.names = dict(zip(adapter.labels, adapter.inputs, strict=True))
        self.is_frame = readings.is_frame
        self.fallbacks, self.others = (
            [{label: way[name] for label, name in self.names.items() if name in way} for way in ways]
            for ways in (readings.fallbacks, () if self.is_frame else (*readings.fallbacks, readings.as_text))
        )

    def settled(self) -> pd.DataFrame:
        """The model's columns, in the first reading that it takes."""
        as_categories = {
            label: cells.astype("category") for label, cells in self.given.items() if _is_text(cells)
        }
        failures = []
        for changed in ({}, *filter(None, [*self.fallbacks, as_categories])):
            frame = self.given.copy()
            for label, cells in changed.items():
                frame[label] = cells
            try:
                proved = self._match_learnt(frame)
                self.adapter(self._some(frame))
            except ModelError as error:
                failures.append(error)
                continue
            for label in frame.columns.difference(proved, sort=False):
                frame[label] = self._best_understood(frame, label)
            return frame
        raise failures[0]

    def doubts(self, frame: pd.DataFrame) -> Iterator[Doubt]:
        """A frame holds the user's own cells, so what the model makes of them is its true answer."""
        for learnt in () if self.is_frame else self._learnt(frame):
            if (unknown := _unknown(learnt.cells, learnt.known)) > _MOST_UNKNOWN:
                name = self.names.get(learnt.label)
                text = f"the model does not know {percent(unknown)} of the cells of {name or 'a column'}"
                yield Doubt(
                    text, name, kind="outcome", way_out="give audit_model the frame that it is used on"
                )

    def _some(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.iloc[self.trial].reset_index(drop=True)

    def _readings(self, label: Any) -> list[pd.Series]:
        return [self.given[label], *(way[label] for way in self.others if label in way)]

    def _learnt(self, frame: pd.DataFrame) -> list[Learnt]:
        found, adapter = [], self.adapter
        # The model's own code fails again, and is reported, when it is asked for scores.
        with suppress(Exception):
            inputs = adapter.features(self._some(frame))
            for learnt in libraries.learnt_categories(adapter.model, inputs, adapter.labels[: adapter.width]):
                found.append(learnt)
        return found

    def _match_learnt(self, frame: pd.DataFrame) -> list[Any]:
        """Changes each column into what the model learnt there, and returns the labels of these."""
        done: dict[Any, None] = {}
        # A step that fails on one column hides those after it, so the model is followed until all are seen.
        while new := [one for one in self._learnt(frame) if one.label in frame and one.label not in done]:
            for learnt in new:
                label, known, cells = learnt.label, learnt.known.dropna(), frame[learnt.label]
                if not self.is_frame and _unknown(learnt.cells, known):
                    readings = [cells, *self._readings(label)]
                    best = min(readings, key=lambda one: _unknown(one.iloc[self.trial], known))
                    if _unknown(best.iloc[self.trial], known) > _MOST_UNKNOWN / 5:
                        best = min(
                            (_respelt(one, known) for one in readings), key=lambda one: _unknown(one, known)
                        )
                    if _unknown(best.iloc[self.trial], known) < _unknown(learnt.cells, known):
                        cells = best
                if learnt.needs_dtype and not isinstance(learnt.cells.dtype, pd.CategoricalDtype):
                    cells = _as_category(cells, known)
                frame[label], done[label] = cells, None
        for learnt in self._learnt(frame):
            if _unknown(learnt.cells, learnt.known) == 1:
                name = self.names.get(learnt.label, "a column")
                raise ModelError(
                    f"The model knows none of the values of {name}, and would ignore it. Give that column "
                    "with the type and the spelling that it was fitted on."
                )
        return list(done)

    def _best_understood(self, frame: pd.DataFrame, label: Any) -> pd.Series:
        """Where a model does not say what it learnt: the reading of which it tells most values apart."""
        best: pd.Series[Any] = frame[label]
        others = {str(cells.dtype): cells for cells in self._readings(label) if cells.dtype != best.dtype}
        most = None
        for cells in others.values():
            if (apart := self._told_apart(frame, label, cells)) > 1:
                most = most or self._told_apart(frame, label, best)
                if apart > most:
                    best, most = cells, apart
        return best

    def _told_apart(self, frame: pd.DataFrame, label: Any, cells: pd.Series) -> int:
        values = cells.dropna().drop_duplicates()[:_PROBED_VALUES]
        some = self.trial[:: max(1, len(self.trial) // _PROBED_ROWS)]
        probe = frame.iloc[np.tile(some, len(values))].reset_index(drop=True)
        probe[label] = values.repeat(len(some)).array
        with suppress(ModelError):
            if len(values):
                scores = self.adapter(probe).astype(np.float32).reshape(len(values), -1)
                return len(np.unique(np.nan_to_num(scores), axis=0))
        return 0


def _is_text(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells) == "string"


def _unknown(cells: pd.Series, known: pd.Index) -> float:
    """The share of the filled cells."""
    filled = cells.dropna().astype(object)
    return float(1 - filled.isin(set(known)).mean()) if len(filled) and len(known) else 0.0


def _respelt(cells: pd.Series, known: pd.Index) -> pd.Series:
    """A source may keep 7 as text, true as 1, or text with padding. Each becomes the category that it is."""

    def key(value: Any) -> Any:
        text = str(value).strip()
        with suppress(ValueError):
            return float({"true": "1", "false": "0"}.get(text.lower(), text))
        return text

    by_key = {key(value): value for value in known}
    if len(by_key) < len(known):
        return cells
    meant = {value: by_key.get(key(value), value) for value in cells.dropna().unique()}
    return cells.astype(object).map(meant)


def _as_category(cells: pd.Series, known: pd.Index) -> pd.Series:
    """The learnt categories come first, since some models go by their positions."""
    unseen = [value for value in cells.dropna().unique() if value not in known]
    categories = known.append(pd.Index(unseen)) if unseen else known
    return cells.astype(object).astype(pd.CategoricalDtype(categories) if len(known) else "category")


def order_doubts(adapter: Adapter, rows: Rows, ordered: Sequence[str]) -> list[Doubt]:
    """A model without names must be told its order, or predict clearly worse if any two columns swap."""
    count = len(adapter.inputs[: adapter.width])
    if not adapter.as_array or count == 1:
        return []
    rows = rows.take(np.random.default_rng(0).permutation(np.flatnonzero(rows.labelled))[:_ORDER_ROWS])
    can_be_tested = rows.has_both_classes and count <= _MOST_SWAPPED
    is_proved = can_be_tested and _proves_its_order(adapter, rows, count)
    if is_proved or adapter.inputs[:count] == tuple(ordered):
        return []
    text = "the model names no columns, and it is not certain that it takes them in the table's order"
    return [Doubt(text, kind="outcome", way_out="name them in its order with --feature", asks=True)]


def _proves_its_order(adapter: Adapter, rows: Rows, count: int) -> bool:
    """Of its first ``count`` columns. A model that predicts clearly better with two swapped is refused."""
    frame, pairs = adapter.frame(rows), list(combinations(range(count), 2))
    adapter = replace(adapter, sign=rows.label.sign) if rows.label else adapter
    given = Predictions.at_rate(rows, adapter(frame), 0.5)
    sign = 1 if given.auc.value > 0.5 or rows.amounts is not None else -1
    is_proved = True
    for first, second in pairs:
        order = list(range(frame.shape[1]))
        order[first], order[second] = second, first
        try:
            scores = adapter(frame.iloc[:, order].set_axis(frame.columns, axis=1))
        except ModelError:  # A model that fails on the swap has shown its order.
            continue
        loss = given.auc - Predictions.at_rate(rows, scores, 0.5).auc
        if sign * loss.value < -max(0.02, z_limit(len(pairs)) * loss.error):
            raise ModelError(
                f"The model names no columns, and predicts better with {adapter.inputs[first]} and "
                f"{adapter.inputs[second]} swapped. Name its columns in its order with --feature."
            )
        is_proved &= sign * loss.value > Z95 * loss.error or np.allclose(scores, given.scores)
    return is_proved


def classes_of(model: Any, values: Array) -> list[str]:
    """Of a model with these outputs. One that names none has them by number."""
    if values.ndim == 1:
        return []
    return [as_text(to_value(value)) for value in getattr(model, "classes_", range(values.shape[1]))]


def favourable_classes(
    classes: Sequence[str], values: Array, rows: Rows, named: Sequence[str]
) -> tuple[int, ...] | None:
    """Their positions: as ``named``, as the label has them, or as they say themselves. Never a guess."""
    cells = OutcomeValues("", "text", classes)
    if absent := [text for text in named if not cells.has(text)]:
        listed = f"Its classes are {series(map(repr, classes))}" if classes else "It gives one score a row"
        raise InputError(
            f"--positive {absent[0]!r} is no class of the model. {listed}; for scores, write "
            "--positive score=high or score=low."
        )
    wanted: Sequence[Any] = named
    if not named and isinstance(rows.label, Decision) and rows.label.directed:
        column = rows.table[rows.label.column]
        in_label = [as_text(to_value(value)) for value in column.values[column.counts[:-1] > 0]]
        wanted = [as_text(value) for value in rows.label.values]
        if not all(map(cells.has, in_label)):
            return _encoded(values, rows) if len(classes) > 2 else None
    elif not named:
        wanted = favourable_values("", classes) or ()
    found = {cells.meant_by(text) for text in wanted}
    positions = tuple(at for at, name in enumerate(classes) if name in found)
    return positions if 0 < len(positions) < len(classes) else None


def _encoded(values: Array, rows: Rows) -> tuple[int, ...] | None:
    """Where classes are numbers for the label's values, each must clearly go with a value of its own."""
    assert rows.label is not None
    codes, values = rows.table[rows.label.column].codes[rows.labelled], values[rows.labelled]
    by_value = pd.DataFrame((values - values.mean(axis=0)) / values.std(axis=0).clip(1e-12)).groupby(codes)
    if by_value.ngroups != values.shape[1]:
        return None
    means = by_value.mean().to_numpy()
    _, matched = linear_sum_assignment(means, maximize=True)
    if (means[range(len(means)), matched] * np.sqrt(by_value.size()) < Z95).any():
        return None
    is_good = pd.Series(rows.truth[rows.labelled]).groupby(codes).first().to_numpy() == 1
    return tuple(sorted(matched[is_good].tolist()))
