"""What a search could test little or not at all, although it was among its columns or groups."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from auditor.evidence.assign import named_columns
from auditor.evidence.block import ROWS
from auditor.evidence.counts import Counts
from auditor.evidence.tally import Tally
from auditor.language.formulas.one_column import NumberIn, TextIn
from auditor.language.vocabulary import Vocabulary
from auditor.pipeline.find import Found
from auditor.pipeline.prepare import Prepared
from auditor.table.column import Array, Mask
from auditor.table.sketch import Sketch
from auditor.table.table import RARE, ColumnInfo, Doubt
from auditor.wording import counted, percent, series

_SAMPLE_ROWS, _LEAST_VALUES = 200_000, 50
_TELLING, _BY_CHANCE = 0.15, 1e-3
"""How much likelier a row is to be a member if its value's other row is, and the chance of a false doubt."""


def unchecked(prepared: Prepared, found: Found) -> Iterator[Doubt]:
    """What the search could not test, where a proxy may hide."""
    for target in prepared.roles.targets:
        groups = [group for group in found.groups if group.protected == target.name]
        # A group that stands alone is not too small: the others were.
        if few := sum(not one.testable and (one.people or 0) >= RARE and one.share < 1 for one in groups):
            text = f"{counted(few, 'group')} of {target.name} {'is' if few == 1 else 'are'} too small to test"
            yield Doubt(text, target.name, kind="group", way_out="join groups with --pool, or add rows")
    blamed = {
        (finding.protected, finding.columns)
        for finding in found.findings.confirmed
        if finding.verdict != "giveaway"
    }
    for name, protected in _telling_rare_values(prepared):
        if (protected, (name,)) not in blamed:
            text = f"values of {name} that are too rare to test go with {protected}"
            way_out = f"coarsen the column, or drop it and pass --ignore {name}"
            yield Doubt(text, name, kind="column", way_out=way_out)


def _telling_rare_values(prepared: Prepared) -> Iterator[tuple[str, str]]:
    """A postcode of five rows joins no rule, yet a model can learn it. Pairs of such rows show whether."""
    info, roles, tallies = prepared.dataset.info, prepared.roles, prepared.survey.tallies
    named = named_columns(info, prepared.settings)
    names = [
        column.name
        for column in info.columns
        if column.name not in named and not column.derived_from
        if column.kind == "text" or column.name in info.codes
        if column.distinct is None or _LEAST_VALUES < column.distinct < info.rows - column.missing
    ]
    if not names:
        return
    ids = (roles.people.column, *roles.people.beside) if roles.people else ()
    needed = [*names, *ids, *roles.group_columns]
    table = prepared.dataset.sample(_SAMPLE_ROWS, prepared.settings.seed, prepared.run, needed)
    people = roles.person_of_each(table)
    level = _BY_CHANCE / len(names) / len(roles.groups)
    for name in names:
        column = table[name]
        tally = tallies.get(name)
        tested = (
            tally.tracked[tally.rows_with_each(prepared.survey.targets[0]) >= RARE]
            if tally
            else column.values[:0]
        )
        is_rare = column.spread(~pd.Index(column.values).isin(tested), False)
        pairs = _pairs(column.codes, people, np.flatnonzero(is_rare))
        for target in roles.targets:
            groups = target.labels(table)[pairs]
            first, second = groups[:, (groups < len(target.groups)).all(axis=0)]
            if any(_go_together(first == at, second == at, level) for at in range(len(target.groups))):
                yield name, target.name
                break


