"""How well a model recovers each group, and the scorecard that shows a reader how."""

from collections.abc import Iterator, Sequence

from auditor.evidence.counts import Counts
from auditor.record.audit import AuditRecord
from auditor.record.remedy import HIGH_LEAKAGE, ColumnLeak, Leak
from auditor.record.scorecard import POINTS_TO_DOUBLE, Scorecard, rules_of
from auditor.report.blocks import Folded, Meter, TextTable, ViewBlock, bold, paragraph, showing
from auditor.report.context import Context
from auditor.report.names import group_list, group_of
from auditor.report.view import Section, answer
from auditor.wording import counted, percent, some

_STRONGEST = "Strongest columns (AUC alone; share)"
_INTRODUCTION = [
    paragraph(
        "Columns can give a group away in ways that no short rule states. To measure that, a "
        "gradient-boosting model was trained to recover each group from all candidate columns and tested on "
        "rows it had not seen."
    ),
    paragraph(
        "Its ",
        bold("AUC"),
        " is the chance that it ranks a member of the group above a non-member. "
        "A column\N{RIGHT SINGLE QUOTATION MARK}s ",
        bold("share"),
        " is how much of that it achieves alone; columns overlap, so shares can add up to more than 100%.",
    ),
]
_MOST_CARDS = 30
_ABOUT_CARDS = (
    "A scorecard shows how the columns recover a group together. Add the points of every line that a row "
    f"meets: each {POINTS_TO_DOUBLE} more double its odds of being in the group. The lines were chosen "
    "for what they add to one another, and carry no verdict."
)


def section(context: Context) -> Section | None:
    if context.model:
        return None
    record = context.record
    lines = [*_leaking(record), *_what_recovers(context)]
    answers = [answer("leakage", "What still leaks?", lines)] if context.was_searched else []
    if not record.leakage:
        return Section("leakage", "Leakage", answers=answers)
    blocks = [*_INTRODUCTION, _table(record).folded_if_long(300), _needed(record).folded_if_long(300)]
    return Section("leakage", "Leakage", blocks, answers)


def _leaking(record: AuditRecord) -> Iterator[str]:
    if not record.leakage:
        why = "" if record.leakage is None or record.problems else ": no group has enough rows"
        yield f"Leakage was not measured{why}. Columns can reveal a group in ways that no short rule states."
        return
    columns: dict[str, list[Leak]] = {}
    for leak in record.leakage:
        columns.setdefault(leak.protected, []).append(leak)
    figures = []
    for column, leaks in columns.items():
        now, after = max(x.auc for x in leaks), [x.auc_after for x in leaks if x.auc_after is not None]
        figures.append(
            f"{max(after):.2f} for {column} (now {now:.2f})" if after else f"{now:.2f} for {column}"
        )
    dropped = [leak for leak in record.leakage if leak.auc_after is not None]
    high = [leak for leak in dropped if (leak.auc_after or 0) >= HIGH_LEAKAGE]
    still_high = f" That is still high for {group_list(high)}." if high else ""
    yield (
        f"{'After the drop, a' if dropped else 'A'} model tells groups apart with an AUC of up to "
        f"{some(figures, 3)}, where 0.5 is guessing and 1 is certainty.{still_high}"
    )


def _table(record: AuditRecord) -> TextTable:
    leaks = sorted(record.leakage or (), key=lambda leak: -leak.auc)
    cards = {(card.protected, card.group): f"{card.auc:.2f}" for card in record.scorecards if card.rules}
    rows: list[list[str | Meter]] = [
        [
            group_of(leak),
            Meter.of_auc(leak.auc),
            f"{leak.interval[0]:.2f} to {leak.interval[1]:.2f}",
            cards.get((leak.protected, leak.group), ""),
            "" if leak.auc_after is None else Meter.of_auc(leak.auc_after),
            ", ".join(
                f"{one.column} ({one.auc:.2f}; {one.share:.0%})"
                for one in clear_of_chance(leak, leak.columns[:3])
            ),
        ]
        for leak in leaks
    ]
    notes = [f"A bar is empty at 0.5, which is guessing, and full at 1. Leakage is high from {HIGH_LEAKAGE}."]
    if leaks and (sample := max(leak.rows for leak in leaks)) < record.rows:
        notes.append(f"Measured on a seeded sample of at most {counted(sample, 'row')}.")
    measured = set(map(group_of, leaks))
    if unmeasured := [group_of(group) for group in record.groups if group_of(group) not in measured]:
        notes.append(f"Not measured: {some(unmeasured, 5)}.")
    header = ["Group", "AUC", "95% interval", "Scorecard", "After the drop", _STRONGEST]
    return TextTable("Leakage by group", header, "lrrrrl", rows, notes).without_empty_columns()


def _needed(record: AuditRecord) -> TextTable:
    rows = [
        [group_of(leak), one.column, f"{one.loss:.2f}", ", ".join(one.substitutes)]
        for leak in record.leakage or ()
        for one in leak.needed
    ]
    header = ["Group", "Column", "AUC lost without it", "Can take its place"]
    note = "These few columns are enough for the model. Each loss is from leaving one of them out."
    return TextTable(
        "Leakage that no short rule explains", header, "llrl", rows, [note]
    ).without_empty_columns()


def clear_of_chance(leak: Leak, columns: Sequence[ColumnLeak]) -> list[ColumnLeak]:
    """Without those that chance could have put first."""
    least = 0.5 + max(0.02, leak.interval[1] - leak.interval[0])
    return [one for one in columns if one.auc > least]


def _what_recovers(context: Context) -> Iterator[str]:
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


def scorecards(context: Context) -> Section | None:
    record = context.record
    cards = _worth_showing(record)
    if not cards:
        return None
    blocks: list[ViewBlock] = [paragraph(_ABOUT_CARDS)]
    blocks += [
        Folded(
            f"{group_of(card)}: {counted(len(card.rules), 'rule')}, AUC {card.auc:.2f}",
            [_points(card, record)],
            open=at == 0,
        )
        for at, card in enumerate(cards[:_MOST_CARDS])
    ]
    if len(cards) > _MOST_CARDS:
        blocks.append(paragraph(showing(_MOST_CARDS, len(cards)), look="note"))
    if empty := [group_of(card) for card in record.scorecards if card.auc is not None and not card.rules]:
        blocks.append(paragraph(f"No scorecard clearly beats guessing for {some(empty, 5)}.", look="note"))
    return Section("scorecards", "Scorecards", blocks)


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


def _points(card: Scorecard, record: AuditRecord) -> TextTable:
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
