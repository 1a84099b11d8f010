"""All comparisons of an audit with a signed one, in the order in which they should be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from auditor.monitoring import coverage
from auditor.monitoring.groups import Pair
from auditor.monitoring.inherit import require_same_thresholds
from auditor.monitoring.leakage import compare_leakage
from auditor.monitoring.outcomes import compare_outcomes
from auditor.monitoring.proxies import Proxies
from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding, Findings
from auditor.record.monitor import Comparison, Gate
from auditor.record.remedy import Leak
from auditor.settings import Thresholds
from auditor.settings.gate import GateSettings, Tolerances


@dataclass(frozen=True)
class Remeasured:
    """What the comparison takes from the table itself, besides its audit."""

    rules: Sequence[tuple[Finding, Finding]] = ()
    """Each signed finding, and its count on this table."""
    unfit: Mapping[str, str] = field(default_factory=dict)
    """For a column whose signed rules cannot be counted, what has become of it."""
    leaks: Sequence[Leak] = ()


def compare(
    audit: AuditRecord, signed: AuditRecord, remeasured: Remeasured, settings: GateSettings, alpha: float
) -> Gate:
    baseline = coverage.baseline_of(signed)
    if not audit.groups:
        return Gate(baseline=baseline, alpha=alpha, finished=False)
    pair = Pair(audit, signed)
    proxies = Proxies(pair, alpha, settings.proxy_tolerance)
    rules = [proxies.recounted(old, new) for old, new in remeasured.rules]
    rules += filter(None, map(proxies.found, audit.findings.confirmed))
    compared = [
        *_one_for_each_proxy(rules),
        *compare_outcomes(pair, alpha, settings.impact_tolerance),
        *compare_leakage(pair, remeasured.leaks, alpha, settings.leakage_tolerance),
    ]
    return Gate(
        baseline=baseline,
        alpha=alpha,
        finished=not audit.problems,
        uncompared=(
            *coverage.lost_columns(pair, remeasured.unfit, settings.dropped),
            *coverage.lost_rows(pair, settings.dropped),
            *coverage.too_small(pair),
            *coverage.lacking(pair),
        ),
        worse=_worst_first([one for one in compared if one.result == "worse"]),
        better=tuple(sorted((one for one in compared if one.result == "better"), key=lambda one: one.harm)),
        same=tuple(sorted((one for one in compared if one.result == "same"), key=lambda one: -one.harm)),
        columns_came=coverage.only_in(audit, signed),
        columns_went=coverage.only_in(signed, audit),
        groups=tuple(coverage.group_changes(pair)),
    )


def worse_findings(audit: AuditRecord, signed: AuditRecord, kind: str) -> Findings:
    """The confirmed findings that are a ``new proxy``, or a ``signed proxy`` that is clearly stronger."""
    limits = Thresholds.among(audit.settings)
    require_same_thresholds(limits, signed)
    proxies = Proxies(Pair(audit, signed), limits.alpha, Tolerances().proxy_tolerance)
    findings = audit.findings.confirmed
    if signed.judged_by == "gain":
        # A table that passed this gate under format 1 must still pass it, new columns and all.
        findings = findings.filter(proxies.would_fail_format_1)
    compared = ((finding, proxies.found(finding)) for finding in findings)
    return Findings(finding for finding, one in compared if one and (one.kind, one.result) == (kind, "worse"))


def _one_for_each_proxy(rules: Sequence[Comparison]) -> list[Comparison]:
    """A signed rule and this table's on its columns are one proxy. The recount, which is first, is exact."""
    chosen: dict[object, Comparison] = {}
    for one in rules:
        assert one.finding is not None
        rule = one.signed if one.signed and one.kind == "signed proxy" else one.finding
        key = (one.finding.head, one.columns, rule.verdict == "giveaway")
        first = chosen.setdefault(key, one)
        if one.result == "worse" and (first.result != "worse" or one.after > first.after + first.tolerance):
            chosen[key] = one
    return list(chosen.values())


def _worst_first(worse: Sequence[Comparison]) -> tuple[Comparison, ...]:
    """Leakage comes last where a rule for its protected column is worse too: the rule names the cause.

    A signed proxy that grew leads the new ones on its columns, which are mostly its mirror in other groups.
    """
    explained = {one.protected for one in worse if one.finding}

    def place(one: Comparison) -> tuple[bool, float, bool, float]:
        alike = [
            own
            for own in worse
            if own.finding and (own.protected, own.columns) == (one.protected, one.columns)
        ]
        harm = max(own.harm for own in alike) if one.finding else one.harm
        return one.kind == "leakage" and one.protected in explained, -harm, one.kind == "new proxy", -one.harm

    return tuple(sorted(worse, key=place))
