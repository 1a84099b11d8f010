import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.reading.read import read_table
from auditor.settings import Settings
from auditor.table.column import to_value


def cells_of(table):
    """Each column as a list of plain values, None where a cell is missing."""
    return {
        name: np.array([*map(to_value, column.values), None], dtype=object)[column.codes].tolist()
        for name, column in table.columns.items()
    }


class Read:
    def __init__(self, table, info):
        self.table, self.info = table, info
        self.cells = cells_of(table)
        self.columns = {column.name: column for column in info.columns}
        self.notices = " ".join(map(str, info.notices))


@pytest.fixture
def cells():
    return cells_of


@pytest.fixture
def read(tmp_path):
    """Reads a frame or a path, or else the given text or bytes as a file."""

    def read(source, name="table.csv", **options):
        if isinstance(source, str | bytes):
            (tmp_path / name).write_bytes(source.encode() if isinstance(source, str) else source)
            source = tmp_path / name
        return Read(*read_table(source, Settings.build(options)))

    return read


@pytest.fixture
def people():
    """A small table in which job, pay and hired each give sex away."""
    rng = np.random.default_rng(1)
    rows = 120
    female = rng.random(rows) < 0.5
    days = rng.integers(0, 900, rows) + 800 * female
    return pd.DataFrame(
        {
            "job": np.where(
                female & (rng.random(rows) < 0.7), "Nurse", rng.choice(["Chef", "Café owner"], rows)
            ),
            "pay": (rng.integers(90_000, 400_000, rows) + 250_000 * ~female) / 100,
            "age": rng.integers(18, 70, rows),
            "hired": pd.Timestamp("2015-01-01") + pd.to_timedelta(days, "D"),
            "city": rng.choice(["Köln", "St. John's, NL", "Rome", None], rows),
            "sex": np.where(female, "Female", "Male"),
        }
    )


@pytest.fixture
def findings():
    def findings(source, **options):
        found = auditor.discover(source, protected="sex", **options).model_dump()
        return {part: found[part] for part in ("rows", "complete", "findings", "groups")}

    return findings
