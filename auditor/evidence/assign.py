"""From the user's settings to the roles of a table's columns."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np

from auditor.errors import InputError
from auditor.evidence.chances import chance_columns, chances_of
from auditor.evidence.grouping import MOST_GROUPS, are_codes, attributes_of
from auditor.evidence.repeats import with_people
from auditor.evidence.roles import Attribute, Roles, Target
from auditor.language.formula import formulas_among
from auditor.language.group import Group, Membership
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, to_value
from auditor.table.dataset import Dataset
from auditor.table.links import whole
from auditor.table.sketch import Sketch
from auditor.table.table import RARE, Doubt, Notice, Table, TableInfo, find, resolve

_MOST_UNCUT, _MOST_SEGMENTS = 60, 200


class NoGroupsError(InputError):
    """A protected column is empty. In a table that follows a signed one, that fails the gate."""

    def __init__(self, column: str, info: TableInfo) -> None:
        super().__init__(f"The protected column {column!r} has no value. An audit needs at least two groups.")
        self.column, self.info = column, info


def named_columns(info: TableInfo, settings: Settings) -> dict[str, str]:
    """The role of each column that the options take out of the candidates, under the table's own spelling."""
    if not settings.protected:
        raise InputError("Name at least one protected column with --protected.")
    known = [column.name for column in info.all_columns]
    chances = chance_columns(info, settings)
    absent = [name for name in chances if name not in known or find(name, settings.ignore)]
    given: dict[str, Sequence[str | None]] = {
        "protected": [name for name in settings.protected if not find(name, absent)],
        "chances": [column for columns in chances.values() for column in columns.values()],
        "label": [settings.label],
        "prediction": [settings.prediction],
        "weight": [settings.weight],
        "id": [settings.id],
        "feature": settings.feature,
    }
    related = {column.name for column in info.related}
    in_main_rows = {column.name for column in info.columns}
    tables = {whole(column.table) for column in info.related if column.table}
    roles: dict[str, str] = {}
    for role, names in given.items():
        for column in (resolve(name, known) for name in names if name):
            names_a_person = role == "id" and column in in_main_rows
            if column in related and role != "feature" and not names_a_person:
                raise InputError(f"--{role} takes a column of the main table, and {column!r} is not one.")
            if roles.setdefault(column, role) != role:
                raise InputError(f"{column!r} cannot be both --{roles[column]} and --{role}.")
    features = info.with_whole_tables(column for column, role in roles.items() if role == "feature")
    unlisted = [
        c.name for c in info.all_columns if features and c.name not in features and not c.derived_from
    ]
    unlisted = [name for name in unlisted if name not in tables]
    ignored = dict.fromkeys([*(resolve(name, known) for name in settings.ignore), *unlisted], "ignore")
    ignored |= {column.name: "key" for column in info.all_columns if column.key}
    roles = {column: role for column, role in roles.items() if column not in features}
    return roles | {column: role for column, role in ignored.items() if column not in roles}


