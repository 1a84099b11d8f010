"""torch's Adam for many models in one tensor, each with its own learning rate and number of steps.

It is called as a function. With the class torch.optim.Adam and a scheduler, which need a parameter group for
each model, a search of 100 models takes 70% longer, and the first one spends a second on imports.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam

from auditor.record.training import Hyperparameters

_COOLING = 0.25
"""The last part of the steps, in which the learning rate falls to zero so that the weights settle."""


class Optimiser:
    """``parameters`` has a row for each of ``hypers``, and is changed in place."""

    def __init__(self, parameters: Tensor, hypers: Sequence[Hyperparameters]) -> None:
        self.parameters = parameters
        self.rates = parameters.new_tensor([hyper.learning_rate for hyper in hypers])
        self.steps = parameters.new_tensor([hyper.steps for hyper in hypers])
        self.steps_taken = parameters.new_zeros(())
        self.means = torch.zeros_like(parameters)
        self.squares = torch.zeros_like(parameters)

    def step(self, gradients: Tensor) -> None:
        """Move the first so many models, one for each row of ``gradients``."""
        count = len(gradients)
        rates = self.rates * ((1 - self.steps_taken / self.steps) / _COOLING).clamp_max(1)
        # Adam takes one rate for a whole tensor, so it makes the move for a rate of 1, which is then scaled.
        move = torch.zeros_like(gradients)
        adam(
            params=[move],
            grads=[gradients],
            exp_avgs=[self.means[:count]],
            exp_avg_sqs=[self.squares[:count]],
            max_exp_avg_sqs=[],
            state_steps=[self.steps_taken],
            lr=1.0,
            beta1=0.9,
            beta2=0.999,
            eps=1e-12,  # a loss that is divided by a penalty of a million has gradients near the usual 1e-8
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
            fused=True,
        )
        self.parameters[:count] += rates[:count, None] * move

    @property
    def diverged(self) -> bool:
        """A squared gradient that overflows stops a weight where it is, so finite weights prove nothing."""
        return not (self.parameters.isfinite().all() and self.squares.isfinite().all())
