"""What a gate found, in sentences."""

from collections.abc import Iterator, Sequence

from auditor.record.finding import Finding
from auditor.record.monitor import ENOUGH_ROWS, LEADING, Breach, Comparison, Gate, GroupChange, Mover
from auditor.record.outcomes import NOT_RECORDED
from auditor.report.figures import beside
from auditor.report.names import group_of, short_rule
from auditor.table.table import Doubt
from auditor.wording import Bound, counted, percent, series, some

_COLUMNS_NAMED = 6
FIGURES = {
    "unadjusted": "share that cannot be adjusted",
    "mean ratio": "ratio of means",
    "mean difference": "gap in means",
    "adjusted difference": "adjusted gap",
    "true positive ratio": "ratio of true positive rates",
    "error ratio": "ratio of mean errors",
    "calibration": "calibration error",
    "leakage": "leakage (AUC)",
}
"""What a kind of comparison is called, where its own name will not do."""


def verdict(gate: Gate, is_check: bool) -> str:
    """Passed or failed, with the leading cause and what it must not be read without."""
    caveats = [one.text for one in gate.uncompared if one.leads and not one.fails]
    missed = list(could_miss(gate))[:1] if gate.passed else []
    return " ".join(
        [_result(gate, is_check), *(f"It could have missed {text}." for text in missed), *caveats]
    )


def could_miss(gate: Gate) -> Iterator[str]:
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
        best, worst = ((number(one.could_miss or 0), group_of(one)) for one in (alike[0], alike[-1]))
        one = alike[-1]
        way = "fall" if one.kind in LEADING and one.sign > 0 else "rise"
        by = f" by {one.columns[0]}" if one.columns else ""
        others = f" ({best[0]} for {best[1]})" if best[1] != worst[1] else ""
        yield f"a {way} of up to {worst[0]} in the {figure_name(one)} of {worst[1]}{by}{others}"


def _result(gate: Gate, is_check: bool) -> str:
    reasons = causes(gate)
    if is_check and reasons:
        return f"Not every saved rule could be tested, so this check clears nothing. {reasons[0]}."
    if reasons:
        more = f" It fails for {counted(len(reasons) - 1, 'more reason')}." if len(reasons) > 1 else ""
        return f"The gate failed. {reasons[0]}.{more}"
    if gate.proxies:
        kind = "confirmed finding" if gate.justified is None else "open finding"
        return f"The gate failed on {counted(gate.proxies, kind)}."
    if not gate.finished:
        return "The gate did not pass: part of the audit was cut short or failed."
    if gate.doubts:
        return f"The gate {'failed' if gate.failed else 'cannot decide'}, since {clause(gate.doubts[0])}."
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


def causes(gate: Gate) -> list[str]:
    """A new group that is behind, or cells that went missing, lead: they may be why the rest is lost."""
    worse = distinct(gate.worse)
    first = [one for one in worse if one.is_new or one.kind == "missing"]
    return [
        *map(cause, first),
        *(one.text.partition(". ")[0].rstrip(".") for one in gate.uncompared if one.fails),
        *(group_change(one).rstrip(".") for one in gate.groups if one.fails),
        *(cause(one) for one in worse if one not in first),
        *(breach(one).rstrip(".") for one in gate.breaches),
    ]


def clause(doubt: Doubt) -> str:
    return f"{doubt.text} ({doubt.way_out})" if doubt.way_out else doubt.text


def distinct(compared: Sequence[Comparison]) -> list[Comparison]:
    """One change counts once, so that it crowds out no other cause."""
    first: dict[object, Comparison] = {}
    for one in compared:
        first.setdefault(one.subject, one)
    return list(first.values())


def figure_name(one: Comparison) -> str:
    return FIGURES.get(one.kind, one.kind)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"


def figure_text(one: Comparison, value: float) -> str:
    return percent(value) if one.kind in ("missing", "unadjusted") else number(value)


def where(one: Comparison) -> str:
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


