"""Stata, SPSS and SAS files, whose numbers may be codes with labels."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import pandas as pd

from auditor.reading.formats.file import File
from auditor.reading.formats.frames import cell_text, from_frame
from auditor.reading.formats.isolated import read_isolated
from auditor.reading.messages import quoted
from auditor.reading.raw import RawTable
from auditor.runtime import Run
from auditor.table.table import Notice, find

_STARTS = {
    "dta": rb"<stata_dta>",
    "sav": rb"\$FL[23]",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_SUFFIXES = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat"}
_EXAMPLES = 5


def statistical_format(start: bytes, suffix: str) -> str | None:
    """pyreadstat's name for the format of a file with these first bytes."""
    return next((name for name, magic in _STARTS.items() if re.match(magic, start)), _SUFFIXES.get(suffix))


def read_statistical(file: File, run: Run) -> RawTable:
    settings, format_ = file.settings, statistical_format(file.read(64), file.suffix)
    frame, labels, ordinal = read_isolated(
        "statistical", file, run, "Export it again, or as CSV.", format_=format_, encoding=settings.encoding
    )
    as_codes = {find(name, frame.columns) for name in settings.numeric}
    notices: list[Notice] = []
    labelled = {
        name: _labelled(name, series, labels[name], name in ordinal, notices)
        for name, series in frame.items()
        if name in labels and name not in as_codes
    }
    for name, series in labelled.items():
        frame[name] = series
    raw = from_frame(frame, settings)
    return replace(raw, notices=(*raw.notices, *notices))


def _labelled(
    name: str, series: "pd.Series[Any]", labels: dict[Any, str], ordinal: bool, notices: list[Notice]
) -> "pd.Series[Any]":
    """The labels where most codes have one. Where few do, they mark a scale's ends, or no answer."""
    codes = sorted(series.dropna().unique())
    named = {code: labels[code] for code in codes if labels.get(code)}
    if not named:
        return series
    if 2 * len(named) <= len(codes) and series.dtype.kind in "iuf":
        why = (
            f"Only some values of {name!r} have a label, so it is read as numbers. Pass --missing for any "
            "that means no answer."
        )
        examples = [f"{cell_text(code)} is {quoted([label])[0]}" for code, label in named.items()]
        notices.append(Notice(why, name, tuple(examples[:_EXAMPLES])))
        return series
    if shared := [label for label, count in Counter(named.values()).items() if count > 1]:
        why = f"In {name!r}, codes with the same label are one value. Pass --numeric to read the codes."
        notices.append(Notice(why, name, quoted(shared[:_EXAMPLES])))
    texts = {code: named.get(code) or cell_text(code) for code in codes}
    return series.map(texts).astype(pd.CategoricalDtype(list(dict.fromkeys(texts.values())), ordinal))
