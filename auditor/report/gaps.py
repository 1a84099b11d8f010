"""The groups that are behind, each with a waterfall of the rules that carry its gap."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from auditor.language.literal import as_text
from auditor.record.outcomes import Carrier, GroupOutcome, Outcomes, Rate, Unexplained
from auditor.report.blocks import ViewBlock
from auditor.report.context import Context
from auditor.report.figures import in_its_unit, is_below, is_clearly_below, ratio_text, whole_percent
from auditor.report.names import group_name, short_phrase
from auditor.wording import Bound, counted, percent, series, some

ALL_OF_A_GAP = 0.95
"""From this share on, a rule is said to carry all of a gap."""


@dataclass(frozen=True)
class WordedGap:
    """One group against its reference, in words."""

    outcomes: Outcomes
    row: GroupOutcome
    label: str | None = None
    """The column that the outcome predicts."""

    @property
    def name(self) -> str:
        return group_name(self.outcomes.protected, self.row.group)

    @property
    def raw(self) -> str:
        return self._against(self.row.ratio, self.row.mean_difference, self.outcomes.reference_name)

    @property
    def adjusted(self) -> str:
        if self.row.group == self.outcomes.reference:
            return self._overtaken
        return self._against(
            self.row.adjusted_ratio, self.row.adjusted_difference, self.outcomes.reference_name
        )

    @property
    def _overtaken(self) -> str:
        """The reference's adjusted gap is that of the group which overtakes it, turned round."""
        ahead = (row for row in self.outcomes.groups if row.overtakes)
        row = min(ahead, key=lambda row: row.adjusted_p_value or 0, default=None)
        if row is None or (gap := row.adjusted_difference) is None:
            return "against a group that is too small to show"
        ratio = row.adjusted_ratio
        ratio = ratio.model_copy(update={"value": 1 / ratio.value}) if ratio and ratio.value else None
        return self._against(ratio, gap.model_copy(update={"value": -gap.value}), as_text(row.group))

    @property
    def in_short(self) -> str:
        """The figure by which it is behind."""
        row = self.row
        if "capped" in row.behind_in:
            return self._capped(row, self.outcomes.reference_name)
        if "raw" not in row.behind_in:
            return f"{self.adjusted}, after adjusting" if "adjusted" in row.behind_in else self.where
        text = self.raw
        if is_below(row):
            text += f", {'' if is_clearly_below(row) else 'maybe '}under four-fifths"
        if row.label_ratio and self.label:
            text += f", for {_change(row.label_ratio.value)} {self.label}"
        if row.adjusted_ratio and not self.outcomes.is_amount:
            return f"{text}; {ratio_text(row.adjusted_ratio.value)} adjusted"
        return f"{text}; {_change(row.adjusted_ratio.value)} adjusted" if row.adjusted_ratio else text

    @property
    def where(self) -> str:
        """The segments in which it is behind."""
        segments = []
        for segment in self.outcomes.segments:
            for row in segment.groups:
                if row.group == self.row.group and row.behind and segment.reference is not None:
                    figures = (row.ratio, row.mean_difference)
                    if "raw" not in row.behind_in:
                        figures = (row.adjusted_ratio, row.adjusted_difference)
                    reference = self.outcomes.name_of(segment.reference)
                    against = self._against(*figures, reference)
                    if "capped" in row.behind_in:
                        against = self._capped(row, reference)
                    segments.append(f"{as_text(segment.value)}, at {against}")
        if not segments:
            return "in a segment that is too small to show"
        more = f", and in {counted(len(segments) - 1, 'more segment')}" if segments[1:] else ""
        return f"where {self.outcomes.by} is {segments[0]}{more}"

    def _capped(self, row: GroupOutcome, reference: str) -> str:
        return f"{self._against(None, row.capped_difference, reference)} once extreme values are capped"

    def _against(self, ratio: Rate | None, difference: Rate | None, reference: str) -> str:
        if not self.outcomes.is_amount:
            return f"{ratio_text(ratio.value)} of {reference}" if ratio else f"no ratio to {reference}"
        if ratio is None and difference:
            return f"{in_its_unit(abs(difference.value))} {_more_or_less(difference.value)} than {reference}"
        return f"{_change(ratio.value)} than {reference}" if ratio else f"no ratio to {reference}"

    @property
    def distance(self) -> float:
        """How far it is behind at the least, by the near end of the interval."""
        ratios = {"raw": self.row.ratio, "adjusted": self.row.adjusted_ratio}
        intervals = [ratio.interval for name, ratio in ratios.items() if ratio and name in self.row.behind_in]
        return max((1 - high if self.outcomes.sign > 0 else low - 1 for low, high in intervals), default=0)


