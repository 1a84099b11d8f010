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
from torch.nn.functional import binary_cross_entropy_with_logits

from auditor.errors import InputError
from auditor.record.training import Hyperparameters
from auditor.settings.training import ModelSettings
from auditor.table.column import Array, Mask
from auditor.training.network import Network
from auditor.training.optimiser import Optimiser

_TICK = 50


@dataclass(frozen=True, eq=False)
class Learner:
    """One model to train. ``weights`` has an entry a row; ``features`` marks those that it may read."""

    hyper: Hyperparameters
    weights: Array | None = None
    features: Mask | None = None


def hyperparameters(settings: ModelSettings) -> Hyperparameters:
    return Hyperparameters(
        learning_rate=settings.learning_rate,
        steps=settings.steps,
        l2=settings.l2,
        penalty=settings.penalty,
        anneal_steps=settings.anneal_steps,
    )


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


class Objective:
    """Each learner's loss on the same rows. ``decays`` marks the parameters that the L2 term covers."""

    def __init__(
        self, y: Array, environments: Array, learners: Sequence[Learner], decays: Array, device: str
    ) -> None:
        weights = np.array([np.ones(len(y)) if one.weights is None else one.weights for one in learners])
        self.weights = _tensor(weights / weights.sum(axis=1, keepdims=True), device)
        self.y = _tensor(y, device)
        self.members = _tensor(environments[:, None] == np.unique(environments), device)
        self.decays = _tensor(decays, device)
        self.l2 = _tensor([one.hyper.l2 for one in learners], device)
        self.penalty = _tensor([one.hyper.penalty for one in learners], device)
        self.anneal_steps = _tensor([one.hyper.anneal_steps for one in learners], device)

    def erm(self, logits: Tensor, parameters: Tensor) -> Tensor:
        """Cross-entropy and the L2 term. The arguments have a row for each of the first so many learners."""
        count = len(logits)
        losses = binary_cross_entropy_with_logits(logits, self.y.expand_as(logits), reduction="none")
        risk = (self.weights[:count] * losses).sum(dim=1)
        return risk + self.l2[:count] * (parameters.square() @ self.decays)

    def irm(self, logits: Tensor, parameters: Tensor, step: int) -> Tensor:
        """ERM's loss and the penalty, whose weight is at most 1 until the annealing ends."""
        count = len(logits)
        strength = torch.where(step < self.anneal_steps, self.penalty.clamp_max(1), self.penalty)[:count]
        penalty = invariance_penalty(logits, self.y, self.weights[:count], self.members)
        # Rescaling keeps the gradient at the size that Adam has got used to.
        return (self.erm(logits, parameters) + strength * penalty) / strength.clamp_min(1)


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
    # Longest first, so that those that are still training are always the first so many.
    order = sorted(range(len(learners)), key=lambda at: -learners[at].hyper.steps)
    learners = [learners[at] for at in order]
    steps = learners[0].hyper.steps
    penalised = any(learner.hyper.penalty for learner in learners)

    shapes = [(hidden, x.shape[1]), (1, hidden)] if hidden else [(1, x.shape[1])]
    start, decays = _start(shapes, seed)
    inputs = _tensor(x.T, device)
    objective = Objective(y, environments, learners, decays, device)
    usable = _tensor([_usable(learner, shapes[0], len(start)) for learner in learners], device)
    parameters = _tensor(start, device) * usable
    optimiser = Optimiser(parameters, [learner.hyper for learner in learners])

    with torch.enable_grad():
        for step in range(steps):
            if step % _TICK == 0:
                tick(min(_TICK, steps - step) / steps)
            count = sum(step < learner.hyper.steps for learner in learners)
            training = parameters[:count].detach().requires_grad_()
            logits = _forward(_layers(training, shapes), inputs)
            losses = objective.irm(logits, training, step) if penalised else objective.erm(logits, training)
            (gradients,) = torch.autograd.grad(losses.sum(), training)
            optimiser.step(gradients * usable[:count])

    if optimiser.diverged:
        raise InputError("Training diverged. Lower --learning-rate, --l2 or --penalty.")
    layers = _layers(parameters.cpu(), shapes)
    return [
        Network(tuple((w[at].numpy().copy(), b[at].numpy().copy()) for w, b in layers))
        for at in np.argsort(order)
    ]


def _tensor(values: object, device: str) -> Tensor:
    return torch.from_numpy(np.array(values, dtype=np.float32, order="C")).to(device)


def _usable(learner: Learner, first_layer: tuple[int, int], size: int) -> Mask:
    """All parameters but the weights on features that the learner may not read."""
    usable = np.ones(size, dtype=bool)
    if learner.features is not None:
        usable[: math.prod(first_layer)] = np.tile(learner.features, first_layer[0])
    return usable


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
