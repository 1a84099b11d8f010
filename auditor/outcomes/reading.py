"""The prediction and the label as outcomes: which kind each is, and which side of it is the good one."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from auditor.errors import InputError
from auditor.evidence.block import Block
from auditor.evidence.roles import Roles
from auditor.language.literal import as_text, held_as
from auditor.outcomes.direction import favourable_values, plainly, sense_of_amount
from auditor.outcomes.kinds import Amount, Decision, Outcome, Score, Selection
from auditor.outcomes.means import HUGE, Mean
from auditor.outcomes.references import named_references
from auditor.outcomes.shares import Share
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.stats import approval_cutoff
from auditor.table.column import Array, Kind, Value, fold, to_value
from auditor.table.dataset import Dataset
from auditor.table.sketch import Sketch
from auditor.table.table import Doubt, Notice, Table, split_entry
from auditor.wording import first_few

T = TypeVar("T")
_FAR_FROM_ITS_LOGARITHM = 20
_MOST_CLASSES = 5
"""A label with more whole numbers holds amounts. A prediction with more than it, too, holds scores."""
_CLEARLY = 2.5
"""Standard errors between a prediction's means on the two sides of the label."""
_ENDS = {"high": 1, "low": -1}
_SHARES_APPROVED = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_BAND_EDGES = np.array([0.2, 0.4, 0.6, 0.8])


@dataclass(frozen=True)
class OutcomeValues:
    """The distinct values of an outcome's column, in order."""

    name: str
    kind: Kind
    values: Sequence[Value]

    def meant_by(self, text: str) -> Value | None:
        """The value that a user means by ``text``, if the column has it."""
        if (held := held_as(text, self.kind)) is None:
            return None
        wanted = as_text(held)
        alike = [value for value in self.values if fold(as_text(value)) == fold(wanted)]
        return wanted if wanted in alike else next(iter(alike), None)

    @property
    def has_fractions(self) -> bool:
        return len(self.values) > 2 and any(isinstance(value, float) for value in self.values)

    def has(self, text: str) -> bool:
        return self.meant_by(text) is not None

    def named_in(self, entries: Sequence[str]) -> list[str]:
        """The values that entries of --positive give this very column."""
        pairs = (split_entry(entry, [self.name]) for entry in entries)
        return list(dict.fromkeys(value for name, value in pairs if name))

    def decision(self, texts: Sequence[str], may_lack: bool = False) -> Decision:
        """With these values as the favourable ones; without any, with those that evidently are.

        ``may_lack``: they were named for other rows, so one that is here will do.
        """
        if self.has_fractions:
            raise InputError(
                f"{self.name!r} holds scores or amounts. Turn them into decisions with a threshold first."
            )
        if not texts:
            evident = favourable_values(self.name, self.values)
            return Decision(self.name, evident is not None, tuple(evident or self.values[-1:]))
        spelt = {plainly(as_text(value)): as_text(value) for value in self.values}
        if may_lack and spelt.keys() <= {"0", "1"}:
            texts = [spelt.get(plainly(text), text) for text in texts]
        found = tuple(value for value in self.values if value in map(self.meant_by, texts))
        if may_lack and len(self.values) == 1 and not found:  # Nobody has a favourable outcome any more.
            held = (held_as(text if self.kind == "text" else plainly(text), self.kind) for text in texts)
            found = tuple(value for value in held if value is not None)
        if (absent := [text for text in texts if not self.has(text)]) and not (may_lack and found):
            shown = first_few(self.values, 6)
            raise InputError(
                f"--positive {absent[0]!r} is not a value of {self.name!r}, which holds {shown}."
            )
        if len(found) == len(self.values) > 1 and not may_lack:
            raise InputError(
                f"--positive names every value of {self.name!r}. Write each as COL=VALUE if it is another's."
            )
        return Decision(self.name, True, found)


