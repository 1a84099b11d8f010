"""Testing whether a model leans on a proxy, and whether invariant training stops it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import pandas as pd
from pydantic import PrivateAttr

from auditor.api.auditing import with_terms
from auditor.api.keywords import UNSET, ByColumn, OneOrMore, Protected, options_in, with_series
from auditor.api.result import Audit
from auditor.errors import InputError
from auditor.files import PathLike, make_folder
from auditor.gate.decision import Terms, gated
from auditor.language.rule import Rule
from auditor.pipeline.train import AllSettings, ready
from auditor.pipeline.train import train as train_on
from auditor.reading.read import read_table
from auditor.record.audit import Source
from auditor.record.finding import Finding
from auditor.record.training import Method
from auditor.runtime import Progress, Run
from auditor.settings.reading import FormatSettings
from auditor.table.table import Notice, resolve
from auditor.training.environments import (
    SMALLEST_CELL,
    TooFewRowsError,
    by_agreement,
    counts,
    oriented,
    require_cells,
)
from auditor.training.estimators import ERMClassifier, IRMClassifier, fitted, load_model, two_classes
from auditor.training.toxicity import identity_frames

__all__ = ["ERMClassifier", "IRMClassifier", "TrainedAudit", "environments", "load_model", "train"]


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
    environments: Literal["partition", "shift"] = UNSET,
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


def environments(
    findings: Finding | Rule | str | Iterable[Finding | Rule | str], frame: Any, label: Any, **reading: Any
) -> pd.DataFrame:
    """For ``IRMClassifier.fit``: the rows where a finding agrees with the label, and the other rows.

    ``label`` is a column's name, or holds a value for each row. The result has each row's weight in each
    environment. ``reading`` takes the options of reading, related tables included.

    Example::

        adult = auditor.datasets.load_adult()[:4000]
        finding = auditor.discover(adult, "sex", label="income").findings.confirmed[0]
        environments = auditor.environments(finding, adult, "income")
        features = adult.drop(columns=["sex", "income"])
        model = auditor.IRMClassifier().fit(features, adult["income"], environments=environments)
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError("Environments are made for a pandas DataFrame. Read or convert the table first.")
    if isinstance(label, str):
        names = [str(name) for name in frame.columns]
        label = frame.iloc[:, names.index(resolve(label, names))]
    y, _ = two_classes(label)
    if len(y) != len(frame):
        raise InputError(f"The label has {len(y):,} rows, and the table has {len(frame):,}.")
    listed = [findings] if isinstance(findings, Finding | Rule | str) else list(findings)
    if not listed:
        raise InputError("Environments need a finding or a rule, and none was given.")
    parsed = [Rule.parse(one) if isinstance(one, str) else one for one in listed]
    rules = [one.rule if isinstance(one, Finding) else one for one in parsed]
    zs = [oriented(rule.mask(frame, **reading), y) for rule in rules]
    return pd.DataFrame(by_agreement(zs, y), frame.index)


def run_training(source: Any, settings: AllSettings, run: Run, terms: Terms | None = None) -> TrainedAudit:
    record, predictors = train_on(source, settings, run)
    result = TrainedAudit.of(gated(record, terms or Terms()))
    result._models = {method: fitted(predictor) for method, predictor in predictors.items()}
    return result


def experiments(
    source: Any, progress: Progress | None = None, **options: Any
) -> Iterator[tuple[str, TrainedAudit | InputError]]:
    """Each identity's result, or the reason why its comments do not suffice."""
    given = AllSettings.build({**options, "environments": "shift"})
    run = Run.start(given.timeout, given.jobs, progress)
    settings = replace(
        given,
        protected=("identity",),
        label="toxic",
        text="comment",
        **vars(FormatSettings()),
    )
    # The record's own settings are of a table made here. The repeat command needs those that were given.
    declared = AllSettings.declared()
    typed = {name: value for name, value in given.stored().items() if not declared[name].is_default(value)}
    del typed["environments"]
    ready(settings, run)
    table, info = read_table(source, given)
    for identity, frame in identity_frames(
        table, given.text, given.label, given.max_rows, given.seed
    ).items():
        try:
            about = (frame.identity == identity).to_numpy()
            require_cells(counts(about, frame.toxic.to_numpy()), SMALLEST_CELL, "usable")
            result = run_training(frame, replace(settings, proxy_group=identity), run)
        except TooFewRowsError as error:
            yield identity, error
        else:
            origin = Source(name=info.name, sha256=info.sha256)
            notice = Notice(
                f"auditor toxicity made these columns from the file's {info.rows:,} rows, keeping comments "
                f"about {identity} alone and about no identity."
            )
            changes = {
                "source": origin,
                "notices": (notice, *result.notices),
                "settings": {**result.settings, "toxicity": typed},
            }
            yield identity, result.model_copy(update=changes)
