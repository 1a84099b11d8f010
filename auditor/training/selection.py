"""Choosing hyperparameters: fixed ones, or the best of a random search in the paper's ranges."""

from collections.abc import Sequence

import numpy as np

from auditor.learn.splits import hold_back
from auditor.record.training import Hyperparameters, Method, Selection
from auditor.settings.training import TrainSettings
from auditor.table.column import Array
from auditor.training.descent import Learner, hyperparameters
from auditor.training.environments import TRAINING_PART
from auditor.training.network import Network, cross_entropy
from auditor.training.plan import Plan
from auditor.training.trainer import Trainer
from auditor.wording import counted

OVERFIT = 0.05
"""The most by which a candidate's losses on its training and validation rows may differ."""
_METHODS: tuple[Method, Method] = ("erm", "irm")


def fixed(settings: TrainSettings) -> Selection:
    """ERM and IRM differ in the penalty alone, so that nothing else can explain a gap between them."""
    irm = hyperparameters(settings)
    return Selection(
        strategy="fixed",
        candidates=0,
        overfit={},
        erm=_without_penalty(irm),
        irm=irm,
        sentence="The hyperparameters were fixed beforehand, not searched for.",
    )


def candidates(plan: Plan) -> list[Hyperparameters]:
    """ERM's, then IRM's, which differ from them in the penalty alone."""
    random, most = plan.random(0), plan.settings.search_steps

    def between(low: float, high: float) -> float:
        return float(f"{np.exp(random.uniform(np.log(low), np.log(high))):.3g}")

    drawn = []
    for _ in range(plan.settings.search):
        steps = int(between(most // 10, most))
        drawn.append(
            Hyperparameters(
                learning_rate=between(1e-4, 1e-2),
                steps=steps,
                l2=between(1e-5, 0.1),
                penalty=between(100, 1e6),
                anneal_steps=min(int(random.integers(50, 251)), steps // 2),
            )
        )
    return [*map(_without_penalty, drawn), *drawn]


def trial(trainer: Trainer, tried: Sequence[Hyperparameters]) -> Array:
    """Each candidate's accuracy, and its validation loss minus its training loss, on one draw of rows."""
    plan, x = trainer.plan, trainer.x
    random = plan.random(1, trainer.number)
    rows, environments, tests = plan.design.draw(random)
    if plan.settings.selection == "oracle":
        validation = tests.get("in-distribution", tests["natural"])
        judged = [validation, *([tests["shifted"]] if "shifted" in tests else [])]
    else:
        held = hold_back(plan.people[rows], float(1 - TRAINING_PART), random)
        rows, environments, validation = rows[~held], environments[~held], rows[held]
        judged = [validation]

    def loss(network: Network, part: Array) -> float:
        return cross_entropy(network.logits(x[part]), plan.y[part])

    natural = plan.settings.environments == "partition"
    fitted = trainer.fit(rows, environments, [Learner(hyper) for hyper in tried], natural=natural)
    networks = [one.network for one in fitted]
    return np.array(
        [
            (
                np.mean([np.mean((network.logits(x[part]) > 0) == plan.y[part]) for part in judged]),
                loss(network, validation) - loss(network, rows),
            )
            for network in networks
        ]
    )


def select(settings: TrainSettings, tried: Sequence[Hyperparameters], trials: Sequence[Array]) -> Selection:
    """The most accurate candidate of each method that does not overfit, by the mean over the trials."""
    by_method = np.mean(trials, axis=0).reshape(2, -1, 2)
    chosen, overfit, remarks = [], {}, ""
    for at, (method, scores) in enumerate(zip(_METHODS, by_method, strict=True)):
        accuracy, gap = scores[:, 0], np.abs(scores[:, 1])
        sound = gap <= OVERFIT
        best = np.where(sound, accuracy, -1).argmax() if sound.any() else gap.argmin()
        chosen.append(tried[at * len(scores) + int(best)])
        overfit[method] = int((~sound).sum())
        if not sound.any():
            remarks += f" Every {method.upper()} candidate overfit, so the one that did so least was taken."
    where = (
        "by oracle selection, which looks at accuracy on the test rows"
        if settings.selection == "oracle"
        else "by accuracy on validation rows of the training environments"
    )
    return Selection(
        strategy=settings.selection,
        candidates=settings.search,
        overfit=overfit,
        erm=chosen[0],
        irm=chosen[1],
        sentence=f"Hyperparameters were chosen among {counted(settings.search, 'random setting')} {where}. "
        f"Set aside for overfitting: {overfit['erm']} of ERM and {overfit['irm']} of IRM.{remarks}",
    )


def _without_penalty(hyper: Hyperparameters) -> Hyperparameters:
    return hyper.model_copy(update={"penalty": 0.0, "anneal_steps": 0})
