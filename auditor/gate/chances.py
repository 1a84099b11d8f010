"""Estimates from chances, then and now. They are compared like with like, and must still be there."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from auditor.gate.baseline import Pair
from auditor.gate.figures import signed_outcomes
from auditor.outcomes.references import LEAST_ROWS
from auditor.record.monitor import Uncompared
from auditor.record.outcomes import GroupOutcome, Outcomes, Rate


def like_with_like(pair: Pair, held: Sequence[Outcomes]) -> tuple[Pair, list[Outcomes]]:
    """With corrected figures where both audits have them for the same groups, and else the regression's."""
    signed, now = {id(old): old for old in pair.signed.outcomes}, []
    for new in (*held, *pair.audit.outcomes):
        if old := signed_outcomes(pair, new):
            ways = [[row.estimated_by for row in one.groups] for one in (old, new)]
            is_alike = ways[0] == ways[1] or not (old.by_regression and new.by_regression)
            signed[id(old)], new = _widened(old, is_alike), _widened(new, is_alike)
        now.append(new)
    audit = pair.audit.model_copy(update={"outcomes": tuple(now[len(held) :])})
    return Pair(audit, pair.signed.model_copy(update={"outcomes": tuple(signed.values())})), now[: len(held)]


def _widened(outcomes: Outcomes, corrected: bool) -> Outcomes:
    """The gate takes two groups' errors to be independent. Here they err against each other."""
    if not outcomes.by_regression:
        return outcomes
    rows = outcomes.groups if corrected else outcomes.by_regression
    base = next((row for row in rows if row.group == outcomes.reference), rows[0])
    factor = max(1, *(_widening(row, base) for row in rows))
    groups = tuple(
        row.model_copy(
            update={
                "effective_rows": row.effective_rows and row.effective_rows / factor**2,
                "mean": row.mean and row.mean.model_copy(update={"error": row.mean.error * factor}),
            }
        )
        for row in rows
    )
    return outcomes.model_copy(update={"groups": groups, "segments": outcomes.segments if corrected else ()})


def _widening(row: GroupOutcome, base: GroupOutcome) -> float:
    """How much wider the interval of a gap is than those of its two sides would make it."""

    def width(figure: Rate | None) -> float:
        return figure.interval[1] - figure.interval[0] if figure else 0

    if row.mean_difference:
        return width(row.mean_difference) / (math.hypot(width(row.mean), width(base.mean)) or 1)
    if not (row.impact_ratio and base.selection_rate):
        return 1
    apart = math.hypot(width(row.selection_rate), row.impact_ratio.value * width(base.selection_rate))
    return width(row.impact_ratio) * base.selection_rate.value / apart


def lost_estimates(pair: Pair) -> Iterator[Uncompared]:
    """What one of the audits lacks. An estimate that became impossible may have fallen below zero."""
    was_searched = {one.protected.casefold(): bool(one.known) for one in pair.signed.chances}
    for chances in pair.audit.chances:
        name = chances.protected
        about = partial(Uncompared, fails=True, columns=(name,))
        if was_searched.get(name.casefold(), True):
            if not chances.known:
                yield about(text=f"No row has {name} any more, so its proxies cannot be compared.")
        elif any(finding.protected == name for finding in pair.audit.findings.confirmed):
            yield about(text=f"Rows now have {name}, and show proxies that the baseline could not.")
        elif not any(one.protected == name and signed_outcomes(pair, one) for one in pair.audit.outcomes):
            yield about(text=f"Without an outcome, nothing can be compared for the chances of {name}.")
        rows = (row for one in pair.audit.outcomes if one.protected == name for row in one.groups)
        if any(row.estimated_by == "regression" for row in rows):
            yield about(text=f"Estimates for {name} may show little of a true fall.", fails=False, leads=True)
    for new in pair.audit.outcomes:
        old = signed_outcomes(pair, new)
        sizes = {row.group: row.effective_rows or 0 for row in old.groups} if old else {}
        lost = [
            row.no_estimate
            for row in new.groups
            if row.no_estimate and (group := pair.signed_group(new.protected, row.group))
            # One that was barely given then may be withheld now by chance alone.
            if sizes.get(group.group, 0) > (0 if row.no_estimate == "impossible" else 2 * LEAST_ROWS)
        ]
        if lost:
            why = "is now impossible" if "impossible" in lost else "is gone, as its chances hardly vary"
            text = f"The estimate of {new.column} for a group of {new.protected} {why}."
            yield Uncompared(text=text, fails=True, columns=(new.column,))
