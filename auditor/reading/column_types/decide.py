"""From the profiles of all columns to a type for each, or to a question for the user."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from auditor.errors import InputError
from auditor.reading.cells import ALWAYS_MISSING
from auditor.reading.column_types import dates
from auditor.reading.column_types.options import ColumnOptions, Role
from auditor.reading.column_types.profile import EXAMPLES, MANY_VALUES, Profile, Rivals
from auditor.reading.messages import quoted
from auditor.table.column import MOST_ORDERED, Kind
from auditor.table.table import RARE, Doubt, DoubtKind, Notation, Notice, find
from auditor.wording import blurred

MAX_CELL = 1_000_000
STRAY_SHARE = 0.05

Style = Literal["text", "truth", "whole", "native", "point", "comma", "day-first", "month-first"]
Order = Literal["day-first", "month-first"]
S = TypeVar("S")
_DECIMALS: tuple[Style, Style] = ("point", "comma")
_ORDERS: tuple[Order, Order] = ("day-first", "month-first")
_AT_STAKE: dict[Role | None, DoubtKind] = {"protected": "group", "outcome": "outcome", "weight": "rows"}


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
    """It drops something that some cell said."""
    is_code: bool = False
    notation: Notation | None = None
    beside_words: Kind | None = None
    """A protected column is text in which the numbers or dates, of this kind, each have one spelling."""
    date_numbers: bool = False
    cased: bool = False
    """Merging spellings drops a habit of upper or lower case."""


def decide(profiles: Mapping[str, Profile], options: ColumnOptions, floats: bool) -> list[Conversion]:
    """``floats`` says if the format stores any column as floats."""
    shown = {"point"} if floats else set()
    for profile in profiles.values():
        mark = _better(profile.numbers, _DECIMALS)
        if mark and _holds(profile.numbers, _DECIMALS.index(mark), profile.rows):
            shown.add(mark)
    conversions = []
    for name, profile in profiles.items():
        try:
            conversion = _decide(name, profile, options, shown)
        except InputError:
            if name not in options.ignored:
                raise
            conversion = _text(name)
        conversions.append(replace(conversion, missing=options.missing[name]))
    return conversions


def _text(name: str, *notices: Notice) -> Conversion:
    return Conversion(name, "text", "text", "text", notices=notices)


def _decide(name: str, profile: Profile, options: ColumnOptions, shown: set[str]) -> Conversion:
    if profile.longest > MAX_CELL:
        raise InputError(
            f"{name!r} has a cell of {profile.longest:,} characters, and the limit is {MAX_CELL:,}. "
            "Leave the column out with --ignore or, if a quotation mark ran on, pass --quote none."
        )
    if _has_date_numbers(name, profile, options):
        return _dates(name, profile, options, date_numbers=True)
    if (kind := profile.stored_as) != "text":
        if name in options.numeric and kind == "date":
            raise InputError(f"{name!r} holds dates, which are ordered already. Leave out --numeric.")
        return _text(name) if name in options.categorical else Conversion(name, kind, "native", kind)
    if name in options.numeric:
        if profile.rows and not profile.numbers.rows:
            raise InputError(f"{name!r} holds no numbers. Leave out --numeric.")
        return _numbers(name, profile, options, shown)
    if not profile.rows:
        return _text(name)
    if profile.truths == profile.rows:
        return Conversion(name, "text", "truth", "true or false")
    if name in options.categorical:
        # A frame holds the 1.0 of a file as the number 1, and both must give one category.
        point = profile.numbers.fits[0]
        whole = point.rows == profile.rows and "fraction" not in point.traits
        return Conversion(name, "text", "whole" if whole else "text", "text")
    order = options.declared[name].order
    if 0 < len(order) <= MOST_ORDERED and profile.rows not in (profile.numbers.rows, profile.dates.rows):
        return Conversion(name, "text", "text", "ordered categories", order=order)
    return _from_cells(name, profile, options, shown)


def _has_date_numbers(name: str, profile: Profile, options: ColumnOptions) -> bool:
    if not profile.likely_date_numbers or name in options.numeric | options.categorical:
        return False
    is_free = options.roles.get(name, "protected") == "protected" and not find(name, options.settings.keys)
    # Words such as "never" may be many. Other numbers may not.
    numbers = profile.numbers.rows if profile.stored_as == "text" else profile.rows
    dated = profile.likely_date_numbers + profile.dates.rows
    return is_free and _is_most(dated, numbers + profile.dates.rows) and 2 * dated > profile.rows


def _from_cells(name: str, profile: Profile, options: ColumnOptions, shown: set[str]) -> Conversion:
    """For text of which neither the user nor the format says anything."""
    numbers, role = profile.numbers, options.roles.get(name)
    if role == "id" and numbers.rows < profile.rows:
        return _text(name)  # An id that is no number is still somebody's.
    many_numbers, many_dates = (len(rivals.some) >= MANY_VALUES for rivals in (numbers, profile.dates))
    if role == "protected" and 0 < numbers.rows < profile.rows and not (many_numbers or many_dates):
        return _text(name, _each_a_group(name, "codes", numbers.fits[0].strays))
    if (role == "protected" and many_numbers) or any(_holds(numbers, at, profile.rows) for at in (0, 1)):
        if profile.leading_zero:
            why = f"{name!r} has leading zeros, so it is read as text. Pass --numeric if it holds amounts."
            return replace(
                _text(name, Notice(why, name)), read_as="text, keeping leading zeros", notation="digits"
            )
        return _numbers(name, profile, options, shown)
    # No formula finds the dates in text, as one does the numbers. So a few words may fill any share.
    strays = max(profile.dates.fits, key=lambda fit: fit.rows).strays
    if _is_most(profile.dates.rows, profile.rows) or (many_dates and len(strays) < MANY_VALUES):
        return _dates(name, profile, options)
    if many_dates and profile.dates.rows > STRAY_SHARE * profile.rows:
        text = f"{name} mixes dates with other text, so its dates were not searched"
        way_out = "write them all in one way, or pass --categorical"
        return _text(name, Doubt(text, name, _examples(strays), kind="column", way_out=way_out))
    for rivals, what in ((numbers, "numbers"), (profile.dates, "dates")):
        if 2 * rivals.rows > profile.rows:
            fit = max(rivals.fits, key=lambda fit: fit.rows)
            way = "--numeric" if what == "numbers" else "--missing for the rest"
            why = (
                f"{name!r} is read as text, though most of its cells are {what}. "
                f"Pass {way} to read it as {what}."
            )
            return _text(name, Notice(why, name, _examples(fit.strays)))
    return _text(name)


def _examples(cells: tuple[str, ...]) -> tuple[str, ...]:
    return quoted(cells[:EXAMPLES])


def _is_most(rows: int, total: int) -> bool:
    return total - rows <= max(1, STRAY_SHARE * total) and 2 * rows > total


def _holds(rivals: Rivals, at: int, total: int) -> bool:
    """Few cells stray, or just one word, such as "unknown", stands among many different values."""
    fit = rivals.fits[at]
    return _is_most(fit.rows, total) or (len(fit.strays) == 1 and len(rivals.some) >= MANY_VALUES)


def _better(rivals: Rivals, styles: tuple[S, S]) -> S | None:
    first, second = rivals.fits
    return None if first.rows == second.rows else styles[second.rows > first.rows]


def _decimal_mark(
    name: str, profile: Profile, options: ColumnOptions, shown: set[str]
) -> tuple[Style, list[Notice]]:
    """``shown`` holds the marks that the table's columns are plainly written with."""
    unclear = profile.numbers.unclear
    style = _better(profile.numbers, _DECIMALS)
    if options.declared[name].notation == "point":
        if style == "comma" and any("." in cell for cell in unclear):
            raise InputError(
                f"{name!r} mixes stored numbers with text that has a decimal comma. Store all as numbers."
            )
        style = style or "point"
    style = style or options.settings.decimal
    if style or not unclear:
        return style or "point", []
    with_comma = any("," in cell for cell in unclear)
    if len(shown) == 2 or (with_comma and not shown):
        raise InputError(
            f"In {name!r}, {unclear[0]!r} could have a decimal mark or a thousands separator. "
            "Pass --decimal point or --decimal comma."
        )
    if shown == {"point"} and not with_comma:
        return "point", []
    # Beside 950, a wrong guess at 1.234 changes the order of the values. Otherwise it only scales them.
    if not shown and "hundreds" in profile.numbers.fits[0].traits:
        text, kind = (
            f"the points in {name} may mark thousands",
            _AT_STAKE.get(options.roles.get(name), "column"),
        )
        way_out = "pass --decimal point or --decimal comma"
        return "point", [Doubt(text, name, _examples(unclear), kind=kind, way_out=way_out, asks=True)]
    style = "comma" if "comma" in shown else "point"
    why = (
        f"The numbers in {name!r} could have a decimal point or a decimal comma, and are read with a "
        f"decimal {style}. Pass --decimal if that is wrong."
    )
    return style, [Notice(why, name, _examples(unclear))]


