"""Rows without a group or without an outcome, where they are enough to change a conclusion."""

from collections.abc import Iterator, Mapping, Sequence

from auditor.record.outcomes import FOUR_FIFTHS, GroupOutcome, Outcomes
from auditor.record.text import group_name
from auditor.table.table import RARE, Doubt
from auditor.wording import percent, series

MANY = 0.10
"""The share of rows from which leaving them out is a doubt."""
_GROUPS_NAMED = 2


def without_group(
    left_out: Mapping[str, float], rows: int, outcomes: Sequence[Outcomes], many: float = MANY
) -> Iterator[Doubt]:
    """``left_out`` has the rows without each protected column. A few matter too if they are far behind."""
    for name, missing in left_out.items():
        compared = next((one for one in outcomes if one.protected == name), None)
        unknown = compared.without_group if compared else None
        is_behind = unknown and unknown.impact_ratio and unknown.impact_ratio.interval[1] < FOUR_FIFTHS
        if missing >= RARE and (missing >= many * rows or is_behind):
            rates = _rates(compared, unknown) if compared and unknown else ""
            yield Doubt(f"{percent(missing / rows)} of the rows have no {name}{rates}", name, kind="rows")


def _rates(compared: Outcomes, unknown: GroupOutcome) -> str:
    rated = [(group.rows, group.selection_rate.value) for group in compared.groups if group.selection_rate]
    if not rated or not unknown.selection_rate or unknown.rows < RARE:
        return ""
    rest = sum(rows * rate for rows, rate in rated) / sum(rows for rows, _ in rated)
    low, high = unknown.selection_rate.interval
    if low <= rest <= high:
        return ""
    how = f"{compared.column} is {compared.selected} {'less' if high < rest else 'more'} often"
    return f", and for them {how} ({percent(unknown.selection_rate.value)} against {percent(rest)})"


def without_outcome(outcomes: Sequence[Outcomes], many: float = MANY) -> Iterator[Doubt]:
    """For each label or prediction, the groups of which many rows lack it, those that lack it most first."""
    for column in dict.fromkeys(compared.column for compared in outcomes):
        lacking = sorted(
            (-share, group_name(compared.protected, group.group))
            for compared in outcomes
            if compared.column == column
            for group in compared.groups
            if group.without_outcome >= RARE and (share := _share_lacking(group)) >= many
        )
        named = [f"{percent(-share)} of {name}" for share, name in lacking[:_GROUPS_NAMED]]
        if more := len(lacking) - len(named):
            named.append(f"many in {more:,} more {'group' if more == 1 else 'groups'}")
        if named:
            yield Doubt(f"{column} is missing for {series(named)}", column, kind="outcome")


def _share_lacking(group: GroupOutcome) -> float:
    rows = sum(group.unweighted) if group.unweighted else group.rows
    return group.without_outcome / (group.without_outcome + rows)
