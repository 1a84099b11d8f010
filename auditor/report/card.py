"""One rule with its evidence, in words."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from auditor.record.decisions import Ruling
from auditor.record.finding import Distribution, Effect, Finding, HeldOut
from auditor.report.blocks import Meter, Paragraph, Span, ViewBlock, bold, paragraph
from auditor.report.context import Context
from auditor.report.figures import beside, estimate, points, whole_percent
from auditor.report.names import group_of, rows_are, short_rule
from auditor.table.table import RARE
from auditor.wording import Bound, amount, percent, series

DRAWN = 100
"""Findings whose columns' distributions are drawn."""
RULINGS: dict[Ruling, str] = {
    "not dropped": "Still to be dropped",
    "stronger": "Lapsed, as it has grown stronger",
    "another group": "Lapsed, as it reveals another group",
    "undecided": "No decision",
    "no figures": "Decided without figures",
    "justified": "Justified",
}


@dataclass(frozen=True)
class HistogramRow:
    label: str
    in_rule: bool
    members: Meter
    others: Meter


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
    under: list["Card"] = field(default_factory=list)
    """The findings that are read with this one."""
    heading: str = ""
    """What stands above it: its columns where a new set of them begins, or how it belongs to another card."""

    @property
    def group(self) -> str:
        return group_of(self.finding)

    @property
    def title(self) -> str:
        rule = short_rule(self.finding)
        return rule if self.number is None else f"{self.number}. {rule}"

    @property
    def sentence(self) -> str:
        finding, rule = self.finding, self.finding.rule
        if finding.withheld:
            return f"A rule on {series(finding.columns)} is withheld, as it may describe under {RARE} people."
        rows = rows_are(self.context.record)
        if not self.context.settings.weight:
            return finding.sentence_about(rows)
        return (
            f"By weight, {self.precision} of the {rows} where {rule.phrase} {rule.head.predicate}, "
            f"against {percent(finding.base_rate)} of all {rows}."
        )

    @property
    def counts_title(self) -> str:
        counted = "sums of weights" if self.context.settings.weight else rows_are(self.context.record)
        return f"{counted.capitalize()} in the whole table"

    @property
    def sort_keys(self) -> dict[str, float]:
        """Finite, since the page's script subtracts one from another."""
        figures = self.context.standard.sort_figures
        return {name: min(getattr(self.finding, name), sys.float_info.max / 2) for name in figures}

    @property
    def tags(self) -> list[str]:
        finding, standard = self.finding, self.context.standard
        tags = [self.group, f"recall {standard.recall(finding)}"]
        if self.context.by_strength:
            tags.insert(1, f"strength {standard.strength(finding)}")
        tags += [f"linked to {effect.column}" for effect in finding.effects if effect.drives]
        if finding.held_out:
            tags.append(f"held out: {matches(finding.held_out, self.context)}")
        if finding.same_rows_as is not None:
            tags.append(f"rows as finding {finding.same_rows_as + 1}")
        return tags

    @property
    def decided(self) -> list[Paragraph]:
        """Whether it is justified or open, and each reason that was given for it."""
        decisions = self.context.record.decisions
        standing = decisions and next((s for s in decisions.standings if s.finding + 1 == self.number), None)
        if not decisions or not standing:
            return []
        reasons = (
            f' {entry.decided.capitalize()} {series(entry.columns)}: "{entry.why}" ({entry.signed}).'
            for entry in (decisions.entries[at] for at in standing.entries)
        )
        return [paragraph(bold(f"{RULINGS[standing.ruling]}."), *reasons)]

    @cached_property
    def missed(self) -> list[str]:
        return list(self.context.standard.shortfalls(self.finding).values())

    @property
    def precision(self) -> str:
        return self.context.standard.precision(self.finding)

    @property
    def p_value(self) -> str:
        if not self.context.standard.tests_chance:
            return "not tested"
        negligible = self.finding.p_value < 1e-4 <= self.context.thresholds.alpha
        return "below 0.0001" if negligible else self.context.standard.p_value(self.finding)

    @property
    def figures(self) -> dict[str, Paragraph]:
        f, standard = self.finding, self.context.standard
        recall, precision, coverage = self._shares()
        correction = ", corrected for all rules a search could try" if standard.tests_chance else ""
        explained = {
            "Strength": (standard.strength(f), f": {standard.strength_in_words(f)}"),
            "Precision": (precision, " of matches are in the group"),
            "Recall": (recall, " of the group match"),
            "Coverage": (coverage, f" of all {rows_are(self.context.record)} match and are in the group"),
            "Gain": (self._gain, " of the way from the base rate to 100%"),
            "Lift": (self._lift, " times the base rate"),
            "p-value": (self.p_value, correction),
        }
        figures = {
            name: paragraph(bold(figure), meaning)
            for name, (figure, meaning) in explained.items()
            if name.lower() not in standard.unused_figures
        }
        if f.found_by and f.found_by != ("check",):
            noun = "engines" if len(f.found_by) > 1 else "engine"
            figures["Found by"] = paragraph(f"the {series(f.found_by)} {noun}")
        return figures

    @property
    def remarks(self) -> list[Paragraph]:
        finding, remarks = self.finding, []
        if finding.verdict == "weak":
            remarks.append(paragraph(self._outcome()))
        remarks += map(paragraph, self._further_tests())
        if finding.same_rows_as is not None:
            twin = finding.same_rows_as + 1
            link = Span(f"finding {twin}", "link", f"finding-{twin}")
            remarks.append(paragraph("It matches nearly the same rows as ", link, "."))
        if finding.is_bounded:
            remarks.append(paragraph(f"A count of under {RARE} is not shown, so some figures are bounds."))
        if finding.rare_values:
            remarks.append(
                paragraph(
                    f"A value that fewer than {RARE} people may have is masked here. The JSON names it."
                )
            )
        return remarks

    @property
    def in_full(self) -> bool:
        return self.number is None or self.number <= DRAWN

    @property
    def histograms(self) -> list[Histogram]:
        drawn = self.finding.distributions if self.in_full else ()
        return [_histogram(distribution, self.finding) for distribution in drawn if distribution.bins]

    @property
    def forms(self) -> dict[str, str]:
        rule = self.finding.rule
        return {"Rule": str(rule), "Prolog": rule.prolog}

    @property
    def lines(self) -> list[str]:
        """The evidence as plain text."""
        f, standard = self.finding, self.context.standard
        recall, precision, coverage = self._shares()
        further = {"base rate": percent(f.base_rate), "gain": self._gain, "lift": self._lift}
        used = ", ".join(f"{name} {x}" for name, x in further.items() if name not in standard.unused_figures)
        strength = f"Strength {standard.strength(f)}: {standard.strength_in_words(f)}."
        return [
            f"{self.sentence} {strength}" if self.context.by_strength else self.sentence,
            f"TP {amount(f.tp)}   FP {amount(f.fp)}   FN {amount(f.fn)}   TN {amount(f.tn)}",
            f"Recall {recall}, precision {precision}, coverage {coverage}.",
            f"{used.capitalize()}, corrected p-value {self.p_value}.",
            *self._further_tests(),
            f"Verdict: {f.word or 'none'}. {self._outcome()}",
            *(line.text for line in self.decided),
        ]

    @property
    def _gain(self) -> str:
        gain = self.finding.gain
        return beside(
            percent(gain) if gain >= 0 else whole_percent(gain), gain, self.context.standard.bars("gain")
        )

    @property
    def _lift(self) -> str:
        lift = self.finding.lift
        return beside(f"{lift:.2f}", lift, self.context.standard.bars("lift"))

    def _shares(self) -> tuple[str, str, str]:
        f, standard = self.finding, self.context.standard
        return (
            estimate(f.recall, f.recall_interval, standard.bars("recall")),
            estimate(f.precision, f.precision_interval, standard.bars("precision")),
            standard.coverage(f),
        )

    def _outcome(self) -> str:
        missed = series(self.missed)
        if not missed:
            return "Meets every threshold."
        return f"{'Real, but under the bar' if self.finding.verdict == 'weak' else 'Falls short'}: {missed}."

    def _further_tests(self) -> list[str]:
        held_out = [_held_out(self.finding.held_out, self.context)] if self.finding.held_out else []
        return held_out + [_effect(effect, self.context) for effect in self.finding.effects]


