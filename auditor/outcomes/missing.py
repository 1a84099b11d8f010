"""A group, an outcome, a cutoff or a like in the controls that is missing and could change a conclusion."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from auditor.outcomes.shares import Share
from auditor.record.monitor import ENOUGH_ROWS
from auditor.record.outcomes import FOUR_FIFTHS, GroupOutcome, Outcomes
from auditor.record.text import group_name
from auditor.table.table import RARE, Doubt
from auditor.wording import percent, series

MANY = 0.10
"""The share of rows from which leaving them out is a doubt."""
_GROUPS_NAMED, _CHANCE = 2, 0.001


def without_group(
    left_out: Mapping[str, float], rows: int, outcomes: Sequence[Outcomes], many: float = MANY
) -> Iterator[Doubt]:
    """``left_out`` has the rows without each protected column. A few matter too if they are far behind."""
    for name, missing in left_out.items():
        compared = next((one for one in outcomes if one.protected == name), None)
        unknown = compared.without_group if compared else None
        if missing >= RARE and (missing >= many * rows or (compared and is_far_behind(compared))):
            rates = _rates(compared, unknown) if compared and unknown else ""
            yield Doubt(f"{percent(missing / rows)} of the rows have no {name}{rates}", name, kind="rows")


def is_far_behind(compared: Outcomes) -> bool:
    """Whether the rows without a group clearly are, in a share or in an amount."""
    return row_is_far_behind(compared.without_group, compared.sign)


def row_is_far_behind(row: GroupOutcome | None, sign: int) -> bool:
    if not (row and row.ratio):
        return False
    return row.ratio.interval[1] < FOUR_FIFTHS if sign > 0 else row.ratio.interval[0] > 1 / FOUR_FIFTHS


def _outside_the_reference(outcomes: Sequence[Outcomes]) -> Iterator[Doubt]:
    """An intersection leaves some of its group over, who are in no group's row and so in no limit."""
    if any(row_is_far_behind(row, one.sign) for one in outcomes for row in one.groups):
        return
    for one in outcomes:
        rest = one.rest_of_reference
        if rest and (rest.effective_rows or 0) >= RARE and row_is_far_behind(rest, one.sign):
            text = f"the rest of {group_name(one.protected, rest.group)} is far behind {one.reference_name}"
            yield Doubt(text, one.column, kind="outcome", way_out="compare them with --intersect")


def _rates(compared: Outcomes, unknown: GroupOutcome) -> str:
    if unknown.mean_ratio and unknown.rows >= RARE and is_far_behind(compared):
        return f", and their mean {compared.column} is {unknown.mean_ratio.value:.2f} of the reference's"
    rated = [(group.rows, group.selection_rate.value) for group in compared.groups if group.selection_rate]
    if not rated or not unknown.selection_rate or unknown.rows < RARE:
        return ""
    rest = sum(rows * rate for rows, rate in rated) / sum(rows for rows, _ in rated)
    low, high = unknown.selection_rate.interval
    if low <= rest <= high:
        return ""
    often = f"{'less' if high < rest else 'more'} often"
    how = f"for them {compared.column} is {often} {compared.selected}"
    if compared.score and compared.positive is not None:
        how = f"they are {often} approved by {compared.column}"
    return f", and {how} ({percent(unknown.selection_rate.value)} against {percent(rest)})"


def without_outcome(outcomes: Sequence[Outcomes]) -> Iterator[Doubt]:
    """For each label or prediction, the groups of which many rows lack it, or cannot be adjusted."""
    for column in dict.fromkeys(compared.column for compared in outcomes):
        rows = [(one, row) for one in outcomes if one.column == column for row in one.groups]
        tipping = [(one, row) for one, row in rows if _could_tip(one, row)]
        if named := _many(rows, _lacking) or _many(tipping, _lacking, 0):
            yield Doubt(f"{column} is missing for {named}", column, kind="outcome")
    if adjusted := [one for one in outcomes if one.column == outcomes[0].column and one.controls]:
        yield from _unadjusted(adjusted)
    yield from _outside_the_reference([one for one in outcomes if one.column == outcomes[0].column])


