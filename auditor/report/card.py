"""One rule with its evidence, in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from auditor.language.literal import as_text, quote
from auditor.record.finding import Distribution, Effect, Finding, HeldOut
from auditor.report.blocks import Block, Paragraph, Span, bold, paragraph
from auditor.report.context import Context
from auditor.report.figures import estimate, limit, points, signed_percent
from auditor.report.names import group_of
from auditor.settings import Thresholds
from auditor.table.table import RARE
from auditor.wording import amount, counted, percent, series

DRAWN = 100
"""Findings whose columns' distributions are drawn."""
SORT_FIGURES = ("recall", "precision", "coverage", "gain", "lift")
_VALUES_LISTED = 4


@dataclass(frozen=True)
class Bar:
    """A share in words, and its length where the longest of its chart is 1."""

    text: str
    length: float


@dataclass(frozen=True)
class HistogramRow:
    label: str
    in_rule: bool
    members: Bar
    others: Bar


@dataclass(frozen=True)
class Histogram:
    column: str
    rows: Sequence[HistogramRow]


@dataclass(frozen=True)
class Card:
    """Its texts are worked out on demand, since a summary shows few of the cards."""

    finding: Finding
    context: Context
    number: int | None = None
    """None for a rule that is no finding, such as a nearest miss."""
    twins: list["Card"] = field(default_factory=list)
    """Later findings that match nearly the same rows."""

    @property
    def group(self) -> str:
        return group_of(self.finding)

    @property
    def title(self) -> str:
        rule = short_rule(self.finding)
        return rule if self.number is None else f"{self.number}. {rule}"

    @property
    def sort_keys(self) -> dict[str, float]:
        return {name: getattr(self.finding, name) for name in SORT_FIGURES}

    @property
    def tags(self) -> list[str]:
        finding = self.finding
        tags = [self.group, f"recall {percent(finding.recall)}"]
        tags += [f"linked to {effect.column}" for effect in finding.effects if effect.drives]
        if finding.held_out:
            tags.append(f"held out: {matches(finding.held_out)}")
        return tags

    @cached_property
    def missed(self) -> list[str]:
        return list(shortfalls(self.finding, self.context.thresholds).values())

    @property
    def p_value(self) -> str:
        if self.context.thresholds.paper:
            return "not tested"
        return "below 0.0001" if self.finding.p_value < 1e-4 else f"{self.finding.p_value:.2g}"

    @property
    def figures(self) -> dict[str, Paragraph]:
        f = self.finding
        correction = "" if self.context.thresholds.paper else ", corrected for all rules a search could try"
        explained = {
            "Precision": (estimate(f.precision, f.precision_interval), " of matches are in the group"),
            "Recall": (estimate(f.recall, f.recall_interval), " of the group match"),
            "Coverage": (percent(f.coverage), " of all rows match and are in the group"),
            "Gain": (signed_percent(f.gain), " of the way from the base rate to 100%"),
            "Lift": (f"{f.lift:.2f}", " times the base rate"),
            "p-value": (self.p_value, correction),
        }
        figures = {name: paragraph(bold(figure), meaning) for name, (figure, meaning) in explained.items()}
        if f.found_by and f.found_by != ("check",):
            noun = "engines" if len(f.found_by) > 1 else "engine"
            figures["Found by"] = paragraph(f"the {series(f.found_by)} {noun}")
        return figures

    @property
    def remarks(self) -> list[Paragraph]:
        finding, remarks = self.finding, []
        if self.missed and finding.confirmed:
            remarks.append(paragraph(f"Not a proxy in the strict sense: {series(self.missed)}."))
        remarks += map(paragraph, self._further_tests())
        if finding.same_rows_as is not None:
            twin = finding.same_rows_as + 1
            link = Span(f"finding {twin}", "link", f"finding-{twin}")
            remarks.append(paragraph("It matches nearly the same rows as ", link, "."))
        if finding.rare_values:
            remarks.append(
                paragraph(f"A value that fewer than {RARE} rows have is masked here. The JSON names it.")
            )
        return remarks

    @property
    def in_full(self) -> bool:
        return self.number is None or self.number <= DRAWN

    @property
    def histograms(self) -> list[Histogram]:
        drawn = self.finding.distributions if self.in_full else ()
        return [_histogram(distribution) for distribution in drawn if distribution.bins]

    @property
    def forms(self) -> dict[str, str]:
        rule = self.finding.rule
        return {"Rule": str(rule), "Prolog": rule.prolog}

    @property
    def lines(self) -> list[str]:
        """The evidence as plain text."""
        f = self.finding
        if self.missed:
            outcome = f"Misses {counted(len(self.missed), 'threshold')}: {series(self.missed)}."
        else:
            outcome = "Meets every threshold."
        return [
            f.sentence,
            f"TP {amount(f.tp)}   FP {amount(f.fp)}   FN {amount(f.fn)}   TN {amount(f.tn)}",
            f"Recall {estimate(f.recall, f.recall_interval)}, "
            f"precision {estimate(f.precision, f.precision_interval)}, coverage {percent(f.coverage)}.",
            f"Base rate {percent(f.base_rate)}, gain {signed_percent(f.gain)}, "
            f"lift {f.lift:.2f}, corrected p-value {self.p_value}.",
            *self._further_tests(),
            f"Verdict: {f.verdict or 'none'}. {outcome}",
        ]

    def _further_tests(self) -> list[str]:
        held_out = [_held_out(self.finding.held_out)] if self.finding.held_out else []
        return held_out + [_effect(effect, self.context) for effect in self.finding.effects]


