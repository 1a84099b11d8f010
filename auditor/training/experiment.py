"""From a plan to the record of what happened, and the trained models."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch

from auditor.errors import OutOfTimeError
from auditor.learn.encoding import Encoder
from auditor.record.training import (
    Collapse,
    Method,
    Result,
    Training,
    Tuning,
    UpperBound,
    Weight,
)
from auditor.runtime import Run
from auditor.table.column import to_value
from auditor.training import conclusions, selection
from auditor.training.descent import torch_threads
from auditor.training.metrics import FIGURE_NAMES, Fitted, Repeat, SeedFigures, spread
from auditor.training.plan import Plan
from auditor.training.predictor import Predictor, Recipe, cell_options
from auditor.training.text import Embedder
from auditor.training.trainer import Features, Trainer
from auditor.wording import counted

T = TypeVar("T")
_WEIGHTS_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Experiment:
    """``models`` are those of the first seed. ``record`` is None if the time ran out before it ended."""

    record: Training | None
    models: dict[Method, Predictor]
    problems: tuple[str, ...] = ()


def run_experiment(plan: Plan, embedder: Embedder | None, run: Run) -> Experiment:
    repeats: list[Repeat] = []
    with suppress(OutOfTimeError):
        with torch_threads(run.jobs):
            features = Features.of(plan, embedder)
        chosen = _select(plan, features, run)
        fits = 3 if plan.settings.environments == "shift" else 2
        for done in _each_seed(plan, features, run, "Training", fits, lambda one: one.repeat(chosen)):
            repeats.append(done)  # one by one, so that those before the deadline are kept
    if not repeats:
        return Experiment(None, {}, ("The time ran out before any model was trained. Raise --timeout.",))
    problems = []
    if len(repeats) < plan.settings.seeds:
        problems.append(
            f"The time ran out after {len(repeats)} of {plan.settings.seeds} seeds. Raise --timeout."
        )
    figures = SeedFigures(repeats, features.x, {split: plan.cases(split) for split in plan.test_environments})
    models = {
        method: _predictor(plan, method, repeats[0].models[method], features.encoder, chosen, embedder)
        for method in figures.methods
    }
    return Experiment(_record(plan, features, embedder, chosen, figures), models, tuple(problems))


def _each_seed(
    plan: Plan, features: Features, run: Run, step: str, fits: int, work: Callable[[Trainer], T]
) -> Iterator[T]:
    done, total, lock = 0.0, fits * plan.settings.seeds, threading.Lock()
    stopped = False

    def tick(share: float) -> None:
        nonlocal done
        if run.expired or stopped:
            raise OutOfTimeError
        with lock:
            done += share
            run.report(step, min(done, total), total)

    # A new thread does not inherit the limit in its first matrix products.
    with (
        torch_threads(1),
        ThreadPoolExecutor(run.jobs, initializer=torch.set_num_threads, initargs=(1,)) as pool,
    ):
        try:
            yield from pool.map(work, [Trainer(plan, features, n, tick) for n in range(plan.settings.seeds)])
        finally:
            stopped = True  # or Ctrl-C would have to wait for the seeds that are under way
    run.report(step, total, total)


def _select(plan: Plan, features: Features, run: Run) -> Tuning:
    if not plan.settings.search:
        return selection.fixed(plan.settings)
    tried = selection.candidates(plan)
    trials = _each_seed(
        plan, features, run, "Searching hyperparameters", 1, lambda t: selection.trial(t, tried)
    )
    return selection.select(plan.settings, tried, list(trials))


def _predictor(
    plan: Plan, method: Method, model: Fitted, encoder: Encoder, chosen: Tuning, embedder: Embedder | None
) -> Predictor:
    network, positive = model.network, plan.outcome.positive
    if method.endswith("dropped"):
        network = network.reading(encoder.outside(plan.proxy.columns))
        encoder = encoder.without(plan.proxy.columns)
    label = plan.table[plan.outcome.column]
    values: list[Any] = [to_value(value) for value in label.values[label.counts[:-1] > 0]]
    if values[0] == positive and len(values) == 2:
        network = network.negated()  # scikit-learn's classes are sorted, and scores speak for the second
    hyper = (
        chosen.irm.model_dump()
        if method == "irm"
        else chosen.erm.model_dump(exclude={"penalty", "anneal_steps"})
    )
    recipe = Recipe(
        estimator="irm" if method == "irm" else "erm",
        parameters={"model": plan.settings.model, **hyper},
        classes=(False, True) if len(values) > 2 or values == ["False", "True"] else tuple(values),
        collapsed=model.collapsed,
        encoder=encoder,
        reading=cell_options(plan.audit, plan.info, encoder.columns),
        embedding=None if embedder is None else embedder.source,
        pooling=plan.settings.pooling,
    )
    return Predictor(recipe, network)


def _record(
    plan: Plan, features: Features, embedder: Embedder | None, chosen: Tuning, figures: SeedFigures
) -> Training:
    results = tuple(
        Result(
            method=method,
            split=split,
            **{name: spread(figures.by_seed(name, method, split)) for name in FIGURE_NAMES},
        )
        for split in figures.tests
        for method in figures.methods
    )
    collapsed = tuple(
        Collapse(method=method, seeds=seeds)
        for method in figures.methods
        if (seeds := figures.collapsed(method))
    )
    encoder, repeats, draw = features.encoder, figures.repeats, plan.draw(plan.random(3, 0))
    rows, learnt = len(draw.rows), len(features.basis(len(draw.rows), plan.switches))
    notes = [*plan.notes, *conclusions.notes(plan, results)]
    if lost := len(encoder.features) - learnt:
        dimensions = features.components.shape[1]
        notes.append(
            f"In the environments, the models learn from {counted(dimensions - lost, 'principal component')} "
            f"of the embedding's {dimensions:,} dimensions, found on the training rows."
        )
    return Training(
        design=plan.settings.environments,
        model=plan.settings.model,
        label=plan.outcome.column,
        positive=plan.outcome.positive,
        proxy=plan.proxy,
        leaning=conclusions.leaning(plan, figures),
        irm=conclusions.irm(figures),
        winner=conclusions.winner(plan, figures),
        caveats=conclusions.caveats(plan, rows, learnt, collapsed, len(repeats)),
        notes=tuple(notes),
        results=results,
        seeds=len(repeats),
        training_rows=len(plan.training),
        test_rows=len(plan.test),
        environments=(*draw.environments, *plan.test_environments.values()),
        columns=encoder.columns,
        explicit=plan.settings.explicit,
        embedding=None if embedder is None else embedder.name,
        selection=chosen,
        collapsed=collapsed,
        weights=_largest_weights(plan, encoder, repeats),
        upper_bound=_upper_bound(plan, repeats),
    )


def _largest_weights(plan: Plan, encoder: Encoder, repeats: Sequence[Repeat]) -> tuple[Weight, ...]:
    slopes = np.mean([one.slopes for one in repeats], axis=0).round(4) + 0.0  # the sum turns -0.0 into 0.0
    erm, irm = slopes
    shown = np.unique(np.argsort(-np.abs(slopes), axis=1, kind="stable")[:, :_WEIGHTS_SHOWN])
    features = encoder.features
    weights = []
    for at in sorted(shown, key=lambda at: -abs(erm[at])):
        name, column = features[at]
        weights.append(
            Weight(feature=name, column=column, proxy=column in plan.proxy.columns, erm=erm[at], irm=irm[at])
        )
    return tuple(weights)


def _upper_bound(plan: Plan, repeats: Sequence[Repeat]) -> UpperBound | None:
    bounds = [one.upper_bound for one in repeats if one.upper_bound]
    if not bounds:
        return None
    accuracy = spread([bound[0] for bound in bounds])
    where = "where the rule does not fire" if plan.proxy.rules else "outside the group"
    return UpperBound(
        accuracy=accuracy,
        training_rows=bounds[0][1],
        test_rows=bounds[0][2],
        sentence=f"ERM trained and tested on label-balanced rows {where} is {accuracy.mean:.1%} accurate: "
        "a rough upper bound for a model that ignores Z.",
    )
