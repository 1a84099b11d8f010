"""Whether the gate passed: what got worse or better since the signed audit, and what is beyond a limit."""

from collections.abc import Iterator, Sequence

from auditor.record.monitor import ENOUGH_ROWS, LEADING, Comparison, Gate
from auditor.report import changes
from auditor.report.blocks import SEE_JSON, Bullets, Folded, TextTable, ViewBlock, paragraph
from auditor.report.context import Context
from auditor.report.names import group_of
from auditor.report.view import Section, answer
from auditor.table.table import RARE
from auditor.wording import counted, series, some

_LINES, _LINES_OF_GOOD_NEWS, _ROWS = 5, 2, 200


def section(context: Context) -> Section | None:
    gate = context.record.gate
    if gate is None:
        return None
    worse = [changes.change(one, gate) for one in changes.distinct(gate.worse)]
    # Fewer are wrongly approved when approvals collapse, and that is no good news.
    harmed = {one.subject for one in gate.worse}
    better = [changes.change(one, gate) for one in changes.distinct(gate.better) if one.subject not in harmed]
    breaches = [changes.breach(one) for one in gate.breaches]
    blind = [one.text for one in gate.uncompared if one.fails]
    blind += [changes.group_change(one) for one in gate.groups if one.fails]
    # Figures of a handful of rows tell nothing about a change, and much about those people.
    tiny = {(g.protected, g.group) for g in context.record.groups if g.rows < RARE}
    tiny |= {(g.protected, g.group) for g in gate.groups if g.signed_rows < RARE}
    same = [one for one in gate.same if (one.protected, one.group) not in tiny]
    # The headline has the first cause.
    said = f"{next(iter(changes.causes(gate)), '')}."
    blind, worse, breaches = (lines if lines != [said] else [] for lines in (blind, worse, breaches))
    answers = [
        answer("gate", "What cannot be compared?", _first(blind), warning=True),
        answer("gate", "What got worse?", _first(worse), warning=True),
        answer("gate", "What is beyond a limit?", _first(breaches), warning=True),
        answer("gate", "What got better?", _first(better, _LINES_OF_GOOD_NEWS)),
        answer("gate", "What came or went?", changes.came_and_went(gate), leads=True),
        answer("gate", "How much could the gate see?", _reach(gate, same)),
    ]
    blocks: list[ViewBlock] = []
    if unlisted := [line for lines in (blind, breaches) if len(lines) > _LINES for line in lines]:
        blocks.append(Bullets([paragraph(line) for line in unlisted[:_ROWS]]))
    if gate.alpha is not None:
        blocks += [_table("Worse", gate.worse), _table("Better", gate.better), paragraph(_method(gate))]
        if missed := series(changes.could_miss(gate)):
            blocks.append(paragraph(f"At this size the gate could miss {missed}."))
        if same:
            title = "Within sampling or the tolerance"
            blocks.append(Folded(f"{title} ({len(same):,})", [_table(title, same)]))
    if gate.alpha is None:
        return Section("gate", "Gate", blocks, answers)
    return Section("gate", "Changes since the signed audit", blocks, answers, short_title="Changes")


def _first(lines: Sequence[str], most: int = _LINES) -> Sequence[str]:
    if len(lines) < 2:
        return lines
    numbered = [f"{number}. {line}" for number, line in enumerate(lines[:most], 1)]
    return numbered if len(lines) <= most else [*numbered, f"And {len(lines) - most:,} more. {SEE_JSON}"]


def _reach(gate: Gate, same: Sequence[Comparison]) -> Iterator[str]:
    if gate.baseline and gate.alpha is not None:
        total = len(gate.worse) + len(gate.better) + len(gate.same)
        signed = f"{gate.baseline.name or 'the signed table'} ({counted(gate.baseline.rows, 'row')})"
        yield f"It made {counted(total, 'comparison')} with {signed}."
    few = [group_of(one) for one in gate.groups if one.state == "too few"]
    if few:
        yield f"Too few rows (under {ENOUGH_ROWS}) to tell any but a total change: {some(few, 4)}."
    unsure = [
        one
        for one in same
        if one.finding is None
        and one.kind in (*LEADING, "leakage")
        and one.harm >= one.tolerance
        and group_of(one) not in few
    ]
    if unsure:
        more = f" So could {counted(len(unsure) - 1, 'smaller move')}." if len(unsure) > 1 else ""
        yield f"{changes.cause(unsure[0])}. At this size that could be sampling.{more}"
    yield from (one.text for one in gate.uncompared if not one.fails and not one.leads)


def _method(gate: Gate) -> str:
    return (
        "A figure is worse if it moved by more than its limit: what sampling explains, or the tolerance if "
        "that is larger. Between two samples of one population, the chance that any is called worse is at "
        f"most about {gate.alpha:.3g}. A rule's figure is its recall less its false positive rate (FPR), or "
        "less a multiple of it. Where the baseline did not count the rule, the signed figure is the most "
        "that it can have reached there. A new group is held to parity."
    )


def _table(title: str, compared: Sequence[Comparison]) -> TextTable:
    """Few columns, so that a phone shows the figures."""
    rows = [
        [
            f"{group_of(one)}: {_described(one)}",
            "new" if one.is_new else changes.figure_text(one, one.before),
            changes.figure_text(one, one.after),
            changes.figure_text(one, max(one.margin, one.tolerance)),
        ]
        for one in compared
    ]
    return TextTable(title, ["Group and figure", "Signed", "Now", "Limit"], "lrrr", rows).first(_ROWS)


def _described(one: Comparison) -> str:
    if one.finding:
        times = "" if one.penalty == 1 else f"{one.penalty:.3g} x "
        kind = "unsigned rule" if one.kind == "new proxy" and one.result != "worse" else one.kind
        return f"{kind} {changes.body(one.finding)} (recall - {times}FPR)"
    if one.kind == "missing":
        return f"share without {one.columns[0]}"
    return changes.figure_name(one) + ("" if one.kind == "leakage" else f" {changes.where(one)}")
