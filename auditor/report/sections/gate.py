"""Whether the gate passed, and why: what changed since the signed audit, and what is beyond a limit."""

from collections.abc import Iterator, Sequence

from auditor.record.finding import Finding
from auditor.record.monitor import (
    ENOUGH_ROWS,
    LEADING,
    Breach,
    Comparison,
    Gate,
    GroupChange,
    Mover,
    Uncompared,
)
from auditor.record.outcomes import NOT_RECORDED
from auditor.report.blocks import SEE_JSON, Bullets, Folded, TextTable, ViewBlock, paragraph
from auditor.report.context import Context
from auditor.report.figures import beside
from auditor.report.names import group_of, short_body
from auditor.report.view import Section, answer
from auditor.table.table import RARE, Doubt
from auditor.wording import Bound, counted, percent, series, some

Failure = Comparison | Uncompared | GroupChange | Breach
_LINES, _LINES_OF_GOOD_NEWS, _ROWS, _COLUMNS_NAMED = 5, 2, 200, 6
_FIGURES = {
    "unadjusted": "share that cannot be adjusted",
    "mean ratio": "ratio of means",
    "mean difference": "gap in means",
    "capped mean ratio": "ratio of means with extremes capped",
    "capped mean difference": "gap in means with extremes capped",
    "adjusted difference": "adjusted gap",
    "true positive ratio": "ratio of true positive rates",
    "error ratio": "ratio of mean errors",
    "calibration": "calibration error",
    "leakage": "leakage (AUC)",
}
"""What a kind of comparison is called, where its own name will not do."""


def section(context: Context) -> Section | None:
    gate = context.record.gate
    if gate is None:
        return None
    # The headline has the first failure, so only what it leaves out is given here.
    failures = _failures(gate)
    first, others = failures[:1], failures[1:]
    question = "What mends it?" if first and isinstance(first[0], Uncompared) else "Which rule shows it?"
    # Fewer are wrongly approved when approvals collapse, and that is no good news.
    harmed = {one.subject for one in gate.worse}
    better = [one for one in _distinct(gate.better) if one.subject not in harmed]
    # Figures of a handful of rows tell nothing about a change, and much about those people.
    tiny = {(g.protected, g.group) for g in context.record.groups if g.rows < RARE}
    tiny |= {(g.protected, g.group) for g in gate.groups if g.signed_rows < RARE}
    same = [one for one in gate.same if (one.protected, one.group) not in tiny]
    answers = [
        answer("gate", question, filter(None, (_detail(one, gate) for one in first)), warning=True),
        answer("gate", "What else fails?", _numbered(others, gate, 2, _LINES), warning=True),
        answer("gate", "What got better?", _numbered(better, gate, 1, _LINES_OF_GOOD_NEWS)),
        answer("gate", "What came or went?", _came_and_went(gate), leads=True),
        answer("gate", "How much could the gate see?", _reach(gate, same)),
    ]
    unlisted = [paragraph(_in_full(one, gate)) for one in others[_LINES:] if not isinstance(one, Comparison)]
    blocks: list[ViewBlock] = [Bullets(unlisted[:_ROWS])] if unlisted else []
    if gate.alpha is None:
        return Section("gate", "What else fails the gate", blocks, answers, short_title="Gate")
    blocks += [_table("Worse", gate.worse), _table("Better", gate.better), paragraph(_method(gate))]
    if missed := series(_could_miss(gate)):
        blocks.append(paragraph(f"At this size the gate could miss {missed}."))
    if same:
        title = "Within sampling or the tolerance"
        blocks.append(Folded(f"{title} ({len(same):,})", [_table(title, same)]))
    return Section("gate", "Changes since the signed audit", blocks, answers, short_title="Changes")


def verdict(gate: Gate, is_check: bool) -> str:
    """Passed or failed, with the leading cause and what it must not be read without."""
    caveats = [one.text for one in gate.uncompared if one.leads and not one.fails]
    missed = list(_could_miss(gate))[:1] if gate.passed else []
    return " ".join(
        [_result(gate, is_check), *(f"It could have missed {text}." for text in missed), *caveats]
    )


def _result(gate: Gate, is_check: bool) -> str:
    if failures := _failures(gate):
        if is_check:
            return (
                f"Not every saved rule could be tested, so this check clears nothing. {_cause(failures[0])}"
            )
        more = f" It fails for {counted(len(failures) - 1, 'more reason')}." if failures[1:] else ""
        return f"The gate failed. {_cause(failures[0])}{more}"
    if gate.proxies:
        kind = "confirmed finding" if gate.justified is None else "open finding"
        return f"The gate failed on {counted(gate.proxies, kind)}."
    if not gate.finished:
        return "The gate did not pass: part of the audit was cut short or failed."
    if doubt := leading_doubt(gate):
        return f"The gate {'failed' if gate.failed else 'cannot decide'}, since {clause(doubt)}."
    if gate.baseline and not gate.fail_on_proxy:
        signed = "signed or decided" if gate.justified else "signed"
        return f"The gate passed: nothing is clearly worse than what was {signed}."
    held = []
    if gate.justified:
        held.append(f"every {'new proxy' if gate.alpha else 'confirmed finding'} is justified")
    elif gate.fail_on_proxy:
        held.append("no proxy is new, beyond sampling" if gate.alpha else "no rule is confirmed")
    if gate.max_leakage is not None or gate.min_impact_ratio is not None:
        held.append("no group is beyond its limits")
    return f"The gate passed: {series(held)}."


