"""One row a group: how far the table reveals it, by which rules, and its ratio to the reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from auditor.record.audit import GroupRecord
from auditor.record.finding import Finding
from auditor.record.outcomes import GroupOutcome, Outcomes
from auditor.report.blocks import Meter, ViewBlock
from auditor.report.context import Context
from auditor.report.entries import standing
from auditor.report.figures import favourable, in_its_unit, is_below, is_clearly_below, ratio_text
from auditor.report.names import group_name, group_of, short_phrase, size_of
from auditor.wording import counted, percent, series, some

_RULES = 2
_REVEALED = "Revealed: how well all columns together tell the group from the rest, from 0.5 (guessing) to 1."


@dataclass(frozen=True)
class RuleLine:
    number: int
    verdict: str
    columns: Sequence[str]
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
    withheld: bool
    revealed: Meter | None
    ratio: str
    below: str
    """That the group is behind, or how its ratio stands to four-fifths."""
    rules: Sequence[RuleLine]
    remark: str
    """What stands in place of the rules, or after them."""
    of_concern: bool


@dataclass(frozen=True)
class GroupTable(ViewBlock):
    """``rows`` are in the order in which they earn a place on a short screen."""

    kind = "group_table"
    rows: Sequence[GroupRow]
    legend: str
    measured: bool
    """Whether leakage was, without which no group has a bar."""
    outcome: str
    """The heading of the outcome's column. Empty without an outcome."""

    def leading(self, most: int) -> list[GroupRow]:
        return sorted(self.rows[:most], key=lambda row: row.place)

    def others(self, most: int) -> list[GroupRow]:
        return sorted(self.rows[most:], key=lambda row: row.place)

    @property
    def in_short(self) -> str:
        """For a screen without room for the table."""
        groups: dict[str, list[str]] = {}
        for row in self.rows:
            if row.rules and row.rules[0].verdict != "weak":
                groups.setdefault(" with ".join(row.rules[0].columns), []).append(row.name)
        revealed = [f"{some(names, 1)} by {columns}" for columns, names in groups.items()]
        more = "; and more" if revealed[2:] else ""
        return f"Revealed: {'; '.join(revealed[:2])}{more}." if revealed else ""

    def left_out(self, most: int) -> str:
        others = self.others(most)
        concerns = sum(row.of_concern for row in others)
        which = "revealed or behind" if self.outcome else "revealed"
        return counted(len(others), "more group") + (f", {concerns:,} of them {which}" if concerns else "")


def group_table(context: Context) -> GroupTable:
    compared = context.leading_outcomes
    outcomes = {
        group_name(outcomes.protected, group.group): group
        for outcomes in compared
        for group in outcomes.groups
    }
    rows = [
        _row(context, place, group, outcomes.get(group_of(group)))
        for place, group in enumerate(context.record.groups)
    ]
    order = _by_turns(context, rows, outcomes)
    heading, meaning = _outcome_column(context, compared[0]) if compared else ("", "")
    legend = [_REVEALED] if context.record.leakage else []
    legend += [f"{heading}: {meaning}."] if heading else []
    if weight := context.settings.weight:
        legend.append(f"Shares are weighted by {weight}.")
    return GroupTable(
        [rows[place] for place in order], " ".join(legend), bool(context.record.leakage), heading
    )


def _outcome_column(context: Context, outcomes: Outcomes) -> tuple[str, str]:
    """Its heading, and what it holds."""
    column, model = outcomes.column, context.record.model
    if outcomes.is_amount:
        if outcomes.positive is None:
            return "Mean", f"of {column}"
        return "Mean ratio", f"its mean {column}, against the reference"
    if outcomes.positive is None:
        return "Rate", f"how often {column} is {outcomes.selected}"
    good = f"it has the favourable outcome ({column} is {outcomes.selected})"
    favoured = "the model approves it" if model and column == model.score else good
    return "Impact ratio", f"how often {favoured}, against the reference"


def _row(context: Context, place: int, group: GroupRecord, outcome: GroupOutcome | None) -> GroupRow:
    name = group_of(group)
    found = context.findings_by_group.get(name, [])
    rules = [_line(context, name, finding) for finding in _leading(found)]
    unexplained = name in map(group_of, context.unexplained_leaks)
    leak = next((leak for leak in context.record.leakage or () if group_of(leak) == name), None)
    return GroupRow(
        place=place,
        name=name,
        size=size_of(group),
        withheld=group.withheld,
        revealed=Meter.of_auc(leak.auc) if leak else None,
        ratio=_ratio(outcome, context.leading_outcomes[0]) if outcome else "",
        below=_below(outcome) if outcome else "",
        rules=rules,
        remark="" if rules else _without_a_rule(context, group, outcome, bool(found), unexplained),
        of_concern=name in context.confirmed_by_group or unexplained or bool(outcome and outcome.behind),
    )


