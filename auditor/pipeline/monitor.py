"""The stages of ``monitor``: as much of an audit as a gate compares, and what else it takes from the rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from auditor.errors import InputError, OutOfTimeError
from auditor.evidence.assign import NoGroupsError
from auditor.gate.baseline import TRUTHS, Pair
from auditor.gate.decision import Remeasured, Terms, gated
from auditor.gate.inherit import MonitorSettings, signed_score
from auditor.gate.movers import with_movers
from auditor.language.bind import bind, respelt
from auditor.language.rule import Rule, Spelling
from auditor.outcomes.groups import by_group
from auditor.outcomes.kinds import Outcome
from auditor.outcomes.reading import Reader, read_outcomes, require_direction
from auditor.pipeline import describe
from auditor.pipeline.check import judge_given
from auditor.pipeline.find import telling_formulas
from auditor.pipeline.prepare import Prepared, prepare
from auditor.pipeline.stages import Stages, unread, until_the_deadline
from auditor.record.audit import AuditRecord, Source
from auditor.record.finding import Finding, columns_of
from auditor.record.model import ModelAudit
from auditor.record.outcomes import Outcomes
from auditor.record.remedy import Leak
from auditor.runtime import Problems, Run
from auditor.table import table
from auditor.table.table import Notice


@dataclass(frozen=True)
class Model:
    """A user's model, and the SHA-256 of its file."""

    model: Any
    sha256: str | None


@dataclass(frozen=True)
class Read:
    """A table's outcomes. A model's are counted as it scores, and the ``columns`` later."""

    scored: Prepared
    """The table with the scores as a column."""
    columns: Sequence[Outcome]
    notices: Sequence[Notice]
    of_model: Sequence[Outcomes] = ()
    model: ModelAudit | None = None


def monitor(
    source: Any, terms: Terms, settings: MonitorSettings, run: Run, model: Model | None = None
) -> AuditRecord:
    try:
        with until_the_deadline(run), prepare(source, settings, run) as prepared:
            empty = _empty_outcomes(prepared, model is not None)
            filled = _without(prepared, empty)
            if model:
                read = _scored(source, filled, settings.max_rows, model, terms.signed)
            else:
                read = Read(filled, *read_outcomes(filled.dataset, filled.roles, filled.settings, run))
            if settings.min_impact_ratio is not None:
                require_direction(read.notices, filled.roles.prediction or filled.roles.label, "A limit")
            return against(audit_to_compare(prepared, read), prepared, terms, read.scored, empty)
    except NoGroupsError as error:
        known = {"rows": error.info.rows, "source": Source(name=error.info.name, sha256=error.info.sha256)}
        record = unread("monitor", settings).model_copy(update={**known, "problems": ()})
        return gated(record, terms, Remeasured(ungrouped=error.column))
    return gated(unread("monitor", settings), terms, Remeasured())


def _empty_outcomes(prepared: Prepared, has_model: bool) -> list[str]:
    """A prediction's label of one value has not arrived either: nobody has defaulted yet."""
    roles = prepared.roles
    least = {roles.prediction: 1, roles.label: 2 if roles.prediction or has_model else 1}
    columns = prepared.dataset.info.columns
    return [c.name for c in columns if c.distinct is not None and c.distinct < least.get(c.name, 0)]


def _without(prepared: Prepared, outcomes: Sequence[str]) -> Prepared:
    roles = prepared.roles
    settings = prepared.settings.for_columns(lambda name: not table.find(name, outcomes))
    gone: dict[str, Any] = {
        role: None for role in ("label", "prediction") if getattr(roles, role) in outcomes
    }
    return replace(prepared, roles=replace(roles, **gone), settings=settings) if gone else prepared


def _scored(
    source: Any, prepared: Prepared, most_rows: int, given: Model, signed: AuditRecord | None
) -> Read:
    # Imported late, as is all that needs scikit-learn.
    from threadpoolctl import threadpool_limits

    from auditor.model.adapter import ModelError, kind_of, name_of, require_model
    from auditor.pipeline.scoring import Scoring

    require_model(given.model)
    scoring = Scoring(source, prepared, most_rows)
    try:
        with threadpool_limits(1):
            scored = scoring.of_model(given.model, signed.model if signed else None)
    except ModelError as error:
        raise InputError(f"The table could not be scored. {error} {error.said}".strip()) from error
    model = ModelAudit(kind=kind_of(given.model), name=name_of(given.model), sha256=given.sha256)
    label = [scoring.label] if scoring.label else []
    return Read(scored.table, label, [*scoring.notices, *scored.notices], scored.outcomes, scored.told(model))


def audit_to_compare(prepared: Prepared, read: Read) -> AuditRecord:
    """Without the drop, the scorecards and whatever else explains a figure. It can be signed all the same."""
    stages = Stages.searched(prepared, read.notices)
    if not stages.is_counted:
        return stages.record("monitor")
    stages.model, stages.compared = read.model, tuple(read.of_model)
    stages.identify()
    stages.compare(read.columns, by_finding=False)
    if prepared.settings.leakage and stages.found.groups:
        with stages.problems.during("Measuring leakage"):
            stages.measure_leakage(stages.widened.roles.candidates)
    return stages.record("monitor")


