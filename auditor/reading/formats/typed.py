"""The formats that declare their columns' types and that a library reads whole: Feather, Stata and ARFF."""

import re
import struct
import warnings

import pandas as pd

from auditor.reading.formats.file import File
from auditor.reading.formats.frames import from_frame, from_objects
from auditor.reading.messages import unreadable
from auditor.reading.raw import RawTable, check_width

# The library knows no dates and rounds large integers, so it is told that all cells are strings.
_ARFF_TYPE = re.compile(
    r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)(?:date|integer|numeric|real)\b.*"""
)


def read_feather(file: File) -> RawTable:
    import pyarrow.feather

    return from_frame(pyarrow.feather.read_table(file.seekable()), file.settings)


def read_stata(file: File) -> RawTable:
    try:
        with warnings.catch_warnings(action="ignore"):
            return from_frame(pd.read_stata(file.seekable()), file.settings)
    except (ValueError, struct.error, StopIteration) as error:
        raise unreadable(file.name, error) from error


def read_arff(file: File) -> RawTable:
    import arff

    try:
        with file.text() as text:
            content = arff.load(_ARFF_TYPE.sub(r"\1string", line) for line in text)
    except arff.ArffException as error:
        raise unreadable(file.name, error) from error
    names = [name for name, _ in content["attributes"]]
    check_width(len(names), file.settings)
    return RawTable.held(names, [from_objects(cells) for cells in zip(*content["data"], strict=True)])
