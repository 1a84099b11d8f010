"""Findings as a reader meets them: by column and by group, with every group given its turn."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding
from auditor.report.names import group_of

_CLEAR_MAJORITY = 0.75


@dataclass(frozen=True)
class Entry:
    """What one set of columns says about one subject. Findings are given by their positions in the record.

    A subject is a group or, since to reveal one of two groups is to reveal the other, a two-valued column.
    """

    subject: str
    positions: Sequence[int]
    """Confirmed findings first, and among those the broad ones."""
    broad: int | None
    """The first finding that is no giveaway."""
    mirror: int | None
    """The same for the other group of a two-valued column."""

    @property
    def lead(self) -> int:
        return self.positions[0]


def standing(finding: Finding) -> int:
    """Confirmed, then weak, then the rest."""
    return 0 if finding.confirmed else 1 if finding.verdict == "weak" else 2


def _within_entry(finding: Finding) -> tuple[int, bool, bool]:
    """Of two mirrors, a reader asks first about the minority, where there is a clear one."""
    return standing(finding), finding.verdict == "giveaway", finding.base_rate > _CLEAR_MAJORITY


def entries(record: AuditRecord, among: Collection[int] | None = None) -> list[Entry]:
    """Of all findings or of those ``among``: confirmed before weak, then in the order of the record."""
    findings, sizes = record.findings, Counter(g.protected for g in record.groups if not g.left_out)
    found: dict[tuple[str, tuple[str, ...]], list[int]] = {}
    for at in range(len(findings)) if among is None else among:
        finding = findings[at]
        subject = finding.protected if sizes[finding.protected] == 2 else group_of(finding)
        found.setdefault((subject, finding.columns), []).append(at)
    made = []
    for (subject, _), own in found.items():
        own.sort(key=lambda at: (*_within_entry(findings[at]), at))
        broad = [at for at in own if findings[at].verdict != "giveaway"]
        mirrors = [at for at in broad if findings[at].head != findings[broad[0]].head]
        made.append(Entry(subject, own, next(iter(broad), None), next(iter(mirrors), None)))
    return sorted(made, key=lambda entry: (standing(findings[entry.lead]), entry.lead))


def by_turns(record: AuditRecord) -> list[int]:
    """All positions, in the order in which they earn a place in a short list.

    Each subject's best comes first, even if it is weak. The subjects then take turns, with confirmed
    findings before the others, and last those that repeat another's rows or point to a clear majority.
    A mirror follows its finding.
    """
    findings, every = record.findings, entries(record)
    queues: dict[str, list[int]] = {}
    for entry in every:
        queues.setdefault(entry.subject, []).extend(at for at in entry.positions if at != entry.mirror)
    places: dict[int, tuple[bool, tuple[int, bool, bool], int, int]] = {}
    for queue in queues.values():
        worth = {at: _worth(findings[at]) for at in queue}
        queue.sort(key=worth.__getitem__)
        places |= {at: (turn > 0, worth[at], turn, at) for turn, at in enumerate(queue)}
    mirrors = {entry.broad: [entry.mirror] for entry in every if entry.mirror is not None}
    return [one for at in sorted(places, key=places.__getitem__) for one in (at, *mirrors.get(at, ()))]


def _worth(finding: Finding) -> tuple[int, bool, bool]:
    return standing(finding), finding.same_rows_as is not None, finding.base_rate > _CLEAR_MAJORITY


def leading_entries(record: AuditRecord, most: int, *, mirrors_are_free: bool = False) -> list[Entry]:
    """The entries of the ``most`` leading findings: confirmed before weak, and each column's together."""
    free = {entry.mirror for entry in entries(record)} if mirrors_are_free else set()
    chosen = []
    for at in by_turns(record):
        if at not in free:
            if not most:
                break
            most -= 1
        chosen.append(at)
    by_column: dict[tuple[int, tuple[str, ...]], list[Entry]] = {}
    for entry in entries(record, chosen):
        lead = record.findings[entry.lead]
        by_column.setdefault((standing(lead), lead.columns), []).append(entry)
    return [entry for own in by_column.values() for entry in own]
