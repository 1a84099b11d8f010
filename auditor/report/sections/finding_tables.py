"""Rules as plain tables, for the terminal."""

from auditor.record.finding import Finding
from auditor.report.blocks import Table
from auditor.report.card import matches
from auditor.report.context import Context
from auditor.report.phrases import short_rule
from auditor.wording import percent


def every_rule(context: Context) -> list[Table]:
    return [_findings(context), _nearest_misses(context), candidates(context)]


def _findings(context: Context) -> Table:
    findings, standard = context.record.findings, context.standard
    rows = [
        [
            *(str(number), f.word or "none", _annotated(f, context)),
            *(standard.strength(f), standard.recall(f), standard.precision(f), percent(f.base_rate)),
        ]
        for number, f in enumerate(findings, 1)
    ]
    notes = []
    if any(effect.drives for finding in findings for effect in finding.effects):
        notes.append("* The outcome differs where the rule matches, even within a group.")
    header = ["#", "Verdict", "Rule", "Strength", "Recall", "Precision", "Base"]
    table = Table("Findings, best first", header, "rllrrrr", rows, notes)
    return table.without("Base" if context.by_strength else "Strength")


def _annotated(finding: Finding, context: Context) -> str:
    text = short_rule(finding)
    if any(effect.drives for effect in finding.effects):
        text += " *"
    if half := finding.held_out:
        whole = "" if context.by_strength else f"{matches(finding, context)}; "
        text += f" ({whole}held out {matches(half, context)})"
    if finding.same_rows_as is not None:
        text += f" (rows as #{finding.same_rows_as + 1})"
    return text


def _nearest_misses(context: Context) -> Table:
    standard = context.standard
    rows = [
        [
            short_rule(miss),
            *(standard.strength(miss), standard.precision(miss), percent(miss.base_rate)),
            ", ".join(standard.shortfalls(miss)),
        ]
        for group in context.record.groups
        if (miss := group.nearest_miss)
    ]
    header = ["Rule", "Strength", "Precision", "Base", "Falls short in"]
    unused = ("Precision", "Base") if context.by_strength else ("Strength",)
    return Table("Nearest misses, for groups without a finding", header, "lrrrl", rows).without(*unused)


def candidates(context: Context) -> Table:
    standard = context.standard
    rows = [
        [
            short_rule(rule),
            ", ".join(rule.found_by),
            *(standard.strength(rule), standard.recall(rule), standard.precision(rule)),
            "another rule stands for its columns"
            if rule.verdict
            else "; ".join(standard.shortfalls(rule).values()),
        ]
        for rule in context.record.candidates
    ]
    header = ["Rule", "Engine", "Strength", "Recall", "Precision", "Why it is no finding"]
    table = Table("Proposed rules, counted on every row", header, "llrrrl", rows)
    return table if context.by_strength else table.without("Strength")
