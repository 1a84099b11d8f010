"""From the clues of all columns to one reading for each, or to a question for the user."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from auditor.errors import InputError
from auditor.reading.clues import MANY_VALUES, Choice, Clues, Fit
from auditor.reading.dates import FIRST_SHORT_YEAR
from auditor.reading.spelling import ALWAYS_MISSING
from auditor.settings import ReadSettings
from auditor.table.column import Kind, fold
from auditor.table.table import Notice, find, resolve

MAX_COLUMNS = 10_000
MAX_CELL = 1_000_000
STRAY_SHARE = 0.05

Style = Literal["text", "truth", "whole", "native", "point", "comma", "day-first", "month-first"]
_DECIMALS: tuple[Style, Style] = ("point", "comma")
_ORDERS: tuple[Style, Style] = ("day-first", "month-first")


@dataclass(frozen=True)
class Reading:
    """How the cells of one column become values. It holds for every part of the table."""

    name: str
    kind: Kind
    style: Style
    read_as: str
    missing: frozenset[str] = ALWAYS_MISSING
    dtype: str = "float64"
    notices: tuple[Notice, ...] = ()
    respell: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Wishes:
    """The settings, with the table's own column names. ``ignored`` columns raise no questions."""

    settings: ReadSettings
    categorical: frozenset[str]
    numeric: frozenset[str]
    ignored: frozenset[str]
    protected: frozenset[str]
    missing: Mapping[str, frozenset[str]]

    @classmethod
    def of(cls, names: list[str], settings: ReadSettings) -> "Wishes":
        settings = settings.for_columns(lambda name: bool(find(name, names)))
        categorical, numeric = (
            frozenset(resolve(name, names) for name in given)
            for given in (settings.categorical, settings.numeric)
        )
        for name in sorted(categorical & numeric):
            raise InputError(f"{name!r} is both --categorical and --numeric. Choose one.")
        ignored, protected = (
            frozenset(filter(None, (find(name, names) for name in getattr(settings, role, ()))))
            for role in ("ignore", "protected")
        )
        missing = dict.fromkeys(names, ALWAYS_MISSING)
        for entry in settings.missing:
            prefix, _, values = entry.partition("=")
            # <=50K is a value, but a word before the sign is meant as a column.
            if values and (prefix[-1:].isalnum() or find(prefix, names)):
                missing[resolve(prefix, names)] |= {fold(value) for value in (values, *values.split(","))}
            else:
                missing = {name: words | {fold(entry)} for name, words in missing.items()}
        return cls(settings, categorical, numeric, ignored, protected, missing)


def check_width(columns: int, settings: ReadSettings) -> None:
    if columns - len(getattr(settings, "ignore", ())) > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Leave some out with --ignore or, if there should be fewer, check --separator."
        )


def decide(evidence: Mapping[str, Clues | Kind], wishes: Wishes, floats: bool) -> list[Reading]:
    """``evidence`` is a kind for a column whose type speaks for itself; ``floats`` says if any is float."""
    shown = {"point"} if floats else set()
    for clues in evidence.values():
        if isinstance(clues, Clues) and (mark := _better(clues.numbers, _DECIMALS)):
            shown |= {mark} if _holds(clues.numbers, _DECIMALS.index(mark), clues.rows) else set()
    readings = []
    for name, clues in evidence.items():
        try:
            reading = _decide(name, clues, wishes, shown)
        except InputError:
            if name not in wishes.ignored:
                raise
            reading = Reading(name, "text", "text", "text")
        readings.append(replace(reading, missing=wishes.missing[name]))
    return readings


def _decide(name: str, clues: Clues | Kind, wishes: Wishes, shown: set[str]) -> Reading:
    text = Reading(name, "text", "text", "text")
    if not isinstance(clues, Clues):
        if name in wishes.numeric and clues == "date":
            raise InputError(f"{name!r} holds dates, which are ordered already. Leave out --numeric.")
        return text if name in wishes.categorical else Reading(name, clues, "native", clues)
    if clues.longest > MAX_CELL:
        raise InputError(
            f"{name!r} has a cell of {clues.longest:,} characters, and the limit is {MAX_CELL:,}. "
            "Leave the column out with --ignore or, if a quotation mark ran on, pass --quote none."
        )
    if name in wishes.numeric:
        if clues.rows and not clues.numbers.rows:
            raise InputError(f"{name!r} holds no numbers. Leave out --numeric.")
        return _numbers(name, clues, wishes.settings, shown, forced=True)
    if not clues.rows:
        return text
    if clues.truths == clues.rows:
        return Reading(name, "text", "truth", "true or false")
    if name in wishes.categorical:
        # A frame holds the 1.0 of a file as the number 1, and both must give one category.
        point = clues.numbers.fits[0]
        return (
            replace(text, style="whole")
            if point.rows == clues.rows and "fraction" not in point.traits
            else text
        )
    if (
        name in wishes.protected
        and 0 < clues.numbers.rows < clues.rows
        and len(clues.numbers.some) < MANY_VALUES
    ):
        # Among a few codes, such as 1 and 2, a rare word such as X is a small group rather than a slip.
        why = f"{name!r} mixes codes and words, and each is a group. Use --missing for any that is not."
        return replace(text, notices=(Notice(why, name, quoted(clues.numbers.fits[0].strays)),))
    if _holds(clues.numbers, 0, clues.rows) or _holds(clues.numbers, 1, clues.rows):
        if clues.leading_zero:
            why = f"{name!r} has leading zeros, so it is read as text. Pass --numeric if it holds amounts."
            return replace(text, read_as="text, keeping leading zeros", notices=(Notice(why, name),))
        return _numbers(name, clues, wishes.settings, shown, forced=False)
    if _is_most(clues.dates.rows, clues.rows) or any(_holds(clues.dates, at, clues.rows) for at in (0, 1)):
        return _dates(name, clues, wishes.settings)
    for choice, what in ((clues.numbers, "numbers"), (clues.dates, "dates")):
        if 2 * choice.rows > clues.rows:
            fit = max(choice.fits, key=lambda fit: fit.rows)
            way = "--numeric" if what == "numbers" else "--missing for the rest"
            why = (
                f"{name!r} is read as text, which has no order, though {fit.rows:,} of its {clues.rows:,} "
                f"cells are {what}. Pass {way} to read it as {what}."
            )
            return replace(text, notices=(Notice(why, name, quoted(fit.strays)),))
    return text


