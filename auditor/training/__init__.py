"""Environments, ERM and IRM."""

from importlib.util import find_spec

from auditor.errors import MissingDependencyError


def require(*modules: str, extra: str = "train") -> None:
    """Say that an optional package is missing before any work starts."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingDependencyError(
                f"{module.replace('_', '-')} is not installed. Run: pip install 'proxy-auditor[{extra}]'"
            )
