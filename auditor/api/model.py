"""Auditing a model, and finding one as good that is less uneven."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from auditor.api.keywords import UNSET, ByColumn, OneOrMore, Protected, Share, options_in
from auditor.api.result import Audit
from auditor.api.series import with_series
from auditor.errors import InputError
from auditor.files import PathLike
from auditor.gate.decision import Terms, gated
from auditor.gate.decisions_file import read_decisions
from auditor.model.libraries import load
from auditor.pipeline.model import audit_model as run_stages
from auditor.runtime import Progress, Run
from auditor.settings.model import ModelAuditSettings


class AuditedModel(Audit):
    """An audit whose ``model`` is filled in, and the model that it recommends."""

    _recommended: Any = PrivateAttr(default=None)

    @property
    def recommended(self) -> Any:
        """A fitted classifier that takes raw rows without the protected columns, or None.

        It is the chosen alternative, fitted again on every row. ``predict`` approves at the audited rate.
        """
        return self._recommended


def audit_model(
    table: Any,
    protected: Protected = None,
    *,
    model: Any = None,
    label: str | None = UNSET,
    estimator: PathLike | None = UNSET,
    score: str | None = UNSET,
    positive: object = UNSET,
    reference: ByColumn = UNSET,
    approval_rate: Share | None = UNSET,
    cutoff: float | None = UNSET,
    max_loss: Share = UNSET,
    alternatives: bool = UNSET,
    keep: OneOrMore = UNSET,
    ignore: OneOrMore = UNSET,
    id: str | None = UNSET,
    weight: str | None = UNSET,
    bands: ByColumn = UNSET,
    intersect: bool = UNSET,
    fail_on_proxy: bool = False,
    decisions: PathLike | None = None,
    seed: int = UNSET,
    timeout: float | None = UNSET,
    jobs: int | None = UNSET,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> AuditedModel:
    """Compare a model's outcomes by group, split each gap among its columns, and try less uneven refits.

    ``model`` is a fitted scikit-learn-style estimator or pipeline, or a function from a frame to scores.
    ``estimator`` is a joblib file of one, and loading that runs its code. With the column ``score``, a
    surrogate is explained; with only ``label``, boosted trees are fitted. No model or table is changed.

    Example::

        adult = auditor.datasets.load_adult()[:6000]
        result = auditor.audit_model(adult, "sex", label="income", positive=">50K", alternatives=False)
        print(result.model.columns[0].column, result.recommended)
    """
    table, protected = with_series(table, protected)
    given = options_in(locals(), ModelAuditSettings)
    if model is not None:
        # A model in the call overrides one in the settings file.
        given |= {name: None for name, own in (("estimator", estimator), ("score", score)) if own is UNSET}
    settings = ModelAuditSettings.build(given)
    terms = Terms(fail_on_proxy=fail_on_proxy, decisions=read_decisions(decisions))
    model, sha256 = model_named(model, settings.estimator)
    record, recommended = run_stages(
        table, model, settings, Run.start(settings.timeout, settings.jobs, progress)
    )
    result = AuditedModel.of(
        gated(record, terms), model=record.model and record.model.model_copy(update={"sha256": sha256})
    )
    result._recommended = recommended
    return result


def model_named(model: Any, path: str | None) -> tuple[Any, str | None]:
    """The model that was given, or the one in this file with the file's SHA-256."""
    if path is None:
        return model, None
    if model is not None:
        raise InputError("model and estimator both name the model. Give one of them.")
    try:
        sha256 = hashlib.sha256(Path(path).expanduser().read_bytes()).hexdigest()
        model = load(Path(path).expanduser())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # The file's own code may raise anything.
        raise InputError(
            f"Cannot load a model from {path} ({type(error).__name__}: {error}). It must be a file of "
            "joblib.dump or the library's own, and the packages that made it must be installed."
        ) from error
    if model is None:
        raise InputError(f"{path} holds no model.")
    return model, sha256
