"""Training the models of one seed, with what a rare label or a wide embedding needs around the descent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from auditor.learn.weights import balanced
from auditor.stats import approval_cutoff
from auditor.table.column import Array
from auditor.training.descent import Learner, descend
from auditor.training.network import HIDDEN_UNITS, Network, has_collapsed
from auditor.training.plan import Plan
from auditor.training.reduction import Reduction

_BATCH_CELLS = 2**24
"""Activations of the models that are trained together. It bounds the memory of a search."""


@dataclass(frozen=True, eq=False)
class Fitted:
    network: Network
    collapsed: bool


@dataclass(frozen=True, eq=False)
class Trainer:
    """Trains models on rows of ``x`` for one seed. ``tick`` gets shares of a ``fit``, which add up to 1."""

    plan: Plan
    x: Array
    reduction: Reduction | None
    number: int
    tick: Callable[[float], None]

    def fit(
        self, rows: Array, environments: Array | None, learners: Sequence[Learner], *, natural: bool
    ) -> list[Fitted]:
        """``natural`` rows have the label as often as the table has. Others are half positive.

        A plain fit to a rare label gives all rows one answer. Its classes are therefore weighted equally,
        and the cutoff is set to give each answer as often as it is true.
        """
        x, y = self.x[rows], self.plan.y[rows]
        rare = natural and self.plan.rare_label
        if rare:
            learners = [replace(one, weights=balanced(y, one.weights)) for one in learners]
        environments = np.zeros(len(rows)) if environments is None else environments
        fitted = []
        for learner, network in zip(learners, self._networks(x, y, environments, learners), strict=True):
            logits = network.logits(x)
            # Judged before the cut-off moves, which would make even noise give both answers.
            collapsed = has_collapsed(logits, y, learner.weights)
            final = network.cut_at(threshold(logits, float(y.mean()))) if rare else network
            fitted.append(Fitted(final, collapsed))
        return fitted

    def _networks(
        self, x: Array, y: Array, environments: Array, learners: Sequence[Learner]
    ) -> list[Network]:
        """Networks that read all features, though they may have learnt from fewer."""
        basis = None if self.reduction is None else self.reduction.basis(len(x))
        if basis is None:
            return self._descend(x, y, environments, learners)
        # The embedding comes last and is read whole or not at all, so a mask needs only to be cut short.
        learners = [
            one if one.features is None else replace(one, features=one.features[: len(basis)])
            for one in learners
        ]
        return [network.after(basis) for network in self._descend(x @ basis.T, y, environments, learners)]

    def _descend(self, x: Array, y: Array, environments: Array, learners: Sequence[Learner]) -> list[Network]:
        settings = self.plan.settings
        hidden = HIDDEN_UNITS[settings.model]
        size = max(1, _BATCH_CELLS // (len(x) * max(hidden, 1)))
        batches = [learners[start : start + size] for start in range(0, len(learners), size)]
        return [
            network
            for batch in batches
            for network in descend(
                x,
                y,
                environments,
                batch,
                hidden=hidden,
                seed=int(self.plan.random(2, self.number).integers(2**32)),
                device=settings.device,
                tick=lambda share: self.tick(share / len(batches)),
            )
        ]


def threshold(logits: Array, rate: float) -> float:
    """Midway between the approval cutoff and the next logit, so that rounding moves no row across it."""
    cutoff = approval_cutoff(logits, None, rate)
    if cutoff == logits.min():
        return float(cutoff - np.log(rate / (1 - rate)))  # A model that knows nothing gives the base rate.
    return float(cutoff + logits[logits < cutoff].max()) / 2
