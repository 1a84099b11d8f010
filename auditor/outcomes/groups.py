"""Each group's outcomes against those of its reference: in the whole table, by segment, and adjusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.errors import InputError
from auditor.evidence.block import ROWS, Block
from auditor.evidence.roles import Chances, Roles, Target
from auditor.outcomes.adjusting import Drawn, Regression, accounting_for, levels_of
from auditor.outcomes.estimates import Estimates
from auditor.outcomes.kinds import Amount, Fields, Outcome, Sums
from auditor.outcomes.references import Reference, best_treated, large_enough, places
from auditor.outcomes.shares import Share
from auditor.record.behind import ALPHA, advantage, capped_lead, is_clear, marked
from auditor.record.outcomes import NOT_RECORDED, GroupOutcome, Outcomes, Segment
from auditor.record.text import group_name
from auditor.runtime import Run
from auditor.table.column import Array, Value
from auditor.table.dataset import Parts
from auditor.table.table import RARE, Table

_MOST_ADJUSTED, _MOST_SCREENED = 500_000, 100_000
"""The rows of a regression, and of the look for a column that accounts for a gap."""
_MOST_ESTIMATED = 2_000_000
"""The rows of an estimate from chances."""


def by_group(
    outcomes: Sequence[Outcome], blocks: Parts[Block], roles: Roles, named: Mapping[str, Reference], run: Run
) -> list[Outcomes]:
    """``outcomes`` are the prediction and then the label. ``named`` are some targets' references."""
    label = outcomes[1] if len(outcomes) == 2 else None
    pairs = [
        _Pair(outcome, None if outcome is label else label, target, named.get(target.name))
        for outcome in outcomes
        for target in roles.compared
    ]

    def count(block: Block) -> list[list[Sums]]:
        """For each pair: the whole, and then each segment."""
        segments = []
        if roles.by:
            labels = roles.by.labels(block.table)
            segments = [Block(block.table.take(labels == at), roles) for at in range(len(roles.by.parts) + 1)]
        return [[pair.count(block, pair.label), *(pair.count(part) for part in segments)] for pair in pairs]

    counted = blocks.reduce(count, run, "Counting outcomes")
    rows = max(1, counted[0][0]["answers"][ROWS].sum())
    columns = [*roles.group_columns, *(name for outcome in outcomes for name in outcome.columns)]
    drawn = None
    is_estimated = any(pair.chances for pair in pairs)
    if roles.controls or is_estimated:
        most = _MOST_ESTIMATED if is_estimated else _MOST_ADJUSTED
        by = [roles.by.column] if roles.by else []
        drawn = Drawn.of(blocks, [*columns, *roles.controls, *by], most / rows, run)
    compared = marked(
        [pair.compared(sums, roles, drawn, run) for pair, sums in zip(pairs, counted, strict=True)]
    )
    if roles.controls or not any("raw" in row.behind_in for one in compared for row in one.groups):
        return compared
    drawn = Drawn.of(blocks, [*columns, *roles.sources], _MOST_SCREENED / rows, run)
    levels = {name: levels_of(drawn.table[name]) for name in roles.sources if name in drawn.table.columns}
    return [pair.accounted_for(one, drawn, levels) for pair, one in zip(pairs, compared, strict=True)]