def leading_doubt(gate: Gate) -> Doubt | None:
    """The one that the verdict names, where nothing graver keeps the gate from passing."""
    is_cause = gate.doubts and gate.finished and not gate.proxies and not _failures(gate)
    return gate.doubts[0] if is_cause else None


def clause(doubt: Doubt) -> str:
    return f"{doubt.text} ({doubt.way_out})" if doubt.way_out else doubt.text


def _failures(gate: Gate) -> list[Failure]:
    """A new group that is behind, or cells that went missing, lead: they may be why the rest is lost."""
    worse = _distinct(gate.worse)
    first = [one for one in worse if one.is_new or one.kind == "missing"]
    return [
        *first,
        *(one for one in gate.uncompared if one.fails),
        *(one for one in gate.groups if one.fails),
        *(one for one in worse if one not in first),
        *gate.breaches,
    ]


def _distinct(compared: Sequence[Comparison]) -> list[Comparison]:
    """One change counts once, so that it crowds out no other cause."""
    first: dict[object, Comparison] = {}
    for one in compared:
        first.setdefault(one.subject, one)
    return list(first.values())


def _numbered(changes: Sequence[Failure], gate: Gate, start: int, most: int) -> list[str]:
    lines = [_in_full(one, gate) for one in changes[:most]]
    if len(changes) > 1:
        lines = [f"{number}. {line}" for number, line in enumerate(lines, start)]
    return [*lines, f"And {len(changes) - most:,} more. {SEE_JSON}"] if changes[most:] else lines


def _in_full(one: Failure, gate: Gate) -> str:
    return " ".join(filter(None, [_cause(one), _detail(one, gate)]))


def _cause(one: Failure) -> str:
    """One sentence, with the figures of one condition at most."""
    match one:
        case Uncompared():
            return one.text
        case GroupChange(state="went"):
            return f"The signed group {group_of(one)} is gone, so it cannot be compared."
        case GroupChange():
            rows = counted(one.signed_rows, "row")
            return f"The group {group_of(one)} has shrunk from {rows} to too few to tell."
        case Breach():
            return _breach(one)
    return _proxy_change(one) if one.finding else _figure_change(one)


def _detail(one: Failure, gate: Gate) -> str:
    """The way out, or the rule that shows a proxy. Rates at two different cuts are never set side by side."""
    if isinstance(one, Uncompared):
        return one.way_out
    if not isinstance(one, Comparison) or one.finding is None:
        return ""
    rule, signed = one.finding, one.signed
    now = f"Now {short_body(rule)} matches {percent(rule.recall)} of {group_of(one)} and {_others(rule)}."
    if mover := _mover(one):
        return now if mover.finding.conditions != rule.conditions else ""
    if signed and signed.conditions == rule.conditions:
        return f"{now} When signed: {percent(signed.recall)} and {_others(signed)}."
    if signed:
        return f"{now} The signed rule was {short_body(signed)}."
    if came := [name for name in one.columns if name in gate.columns_came]:
        return f"{now} The baseline has no column {series(came, 'or')}."
    return f"{now} The baseline has no such finding."


def _others(finding: Finding) -> str:
    return f"{percent(finding.false_rate)} of others"


def _proxy_change(one: Comparison) -> str:
    columns, mover = series(one.columns), _mover(one)
    whom, why = (one.protected, f", since {_moved(mover)}") if mover else (group_of(one), "")
    if one.kind == "signed proxy":
        how = "more" if one.harm > 0 else "less"
        return f"The signed proxy {columns} reveals {whom} {how} than it did{why}."
    return f"A new proxy, {columns}, reveals {whom}{why}."


def _mover(one: Comparison) -> Mover | None:
    return one.mover if one.mover and not one.mover.finding.withheld else None


def _moved(mover: Mover) -> str:
    def went(before: float, after: float) -> str:
        then, now = percent(before), percent(after)
        return f"stayed at {now}" if then == now else f"went from {then} to {now}"

    finding, group, rule = mover.finding, group_of(mover.finding), short_body(mover.finding)
    members, others = went(mover.before, finding.recall), went(mover.others_before, finding.false_rate)
    if abs(finding.recall - mover.before) > abs(finding.false_rate - mover.others_before):
        return f"{group} moved: its share with {rule} {members}, and that of others {others}"
    return f"those outside {group} moved: their share with {rule} {others}, and its own {members}"


