"""Full-batch Adam on the IRMv1 objective. ERM is IRM with no penalty.

All models of one call are rows of one tensor, so a step is one matrix product however many there are.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize
from torch.optim.adam import adam

from auditor.errors import InputError
from auditor.record.training import Hyperparameters
from auditor.table.column import Array, Mask
from auditor.training.network import Network

HIDDEN_UNITS = 32
_COOLING = 0.25
"""The last part of the steps, in which the learning rate falls to zero so that the weights settle."""


@dataclass(frozen=True, eq=False)
class Learner:
    """One model to train. ``weights`` has an entry a row; ``features`` marks those that it may read."""

    hyper: Hyperparameters
    weights: Array
    features: Mask | bool = True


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

    ``logits`` and ``weights`` are models by rows, and each model's weights add up to 1. ``members`` shares
    each row out among the environments. These count by their weight, or the noise of a small one would rule.
    """
    slopes = (weights * (torch.sigmoid(logits) - y) * logits) @ members
    return (slopes.square() / (weights @ members).clamp_min(1e-12)).sum(dim=1)


@torch.enable_grad()
def descend(
    x: Array,
    y: Array,
    environments: Array,
    learners: Sequence[Learner],
    *,
    model: str,
    seed: int,
    device: str = "cpu",
    tick: Callable[[float], None] = lambda share: None,
) -> list[Network]:
    """Train every learner from the same start. ``environments`` holds each row's weight in each.

    ``tick`` gets each share of the work as it begins, and may raise to stop it.
    """

    def tensor(values: object) -> Tensor:
        return torch.from_numpy(np.array(values, dtype=np.float32, order="C")).to(device)

    inputs, labels, members = tensor(x.T), tensor(y), normalize(tensor(environments), p=1)
    weights = tensor([one.weights / one.weights.sum() for one in learners])
    hyper = {
        name: tensor([getattr(one.hyper, name) for one in learners]) for name in Hyperparameters.model_fields
    }
    shapes = [(HIDDEN_UNITS, x.shape[1]), (1, HIDDEN_UNITS)] if model == "mlp" else [(1, x.shape[1])]
    start, decays = map(tensor, _start(shapes, seed))
    usable = start.new_ones(len(learners), len(start))
    readable = [np.broadcast_to(one.features, shapes[0]).ravel() for one in learners]
    usable[:, : math.prod(shapes[0])] = tensor(readable)
    parameters = start * usable
    means, squares = torch.zeros_like(parameters), torch.zeros_like(parameters)

    steps = max(one.hyper.steps for one in learners)
    for step in range(steps):
        tick(1 / steps)
        active = (step < hyper["steps"]).nonzero()[:, 0]
        strength = torch.where(step < hyper["anneal_steps"], hyper["penalty"].clamp_max(1), hyper["penalty"])
        strength, row_weights = strength[active], weights[active]
        trained = parameters[active].requires_grad_()
        logits = _forward(_layers(trained, shapes), inputs)
        losses = binary_cross_entropy_with_logits(logits, labels.expand_as(logits), reduction="none")
        loss = (row_weights * losses).sum(dim=1) + hyper["l2"][active] * (trained.square() @ decays)
        if strength.any():
            penalty = invariance_penalty(logits, labels, row_weights, members)
            loss = (loss + strength * penalty) / strength.clamp_min(1)  # keeps the gradient's size for Adam
        (gradients,) = torch.autograd.grad(loss.sum(), trained)
        gradients = torch.zeros_like(parameters).index_copy_(0, active, gradients) * usable
        rates = hyper["learning_rate"] * ((1 - step / hyper["steps"]) / _COOLING).clamp(0, 1)
        parameters += rates[:, None] * _adam_move(gradients, means, squares, step)

    # A squared gradient that overflows stops a weight where it is, so finite weights prove nothing.
    if not (parameters.isfinite().all() and squares.isfinite().all()):
        raise InputError("Training diverged. Lower --learning-rate, --l2 or --penalty.")
    layers = _layers(parameters.cpu(), shapes)
    return [
        Network(tuple((w[at].numpy().copy(), b[at].numpy().copy()) for w, b in layers))
        for at in range(len(learners))
    ]


def _adam_move(gradients: Tensor, means: Tensor, squares: Tensor, step: int) -> Tensor:
    """The move at a rate of 1, since each model has its own. The class Adam would import for two seconds."""
    move = torch.zeros_like(gradients)
    no_maxima: list[Tensor] = []
    state = [move], [gradients], [means], [squares], no_maxima, [move.new_tensor(step)]
    # A loss that is divided by a penalty of a million has gradients near the usual epsilon.
    adam(*state, lr=1, beta1=0.9, beta2=0.999, eps=1e-12, weight_decay=0, amsgrad=False, maximize=False)
    return move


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
    parts = torch.split(parameters, [size for shape in shapes for size in (math.prod(shape), shape[0])], 1)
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
