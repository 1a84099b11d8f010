"""The top of a report: what was audited, and the result in one sentence."""

from collections.abc import Sequence
from dataclasses import replace

from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding, columns_of
from auditor.report.blocks import showing
from auditor.report.changes import causes, clause, verdict
from auditor.report.context import Context
from auditor.report.names import group_list, group_name, some
from auditor.report.ratios import is_clearly_below, ratio_text
from auditor.report.sections import training
from auditor.report.view import View, answer
from auditor.wording import counted, series

_DOUBTS, _DOUBTS_BELOW = 2, 4


def scope(context: Context) -> str:
    """What was audited, in one line."""
    if not context.record.columns:
        return "Not read"
    searched = "" if context.is_check else f", {counted(len(context.candidates), 'candidate column')}"
    weighted = f"; weighted by {weight}" if (weight := context.settings.weight) else ""
    return (
        f"{counted(context.record.rows, 'row')}{searched}; protected: {series(context.protected)}{weighted}"
    )


def headline(context: Context) -> str:
    """Where there is a gate, its verdict comes first."""
    gate = context.record.gate
    if gate is None:
        return _result(context)
    said = verdict(gate, context.is_check)
    return said if context.record.command == "monitor" else f"{said} {_result(context)}"


def with_doubts(view: View, record: AuditRecord) -> View:
    """Whatever the command concludes, its headline says what is open, and which option settles it."""
    gate, answers = record.gate, view.answers
    is_cause = gate and gate.doubts and not causes(gate) and not gate.proxies and gate.finished
    doubts = [doubt for doubt in record.doubts if not (gate and is_cause and doubt == gate.doubts[0])]
    named = [clause(doubt) for doubt in doubts[:_DOUBTS]]
    if rest := doubts[_DOUBTS:]:
        named.append(f"{counted(len(rest), 'more thing')} could not be checked")
        lines = [str(doubt) for doubt in rest[:_DOUBTS_BELOW]]
        if len(rest) > _DOUBTS_BELOW:
            lines.append(showing(_DOUBTS_BELOW, len(rest)))
        answers = [answer("columns", "What else was not checked?", lines, warning=True), *answers]
    if record.problems and record.gate is None and (record.complete or record.model):
        named.append("this audit is incomplete")
    if not named:
        return view
    return replace(view, headline=f"{view.headline.removesuffix('.')}; but {series(named)}.", answers=answers)


def _result(context: Context) -> str:
    record = context.record
    if context.is_check:
        return _checked(context)
    if not record.columns:
        return "The table was not read, so nothing is known about it."
    if record.training:
        return training.in_one_sentence(record.training)
    if not context.was_searched:
        return "No column could be searched for rules."
    revealed = _confirmed(context) if record.findings.confirmed else _unconfirmed(context)
    return "; ".join(filter(None, [revealed, _lowest_ratio(context)])) + "."


def _checked(context: Context) -> str:
    findings = context.record.findings
    found, weak = len(findings.confirmed), len(findings.filter(verdict="weak"))
    state = "within the thresholds, with chance untested" if context.thresholds.paper else "confirmed"
    if not findings:
        return "No rule was tested."
    if len(findings) == 1:
        text, which = f"The rule is {'' if found else 'not '}{state}", "it is"
    else:
        text = f"{found:,} of {counted(len(findings), 'rule')} {'is' if found == 1 else 'are'} {state}"
        which = f"{weak:,} {'is' if weak == 1 else 'are'}"
    return f"{text}; {which} weak: real, but under the bar." if weak else f"{text}."


def _confirmed(context: Context) -> str:
    findings = context.record.findings
    found = findings.confirmed
    revealed = _protected_in(found, context)
    if context.thresholds.paper:
        verb = "meets" if len(found) == 1 else "meet"
        return (
            f"{counted(len(found), 'rule')} for {series(revealed)} {verb} the thresholds, but chance was "
            "not tested"
        )
    broad = _protected_in([finding for finding in found if finding.verdict != "giveaway"], context)
    slim = [name for name in revealed if name not in broad]
    what = series([*broad, f"the {series(slim)} of a few people"] if slim else broad)
    text = _reveal(found, context, what)
    if leaks := [leak for leak in context.unexplained_leaks if leak.protected not in broad]:
        return f"{text}, and all columns together reveal {group_list(leaks)}"
    if weak := [
        name for name in _protected_in(findings.filter(verdict="weak"), context) if name not in revealed
    ]:
        return f"{text}, and there are weak rules for {some(weak, 3)}"
    return text


def _unconfirmed(context: Context) -> str:
    record, passed = context.record, context.passed
    names = series(context.protected, "or")
    partial = "" if record.complete else ", in a search that was not complete"
    if leaks := context.unexplained_leaks:
        return (
            f"Taken together, the columns reveal {group_list(leaks)} (AUC up to {leaks[0].auc:.2f}), "
            f"although no rule is {passed}{partial}"
        )
    if weak := record.findings.filter(verdict="weak"):
        what = f"{some(_protected_in(weak, context), 3)} weakly"
        return f"{_reveal(weak, context, what)}, and no rule is {passed}{partial}"
    if not record.complete:
        return f"No rule for {names} was {passed}, but the search was not complete, so one may exist"
    if not any(group.testable for group in record.groups):
        if all(group.left_out or group.share == 1 for group in record.groups):
            return f"Only one group of {names} is large enough, so there is nothing to compare it with"
        return f"Every group of {names} is too small to test, so this audit cannot tell"
    lone = f"No rule in the searched space is {passed} for {names}"
    if record.findings:
        return f"{lone}: {counted(len(record.findings), 'rule')} met the thresholds but could be chance"
    return f"{lone}, which does not clear the table"


def _reveal(found: Sequence[Finding], context: Context, what: str) -> str:
    columns = columns_of(found)
    if len(columns) == 1:
        return f"The column {columns.pop()} reveals {what}"
    return f"{len(columns):,} of {len(context.candidates):,} columns reveal {what}"


def _protected_in(found: Sequence[Finding], context: Context) -> list[str]:
    named = {part.column for finding in found for part in finding.head}
    return [name for name in context.protected if name in named]


def _lowest_ratio(context: Context) -> str:
    """The group that is most clearly behind in the prediction or, without one, in the label."""
    compared = context.leading_outcomes
    low = sorted(
        (group.impact_ratio.interval[1], group.impact_ratio.value, group_name(own.protected, group.group))
        for own in compared
        for group in own.groups
        if group.impact_ratio and is_clearly_below(group)
    )
    if not low:
        return ""
    _, ratio, name = low[0]
    others = f" and {counted(len(low) - 1, 'more group')}" if len(low) > 1 else ""
    who = f"{name} ({ratio_text(ratio)}){others}"
    return f"the impact ratio of {compared[0].column} is under four-fifths for {who}"
