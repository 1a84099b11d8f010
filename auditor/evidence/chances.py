"""The columns that --probabilities names, and the groups whose chances they hold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from auditor.errors import InputError
from auditor.evidence.roles import Attribute, Chances
from auditor.language.group import Group, Membership
from auditor.language.literal import as_text
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, Value, fold
from auditor.table.dataset import Dataset
from auditor.table.sketch import Sketch
from auditor.table.table import Table, TableInfo, find
from auditor.wording import series

_STRAY_CODES = 3
"""So many different numbers from 1 to 100 in a column of fractions may be marks, such as 99."""


def chance_columns(info: TableInfo, settings: Settings) -> dict[str, dict[str, str]]:
    """For each attribute, the column of each group. One that another option names is none of them."""
    names = [column.name for column in info.columns if not column.derived_from]
    roles = [*settings.protected, settings.label, settings.prediction, settings.weight, settings.id]
    taken = {find(name, names) for name in (*roles, *settings.ignore) if name}
    found = {}
    # The longest first, so that p_sex_ keeps its columns from p_.
    for name, prefix in sorted(settings.prefixes.items(), key=lambda entry: -len(entry[1])):
        columns = {
            column[len(prefix) :].strip(" _.") or column: column
            for column in names
            if column.casefold().startswith(prefix.casefold()) and column not in taken
        }
        if not columns:
            raise InputError(f"--probabilities {name}={prefix} finds no column that starts with {prefix!r}.")
        taken.update(columns.values())
        found[find(name, names) or name] = columns
    return found


def chances_of(
    name: str,
    columns: Mapping[str, str],
    known: Attribute | None,
    dataset: Dataset,
    settings: Settings,
    run: Run,
) -> Chances:
    """``known`` is the column of true groups, if the table has one."""
    for info in dataset.info.columns:
        if info.name in columns.values() and info.kind != "number":
            raise InputError(
                f"{info.name!r} should hold chances of {name}, and is not numbers. Name its marks for "
                "missing cells with --missing, or leave it out with --ignore."
            )
    pools = [entry.partition("=") for entry in settings.pool]
    pooled = [values.split(",") for column, _, values in pools if find(column, [name])]
    parts, held, places = _groups(name, columns, known.parts if known else (), pooled)
    groups = tuple(Group((part,)) for part in parts)
    chances = Chances((known,) if known else (), groups, held, places)
    if len(columns) == 1:
        (column,) = columns.values()
        values = dataset.parts.reduce(lambda part: Sketch.of(part[column]), run, "Reading the chances").values
        above = ((values > 1) & (values <= 100)).sum()
        is_percent = above > min(_STRAY_CODES, ((values > 0) & (values < 1)).sum())
        chances = replace(chances, whole=100 if is_percent else 1)

    def count(table: Table) -> Array:
        given, labels = chances.given(table), chances.known(table)
        usable, is_known = given.any(axis=1), labels < len(groups)
        of_own_group = given[np.arange(table.rows), np.where(is_known, labels, given.argmax(axis=1))]
        filled = ~np.any([table[column].missing for column in columns.values()], axis=0)
        return np.asarray(np.sum([usable, filled, usable & ~is_known, usable & (of_own_group < 1)], axis=1))

    usable, filled, estimated, unsure = dataset.parts.reduce(count, run, "Reading the chances")
    if 2 * usable < filled or not (usable or known):
        fault = "is no chance" if len(columns) == 1 else "do not add up to 1, or to 100,"
        raise InputError(
            f"{series(columns.values())} {fault} in most rows. Give a column for every group of {name}, or "
            "for one alone, and leave out any other with --ignore."
        )
    return replace(chances, is_certain=not (estimated and unsure))


def _groups(
    name: str, columns: Mapping[str, str], known: Sequence[Membership], pools: Sequence[Sequence[str]]
) -> tuple[list[Membership], tuple[tuple[str, ...], ...], tuple[int, ...]]:
    """The groups, spelt as the known ones are; the columns of each; and each known one's place."""
    held: dict[Membership, list[str]] = {}
    for label, column in columns.items():
        pool = next((pool for pool in pools if fold(label) in map(fold, pool)), [label])
        as_named = Membership(name, tuple(value.strip() for value in pool))
        held.setdefault(_meant(label, known, columns) or as_named, []).append(column)
    others = [part for part in known if part not in held]
    if len(columns) == 1 and (not known or len(others) < len(known)):
        held[others[0] if len(others) == 1 else Membership(name, f"not {next(iter(held)).label}")] = []
    elif others:
        raise InputError(
            f"The group {others[0].label!r} of {name!r} is none of those in {series(columns.values())}. Name "
            "the columns after the groups, join it to one with --pool, or pass it to --missing."
        )
    if len(held) < 2:
        raise InputError(f"--pool puts every row of {name!r} in one group. An audit needs at least two.")
    parts = list(held)
    places = tuple(parts.index(part) if part in held else 1 for part in known)
    return parts, tuple(map(tuple, held.values())), places


def _meant(label: str, known: Sequence[Membership], labels: Mapping[str, str]) -> Membership | None:
    """The known group of that name, or else the only one that it shortens, as hisp does Hispanic."""

    def spelt(value: Value) -> str:
        return "".join(filter(str.isalnum, fold(as_text(value))))

    wanted, exact = spelt(label), set(map(spelt, labels))
    names = [(spelt(value), part) for part in known for value in part.values or [part.label]]
    alike = {part for text, part in names if text == wanted} or {
        part
        for text, part in names
        if text not in exact and text.isalpha() and (text.startswith(wanted) or wanted.startswith(text))
    }
    return alike.pop() if len(alike) == 1 else None
