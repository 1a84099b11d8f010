"""Comparing a table with a signed audit."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from auditor.api.auditing import load
from auditor.api.keywords import UNSET, OneOrMore, Share, options_in
from auditor.api.result import Audit, as_baseline
from auditor.files import PathLike
from auditor.gate.decision import Terms
from auditor.gate.decisions_file import read_decisions
from auditor.gate.inherit import MonitorSettings, settings_after
from auditor.gate.trend import trend_of
from auditor.pipeline.monitor import Model
from auditor.pipeline.monitor import monitor as compare_with
from auditor.record.audit import AuditRecord
from auditor.record.saved import sha256_of
from auditor.runtime import Progress, Run

Saved = AuditRecord | PathLike


def monitor(
    table: Any,
    baseline: Saved,
    *,
    history: Saved | Iterable[Saved] = (),
    model: Any = None,
    estimator: PathLike | None = UNSET,
    decisions: PathLike | None = None,
    dropped: OneOrMore = UNSET,
    alpha: Share = UNSET,
    proxy_tolerance: Share = UNSET,
    leakage_tolerance: Share = UNSET,
    impact_tolerance: Share = UNSET,
    max_leakage: Share | None = UNSET,
    min_impact_ratio: Share | None = UNSET,
    timeout: float | None = UNSET,
    jobs: int | None = UNSET,
    config: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Audit:
    """Audit ``table`` as ``baseline`` was audited, and say in ``gate`` whether anything is worse.

    ``baseline`` is an audit, or the path of a saved one. With the audits made since as ``history``, oldest
    first, the result also has a ``trend``. The audit of a model needs that ``model``, or its file as
    ``estimator``.

    Example::

        german = auditor.datasets.load_german()
        signed = auditor.audit(german[:500], "sex", label="credit_risk")
        result = auditor.monitor(german[500:], signed)
        print(result.gate.passed, result.gate.worse)
    """
    given = options_in(locals(), MonitorSettings)
    saved = [baseline, *([history] if isinstance(history, AuditRecord | str | os.PathLike) else history)]
    earlier = [named(audit, f"audit {number}") for number, audit in enumerate(saved, 1)]
    signed = as_baseline(earlier[0][1])
    if len(earlier) > 1:
        trend_of(earlier)  # Audits that make no trend are refused before the work starts.
    has_model = model is not None or given.get("estimator") is not None
    settings = settings_after(signed, given, table, MonitorSettings, has_model)
    scorer = None
    if has_model:
        from auditor.api.model import model_named  # Imported late, as is all that needs scikit-learn.

        scorer = Model(*model_named(model, settings.estimator))
    terms = Terms(settings, False, signed, sha256_of(baseline), read_decisions(decisions))
    record = compare_with(
        table, terms, settings, Run.start(settings.timeout, settings.jobs, progress), scorer
    )
    return Audit.of(record, trend=trend_of([*earlier, ("now", record)]) if len(earlier) > 1 else None)


def named(saved: Saved, otherwise: str = "") -> tuple[str, AuditRecord]:
    """An audit with the path of its file, or else the name of its table, by which a trend shows it."""
    if isinstance(saved, AuditRecord):
        return saved.source.name or otherwise, saved
    return str(Path(saved).absolute()).removesuffix(".json"), load(saved)
