"""What a gate found, in sentences."""

from collections.abc import Iterator, Sequence

from auditor.record.finding import Finding
from auditor.record.monitor import Breach, Comparison, Gate, GroupChange
from auditor.report.figures import beside
from auditor.report.names import group_name, some
from auditor.report.phrases import short_rule
from auditor.table.table import Doubt
from auditor.wording import counted, percent, series

_COLUMNS_NAMED = 6


def verdict(gate: Gate, is_check: bool) -> str:
    """Passed or failed, with the leading cause."""
    reasons = causes(gate)
    if is_check and reasons:
        return f"Not every saved rule could be tested, so this check clears nothing. {reasons[0]}."
    if reasons:
        more = f" It fails for {counted(len(reasons) - 1, 'more reason')}." if len(reasons) > 1 else ""
        return f"The gate failed. {reasons[0]}.{more}"
    if gate.proxies:
        still_open = "" if gate.justified is None else f" on {counted(gate.proxies, 'open finding')}"
        return f"The gate failed{still_open}."
    if not gate.finished:
        return "The gate did not pass: part of the audit was cut short or failed."
    if gate.doubts:
        return f"The gate {'failed' if gate.failed else 'cannot decide'}, since {clause(gate.doubts[0])}."
    if gate.baseline and not gate.fail_on_proxy:
        signed = "signed or decided" if gate.justified else "signed"
        return (
            f"The gate passed: nothing is worse than what was {signed}, beyond sampling and the tolerances."
        )
    held = []
    if gate.justified:
        held.append(f"every {'new proxy' if gate.alpha else 'confirmed finding'} is justified")
    elif gate.fail_on_proxy:
        held.append("no proxy is new, beyond sampling" if gate.alpha else "no rule is confirmed")
    if gate.max_leakage is not None or gate.min_impact_ratio is not None:
        held.append("no group is beyond its limits")
    return f"The gate passed: {series(held)}."


def causes(gate: Gate) -> list[str]:
    return [
        *(one.text.partition(". ")[0].rstrip(".") for one in gate.uncompared if one.fails),
        *(group_change(one).rstrip(".") for one in gate.groups if one.fails),
        *map(cause, distinct(gate.worse)),
        *(breach(one).rstrip(".") for one in gate.breaches),
    ]


def clause(doubt: Doubt) -> str:
    return f"{doubt.text} ({doubt.way_out})" if doubt.way_out else doubt.text


def distinct(compared: Sequence[Comparison]) -> list[Comparison]:
    """A proxy counts once for a protected column, so that it crowds out no other cause."""
    first: dict[object, Comparison] = {}
    for one in compared:
        first.setdefault((one.protected, one.columns, None if one.finding else (one.kind, one.group)), one)
    return list(first.values())


def cause(one: Comparison) -> str:
    """What moved, without the figures of a rule."""
    group, columns, worse = group_name(one.protected, one.group), series(one.columns), one.harm > 0
    if one.kind == "new proxy":
        return (
            f"A new proxy, {columns}, reveals {group}" if one.result == "worse" else f"{columns} for {group}"
        )
    if one.kind == "signed proxy":
        return f"The signed proxy {columns} reveals {group} {'more' if worse else 'less'} than it did"
    moved = f"{'rose' if one.after > one.before else 'fell'} from {one.before:.2f} to {one.after:.2f}"
    if one.kind == "leakage":
        through = f", through {some(one.columns, 3)}" if one.columns else ""
        return f"The leakage (AUC) of {group} {moved}{through}"
    return f"The impact ratio of {group} {moved}, by {columns} and against {one.reference}"


def change(one: Comparison, gate: Gate) -> str:
    """What moved, before and after."""
    if one.finding is None:
        return f"{cause(one)}."
    now = f"{body(one.finding)} matches {rates(one.finding)}"
    if one.signed is None:
        came = [name for name in one.columns if name in gate.columns_came]
        then = (
            f"The baseline has no column {series(came, 'or')}" if came else "The baseline has no such finding"
        )
    elif one.signed.conditions == one.finding.conditions:
        then = f"When signed: {rates(one.signed)}"
    else:
        then = f"When signed, {body(one.signed)} matched {rates(one.signed)}"
    return f"{cause(one)}: {now}. {then}."


def body(finding: Finding) -> str:
    return short_rule(finding).removesuffix(f" -> {finding.rule.head}")


def rates(finding: Finding) -> str:
    others = finding.fp / ((finding.fp + finding.tn) or 1)
    return f"{percent(finding.recall)} of the group and {percent(others)} of others"


def breach(one: Breach) -> str:
    group, value = group_name(one.protected, one.group), beside(f"{one.value:.2f}", one.value, [one.limit])
    if one.kind == "leakage":
        return f"The leakage (AUC) of {group} is {value}, above the limit of {one.limit:g}."
    return (
        f"The impact ratio of {group} by {series(one.columns)} is {value}, below the limit of {one.limit:g}."
    )


def group_change(one: GroupChange) -> str:
    group = group_name(one.protected, one.group)
    if one.state == "went":
        return f"The signed group {group} is gone, so it cannot be compared."
    return f"The group {group} has shrunk from {counted(one.signed_rows, 'row')} to too few to tell."


def came_and_went(gate: Gate) -> Iterator[str]:
    groups = {
        state: [group_name(one.protected, one.group) for one in gate.groups if one.state == state]
        for state in ("came", "went")
    }
    for title, names in (
        ("New columns", gate.columns_came),
        ("Columns that are gone", gate.columns_went),
        ("New groups", groups["came"]),
        ("Groups that are gone", groups["went"]),
    ):
        if names:
            yield f"{title}: {some(names, _COLUMNS_NAMED)}."
