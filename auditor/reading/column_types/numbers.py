"""Numbers as people write them: 1,234.5 or 1.234,5, with a currency or percent sign."""

import contextlib
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.reading.cells import TEXT, Arrow, any_match, flags, matches
from auditor.reading.column_types.spelling import is_ascii, normalize
from auditor.table.column import Array, Mask

Decimal = Literal["point", "comma"]

_UNIT = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪₫₦₱฿¢%]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr|zł)"
LIKELY = r"^[^a-z]*(?:(?:kr|z)[^a-z]*)?[0-9\x{ff10}-\x{ff19}][^a-z]*(?:(?:e|kr|z)[^a-z]*)?$|^[^\w]?(?i:inf)"
"""Every number matches this, and few words do."""
_DRESSED = rf"^\(.*\)$|{_UNIT}"
_BODY = r"(?P<body>[\d.,][\d.,' ]*?)"
_AMOUNT = (
    rf"^(?P<sign>[+-]?)(?P<before>{_UNIT}?) ?(?P<inner>[+-]?)(?P<open>\(?)(?P<inside>{_UNIT}?){_BODY}"
    rf" ?(?P<after>{_UNIT}?)(?P<close>\)?)$"
)


def _pattern(mark: str, group: str) -> str:
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:{between}\d{{3}})+" for between in (group, " ", "'"))
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group == "," else ""
    plain = rf"(?:\d+{mark}?\d*|{mark}\d+)(?:[eE][+-]?\d+)?"
    return rf"^[+-]?(?:{plain}|(?:{grouped}{lakhs})(?:{mark}\d*)?|(?i:inf|infinity))$"


_PATTERNS = {"point": _pattern(r"\.", ","), "comma": _pattern(",", r"\.")}


def undress(cells: Arrow) -> tuple[Arrow, Arrow | None]:
    """The cells without currency signs, percent signs and accountants' brackets; and each one's sign."""
    if not is_ascii(cells):
        cells = normalize(cells, "NFKC")
        cells = pc.replace_substring(pc.replace_substring(cells, "\u2212", "-"), "\u2019", "'")
    if not any_match(cells, _DRESSED):
        return cells, None
    parts = pc.extract_regex(cells, _AMOUNT)
    sign, before, inner, opened, inside, body, after, closed = parts.flatten()
    unit = _join(before, inside, after)
    bracketed = pc.and_(pc.equal(opened, "("), pc.equal(closed, ")"))
    minus = pc.if_else(bracketed, "-", _join(opened, closed))
    bare = pc.if_else(pc.or_(bracketed, pc.not_equal(unit, "")), _join(sign, inner, minus, body), cells)
    return pc.coalesce(bare, cells), unit.fill_null("")


def _join(*parts: Arrow) -> Arrow:
    return pc.binary_join_element_wise(*parts, "")


def fits(bare: Arrow, decimal: Decimal) -> Mask:
    return matches(bare, _PATTERNS[decimal])


def plain(numbers: Arrow, decimal: Decimal) -> Arrow:
    """Cells that fit, as a program would write them."""
    if decimal == "comma":
        return pc.replace_substring(pc.replace_substring_regex(numbers, "[.' +]", ""), ",", ".")
    return pc.replace_substring_regex(numbers, "[,' +]", "") if any_match(numbers, "[,' +]") else numbers


def whole(numbers: Arrow) -> Arrow:
    return pc.replace_substring_regex(numbers, r"^(-?\d+)\.0*$", r"\1")


def traits(numbers: Arrow) -> set[str]:
    """What it takes to hold these plain numbers."""
    found = set()
    if any_match(numbers, r"[^\d.-]|\.\d*[1-9]|^-?\."):
        found.add("fraction")
    if flags(pc.starts_with(numbers, "-")).any():
        found.add("negative")
    point = pc.find_substring(numbers, ".")
    long = numbers.filter(pc.greater(pc.if_else(pc.less(point, 0), pc.binary_length(numbers), point), 15))
    long = long.filter(matches(long, r"^-?\d+(\.0*)?$"))
    if len(long):
        # A number of thousands of digits is too much for int, and its start is large enough.
        integers = [int(text.partition(".")[0][:40]) for text in long.to_pylist()]
        low, high = min(integers), max(integers)
        tests = {"beyond float64": max(-low, high) > 2**53, "beyond int64": high >= 2**63}
        tests["beyond 64 bits"] = high >= 2**64 or low < -(2**63)
        found |= {trait for trait, holds in tests.items() if holds}
    return found


def parse(numbers: Arrow, dtype: str) -> Array:
    """Plain numbers, each read exactly or to the nearest float."""
    if dtype == "float64":
        return np.asarray(numbers.cast(pa.float64()).to_numpy() + 0.0)
    return np.asarray(whole(numbers).cast(TEXT).cast(dtype).to_numpy())


def among_words(words: frozenset[str], dtype: np.dtype[np.generic]) -> Array:
    """The words that are numbers of this type, so that --missing -999 also covers -999.0."""
    values = []
    for word in whole(pa.array(words, TEXT)).to_pylist():
        with contextlib.suppress(ValueError, OverflowError):
            values.append(np.array(float(word) if dtype.kind == "f" else int(word), dtype))
    return np.array(values, dtype)
