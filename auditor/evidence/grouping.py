"""The groups of one protected column: its values, some of them pooled, or bands of them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np

from auditor.errors import InputError
from auditor.evidence.roles import Attribute
from auditor.language.group import Membership
from auditor.language.literal import as_text, held_as, places_on_scale, span, typed
from auditor.settings import Settings
from auditor.table.column import Array, Kind, Value, fold, name_words, to_value
from auditor.table.sketch import Sketch
from auditor.table.table import ColumnInfo, Doubt, Notice, find, resolve
from auditor.wording import series

MOST_GROUPS = 500
MOST_UNBANDED = 20
_LOOKS_MISSING = {"na", "n/a", "nan", "null", "none", "unknown", "missing", "-", ".", "#n/a", "<na>"}
_NAMES_CODES = re.compile(
    r"ethn|race|racial|\bnation|countr|citizen|relig|langu|ancestr|origin|caste|trib|place|region|county"
    r"|postal|code|\b(?:ids?|cd|zip|state|district|type|category|group|status|gender|sex|denomination)\b"
)
_NAMES_AMOUNTS = re.compile(
    r"\b(?:a?age(?!n)|alter\b|edad|âge|età|idade|leeftijd|yob\b|bmi\b|pay\b|wage|hours)|ageyr|year"
    r"|income|salary|earning|height|weight|tenure|percent|score|\b(?:amount|balance|duration|gain|loss)\b"
)
_YEARS = (1880, 2100)


def attributes_of(
    columns: Sequence[ColumnInfo], sketches: Mapping[str, Sketch], settings: Settings, reduced: bool = False
) -> tuple[list[Attribute], list[Notice]]:
    """``sketches`` holds the values of each protected column. A ``reduced`` table may have one group left."""
    by_name = {column.name: column for column in columns}
    bands = _read_bands(settings.bands, list(sketches), by_name)
    pools = _read_pools(settings.pool, list(sketches), by_name)
    attributes, notices = [], []
    for name, sketch in sketches.items():
        column, cuts = by_name[name], bands.get(name)
        if len(sketch.values) < 2 and not reduced:
            held = f"only the value {to_value(sketch.values[0])!r}"
            raise InputError(f"The protected column {name!r} has {held}. An audit needs at least two groups.")
        scale = _scale(column, banded=bool(cuts))
        ranked, words = _split(sketch, column.kind, scale)
        pooled = [_values_in(text, name, column.kind, _values(sketch)) for text in pools.get(name, ())]
        pools_numbers = any(held_as(value, scale) is not None for pool in pooled for value in pool)
        if cuts and pools_numbers:
            raise InputError(f"{name!r} has both --bands and --pool. To join two bands, leave out their cut.")
        if not cuts and not pools_numbers and scale != "text" and len(ranked.values) > MOST_UNBANDED:
            cuts, said = _quartiles(name, ranked, declared=bool(find(name, settings.numeric)))
            notices += said
        unbanded = words if cuts else _values(sketch)
        groups = _pooled(name, unbanded, pooled, may_lack=reduced or settings.inherits("pool"))
        if cuts:
            groups = (*_occupied_bands(name, ranked.values, cuts, alone=not (words or reduced)), *groups)
        if len(groups) < 2 and not reduced:
            raise InputError(f"--pool puts every row of {name!r} in one group. An audit needs at least two.")
        attributes.append(Attribute(name, groups))
        notices += _about_spellings(name, groups, declared=bool(find(name, settings.categorical)))
    return attributes, notices


def _scale(column: ColumnInfo, banded: bool) -> Kind:
    """What would be cut. --bands finds the numbers in any text, such as a few codes beside a word."""
    return column.beside_words or ("number" if banded and column.kind == "text" else column.kind)


def _values(sketch: Sketch) -> list[Value]:
    return list(map(to_value, sketch.values))


def _split(sketch: Sketch, kind: Kind, scale: Kind) -> tuple[Sketch, list[Value]]:
    """A column's numbers or dates, and the words among them."""
    if kind == scale:
        return sketch, []
    fits, places = places_on_scale(sketch.values, scale)
    order = places.argsort()
    ranked = replace(
        sketch, values=places[order], rows=sketch.rows[fits][order], weight=sketch.weight[fits][order]
    )
    return ranked, list(sketch.values[~fits])


def are_codes(name: str, values: Array) -> Literal["yes", "maybe", "no"]:
    """Of a column's sorted numbers or dates. Cutting codes into bands would mix what has no order."""
    is_whole = values.dtype.kind != "M" and (values == np.floor(values)).all()
    if not is_whole or (_YEARS[0] <= values[0] and values[-1] <= _YEARS[1]):
        return "no"
    says_codes, says_amounts = (bool(one.search(name_words(name))) for one in (_NAMES_CODES, _NAMES_AMOUNTS))
    return "maybe" if says_codes == says_amounts else "yes" if says_codes else "no"


def _quartiles(name: str, sketch: Sketch, declared: bool) -> tuple[list[Value] | None, list[Notice]]:
    """No cuts for codes. ``declared``: the user said that the numbers are amounts."""
    values = sketch.values
    codes = "no" if declared else are_codes(name, values)
    if codes == "yes":
        text = f"The numbers in {name} are taken for codes, so each is a group. Cut amounts with --bands."
        return None, [Notice(text, name)]
    # Where one value fills the lower quartiles, the first cut falls just above it.
    cuts = [to_value(cut) for cut in np.unique(np.maximum(sketch.at(np.arange(1, 4) / 4), values[1]))]
    text = f"{name} has more than {MOST_UNBANDED} values, so it was cut into quartiles at {series(cuts)}."
    notices = [Notice(f"{text} Choose other cuts with --bands.", name)]
    if codes == "maybe" and len(values) <= MOST_GROUPS:
        text = f"{name} was cut into quartiles, though its numbers may be codes"
        way_out = "pass --categorical for codes, or --numeric or --bands for amounts"
        notices.append(Doubt(text, name, kind="group", way_out=way_out, asks=True))
    return cuts, notices


