"""Seeing how a table is read before it is audited, and adding what a model asks of its related tables."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from auditor.api.keywords import UNSET, ByColumn, OneOrMore, options_in
from auditor.errors import InputError
from auditor.files import PathLike
from auditor.language.condition import Condition
from auditor.language.formula import read_name
from auditor.language.group import Group
from auditor.language.rule import Rule, read_for
from auditor.language.tokens import Tokens
from auditor.linked.opening import open_linked
from auditor.runtime import Progress, Run
from auditor.search.summaries import as_cells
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


def flatten(
    frame: pd.DataFrame, names: Iterable[str] | str, *, config: PathLike | None = None, **options: Any
) -> pd.DataFrame:
    """A copy of the main table with a column for each of ``names`` that it lacks, from the related tables.

    ``names`` may be a rule's ``columns`` or a model's ``feature_names_in_``. ``options`` name the tables.

    Example::

        students, registrations = auditor.datasets.load_oulad()
        flat = auditor.flatten(
            students,
            "{count of registrations}",
            related={"registrations": registrations},
            link="id_student=registrations.id_student",
        )
    """
    reading = options_in(locals(), Settings)
    if not isinstance(frame, pd.DataFrame):
        raise InputError("Columns are added to a pandas DataFrame. Read or convert the table into one first.")
    table, added = read_for(frame, (), reading), {}
    for text in [names] if isinstance(names, str) else names:
        if text in frame.columns:
            continue
        test = Condition(read_name(Tokens(text)) if text.startswith("{") else text, "missing")
        if test.column not in table.columns and not test.formula:
            raise InputError(
                f"{text!r} is no column of the frame or a lookup, and no formula such as {{has card}}."
            )
        (spelt,) = Rule((test,), Group(())).spelt_for(table, reading).conditions
        added[test.column] = as_cells(spelt.cells(table))
    return pd.concat([frame, pd.DataFrame(added, index=frame.index)], axis=1)
