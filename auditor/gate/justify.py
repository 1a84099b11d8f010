"""Which confirmed findings the decisions justify.

A decision is about a proxy as its author saw it. It justifies a finding only against figures, its own or the
signed audit's, since without any a proxy could grow without end and still pass.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from auditor.evidence.ceilings import penalties
from auditor.gate.baseline import key_of, own_group
from auditor.gate.margins import Matches, ceiling_margin, result_of
from auditor.gate.proxies import tolerance_for
from auditor.language.group import Group, Membership
from auditor.language.rule import Rule
from auditor.outcomes.shares import Share
from auditor.record.audit import AuditRecord
from auditor.record.decisions import DecisionRecord, Decisions, Ruling, Seen, Standing
from auditor.record.finding import Finding
from auditor.record.monitor import Comparison, Gate
from auditor.settings import Thresholds
from auditor.stats import z_limit
from auditor.table.table import find

_ROWS_A_VALUE = 30
_EXACT = 1e12
"""Rows enough to leave no error."""


@dataclass(frozen=True)
class Justifier:
    decisions: Decisions
    audit: AuditRecord
    signed: AuditRecord | None
    tolerance: float

    def applied(self) -> Decisions:
        """The decisions, with where each of the audit's confirmed findings stands."""
        audit = self.audit
        in_use = [
            column.reading.name for column in audit.columns if column.role in ("candidate", "set aside")
        ]
        in_use += [name for finding in audit.findings for name in finding.columns]
        in_use += audit.model.inputs if audit.model else ()
        entries = tuple(
            entry.model_copy(update={"present": all(find(name, set(in_use)) for name in entry.columns)})
            for entry in self.decisions.entries
        )
        standings = tuple(
            Standing(finding=at, ruling=self._ruling(finding), entries=tuple(self._about(finding)))
            for at, finding in enumerate(audit.findings)
            if finding.confirmed
        )
        return self.decisions.model_copy(update={"entries": entries, "standings": standings})

    def on_gate(self, gate: Gate, applied: Decisions, is_compared: bool) -> Gate:
        """Against a baseline, what it signed stays signed, unless that breaks a decision."""
        worse = tuple(one for one in gate.worse if not self._excuses(one))
        if is_compared:
            failing = sum(one.ruling in ("not dropped", "stronger") for one in applied.standings)
            justified = len(gate.worse) - len(worse)
        else:
            failing = len(applied.open) if gate.fail_on_proxy else 0
            justified = gate.proxies - failing
        return gate.model_copy(update={"proxies": failing, "worse": worse, "justified": justified})

    def _excuses(self, worse: Comparison) -> bool:
        """Whether a proxy's rise since the baseline was decided on. An older decision excuses nothing."""
        finding, penalty = worse.finding, worse.penalty or 1
        if finding is None or self.signed is None or self._ruling(finding) != "justified":
            return False
        entries = self._about(finding).values()
        saved = [seen for entry in entries for seen in entry.seen]
        signed = [seen for entry in entries for seen in self._in_the_baseline(entry)]
        decided, before = (
            max((_matches(one).net(penalty) for one in self._alike(finding, seen)), default=0)
            for seen in (saved, signed)
        )
        before = max(before, worse.before)
        return decided > before and decided >= (before + worse.after) / 2

    def _about(self, finding: Finding) -> dict[int, DecisionRecord]:
        """The entry for this very rule; else one that has drifted into it; else those for its columns."""
        entries = dict(enumerate(self.decisions.entries))
        alike = [at for at, entry in entries.items() if entry.finding and _is_like(entry.finding, finding)]
        if alike:
            at = next((at for at in alike if entries[at].finding == str(finding.rule)), alike[0])
            return {at: entries[at]}
        return {
            at: entry
            for at, entry in entries.items()
            if not entry.finding and find(entry.columns[0], finding.columns)
        }

    def _ruling(self, finding: Finding) -> Ruling:
        entries = self._about(finding).values()
        if any(entry.decided == "drop" for entry in entries):
            return "not dropped"
        if not same_columns([name for entry in entries for name in entry.columns], finding.columns):
            return "undecided"
        figures = [entry.seen or self._in_the_baseline(entry) for entry in entries]
        if not all(figures):
            return "no figures"
        then = self._alike(finding, [seen for of_entry in figures for seen in of_entry])
        if not then:
            return "another group"
        return "stronger" if self._has_grown(finding, then) else "justified"

    def _in_the_baseline(self, entry: DecisionRecord) -> tuple[Seen, ...]:
        return seen_in(self.signed, entry.columns, entry.finding) if self.signed else ()

    def _alike(self, finding: Finding, seen: Sequence[Seen]) -> list[Seen]:
        """What was seen of its group: on its columns or fewer, else on any.

        To reveal one of two groups is to reveal the other, by the rows that do not match.
        """
        groups = (one for one in self.audit.groups if one.protected == finding.protected and not one.left_out)
        peers, alike = [key_of(one.protected, one.group) for one in groups], []
        for one in seen:
            group = Group.parse(one.group)
            if _same_group(group, finding.rule.head):
                alike.append(one)
            elif len(peers) == 2 and key_of(group.protected, group.label) in peers:
                rest = {"members": 1 - one.others, "others": 1 - one.members, "ceiling": None}
                alike.append(one.model_copy(update={**rest, "rows": one.rows and one.rows[::-1]}))
        return [one for one in alike if all(find(name, finding.columns) for name in one.columns)] or alike

    def _has_grown(self, finding: Finding, then: Sequence[Seen]) -> bool:
        """Both sides are the best rules of their tables, so neither pays for having been chosen."""
        limits, now = Thresholds.among(self.audit.settings), _matches(_seen(finding))
        z = z_limit(len(penalties(limits)) * len(self.audit.findings.confirmed), limits.alpha)
        for at, penalty in enumerate(penalties(limits)):
            nets = [max(_matches(one).net(penalty), one.ceiling[at] if one.ceiling else 0) for one in then]
            most = max(nets)
            rise = now.net(penalty) - most
            beyond = rise > ceiling_margin(now, _matches(then[nets.index(most)]), most, penalty, z)
            if result_of(rise, beyond, tolerance_for(finding, self.tolerance)) == "worse":
                return True
        return False


