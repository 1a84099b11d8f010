"""Domain knowledge in Prolog, turned into columns that every engine can use."""

import hashlib
import sys
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from auditor.child import allowance, run_child
from auditor.errors import InputError, OutOfTimeError
from auditor.logic.prolog import bridge
from auditor.logic.prolog.bridge import Facts, Wanted
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, Column, Kind
from auditor.table.dataset import Dataset, concatenate
from auditor.table.derived import with_derived
from auditor.table.table import Notice, Table
from auditor.wording import series

MOST_STREAMED_CELLS = 20_000_000
"""Prolog holds a fact for each cell."""
_STEP = "Running the background knowledge"


@dataclass(frozen=True, eq=False)
class Predicate:
    """The derivation of a declared predicate. ``holds`` has a bit for each row of the whole table.

    A predicate may look at any row, not only its own, so it cannot be evaluated part by part.
    """

    name: str
    sources: tuple[str, ...]
    holds: Array
    kind: Kind = "text"
    description: str = "background knowledge"

    def compute(self, part: Table) -> Column:
        start, skipped = divmod(part.first_row, 8)
        codes = np.unpackbits(self.holds[start:], count=skipped + part.rows)[skipped:]
        return Column(self.name, self.kind, np.array(["False", "True"], dtype=object), codes)


def with_background(dataset: Dataset, hidden: Collection[str], settings: Settings, run: Run) -> Dataset:
    """The table with a column of True and False for each predicate that ``settings.background`` declares."""
    path = Path(str(settings.background)).expanduser()
    try:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read --background {path}: {error.strerror}.") from None
    rows, names = dataset.info.rows, [column.name for column in dataset.info.all_columns]
    visible = [column.name for column in dataset.info.columns if column.name not in hidden]
    related = Wanted.everything(dataset.linked, hidden)
    if not dataset.parts.in_memory and rows * len(visible) > MOST_STREAMED_CELLS:
        raise InputError(
            f"--background needs the table in memory, and takes at most {MOST_STREAMED_CELLS:,} cells of a "
            "streamed one. Audit a sample, leave columns out with --ignore, or add the columns first."
        )
    if related.cells_in(dataset.linked) > MOST_STREAMED_CELLS:
        raise InputError(
            f"--background takes at most {MOST_STREAMED_CELLS:,} cells of related tables. "
            "Leave columns or tables out with --ignore."
        )
    table = dataset.parts.reduce(lambda part: part.select(visible), run, _STEP, concatenate)
    run.report(_STEP, 0, 1)
    conditions = _evaluate(path, table, related, settings, run)
    run.report(_STEP, 1, 1)
    if not conditions:
        raise InputError(f"{path} declares no condition. Add a line such as ':- condition(urban/1).'")
    declared = series(condition["name"] for condition in conditions)
    notices = [Notice(f"The Prolog code in {path.name} (SHA-256 {digest}) was run to derive {declared}.")]
    predicates = []
    for condition in conditions:
        name, read = condition["name"], [column for column in names if column in condition["reads"]]
        # A related table as a whole is to blame only where none of the columns is.
        reads = tuple(column for column in read if column in (*visible, *related.columns)) or tuple(read)
        if name in names:
            raise InputError(f"{path} declares {name}/1, but the table has a column {name!r}. Rename it.")
        if not reads:
            raise InputError(f"{path}: {name}/1 reads no column. A column is a goal such as zip(Row, Zip).")
        holds = np.zeros(rows, dtype=bool)
        holds[condition["rows"]] = True
        predicates.append(Predicate(name, reads, np.packbits(holds)))
        if holds.all() or not holds.any():
            advice = "Text and dates are quoted atoms there, and numbers are not."
            notices.append(Notice(f"{name}/1 holds for {'every' if holds[0] else 'no'} row. {advice}", name))
    derived = with_derived(dataset, predicates, run)
    return replace(derived, info=replace(derived.info, notices=(*derived.info.notices, *notices)))


def _evaluate(path: Path, table: Table, related: Wanted, settings: Settings, run: Run) -> Any:
    bridge.janus()
    job = {
        "program": bridge.source("background.pl"),
        "file": str(path.resolve()),
        "rows": table.rows,
        "access": bridge.access([*table.columns, *related.columns]),
        **vars(Facts.of(table, related)),
    }
    ending = run_child(sys.executable, "logic/prolog/background_script.py", job, allowance(settings, run))
    if ending.answer is None and ending.status is None:
        flag = "--timeout" if run.expired else "--task-timeout"
        raise OutOfTimeError(
            f"{path} was still running at {flag}. Look for an endless loop, or allow longer."
        )
    if ending.answer is None:
        raise InputError(f"{path} ended Prolog with status {ending.status}. It must not call halt.")
    if "error" in ending.answer:
        where = path if ending.answer["file"] == job["file"] else ending.answer["file"]
        message = " ".join(ending.answer["error"].split()).rstrip(".")
        raise InputError(f"{where}, line {ending.answer['line']}: {message}.")
    return ending.answer["conditions"]
