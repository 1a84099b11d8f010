"""Each group's scorecard: rules with points that a reader can add up."""

from collections.abc import Iterator

from auditor.evidence.counts import Counts
from auditor.record.audit import AuditRecord
from auditor.record.scorecard import POINTS_TO_DOUBLE, Scorecard, rules_of
from auditor.report.blocks import Folded, TextTable, ViewBlock, paragraph, showing
from auditor.report.context import Context
from auditor.report.names import group_of
from auditor.report.view import Section
from auditor.wording import counted, percent, some

_MOST_CARDS = 30
_INTRODUCTION = (
    "A scorecard shows how the columns recover a group together. Add the points of every line that a row "
    f"meets: each {POINTS_TO_DOUBLE} more double its odds of being in the group. The lines were chosen "
    "for what they add to one another, and carry no verdict."
)


def section(context: Context) -> Section | None:
    record = context.record
    cards = _worth_showing(record)
    if not cards:
        return None
    blocks: list[ViewBlock] = [paragraph(_INTRODUCTION)]
    blocks += [
        Folded(_title(card), [_table(card, record)], open=at == 0)
        for at, card in enumerate(cards[:_MOST_CARDS])
    ]
    if len(cards) > _MOST_CARDS:
        blocks.append(paragraph(showing(_MOST_CARDS, len(cards)), look="note"))
    if empty := [group_of(card) for card in record.scorecards if card.auc is not None and not card.rules]:
        blocks.append(paragraph(f"No scorecard clearly beats guessing for {some(empty, 5)}.", look="note"))
    return Section("scorecards", "Scorecards", blocks)


def what_recovers(context: Context) -> Iterator[str]:
    """For the group that leaks most without a confirmed rule: the columns that do it."""
    if not context.unexplained_leaks:
        return
    leak = context.unexplained_leaks[0]
    card = next((card for card in context.record.scorecards if group_of(card) == group_of(leak)), None)
    if leak.needed:
        names = [" or ".join([one.column, *one.substitutes]) for one in leak.needed]
        yield f"No short rule explains how a model recovers {group_of(leak)}. It needs {some(names, 8)}."
    elif card and card.rules:
        yield (
            f"A scorecard of {counted(len(card.rules), 'rule')} on {some(card.columns, 6)} recovers "
            f"{group_of(leak)} with an AUC of {card.auc:.2f}."
        )


def _worth_showing(record: AuditRecord) -> list[Scorecard]:
    """The best first. Of two groups that mirror each other, the smaller stands for both."""
    cards = {group_of(card): card for card in record.scorecards if card.rules}
    for protected in {card.protected for card in cards.values()}:
        groups = sorted(
            (group for group in record.groups if group.protected == protected and not group.left_out),
            key=lambda g: g.rows,
        )
        if len(groups) == 2 and group_of(groups[0]) in cards:
            cards.pop(group_of(groups[1]), None)
    return sorted(cards.values(), key=lambda card: -(card.auc or 0))


def _title(card: Scorecard) -> str:
    return f"{group_of(card)}: {counted(len(card.rules), 'rule')}, AUC {card.auc:.2f}"


def _table(card: Scorecard, record: AuditRecord) -> TextTable:
    cut = card.cutoff
    assert cut is not None and card.interval is not None
    members, others = cut.tp + cut.fn, cut.fp + cut.tn
    rows = [
        [rule.phrase, f"{line.points:+d}", percent(line.members / members), percent(line.others / others)]
        for rule, line in zip(rules_of(card), card.rules, strict=True)
    ]
    counts = Counts(cut.tp, cut.fp, cut.fn, cut.tn)
    low, high = card.interval
    measured = (
        "comes from three such cards, each tested on a third of the rows that it was made without"
        if card.cross_validated
        else "is from rows that had no part in making the card"
    )
    boosted = [leak.auc for leak in record.leakage or () if group_of(leak) == group_of(card)]
    notes = [
        f"A total of {cut.points} or more: {percent(counts.recall)} of the group, and "
        f"{percent(cut.fp / others)} of everyone else. Shares are of the whole table.",
        f"The AUC (95% interval {low:.2f} to {high:.2f}) {measured}."
        + (f" The boosted model reaches {boosted[0]:.2f}." if boosted else ""),
    ]
    header = ["Where", "Points", "Of the group", "Of everyone else"]
    return TextTable(f"Points for {group_of(card)}", header, "lrrr", rows, notes)
