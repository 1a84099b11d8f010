"""The columns of which a search could test little, although they were among its candidates."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from auditor.deriving.vocabulary import Vocabulary
from auditor.evidence.block import ROWS
from auditor.evidence.tally import Tally
from auditor.language.formulas.one_column import NumberIn, TextIn
from auditor.pipeline.prepare import Prepared
from auditor.table.column import Array
from auditor.table.sketch import Sketch
from auditor.table.table import RARE, ColumnInfo
from auditor.wording import counted, percent, series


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
        return f"it has a value in only {counted(filled, 'row')}"
    if column.kind != "text" or any(_common_options(own, column) for own in prepared.vocabularies):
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
        kinds[formula.sources[0]].extend(formula.description.split(" and "))
    return {name: list(dict.fromkeys(own)) for name, own in kinds.items()}