@dataclass(frozen=True)
class Cards(Block):
    kind = "cards"
    cards: Sequence[Card]


def _histogram(distribution: Distribution) -> Histogram:
    bins = distribution.bins
    members = sum(one.members for one in bins) or 1
    others = sum(one.others for one in bins) or 1
    longest = max(max(one.members / members, one.others / others) for one in bins) or 1

    def bar(share: float) -> Bar:
        return Bar(percent(share).replace("under ", "<").replace("over ", ">"), share / longest)

    rows = [HistogramRow(b.label, b.fires, bar(b.members / members), bar(b.others / others)) for b in bins]
    return Histogram(distribution.column, rows)


def _held_out(half: HeldOut) -> str:
    if not half.tp + half.fp:
        return "It matches no held-out row, so it could not be tested."
    return (
        f"On held-out rows, which played no part in choosing it, the rule is right for {matches(half)} "
        f"({percent(half.precision)}); its p-value comes from those."
    )


def _effect(of: Effect, context: Context) -> str:
    positive = next(
        (as_text(by.positive) for by in context.record.outcomes if by.column == of.column), "positive"
    )
    rates = (
        f"The outcome {of.column} is {positive} for {percent(of.rate_fired)} of the rows that match and "
        f"{percent(of.rate_elsewhere)} of the others."
    )
    if of.difference is None or of.interval is None:
        return f"{rates} No group has rows on both sides, so the rule cannot be told apart from the group."
    low, high = map(points, of.interval)
    reading = "the rule is linked to the outcome" if of.drives else "no clear effect of 5 points or more"
    difference = f"{points(of.difference)} points ({low} to {high})"
    return f"{rates} Between rows of the same group the difference is {difference}: {reading}."


def shortfalls(finding: Finding, limits: Thresholds) -> dict[str, str]:
    """The thresholds that a rule misses, by name, each with the figure that misses it."""
    shares = [
        ("recall", finding.recall, limits.min_recall),
        ("precision", finding.precision, limits.min_precision),
        ("coverage", finding.coverage, limits.min_coverage),
    ]
    if not limits.paper:
        shares.append(("gain", finding.gain, limits.min_gain))
        if (half := finding.held_out) and half.tp + half.fp:
            shares.append(("held-out gain", half.gain, limits.min_gain))
    missed = {name: f"{name} {x:.1%} is not above {limit(bar)}" for name, x, bar in shares if x <= bar}
    if limits.paper:
        return missed
    if finding.precision <= limits.min_precision and finding.lift <= limits.min_lift:
        missed["lift"] = f"lift {finding.lift:.2f} is not above {limits.min_lift:g}"
    if finding.p_value >= limits.alpha:
        missed["p-value"] = f"the corrected p-value {finding.p_value:.2g} is not below {limits.alpha:g}"
    return missed


def matches(counts: Finding | HeldOut) -> str:
    """How many of a rule's rows are in the group."""
    return f"{amount(counts.tp)} of {amount(counts.tp + counts.fp)}"


def short_rule(finding: Finding) -> str:
    """The rule's text, with a long set of values given by its size."""
    body = [
        f"{quote(c.column)} in {{{len(c.values):,} values}}" if len(c.values) > _VALUES_LISTED else str(c)
        for c in finding.conditions
    ]
    return f"{' and '.join(body)} -> {finding.rule.head}"
