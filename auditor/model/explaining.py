"""Where each gap comes from: the columns' shares, their verdicts, and the rules that go with them."""

from collections.abc import Callable, Sequence

import numpy as np

from auditor.evidence.roles import Target
from auditor.language.formulas.aggregates import aggregates_among
from auditor.model.measuring import standard_error
from auditor.model.rows import Comparison, Rows
from auditor.model.scoring import Scorer
from auditor.model.shapley import Pairs, steps
from auditor.model.signal import Signals
from auditor.record.finding import Finding
from auditor.record.model import LEADING_SHARE, ColumnVerdict, Gap, ModelColumn
from auditor.record.outcomes import Outcomes
from auditor.runtime import Run
from auditor.stats import Z95
from auditor.table.column import Array
from auditor.table.table import RARE

MOST_GAPS = 6
_SCORED_ROWS = 1_200_000
"""Rows that the model scores for all gaps together."""
_LEAST_PAIRS = 2000
_ROUNDING = 1e-6


def comparisons(rows: Rows, outcomes: Sequence[Outcomes]) -> list[Comparison]:
    """Every group with its reference. ``outcomes`` has an entry for each target."""
    pairs = []
    for target, compared in zip(rows.roles.targets, outcomes, strict=True):
        reference = [group.group for group in compared.groups].index(compared.reference)  # type: ignore[arg-type]
        pairs += [Comparison(target, at, reference) for at in range(len(target.groups)) if at != reference]
    return pairs


def clear_gaps(pairs: Sequence[Comparison], outcomes: Sequence[Outcomes], rows: Rows) -> list[Comparison]:
    """Those whose mean scores differ beyond chance, the worst first. Shares of any other would be noise."""
    groups = {compared.protected: compared.groups for compared in outcomes}
    intervals = {}
    for pair in pairs:
        if min(side.sum() for side in pair.sides(rows)) < RARE:
            continue
        own, reference = (groups[pair.target.name][at] for at in (pair.group, pair.reference))
        if own.standardised_difference:
            intervals[pair] = own.standardised_difference.interval
        elif own.impact_ratio and own.mean_score != reference.mean_score:
            # Scores that do not vary within the groups have no standardised difference.
            intervals[pair] = (own.impact_ratio.interval[0] - 1, own.impact_ratio.interval[1] - 1)
    clear = [pair for pair, (low, high) in intervals.items() if low > 0 or high < 0]
    return sorted(clear, key=lambda pair: (intervals[pair][1] > 0, -min(map(abs, intervals[pair]))))


def explain(
    scorer: Scorer,
    rows: Rows,
    scores: Array,
    pairs: Sequence[Comparison],
    signals_for: Callable[[Target, Sequence[str]], Signals],
    findings: Sequence[Finding],
    seed: int,
    run: Run,
) -> tuple[list[Gap], list[ModelColumn]]:
    """``scores`` are the audited ones, which ``scorer`` gives or, as a surrogate, comes near."""
    frame = scorer.frame(rows)
    own_scores = scorer(frame)
    most = max(_LEAST_PAIRS, _SCORED_ROWS // (len(scorer.inputs) * max(1, len(pairs))))
    split, moved = {}, np.zeros(len(scorer.inputs), dtype=bool)
    for done, pair in enumerate(pairs):
        run.report("Splitting the gaps", done, len(pairs))
        paired = Pairs.of(pair.sides(rows), rows.weights, len(scorer.inputs), most, seed)
        each = steps(scorer, frame, paired, run)
        split[pair] = paired.weights @ each, _errors(each, paired, rows), paired.sampled
        moved |= np.abs(each).max(axis=0) > _ROUNDING * own_scores.std()

    # A function is given every column. One that it ignores, such as a later outcome, must not sway the tests.
    read = [name for name, own in zip(scorer.inputs, moved, strict=True) if own]
    targets = dict.fromkeys(pair.target for pair in pairs if rows.label)
    signals = {target.name: signals_for(target, read) for target in targets}
    gaps, columns = [], []
    for done, (pair, (values, errors, sampled)) in enumerate(split.items()):
        run.report("Testing the columns", done, len(pairs))
        sides = pair.sides(rows)
        gap, explained = (
            float(np.subtract(*(np.average(own[side], weights=rows.weights[side]) for side in sides)))
            for own in (scores, own_scores)
        )
        if values.sum() * explained <= 0 or gap * explained <= 0:
            continue
        gaps.append(Gap(**pair.names, gap=gap, explained=explained, sampled=sampled))
        shares = values / values.sum()
        for at in np.argsort(-shares, kind="stable"):
            name, share = scorer.inputs[at], float(shares[at]) + 0
            verdict, partners = _judged(name, share, signals.get(pair.target.name))
            # Of a gap that is barely clear, any noise that the model reads can carry a tenth.
            if verdict == "stands-in" and abs(values[at]) <= Z95 * errors[at]:
                verdict = None
            columns.append(
                ModelColumn(
                    protected=pair.target.name,
                    group=pair.names["group"],
                    column=name,
                    contribution=share * explained,
                    gap_share=share,
                    verdict=verdict,
                    tested_with=partners,
                    findings=revealing(findings, pair, name),
                )
            )
    return gaps, columns


def _errors(each: Array, pairs: Pairs, rows: Rows) -> list[float]:
    """Each column's standard error. Pairs that share a member or a row of the reference move together."""
    errors = []
    for own in (pairs.weights[:, None] * (each - pairs.weights @ each)).T:
        sides = [standard_error(own, rows.people[side]) ** 2 for side in (pairs.members, pairs.others)]
        errors.append(float(np.sqrt(max(*sides, sum(sides) - own @ own))))
    return errors


def _judged(name: str, share: float, signals: Signals | None) -> tuple[ColumnVerdict | None, tuple[str, ...]]:
    if signals is None or not signals.testable:
        return None, ()
    return signals.verdict(name) if share >= LEADING_SHARE else ("minor", ())


def revealing(findings: Sequence[Finding], pair: Comparison, column: str) -> tuple[int, ...]:
    """Positions of the rules on this column that passed the test: the group's, then the reference's."""
    heads = [pair.target.groups[at].parts for at in (pair.group, pair.reference)]
    ranked = [
        (len(finding.columns), heads.index(finding.head), at)
        for at, finding in enumerate(findings)
        if finding.head in heads and _is_on(finding, column) and finding.verdict != "unconfirmed"
    ]
    return tuple(at for *_, at in sorted(ranked))


def _is_on(finding: Finding, column: str) -> bool:
    """A model's formula on related rows goes with the rules on the same such rows."""
    for own in aggregates_among([column]):
        asked = aggregates_among(finding.rule.columns)
        return any((one.path, one.where, one.sources) == (own.path, own.where, own.sources) for one in asked)
    return column in finding.columns
