"""The kinds of outcome. Each says what to count in some rows, and what a group's counts come to."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from auditor.evidence.block import ROWS, WEIGHT, Block, combine
from auditor.evidence.counts import tidy, unweighted
from auditor.evidence.rivals import share_and_size
from auditor.language.condition import Condition
from auditor.language.literal import as_text, typed
from auditor.outcomes.means import HUGE, Mean, cautious_gap
from auditor.outcomes.shares import Share, largest_gap
from auditor.record.outcomes import BLURRED, AtCutoff, Calibration, ScoreCut, under_four_fifths
from auditor.table.column import Array, Value, to_value
from auditor.table.sketch import Sketch
from auditor.table.table import Table
from auditor.wording import series

Sums = dict[str, Array]
"""Counts that add up over the parts of a table. The last axis is the group, until one group's are taken."""
Fields = dict[str, Any]


@dataclass(frozen=True)
class Outcome(ABC):
    """A label or a prediction. Unless it is ``directed``, nobody knows which side of it is the good one."""

    column: str
    directed: bool

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that ``numbers`` reads."""
        return (self.column,)

    @abstractmethod
    def numbers(self, table: Table) -> Array:
        """Each row's amount, or 1 for yes and 0 for no; NaN where it is missing."""

    @property
    def sign(self) -> int:
        """-1 where lower ``numbers`` are the better ones."""
        return 1

    @property
    @abstractmethod
    def positive(self) -> Value:
        """The favourable side. Several values, or a range, are given in words."""

    @abstractmethod
    def description(self) -> Fields:
        """The fields of ``Outcomes`` that say what was counted."""

    @abstractmethod
    def count(self, block: Block, groups: Array, size: int, label: "Outcome | None") -> Sums:
        """For rows in ``size`` groups. A prediction is given the ``label`` that it predicts."""

    @abstractmethod
    def standing(self, sums: Sums) -> Share:
        """How well a group is treated, and the rows that say so. The reference is chosen by it."""

    @abstractmethod
    def figures(self, sums: Sums, reference: Sums | None) -> Fields:
        """The fields of one ``GroupOutcome``. There is no reference where the direction is unknown."""

    def gaps(self, groups: Sequence[Sums]) -> Fields:
        """The fields of ``Outcomes`` that set the highest group against the lowest."""
        return {}


@dataclass(frozen=True)
class Selection(Outcome):
    """An outcome that is yes or no."""

    @abstractmethod
    def labels(self, table: Table) -> Array:
        """1 for yes, 0 for no, and 2 where the cell is missing."""

    def numbers(self, table: Table) -> Array:
        return np.array([0, 1, np.nan]).take(self.labels(table))

    def count(self, block: Block, groups: Array, size: int, label: Outcome | None) -> Sums:
        codes = [self.labels(block.table), groups]
        sums = {"answers": block.cube(codes, (3, size), block.measures)}
        if isinstance(label, Selection) and self.directed and label.directed:
            sums["by label"] = block.cube([label.labels(block.table), *codes], (3, 3, size), block.measures)
        return sums

    def standing(self, sums: Sums) -> Share:
        return Share.of_yes(sums["answers"])

    def figures(self, sums: Sums, reference: Sums | None) -> Fields:
        answers, share = sums["answers"], self.standing(sums)
        false, true = _error_rates(sums)
        figures: Fields = _sizes(answers) | {
            "selected": tidy(answers[WEIGHT, 1]),
            "selection_rate": share.rate(),
            "true_positive_rate": true.rate(),
            "false_positive_rate": false.rate(),
        }
        base = reference and (share if reference is sums else self.standing(reference))
        return figures | against(share, base, figures["rows"]) if base else figures

    def gaps(self, groups: Sequence[Sums]) -> Fields:
        false, true = zip(*map(_error_rates, groups), strict=True)
        return {
            "selection_gap": largest_gap([self.standing(sums) for sums in groups]),
            "true_positive_gap": largest_gap(true),
            "false_positive_gap": largest_gap(false),
        }


def against(share: Share, base: Share, rows: float) -> Fields:
    """A group's share of yes beside the reference's. For the reference itself, the two are one object."""
    figures: Fields = {}
    if ratio := share.over(base):
        figures |= {"impact_ratio": ratio, "below_four_fifths": under_four_fifths(ratio.value)}
    if share and base is not share:
        shortfall = round(rows * max(0.0, base.value - share.value), 1)
        figures |= {"p_value": share.p_value(base), "shortfall": shortfall}
    return figures


