"""From the profiles of all columns to a type for each, or to a question for the user."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from auditor.errors import InputError
from auditor.reading.cells import ALWAYS_MISSING
from auditor.reading.column_types import dates
from auditor.reading.column_types.options import ColumnOptions
from auditor.reading.column_types.profile import MANY_VALUES, Matching, Profile, Rivals
from auditor.reading.messages import quoted
from auditor.table.column import MOST_ORDERED, Kind
from auditor.table.table import Notice

MAX_CELL = 1_000_000
STRAY_SHARE = 0.05

Style = Literal["text", "truth", "whole", "native", "point", "comma", "day-first", "month-first"]
_DECIMALS: tuple[Style, Style] = ("point", "comma")
_ORDERS: tuple[Style, Style] = ("day-first", "month-first")


@dataclass(frozen=True)
class Conversion:
    """How the cells of one column become values. It holds for every part of the table."""

    name: str
    kind: Kind
    style: Style
    read_as: str
    missing: frozenset[str] = ALWAYS_MISSING
    dtype: str = "float64"
    first_year: int = dates.FIRST_YEAR
    """The earliest year that two digits stand for."""
    notices: tuple[Notice, ...] = ()
    order: tuple[str, ...] = ()
    respell: Mapping[str, str] = field(default_factory=dict)
    written: bool = False
    is_code: bool = False
    """It drops something that some cell said."""


def decide(profiles: Mapping[str, Profile | Kind], options: ColumnOptions, floats: bool) -> list[Conversion]:
    """``profiles`` has a kind for a column whose type speaks for itself; ``floats`` says if any is float."""
    shown = {"point"} if floats else set()
    for profile in profiles.values():
        if isinstance(profile, Profile) and (mark := _better(profile.numbers, _DECIMALS)):
            shown |= {mark} if _holds(profile.numbers, _DECIMALS.index(mark), profile.rows) else set()
    conversions = []
    for name, profile in profiles.items():
        try:
            conversion = _decide(name, profile, options, shown)
        except InputError:
            if name not in options.ignored:
                raise
            conversion = Conversion(name, "text", "text", "text")
        conversions.append(replace(conversion, missing=options.missing[name]))
    return conversions


def _decide(name: str, profile: Profile | Kind, options: ColumnOptions, shown: set[str]) -> Conversion:
    text = Conversion(name, "text", "text", "text")
    if not isinstance(profile, Profile):
        if name in options.numeric and profile == "date":
            raise InputError(f"{name!r} holds dates, which are ordered already. Leave out --numeric.")
        return text if name in options.categorical else Conversion(name, profile, "native", profile)
    if profile.longest > MAX_CELL:
        raise InputError(
            f"{name!r} has a cell of {profile.longest:,} characters, and the limit is {MAX_CELL:,}. "
            "Leave the column out with --ignore or, if a quotation mark ran on, pass --quote none."
        )
    if name in options.numeric:
        if profile.rows and not profile.numbers.rows:
            raise InputError(f"{name!r} holds no numbers. Leave out --numeric.")
        return _numbers(name, profile, options, shown, forced=True)
    if not profile.rows:
        return text
    if profile.truths == profile.rows:
        return Conversion(name, "text", "truth", "true or false")
    order = () if name in options.categorical else options.declared[name].order
    if 0 < len(order) <= MOST_ORDERED and profile.rows not in (profile.numbers.rows, profile.dates.rows):
        return Conversion(name, "text", "text", "ordered categories", order=order)
    if name in options.categorical:
        # A frame holds the 1.0 of a file as the number 1, and both must give one category.
        point = profile.numbers.fits[0]
        return (
            replace(text, style="whole")
            if point.rows == profile.rows and "fraction" not in point.traits
            else text
        )
    if (
        name in options.protected
        and 0 < profile.numbers.rows < profile.rows
        and len(profile.numbers.some) < MANY_VALUES
    ):
        # Among a few codes, such as 1 and 2, a rare word such as X is a small group rather than a slip.
        why = f"{name!r} mixes codes and words, and each is a group. Use --missing for any that is not."
        return replace(text, notices=(Notice(why, name, quoted(profile.numbers.fits[0].strays)),))
    if _holds(profile.numbers, 0, profile.rows) or _holds(profile.numbers, 1, profile.rows):
        if profile.leading_zero:
            why = f"{name!r} has leading zeros, so it is read as text. Pass --numeric if it holds amounts."
            return replace(text, read_as="text, keeping leading zeros", notices=(Notice(why, name),))
        return _numbers(name, profile, options, shown, forced=False)
    if _is_most(profile.dates.rows, profile.rows) or any(
        _holds(profile.dates, at, profile.rows) for at in (0, 1)
    ):
        return _dates(name, profile, options)
    for rivals, what in ((profile.numbers, "numbers"), (profile.dates, "dates")):
        if 2 * rivals.rows > profile.rows:
            fit = max(rivals.fits, key=lambda fit: fit.rows)
            way = "--numeric" if what == "numbers" else "--missing for the rest"
            why = (
                f"{name!r} is read as text, though {fit.rows:,} of its {profile.rows:,} cells are {what}. "
                f"Pass {way} to read it as {what}."
            )
            return replace(text, notices=(Notice(why, name, quoted(fit.strays)),))
    return text


def _is_most(rows: int, total: int) -> bool:
    return total - rows <= max(1, STRAY_SHARE * total) and 2 * rows > total


def _holds(rivals: Rivals, at: int, total: int) -> bool:
    """Few cells stray, or just one word, such as "unknown", stands among many different values."""
    fit = rivals.fits[at]
    return _is_most(fit.rows, total) or (len(fit.strays) == 1 and len(rivals.some) >= MANY_VALUES)


def _better(rivals: Rivals, styles: tuple[Style, Style]) -> Style | None:
    first, second = rivals.fits
    return None if first.rows == second.rows else styles[second.rows > first.rows]


def _numbers(
    name: str, profile: Profile, options: ColumnOptions, shown: set[str], forced: bool
) -> Conversion:
    notes = []
    unclear = profile.numbers.unclear
    style = _better(profile.numbers, _DECIMALS)
    if options.declared[name].notation == "point":
        if style == "comma" and any("." in cell for cell in unclear):
            raise InputError(
                f"{name!r} mixes stored numbers with text that has a decimal comma. Store all as numbers."
            )
        style = style or "point"
    style = style or options.settings.decimal
    if style is None and unclear:
        with_comma = any("," in cell for cell in unclear)
        if len(shown) == 2 or (with_comma and not shown):
            raise InputError(
                f"In {name!r}, {unclear[0]!r} could have a decimal mark or a thousands separator. "
                "Pass --decimal point or --decimal comma."
            )
        style = "comma" if "comma" in shown else "point"
        if style == "comma" or with_comma or not shown:
            why = (
                f"The numbers in {name!r} could have a decimal point or a decimal comma, and are read with a "
                f"decimal {style}. Pass --decimal if that is wrong."
            )
            notes.append(Notice(why, name, quoted(unclear)))
    style = style or "point"
    fit = profile.numbers.fits[_DECIMALS.index(style)]
    too_large = "beyond 64 bits" in fit.traits or {"beyond int64", "negative"} <= fit.traits
    if too_large and "fraction" not in fit.traits and not forced:
        why = f"{name!r} has whole numbers beyond 64 bits, so it is read as text. --numeric would round them."
        return Conversion(name, "text", "text", "text, keeping all digits", notices=(Notice(why, name),))
    dtype = "uint64" if "beyond int64" in fit.traits else "int64"
    if too_large or "fraction" in fit.traits:
        dtype = "float64"
        if "beyond float64" in fit.traits:
            notes.append(Notice(f"The largest whole numbers in {name!r} are rounded to 16 digits.", name))
    signs = sorted(profile.units - {""})
    if len(signs) > 1 or {"", "%"} <= profile.units:
        why = f"The numbers in {name!r} do not all have the same sign or unit. None is converted."
        notes.append(Notice(why, name, quoted(signs)))
    how = ["number"]
    if style == "comma" and "fraction" in fit.traits:
        how.append("decimal comma")
    if signs:
        how.append("in percent" if signs == ["%"] else "without its currency sign")
    notices = (*notes, *_strays(name, profile, fit, "numbers"))
    return Conversion(name, "number", style, ", ".join(how), dtype=dtype, notices=notices)


def _dates(name: str, profile: Profile, options: ColumnOptions) -> Conversion:
    rivals = profile.dates
    style = _better(rivals, _ORDERS)
    mixed = max(fit.rows for fit in rivals.fits) < rivals.rows
    if mixed or (style is None and rivals.unclear):
        declared = options.declared[name].notation
        style = declared if declared in _ORDERS else options.settings.date_order
        if style is None:
            cause = "some dates have the day first and some the month"
            if not mixed:
                cause = f"{rivals.unclear[0]!r} could have the day or the month first"
            raise InputError(
                f"In {name!r}, {cause}. Pass --date-order day-first or --date-order month-first."
            )
    fit = rivals.fits[style == "month-first"]
    notices = _strays(name, profile, fit, "dates")
    first_year = dates.first_year(name, profile.short_years)
    if profile.short_years:
        why = f"Two-digit years in {name!r} are read as {first_year} to {first_year + 99}."
        notices += (Notice(why, name),)
    how = f"date, {style.replace('-', ' ')}" if style else "date"
    return Conversion(name, "date", style or "day-first", how, first_year=first_year, notices=notices)


def _strays(name: str, profile: Profile, fit: Matching, what: str) -> tuple[Notice, ...]:
    count = profile.rows - fit.rows
    why = (
        f"{name!r} is read as {what}, so {count:,} other {'cell counts' if count == 1 else 'cells count'} "
        "as missing. Pass --categorical to read the column as text."
    )
    return (Notice(why, name, quoted(fit.strays)),) if count else ()
