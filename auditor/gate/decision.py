"""The one gate: what an audit is held to, and all that keeps it from passing, in reading order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from auditor.gate import coverage
from auditor.gate.baseline import Pair
from auditor.gate.justify import Justifier
from auditor.gate.leakage import compare_leakage
from auditor.gate.limits import beyond_limits
from auditor.gate.outcomes import compare_outcomes
from auditor.gate.proxies import Proxies
from auditor.record.audit import AuditRecord
from auditor.record.decisions import Decisions
from auditor.record.finding import Finding
from auditor.record.monitor import Baseline, Comparison, Gate, Uncompared
from auditor.record.remedy import Leak
from auditor.settings import Thresholds
from auditor.settings.gate import GateSettings
from auditor.table.table import Doubt, find


@dataclass(frozen=True)
class Remeasured:
    """What the comparison takes from the table itself, besides its audit."""

    rules: Sequence[tuple[Finding, Finding]] = ()
    """Each signed finding, and its count on this table."""
    unfit: Mapping[str, str] = field(default_factory=dict)
    """For a column whose signed rules cannot be counted, what has become of it."""
    leaks: Sequence[Leak] = ()


@dataclass(frozen=True)
class Terms:
    """What an audit is held to. With ``signed``, only what is new or worse since then fails."""

    settings: GateSettings = field(default_factory=GateSettings)
    fail_on_proxy: bool = False
    signed: AuditRecord | None = None
    signed_sha256: str | None = None
    decisions: Decisions | None = None


def gated(audit: AuditRecord, terms: Terms, remeasured: Remeasured | None = None) -> AuditRecord:
    """The audit with its gate, if it is held to anything. ``monitor`` has ``remeasured`` the signed audit."""
    settings, signed, given = terms.settings, terms.signed, audit
    justifier = terms.decisions and Justifier(terms.decisions, given, signed, settings.proxy_tolerance)
    if justifier:
        given = given.model_copy(update={"decisions": (decisions := justifier.applied())})
        settings = replace(settings, dropped=(*settings.dropped, *decisions.dropped))
    audit = given.model_copy(update={"outcomes": given.counted_outcomes})
    baseline = None
    if signed:
        baseline = Baseline(**dict(signed.source), rows=signed.rows, audit_sha256=terms.signed_sha256)
    gate = Gate(
        baseline=baseline,
        finished=bool(audit.groups) and not audit.problems,
        fail_on_proxy=terms.fail_on_proxy,
        max_leakage=settings.max_leakage,
        min_impact_ratio=settings.min_impact_ratio,
    )
    is_compared = signed is not None and audit.command != "check"
    if signed and audit.groups:
        pair = Pair(audit, signed)
        if is_compared:
            gate = gate.model_copy(update=_compared(pair, settings, remeasured))
        else:
            gate = gate.model_copy(update=coverage.untested(pair, settings.dropped))
    breaches, unlimited = beyond_limits(audit, settings)
    failing = audit.findings.confirmed if terms.fail_on_proxy and not is_compared else ()
    changes = {
        "proxies": len(failing),
        "breaches": breaches,
        "doubts": tuple(_open_doubts(audit, terms, remeasured is not None)),
        "uncompared": tuple(sorted([*gate.uncompared, *unlimited], key=lambda one: not one.fails)),
    }
    gate = gate.model_copy(update=changes)
    if justifier:
        gate = justifier.on_gate(gate, decisions, is_compared)
    is_asked = is_compared or terms.fail_on_proxy or gate.max_leakage or gate.min_impact_ratio is not None
    # Unasked, a check still says that saved rules could not be tested.
    is_blind = signed is not None and gate.finished and not gate.passed
    return given.model_copy(update={"gate": gate}) if is_asked or is_blind else given


def _compared(pair: Pair, settings: GateSettings, remeasured: Remeasured | None) -> dict[str, Any]:
    """The gate's fields for a baseline. Without ``remeasured`` figures, only a new proxy can be worse."""
    audit, alpha = pair.audit, Thresholds.among(pair.audit.settings).alpha
    proxies = Proxies(pair, alpha, settings.proxy_tolerance)
    found = list(filter(None, map(proxies.found, audit.findings.confirmed)))
    fields: dict[str, Any] = {
        "alpha": alpha,
        "columns_came": coverage.only_in(audit, pair.signed),
        "columns_went": coverage.only_in(pair.signed, audit),
    }
    if remeasured is None:
        compared = [one for one in found if one.kind == "new proxy"]
        if stronger := sum(one.result == "worse" for one in found if one.kind == "signed proxy"):
            text = f"Signed findings that grew stronger, on which only 'auditor monitor' fails: {stronger:,}."
            fields["uncompared"] = (Uncompared(text=text, fails=False),)
    else:
        compared = [
            *_one_for_each_proxy([*(proxies.recounted(old, new) for old, new in remeasured.rules), *found]),
            *compare_outcomes(pair, alpha, settings.impact_tolerance),
            *compare_leakage(pair, remeasured.leaks, alpha, settings.leakage_tolerance),
        ]
        fields["groups"] = tuple(coverage.group_changes(pair))
        fields["uncompared"] = (
            *coverage.lost_columns(pair, remeasured.unfit, settings.dropped),
            *coverage.lost_rows(pair, settings.dropped),
            *coverage.too_small(pair),
            *coverage.lacking(pair),
        )
    return fields | {
        "worse": _worst_first([one for one in compared if one.result == "worse"]),
        "better": tuple(
            sorted((one for one in compared if one.result == "better"), key=lambda one: one.harm)
        ),
        "same": tuple(sorted((one for one in compared if one.result == "same"), key=lambda one: -one.harm)),
    }


def _open_doubts(audit: AuditRecord, terms: Terms, compares_all: bool) -> Iterator[Doubt]:
    """Those that touch what is gated. Against a baseline, not those that were signed with it."""
    settings, signed = terms.settings, terms.signed
    leading = audit.settings.get("prediction") or audit.settings.get("label") or ""
    for doubt in audit.doubts:
        # A limit is on the prediction alone, where there is one.
        is_limited = doubt.puts_in_doubt("proxies") or find(leading, [doubt.column or ""])
        for_a_limit = (settings.max_leakage is not None and doubt.puts_in_doubt("leakage")) or (
            settings.min_impact_ratio is not None and doubt.puts_in_doubt("outcomes") and is_limited
        )
        is_gated = compares_all or for_a_limit or (terms.fail_on_proxy and doubt.puts_in_doubt("proxies"))
        if is_gated and not (signed and coverage.was_signed(doubt, signed)):
            yield doubt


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
