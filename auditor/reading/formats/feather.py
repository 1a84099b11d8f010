"""Feather, which is Arrow's own file format."""

import pyarrow as pa
import pyarrow.feather

from auditor.errors import InputError
from auditor.reading.formats.arrow_types import register_pandas_types
from auditor.reading.formats.file import File
from auditor.reading.formats.frames import from_frame
from auditor.reading.messages import blaming
from auditor.reading.raw import RawTable
from auditor.runtime import Run

FREE_BYTES, _BYTES_PER_BYTE = 2**30, 100


def read_feather(file: File, run: Run) -> RawTable:
    register_pandas_types()
    with blaming(file.name):
        if file.read(4) == b"FEA1":
            table = pyarrow.feather.read_table(file.path)
            table.validate(full=True)
        else:
            table = _read_batches(file, run)
        return from_frame(table, file.settings)


def _read_batches(file: File, run: Run) -> pa.Table:
    batches, size = [], 0
    with pa.OSFile(str(file.path)) as stream, pa.ipc.open_file(stream) as reader:
        for at in range(reader.num_record_batches):
            batches.append(reader.get_batch(at))
            # Arrow trusts the offsets in a file, and a wrong one would crash the process later.
            batches[-1].validate(full=True)
            size += batches[-1].nbytes
            if size > max(FREE_BYTES, _BYTES_PER_BYTE * file.size):
                raise InputError(
                    f"{file.name} unpacks to more than {_BYTES_PER_BYTE} times its size. Save it as Parquet, "
                    "which is read in parts."
                )
            if at:
                run.check()
        return pa.Table.from_batches(batches, reader.schema)
