"""The rule that would add most to a regression on rules, given what it still gets wrong.

Columns are cut into a few bins each, so that one matrix product adds up the residuals of all conditions.
The best single conditions are each paired with the condition that suits them best, and those in turn with
theirs. That is no complete search, but it takes a few matrix products however many pairs there are.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from auditor.language.condition import Condition, Threshold
from auditor.language.formula import YES
from auditor.language.literal import span
from auditor.learn.boosting import may_be_codes, rates_by_code
from auditor.learn.sample import Sample
from auditor.table.column import Array, Column, Mask, to_value
from auditor.table.table import RARE, Table

BINS = 32
MISSING, UNNAMED = BINS, BINS + 1
"""Two more bins: for missing cells, and for values that no rule may name."""
WIDTH = BINS + 2
_MAY_BE_A_SCALE = 12
"""Whole numbers with no more values are only cut, and never gathered into sets."""

Body = tuple[Condition, ...]
"""The conditions of a rule."""

_SHORTLIST = 24
_FIRST_CONDITIONS, _SECOND_CONDITIONS = 8, 4
_PRIOR, _ROUNDING = 1.0, 1e-4
# What a rule must make up for by being harder to read, and by having had more chances to fit noise.
# Costs are in the unit of a gain, a chi-squared statistic; shares are the part of its gain that counts.
_COST_OF_A_VALUE, _COST_OF_A_PAIR = 2.0, 6.0
_SHARE_OF_A_PAIR, _SHARE_OF_A_SET_OF_NUMBERS, _SHARE_FOR_A_ROUND_CUT = 0.7, 0.7, 0.98


@dataclass(frozen=True, eq=False)
class Binning:
    """The bin of each code of a column. Ordered bins are ranges, and the others are sets of values."""

    column: Column
    ordered: bool
    bins: Array

    def condition(self, chosen: Array) -> Condition:
        """What selects these bins. Ordered ones must reach to one end."""
        is_chosen = np.zeros(WIDTH, dtype=bool)
        is_chosen[chosen[chosen >= 0]] = True
        column, codes = self.column, np.flatnonzero(is_chosen[self.bins])
        if MISSING in chosen:
            return Condition(column.name, "missing")
        if len(codes) == 1 and (not self.ordered or len(column.values) == 2):
            return Condition(column.name, "=", to_value(column.values[codes[0]]))
        if not self.ordered:
            return Condition(column.name, "in", tuple(map(to_value, column.values[codes])))
        if codes[0] == 0:
            return Condition(column.name, "<", to_value(column.values[codes[-1] + 1]))
        return Condition(column.name, ">", to_value(column.values[codes[0] - 1]))


class Bins:
    """Some rows of a sample, binned. A column of whole numbers is binned both ways, as it may hold codes."""

    def __init__(self, sample: Sample, rows: Array, common: Mapping[str, Array]) -> None:
        """``common`` has the values of each column that a rule may name."""
        self.table = sample.table.take(rows)
        self.binnings: list[Binning] = []
        for name in sorted(sample.table.columns):
            column = sample.table[name]
            if column.ordered:
                self.binnings.append(Binning(column, True, _ranges(column)))
            if len(common.get(name, ())):
                self.binnings.append(Binning(column, False, _sets(sample, column, rows, common[name])))
        self.ordered = np.array([binning.ordered for binning in self.binnings], dtype=bool)
        self.sizes = np.array(
            [np.bincount(binning.bins, minlength=WIDTH)[:BINS] for binning in self.binnings]
        )
        """The values in each bin."""
        cells = np.empty((len(self.binnings), len(rows)), dtype=np.uint8)
        for at, binning in enumerate(self.binnings):
            cells[at] = binning.bins[self.table[binning.column.name].codes]
        counts = np.array([np.bincount(bins, minlength=WIDTH) for bins in cells], dtype=np.int32)
        # Most rows of a real table lie in a column's fullest bin, whose sum is what the others leave.
        self._fullest = counts.reshape(-1, WIDTH).argmax(axis=1)
        members = [np.empty(0, dtype=np.intp)]
        for bins, sizes, fullest in zip(cells, counts, self._fullest, strict=True):
            rest = np.flatnonzero(bins != fullest)
            members.append(rest[np.argsort(bins[rest], kind="stable")])
            sizes[fullest] = 0
        places, ends = np.concatenate(members, dtype=np.int32), np.append(0, counts.cumsum()).astype(np.int32)
        self._matrix = sparse.csr_array(
            (np.ones(len(places), dtype=np.float32), places, ends), shape=(counts.size, len(rows))
        )

    def sums(self, figures: Array, binnings: Array) -> Array:
        """From figures by (kind, row) to their sums by (kind, binning, bin)."""
        matrix = self._matrix[(binnings[:, None] * WIDTH + np.arange(WIDTH)).ravel()]
        sums = (matrix @ figures.T.astype(np.float32, order="C")).T.astype(float, order="C")
        sums = sums.reshape(len(figures), -1, WIDTH)
        left = figures.sum(axis=1, dtype=float)[:, None] - sums.sum(axis=2)
        is_rounding = np.abs(left) < _ROUNDING * np.abs(sums).sum(axis=2)
        sums[:, np.arange(len(binnings)), self._fullest[binnings]] = np.where(is_rounding, 0, left)
        return np.asarray(sums)


def common_values(table: Table, names: Collection[str]) -> dict[str, Array]:
    """For the columns that may hold codes, the values that are not rare."""
    columns = [table[name] for name in names]
    return {
        column.name: column.values[column.counts[:-1] >= RARE]
        for column in columns
        if not column.ordered
        or (np.count_nonzero(column.counts[:-1]) > _MAY_BE_A_SCALE and may_be_codes(column))
    }


def _ranges(column: Column) -> Array:
    """Bins of about equally many rows, or one for each value where there are few."""
    counts = column.counts[:-1]
    bins = np.arange(len(counts)) if len(counts) <= BINS else _equal_parts(counts)
    return np.append(bins, MISSING).astype(np.uint8)


def _equal_parts(counts: Array) -> Array:
    # By the middle of each value's rows, so that a value with very many has a bin to itself.
    return np.asarray((2 * counts.cumsum() - counts) * BINS // (2 * counts.sum() + 1))


def _sets(sample: Sample, column: Column, rows: Array, common: Array) -> Array:
    """One bin for each value. Where there are too many, those with a like share of members go together."""
    bins = np.append(np.full(len(column.values), UNNAMED), MISSING).astype(np.uint8)
    seen = np.bincount(column.codes[rows], minlength=len(bins))[:-1] > 0
    named = np.flatnonzero(seen & pd.Index(column.values, dtype=column.values.dtype).isin(common))
    if len(named) <= BINS:
        bins[named] = np.arange(len(named))
    else:
        named = named[np.argsort(rates_by_code(sample, column, rows)[named], kind="stable")]
        bins[named] = np.arange(len(named)) * BINS // len(named)
    return bins


@dataclass(frozen=True)
class Candidate:
    body: Body
    merit: float
    """Its gain, less the costs."""


def matches(body: Body, table: Table) -> Mask:
    return np.asarray(np.logical_and.reduce([condition.mask(table) for condition in body]))


class Proposer:
    """``residuals`` and ``variances`` are those of the rows of ``bins`` under the rules so far.

    A subclass may value conditions otherwise, by their sums of ``more`` figures.
    """

    def __init__(self, bins: Bins, residuals: Array, variances: Array, *more: Array) -> None:
        self.bins, self.figures = bins, np.array([residuals, variances, *more])
        self._total = float(variances.sum())

    def best(self, tried: Collection[Body]) -> Body | None:
        """Of the rules that are not rare, and whose columns are not those of a rule in ``tried``."""
        closed = {columns_in(body) for body in tried}
        for candidate in sorted(self._candidates(), key=lambda one: -one.merit):
            if candidate.merit > 0 and columns_in(candidate.body) not in closed:
                body = affirmed(self.with_best_cuts(candidate.body))
                if RARE <= matches(body, self.bins.table).sum() < self.bins.table.rows:
                    return body
        return None

    def _candidates(self) -> list[Candidate]:
        singles, shortlist = self.singles(np.arange(len(self.bins.binnings)))
        pairs = list(self.paired([single.body[0] for single in singles], shortlist))
        leading = sorted(pairs, key=lambda pair: -pair.merit)
        seconds = list(dict.fromkeys(pair.body[1] for pair in leading))[:_SECOND_CONDITIONS]
        return [*singles, *pairs, *self.paired(seconds, shortlist)]

    def singles(self, binnings: Array) -> tuple[list[Candidate], Array]:
        """The best condition on each side of the best of these binnings, and a longer list of the best."""
        merits, choices = self._merits(self.bins.sums(self.figures, binnings), binnings)
        order = np.argsort(-merits.max(axis=(1, 2)), kind="stable")[:_SHORTLIST]
        singles = [
            Candidate((self._condition(binnings[at], choices[at], side, length),), merits[at, side, length])
            for at in order[:_FIRST_CONDITIONS].tolist()
            for side, length in enumerate(merits[at].argmax(axis=1))
            if merits[at, side, length] > -np.inf
        ]
        return singles, binnings[order]

    def paired(self, firsts: Sequence[Condition], shortlist: Array, each: int = 1) -> Iterator[Candidate]:
        """Every first condition with its best second, from ``each`` of these binnings."""
        if not firsts:
            return
        masks = np.array([first.mask(self.bins.table) for first in firsts])
        by_row = np.concatenate([masks * figure.astype(np.float32) for figure in self.figures])
        sums = np.array(np.split(self.bins.sums(by_row, shortlist), len(self.figures)))
        for first, merits, choices in zip(firsts, *self._merits(sums, shortlist), strict=True):
            cost = _COST_OF_A_PAIR + _COST_OF_A_VALUE * max(0, len(first.values) - 1)
            for at in np.argsort(-merits.max(axis=(1, 2)), kind="stable")[:each]:
                side, length = np.unravel_index(merits[at].argmax(), merits[at].shape)
                merit = merits[at, side, length] * _SHARE_OF_A_PAIR - cost
                if merit > -np.inf:
                    if first.op == "in" and self.bins.table[first.column].ordered:
                        merit *= _SHARE_OF_A_SET_OF_NUMBERS
                    yield Candidate((first, self._condition(shortlist[at], choices[at], side, length)), merit)

    def _merits(self, sums: Array, binnings: Array) -> tuple[Array, Array]:
        """From sums by (figure, ..., binning, bin): merits by (..., binning, side, length), and the line-ups.

        Bins are lined up, sets by their pull. A condition takes a length of the line from its start
        (side 0) or its end (side 1), or the missing cells (side 2). In a line-up, -1 is a bin without rows.
        """
        ordered = self.bins.ordered[binnings, None]
        filled = sums[1, ..., :BINS] > 0
        pull = self.pull(sums[..., :BINS])
        line = np.argsort(np.where(ordered, np.arange(BINS), pull), axis=-1, kind="stable")
        sizes = self.bins.sizes[binnings] * (filled | ordered)

        def from_both_ends(by_bin: Array) -> Array:
            lined = np.take_along_axis(by_bin, line, axis=-1)
            return np.stack([lined.cumsum(axis=-1), lined[..., ::-1].cumsum(axis=-1)], axis=-2)

        values = from_both_ends(sizes)
        gains = self.gain(np.array([from_both_ends(figure) for figure in sums]))
        numbers = np.array([self.bins.binnings[at].column.ordered for at in binnings])
        share = np.where(numbers, _SHARE_OF_A_SET_OF_NUMBERS, 1)[:, None, None]
        merits = np.where(ordered[..., None], gains, gains * share - _COST_OF_A_VALUE * (values - 1))
        # No condition says "any number".
        merits[(values == 0) | (ordered[..., None] & (values == values[..., -1:]))] = -np.inf
        blank = np.full_like(merits[..., :1, :], -np.inf)
        blank[..., 0, 0] = np.where(sums[1, ..., MISSING] > 0, self.gain(sums[..., MISSING]), -np.inf)
        choices = np.where(np.take_along_axis(sizes, line, axis=-1) > 0, line, -1)
        return np.concatenate([merits, blank], axis=-2), choices

    def pull(self, sums: Array) -> Array:
        return np.asarray(sums[0] / (sums[1] + _PRIOR))

    def gain(self, sums: Array) -> Array:
        """The score statistic for giving points to rows with these sums."""
        residual, variance = sums
        return np.asarray(residual**2 / (variance * (1 - variance / self._total) + _PRIOR))

    def _condition(
        self, at: int | Array, line: Array, side: int | np.integer, length: int | np.integer
    ) -> Condition:
        chosen = [line[: length + 1], line[::-1][: length + 1], np.array([MISSING])][side]
        return self.bins.binnings[int(at)].condition(chosen)

    def with_best_cuts(self, body: Body) -> Body:
        conditions = list(dict.fromkeys(body))
        for at, condition in enumerate(conditions):
            if isinstance(condition.kind, Threshold):
                others = (*conditions[:at], *conditions[at + 1 :])
                conditions[at] = self._best_cut(condition, others)
        return tuple(conditions)

    def _best_cut(self, cut: Condition, others: Body) -> Condition:
        """Among all values and not only the edges of bins: the roundest that is nearly the best."""
        column = self.bins.table[cut.column]
        inside = matches(others, self.bins.table) if others else True
        sums = np.array(
            [
                np.bincount(column.codes, figure * inside, len(column.values) + 1)[:-1]
                for figure in (*self.figures, np.ones(len(column.codes)))
            ]
        )
        below = np.pad(sums.cumsum(axis=1), [(0, 0), (1, 0)])
        selected = below if cut.op == "<" else below[:, -1:] - below
        # Entry n is for the cut with n values below it.
        gains = np.where(selected[-1] >= RARE, self.gain(selected[:-1]), 0)
        gains[[0, -1]] = 0
        if not gains.any():
            return cut
        best = int(gains.argmax())
        exact = to_value(column.values[best if cut.op == "<" else best - 1])
        if not isinstance(exact, str) and np.isfinite(float(exact)):
            for digits in range(1, 6):
                rounded = to_value(float(f"{exact:.{digits}g}"))
                if gains[span(column.values, rounded)[cut.op == ">"]] >= _SHARE_FOR_A_ROUND_CUT * gains[best]:
                    return Condition(cut.column, cut.op, rounded)
        return Condition(cut.column, cut.op, exact)


def affirmed(body: Body) -> Body:
    """Points for a yes read better than their opposite for a no, and rank the rows alike."""
    if len(body) == 1 and body[0].denies:
        return (Condition(body[0].column, "=", YES),)
    return body


def columns_in(body: Body) -> frozenset[str]:
    return frozenset(condition.column for condition in body)
