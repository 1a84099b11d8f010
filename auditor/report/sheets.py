"""The tables that the terminal and the page both show, as text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from auditor.language.literal import as_text
from auditor.record.audit import AuditRecord, Figures
from auditor.record.finding import Finding
from auditor.record.remedy import Outcomes, Rate
from auditor.report.facts import key, passed
from auditor.report.words import SEE_JSON, limit, matches, points, rate, short_rule, shortfalls, some
from auditor.settings import Thresholds
from auditor.wording import amount, counted, percent


@dataclass(frozen=True)
class Sheet:
    """``align`` has a letter for each column: l for text, r for figures."""

    title: str
    header: Sequence[str]
    align: str
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def first(self, most: int, see: str = SEE_JSON) -> Self:
        """At most ``most`` rows, with a note that says where the others are."""
        if len(self.rows) <= most:
            return self
        cut = f"Showing {most:,} of {len(self.rows):,}. {see}"
        return replace(self, rows=self.rows[:most], notes=(cut, *self.notes))

    def without(self, *names: str) -> Self:
        kept = [at for at, name in enumerate(self.header) if name not in names]
        return replace(
            self,
            header=[self.header[at] for at in kept],
            align="".join(self.align[at] for at in kept),
            rows=[[row[at] for at in kept] for row in self.rows],
        )

    def filled(self) -> Self:
        """Without the columns that are empty in every row."""
        return self.without(*(h for at, h in enumerate(self.header) if not any(r[at] for r in self.rows)))


def findings(record: AuditRecord) -> Sheet:
    rows = [
        [str(n), f.verdict or "none", _annotated(f), *map(percent, (f.recall, f.precision, f.base_rate))]
        for n, f in enumerate(record.findings, 1)
    ]
    notes = []
    if any(effect.drives for finding in record.findings for effect in finding.effects):
        notes.append("* The outcome differs where the rule matches, even within a group.")
    header = ["#", "Verdict", "Rule", "Recall", "Precision", "Base"]
    return Sheet("Findings, best first", header, "rllrrr", rows, notes)


def _annotated(finding: Finding) -> str:
    text = short_rule(finding) + " *" * any(effect.drives for effect in finding.effects)
    if half := finding.held_out:
        text += f" ({matches(finding)}; held out {matches(half)})"
    if finding.same_rows_as is not None:
        text += f" (rows as #{finding.same_rows_as + 1})"
    return text


def nearest_misses(record: AuditRecord, limits: Thresholds) -> Sheet:
    rows = [
        [
            short_rule(miss),
            *map(percent, (miss.precision, miss.base_rate)),
            ", ".join(shortfalls(miss, limits)),
        ]
        for group in record.groups
        if (miss := group.nearest_miss)
    ]
    header = ["Rule", "Precision", "Base", "Falls short in"]
    return Sheet("Nearest misses, for groups without a finding", header, "lrrl", rows)


def candidates(record: AuditRecord, limits: Thresholds) -> Sheet:
    rows = [
        [
            short_rule(rule),
            ", ".join(rule.found_by),
            *map(percent, (rule.recall, rule.precision)),
            "another rule stands for its columns"
            if rule.verdict
            else "; ".join(shortfalls(rule, limits).values()),
        ]
        for rule in record.candidates
    ]
    header = ["Rule", "Engine", "Recall", "Precision", "Why it is no finding"]
    return Sheet("Proposed rules, counted on every row", header, "llrrl", rows)


def leakage(record: AuditRecord) -> Sheet:
    leaks = sorted(record.leakage or (), key=lambda leak: -leak.auc)
    rows = [
        [
            key(leak),
            f"{leak.auc:.2f}",
            f"{leak.interval[0]:.2f} to {leak.interval[1]:.2f}",
            "" if leak.auc_after is None else f"{leak.auc_after:.2f}",
            ", ".join(f"{own.column} ({own.auc:.2f}; {own.share:.0%})" for own in leak.columns[:3]),
        ]
        for leak in leaks
    ]
    notes = []
    if leaks and (sample := max(leak.rows for leak in leaks)) < record.rows:
        notes.append(f"Measured on a seeded sample of at most {counted(sample, 'row')}.")
    measured = set(map(key, leaks))
    if unmeasured := [key(group) for group in record.groups if key(group) not in measured]:
        notes.append(f"Not measured: {some(unmeasured, 5)}.")
    header = ["Group", "AUC", "95% interval", "After the drop", STRONGEST]
    return Sheet("Leakage by group", header, "lrrrl", rows, notes).filled()


STRONGEST = "Strongest columns (AUC alone; share)"


def drop_order(record: AuditRecord) -> Sheet:
    remedy = record.remedy
    rows = [
        [f"{n}. {step.column}", f"{step.findings_left:,}", "" if step.auc is None else f"{step.auc:.2f}"]
        for n, step in enumerate(remedy.order if remedy else (), 1)
    ]
    header = ["After dropping", "Findings left", f"AUC for {remedy and remedy.order_group}"]
    return Sheet("The order in which dropping helps most", header, "lrr", rows).filled()


def outcomes(table: Outcomes) -> Sheet:
    def maybe(value: Rate | None) -> str:
        return rate(value) if errors else ""

    errors = any(group.true_positive_rate or group.false_positive_rate for group in table.groups)
    rows = [
        [
            as_text(group.group),
            amount(group.rows),
            rate(group.selection_rate),
            _ratio(group.impact_ratio),
            maybe(group.true_positive_rate),
            maybe(group.false_positive_rate),
        ]
        for group in table.groups
    ]
    gaps = {
        "selection rate": table.selection_gap,
        "true positive rate": table.true_positive_gap,
        "false positive rate": table.false_positive_gap,
    }
    notes = [
        f"Largest gap in {name}, in points: {_estimate(gap, points)}." for name, gap in gaps.items() if gap
    ]
    header = ["Group", "Rows", "Selection rate", "Impact ratio", "True positive rate", "False positive rate"]
    title = f"{table.column} is {as_text(table.positive)}, by {table.protected}"
    return Sheet(title, header, "lrrrrr", rows, notes).filled()


def _ratio(value: Rate | None) -> str:
    if value is None:
        return "n/a"
    return "1 (highest)" if value.interval == (1, 1) else _estimate(value, "{:.2f}".format)


def _estimate(value: Rate, shown: Callable[[float], str]) -> str:
    return f"{shown(value.value)} ({shown(value.interval[0])} to {shown(value.interval[1])})"


def level(limits: Figures) -> str:
    """Three thresholds as 15/85/10."""
    return "/".join(limit(x)[:-1] for x in (limits.recall, limits.precision, limits.coverage))


def sweep(record: AuditRecord) -> Sheet:
    def figures(of: Figures | None) -> str:
        return "n/a" if of is None else "/".join(map(percent, (of.recall, of.precision, of.coverage)))

    rows = [
        [level(step.thresholds), name, f"{result.findings:,}", figures(result.mean), figures(result.best)]
        for step in record.sweep
        for name, result in (("thresholds alone", step.paper), ("with tests", step.tested))
    ]
    note = "Figures are recall/precision/coverage. The tests are gain, lift and the corrected p-value."
    header = ["Thresholds", "Judged by", "Findings", "Mean", "Best"]
    return Sheet("Findings at other thresholds", header, "llrrr", rows, [note])


def engine_runs(record: AuditRecord) -> Sheet:
    runs = record.engine_runs
    rows = [
        [
            f"{run.engine} ({run.encoding})",
            run.protected,
            *(f"{count:,}" for count in (run.run, run.sampled, run.merged, run.dropped, run.proposed)),
            "yes" if run.finished else "no",
        ]
        for run in runs
    ]
    notes = ["The vote merges rows that are equal in every candidate column, and drops them on a tie."]
    notes += _distinct(f"{run.engine} on {run.protected}: {run.problem}" for run in runs if run.problem)
    if clauses := sum(len(run.inexpressible) for run in runs):
        notes.append(f"{counted(clauses, 'learned clause')} could not be stated as a rule. {SEE_JSON}")
    header = ["Engine", "Protected", "Run", "Sampled", "Merged", "Dropped", "Rules", "Done"]
    return Sheet("Runs of the logic engines", header, "llrrrrrl", rows, notes)


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def groups(record: AuditRecord) -> Sheet:
    confirmed = [key(finding) for finding in record.findings.confirmed]
    rows = [
        [
            key(group),
            f"{group.rows:,}",
            percent(group.share),
            f"{confirmed.count(key(group)):,}" if group.testable else "too small to test",
        ]
        for group in record.groups
    ]
    notes = [
        f"Left out for {name}, which they lack: {counted(n, 'row')}."
        for name, n in record.left_out.items()
        if n
    ]
    return Sheet(
        "Groups",
        ["Group", "Rows", "Base rate", f"{passed(record).capitalize()} findings"],
        "lrrr",
        rows,
        notes,
    )


def columns(record: AuditRecord) -> Sheet:
    rows = [
        [
            info.name,
            column.role + (f": {info.set_aside}" if info.set_aside else ""),
            info.read_as + (f", derived from {some(info.derived_from, 8)}" if info.derived_from else ""),
            "many" if info.distinct is None else f"{info.distinct:,}",
            f"{info.missing:,}",
        ]
        for column in record.columns
        for info in [column.reading]
    ]
    return Sheet(
        "How each column was read", ["Column", "Role", "Read as", "Values", "Missing"], "lllrr", rows
    )
