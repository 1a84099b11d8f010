"""Testing whether a model leans on a proxy, and whether invariant training stops it."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from auditor.api.auditing import Columns
from auditor.api.result import Audit
from auditor.errors import EngineError, InputError
from auditor.evidence.bind import bind, factor_for, groups_of, respelt
from auditor.evidence.proposal import Proposal
from auditor.evidence.validate import count, judge
from auditor.files import PathLike
from auditor.language.rule import Rule
from auditor.pipeline import audit as pipeline
from auditor.pipeline import describe as accounts
from auditor.pipeline.prepare import Study
from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding, Findings
from auditor.record.training import Method
from auditor.runtime import Progress, Run
from auditor.settings import Settings
from auditor.settings.config import with_config
from auditor.settings.training import TrainSettings
from auditor.table.table import Table
from auditor.training.estimators import ERMClassifier, IRMClassifier, fitted, load_model
from auditor.training.extras import require
from auditor.training.plan import make_plan
from auditor.training.text import Embedder

__all__ = ["ERMClassifier", "IRMClassifier", "TrainedAudit", "load_model", "train"]


@dataclass(frozen=True, kw_only=True)
class AllSettings(TrainSettings, Settings):
    """The settings of an audit and of training."""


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


def ready(settings: AllSettings, run: Run) -> Embedder | None:
    """Refuse what cannot work on this machine, before a table is read."""
    require("torch", "safetensors")
    from auditor.training.descent import check_device

    check_device(settings.device)
    return None if settings.text is None else Embedder.of(settings, run)


def run_training(source: Any, settings: AllSettings, run: Run) -> TrainedAudit:
    if settings.label is None:
        raise InputError("Name the outcome that the models predict with --label.")
    embedder = ready(settings, run)
    from auditor.training.experiment import run_experiment

    if settings.text is not None:
        settings = replace(settings, ignore=tuple(dict.fromkeys([*settings.ignore, settings.text])))
    study = pipeline.prepare(source, settings, run)
    problems: list[str] = []

    def discover(rows: Table) -> Findings:
        record = pipeline.discover(
            replace(study, settings=replace(settings, sweep=False, verify=False)).on(rows)
        )
        problems.extend(f"Choosing Z on the training rows: {problem}" for problem in record.problems)
        if problems and not record.findings.confirmed and settings.proxy_group is None:
            raise EngineError(problems[0])
        return record.findings

    with closing(study.dataset):
        plan = make_plan(
            study.dataset.sample(settings.max_rows, settings.seed, run),
            study.dataset.info,
            study.roles,
            settings,
            settings,
            discover=discover,
            count=partial(_counted, study),
        )
        record = pipeline.audit(study) if study.roles.candidates else _without_search(study)
    # Where the audit shows the same rule, Z takes its account, so that the two cannot differ.
    shown = {finding.rule: finding for finding in record.findings}
    rules = Findings(shown.get(finding.rule, finding) for finding in plan.proxy.rules)
    plan = replace(plan, proxy=plan.proxy.model_copy(update={"rules": rules}))
    experiment = run_experiment(plan, embedder, run)
    result = TrainedAudit.of(
        record,
        command="train",
        training=experiment.record,
        problems=(*record.problems, *problems, *experiment.problems),
    )
    result._models = {method: fitted(predictor) for method, predictor in experiment.models.items()}
    return result


def make_folder(folder: PathLike) -> Path:
    root = Path(folder).expanduser()
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    return root


def _counted(study: Study, rule: Rule) -> Finding:
    (bound,) = respelt([bind(rule, study.dataset.info)], study.dataset, study.run)
    if not set(bound.head.columns) <= set(study.roles.protected):
        raise InputError(
            f"The rule points to {bound.protected!r}, which is not among the --protected columns."
        )
    for column in sorted(set(bound.columns) - set(study.roles.candidates)):
        raise InputError(f"--proxy cannot read {column!r}: it is protected, the label, ignored or set aside.")
    counts = count([bound], study.blocks, study.run)[bound]
    if not counts.base_rate:
        groups = groups_of(study.roles, bound.head.columns)
        raise InputError(f"No row has {bound.head}. The groups are {groups}.")
    if not counts.tp + counts.fp:
        raise InputError(f"No row has {bound.body}. Check the spelling of the values in --proxy.")
    factor = factor_for(bound, study.survey.space, counts.base_rate)
    return accounts.described(study, [judge(Proposal(bound, "check"), counts, factor, study.settings)])[0]


def _without_search(study: Study) -> AuditRecord:
    """Free text may be all that a table holds besides its label and its protected columns."""
    record = accounts.empty_record(study, "train")
    return record.model_copy(update={"source": accounts.source(study), **accounts.groups(study)})
