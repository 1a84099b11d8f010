"""Which groups of two audits are the same, and how many rows stand behind each."""

from functools import cached_property
from itertools import product
from typing import get_args

from auditor.evidence.counts import ratio
from auditor.language.literal import as_text
from auditor.record.audit import AuditRecord, GroupRecord
from auditor.record.finding import Finding
from auditor.record.outcomes import Outcomes
from auditor.record.remedy import Leak
from auditor.table.column import Value, fold
from auditor.table.table import RARE, DoubtKind, find

Key = tuple[tuple[str, str], ...]
TRUTHS = {"true": "1", "false": "0"}


def comparable(audit: AuditRecord) -> AuditRecord:
    """As a gate reads an audit: without the outcomes of small groups, and with what format 2 did not save."""
    if not _is_of_format_2(audit):
        return audit.model_copy(update={"outcomes": audit.counted_outcomes})
    rows = {(group.protected, group.group): group.rows for group in audit.groups}
    columns = {column.reading.name for column in audit.columns}

    def with_missing(outcomes: Outcomes) -> Outcomes:
        groups = []
        for row in outcomes.groups:
            missing = rows[outcomes.protected, row.group] - sum(row.unweighted or [row.rows])
            groups.append(row.model_copy(update={"without_outcome": max(0, missing)}))
        return outcomes.model_copy(update={"groups": tuple(groups)})

    outcomes = tuple(with_missing(one) if one.column in columns else one for one in audit.outcomes)
    small = sum(size for size in rows.values() if size < RARE)
    return audit.model_copy(update={"outcomes": outcomes, "small_group_rows": small})


def doubts_in(signed: AuditRecord) -> set[tuple[DoubtKind, str | None]]:
    """The kind and the column of each. Format 2 had notices in their place, which may be of any kind."""
    if not _is_of_format_2(signed):
        return {(doubt.kind, doubt.column) for doubt in signed.doubts}
    noticed = [notice.column for notice in signed.notices]
    noticed += [column.reading.name for column in signed.columns if column.little_tested]
    return set(product(get_args(DoubtKind), noticed))


def _is_of_format_2(audit: AuditRecord) -> bool:
    """A migration gives every audit the present number, but cannot count its people."""
    return any(group.people is None for group in audit.groups)


def cuts_in(audit: AuditRecord) -> dict[str, tuple[str, ...]]:
    """Where each banded column was cut, whether by --bands or into quartiles."""
    return {column.reading.name: column.cuts for column in audit.columns if column.cuts}


def key_of(protected: str, label: Value) -> Key:
    """Equal for a group whatever the case of its names, which follows a table's commonest spelling."""
    names = protected.split(" & ")
    labels = [TRUTHS.get(part, part) for part in map(fold, as_text(label).split(" & ", len(names) - 1))]
    return tuple(sorted(zip(map(fold, names), labels, strict=False)))


class Pair:
    """An audit and the signed one that it is compared with."""

    def __init__(self, audit: AuditRecord, signed: AuditRecord) -> None:
        self.audit, self.signed = audit, signed
        self.signed_columns = {column.reading.name: column for column in signed.columns}

    def signed_name(self, column: str) -> str:
        return find(column, self.signed_columns) or column

    def signed_group(self, protected: str, label: Value) -> GroupRecord | None:
        """The signed group that one of the audit's is."""
        key = tuple(self._signed_bands.get(part, part) for part in key_of(protected, label))
        alike = self._signed_groups.get(key, [])
        # Under --keep-case, two groups may differ in case alone.
        return next((group for group in alike if group.group == label), alike[0] if alike else None)

    def signed_findings(self, finding: Finding) -> list[Finding]:
        """Those for the same group, on the same or fewer columns."""
        group = self.signed_group(finding.protected, finding.group)
        columns = set(map(self.signed_name, finding.columns))
        return [
            old
            for old in self.signed.findings
            if group and is_about(old, group) and columns >= {*old.columns}
        ]

    def signed_leak(self, protected: str, label: Value) -> Leak | None:
        group = self.signed_group(protected, label)
        return next((leak for leak in self.signed.leakage or () if group and is_about(leak, group)), None)

    def scale(self, finding: Finding) -> tuple[float, float]:
        """The baseline's members and others, each as a multiple of this table's."""
        group = self.signed_group(finding.protected, finding.group)
        assert group is not None
        then = sizes(self.signed, group)
        now = sizes(self.audit, own_group(self.audit, finding))
        return ratio(then[0], now[0]), ratio(then[1], now[1])

    @cached_property
    def _signed_groups(self) -> dict[Key, list[GroupRecord]]:
        groups: dict[Key, list[GroupRecord]] = {}
        for group in self.signed.groups:
            groups.setdefault(key_of(group.protected, group.group), []).append(group)
        return groups

    @cached_property
    def _signed_bands(self) -> dict[tuple[str, str], tuple[str, str]]:
        """Quartiles that were cut afresh go with the signed band that holds their middle row."""
        same, signed_cuts = {}, cuts_in(self.signed)
        chosen = [entry.rpartition("=")[0] for entry in self.audit.settings.get("bands") or ()]
        for name, cuts in cuts_in(self.audit).items():
            if find(name, chosen) or signed_cuts.get(self.signed_name(name), cuts) == cuts:
                continue
            signed = _ends(self.signed, self.signed_name(name))
            for band, end in _ends(self.audit, name):
                old = next(
                    (signed_band for signed_band, stop in signed if stop >= end - band.share / 2),
                    signed[-1][0],
                )
                same[key_of(name, band.group)[0]] = key_of(name, old.group)[0]
        return same


def _ends(audit: AuditRecord, protected: str) -> list[tuple[GroupRecord, float]]:
    """Each band with the share of the rows up to its end."""
    bands = [group for group in audit.groups if group.protected == protected]
    return [(band, sum(one.share for one in bands[: at + 1])) for at, band in enumerate(bands)]


def is_about(figure: Finding | Leak, group: GroupRecord) -> bool:
    return (figure.protected, figure.group) == (group.protected, group.group)


def own_group(audit: AuditRecord, finding: Finding) -> GroupRecord:
    """A checked rule's group may be none of the audit's, as two bands together are not."""
    rows = round(finding.base_rate * audit.rows)
    unlisted = GroupRecord(
        protected=finding.protected, group=finding.group, rows=rows, share=finding.base_rate, testable=True
    )
    return next((group for group in audit.groups if is_about(finding, group)), unlisted)


def rows_of(group: GroupRecord) -> float:
    return group.effective_rows if group.effective_rows is not None else group.rows


def size_of(group: GroupRecord) -> int:
    """In people, where the audit counted them."""
    return group.people or group.rows


def sizes(audit: AuditRecord, group: GroupRecord) -> tuple[float, float]:
    """The rows of a group and of everyone else. Effective rows do not add up, but their variances do."""
    peers = [peer for peer in audit.groups if peer.protected == group.protected and peer.group != group.group]
    variance = sum(ratio(peer.share**2, rows_of(peer)) for peer in peers)
    return rows_of(group), ratio(sum(peer.share for peer in peers) ** 2, variance)
