"""The rules that were found or checked, and those that fell short."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from auditor.evidence.counts import ratio
from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding
from auditor.report.blocks import (
    SEE_CSV,
    SEE_JSON,
    Block,
    Box,
    Fold,
    Line,
    Paragraph,
    Span,
    Table,
    bold,
    paragraph,
    showing,
)
from auditor.report.card import DRAWN, SORT_FIGURES, Card, Cards, matches, short_rule, shortfalls
from auditor.report.context import Context
from auditor.report.names import group_list, group_of, some
from auditor.report.verdicts import how_to_read
from auditor.report.view import SUMMARY_ROWS, Section, answer
from auditor.settings import Thresholds
from auditor.wording import counted, percent

LISTED = 500
"""Findings in the page. With DRAWN and the lengths of rule text, this bounds its size."""
_MISSES = 40
_GROUPS = 5


@dataclass(frozen=True)
class FindingList(Block):
    """Cards that the reader can search, filter and sort."""

    kind = "finding_list"
    cards: Sequence[Card]
    count: str
    """Of the cards and their twins, in words."""
    has_controls: bool
    orders: Sequence[str]
    note: Paragraph


def section(context: Context) -> Section:
    record = context.record
    answers, summary = [], []
    if context.was_searched:
        answers.append(answer("findings", "Which columns reveal which groups?", _revealing(context)))
        answers.append(answer("findings", "How strongly?", _strength(context)))
    if not context.is_check:
        summary.append(table(context, 5 if record.training else SUMMARY_ROWS, SEE_CSV))
        summary.append(_nearest_misses(record, context.thresholds).first(5))
    blocks = list(_blocks(context)) if record.findings or context.was_searched else []
    title = "Rules checked" if context.is_check else "Findings"
    return Section("findings", title, blocks, answers, summary, short_title="Findings")


def _blocks(context: Context) -> Iterator[Block]:
    findings, cards = context.record.findings, _cards(context)
    leading = [card for card in cards if card.finding.confirmed or context.is_check]
    doubtful = [card for card in cards if not card.finding.confirmed and not context.is_check]
    if not leading:
        yield paragraph(bold(f"No finding is {context.passed}."))
    yield from how_to_read(context)
    if leading:
        yield _finding_list(leading, context)
    elif len(findings) > LISTED:
        yield paragraph(
            f"The first {LISTED} of {len(findings):,} findings are listed. {SEE_CSV}", look="note"
        )
    if doubtful:
        why = paragraph(
            "These meet the thresholds, but among so many rules chance could explain them. "
            "More rows may settle it."
        )
        count = len(findings) - len(findings.confirmed)
        yield Fold(f"Unconfirmed findings ({count:,})", [why, Cards(doubtful)])
    yield from _other_rules(context)


def _cards(context: Context) -> list[Card]:
    """A finding on nearly the same rows as an earlier one goes under it, as its twin."""
    cards: list[Card] = []
    homes: dict[int | None, Card] = {}
    for at, finding in enumerate(context.record.findings[:LISTED]):
        card, home = Card(finding, context, at + 1), homes.get(finding.same_rows_as)
        if home and home.finding.confirmed == finding.confirmed:
            home.twins.append(card)
        else:
            cards.append(card)
            home = card
        homes[at] = home
    return cards


def _finding_list(cards: Sequence[Card], context: Context) -> FindingList:
    total = len(context.record.findings)
    shown = sum(1 + len(card.twins) for card in cards)
    note: list[str | Span] = []
    if total > DRAWN:
        note.append(f"Distributions are drawn for the first {DRAWN}. ")
        if total > LISTED:
            note += [bold(f"The first {LISTED} of {total:,} findings are listed."), " "]
        note.append(SEE_JSON)
    count = counted(shown, "rule" if context.is_check else f"{context.passed} finding")
    return FindingList(cards, count, shown > 1, ("rank", *SORT_FIGURES), paragraph(*note))


def _other_rules(context: Context) -> Iterator[Block]:
    record = context.record
    if misses := [group.nearest_miss for group in record.groups if group.nearest_miss]:
        what = (
            "For each group without a finding, the most precise rule counted that reaches the recall "
            "threshold. These are not findings."
        )
        if len(misses) > _MISSES:
            what += f" Showing the first {_MISSES}. {SEE_JSON}"
        cards = Cards([Card(miss, context) for miss in misses[:_MISSES]])
        yield Fold(f"Nearest misses ({len(misses):,})", [paragraph(what), cards], open=not record.findings)
    if record.candidates:
        on_screen = Box([_candidates(record, context.thresholds).first(100)], "screen")
        on_paper = paragraph(
            "None of these is a finding. The HTML file and the JSON give the reasons.", look="paper"
        )
        title = f"Other rules that the logic engines proposed ({len(record.candidates):,})"
        yield Fold(title, [on_screen, on_paper])


def table(context: Context, most: int, see: str) -> Table:
    """The first ``most`` findings. ``see`` says where the others are."""
    findings = context.record.findings
    rows = [
        [str(n), f.verdict or "none", _annotated(f), *map(percent, (f.recall, f.precision, f.base_rate))]
        for n, f in enumerate(findings[:most], 1)
    ]
    notes = []
    if len(findings) > most:
        notes.append(showing(most, len(findings), see))
    if any(effect.drives for finding in findings for effect in finding.effects):
        notes.append("* The outcome differs where the rule matches, even within a group.")
    header = ["#", "Verdict", "Rule", "Recall", "Precision", "Base"]
    return Table("Findings, best first", header, "rllrrr", rows, notes)


def _annotated(finding: Finding) -> str:
    text = short_rule(finding)
    if any(effect.drives for effect in finding.effects):
        text += " *"
    if half := finding.held_out:
        text += f" ({matches(finding)}; held out {matches(half)})"
    if finding.same_rows_as is not None:
        text += f" (rows as #{finding.same_rows_as + 1})"
    return text


def _nearest_misses(record: AuditRecord, limits: Thresholds) -> Table:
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
    return Table("Nearest misses, for groups without a finding", header, "lrrl", rows)


def _candidates(record: AuditRecord, limits: Thresholds) -> Table:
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
    return Table("Proposed rules, counted on every row", header, "llrrl", rows)


def _revealing(context: Context) -> Iterator[Line]:
    record = context.record
    groups = context.confirmed_by_group
    columns = [finding.protected for finding in record.findings]
    for name, found in sorted(list(groups.items())[:_GROUPS], key=lambda x: columns.index(x[1][0].protected)):
        alone = list(dict.fromkeys(f.columns[0] for f in found if len(f.columns) == 1))
        together = list(dict.fromkeys(" with ".join(f.columns) for f in found if len(f.columns) > 1))
        parts = [some(alone, 5)] if alone else []
        if len(together) > (1 if alone else 2):
            example = f"{len(together):,} combinations, such as {together[0]}"
            parts.append(f"also {example}" if alone else example)
        else:
            parts += [f"also {pair}" if alone else pair for pair in together]
        yield paragraph(bold(f"{name}:"), f" {'; '.join(parts)}.")
    if len(groups) > _GROUPS:
        yield f"The findings cover {counted(len(groups) - _GROUPS, 'more group')}."
    without = [group for group in record.groups if group.testable and group_of(group) not in groups]
    if without:
        claim = "No rule in the searched space is" if record.complete else "Nothing was"
        yield f"{claim} {context.passed} for {group_list(without)}."


def _strength(context: Context) -> Iterator[str]:
    """For each protected column, the rule that best separates a group, wherever the outcome ranks it."""
    strongest: dict[str, Finding] = {}
    for f in context.record.findings.confirmed.sort(lambda f: f.recall - ratio(f.fp, f.fp + f.tn)):
        strongest.setdefault(f.protected, f)
    weighted = "By weight, " if context.settings.weight else ""
    order = [group.protected for group in context.record.groups] + list(strongest)
    for finding in sorted(list(strongest.values())[:3], key=lambda f: order.index(f.protected)):
        half = f" On held-out rows it is right for {matches(finding.held_out)}." if finding.held_out else ""
        yield f"{weighted}{finding.sentence} The rule finds {percent(finding.recall)} of the group.{half}"
