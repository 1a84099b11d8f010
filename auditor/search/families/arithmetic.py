"""Rules such as ``{retired - born} > 64``: chosen on one half of the rows, and tested on the other.

Every pair of columns is considered, in three steps that each cost more a formula: means and variances
shortlist formulas, a scan finds the best cut of each, and the few best cuts are counted on every row.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from auditor.evidence.block import ROWS, WEIGHT, Block, confusion_with_held_out, held_out_rows, lots
from auditor.evidence.counts import Counts
from auditor.evidence.rivals import RAISE
from auditor.evidence.space import ARITHMETIC_SHARE
from auditor.evidence.validate import Proposal, judge
from auditor.language.condition import Condition, Op
from auditor.language.formulas.arithmetic import SIGNS, Arithmetic
from auditor.language.rule import Rule
from auditor.search.families.base import ActiveSearch, SearchedFamily
from auditor.table.column import Array, Mask, to_value

_LEAST_VALUES = 5
_SHORTLIST, _TESTED = 18, 3
"""For each group, the formulas that are scanned, and the pairs of columns that go on to the test."""
_LEAST_GAIN = 0.01
"""A formula that seems to add less separation to its columns' is not worth a scan."""
_ROWS_A_SIDE = 1500
"""So many of a group's members choose, and as many others."""
_STEP = "Trying differences, ratios and sums"


class OnArithmetic(SearchedFamily):
    share = ARITHMETIC_SHARE
    complete = False

    def lengths_up_to(self, most: int) -> range:
        return range(2, min(2, most) + 1) if self.settings.derives else range(0)

    def size(self, length: int, base_rate: float) -> int:
        return _TESTED

    def holds(self, rule: Rule) -> bool:
        """As with value sets, none is in the family by its form."""
        return False

    def factor_on(self, columns: Sequence[str], base_rate: float) -> float:
        return self.factor(1, base_rate)

    def in_words(self) -> list[str]:
        tried = self.lengths and len(self._amounts(list(self.columns))) > 1
        return ["differences", "ratios", "sums"] if tried else []

    def count_several(self, search: ActiveSearch, length: int) -> Iterator[tuple[str, ...]]:
        survey, seed = search.survey, self.settings.seed
        chosen = self._chosen(search)
        if chosen:
            count = partial(confusion_with_held_out, [rule for _, rule in chosen], seed)
            for (group, rule), cells in zip(
                chosen, survey.blocks.reduce(count, search.run, _STEP), strict=True
            ):
                whole, held_out = map(Counts.of, cells)
                proposal = Proposal(rule, "complete", held_out=held_out, counts=whole, family=self)
                rivals = survey.rivals_alone(rule.sources, group, held_out.cells[:, :, None])
                judged = judge(proposal, whole, rivals, self.factor(1, 0), self.settings, held_out)
                if judged.verdict:
                    search.screen.keep(proposal, group, judged.grade)
        yield ()

    def _amounts(self, names: Sequence[str]) -> list[str]:
        """The user's columns that are worth adding or dividing."""
        columns = (self.columns[name] for name in sorted(names) if not self.columns[name].formula)
        return [c.name for c in columns if c.kind == "number" and c.distinct >= _LEAST_VALUES]

    def _chosen(self, search: ActiveSearch) -> list[tuple[int, Rule]]:
        """Rules with the numbers of their groups."""
        survey, names = search.survey, self._amounts(search.columns)
        if len(names) < 2:
            return []
        sizes = np.stack([survey.totals[ROWS], survey.everyone[ROWS] - survey.totals[ROWS]])
        chances = 2 * _ROWS_A_SIDE / np.maximum(sizes, 1)
        draw = partial(_choosing_rows, chances[0], names, self.settings.seed)
        cells, weights, lot, inside = survey.blocks.reduce(draw, search.run, _STEP, _stacked)
        chosen = []
        for group in search.groups:
            search.run.check()
            members = inside[:, group] & (lot < chances[0, group])
            others = (
                inside[:, survey.peers[group]].any(axis=1) & ~inside[:, group] & (lot < chances[1, group])
            )
            if weights[members].any() and weights[others].any():
                rows = members | others
                cuts = self._best_cuts(names, cells[rows].T.copy(), _shares(members[rows], weights[rows]))
                chosen += [(group, Rule((cut,), survey.roles.groups[group])) for cut in cuts]
        return chosen

    def _best_cuts(self, names: list[str], cells: Array, shares: Array) -> list[Condition]:
        """The cuts on two columns that do most beyond what either does alone."""
        scan = partial(_best_cut, shares, RAISE * self.settings.min_strength, self.settings.min_recall)
        shortlist = _shortlist(cells, shares)
        used = {at for left, _, right in shortlist for at in (left, right)}
        alone = {at: scan(cells[at])[0] for at in used}
        size = {at: np.median(np.nan_to_num(cells[at])) for at in used}
        best: dict[tuple[int, int], tuple[float, Condition]] = {}
        for left, sign, right in shortlist:
            # The larger column comes first, as in ``retired - born``, so that names decide nothing.
            if size[left] < size[right]:
                left, right = right, left
            formula = Arithmetic(names[left], sign, names[right])
            separation, op, value = scan(formula.of(cells[left], cells[right]))
            gain = separation - max(alone[left], alone[right])
            if gain > best.get((left, right), (0,))[0]:
                best[left, right] = (gain, Condition(formula.name, op, to_value(value)))
        return [condition for _, condition in sorted(best.values(), key=lambda one: -one[0])[:_TESTED]]


