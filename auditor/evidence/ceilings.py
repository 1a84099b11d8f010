"""The most that any rule on one column does for a group, whether or not it became a finding.

An audit saves this, so that a rule which a later table confirms can be compared with rows that are gone.
"""

from dataclasses import dataclass

import numpy as np

from auditor.evidence.block import WEIGHT
from auditor.evidence.survey import Survey
from auditor.evidence.tally import Tally
from auditor.evidence.verdicts import Grade, least_strength
from auditor.settings import Thresholds
from auditor.table.column import Array, Value, to_value
from auditor.table.table import RARE

_QUARTILES = np.array([0.25, 0.5, 0.75])


def penalties(limits: Thresholds) -> tuple[float, float, float]:
    """A rule's net recall is its recall less a penalty times its false positive rate.

    At 1 that is its separation. At the other two it is above zero if the rule is strong enough to be
    confirmed, and to be a giveaway.
    """
    return 1, least_strength(Grade.STRONG, limits), least_strength(Grade.GIVEAWAY, limits)


@dataclass(frozen=True)
class Ceiling:
    """The highest net recall at each penalty: of a value, threshold or interval, and of a set of values.

    ``sets`` is None for a column of which none are made.
    """

    plain: tuple[float, float, float]
    sets: tuple[float, float, float] | None = None
    landmarks: tuple[tuple[Value, float, float], ...] = ()
    """The share of members and of others above each quartile, or with each of the commonest texts. They
    tell a gate which group has moved."""


def ceilings(survey: Survey, limits: Thresholds) -> list[dict[str, Ceiling]]:
    """By group and column. Formulas have none: they differ between tables, and their names can hold cells."""
    found: list[dict[str, Ceiling]] = [{} for _ in survey.roles.groups]
    prices = np.array(penalties(limits))[:, None, None]
    for name in sorted(name for name in survey.tallies if name not in survey.roles.derived):
        tally, column = survey.tallies[name], survey.space.columns[name]
        for peers in survey.targets:
            members = np.diff(tally.running[WEIGHT, :, peers], axis=0)
            recall, false_rate = _shares(members), _shares(members.sum(axis=1, keepdims=True) - members)
            net = recall - prices * false_rate
            plain = _rounded(_best_value(net) if column.kind == "text" else _best_range(net))
            takes_sets = column.kind == "text" or column.takes_sets
            sets = _rounded(_best_set(net, recall, tally, peers)) if takes_sets else [None] * len(plain)
            marks = _landmarks(tally, peers, np.stack([recall, false_rate]), column.kind == "text")
            for at, of_group in enumerate(found[peers]):
                rates = ((value, shares[:, at].round(5).tolist()) for value, shares in marks)
                landmarks = tuple((value, inside, outside) for value, (inside, outside) in rates)
                of_group[name] = Ceiling(plain[at], sets[at], landmarks)
    return found


def _landmarks(tally: Tally, peers: slice, shares: Array, is_text: bool) -> list[tuple[Value, Array]]:
    """``shares`` go by members and others, slot and group."""
    if is_text:
        rows = tally.rows_with_each(peers)
        common = [at for at in np.argsort(-rows, kind="stable")[: len(_QUARTILES)] if rows[at] >= RARE]
        return [(to_value(tally.tracked[at]), shares[:, 2 * at + 1]) for at in common]
    if tally.tracked.dtype == object or not len(tally.tracked):
        return []
    reached = tally.running[WEIGHT, 2:-1:2, peers].sum(axis=1)
    cuts = np.unique(np.abs(reached[:, None] - _QUARTILES * reached[-1]).argmin(axis=0))
    return [(to_value(tally.tracked[at]), shares[:, 2 * at + 2 : -1].sum(axis=1)) for at in cuts]


def _shares(counts: Array) -> Array:
    totals = counts.sum(axis=0)
    return np.asarray(counts / np.where(totals > 0, totals, 1))


def _best_value(net: Array) -> Array:
    """``net`` goes by penalty, slot and group. The odd slots are the tracked values and the missing cells."""
    return np.asarray(net[:, 1::2].max(axis=1).clip(min=0))


def _best_range(net: Array) -> Array:
    running = np.pad(net[:, :-1].cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))
    rises = running - np.minimum.accumulate(running, axis=1)
    return np.asarray(np.maximum(rises.max(axis=1), net[:, -1]))


def _best_set(net: Array, recall: Array, tally: Tally, peers: slice) -> Array:
    """A value that is rare here may join a set in a larger table, so all its members count as found."""
    common = 2 * np.flatnonzero(tally.rows_with_each(peers) >= RARE) + 1
    in_rare_values = recall[:-1].sum(axis=0) - recall[common].sum(axis=0)
    return np.asarray(net[:, common].clip(min=0).sum(axis=1) + in_rare_values)


def _rounded(figures: Array) -> list[tuple[float, float, float]]:
    return [tuple(row) for row in (figures.T.round(4) + 0.0).tolist()]
