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

    def commonest(self, most: int) -> Array:
        return np.asarray(self.items[np.argsort(-self.rows, kind="stable")[: min(most, len(self.common))]])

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
