"""What both engines learn from: a sample's column relations, decision points and grounded operators."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from auditor.engines.logic.operators import LT, Operator
from auditor.engines.logic.sample import Sample
from auditor.errors import InputError
from auditor.evidence.effective import effective_rows
from auditor.evidence.space import Space
from auditor.evidence.verdicts import Criteria, Grade, least_strength
from auditor.language.literal import span
from auditor.language.rule import Rule
from auditor.settings import Settings, Thresholds
from auditor.table.column import Column, Kind, Mask, Value, to_value

_MOST_FACTS = 2_000_000
FEW_HITS = 3
"""The fewest examples that suggest a giveaway. The whole table then has to supply its ten rows."""


@dataclass(frozen=True)
class Relation:
    """One column on the examples. ``cells`` has None where a cell is missing.

    A rule may ask whether a cell equals one of the ``points``, or compare it with one of the ``cuts``.
    """

    column: str
    kind: Kind
    cells: tuple[Value | None, ...]
    points: tuple[Value, ...]
    cuts: tuple[Value, ...]
    first_row: int = 0
    """A related table's rows are numbered after the main table's."""

    @property
    def values(self) -> list[Value]:
        """Every value that the task names for this column, in order."""
        return sorted({cell for cell in self.cells if cell is not None}.union(self.cuts))

    def takes(self, operator: Operator) -> bool:
        return self.kind == "number" or (self.kind == "date" and operator is LT)


@dataclass(frozen=True)
class Learned:
    """What one task gave. ``problem`` says why it did not finish, and quotes no cell."""

    rules: Sequence[Rule] = ()
    problem: str | None = None
    inexpressible: Sequence[str] = ()


def with_parts(rule: Rule) -> list[Rule]:
    """The rule and its parts on fewer columns, lest it be shown where a shorter one does as well."""
    parts = (
        tuple(condition for condition in rule.conditions if set(columns) >= set(condition.columns))
        for size in range(1, len(rule.columns))
        for columns in combinations(rule.columns, size)
    )
    return [*(Rule(conditions, rule.head) for conditions in parts if conditions), rule]


def relations(
    sample: Sample, group: int, space: Space, settings: Settings, length: int, most_cuts: int | None
) -> list[Relation]:
    """The candidates as relations, for rules of ``length`` columns about one group.

    The paper's encoding makes every sampled value a decision point. The other keeps the values that can
    earn a verdict, and cuts that the complete engine also tries, so that the same test applies.
    """
    found = []
    for name, options in space.columns.items():
        column = sample.rows[name]
        values = {code: to_value(column.values[code]) for code in np.flatnonzero(column.counts[:-1]).tolist()}
        points = tuple(values.values())
        cuts = points if column.ordered else ()
        if settings.ilp_encoding == "groups":
            promising = _promising(column, sample, group, settings)
            points = tuple(value for code, value in values.items() if promising[code])
            cuts = options.cuts_for(length) if column.ordered else ()
            if most_cuts is not None and len(cuts) > most_cuts:
                cuts = _spread(cuts, column, most_cuts)
        cells = tuple(map(values.get, column.codes.tolist()))
        found.append(Relation(name, column.kind, cells, points, cuts))
    return found


def _promising(column: Column, sample: Sample, group: int, limits: Thresholds) -> Mask:
    """Which values reach the recall threshold among the examples, or look like a giveaway."""
    is_member = sample.labels == group
    members, others, squares = (
        np.bincount(column.codes, own, len(column.values) + 1)
        for own in (sample.weights * is_member, sample.weights * ~is_member, sample.squares * is_member)
    )
    recall = members / members.sum() * (1 + 1e-9)
    strong = recall > least_strength(Grade.GIVEAWAY, limits) * others / others.sum()
    giveaway = (
        strong
        & (recall > Criteria.of(limits).least_recall(1))
        & (effective_rows(np.stack([members, squares])) >= FEW_HITS)
    )
    return np.asarray((recall > limits.min_recall) | giveaway)


def _spread(cuts: tuple[Value, ...], column: Column, most: int) -> tuple[Value, ...]:
    """At most ``most`` of the cuts: the first at or above each quantile of the examples."""
    codes = np.sort(column.codes[~column.missing])
    if not len(codes):
        return ()
    quantiles = codes[np.arange(1, most + 1) * len(codes) // (most + 1)]
    at = np.searchsorted([span(column.values, cut)[0] for cut in cuts], quantiles)
    return tuple(cuts[index] for index in np.unique(at.clip(max=len(cuts) - 1)))


def ground(
    operator: Operator, values: list[Value], anchors: set[Value] | None = None
) -> list[tuple[Value, ...]]:
    """The operator's facts on ``values``; with ``anchors``, only pairs that involve one of those."""
    if anchors is None or operator.inputs == 1 or operator.computes:
        size, inputs = len(values) ** operator.inputs, product(values, repeat=operator.inputs)
    else:
        size, ordered = 2 * len(values) * len(anchors), sorted(anchors)
        inputs = ((a, b) for a in values for b in (values if a in anchors else ordered))  # type: ignore[assignment]
    if size > _MOST_FACTS:
        raise InputError(
            f"Grounding {operator.name} on {len(values):,} values takes up to {size:,} facts. "
            "Lower --sample-rows, or use --operator none."
        )
    return [fact for fact in map(operator.fact, inputs) if fact is not None]
