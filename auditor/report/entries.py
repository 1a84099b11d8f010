"""Findings as a reader meets them: by column and by group, with every group given its turn."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding
from auditor.report.names import group_of

_CLEAR_MAJORITY = 0.75


@dataclass(frozen=True)
class Entry:
    """What one set of columns says about one subject.

    A subject is a group or, since to reveal one of two groups is to reveal the other, a two-valued column.
    """

    subject: str
    findings: Sequence[Finding]
    """Confirmed findings first, and among those the broad ones."""
    broad: Finding | None
    """The first finding that is no giveaway."""
    mirror: Finding | None
    """The same for the other group of a two-valued column."""

    @property
    def lead(self) -> Finding:
        return self.findings[0]


def numbering(record: AuditRecord) -> Callable[[Finding], int]:
    """The number that a report gives each finding. It goes by identity, since withheld ones may be equal."""
    numbers = {id(finding): number for number, finding in enumerate(record.findings, 1)}
    return lambda finding: numbers[id(finding)]


def standing(finding: Finding) -> int:
    """Confirmed, then weak, then the rest."""
    return 0 if finding.confirmed else 1 if finding.verdict == "weak" else 2


def _within_entry(finding: Finding) -> tuple[int, bool, bool]:
    """Of two mirrors, a reader asks first about the minority, where there is a clear one."""
    return standing(finding), finding.verdict == "giveaway", finding.base_rate > _CLEAR_MAJORITY


def entries(record: AuditRecord, among: Iterable[Finding] | None = None) -> list[Entry]:
    """Of all findings or of those ``among``: confirmed before weak, then in the order of the record."""
    sizes, rank = Counter(g.protected for g in record.groups if not g.left_out), numbering(record)
    found: dict[tuple[str, tuple[str, ...]], list[Finding]] = {}
    for finding in record.findings if among is None else among:
        subject = finding.protected if sizes[finding.protected] == 2 else group_of(finding)
        found.setdefault((subject, finding.columns), []).append(finding)
    made = []
    for (subject, _), findings in found.items():
        findings.sort(key=lambda finding: (*_within_entry(finding), rank(finding)))
        broad = [finding for finding in findings if finding.verdict != "giveaway"]
        mirrors = (finding for finding in broad if finding.head != broad[0].head)
        made.append(Entry(subject, findings, next(iter(broad), None), next(mirrors, None)))
    return sorted(made, key=lambda entry: (standing(entry.lead), rank(entry.lead)))


def by_turns(record: AuditRecord) -> list[Finding]:
    """All findings, in the order in which they earn a place in a short list.

    Each subject's best comes first, even if it is weak. The subjects then take turns, with confirmed
    findings before the others, and last those that repeat another's rows or point to a clear majority.
    A mirror follows its finding.
    """
    every, rank = entries(record), numbering(record)
    queues: dict[str, list[Finding]] = {}
    for entry in every:
        queues.setdefault(entry.subject, []).extend(f for f in entry.findings if f is not entry.mirror)
    turns = [pair for queue in queues.values() for pair in enumerate(sorted(queue, key=_worth))]
    turns.sort(key=lambda pair: (pair[0] > 0, _worth(pair[1]), pair[0], rank(pair[1])))
    mirrors = {rank(entry.broad): [entry.mirror] for entry in every if entry.broad and entry.mirror}
    return [one for _, finding in turns for one in (finding, *mirrors.get(rank(finding), ()))]


def _worth(finding: Finding) -> tuple[int, bool, bool]:
    return standing(finding), finding.same_rows_as is not None, finding.base_rate > _CLEAR_MAJORITY


def leading_entries(record: AuditRecord, most: int) -> list[Entry]:
    """The entries of the ``most`` leading findings: confirmed before weak, and each column's together."""
    by_column: dict[tuple[int, tuple[str, ...]], list[Entry]] = {}
    for entry in entries(record, by_turns(record)[:most]):
        by_column.setdefault((standing(entry.lead), entry.lead.columns), []).append(entry)
    return [entry for same in by_column.values() for entry in same]