@dataclass(frozen=True)
class _Pair:
    """One outcome and one target. It counts each group, the unknown, and the rest of a reference."""

    outcome: Outcome
    label: Outcome | None
    """The one that the outcome predicts."""
    target: Target
    named: Reference | None

    @property
    def chances(self) -> Chances | None:
        """The target, if its groups cannot be counted."""
        return self.target if isinstance(self.target, Chances) and not self.target.is_certain else None

    def places(self, table: Table) -> Array:
        return places(self.target.labels(table), self.target, self.named, table)

    def count(self, block: Block, label: Outcome | None = None) -> Sums:
        return self.outcome.count(block, self.places(block.table), len(self.target.groups) + 2, label)

    def _is_apart_from(self, column: str) -> bool:
        return column not in (self.outcome.column, *self.target.groups[0].columns)

    def compared(self, counted: Sequence[Sums], roles: Roles, drawn: Drawn | None, run: Run) -> Outcomes:
        outcome, target, named = self.outcome, self.target, self.named
        controls = tuple(filter(self._is_apart_from, roles.controls)) if outcome.directed else ()
        whole = self._table(counted[0], drawn, controls)
        if named and named.also and whole.row(named.position, None).rows < RARE:
            raise InputError(f"--reference names an intersection of under {RARE} rows.")
        first = named.position if named else whole.best()
        chosen = first if named else whole.after_adjusting(first)
        by = roles.by if roles.by and self._is_apart_from(roles.by.column) else None
        segments = []
        if by:
            others = [name for name in controls if name != by.column or by.cuts]
            for at, value in enumerate([*(part.label for part in by.parts), NOT_RECORDED]):
                run.check()
                rows = drawn and drawn.take(by.labels(drawn.table) == at)
                segments.append(self._table(counted[at + 1], rows, others).segment(value, chosen))
        unknown, rest = (whole.row(len(target.groups) + at, chosen) for at in (0, 1))
        return Outcomes(
            protected=target.name,
            column=outcome.column,
            positive=outcome.positive if outcome.directed else None,
            reference=self.label_of(chosen),
            reference_is="named" if named else "best" if chosen == first else "best adjusted",
            narrowed_to=tuple(group_name(g.protected, g.label) for g in named.also) if named else (),
            groups=whole.rows(chosen),
            without_group=unknown if unknown.rows or unknown.without_outcome else None,
            rest_of_reference=_in_brief(rest) if rest.rows else None,
            controls=controls,
            by=by.column if by else None,
            segments=tuple(segment for segment in segments if segment.groups),
            **outcome.description(),
            **whole.across_groups(chosen),
        )

    def label_of(self, reference: int) -> Value | None:
        return self.target.groups[reference].label if self.outcome.directed else None

    def _table(self, counted: Sums, drawn: Drawn | None, controls: Sequence[str]) -> "_Table":
        if drawn and self.chances and not np.isnan(self.outcome.numbers(drawn.table)).all():
            estimates = Estimates(self.outcome, self.label, self.chances, drawn, controls)
            return _Table(self, counted, estimates=estimates)
        if drawn is None or not controls:
            return _Table(self, counted)
        groups = self.places(drawn.table).astype(int)
        groups[groups == len(self.target.groups)] = -1
        return _Table(self, counted, Regression(self.outcome, drawn, groups, controls))

    def accounted_for(self, compared: Outcomes, drawn: Drawn, levels: dict[str, Array]) -> Outcomes:
        labels, rows = [row.group for row in compared.groups], list(compared.groups)
        groups, numbers = self.places(drawn.table), self.outcome.numbers(drawn.table)
        for at, row in enumerate(rows):
            if "raw" in row.behind_in and compared.reference is not None and not self.chances:
                sides = groups == at, groups == labels.index(compared.reference)
                columns = accounting_for(numbers, sides, drawn.weights, levels)
                rows[at] = row.model_copy(update={"accounted_for_by": tuple(columns)})
        return compared.model_copy(update={"groups": tuple(rows)})


