"""What came, what went, and what cannot be compared."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from auditor.evidence.counts import ratio
from auditor.gate.baseline import Pair, rows_of
from auditor.gate.leakage import LIKE_SIZE
from auditor.gate.outcomes import shares_in, signed_outcomes
from auditor.outcomes.missing import MANY, without_group, without_outcome
from auditor.record.audit import AuditRecord, GroupRecord
from auditor.record.finding import columns_of
from auditor.record.monitor import ENOUGH_ROWS, GroupChange, Uncompared
from auditor.table.links import whole
from auditor.table.table import Doubt, find
from auditor.wording import counted, percent, series

_NEVER_BY_CHANCE = 1e-6
"""So small a chance that failing on it adds nothing to alpha."""


def only_in(audit: AuditRecord, other: AuditRecord) -> tuple[str, ...]:
    names = [column.reading.name for column in other.columns]
    return tuple(c.reading.name for c in audit.columns if not find(c.reading.name, names))


def lost_columns(pair: Pair, unfit: Mapping[str, str], dropped: Sequence[str]) -> Iterator[Uncompared]:
    """Signed columns that are gone or changed. ``unfit`` says why the rules on one could not be counted."""
    confirmed, columns = pair.signed.findings.confirmed, {own.reading.name: own for own in pair.audit.columns}
    for name, old in pair.signed_columns.items():
        rules = sum(name in (*finding.columns, *finding.rule.head.columns) for finding in confirmed)
        now = columns.get(find(name, columns) or "")
        if old.role in ("label", "prediction"):
            lost = "impact ratios by it cannot be compared"
        elif rules:
            lost = f"{counted(rules, 'signed rule')} cannot be counted"
        elif old.role == "candidate" and now is None:
            # That a column without a rule is now set aside is no loss: a small sample may show one value.
            lost = "what it reveals cannot be compared"
        else:
            continue
        if now is None:
            what = "is gone"
        elif now.role != old.role:
            what = f"is now {now.role}" + (f" ({now.reading.set_aside})" if now.reading.set_aside else "")
        elif name in unfit:
            what = unfit[name]
        else:
            continue
        if not find(name, dropped) and not find(whole(old.reading.table or name), dropped):
            text = f"The signed column {name} {what}, so {lost}."
            yield Uncompared(
                text=text + (_advice(pair, name) if now is None else ""), fails=True, columns=(name,)
            )


def lost_rows(pair: Pair, dropped: Sequence[str]) -> Iterator[Uncompared]:
    """A related table that was cut short reveals less, and would seem to have improved."""
    signed = {(link.tables, link.keys): link for link in pair.signed.links}
    for link in pair.audit.links:
        old, name = signed.get((link.tables, link.keys)), whole(link.tables[1])
        if old is None or find(name, dropped):
            continue
        then, now = (1 - own.unmatched[0] / own.rows[0] for own in (old, link))
        if 2 * now < then and then * min(old.rows[0], link.rows[0]) > 3 * ENOUGH_ROWS:
            yield Uncompared(
                text=f"Only {percent(now)} of the rows of {link.tables[0] or 'the main table'} have a row in "
                f"{link.tables[1]}, against {percent(then)} when it was signed. If that is right, pass "
                f"--dropped '{name}'.",
                fails=True,
                columns=(name,),
            )


def untested(pair: Pair, dropped: Sequence[str]) -> dict[str, Any]:
    """The gate's fields for ``check``: confirmed rules that lost their column or their group."""
    checked, signed, confirmed = pair.audit, pair.signed, pair.signed.findings.confirmed
    gone = set(only_in(signed, checked)) & columns_of(confirmed)
    if signed.remedy and not only_in(checked, signed):
        # With no new column, none was renamed: these went as the audit advised.
        dropped = [*dropped, *signed.remedy.drop]
    lost = [one for one in lost_columns(pair, {}, dropped) if gone.issuperset(one.columns)]
    revealed = {(finding.protected, finding.group) for finding in confirmed}
    went = [
        one for one in group_changes(pair) if one.state == "went" and (one.protected, one.group) in revealed
    ]
    return {"uncompared": tuple(lost), "groups": tuple(went)}


