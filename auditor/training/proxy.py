"""Choosing Z, and the columns that carry it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from auditor.errors import InputError
from auditor.evidence.roles import Roles, Target
from auditor.language.group import Group
from auditor.language.literal import as_text
from auditor.language.rule import Rule
from auditor.learn.boosting import fit_alone
from auditor.learn.sample import FOLDS, Sample
from auditor.learn.splits import smaller_side
from auditor.record.finding import Finding, Findings
from auditor.settings.training import TrainSettings
from auditor.table.column import Array, Mask, fold
from auditor.table.table import Table
from auditor.wording import counted, series

GIVES_AWAY = 0.75
"""The AUC from which one column is said to give Z away."""


@dataclass(frozen=True)
class ChosenProxy:
    """Z is the first of ``rules`` or, if there is none, the group. ``named`` are the columns of the rules."""

    source: Literal["discovered", "given", "group"]
    target: Target
    group: Group
    rules: Findings
    named: tuple[str, ...]


def choose(
    training: Table,
    roles: Roles,
    settings: TrainSettings,
    discover: Callable[[Table], Findings],
    count: Callable[[Rule], Finding],
) -> ChosenProxy:
    """``discover`` searches the rows that it is given; ``count`` counts a rule on the whole table."""
    if settings.proxy:
        return _of_rules("given", [count(Rule.parse(text)) for text in settings.proxy], roles)
    group = None if settings.proxy_group is None else _named_group(settings.proxy_group, roles)
    found = discover(training).confirmed if roles.candidates or roles.related else Findings()
    if group is None and found:
        distinct = _on_other_columns(found.filter(protected=found[0].protected))[: settings.findings]
        recounted = [count(f.rule).model_copy(update={"found_by": f.found_by}) for f in distinct]
        return _of_rules("discovered", recounted, roles)
    if group is None:
        if settings.text is None:
            raise InputError(
                f"The {counted(training.rows, 'training row')} hold no confirmed finding to take as Z. "
                "Name a rule with --proxy, or take a protected group itself with --proxy-group."
            )
        group = min(roles.targets[0].groups, key=lambda group: int(group.mask(training).sum()))
    strongest = found.filter(protected=group.protected)[:1]
    named = tuple(column for finding in strongest for column in finding.columns)
    return ChosenProxy("group", _target(group, roles), group, Findings(), (*group.columns, *named))


def stand_ins(training: Table, z: Mask, people: Array, columns: Sequence[str]) -> list[str]:
    """The columns that each give Z away alone. Dropping a rule's columns means little while these remain."""
    if smaller_side(z, people) < FOLDS:
        return []
    sample = Sample(training, z, None, 0, people)
    return [name for name in columns if fit_alone(sample, training[name]).auc >= GIVES_AWAY]


def describe(chosen: ChosenProxy, columns: Sequence[str], given: bool, flipped: bool) -> str:
    origin = {
        "discovered": "Z is the strongest confirmed finding on the training rows",
        "given": "Z is the rule that was given",
        "group": "Z is membership of the protected group itself",
    }[chosen.source]
    where = "outside the group" if chosen.source == "group" else "where the rule does not fire"
    turned = f"; it is 1 {where}, since those rows have the positive label more often" if flipped else ""
    if len(chosen.rules) > 1:
        turned += ". Each further rule (Z2, and so on) has its own two environments; the tests shift Z alone"
    if not columns:
        return f"{origin}{turned}. No column that the models read can be dropped to remove it."
    why = "named with --proxy-column" if given else "those of its rule, and any that alone gives Z away"
    if chosen.source == "group" and not given:
        why = "those of the strongest finding, and any that alone gives Z away"
    return f"{origin}{turned}. The proxy's columns ({why}) are: {series(columns)}."


def _of_rules(
    source: Literal["discovered", "given"], findings: Sequence[Finding], roles: Roles
) -> ChosenProxy:
    group = findings[0].rule.head
    named = tuple(column for finding in findings for column in finding.columns)
    return ChosenProxy(source, _target(group, roles), group, Findings(findings), named)


def _on_other_columns(findings: Findings) -> list[Finding]:
    """The findings that share no column with a stronger one, and so split the rows in a new way."""
    chosen: list[Finding] = []
    for finding in findings:
        if not any(set(finding.columns) & set(f.columns) for f in chosen):
            chosen.append(finding)
    return chosen


def _target(group: Group, roles: Roles) -> Target:
    return next(target for target in roles.targets if group in target.groups)


def _named_group(text: str, roles: Roles) -> Group:
    def spellings(group: Group) -> set[str]:
        label = as_text(group.label)
        return {fold(form) for form in (label, f"{group.protected}={label}", f"{group.protected} = {label}")}

    matches = [group for group in roles.groups if fold(text) in spellings(group)]
    if len(matches) == 1:
        return matches[0]
    options = [f"{group.protected}={as_text(group.label)}" for group in matches or roles.groups]
    more = ", ..." if len(options) > 8 else ""
    raise InputError(
        f"--proxy-group {text!r} does not name one group. Write one of {', '.join(options[:8])}{more}."
    )
