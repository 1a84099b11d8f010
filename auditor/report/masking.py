"""The audit without its rare text values. A page made from this copy cannot leak one."""

from dataclasses import replace
from typing import Any, TypeVar

from auditor.language.condition import Condition
from auditor.language.group import Membership
from auditor.record.audit import AuditRecord
from auditor.record.base import Record
from auditor.record.finding import Finding, Findings
from auditor.report.words import group_name
from auditor.table.column import Value
from auditor.table.table import RARE

R = TypeVar("R", bound=Record)


def masked(record: AuditRecord) -> AuditRecord:
    """Each rare value becomes a numbered stand-in, the same one wherever it appears."""
    masks = _Masks(record)
    remedy, training, settings = record.remedy, record.training, dict(record.settings)
    if remedy and remedy.order_group in masks.groups:
        protected, mask = masks.groups[remedy.order_group]
        remedy = _with(remedy, order_group=group_name(protected, mask))
    findings = masks.findings(record.findings)
    if training:
        proxy = training.proxy
        group = masks.group(proxy.protected, proxy.group)
        rules = masks.findings(proxy.rules)
        training = _with(training, proxy=_with(proxy, group=group, rules=rules))
        # These two settings quote values as the user typed them.
        if settings.get("proxy") and rules != proxy.rules:
            settings["proxy"] = [str(finding.rule) for finding in rules]
        if settings.get("proxy_group") and group != proxy.group:
            settings["proxy_group"] = group
    return _with(
        record,
        findings=findings,
        groups=tuple(
            _with(
                group,
                group=masks.group(group.protected, group.group),
                nearest_miss=group.nearest_miss and masks.finding(group.nearest_miss),
            )
            for group in record.groups
        ),
        candidates=masks.findings(record.candidates),
        leakage=record.leakage
        and tuple(_with(leak, group=masks.group(leak.protected, leak.group)) for leak in record.leakage),
        outcomes=tuple(
            _with(by, groups=tuple(_with(g, group=masks.group(by.protected, g.group)) for g in by.groups))
            for by in record.outcomes
        ),
        notices=tuple(replace(notice, examples=()) for notice in record.notices),
        engine_runs=tuple(
            _with(run, inexpressible=("",) * len(run.inexpressible)) for run in record.engine_runs
        ),
        settings=settings,
        remedy=remedy,
        training=training,
    )


def _with(record: R, **changes: Any) -> R:
    return record.model_copy(update=changes)


class _Masks:
    def __init__(self, record: AuditRecord) -> None:
        small = [group for group in record.groups if group.rows < RARE and isinstance(group.group, str)]
        self.groups = {
            group_name(group.protected, group.group): (group.protected, f"[rare group {n}]")
            for n, group in enumerate(small, 1)
        }
        self.values: dict[tuple[str, Value], str] = {}

    def group(self, protected: str, group: Value) -> Value:
        return self.groups.get(group_name(protected, group), (protected, group))[1]

    def findings(self, findings: Findings) -> Findings:
        return Findings(map(self.finding, findings))

    def finding(self, finding: Finding) -> Finding:
        if (group := self.group(finding.protected, finding.group)) != finding.group:
            finding = _with(finding, group=group, head=(Membership(finding.protected, group),))
        if not (rare := set(finding.rare_values)):
            return finding

        def mask(column: str, value: Value) -> Value:
            if value not in rare:
                return value
            return self.values.setdefault((column, value), f"[rare value {len(self.values) + 1}]")

        def hidden(condition: Condition) -> Condition:
            values = tuple(mask(condition.column, value) for value in condition.values)
            return replace(condition, value=values if condition.op == "in" else next(iter(values), None))

        return _with(
            finding,
            conditions=tuple(map(hidden, finding.conditions)),
            rare_values=("",) * len(rare),
            distributions=tuple(
                _with(spread, bins=tuple(_with(b, label=mask(spread.column, b.label)) for b in spread.bins))
                for spread in finding.distributions
            ),
        )
