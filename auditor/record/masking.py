"""The audit without anything that describes fewer than 10 people. A page made from this copy cannot leak it.

One walk makes it. At each record, ``figures`` withholds it or turns its small counts into bounds; then
each field is masked as its type says.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from auditor.evidence.counts import Counts
from auditor.language.condition import Condition
from auditor.language.formula import formula_of
from auditor.language.group import Membership
from auditor.language.literal import as_text
from auditor.language.rule import Rule
from auditor.record.audit import AuditRecord, GroupRecord, too_small_to_show
from auditor.record.base import Origin, Record, Summary
from auditor.record.decisions import Decisions
from auditor.record.finding import Bin, Distribution, Effect, Finding, HeldOut
from auditor.record.monitor import Breach, Comparison, Gate, GroupChange, Mover, Series, Uncompared
from auditor.record.outcomes import (
    FOUR_FIFTHS,
    AtCutoff,
    Calibration,
    Carrier,
    GroupOutcome,
    Outcomes,
    Rate,
    Segment,
    under_four_fifths,
)
from auditor.record.remedy import LabelCost, Leak
from auditor.record.scorecard import Cutoff, Scorecard, ScorecardRule
from auditor.record.text import TextKind, declared, field_types, group_name
from auditor.record.training import Proxy, Weight
from auditor.table.column import Value, fold
from auditor.table.table import RARE, Doubt
from auditor.wording import Bound, Over, Under

WITHHELD = "[withheld]"
_JUST = 1e-6
Owners = tuple[Any, ...]


class WithheldFinding(Finding):
    """Its verdict, group and columns stand. Its values are gone, and its figures are zero."""

    withheld = True


class WithheldGroup(GroupRecord):
    withheld = True


def masked(record: AuditRecord) -> AuditRecord:
    hidden: AuditRecord = masked_part(record, Origin())
    return hidden


def masked_part(value: Any, origin: Origin) -> Any:
    """What a withheld record holds is withheld with it."""
    masks, owners = _Masks(value if isinstance(value, AuditRecord) else origin.audit), origin.owners
    holders = (masks.figures(owners[at], owners[:at]) for at in range(1, len(owners)))
    if any(holder is None or holder.withheld for holder in holders):
        return () if isinstance(value, tuple) else None
    if owners and isinstance(owners[-1], Series) and any(owners[-1].bounds):
        return ()  # Its bare values cannot be told from those that need a bound.
    return masks.walk(value, origin.holds, owners)


def is_few(people: float) -> bool:
    """Nobody at all gives nobody away."""
    return 0 < round(people) < RARE


class _Masks:
    def __init__(self, audit: AuditRecord | None) -> None:
        settings, groups = (audit.settings, audit.groups) if audit else ({}, ())
        self.few_rows = audit.few_rows if audit else RARE - 1
        self.weighted, self.by_person = bool(settings.get("weight")), bool(settings.get("id"))
        self.groups = {(group.protected, group.group): group for group in groups}
        self.people = {key: self._people(group) for key, group in self.groups.items()}
        if audit and audit.gate:
            for change in audit.gate.groups:
                self.people.setdefault((change.protected, change.group), change.signed_rows)
        self.small = [key for key, people in self.people.items() if people < RARE]
        self.left_out = {key for key, group in self.groups.items() if group.left_out}
        self.findings = audit.findings if audit else ()
        self.cells: dict[tuple[str, str], str] = {}
        self.outcomes = outcomes = audit.counted_outcomes if audit else ()
        # The record has the label's outcomes after the prediction's.
        self.labels = {(one.protected, row.group): row for one in outcomes for row in one.groups}
        self.rare_outcomes = {one.column for one in outcomes if self._is_rare(one)}

    def _people(self, group: GroupRecord) -> float:
        """An audit that was saved without them has effective rows, which are at most the people."""
        return group.people or (self.by_person and group.effective_rows) or group.rows

    def walk(self, value: Any, holds: TextKind | None, owners: Owners) -> Any:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, tuple | list) and holds is not TextKind.HEAD:
            shown = [self.walk(item, holds, owners) for item in value]
            return type(value)(
                new for new, old in zip(shown, value, strict=True) if new is not None or old is None
            )
        if isinstance(value, dict) and holds is not TextKind.SETTINGS:
            return dict(self.walk(list(value.items()), holds, owners))
        if not field_types(value.__class__) or holds is TextKind.HEAD:
            return self._plain(value, holds, owners)
        if isinstance(value, Record) and (value := self.figures(value, owners)) is None:
            return None
        changes = {
            name: type(value).model_fields[name].get_default(call_default_factory=True)
            if kind is TextKind.PRIVATE
            else self.walk(getattr(value, name), kind, (*owners, value))
            for name, kind in declared(value.__class__).items()
        }
        return value.model_copy(update=changes) if isinstance(value, Record) else replace(value, **changes)

    def _plain(self, value: Any, holds: TextKind | None, owners: Owners) -> Any:
        match holds, value:
            case TextKind.GROUP_LABEL, _:
                return self._label(_nearest("protected", owners), value)
            case TextKind.GROUP_NAME, _:
                small = (key for key in self.small if group_name(*key) == value)
                return next((group_name(key[0], self._label(*key)) for key in small), value)
            case TextKind.HEAD, _:
                protected, group = owners[-1].protected, owners[-1].group
                label = self._label(protected, group)
                return value if label == group else tuple(Membership(part.column, label) for part in value)
            case TextKind.POSITIVE, _:
                column = _nearest("column", owners) or _nearest("label", owners)
                return WITHHELD if column in self.rare_outcomes else value
            case TextKind.SETTINGS, _:
                return self._settings(owners[-1])
            case TextKind.ROWS, int() if is_few(value):
                return Under(RARE)
            case TextKind.SAFE, str():
                formula = formula_of(value)
                return formula.map_quoted(lambda cell: self._cell(cell, owners)).name if formula else value
            case TextKind.CELL, str():
                return self._cell(value, owners)
            case TextKind.QUOTE | TextKind.UNDECLARED, str():
                return ""
        return value

    def _cell(self, cell: str, owners: Owners) -> str:
        rare = _nearest("rare_values", owners)
        # Where no record lists the rare values, nothing shows that this one is common.
        if rare is not None and cell not in rare:
            return cell
        return self.cells.setdefault(
            (_nearest("column", owners), cell), f"[rare value {len(self.cells) + 1}]"
        )

    def _label(self, protected: str | None, group: Value) -> Value:
        if protected is None:
            return "[group]"
        if (protected, group) in self.small:
            return f"[rare group {self.small.index((protected, group)) + 1}]"
        return group

    def _settings(self, audit: AuditRecord) -> dict[str, Any]:
        """A few quote values as the user typed them."""
        settings = dict(audit.settings)
        if self.rare_outcomes and settings.get("positive"):
            settings["positive"] = WITHHELD
        small = tuple(f"={fold(as_text(group))}" for _, group in self.small)
        if isinstance(named := settings.get("reference"), list | tuple):
            hidden = [WITHHELD if f"={fold(str(entry))}".endswith(small) else entry for entry in named]
            settings["reference"] = type(named)(hidden)
        if audit.training:
            proxy = self.walk(audit.training.proxy, None, ())
            rules = [str(finding.rule) for finding in proxy.rules]
            if settings.get("proxy") and rules != [
                str(finding.rule) for finding in audit.training.proxy.rules
            ]:
                settings["proxy"] = rules
            if settings.get("proxy_group") and proxy.group != audit.training.proxy.group:
                settings["proxy_group"] = proxy.group
        return settings

    def figures(self, record: Record, owners: Owners) -> Record | None:
        """Most records go by what they declare. These few say more with the rest of them left standing."""
        match record:
            case AuditRecord():
                return self._audit(record)
            case GroupRecord():
                return self._group(record)
            case Finding():
                return self._finding(record)
            case HeldOut():
                return None if any(map(is_few, _cells(record))) else record
            case Cutoff():
                return record if self.weighted else _with_bounds(record, _cells(record))
            case Distribution():
                shown = filter(None, (self._bin(one, owners) for one in record.bins))
                members = sum(one.members for one in shown if not isinstance(one.members, Bound))
                return record if 2 * members >= sum(one.members for one in record.bins) else None
            case Bin():
                return self._bin(record, owners)
            case ScorecardRule() if (
                record.points > 0 and 0 < record.members <= self.few_rows and not self.weighted
            ):
                return record.model_copy(update={"conditions": _blank(record.columns)})
            case Carrier() if self._may_show(record, owners):
                return _carrier(record)
            case Weight() if self.few_rows >= RARE:
                return record.model_copy(update={"feature": record.column})
            case Outcomes():
                return self._outcomes(record)
            case GroupOutcome():
                return self._outcome(record, _nearest("protected", owners))
            case Calibration():
                return _band(record)
            case AtCutoff():
                rows = sum(self._sides(_nearest("protected", owners), owners[-1]))
                return record if record in _cutoffs(owners[-1], rows) else None
            case Decisions():
                return self._decisions(record)
            case Comparison() | Mover() | Series() if record.bounds:
                return _at_bounds(record) if self._may_show(record, owners) else None
            case Gate():
                return self._gate(record)
            case GroupChange() | Proxy() | Segment():
                return record
        return record if self._may_show(record, owners) else None

    def _may_show(self, record: Record, owners: Owners = ()) -> bool:
        fields = declared(type(record)).items()
        people = [getattr(record, name) for name, holds in fields if holds is TextKind.PEOPLE]
        says_who = isinstance(record, Summary) or bool(people)
        if not says_who or any(count < RARE for count in people) or self._names_small(record, owners):
            return False
        match record:
            case Leak() | Scorecard():
                # What tells a group from the rest describes the rest.
                rest = (g for g in self.groups.values() if g.protected == record.protected and not g.left_out)
                return not is_few(sum(self._people(group) for group in rest if group.group != record.group))
            case Effect() | LabelCost():
                return record.column not in self.rare_outcomes
            case Comparison() if any(
                self._finding(one).withheld for one in (record.finding, record.signed) if one
            ):
                return False
            case Breach(by=str()) if not self._shows_segment(record):
                return False
            case Comparison(finding=None) | Breach() if record.kind != "leakage":
                return self.rare_outcomes.isdisjoint(record.columns)
        return vars(record).get("outcome") not in self.rare_outcomes

    def _shows_segment(self, breach: Breach) -> bool:
        compared = next(one for one in self.outcomes if one.protected == breach.protected)
        rows = (row for one in self._segments(compared) if one.value == breach.segment for row in one.groups)
        return any(
            row.group == breach.group and row.impact_ratio and self._is_exact(breach.protected, row)
            for row in rows
        )

    def _names_small(self, record: Record, owners: Owners = ()) -> bool:
        protected = _nearest("protected", (*owners, record))
        named = (name for name, holds in declared(type(record)).items() if holds is TextKind.GROUP_LABEL)
        return any((protected, getattr(record, name)) in self.small for name in named)

    def _audit(self, audit: AuditRecord) -> AuditRecord:
        gone = [one for one in audit.counted_outcomes if self._outcomes(one) is None]
        doubts = [
            *audit.doubts,
            *(
                too_small_to_show(protected)
                for protected, group in self.groups
                if (protected, group) in self.small
            ),
            *(
                Doubt(f"the outcomes of {one.column} by {one.protected} are withheld here", kind="outcome")
                for one in gone
            ),
        ]
        # A notice about an outcome may name its values.
        unsafe = {one.column for one in audit.outcomes} if gone else set()
        # Before format 3, which has the people of each group, a notice gave the count of a few missing cells.
        if any(group.people is None for group in audit.groups):
            unsafe |= {column.reading.name for column in audit.columns if is_few(column.reading.missing)}
        changes = {
            "rows": audit.rows - audit.small_group_rows,
            "left_out": {
                name: Under(RARE) if is_few(rows) else rows for name, rows in audit.left_out.items()
            },
            "doubts": tuple(dict.fromkeys(doubts)),
            "notices": tuple(notice for notice in audit.notices if notice.column not in unsafe),
            "candidates": type(audit.candidates)(
                f for f in audit.candidates if not self._finding(f).withheld
            ),
        }
        return audit.model_copy(update=changes)

    def _group(self, group: GroupRecord) -> GroupRecord:
        if self._names_small(group):
            kept: dict[str, Any] = {name: getattr(group, name) for name in ("protected", "group", "left_out")}
            return WithheldGroup.model_construct(rows=Under(RARE), share=0, testable=False, **kept)
        if group.nearest_miss and self._finding(group.nearest_miss).withheld:
            return group.model_copy(update={"nearest_miss": None})
        return group

    def _rows_a_unit(self, finding: Finding) -> float:
        """For an audit that was saved without the rows or the people behind its counts: the group's mean."""
        people, members = self.people.get((finding.protected, finding.group)), finding.tp + finding.fn
        return people / members if (self.weighted or self.by_person) and people and members else 1

    def _finding(self, finding: Finding) -> Finding:
        estimate = [count * self._rows_a_unit(finding) for count in _cells(finding)]
        rows = finding.unweighted or (estimate if self.weighted else _cells(finding))
        tp, fp, fn, tn = finding.people or finding.unweighted or estimate
        if is_few(tp + fn) and (finding.protected, finding.group) not in self.people:
            self.people[finding.protected, finding.group] = tp + fn
            self.small.append((finding.protected, finding.group))
        singles_out = self._names_small(finding) or any(map(is_few, (tp, tp + fp, fn + tn, fp + tn, rows[3])))
        bounded = None if singles_out else _with_bounds(finding, rows)
        if bounded is None:
            kept = ("protected", "group", "verdict", "found_by", "columns", "head")
            shown = {"conditions": _blank(finding.columns), **{name: getattr(finding, name) for name in kept}}
            return WithheldFinding(**shown, **Finding.figures_of(Counts(0, 0, 0, 0)), p_value=0)
        if not bounded.is_bounded:
            return finding
        figures = Finding.figures_of(Counts(*_cells(bounded)))
        lower = ("recall", "precision", "coverage", "gain", "lift")
        figures |= {name: Over(figures[name]) for name in lower if figures[name] != getattr(finding, name)}
        figures["p_value"] = Under(10 ** math.ceil(math.log10(max(finding.p_value, 1e-9))))
        return finding.model_copy(update=figures)

    def _bin(self, one: Bin, owners: Owners) -> Bin | None:
        unit = next((self._rows_a_unit(owner) for owner in owners if isinstance(owner, Finding)), 1)
        people = one.people or one.unweighted or (one.members * unit, one.others * unit)
        few = [side for side, count in zip(("members", "others"), people, strict=True) if is_few(count)]
        return one.model_copy(update=dict.fromkeys(few, Under(RARE))) if round(sum(people)) >= RARE else None

    def _sides(self, protected: str, row: GroupOutcome) -> tuple[float, float]:
        """A group's rows with the favourable outcome, and without it."""
        group = self.groups.get((protected, row.group))
        rows = group.rows if self.weighted and group else row.rows
        rate = row.selection_rate.value if row.selection_rate else 0
        return row.known_sides or row.unweighted or (rows * rate, rows * (1 - rate))

    def _is_rare(self, outcomes: Outcomes) -> bool:
        sides = [self._sides(outcomes.protected, row) for row in outcomes.groups]
        return any(is_few(sum(side)) for side in zip(*sides, strict=True))

    def _outcomes(self, outcomes: Outcomes) -> Outcomes | None:
        rows = [
            (row, self._outcome(row, outcomes.protected))
            for row in outcomes.groups
            if (outcomes.protected, row.group) not in self.left_out
        ]
        # Each ratio would give the reference's rate away.
        lost = [row.impact_ratio for row, shown in rows if shown is None]
        reference_is_lost = any(ratio and ratio.is_reference for ratio in lost)
        if outcomes.column in self.rare_outcomes or len(lost) == len(rows) or reference_is_lost:
            return None
        gaps = {
            f"{name}_gap": None
            for name in ("selection", "true_positive", "false_positive")
            if any(
                getattr(row, f"{name}_rate") != getattr(shown, f"{name}_rate", None) for row, shown in rows
            )
        }
        groups = self._beside_reference(outcomes.protected, outcomes.groups, outcomes.reference)
        return outcomes.model_copy(update={**gaps, "groups": groups, "segments": self._segments(outcomes)})

    def _is_exact(self, protected: str, row: GroupOutcome) -> bool:
        return not any(map(is_few, self._sides(protected, row)))

    def _beside_reference(
        self, protected: str, rows: Sequence[GroupOutcome], reference: Value | None, *more: str
    ) -> tuple[GroupOutcome, ...]:
        """Where the reference's rate is bounded, without the figures from which it follows."""
        if all(self._is_exact(protected, row) for row in rows if row.group == reference):
            return tuple(rows)
        gone = dict.fromkeys(("p_value", "shortfall", *more))
        return tuple(row if row.group == reference else row.model_copy(update=gone) for row in rows)

    def _segments(self, outcomes: Outcomes) -> tuple[Segment, ...]:
        """A group's few people in one segment would follow from its others, so one more is withheld."""
        protected, segments = outcomes.protected, outcomes.segments
        small = {
            (at, row.group)
            for at, segment in enumerate(segments)
            for row in segment.groups
            if round(row.effective_rows or 0) < RARE
        }
        hidden: set[tuple[int, Value | None]] = set()
        for group in (row.group for row in outcomes.groups):
            cells = {at: row for at, one in enumerate(segments) for row in one.groups if row.group == group}
            people = {at: row.effective_rows or 0 for at, row in cells.items()}
            few = {at for at in cells if {(at, group), (at, segments[at].reference)} & small}
            if is_few(sum(people[at] for at in few)):
                cost = {at: (group == segments[at].reference, cells[at].behind, people[at]) for at in cells}
                few.update(sorted(cells.keys() - few, key=cost.__getitem__)[:1])
            hidden |= {(at, group) for at in few}
        shown = []
        for at, segment in enumerate(segments):
            rows = [row for row in segment.groups if (at, row.group) not in hidden]
            if rows and (at, segment.reference) not in hidden:
                groups = self._beside_reference(protected, rows, segment.reference, "impact_ratio")
                shown.append(segment.model_copy(update={"groups": groups}))
        return tuple(shown)

    def _outcome(self, row: GroupOutcome, protected: str) -> GroupOutcome | None:
        key, (yes, no) = (protected, row.group), self._sides(protected, row)
        unlisted = key not in self.people and self.few_rows >= RARE and (row.effective_rows or 0) < RARE
        if key in self.small or unlisted or is_few(yes + no):
            return None
        rate = _bounded_share(row.selection_rate, yes, no)
        changes: dict[str, Any] = {"selection_rate": rate}
        if rate is not row.selection_rate:
            changes |= dict.fromkeys(("selected", "p_value", "shortfall", "adjusted_difference"))
            changes |= {"carried_by": (), "unexplained": None}
        changes["cutoffs"] = tuple(_cutoffs(row, yes + no))
        if row.impact_ratio and row.selection_rate and rate is not row.selection_rate:
            changes["impact_ratio"] = _bounded_ratio(row.impact_ratio, row.selection_rate, rate)
        label = self._sides(protected, self.labels[key]) if key in self.labels else (1, 1)
        for name, rows in zip(("true_positive_rate", "false_positive_rate"), label, strict=True):
            if error := getattr(row, name):
                bounded = _bounded_share(error, rows * error.value, rows * (1 - error.value))
                changes[name] = None if is_few(rows) else bounded
        return row.model_copy(update=changes)

    def _decisions(self, decisions: Decisions) -> Decisions:
        """A reason is shown as it was written, but for the small groups and rare values that it names."""
        rare = [value for finding in self.findings for value in finding.rare_values]
        rare += [as_text(group) for _, group in self.small]
        # Of a rule that is no finding here, nothing shows that its values are common.
        rules = {Rule.parse(entry.finding) for entry in decisions.entries if entry.finding}
        for rule in rules - {finding.rule for finding in self.findings}:
            rare += [value for one in rule.conditions for value in one.values if isinstance(value, str)]
        if not rare:
            return decisions
        words = "|".join(map(re.escape, sorted(rare, key=len, reverse=True)))
        named = re.compile(rf"(?<![^\W_])(?:{words})(?:e?s)?(?![^\W_])", re.IGNORECASE)
        entries = (one.model_copy(update={"why": named.sub(WITHHELD, one.why)}) for one in decisions.entries)
        return decisions.model_copy(update={"entries": tuple(entries)})

    def _gate(self, gate: Gate) -> Gate:
        """A withheld cause still fails the gate. A small group's is mentioned only if nothing else does."""
        causes: list[Comparison | Breach] = [*gate.worse, *gate.breaches]
        hidden = [one for one in causes if not self._may_show(one)]
        fails_anyway = bool(gate.doubts) or any(one.fails for one in gate.uncompared)
        failures = [
            Uncompared(
                text=f"The gate fails on {one.kind} for {one.protected}. Its figures are withheld.",
                fails=True,
            )
            for one in hidden
            if not (fails_anyway and self._names_small(one))
        ]
        return gate.model_copy(update={"uncompared": (*gate.uncompared, *failures)})


