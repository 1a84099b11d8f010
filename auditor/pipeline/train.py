"""The stages of ``train``: choosing the proxy on the training rows, the audit, and the experiment."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from auditor.errors import EngineError, InputError
from auditor.language.bind import bind, respelt
from auditor.language.rule import Rule
from auditor.pipeline import describe
from auditor.pipeline.audit import audit
from auditor.pipeline.check import judge_given
from auditor.pipeline.find import Found, find
from auditor.pipeline.prepare import Prepared, prepare
from auditor.pipeline.stages import Stages
from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding, Findings
from auditor.record.training import Method
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.settings.training import TrainSettings
from auditor.table.table import Table
from auditor.training import require
from auditor.training.plan import make_plan
from auditor.training.predictor import Predictor
from auditor.training.text import Embedder


@dataclass(frozen=True, kw_only=True)
class AllSettings(TrainSettings, Settings):
    """The settings of an audit and of training."""


def ready(settings: AllSettings, run: Run) -> Embedder | None:
    """Refuse what cannot work on this machine, before a table is read."""
    require("torch", "safetensors")
    from auditor.training.descent import check_device

    check_device(settings.device)
    return None if settings.text is None else Embedder.of(settings, run)


def train(source: Any, settings: AllSettings, run: Run) -> tuple[AuditRecord, dict[Method, Predictor]]:
    """The record, and the first seed's model for each method."""
    if settings.label is None:
        raise InputError("Name the outcome that the models predict with --label.")
    embedder = ready(settings, run)
    from auditor.training.experiment import run_experiment

    if settings.text is not None:
        settings = replace(settings, ignore=tuple(dict.fromkeys([*settings.ignore, settings.text])))
    problems: list[str] = []

    def discover(rows: Table) -> Findings:
        found = find(prepared.on(rows))
        problems.extend(f"Choosing Z on the training rows: {problem}" for problem in found.problems)
        if problems and not found.findings.confirmed and settings.proxy_group is None:
            raise EngineError(problems[0])
        return found.findings

    with prepare(source, settings, run) as prepared:
        prepared.require_known_groups()
        plan = make_plan(
            prepared.dataset.sample(settings.max_rows, settings.seed, run),
            prepared.dataset.info,
            prepared.roles,
            settings,
            settings,
            discover=discover,
            count=partial(_counted, prepared),
        )
        if prepared.roles.candidates or prepared.roles.related:
            record = audit(prepared)
        else:  # Free text may be all that a table holds besides its label and its protected columns.
            found = Found(groups=describe.groups(prepared))
            record = Stages(prepared, found, source=describe.source(prepared)).record("train")
    # Where the audit shows the same rule, Z takes its figures, so that the two cannot differ.
    shown = {finding.rule: finding for finding in record.findings}
    rules = Findings(shown.get(finding.rule, finding) for finding in plan.proxy.rules)
    plan = replace(plan, proxy=plan.proxy.model_copy(update={"rules": rules}))
    experiment = run_experiment(plan, embedder, run)
    problems = [*record.problems, *problems, *experiment.problems]
    trained = {"command": "train", "training": experiment.record, "problems": tuple(problems)}
    return record.model_copy(update=trained), experiment.models


def _counted(prepared: Prepared, rule: Rule) -> Finding:
    (bound,) = respelt([bind(rule, prepared.dataset.info)], prepared.dataset, prepared.run)
    if not set(bound.head.columns) <= set(prepared.roles.protected):
        raise InputError(
            f"The rule points to {bound.protected!r}, which is not among the --protected columns."
        )
    if unread := sorted(set(bound.sources) - {*prepared.roles.sources, *prepared.roles.related}):
        raise InputError(
            f"--proxy cannot read {unread[0]!r}: it is protected, the label, ignored or set aside."
        )
    (finding,) = describe.findings(prepared, judge_given(prepared, [bound], must_exist=[bound]))
    if not finding.tp + finding.fp:
        raise InputError(f"No row has {bound.body}. Check the spelling of the values in --proxy.")
    return finding
