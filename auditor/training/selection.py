"""Choosing hyperparameters: fixed ones, or the best of a random search in the paper's ranges."""

from collections.abc import Sequence

import numpy as np

from auditor.learn.splits import hold_back
from auditor.record.training import Hyperparameters, Method, Tuning
from auditor.settings.training import TrainSettings
from auditor.table.column import Array
from auditor.training.descent import Learner
from auditor.training.environments import TRAINING_PART
from auditor.training.network import cross_entropy
from auditor.training.plan import Plan
from auditor.training.trainer import Trainer
from auditor.wording import counted

OVERFIT = 0.05
"""The most by which a candidate's losses on its training and validation rows may differ."""
_METHODS: tuple[Method, Method] = ("erm", "irm")


def fixed(settings: TrainSettings) -> Tuning:
    """ERM and IRM differ in the penalty alone, so that nothing else can explain a gap between them."""
    irm = Hyperparameters.model_validate(settings, from_attributes=True)
    return Tuning(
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
    plan, x, y = trainer.plan, trainer.features.x, trainer.plan.y
    random = plan.random(1, trainer.number)
    draw, oracle = plan.draw(random), plan.settings.selection == "oracle"
    held = hold_back(plan.people[draw.rows], 0 if oracle else 1 - TRAINING_PART, random)
    rows, environments = draw.rows[~held], draw.weights[~held]
    # An oracle validates on the first test, which is like the training rows, and on the shifted one.
    validation = plan.test if oracle else draw.rows[held]
    tests = [plan.cases(split).weights for split in plan.test_environments]
    if not oracle:
        judged = [np.ones(len(validation))]
    else:
        judged = tests[:2] if plan.settings.environments == "shift" else tests[::-1]

    # The default ERM goes first, to set how often the candidates answer positive.
    hypers = [fixed(TrainSettings()).erm, *tried]
    learners = [Learner(h, environments.sum(axis=1) if h.penalty else np.ones(len(rows))) for h in hypers]
    scores = []
    for model in trainer.fit(rows, learners, environments, plan.settings.environments == "partition")[1:]:
        seen, unseen = (model.network.logits(x[part]) for part in (rows, validation))
        accuracy = np.mean([np.average((unseen > 0) == y[validation], weights=one) for one in judged])
        scores.append(
            (accuracy, cross_entropy(unseen, y[validation], judged[0]) - cross_entropy(seen, y[rows]))
        )
    return np.array(scores)


def select(settings: TrainSettings, tried: Sequence[Hyperparameters], trials: Sequence[Array]) -> Tuning:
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
    return Tuning(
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