def _is_most(rows: int, total: int) -> bool:
    return total - rows <= max(1, STRAY_SHARE * total) and 2 * rows > total


def _holds(choice: Choice, at: int, total: int) -> bool:
    """Few cells stray, or just one word, such as "unknown", stands among many different values."""
    fit = choice.fits[at]
    return _is_most(fit.rows, total) or (len(fit.strays) == 1 and len(choice.some) >= MANY_VALUES)


def _better(choice: Choice, styles: tuple[Style, Style]) -> Style | None:
    first, second = choice.fits
    return None if first.rows == second.rows else styles[second.rows > first.rows]


def _numbers(name: str, clues: Clues, settings: ReadSettings, shown: set[str], forced: bool) -> Reading:
    notes = []
    unclear = clues.numbers.unclear
    style = _better(clues.numbers, _DECIMALS) or settings.decimal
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
    fit = clues.numbers.fits[_DECIMALS.index(style)]
    too_large = "beyond 64 bits" in fit.traits or {"beyond int64", "negative"} <= fit.traits
    if too_large and "fraction" not in fit.traits and not forced:
        why = f"{name!r} has whole numbers beyond 64 bits, so it is read as text. --numeric would round them."
        return Reading(name, "text", "text", "text, keeping all digits", notices=(Notice(why, name),))
    dtype = "uint64" if "beyond int64" in fit.traits else "int64"
    if too_large or "fraction" in fit.traits:
        dtype = "float64"
        if "beyond float64" in fit.traits:
            notes.append(Notice(f"The largest whole numbers in {name!r} are rounded to 16 digits.", name))
    signs = sorted(clues.units - {""})
    if len(signs) > 1 or {"", "%"} <= clues.units:
        why = f"The numbers in {name!r} do not all have the same sign or unit. None is converted."
        notes.append(Notice(why, name, quoted(signs)))
    how = ["number"] + ["decimal comma"] * (style == "comma" and "fraction" in fit.traits)
    how += ["in percent" if signs == ["%"] else "without its currency sign"] * bool(signs)
    notices = (*notes, *_strays(name, clues, fit, "numbers"))
    return Reading(name, "number", style, ", ".join(how), dtype=dtype, notices=notices)


def _dates(name: str, clues: Clues, settings: ReadSettings) -> Reading:
    choice = clues.dates
    style = _better(choice, _ORDERS)
    mixed = max(fit.rows for fit in choice.fits) < choice.rows
    if mixed or (style is None and choice.unclear):
        style = settings.date_order
        if style is None:
            cause = "some dates have the day first and some the month"
            if not mixed:
                cause = f"{choice.unclear[0]!r} could have the day or the month first"
            raise InputError(
                f"In {name!r}, {cause}. Pass --date-order day-first or --date-order month-first."
            )
    fit = choice.fits[style == "month-first"]
    notices = _strays(name, clues, fit, "dates")
    if "short year" in fit.traits:
        why = f"Two-digit years in {name!r} are read as {FIRST_SHORT_YEAR} to {FIRST_SHORT_YEAR + 99}."
        notices += (Notice(why, name),)
    how = f"date, {style.replace('-', ' ')}" if style else "date"
    return Reading(name, "date", style or "day-first", how, notices=notices)


def _strays(name: str, clues: Clues, fit: Fit, what: str) -> tuple[Notice, ...]:
    count = clues.rows - fit.rows
    why = (
        f"{name!r} is read as {what}, so {count:,} other {'cell counts' if count == 1 else 'cells count'} "
        "as missing. Pass --categorical to read the column as text."
    )
    return (Notice(why, name, quoted(fit.strays)),) if count else ()


def quoted(cells: Iterable[str]) -> tuple[str, ...]:
    return tuple(repr(cell if len(cell) <= 40 else cell[:37] + "...") for cell in cells)
