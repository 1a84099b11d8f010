"""What the cells of a text column look like. It adds up over parts, in any order, in little space."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from auditor.reading.cells import MARKERS, Arrow, any_match, flags, select, trim
from auditor.reading.column_types import dates, numbers
from auditor.reading.column_types.distinct import DistinctCells
from auditor.reading.column_types.spelling import FEW, among
from auditor.table.column import Array, Kind, Mask

EXAMPLES = 3
MANY_VALUES = 20
_TRUTHS = frozenset({"true", "false"})


def _first(cells: Arrow) -> tuple[str, ...]:
    if len(cells) > FEW:
        cells = cells.take(pc.bottom_k_unstable(cells, FEW))  # They repeat only where padding was trimmed.
    return _merge(cells.to_pylist())


def _merge(cells: Iterable[str], size: int = MANY_VALUES) -> tuple[str, ...]:
    return tuple(sorted(set(cells))[:size])


@dataclass(frozen=True)
class Matching:
    """The rows that fit one way of writing numbers or dates, and the first cells that do not."""

    rows: int = 0
    strays: tuple[str, ...] = ()
    traits: frozenset[str] = frozenset()

    def __add__(self, other: "Matching") -> "Matching":
        return Matching(
            self.rows + other.rows, _merge(self.strays + other.strays), self.traits | other.traits
        )


@dataclass(frozen=True)
class Rivals:
    """Two rival ways to read a column. ``rows`` fit either, and ``unclear`` cells differ between them.

    ``some`` holds just enough of the fitting cells to tell whether there are many.
    """

    fits: tuple[Matching, Matching] = (Matching(), Matching())
    rows: int = 0
    unclear: tuple[str, ...] = ()
    some: tuple[str, ...] = ()

    def __add__(self, other: "Rivals") -> "Rivals":
        return Rivals(
            (self.fits[0] + other.fits[0], self.fits[1] + other.fits[1]),
            self.rows + other.rows,
            _merge(self.unclear + other.unclear),
            _merge(self.some + other.some),
        )


@dataclass(frozen=True)
class Profile:
    """``rows`` leaves out missing cells and markers such as NA; ``truths`` of them are true or false."""

    rows: int = 0
    truths: int = 0
    longest: int = 0
    numbers: Rivals = field(default_factory=Rivals)
    """With a decimal point, and with a decimal comma."""
    dates: Rivals = field(default_factory=Rivals)
    """Day first, and month first."""
    units: frozenset[str] = frozenset()
    leading_zero: bool = False
    short_years: frozenset[int] = frozenset()
    date_numbers: int = 0
    """Under a date's name, the rows whose number could stand for a date."""
    likely_date_numbers: int = 0
    stored_as: Kind = "text"
    """Of a column that is not stored as text, only the numbers that could be dates are profiled."""

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(
            self.rows + other.rows,
            self.truths + other.truths,
            max(self.longest, other.longest),
            self.numbers + other.numbers,
            self.dates + other.dates,
            self.units | other.units,
            self.leading_zero or other.leading_zero,
            self.short_years | other.short_years,
            self.date_numbers + other.date_numbers,
            self.likely_date_numbers + other.likely_date_numbers,
            self.stored_as,
        )


def needs_profile(name: str, stored_as: Kind) -> bool:
    return stored_as == "text" or (stored_as == "number" and dates.named_as_dates(name))


def profile_of(name: str, raw: DistinctCells, missing: frozenset[str]) -> Profile:
    if raw.is_text:
        cells = trim(raw.values)
        present = ~among(cells, missing | MARKERS)
        cells, counts = select(cells, present), raw.counts[:-1][present]
        profile = _of_text(cells, counts)
        if not dates.named_as_dates(name):
            return profile
        values = dates.numbers_in(cells)
    else:
        present = ~np.isin(raw.values, numbers.among_words(missing, raw.values.dtype))
        values, counts = raw.values[present].astype(float), raw.counts[:-1][present]
        profile = Profile(int(counts.sum()), stored_as="number")
    found = dates.from_numbers(values)
    possible, likely = counts[~np.isnat(found)], counts[dates.likely_dates(name, found, values)]
    return replace(profile, date_numbers=int(possible.sum()), likely_date_numbers=int(likely.sum()))


def _of_text(cells: Arrow, counts: Array) -> Profile:
    if not len(cells):
        return Profile()
    rows, longest = int(counts.sum()), pc.max(pc.utf8_length(cells)).as_py()
    truths = int(counts[among(cells, _TRUTHS)].sum()) if longest <= len("false") else 0
    if not any_match(cells, numbers.LIKELY) and not any_match(cells, dates.LIKELY):
        nothing = Rivals((Matching(0, _first(cells)),) * 2)
        return Profile(rows, truths, longest, nothing, nothing)

    bare, units, point = cells, None, numbers.fits(cells, "point")
    if not point.all():
        bare, units = numbers.undress(cells)
        point = point if bare is cells else numbers.fits(bare, "point")
    # A number with a point that is longer than -123.456 cannot also be one with a decimal comma.
    comma = ~(point & flags(pc.greater(pc.binary_length(bare), 8)) & flags(pc.match_substring(bare, ".")))
    comma[comma] = numbers.fits(select(bare, comma), "comma")
    both = select(bare, point & comma)
    unclear = both.filter(pc.match_substring_regex(both, r"[.,]"))
    with_point = numbers.traits(numbers.plain(select(bare, point), "point"))
    alike = not len(unclear) and np.array_equal(point, comma)
    traits = with_point, with_point if alike else numbers.traits(numbers.plain(select(bare, comma), "comma"))
    if any_match(both, r"^-?[1-9]\d\d$"):
        traits = (traits[0] | {"hundreds"}, traits[1] | {"hundreds"})
    as_numbers = _rivals(cells, counts, (point, comma), traits, unclear)
    signs = frozenset(pc.unique(units.filter(point | comma)).to_pylist() if units else [])
    if as_numbers.rows and not units:
        signs = frozenset({""})

    rest = ~(point | comma)
    day, month = np.zeros((2, len(cells)), dtype=bool)
    day_first, month_first, short = dates.parse(select(cells, rest))
    day[rest], month[rest] = ~np.isnat(day_first), ~np.isnat(month_first)
    unclear = select(cells, rest).filter((day & month)[rest] & (day_first != month_first))
    as_dates = _rivals(cells, counts, (day, month), (set(), set()), unclear)
    return Profile(rows, truths, longest, as_numbers, as_dates, signs, any_match(both, r"^0\d+$"), short)


def _rivals(
    cells: Arrow, counts: Array, fitting: tuple[Mask, Mask], traits: tuple[set[str], ...], unclear: Arrow
) -> Rivals:
    first = Matching(int(counts[fitting[0]].sum()), _first(select(cells, ~fitting[0])), frozenset(traits[0]))
    strays = first.strays if np.array_equal(*fitting) else _first(select(cells, ~fitting[1]))
    second = Matching(int(counts[fitting[1]].sum()), strays, frozenset(traits[1]))
    either = fitting[0] | fitting[1]
    some = cells.take(np.flatnonzero(either)[: 5 * MANY_VALUES]).to_pylist()
    return Rivals((first, second), int(counts[either].sum()), _first(unclear), _merge(some))