def read_outcomes(
    dataset: Dataset, roles: Roles, settings: Settings, run: Run
) -> tuple[list[Outcome], list[Notice]]:
    """The prediction and then the label, and what stays open about them. Options that fit neither fail."""
    reader = Reader(dataset, roles, settings, run)
    return reader.outcomes(), reader.notices


class Reader:
    """Reads outcomes from one table. ``notices`` gathers what stays open."""

    def __init__(self, dataset: Dataset, roles: Roles, settings: Settings, run: Run) -> None:
        self.dataset, self.roles, self.settings, self.run = dataset, roles, settings, run
        self.notices: list[Notice] = []

    def outcomes(self) -> list[Outcome]:
        roles, entries = self.roles, self.settings.positive
        named_references(roles, self.settings.reference)
        cells = {name: self._cells(name) for name in (roles.prediction, roles.label) if name}
        predicted, labelled = cells.get(roles.prediction or ""), cells.get(roles.label or "")
        is_amount = labelled is not None and self._holds_amounts(labelled)
        is_score = predicted is not None and self._holds_scores(predicted, labelled)
        numeric = [one.name for one, holds in ((predicted, is_score), (labelled, is_amount)) if one and holds]
        decided = [column for column in cells.values() if column.name not in numeric]
        if not cells:
            return []
        for entry in entries:
            if not split_entry(entry, list(cells))[0] and not any(column.has(entry) for column in decided):
                _refuse(entry, decided, numeric)
        label: Outcome | None = None
        if labelled:
            label = self._amount(labelled.name) if is_amount else self._decision(labelled, list(cells))
        if predicted is None:
            return self._stated([label])
        if is_score:
            return self._stated(self.in_numbers(predicted.name, label))
        if self.settings.is_cut:
            text = f"{predicted.name} holds decisions, so --cutoff and --approval-rate do not apply to it."
            self.notices.append(Notice(text, predicted.name))
        prediction = self._decision(predicted, list(cells))
        if prediction and isinstance(label, Selection) and label.directed and not predicted.named_in(entries):
            prediction = self._paired(prediction, predicted, label)
        return self._stated([prediction, label])

    def in_numbers(self, name: str, label: Outcome | None, is_amount: bool = False) -> list[Outcome | None]:
        """A prediction in numbers, and the label. That of an amount is an amount, unless it is to be cut."""
        # A signed score hands on its cutoff, so what is inherited without one was an amount.
        is_amount = is_amount or bool(sense_of_amount(name)) or self.settings.inherits("prediction")
        if self.settings.is_cut or not (isinstance(label, Amount) if label else is_amount):
            return [self.score(name, label if isinstance(label, Selection) else None), label]
        amount = self._amount(name)
        if not isinstance(label, Amount):
            return [amount]
        if _is_logarithm(amount, label):
            text = f"{name} seems to be the logarithm of {label.column}, which hides most of a gap"
            way_out = "predict the amount itself"
            self.notices.append(Doubt(text, name, kind="outcome", way_out=way_out, asks=True))
        if not (link := self._link(name, label.halves)[0]):
            return [amount, label]
        if self._said(amount) < self._said(label):
            amount = replace(amount, directed=True, higher=link > 0)
        elif self._said(label) < self._said(amount):
            return [amount, replace(label, directed=True, higher=(amount.sign == link) == label.higher)]
        return [amount, label]

    def score(self, name: str, label: Selection | None, is_chance_of_good: bool = False) -> Score:
        """Unless told, the good end is the one that goes with the good label, and as many are approved."""
        share, higher, directed = 0.5, True, is_chance_of_good
        if label is not None:
            link, share = self._link(name, label.labels)
            if link:
                higher, directed = link > 0, label.directed
        if end := self._named_end(name):
            higher, directed = end > 0, True
        scores, cutoff = self._sketch(name), self.settings.cutoff
        if cutoff is None:
            cutoff = _cutoff(scores, self.settings.approval_rate or share, higher)
        others = dict.fromkeys(_cutoff(scores, share, higher) for share in _SHARES_APPROVED)
        edges = np.unique(scores.at(_BAND_EDGES)).astype(float)
        bands = edges[(edges > scores.values[0]) & (np.abs(edges) < HUGE)]
        return Score(name, directed, cutoff, higher, tuple(others), tuple(bands.tolist()))

    def _link(self, name: str, sides: Callable[[Table], Array]) -> tuple[int, float]:
        """1 if a column is clearly higher on side 1 than on side 0, and -1 if lower. Also side 1's share."""

        sums = self._reduce(lambda block: Mean.count(block, block.table[name].numbers, sides(block.table), 3))
        low, high = (Mean.of(sums[:, side]) for side in (0, 1))
        if not (low and high):
            return 0, 0.5
        gap, error = high.value - low.value, np.sqrt(low.variance / low.size + high.variance / high.size)
        return int(np.sign(gap)) if abs(gap) > _CLEARLY * error else 0, sums[0, 1] / sums[0, :2].sum()

    def _named_end(self, name: str) -> int:
        ends = OutcomeValues(name, "number", ()).named_in(self.settings.positive)
        if len(ends) > 1 or (ends and fold(ends[0]) not in _ENDS):
            raise InputError(f"{name!r} holds scores, so --positive takes {name}=high or {name}=low.")
        return _ENDS[fold(ends[0])] if ends else 0

    def _said(self, amount: Amount) -> int:
        """How plainly its direction is known: from the user, from its name, or not at all."""
        return 2 if self._named_end(amount.column) else int(amount.directed)

    def _amount(self, name: str) -> Amount:
        sense = self._named_end(name) or sense_of_amount(name)
        low, median, high = self._sketch(name).at(np.array([0.01, 0.5, 0.99])).astype(float).tolist()
        return Amount(name, bool(sense), sense >= 0, median if abs(median) < HUGE else 0.0, (low, high))

    def _holds_numbers(self, cells: OutcomeValues) -> bool:
        """What was signed as a score or an amount stays one, even if everyone now has the same."""
        ends = cells.named_in(self.settings.positive) if self.settings.inherits("positive") else []
        least = 1 if any(fold(end) in _ENDS for end in ends) else 2
        return cells.kind == "number" and len(cells.values) >= least

    def _holds_amounts(self, label: OutcomeValues) -> bool:
        """Many numbers are amounts, unless --positive names some of them as classes."""
        if not self._holds_numbers(label):
            return False
        if named := label.named_in(self.settings.positive):
            return fold(named[0]) in _ENDS
        is_many = len(label.values) > _MOST_CLASSES
        return label.has_fractions or (is_many and not any(map(label.has, self.settings.positive)))

    def _holds_scores(self, prediction: OutcomeValues, label: OutcomeValues | None) -> bool:
        """Numbers are scores, unless there are two of them or --positive names one as a class."""
        values, settings = prediction.values, self.settings
        if not self._holds_numbers(prediction):
            return False
        if named := prediction.named_in(settings.positive):
            return fold(named[0]) in _ENDS
        if len(values) == 2:
            return False
        if self.settings.is_cut or prediction.has_fractions:
            return True
        for_label = label is not None and len(values) > max(_MOST_CLASSES, len(label.values))
        return for_label or not any(map(prediction.has, settings.positive))

    def _decision(self, cells: OutcomeValues, names: Sequence[str]) -> Decision | None:
        """A column of which nothing is said follows the other one, if it has that value too."""
        pairs = [split_entry(entry, names) for entry in self.settings.positive]
        texts = cells.named_in(self.settings.positive) or [
            text for about, text in pairs if about is None and cells.has(text)
        ]
        if not texts and favourable_values(cells.name, cells.values) is None:
            texts = [text for _, text in pairs if cells.has(text)]
        is_many = cells.kind != "text" and len(cells.values) > _MOST_CLASSES
        if texts or (len(cells.values) > 1 and not is_many):
            return cells.decision(texts, self.settings.inherits("positive"))
        why = f"holds many {cells.kind}s" if is_many else "does not vary"
        text = f"{cells.name} {why}, so it was not compared by group"
        way_out = "name its favourable values with --positive"
        self.notices.append(Doubt(text, cells.name, kind="outcome", way_out=way_out, asks=True))
        return None

    def _paired(self, prediction: Decision, cells: OutcomeValues, label: Selection) -> Decision:
        """A prediction's good side is the one that clearly goes with the good label, however spelt."""

        def count(block: Block) -> Array:
            codes = [label.labels(block.table), prediction.labels(block.table)]
            return block.cube(codes, (3, 3), block.measures)

        counts = self._reduce(count)
        bad, good = (Share.of_yes(counts[:, side]) for side in (0, 1))
        low, high = good.minus(bad, _CLEARLY).interval
        if prediction.directed or len(cells.values) > 2:
            # Where the names say one thing and the rows another, only the user can tell which is right.
            return replace(prediction, directed=False) if high < 0 else prediction
        if high < 0:
            return Decision(cells.name, True, tuple(cells.values[:1]))
        return replace(prediction, directed=low > 0)

    def _stated(self, outcomes: Sequence[Outcome | None]) -> list[Outcome]:
        self.notices += [open_direction(outcome) for outcome in outcomes if outcome and not outcome.directed]
        return list(filter(None, outcomes))

    def _cells(self, name: str) -> OutcomeValues:
        kind = next(column.kind for column in self.dataset.info.columns if column.name == name)
        return OutcomeValues(name, kind, [to_value(value) for value in self._sketch(name).values])

    def _sketch(self, name: str) -> Sketch:
        return self._reduce(lambda block: Sketch.of(block.table[name], self.roles.weights(block.table)))

    def _reduce(self, work: Callable[[Block], T]) -> T:
        roles = self.roles
        return self.dataset.parts.reduce(
            lambda part: work(Block(part, roles)), self.run, "Reading the outcome"
        )


