"""Dates as people write them. Times with a zone are moved to UTC.

The patterns say which part of a cell is the day, the month and the year, and Arrow's strptime makes a date of
them. pandas' format="mixed" takes 18 times as long, and swaps day and month from cell to cell without a word.
"""

import contextlib
import datetime
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditor.reading.cells import TEXT, Arrow, any_match, flags, matches
from auditor.table.column import Array, Mask, name_words

_ISO = r"^[1-9]\d{3}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?$"
"""Arrow reads these as they are."""
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt|(?P<sign>[+-])(?P<zone>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_CLEAR = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>\d{4})[-/](?P<month>\d\d)",
    rf"{_DAY}\.?[-/ ]?{_NAME}[-/, ]*{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY}[-/, ]+{_YEAR}",
    rf"{_NAME}[-/ ](?P<year>\d{{4}})",
)
# Two-digit years need slashes or full padding, or a version such as 1.2.10 would be a date.
_UNCLEAR = (
    r"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{4})",
    r"(?P<day>\d\d?)/(?P<month>\d\d?)/(?P<year>\d\d)",
    r"(?P<day>\d\d)[-.](?P<month>\d\d)[-.](?P<year>\d\d)",
)
LIKELY = (
    r"(?i)^(\d{1,4}[-/.]\d\d?[-/.]\d|\d{4}[-/]\d\d$"
    r"|(\d.{0,5})?(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec).*\d\d)"
)
"""Every date matches this, and little else does."""
FIRST_YEAR = 1950
"""Two-digit years count from here, unless ``first_year`` finds a reason against it."""
_BIRTH = re.compile(r"birth|geb(urt|oort)|naissance|nacim|nasci|(?<![a-z])(dob|born|bday)(?![a-z])")
_AHEAD = re.compile(r"matur|expir|retire|payoff|(?<![a-z])(due|end|until)(?![a-z])")
_NEAR = 5
_DATE_WORD = (
    r"(?!\w*(?:candi|vali|man|accommo|soli|liqui|se|up)date\b)\w*(?:date|datum)|dates|dt|fecha|datetime"
    r"|timestamp|dob|born|birthday"
)
_DATE_NAME = re.compile(rf"\b(?:{_DATE_WORD})\b")
_EVENT_NAME = re.compile(
    r"\b(?:time|day|at|on|start|update|(?:creat|updat|modifi|open|clos|hir|join|appli|register)ed)$"
)
_AMOUNT_NAME = re.compile(
    r"\b(?:count|diff|total|sum|amount|gap|days|hours|minutes|seconds)$|^(?:days|n|num|number|count)\b"
    r"|\w (?:since|until|before|after|to|at|on|by|per) \w"
)
_DAY_ZERO = np.datetime64("1899-12-30", "us")
_DAYS, _DIGITS, _UNIX_SECONDS = (2200, 73051), (19000101, 21001232), (10**8, 4 * 10**9)
"""Where numbers can be dates. Lower day numbers would be taken for years."""
_DAY_OF_1970 = 25569


def named_as_dates(name: str) -> bool:
    """As ``shift_date`` and ``created_at`` are, and ``days_since_date`` and ``paid_to_date`` are not."""
    words = name_words(name)
    return bool(_DATE_NAME.search(words) or _EVENT_NAME.search(words)) and not _AMOUNT_NAME.search(words)


