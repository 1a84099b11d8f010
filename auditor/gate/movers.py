"""Which group moved, where a column reveals more than it did.

A rule for men grows stronger when women's hours fall, and the best cut moves too. So one condition is counted
in both tables, for each group.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

from auditor.gate.baseline import Pair, is_about, sizes
from auditor.gate.figures import bounded
from auditor.gate.margins import Matches
from auditor.gate.proxies import bare, matches_of
from auditor.language.condition import Condition
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.outcomes.shares import Share
from auditor.record.finding import Finding
from auditor.record.monitor import Comparison, Mover
from auditor.table.table import RARE

_CLEARLY = 3
"""Standard errors. It only words a failure that has passed its own test."""
_MOST_EXPLAINED = 20


def with_movers(
    worse: Sequence[Comparison],
    pair: Pair,
    groups: Sequence[Group],
    count: Callable[[Sequence[Rule]], Mapping[Rule, Finding]],
) -> tuple[Comparison, ...]:
    """``groups`` are this table's, and ``count`` counts rules on it."""
    proxies = list(dict.fromkeys((one.protected, one.columns) for one in worse if one.finding))
    known = {
        (protected, columns): dict(
            _signed_rates(pair, [g for g in groups if g.protected == protected], columns)
        )
        for protected, columns in proxies[:_MOST_EXPLAINED]
    }
    counted = count([rule for rates in known.values() for rule in rates]) if known else {}
    movers = {
        proxy: _clearest(pair, [(then, counted[rule]) for rule, then in rates.items() if rule in counted])
        for proxy, rates in known.items()
    }
    return tuple(
        one.model_copy(update={"mover": movers.get((one.protected, one.columns))}) if one.finding else one
        for one in worse
    )


def _signed_rates(
    pair: Pair, groups: Sequence[Group], columns: Sequence[str]
) -> Iterator[tuple[Rule, Matches]]:
    """Every rule on these columns whose rates the baseline holds."""
    names = set(map(pair.signed_name, columns))
    for group in groups:
        if (signed := pair.signed_group(group.protected, group.label)) is None:
            continue
        members, others = sizes(pair.signed, signed)
        for name in sorted(names & signed.ceilings.keys()):
            is_text = pair.signed_columns[name].reading.kind == "text"
            for value, recall, false_rate in signed.ceilings[name].landmarks:
                rule = Rule((Condition(name, "=" if is_text else ">", value),), group)
                yield rule, Matches(Share(recall, members), Share(false_rate, others))
        for finding in pair.signed.findings:
            if is_about(finding, signed) and names >= set(finding.columns):
                rates = matches_of(pair.signed, finding)
                yield Rule(finding.conditions, group), rates
                if len(groups) == 2:
                    other = groups[group == groups[0]]
                    yield Rule(finding.conditions, other), Matches(rates.false_rate, rates.recall)


def _clearest(pair: Pair, counts: Sequence[tuple[Matches, Finding]]) -> Mover | None:
    """The rule whose gap widened most clearly, among those whose own group moved more than the rest."""
    ranked = []
    for then, finding in counts:
        now = matches_of(pair.audit, finding)
        moves = now.recall.minus(then.recall, 1), now.false_rate.minus(then.false_rate, 1)
        error = math.hypot(*(move.interval[1] - move.interval[0] for move in moves)) / 2
        z = abs(moves[0].value - moves[1].value) / error
        gaps = [abs(rates.recall.value - rates.false_rate.value) for rates in (then, now)]
        if z > _CLEARLY and gaps[1] > gaps[0]:
            is_shown = not 0 < finding.tp < RARE
            ranked.append(((abs(moves[0].value) > abs(moves[1].value), is_shown, z), then, finding))
    if not ranked:
        return None
    _, then, finding = max(ranked, key=lambda entry: entry[0])
    shares = {"before": then.recall, "others_before": then.false_rate}
    return Mover(
        finding=bare(finding),
        before=then.recall.value,
        others_before=then.false_rate.value,
        bounds={name: bounded(share).value for name, share in shares.items() if bounded(share) != share},
    )
