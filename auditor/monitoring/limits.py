"""Figures against fixed limits, for which no baseline is needed."""

from collections.abc import Iterator, Sequence

from auditor.monitoring.groups import rows_of
from auditor.monitoring.leakage import without_mirrors
from auditor.record.audit import AuditRecord
from auditor.record.monitor import ENOUGH_ROWS, Breach, Gate, Uncompared
from auditor.settings.gate import Limits
from auditor.wording import counted


def with_limits(audit: AuditRecord, limits: Limits) -> AuditRecord:
    """A small group's figure is mostly noise, so it breaches a limit only with its whole interval."""
    if limits.max_leakage is None and limits.min_impact_ratio is None:
        return audit
    gate = audit.gate or Gate()
    large = {(g.protected, g.group) for g in audit.groups if rows_of(g) >= ENOUGH_ROWS}
    breaches, uncompared = [], list(gate.uncompared)
    for name, figures in (("max_leakage", _leakage), ("min_impact_ratio", _ratios)):
        if (limit := getattr(limits, name)) is None:
            continue
        measured = [(one, (one.protected, one.group) in large) for one in figures(audit, limit)]
        beyond = [(one, sure) for one, sure in measured if _beyond(one, [one.value]) > 0]
        own = [one for one, sure in beyond if sure or _beyond(one, one.interval) > 0]
        breaches += own
        if not own and not any(sure for _, sure in measured):
            text = f"{Limits.flag(name)} cannot be applied: no group with {ENOUGH_ROWS} rows has that figure."
            uncompared.append(Uncompared(text=text, fails=True))
        elif doubtful := len(beyond) - len(own):
            text = f"Beyond {Limits.flag(name)}, but on too few rows to tell: {counted(doubtful, 'group')}."
            uncompared.append(Uncompared(text=text, fails=False))
    changes = {
        "finished": not audit.problems,
        "breaches": tuple(sorted(breaches, key=lambda one: -_beyond(one, [one.value]))),
        "uncompared": tuple(sorted(uncompared, key=lambda one: not one.fails)),
        "max_leakage": limits.max_leakage,
        "min_impact_ratio": limits.min_impact_ratio,
    }
    return audit.model_copy(update={"gate": gate.model_copy(update=changes)})


def _beyond(figure: Breach, values: Sequence[float]) -> float:
    """Rounded, so that 40% against 50% meets a limit of 0.8."""
    return round(min(values) - figure.limit if figure.kind == "leakage" else figure.limit - max(values), 12)


def _leakage(audit: AuditRecord, limit: float) -> Iterator[Breach]:
    for leak in without_mirrors(audit.leakage or (), audit):
        yield Breach(
            kind="leakage",
            protected=leak.protected,
            group=leak.group,
            columns=(),
            value=leak.auc,
            interval=leak.interval,
            limit=limit,
        )


def _ratios(audit: AuditRecord, limit: float) -> Iterator[Breach]:
    """Those of the decisions where there are any: a model is not to blame for its label."""
    for outcomes in audit.outcomes:
        for own in outcomes.groups if outcomes.column == audit.outcomes[0].column else ():
            if own.impact_ratio and own.group != outcomes.reference:
                yield Breach(
                    kind="impact ratio",
                    protected=outcomes.protected,
                    group=own.group,
                    columns=(outcomes.column,),
                    value=own.impact_ratio.value,
                    interval=own.impact_ratio.interval,
                    limit=limit,
                )
