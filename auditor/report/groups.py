"""One row a group: how far the table reveals it, by which rules, and its impact ratio."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import TypeVar

from auditor.record.audit import GroupRecord
from auditor.record.finding import Finding
from auditor.record.outcomes import GroupOutcome, Outcomes
from auditor.report.blocks import Block, Meter
from auditor.report.context import Context
from auditor.report.entries import standing
from auditor.report.names import group_name, group_of, size_of
from auditor.report.phrases import short_phrase
from auditor.report.ratios import favourable, is_below, is_clearly_below, ratio_text
from auditor.wording import counted, percent, series

T = TypeVar("T")
_RULES = 2
_NO_RULE = "No rule found."


@dataclass(frozen=True)
class RuleLine:
    number: int
    verdict: str
    phrase: str
    members: str
    """The share of the group that matches. Empty for a rule that is withheld."""
    others: str

    @property
    def text(self) -> str:
        shares = f": {self.members} of them, {self.others} of others" if self.members else ""
        return f"{self.phrase}{shares}{' (weak)' if self.verdict == 'weak' else ''}"


@dataclass(frozen=True)
class GroupRow:
    place: int
    """Among the audit's groups."""
    name: str
    size: str
    revealed: Meter | None
    no_figure: str
    """What stands in place of the bar, where there is none."""
    ratio: str
    below: str
    """How the ratio stands to four-fifths, if it is under it."""
    rules: Sequence[RuleLine]
    remark: str
    """What stands in place of the rules, or after them."""
    of_concern: bool


@dataclass(frozen=True)
class GroupTable(Block):
    """``rows`` are in the order in which they earn a place on a short screen."""

    kind = "group_table"
    rows: Sequence[GroupRow]
    legend: str
    outcome: str
    """The heading of the outcome's column. Empty without an outcome."""

    def leading(self, most: int) -> list[GroupRow]:
        return sorted(self.rows[:most], key=lambda row: row.place)

    def others(self, most: int) -> list[GroupRow]:
        return sorted(self.rows[most:], key=lambda row: row.place)

    def left_out(self, most: int) -> str:
        others = self.others(most)
        concerns = sum(row.of_concern for row in others)
        which = "revealed or under four-fifths" if self.outcome else "revealed"
        return counted(len(others), "more group") + (f", {concerns:,} of them {which}" if concerns else "")


def group_table(context: Context) -> GroupTable:
    found: dict[str, list[tuple[int, Finding]]] = {}
    for number, finding in enumerate(context.record.findings, 1):
        found.setdefault(group_of(finding), []).append((number, finding))
    compared = context.leading_outcomes
    outcomes = {group_name(own.protected, group.group): group for own in compared for group in own.groups}
    rows = [
        _row(context, place, group, found.get(group_of(group), []), outcomes.get(group_of(group)))
        for place, group in enumerate(context.record.groups)
    ]
    order = _by_turns(context.record.groups, rows, outcomes)
    heading = "" if not compared else "Rate" if compared[0].positive is None else "Impact ratio"
    return GroupTable([rows[place] for place in order], " ".join(_legend(context)), heading)


def _legend(context: Context) -> Iterator[str]:
    by = "all columns together tell" if context.record.leakage else "its best rule alone tells"
    yield f"Revealed: how well {by} the group from the rest, from 0.5 (guessing) to 1."
    compared = context.leading_outcomes
    if compared and compared[0].positive is None:
        yield f"Rate: how often {compared[0].column} is {compared[0].selected}."
    elif compared:
        yield f"Impact ratio: how often {_favoured(context, compared[0])}, against the reference."
    if weight := context.settings.weight:
        yield f"Shares are weighted by {weight}."


def _favoured(context: Context, outcomes: Outcomes) -> str:
    if context.record.model and outcomes.column == context.record.model.score:
        return "the model approves it"
    return f"it has the favourable outcome ({outcomes.column} is {outcomes.selected})"


def _row(
    context: Context,
    place: int,
    group: GroupRecord,
    found: Sequence[tuple[int, Finding]],
    outcome: GroupOutcome | None,
) -> GroupRow:
    name, real = group_of(group), [(n, f) for n, f in found if f.verdict != "unconfirmed"]
    rules = [_line(context, number, finding) for number, finding in _leading(real)]
    below = "" if not outcome or not is_below(outcome) else "under 4/5"
    if outcome and below and not is_clearly_below(outcome):
        below = "maybe under 4/5"
    unexplained = name in map(group_of, context.unexplained_leaks)
    remark = "" if rules else _without_a_rule(context, group, outcome, bool(found), unexplained)
    # Where the bar is the best rule's, the want of a rule is said in its place, and only there.
    lacks_rule = not context.record.leakage and group.testable and not rules
    return GroupRow(
        place=place,
        name=name,
        size=size_of(group),
        revealed=_revealed(context, name, [finding for _, finding in real]),
        no_figure="no rule found" if lacks_rule else "not measured",
        ratio=_ratio(outcome, context),
        below=below,
        rules=rules,
        remark="" if lacks_rule and remark == _NO_RULE else remark,
        of_concern=name in context.confirmed_by_group or unexplained or below == "under 4/5",
    )


