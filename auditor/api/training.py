"""Testing whether a model leans on a proxy, and whether invariant training stops it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from auditor.api.auditing import Columns
from auditor.api.result import Audit
from auditor.errors import InputError
from auditor.files import PathLike
from auditor.pipeline.train import AllSettings
from auditor.pipeline.train import train as train_on
from auditor.record.training import Method
from auditor.runtime import Progress, Run
from auditor.settings.config import with_config
from auditor.training.estimators import ERMClassifier, IRMClassifier, fitted, load_model

__all__ = ["ERMClassifier", "IRMClassifier", "TrainedAudit", "load_model", "train"]


class TrainedAudit(Audit):
    """An audit whose ``training`` compares the methods, and the models that were trained."""

    _models: dict[Method, ERMClassifier | IRMClassifier] = PrivateAttr(default_factory=dict)

    @property
    def models(self) -> Mapping[Method, ERMClassifier | IRMClassifier]:
        """The first seed's estimator for each method. They predict from raw frames."""
        return self._models

    def save_models(self, folder: PathLike) -> None:
        """Write each model as ``METHOD.safetensors``, which ``auditor.load_model`` reads."""
        root = make_folder(folder)
        for method, model in self.models.items():
            model.save(root / f"{method}.safetensors")


def train(
    table: Any,
    protected: Columns = None,
    *,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> TrainedAudit:
    """Audit ``table``, build environments from a proxy, and compare ERM, IRM and their baselines.

    ``label`` is required. ``options`` are those of ``auditor train``, as in ``environments="partition"``.
    """
    given = options if protected is None else {**options, "protected": protected}
    settings = AllSettings.build(with_config(config, given, AllSettings))
    return run_training(table, settings, Run.start(settings.timeout, settings.jobs, progress))


def run_training(source: Any, settings: AllSettings, run: Run) -> TrainedAudit:
    record, predictors = train_on(source, settings, run)
    result = TrainedAudit.of(record)
    result._models = {method: fitted(predictor) for method, predictor in predictors.items()}
    return result


def make_folder(folder: PathLike) -> Path:
    root = Path(folder).expanduser()
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    return root
