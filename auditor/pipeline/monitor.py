"""The stages of ``monitor``: an audit, what its comparison with a signed one needs of the rows, the gate."""

from typing import Any

from auditor.errors import InputError, OutOfTimeError
from auditor.gate.baseline import Pair
from auditor.gate.decision import Remeasured, Terms, gated
from auditor.gate.inherit import MonitorSettings
from auditor.language.bind import bind, respelt
from auditor.language.formula import formulas_among
from auditor.language.rule import Rule
from auditor.pipeline import describe
from auditor.pipeline.assemble import unread
from auditor.pipeline.audit import audit
from auditor.pipeline.check import judge_given
from auditor.pipeline.prepare import Prepared, prepare
from auditor.pipeline.problems import Problems
from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding
from auditor.record.remedy import Leak
from auditor.runtime import Run
from auditor.table.table import find


def monitor(source: Any, terms: Terms, settings: MonitorSettings, run: Run) -> AuditRecord:
    try:
        with prepare(source, settings, run) as prepared:
            return against(audit(prepared), prepared, terms)
    except OutOfTimeError:
        if not run.expired:
            raise
        return gated(unread("monitor", settings), terms, Remeasured())


def against(record: AuditRecord, prepared: Prepared, terms: Terms) -> AuditRecord:
    """``record``, which is the audit of ``prepared``, with its gate."""
    problems, remeasured, signed = Problems(record.problems), Remeasured(), terms.signed
    if signed and record.groups:
        with problems.during("The comparison with the baseline"):
            rules, unfit = _recounted(prepared, signed)
            remeasured = Remeasured(rules, unfit, _leaks(prepared, Pair(record, signed)))
    record = record.model_copy(update={"command": "monitor", "problems": tuple(problems)})
    return gated(record, terms, remeasured)


def _recounted(
    prepared: Prepared, signed: AuditRecord
) -> tuple[list[tuple[Finding, Finding]], dict[str, str]]:
    """Each signed finding with its count on this table, and why the rules on some columns have none."""
    info, candidates = prepared.dataset.info, prepared.roles.candidates
    names = [column.name for column in info.all_columns]
    bound: list[tuple[Finding, Rule]] = []
    unfit: dict[str, str] = {}
    for finding in signed.findings.confirmed:
        if not all(find(name, names) for name in finding.columns):
            continue  # The comparison of the columns names those that are gone.
        try:
            rule = bind(finding.rule, info)
        except InputError:
            unfit |= dict.fromkeys(_retyped(finding, prepared, signed), "holds another kind of value")
            continue
        if unsearched := [name for name in rule.plain_columns if name not in candidates]:
            unfit |= dict.fromkeys(unsearched, "is no longer audited")
        else:
            bound.append((finding, rule))
    rules = respelt([rule for _, rule in bound], prepared.dataset, prepared.run)
    judged = judge_given(prepared, rules, must_exist=())
    counted = dict(
        zip((one.rule for one in judged), describe.findings(prepared, judged, drawn=0), strict=True)
    )
    return [
        (old, counted[rule]) for (old, _), rule in zip(bound, rules, strict=True) if rule in counted
    ], unfit


def _retyped(finding: Finding, prepared: Prepared, signed: AuditRecord) -> list[str]:
    """The columns to blame for a rule that no longer fits the table."""
    then = {column.reading.name: column.reading.kind for column in signed.columns}
    now = {column.name: column.kind for column in prepared.dataset.info.all_columns}
    names = [*finding.columns, *finding.rule.head.columns]
    return [name for name in names if now.get(find(name, now) or "") != then.get(name)] or list(
        finding.columns
    )


def _leaks(prepared: Prepared, pair: Pair) -> list[Leak]:
    if not pair.audit.leakage or not pair.signed.leakage:
        return []
    # Imported late, as is all that needs scikit-learn.
    from auditor.gate.like_for_like import leaks_like_the_signed

    def used(audit: AuditRecord) -> set[str]:
        return {own.column for leak in audit.leakage or () for own in leak.columns}

    # A formula that passed its test in one table alone would make leakage jump. It is gated as a rule.
    prepared = prepared.with_summaries().with_formulas(
        formulas_among(sorted(used(pair.audit) & used(pair.signed)))
    )
    return leaks_like_the_signed(pair, prepared.dataset, prepared.roles, prepared.settings.seed, prepared.run)
