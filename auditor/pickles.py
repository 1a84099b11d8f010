"""Pickles of our models, which hold plain data and name one function of ours: ``auditor.pickles.restore``.

That name is the only one that must stay. A class may move if its entry in ``_KINDS`` follows. A change to its
attributes needs a new ``_FORMAT``, and a step in ``restore`` for the older ones.
"""

import sys
from functools import cached_property
from importlib import import_module
from typing import Any

from auditor.errors import InputError

_FORMAT = 1
_KINDS = {
    "Refitted": "model.refit",
    "RefittedRegressor": "model.refit",
    "Merge": "model.recipes",
    "BoostedClassifier": "model.reference",
    "BoostedRegressor": "model.reference",
    "ERMClassifier": "training.estimators",
    "IRMClassifier": "training.estimators",
    "Predictor": "training.predictor",
    "Recipe": "training.predictor",
    "Network": "training.network",
    "Encoder": "learn.encoding",
    "ColumnEncoding": "learn.encoding",
}
_NAMED_BY_OLDER_FILES = ("model.refitted", "model.boosted", "training.features")
"""Files of version 0.2 name each class by its module. For those that are gone, this one answers."""


class Pickled:
    """A base, listed first, for the classes in ``_KINDS``. A user's subclass is pickled as usual."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        kind = type(self)
        if kind.__module__ != f"auditor.{_KINDS.get(kind.__name__)}":
            return super().__reduce_ex__(protocol)
        if hasattr(self, "model_dump"):
            return restore, (kind.__name__, _FORMAT, self.model_dump(by_alias=True))
        cached = {name for name, member in vars(kind).items() if isinstance(member, cached_property)}
        state = {name: value for name, value in vars(self).items() if name not in cached}
        return restore, (kind.__name__, _FORMAT, state)


def restore(name: str, version: int, state: dict[str, Any]) -> Any:
    if version > _FORMAT:
        raise InputError("A later version saved this model. Run: pip install --upgrade proxy-auditor")
    kind = __getattr__(name)
    if hasattr(kind, "model_validate"):
        return kind.model_validate(state)
    restored = object.__new__(kind)
    vars(restored).update(state)
    return restored


def __getattr__(name: str) -> Any:
    if name not in _KINDS:
        raise AttributeError(name)
    return getattr(import_module(f"auditor.{_KINDS[name]}"), name)


sys.modules.update({f"auditor.{module}": sys.modules[__name__] for module in _NAMED_BY_OLDER_FILES})
