"""Stata, SPSS and SAS files, whose numbers may be codes with labels."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import pandas as pd

from auditor.reading.column_types.options import missing_words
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
    protected = {find(name, frame.columns) for name in settings.protected}
    for name in [name for name in frame if name in labels and name not in as_codes]:
        if name in protected and _is_a_scale(frame[name], labels[name]):
            frame[name] = _with_words(
                frame[name], labels[name], missing_words(list(frame), settings.missing)[name]
            )
        else:
            frame[name] = _labelled(name, frame[name], labels[name], name in ordinal, notices)
    raw = from_frame(frame, settings)
    return replace(raw, notices=(*raw.notices, *notices))


def _is_a_scale(series: "pd.Series[Any]", labels: dict[Any, str]) -> bool:
    """Few of its numbers have a label. Those mark its ends, or no answer."""
    codes = series.dropna().unique()
    return series.dtype.kind in "iuf" and 0 < 2 * sum(bool(labels.get(code)) for code in codes) <= len(codes)


def _with_words(
    series: "pd.Series[Any]", labels: dict[Any, str], missing: frozenset[str]
) -> "pd.Series[Any]":
    """So that 99 for "refused" is a group, and not among the oldest. --missing still names it by its code."""
    texts = {code: cell_text(code) for code in series.dropna().unique()}
    return series.map(
        {code: text if text in missing else labels.get(code) or text for code, text in texts.items()}
    )


def _labelled(
    name: str, series: "pd.Series[Any]", labels: dict[Any, str], ordinal: bool, notices: list[Notice]
) -> "pd.Series[Any]":
    """The labels where most codes have one."""
    codes = sorted(series.dropna().unique())
    named = {code: labels[code] for code in codes if labels.get(code)}
    if not named:
        return series
    if _is_a_scale(series, labels):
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
