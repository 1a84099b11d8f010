"""Wires the stages for rules that are given rather than searched for."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from auditor.errors import InputError
from auditor.evidence.bind import bands_of, bind, factor_for, groups_of, respelt
from auditor.evidence.proposal import Proposal
from auditor.evidence.validate import count, judge
from auditor.language.rule import Rule
from auditor.pipeline import audit as pipeline
from auditor.pipeline import describe as accounts
from auditor.pipeline.prepare import Study, opened
from auditor.record.audit import AuditRecord
from auditor.record.finding import Findings
from auditor.remedy.outcomes import read_outcomes, with_effects
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.dataset import Dataset
from auditor.table.table import Notice, find
from auditor.wording import series


def check(
    source: Any, given: Sequence[Rule], saved: Sequence[Rule], settings: Settings, run: Run
) -> AuditRecord:
    """A missing column or group is an error in a given rule, and a notice in a saved one."""
    heads = [column for rule in (*given, *saved) for column in rule.head.columns]
    settings = replace(settings, protected=tuple(dict.fromkeys([*settings.protected, *heads])))
    with closing(opened(source, settings, run)) as dataset:
        names = [column.name for column in dataset.info.columns]
        settings = settings.for_columns(lambda name: bool(find(name, names)))
        gone = sorted(
            name for name in {name for rule in saved for name in rule.columns} if not find(name, names)
        )
        present = [rule for rule in saved if set(rule.columns).isdisjoint(gone)]
        bound = respelt([bind(rule, dataset.info) for rule in (*given, *present)], dataset, run)
        study = _study(dataset, bound, settings, run)
        counts = count(bound, study.blocks, run)
        for rule in bound[: len(given)]:
            if not counts[rule].base_rate:
                raise InputError(
                    f"No row has {rule.head}. The groups are {groups_of(study.roles, rule.head.columns)}."
                )
        judged = [
            judge(Proposal(rule, "check"), own, factor_for(rule, study.survey.space, own.base_rate), settings)
            for rule, own in counts.items()
            if own.base_rate
        ]
        findings = accounts.described(study, judged)
        outcomes, notices = read_outcomes(dataset, study.roles, settings.positive, run)
        if outcomes:
            findings = Findings(with_effects(findings, outcomes, study.blocks, study.roles, run))
        if gone:
            text = f"Saved rules on {series(gone)} were not tested: this table has no such column."
            notices.append(Notice(f"{text} Only a new audit can find a renamed or a new proxy."))
        if absent := len(counts) - len(judged):
            notices.append(Notice(f"Saved rules not tested, as no row is in their group: {absent}."))
        if silent := tuple(str(one.rule) for one in judged if not one.counts.tp + one.counts.fp):
            notices.append(Notice("A rule fires on no row. Check the spelling of its values.", None, silent))
        if any(condition.op == "in" for one in judged for condition in one.rule.conditions):
            notices.append(
                Notice("The p-value of a value set holds only if the set was chosen on other data.")
            )
        draft = accounts.Draft(accounts.empty_record(study, "check"))
        draft.set(findings=findings, source=accounts.source(study), notices=(*study.notices, *notices))
        draft.set(**accounts.groups(study))
        pipeline.verify(study, draft)
        return draft.record


def _study(dataset: Dataset, rules: Sequence[Rule], settings: Settings, run: Run) -> Study:
    """Roles in which every head is a group and every column of a rule a candidate."""
    combined = any(len(rule.head.parts) > 1 for rule in rules)
    bands = tuple(dict.fromkeys([*settings.bands, *bands_of(rules)]))
    study = Study.of(dataset, replace(settings, bands=bands, intersect=settings.intersect or combined), run)
    candidates = dict.fromkeys(
        [*study.roles.candidates, *(column for rule in rules for column in rule.columns)]
    )
    return replace(study, roles=replace(study.roles, candidates=tuple(candidates)))
