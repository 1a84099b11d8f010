"""Feather, which is Arrow's own file format."""

import pyarrow.feather

from auditor.reading.formats.arrow_types import register_pandas_types
from auditor.reading.formats.file import File
from auditor.reading.formats.frames import from_frame
from auditor.reading.messages import blaming
from auditor.reading.raw import RawTable
from auditor.runtime import Run


def read_feather(file: File, run: Run) -> RawTable:
    register_pandas_types()
    with blaming(file.name):
        table = pyarrow.feather.read_table(file.path, memory_map=False)
        # Arrow trusts the offsets in a file, and a wrong one would crash the process later.
        table.validate(full=True)
        return from_frame(table, file.settings)