def _numbers(name: str, profile: Profile, options: ColumnOptions, shown: set[str]) -> Conversion:
    style, notices = _decimal_mark(name, profile, options, shown)
    fit, forced = profile.numbers.fits[_DECIMALS.index(style)], name in options.numeric
    too_large = "beyond 64 bits" in fit.traits or {"beyond int64", "negative"} <= fit.traits
    if too_large and "fraction" not in fit.traits and not forced:
        why = f"{name!r} has whole numbers beyond 64 bits, so it is read as text. --numeric would round them."
        return replace(_text(name, Notice(why, name)), read_as="text, keeping all digits", notation="digits")
    dtype = "uint64" if "beyond int64" in fit.traits else "int64"
    if too_large or "fraction" in fit.traits:
        dtype = "float64"
        if "beyond float64" in fit.traits:
            notices.append(Notice(f"The largest whole numbers in {name!r} are rounded to 16 digits.", name))
    signs = sorted(profile.units - {""})
    if len(signs) > 1 or {"", "%"} <= profile.units:
        # A candidate's unit is searched as a column of its own. Other roles take the numbers as they are.
        if not forced and (kind := _AT_STAKE.get(options.roles.get(name))):
            text, way_out = f"the numbers in {name} differ in unit", "convert them, or pass --numeric"
            notices.append(Doubt(text, name, quoted(signs), kind=kind, way_out=way_out))
        else:
            why = f"The numbers in {name!r} do not all have the same sign or unit. None is converted."
            notices.append(Notice(why, name, quoted(signs)))
    conversion = Conversion(name, "number", style, "number", dtype=dtype, notices=tuple(notices))
    if style == "comma" and "fraction" in fit.traits:
        conversion = replace(conversion, read_as="number, decimal comma", notation="comma")
    if signs:
        sign = "in percent" if signs == ["%"] else "without its currency sign"
        conversion = replace(conversion, read_as=f"{conversion.read_as}, {sign}")
    return _with_strays(conversion, profile.rows - fit.rows, fit.strays, options)


