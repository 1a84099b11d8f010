"""What every section of a report is built from."""

from functools import cached_property

from pydantic import ValidationError

from auditor.errors import InputError
from auditor.record.audit import AuditRecord
from auditor.record.base import Record
from auditor.record.finding import Finding
from auditor.record.outcomes import Outcomes
from auditor.record.remedy import Leak
from auditor.report.entries import numbering
from auditor.report.names import group_of
from auditor.report.standard import standard_of
from auditor.settings import Thresholds


class ReportSettings(Record):
    """A saved audit may lack any of these, and may hold settings and engines that this version lacks."""

    weight: str | None = None
    id: str | None = None
    no_id: bool = False
    engine: tuple[str, ...] = ("complete",)
    cost: tuple[str, ...] = ()
    seed: int | None = None


def _settings_of(record: AuditRecord) -> ReportSettings:
    try:
        return ReportSettings.model_validate(record.settings)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The audit's setting {first['loc'][0]} is not valid: {first['msg']}.") from None


class Context:
    """An audit's record, its typed settings, and what follows from them for more than one section."""

    def __init__(self, record: AuditRecord) -> None:
        self.record = record
        self.number = numbering(record)
        self.settings = _settings_of(record)
        self.thresholds = Thresholds.among(record.settings)
        self.model = None if record.command == "monitor" else record.model
        """Where the report is about a model. That of ``monitor`` is about the change."""
        self.standard = standard_of(record)
        self.by_strength, self.passed = self.standard.by_strength, self.standard.passed

    @property
    def is_check(self) -> bool:
        return self.record.command == "check"

    @property
    def is_arranged(self) -> bool:
        """Findings are listed by column, not by number."""
        return self.by_strength and not self.is_check

    @property
    def was_searched(self) -> bool:
        """Not by ``check``, nor on chances alone, nor when a model was trained on free text alone."""
        return not self.is_check and bool(self.candidates) and bool(self.protected)

    @cached_property
    def candidates(self) -> list[str]:
        return [column.reading.name for column in self.record.columns if column.role == "candidate"]

    @cached_property
    def protected(self) -> list[str]:
        """Those that were searched, in the order of the groups, which is the user's."""
        named = [column.reading.name for column in self.record.columns if column.role == "protected"]
        named = [
            name for name in named if all(one.known or one.protected != name for one in self.record.chances)
        ]
        order = [group.protected for group in self.record.groups] + named
        return sorted(named, key=order.index)

    @cached_property
    def findings_by_group(self) -> dict[str, list[Finding]]:
        """Each group's own. To reveal one of two groups is to reveal the other, so its partner's follow."""
        groups: dict[str, list[Finding]] = {}
        for finding in self.record.findings:
            groups.setdefault(group_of(finding), []).append(finding)
        for protected in dict.fromkeys(group.protected for group in self.record.groups):
            names = [group_of(g) for g in self.record.groups if g.protected == protected and not g.left_out]
            if len(names) == 2:
                first, second = (groups.get(name, []) for name in names)
                groups |= {names[0]: first + second, names[1]: second + first}
        return groups

    @cached_property
    def confirmed_by_group(self) -> dict[str, list[Finding]]:
        """The groups that a rule reveals."""
        confirmed = {
            name: [f for f in found if f.confirmed] for name, found in self.findings_by_group.items()
        }
        return {name: found for name, found in confirmed.items() if found}

    @cached_property
    def leading_outcomes(self) -> list[Outcomes]:
        """A prediction's, which the record has first, or else the label's."""
        outcomes = self.record.outcomes
        return [one for one in outcomes if one.column == outcomes[0].column]

    @cached_property
    def unexplained_leaks(self) -> list[Leak]:
        """Groups that a model recovers well although no broad rule is confirmed, strongest first.

        A giveaway explains nothing here, since it covers only a sliver of its group.
        """
        confirmed = self.confirmed_by_group.items()
        explained = {name for name, found in confirmed if any(f.verdict != "giveaway" for f in found)}
        high = [leak for leak in self.record.leakage or () if leak.high]
        leaks = [leak for leak in high if group_of(leak) not in explained]
        return sorted(leaks, key=lambda leak: -leak.auc)
