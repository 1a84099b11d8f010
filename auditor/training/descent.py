"""Full-batch Adam on the IRMv1 objective, for many models at once. ERM is IRM with no penalty.

All models of one call read the same rows, so a step is one matrix product however many there are.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from auditor.errors import InputError
from auditor.record.training import Hyperparameters
from auditor.table.column import Array, Mask
from auditor.training.network import Network

_BETAS = (0.9, 0.999)
_TICK = 50
_COOLING = 0.25
"""The last part of the steps, in which the learning rate falls to zero so that the weights settle."""


@dataclass(frozen=True, eq=False)
class Learner:
    """One model to train. ``weights`` has an entry a row; ``features`` marks those that it may read."""

    hyper: Hyperparameters
    weights: Array | None = None
    features: Mask | None = None


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0].rstrip(".")
        raise InputError(f"Cannot use --device {device!r}: {reason}. Leave it out to use the CPU.") from None


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Training takes one thread a seed, since sums that are split over threads vary with their number."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def invariance_penalty(logits: Tensor, y: Tensor, weights: Tensor, members: Tensor) -> Tensor:
    """IRMv1's penalty for each model: the squared slope of each environment's risk in a scale on the logits.

    ``logits`` and ``weights`` are models by rows, and each model's weights add up to 1. ``members`` is rows
    by environments. Environments count by their weight, so that the noise of a small one cannot take over.
    """
    slopes = (weights * (torch.sigmoid(logits) - y) * logits) @ members
    return (slopes.square() / (weights @ members).clamp_min(1e-12)).sum(dim=1)


def descend(
    x: Array,
    y: Array,
    environments: Array,
    learners: Sequence[Learner],
    *,
    hidden: int,
    seed: int,
    device: str = "cpu",
    tick: Callable[[float], None] = lambda share: None,
) -> list[Network]:
    """Train every learner from the same start. ``hidden`` is 0 for logistic regression.

    ``tick`` gets each share of the work as it begins, and may raise to stop it.
    """

    def tensor(values: object) -> Tensor:
        return torch.from_numpy(np.array(values, dtype=np.float32, order="C")).to(device)

    rows, width = x.shape
    shapes = [(hidden, width), (1, hidden)] if hidden else [(1, width)]
    start, decays = _start(shapes, seed)
    order = sorted(range(len(learners)), key=lambda at: -learners[at].hyper.steps)
    ranked = [learners[at] for at in order]
    hypers = [learner.hyper for learner in ranked]

    free = np.ones((len(ranked), len(start)))
    shares = np.ones((len(ranked), rows))
    for at, learner in enumerate(ranked):
        if learner.features is not None:
            free[at, : math.prod(shapes[0])] = np.tile(learner.features, shapes[0][0])
        if learner.weights is not None:
            shares[at] = learner.weights
    inputs, labels = tensor(x.T), tensor(y)
    members = tensor(environments[:, None] == np.unique(environments))
    weights, allowed, decay = tensor(shares / shares.sum(axis=1, keepdims=True)), tensor(free), tensor(decays)
    rate, steps, l2, late, anneal = tensor(
        [(h.learning_rate, h.steps, h.l2, h.penalty, h.anneal_steps) for h in hypers]
    ).T
    early, penalised = late.clamp_max(1), any(hyper.penalty for hyper in hypers)

    parameters = tensor(start) * allowed
    mean, square = torch.zeros_like(parameters), torch.zeros_like(parameters)
    live = len(ranked)
    for step in range(hypers[0].steps):
        if step % _TICK == 0:
            tick(min(_TICK, hypers[0].steps - step) / hypers[0].steps)
        while hypers[live - 1].steps <= step:
            live -= 1
        with torch.enable_grad():
            own = parameters[:live].detach().requires_grad_()
            logits = _forward(_layers(own, shapes), inputs)
            losses = torch.nn.functional.softplus(logits) - logits * labels
            loss = (weights[:live] * losses).sum(dim=1) + l2[:live] * (own.square() @ decay)
            if penalised:
                strength = torch.where(anneal > step, early, late)[:live]
                penalty = invariance_penalty(logits, labels, weights[:live], members)
                # Rescaling keeps the gradient at the size that Adam has got used to.
                loss = (loss + strength * penalty) / strength.clamp_min(1)
            gradient = torch.autograd.grad(loss.sum(), own)[0] * allowed[:live]
        # torch.optim.Adam has one learning rate for a whole tensor, and here each model has its own.
        mean[:live].lerp_(gradient, 1 - _BETAS[0])
        square[:live].lerp_(gradient.square(), 1 - _BETAS[1])
        spread = (square[:live] / (1 - _BETAS[1] ** (step + 1))).sqrt() + 1e-12
        pace = rate * ((1 - step / steps) / _COOLING).clamp_max(1) / (1 - _BETAS[0] ** (step + 1))
        parameters[:live] -= pace[:live, None] * mean[:live] / spread

    if not (parameters.isfinite().all() and square.isfinite().all()):
        raise InputError("Training diverged. Lower --learning-rate, --l2 or --penalty.")
    layers = _layers(parameters.cpu(), shapes)
    return [
        Network(tuple((w[at].numpy().copy(), b[at].numpy().copy()) for w, b in layers))
        for at in np.argsort(order)
    ]


def _start(shapes: list[tuple[int, int]], seed: int) -> tuple[Array, Array]:
    """Flat starting parameters, the same on every device, and which of them the L2 term covers."""
    random = np.random.default_rng(seed)
    values, decays = [], []
    for outputs, inputs in shapes:
        bound = 1 / math.sqrt(max(inputs, 1))
        values += [random.uniform(-bound, bound, outputs * inputs), np.zeros(outputs)]
        decays += [np.ones(outputs * inputs), np.zeros(outputs)]
    return np.concatenate(values), np.concatenate(decays)


def _layers(parameters: Tensor, shapes: list[tuple[int, int]]) -> list[tuple[Tensor, Tensor]]:
    parts = torch.split(
        parameters, [size for shape in shapes for size in (math.prod(shape), shape[0])], dim=1
    )
    return [
        (weights.reshape(len(parameters), *shape), bias)
        for weights, bias, shape in zip(parts[::2], parts[1::2], shapes, strict=True)
    ]


def _forward(layers: list[tuple[Tensor, Tensor]], inputs: Tensor) -> Tensor:
    """Logits, models by rows, from inputs that are features by rows."""
    weights, bias = layers[0]
    out = torch.addmm(bias.reshape(-1, 1), weights.flatten(0, 1), inputs).reshape(*bias.shape, -1)
    for weights, bias in layers[1:]:
        out = torch.baddbmm(bias[..., None], weights, out.relu())
    return out[:, 0]