def _nearest(field: str, owners: Owners) -> Any:
    return next((getattr(owner, field) for owner in reversed(owners) if field in vars(owner)), None)


def _blank(columns: Sequence[str]) -> tuple[Condition, ...]:
    return tuple(Condition(column, "=", WITHHELD) for column in columns)


def _cells(counts: Finding | HeldOut | Cutoff) -> tuple[float, float, float, float]:
    return counts.tp, counts.fp, counts.fn, counts.tn


def _with_bounds(counts: Any, rows: Sequence[float]) -> Any:
    """Few errors count as 10, which the right answers give up. None if those would then be few."""
    changes: dict[str, Bound] = {}
    for wrong, right, few, rest in (("fp", "tn", rows[1], rows[3]), ("fn", "tp", rows[2], rows[0])):
        if is_few(few):
            if round(few + rest) < 2 * RARE:
                return None
            total = getattr(counts, wrong) + getattr(counts, right)
            most = max(getattr(counts, wrong), RARE * total / (few + rest))
            changes |= {wrong: Under(most), right: Over(total - most)}
    return counts.model_copy(update=changes)


def _at_bounds(record: Comparison | Mover | Series) -> Record:
    """A margin would give the count away too, so it is rounded up."""

    def instead(bound: float | None, figure: Any) -> Any:
        return figure if bound is None else (Under if bound > figure else Over)(bound)

    if isinstance(record, Series):
        return record.model_copy(update={"values": tuple(map(instead, record.bounds, record.values))})
    changes = {name: instead(bound, getattr(record, name)) for name, bound in record.bounds.items()}
    for name in ("margin", "could_miss"):
        if figure := getattr(record, name, None):
            changes[name] = math.ceil(20 * figure) / 20
    return record.model_copy(update=changes)


