"""Giving a model what it asks of related tables."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from auditor.api.keywords import options_in
from auditor.errors import InputError
from auditor.files import PathLike
from auditor.language.condition import Condition
from auditor.language.formula import column_of, formula_of, read_name
from auditor.language.group import Group
from auditor.language.rule import Rule, read_for
from auditor.language.tokens import Tokens
from auditor.search.summaries import as_cells
from auditor.settings import Settings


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
        name = read_name(Tokens(text)) if text.startswith("{") else text
        if name not in table.columns and not formula_of(name):
            raise InputError(
                f"{text!r} is no column of the frame or a lookup, and no formula such as {{has card}}."
            )
        rule = Rule((Condition(name, "missing"),), Group(())).spelt_for(table, reading)
        added[name] = as_cells(column_of(table, rule.columns[0]))
    return pd.concat([frame, pd.DataFrame(added, index=frame.index)], axis=1)