def without_cutoff(outcomes: Sequence[Outcomes]) -> Iterator[Doubt]:
    """Our cutoff is a guess, and groups that are level at it may be far apart at another."""
    for one in outcomes:
        apart = [
            (min(at.impact_ratio.interval[1], 1 / max(1, at.impact_ratio.interval[0])), row.group)
            for row in one.groups
            if not row.behind and (row.effective_rows or 0) >= ENOUGH_ROWS
            for at in row.cutoffs
            if at.impact_ratio
        ]
        closeness, group = min(apart, key=lambda pair: pair[0], default=(1, ""))
        if closeness < FOUR_FIFTHS:
            pair = f"{group_name(one.protected, group)} and {one.reference_name}"
            text = f"{pair} are far apart at other cutoffs of {one.column}"
            way_out = "give yours with --cutoff or --approval-rate"
            yield Doubt(text, one.column, kind="outcome", way_out=way_out, asks=True)
            return


def _lacking(row: GroupOutcome) -> tuple[float, float]:
    return row.without_outcome, row.without_outcome + _rows(row)


def _could_tip(compared: Outcomes, row: GroupOutcome) -> bool:
    """It clearly lacks more outcomes than its reference, and is under four-fifths if those are refusals."""
    base = next((one for one in compared.groups if one.group == compared.reference), None)
    if not (base and row.impact_ratio) or row.below_four_fifths:
        return False
    ours, theirs = (Share(1 - part / whole, whole) for part, whole in map(_lacking, (row, base)))
    return row.impact_ratio.value * ours.value < FOUR_FIFTHS * theirs.value and ours.p_value(theirs) < _CHANCE


def _unadjusted(outcomes: Sequence[Outcomes]) -> Iterator[Doubt]:
    doubt = partial(Doubt, column=outcomes[0].controls[0], kind="outcome")
    rows = [(one, row) for one in outcomes for row in one.groups if _rows(row) >= RARE]
    if named := _many(rows, lambda row: (row.without_controls, _rows(row))):
        way_out = "fill those cells, or leave that column out of --control"
        yield doubt(f"the adjusted gaps leave out {named}, who lack a control", way_out=way_out)
    apart = [(one, row) for one, row in rows if row.incomparable >= max(RARE, MANY * _rows(row))]
    if named := _many(apart, lambda row: (row.incomparable, _rows(row))):
        controls = series(dict.fromkeys(row.incomparable_in[0] for _, row in apart))
        way_out = "make that column coarser, or leave it out of --control"
        yield doubt(f"no reference rows are like {named} in {controls}", way_out=way_out)
    for one, row in rows:
        if row.adjusted_p_value is None and row.group != one.reference and (one, row) not in apart:
            text = f"the controls leave no rows on which to compare {group_name(one.protected, row.group)}"
            yield doubt(text, way_out="give --control fewer columns")


def _many(
    rows: Sequence[tuple[Outcomes, GroupOutcome]],
    part_of_whole: Callable[[GroupOutcome], tuple[float, float]],
    many: float = MANY,
) -> str:
    """The groups in which that part is large, in words, the largest first."""
    counts = ((group_name(one.protected, row.group), *part_of_whole(row)) for one, row in rows)
    large = sorted((-part / whole, name) for name, part, whole in counts if part >= max(RARE, many * whole))
    named = [f"{percent(min(1, -share))} of {name}" for share, name in large[:_GROUPS_NAMED]]
    if more := len(large) - len(named):
        named.append(f"many in {more:,} more {'group' if more == 1 else 'groups'}")
    return series(named)


def _rows(group: GroupOutcome) -> float:
    """Those that have the outcome."""
    return sum(group.unweighted) if group.unweighted else group.rows
