"""Find the columns that stand in for protected attributes.

The names in ``__all__`` are the public API; the modules behind them are internal. They load on first
use, so that the command starts quickly and optional parts cost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from auditor import pickles as pickles
from auditor.errors import AuditorError as AuditorError
from auditor.errors import EngineError as EngineError
from auditor.errors import InputError as InputError
from auditor.errors import MissingDependencyError as MissingDependencyError
from auditor.version import __version__ as __version__

_MODULES = {
    "Audit": "api.result",
    "AuditedModel": "api.model",
    "audit_model": "api.model",
    "Condition": "language.condition",
    "Finding": "record.finding",
    "Findings": "record.finding",
    "ProxyDropper": "api.dropper",
    "Rule": "language.rule",
    "audit": "api.auditing",
    "check": "api.auditing",
    "discover": "api.auditing",
    "flatten": "api.inspection",
    "inspect": "api.inspection",
    "load": "api.auditing",
    "monitor": "api.monitoring",
    "PrologSession": "api.logic",
    "add_operator": "api.logic",
    "encode": "api.logic",
    "to_prolog": "api.logic",
    "ERMClassifier": "api.training",
    "IRMClassifier": "api.training",
    "TrainedAudit": "api.training",
    "environments": "api.training",
    "load_model": "api.training",
    "train": "api.training",
}

__all__ = ["AuditorError", "EngineError", "InputError", "MissingDependencyError", "datasets", *_MODULES]

if TYPE_CHECKING:
    from auditor.api.auditing import audit as audit
    from auditor.api.auditing import check as check
    from auditor.api.auditing import discover as discover
    from auditor.api.auditing import load as load
    from auditor.api.dropper import ProxyDropper as ProxyDropper
    from auditor.api.inspection import flatten as flatten
    from auditor.api.inspection import inspect as inspect
    from auditor.api.logic import PrologSession as PrologSession
    from auditor.api.logic import add_operator as add_operator
    from auditor.api.logic import encode as encode
    from auditor.api.logic import to_prolog as to_prolog
    from auditor.api.model import AuditedModel as AuditedModel
    from auditor.api.model import audit_model as audit_model
    from auditor.api.monitoring import monitor as monitor
    from auditor.api.result import Audit as Audit
    from auditor.api.training import ERMClassifier as ERMClassifier
    from auditor.api.training import IRMClassifier as IRMClassifier
    from auditor.api.training import TrainedAudit as TrainedAudit
    from auditor.api.training import environments as environments
    from auditor.api.training import load_model as load_model
    from auditor.api.training import train as train
    from auditor.language.condition import Condition as Condition
    from auditor.language.rule import Rule as Rule
    from auditor.record.finding import Finding as Finding
    from auditor.record.finding import Findings as Findings
else:

    def __getattr__(name: str) -> object:
        if name == "datasets":
            return import_module("auditor.datasets")
        if name not in _MODULES:
            raise AttributeError(f"module 'auditor' has no attribute {name!r}")
        return getattr(import_module(f"auditor.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
