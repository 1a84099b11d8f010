"""Which columns to drop, and what that does to a model of the label."""

from collections.abc import Iterator, Sequence

from auditor.record.remedy import ImpactChange, LabelCost, Remedy
from auditor.report.blocks import Line, Paragraph, TextTable, ViewBlock, bold, paragraph
from auditor.report.context import Context
from auditor.report.figures import ratio_cell, ratio_text
from auditor.report.names import group_name, group_of
from auditor.report.view import Section, answer
from auditor.wording import amount, counted, percent, series, some

_NAMES, _GROUPS, _LEAST_ROWS = 16, 3, 30
_A_CHANGE = 0.02


def section(context: Context) -> Section | None:
    if context.model or not context.was_searched:
        return None
    remedy = context.record.remedy
    blocks = list(_blocks(context, remedy)) if remedy and remedy.drop else []
    answers = [answer("remedy", "What should be dropped?", _answer(context))]
    return Section("remedy", "What the drop does", blocks, answers, short_title="The drop")


def _blocks(context: Context, remedy: Remedy) -> Iterator[ViewBlock]:
    yield paragraph(
        "Dropping columns ends the rules that use them. "
        "It does not stop a model from recovering a group from what is left.",
        f" At the costs given, this set costs {amount(remedy.cost)}." if context.settings.cost else "",
    )
    yield _order(remedy).folded_if_long(500)
    if remedy.label_cost:
        yield _impact(remedy.label_cost).folded_if_long(300)


def _answer(context: Context) -> Iterator[Line]:
    record = context.record
    if not context.confirmed_by_group:
        advice = "No column is advised" if record.complete else "This audit cannot say"
        yield f"{advice}, as no finding is {context.passed}."
    elif record.remedy is None:
        where = "; 'auditor audit' does that" if record.command in ("discover", "monitor") else ""
        yield f"Not worked out{where}."
    else:
        if record.remedy.label_cost:
            yield from _cost(record.remedy.label_cost)
        yield _drop(context, record.remedy)
        if consequences := list(_consequences(context, record.remedy)):
            yield " ".join(consequences)


def _drop(context: Context, remedy: Remedy) -> Paragraph:
    if not remedy.drop:
        return paragraph("No column that may be dropped ends a finding.")
    size = "cheapest" if context.settings.cost else "smallest"
    which = f"the {size} set" if remedy.optimal else f"a set, perhaps not the {size},"
    ends = f"every {context.passed} finding{' that can be ended' if remedy.unavoidable else ''}"
    names, why = some(remedy.drop, _NAMES), f"{which} that ends {ends}"
    if remedy.label_cost:
        # Beside its cost, the drop is one side of a trade, which is the reader's to make.
        return paragraph("The drop is ", bold(names), f": {why}.")
    if len(remedy.drop) <= 4:
        return paragraph(bold(f"Drop {names}:"), f" {why}.")
    return paragraph(bold(f"Drop {len(remedy.drop):,} columns,"), f" {why}: {names}.")


def _consequences(context: Context, remedy: Remedy) -> Iterator[str]:
    if remedy.takes_most:
        yield (
            f"That is most of the table ({len(remedy.drop):,} of {len(context.candidates):,} candidates); "
            "the columns that help most come first."
        )
    if remedy.label_cost and remedy.label_cost.costly:
        yield "--keep spares a column that has a business reason."
    if not context.record.complete:
        yield "As the search was not complete, more columns may need to go."
    if remedy.alternatives:
        swaps = [_swap(remedy.drop, other) for other in remedy.alternatives]
        yield f"Just as good: {'; or '.join(swaps)}{'; among others' if remedy.more_alternatives else ''}."
    if remedy.unavoidable:
        kept = [(at + 1, f) for at, f in enumerate(context.record.findings) if at in remedy.unavoidable]
        named = some([f"#{n} ({' with '.join(f.columns)} for {group_of(f)})" for n, f in kept], _NAMES)
        yield f"--keep leaves {counted(len(kept), 'finding')} in place: {named}."
    if remedy.remaining is None and remedy.drop:
        yield "No second search was finished, so the drop is unchecked."
    elif remedy.remaining and remedy.drop:
        left = counted(remedy.remaining, f"{context.passed} finding")
        yield f"A second search, after the drop, still has {left}."
    elif remedy.drop:
        yield f"After the drop, no {context.passed} finding is left."


