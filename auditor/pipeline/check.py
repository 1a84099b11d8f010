"""The stages for rules that are given rather than searched for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from auditor.errors import InputError
from auditor.evidence.validate import Judged, validate_given
from auditor.language.bind import bands_of, bind, pools_of, respelt
from auditor.language.rule import Rule
from auditor.outcomes.effects import with_effects
from auditor.outcomes.reading import read_outcomes
from auditor.pipeline import describe
from auditor.pipeline.find import Found
from auditor.pipeline.prepare import Prepared, opened
from auditor.pipeline.stages import Stages
from auditor.record.audit import AuditRecord
from auditor.record.finding import Findings
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.table.dataset import Dataset
from auditor.table.table import Doubt, Notice, find
from auditor.wording import first_few, series

_GROUPS_NAMED = 12


def check(
    source: Any, given: Sequence[Rule], saved: Sequence[Rule], settings: Settings, run: Run
) -> AuditRecord:
    """A missing column or group is an error in a given rule, and a notice in a saved one."""
    heads = [column for rule in (*given, *saved) for column in rule.head.columns]
    settings = replace(settings, protected=tuple(dict.fromkeys([*settings.protected, *heads])))
    with opened(source, settings, run) as dataset:
        names = [column.name for column in dataset.info.all_columns]
        settings = settings.for_columns(lambda name: bool(find(name, names)))
        gone = sorted({name for rule in saved for name in rule.sources if not find(name, names)})
        present = [rule for rule in saved if set(rule.sources).isdisjoint(gone)]
        bound = respelt([bind(rule, dataset.info) for rule in (*given, *present)], dataset, run)
        prepared = _prepared_for(bound, dataset, settings, run)

        # A rule about a group that was left out is not tested, as the doubt about that group says.
        small = {part for group in prepared.small.groups for part in group.left_out}
        asked, bound = bound[: len(given)], [rule for rule in bound if small.isdisjoint(rule.head.parts)]
        judged = judge_given(prepared, bound, must_exist=[rule for rule in asked if rule in bound])
        findings = describe.findings(prepared, judged)
        outcomes, notices = read_outcomes(prepared.dataset, prepared.roles, prepared.settings, run)
        if outcomes:
            findings = Findings(with_effects(findings, outcomes, prepared.blocks, prepared.roles, run))
        notices += _notices(judged, gone, without_members=len(set(bound)) - len(judged))
        found = Found(findings=findings, groups=describe.groups(prepared))
        stages = Stages(prepared, found, notices, source=describe.source(prepared))
        stages.recount()
        return stages.record("check")


def judge_given(prepared: Prepared, rules: Sequence[Rule], must_exist: Sequence[Rule]) -> list[Judged]:
    """Each distinct rule whose group has members. In ``must_exist``, a group without any is an error."""
    judged = validate_given(rules, prepared.survey, prepared.settings, prepared.run)
    with_members = {one.rule for one in judged}
    for rule in must_exist:
        if rule not in with_members:
            raise InputError(f"No row has {rule.head}. The groups are {_groups_beside(rule, prepared)}.")
    return judged


def _groups_beside(rule: Rule, prepared: Prepared) -> str:
    groups = [g for g in prepared.roles.groups if len(g.parts) == 1 and g.columns[0] in rule.head.columns]
    return first_few([group.label for group in groups], _GROUPS_NAMED)


def _prepared_for(rules: Sequence[Rule], dataset: Dataset, settings: Settings, run: Run) -> Prepared:
    """Roles in which every head is a group and every column of a rule a candidate. Formulas need not be."""
    combined = any(len(rule.head.parts) > 1 for rule in rules)
    bands = tuple(dict.fromkeys([*settings.bands, *bands_of(rules)]))
    pool = settings.pool or tuple(dict.fromkeys(pools_of(rules)))
    settings = replace(settings, bands=bands, pool=pool, intersect=settings.intersect or combined)
    prepared = Prepared.of(dataset, settings, run)
    read = [column for rule in rules for column in rule.plain_columns]
    candidates = tuple(dict.fromkeys([*prepared.roles.candidates, *read]))
    return replace(prepared, roles=replace(prepared.roles, candidates=candidates))


def _notices(judged: Sequence[Judged], gone: Sequence[str], without_members: int) -> list[Notice]:
    notices = []
    if gone:
        text = f"Saved rules on {series(gone)} were not tested: this table has no such column."
        notices.append(Notice(f"{text} Only a new audit can find a renamed or a new proxy."))
    if without_members:
        notices.append(Notice(f"Saved rules not tested, as no row is in their group: {without_members}."))
    silent = [one.rule for one in judged if not one.counts.tp + one.counts.fp]
    for columns in dict.fromkeys(rule.sources for rule in silent):
        text = f"a rule on {series(columns)} fires on no row"
        way_out = "check the spelling of its values, or audit the table anew"
        notices.append(Doubt(text, columns[0], kind="rule", way_out=way_out))
    if any(condition.op == "in" for one in judged for condition in one.rule.conditions):
        notices.append(Notice("The p-value of a value set holds only if the set was chosen on other data."))
    return notices
