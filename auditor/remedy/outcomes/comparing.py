"""Each group's outcomes against those of its reference."""

from collections.abc import Sequence

import numpy as np

from auditor.evidence.block import SQUARES, WEIGHT, Block
from auditor.evidence.counts import tidy, unweighted
from auditor.evidence.outcome import Score
from auditor.evidence.roles import Outcome, Roles, Target
from auditor.evidence.sampling import share_and_size
from auditor.record.remedy import FOUR_FIFTHS, GroupOutcome, Outcomes, ScoreCut
from auditor.remedy.outcomes.figures import (
    Spread,
    impact_ratio,
    largest_gap,
    rate_of,
    share_of_yes,
    standardised_difference,
)
from auditor.remedy.outcomes.reference import best_treated, named_references
from auditor.runtime import Run
from auditor.stats import effective_size
from auditor.table.column import Array
from auditor.table.dataset import Parts


def by_group(
    outcomes: Sequence[Outcome], blocks: Parts[Block], roles: Roles, references: Sequence[str], run: Run
) -> list[Outcomes]:
    """``outcomes`` are the prediction and then the label. ``references`` are the entries of --reference."""

    def count(block: Block) -> Array:
        first, last = outcomes[0].labels(block.table), outcomes[-1].labels(block.table)
        return block.tally(first * 3 + last, 9)

    joint = blocks.reduce(count, run, "Counting outcomes").reshape(-1, 3, 3, len(roles.groups))
    named = named_references(roles, references)
    results = []
    for position, outcome in enumerate(outcomes):
        selected = joint.sum(axis=2 - position)
        by_label = joint if position == 0 and len(outcomes) == 2 else None
        spreads = _spreads(outcome, blocks, run) if isinstance(outcome, Score) else [None] * len(roles.groups)
        start = 0
        for target in roles.targets:
            own = slice(start, start := start + len(target.groups))
            errors = None if by_label is None else by_label[..., own]
            results.append(
                _compared(outcome, target, selected[..., own], errors, spreads[own], named.get(target.name))
            )
    return results


def _compared(
    outcome: Outcome,
    target: Target,
    selected: Array,
    by_label: Array | None,
    spreads: Sequence[Spread | None],
    named: int | None,
) -> Outcomes:
    """``selected`` counts by measure, outcome and group; ``by_label`` has the label before the group."""
    positions = range(len(target.groups))
    rates = [rate_of(selected[..., at]) for at in positions]
    shares, sizes = zip(*(share_of_yes(selected[..., at]) for at in positions), strict=True)
    reference = best_treated(shares, sizes) if named is None else named
    false, true = (
        [None if by_label is None else rate_of(by_label[:, :, truth, at]) for at in positions]
        for truth in (0, 1)
    )
    score = outcome if isinstance(outcome, Score) else None
    sign = -1 if score and not score.higher else 1
    groups = []
    for at, (group, spread) in enumerate(zip(target.groups, spreads, strict=True)):
        ratio = impact_ratio(rates[at], rates[reference])
        groups.append(
            GroupOutcome(
                group=group.label,
                rows=tidy(selected[WEIGHT, :2, at].sum()),
                selection_rate=rates[at],
                impact_ratio=ratio,
                # Rounded, so that 40% against 50% is four-fifths exactly.
                below_four_fifths=None if ratio is None else round(ratio.value, 12) < FOUR_FIFTHS,
                mean_score=None if spread is None else spread.mean,
                standardised_difference=standardised_difference(spread, spreads[reference], sign),
                true_positive_rate=true[at],
                false_positive_rate=false[at],
                effective_rows=round(share_and_size(selected[:, :2, at])[1], 1),
                unweighted=unweighted(selected[:, 1::-1, at]),
            )
        )
    return Outcomes(
        protected=target.name,
        column=outcome.column,
        positive=outcome.positive,
        score=ScoreCut(cutoff=score.cutoff, higher_is_favourable=score.higher) if score else None,
        reference=target.groups[reference].label,
        groups=tuple(groups),
        selection_gap=largest_gap(rates),
        true_positive_gap=largest_gap(true),
        false_positive_gap=largest_gap(false),
    )


def _spreads(score: Score, blocks: Parts[Block], run: Run) -> list[Spread | None]:
    """The mean and variance of each group's finite scores."""
    # Measured from the cutoff, so that the squares of large scores do not drown their variance.
    origin = score.cutoff if abs(score.cutoff) < 1e100 else 0.0

    def sums(block: Block) -> Array:
        column = block.table[score.column]
        values = column.spread(column.values.astype(float), np.nan) - origin
        finite = np.abs(values) < 1e100
        values = np.where(finite, values, 0)
        weight = block.measures[WEIGHT]
        squares = None if weight is None else block.measures[SQUARES]
        weight, squares = (finite * (1.0 if own is None else own) for own in (weight, squares))
        measures: list[Array | None] = [weight, squares, weight * values, weight * values**2]
        targets = zip(block.labels, block.roles.targets, strict=True)
        return np.hstack(
            [block.cube([labels], (len(target.groups) + 1,), measures)[:, :-1] for labels, target in targets]
        )

    spreads: list[Spread | None] = []
    for total, squares, first, second in blocks.reduce(sums, run, "Averaging the scores").T.tolist():
        if total:
            variance = max(0.0, second / total - (first / total) ** 2)
            spreads.append(Spread(origin + first / total, variance, effective_size(total, squares)))
        else:
            spreads.append(None)
    return spreads
