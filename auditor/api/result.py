"""The audit that users hold."""

from typing import TYPE_CHECKING, Any, Self

from auditor.errors import InputError
from auditor.files import PathLike, require_new, write_file
from auditor.gate.decision import Terms, gated
from auditor.gate.decisions_file import starter
from auditor.gate.inherit import OF_FORMAT_1, require_same_thresholds
from auditor.record.audit import AuditRecord, ColumnRecord, EngineRun, GroupRecord, SweepLevel
from auditor.record.finding import Findings
from auditor.record.lists import Records, with_lists
from auditor.record.outcomes import Outcomes
from auditor.record.remedy import Leak
from auditor.record.scorecard import Scorecard
from auditor.settings import Thresholds
from auditor.table.table import Doubt, LinkInfo, Notice


class Audit(AuditRecord):
    """The result of ``audit``, ``discover``, ``check`` or ``train``. Its attributes are its JSON's fields."""

    if TYPE_CHECKING:
        problems: Records[str]
        groups: Records[GroupRecord]
        columns: Records[ColumnRecord]
        links: Records[LinkInfo]
        notices: Records[Notice]
        doubts: Records[Doubt]
        engine_runs: Records[EngineRun]
        sweep: Records[SweepLevel]
        leakage: Records[Leak] | None
        scorecards: Records[Scorecard]
        outcomes: Records[Outcomes]

    @classmethod
    def of(cls, record: AuditRecord, **changes: Any) -> Self:
        fields = {name: getattr(record, name) for name in AuditRecord.model_fields} | changes
        plain = AuditRecord.model_construct(**fields)
        return cls.model_construct(**dict(with_lists(plain, plain)))

    def to_json(self, path: PathLike | None = None) -> str:
        """The JSON that ``auditor.load`` reopens. Each of these five also writes to a given path."""
        from auditor.record.saved import to_json

        return _saved(to_json(self), path)

    def to_html(self, path: PathLike | None = None) -> str:
        """The report, as one file."""
        from auditor.report.html import to_html

        return _saved(to_html(self), path)

    def to_csv(self, path: PathLike | None = None) -> str:
        """The findings, one a row."""
        from auditor.report.spreadsheet import to_csv

        return _saved(to_csv(self), path)

    def to_outcomes_csv(self, path: PathLike | None = None) -> str:
        """The table of outcomes, one row for each group, masked as the report is."""
        from auditor.report.spreadsheet import outcomes_to_csv

        return _saved(outcomes_to_csv(self), path)

    def to_text(self, path: PathLike | None = None) -> str:
        """Everything that ``--full`` prints. ``print(audit)`` gives the first screen alone."""
        from auditor.report.terminal import to_text

        return _saved(to_text(self, full=True), path)

    def to_decisions(self, path: PathLike | None = None) -> str:
        """What is open, worst first, as a file to fill in and pass as ``decisions``. It never overwrites."""
        require_new(path)
        return _saved(starter(self), path)

    def new_since(self, baseline: AuditRecord) -> Findings:
        """Confirmed findings that the baseline lacks, by more than sampling explains."""
        require_same_thresholds(Thresholds.among(self.settings), as_baseline(baseline))
        searched = self.model_copy(update={"command": "audit"})
        gate = gated(searched, Terms(fail_on_proxy=True, signed=baseline)).gate
        new = {one.finding.rule for one in gate.worse if one.finding} if gate else set()
        return self.findings.filter(lambda finding: finding.rule in new)

    def __repr__(self) -> str:
        state = "complete" if self.complete else "not complete"
        if weak := self.findings.filter(verdict="weak"):
            state = f"{len(weak)} weak, {state}"
        if self.gate:
            state += f", gate {'passed' if self.gate.passed else 'failed'}"
        return f"<Audit of {self.rows:,} rows: {len(self.findings.confirmed)} confirmed findings, {state}>"

    _repr_pretty_ = AuditRecord._repr_pretty_

    def __str__(self) -> str:
        from auditor.report.terminal import to_text

        return to_text(self)

    def _repr_html_(self) -> str:
        from auditor.report.html import notebook_html

        return notebook_html(self)


def as_baseline(signed: AuditRecord) -> AuditRecord:
    """Refuse an audit that no gate can rest on."""
    if not signed.groups:
        raise InputError("The baseline was cut short before it counted anything. Sign a complete audit.")
    if signed.judged_by == "gain":
        from auditor.report.repeat import invocation

        settings = {name: value for name, value in signed.settings.items() if name not in OF_FORMAT_1}
        again = invocation(signed.model_copy(update={"settings": settings}))
        save = '.to_json("signed.json")' if again.startswith("auditor.") else " --json signed.json"
        raise InputError(
            "The baseline is of format 1, whose verdicts ask too much of small groups to gate on. Sign its "
            f"table again: {again}{save}"
        )
    return signed


def _saved(text: str, path: PathLike | None) -> str:
    if path is not None:
        write_file(path, text)
    return text