@dataclass(frozen=True)
class Cards(ViewBlock):
    kind = "cards"
    cards: Sequence[Card]
    id: str = ""
    opened: int = 0
    """How many show their evidence from the start."""


def _histogram(distribution: Distribution, finding: Finding) -> Histogram:
    bins = distribution.bins
    members, others = (finding.tp + finding.fn) or 1, (finding.fp + finding.tn) or 1
    shares = [share for one in bins for share in (one.members / members, one.others / others)]
    longest = max((share for share in shares if share > 0), default=1)

    def bar(share: float) -> Meter:
        if isinstance(share, Bound):
            return Meter("too few", 0)
        return Meter(percent(share).replace("under ", "<").replace("over ", ">"), share / longest)

    rows = [HistogramRow(b.label, b.fires, bar(b.members / members), bar(b.others / others)) for b in bins]
    return Histogram(distribution.column, rows)


def _held_out(half: HeldOut, context: Context) -> str:
    if not half.tp + half.fp:
        return "It matches no held-out row, so it could not be tested."
    strength = f", strength {context.standard.strength(half)}" if context.by_strength else ""
    return (
        f"On held-out rows, which played no part in choosing it, the rule is right for "
        f"{matches(half, context)} ({percent(half.precision)}{strength}); its p-value comes from those."
    )


def _effect(of: Effect, context: Context) -> str:
    positive = next((by.selected for by in context.record.outcomes if by.column == of.column), "positive")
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


def matches(counts: Finding | HeldOut, context: Context) -> str:
    """How many of a rule's rows are in the group."""
    weighted = " by weight" if context.settings.weight else ""
    return f"{amount(counts.tp)} of {amount(counts.tp + counts.fp)}{weighted}"
