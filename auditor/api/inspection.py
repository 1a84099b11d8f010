"""Seeing how a table is read, before it is audited."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from auditor.api.keywords import UNSET, ByColumn, OneOrMore, options_in
from auditor.files import PathLike
from auditor.linked.opening import open_linked
from auditor.runtime import Progress, Run
from auditor.settings import Settings
from auditor.table.column import Column, Value, to_value
from auditor.table.table import TableInfo

_COMMONEST = 4
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True, repr=False)
class Inspection(TableInfo):
    """``examples`` are a text column's commonest values, or an ordered one's lowest and highest.

    Where the table was ``streamed`` they come from a sample. All counts are of the whole table.
    """

    examples: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    streamed: bool = False

    def to_frame(self) -> pd.DataFrame:
        """One row a column."""
        rows = [asdict(column) | {"examples": self.examples[column.name]} for column in self.all_columns]
        frame = pd.DataFrame(rows).astype({"distinct": "Int64"})
        unshown = ["derived_from", "notation", "beside_words", *([] if self.links else ["table", "key"])]
        return frame.drop(columns=unshown).set_index("name")

    def __repr__(self) -> str:
        size = f"{self.rows:,} rows, {len(self.columns):,} columns"
        notices = (f"Notice: {notice}" for notice in self.notices)
        return "\n".join([size, repr(self.to_frame()), *map(str, self.links), *notices])


def inspect(
    table: Any,
    *,
    ignore: OneOrMore = UNSET,
    categorical: OneOrMore = UNSET,
    numeric: OneOrMore = UNSET,
    missing: ByColumn = UNSET,
    decimal: Literal["point", "comma"] | None = UNSET,
    date_order: Literal["day-first", "month-first"] | None = UNSET,
    header: bool = UNSET,
    sheet: str | None = UNSET,
    separator: str | None = UNSET,
    encoding: str | None = UNSET,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Inspection:
    """How each column of ``table``, a path or a frame, is read with these settings of an audit.

    Example::

        print(auditor.inspect(auditor.datasets.load_german(), categorical="age").to_frame())
    """
    settings = Settings.build(options_in(locals(), Settings))
    run = Run.start(settings.timeout, settings.jobs, progress)
    with closing(open_linked(table, settings, run)) as dataset:
        info, streamed = dataset.info, not dataset.parts.in_memory
        sample = dataset.sample(_SAMPLE_ROWS if streamed else info.rows, settings.seed, run)
    tables = [sample, *(dataset.linked.tables.values() if dataset.linked else ())]
    examples: dict[str, tuple[Value, ...]] = {column.name: () for column in info.all_columns}
    examples |= {name: _examples(column) for table in tables for name, column in table.columns.items()}
    return Inspection(**vars(info), examples=examples, streamed=streamed)


def _examples(column: Column) -> tuple[Value, ...]:
    if column.ordered:
        values = np.append(column.values[:1], column.values[1:][-1:])
    else:
        values = column.values[np.argsort(-column.counts[:-1], kind="stable")[:_COMMONEST]]
    return tuple(map(to_value, values))