def from_numbers(numbers: Array) -> Array:
    """A spreadsheet's day numbers, 20240131 and Unix seconds as dates. NaT for any other number."""
    found = np.full(len(numbers), np.datetime64("NaT", "us"))
    days, digits, seconds = (_inside(numbers, *span) for span in (_DAYS, _DIGITS, _UNIX_SECONDS))
    # To the second, since no fraction of a day is exactly 8:00.
    found[days] = _DAY_ZERO + np.rint(numbers[days] * 86_400).astype("m8[s]")
    found[seconds] = np.rint(numbers[seconds] * 10**6).astype("M8[us]")
    if digits.any():
        whole = numbers[digits].astype(np.int64)
        month, day = (pa.array(part % 100).cast(TEXT) for part in (whole // 100, whole))
        found[digits] = _date(whole // 10_000, month, day, "%m")
    return found


def likely_dates(name: str, found: Array, numbers: Array) -> Mask:
    """Which of ``from_numbers`` are dates that such a column would hold. A vague name needs recent ones."""
    words = name_words(name)
    if _DATE_NAME.search(words):
        return np.asarray(~np.isnat(found) & (numbers >= (0 if _BIRTH.search(words) else _DAY_OF_1970)))
    return np.asarray((found >= np.datetime64("1990")) & (found < np.datetime64("2050")))


def numbers_in(cells: Arrow) -> Array:
    """The number in each cell that could stand for a date, else NaN. 45,322 is an amount."""
    fits = matches(cells, r"^[1-9]\d{3,9}(?:[.,]\d+)?$")
    numbers = np.full(len(cells), np.nan)
    numbers[fits] = pc.replace_substring(cells.filter(fits), ",", ".").cast(pa.float64()).to_numpy()
    return numbers


def _inside(numbers: Array, low: int, high: int) -> Mask:
    return np.asarray((numbers >= low) & (numbers < high))


def first_year(name: str, short_years: frozenset[int]) -> int:
    """The earliest year that the two-digit years of this column stand for."""
    words = name_words(name)
    if _BIRTH.search(words):
        return datetime.date.today().year - 99  # Nobody is born in the future.
    seam = FIRST_YEAR % 100
    sides = {year < seam for year in short_years if seam - _NEAR <= year < seam + _NEAR}
    if len(sides) < 2:
        return FIRST_YEAR
    # The years run through 49 and 50, which cannot be a century apart. They start after their widest gap.
    years = sorted(short_years)
    gaps = {year: (year - years[at - 1]) % 100 for at, year in enumerate(years)}
    start = max(gaps, key=gaps.__getitem__)
    return start + (2000 if _AHEAD.search(words) and start < seam else 1900)


def parse(cells: Arrow, first_year: int = FIRST_YEAR) -> tuple[Array, Array, frozenset[int]]:
    """Each cell read day first and month first (NaT where it is no date), and the two-digit years."""
    day_first = np.full(len(cells), np.datetime64("NaT", "us"))
    month_first, short = day_first.copy(), frozenset[int]()
    if not any_match(cells, LIKELY):
        return day_first, month_first, short
    iso = matches(cells, _ISO)
    with contextlib.suppress(pa.ArrowInvalid):  # One impossible date leaves them all to the patterns.
        day_first[iso] = month_first[iso] = cells.filter(iso).cast(pa.timestamp("us")).to_numpy()
    rows = np.flatnonzero(np.isnat(day_first))
    cells = pc.ascii_lower(cells.take(rows))
    for form in _CLEAR + _UNCLEAR:
        found = pc.extract_regex(cells, f"^{form}{_TIME}")
        fits = flags(found.is_valid())
        if not fits.any():
            continue
        fields = dict(zip(found.type.names, found.filter(fits).flatten(), strict=True))
        year, short_year = _integers(fields["year"]), flags(pc.equal(pc.binary_length(fields["year"]), 2))
        year = np.where(short_year, first_year + (year - first_year) % 100, year)
        month, day, time = fields["month"], fields.get("day", pa.repeat("1", len(year))), _time(fields)
        day_first[rows[fits]] = dates = _date(year, month, day, "%b" if _NAME in form else "%m") + time
        month_first[rows[fits]] = _date(year, day, month, "%m") + time if form in _UNCLEAR else dates
        short_year &= ~(np.isnat(dates) & np.isnat(month_first[rows[fits]]))
        short |= set(np.unique(year[short_year] % 100).tolist())
        cells, rows = cells.filter(~fits), rows[~fits]
    return day_first, month_first, short


def _integers(digits: Arrow) -> Array:
    return np.asarray(pc.ascii_lpad(digits, 1, "0").cast(pa.int64()).to_numpy())


def _date(year: Array, month: Arrow, day: Arrow, month_format: str) -> Array:
    text = pc.binary_join_element_wise(pa.array(year).cast(TEXT), month, day, " ")
    days = pc.dictionary_encode(text)  # Many times fall on one day.
    written = pc.replace_substring(days.dictionary, "sept ", "sep ")
    dates = pc.strptime(written, f"%Y {month_format} %d", "us", error_is_null=True).take(days.indices)
    # Some versions of Arrow roll 31 February over into March.
    exists = flags(pc.equal(pc.day(dates), _integers(day)).fill_null(False)) & (year > 0)
    return np.where(exists, dates.to_numpy(zero_copy_only=False), np.datetime64("NaT", "us"))


def _time(fields: dict[str, Arrow]) -> Array:
    """Added up here, as strptime reads neither fractions of a second nor 24:00."""
    if not any_match(fields["hour"], "."):
        return np.zeros(1, "m8[us]")
    hour, minute, second, zone, zone_minute = (
        _integers(fields[name]) for name in ("hour", "minute", "second", "zone", "zone_minute")
    )
    valid = (hour <= 24) & (minute < 60) & (second <= 60)
    morning, evening = (flags(pc.equal(fields["half"], half)) for half in ("am", "pm"))
    hour = np.where(morning | evening, hour % 12 + 12 * evening, hour)
    offset = np.where(flags(pc.equal(fields["sign"], "-")), -1, 1) * (zone * 60 + zone_minute)
    micro = _integers(pc.utf8_slice_codeunits(pc.ascii_rpad(fields["fraction"], 6, "0"), 0, 6))
    time = (((hour * 60 + minute - offset) * 60 + second) * 10**6 + micro).astype("m8[us]")
    return np.where(valid, time, np.timedelta64("NaT", "us"))
