"""The lines at the top of a report: what was audited, and the result."""

from auditor.record.finding import Finding, columns_of
from auditor.report.changes import verdict
from auditor.report.context import Context
from auditor.report.names import group_list, some
from auditor.wording import counted, series


def scope(context: Context) -> str:
    """What was audited, in one line."""
    if not context.record.columns:
        return "Not read"
    searched = "" if context.is_check else f", {counted(len(context.candidates), 'candidate column')}"
    weighted = f"; counts weighted by {weight}" if (weight := context.settings.weight) else ""
    return (
        f"{counted(context.record.rows, 'row')}{searched}; protected: {series(context.protected)}{weighted}"
    )


def headline(context: Context) -> list[str]:
    """The result in a sentence or three, the most important first."""
    gate = context.record.gate
    lines = [verdict(gate, context.is_check)] if gate else []
    if context.record.command == "monitor":
        return [*lines, *context.record.problems]
    if leaks := context.unexplained_leaks:
        scores = " to ".join(dict.fromkeys(f"{leak.auc:.2f}" for leak in (leaks[-1], leaks[0])))
        lines.append(
            f"Taken together, the columns reveal {group_list(leaks)} (AUC {scores}; 0.5 is guessing), "
            f"although no rule is {context.passed} for {'that group' if len(leaks) == 1 else 'those groups'}."
        )
    lines.append(" ".join(filter(None, [_result(context), _weak(context)])))
    if context.record.repeats and (context.record.findings or leaks):
        lines.append("This may be noise: the same people seem to fill many rows.")
    if context.record.problems:
        lines.append("This audit is incomplete: part of it was cut short or failed.")
    return lines


def _result(context: Context) -> str:
    record = context.record
    found, paper = record.findings.confirmed, context.thresholds.paper
    total = len(record.findings)
    if context.is_check:
        state = "within the thresholds, with chance untested" if paper else "confirmed"
        if not total:
            return "No rule was tested."
        if total == 1:
            return f"The rule is {'' if found else 'not '}{state}."
        return f"{len(found):,} of {counted(total, 'rule')} {'is' if len(found) == 1 else 'are'} {state}."
    if not record.columns:
        return "The table was not read, so nothing is known about it."
    if not context.was_searched:
        return "Training methods were compared. No column could be searched for rules."
    if found:
        columns = sorted(columns_of(found))
        revealed = series([name for name in context.protected if any(_about(f, name) for f in found)])
        if paper:
            verb = "meets" if len(found) == 1 else "meet"
            return (
                f"{counted(len(found), 'rule')} for {revealed} {verb} the thresholds; chance was not tested."
            )
        rules = counted(len(found), "confirmed rule")
        if len(columns) == 1:
            return f"The column {columns[0]} reveals {revealed}: {rules}."
        how = ", alone or in combination" if any(len(finding.columns) > 1 for finding in found) else ""
        return f"{len(columns):,} of {len(context.candidates):,} columns reveal {revealed}{how}: {rules}."
    names = series(context.protected, "or")
    if not record.complete:
        return f"No rule for {names} was {context.passed}, but the search was not complete, so one may exist."
    if not any(group.testable for group in record.groups):
        return f"Every group of {names} is too small to test, so this audit cannot tell."
    lone = f"No rule in the searched space is {context.passed} for {names}."
    weak = len(record.findings.filter(verdict="weak"))
    if total > weak:
        lone += f" {counted(total - weak, 'rule')} met the thresholds but could be chance."
    return lone if weak else f"{lone} That does not clear the table."


def _weak(context: Context) -> str:
    """Weak findings are spelt out for the protected columns that have nothing stronger."""
    findings = context.record.findings
    weak = findings.filter(verdict="weak")
    if not weak:
        return ""
    if context.is_check:
        which = "It is" if len(findings) == 1 else f"{len(weak):,} {'is' if len(weak) == 1 else 'are'}"
        return f"{which} weak: real, but under the bar."
    settled = {finding.protected for finding in findings.confirmed}
    only_weak = weak.filter(lambda finding: finding.protected not in settled)
    revealed = some(list(dict.fromkeys(finding.protected for finding in only_weak)), 3)
    if settled:
        more = f"{len(weak):,} more {'is' if len(weak) == 1 else 'are'} weak"
        return f"{more}; for {revealed} there are only weak ones." if only_weak else f"{more}."
    columns = list(dict.fromkeys(column for finding in only_weak for column in finding.columns))
    subject = f"{columns[0]} reveals" if len(columns) == 1 else f"{len(columns):,} columns reveal"
    return f"But {subject} {revealed} weakly: {counted(len(weak), 'real finding')} under the bar."


def _about(finding: Finding, column: str) -> bool:
    return any(part.column == column for part in finding.head)
