"""The rules that were found or checked, and those that fell short."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from auditor.record.finding import Finding
from auditor.report.blocks import (
    SEE_CSV,
    SEE_JSON,
    Box,
    Definitions,
    Folded,
    Paragraph,
    Span,
    TextTable,
    ViewBlock,
    bold,
    paragraph,
)
from auditor.report.card import DRAWN, Card, Cards, matches
from auditor.report.context import Context
from auditor.report.entries import Entry, leading_entries, standing
from auditor.report.names import group_of, short_rule
from auditor.report.view import Section
from auditor.wording import counted, percent

LISTED = 500
"""Findings in the page. With DRAWN and the lengths of rule text, this bounds its size."""
_MISSES = 40
_NOT_CONFIRMED = {
    "weak": "These are real, but under the bar. They count for neither the drop nor the gate, and several "
    "together can still reveal a group.",
    "unconfirmed": "These meet the thresholds, but among so many rules chance could explain them. "
    "More rows may settle it.",
}


@dataclass(frozen=True)
class Controls(ViewBlock):
    """What searches, filters and sorts every list of cards in the section."""

    kind = "controls"
    choices: dict[str, Sequence[str]]
    """For each filter, what it offers."""
    orders: Sequence[str]
    count: str
    note: Paragraph


@dataclass(frozen=True)
class WithoutFinding(ViewBlock):
    """Each group that has no finding, with what is known of it and its nearest miss."""

    kind = "without_finding"
    groups: Sequence[tuple[str, str, Card | None]]


def section(context: Context) -> Section:
    record = context.record
    summary: list[ViewBlock] = []
    if context.was_searched:
        summary = [*_how_to_read(context), _findings(context), _nearest_misses(context), _proposed(context)]
    blocks = list(_blocks(context)) if record.findings or context.was_searched else []
    title = "Rules checked" if context.is_check else "Findings"
    return Section("findings", title, blocks, summary=summary, short_title="Findings")


def _blocks(context: Context) -> Iterator[ViewBlock]:
    findings = context.record.findings
    cards = _cards_by_column(context) if context.is_arranged else _cards_in_order(context)
    leading = [card for card in cards if card.finding.confirmed or context.is_check]
    if not leading:
        yield paragraph(bold(f"No finding is {context.passed}."))
    yield Folded("How to read a finding", list(_how_to_read(context)))
    without = _without_finding(context)
    yield _controls(context, cards, without)
    if leading:
        yield Cards(leading, "list", opened=1)
    for verdict, why in _NOT_CONFIRMED.items():
        alike = [card for card in cards if card.finding.verdict == verdict]
        if alike and not context.is_check:
            count = len(findings.filter(verdict=verdict))
            if elsewhere := count - sum(one.finding.verdict == verdict for one in _with_those_under(alike)):
                place = "beside a finding above" if len(findings) <= LISTED else "above or in the CSV"
                why += f" Of the {count:,}, {elsewhere:,} can be found {place}."
            title = f"{verdict.capitalize()} findings ({count:,})"
            yield Folded(title, [paragraph(why), Cards(alike)], open=verdict == "weak" and not leading)
    if without.groups:
        yield _misses(context, without)
    if candidates := context.record.candidates:
        on_screen = Box([_proposed(context).first(100)], "screen")
        on_paper = paragraph(
            "None of these is a finding. The HTML file and the JSON give the reasons.", look="paper"
        )
        yield Folded(
            f"Other rules that the logic engines proposed ({len(candidates):,})", [on_screen, on_paper]
        )


def _cards_by_column(context: Context) -> list[Card]:
    cards = []
    above = None
    for entry in leading_entries(context.record, LISTED):
        lead = entry.lead
        under = [
            Card(finding, context, context.number(finding), heading=_relation(entry, finding))
            for finding in entry.findings[1:]
        ]
        place = (standing(lead), lead.columns)
        heading = "" if place == above else " with ".join(lead.columns)
        cards.append(Card(lead, context, context.number(lead), under, heading))
        above = place
    return cards


def _relation(entry: Entry, finding: Finding) -> str:
    if finding is entry.mirror:
        return "Its mirror, for the other group:"
    return "A giveaway in the same column:" if finding.verdict == "giveaway" else "Also on these columns:"


def _cards_in_order(context: Context) -> list[Card]:
    """A finding on nearly the same rows as an earlier one goes under it."""
    cards: list[Card] = []
    homes: dict[int | None, Card] = {}
    for at, finding in enumerate(context.record.findings[:LISTED]):
        home = homes.get(finding.same_rows_as)
        if home and home.finding.confirmed == finding.confirmed:
            heading = "" if home.under else f"Nearly the same rows as finding {home.number}, by another rule:"
            home.under.append(Card(finding, context, at + 1, heading=heading))
        else:
            home = Card(finding, context, at + 1)
            cards.append(home)
        homes[at] = home
    return cards


def _with_those_under(cards: Sequence[Card]) -> list[Card]:
    return [one for card in cards for one in (card, *card.under)]


def _controls(context: Context, cards: Sequence[Card], without: WithoutFinding) -> Controls:
    findings, note = context.record.findings, []
    if len(findings) > DRAWN:
        note.append(Span(f"Distributions are drawn for the first {DRAWN}. "))
    if len(findings) > LISTED:
        which = "leading" if context.is_arranged else "first"
        note.append(bold(f"The {which} {LISTED} of {len(findings):,} findings are listed. {SEE_CSV}"))
    count = counted(len(findings), "rule")
    if not context.is_check:
        count = counted(len(findings.confirmed), f"{context.passed} finding")
        if others := len(findings) - len(findings.confirmed):
            count += f", and {others:,} more that {'is' if others == 1 else 'are'} not"
    shown = [*_with_those_under(cards), *(miss for _, _, miss in without.groups if miss)]
    groups = {card.group for card in shown} | {name for name, _, _ in without.groups}
    in_order = [name for name in map(group_of, context.record.groups) if name in groups]
    choices: dict[str, Sequence[str]] = {
        "group": list(dict.fromkeys([*in_order, *sorted(groups)])),
        "column": sorted({column for card in shown for column in card.finding.columns}),
        "verdict": list(dict.fromkeys(card.finding.word or "no verdict" for card in shown)),
    }
    orders = ["rank", *context.standard.sort_figures]
    return Controls(choices, ["column", *orders] if context.is_arranged else orders, count, paragraph(*note))


def _without_finding(context: Context) -> WithoutFinding:
    record, groups = context.record, []
    found, misses = context.findings_by_group, 0
    if context.was_searched:
        for group in record.groups:
            if not found.get(group_of(group)):
                misses += group.nearest_miss is not None
                miss = Card(group.nearest_miss, context) if group.nearest_miss and misses <= _MISSES else None
                said = "No rule was found for it." if group.testable else "It could not be tested."
                groups.append((group_of(group), f"{said} Its nearest miss:" if miss else said, miss))
    return WithoutFinding(groups[:LISTED])


def _misses(context: Context, without: WithoutFinding) -> Folded:
    best = "strongest" if context.by_strength else "most precise"
    what = (
        f"A nearest miss is the {best} rule counted that reaches the recall threshold. It is not a finding."
    )
    if sum(group.nearest_miss is not None for group in context.record.groups) > _MISSES:
        what += f" Showing the first {_MISSES}. {SEE_JSON}"
    title = f"Groups without a finding ({len(without.groups):,})"
    return Folded(title, [paragraph(what), without], open=not context.record.findings)


def _how_to_read(context: Context) -> Iterator[ViewBlock]:
    weight = context.settings.weight
    strength: list[str | Span] = [
        bold("strength"),
        " says how many times as often members of the group match it as others do, whatever the size of the "
        "group; it is infinite when no other row matches. Its ",
    ]
    yield paragraph(
        "A rule picks out rows by their other columns. Its ",
        *(strength if context.by_strength else ()),
        bold("precision"),
        " is the share of those rows that are in the group, to be compared with the ",
        bold("base rate"),
        ", the group\N{RIGHT SINGLE QUOTATION MARK}s share of all rows. Its ",
        bold("recall"),
        " is the share of the group that it picks out. On the scale beside each rule, from 0 to 100%, the "
        "tick is the base rate, the dot is the precision and the band is its 95% interval. Ranges in "
        "brackets are such intervals too.",
        f" All counts are sums of the weights in {weight}." if weight else "",
    )
    meanings = context.standard.meanings.items()
    yield Definitions([(Span(name, "verdict"), paragraph(text)) for name, text in meanings], "verdicts")
    yield paragraph(context.standard.also_asked, look="note")


def _findings(context: Context) -> TextTable:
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
    table = TextTable("Findings, best first", header, "rllrrrr", rows, notes)
    return table.without("Base" if context.by_strength else "Strength")


def _annotated(finding: Finding, context: Context) -> str:
    text = short_rule(finding)
    if any(effect.drives for effect in finding.effects):
        text += " *"
    if half := finding.held_out:
        text += f" (held out {matches(half, context)})"
    if finding.same_rows_as is not None:
        text += f" (rows as #{finding.same_rows_as + 1})"
    return text


def _nearest_misses(context: Context) -> TextTable:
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
    return TextTable("Nearest misses, for groups without a finding", header, "lrrrl", rows).without(*unused)


def _proposed(context: Context) -> TextTable:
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
    table = TextTable("Proposed rules, counted on every row", header, "llrrrl", rows)
    return table if context.by_strength else table.without("Strength")