def assign(dataset: Dataset, settings: Settings, run: Run) -> tuple[Roles, list[Notice]]:
    info = dataset.info
    named = named_columns(info, settings)
    single = {
        role: column for column, role in named.items() if role in ("label", "prediction", "weight", "id")
    }
    protected = [column for column, role in named.items() if role == "protected"]
    free = [column for column in info.all_columns if column.name not in named]
    notices = [Notice(f"{c.name} is not audited: {c.set_aside}.", c.name) for c in free if c.set_aside]
    candidates = tuple(c.name for c in info.columns if c.name not in named and not c.set_aside)
    roles = Roles((), candidates, single.get("label"), single.get("prediction"), single.get("weight"))
    # A user's own column may be named as a formula is, and rules will then take it for one.
    derived = {formula.name: formula for formula in formulas_among(c.name for c in info.columns)}
    roles = replace(
        roles, related=tuple(c.name for c in free if c.table and not c.set_aside), derived=derived
    )

    def first_look(table: Table) -> list[object]:
        weights = roles.weights(table)
        totals = np.zeros(2) if weights is None else np.array([weights.sum(), (weights**2).sum()])
        return [totals, *(Sketch.of(table[name], weights) for name in protected)]

    totals: Array
    sketches: list[Sketch]
    totals, *sketches = dataset.parts.reduce(first_look, run, "Finding the groups")  # type: ignore[assignment]
    columns = chance_columns(info, settings)
    # Beside chances, a column may be all but empty. It takes two groups to be of use.
    filled = {
        name: sketch
        for name, sketch in zip(protected, sketches, strict=True)
        if name not in columns or (sketch.rows >= RARE).sum() > 1
    }
    if empty := [name for name, sketch in filled.items() if not len(sketch.values)]:
        raise NoGroupsError(empty[0], info)
    unknown = [name for name in columns if name not in filled]
    pools = tuple(entry for entry in settings.pool if not find(entry.partition("=")[0], unknown))
    reduced = bool(len(dataset.absent)) or settings.may_have_one_group
    attributes, about_groups = attributes_of(info.columns, filled, replace(settings, pool=pools), reduced)
    known = {attribute.column: attribute for attribute in attributes}
    chances = [chances_of(name, columns[name], known.get(name), dataset, settings, run) for name in columns]
    if settings.intersect and unknown:
        raise InputError(f"--intersect needs each row's group, and {unknown[0]} is known only as chances.")
    notices += about_groups
    targets = list(map(Target.of, attributes))
    if settings.intersect:
        targets += _intersections(sorted(attributes, key=lambda a: a.column), dataset, run)
    roles = replace(roles, targets=tuple(targets), weight_totals=(float(totals[0]), float(totals[1])))
    controls = dict.fromkeys(_in_main_table(name, "--control", info) for name in settings.control)
    by = None
    if settings.by:
        by, doubts = _segments(_in_main_table(settings.by, "--by", info), dataset, settings, run)
        notices += doubts
    roles = replace(roles, controls=tuple(controls), by=by, chances=tuple(chances))
    if "id" in single:
        roles = with_people(roles, [single["id"]], dataset, run)
    if len(roles.groups) > MOST_GROUPS:
        raise InputError(
            f"These protected columns make {len(roles.groups):,} groups; the limit is {MOST_GROUPS}. "
            "Name fewer with --protected, or leave out --intersect."
        )
    return roles, notices


def _in_main_table(name: str, flag: str, info: TableInfo) -> str:
    column = resolve(name, [column.name for column in info.all_columns])
    if all(column != entry.name for entry in info.columns):
        raise InputError(f"{flag} takes a column with one value for each row, and {column!r} is not one.")
    return column


def _segments(name: str, dataset: Dataset, settings: Settings, run: Run) -> tuple[Attribute, list[Doubt]]:
    """One for each value. Many numbers or dates are cut at their quartiles, unless they are codes."""
    sketch = dataset.parts.reduce(lambda table: Sketch.of(table[name]), run, "Finding the segments")
    is_many = sketch.values.dtype != object and len(sketch.values) > _MOST_UNCUT
    codes = are_codes(name, sketch.values) if is_many and not find(name, settings.numeric) else "no"
    if is_many and codes != "yes":
        cuts = np.unique(sketch.at(np.array([0.25, 0.5, 0.75])))
        cuts = cuts[cuts > sketch.values[0]] if cuts[-1] > sketch.values[0] else sketch.values[1:2]
        bands = pairwise([None, *map(to_value, cuts), None])
        text = f"the segments are quartiles of {name}, though its numbers may be codes"
        way_out = "pass --categorical for codes, or --numeric for amounts"
        is_open = codes == "maybe" and len(sketch.values) <= _MOST_SEGMENTS
        doubts = [Doubt(text, name, kind="outcome", way_out=way_out, asks=True)] if is_open else []
        return Attribute(name, tuple(Membership(name, None, low, high) for low, high in bands)), doubts
    if len(sketch.values) > _MOST_SEGMENTS:
        raise InputError(
            f"--by {name} would make {len(sketch.values):,} segments; the limit is {_MOST_SEGMENTS}. "
            "Name a coarser column, or give this one to --control."
        )
    return Attribute(name, tuple(Membership(name, to_value(value)) for value in sketch.values)), []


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
