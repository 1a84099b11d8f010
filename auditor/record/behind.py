"""Who is behind: worse off than the reference, beyond the chance of all the comparisons that were made.

It goes by a record's figures alone, so it is the same for any way of measuring them.
"""

from collections.abc import Sequence
from statistics import NormalDist

from auditor.record.outcomes import GroupOutcome, Measure, Outcomes
from auditor.stats import Z95

ALPHA = 0.025
"""The chance of wrongly naming any group, for the prediction and again for the label."""


def marked(compared: Sequence[Outcomes]) -> list[Outcomes]:
    """With ``behind``, ``behind_in`` and ``reversed`` filled in."""
    return [_marked(one, [other for other in compared if other.column == one.column]) for one in compared]


def _marked(outcomes: Outcomes, family: Sequence[Outcomes]) -> Outcomes:
    whole = sum(_tests(one, one.groups, one.reference_is == "named") for one in family)
    parts = sum(_tests(one, segment.groups, False) for one in family for segment in one.segments)
    # Segments get half of alpha between them, so that their number does not blunt the tests of the whole.
    alpha = ALPHA / 2 if parts else ALPHA
    segments = [
        segment.model_copy(
            update={
                "groups": tuple(_row(row, outcomes.sign, alpha / max(1, parts)) for row in segment.groups)
            }
        )
        for segment in outcomes.segments
    ]
    in_a_segment = {row.group for segment in segments for row in segment.groups if row.behind}
    alpha /= max(1, whole)
    groups = [_row(row, outcomes.sign, alpha, row.group in in_a_segment) for row in outcomes.groups]
    # Where a group that trails is clearly ahead after adjusting, it is the reference that is then behind.
    if any(row.overtakes and (row.adjusted_p_value or 0) / 2 < alpha for row in groups):
        groups = [_overtaken(row) if row.group == outcomes.reference else row for row in groups]
    others = {"rest_of_reference": outcomes.rest_of_reference, "without_group": outcomes.without_group}
    others = {name: row and _row(row, outcomes.sign, alpha) for name, row in others.items()}
    return outcomes.model_copy(update={"groups": tuple(groups), "segments": tuple(segments), **others})


def _overtaken(row: GroupOutcome) -> GroupOutcome:
    return row.model_copy(update={"behind_in": ("adjusted", *row.behind_in), "behind": True})


def _tests(outcomes: Outcomes, groups: Sequence[GroupOutcome], is_named: bool) -> int:
    """One-sided ones. A reference that was chosen for being the best treated might have been any group."""
    references = 1 if is_named else len(groups)
    return references * (len(groups) - 1) * (2 if outcomes.controls else 1)


def _row(row: GroupOutcome, sign: int, alpha: float, in_a_segment: bool = False) -> GroupOutcome:
    raw, adjusted = (
        advantage(row, sign),
        sign * (row.adjusted_difference.value if row.adjusted_difference else 0),
    )
    raw_is_clear = is_clear(row, alpha)
    adjusted_is_clear = row.adjusted_p_value is not None and row.adjusted_p_value / 2 < alpha
    measures: dict[Measure, bool] = {
        "raw": raw < 0 and raw_is_clear,
        "capped": not raw_is_clear and capped_lead(row, sign) < 0,
        "adjusted": adjusted < 0 and adjusted_is_clear,
        "segment": in_a_segment,
    }
    behind_in = tuple(measure for measure, is_behind in measures.items() if is_behind)
    # A sign that the raw gap owes to a few extreme amounts is nothing to reverse.
    overall = raw if raw_is_clear else capped_lead(row, sign) or raw
    is_reversed = overall * adjusted < 0 and (raw_is_clear or adjusted_is_clear)
    return row.model_copy(update={"behind_in": behind_in, "behind": bool(behind_in), "reversed": is_reversed})


def advantage(row: GroupOutcome, sign: int) -> float:
    """Below zero where the group is worse off than the reference, before adjusting."""
    if row.mean_difference:
        return sign * row.mean_difference.value
    return row.impact_ratio.value - 1 if row.impact_ratio else 0


def capped_lead(row: GroupOutcome, sign: int) -> float:
    """Its advantage with extremes capped. This is a second look, so it takes twice the usual margin."""
    gap = row.capped_difference
    return sign * gap.value if gap and abs(gap.value) > gap.interval[1] - gap.interval[0] else 0


def is_clear(row: GroupOutcome, alpha: float) -> bool:
    """Whether the raw gap passes a one-sided test.

    Amounts are skewed, and a small group that happens to hold no large one seems to vary little. So their gap
    must also be clear by the pooled standard deviation.
    """
    if row.p_value is None or row.p_value / 2 >= alpha:
        return False
    pooled = row.standardised_difference
    if not (row.mean and pooled):
        return True
    error = (pooled.interval[1] - pooled.value) / Z95
    return abs(pooled.value) > NormalDist().inv_cdf(1 - alpha) * error
