"""Saying that an optional package is missing before any work starts."""

from importlib.util import find_spec

from auditor.errors import MissingDependencyError

_EXTRAS = {"torch": "train", "safetensors": "train", "sentence_transformers": "text"}


def require(*modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise MissingDependencyError(
                f"{module.replace('_', '-')} is not installed. "
                f"Run: pip install 'proxy-auditor[{_EXTRAS[module]}]'"
            )
