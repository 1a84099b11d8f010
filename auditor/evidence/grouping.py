"""The groups of one protected column: its values, some of them pooled, or bands of them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from auditor.errors import InputError
from auditor.evidence.roles import Attribute
from auditor.language.group import Membership
from auditor.language.literal import as_text, span, typed
from auditor.table.column import Array, Kind, Value, fold, to_value
from auditor.table.sketch import Sketch
from auditor.table.table import Notice, resolve
from auditor.wording import counted, series

MOST_GROUPS = 500
MOST_UNBANDED = 20
_LOOKS_MISSING = {"na", "n/a", "nan", "null", "none", "unknown", "missing", "-", ".", "#n/a", "<na>"}


def read_bands(
    given: Iterable[str], protected: Sequence[str], kinds: Mapping[str, Kind]
) -> dict[str, list[Value]]:
    """The sorted cuts of each column in --bands."""
    bands: dict[str, list[Value]] = {}
    for entry in given:
        name, sign, cuts = entry.rpartition("=")
        if not sign:
            raise InputError(f"--bands takes a column and its cut points, as in age=25,40, not {entry!r}.")
        column = resolve(name, kinds)
        if column not in protected or kinds[column] == "text":
            raise InputError(
                f"--bands cuts a protected column of numbers or dates, and {column!r} is not one."
            )
        bands.setdefault(column, []).extend(
            typed(cut.strip(), kinds[column], column) for cut in cuts.split(",")
        )
    return {column: sorted(set(cuts)) for column, cuts in bands.items()}


def read_pools(
    given: Iterable[str], protected: Sequence[str], kinds: Mapping[str, Kind]
) -> dict[str, list[str]]:
    """For each column in --pool, the values of each pool as they were typed."""
    pools: dict[str, list[str]] = {}
    for entry in given:
        name, _, values = entry.partition("=")
        if "," not in values:
            raise InputError(
                f"--pool takes a column and two or more groups, as in race=Black,Mixed, not {entry!r}."
            )
        column = resolve(name, kinds)
        if column not in protected:
            raise InputError(f"--pool joins groups of a protected column, and {column!r} is not one.")
        pools.setdefault(column, []).append(values)
    return pools


def attribute_of(
    name: str, kind: Kind, sketch: Sketch, cuts: list[Value] | None, pools: Sequence[str], may_lack: bool
) -> tuple[Attribute, list[Notice]]:
    """``may_lack``: the pools were made for other data, so this column need not have all their values."""
    values, notices = sketch.values, []
    if len(values) < 2:
        held = f"only the value {to_value(values[0])!r}" if len(values) else "no value"
        raise InputError(f"The protected column {name!r} has {held}. An audit needs at least two groups.")
    if cuts is not None and pools:
        raise InputError(f"{name!r} has both --bands and --pool. To join two bands, leave out their cut.")
    if cuts is None and not pools and kind != "text" and len(values) > MOST_UNBANDED:
        # Where one value fills the lower quartiles, the first cut falls just above it.
        cuts = [to_value(cut) for cut in np.unique(np.maximum(sketch.at(np.arange(1, 4) / 4), values[1]))]
        text = f"{name} has more than {MOST_UNBANDED} values, so it was cut into quartiles at {series(cuts)}."
        notices.append(Notice(f"{text} Choose other cuts with --bands.", name))
    if sketch.missing:
        notices.append(
            Notice(f"Left out for {name}: {counted(sketch.missing, 'row')} without a value.", name)
        )
    if cuts is not None:
        return Attribute(name, _occupied_bands(name, values, cuts)), notices
    if len(values) > MOST_GROUPS:
        raise InputError(
            f"The protected column {name!r} has {len(values):,} groups; the limit is {MOST_GROUPS}. "
            "Merge them, or use --numeric if it holds numbers."
        )
    if suspects := tuple(value for value in values if kind == "text" and fold(value) in _LOOKS_MISSING):
        text = (
            f"A group of {name} looks like a mark for missing values. If it is one, name it with --missing."
        )
        notices.append(Notice(text, name, suspects))
    return Attribute(name, _pooled(name, kind, list(map(to_value, values)), pools, may_lack)), notices


def _pooled(
    name: str, kind: Kind, values: list[Value], pools: Sequence[str], may_lack: bool
) -> tuple[Membership, ...]:
    group_of: dict[Value, Membership] = {}
    for text in pools:
        named = _values_in(text, name, kind, values)
        if not may_lack and (absent := [value for value in named if value not in values]):
            shown = series([repr(value) for value in values[:12]] + ["others"] * (len(values) > 12))
            raise InputError(f"--pool names {absent[0]!r}, which no row of {name!r} has. It holds {shown}.")
        pool = Membership(name, tuple(named))
        for value in named:
            if group_of.setdefault(value, pool) != pool:
                raise InputError(f"{value!r} is in two pools of {name!r}. Groups cannot overlap.")
    groups = tuple(dict.fromkeys(group_of.get(value, Membership(name, value)) for value in values))
    if len(groups) < 2:
        raise InputError(f"--pool puts every row of {name!r} in one group. An audit needs at least two.")
    return groups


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


def _occupied_bands(name: str, values: Array, cuts: list[Value]) -> tuple[Membership, ...]:
    edges = pairwise([None, *cuts, None])
    starts = pairwise([0, *(span(values, cut)[0] for cut in cuts), len(values)])
    bands = [
        Membership(name, None, *edge)
        for edge, (start, stop) in zip(edges, starts, strict=True)
        if stop > start
    ]
    if len(bands) < 2:
        raise InputError(
            f"--bands puts every row of {name!r} in one band: "
            f"its values run from {to_value(values[0])} to {to_value(values[-1])}."
        )
    return tuple(bands)