def gaps_of(context: Context) -> list[WordedGap]:
    """In the prediction or, without one, in the label. The group that is furthest behind comes first."""
    columns = list(dict.fromkeys(one.column for one in context.record.outcomes))
    compared = [one for one in context.record.counted_outcomes if one.column == columns[0]]
    gaps = (WordedGap(one, row, *columns[1:]) for one in compared for row in one.groups)
    return sorted(gaps, key=lambda gap: -gap.distance)


def first_named(gaps: Sequence[WordedGap]) -> Sequence[WordedGap]:
    """Those that a sentence has room for."""
    return gaps if len(gaps) <= 3 else gaps[:2]


def who_is_behind(gaps: Sequence[WordedGap], also: str = "") -> str:
    if len(gaps) == 1:
        return f"{gaps[0].name} is {also}behind ({gaps[0].in_short})"
    who = [f"{gap.name} ({gap.in_short})" for gap in first_named(gaps)]
    if len(who) < len(gaps):
        who.append(counted(len(gaps) - len(who), "more group"))
    return f"{series(who)} are {also}behind"


def behind(context: Context) -> list[WordedGap]:
    return [gap for gap in gaps_of(context) if gap.row.behind]


def _change(ratio: float) -> str:
    return (
        f"{percent(abs(ratio - 1)) if ratio < 1.99 else whole_percent(ratio - 1)} {_more_or_less(ratio - 1)}"
    )


def _more_or_less(difference: float) -> str:
    return "less" if difference < 0 else "more"


@dataclass(frozen=True)
class WaterfallBar:
    """One bar of a waterfall. ``start`` and ``end`` run from 0 to 1 across the chart."""

    phrase: str
    matches: str
    share: str
    interval: str
    look: Literal["rule", "proxy", "left"]
    start: float
    end: float

    @property
    def name(self) -> str:
        return f"{self.phrase} (proxy)" if self.look == "proxy" else self.phrase

    @property
    def text(self) -> str:
        return f"{self.name}: {self.matches}" if self.matches else self.name


@dataclass(frozen=True)
class Waterfall:
    gap: WordedGap
    figures: str
    remarks: Sequence[str]

    @property
    def in_short(self) -> str:
        ratio = self.gap.row.ratio
        return (
            f"{self.gap.name} ({ratio_text(ratio.value)})"
            if ratio and "raw" in self.gap.row.behind_in
            else self.gap.name
        )

    def place(self, share: float) -> float:
        """The chart is wider than the gap where the rules carry more than all of it."""
        return share / max(1, sum(carrier.share for carrier in self.gap.row.carried_by))

    def steps(self, most: int | None = None) -> Iterator[WaterfallBar]:
        """The first ``most`` rules, and then what is left."""
        carriers, left = self.gap.row.carried_by, self.gap.row.unexplained
        if not carriers or left is None:
            return
        edges = [self.place(edge) for edge in accumulate((one.share for one in carriers), initial=0.0)]
        shown = carriers[:most]
        for one, start, end in zip(shown, edges, edges[1:], strict=False):
            look: Literal["rule", "proxy"] = "proxy" if one.proxy else "rule"
            yield WaterfallBar(short_phrase(one), self._matches(one), *_share(one), look, start, end)
        phrase = "unexplained" if left.share >= 0 else "unexplained: the rules carry more than the gap"
        if rest := carriers[len(shown) :]:
            share_of_rest = whole_percent(sum(one.share for one in rest))
            phrase = f"unexplained, after {counted(len(rest), 'more rule')} with {share_of_rest}"
        start, end = sorted((self.place(1 - left.share), self.place(1)))
        yield WaterfallBar(phrase, "", *_share(left), "left", max(0, start), min(1, end))

    def _matches(self, carrier: Carrier) -> str:
        reference = self.gap.outcomes.reference_name
        return f"{percent(carrier.in_group)} of them, {percent(carrier.in_reference)} of {reference}"


