"""The vocabulary that all outputs share."""

import re
from collections.abc import Sequence

from auditor.language.literal import as_text, quote
from auditor.record.audit import AuditRecord
from auditor.record.finding import Effect, Finding, HeldOut
from auditor.record.remedy import Rate
from auditor.settings import Thresholds
from auditor.table.column import Value
from auditor.wording import amount, percent, series

_LISTED = 4
SEE_JSON = "The JSON (--json FILE) has them all."
SEE_CSV = "The CSV (--csv FILE) has them all."

# Control characters, line separators, lone surrogates and the marks that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    """``text`` on one line, with control characters and terminal escapes spelt out, as in ``\\x1b``."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def group_name(protected: str, group: Value) -> str:
    return f"{protected} = {as_text(group)}"


def some(items: Sequence[str], most: int) -> str:
    """a, b and 3 more."""
    return series(items if len(items) <= most + 1 else [*items[:most], f"{len(items) - most:,} more"])


def estimate(share: float, interval: tuple[float, float]) -> str:
    """A share with its interval, in enough digits that a narrow interval does not read as none."""
    narrow = interval[1] - interval[0] < 0.05
    value, low, high = (f"{x:.1%}" if narrow and 0.01 < x < 0.99 else percent(x) for x in (share, *interval))
    return f"{value} ({low} to {high})"


def signed_percent(share: float) -> str:
    """A share that can be negative, as gain is."""
    return percent(share) if share >= 0 else "-" + f"{-share:.0%}"


def points(difference: float) -> str:
    """A difference of two shares, in percentage points."""
    return f"{round(difference * 100, 1) + 0:.1f}"


def rate(value: Rate | None) -> str:
    return "n/a" if value is None else estimate(value.value, value.interval)


def p_value(finding: Finding, limits: Thresholds) -> str:
    if limits.paper:
        return "not tested"
    return "below 0.0001" if finding.p_value < 1e-4 else f"{finding.p_value:.2g}"


def thresholds(record: AuditRecord) -> Thresholds:
    return Thresholds.among(record.settings)


def limit(share: float) -> str:
    """A threshold exactly as it was set."""
    return f"{share * 100:g}%"


def shortfalls(finding: Finding, limits: Thresholds) -> dict[str, str]:
    """The thresholds that a rule misses, by name, each with the figure that misses it."""
    shares = [
        ("recall", finding.recall, limits.min_recall),
        ("precision", finding.precision, limits.min_precision),
        ("coverage", finding.coverage, limits.min_coverage),
    ]
    if not limits.paper:
        shares.append(("gain", finding.gain, limits.min_gain))
        if (half := finding.held_out) and half.tp + half.fp:
            shares.append(("held-out gain", half.gain, limits.min_gain))
    missed = {name: f"{name} {x:.1%} is not above {limit(bar)}" for name, x, bar in shares if x <= bar}
    if limits.paper:
        return missed
    if finding.precision <= limits.min_precision and finding.lift <= limits.min_lift:
        missed["lift"] = f"lift {finding.lift:.2f} is not above {limits.min_lift:g}"
    if finding.p_value >= limits.alpha:
        missed["p-value"] = f"the corrected p-value {finding.p_value:.2g} is not below {limits.alpha:g}"
    return missed


def matches(counts: Finding | HeldOut) -> str:
    """How many of a rule's rows are in the group."""
    return f"{amount(counts.tp)} of {amount(counts.tp + counts.fp)}"


def held_out(finding: Finding) -> str:
    """What a rule did on the rows that played no part in choosing it; empty if there were none."""
    if (half := finding.held_out) is None:
        return ""
    if not half.tp + half.fp:
        return "It matches no held-out row, so it could not be tested."
    return (
        f"On held-out rows, which played no part in choosing it, the rule is right for {matches(half)} "
        f"({percent(half.precision)}); its p-value comes from those."
    )


def effect(of: Effect, record: AuditRecord) -> str:
    positive = next((as_text(by.positive) for by in record.outcomes if by.column == of.column), "positive")
    rates = (
        f"The outcome {of.column} is {positive} for {percent(of.rate_fired)} of the rows that match and "
        f"{percent(of.rate_elsewhere)} of the others."
    )
    if of.difference is None or of.interval is None:
        return f"{rates} No group has rows on both sides, so the rule cannot be told apart from the group."
    low, high = map(points, of.interval)
    reading = "the rule is linked to the outcome" if of.drives else "no clear effect of 5 points or more"
    difference = f"{points(of.difference)} points ({low} to {high})"
    return f"{rates} Between rows of the same group the difference is {difference}: {reading}."


def short_rule(finding: Finding) -> str:
    """The rule's text, with a long set of values given by its size."""
    body = [
        f"{quote(c.column)} in {{{len(c.values):,} values}}" if len(c.values) > _LISTED else str(c)
        for c in finding.conditions
    ]
    return f"{' and '.join(body)} -> {finding.rule.head}"