def _sizes(answers: Array) -> Fields:
    """From counts by measure and by no, yes and missing."""
    return {
        "rows": tidy(answers[WEIGHT, :2].sum()),
        "without_outcome": int(answers[ROWS, 2]),
        "effective_rows": round(share_and_size(answers[:, :2])[1], 1),
        "unweighted": unweighted(answers[:, 1::-1]),
    }


def _error_rates(sums: Sums) -> list[Share]:
    """The false and the true positive rate."""
    if "by label" not in sums:
        return [Share(0, 0)] * 2
    return [Share.of_yes(sums["by label"][:, truth]) for truth in (0, 1)]


@dataclass(frozen=True)
class Decision(Selection):
    """Yes for any of the ``values``, and no for the others."""

    values: tuple[Value, ...]

    def labels(self, table: Table) -> Array:
        column = table[self.column]
        tests = (Condition(self.column, "=", typed(value, column.kind, self.column)) for value in self.values)
        is_yes = np.any([test.holds_for(column.values, column.kind) for test in tests], axis=0)
        return column.spread(is_yes.astype(np.uint8), 2)

    @property
    def positive(self) -> Value:
        return self.values[0] if len(self.values) == 1 else series(map(as_text, self.values), "or")

    def description(self) -> Fields:
        return {"counted": self.values}


@dataclass(frozen=True)
class Score(Selection):
    """A prediction in numbers, which says yes from ``cutoff`` on: upwards if ``higher``, else downwards."""

    cutoff: float
    higher: bool
    other_cutoffs: tuple[float, ...] = ()
    """The strictest first."""
    bands: tuple[float, ...] = ()
    """Where the bands of calibration meet, in rising order."""

    def labels(self, table: Table) -> Array:
        return self._labels_at(self.cutoff, table)

    def _labels_at(self, cutoff: float, table: Table) -> Array:
        column = table[self.column]
        is_yes = column.values >= cutoff if self.higher else column.values <= cutoff
        return column.spread(is_yes.astype(np.uint8), 2)

    @property
    def positive(self) -> Value:
        return f"{to_value(self.cutoff):.6g} or {'more' if self.higher else 'less'}"

    def description(self) -> Fields:
        cut = ScoreCut(cutoff=self.cutoff, higher_is_favourable=self.higher, bands=self.bands)
        return {"counted": (self.positive,), "score": cut}

    @property
    def _origin(self) -> float:
        return self.cutoff if abs(self.cutoff) < HUGE else 0.0

    def count(self, block: Block, groups: Array, size: int, label: Outcome | None) -> Sums:
        table, scores = block.table, block.table[self.column].numbers
        sums = super().count(block, groups, size, label)
        sums["scores"] = Mean.count(block, scores - self._origin, groups, size)
        if self.directed and self.other_cutoffs:
            answers = (self._labels_at(cutoff, table) for cutoff in self.other_cutoffs)
            sums["cutoffs"] = np.array(
                [block.cube([at, groups], (3, size), block.measures) for at in answers]
            )
        if isinstance(label, Selection) and label.directed and self.bands:
            truth = np.where(np.abs(scores) < HUGE, label.labels(table), 2)
            band, bands = np.searchsorted(self.bands, scores, side="right"), len(self.bands) + 1
            sums["band labels"] = block.cube([truth, band, groups], (3, bands, size), block.measures)
            labelled = np.where(truth < 2, scores - self._origin, np.nan)
            cells = combine([band, groups], (bands, size))
            sums["band scores"] = Mean.count(block, labelled, cells, bands * size).reshape(-1, bands, size)
        return sums

    def figures(self, sums: Sums, reference: Sums | None) -> Fields:
        figures, scores = super().figures(sums, reference), Mean.of(sums["scores"], self._origin)
        if scores:
            figures["mean_score"] = scores.value
        if scores and reference and reference is not sums:
            base = Mean.of(reference["scores"], self._origin)
            figures["standardised_difference"] = base and scores.standardised(base, 1 if self.higher else -1)
        if scores and reference and "cutoffs" in sums:
            figures["cutoffs"] = self._at_cutoffs(sums["cutoffs"], reference["cutoffs"])
        if "band labels" in sums:
            figures["calibration"] = self._calibration(sums["band labels"], sums["band scores"])
        return figures

    def _at_cutoffs(self, answers: Array, reference: Array) -> list[AtCutoff]:
        figures = []
        for at, cutoff in enumerate(self.other_cutoffs):
            share = Share.of_yes(answers[at])
            ratio = share.over(share if answers is reference else Share.of_yes(reference[at]))
            figures.append(AtCutoff(cutoff=cutoff, selection_rate=share.value, impact_ratio=ratio))
        return figures

    def _calibration(self, labels: Array, scores: Array) -> list[Calibration]:
        bands = []
        for band in range(len(self.bands) + 1):
            share, mean = Share.of_yes(labels[..., band]), Mean.of(scores[:, band], self._origin)
            if mean and (rate := share.rate()):
                size = round(share.size, 1)
                bands.append(
                    Calibration(band=band, mean_score=mean.value, favourable=rate, effective_rows=size)
                )
        return bands


