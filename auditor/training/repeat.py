"""One seed of the experiment: draw the rows, train every method, and predict every test split."""

from dataclasses import dataclass

import numpy as np

from auditor.learn.comparing import Cases, Predictions
from auditor.learn.weights import reweighing
from auditor.record.training import Method, Selection, Split
from auditor.table.column import Array, Mask
from auditor.training import environments
from auditor.training.descent import Learner
from auditor.training.metrics import Figure, figure
from auditor.training.network import Network
from auditor.training.plan import Plan
from auditor.training.trainer import Fitted, Trainer


@dataclass(frozen=True, eq=False)
class Repeat:
    networks: dict[Method, Network]
    collapsed: set[Method]
    tests: dict[Split, Cases]
    logits: dict[tuple[Method, Split], Array]
    slopes: Array
    """ERM's and IRM's, by feature."""
    upper_bound: float | None

    def predictions(self, method: Method, split: Split) -> Predictions:
        logits = self.logits[method, split]
        return Predictions(self.tests[split], logits, (logits > 0).astype(float))

    def figure(self, name: Figure, method: Method, split: Split) -> float:
        return figure(name, self.predictions(method, split))


def fits_per_repeat(plan: Plan) -> int:
    return 1 + (plan.settings.environments == "shift") + (upper_bound_sizes(plan) is not None)


def repeat(trainer: Trainer, selection: Selection, without_proxy: Mask) -> Repeat:
    plan, x, y = trainer.plan, trainer.x, trainer.plan.y
    random = plan.random(3, trainer.number)
    rows, labels, tests = plan.design.draw(random)
    shift = plan.settings.environments == "shift"

    def train(
        rows: Array, labels: Array | None, learners: dict[Method, Learner], natural: bool
    ) -> dict[Method, Fitted]:
        if not plan.proxy.columns:
            learners = {method: one for method, one in learners.items() if one.features is None}
        models = trainer.fit(rows, labels, list(learners.values()), natural=natural)
        return dict(zip(learners, models, strict=True))

    erm, dropped = Learner(selection.erm), Learner(selection.erm, features=without_proxy)
    reweighted = Learner(selection.erm, weights=reweighing(plan.z[rows], y[rows]))
    irm = Learner(selection.irm)
    learners: dict[Method, Learner] = {
        "erm": erm,
        "irm": irm,
        "erm-dropped": dropped,
        "erm-reweighted": reweighted,
    }
    fitted = train(rows, labels, learners, natural=not shift)
    if shift:
        (ordinary,) = environments.draw([environments.share_of("", plan.training, plan.z, y)], random)
        fitted |= train(ordinary, None, {"erm-natural": erm, "erm-natural-dropped": dropped}, natural=True)
    else:
        # A partition leaves the rows as they are, so its ERM is the ordinary one.
        twins: dict[Method, Method] = {"erm-natural": "erm", "erm-natural-dropped": "erm-dropped"}
        fitted |= {twin: fitted[method] for twin, method in twins.items() if method in fitted}

    upper_bound = None
    if sizes := upper_bound_sizes(plan):
        trained, held = (
            np.concatenate([random.choice(pool, size // 2, replace=False) for pool in pools])
            for pools, size in zip(_without_proxy(plan), sizes, strict=True)
        )
        (model,) = trainer.fit(trained, None, [erm], natural=False)
        upper_bound = float(np.mean((model.network.logits(x[held]) > 0) == y[held]))

    networks = {method: one.network for method, one in fitted.items()}
    logits = {method: network.logits(x) for method, network in networks.items()}
    return Repeat(
        networks,
        {method for method, one in fitted.items() if one.collapsed},
        {split: plan.cases(part) for split, part in tests.items()},
        {(method, split): logits[method][part] for split, part in tests.items() for method in networks},
        np.stack([networks["erm"].slopes(x[rows]), networks["irm"].slopes(x[rows])]),
        upper_bound,
    )


def upper_bound_sizes(plan: Plan) -> tuple[int, int] | None:
    """The label-balanced training and test rows without the proxy, if there are enough."""
    trained, held = (2 * min(map(len, pools)) for pools in _without_proxy(plan))
    return (trained, held) if min(trained, held) >= environments.SMALLEST else None


def _without_proxy(plan: Plan) -> list[list[Array]]:
    return [
        environments.by_cell(rows, plan.fires, plan.y)[:2] for rows in (plan.training, plan.design.natural)
    ]
