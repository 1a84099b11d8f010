"""Which columns to drop."""

from collections.abc import Iterator, Sequence

from auditor.record.remedy import Remedy
from auditor.report.blocks import Line, Paragraph, TextTable, ViewBlock, as_paragraph, bold, paragraph
from auditor.report.context import Context
from auditor.report.names import group_of
from auditor.report.sections import drop_cost
from auditor.report.view import Section, answer
from auditor.wording import amount, counted, series, some

_NAMES_IN_ANSWER, _NAMES_IN_SECTION = 16, 500


def section(context: Context) -> Section:
    remedy = context.record.remedy
    answers = [answer("remedy", "What should be dropped?", _answer(context))] if context.was_searched else []
    blocks = list(_blocks(context, remedy)) if remedy and context.confirmed_by_group else []
    return Section("remedy", "What to drop", blocks, answers)


def _blocks(context: Context, remedy: Remedy) -> Iterator[ViewBlock]:
    if cost := remedy.label_cost:
        yield from map(as_paragraph, drop_cost.lines(cost))
    yield _drop(context, remedy, _NAMES_IN_SECTION)
    yield from map(paragraph, _consequences(context, remedy, _NAMES_IN_SECTION))
    if context.settings.cost:
        yield paragraph(f"At the costs given, this set costs {amount(remedy.cost)}.")
    if cost:
        yield drop_cost.table(cost).folded_if_long(300)
    yield _order(remedy).folded_if_long(300)
    yield paragraph(
        "Dropping columns ends the rules that use them. "
        "It does not stop a model from recovering a group from what is left.",
        look="note",
    )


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
            yield from drop_cost.lines(record.remedy.label_cost)
        yield _drop(context, record.remedy, _NAMES_IN_ANSWER)
        if consequences := list(_consequences(context, record.remedy, _NAMES_IN_ANSWER)):
            yield " ".join(consequences)


def _drop(context: Context, remedy: Remedy, most: int) -> Paragraph:
    """What to drop, naming about ``most`` columns."""
    if not remedy.drop:
        return paragraph("No column that may be dropped ends a finding.")
    size = "cheapest" if context.settings.cost else "smallest"
    which = f"the {size} set" if remedy.optimal else f"a set, perhaps not the {size},"
    ends = f"every {context.passed} finding{' that can be ended' if remedy.unavoidable else ''}"
    names, why = some(remedy.drop, most), f"{which} that ends {ends}"
    if remedy.label_cost:
        # Beside its cost, the drop is one side of a trade, which is the reader's to make.
        return paragraph("The drop is ", bold(names), f": {why}.")
    if len(remedy.drop) <= 4:
        return paragraph(bold(f"Drop {names}:"), f" {why}.")
    return paragraph(bold(f"Drop {len(remedy.drop):,} columns,"), f" {why}: {names}.")


def _consequences(context: Context, remedy: Remedy, most: int) -> Iterator[str]:
    """What a reader should know of the drop, naming about ``most`` findings."""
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
        swaps = [_swap(remedy.drop, other) for other in remedy.alternatives[: most // 8]]
        more = remedy.more_alternatives or len(swaps) < len(remedy.alternatives)
        yield f"Just as good: {'; or '.join(swaps)}{'; among others' if more else ''}."
    if remedy.unavoidable:
        kept = [(at + 1, f) for at, f in enumerate(context.record.findings) if at in remedy.unavoidable]
        named = some([f"#{n} ({' with '.join(f.columns)} for {group_of(f)})" for n, f in kept], most)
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