@dataclass(frozen=True)
class Amount(Outcome):
    """Pay, a price or a limit. Nobody is selected for it: groups' means are compared."""

    higher: bool
    origin: float = 0.0
    """The median, from which the others are measured."""
    caps: tuple[float, float] = (-HUGE, HUGE)
    """Amounts beyond these are extreme."""

    def numbers(self, table: Table) -> Array:
        amounts = table[self.column].numbers
        return np.where(np.abs(amounts) < HUGE, amounts, np.nan)

    def halves(self, table: Table) -> Array:
        """1 for the more favourable half of the amounts, 0 for the other, and 2 where the cell is missing."""
        amounts = self.numbers(table)
        above = amounts > self.origin
        # The origin may be the greatest amount.
        above = above if above.any() else amounts >= self.origin
        return np.where(np.isnan(amounts), 2, above == self.higher)

    @property
    def sign(self) -> int:
        return 1 if self.higher else -1

    @property
    def positive(self) -> Literal["high", "low"]:
        return "high" if self.higher else "low"

    def description(self) -> Fields:
        return {"is_amount": True, "counted": (self.positive,) if self.directed else ()}

    def count(self, block: Block, groups: Array, size: int, label: Outcome | None) -> Sums:
        amounts, weights = self.numbers(block.table), block.measures[WEIGHT]
        known, column = ~np.isnan(amounts), block.table[self.column]
        sums = {
            "answers": block.cube([np.where(known, 0, 2), groups], (3, size), block.measures),
            "amounts": Mean.count(block, amounts - self.origin, groups, size),
            "capped": Mean.count(block, amounts.clip(*self.caps) - self.origin, groups, size),
            "sketch": np.array([Sketch.of(column, weights, known & (groups == at)) for at in range(size)]),
        }
        if isinstance(label, Amount):
            truth = np.where(known, label.numbers(block.table), np.nan)
            errors = amounts - truth
            for name, numbers in (("label", truth), ("error", errors), ("miss", abs(errors))):
                sums[name] = Mean.count(block, numbers, groups, size)
        return sums

    def standing(self, sums: Sums) -> Share:
        mean = Mean.of(sums["amounts"], self.origin)
        return Share(self.sign * mean.value, mean.size) if mean else Share(0, 0)

    def figures(self, sums: Sums, reference: Sums | None) -> Fields:
        figures, mean = _sizes(sums["answers"]), Mean.of(sums["amounts"], self.origin)
        if mean is None:
            return figures
        figures |= {"mean": mean.figure(), "median": _median(sums["sketch"].item())}
        if capped := Mean.of(sums["capped"], self.origin):
            figures["capped_mean"] = capped.figure()
        for name, field in (("error", "mean_error"), ("miss", "absolute_error")):
            if name in sums and (error := Mean.of(sums[name])):
                figures[field] = error.figure()
        if reference is sums:
            figures["mean_ratio"] = mean.over(mean)
        elif reference and (base := Mean.of(reference["amounts"], self.origin)):
            figures |= {
                "mean_ratio": mean.over(base),
                "mean_difference": mean.minus(base),
                "p_value": mean.p_value(base),
                "standardised_difference": mean.standardised(base, self.sign),
            }
            cut = Mean.of(reference["capped"], self.origin)
            if capped and cut and (gap := capped.minus(cut)).error * BLURRED < mean.minus(base).error:
                sides = (capped.error, capped.size), (cut.error, cut.size)
                figures["capped_difference"] = cautious_gap(gap.value, gap.error, *sides)
            if "label" in sums and (label := Mean.of(sums["label"])) and (of := Mean.of(reference["label"])):
                figures["label_ratio"] = label.over(of)
        return figures


def _median(amounts: Sketch) -> float:
    """Halfway between the two middle ones, where the weight splits evenly."""
    return float(amounts.at(np.array([0.5 - 1e-12, 0.5])).astype(float).mean())
