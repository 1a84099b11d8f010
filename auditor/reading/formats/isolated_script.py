"""What runs in the child of ``isolated``. It imports nothing of the auditor, so that it starts quickly."""

import contextlib
import os
import pickle
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any


def main(job: dict[str, Any], folder: Path, save: Callable[[Any], None]) -> None:
    _limit(job["memory"])
    warnings.simplefilter("ignore")
    try:
        result = _READERS[job["reader"]](**job["arguments"])
        Path(job["result"]).write_bytes(pickle.dumps(result))
    except BaseException as error:  # A panic in Rust is no Exception.
        save("MemoryError" if isinstance(error, MemoryError) else str(error) or type(error).__name__)


def _limit(memory: int) -> None:
    # Pools for many threads are reserved at import, and would count against the limit.
    os.environ.update(OPENBLAS_NUM_THREADS="1", ARROW_DEFAULT_MEMORY_POOL="system")
    with contextlib.suppress(ImportError, ValueError):  # Windows has no limits, and one may be lower already.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))


def workbook(path: str, sheet: str | None, most_cells: int) -> dict[str, Any]:
    """The names of all sheets and of the chosen ones. For a single one, its rows and where they start."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with Path(path).open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
        sheets = [found for found in book.sheets_metadata if found.typ == SheetTypeEnum.WorkSheet]
        names = [found.name for found in sheets]
        if sheet is None:
            shown = (found.name for found in sheets if found.visible == SheetVisibleEnum.Visible)
            chosen = [found for found in map(book.get_sheet_by_name, shown) if found.start]
        else:
            known = {str(at): name for at, name in enumerate(names, 1)} | {_key(name): name for name in names}
            chosen = [book.get_sheet_by_name(known[_key(sheet)])] if _key(sheet) in known else []
    result: dict[str, Any] = {
        "names": names,
        "chosen": [found.name for found in chosen],
        "top": 1,
        "rows": [],
    }
    if len(chosen) == 1 and chosen[0].start:
        if chosen[0].height * chosen[0].width > most_cells:
            raise MemoryError
        result |= {"top": chosen[0].start[0] + 1, "rows": chosen[0].to_python()}
    return result


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()


def statistical(path: str, format_: str, encoding: str | None) -> tuple[Any, dict[str, Any], list[str]]:
    """A pandas frame of codes, each column's labels for them, and the columns that are declared ordinal."""
    import pandas as pd
    import pyreadstat

    if format_ == "dta":
        # pyreadstat leaves Stata's months as numbers, and pandas does not say which column has which labels.
        frame, about = pd.read_stata(path, convert_categoricals=False), None
        with pd.read_stata(path, iterator=True) as reader:
            labelled = bool(reader.value_labels())
        if labelled or encoding:
            decoded, about = pyreadstat.read_dta(path, metadataonly=not encoding, encoding=encoding)
        if encoding and about:  # pandas takes no encoding.
            frame.columns = decoded.columns
            texts = [name for name, kind in about.readstat_variable_types.items() if kind == "string"]
            frame[texts] = decoded[texts]
        return frame, about.variable_value_labels if about else {}, []
    options = {} if format_ == "por" else {"encoding": encoding}  # A portable file carries its own alphabet.
    frame, about = getattr(pyreadstat, f"read_{format_}")(path, **options)
    ordinal = [name for name, measure in about.variable_measure.items() if measure == "ordinal"]
    return frame, about.variable_value_labels, ordinal


_READERS: dict[str, Any] = {"workbook": workbook, "statistical": statistical}
