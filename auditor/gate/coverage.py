"""What came, what went, and what cannot be compared."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from auditor.evidence.counts import ratio
from auditor.gate.baseline import Pair, doubts_in, rows_of, size_of
from auditor.gate.figures import lacks_the_ungrouped, signed_outcomes
from auditor.gate.leakage import LIKE_SIZE
from auditor.gate.proxies import Proxies
from auditor.record.audit import AuditRecord
from auditor.record.finding import columns_of
from auditor.record.monitor import ENOUGH_ROWS, GroupChange, Uncompared
from auditor.table.links import whole
from auditor.table.table import RARE, Doubt, find
from auditor.wording import counted, percent, series

_NEVER_BY_CHANCE = 1e-6
"""So small a chance that failing on it adds nothing to alpha."""
_IN_SMALL_GROUPS = 0.02
"""A share of the rows that may come to be in small groups, beyond twice the signed one."""


def only_in(audit: AuditRecord, other: AuditRecord) -> tuple[str, ...]:
    names = [column.reading.name for column in other.columns]
    return tuple(c.reading.name for c in audit.columns if not find(c.reading.name, names))


def lost_columns(pair: Pair, unfit: Mapping[str, str], dropped: Sequence[str]) -> Iterator[Uncompared]:
    """Signed columns that are gone or changed. ``unfit`` says why the rules on one could not be counted."""
    confirmed = pair.signed.findings.confirmed
    columns = {column.reading.name: column for column in pair.audit.columns}
    for name, old in pair.signed_columns.items():
        rules = sum(name in (*finding.columns, *finding.rule.head.columns) for finding in confirmed)
        now = columns.get(find(name, columns) or "")
        if old.role in ("label", "prediction"):
            lost = "outcomes by it cannot be compared"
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
        if find(name, dropped) or find(whole(old.reading.table or name), dropped):
            continue
        if old.role == "label" and pair.audit.outcomes and (now is None or now.role == "label"):
            # A prediction's labels arrive late, and what it decides is compared without them.
            text = f"The label {name} {what}, so error rates and calibration are not compared."
            yield Uncompared(text=text, fails=False, columns=(name,), leads=True)
        else:
            text = f"The signed column {name} {what}, so {lost}."
            way_out = _advice(pair, name) if now is None else ""
            yield Uncompared(text=text, fails=True, way_out=way_out, columns=(name,))


def lost_rows(pair: Pair, dropped: Sequence[str]) -> Iterator[Uncompared]:
    """A related table that was cut short reveals less, and would seem to have improved."""
    signed = {(link.tables, link.keys): link for link in pair.signed.links}
    for link in pair.audit.links:
        old, name = signed.get((link.tables, link.keys)), whole(link.tables[1])
        if old is None or find(name, dropped):
            continue
        then, now = (1 - side.unmatched[0] / side.rows[0] for side in (old, link))
        if 2 * now < then and then * min(old.rows[0], link.rows[0]) > 3 * ENOUGH_ROWS:
            yield Uncompared(
                text=f"Only {percent(now)} of the rows of {link.tables[0] or 'the main table'} have a row in "
                f"{link.tables[1]}, against {percent(then)} when it was signed.",
                fails=True,
                way_out=f"If that is right, pass --dropped '{name}'.",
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
    """Whether the signed audit had it too."""
    if doubt.kind in ("group", "leakage") and not doubt.asks:
        return True  # Which groups are small turns on the sample, so their sizes are compared instead.
    return doubt.kind != "direction" and (doubt.kind, doubt.column) in doubts_in(signed)


def _advice(pair: Pair, gone: str) -> str:
    old, came = pair.signed_columns[gone].reading, only_in(pair.audit, pair.signed)
    alike = [
        c.reading.name for c in pair.audit.columns if c.reading.name in came and c.reading.kind == old.kind
    ]
    renamed = f"If it is now {series(alike[:3], 'or')}, give it its name back. " if alike else ""
    return f"{renamed}If it was removed on purpose, pass --dropped {gone}."


def group_changes(pair: Pair) -> list[GroupChange]:
    changes, matched = [], []
    for group in pair.audit.groups:
        old = pair.signed_group(group.protected, group.group)
        matched.append(old)
        change = partial(GroupChange, protected=group.protected, group=group.group, rows=group.rows)
        if old is None:
            changes.append(change(state="came", signed_rows=0))
        elif min(rows_of(old), rows_of(group)) < ENOUGH_ROWS:
            expected = rows_of(old) * ratio(pair.audit.rows, pair.signed.rows)
            fails = rows_of(group) < ENOUGH_ROWS and expected > 3 * ENOUGH_ROWS
            changes.append(change(state="too few", signed_rows=old.rows, fails=fails))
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
        if not any(old is match for match in matched)
    ]
    return sorted(changes, key=lambda change: (not change.fails, -max(change.rows, change.signed_rows)))


def sight(pair: Pair, proxies: Proxies) -> tuple[float | None, list[Uncompared]]:
    """How strong a new proxy could be missed, and the protected columns for which a perfect one could be.

    Each column goes by its second largest group. It fails unless it was signed about as small, beside one
    that is large enough.
    """
    missable, blind = [], []
    unsearched = [one.protected for one in (*pair.audit.chances, *pair.signed.chances) if not one.known]
    names = (column.reading.name for column in pair.audit.columns if column.role == "protected")
    for name in (name for name in names if not find(name, unsearched)):
        now, then = (
            sorted((g for g in audit.groups if g.protected == column and not g.left_out), key=rows_of)
            for audit, column in ((pair.audit, name), (pair.signed, pair.signed_name(name)))
        )
        rows = [rows_of(groups[-2]) if len(groups) > 1 else 0 for groups in (now, then)]
        has_shrunk = rows[0] < ENOUGH_ROWS and 2 * rows[0] < rows[1]
        if all(rows) and not has_shrunk and (most := proxies.could_miss(now[-2], then[-2])):
            missable.append(most)
        else:
            where = "This table" if rows[0] <= rows[1] else "The baseline"
            text = f"{where} has too few rows to tell for {name}{_counted_as(pair)}."
            is_alone = len(now) == 1 < len(then)
            blind.append((name, f"Only one group of {name} is left." if is_alone else text, has_shrunk))
    uncompared = [
        Uncompared(text=text, fails=has_shrunk or not missable, columns=(name,), leads=True)
        for name, text, has_shrunk in blind
    ]
    return max(missable, default=None), uncompared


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
    if signed.model and signed.model.kind == "reference" and not audit.model:
        texts.append("The baseline's reference model decides nothing, so it is not fitted again.")
    if lacks := dict.fromkeys(_unsigned_figures(pair)):
        texts.append(f"Not compared, since the baseline lacks them: {series(lacks)}. Sign again to add them.")
    texts += _not_new(pair)
    left_out = {column.reading.name for column in audit.columns if column.role in ("ignored", "set aside")}
    if unsearched := [name for name in only_in(audit, signed) if name in left_out]:
        texts.append(f"New, and not audited: {series(unsearched)}.")
    yield from (Uncompared(text=text, fails=False) for text in texts)
    if signed.leakage is not None and audit.leakage is not None:
        yield from _unmeasured(pair)
    compared = [one for one in audit.outcomes if one.positive is not None and signed_outcomes(pair, one)]
    for name in dict.fromkeys(one.column for one in compared if not one.is_amount):
        if not any(row.impact_ratio for one in compared if one.column == name for row in one.groups):
            text = f"Impact ratios by {name} cannot be compared: no reference group has a favourable outcome."
            yield Uncompared(text=text, fails=True, columns=(name,))
    yield from _other_model(pair)


def small_groups(pair: Pair, alpha: float) -> Iterator[Uncompared]:
    """Nothing is checked of a group of under 10 people. A new one passes only where some were signed."""
    audit = pair.audit
    now, then = (ratio(one.small_group_rows, one.rows) for one in (audit, pair.signed))
    if now > 2 * then + _IN_SMALL_GROUPS and now * audit.rows > ENOUGH_ROWS:
        text = "Many more rows than were signed are in groups that are too small to check."
        way_out = "Join them with --pool and sign again, or mend their spelling."
        yield Uncompared(text=text, fails=True, way_out=way_out)
        return
    new = [one for one in audit.groups if one.left_out and not pair.signed_group(one.protected, one.group)]
    signed = [group.protected for group in pair.signed.groups if size_of(group) < RARE]
    # Rare values come and go: each small group of the two tables might have fallen wholly into this one.
    tries, chance = len(new) + len(signed), ratio(audit.rows, audit.rows + pair.signed.rows)
    for name in dict.fromkeys(
        one.protected
        for one in new
        if pair.signed_name(one.protected) not in signed or tries * chance ** size_of(one) < alpha
    ):
        text = f"A group of {name} is new, and too small to check."
        way_out = "Join it to another with --pool and sign again, or mend its spelling."
        yield Uncompared(text=text, fails=True, columns=(name,), way_out=way_out)


def _unsigned_figures(pair: Pair) -> Iterator[str]:
    for new in pair.audit.outcomes:
        old = signed_outcomes(pair, new)
        if old is None:
            yield f"the outcomes of {new.column}"
            continue
        for words, field in (("error rates", "true_positive_rate"), ("calibration", "calibration")):
            then, now = (any(getattr(row, field) for row in one.groups) for one in (old, new))
            if now and not then:
                yield words
        for words, field in (("adjusted gaps", "controls"), ("gaps within segments", "by")):
            if getattr(new, field) and not getattr(old, field):
                yield words
        if new.without_group and lacks_the_ungrouped(pair, old):
            yield f"the outcomes of the rows without {new.protected}"


def _other_model(pair: Pair) -> Iterator[Uncompared]:
    now, then = pair.audit.model, pair.signed.model
    if now is None or then is None:
        return
    if now.sha256 and then.sha256 and now.sha256 != then.sha256:
        file, hashes = pair.audit.settings["estimator"], f"{now.sha256[:12]}, not {then.sha256[:12]}"
        text = f"The model {file} is not the one that was signed: its SHA-256 begins {hashes}."
        yield Uncompared(text=text, fails=False, leads=True)
    elif now.name != then.name:
        yield Uncompared(
            text=f"The model is {now.name}, and {then.name} was signed.", fails=False, leads=True
        )
    elif not (now.sha256 and then.sha256):
        text = (
            "Without the hashes of both files, it is not known whether this model is the one that was signed."
        )
        yield Uncompared(text=text, fails=False)
    if read := [name for name in now.protected_inputs if not find(name, then.protected_inputs)]:
        text = f"The model reads {series(read)}, which the signed one did not."
        yield Uncompared(text=text, fails=True, columns=tuple(read))


def _not_new(pair: Pair) -> Iterator[str]:
    """A job that is pointed at the signed files passes for ever."""
    now, then = (
        {None: audit.source.sha256} | {link.tables[1]: link.sha256 for link in audit.links}
        for audit in (pair.audit, pair.signed)
    )
    same = [name or "the main table" for name, digest in now.items() if digest and digest == then.get(name)]
    if len(same) == len(now):
        yield "This is the very data that was signed."
    elif same:
        yield f"Unchanged since it was signed: {series(same)}."


def _unmeasured(pair: Pair) -> Iterator[Uncompared]:
    measured = {(leak.protected, leak.group) for leak in pair.audit.leakage or ()}
    count = sum(
        (group.protected, group.group) not in measured or not pair.signed_leak(group.protected, group.group)
        for group in pair.audit.groups
        if (old := pair.signed_group(group.protected, group.group))
        and min(rows_of(old), rows_of(group)) >= ENOUGH_ROWS
    )
    if count:
        text = (
            f"Leakage is not compared for {counted(count, 'group')}, which one of the audits did not measure."
        )
        yield Uncompared(text=text, fails=False)
