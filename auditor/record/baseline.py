"""Which findings of an audit an earlier, accepted one lacks."""

from auditor.errors import InputError
from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding, Findings
from auditor.settings import Thresholds

_OWN_IN_FORMAT_1 = ("min_strength", "min_gain", "min_lift")
"""A baseline that was judged by gain brings these with it, so the audit's need not match."""


def new_findings(audit: AuditRecord, baseline: AuditRecord) -> Findings:
    """Confirmed findings for which the baseline has none in that group on the same or fewer columns."""
    require_same_thresholds(Thresholds.among(audit.settings), baseline)
    new = audit.findings.confirmed
    if baseline.judged_by == "gain":
        limits = Thresholds.among(baseline.settings)
        new = new.filter(lambda finding: _would_have_been_confirmed(finding, limits))
    accepted = baseline.findings.confirmed
    return new.filter(lambda finding: not any(_covers(old, finding) for old in accepted))


def require_same_thresholds(limits: Thresholds, baseline: AuditRecord) -> None:
    theirs = Thresholds.among(baseline.settings).stored()
    for name, value in limits.stored().items():
        if value != theirs[name] and not (baseline.judged_by == "gain" and name in _OWN_IN_FORMAT_1):
            raise InputError(
                f"The baseline was made with {Thresholds.flag(name)} {theirs[name]}, and this "
                f"audit has {value}. Use the same thresholds, or make a new baseline."
            )


def _covers(old: Finding, new: Finding) -> bool:
    """To accept a giveaway is not to accept a rule that finds much more of the group."""
    if old.verdict == "giveaway" and new.verdict != "giveaway":
        return False
    return old.head == new.head and set(old.columns) <= set(new.columns)


def _would_have_been_confirmed(finding: Finding, limits: Thresholds) -> bool:
    """By the verdicts of format 1, which asked for gain, and for precision or lift."""
    if limits.paper:
        return True
    if finding.rule.columns != finding.columns:
        return False  # It searched no formulas.
    gain = min(finding.gain, finding.held_out.gain) if finding.held_out else finding.gain
    dense = finding.precision > limits.min_precision or finding.lift > limits.min_lift
    return finding.recall > limits.min_recall and gain > limits.min_gain and dense
