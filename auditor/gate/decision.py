"""The one gate: what an audit is held to, and all that keeps it from passing, in reading order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from auditor.gate import coverage
from auditor.gate.baseline import Pair, comparable
from auditor.gate.chances import like_with_like, lost_estimates
from auditor.gate.figures import compare_figures, compare_missing, signed_outcomes
from auditor.gate.justify import Justifier
from auditor.gate.leakage import compare_leakage
from auditor.gate.limits import beyond_limits
from auditor.gate.margins import KINDS_OF_TEST
from auditor.gate.proxies import Proxies
from auditor.record.audit import AuditRecord
from auditor.record.decisions import Decisions
from auditor.record.finding import Finding
from auditor.record.monitor import LEADING, Baseline, Comparison, Gate, GroupFigure, Uncompared
from auditor.record.outcomes import Outcomes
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
    held: Sequence[Outcomes] = ()
    """A score's outcomes at the signed share or cutoff, whichever the audit has not."""
    ungrouped: str | None = None
    """A protected column that is empty, so that there is no audit."""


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
        decisions = justifier.applied()
        given = given.model_copy(update={"decisions": decisions})
        settings = replace(settings, dropped=(*settings.dropped, *decisions.dropped))
    audit = comparable(given)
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
    pair = Pair(audit, comparable(signed)) if signed else None
    if pair and audit.groups:
        if is_compared:
            gate = gate.model_copy(update=_compared(pair, settings, remeasured))
        else:
            gate = gate.model_copy(update=coverage.untested(pair, settings.dropped))
    breaches, unlimited = beyond_limits(audit, settings)
    if name := remeasured and remeasured.ungrouped:
        text = f"No row has {name} any more, so nothing can be compared."
        unlimited = [Uncompared(text=text, fails=True, columns=(name,))]
    failing = audit.findings.confirmed if terms.fail_on_proxy and not is_compared else ()
    changes = {
        "proxies": len(failing),
        "breaches": breaches,
        "doubts": tuple(_open_doubts(audit, terms, pair, remeasured is not None)),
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
        alike, held = like_with_like(pair, remeasured.held)
        compared = [
            *_one_for_each_proxy([*(proxies.recounted(old, new) for old, new in remeasured.rules), *found]),
            *compare_figures(alike, held, alpha / KINDS_OF_TEST, settings.impact_tolerance),
            *compare_leakage(pair, remeasured.leaks, alpha, settings.leakage_tolerance),
        ]
        fields["could_miss_proxy"], too_small = coverage.sight(pair, proxies)
        fields["groups"] = tuple(coverage.group_changes(pair))
        fields["uncompared"] = (
            *coverage.lost_rows(pair, settings.dropped),
            *coverage.lost_columns(pair, remeasured.unfit, settings.dropped),
            *lost_estimates(alike),
            *too_small,
            *coverage.lacking(pair),
            *coverage.small_groups(pair, alpha / KINDS_OF_TEST),
        )
    return fields | {
        "worse": _worst_first([one for one in compared if one.result == "worse"]),
        "better": tuple(
            sorted((one for one in compared if one.result == "better"), key=lambda one: one.harm)
        ),
        "same": tuple(sorted((one for one in compared if one.result == "same"), key=lambda one: -one.harm)),
    }


def _open_doubts(audit: AuditRecord, terms: Terms, pair: Pair | None, compares_all: bool) -> Iterator[Doubt]:
    """Those that touch what is gated. Against a baseline, not those that were signed with it."""
    settings = terms.settings
    # A limit is on the prediction, its controls and its segments, and then not on the label.
    beside = audit.settings.get("prediction") and audit.settings.get("label")
    for doubt in audit.doubts:
        is_limited = doubt.puts_in_doubt("proxies") or not (beside and find(beside, [doubt.column or ""]))
        for_a_limit = (settings.max_leakage is not None and doubt.puts_in_doubt("leakage")) or (
            settings.min_impact_ratio is not None and doubt.puts_in_doubt("outcomes") and is_limited
        )
        is_gated = compares_all or for_a_limit or (terms.fail_on_proxy and doubt.puts_in_doubt("proxies"))
        # A baseline with estimates lets later estimates be compared. It does not let them meet a limit.
        is_never_signed = doubt.kind == "chances" and (for_a_limit or terms.fail_on_proxy)
        if not is_gated:
            continue
        if pair is None or is_never_signed:
            yield doubt
        elif _is_about_missing_cells(doubt, pair):
            # Their shares are tested. Where all is compared, that test is among the comparisons.
            alpha = Thresholds.among(audit.settings).alpha / KINDS_OF_TEST
            shares = [] if compares_all else compare_missing(pair, alpha, settings.impact_tolerance)
            if any(one.result == "worse" and doubt.column in one.columns for one in shares):
                yield doubt
        elif not coverage.was_signed(doubt, pair.signed):
            yield doubt


def _is_about_missing_cells(doubt: Doubt, pair: Pair) -> bool:
    if doubt.kind == "rows" and not doubt.asks:
        return any(group.protected == doubt.column for group in pair.audit.groups)
    both = ((old, new) for new in pair.audit.outcomes if (old := signed_outcomes(pair, new)))
    tested = [name for old, new in both for name in (new.column, *old.controls)]
    return doubt.kind == "outcome" and not doubt.asks and doubt.column in tested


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
    """Causes before what follows from them, and then the largest harm first.

    Missing cells and new groups distort every figure. A gap in outcomes moves the error rates, and a rule
    names the cause of leakage. A signed proxy that grew leads the new ones on its columns, which are mostly
    its mirror in other groups.
    """
    explained, kinds = {one.protected for one in worse if one.finding}, get_args(GroupFigure)

    def tier(one: Comparison) -> int:
        if one.kind == "missing":
            return -1
        if one.is_new:
            return 0
        if one.kind == "leakage":
            return 1 if one.protected not in explained else 4
        return 1 if one.finding or one.kind in LEADING else 3 if one.kind == "calibration" else 2

    def place(one: Comparison) -> tuple[int, float, int, float]:
        harm = max(other.harm for other in worse if (tier(other), other.subject) == (tier(one), one.subject))
        kind = kinds.index(one.kind) if one.kind in kinds else one.kind == "new proxy"
        return tier(one), -harm, 4 * kind + 2 * (one.segment is not None) + bool(one.held), -one.harm

    return tuple(sorted(worse, key=place))