def cause(one: Comparison) -> str:
    """What moved, with the figures of one condition at most."""
    group, columns = group_of(one), series(one.columns)
    if one.finding:
        mover = _mover(one)
        whom, why = (one.protected, f", since {_moved(mover)}") if mover else (group, "")
        if one.kind == "signed proxy":
            how = "more" if one.harm > 0 else "less"
            return f"The signed proxy {columns} reveals {whom} {how} than it did{why}"
        return f"A new proxy, {columns}, reveals {whom}{why}"
    before, after = figure_text(one, one.before), figure_text(one, one.after)
    if one.is_new:
        who = (
            f"The new group {group} is"
            if one.group != NOT_RECORDED
            else f"The rows without {one.protected} are"
        )
        how = "behind" if one.result == "worse" else "perhaps behind"
        return f"{who} {how}: the {figure_name(one)} is {after}, {where(one)}"
    is_exact = not isinstance(one.before, Bound) and not isinstance(one.after, Bound)
    moved = (
        f"{('rose' if one.after > one.before else 'fell') if is_exact else 'went'} from {before} to {after}"
    )
    if one.kind == "missing":
        return f"The share of {'rows' if one.group == NOT_RECORDED else group} without {columns} {moved}"
    if one.kind == "leakage":
        through = f", through {some(one.columns, 3)}" if one.columns else ""
        return f"The leakage (AUC) of {group} {moved}{through}"
    return f"The {figure_name(one)} of {group} {moved}, {where(one)}"


def _mover(one: Comparison) -> Mover | None:
    return one.mover if one.mover and not one.mover.finding.withheld else None


def _moved(mover: Mover) -> str:
    finding, group = mover.finding, group_of(mover.finding)
    sides = [(mover.before, finding.recall), (mover.others_before, finding.false_rate)]
    texts = ((percent(before), percent(after)) for before, after in sides)
    of_group, others = (
        f"stayed at {now}" if then == now else f"went from {then} to {now}" for then, now in texts
    )
    if abs(sides[0][1] - sides[0][0]) > abs(sides[1][1] - sides[1][0]):
        return f"{group} moved: its share with {body(finding)} {of_group}, and that of others {others}"
    return f"those outside {group} moved: their share with {body(finding)} {others}, and its own {of_group}"


def change(one: Comparison, gate: Gate) -> str:
    """The cause, and the rule that shows it. Rates at two different cuts are never set side by side."""
    if one.finding is None:
        return f"{cause(one)}."
    group = group_of(one)
    now = f"{body(one.finding)} matches {percent(one.finding.recall)} of {group} and {_others(one.finding)}"
    if mover := _mover(one):
        return f"{cause(one)}." + (
            f" Now {now}." if mover.finding.conditions != one.finding.conditions else ""
        )
    came = [name for name in one.columns if name in gate.columns_came]
    then = f"The baseline has no column {series(came, 'or')}" if came else "The baseline has no such finding"
    if one.signed and one.signed.conditions == one.finding.conditions:
        then = f"When signed: {percent(one.signed.recall)} and {_others(one.signed)}"
    elif one.signed:
        then = f"The signed rule was {body(one.signed)}"
    return f"{cause(one)}: {now}. {then}."


def body(finding: Finding) -> str:
    return short_rule(finding).removesuffix(f" -> {finding.rule.head}")


def _others(finding: Finding) -> str:
    return f"{percent(finding.false_rate)} of others"


def breach(one: Breach) -> str:
    group, value = group_of(one), beside(f"{one.value:.2f}", one.value, [one.limit])
    if one.kind == "leakage":
        return f"The leakage (AUC) of {group} is {value}, above the limit of {one.limit:g}."
    where = f" where {one.by} is {one.segment}" if one.by else ""
    figure = f"The impact ratio of {group} by {series(one.columns)} is {value}{where}"
    return f"{figure}, below the limit of {one.limit:g}."


def group_change(one: GroupChange) -> str:
    group = group_of(one)
    if one.state == "went":
        return f"The signed group {group} is gone, so it cannot be compared."
    return f"The group {group} has shrunk from {counted(one.signed_rows, 'row')} to too few to tell."


def came_and_went(gate: Gate) -> Iterator[str]:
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
