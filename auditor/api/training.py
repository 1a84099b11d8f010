"""Testing whether a model leans on a proxy, and whether invariant training stops it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import PrivateAttr

from auditor.api.auditing import with_terms
from auditor.api.keywords import UNSET, ByColumn, OneOrMore, Protected, options_in
from auditor.api.result import Audit
from auditor.api.series import with_series
from auditor.errors import InputError
from auditor.files import PathLike
from auditor.gate.decision import Terms, gated
from auditor.pipeline.train import AllSettings
from auditor.pipeline.train import train as train_on
from auditor.record.training import Method
from auditor.runtime import Progress, Run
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
    protected: Protected = None,
    *,
    label: str | None = UNSET,
    positive: object = UNSET,
    ignore: OneOrMore = UNSET,
    feature: OneOrMore = UNSET,
    id: str | None = UNSET,
    bands: ByColumn = UNSET,
    proxy: OneOrMore = UNSET,
    proxy_group: object = UNSET,
    environments: Literal["shift", "partition"] = UNSET,
    split_by: str | None = UNSET,
    model: Literal["logistic", "mlp"] = UNSET,
    seeds: int = UNSET,
    steps: int = UNSET,
    penalty: float = UNSET,
    text: str | None = UNSET,
    device: str = UNSET,
    leakage: bool = UNSET,
    fail_on_proxy: bool = False,
    baseline: Audit | PathLike | None = None,
    seed: int = UNSET,
    timeout: float | None = UNSET,
    jobs: int | None = UNSET,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> TrainedAudit:
    """Audit ``table``, build environments from a proxy, and compare ERM, IRM and their baselines.

    ``label`` is required. Every setting of ``auditor train --help`` is a keyword.

    Example::

        adult = auditor.datasets.load_adult()[:4000]
        result = auditor.train(adult, "sex", label="income", seeds=1, steps=200, leakage=False)
        print(result.training.leaning.sentence)
    """
    table, protected = with_series(table, protected)
    settings, terms = with_terms(AllSettings, options_in(locals(), AllSettings), fail_on_proxy, baseline)
    return run_training(table, settings, Run.start(settings.timeout, settings.jobs, progress), terms)


def run_training(source: Any, settings: AllSettings, run: Run, terms: Terms | None = None) -> TrainedAudit:
    record, predictors = train_on(source, settings, run)
    result = TrainedAudit.of(gated(record, terms or Terms()))
    result._models = {method: fitted(predictor) for method, predictor in predictors.items()}
    return result


def make_folder(folder: PathLike) -> Path:
    root = Path(folder).expanduser()
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    return root
