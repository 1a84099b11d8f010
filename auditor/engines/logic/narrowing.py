"""Fewer conditions for a learner, where it would take long to try every pair on every related row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from auditor.engines.logic.task import Relation
from auditor.language.condition import Condition
from auditor.settings import Settings
from auditor.table.column import Array

if TYPE_CHECKING:
    from auditor.engines.logic.linked import LinkedSample

MOST_WORK = 1_000_000
"""Pairs of conditions times rows."""
_PAIRS_OF_COLUMNS, _PAIRS_ON_EACH = 4, 6


def conditions_on(relation: Relation) -> list[Condition]:
    name = relation.column
    return [
        Condition(name, "missing"),
        *(Condition(name, "=", value) for value in relation.points),
        *(Condition(name, side, cut) for side in ("<", ">") for cut in relation.cuts),
    ]


def narrowed(
    relations: Sequence[Relation], sample: "LinkedSample", group: int, settings: Settings
) -> list[Relation]:
    """With only the values and cuts that do most in pairs. A pair counts even if each alone does nothing."""
    conditions = [condition for relation in relations for condition in conditions_on(relation)]
    rows = max(table.rows for table in sample.hanging.tables.values())
    if len(conditions) ** 2 * rows <= 2 * MOST_WORK:
        return list(relations)
    merits = _merits(conditions, sample, group, settings)
    best: dict[tuple[str, str], list[tuple[Condition, Condition]]] = {}
    promising = np.argwhere(merits > 0)
    for first, second in promising[np.argsort(-merits[merits > 0], kind="stable")].tolist():
        pair = conditions[first], conditions[second]
        columns = pair[0].column, pair[1].column
        if (first == second or columns[0] != columns[1]) and (
            columns in best or len(best) < _PAIRS_OF_COLUMNS
        ):
            best.setdefault(columns, []).append(pair)
    kept = {condition for pairs in best.values() for pair in pairs[:_PAIRS_ON_EACH] for condition in pair}

    def values(relation: Relation, *ops: str) -> set[object]:
        return {own.value for own in kept if own.column == relation.column and own.op in ops}

    return [
        replace(
            relation,
            points=tuple(filter(values(relation, "=").__contains__, relation.points)),
            cuts=tuple(filter(values(relation, "<", ">").__contains__, relation.cuts)),
        )
        for relation in relations
        if any(own.column == relation.column for own in kept)
    ]


def _merits(conditions: Sequence[Condition], sample: "LinkedSample", group: int, settings: Settings) -> Array:
    """For each strong pair, how much better it parts the group from the others than either condition does."""
    chains, depths = _chains(sample), np.array([sample.depth(own.column) for own in conditions])
    passes = np.zeros((len(conditions), len(chains)), dtype=bool)
    for at, (condition, depth) in enumerate(zip(conditions, depths.tolist(), strict=True)):
        table = sample.table(depth)
        rows = chains[:, depth] - table.first_row
        passes[at] = (rows >= 0) & condition.mask(table)[rows.clip(min=0)]
    members = sample.labels == group
    shares = sample.weights / np.where(members, sample.weights[members].sum(), sample.weights[~members].sum())
    recall, errors = np.zeros((2, len(conditions), len(conditions)), dtype=np.float32)
    owners, starts = np.unique(chains[:, 0], return_index=True)
    for owner, own in zip(owners, np.split(passes, starts[1:], axis=1), strict=False):
        own = own.astype(np.float32)
        side = recall if members[owner] else errors
        side += (own @ own.T > 0) * np.float32(shares[owner])
    alone = np.diag(recall - errors).clip(min=0)
    merits = recall - errors - np.maximum.outer(alone, alone)
    if "complete" not in settings.engine:
        np.fill_diagonal(merits, alone)
    strong = (recall > settings.min_recall) & (recall > settings.min_strength * errors)
    return np.triu(np.where(strong & np.logical_or.outer(depths, depths), merits, 0))


def _chains(sample: "LinkedSample") -> Array:
    """A line for each way down the path, in order of main row: its row at each depth, or -1 past its end."""
    chains = pd.DataFrame({0: np.arange(sample.rows.rows)})
    for depth, step in enumerate(sample.path.steps):
        links = pd.DataFrame(dict(zip((depth, depth + 1), sample.hanging.links[step], strict=True)))
        chains = chains.merge(links, how="left").fillna(-1).astype(int)
    return np.asarray(chains[chains[1] >= 0])