def _dates(name: str, profile: Profile, options: ColumnOptions, date_numbers: bool = False) -> Conversion:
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
    how = f"date, {style.replace('-', ' ')}" if style else "date"
    fit, notices = rivals.fits[style == "month-first"], []
    others, strays = profile.rows - fit.rows, fit.strays
    first_year = dates.first_year(name, profile.short_years)
    if profile.short_years:
        why = f"Two-digit years in {name!r} are read as {first_year} to {first_year + 99}."
        notices.append(Notice(why, name))
    if date_numbers:
        how, others, strays = f"{how}, from numbers", others - profile.date_numbers, ()
        notices.append(
            Notice(f"The numbers in {name!r} are read as dates. Pass --numeric to keep them.", name)
        )
    conversion = Conversion(
        name,
        "date",
        style or "day-first",
        how,
        first_year=first_year,
        notices=tuple(notices),
        notation=style,
        date_numbers=date_numbers,
    )
    return _with_strays(conversion, others, strays, options)


def _with_strays(
    conversion: Conversion, rows: int, strays: tuple[str, ...], options: ColumnOptions
) -> Conversion:
    """What becomes of the ``rows`` that are no number or date depends on the column's role."""
    name, what = conversion.name, f"{conversion.kind}s"
    role = options.roles.get(name)
    if not rows:
        return conversion
    if role == "protected":
        notice = _each_a_group(name, what, strays)
        conversion = replace(
            conversion, kind="text", read_as=f"{what} and words", beside_words=conversion.kind
        )
    elif role == "outcome" and rows >= RARE and name not in options.numeric:
        notice = Doubt(
            f"{name} holds words in {rows:,} rows",
            name,
            _examples(strays),
            kind="outcome",
            way_out="replace them, or name those that mean no outcome with --missing",
        )
    else:
        why = (
            f"{name!r} is read as {what}, so {blurred(rows):,.0f} other cells count "
            "as missing. Pass --categorical to read the column as text."
        )
        notice = Notice(why, name, _examples(strays))
    return replace(conversion, notices=(*conversion.notices, notice))


def _each_a_group(name: str, what: str, words: tuple[str, ...]) -> Notice:
    why = f"{name!r} mixes {what} and words, and each word is a group. Use --missing for any that is not."
    return Notice(why, name, _examples(words))