def _swap(drop: Sequence[str], alternative: Sequence[str]) -> str:
    """An alternative set by how it differs from the advised one."""
    added = series(column for column in alternative if column not in drop)
    spared = series(column for column in drop if column not in alternative)
    return f"{added} in place of {spared}" if added and spared else series(alternative)


def _order(remedy: Remedy) -> TextTable:
    rows = [
        [f"{n}. {step.column}", f"{step.findings_left:,}", "" if step.auc is None else f"{step.auc:.2f}"]
        for n, step in enumerate(remedy.order, 1)
    ]
    header = ["After dropping", "Findings left", f"AUC for {remedy.order_group}"]
    return TextTable("The order in which dropping helps most", header, "lrr", rows).without_empty_columns()


def is_harmless(cost: LabelCost) -> bool:
    """It is known to cost little, and no group that has enough rows to say is left worse off."""
    harms = any(_is_worse(before, after) for _, before, after in _known(cost))
    return _least_auc(cost) > 0.5 and not cost.costly and not harms


def _least_auc(cost: LabelCost) -> float:
    """Before the drop."""
    return cost.interval_before[0] if cost.interval_before else cost.auc_before


def _known(cost: LabelCost) -> list[tuple[ImpactChange, float, float]]:
    return [
        (impact, impact.before.value, impact.after.value)
        for impact in cost.impact
        if impact.before and impact.after and impact.rows >= _LEAST_ROWS
    ]


def _is_worse(before: float, after: float) -> bool:
    return after < min(1, before) - _A_CHANGE


def change_in_auc(cost: LabelCost) -> str:
    """Two decimals could show a costly drop as a loss of 0.01, or a cheap one as 0.02."""
    return f"AUC on {cost.column} goes from {cost.auc_before:.3f} to {cost.auc_after:.3f}"


def _cost(cost: LabelCost) -> Iterator[Line]:
    figures = f" a boosted model's {change_in_auc(cost)}."
    if _least_auc(cost) <= 0.5:
        yield paragraph(bold("The drop's cost cannot be told:"), figures, " It is guessing either way.")
        return
    if not cost.costly:
        yield paragraph(bold("The drop costs little:"), figures)
    elif cost.auc_after < _least_auc(cost):
        yield paragraph(bold("The drop is costly:"), figures)
    else:
        yield paragraph(bold("The drop may be costly:"), figures, " More rows would tell.")
    changes = [
        f"from {ratio_text(before)} to {ratio_text(after)} for {group_of(impact)}"
        + (" (worse)" if _is_worse(before, after) else "")
        for impact, before, after in sorted(_known(cost), key=lambda entry: min(entry[1:]))[:_GROUPS]
    ]
    if cost.approval_rate is not None and changes:
        yield f"With {percent(cost.approval_rate)} approved, the lowest impact ratios go {series(changes)}."


def _impact(cost: LabelCost) -> TextTable:
    rows = [
        [
            group_of(impact),
            group_name(impact.protected, impact.reference),
            f"{impact.rows:,}",
            ratio_cell(impact.before),
            ratio_cell(impact.after),
        ]
        for impact in cost.impact
    ]
    note = (
        f"Two boosted models of {cost.column}, with all candidates and without the dropped columns, "
        f"each approve {percent(cost.approval_rate or 0)} of held-out rows. They are not your model. "
        "In brackets: 95% intervals."
    )
    header = ["Group", "Against", "Held-out rows", "Before", "After"]
    return TextTable("Impact ratios before and after the drop", header, "llrrr", rows, [note])
