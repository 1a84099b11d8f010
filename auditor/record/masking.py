"""The audit without anything that describes fewer than 10 rows. A page made from this copy cannot leak it."""

from collections.abc import Sequence
from typing import Any, Self, TypeVar

from auditor.language.group import Membership
from auditor.language.literal import as_text
from auditor.record.audit import AuditRecord
from auditor.record.base import Record
from auditor.record.finding import Finding
from auditor.record.lists import Path
from auditor.record.text import Owners, TextKind, group_name, map_text
from auditor.record.withholding import WITHHELD, GroupKey, Withholding
from auditor.table.column import Value, fold

R = TypeVar("R", bound=Record)


def masked(record: AuditRecord) -> AuditRecord:
    """Figures of few rows are withheld, and each rare value becomes a numbered stand-in."""
    masks = _Masks.of(record)
    hidden = masks.apply(record)
    return hidden.model_copy(update={"settings": record.settings | _quoting_settings(record, hidden, masks)})


def masked_findings(findings: Sequence[Finding]) -> list[Finding]:
    """For findings that are apart from their audit. Each knows how large its group is."""
    counts = {(f.protected, f.group): f.unweighted or (f.tp, f.fp, f.fn, f.tn) for f in findings}
    masks = _Masks(Withholding({key: own[0] + own[2] for key, own in counts.items()}))
    return [masks.apply(finding) for finding in findings]


def masked_part(audit: AuditRecord, path: Path, positions: Sequence[int]) -> Sequence[Any]:
    """Some items of the list at ``path``, as they stand in the masked audit."""

    def only(value: Any, rest: Path) -> Any:
        """With nothing else in the lists on the way, since masking may take items out of them."""
        if not rest:
            return tuple(value[at] for at in positions)
        if isinstance(step := rest[0], int):
            return (only(value[step], rest[1:]),)
        return value.model_copy(update={step: only(getattr(value, step), rest[1:])})

    # These are long, and masking anything else does not depend on them.
    spared = {name: () for name in ("findings", "candidates", "groups", "scorecards") if name != path[0]}
    part: Any = _Masks.of(audit).apply(only(audit, path).model_copy(update=spared))
    for step in path:
        part = part and (part[0] if isinstance(step, int) else getattr(part, step))
    return part or ()


def _quoting_settings(record: AuditRecord, hidden: AuditRecord, masks: "_Masks") -> dict[str, Any]:
    """These quote values as the user typed them, so they are rewritten from the masked result."""
    settings, withholding = record.settings, masks.withholding
    rewritten: dict[str, Any] = {}
    if withholding.rare_outcomes and settings.get("positive"):
        rewritten["positive"] = WITHHELD
    rare = [fold(as_text(group)) for _, group in withholding.rare_groups]
    if (named := settings.get("reference")) and isinstance(named, list | tuple):
        is_rare = [any(f"={fold(str(entry))}".endswith(f"={own}") for own in rare) for entry in named]
        rewritten["reference"] = [
            WITHHELD if own else entry for entry, own in zip(named, is_rare, strict=True)
        ]
    if record.training and hidden.training:
        before, after = record.training.proxy, hidden.training.proxy
        if settings.get("proxy") and (rules := _texts(after.rules)) != _texts(before.rules):
            rewritten["proxy"] = rules
        if settings.get("proxy_group") and after.group != before.group:
            rewritten["proxy_group"] = after.group
    return rewritten


def _texts(findings: Sequence[Finding]) -> list[str]:
    return [str(finding.rule) for finding in findings]


class _Masks:
    def __init__(self, withholding: Withholding) -> None:
        self.withholding = withholding
        self.labels: dict[str, str] = {}
        self.names: dict[str, str] = {}
        self.cells: dict[tuple[str, str], str] = {}
        for number, (protected, group) in enumerate(withholding.rare_groups, 1):
            name = group_name(protected, group)
            self.labels[name] = f"[rare group {number}]"
            self.names[name] = group_name(protected, self.labels[name])

    @classmethod
    def of(cls, record: AuditRecord) -> Self:
        sizes: dict[GroupKey, float] = {(own.protected, own.group): own.rows for own in record.groups}
        for own in record.gate.groups if record.gate else ():
            sizes.setdefault((own.protected, own.group), own.signed_rows)
        return cls(Withholding(sizes, record.outcomes, bool(record.settings.get("weight"))))

    def apply(self, record: R) -> R:
        kept: R = self.withholding.apply(record)
        return map_text(kept, self._hide)

    def _hide(self, kind: TextKind, value: Any, owners: Owners) -> Any:
        match kind:
            case TextKind.CELL:
                return self._cell(value, owners)
            case TextKind.GROUP_LABEL:
                return self._label(value, owners)
            case TextKind.GROUP_NAME:
                return self.names.get(value, value)
            case TextKind.HEAD:
                return self._head(value, owners)
            case TextKind.POSITIVE:
                column = _nearest("column", owners) or _nearest("label", owners)
                return WITHHELD if column in self.withholding.rare_outcomes else value
            case TextKind.SETTINGS:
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
