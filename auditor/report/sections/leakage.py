"""How well a model recovers each group."""

from collections.abc import Iterator

from auditor.record.audit import AuditRecord
from auditor.record.remedy import HIGH_LEAKAGE, Leak
from auditor.report.blocks import Meter, TextTable, bold, paragraph
from auditor.report.context import Context
from auditor.report.names import group_list, group_of
from auditor.report.revealed import clear_of_chance
from auditor.report.sections.scorecards import what_recovers
from auditor.report.view import Section, answer
from auditor.wording import counted, some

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


def section(context: Context) -> Section:
    record = context.record
    lines = [*_leaking(record), *what_recovers(context)]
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