def _about_spellings(name: str, groups: Sequence[Membership], declared: bool) -> list[Notice]:
    """``declared``: the user said that each value is a category."""
    words = [group.value for group in groups if isinstance(group.value, str)]
    notices = []
    if suspects := tuple(word for word in words if fold(word) in _LOOKS_MISSING):
        text = (
            f"A group of {name} looks like a mark for missing values. If it is one, name it with --missing."
        )
        notices.append(Notice(text, name, suspects))
    letters = {fold(word) for word in words if len(word) == 1 and word.isalpha()}
    initials = [fold(word)[0] for word in words if len(word) > 2 and fold(word) not in _LOOKS_MISSING]
    if letters and letters <= set(initials) and not declared:
        text = f"{name} has both letters and words that start with them, so one group may be split in two"
        way_out = "join them with --pool, or keep them apart with --categorical"
        notices.append(Doubt(text, name, kind="group", way_out=way_out, asks=True))
    return notices


def _read_bands(
    given: Iterable[str], protected: Sequence[str], columns: Mapping[str, ColumnInfo]
) -> dict[str, list[Value]]:
    """The sorted cuts of each column in --bands."""
    bands: dict[str, list[Value]] = {}
    for entry in given:
        name, sign, cuts = entry.rpartition("=")
        if not sign:
            raise InputError(f"--bands takes a column and its cut points, as in age=25,40, not {entry!r}.")
        column = columns[resolve(name, columns)]
        if column.name not in protected:
            raise _not_ordered(column.name)
        scale = _scale(column, banded=True)
        bands.setdefault(column.name, []).extend(
            typed(cut.strip(), scale, column.name) for cut in cuts.split(",")
        )
    return {column: sorted(set(cuts)) for column, cuts in bands.items()}


def _not_ordered(name: str) -> InputError:
    return InputError(f"--bands cuts a protected column of numbers or dates, and {name!r} is not one.")


def _read_pools(
    given: Iterable[str], protected: Sequence[str], columns: Iterable[str]
) -> dict[str, list[str]]:
    """For each column in --pool, the values of each pool as they were typed."""
    pools: dict[str, list[str]] = {}
    for entry in given:
        name, _, values = entry.partition("=")
        if "," not in values:
            raise InputError(
                f"--pool takes a column and two or more groups, as in race=Black,Mixed, not {entry!r}."
            )
        column = resolve(name, columns)
        if column not in protected:
            raise InputError(f"--pool joins groups of a protected column, and {column!r} is not one.")
        pools.setdefault(column, []).append(values)
    return pools


def _pooled(
    name: str, values: list[Value], pools: Sequence[list[Value]], may_lack: bool
) -> tuple[Membership, ...]:
    """``may_lack``: the pools were made for other data, so this column need not have all their values."""
    if len(values) > MOST_GROUPS:
        raise InputError(
            f"The protected column {name!r} has {len(values):,} groups; the limit is {MOST_GROUPS}. "
            "Merge them, or use --numeric if it holds amounts."
        )
    group_of: dict[Value, Membership] = {}
    for named in pools:
        if not may_lack and (absent := [value for value in named if value not in values]):
            shown = series([repr(value) for value in values[:12]] + ["others"] * (len(values) > 12))
            raise InputError(f"--pool names {absent[0]!r}, which no row of {name!r} has. It holds {shown}.")
        pool = Membership(name, tuple(named))
        for value in named:
            if group_of.setdefault(value, pool) != pool:
                raise InputError(f"{value!r} is in two pools of {name!r}. Groups cannot overlap.")
    return tuple(dict.fromkeys(group_of.get(value, Membership(name, value)) for value in values))


def _values_in(text: str, name: str, kind: Kind, values: list[Value]) -> list[Value]:
    """The values in a list with commas, where a value may hold commas too: the longest match goes first."""
    spelt = {fold(as_text(value)): value for value in values}
    pieces, found = text.split(","), []
    while pieces:
        runs = (",".join(pieces[:size]) for size in range(len(pieces), 1, -1))
        run = next((run for run in runs if fold(run) in spelt), pieces[0])
        del pieces[: run.count(",") + 1]
        value = typed(run.strip(), kind, name)
        found.append(value if value in values else spelt.get(fold(run), value))
    return found


def _occupied_bands(name: str, values: Array, cuts: list[Value], alone: bool) -> tuple[Membership, ...]:
    """``alone``: the column has no other groups."""
    if not len(values):
        raise _not_ordered(name)
    edges = pairwise([None, *cuts, None])
    starts = pairwise([0, *(span(values, cut)[0] for cut in cuts), len(values)])
    bands = [
        Membership(name, None, *edge)
        for edge, (start, stop) in zip(edges, starts, strict=True)
        if stop > start
    ]
    if len(bands) < 2 and alone:
        raise InputError(
            f"--bands puts every row of {name!r} in one band: "
            f"its values run from {to_value(values[0])} to {to_value(values[-1])}."
        )
    return tuple(bands)