def _pairs(codes: Array, people: Array, rows: Array) -> Array:
    """Two lines of rows with equal codes. Each person stands once, so that the pairs are independent."""
    rows = rows[np.unique(people[rows], return_index=True)[1]]
    # In the table's own order, neighbours could be alike for other reasons.
    rows = np.random.default_rng(0).permutation(rows)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    pairs = rows[: len(rows) // 2 * 2].reshape(-1, 2).T
    return np.asarray(pairs[:, codes[pairs[0]] == codes[pairs[1]]])


def _go_together(first: Mask, second: Mask, level: float) -> bool:
    counts = Counts.of(np.bincount(2 * ~first + ~second, minlength=4)[None])
    return counts.separation > _TELLING and counts.p_value < level


def little_tested(prepared: Prepared) -> dict[str, str]:
    """For each such column of the user's: why, and what was searched all the same."""
    info, inside = prepared.dataset.info, _searched_inside(prepared)
    searched = set(prepared.roles.sources)
    columns = [column for column in info.columns if column.name in searched]
    reasons = dict(_unread(prepared, columns)) | dict(_in_related_tables(prepared))
    for column in columns:
        if reason := column.set_aside or _reason(prepared, column):
            reasons.setdefault(column.name, reason)
    return {
        name: f"{reason}; its {series(inside[name])} were searched" if name in inside else reason
        for name, reason in reasons.items()
    }


def _reason(prepared: Prepared, column: ColumnInfo) -> str | None:
    tallies, filled = prepared.survey.tallies, prepared.dataset.info.rows - column.missing
    if filled < RARE <= column.missing:
        return f"it has a value in under {RARE} rows"
    if column.kind != "text" or any(
        _common_options(vocabulary, column) for vocabulary in prepared.vocabularies
    ):
        return None
    common, with_a_value = _rows_in_rules(tallies[column.name])
    names = (NumberIn(column.name, comma).name for comma in (False, True))
    numbers = sum(_rows_in_rules(tallies[name])[1] for name in names if name in tallies)
    return None if 2 * (common + numbers) >= with_a_value else _mostly_rare(common, with_a_value)


def _common_options(vocabulary: Vocabulary, column: ColumnInfo) -> bool:
    """The column is a list, and most of what its cells list was tested."""
    is_list = (vocabulary.column, vocabulary.unit) == (column.name, "option")
    return is_list and not _mostly_rare(_common(vocabulary.rows), vocabulary.rows.sum() + vocabulary.unlisted)


def _rows_in_rules(tally: Tally) -> tuple[float, float]:
    """The rows whose value a rule could name, and all that have a value. Each counts once for each target."""
    return tally.at_tracked[ROWS].sum(), tally.running[ROWS, tally.missing_slot].sum()


def _mostly_rare(common: float, filled: float) -> str | None:
    if 2 * common >= filled:
        return None
    return f"{percent(1 - common / filled)} of its filled cells have a value that is too rare to test"


def _unread(prepared: Prepared, columns: list[ColumnInfo]) -> Iterator[tuple[str, str]]:
    """Most cells were read as missing though they say many different things, as under --numeric."""
    info = prepared.dataset.info
    gappy = [c for c in columns if c.name in info.written and c.missing > info.rows - c.missing]
    if not gappy:
        return
    sketches = prepared.dataset.parts.reduce(
        lambda part: [Sketch.of(TextIn(c.name).compute(part)) for c in gappy], prepared.run, "Counting gaps"
    )
    for column, sketch in zip(gappy, sketches, strict=True):
        rare = int(sketch.rows.sum()) - _common(sketch.rows)
        if rare > info.rows - column.missing:
            yield column.name, f"{rare:,} of its cells hold rare text, and were read as missing"


def _in_related_tables(prepared: Prepared) -> Iterator[tuple[str, str]]:
    linked = prepared.dataset.linked
    if linked is None:
        return
    for table, cells in linked.tables.items():
        for name, column in cells.columns.items():
            if (
                column.kind == "text"
                and name in prepared.roles.related
                and name not in prepared.roles.candidates
            ):
                rows = np.bincount(column.codes, linked.main_rows(table), len(column.values) + 1)[:-1]
                if reason := _mostly_rare(_common(rows), rows.sum()):
                    yield name, reason


def _common(rows: Array) -> int:
    return int(rows[rows >= RARE].sum())


def _searched_inside(prepared: Prepared) -> dict[str, list[str]]:
    kinds = defaultdict(list)
    for vocabulary in prepared.vocabularies:
        kinds[vocabulary.column].append(f"{vocabulary.unit}s")
    for formula in prepared.roles.formulas:
        kinds[formula.sources[0]].extend(formula.searched)
    return {name: list(dict.fromkeys(searched)) for name, searched in kinds.items()}
