"""How much evidence stands behind a rule's counts, so that they can be set against those of other rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from auditor.evidence.counts import Counts, ratio
from auditor.evidence.rivals import RAISE, Rival
from auditor.stats import effective_size
from auditor.table.column import Array


@dataclass(frozen=True)
class Sampling:
    """``members`` and ``others`` are the effective rows behind recall and the false positive rate.

    ``correction`` is what the p-value was multiplied by. ``z`` is the result of the closest of the rule's
    tests, against chance and against each simpler rule, in standard errors.
    """

    members: float
    others: float
    correction: float
    z: float

    @classmethod
    def of(cls, counts: Counts, tested: Counts, rivals: Sequence[Rival], factor: float) -> "Sampling":
        cells = tested.cells
        z = min([_z(cells, 1), *(_z(rival.table(cells[:, :, None])[:, :, 0], RAISE) for rival in rivals)])
        (_, members), (_, others) = _sides(counts.cells)
        return cls(round(members, 1), round(others, 1), float(f"{factor:.4g}"), round(z, 2))


def _z(cells: Array, times: float) -> float:
    """For the claim that members match more than ``times`` as often as others.

    On the arcsine scale a share's error depends on its rows alone, so this grows with their square root.
    """
    (recall, members), (false_rate, others) = _sides(cells)
    gap = 2 * (math.asin(math.sqrt(recall)) - math.asin(math.sqrt(min(1.0, times * false_rate))))
    return gap * math.sqrt(ratio(members * others, members + others))


def _sides(cells: Array) -> list[tuple[float, float]]:
    """For members and then others, the share that matches and the effective rows behind it."""
    return [share_and_size(cells[:, side]) for side in ([0, 2], [1, 3])]


def share_and_size(counts: Array) -> tuple[float, float]:
    """From counts by measure of some rows and of the rest: their share, and the effective rows behind it."""
    some, rest = counts[0].tolist()
    share, size = ratio(some, some + rest), some + rest
    if len(counts) > 1:
        squares = counts[1].tolist()
        # Kish's size flatters a share in which the heavy rows gather, so the share's own variance counts.
        spread = squares[0] * (1 - share) ** 2 + squares[1] * share**2
        size = effective_size(size, sum(squares))
        size = min(size, some * rest / spread) if spread and some * rest else size
    return share, size
