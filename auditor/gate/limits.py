"""Figures against fixed limits, for which no baseline is needed."""

from collections.abc import Iterator
from typing import Literal

from auditor.gate.baseline import rows_of
from auditor.gate.figures import levels_in, reference_among
from auditor.gate.leakage import without_mirrors
from auditor.record.audit import AuditRecord
from auditor.record.monitor import ENOUGH_ROWS, Breach, Uncompared
from auditor.record.outcomes import Outcomes, Rate
from auditor.settings.gate import Limits
from auditor.table.column import Value

_Ratio = tuple[Literal["impact ratio", "adjusted ratio"], Value, Rate, Value | None]
"""With its group, and its segment if it has one."""


def beyond_limits(audit: AuditRecord, limits: Limits) -> tuple[tuple[Breach, ...], list[Uncompared]]:
    """The breaches, worst first and segments last, and the limits that could not be applied."""
    large = {(group.protected, group.group) for group in audit.groups if rows_of(group) >= ENOUGH_ROWS}
    breaches, uncompared = [], []
    for name, figures in (("max_leakage", _leakage), ("min_impact_ratio", _ratios)):
        if (limit := getattr(limits, name)) is None:
            continue
        measured = list(figures(audit, limit))
        beyond = [figure for figure in measured if _beyond(figure) > 0]
        breaches += beyond
        if not beyond and not any((figure.protected, figure.group) in large for figure in measured):
            text = f"{Limits.flag(name)} cannot be applied: no group with {ENOUGH_ROWS} rows has that figure."
            uncompared.append(Uncompared(text=text, fails=True))
    return tuple(sorted(breaches, key=lambda figure: (bool(figure.by), -_beyond(figure)))), uncompared


def _beyond(figure: Breach) -> float:
    """Rounded, so that 40% against 50% meets a limit of 0.8."""
    return round((figure.value - figure.limit) * (1 if figure.kind == "leakage" else -1), 12)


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
        if outcomes.column == audit.outcomes[0].column:
            for kind, group, ratio, segment in (*_overall(outcomes), *_among_the_alike(outcomes)):
                yield Breach(
                    kind=kind,
                    protected=outcomes.protected,
                    group=group,
                    columns=(outcomes.column,),
                    value=ratio.value,
                    interval=ratio.interval,
                    limit=limit,
                    by=None if segment is None else outcomes.by,
                    segment=segment,
                )


def _overall(outcomes: Outcomes) -> Iterator[_Ratio]:
    shares = levels_in(outcomes.groups, None).get("impact ratio", {})
    for row in outcomes.groups:
        ratio, reference = row.impact_ratio, outcomes.reference
        if ratio and outcomes.reference_is == "best adjusted" and row.group in shares:
            # A limit is on the raw ratio, so --control must not soften it.
            reference = reference_among(shares, 1)
            ratio = shares[row.group].over(shares[reference])
        if ratio and row.group != reference:
            yield "impact ratio", row.group, ratio, None


def _among_the_alike(outcomes: Outcomes) -> Iterator[_Ratio]:
    """Only gaps that are clear of chance, since among many small segments some ratio is always low."""
    for row in outcomes.groups:
        raw, adjusted = row.impact_ratio, row.adjusted_ratio
        if raw and adjusted and "adjusted" in row.behind_in and adjusted.value < raw.value:
            yield "adjusted ratio", row.group, adjusted, None
    for segment in outcomes.segments:
        for row in segment.groups:
            if row.impact_ratio and "raw" in row.behind_in:
                yield "impact ratio", row.group, row.impact_ratio, segment.value