def _leading(found: Sequence[tuple[int, Finding]]) -> list[tuple[int, Finding]]:
    """Confirmed before weak, and a rule on other rows before one that repeats the first."""
    return sorted(found, key=lambda own: (standing(own[1]), own[1].same_rows_as is not None))[:_RULES]


def _line(context: Context, number: int, finding: Finding) -> RuleLine:
    verdict = finding.verdict or ""
    if finding.withheld:
        return RuleLine(number, verdict, f"a rule on {series(finding.columns)}, withheld", "", "")
    others = percent(finding.fp / ((finding.fp + finding.tn) or 1))
    return RuleLine(number, verdict, short_phrase(finding), context.standard.recall(finding), others)


def _without_a_rule(
    context: Context, group: GroupRecord, outcome: GroupOutcome | None, unconfirmed: bool, unexplained: bool
) -> str:
    if group.withheld:
        return "Too small to show."
    if group.left_out:
        rate = outcome and outcome.selection_rate
        selected = (
            f", of whom {percent(rate.value)} have {favourable(context.leading_outcomes[0])}" if rate else ""
        )
        return (
            f"Left out, as too small: {group.people} {'person' if group.people == 1 else 'people'}{selected}."
        )
    if not group.testable:
        return "Too small to test." if group.share < 1 else "No other group is large enough to compare with."
    if unexplained:
        return "No single rule; the columns reveal it together."
    if unconfirmed:
        return "Only rules that chance could explain."
    return _NO_RULE if context.record.complete else "No rule found, in a partial search."


def _revealed(context: Context, name: str, found: Sequence[Finding]) -> Meter | None:
    """Without a boosted model, the best rule's own AUC: a half, and half of its separation."""
    if leakage := context.record.leakage:
        auc = next((leak.auc for leak in leakage if group_of(leak) == name), None)
    else:
        auc = max((0.5 + finding.separation / 2 for finding in found if not finding.withheld), default=None)
    return None if auc is None else Meter.of_auc(auc)


def _ratio(outcome: GroupOutcome | None, context: Context) -> str:
    if outcome and outcome.selection_rate and context.leading_outcomes[0].positive is None:
        return percent(outcome.selection_rate.value)
    if outcome is None or outcome.impact_ratio is None:
        return ""
    return "reference" if outcome.impact_ratio.interval == (1, 1) else ratio_text(outcome.impact_ratio.value)


def _by_turns(
    groups: Sequence[GroupRecord], rows: Sequence[GroupRow], outcomes: dict[str, GroupOutcome]
) -> list[int]:
    """Groups of concern first, then those that are clearly behind their reference, then the others.

    Protected columns take turns. So, within one, do the most revealed, the most clearly behind and the
    largest group, so that size alone decides nothing. Among the unremarkable, the largest goes first.
    """

    def revealed(at: int) -> float:
        meter = rows[at].revealed
        return -meter.length if meter else 1

    def behind(at: int) -> float:
        outcome = outcomes.get(rows[at].name)
        return outcome.impact_ratio.interval[1] if outcome and outcome.impact_ratio else 2 + revealed(at)

    def largest(at: int) -> float:
        return -groups[at].rows

    keys = (revealed, behind, largest)
    queues: dict[tuple[int, str], list[int]] = {}
    for at, (group, row) in enumerate(zip(groups, rows, strict=True)):
        tier = 0 if row.of_concern else 3 if not group.testable else 1 if behind(at) < 1 else 2
        queues.setdefault((tier, group.protected), []).append(at)
    return [
        at
        for tier in range(4)
        for at in _in_turn(
            [
                _in_turn([sorted(queue, key=key) for key in (keys if tier < 2 else keys[::-1])])
                for (own_tier, _), queue in queues.items()
                if own_tier == tier
            ]
        )
    ]


def _in_turn(queues: Sequence[Sequence[T]]) -> list[T]:
    return list(dict.fromkeys(item for item in chain(*zip_longest(*queues)) if item is not None))