def _choosing_rows(chances: Array, columns: Sequence[str], seed: int, block: Block) -> list[Array]:
    """Some of the rows that are not held out: their cells, weights and lots, and the groups they are in."""
    table, lot = block.table, lots(block, seed + 1)
    sizes = [len(target.groups) for target in block.roles.targets]
    drawn = np.zeros(table.rows, dtype=bool)
    for labels, by_group in zip(block.labels, np.split(chances, np.cumsum(sizes)[:-1]), strict=True):
        drawn |= lot < np.append(by_group, 0)[labels]
    rows = np.flatnonzero(drawn & ~held_out_rows(block, seed))
    weights = block.measures[WEIGHT]
    inside = [labels[rows, None] == np.arange(size) for labels, size in zip(block.labels, sizes, strict=True)]
    cells = np.stack([table[name].take(rows).numbers for name in columns], axis=1)
    return [cells, np.ones(len(rows)) if weights is None else weights[rows], lot[rows], np.hstack(inside)]


def _stacked(top: list[Array], bottom: list[Array]) -> list[Array]:
    return [np.concatenate(both) for both in zip(top, bottom, strict=True)]


def _shares(members: Mask, weights: Array) -> Array:
    """Each row's share of the members, and of the others. On a grid, the order of rows changes no sum."""
    sides = np.stack([members, ~members]) * weights
    return np.asarray(np.rint(sides / sides.sum(axis=1, keepdims=True) * 2**40) / 2**40)


def _shortlist(cells: Array, shares: Array) -> list[tuple[int, str, int]]:
    """Pairs of columns, each with a sign. A ratio is taken as a difference of logarithms."""
    left, right = np.triu_indices(len(cells), 1)
    with np.errstate(all="ignore"):
        gains = dict(zip("-+", _gains(cells, shares), strict=True))
        gains["/"] = _gains(np.log(np.abs(cells)), shares)[0]
    by_sign = np.nan_to_num([gains[sign][left, right] for sign in SIGNS], nan=-1).round(6)
    best = np.sort(np.argsort(-by_sign, axis=None, kind="stable")[:_SHORTLIST])
    signs, pairs = np.unravel_index(best[by_sign.flat[best] > _LEAST_GAIN], by_sign.shape)
    return [(left[pair], list(SIGNS)[sign], right[pair]) for sign, pair in zip(signs, pairs, strict=True)]


def _gains(cells: Array, shares: Array) -> Array:
    """For the difference and the sum of every two columns, about how much separation it adds to theirs.

    A pair is judged on the rows that have both cells. A column's outer hundredths count as missing, or one
    code such as 99999 would decide its variance.
    """
    finite = np.isfinite(cells)
    ranked = np.sort(np.where(finite, cells, np.inf), axis=1)
    places = np.outer(finite.sum(axis=1) - 1, [0.01, 0.5, 0.99]).round().astype(int)
    low, middle, high = np.take_along_axis(ranked, places, axis=1).T[:, :, None]
    known = finite & (low <= cells) & (cells <= high)
    values, filled, signs = np.where(known, cells - middle, 0), known.astype(float), np.array([[[-1]], [[1]]])
    means, variances, reach = [], [], []
    for side in shares:
        weighted = values * side
        both, sums, squares = (filled * side) @ filled.T, weighted @ filled.T, (weighted * values) @ filled.T
        means.append((sums + signs * sums.T) / both)
        variances.append((squares + squares.T + 2 * signs * (weighted @ values.T)) / both - means[-1] ** 2)
        reach.append(both)
    effect = np.abs(means[0] - means[1]) / np.sqrt(np.maximum(variances[0] + variances[1], 1e-300))
    # For bell-shaped numbers, this is close to the separation of the best cut.
    separation = np.minimum(*reach) * np.tanh(0.6 * effect)
    alone = np.nan_to_num(separation[1].diagonal())
    return np.asarray(separation - np.maximum.outer(alone, alone))


def _best_cut(shares: Array, strength: float, recall: float, cells: Array) -> tuple[float, Op, float]:
    """The threshold of that strength, and nearly that recall, that separates best; first its separation."""
    order = np.argsort(cells)[: np.count_nonzero(~np.isnan(cells))]
    values = cells[order]
    steps = np.flatnonzero(values[1:] != values[:-1])
    if not len(steps):
        return 0, "<", 0
    running = shares.take(order, axis=1).cumsum(axis=1)
    below = running.take(steps, axis=1)
    found, wrong = np.concatenate([below, running[:, -1:] - below], axis=1)
    separation = (found - wrong) * ((found > strength * wrong) & (found > 0.8 * recall))
    above, step = divmod(int(separation.argmax()), len(steps))
    between = values[steps[step]] / 2 + values[steps[step] + 1] / 2
    return float(separation.max()), ">" if above else "<", float(between)
