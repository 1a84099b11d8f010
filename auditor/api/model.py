"""Auditing a model, and finding one as good that is less uneven."""

import hashlib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import joblib
from pydantic import PrivateAttr

from auditor.api.keywords import UNSET, ByColumn, OneOrMore, Protected, Share, options_in, with_series
from auditor.api.result import Audit
from auditor.errors import InputError
from auditor.files import PathLike, write_file
from auditor.gate.decision import Terms, gated
from auditor.gate.decisions_file import read_decisions
from auditor.model.adapter import ModelError
from auditor.model.alternatives import Candidates
from auditor.model.libraries import load
from auditor.pipeline.model import audit_model as run_stages
from auditor.record.model import AlternativeSearch, SavedModel
from auditor.runtime import Progress, Run
from auditor.settings.model import ModelAuditSettings


class AuditedModel(Audit):
    """An audit whose ``model`` is filled in, and the alternatives as fitted models."""

    _candidates: Candidates | None = PrivateAttr(default=None)

    @property
    def recommended(self) -> Any:
        """The ``candidate`` that is recommended, or None."""
        search = self.model.search if self.model else None
        if search is None or search.chosen is None or search.conclusion != "recommended":
            return None
        return self.candidate(search.chosen + 1)

    def candidate(self, which: int | str) -> Any:
        """The alternative with this name, or this number in the report, fitted again on every row.

        It takes raw rows without the protected columns, and its ``predict`` approves at the audited rate.
        A challenger comes back as it was given.
        """
        search, position = self._located(which)
        assert self._candidates is not None
        try:
            return self._candidates.model(position, search.alternatives[position].cutoff)
        except ModelError as error:
            raise InputError(
                f"The alternative could not be fitted on all rows. {error} {error.said}"
            ) from error

    def save_model(self, path: PathLike, candidate: int | str | None = None) -> Self:
        """Write the recommended model, or that ``candidate``, by joblib. Returns the audit that says so."""
        search, position = self._located(candidate)
        saved = io.BytesIO()
        joblib.dump(self.candidate(position + 1), saved)
        write_file(path, saved.getvalue())
        assert self.model is not None
        search = search.model_copy(update={"saved": SavedModel(file=Path(path).name, alternative=position)})
        result = self.of(self, model=self.model.model_copy(update={"search": search}))
        result._candidates = self._candidates
        return result

    def _located(self, which: int | str | None) -> tuple[AlternativeSearch, int]:
        search = self.model.search if self.model else None
        if search is None or self._candidates is None:
            raise InputError("No alternative was tried, so there is no model to save.")
        if which is None:
            if search.chosen is None or search.conclusion != "recommended":
                raise InputError("No model is recommended. Name the one to save with --candidate.")
            return search, search.chosen
        for position, one in enumerate(search.alternatives):
            if str(which) in (str(position + 1), one.name):
                return search, position
        raise InputError(
            f"There is no alternative {which!r}. They are numbered 1 to {len(search.alternatives)}."
        )


def audit_model(
    table: Any,
    protected: Protected = None,
    *,
    model: Any = None,
    challengers: Mapping[str, Any] | None = None,
    label: str | None = UNSET,
    estimator: PathLike | None = UNSET,
    score: str | None = UNSET,
    probabilities: ByColumn = UNSET,
    positive: object = UNSET,
    reference: ByColumn = UNSET,
    control: OneOrMore = UNSET,
    by: str | None = UNSET,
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
    surrogate is explained; with only ``label``, boosted trees are fitted. ``challengers`` are other
    models, by name, to be compared with it. No model or table is changed.

    Example::

        adult = auditor.datasets.load_adult()[:6000]
        result = auditor.audit_model(adult, "sex", label="income", positive=">50K", alternatives=False)
        print(result.model.columns[0].column, result.recommended)
    """
    table, protected = with_series(table, protected)
    given = options_in(locals(), ModelAuditSettings)
    if model is not None:
        # A model in the call overrides one in the settings file.
        given |= {
            name: None for name, value in (("estimator", estimator), ("score", score)) if value is UNSET
        }
    settings = ModelAuditSettings.build(given)
    terms = Terms(fail_on_proxy=fail_on_proxy, decisions=read_decisions(decisions))
    model, sha256 = model_named(model, settings.estimator)
    if not isinstance(challengers or {}, Mapping):
        raise InputError('challengers takes a name for each model, as in {"forest": forest}.')
    rivals = {Path(file).name: model_named(None, file)[0] for file in settings.challenger}
    if len(rivals) < len(settings.challenger):
        raise InputError("Two challengers have the same name. Rename one of the files.")
    rivals |= {str(name): rival for name, rival in (challengers or {}).items()}
    record, candidates = run_stages(
        table, model, rivals, settings, Run.start(settings.timeout, settings.jobs, progress)
    )
    result = AuditedModel.of(
        gated(record, terms), model=record.model and record.model.model_copy(update={"sha256": sha256})
    )
    result._candidates = candidates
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
