"""Whatever the user names as a table, opened as a Dataset."""

from typing import Any

from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.dataset import Dataset
from auditor.table.read import read_table


def open_dataset(source: Any, settings: Settings, run: Run) -> Dataset:
    return Dataset.of(*read_table(source, settings))
