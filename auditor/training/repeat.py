"""One seed of the experiment: draw the rows, train every method, and predict every test split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from auditor.record.training import Method, Selection, Split
from auditor.table.column import Array, Mask
from auditor.training import environments
from auditor.training.descent import Learner, descend
from auditor.training.metrics import Figure, Tested, figure, has_collapsed
from auditor.training.network import HIDDEN_UNITS, Network
from auditor.training.plan import Plan

_BATCH_CELLS = 2**24
"""Activations of the models that are trained together. It bounds the memory of a search."""


@dataclass(frozen=True, eq=False)
class Repeat:
    networks: dict[Method, Network]
    collapsed: set[Method]
    tests: dict[Split, Tested]
    predictions: dict[tuple[Method, Split], Mask]
    slopes: Array
    """ERM's and IRM's, by feature."""
    upper_bound: float | None

    def counts(self, split: Split, *methods: Method) -> Array:
        return self.tests[split].counts(*(self.predictions[method, split] for method in methods))

    def figure(self, name: Figure, method: Method, split: Split) -> float:
        return float(figure(name, self.counts(split, method)))


@dataclass(frozen=True, eq=False)
class Trainer:
    """Trains models on rows of ``x`` for one seed. ``tick`` gets shares of a ``fit``, which add up to 1."""

    plan: Plan
    x: Array
    number: int
    tick: Callable[[float], None]

    def fit(self, rows: Array, environments: Array | None, learners: Sequence[Learner]) -> list[Network]:
        settings = self.plan.settings
        hidden = HIDDEN_UNITS[settings.model]
        size = max(1, _BATCH_CELLS // (len(rows) * max(hidden, 1)))
        batches = [learners[start : start + size] for start in range(0, len(learners), size)]
        return [
            network
            for batch in batches
            for network in descend(
                self.x[rows],
                self.plan.y[rows],
                np.zeros(len(rows)) if environments is None else environments,
                batch,
                hidden=hidden,
                seed=int(self.plan.random(2, self.number).integers(2**32)),
                device=settings.device,
                tick=lambda share: self.tick(share / len(batches)),
            )
        ]


def fits_per_repeat(plan: Plan) -> int:
    return 1 + (plan.settings.environments == "shift") + (upper_bound_sizes(plan) is not None)


def repeat(trainer: Trainer, selection: Selection, without_proxy: Mask) -> Repeat:
    plan, x, y = trainer.plan, trainer.x, trainer.plan.y
    random = plan.random(3, trainer.number)
    rows, labels, tests = plan.design.draw(random)
    networks: dict[Method, Network] = {}
    collapsed: set[Method] = set()

    def train(rows: Array, labels: Array | None, learners: dict[Method, Learner]) -> None:
        if not plan.proxy.columns:
            learners = {method: one for method, one in learners.items() if one.features is None}
        for method, network in zip(learners, trainer.fit(rows, labels, list(learners.values())), strict=True):
            networks[method] = network
            if has_collapsed(network.logits(x[rows]), y[rows], learners[method].weights):
                collapsed.add(method)

    erm, dropped = Learner(selection.erm), Learner(selection.erm, features=without_proxy)
    reweighted = Learner(selection.erm, weights=environments.independence_weights(plan.z[rows], y[rows]))
    irm = Learner(selection.irm)
    train(rows, labels, {"erm": erm, "irm": irm, "erm-dropped": dropped, "erm-reweighted": reweighted})
    if plan.settings.environments == "shift":
        (ordinary,) = environments.draw([environments.share_of("", plan.training, plan.z, y)], random)
        train(ordinary, None, {"erm-natural": erm, "erm-natural-dropped": dropped})
    else:
        # A partition leaves the rows as they are, so its ERM is the ordinary one.
        twins: dict[Method, Method] = {"erm-natural": "erm", "erm-natural-dropped": "erm-dropped"}
        networks |= {twin: networks[method] for twin, method in twins.items() if method in networks}
        collapsed |= {twin for twin, method in twins.items() if method in collapsed}

    upper_bound = None
    if sizes := upper_bound_sizes(plan):
        own, held = (
            np.concatenate([random.choice(pool, size // 2, replace=False) for pool in pools])
            for pools, size in zip(_without_proxy(plan), sizes, strict=True)
        )
        (network,) = trainer.fit(own, None, [erm])
        upper_bound = float(np.mean((network.logits(x[held]) > 0) == y[held]))

    decisions = {method: network.logits(x) > 0 for method, network in networks.items()}
    return Repeat(
        networks,
        collapsed,
        {split: plan.tested(part) for split, part in tests.items()},
        {(method, split): decisions[method][part] for split, part in tests.items() for method in networks},
        np.stack([networks["erm"].slopes(x[rows]), networks["irm"].slopes(x[rows])]),
        upper_bound,
    )


def upper_bound_sizes(plan: Plan) -> tuple[int, int] | None:
    """The label-balanced training and test rows without the proxy, if there are enough."""
    own, held = (2 * min(map(len, pools)) for pools in _without_proxy(plan))
    return (own, held) if min(own, held) >= environments.SMALLEST else None


def _without_proxy(plan: Plan) -> list[list[Array]]:
    return [
        environments.by_cell(rows, plan.fires, plan.y)[:2] for rows in (plan.training, plan.design.natural)
    ]
