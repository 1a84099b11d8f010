"""A trained model's weights. Prediction needs NumPy alone."""

from dataclasses import dataclass

import numpy as np

from auditor.learn.weights import entropy
from auditor.pickles import Pickled
from auditor.table.column import Array, Mask


@dataclass(frozen=True, eq=False)
class Network(Pickled):
    """Pairs of weights (outputs by inputs) and biases with ReLU between. One pair is logistic regression."""

    layers: tuple[tuple[Array, Array], ...]

    def logits(self, x: Array) -> Array:
        for weights, bias in self.layers[:-1]:
            x = np.maximum(x @ weights.T + bias, 0)
        weights, bias = self.layers[-1]
        return np.asarray(x @ weights[0] + bias[0], dtype=float)

    def is_sound(self, features: int) -> bool:
        """Whether the layers hold finite numbers, and lead from so many features to one logit."""
        inputs = features
        for weights, bias in self.layers:
            if bias.ndim != 1 or weights.shape != (len(bias), inputs):
                return False
            if not all(part.dtype == np.float32 and np.isfinite(part).all() for part in (weights, bias)):
                return False
            inputs = len(bias)
        return bool(self.layers) and inputs == 1

    def reading(self, features: Mask) -> "Network":
        """The same model for rows that hold only these features. Its weights on the others are zero."""
        (weights, bias), *rest = self.layers
        return Network(((weights[:, features], bias), *rest))

    def negated(self) -> "Network":
        *rest, (weights, bias) = self.layers
        return Network((*rest, (-weights, -bias)))

    def after(self, basis: Array) -> "Network":
        """The model that gives for ``x`` what this one gives for ``x @ basis.T``."""
        (weights, bias), *rest = self.layers
        return Network(((weights @ basis, bias), *rest))

    def cut_at(self, logit: float) -> "Network":
        """The model that ranks rows as this one does, and answers positive above this logit."""
        *rest, (weights, bias) = self.layers
        return Network((*rest, (weights, bias - np.float32(logit))))

    def slopes(self, x: Array) -> Array:
        """For each feature, the mean slope of the log-odds over these rows."""
        if len(self.layers) == 1:
            return np.asarray(self.layers[0][0][0], dtype=float)
        (first, bias), (last, _) = self.layers
        active = (x @ first.T + bias > 0).mean(axis=0)
        return np.asarray((active * last[0]) @ first, dtype=float)


def cross_entropy(logits: Array, y: Array, weights: Array | None = None) -> float:
    return float(np.average(np.logaddexp(0, logits) - logits * y, weights=weights))


def has_collapsed(logits: Array, y: Array, weights: Array | None = None) -> bool:
    """Whether, on its own training rows, a model gives nearly one answer or knows little but the base rate.

    Zero logits satisfy IRM's penalty in every environment, and a constant answer has no gap between groups.
    """
    rate = float(np.average(y, weights=weights))
    said = float(np.average(logits > 0, weights=weights))
    if min(said, 1 - said) <= 0.05 * min(rate, 1 - rate):
        return True
    return cross_entropy(logits, y, weights) > 0.98 * entropy(y, weights)