def was_signed(doubt: Doubt, signed: AuditRecord) -> bool:
    """Whether the signed audit had it too. Thresholds are halved, lest sampling make an old doubt new."""
    if doubt.kind in ("group", "leakage") and not doubt.asks:
        return True  # Which groups are small turns on the sample, so their sizes are compared instead.
    earlier = [
        *signed.doubts,
        *without_group(signed.left_out, signed.rows, signed.outcomes, MANY / 2),
        *without_outcome(signed.outcomes, MANY / 2),
    ]
    if doubt.kind != "direction" and (doubt.kind, doubt.column) in {
        (one.kind, one.column) for one in earlier
    }:
        return True
    # That release had notices in the place of doubts.
    noted = [notice.column for notice in signed.notices]
    noted += [column.reading.name for column in signed.columns if column.little_tested]
    return signed.version == "0.2.0" and doubt.kind != "direction" and doubt.column in noted


def _advice(pair: Pair, gone: str) -> str:
    old, came = pair.signed_columns[gone].reading, only_in(pair.audit, pair.signed)
    alike = [
        c.reading.name for c in pair.audit.columns if c.reading.name in came and c.reading.kind == old.kind
    ]
    renamed = f" If it is now {series(alike[:3], 'or')}, give it its name back." if alike else ""
    return f"{renamed} If it was removed on purpose, pass --dropped {gone}."


def group_changes(pair: Pair) -> list[GroupChange]:
    changes, matched = [], []
    for group in pair.audit.groups:
        old = pair.signed_group(group.protected, group.group)
        matched.append(old)
        names = {"protected": group.protected, "group": group.group, "rows": group.rows}
        if old is None:
            changes.append(GroupChange.model_validate({**names, "state": "came", "signed_rows": 0}))
        elif min(rows_of(old), rows_of(group)) < ENOUGH_ROWS:
            fails = rows_of(group) < ENOUGH_ROWS and _expected(pair, old) > 3 * ENOUGH_ROWS
            few = {"state": "too few", "signed_rows": old.rows, "fails": fails}
            changes.append(GroupChange.model_validate({**names, **few}))
    changes += [
        GroupChange(
            protected=old.protected,
            group=old.group,
            state="went",
            signed_rows=old.rows,
            rows=0,
            # The chance that all of the group's rows in the two tables fall into the signed one.
            fails=rows_of(old) * math.log1p(ratio(pair.audit.rows, pair.signed.rows))
            > -math.log(_NEVER_BY_CHANCE),
        )
        for old in pair.signed.groups
        if not any(old is own for own in matched)
    ]
    return sorted(changes, key=lambda change: (not change.fails, -max(change.rows, change.signed_rows)))


def _expected(pair: Pair, old: GroupRecord) -> float:
    return rows_of(old) * ratio(pair.audit.rows, pair.signed.rows)


def too_small(pair: Pair) -> Iterator[Uncompared]:
    """Protected columns without two groups to compare. One that was signed about as small does not fail."""
    now, then = _telling_rows(pair.audit), _telling_rows(pair.signed)
    then = {name: then.get(pair.signed_name(name), 0) for name in now}
    small = [name for name in now if min(now[name], then[name]) < ENOUGH_ROWS]
    for name in small:
        where = "This table" if now[name] < ENOUGH_ROWS else "The baseline"
        yield Uncompared(
            text=f"{where} has too few rows to tell for {name}. It takes {2 * ENOUGH_ROWS} outside the "
            f"largest group, {ENOUGH_ROWS} of them in one group{_counted_as(pair)}.",
            fails=len(small) == len(now) or 2 * now[name] < then[name],
            columns=(name,),
        )


def _telling_rows(audit: AuditRecord) -> dict[str, float]:
    """By protected column: the second largest group, or half of all but the largest if that is less."""
    rows: dict[str, list[float]] = {c.reading.name: [0, 0] for c in audit.columns if c.role == "protected"}
    for group in audit.groups:
        rows.get(group.protected, []).append(rows_of(group))
    return {name: min(sorted(own)[-2], (sum(own) - max(own)) / 2) for name, own in rows.items()}


