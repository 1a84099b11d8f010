"""Whether rules reveal more than they did: those that were signed, and those that this table confirms.

A rule flatters the rows that it was chosen on. So whichever table chose it, the claim that it does better
there than in the other pays for all the rules that were tried.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

from auditor.evidence.ceilings import penalties
from auditor.evidence.counts import Counts, ratio
from auditor.evidence.rivals import Sampling
from auditor.evidence.verdicts import GIVEAWAY_RECALL, MUCH_BETTER, Criteria, Grade
from auditor.gate.baseline import Pair, own_group, rows_of, sizes
from auditor.gate.margins import (
    KINDS_OF_TEST,
    Matches,
    ceiling_margin,
    could_miss,
    net_margin,
    result_of,
)
from auditor.language.formulas.arithmetic import Arithmetic
from auditor.outcomes.shares import Share
from auditor.record.audit import AuditRecord, GroupRecord
from auditor.record.finding import Finding
from auditor.record.monitor import Comparison, Result
from auditor.settings import Thresholds
from auditor.stats import z_limit

_OF_THE_TOLERANCE_FOR_A_GIVEAWAY = 0.2
_Kind = Literal["new proxy", "signed proxy"]
_WAYS_TO_TELL = 4
"""A ceiling for each of three penalties, and that the baseline would have confirmed the rule."""
_PASSED_OVER = 1.6
"""An audit may show a plain rule although a list or a formula separates this many times as well."""


@dataclass(frozen=True)
class _Rise:
    penalty: float
    before: float
    after: float
    margin: float
    result: Result


class Proxies:
    def __init__(self, pair: Pair, alpha: float, tolerance: float) -> None:
        self.pair, self.alpha, self.tolerance = pair, alpha / KINDS_OF_TEST, tolerance
        self.limits = Thresholds.among(pair.signed.settings)
        self.criteria, self.penalties = Criteria.of(self.limits), penalties(self.limits)

    def could_miss(self, group: GroupRecord, signed: GroupRecord) -> float | None:
        """The separation from which a new rule for this group shows. None if a perfect one would not."""
        search = self.pair.audit.search
        z = z_limit(_WAYS_TO_TELL * (search.rules if search else 1), self.alpha)
        now, then = (
            Matches(*(Share(0, size) for size in sizes(*side)))
            for side in ((self.pair.audit, group), (self.pair.signed, signed))
        )
        for separation in (step / 20 for step in range(1, 21)):
            rule = now.with_rates((1 + separation) / 2, (1 - separation) / 2)
            margin = ceiling_margin(rule, then, 0, 1, z)
            if separation >= could_miss(margin, self.tolerance):
                return separation
        return 1 if margin < 1 else None

    def recounted(self, signed: Finding, now: Finding) -> Comparison:
        """A signed rule against its own count on this table."""
        sampling = _sampling(self.pair.signed, signed)
        before, after = matches_of(self.pair.signed, signed), matches_of(self.pair.audit, now)
        # Values that were merely recoded silence the signed rule, and give this table another as good.
        instead = [
            matches_of(self.pair.audit, found)
            for found in self.pair.audit.findings
            if found.head == now.head and set(found.columns) <= set(now.columns)
        ]
        tests, tolerance = len(self.penalties), self._tolerance(signed)
        z_up = z_limit(tests * len(self.pair.signed.findings.confirmed), self.alpha)
        z_down = z_limit(tests * sampling.correction, self.alpha)
        rises = []
        for penalty in self.penalties:
            old, new = before.net(penalty), after.net(penalty)
            if new >= old:
                margin = net_margin(after, before, penalty, z_up)
                moved = new - old
            else:
                margin = net_margin(before, after, penalty, z_down)
                moved = min(0, max(found.net(penalty) for found in (after, *instead)) - old)
            rises.append(_Rise(penalty, old, new, margin, result_of(moved, abs(moved) > margin, tolerance)))
        return _comparison("signed proxy", _clearest(rises), tolerance, now, signed)

    def found(self, finding: Finding) -> Comparison | None:
        """A confirmed finding against all that its columns did in the baseline. None if nothing is known."""
        earlier = self.pair.signed_findings(finding)
        accepted = [old for old in earlier if _accepts(old, finding)]
        alike = [old for old in (*accepted, *earlier) if len(old.columns) == len(finding.columns)]
        if self._was_never_audited(finding):
            accepted, sure = [], self._passes(finding, KINDS_OF_TEST * finding.p_value)
            result = result_of(finding.separation, sure, self._tolerance(finding))
            rises = [_Rise(1, 0, finding.separation, 0, result)]
        elif self.pair.signed_group(finding.protected, finding.group):
            shorter = [old for old in accepted if len(old.columns) < len(finding.columns)]
            accepted = [old for old in accepted if old not in shorter]
            rises = list(self._rises(finding, accepted, shorter))
        else:
            rises = []
        if not rises:
            return None
        kind: _Kind = "signed proxy" if accepted else "new proxy"
        return _comparison(kind, _clearest(rises), self._tolerance(finding), finding, next(iter(alike), None))

    def _tolerance(self, finding: Finding) -> float:
        return tolerance_for(finding, self.tolerance)

    def _passes(self, finding: Finding, p_value: float) -> bool:
        """Whether the baseline's criteria confirm a strong rule with this corrected p-value."""
        counts = Counts(finding.tp, finding.fp, finding.fn, finding.tn)
        return self.criteria.after_test(Grade.STRONG, counts, p_value, None).confirmed

    def _was_never_audited(self, finding: Finding) -> bool:
        """Then nobody signed for it, and its being confirmed is all the evidence that is needed."""
        pair = self.pair
        for column in (pair.signed_columns.get(pair.signed_name(name)) for name in finding.columns):
            if column is None or column.role not in ("candidate", "set aside"):
                return True
            reading = column.reading
            if reading.distinct is not None and reading.distinct + bool(reading.missing) < 2:
                return True
        if len(finding.columns) > pair.signed.settings.get("max_columns", 2):
            return True
        if pair.signed_group(finding.protected, finding.group):
            return False
        # A small baseline may have missed a small group by chance.
        expected = rows_of(own_group(pair.audit, finding)) * ratio(pair.signed.rows, pair.audit.rows)
        audited = any(group.protected == pair.signed_name(finding.protected) for group in pair.signed.groups)
        return not audited or math.exp(-expected) < self.alpha / len(pair.audit.groups)

    def _rises(self, finding: Finding, accepted: list[Finding], shorter: list[Finding]) -> Iterator[_Rise]:
        """``accepted`` are signed rules on the same columns, and ``shorter`` those on some of them."""
        now = matches_of(self.pair.audit, finding)
        then = now.scaled(*self.pair.scale(finding))
        if held_out := finding.held_out:
            # Its correction covers only the choice among the rules that reached the held-out rows.
            members = ratio(held_out.tp + held_out.fn, finding.tp + finding.fn)
            others = ratio(held_out.fp + held_out.tn, finding.fp + finding.tn)
            false_rate = ratio(held_out.fp, held_out.fp + held_out.tn)
            now = now.scaled(members, others).with_rates(held_out.recall, false_rate)
        z = z_limit(_WAYS_TO_TELL * _sampling(self.pair.audit, finding).correction, self.alpha)

        def rise(penalty: float, ceiling: float, possible: bool = True) -> _Rise:
            margin, after = ceiling_margin(now, then, ceiling, penalty, z), now.net(penalty)
            beyond = possible and after - ceiling > margin
            return _Rise(
                penalty, ceiling, after, margin, result_of(after - ceiling, beyond, self._tolerance(finding))
            )

        is_list = any(condition.op == "in" for condition in finding.conditions)
        if ceilings := self._ceilings(finding):
            yield from map(rise, self.penalties, ceilings)
            if is_list:
                return  # A smaller baseline may have seen its values too rarely to list them.
        penalty, least_recall = self._bar(finding)
        missed = not self._would_have_passed(finding, now, then, least_recall, z)
        search = self.pair.signed.search
        hidden = shorter and (finding.rule.formulas or not (search and search.lists_better_rules))
        if not accepted and (_may_be_overlooked(finding) or hidden):
            # The baseline's silence says little, but no rule separates better than a model of all columns.
            if (most := self._separation_of_a_model(finding)) is not None:
                yield rise(1, most, not missed)
        elif not accepted and shorter:
            # The baseline would have listed it, had it been much better than those.
            yield rise(1, min(1, max(old.separation for old in shorter) + MUCH_BETTER), not missed)
            if all(old.strength <= self.penalties[2] for old in shorter):
                yield rise(self.penalties[2], 0.0, not missed)
        elif not accepted:
            yield rise(penalty, 0.0, not missed)
        elif not ceilings:
            allowed = _PASSED_OVER if is_list or finding.rule.formulas else 1
            yield rise(
                1, min(1, allowed * accepted[0].separation), not missed and rise(penalty, 0).result == "worse"
            )

    def _separation_of_a_model(self, finding: Finding) -> float | None:
        """A rule's AUC is half of one plus its separation."""
        leak = self.pair.signed_leak(finding.protected, finding.group)
        return max(0.0, 2 * leak.auc - 1) if leak else None

    def _ceilings(self, finding: Finding) -> tuple[float, ...] | None:
        group = self.pair.signed_group(finding.protected, finding.group)
        columns = finding.rule.columns
        ceiling = group.ceilings.get(self.pair.signed_name(columns[0])) if group else None
        if ceiling is None or len(columns) > 1:
            return None
        ops = {condition.op for condition in finding.conditions}
        on_text = self.pair.signed_columns[self.pair.signed_name(columns[0])].reading.kind == "text"
        return ceiling.sets if "in" in ops or (on_text and not ops <= {"=", "missing"}) else ceiling.plain

    def _bar(self, finding: Finding) -> tuple[float, float]:
        """The strength and the recall above which the baseline confirmed such a rule."""
        if finding.verdict == "giveaway":
            return self.penalties[2], GIVEAWAY_RECALL
        group = self.pair.signed_group(finding.protected, finding.group)
        share = group.share if group else finding.base_rate
        precision = self.criteria.least_precision(Grade.STRONG, share)
        strength = ratio(precision * (1 - share), (1 - precision) * share)
        return max(1, round(strength, 6)), ratio(self.criteria.least_coverage(2, share), share)

    def _would_have_passed(
        self, finding: Finding, now: Matches, then: Matches, least_recall: float, z: float
    ) -> bool:
        """Whether such a rule would surely have had the recall, and passed the tests, in the baseline."""
        doubt = math.hypot(now.recall.below(z), Share(min(1, least_recall), then.recall.size).above(z))
        if now.recall.value - least_recall <= doubt:
            return False
        sampling, size = _sampling(self.pair.audit, finding), min(self.pair.scale(finding))
        least = sampling.z * math.sqrt(size) - z * math.sqrt(1 + size)
        return self._passes(finding, sampling.correction * NormalDist().cdf(-least))


