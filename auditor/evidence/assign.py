"""From the user's settings to the roles of a table's columns."""

import operator
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np

from auditor.errors import InputError
from auditor.evidence.roles import Attribute, Roles, Target
from auditor.language.group import Group, Membership
from auditor.language.literal import span, typed
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, Kind, Value, fold, to_value
from auditor.table.dataset import Dataset
from auditor.table.sketch import Sketch
from auditor.table.table import Notice, Table, TableInfo, resolve
from auditor.wording import counted, series

MOST_GROUPS = 500
MOST_UNBANDED = 20
_LOOKS_MISSING = {"na", "n/a", "nan", "null", "none", "unknown", "missing", "-", ".", "#n/a", "<na>"}


def named_columns(info: TableInfo, settings: Settings) -> dict[str, str]:
    """The role of each column that the user named, under the table's own spelling."""
    if not settings.protected:
        raise InputError("Name at least one protected column with --protected.")
    roles: dict[str, str] = {}
    for role in ("protected", "label", "prediction", "weight", "ignore"):
        given = getattr(settings, role)
        for name in given if isinstance(given, tuple) else filter(None, [given]):
            column = resolve(name, (column.name for column in info.columns))
            if roles.setdefault(column, role) != role and role != "ignore":
                raise InputError(f"{column!r} cannot be both --{roles[column]} and --{role}.")
    return roles


def assign(dataset: Dataset, settings: Settings, run: Run) -> tuple[Roles, list[Notice]]:
    info = dataset.info
    named = named_columns(info, settings)
    single = {role: column for column, role in named.items() if role in ("label", "prediction", "weight")}
    protected = [column for column, role in named.items() if role == "protected"]
    free = [column for column in info.columns if column.name not in named]
    notices = [Notice(f"{c.name} is not audited: {c.set_aside}.", c.name) for c in free if c.set_aside]
    candidates = tuple(column.name for column in free if not column.set_aside)
    roles = Roles((), candidates, single.get("label"), single.get("prediction"), single.get("weight"))

    def first_look(table: Table) -> list[object]:
        weights = roles.weights(table)
        totals = np.zeros(2) if weights is None else np.array([weights.sum(), (weights**2).sum()])
        return [totals, *(Sketch.of(table[name], weights) for name in protected)]

    totals: Array
    totals, *sketches = dataset.parts.reduce(first_look, run, "Finding the groups")  # type: ignore[assignment]
    kinds = {column.name: column.kind for column in info.columns}
    bands = _bands(settings.bands, protected, kinds)
    targets = []
    for name, sketch in zip(protected, sketches, strict=True):
        assert isinstance(sketch, Sketch)
        targets.append(Target.of(_attribute(name, kinds[name], sketch, bands.get(name), notices)))
    if settings.intersect:
        targets += _intersections(
            sorted((t.attributes[0] for t in targets), key=lambda a: a.column), dataset, run
        )
    roles = replace(roles, targets=tuple(targets), weight_totals=(float(totals[0]), float(totals[1])))
    if len(roles.groups) > MOST_GROUPS:
        raise InputError(
            f"These protected columns make {len(roles.groups):,} groups; the limit is {MOST_GROUPS}. "
            "Name fewer with --protected, or leave out --intersect."
        )
    return roles, notices


def _bands(given: tuple[str, ...], protected: list[str], kinds: dict[str, Kind]) -> dict[str, list[Value]]:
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


def _attribute(
    name: str, kind: Kind, sketch: Sketch, cuts: list[Value] | None, notices: list[Notice]
) -> Attribute:
    values = sketch.values
    if len(values) < 2:
        held = f"only the value {to_value(values[0])!r}" if len(values) else "no value"
        raise InputError(f"The protected column {name!r} has {held}. An audit needs at least two groups.")
    if cuts is None and kind != "text" and len(values) > MOST_UNBANDED:
        # Where one value fills the lower quartiles, the first cut falls just above it.
        cuts = [to_value(cut) for cut in np.unique(np.maximum(sketch.at(np.arange(1, 4) / 4), values[1]))]
        text = f"{name} has more than {MOST_UNBANDED} values, so it was cut into quartiles at {series(cuts)}."
        notices.append(Notice(f"{text} Choose other cuts with --bands.", name))
    if sketch.missing:
        notices.append(
            Notice(f"Left out for {name}: {counted(sketch.missing, 'row')} without a value.", name)
        )
    if cuts is not None:
        return Attribute(name, _occupied_bands(name, values, cuts))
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
    return Attribute(name, tuple(Membership(name, to_value(value)) for value in values))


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


def _intersections(attributes: list[Attribute], dataset: Dataset, run: Run) -> list[Target]:
    if len(attributes) < 2:
        raise InputError("--intersect needs at least two protected columns.")

    def occurring(table: Table) -> set[tuple[int, ...]]:
        rows = np.stack([attribute.labels(table) for attribute in attributes], axis=1)
        return set(map(tuple, np.unique(rows, axis=0).tolist()))

    seen = dataset.parts.reduce(occurring, run, "Combining the groups", operator.or_)
    targets: list[Target] = []
    for size in range(2, len(attributes) + 1):
        for chosen in combinations(range(len(attributes)), size):
            groups = tuple(
                Group(tuple(attributes[at].parts[label] for at, label in zip(chosen, row, strict=True)))
                for row in sorted({tuple(row[at] for at in chosen) for row in seen})
                if all(label < len(attributes[at].parts) for at, label in zip(chosen, row, strict=True))
            )
            if len(groups) > 1:
                targets.append(Target(tuple(attributes[at] for at in chosen), groups))
            if len(targets) > MOST_GROUPS:
                return targets
    return targets