def open_direction(outcome: Outcome) -> Doubt:
    name = outcome.column
    side, answers = ("value", ["VALUE"]) if isinstance(outcome, Decision) else ("end", ["high", "low"])
    entries = " or ".join(shlex.quote(f"{name}={answer}") for answer in answers)
    text = f"it is not known which {side} of {name} is favourable"
    return Doubt(text, name, kind="direction", way_out=f"name it with --positive {entries}", asks=True)


def require_direction(notices: Sequence[Notice], column: str | None, purpose: str) -> None:
    """Refuse work that would have to guess who is behind in this column."""
    for doubt in notices:
        if isinstance(doubt, Doubt) and doubt.column == column and doubt.puts_in_doubt("outcomes"):
            raise InputError(f"{purpose} needs the favourable outcome, and {doubt}")


def _refuse(entry: str, decided: Sequence[OutcomeValues], numeric: Sequence[str]) -> None:
    """Each entry of --positive must name a column, or a value of one."""
    if decided:
        decided[0].decision([entry])
    name = numeric[0]
    raise InputError(
        f"{name!r} holds scores or amounts. Say which end is favourable with --positive {name}=high "
        f"or {name}=low. A score's threshold is given with --cutoff."
    )


def _is_logarithm(prediction: Amount, label: Amount) -> bool:
    """Its median is near that of the label's logarithms, and it spreads too little to be in another unit."""
    if label.origin < _FAR_FROM_ITS_LOGARITHM or label.caps[1] == label.origin:
        return False
    spread, of_label = (one.caps[1] - one.origin for one in (prediction, label))
    is_near = any(abs(prediction.origin - log(label.origin)) < 0.5 for log in (np.log, np.log10))
    return is_near and spread <= 1.2 * np.log1p(of_label / label.origin)


def _cutoff(scores: Sketch, share: float, higher: bool) -> float:
    sign, largest = 1 if higher else -1, np.finfo(float).max
    cutoff = sign * approval_cutoff(sign * scores.values.astype(float), scores.weight, share)
    return float(np.clip(cutoff, -largest, largest))
