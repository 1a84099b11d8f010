"""The two answers about the findings: which columns reveal which groups, and how strongly."""

from collections.abc import Iterator, Sequence

from auditor.record.audit import GroupRecord
from auditor.record.finding import Finding, Findings
from auditor.report.blocks import Line, bold, paragraph
from auditor.report.card import Card, matches
from auditor.report.context import Context
from auditor.report.entries import Entry, entries
from auditor.report.names import group_list, group_of, some
from auditor.wording import counted, series

_GROUPS, _SUBJECTS = 5, 8


def columns_by_group(context: Context) -> Iterator[Line]:
    record = context.record
    yield from _by_subject(context) if context.by_strength else _confirmed_by_group(context)
    without = [g for g in record.groups if g.testable and group_of(g) not in context.confirmed_by_group]
    if without:
        claim = "No rule in the searched space is" if record.complete else "Nothing was"
        yield f"{claim} {context.passed} for {_groups_or_columns(without, context)}."


def _groups_or_columns(groups: Sequence[GroupRecord], context: Context) -> str:
    """A protected column stands for its groups where all of them are meant."""
    partly = {group.protected for group in context.record.groups if group not in groups}
    whole = list(dict.fromkeys(group.protected for group in groups if group.protected not in partly))
    if not whole or not context.by_strength:
        return group_list(groups)
    rest = [group for group in groups if group.protected in partly]
    return f"any group of {series(whole, 'or')}" + (f", nor for {group_list(rest)}" if rest else "")


def _by_subject(context: Context) -> Iterator[Line]:
    record, findings = context.record, context.record.findings
    subjects: dict[str, list[Entry]] = {}
    real = [finding for finding in findings if finding.verdict != "unconfirmed"]
    for entry in entries(record, real):
        subjects.setdefault(entry.subject, []).append(entry)
    protected = {subject: own[0].lead.protected for subject, own in subjects.items()}
    # Protected columns take turns, so that one with many groups leaves room for the others.
    columns = list(protected.values())
    turns = {subject: columns[:at].count(columns[at]) for at, subject in enumerate(subjects)}
    chosen = sorted(subjects, key=turns.__getitem__)
    order = [group.protected for group in record.groups] + columns
    # Groups of which the same is said share a line.
    lines: dict[tuple[str, str], dict[str, Finding]] = {}
    for subject in sorted(chosen[:_SUBJECTS], key=lambda subject: order.index(protected[subject])):
        own = subjects[subject]
        said = _by_verdict([entry.lead for entry in own])
        groups = lines.setdefault((protected[subject], said), {})
        groups |= {group_of(finding): finding for entry in own for finding in entry.findings}
    for (_, said), groups in lines.items():
        yield paragraph(bold(f"{group_list(list(groups.values()))}:"), f" {said}")
    if rest := chosen[_SUBJECTS:]:
        yield f"There are also findings for {some(rest, 3)}."


def _by_verdict(leads: Sequence[Finding]) -> str:
    broad = [f for f in leads if f.confirmed and f.verdict != "giveaway"]
    parts = [f"{_columns(broad, 4)}."] if broad else []
    for verdict, words in (("giveaway", "for a few members"), ("weak", "weakly")):
        if own := [f for f in leads if f.verdict == verdict]:
            parts.append(f"{words.capitalize() if parts else words}, {_briefly(own, 2 if parts else 3)}.")
    return " ".join(parts)


def _briefly(found: Sequence[Finding], most: int) -> str:
    alone = [f.columns[0] for f in found if len(f.columns) == 1]
    if len(found) == 1:
        return " with ".join(found[0].columns)
    named = alone if len(alone) <= most + 1 else [*alone[:most], f"{len(alone) - most:,} more columns"]
    together = len(found) - len(alone)
    return series([*named, counted(together, "combination")] if together else named)


def _confirmed_by_group(context: Context) -> Iterator[Line]:
    groups = context.confirmed_by_group
    columns = [finding.protected for finding in context.record.findings]
    for name, found in sorted(list(groups.items())[:_GROUPS], key=lambda x: columns.index(x[1][0].protected)):
        yield paragraph(bold(f"{name}:"), f" {_columns(found, 5)}.")
    if len(groups) > _GROUPS:
        yield f"The findings cover {counted(len(groups) - _GROUPS, 'more group')}."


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


def strongest(context: Context) -> Iterator[str]:
    """For each protected column, the rule that best separates a group: a weak one if none is confirmed."""
    findings, standard = context.record.findings, context.standard
    best: dict[str, Finding] = {}
    mirrors = {context.number(e.mirror) for e in entries(context.record) if e.mirror and context.by_strength}
    findings = Findings(f for f in findings if context.number(f) not in mirrors and not f.withheld)
    for f in (*findings.confirmed.sort("separation"), *findings.filter(verdict="weak").sort("separation")):
        best.setdefault(f.protected, f)
    order = [group.protected for group in context.record.groups] + list(best)
    for f in sorted(list(best.values())[:3], key=lambda f: order.index(f.protected)):
        if context.by_strength:
            weak = ", which is weak" if f.verdict == "weak" else ""
            more = f"The rule finds {standard.recall(f)} of the group; {standard.strength_in_words(f)}{weak}."
        else:
            half = f" On held-out rows it is right for {matches(f.held_out, context)}." if f.held_out else ""
            more = f"The rule finds {standard.recall(f)} of the group.{half}"
        yield f"{Card(f, context).sentence} {more}"