def seen_in(audit: AuditRecord, columns: Sequence[str], rule: str | None) -> tuple[Seen, ...]:
    """The findings that an entry is about. Weak ones too, so that one which slips over the bar is no news."""
    if rule is not None:
        alike = [finding for finding in audit.findings if _is_like(rule, finding)]
        return tuple(map(_seen, [finding for finding in alike if str(finding.rule) == rule] or alike))
    found = [finding for finding in audit.findings if find(columns[0], finding.columns)]
    leading = {finding.head: finding for finding in reversed(found) if len(finding.columns) == 1}
    return tuple(_seen(one, _ceiling(audit, one) if one is leading.get(one.head) else None) for one in found)


def _ceiling(audit: AuditRecord, finding: Finding) -> tuple[float, float, float] | None:
    """An audit lists one of several rules on a column, and the next may list another.

    The ceiling of sets counts every rare value as a hit, so it would clear any growth where most are rare.
    """
    ceiling = own_group(audit, finding).ceilings.get(finding.columns[0])
    if ceiling is None:
        return None
    values = next(
        (one.reading.distinct for one in audit.columns if one.reading.name == finding.columns[0]), 0
    )
    is_tight = values and audit.rows >= _ROWS_A_VALUE * values
    return ceiling.sets if is_tight and ceiling.sets else ceiling.plain


def _seen(finding: Finding, ceiling: tuple[float, float, float] | None = None) -> Seen:
    sampling = finding.sampling
    members, others = finding.tp + finding.fn, finding.fp + finding.tn
    if sampling:
        members, others = sampling.members, sampling.others
    return Seen(
        group=str(finding.rule.head),
        members=round(finding.recall, 4),
        others=round(finding.recall - finding.separation, 4),
        rows=(math.ceil(members) or 1, math.ceil(others) or 1),
        columns=finding.columns,
        ceiling=ceiling,
    )


def same_columns(some: Sequence[str], others: Sequence[str]) -> bool:
    return {find(name, others) for name in some} == set(others)


def _matches(seen: Seen) -> Matches:
    members, others = seen.rows or (_EXACT, _EXACT)
    return Matches(Share(seen.members, members), Share(seen.others, others))


def _is_like(text: str, finding: Finding) -> bool:
    """A rule's values and cuts shift between samples. Its columns and its group do not."""
    rule = Rule.parse(text)
    return same_columns(rule.sources, finding.columns) and _same_group(rule.head, finding.rule.head)


def _same_group(one: Group, other: Group) -> bool:
    return len(one.parts) == len(other.parts) and all(map(_same_part, one.parts, other.parts))


def _same_part(one: Membership, other: Membership) -> bool:
    """Quartiles are cut afresh for each table, so bands that overlap and end alike are one group."""
    if one.values or other.values or not find(one.column, [other.column]):
        return key_of(one.column, one.label) == key_of(other.column, other.label)
    if (one.low is None, one.high is None) != (other.low is None, other.high is None):
        return False
    edges = [(isinstance(edge, str), edge) for edge in (one.low, other.low, one.high, other.high)]
    return one.low is None or one.high is None or max(edges[:2]) < min(edges[2:])
