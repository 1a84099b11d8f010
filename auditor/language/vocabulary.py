"""The words or options that recur in a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.language.formulas.splitting import Unit, index_of
from auditor.language.formulas.words import Has
from auditor.reading.cells import Arrow
from auditor.runtime import Run
from auditor.table.column import Array
from auditor.table.dataset import Dataset
from auditor.table.table import RARE, Table

LEAST_ROWS = 3
"""Fewer could not both choose a word for a set and test it."""
ONE_IN = 50_000
"""In a larger table a word needs this share of the rows, which bounds the memory of a streamed count."""
_WORTH_DENYING = 0.01
"""The share of the rows from which it may be telling that a cell does not have a word."""


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """``items`` are sorted, and ``rows`` says how many have each: ``least_rows`` or more."""

    column: str
    unit: Unit
    items: Array
    rows: Array
    least_rows: int
    unlisted: int
    """How often a rarer item occurs."""

    @cached_property
    def common(self) -> Array:
        """The items that may be named in a rule of their own."""
        return np.asarray(self.items[self.rows >= RARE])

    def candidates(self, most: int, dataset: Dataset, run: Run) -> list[Has]:
        """The commonest items. An uncommon one that only one value has says no more than that value does."""
        order = np.argsort(-self.rows, kind="stable")[: min(most, len(self.common))]
        uncommon = self.items[order[self.rows[order] < _WORTH_DENYING * dataset.info.rows]]

        def first_values(part: Table) -> dict[str, tuple[str, ...]]:
            column = part[self.column]
            having = index_of(column, self.unit).of(uncommon).T.tolil().rows
            return {item: tuple(column.values[at[:2]]) for item, at in zip(uncommon, having, strict=True)}

        values = dataset.parts.reduce(first_values, run, "Listing words") if len(uncommon) else {}
        repeats = {item for item, found in values.items() if len(set(found)) == 1}
        return [self.question(item) for item in self.items[order] if item not in repeats]

    def question(self, *items: str) -> Has:
        return Has(self.column, self.unit, items)


def vocabularies(dataset: Dataset, wanted: Sequence[tuple[str, Unit]], run: Run) -> list[Vocabulary]:
    """One pass lists the items that are frequent in some part, as any is that is frequent in the whole.

    The next counts those exactly.
    """
    if not wanted:
        return []
    rows = dataset.info.rows
    least = max(LEAST_ROWS, rows // ONE_IN)

    def frequent(part: Table) -> list[Arrow]:
        found = []
        for name, unit in wanted:
            index = index_of(part[name], unit)
            found.append(
                index.items.filter(part[name].counts[:-1] @ index.matrix * rows >= least * part.rows)
            )
        return found

    def merge(left: list[Arrow], right: list[Arrow]) -> list[Arrow]:
        return [pc.unique(pa.concat_arrays(both)) for both in zip(left, right, strict=True)]

    listed = [items.sort() for items in dataset.parts.reduce(frequent, run, "Listing words", merge)]

    def count(part: Table) -> list[Array]:
        """The rows with each listed item, and last the sum over all items."""
        counts = []
        for (name, unit), items in zip(wanted, listed, strict=True):
            index = index_of(part[name], unit)
            by_item = part[name].counts[:-1] @ index.matrix
            counts.append(np.append(by_item @ index.places(items), by_item.sum()))
        return counts

    found, counts = [], dataset.parts.reduce(count, run, "Counting words")
    for (name, unit), items, by_item in zip(wanted, listed, counts, strict=True):
        enough = by_item[:-1] >= least
        kept, kept_rows = items.filter(enough).to_numpy(zero_copy_only=False), by_item[:-1][enough]
        found.append(Vocabulary(name, unit, kept, kept_rows, least, int(by_item[-1] - kept_rows.sum())))
    return found
