"""The findings at a glance: which columns reveal which groups, and how strongly."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from auditor.record.audit import GroupRecord
from auditor.record.finding import Finding
from auditor.report.blocks import Line, ViewBlock, bold, paragraph
from auditor.report.context import Context
from auditor.report.entries import Entry, by_turns, entries
from auditor.report.groups import group_table
from auditor.report.names import group_list, group_of
from auditor.report.sections.leakage import clear_of_chance
from auditor.report.view import Section, answer
from auditor.wording import series, some

_COLUMNS_DRAWN, _GROUPS_DRAWN = 16, 10
_GROUPS, _SUBJECTS, _TELLING = 5, 8, 3
_VERDICTS = ("proxy", "giveaway", "weak")


@dataclass(frozen=True)
class Matrix(ViewBlock):
    """Columns by groups. A cell is the finding by which the column reveals the group, if there is one."""

    kind = "matrix"
    groups: Sequence[str]
    rows: dict[str, list[Finding | None]]
    legend: dict[str, str]
    caption: str


def section(context: Context) -> Section | None:
    if not context.was_searched:
        return None
    # The groups take turns, so that each has its columns drawn.
    findings = [finding for finding in by_turns(context.record) if finding.verdict != "unconfirmed"]
    answers = [
        answer("overview", "Which columns reveal which groups?", _columns_by_group(context)),
        answer("overview", "How strongly?", _strongest(context)),
    ]
    blocks = [_matrix(context, findings)] if findings else []
    return Section("overview", "Which columns reveal which groups", blocks, answers, [], "Overview")


def _matrix(context: Context, findings: Sequence[Finding]) -> Matrix:
    cells: dict[tuple[str, str], Finding] = {}
    revealed: dict[int, list[str]] = {}
    for group, its_findings in context.findings_by_group.items():
        for finding in its_findings:
            revealed.setdefault(id(finding), []).append(group)
    for finding in sorted(
        findings, key=lambda f: (not f.confirmed, len(f.columns) > 1, f.verdict == "giveaway")
    ):
        for column, group in product(finding.columns, revealed[id(finding)]):
            cells.setdefault((column, group), finding)
    found = {group for _, group in cells}
    rows = [row for row in group_table(context).rows if row.name in found]
    groups = [row.name for row in sorted(rows[:_GROUPS_DRAWN], key=lambda row: row.place)]
    leading = [finding for finding in findings if group_of(finding) in groups]
    columns = list(dict.fromkeys(name for finding in leading for name in finding.columns))[:_COLUMNS_DRAWN]
    caption = (
        "A filled mark: the column reveals the group by itself. A hollow one: it does so in combination."
    )
    totals = {"columns": len({column for column, _ in cells}), "groups with a finding": len(found)}
    drawn = zip((len(columns), len(groups)), totals.items(), strict=True)
    if cut := [f"{count} of {total:,} {noun}" for count, (noun, total) in drawn if count < total]:
        caption += f" The leading {' and '.join(cut)} are drawn; the findings cover the rest."
    shown = {column: [cells.get((column, group)) for group in groups] for column in columns}
    verdicts = {finding.word for row in shown.values() for finding in row if finding}
    return Matrix(groups, shown, {name: name for name in _VERDICTS if name in verdicts}, caption)


def _columns_by_group(context: Context) -> Iterator[Line]:
    record = context.record
    yield from _by_subject(context)
    without = [g for g in record.groups if g.testable and group_of(g) not in context.confirmed_by_group]
    if without:
        claim = "No rule in the searched space is" if record.complete else "Nothing was"
        yield f"{claim} {context.passed} for {_groups_or_columns(without, context)}."


def _groups_or_columns(groups: Sequence[GroupRecord], context: Context) -> str:
    """A protected column stands for its groups where all of them are meant."""
    partly = {group.protected for group in context.record.groups if group not in groups}
    whole = list(dict.fromkeys(group.protected for group in groups if group.protected not in partly))
    if not whole:
        return group_list(groups)
    rest = [group for group in groups if group.protected in partly]
    return f"any group of {series(whole, 'or')}" + (f", nor for {group_list(rest)}" if rest else "")


def _by_subject(context: Context) -> Iterator[Line]:
    record, findings = context.record, context.record.findings
    subjects: dict[str, list[Entry]] = {}
    real = [finding for finding in findings if finding.verdict != "unconfirmed"]
    for entry in entries(record, real):
        subjects.setdefault(entry.subject, []).append(entry)
    protected = {subject: found[0].lead.protected for subject, found in subjects.items()}
    # Protected columns take turns, so that one with many groups leaves room for the others.
    columns = list(protected.values())
    turns = {subject: columns[:at].count(columns[at]) for at, subject in enumerate(subjects)}
    chosen = sorted(subjects, key=turns.__getitem__)
    order = [group.protected for group in record.groups] + columns
    # Groups of which the same is said share a line.
    lines: dict[tuple[str, str], list[Finding]] = {}
    for subject in sorted(chosen[:_SUBJECTS], key=lambda subject: order.index(protected[subject])):
        found = subjects[subject]
        said = _by_verdict([entry.lead for entry in found])
        lines.setdefault((protected[subject], said), []).extend(f for entry in found for f in entry.findings)
    for (_, said), groups in lines.items():
        yield paragraph(bold(f"{group_list(groups)}:"), f" {said}")
    if rest := chosen[_SUBJECTS:]:
        yield f"There are also findings for {some(rest, 3)}."


def _by_verdict(leads: Sequence[Finding]) -> str:
    broad = [f for f in leads if f.confirmed and f.verdict != "giveaway"]
    parts = [f"{_columns(broad, 4)}."] if broad else []
    for verdict, words in (("giveaway", "for a few members"), ("weak", "weakly")):
        if alike := [f for f in leads if f.verdict == verdict]:
            parts.append(f"{words.capitalize() if parts else words}, {_columns(alike, 2 if parts else 3)}.")
    return " ".join(parts)


def _columns(found: Sequence[Finding], most: int) -> str:
    alone = list(dict.fromkeys(f.columns[0] for f in found if len(f.columns) == 1))
    together = list(dict.fromkeys(" with ".join(f.columns) for f in found if len(f.columns) > 1))
    parts = [some(alone, most)] if alone else []
    if len(together) > (1 if alone else 2):
        example = f"{len(together):,} combinations, such as {together[0]}"
        parts.append(f"also {example}" if alone else example)
    else:
        parts += [f"also {pair}" if alone else pair for pair in together]
    return "; ".join(parts)


def _telling_columns(context: Context) -> dict[str, list[tuple[str, float]]]:
    """For the most revealed groups, the columns that tell each best alone, with their AUC.

    Protected columns take turns, and of two groups one stands for both. Where leakage was not measured, a
    column has the AUC of its best rule: a half, and half of the rule's separation.
    """
    aucs: dict[tuple[str, str], dict[str, float]] = {}
    for leak in context.record.leakage or ():
        aucs[leak.protected, group_of(leak)] = {
            one.column: one.auc for one in clear_of_chance(leak, leak.columns)
        }
    if not aucs:
        for finding in context.record.findings:
            if len(finding.columns) == 1 and finding.verdict != "unconfirmed" and not finding.withheld:
                best = aucs.setdefault((finding.protected, group_of(finding)), {})
                best[finding.columns[0]] = max(best.get(finding.columns[0], 0), 0.5 + finding.separation / 2)
    sizes = Counter(group.protected for group in context.record.groups if not group.left_out)
    turns: Counter[str] = Counter()
    ranked = []
    for (protected, name), columns in sorted(
        aucs.items(), key=lambda item: -max(item[1].values(), default=0)
    ):
        if columns and not (sizes[protected] == 2 and turns[protected]):
            best_first = sorted(columns.items(), key=lambda column: -column[1])[:_TELLING]
            ranked.append((turns[protected], protected if sizes[protected] == 2 else name, best_first))
            turns[protected] += 1
    return {name: columns for _, name, columns in sorted(ranked, key=lambda one: one[0])[:_GROUPS]}


def _strongest(context: Context) -> Iterator[Line]:
    telling = _telling_columns(context)
    for name, columns in telling.items():
        yield paragraph(bold(f"{name}:"), f" {series(f'{column} {auc:.2f}' for column, auc in columns)}.")
    if telling:
        what = "one column" if context.record.leakage else "one column's best rule"
        yield f"Each figure is the AUC of {what} alone, from 0.5 (guessing) to 1."