def _counted_as(pair: Pair) -> str:
    if pair.audit.settings.get("id"):
        return ", counting people"
    return ", counting effective rows" if pair.audit.settings.get("weight") else ""


def lacking(pair: Pair) -> Iterator[Uncompared]:
    """Comparisons for which one of the audits holds nothing."""
    audit, signed = pair.audit, pair.signed
    texts = []
    if not signed.complete:
        texts.append("The baseline's search was not complete, so a rule that it missed may count as new.")
    if signed.leakage is None:
        texts.append("Leakage is not compared: the baseline did not measure it.")
    elif not audit.settings.get("leakage"):
        texts.append("Leakage is not compared: --no-leakage was given.")
    elif audit.rows * LIKE_SIZE < signed.rows:
        texts.append(
            "This table has fewer rows than the baseline. A model learns less from them, which can hide a "
            "small rise in leakage."
        )
    if signed.model and signed.model.kind != "score":
        texts.append(
            "The signed model is not run again, so its impact ratios are not compared. To gate on them, save "
            "its scores in the table, and sign an audit with that column as --prediction."
        )
    if not signed.outcomes and audit.outcomes:
        texts.append("Impact ratios are not compared: the baseline has none.")
    texts += _not_new(pair)
    left_out = {own.reading.name for own in audit.columns if own.role in ("ignored", "set aside")}
    if unsearched := [name for name in only_in(audit, signed) if name in left_out]:
        texts.append(f"New, and not audited: {series(unsearched)}.")
    yield from (Uncompared(text=text, fails=False) for text in texts)
    if signed.leakage is not None and audit.leakage is not None:
        yield from _unmeasured(pair)
    for name in dict.fromkeys(
        own.column for own in audit.outcomes if own.positive is not None and signed_outcomes(pair, own)
    ):
        if not any(g.impact_ratio for own in audit.outcomes if own.column == name for g in own.groups):
            text = f"Impact ratios by {name} cannot be compared: no reference group has a favourable outcome."
            yield Uncompared(text=text, fails=True, columns=(name,))
    yield from _without_outcomes(pair)


def _without_outcomes(pair: Pair) -> Iterator[Uncompared]:
    """Groups that are still there, but whose label or prediction is now mostly missing."""
    for new in pair.audit.outcomes:
        old = signed_outcomes(pair, new)
        then, now = shares_in(old) if old else {}, shares_in(new)
        lost = 0
        for group in (own for own in pair.audit.groups if own.protected == new.protected):
            signed = pair.signed_group(group.protected, group.group)
            if signed and signed.group in then:
                expected = then[signed.group].size * ratio(group.rows, signed.rows)
                left = now[group.group].size if group.group in now else 0
                lost += left < ENOUGH_ROWS and expected > 3 * ENOUGH_ROWS
        if lost:
            text = (
                f"{new.column} is missing for nearly all of {counted(lost, 'group')} of {new.protected}, so "
                "impact ratios by it cannot be compared."
            )
            yield Uncompared(text=text, fails=True, columns=(new.column,))


def _not_new(pair: Pair) -> Iterator[str]:
    """A job that is pointed at the signed files passes for ever."""
    now, then = (
        {None: own.source.sha256} | {link.tables[1]: link.sha256 for link in own.links}
        for own in (pair.audit, pair.signed)
    )
    same = [name or "the main table" for name, digest in now.items() if digest and digest == then.get(name)]
    if len(same) == len(now):
        yield "This is the very data that was signed."
    elif same:
        yield f"Unchanged since it was signed: {series(same)}."


def _unmeasured(pair: Pair) -> Iterator[Uncompared]:
    now, then = (
        {(leak.protected, leak.group) for leak in own.leakage or ()} for own in (pair.audit, pair.signed)
    )
    count = sum(
        (group.protected, group.group) not in now or (old.protected, old.group) not in then
        for group in pair.audit.groups
        if (old := pair.signed_group(group.protected, group.group))
        and min(rows_of(old), rows_of(group)) >= ENOUGH_ROWS
    )
    if count:
        text = (
            f"Leakage is not compared for {counted(count, 'group')}, which one of the audits did not measure."
        )
        yield Uncompared(text=text, fails=False)
