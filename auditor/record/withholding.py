"""Taking out of a record the figures that describe fewer than 10 rows."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from auditor.language.condition import Condition
from auditor.record.audit import AuditRecord, GroupRecord
from auditor.record.base import Record, nested_fields
from auditor.record.finding import Bin, Distribution, Effect, Finding
from auditor.record.monitor import Breach, Comparison, Gate, GroupChange, Uncompared
from auditor.record.outcomes import GroupOutcome, Outcomes
from auditor.record.remedy import ImpactChange, LabelCost
from auditor.record.scorecard import ScorecardRule
from auditor.record.training import Proxy
from auditor.table.column import Value
from auditor.table.table import RARE, Notice

WITHHELD = "[withheld]"
OUTCOMES_WITHHELD = f"are withheld here, since they would describe fewer than {RARE} rows"
GroupKey = tuple[str, Value]


class WithheldFinding(Finding):
    """Its verdict, group and columns stand. Its values are gone, and its figures are zero."""

    withheld: ClassVar[bool] = True


class WithheldGroup(GroupRecord):
    withheld: ClassVar[bool] = True


def is_few(rows: float) -> bool:
    """No rows at all describe nobody."""
    return 0 < round(rows) < RARE


class Withholding:
    """``sizes`` are the rows of each group. ``weighted``: counts are sums of weights."""

    def __init__(
        self, sizes: Mapping[GroupKey, float], outcomes: Sequence[Outcomes] = (), weighted: bool = False
    ) -> None:
        self.sizes, self.weighted = sizes, weighted
        self.rare_groups = dict.fromkeys(key for key, rows in sizes.items() if rows < RARE)
        self.label = {own.protected: own for own in outcomes}
        """The record has the label's outcomes after the prediction's."""
        self.rare_outcomes = {own.column for own in outcomes if any(map(is_few, self._totals(own)))}

    def apply(self, value: Any) -> Any:
        """A copy without those figures, or None where nothing of a record can stay."""
        if isinstance(value, tuple):
            return type(value)(kept for kept in map(self.apply, value) if kept is not None)
        if not isinstance(value, Record) or (own := self._own(value)) is None:
            return None if isinstance(value, Record) else value
        parts = {name: self.apply(part) for name in nested_fields(type(own)) if (part := getattr(own, name))}
        return own.model_copy(update=parts) if parts else own

    def _own(self, record: Record) -> Record | None:
        match record:
            case AuditRecord():
                return self._audit(record)
            case Finding():
                return self._finding(record)
            case GroupRecord():
                return self._group(record)
            case Outcomes():
                return self._outcomes(record)
            case Effect() | LabelCost() if record.column in self.rare_outcomes:
                return None
            case ImpactChange() if record.rows < RARE:
                return None
            case ScorecardRule() if record.points > 0 and is_few(record.members) and not self.weighted:
                return record.model_copy(update={"conditions": _blank(record.columns), "members": math.nan})
            case Gate():
                return self._gate(record)
            case GroupChange() | Proxy():
                return record
        return None if self._is_about_few(record) else record

    def _is_about_few(self, record: Record) -> bool:
        fields = vars(record)
        about = [(fields.get("protected"), fields.get(name)) for name in ("group", "reference")]
        return any(key in self.rare_groups for key in about) or fields.get("outcome") in self.rare_outcomes

    def _audit(self, audit: AuditRecord) -> AuditRecord:
        gone = [own for own in audit.outcomes if self._outcomes(own) is None]
        notices = audit.notices
        if gone:
            # A notice about an outcome may name its values.
            compared = {own.column for own in audit.outcomes}
            notices = tuple(own for own in notices if own.column not in compared) + tuple(
                Notice(f"The outcomes of {own.column} by {own.protected} {OUTCOMES_WITHHELD}.")
                for own in gone
            )
        candidates = type(audit.candidates)(own for own in audit.candidates if not self._singles_out(own))
        return audit.model_copy(update={"notices": notices, "candidates": candidates})

    def _group(self, group: GroupRecord) -> GroupRecord:
        if (group.protected, group.group) in self.rare_groups:
            return WithheldGroup(
                protected=group.protected, group=group.group, rows=0, share=0, testable=group.testable
            )
        if group.nearest_miss and self._singles_out(group.nearest_miss):
            return group.model_copy(update={"nearest_miss": None})
        return group

    def _rows_a_unit(self, finding: Finding) -> float:
        """For an audit that was saved without its unweighted counts: from the group's mean weight."""
        members = finding.tp + finding.fn
        known = self.weighted and members and (finding.protected, finding.group) in self.sizes
        return self.sizes[finding.protected, finding.group] / members if known else 1

    def _singles_out(self, finding: Finding) -> bool:
        """Few rows match it, or few members do, or few rows are left."""
        counts = (finding.tp, finding.fp, finding.fn, finding.tn)
        tp, fp, fn, tn = finding.unweighted or [count * self._rows_a_unit(finding) for count in counts]
        return self._is_about_few(finding) or any(map(is_few, (tp, tp + fp, tp + fn, fn + tn)))

    def _finding(self, finding: Finding) -> Finding:
        if not self._singles_out(finding):
            spreads = (_without_few(own, self._rows_a_unit(finding)) for own in finding.distributions)
            return finding.model_copy(update={"distributions": tuple(filter(None, spreads))})
        kept = ("protected", "group", "verdict", "found_by", "columns", "head")
        figures = "tp fp fn tn recall precision coverage base_rate gain lift p_value"
        fields: dict[str, Any] = {
            **{name: getattr(finding, name) for name in kept},
            **dict.fromkeys(figures.split(), 0),
            **dict.fromkeys(("precision_interval", "recall_interval"), (0, 0)),
        }
        return WithheldFinding(conditions=_blank(finding.columns), **fields)

    def _sides(self, protected: str, group: GroupOutcome) -> tuple[float, float]:
        """A group's rows with the favourable outcome, and without it."""
        rows = self.sizes.get((protected, group.group), group.rows) if self.weighted else group.rows
        rate = group.selection_rate.value if group.selection_rate else 0
        return group.unweighted or (rows * rate, rows * (1 - rate))

    def _totals(self, outcomes: Outcomes) -> list[float]:
        sides = [self._sides(outcomes.protected, group) for group in outcomes.groups]
        return [sum(side) for side in zip(*sides, strict=True)]

    def _outcomes(self, outcomes: Outcomes) -> Outcomes | None:
        protected = outcomes.protected
        few = [
            own
            for own in outcomes.groups
            if (protected, own.group) in self.rare_groups or is_few(sum(self._sides(protected, own)))
        ]
        # Each ratio would give the reference's rate away.
        is_reference = any(own.impact_ratio and own.impact_ratio.interval == (1, 1) for own in few)
        if outcomes.column in self.rare_outcomes or is_reference or len(few) == len(outcomes.groups):
            return None
        groups = [own for own in outcomes.groups if own not in few]
        gaps = ["selection_gap", "true_positive_gap", "false_positive_gap"] if few else []
        label = {own.group: self._sides(protected, own) for own in self.label[protected].groups}
        for side, rate in enumerate(("true_positive", "false_positive")):
            for at, own in enumerate(groups):
                if getattr(own, f"{rate}_rate") and is_few(label[own.group][side]):
                    groups[at] = own.model_copy(update={f"{rate}_rate": None})
                    gaps.append(f"{rate}_gap")
        return outcomes.model_copy(update={"groups": tuple(groups), **dict.fromkeys(gaps)})

    def _gate(self, gate: Gate) -> Gate:
        """A cause of failure that is withheld still fails the gate."""

        def can_stay(one: Comparison | Breach) -> bool:
            rules = [one.finding, one.signed] if isinstance(one, Comparison) else []
            of_few = one.kind == "impact ratio" and not self.rare_outcomes.isdisjoint(one.columns)
            return not (of_few or self._is_about_few(one) or any(map(self._singles_out, filter(None, rules))))

        causes: list[Comparison | Breach] = [*gate.worse, *gate.breaches]
        why = f"Its figures {OUTCOMES_WITHHELD}"
        failures = [
            Uncompared(text=f"The gate fails on {one.kind} for {one.protected}. {why}.", fails=True)
            for one in causes
            if not can_stay(one)
        ]
        lists = ("worse", "better", "same", "breaches")
        kept: dict[str, Any] = {name: tuple(filter(can_stay, getattr(gate, name))) for name in lists}
        return gate.model_copy(update={**kept, "uncompared": (*gate.uncompared, *failures)})


def _blank(columns: Sequence[str]) -> tuple[Condition, ...]:
    return tuple(Condition(column, "=", WITHHELD) for column in columns)


def _without_few(distribution: Distribution, rows_a_unit: float) -> Distribution | None:
    """A bin of few rows goes, and a side of few rows becomes NaN. None if that takes most of the group."""
    bins: list[Bin] = []
    for own in distribution.bins:
        rows = own.unweighted or (own.members * rows_a_unit, own.others * rows_a_unit)
        if round(sum(rows)) >= RARE:
            few = [side for side, count in zip(("members", "others"), rows, strict=True) if is_few(count)]
            bins.append(own.model_copy(update={"unweighted": None, **dict.fromkeys(few, math.nan)}))
    shown = sum(own.members for own in bins if not math.isnan(own.members))
    if 2 * shown < sum(own.members for own in distribution.bins):
        return None
    return distribution.model_copy(update={"bins": tuple(bins)})