def _bounded_share(rate: Rate | None, yes: float, no: float) -> Rate | None:
    if rate is None or not (is_few(yes) or is_few(no)):
        return rate
    if round(yes + no) < 2 * RARE:
        return None
    edge = RARE / (yes + no)
    bound = Under(max(edge, rate.value)) if is_few(yes) else Over(min(1 - edge, rate.value))
    return Rate.model_construct(value=bound, interval=(0, bound) if is_few(yes) else (bound, 1))


def _band(band: Calibration) -> Calibration | None:
    size, share = band.effective_rows, band.favourable.value
    rate = _bounded_share(band.favourable, size * share, size * (1 - share))
    return band.model_copy(update={"favourable": rate}) if size >= RARE and rate else None


def _cutoffs(row: GroupOutcome, rows: float) -> list[AtCutoff]:
    """Without those between which few people lie."""
    cutoffs, shown = [], [0, 1, row.selection_rate.value if row.selection_rate else 0]
    for one in row.cutoffs:
        if not any(is_few(rows * abs(one.selection_rate - rate)) for rate in shown):
            cutoffs.append(one)
            shown.append(one.selection_rate)
    return cutoffs


def _carrier(carrier: Carrier) -> Carrier | None:
    changes = {}
    for name, cells in (("in_group", carrier.cells[:2]), ("in_reference", carrier.cells[2:])):
        part = Rate(value=getattr(carrier, name), interval=(0, 1))
        if (bounded := _bounded_share(part, *cells)) is None:
            return None
        changes[name] = bounded.value
    return carrier.model_copy(update=changes)


def _bounded_ratio(ratio: Rate, rate: Rate, bounded: Rate | None) -> Rate:
    """It stays on its side of four-fifths, and so does its interval, so that no conclusion changes."""
    if ratio.is_reference:
        return ratio
    bound, below = bounded and bounded.value, FOUR_FIFTHS - _JUST
    scaled = ratio.value * (bound or 0) / rate.value
    value: Bound = Over(max(scaled, FOUR_FIFTHS) if isinstance(bound, Over) else FOUR_FIFTHS)
    if under_four_fifths(ratio.value):
        value = Under(min(scaled, below) if isinstance(bound, Under) else below)
    high = next(edge for edge in (below, 1 - _JUST, math.inf) if ratio.interval[1] <= edge)
    return Rate.model_construct(
        value=value, interval=(FOUR_FIFTHS * (ratio.interval[0] >= FOUR_FIFTHS), high)
    )
