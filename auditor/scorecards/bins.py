"""Columns cut into a few bins each, so that one matrix product adds up residuals for all conditions."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from auditor.language.condition import Condition
from auditor.remedy.boosting import may_be_codes
from auditor.remedy.rates import rates_by_code
from auditor.remedy.sample import Sample
from auditor.table.column import Array, Column, to_value
from auditor.table.table import RARE, Table

BINS = 32
MISSING, UNNAMED = BINS, BINS + 1
"""Two more bins: for missing cells, and for values that no rule may name."""
WIDTH = BINS + 2
_MAY_BE_A_SCALE = 12
"""Whole numbers with no more values are only cut, and never gathered into sets."""


@dataclass(frozen=True, eq=False)
class Binning:
    """The bin of each code of a column. Ordered bins are ranges, and the others are sets of values."""

    column: Column
    ordered: bool
    bins: Array

    def condition(self, chosen: Array) -> Condition:
        """What selects these bins. Ordered ones must reach to one end."""
        column, codes = self.column, np.flatnonzero(np.isin(self.bins, chosen))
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
                self.binnings.append(Binning(column, True, ranges(column)))
            if len(common.get(name, ())):
                self.binnings.append(Binning(column, False, _sets(sample, column, rows, common[name])))
        self.ordered = np.array([own.ordered for own in self.binnings], dtype=bool)
        self.sizes = np.array([np.bincount(own.bins, minlength=WIDTH)[:BINS] for own in self.binnings])
        """The values in each bin."""
        cells = np.empty((len(self.binnings), len(rows)), dtype=np.uint8)
        for at, own in enumerate(self.binnings):
            cells[at] = own.bins[self.table[own.column.name].codes]
        counts = np.array([np.bincount(own, minlength=WIDTH) for own in cells], dtype=np.int32)
        members = np.argsort(cells, axis=1, kind="stable").astype(np.int32).ravel()
        self._matrix = sparse.csr_array(
            (
                np.ones(len(members), dtype=np.float32),
                members,
                np.append(0, counts.cumsum()).astype(np.int32),
            ),
            shape=(counts.size, len(rows)),
        )

    def sums(self, by_row: Array, binnings: Array | None = None) -> Array:
        """From figures by (row, kind) to their sums by (kind, binning, bin)."""
        matrix = self._matrix
        if binnings is not None:
            matrix = matrix[(binnings[:, None] * WIDTH + np.arange(WIDTH)).ravel()]
        sums = matrix @ by_row.astype(np.float32, copy=False)
        return np.asarray(sums.T.reshape(by_row.shape[1], -1, WIDTH), dtype=float)


def common_values(table: Table, names: Collection[str]) -> dict[str, Array]:
    """For the columns that may hold codes, the values that are not rare."""
    columns = [table[name] for name in names]
    return {
        column.name: column.values[column.counts[:-1] >= RARE]
        for column in columns
        if not column.ordered
        or (np.count_nonzero(column.counts[:-1]) > _MAY_BE_A_SCALE and may_be_codes(column))
    }


def ranges(column: Column) -> Array:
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
    named = np.flatnonzero(seen & pd.Index(column.values).isin(common))
    if len(named) <= BINS:
        bins[named] = np.arange(len(named))
    else:
        named = named[np.argsort(rates_by_code(sample, column, rows)[named], kind="stable")]
        bins[named] = np.arange(len(named)) * BINS // len(named)
    return bins
