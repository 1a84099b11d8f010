"""Splitting the gap in mean score between two groups among a model's columns.

Each member is paired with a row of the reference, which is turned into the member one column at a time, in a
random order. A column's Shapley value is the mean step in score that it causes. The steps of a pair add up to
its difference, and the pairs weigh every row as its group does, so the values add up to the gap.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from auditor.language.formulas.aggregates import aggregates_among
from auditor.learn.comparing import Contrast
from auditor.model.adapter import ModelError
from auditor.model.rows import Rows
from auditor.model.signal import Signals
from auditor.model.subject import Subject
from auditor.outcomes.estimators import Weighting
from auditor.record.finding import Finding
from auditor.record.model import LEADING_SHARE, ColumnVerdict, Gap, ModelColumn
from auditor.record.outcomes import Outcomes
from auditor.runtime import Run
from auditor.stats import Z95, standard_error
from auditor.table.column import Array
from auditor.table.table import RARE

MOST_GAPS = 6
LEAST_FIT = 0.5
"""A surrogate that explains less of the scores, or of a gap, says little about the model."""
_SCORED_ROWS = 240_000
"""Rows that the model scores for all gaps together."""
_LEAST_PAIRS = 2000
_ROUNDING = 1e-6
_PAIRS_OF_FEW_ROWS = 6000
"""Few rows are paired several times over, so that the luck of the orders evens out."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Positions of rows, and weights that add up to 1. ``turns`` says when each column changes in a pair."""

    members: Array
    others: Array
    weights: Array
    turns: Array
    sampled: bool

    @classmethod
    def of(cls, difference: Array, columns: int, most: int, seed: int) -> "Pairs":
        """Rows that add to a contrast's ``difference`` stand for members, and the rest for the reference."""
        rng, weights = np.random.default_rng(seed), np.abs(difference)
        members, others = np.flatnonzero(difference > 0), np.flatnonzero(difference < 0)
        size = len(members) + len(others)
        if size > most:
            drawn = [
                rng.permutation(_spaced(rng.permutation(side), weights, most)) for side in (members, others)
            ]
            paired = [*drawn, np.ones(most)]
        else:
            rounds = max(1, min(_PAIRS_OF_FEW_ROWS, most) // size)
            each = [
                _coupled(rng.permutation(members), rng.permutation(others), weights) for _ in range(rounds)
            ]
            paired = [np.concatenate(parts) for parts in zip(*each, strict=True)]
        turns = rng.permuted(np.tile(np.arange(columns, dtype=np.int16), (len(paired[0]), 1)), axis=1)
        return cls(paired[0], paired[1], paired[2] / paired[2].sum(), turns, size > most)


def _spaced(rows: Array, weights: Array, count: int) -> Array:
    """Rows at even steps of weight, which stand for a group more closely than independent draws."""
    ends = np.cumsum(weights[rows])
    return np.asarray(rows[ends.searchsorted((np.arange(count) + 0.5) / count * ends[-1])])


def _coupled(members: Array, others: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Both groups are laid along one line, each row as long as its share. Rows that overlap are a pair."""
    ends = [np.cumsum(weights[side]) for side in (members, others)]
    ends = [line / line[-1] for line in ends]
    edges = np.union1d(*ends)
    return (
        members[ends[0].searchsorted(edges)],
        others[ends[1].searchsorted(edges)],
        np.diff(edges, prepend=0),
    )


def steps(score: Callable[[pd.DataFrame], Array], frame: pd.DataFrame, pairs: Pairs, run: Run) -> Array:
    """By pair and column, the change in score when the column takes the member's cell."""
    differs = np.column_stack(
        [codes[pairs.members] != codes[pairs.others] for codes in (_codes(frame[label]) for label in frame)]
    )

    def scored(turn: int, some: Array) -> Array:
        run.check()
        rows = np.where(pairs.turns[some] <= turn, pairs.members[some, None], pairs.others[some, None])
        mixed = {
            label: frame[label].iloc[rows[:, at]].reset_index(drop=True) for at, label in enumerate(frame)
        }
        scores = score(pd.DataFrame(mixed))
        if not np.isfinite(scores).all():
            raise ModelError("The model gives no finite score for some rows that mix two people's cells.")
        return scores

    scores, result = scored(-1, np.arange(len(differs))).copy(), np.zeros(differs.shape)
    for turn in range(frame.shape[1]):
        # Where both rows have the same cell, the score stays as it is.
        some, columns = np.nonzero(differs & (pairs.turns == turn))
        if len(some):
            after = scored(turn, some)
            result[some, columns], scores[some] = after - scores[some], after
    return result


def _codes(cells: pd.Series) -> Array:
    """Cells with one code are equal. Lists and the like cannot be hashed, so they go by identity."""
    if cells.dtype == object:
        cells = cells.map(lambda cell: cell if isinstance(cell, str) else id(cell))
    return np.asarray(pd.factorize(cells)[0])


def clear_gaps(contrasts: Sequence[Contrast], outcomes: Sequence[Outcomes], rows: Rows) -> list[Contrast]:
    """Those whose mean scores differ beyond chance, the worst first. Shares of any other would be noise."""
    groups = {compared.protected: compared.groups for compared in outcomes}
    intervals = {}
    for contrast in contrasts:
        if contrast.target not in rows.chances and min(map(np.sum, contrast.sides(rows))) < RARE:
            continue
        group, reference = (groups[contrast.target.name][at] for at in (contrast.group, contrast.reference))
        if group.standardised_difference:
            intervals[contrast] = group.standardised_difference.interval
        elif group.impact_ratio and group.mean_score != reference.mean_score:
            # Scores that do not vary within the groups have no standardised difference.
            intervals[contrast] = (group.impact_ratio.interval[0] - 1, group.impact_ratio.interval[1] - 1)
    clear = [contrast for contrast, (low, high) in intervals.items() if low > 0 or high < 0]
    return sorted(
        clear, key=lambda contrast: (intervals[contrast][1] > 0, -min(map(abs, intervals[contrast])))
    )


def explain(
    subject: Subject, contrasts: Sequence[Contrast], findings: Sequence[Finding], seed: int, run: Run
) -> tuple[list[Gap], list[ModelColumn]]:
    """Each gap, and the parts in it of the columns that the model reads."""
    adapter, rows, scores = subject.adapter, subject.rows, subject.scores
    assert adapter is not None
    frame = adapter.frame(rows)
    modelled = scores if subject.surrogate_fit is None else adapter(frame)
    most = max(_LEAST_PAIRS, _SCORED_ROWS // (len(adapter.inputs) * max(1, len(contrasts))))
    split, moved = {}, np.zeros(len(adapter.inputs), dtype=bool)
    for done, contrast in enumerate(contrasts):
        run.report("Splitting the gaps", done, len(contrasts))
        paired = Pairs.of(contrast.difference(rows), len(adapter.inputs), most, seed)
        each = steps(adapter, frame, paired, run)
        split[contrast] = paired.weights @ each, _errors(each, paired, rows), paired.sampled
        moved |= np.abs(each).max(axis=0) > _ROUNDING * modelled.std()

    # A function is given every column. One that it ignores, such as a later outcome, must not sway the tests.
    read = list(compress(adapter.inputs, moved))
    targets = dict.fromkeys(contrast.target for contrast in contrasts if rows.label)
    signals = {target.name: Signals(rows, target, read, seed, run) for target in targets}
    gaps, columns = [], []
    for done, (contrast, (values, errors, sampled)) in enumerate(split.items()):
        run.report("Testing the columns", done, len(contrasts))
        gap, explained = (float(contrast.difference(rows) @ given) for given in (scores, modelled))
        if values.sum() * explained <= 0 or gap * explained <= 0 or abs(explained) < LEAST_FIT * abs(gap):
            continue
        by_weights, weighted = None, None
        if contrast.target in rows.chances:
            difference = contrast.difference(rows, Weighting)
            paired = Pairs.of(difference, len(adapter.inputs), most, seed)
            by_weights = float(difference @ scores)
            weighted = paired.weights @ steps(adapter, frame, paired, run)
        gaps.append(
            Gap(**contrast.names, gap=gap, explained=explained, sampled=sampled, by_weights=by_weights)
        )
        shares = values / values.sum()
        for at in sorted(np.flatnonzero(moved), key=lambda at: -shares[at]):
            name, share = adapter.inputs[at], float(shares[at]) + 0
            verdict, partners = _judged(name, share, signals.get(contrast.target.name))
            # Of a gap that is barely clear, any noise that the model reads can carry a tenth.
            if verdict == "stands-in" and abs(values[at]) <= Z95 * errors[at]:
                verdict = None
            columns.append(
                ModelColumn(
                    protected=contrast.target.name,
                    group=contrast.names["group"],
                    column=name,
                    contribution=share * explained,
                    gap_share=share,
                    share_by_weights=None if weighted is None else weighted[at] / (weighted.sum() or 1),
                    verdict=verdict,
                    tested_with=partners,
                    findings=positions(revealing(findings, contrast, name, read), findings),
                )
            )
    return gaps, columns


def _errors(each: Array, pairs: Pairs, rows: Rows) -> list[float]:
    """Each column's standard error. Pairs that share a member or a row of the reference move together."""
    errors = []
    for influence in (pairs.weights[:, None] * (each - pairs.weights @ each)).T:
        sides = [standard_error(influence, rows.people[side]) ** 2 for side in (pairs.members, pairs.others)]
        errors.append(float(np.sqrt(max(*sides, sum(sides) - influence @ influence))))
    return errors


def _judged(name: str, share: float, signals: Signals | None) -> tuple[ColumnVerdict | None, tuple[str, ...]]:
    if signals is None or not signals.testable:
        return None, ()
    return signals.verdict(name) if share >= LEADING_SHARE else ("minor", ())


def revealing(
    findings: Sequence[Finding], contrast: Contrast, column: str, read: Sequence[str]
) -> list[Finding]:
    """The rules that passed, on this column and no unread one: the shortest, and the group's, first."""
    passed = [
        f
        for f in findings
        if f.head in contrast.heads
        and f.verdict != "unconfirmed"
        and _is_on(f, column)
        and (f.rule.aggregates or set(f.columns) <= set(read))
    ]
    return sorted(passed, key=lambda finding: (len(finding.columns), contrast.heads.index(finding.head)))


def positions(some: Sequence[Finding], findings: Sequence[Finding]) -> tuple[int, ...]:
    """How the record refers to some of its findings."""
    return tuple(map(findings.index, some))


def _is_on(finding: Finding, column: str) -> bool:
    """A model's formula on related rows goes with the rules on the same such rows."""
    for formula in aggregates_among([column]):
        asked = finding.rule.aggregates
        return any(
            (one.path, one.where, one.sources) == (formula.path, formula.where, formula.sources)
            for one in asked
        )
    return column in finding.columns
