"""What the drop does to a model of the label, in words and as a table."""

from collections.abc import Iterator

from auditor.record.outcomes import Rate
from auditor.record.remedy import ImpactChange, LabelCost
from auditor.report.blocks import Line, TextTable, bold, paragraph
from auditor.report.names import group_name, group_of
from auditor.wording import percent, series

_GROUPS_IN_ANSWER, _LEAST_ROWS = 3, 30
_A_CHANGE = 0.02
_CHEAP, _UNTOLD, _UNSURE = "The drop costs little", "The drop's cost cannot be told", "The drop may be costly"


def in_short(cost: LabelCost) -> str:
    figures = f"AUC on {cost.column} goes from {cost.auc_before:.3f} to {cost.auc_after:.3f}"
    return f"{_verdict(cost)}: {figures}, and no group is left worse off."


def is_harmless(cost: LabelCost) -> bool:
    """It is known to cost little, and no group that has enough rows to say is left worse off."""
    return _verdict(cost) == _CHEAP and not any(_is_worse(before, after) for _, before, after in _known(cost))


def _known(cost: LabelCost) -> list[tuple[ImpactChange, float, float]]:
    return [
        (impact, impact.before.value, impact.after.value)
        for impact in cost.impact
        if impact.before and impact.after and impact.rows >= _LEAST_ROWS
    ]


def _is_worse(before: float, after: float) -> bool:
    return after < min(1, before) - _A_CHANGE


def _verdict(cost: LabelCost) -> str:
    low = cost.interval_before[0] if cost.interval_before else cost.auc_before
    if low <= 0.5:
        return _UNTOLD
    if not cost.costly:
        return _CHEAP
    return "The drop is costly" if cost.auc_after < low else _UNSURE


def lines(cost: LabelCost) -> Iterator[Line]:
    # Two decimals could show a costly drop as a loss of 0.01, or a cheap one as 0.02.
    figures = (
        f"a boosted model's AUC on {cost.column} goes from {cost.auc_before:.3f} to {cost.auc_after:.3f}."
    )
    verdict = _verdict(cost)
    remark = {_UNTOLD: " It is guessing either way.", _UNSURE: " More rows would tell."}.get(verdict, "")
    yield paragraph(bold(f"{verdict}:"), f" {figures}{remark}")
    if verdict != _UNTOLD and cost.approval_rate is not None and (changes := _lowest(cost)):
        yield f"With {percent(cost.approval_rate)} approved, the lowest impact ratios go {series(changes)}."


def _lowest(cost: LabelCost) -> list[str]:
    """The groups that fare worst before or after, among those with enough rows to say."""
    known = sorted(_known(cost), key=lambda entry: min(entry[1:]))
    return [
        f"from {before:.2f} to {after:.2f} for {group_of(impact)}"
        + (" (worse)" if _is_worse(before, after) else "")
        for impact, before, after in known[:_GROUPS_IN_ANSWER]
    ]


def table(cost: LabelCost) -> TextTable:
    rows = [
        [
            group_of(impact),
            group_name(impact.protected, impact.reference),
            f"{impact.rows:,}",
            _ratio(impact.before),
            _ratio(impact.after),
        ]
        for impact in cost.impact
    ]
    note = (
        f"Two boosted models of {cost.column}, with all candidates and without the dropped columns, "
        f"each approve {percent(cost.approval_rate or 0)} of held-out rows. They are not your model. "
        "In brackets: 95% intervals."
    )
    header = ["Group", "Against", "Held-out rows", "Before", "After"]
    return TextTable("Impact ratios before and after the drop", header, "llrrr", rows, [note])


def _ratio(ratio: Rate | None) -> str:
    return "" if ratio is None else f"{ratio.value:.2f} ({ratio.interval[0]:.2f} to {ratio.interval[1]:.2f})"