def against(
    record: AuditRecord, prepared: Prepared, terms: Terms, scored: Prepared, empty: Sequence[str] = ()
) -> AuditRecord:
    """``record``, which is the audit of ``prepared``, with its gate. ``scored`` holds the scores."""
    assert terms.signed is not None
    signed, problems, remeasured = terms.signed, Problems(record.problems), Remeasured()
    pair, count = Pair(record, signed), partial(_counted, prepared, signed)
    if record.groups:
        with problems.during("The comparison with the baseline"):
            confirmed = signed.findings.confirmed
            counts = count([finding.rule for finding in confirmed])
            unfit = dict.fromkeys(map(pair.signed_name, empty), "is not filled in")
            for finding in (finding for finding in confirmed if finding.rule not in counts):
                unfit |= _unfit(finding, prepared, signed)
            rules = [(finding, counts[finding.rule]) for finding in confirmed if finding.rule in counts]
            remeasured = Remeasured(rules, unfit, _leaks(prepared, pair), _held(scored, pair))
    record = gated(record.model_copy(update={"problems": tuple(problems)}), terms, remeasured)
    with suppress(OutOfTimeError):
        if gate := record.gate:
            worse = with_movers(gate.worse, pair, prepared.roles.groups, count)
            record = record.model_copy(update={"gate": gate.model_copy(update={"worse": worse})})
    return record


def _counted(prepared: Prepared, signed: AuditRecord, rules: Sequence[Rule]) -> dict[Rule, Finding]:
    """Rules of the signed table, on this one. Those that do not fit it are left out."""
    bound = {}
    for rule in rules:
        with suppress(InputError):
            bound[rule] = _bound(rule, prepared, signed)
    audited = set(prepared.roles.candidates)
    bound = {rule: fitted for rule, fitted in bound.items() if audited.issuperset(fitted.plain_columns)}
    if not bound or not prepared.roles.targets:
        return {}
    spelt = dict(zip(bound, respelt(list(bound.values()), prepared.dataset, prepared.run), strict=True))
    judged = judge_given(prepared, list(spelt.values()), must_exist=())
    counts = dict(
        zip((one.rule for one in judged), describe.findings(prepared, judged, drawn=0), strict=True)
    )
    return {rule: counts[fitted] for rule, fitted in spelt.items() if fitted in counts}


def _bound(rule: Rule, prepared: Prepared, signed: AuditRecord) -> Rule:
    """A column of 1 and 0 may have become one of true and false, or the other way round."""
    spelling: Spelling = {}
    for name, kind in _retyped([*rule.plain_columns, *rule.head.columns], prepared, signed).items():
        pairs = zip(TRUTHS.values(), TRUTHS, strict=True) if kind == "text" else TRUTHS.items()
        spelling |= {(name, old): {new} for old, new in pairs}
    return bind(rule.respelt(spelling) if spelling else rule, prepared.dataset.info)


def _retyped(names: Sequence[str], prepared: Prepared, signed: AuditRecord) -> dict[str, str]:
    """Those of these signed columns that now hold another kind of value, with that kind."""
    then = {column.reading.name: column.reading.kind for column in signed.columns}
    now = {column.name: column.kind for column in prepared.dataset.info.all_columns}
    kinds = {name: now[found] for name in names if name in then and (found := table.find(name, now))}
    return {name: kind for name, kind in kinds.items() if kind != then[name]}


def _unfit(finding: Finding, prepared: Prepared, signed: AuditRecord) -> dict[str, str]:
    """The columns to blame for a rule that could not be counted. Those that are gone are named elsewhere."""
    names = [column.name for column in prepared.dataset.info.all_columns]
    if not all(table.find(name, names) for name in finding.columns):
        return {}
    try:
        columns = _bound(finding.rule, prepared, signed).plain_columns
    except InputError:
        retyped = _retyped([*finding.columns, *finding.rule.head.columns], prepared, signed)
        return dict.fromkeys(retyped or finding.columns, "holds another kind of value")
    return {name: "is no longer audited" for name in columns if name not in prepared.roles.candidates}


def _held(scored: Prepared, pair: Pair) -> list[Outcomes]:
    """A score's outcomes at the signed share, or at the signed cutoff if the audit has them at a share."""
    signed, now = signed_score(pair.signed), next(iter(pair.audit.outcomes), None)
    if not (signed and now and now.score and now.positive and pair.signed_name(now.column) == signed.column):
        return []
    cutoff = signed.cutoff if scored.settings.approval_rate else None
    settings = replace(
        scored.settings,
        cutoff=cutoff,
        approval_rate=signed.share if cutoff is None else None,
        positive=(f"{now.column}={'high' if now.score.higher_is_favourable else 'low'}",),
    )
    roles = replace(scored.roles, candidates=(), controls=(), by=None)
    score = Reader(scored.dataset, roles, settings, scored.run).score(now.column, None)
    if score.cutoff == now.score.cutoff:
        return []
    return by_group([replace(score, other_cutoffs=())], scored.blocks, roles, scored.references, scored.run)


def _leaks(prepared: Prepared, pair: Pair) -> list[Leak]:
    if not pair.audit.leakage or not pair.signed.leakage:
        return []
    from auditor.gate.like_for_like import leaks_like_the_signed

    prepared, findings = prepared.with_summaries(), pair.audit.findings
    passed = telling_formulas(prepared, findings, columns_of(findings))
    # A column's formulas join leakage once it has a finding, which makes it jump. That is gated as a rule.
    signed = columns_of(pair.signed.findings)
    shared = [formula for formula in passed if signed.issuperset(map(pair.signed_name, formula.sources))]
    prepared = prepared.with_formulas(shared)
    dataset, roles, seed = prepared.dataset, prepared.roles, prepared.settings.seed
    return leaks_like_the_signed(pair, dataset, roles, seed, prepared.run, has_more=shared != passed)
