"""What a reader needs to see of a rule's columns, taken from the tallies: aggregates only."""

import numpy as np

from auditor.evidence.block import WEIGHT
from auditor.evidence.counts import least_people, tidy, unweighted
from auditor.evidence.survey import Survey
from auditor.evidence.tally import Tally
from auditor.language.condition import Condition, Equals, Missing, Threshold
from auditor.language.literal import as_text
from auditor.language.rule import Rule
from auditor.record.finding import Bin, Distribution
from auditor.table.column import Array, Mask, to_value
from auditor.table.table import RARE

_RANGES, _NAMED = 10, 6
_Bins = list[tuple[str, Array, bool]]


def distributions(survey: Survey, rule: Rule, group: int) -> tuple[Distribution, ...]:
    found = []
    for name in rule.columns:
        conditions = [c for c in rule.conditions if c.columns == (name,)]
        if not conditions or name not in survey.tallies:
            continue
        tally, kind, peers = survey.tallies[name], survey.space.columns[name].kind, survey.peers[group]
        by_slot = np.diff(tally.running, axis=1)
        members = by_slot[:, :, group]
        # By slot, measure and side.
        counts = np.stack([members, by_slot[:, :, peers].sum(axis=2) - members], axis=2).swapaxes(0, 1)
        fires = np.logical_and.reduce([condition.holds_for(tally.tracked, kind) for condition in conditions])
        if kind == "text" or not isinstance(conditions[0].kind, Equals | Missing | Threshold):
            bins = _by_value(tally, counts[:-1], fires, tally.rows_with_each(peers) >= RARE)
        else:
            bins = _by_range(tally, counts[:-1], conditions, fires)
        bins.append(("missing", counts[-1], conditions[0].op == "missing"))
        shown = [
            Bin(
                label=text,
                members=tidy(n[WEIGHT, 0]),
                others=tidy(n[WEIGHT, 1]),
                fires=on,
                unweighted=unweighted(n),
                people=least_people(n) if survey.roles.people else None,
            )
            for text, n, on in bins
            if n[WEIGHT].any()
        ]
        found.append(Distribution(column=name, bins=tuple(shown)))
    return tuple(found)


def _by_value(tally: Tally, counts: Array, fires: Mask, common: Mask) -> _Bins:
    at = counts[1::2]
    largest = np.argsort(-at[:, WEIGHT].sum(axis=1), kind="stable")
    bins: _Bins = []
    for on, rest in ((True, "other values in the rule"), (False, "all other values")):
        named = largest[(common & (fires == on))[largest]][:_NAMED]
        bins += [(as_text(to_value(tally.tracked[position])), at[position], on) for position in named]
        total = at[fires].sum(axis=0) if on else counts.sum(axis=0) - at[fires].sum(axis=0)
        bins.append(
            (rest if len(named) or not on else "values in the rule", total - at[named].sum(axis=0), on)
        )
    return bins


def _by_range(tally: Tally, counts: Array, conditions: list[Condition], fires: Mask) -> _Bins:
    """About ten ranges of equal weight, split again wherever the rule starts or stops to fire."""
    weight = counts[:, WEIGHT].sum(axis=1)
    occupied = np.flatnonzero(weight)
    if not len(occupied):
        return []
    on = np.zeros(len(counts), dtype=bool)
    on[1::2] = fires
    on[::2] = all(c.op in ("<", ">") for c in conditions)
    for condition in conditions:
        if condition.op in ("<", ">"):
            holds = condition.holds_for(
                tally.tracked, "date" if tally.tracked.dtype.kind == "M" else "number"
            )
            up_to_cut = holds if condition.op == "<" else ~holds
            # A gap goes with its neighbour on the side away from the cut.
            on[::2] &= np.append(True, up_to_cut) if condition.op == "<" else np.append(holds, True)
    starts = occupied
    if len(occupied) > 2 * _RANGES:
        running = np.cumsum(weight)
        even = running.searchsorted(np.arange(_RANGES) / _RANGES * running[-1], side="right")
        starts = np.union1d(even, occupied[1:][np.diff(on[occupied])])
    bins: _Bins = []
    for start, stop in zip(starts, [*starts[1:], len(counts)], strict=True):
        last = occupied[occupied < stop][-1]
        label = _range_label(tally, int(start), last, start == occupied[0], last == occupied[-1])
        bins.append((label, counts[start:stop].sum(axis=0), bool(on[start])))
    return bins


def _range_label(tally: Tally, first: int, last: int, lowest: bool, highest: bool) -> str:
    """The outer ranges are open, since the least and the greatest value may each be one person's."""

    def value_at(position: int) -> str:
        return as_text(to_value(tally.tracked[np.clip(position, 0, len(tally.tracked) - 1)]))

    low, high = value_at((first - 1) // 2), value_at(last // 2)
    if first == last and first % 2:
        return low
    if lowest:
        return f"up to {high}" if last % 2 else f"under {high}"
    if highest:
        return f"{low} and over" if first % 2 else f"over {low}"
    return f"{'' if first % 2 else 'over '}{low} to {'' if last % 2 else 'under '}{high}"