def _share(part: Carrier | Unexplained) -> tuple[str, str]:
    return whole_percent(part.share), " to ".join(map(whole_percent, part.interval))


@dataclass(frozen=True)
class Waterfalls(ViewBlock):
    kind = "waterfalls"
    charts: Sequence[Waterfall]
    legend: str


def waterfalls(context: Context) -> Waterfalls | None:
    gaps = behind(context)
    charts = [Waterfall(gap, _figures(gap, context), list(_remarks(gap))) for gap in gaps]
    return Waterfalls(charts, " ".join(_legend(gaps))) if charts else None


def _figures(gap: WordedGap, context: Context) -> str:
    outcomes, row, model = gap.outcomes, gap.row, context.record.model
    base = next((one for one in outcomes.groups if one.ratio and one.ratio.is_reference), None)
    base = next((one for one in outcomes.groups if one.group == outcomes.reference), base)
    against = f"for {outcomes.reference_name}"
    if row.group == outcomes.reference:
        return gap.in_short if "adjusted" in row.behind_in else "over all segments it is the reference"
    if "capped" in row.behind_in and row.capped_mean and base and base.capped_mean:
        means = in_its_unit(row.capped_mean.value), in_its_unit(base.capped_mean.value)
        return (
            f"with extreme values capped, mean {outcomes.column} is {means[0]}, against {means[1]} {against}"
        )
    if row.mean and base and base.mean:
        means = in_its_unit(row.mean.value), in_its_unit(base.mean.value)
        return f"mean {outcomes.column} is {means[0]}, against {means[1]} {against}"
    if not (row.selection_rate and base and base.selection_rate):
        return gap.raw
    rates = [row.selection_rate.value, base.selection_rate.value]
    close = abs(rates[0] - rates[1]) < 0.05 and not any(isinstance(rate, Bound) for rate in rates)
    ours, theirs = (f"{rate:.1%}" if close else percent(rate) for rate in rates)
    if model and outcomes.column == model.score:
        return f"the model approves {ours}, against {theirs} {against}"
    return f"{outcomes.column} is {outcomes.selected} for {ours}, against {theirs} {against}"


def _remarks(gap: WordedGap) -> Iterator[str]:
    outcomes, row = gap.outcomes, gap.row
    if row.label_ratio and row.mean_ratio:
        ours, label = _change(row.mean_ratio.value), _change(row.label_ratio.value)
        yield f"That is {ours} {outcomes.column} for {label} {gap.label}."
    if row.accounted_for_by:
        yield f"With the same {series(row.accounted_for_by[:3], 'or')}, next to none of the gap is left."
    elif row.unexplained and not row.carried_by:
        yield "No rule clearly carries any of this gap."
    if (row.adjusted_ratio or row.adjusted_difference) and row.group != outcomes.reference:
        ends = row.adjusted_ratio.interval if row.adjusted_ratio else ()
        # The interval is for one comparison, and a group is called behind allowing for all of them.
        seems_clear = ends and all(outcomes.sign * (end - 1) < 0 for end in ends)
        why = "which may be chance among all comparisons" if seems_clear else "so it is not clearly behind"
        unsure = "" if "adjusted" in row.behind_in else f", {why}"
        interval = f" (a ratio of {' to '.join(map(ratio_text, ends))})" if ends else ""
        yield f"With the same {some(outcomes.controls, 4)}: {gap.adjusted}{interval}{unsure}."
    if "segment" in row.behind_in:
        yield f"It is behind {gap.where}."


def _legend(gaps: Sequence[WordedGap]) -> Iterator[str]:
    split = [gap for gap in gaps if gap.row.carried_by]
    if split:
        yield (
            "A rule's share of a gap (with its 95% interval) is how much more often one group matches it, "
            "times how the outcome differs with it within a group. That is an association, not a cause."
        )
    if any(carrier.proxy for gap in split for carrier in gap.row.carried_by):
        yield "Proxy: its column also reveals the group or the reference."
    if few := [gap.name for gap in split if gap.row.unexplained and not gap.row.unexplained.held_out]:
        yield f"For {some(few, 3)} no rows could be held out, so the shares may be too high."
