"""The two passes before any search: one finds the cut points, the next counts each column by group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from auditor.evidence.block import ROWS, WEIGHT, Block, held_out_rows
from auditor.evidence.roles import Roles
from auditor.evidence.simpler import SimplerTotals
from auditor.evidence.space import ColumnSpace, Family, Space
from auditor.evidence.survey import CUTS, FINE_CUTS, INTERVAL_CUTS, TAIL, Survey
from auditor.evidence.tally import Tally, slots
from auditor.evidence.verdicts import GIVEAWAY_ROWS, Criteria
from auditor.language.formula import Formula
from auditor.language.vocabulary import Vocabulary
from auditor.runtime import Run
from auditor.search.families import FAMILIES, WORD_FAMILIES
from auditor.search.families.arithmetic import OnArithmetic
from auditor.search.families.paths import Existence, Totals, searched_paths
from auditor.settings import Settings, Thresholds
from auditor.table.column import Array, Kind, Mask, Value, to_value
from auditor.table.dataset import Parts, add, union
from auditor.table.sketch import Sketch
from auditor.table.table import RARE, Linked

T = TypeVar("T")

_FEW_VALUES = 64


@dataclass(frozen=True)
class _FirstPass:
    """A column's sketch, and the values that reach the recall threshold in a group of some part.

    A value that reaches it in the whole table reaches it in at least one part, so none is lost.
    """

    kind: Kind
    sketch: Sketch
    frequent: Array
    order: tuple[str, ...]

    def __add__(self, other: "_FirstPass") -> "_FirstPass":
        frequent = union(self.frequent, other.frequent)[0]
        return replace(self, sketch=self.sketch + other.sketch, frequent=frequent)


def take_survey(
    blocks: Parts[Block],
    roles: Roles,
    vocabularies: Sequence[Vocabulary],
    settings: Settings,
    run: Run,
    linked: Linked | None = None,
) -> Survey:
    def by_column(work: Callable[[Block, str], T], step: str) -> dict[str, T]:
        if not blocks.in_memory:
            return blocks.reduce(
                lambda block: {name: work(block, name) for name in roles.candidates}, run, step
            )
        results = {}
        done = run.map(
            lambda name: blocks.reduce(lambda block: work(block, name), run, step), roles.candidates
        )
        for name, result in zip(roles.candidates, done, strict=True):
            run.check()
            results[name] = result
            run.report(step, len(results), len(roles.candidates))
        return results

    totals = blocks.reduce(
        lambda b: b.count([np.ones(b.table.rows, dtype=bool)])[:, 0], run, "Counting the groups", add
    )
    seed = settings.seed
    recall = Criteria.of(settings).least_recall(1)
    firsts = by_column(lambda block, name: _first_pass(block, name, recall), "Finding cut points")
    extras = not settings.plain
    plans = {name: _Tracking(g, extras, settings.derives) for name, g in firsts.items()}
    tracked = {name: plan.named(plan.tracked) for name, plan in plans.items()}
    counts = by_column(lambda block, name: _count(block, name, tracked[name]), "Counting values")
    held_out: dict[str, Array] = {}
    if roles.people:
        held_out = by_column(
            lambda block, name: _count(block, name, tracked[name], held_out_rows(block, seed)),
            "Holding out half of the people",
        )
    columns = {name: plan.space(name, roles.derived.get(name)) for name, plan in plans.items()}
    sketches = {name: first.sketch for name, first in firsts.items()}
    # The families on paths share out all of alpha again, so with them everyone pays twice.
    paths = searched_paths(linked, roles.related) if linked else []
    groups = len(roles.groups) * (2 if paths else 1)
    families: list[Family] = [family(columns, sketches, groups, settings) for family in FAMILIES]
    families.append(OnArithmetic(columns, sketches, groups, settings))
    families += [family(vocabularies, columns, groups, settings) for family in WORD_FAMILIES]
    families += (Existence(paths, groups), Totals(paths, groups)) if linked else ()
    space = Space(columns, tuple(families))
    tallies = {
        name: plan.tally(name, counts[name], held_out.get(name), totals, settings)
        for name, plan in plans.items()
    }
    return Survey(roles, blocks, totals, tallies, space, SimplerTotals(linked, blocks) if linked else None)


def _first_pass(block: Block, name: str, min_recall: float) -> _FirstPass:
    column = block.table[name]
    sketch = Sketch.of(column, block.measures[WEIGHT], block.counted)
    if len(column.values) <= _FEW_VALUES:
        return _FirstPass(column.kind, sketch, column.values, column.order)
    frequent = np.zeros(len(column.counts), dtype=bool)
    weights = block.measures[WEIGHT]
    for labels, target in zip(block.labels, block.roles.targets, strict=True):
        sizes = np.bincount(labels, weights, len(target.groups) + 1)[:-1]
        least = np.where(sizes > 0, min_recall * (1 - 1e-9) * sizes, np.inf)
        # Only a value with that much weight in all can have it in a group. Few have, so the cube is small.
        overall = column.counts if weights is None else np.bincount(column.codes, weights, len(frequent))
        heavy = np.flatnonzero(overall > least.min())
        if len(heavy):
            position = np.full(len(frequent), len(heavy), dtype=np.min_scalar_type(len(heavy)))
            position[heavy] = np.arange(len(heavy))
            cube = block.cube(
                [position.take(column.codes), labels], (len(heavy) + 1, len(sizes) + 1), [weights]
            )
            frequent[heavy] |= (cube[0, :-1, :-1] > least).any(axis=1)
    return _FirstPass(column.kind, sketch, column.values[frequent[:-1]], column.order)


def _count(block: Block, name: str, tracked: Array, only: Mask | None = None) -> Array:
    column = block.table[name]
    slot_of_code, size = slots(tracked, column), 2 * len(tracked) + 2
    if only is not None:
        return block.tally(np.where(only, slot_of_code.take(column.codes), np.intp(size)), size + 1)[:, :-1]
    if len(slot_of_code) > _FEW_VALUES:
        return block.tally(slot_of_code.take(column.codes), size)
    by_code = block.tally(column.codes, len(slot_of_code))
    counts = np.zeros((len(by_code), size, by_code.shape[2]))
    np.add.at(counts.swapaxes(0, 1), slot_of_code, by_code.swapaxes(0, 1))
    return counts


class _Tracking:
    """The cut points and other tracked values of one column."""

    def __init__(self, first: _FirstPass, intervals: bool, sets: bool) -> None:
        self.kind, self.sketch, frequent = first.kind, first.sketch, first.frequent
        self.categories = _in_declared_order(first)
        if self.categories is not None:
            # From here on each category is its rank, and all are tracked.
            at, frequent = self.sketch.values.searchsorted(self.categories), np.arange(len(self.categories))
            self.sketch = Sketch(frequent, self.sketch.rows[at], self.sketch.weight[at], self.sketch.missing)
        values = self.sketch.values
        ordered = values.dtype != object
        self.cuts = [
            self.sketch.cuts(most) if ordered and wanted else values[:0]
            for most, wanted in ((FINE_CUTS, True), (CUTS, True), (INTERVAL_CUTS, intervals))
        ]
        if len(self.cuts[2]):
            low, high = self.sketch.at(np.array([TAIL, 1 - TAIL]))
            self.cuts[2] = self.cuts[2][(low <= self.cuts[2]) & (self.cuts[2] <= high)]
        codes = (
            ordered and self.kind != "date" and self.sketch.exact and bool(np.all(values == np.floor(values)))
        )
        repeated = values[self.sketch.rows >= RARE] if codes or not ordered else values[:0]
        self.takes_sets = sets and len(repeated) >= 2 and len(values) > 2
        self.tracked, (self.certain, _) = union(union(self.cuts[0], repeated)[0], frequent)

    def named(self, values: Array) -> Array:
        """Tracked values as the column holds them."""
        return values if self.categories is None else self.categories[values]

    def space(self, name: str, formula: Formula | None) -> ColumnSpace:
        distinct = len(self.sketch.values) if self.sketch.exact else int(self.sketch.rows.sum())
        fine, coarse, interval = (_as_values(self.named(cuts)) for cuts in self.cuts)
        return ColumnSpace(
            name,
            self.kind,
            distinct,
            self.sketch.missing > 0,
            fine,
            coarse,
            interval,
            self.takes_sets,
            formula,
        )

    def tally(
        self, name: str, counts: Array, held_out: Array | None, totals: Array, limits: Thresholds
    ) -> Tally:
        """Values that were frequent only in some part are pooled again, so the parts leave no trace."""
        hits, members = counts[:, 1:-1:2], totals[WEIGHT] * (1 - 1e-9)
        recall = Criteria.of(limits).least_recall(1)
        giveaway = (hits[WEIGHT] > recall * members) & (hits[ROWS] >= GIVEAWAY_ROWS)
        kept = np.asarray(((hits[WEIGHT] > limits.min_recall * members) | giveaway).any(axis=1))
        kept[self.certain] = True
        tracked, slots = self.tracked[kept], 2 * np.flatnonzero(kept) + 1
        edges = np.concatenate(
            [[0], np.stack([slots, slots + 1], axis=1).ravel(), [len(kept) * 2 + 1, len(kept) * 2 + 2]]
        )

        def running(by_slot: Array) -> Array:
            return np.concatenate([0 * by_slot[:, :1], by_slot.cumsum(axis=1)], axis=1)[:, edges]

        fine, coarse, interval = (tracked.searchsorted(cuts) for cuts in self.cuts)
        tally = Tally(name, self.named(tracked), running(counts), fine, coarse, interval)
        return (
            tally if held_out is None else replace(tally, held_out=replace(tally, running=running(held_out)))
        )


def _in_declared_order(first: _FirstPass) -> Array | None:
    """The categories that rows have, if all of them have a place in the order."""
    present = set(first.sketch.values) if first.order else set()
    categories = [category for category in first.order if category in present]
    return np.array(categories, dtype=object) if 2 < len(categories) == len(present) else None


def _as_values(cuts: Array) -> tuple[Value, ...]:
    """Only dates and whole floats differ from what NumPy gives, and converting one by one is slow."""
    differ = cuts.dtype.kind == "M" or (cuts.dtype.kind == "f" and np.any(cuts == np.floor(cuts)))
    return tuple(map(to_value, cuts) if differ else cuts.tolist())
