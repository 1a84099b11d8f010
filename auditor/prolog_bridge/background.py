"""Domain knowledge in Prolog, turned into columns that every engine can use."""

import hashlib
import json
import sys
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from auditor.child import allowance, run_child
from auditor.errors import InputError, OutOfTimeError
from auditor.prolog_bridge import bridge
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Column
from auditor.table.table import ColumnInfo, Notice, Table, TableInfo
from auditor.wording import series

_STEP = "Running the background knowledge"


def derive(
    table: Table, info: TableInfo, hidden: Collection[str], settings: Settings, run: Run
) -> tuple[Table, TableInfo]:
    """Add a column of True and False for each predicate that ``settings.background`` declares."""
    path = Path(str(settings.background)).expanduser()
    try:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read --background {path}: {error.strerror}.") from None
    visible = [name for name in table.columns if name not in hidden]
    run.report(_STEP, 0, 1)
    conditions = _evaluate(path, table.select(visible), settings, run)
    run.report(_STEP, 1, 1)
    if not conditions:
        raise InputError(f"{path} declares no condition. Add a line such as ':- condition(urban/1).'")
    columns, infos = dict(table.columns), list(info.columns)
    names = series(condition["name"] for condition in conditions)
    notices = [Notice(f"The Prolog code in {path.name} (SHA-256 {digest}) was run to derive {names}.")]
    for condition in conditions:
        name, reads = condition["name"], tuple(own for own in visible if own in condition["reads"])
        if name in columns:
            raise InputError(f"{path} declares {name}/1, but the table has a column {name!r}. Rename it.")
        if not reads:
            raise InputError(f"{path}: {name}/1 reads no column. A column is a goal such as zip(Row, Zip).")
        holds = np.zeros(table.rows, dtype=np.uint8)
        holds[condition["rows"]] = 1
        columns[name] = Column(name, "text", np.array(["False", "True"], dtype=object), holds)
        distinct = len(np.unique(holds))
        infos.append(ColumnInfo(name, "text", distinct, 0, "background knowledge", derived_from=reads))
        if distinct == 1:
            advice = "Text and dates are quoted atoms there, and numbers are not."
            notices.append(Notice(f"{name}/1 holds for {'every' if holds[0] else 'no'} row. {advice}", name))
    return replace(table, columns=columns), replace(
        info, columns=tuple(infos), notices=(*info.notices, *notices)
    )


def _evaluate(path: Path, table: Table, settings: Settings, run: Run) -> Any:
    bridge.janus()
    job = {
        "program": bridge.source("background.pl"),
        "file": str(path.resolve()),
        "rows": table.rows,
        "access": bridge.access(table.columns),
        "cells": list(bridge.cells(table)),
    }
    ending = run_child(
        sys.executable,
        "prolog_bridge/background_script.py",
        {"job.json": json.dumps(job)},
        allowance(settings, run),
    )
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
