"""Auditing a table, checking given rules, and reopening a saved audit."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from auditor.api.result import Audit
from auditor.errors import InputError
from auditor.files import PathLike
from auditor.language.rule import Rule
from auditor.pipeline.audit import from_source
from auditor.pipeline.check import check as check_rules
from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding
from auditor.runtime import Progress, Run
from auditor.settings import Settings
from auditor.settings.config import with_config
from auditor.settings.retest import RetestSettings

Columns = str | Iterable[str] | None


def discover(
    table: Any,
    protected: Columns = None,
    *,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Audit:
    """Search ``table``, a path or a frame, for rules that reveal the groups of the ``protected`` columns.

    ``options`` are the command line's, as in ``min_recall=0.1``; they override those in the TOML file
    ``config``. ``progress`` is called with the name of a step, the work done and the work in all.
    """
    return _run("discover", table, settings_from(protected, config, options), progress)


def audit(
    table: Any,
    protected: Columns = None,
    *,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Audit:
    """``discover``, and what follows from it: leakage, the columns to drop, and outcomes by group."""
    return _run("audit", table, settings_from(protected, config, options), progress)


def check(
    table: Any,
    rules: str | Rule | Finding | Iterable[str | Rule | Finding] = (),
    *,
    audit: AuditRecord | PathLike | None = None,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Audit:
    """Count ``rules``, and the findings of an earlier ``audit``, on every row. Each becomes one finding.

    The earlier audit also supplies its roles, thresholds and way of reading values, unless they are given.
    """
    listed = [rules] if isinstance(rules, str | Rule | Finding) else rules
    given = [
        Rule.parse(own) if isinstance(own, str) else own.rule if isinstance(own, Finding) else own
        for own in listed
    ]
    options = with_config(config, options, Settings)
    saved: list[Rule] = []
    if audit is not None:
        earlier = audit if isinstance(audit, AuditRecord) else load(audit)
        saved = [finding.rule for finding in earlier.findings]
        settings: Settings = RetestSettings.after(earlier.settings, options)
    elif given:
        settings = Settings.build(options)
    else:
        raise InputError("Give a rule with --rule, or a saved audit with --audit.")
    run = Run.start(settings.timeout, settings.jobs, progress)
    return Audit.of(check_rules(table, given, saved, settings, run))


def load(path: PathLike) -> Audit:
    """Reopen an audit that was saved as JSON."""
    from auditor.record.saved import from_json

    try:
        saved = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return Audit.of(from_json(saved, str(path)))


def settings_from(protected: Columns, config: PathLike | None, options: dict[str, Any]) -> Settings:
    given = options if protected is None else {**options, "protected": protected}
    return Settings.build(with_config(config, given, Settings))


def _run(
    command: Literal["audit", "discover"], table: Any, settings: Settings, progress: Progress | None
) -> Audit:
    run = Run.start(settings.timeout, settings.jobs, progress)
    return Audit.of(from_source(command, table, settings, run))
