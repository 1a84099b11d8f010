"""Rules such as ``{retired - born} > 64``: chosen on one half of the rows, and tested on the other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from auditor.evidence.block import ROWS, Block
from auditor.evidence.counts import Counts
from auditor.evidence.halves import confusion_with_held_out, held_out_rows, lots
from auditor.evidence.proposal import Proposal
from auditor.evidence.rivals import RAISE
from auditor.evidence.space import ARITHMETIC_SHARE, Family
from auditor.evidence.survey import Survey
from auditor.language.condition import Condition, Op
from auditor.language.formula import formula_of
from auditor.language.formulas.arithmetic import SIGNS, Arithmetic, numbers
from auditor.language.rule import Rule
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.column import Array, to_value

MOST_COLUMNS = 60
_LEAST_VALUES = 5
_TRIED = 3
"""Pairs of columns that go on to the test, for each group."""
_ROWS_A_GROUP = 1500
"""Of the rows that choose."""
_STEP = "Trying differences, ratios and sums"


@dataclass
class ArithmeticRules(Family):
    """Every group pays for its tries, be they made or not, since leakage decides which are."""

    groups: int

    share = ARITHMETIC_SHARE
    complete = False

    @property
    def on_own_columns(self) -> Family:
        return self

    def size(self, length: int, base_rate: float) -> int:
        return _TRIED

    def holds(self, rule: Rule) -> bool:
        return False

    def factor_on(self, columns: Sequence[str], base_rate: float) -> float:
        return self.factor(1, base_rate)


@dataclass(frozen=True)
class _Cut:
    """The best threshold on some numbers for one group."""

    separation: float
    op: Op
    value: float


def amounts(survey: Survey) -> list[str]:
    """The user's columns that are worth adding or dividing."""
    columns = (column for name, column in survey.space.columns.items() if not formula_of(name))
    return [own.name for own in columns if own.kind == "number" and own.distinct >= _LEAST_VALUES]


def propose(
    survey: Survey, groups: Sequence[int], columns: Sequence[str], settings: Settings, run: Run
) -> list[Proposal]:
    """For each of these groups, the cuts on two columns that do most beyond what either does alone."""
    columns = sorted(columns)
    drawn = survey.blocks.reduce(
        partial(_choosing_rows, survey.totals[ROWS], columns, settings.seed), run, _STEP, _stacked
    )
    if not len(drawn[0]):
        return []
    cells, by_group = dict(zip(columns, drawn[0].T, strict=True)), drawn[1]
    members = by_group[:, groups]
    others = np.stack([by_group[:, survey.peers[group]].sum(axis=1) for group in groups], axis=1) - members
    best_cuts = _Cuts(members, others, RAISE * settings.min_strength).best
    alone = {name: best_cuts(own) for name, own in cells.items()}
    tried: list[dict[tuple[str, str], tuple[float, Condition]]] = [{} for _ in groups]
    for formula in _formulas(cells):
        run.check()
        pair = (formula.left, formula.right)
        for at, cut in enumerate(best_cuts(formula.of(cells[formula.left], cells[formula.right]))):
            gain = cut.separation - max(alone[name][at].separation for name in pair)
            if gain > tried[at].get(pair, (0,))[0]:
                tried[at][pair] = (gain, Condition(formula.name, cut.op, to_value(cut.value)))
    rules = [
        Rule((condition,), survey.roles.groups[group])
        for group, own in zip(groups, tried, strict=True)
        for _, condition in sorted(own.values(), key=lambda one: -one[0])[:_TRIED]
    ]
    if not rules:
        return []
    counts = survey.blocks.reduce(partial(confusion_with_held_out, rules, settings.seed), run, _STEP)
    family = ArithmeticRules(survey.space.plain.groups)
    return [
        Proposal(rule, "complete", held_out=Counts.of(held_out), counts=Counts.of(whole), family=family)
        for rule, (whole, held_out) in zip(rules, counts, strict=True)
    ]


def _formulas(cells: Mapping[str, Array]) -> Iterator[Arithmetic]:
    """The larger column comes first, as in ``retired - born``, so that names decide nothing."""
    sizes = {name: float(np.median(np.nan_to_num(own))) for name, own in cells.items()}
    for left, right in combinations(sorted(cells, key=lambda name: -sizes[name]), 2):
        yield from (Arithmetic(left, sign, right) for sign in SIGNS)


def _choosing_rows(sizes: Array, columns: Sequence[str], seed: int, block: Block) -> list[Array]:
    """Some of the rows that are not held out: their cells, and how many rows of each group they stand for."""
    table, targets = block.table, block.roles.targets
    starts = np.cumsum([0, *(len(target.groups) for target in targets)])
    chances = np.minimum(1, 2 * _ROWS_A_GROUP / np.maximum(sizes, 1))
    chance = np.zeros(table.rows)
    for labels, start, stop in zip(block.labels, starts, starts[1:], strict=False):
        chance = np.maximum(chance, np.append(chances[start:stop], 0)[labels])
    rows = np.flatnonzero(~held_out_rows(block, seed) & (lots(block, seed + 1) < chance))
    weights = 1 / chance[rows] * (1 if block.measures[0] is None else block.measures[0][rows])
    inside = [
        labels[rows, None] == np.arange(len(target.groups))
        for labels, target in zip(block.labels, targets, strict=True)
    ]
    cells = np.stack([numbers(table[name].take(rows)) for name in columns], axis=1)
    return [cells, np.concatenate(inside, axis=1) * weights[:, None]]


def _stacked(top: list[Array], bottom: list[Array]) -> list[Array]:
    return [np.concatenate(both) for both in zip(top, bottom, strict=True)]


class _Cuts:
    """``members`` and ``others`` are weights by row and group."""

    def __init__(self, members: Array, others: Array, least_strength: float) -> None:
        sides = np.stack([members.T, others.T])
        # As whole numbers, so that sums are exact and the order of the rows settles no tie.
        self.shares = np.rint(sides / np.maximum(sides.sum(axis=2, keepdims=True), 1e-300) * 2**40)
        self.least_strength = least_strength

    def best(self, cells: Array) -> list[_Cut]:
        """For each group, the strong threshold with the highest recall less false positive rate."""
        order = np.argsort(cells)[: np.count_nonzero(~np.isnan(cells))]
        values = cells[order]
        steps = np.flatnonzero(values[1:] != values[:-1])
        if not len(steps):
            return [_Cut(0, "<", 0)] * self.shares.shape[1]
        running = self.shares.take(order, axis=2).cumsum(axis=2)
        below = running.take(steps, axis=2)
        recall, false_rate = np.concatenate([below, running[:, :, -1:] - below], axis=2)
        separation = (recall - false_rate) * (recall > self.least_strength * false_rate) / 2**40
        cuts = []
        for own in separation:
            above, step = divmod(int(own.argmax()), len(steps))
            between = values[steps[step]] / 2 + values[steps[step] + 1] / 2
            cuts.append(_Cut(float(own.max()), ">" if above else "<", float(between)))
        return cuts