def _below(outcome: GroupOutcome) -> str:
    if "capped" in outcome.behind_in:
        return "behind when capped"
    if outcome.behind and "raw" not in outcome.behind_in:
        return "behind after adjusting" if "adjusted" in outcome.behind_in else "behind in a segment"
    if outcome.behind:
        return "under 4/5" if is_clearly_below(outcome) else "behind"
    return "maybe under 4/5" if is_below(outcome) else ""


def _leading(found: Sequence[Finding]) -> list[Finding]:
    """Confirmed before weak, one for each set of columns, and last a rule that repeats another's rows."""
    real = [finding for finding in found if finding.verdict != "unconfirmed"]
    best: dict[tuple[str, ...], Finding] = {}
    for finding in sorted(real, key=lambda f: (standing(f), f.same_rows_as is not None)):
        best.setdefault(finding.columns, finding)
    return list(best.values())[:_RULES]


def _line(context: Context, group: str, finding: Finding) -> RuleLine:
    """A rule for the other of two groups is turned round."""
    number, verdict, columns = context.number(finding), finding.verdict or "", finding.columns
    if finding.withheld:
        return RuleLine(number, verdict, columns, f"a rule on {series(columns)}, withheld", "", "")
    shares = context.standard.recall(finding), percent(finding.false_rate)
    members, others = shares if group_of(finding) == group else shares[::-1]
    return RuleLine(number, verdict, columns, short_phrase(finding), members, others)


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
    if group.estimated:
        return "Not searched."
    if not group.testable:
        return "Too small to test." if group.share < 1 else "No other group is large enough to compare with."
    if unexplained:
        return "No single rule; the columns reveal it together."
    if unconfirmed:
        return "Only rules that chance could explain."
    return "No rule found." if context.record.complete else "No rule found, in a partial search."


def _ratio(outcome: GroupOutcome, compared: Outcomes) -> str:
    if compared.positive is None and outcome.mean:
        return in_its_unit(outcome.mean.value)
    if compared.positive is None and outcome.selection_rate:
        return percent(outcome.selection_rate.value)
    if outcome.ratio is None:
        return "withheld" if outcome.no_estimate else ""
    return "reference" if outcome.ratio.is_reference else ratio_text(outcome.ratio.value)


def _by_turns(context: Context, rows: Sequence[GroupRow], outcomes: dict[str, GroupOutcome]) -> list[int]:
    """Groups that are revealed or under four-fifths first, then the others that are behind, then the rest.

    Protected columns take turns. So, within one, do the most revealed, the most clearly behind and the
    largest group, so that size alone decides nothing. Among the unremarkable, the largest goes first.
    """
    groups = context.record.groups
    leading = {*context.confirmed_by_group, *map(group_of, context.unexplained_leaks)}

    def revealed(at: int) -> float:
        meter, found = rows[at].revealed, context.findings_by_group.get(rows[at].name, [])
        return -meter.length if meter else -max((f.separation for f in _leading(found)), default=-1)

    def behind(at: int) -> float:
        outcome = outcomes.get(rows[at].name)
        return outcome.impact_ratio.interval[1] if outcome and outcome.impact_ratio else 2 + revealed(at)

    def largest(at: int) -> float:
        return -groups[at].rows

    tiers: list[dict[str, list[int]]] = [{}, {}, {}, {}]
    for at, (group, row) in enumerate(zip(groups, rows, strict=True)):
        outcome = outcomes.get(row.name)
        is_under = outcome and outcome.behind and "raw" in outcome.behind_in and is_clearly_below(outcome)
        leads = row.name in leading or is_under
        tier = 0 if leads else 1 if row.of_concern else 2 if group.testable else 3
        tiers[tier].setdefault(group.protected, []).append(at)
    order = []
    for tier, queues in enumerate(tiers):
        keys = (revealed, behind, largest) if tier < 2 else (largest, behind, revealed)
        order += _in_turn([_in_turn([sorted(queue, key=key) for key in keys]) for queue in queues.values()])
    return order


def _in_turn(queues: Sequence[Sequence[int]]) -> list[int]:
    return list(dict.fromkeys(item for item in chain(*zip_longest(*queues)) if item is not None))
