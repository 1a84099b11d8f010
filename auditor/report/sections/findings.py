"""The rules that were found or checked, and those that fell short."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from auditor.language.literal import as_text
from auditor.record.finding import Finding
from auditor.report.blocks import (
    SEE_CSV,
    SEE_JSON,
    Block,
    Box,
    Fold,
    Paragraph,
    Span,
    Table,
    bold,
    paragraph,
    showing,
)
from auditor.report.card import DRAWN, Card, Cards, matches, short_rule
from auditor.report.context import Context
from auditor.report.entries import Entry, leading_entries, standing
from auditor.report.revealed import columns_by_group, strongest
from auditor.report.verdicts import how_to_read
from auditor.report.view import SUMMARY_ROWS, Section, answer
from auditor.wording import counted, percent

LISTED = 500
"""Findings in the page. With DRAWN and the lengths of rule text, this bounds its size."""
_MISSES = 40
_ARRANGED_ROWS = 8
"""Fewer than in a plain list, since a row can stand for two findings."""
_NOT_CONFIRMED = {
    "weak": "These are real, but under the bar. They count for neither the drop nor the gate, and several "
    "together can still reveal a group.",
    "unconfirmed": "These meet the thresholds, but among so many rules chance could explain them. "
    "More rows may settle it.",
}


@dataclass(frozen=True)
class FindingList(Block):
    """Cards that the reader can search, filter and sort."""

    kind = "finding_list"
    cards: Sequence[Card]
    count: str
    """Of the cards and those under them, in words."""
    has_controls: bool
    orders: Sequence[str]
    note: Paragraph
    opened: int
    """How many cards show their evidence from the start."""


def section(context: Context) -> Section:
    record = context.record
    answers, summary = [], []
    if context.was_searched:
        answers.append(answer("findings", "Which columns reveal which groups?", columns_by_group(context)))
        answers.append(answer("findings", "How strongly?", strongest(context)))
    if not context.is_check:
        summary.append(table(context, 5 if record.training else SUMMARY_ROWS, SEE_CSV))
        summary.append(_nearest_misses(context).first(5))
    blocks = list(_blocks(context)) if record.findings or context.was_searched else []
    title = "Rules checked" if context.is_check else "Findings"
    return Section("findings", title, blocks, answers, summary, short_title="Findings")


def _blocks(context: Context) -> Iterator[Block]:
    findings = context.record.findings
    cards = _cards_by_column(context) if _is_arranged(context) else _cards_in_order(context)
    leading = [card for card in cards if card.finding.confirmed or context.is_check]
    if not leading:
        yield paragraph(bold(f"No finding is {context.passed}."))
    yield from how_to_read(context)
    if leading:
        yield _finding_list(leading, context)
    elif len(findings) > LISTED:
        yield paragraph(f"{_listed(context)} {SEE_CSV}", look="note")
    for verdict, why in _NOT_CONFIRMED.items():
        own = [card for card in cards if card.finding.verdict == verdict]
        if own and not context.is_check:
            count = len(findings.filter(verdict=verdict))
            if elsewhere := count - sum(one.finding.verdict == verdict for one in _with_those_under(own)):
                place = "beside a finding above" if len(findings) <= LISTED else "above or in the CSV"
                why += f" Of the {count:,}, {elsewhere:,} can be found {place}."
            title = f"{verdict.capitalize()} findings ({count:,})"
            yield Fold(title, [paragraph(why), Cards(own)], open=verdict == "weak" and not leading)
    yield from _other_rules(context)


def _is_arranged(context: Context) -> bool:
    return context.by_strength and not context.is_check


def _cards_by_column(context: Context) -> list[Card]:
    findings, cards = context.record.findings, []
    above = None
    for entry in leading_entries(context.record, LISTED):
        lead = findings[entry.lead]
        under = [
            Card(findings[at], context, at + 1, heading=_relation(entry, at, findings[at]))
            for at in entry.positions[1:]
        ]
        place = (standing(lead), lead.columns)
        heading = "" if place == above else " with ".join(lead.columns)
        cards.append(Card(lead, context, entry.lead + 1, under, heading))
        above = place
    return cards


def _relation(entry: Entry, at: int, finding: Finding) -> str:
    if at == entry.mirror:
        return "Its mirror, for the other group:"
    return "A giveaway in the same column:" if finding.verdict == "giveaway" else "More broadly:"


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


def _listed(context: Context) -> str:
    which = "leading" if _is_arranged(context) else "first"
    return f"The {which} {LISTED} of {len(context.record.findings):,} findings are listed."


def _finding_list(cards: Sequence[Card], context: Context) -> FindingList:
    total, shown = len(context.record.findings), _with_those_under(cards)
    note: list[str | Span] = []
    if total > DRAWN:
        note.append(f"Distributions are drawn for the first {DRAWN}. ")
        if total > LISTED:
            note += [bold(_listed(context)), " "]
        note.append(SEE_JSON)
    confirmed = sum(card.finding.confirmed for card in shown)
    count = (
        counted(len(shown), "rule") if context.is_check else counted(confirmed, f"{context.passed} finding")
    )
    if not context.is_check and confirmed < len(shown):
        count += f", and {len(shown) - confirmed:,} more on the same columns"
    orders = ["rank", *context.standard.sort_figures]
    if _is_arranged(context):
        orders.insert(0, "column")
    return FindingList(
        cards, count, len(shown) > 1, orders, paragraph(*note), 1 if _is_arranged(context) else 2
    )


def _other_rules(context: Context) -> Iterator[Block]:
    record = context.record
    if misses := [group.nearest_miss for group in record.groups if group.nearest_miss]:
        best = "strongest" if context.by_strength else "most precise"
        what = (
            f"For each group without a finding, the {best} rule counted that reaches the recall "
            "threshold. These are not findings."
        )
        if len(misses) > _MISSES:
            what += f" Showing the first {_MISSES}. {SEE_JSON}"
        cards = Cards([Card(miss, context) for miss in misses[:_MISSES]])
        yield Fold(f"Nearest misses ({len(misses):,})", [paragraph(what), cards], open=not record.findings)
    if record.candidates:
        on_screen = Box([_candidates(context).first(100)], "screen")
        on_paper = paragraph(
            "None of these is a finding. The HTML file and the JSON give the reasons.", look="paper"
        )
        title = f"Other rules that the logic engines proposed ({len(record.candidates):,})"
        yield Fold(title, [on_screen, on_paper])


def table(context: Context, most: int, see: str) -> Table:
    """The leading findings in at most ``most`` rows. ``see`` says where the others are."""
    findings, standard = context.record.findings, context.standard
    mirrors: dict[int, int | None] = dict.fromkeys(range(len(findings))[:most])
    if _is_arranged(context):
        mirrors = {
            at: entry.mirror if at == entry.broad else None
            for entry in leading_entries(context.record, min(most, _ARRANGED_ROWS), mirrors_are_free=True)
            for at in entry.positions
            if at != entry.mirror
        }
    rows = [
        [
            str(at + 1),
            f.verdict or "none",
            _annotated(f, context) + ("" if mirror is None else _mirror(findings[mirror], mirror + 1)),
            *(standard.strength(f), standard.recall(f), standard.precision(f), percent(f.base_rate)),
        ]
        for at, mirror in mirrors.items()
        for f in [findings[at]]
    ]
    paired = sum(mirror is not None for mirror in mirrors.values())
    notes = []
    if len(findings) > len(rows) + paired:
        notes.append(showing(len(rows) + paired, len(findings), see))
    marked = [findings[at] for at in mirrors] if context.by_strength else findings
    if any(effect.drives for finding in marked for effect in finding.effects):
        notes.append("* The outcome differs where the rule matches, even within a group.")
    header = ["#", "Verdict", "Rule", "Strength", "Recall", "Precision", "Base"]
    title = "Findings by column" if _is_arranged(context) else "Findings, best first"
    return Table(title, header, "rllrrrr", rows, notes).without("Base" if context.by_strength else "Strength")


def _mirror(finding: Finding, number: int) -> str:
    verdict = "" if finding.confirmed else f", {finding.verdict}"
    return f" ({as_text(finding.group)}: #{number}{verdict})"


def _annotated(finding: Finding, context: Context) -> str:
    text = short_rule(finding)
    if any(effect.drives for effect in finding.effects):
        text += " *"
    if half := finding.held_out:
        whole = "" if context.by_strength else f"{matches(finding)}; "
        text += f" ({whole}held out {matches(half)})"
    if finding.same_rows_as is not None:
        text += f" (rows as #{finding.same_rows_as + 1})"
    return text


def _nearest_misses(context: Context) -> Table:
    """For the terminal, which leaves the misses of a column that has findings to the page."""
    standard = context.standard
    told = {finding.protected for finding in context.record.findings if context.by_strength}
    rows = [
        [
            short_rule(miss),
            *(standard.strength(miss), standard.precision(miss), percent(miss.base_rate)),
            ", ".join(standard.shortfalls(miss)),
        ]
        for group in context.record.groups
        if (miss := group.nearest_miss) and group.protected not in told
    ]
    header = ["Rule", "Strength", "Precision", "Base", "Falls short in"]
    unused = ("Precision", "Base") if context.by_strength else ("Strength",)
    return Table("Nearest misses, for groups without a finding", header, "lrrrl", rows).without(*unused)


def _candidates(context: Context) -> Table:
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
