"""Auditing a table, checking given rules, and reopening a saved audit."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from auditor.api.keywords import UNSET, ByColumn, OneOrMore, Protected, Share, options_in, with_series
from auditor.api.result import Audit, as_baseline
from auditor.errors import InputError
from auditor.files import PathLike
from auditor.gate.decision import Terms, gated
from auditor.gate.decisions_file import read_decisions
from auditor.gate.inherit import require_same_thresholds, settings_after, with_signed_bands
from auditor.language.rule import Rule
from auditor.pipeline.audit import from_source
from auditor.pipeline.check import check as check_rules
from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding
from auditor.record.saved import from_json, sha256_of
from auditor.runtime import Progress, Run
from auditor.settings import Settings
from auditor.settings.gate import AuditSettings, GateSettings, RetestSettings

S = TypeVar("S", bound=Settings)


def discover(
    table: Any,
    protected: Protected = None,
    *,
    label: str | None = UNSET,
    ignore: OneOrMore = UNSET,
    feature: OneOrMore = UNSET,
    id: str | None = UNSET,
    weight: str | None = UNSET,
    bands: ByColumn = UNSET,
    pool: ByColumn = UNSET,
    intersect: bool = UNSET,
    engine: OneOrMore = UNSET,
    max_columns: int = UNSET,
    min_strength: float = UNSET,
    min_recall: Share = UNSET,
    min_precision: Share = UNSET,
    min_coverage: Share = UNSET,
    alpha: Share = UNSET,
    paper: bool = UNSET,
    seed: int = UNSET,
    timeout: float | None = UNSET,
    jobs: int | None = UNSET,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Audit:
    """Search ``table``, a path or a frame, for rules that reveal the groups of the ``protected`` columns.

    Every setting of ``auditor audit --help`` is a keyword, and overrides the TOML file ``config``.
    ``progress`` is called with the name of a step, the work done and the work in all.

    Example::

        german = auditor.datasets.load_german()
        for finding in auditor.discover(german, "sex", min_recall="20%").findings.confirmed:
            print(finding.sentence)
    """
    table, protected = with_series(table, protected)
    return _run("discover", table, Settings.build(options_in(locals(), Settings)), progress)


def audit(
    table: Any,
    protected: Protected = None,
    *,
    probabilities: ByColumn = UNSET,
    label: str | None = UNSET,
    prediction: str | None = UNSET,
    positive: object = UNSET,
    reference: ByColumn = UNSET,
    control: OneOrMore = UNSET,
    by: str | None = UNSET,
    approval_rate: Share | None = UNSET,
    cutoff: float | None = UNSET,
    ignore: OneOrMore = UNSET,
    feature: OneOrMore = UNSET,
    id: str | None = UNSET,
    weight: str | None = UNSET,
    bands: ByColumn = UNSET,
    pool: ByColumn = UNSET,
    intersect: bool = UNSET,
    engine: OneOrMore = UNSET,
    max_columns: int = UNSET,
    min_strength: float = UNSET,
    min_recall: Share = UNSET,
    min_precision: Share = UNSET,
    min_coverage: Share = UNSET,
    alpha: Share = UNSET,
    paper: bool = UNSET,
    leakage: bool = UNSET,
    keep: OneOrMore = UNSET,
    cost: ByColumn = UNSET,
    max_leakage: Share | None = UNSET,
    min_impact_ratio: Share | None = UNSET,
    fail_on_proxy: bool = False,
    baseline: AuditRecord | PathLike | None = None,
    decisions: PathLike | None = None,
    seed: int = UNSET,
    timeout: float | None = UNSET,
    jobs: int | None = UNSET,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Audit:
    """``discover``, and what follows from it: leakage, the columns to drop, and outcomes by group.

    With ``max_leakage``, ``min_impact_ratio`` or ``fail_on_proxy``, ``gate.passed`` says whether it passes.
    ``decisions`` is a TOML file of what was decided about the proxies; ``to_decisions`` starts one.

    Example::

        german = auditor.datasets.load_german()
        audit = auditor.audit(german, ["sex", "age"], bands={"age": 26}, label="credit_risk")
        print(audit.remedy.drop)
    """
    table, protected = with_series(table, protected)
    settings, terms = with_terms(AuditSettings, options_in(locals(), AuditSettings), fail_on_proxy, baseline)
    terms = replace(terms, decisions=read_decisions(decisions))
    return Audit.of(gated(_run("audit", table, settings, progress), terms))


def check(
    table: Any,
    rules: str | Rule | Finding | Iterable[str | Rule | Finding] = (),
    *,
    audit: AuditRecord | PathLike | None = None,
    dropped: OneOrMore = (),
    fail_on_proxy: bool = False,
    decisions: PathLike | None = None,
    protected: OneOrMore = UNSET,
    label: str | None = UNSET,
    weight: str | None = UNSET,
    bands: ByColumn = UNSET,
    min_strength: float = UNSET,
    min_recall: Share = UNSET,
    min_precision: Share = UNSET,
    min_coverage: Share = UNSET,
    alpha: Share = UNSET,
    paper: bool = UNSET,
    timeout: float | None = UNSET,
    jobs: int | None = UNSET,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Audit:
    """Count ``rules``, and the findings of an earlier ``audit``, on every row. Each becomes one finding.

    The earlier audit also supplies its roles, thresholds and way of reading values, unless they are given.
    If a column of its confirmed rules is gone, and is not named in ``dropped``, ``gate`` says so.

    Example::

        german = auditor.datasets.load_german()
        finding = auditor.check(german, "housing = rent -> sex = female").findings[0]
        print(finding.precision, finding.verdict)
    """
    options = options_in(locals(), Settings)
    options.setdefault("engine", "complete")  # Nothing is searched, so related tables bring in no other.
    if protected is None:
        options["protected"] = ()  # Here it is no positional parameter, so None was really given.
    listed = [rules] if isinstance(rules, str | Rule | Finding) else rules
    given = [
        Rule.parse(rule) if isinstance(rule, str) else rule.rule if isinstance(rule, Finding) else rule
        for rule in listed
    ]
    saved: list[Rule] = []
    earlier = None
    if audit is not None:
        earlier = as_record(audit)
        saved = [finding.rule for finding in earlier.findings]
        settings: Settings = settings_after(earlier, options, table, RetestSettings)
    elif given:
        settings = Settings.build(options)
    else:
        raise InputError("Give a rule with --rule, or a saved audit with --audit.")
    gate = GateSettings.build({"dropped": dropped})
    terms = Terms(gate, fail_on_proxy, earlier, sha256_of(audit), read_decisions(decisions))
    run = Run.start(settings.timeout, settings.jobs, progress)
    return Audit.of(gated(check_rules(table, given, saved, settings, run), terms))


def load(path: PathLike) -> Audit:
    """Reopen an audit that was saved as JSON."""
    try:
        saved = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return Audit.of(from_json(saved, str(path)))


def as_record(saved: AuditRecord | PathLike) -> AuditRecord:
    return saved if isinstance(saved, AuditRecord) else load(saved)


def with_terms(
    kind: type[S], options: Mapping[str, Any], fail_on_proxy: bool, baseline: AuditRecord | PathLike | None
) -> tuple[S, Terms]:
    """The settings of an audit, and what its gate holds it to. A baseline supplies its bands."""
    settings, signed = kind.build(options), None
    if baseline is not None:
        if not fail_on_proxy:
            raise InputError("--baseline only changes what --fail-on-proxy fails on. Give both.")
        signed = as_baseline(as_record(baseline))
        require_same_thresholds(settings, signed)
        settings = kind.build({**options, "bands": with_signed_bands(signed, settings)})
    return settings, Terms(GateSettings.among(settings.stored()), fail_on_proxy, signed, sha256_of(baseline))


def _run(
    command: Literal["audit", "discover"], table: Any, settings: Settings, progress: Progress | None
) -> Audit:
    run = Run.start(settings.timeout, settings.jobs, progress)
    return Audit.of(from_source(command, table, settings, run))