def tolerance_for(finding: Finding, tolerance: float) -> float:
    return tolerance * (_OF_THE_TOLERANCE_FOR_A_GIVEAWAY if finding.verdict == "giveaway" else 1)


def _accepts(old: Finding, new: Finding) -> bool:
    """To accept a giveaway is not to accept a rule that finds much more of the group."""
    return old.confirmed and (old.verdict != "giveaway" or new.verdict == "giveaway")


def _may_be_overlooked(finding: Finding) -> bool:
    """Learners see a sample, and only a shortlist of arithmetic is tested."""
    formulas = finding.rule.formulas
    return "complete" not in finding.found_by or any(isinstance(formula, Arithmetic) for formula in formulas)


def _sampling(audit: AuditRecord, finding: Finding) -> Sampling:
    """A rule without a verdict has none of its own."""
    if finding.sampling:
        return finding.sampling
    members, others = sizes(audit, own_group(audit, finding))
    recall, false_rate = ratio(finding.tp, finding.tp + finding.fn), finding.false_rate
    rows = Counts(recall * members, false_rate * others, (1 - recall) * members, (1 - false_rate) * others)
    return Sampling.of(rows, rows, (), audit.search.rules if audit.search else 1)


def matches_of(audit: AuditRecord, finding: Finding) -> Matches:
    sampling = _sampling(audit, finding)
    return Matches(Share(finding.recall, sampling.members), Share(finding.false_rate, sampling.others))


def _clearest(rises: list[_Rise]) -> _Rise:
    """The largest move for the worse, else for the better, else the first."""
    for result in ("worse", "better"):
        if moved := [rise for rise in rises if rise.result == result]:
            return max(moved, key=lambda rise: abs(rise.after - rise.before))
    return rises[0]


def bare(finding: Finding) -> Finding:
    return finding.model_copy(update={"distributions": (), "effects": (), "same_rows_as": None})


def _comparison(
    kind: _Kind, rise: _Rise, tolerance: float, now: Finding, signed: Finding | None
) -> Comparison:
    return Comparison(
        kind=kind,
        protected=now.protected,
        group=now.group,
        columns=now.columns,
        tolerance=round(tolerance, 9),
        finding=bare(now),
        signed=signed and bare(signed),
        **vars(rise),
    )