@dataclass(frozen=True)
class _Table:
    """The groups of a pair, in the whole or in one segment."""

    pair: _Pair
    counted: Sums
    regression: Regression | None = None
    estimates: Estimates | None = None
    """They take the place of the counts."""

    @cached_property
    def sums(self) -> list[Sums]:
        size = len(self.pair.target.groups) + 2
        return [{name: sums[..., at] for name, sums in self.counted.items()} for at in range(size)]

    @cached_property
    def standings(self) -> list[Share]:
        if self.estimates:
            return self.estimates.standings
        return [self.pair.outcome.standing(sums) for sums in self.sums[:-2]]

    def row(self, at: int, reference: int | None) -> GroupOutcome:
        outcome, groups, named = self.pair.outcome, self.pair.target.groups, self.pair.named
        base = self.sums[reference] if outcome.directed and reference is not None else None
        if self.estimates and at <= len(groups):
            figures = self.estimates.figures(at, reference if base else None)
        else:
            figures = outcome.figures(self.sums[at], base)
        if self.regression and reference is not None and at < len(groups):
            figures |= self.regression.figures(at, reference)
        labels = [
            *(group.label for group in groups),
            NOT_RECORDED,
            groups[named.position if named else 0].label,
        ]
        return GroupOutcome(group=labels[at], **figures)

    def rows(self, reference: int) -> tuple[GroupOutcome, ...]:
        return tuple(self.row(at, reference) for at in range(len(self.standings)))

    def across_groups(self, reference: int) -> Fields:
        """The fields of ``Outcomes`` that are no one group's."""
        if self.estimates:
            return self.estimates.beside(reference if self.pair.outcome.directed else None)
        return self.pair.outcome.gaps(self.sums[:-2])

    def best(self) -> int:
        """The best treated group. One does not become that by a few extreme amounts alone."""
        best, outcome = best_treated(self.standings), self.pair.outcome
        if not isinstance(outcome, Amount):
            return best
        rows = replace(self, regression=None).rows(best)
        large = large_enough([Share(0, row.effective_rows or 0) for row in rows])
        leads = {at: capped_lead(rows[at], outcome.sign) for at in large if not is_clear(rows[at], ALPHA)}
        return max((at for at in leads if leads[at] > 0), key=leads.__getitem__, default=best)

    def after_adjusting(self, reference: int) -> int:
        """The group that is best treated after adjusting, where comparing with it shows the greater harm.

        A reference that is ahead by a little and behind by much for the same work would else never be named.
        It stays where a change would hide a ratio under four-fifths, or a third group's gap.
        """
        if self.regression is None and self.estimates is None:
            return reference
        sign, before = self.pair.outcome.sign, self.rows(reference)
        gaps = {at: before[at].adjusted_difference for at in large_enough(self.standings)}
        leads = {at: sign * gap.value for at, gap in gaps.items() if gap}
        best = max(leads, key=leads.__getitem__, default=reference)
        raw_gap = self.standings[reference].value - self.standings[best].value
        # One huge amount can make a raw gap of any size.
        raw_gap *= is_clear(before[best], ALPHA)
        p_value = before[best].adjusted_p_value
        if p_value is None or p_value / 2 >= ALPHA or leads[best] <= max(0, raw_gap):
            return reference
        for at, (old, new) in enumerate(zip(before, self.rows(best), strict=True)):
            was_behind, is_behind = (advantage(row, sign) < 0 and is_clear(row, ALPHA) for row in (old, new))
            if (old.below_four_fifths and not new.below_four_fifths) or (
                at != best and was_behind > is_behind
            ):
                return reference
        return best

    def segment(self, value: Value, usual: int) -> Segment:
        """``usual`` is the reference of the whole table."""
        best = self.best()
        is_open = self.pair.named is None
        row = self.row(usual, best)
        is_overtaken = is_open and (is_clear(row, ALPHA) or capped_lead(row, self.pair.outcome.sign) < 0)
        chosen = best if is_overtaken or usual not in large_enough(self.standings) else usual
        chosen = self.after_adjusting(chosen) if is_open else chosen
        rows = tuple(_in_brief(row) for row in self.rows(chosen) if row.rows)
        people = round(sum(standing.size for standing in self.standings))
        return Segment(value=value, people=people, reference=self.pair.label_of(chosen), groups=rows)


def _in_brief(row: GroupOutcome) -> GroupOutcome:
    gone = {"cutoffs": (), "calibration": (), "true_positive_rate": None, "false_positive_rate": None}
    return row.model_copy(update=gone)
