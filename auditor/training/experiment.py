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
    METHOD_NAMES,
    Collapse,
    Environment,
    Method,
    Result,
    Selection,
    Training,
    UpperBound,
    Weight,
)
from auditor.runtime import Run
from auditor.table.column import Array, to_value
from auditor.training import conclusions, selection
from auditor.training.descent import torch_threads
from auditor.training.environments import by_cell, cells_of
from auditor.training.metrics import spread
from auditor.training.plan import Plan
from auditor.training.predictor import Predictor, Recipe, cell_options
from auditor.training.reduction import Reduction
from auditor.training.repeat import Repeat, fits_per_repeat, repeat, upper_bound_sizes
from auditor.training.text import Embedder, embed
from auditor.training.trainer import Trainer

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
            encoder, x = encode(plan, embedder)
        reduction = _reduction(plan, encoder, x)
        chosen = _select(plan, x, reduction, run)
        kept = encoder.outside(plan.proxy.columns)
        for done in _each_seed(
            plan, x, reduction, run, "Training", fits_per_repeat(plan), lambda t: repeat(t, chosen, kept)
        ):
            repeats.append(done)  # one by one, so that those before the deadline are kept
    if not repeats:
        return Experiment(None, {}, ("The time ran out before any model was trained. Raise --timeout.",))
    problems = []
    if len(repeats) < plan.settings.seeds:
        problems.append(
            f"The time ran out after {len(repeats)} of {plan.settings.seeds} seeds. Raise --timeout."
        )
    models = {
        method: _predictor(plan, method, encoder, chosen, repeats[0], embedder)
        for method in METHOD_NAMES
        if method in repeats[0].networks
    }
    return Experiment(_record(plan, encoder, embedder, reduction, chosen, repeats), models, tuple(problems))


def encode(plan: Plan, embedder: Embedder | None) -> tuple[Encoder, Array]:
    """The features of every row, by an encoder that has seen the training rows alone."""
    vectors = None if plan.text is None or embedder is None else embed(plan.table, plan.text, embedder)
    known = None if vectors is None else vectors[plan.training]
    encoder = Encoder.fit(plan.table.take(plan.training), plan.columns, plan.text, known)
    return encoder, encoder.transform(plan.table, vectors)


def _reduction(plan: Plan, encoder: Encoder, x: Array) -> Reduction | None:
    if encoder.text is None:
        return None
    dimensions = sum(column == encoder.text for _, column in encoder.features)
    return Reduction.fit(x[plan.training], dimensions, plan.settings.text_dimensions)


def _each_seed(
    plan: Plan,
    x: Array,
    reduction: Reduction | None,
    run: Run,
    step: str,
    fits: int,
    work: Callable[[Trainer], T],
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
            yield from pool.map(
                work, [Trainer(plan, x, reduction, number, tick) for number in range(plan.settings.seeds)]
            )
        finally:
            stopped = True  # or Ctrl-C would have to wait for the seeds that are under way
    run.report(step, total, total)


def _select(plan: Plan, x: Array, reduction: Reduction | None, run: Run) -> Selection:
    if not plan.settings.search:
        return selection.fixed(plan.settings)
    tried = selection.candidates(plan)
    trials = _each_seed(
        plan, x, reduction, run, "Searching hyperparameters", 1, lambda t: selection.trial(t, tried)
    )
    return selection.select(plan.settings, tried, list(trials))


def _predictor(
    plan: Plan, method: Method, encoder: Encoder, chosen: Selection, first: Repeat, embedder: Embedder | None
) -> Predictor:
    network, positive = first.networks[method], plan.outcome.positive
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
        collapsed=method in first.collapsed,
        encoder=encoder,
        reading=cell_options(plan.audit, plan.info, encoder.columns),
        embedding=None if embedder is None else embedder.source,
        pooling=plan.settings.pooling,
    )
    return Predictor(recipe, network)


def _record(
    plan: Plan,
    encoder: Encoder,
    embedder: Embedder | None,
    reduction: Reduction | None,
    chosen: Selection,
    repeats: Sequence[Repeat],
) -> Training:
    methods = [method for method in METHOD_NAMES if method in repeats[0].networks]
    results = tuple(
        Result(
            method=method,
            split=split,
            accuracy=spread([one.figure("accuracy", method, split) for one in repeats]),
            auc=spread([one.figure("auc", method, split) for one in repeats]),
            dp_gap=spread([one.figure("dp_gap", method, split) for one in repeats]),
            eo_gap=spread([one.figure("eo_gap", method, split) for one in repeats]),
        )
        for split in repeats[0].tests
        for method in methods
    )
    collapsed = tuple(
        Collapse(method=method, seeds=seeds)
        for method in methods
        if (seeds := tuple(at for at, one in enumerate(repeats) if method in one.collapsed))
    )
    design = plan.design
    cells = cells_of([len(pool) for pool in by_cell(design.natural, plan.z, plan.y)])
    natural = Environment(name="natural test", use="natural", switch=None, cells=cells)
    return Training(
        design=plan.settings.environments,
        model=plan.settings.model,
        label=plan.outcome.column,
        positive=plan.outcome.positive,
        proxy=plan.proxy,
        leaning=conclusions.leaning(plan, repeats),
        winner=conclusions.winner(plan, repeats),
        caveats=conclusions.caveats(plan, repeats, reduction, collapsed),
        notes=(*plan.notes, *conclusions.notes(plan, repeats, reduction, results)),
        results=results,
        seeds=len(repeats),
        training_rows=len(plan.training),
        test_rows=len(design.natural),
        environments=(*(quota.environment for quota in (*design.training, *design.tests)), natural),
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
    sizes = upper_bound_sizes(plan)
    if sizes is None:
        return None
    accuracy = spread([one.upper_bound for one in repeats if one.upper_bound is not None])
    where = "where the rule does not fire" if plan.proxy.rules else "outside the group"
    return UpperBound(
        accuracy=accuracy,
        training_rows=sizes[0],
        test_rows=sizes[1],
        sentence=f"ERM trained and tested on label-balanced rows {where} is {accuracy.mean:.1%} accurate: "
        "a rough upper bound for a model that ignores Z.",
    )
