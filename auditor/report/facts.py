"""What follows from an audit's record, for the sentences, tables and charts to share."""

from collections.abc import Sequence

from auditor.language.literal import as_text
from auditor.record.audit import AuditRecord, GroupRecord
from auditor.record.finding import Finding
from auditor.record.remedy import Leak
from auditor.report.words import group_name
from auditor.wording import counted, series

_GROUPS = 5


def key(item: Finding | GroupRecord | Leak) -> str:
    return group_name(item.protected, item.group)


def listed(groups: Sequence[GroupRecord | Leak]) -> str:
    """race = Black, Other and sex = Female."""
    shown = groups if len(groups) <= _GROUPS + 1 else groups[:_GROUPS]
    values: dict[str, list[str]] = {}
    for one in shown:
        values.setdefault(one.protected, []).append(as_text(one.group))
    names = [group_name(column, ", ".join(own)) for column, own in values.items()]
    return series(names + [f"{len(groups) - len(shown):,} more groups"] * (len(shown) < len(groups)))


def confirmed_by_group(record: AuditRecord) -> dict[str, list[Finding]]:
    """Groups in the order of their best finding."""
    groups: dict[str, list[Finding]] = {}
    for finding in record.findings.confirmed:
        groups.setdefault(key(finding), []).append(finding)
    return groups


def unexplained(record: AuditRecord) -> list[Leak]:
    """Groups that a model recovers well although no rule is {passed(record)} for them, strongest first."""
    explained = confirmed_by_group(record)
    leaks = [leak for leak in record.leakage or () if leak.high and key(leak) not in explained]
    return sorted(leaks, key=lambda leak: -leak.auc)


def candidates(record: AuditRecord) -> list[str]:
    return [column.reading.name for column in record.columns if column.role == "candidate"]


def was_searched(record: AuditRecord) -> bool:
    """Not by ``check``, nor when a model was trained on free text alone."""
    return record.command != "check" and bool(candidates(record))


def protected(record: AuditRecord) -> list[str]:
    """In the order of the groups, which is the user's."""
    named = [column.reading.name for column in record.columns if column.role == "protected"]
    order = [group.protected for group in record.groups] + named
    return sorted(named, key=order.index)


def passed(record: AuditRecord) -> str:
    """The word for a finding that counts. Without the test of chance, nothing is confirmed."""
    return "accepted" if record.settings.get("paper") else "confirmed"


def scope(record: AuditRecord) -> str:
    """What was audited, in one line."""
    if not record.columns:
        return "Not read"
    searched = (
        "" if record.command == "check" else f", {counted(len(candidates(record)), 'candidate column')}"
    )
    weighted = f"; counts weighted by {weight}" if (weight := record.settings.get("weight")) else ""
    return f"{counted(record.rows, 'row')}{searched}; protected: {series(protected(record))}{weighted}"
