"""The figures that a gate compares, over several audits."""

from collections.abc import Iterator, Sequence
from typing import Any

from auditor.errors import InputError
from auditor.gate.baseline import Pair, is_about, rows_of
from auditor.gate.leakage import without_mirrors
from auditor.gate.outcomes import reference_in, shares_in, signed_outcomes
from auditor.record.audit import AuditRecord, GroupRecord
from auditor.record.monitor import ENOUGH_ROWS, Series, Trend
from auditor.record.outcomes import Outcomes


def trend_of(audits: Sequence[tuple[str, AuditRecord]]) -> Trend:
    """For the groups of the last audit. Each audit comes with the name that it is shown by."""
    last = audits[-1][1]
    pairs = [Pair(last, audit) for _, audit in audits]
    for (name, _), pair in zip(audits, pairs, strict=True):
        if last.groups and not any(pair.signed_group(group.protected, group.group) for group in last.groups):
            raise InputError(f"{name} has none of the groups of {audits[-1][0]}, so they make no trend.")
    series = [
        Series(protected=group.protected, group=group.group, **fields)
        for group in last.groups
        if rows_of(group) >= ENOUGH_ROWS
        for fields in _figures(pairs, group)
        if sum(value is not None for value in fields["values"]) > 1
    ]
    names, rows = zip(*((name, audit.rows) for name, audit in audits), strict=True)
    return Trend(names=names, rows=rows, series=tuple(series))


def _figures(pairs: Sequence[Pair], group: GroupRecord) -> Iterator[dict[str, Any]]:
    last = pairs[-1].audit
    own = [(pair, pair.signed_group(group.protected, group.group)) for pair in pairs]
    yield {"kind": "separation", "values": [old and _separation(pair.signed, old) for pair, old in own]}
    measured = {(leak.protected, leak.group) for leak in without_mirrors(last.leakage or (), last)}
    if (group.protected, group.group) in measured:
        yield {"kind": "leakage", "values": [old and _auc(pair.signed, old) for pair, old in own]}
    for outcomes in last.outcomes:
        if outcomes.protected == group.protected:
            values = [old and _ratio(signed_outcomes(pair, outcomes), old) for pair, old in own]
            if set(values) - {1, None}:
                yield {"kind": "impact ratio", "outcome": outcomes.column, "values": values}


def _separation(audit: AuditRecord, group: GroupRecord) -> float | None:
    real = [f for f in audit.findings if is_about(f, group) and (f.confirmed or f.verdict == "weak")]
    return round(max(finding.separation for finding in real), 4) if real else None


def _auc(audit: AuditRecord, group: GroupRecord) -> float | None:
    leaks = {(leak.protected, leak.group): leak.auc for leak in audit.leakage or ()}
    return leaks.get((group.protected, group.group))


def _ratio(outcomes: Outcomes | None, group: GroupRecord) -> float | None:
    """To that audit's own reference, as it reported it."""
    rates = {label: share.value for label, share in shares_in(outcomes).items()} if outcomes else {}
    reference = reference_in(outcomes) if outcomes and outcomes.positive is not None else None
    if group.group not in rates or reference is None or not rates.get(reference):
        return None
    return round(rates[group.group] / rates[reference], 4)