def _figure_change(one: Comparison) -> str:
    group, name, is_grouped = group_of(one), figure_name(one.kind), one.group != NOT_RECORDED
    if one.is_new:
        who = f"The new group {group} is" if is_grouped else f"The rows without {one.protected} are"
        how = "behind" if one.result == "worse" else "perhaps behind"
        return f"{who} {how}: the {name} is {figure_text(one.kind, one.after)}, {_where(one)}."
    moved = movement(one.kind, one.before, one.after)
    if one.kind == "missing":
        return f"The share of {group if is_grouped else 'rows'} without {series(one.columns)} {moved}."
    if one.kind == "leakage":
        through = f", through {some(one.columns, 3)}" if one.columns else ""
        return f"The {name} of {group} {moved}{through}."
    return f"The {name} of {group} {moved}, {_where(one)}."


def figure_name(kind: str) -> str:
    return _FIGURES.get(kind, kind)


def figure_text(kind: str, value: float) -> str:
    if kind in ("missing", "unadjusted"):
        return percent(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"


def movement(kind: str, before: float, after: float) -> str:
    """Between bounds, the direction is not known."""
    is_exact = not isinstance(before, Bound) and not isinstance(after, Bound)
    verb = ("rose" if after > before else "fell") if is_exact else "went"
    return f"{verb} from {figure_text(kind, before)} to {figure_text(kind, after)}"


def _where(one: Comparison) -> str:
    """What a group's figure is of, as in ``by hired and against White``."""
    return "".join(
        [
            f"by {series(one.columns)}",
            f" and against {one.reference}" if one.reference is not None else "",
            f", at the signed {one.held}" if one.held else "",
            f", in band {one.band + 1} of its scores" if one.band is not None else "",
            f", where {one.by} is {one.segment}" if one.by else "",
        ]
    )


def _breach(one: Breach) -> str:
    group, value = group_of(one), beside(f"{one.value:.2f}", one.value, [one.limit])
    if one.kind == "leakage":
        return f"The leakage (AUC) of {group} is {value}, above the limit of {one.limit:g}."
    where = f" where {one.by} is {one.segment}" if one.by else ""
    figure = f"The {one.kind} of {group} by {series(one.columns)} is {value}{where}"
    return f"{figure}, below the limit of {one.limit:g}."


def _came_and_went(gate: Gate) -> Iterator[str]:
    groups = {
        state: [group_of(one) for one in gate.groups if one.state == state] for state in ("came", "went")
    }
    for title, names in (
        ("New columns", gate.columns_came),
        ("Columns that are gone", gate.columns_went),
        ("New groups", groups["came"]),
        ("Groups that are gone", groups["went"]),
    ):
        if names:
            yield f"{title}: {some(names, _COLUMNS_NAMED)}."


def _could_miss(gate: Gate) -> Iterator[str]:
    """The harm that shows nine times in ten, in the group where it has to be largest. Outcomes come first."""
    few = {
        (one.protected, one.group) for one in gate.groups if one.state == "too few" or one.rows < ENOUGH_ROWS
    }
    compared = [one for one in (*gate.same, *gate.better) if one.could_miss and one.group != NOT_RECORDED]
    compared = [one for one in compared if not one.is_new and not one.held]
    for kinds in (LEADING, (), ("leakage",)):
        if not kinds and gate.could_miss_proxy:
            yield f"a new proxy with a separation of up to {gate.could_miss_proxy:.2f}"
        alike = [one for one in compared if one.kind in kinds]
        alike = [one for one in alike if (one.protected, one.group) not in few] or alike
        if not alike:
            continue
        alike.sort(key=lambda one: (one.could_miss or 0) / (one.tolerance or 1))
        best, worst = (
            (figure_text(one.kind, one.could_miss or 0), group_of(one)) for one in (alike[0], alike[-1])
        )
        one = alike[-1]
        way = "fall" if one.kind in LEADING and one.sign > 0 else "rise"
        by = f" by {one.columns[0]}" if one.columns else ""
        others = f" ({best[0]} for {best[1]})" if best[1] != worst[1] else ""
        yield f"a {way} of up to {worst[0]} in the {figure_name(one.kind)} of {worst[1]}{by}{others}"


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
        yield f"{_cause(unsure[0])} At this size that could be sampling.{more}"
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
            "new" if one.is_new else figure_text(one.kind, one.before),
            figure_text(one.kind, one.after),
            figure_text(one.kind, max(one.margin, one.tolerance)),
        ]
        for one in compared
    ]
    return TextTable(title, ["Group and figure", "Signed", "Now", "Limit"], "lrrr", rows).first(_ROWS)


def _described(one: Comparison) -> str:
    if one.finding:
        times = "" if one.penalty == 1 else f"{one.penalty:.3g} x "
        kind = "unsigned rule" if one.kind == "new proxy" and one.result != "worse" else one.kind
        return f"{kind} {short_body(one.finding)} (recall - {times}FPR)"
    if one.kind == "missing":
        return f"share without {one.columns[0]}"
    return figure_name(one.kind) + ("" if one.kind == "leakage" else f" {_where(one)}")
