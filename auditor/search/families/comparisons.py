"""Rules such as ``debt < column income``: which are worth stating, and their counts."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import chain, combinations, groupby, islice

import numpy as np

from auditor.errors import InputError
from auditor.evidence.block import ROWS, Block
from auditor.language.condition import Condition
from auditor.language.rule import Rule
from auditor.search.families.base import WORK_A_TASK, ActiveSearch, SearchedFamily
from auditor.table.column import Array, Kind, Mask, fold
from auditor.table.sketch import Sketch

MOST_PAIRS = 500_000
_SPREAD_RATIO = 4


class Comparisons(SearchedFamily):
    share = 0.05

    def lengths_up_to(self, most: int) -> range:
        return range(0) if self.settings.plain else range(2, min(2, most) + 1)

    @cached_property
    def conditions(self) -> frozenset[Condition]:
        if not self.lengths:
            return frozenset()
        plain = (name for name, column in self.columns.items() if not column.formula)
        return _like_scale({name: (self.columns[name].kind, self.sketches[name]) for name in plain})

    def size(self, length: int, base_rate: float) -> int:
        return len(self.conditions)

    def holds(self, rule: Rule) -> bool:
        first, *others = rule.conditions
        if others or first.other is None:
            return False
        mirrored = Condition(first.other, "<" if first.op == ">" else first.op, other=first.column)
        return first in self.conditions or (first.op != "<" and mirrored in self.conditions)

    def in_words(self) -> list[str]:
        return ["a comparison of two columns on a like scale"] if self.lengths else []

    def count_several(self, search: ActiveSearch, length: int) -> Iterator[tuple[str, ...]]:
        blocks, step = search.survey.blocks, "Comparing columns"
        side = max(1, min(32, math.isqrt(10 * WORK_A_TASK // search.survey.rows))) if blocks.in_memory else 64
        tasks = _tiles(self.conditions, search.columns, side)

        def examine(conditions: list[Condition]) -> None:
            counts = blocks.reduce(partial(_count, conditions), search.run, step)
            pairs, start = [], 0
            for pair, of_pair in groupby(conditions, _pair_of):
                stop = start + len(list(of_pair))
                pairs.append((pair, slice(start, stop)))
                start = stop
            search.screen.examine_list(search.groups, self, counts, pairs, lambda at: (conditions[at],))

        for done, _ in enumerate(search.each(examine, tasks), 1):
            search.run.report(step, done, len(tasks))
            yield ()


def _like_scale(columns: Mapping[str, tuple[Kind, Sketch]]) -> frozenset[Condition]:
    """``a = b`` for text columns that share at least half of their values; also ``a < b`` and ``b < a``
    for ordered columns whose middle nine tenths overlap and differ in width by at most four times."""
    words: dict[str, set[str]] = {}
    ranges: dict[Kind, dict[str, tuple[float, float]]] = {"number": {}, "date": {}}
    for name, (kind, sketch) in sorted(columns.items()):
        if len(sketch.values) < 2:
            continue
        if kind == "text":
            words[name] = set(map(fold, sketch.values))
        elif ends := _central_range(sketch):
            ranges[kind][name] = ends
    sharing = (
        (a, b)
        for (a, left), (b, right) in combinations(words.items(), 2)
        if 3 * len(left & right) >= len(left) + len(right)
    )
    texts = list(islice(sharing, MOST_PAIRS + 1))
    ordered = list(islice(chain.from_iterable(map(_overlapping, ranges.values())), MOST_PAIRS + 1))
    if len(texts) + len(ordered) > MOST_PAIRS:
        raise InputError(
            f"More than {MOST_PAIRS:,} pairs of columns are on a like scale, which is the limit for "
            "comparing them. Use --plain, or leave columns out with --ignore."
        )
    equal = [Condition(a, "=", other=b) for a, b in texts + ordered]
    return frozenset(equal + [Condition(a, "<", other=b) for pair in ordered for a, b in (pair, pair[::-1])])


def _overlapping(ranges: Mapping[str, tuple[float, float]]) -> Iterator[tuple[str, str]]:
    names, (low, high) = list(ranges), np.reshape(list(ranges.values()), (-1, 2)).T
    width = (high - low) / _SPREAD_RATIO
    for at, name in enumerate(names):
        alike = (
            (low < high[at]) & (low[at] < high) & (width <= high[at] - low[at]) & (width[at] <= high - low)
        )
        yield from ((name, names[other]) for other in np.flatnonzero(alike) if other > at)


def _central_range(sketch: Sketch) -> tuple[float, float] | None:
    """None for a column whose values a float cannot hold exactly: those are ids, not amounts."""
    least, most = sketch.values[[0, -1]].astype(float)
    if sketch.values.dtype.kind != "f" and max(-least, most) >= 2**53:
        return None
    low, high = sketch.at(np.array([0.05, 0.95])).astype(float)
    low, high = (least, most) if low == high else (low, high)
    return (float(low), float(high)) if np.isfinite([low, high]).all() else None


def _pair_of(condition: Condition) -> tuple[str, ...]:
    return tuple(sorted(condition.columns))


def _tiles(conditions: Iterable[Condition], columns: Sequence[str], side: int) -> list[list[Condition]]:
    """The conditions on these columns in squares of the table of pairs, so that each decodes few columns."""
    place = {name: at // side for at, name in enumerate(sorted(columns))}
    squares: dict[tuple[int, ...], list[Condition]] = {}
    for condition in sorted(conditions, key=lambda c: (_pair_of(c), c.op != "=", c.column)):
        if condition.column in place and condition.other in place:
            squares.setdefault(tuple(place[name] for name in _pair_of(condition)), []).append(condition)
    return list(squares.values())


def _count(conditions: Sequence[Condition], block: Block, single: bool = True) -> Array:
    """Counts by measure, condition and group. For ordered columns, both ``<`` must follow their ``=``.

    ``single`` precision halves the memory to be read. Rounding can make two cells equal but never turns
    their order, so only the pairs with rounded cells and a tie are counted again.
    """
    rounded = set()

    @cache
    def cells(name: str) -> Array:
        column = block.table[name]
        exact = column.values.astype(float)
        with np.errstate(over="ignore"):
            values = exact.astype(np.float32) if single else exact
        if not np.array_equal(values, exact):
            rounded.add(name)
        return column.spread(values, np.nan)

    @cache
    def filled(name: str) -> Mask:
        return ~block.table[name].missing

    @lru_cache(maxsize=1)
    def stacked(names: tuple[str, ...]) -> tuple[Array, Mask]:
        return np.stack([cells(name) for name in names]), np.stack([filled(name) for name in names])

    def masks() -> Iterator[Mask]:
        """One column against all its partners at once: many short calls would only queue for the GIL."""
        for name, alike in groupby((c for c in conditions if c.op == "="), lambda c: c.column):
            if not block.table[name].ordered:
                yield from (condition.mask(block.table) for condition in alike)
                continue
            others, others_filled = stacked(tuple(str(condition.other) for condition in alike))
            found = np.empty((len(others), 3, block.table.rows), dtype=bool)
            np.logical_and(filled(name), others_filled, out=found[:, 0])
            np.less(cells(name), others, out=found[:, 1])
            np.greater(cells(name), others, out=found[:, 2])
            yield found.reshape(3 * len(others), block.table.rows)

    counts = block.count(masks())
    # Equal are the rows that have both cells, neither of them less than the other.
    equal = np.flatnonzero([c.op == "=" and block.table[c.column].ordered for c in conditions])
    counts[:, equal] -= counts[:, equal + 1] + counts[:, equal + 2]
    tied = equal[counts[ROWS, equal].any(axis=1)]
    again = [at + step for at in tied if rounded.intersection(conditions[at].columns) for step in range(3)]
    if again:
        counts[:, again] = _count([conditions[at] for at in again], block, single=False)
    return counts
