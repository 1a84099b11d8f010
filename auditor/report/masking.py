"""The audit without its rare text values. A page made from this copy cannot leak one."""

from typing import Any

from auditor.language.group import Membership
from auditor.record.audit import AuditRecord, GroupRecord
from auditor.record.monitor import GroupChange
from auditor.record.text import Owners, TextKind, map_text
from auditor.report.names import group_name
from auditor.report.settings import settings_of
from auditor.table.column import Value
from auditor.table.table import RARE


def masked(record: AuditRecord) -> AuditRecord:
    """Each rare value becomes a numbered stand-in, the same one wherever it appears."""
    hidden = map_text(record, _Masks(record).hide)
    return hidden.model_copy(update={"settings": record.settings | _quoting_settings(record, hidden)})


def _quoting_settings(record: AuditRecord, hidden: AuditRecord) -> dict[str, Any]:
    """These quote values as the user typed them, so they are rewritten from the masked result."""
    if not record.training or not hidden.training:
        return {}
    settings, before, after = settings_of(record), record.training.proxy, hidden.training.proxy
    rewritten: dict[str, Any] = {}
    if settings.proxy and after.rules != before.rules:
        rewritten["proxy"] = [str(finding.rule) for finding in after.rules]
    if settings.proxy_group and after.group != before.group:
        rewritten["proxy_group"] = after.group
    return rewritten


class _Masks:
    def __init__(self, record: AuditRecord) -> None:
        went = [own for own in record.gate.groups if own.state == "went"] if record.gate else []
        sizes: list[tuple[GroupRecord | GroupChange, int]] = [(own, own.rows) for own in record.groups]
        sizes += [(own, own.signed_rows) for own in went]
        small = [group for group, rows in sizes if rows < RARE and isinstance(group.group, str)]
        self.labels: dict[str, str] = {}
        self.names: dict[str, str] = {}
        self.cells: dict[tuple[str, str], str] = {}
        for number, group in enumerate(small, 1):
            name = group_name(group.protected, group.group)
            self.labels[name] = f"[rare group {number}]"
            self.names[name] = group_name(group.protected, self.labels[name])

    def hide(self, kind: TextKind, value: Any, owners: Owners) -> Any:
        match kind:
            case TextKind.CELL:
                return self._cell(value, owners)
            case TextKind.GROUP_LABEL:
                return self._label(value, owners)
            case TextKind.GROUP_NAME:
                return self.names.get(value, value)
            case TextKind.HEAD:
                return self._head(value, owners)
            case TextKind.POSITIVE | TextKind.SETTINGS:
                return value
            case _:
                return ""

    def _cell(self, cell: str, owners: Owners) -> str:
        rare = _nearest("rare_values", owners)
        # Where no record lists the rare values, nothing shows that this one is common.
        if rare is not None and cell not in rare:
            return cell
        key = (_nearest("column", owners), cell)
        return self.cells.setdefault(key, f"[rare value {len(self.cells) + 1}]")

    def _label(self, label: Value, owners: Owners) -> Value:
        protected = _nearest("protected", owners)
        if protected is None:
            return "[group]"
        return self.labels.get(group_name(protected, label), label)

    def _head(self, head: tuple[Membership, ...], owners: Owners) -> tuple[Membership, ...]:
        owner = owners[-1]
        label = self._label(owner.group, owners)
        return head if label == owner.group else (Membership(owner.protected, label),)


def _nearest(field: str, owners: Owners) -> Any:
    for owner in reversed(owners):
        if field in vars(owner):
            return getattr(owner, field)
    return None
