"""Whether a group's impact ratio fell."""

import math
from collections.abc import Iterator

from auditor.errors import InputError
from auditor.gate.baseline import Pair
from auditor.gate.margins import KINDS_OF_TEST, result_of, z_for
from auditor.language.literal import as_text
from auditor.outcomes.references import best_treated
from auditor.outcomes.shares import Share
from auditor.record.monitor import Comparison
from auditor.record.outcomes import Outcomes
from auditor.table.column import Value, fold

Rates = dict[Value, tuple[Share, Share]]
"""Each group's selection rate, before and after."""


def compare_outcomes(pair: Pair, alpha: float, tolerance: float) -> list[Comparison]:
    """Against the signed reference, and against this table's: the signed one may be the group that lost."""
    both = [(old, new) for new in pair.audit.outcomes if (old := signed_outcomes(pair, new))]
    for old, new in both:
        if new.positive is not None and _side(old) != _side(new):
            raise InputError(
                f"The baseline counted {old.column} of {old.selected}, and this audit counts {new.selected}, "
                "so their figures would not compare. Sign a new audit with the right --positive."
            )
    both = [(old, new) for old, new in both if new.positive is not None]
    # Half of alpha goes to each reference, and this table's might have been any group.
    tests = 2 * sum(len(new.groups) - 1 for _, new in both)
    compared = []
    for old, new in both:
        rates, signed_reference = _rates(pair, old, new)
        references = {new.reference: z_for(alpha / KINDS_OF_TEST, tests * len(new.groups))}
        references[signed_reference] = z_for(alpha / KINDS_OF_TEST, tests)
        for group in rates:
            own = list(_against(new, rates, group, references, tolerance))
            worse = [one for one in own if one.result == "worse"]
            usual = [one for one in own if signed_reference is None or one.reference == signed_reference]
            compared += sorted(worse, key=lambda one: -one.harm)[:1] or usual
    return compared


def _side(outcomes: Outcomes) -> object:
    return (
        outcomes.score.higher_is_favourable
        if outcomes.score
        else {fold(as_text(x)) for x in outcomes.counted}
    )


def signed_outcomes(pair: Pair, new: Outcomes) -> Outcomes | None:
    wanted = (pair.signed_name(new.column), new.protected.casefold())
    return next(
        (old for old in pair.signed.outcomes if (old.column, old.protected.casefold()) == wanted), None
    )


def shares_in(outcomes: Outcomes) -> dict[Value, Share]:
    return {
        own.group: Share(rate.value, own.effective_rows or own.rows)
        for own in outcomes.groups
        if (rate := own.selection_rate)
    }


def reference_in(outcomes: Outcomes) -> Value | None:
    """Where it names none, the one that an audit would choose."""
    shares = shares_in(outcomes)
    if outcomes.reference is not None or not shares:
        return outcomes.reference
    at = best_treated(list(shares.values()))
    return list(shares)[at]


def _rates(pair: Pair, old: Outcomes, new: Outcomes) -> tuple[Rates, Value | None]:
    """Also the signed reference as this table names it, if it has that group."""
    before, chosen = shares_in(old), reference_in(old)
    rates, reference = {}, None
    for label, share in shares_in(new).items():
        group = pair.signed_group(new.protected, label)
        if group and group.group in before:
            rates[label] = (before[group.group], share)
            reference = label if group.group == chosen else reference
    return rates, reference


def _against(
    new: Outcomes, rates: Rates, group: Value, references: dict[Value | None, float], tolerance: float
) -> Iterator[Comparison]:
    for reference, z in references.items():
        if reference is None or reference == group or reference not in rates:
            continue
        before, after = (own.over(base, z) for own, base in zip(rates[group], rates[reference], strict=True))
        if before is None or after is None:
            continue
        higher, lower = (before, after) if before.value >= after.value else (after, before)
        margin = math.hypot(higher.value - higher.interval[0], lower.interval[1] - lower.value)
        harm = min(1, before.value) - min(1, after.value)
        yield Comparison(
            kind="impact ratio",
            result=result_of(harm, higher.value - lower.value > margin, tolerance),
            protected=new.protected,
            group=group,
            columns=(new.column,),
            before=before.value,
            after=after.value,
            margin=margin,
            tolerance=tolerance,
            reference=reference,
        )
