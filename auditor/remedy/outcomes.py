"""How a label or a model's decisions differ between groups, and where a rule fires."""

import math
from collections.abc import Sequence

import numpy as np

from auditor.errors import InputError
from auditor.evidence.block import SQUARES, WEIGHT, Block
from auditor.evidence.counts import tidy
from auditor.evidence.outcome import binary_outcome, is_guess
from auditor.evidence.roles import Outcome, Roles
from auditor.evidence.stats import Z95, effective_size, wilson
from auditor.evidence.validate import over_rules
from auditor.language.rule import Rule
from auditor.record.finding import Effect, Finding
from auditor.record.remedy import GroupOutcome, Outcomes, Rate
from auditor.runtime import Run
from auditor.table.column import Array, to_value
from auditor.table.dataset import Dataset, Parts
from auditor.table.sketch import Sketch
from auditor.table.table import Notice

DRIVES = 0.05
"""The least difference in the outcome's rate, within groups, for a rule to count as driving it."""


def read_outcomes(
    dataset: Dataset, roles: Roles, positive: str | None, run: Run
) -> tuple[list[Outcome], list[Notice]]:
    """The prediction and then the label, as yes or no. ``positive`` must be a value of at least one."""
    names = [name for name in (roles.prediction, roles.label) if name]
    if not names:
        return [], []
    sketches = dataset.parts.reduce(
        lambda table: [Sketch.of(table[n]) for n in names], run, "Reading the outcome"
    )
    kinds = {column.name: column.kind for column in dataset.info.columns}
    outcomes, notices, refusals = [], [], []
    for name, sketch in zip(names, sketches, strict=True):
        values = [to_value(value) for value in sketch.values]
        if positive is not None:
            try:
                outcomes.append(binary_outcome(name, kinds[name], values, positive))
                continue
            except InputError as refusal:
                refusals.append(refusal)
        if len(values) == 2 or (name == roles.prediction and len(values) > 2):
            outcomes.append(binary_outcome(name, kinds[name], values, None))
            if is_guess(outcomes[-1]):
                text = (
                    f"{name} = {outcomes[-1].positive} is taken as favourable. If it is not, use --positive."
                )
                notices.append(Notice(text, name))
        else:
            text = f"{name} does not have two values, so it is not compared by group. Use --positive."
            notices.append(Notice(text, name))
    if len(refusals) == len(names):
        raise refusals[0]
    if len({outcome.positive for outcome in outcomes}) > 1:
        first, second = (f"{outcome.column} = {outcome.positive}" for outcome in outcomes)
        notices.append(Notice(f"Error rates take {first} to predict {second}.", names[0]))
    return outcomes, notices


def by_group(outcomes: Sequence[Outcome], blocks: Parts[Block], roles: Roles, run: Run) -> list[Outcomes]:
    def count(block: Block) -> Array:
        first, last = outcomes[0].labels(block.table), outcomes[-1].labels(block.table)
        return block.tally(first * 3 + last, 9)

    joint = blocks.reduce(count, run, "Counting outcomes").reshape(-1, 3, 3, len(roles.groups))
    results = []
    for position, outcome in enumerate(outcomes):
        selected = joint.sum(axis=2 - position)
        against_label = position == 0 and len(outcomes) == 2
        for target in roles.targets:
            numbers = [roles.groups.index(group) for group in target.groups]
            rates = [_rate(selected[..., at]) for at in numbers]
            highest = max(filter(None, rates), key=lambda rate: rate.value, default=None)
            false, true = (
                [_rate(joint[:, :, truth, at]) if against_label else None for at in numbers]
                for truth in (0, 1)
            )
            groups = [
                GroupOutcome(
                    group=group.label,
                    rows=tidy(selected[WEIGHT, :2, at].sum()),
                    selection_rate=rate,
                    impact_ratio=_ratio(rate, highest),
                    true_positive_rate=true_rate,
                    false_positive_rate=false_rate,
                )
                for group, at, rate, true_rate, false_rate in zip(
                    target.groups, numbers, rates, true, false, strict=True
                )
            ]
            results.append(
                Outcomes(
                    protected=target.name,
                    column=outcome.column,
                    positive=outcome.positive,
                    groups=tuple(groups),
                    selection_gap=_gap(rates),
                    true_positive_gap=_gap(true),
                    false_positive_gap=_gap(false),
                )
            )
    return results


def with_effects(
    findings: Sequence[Finding], outcomes: Sequence[Outcome], blocks: Parts[Block], roles: Roles, run: Run
) -> list[Finding]:
    """Each finding with its effect on each outcome."""
    rules = [finding.rule for finding in findings]
    targets = {target.name: at for at, target in enumerate(roles.targets)}

    def count(block: Block, rules: list[Rule]) -> list[list[Array]]:
        answers = [outcome.labels(block.table) for outcome in outcomes]
        cubes = []
        for rule in rules:
            at, fires = targets[rule.protected], rule.fires(block.table).view(np.uint8)
            shape = (len(roles.targets[at].groups) + 1, 2, 3)
            cubes.append(
                [block.cube([block.labels[at], fires, own], shape, block.measures)[:, :-1] for own in answers]
            )
        return cubes

    return [
        finding.model_copy(update={"effects": tuple(filter(None, map(_effect, outcomes, cubes)))})
        for finding, cubes in zip(
            findings, over_rules(count, rules, blocks, run, "Counting outcomes by rule"), strict=True
        )
    ]


def _effect(outcome: Outcome, cube: Array) -> Effect | None:
    """``cube`` counts by measure, group, whether the rule fires, and outcome.

    Any proxy differs in outcome merely because the groups do, so rows are compared within each group.
    """
    elsewhere, fired = (_share(cube[:, :, side].sum(axis=1)) for side in (0, 1))
    if not (elsewhere[1] and fired[1]):
        return None
    difference, interval, drives = None, None, False
    if pooled := _mantel_haenszel(cube):
        difference, half = pooled
        interval = (max(-1.0, difference - half), min(1.0, difference + half))
        drives = abs(difference) >= max(DRIVES, half)
    return Effect(
        column=outcome.column,
        rate_fired=fired[0],
        rate_elsewhere=elsewhere[0],
        difference=difference,
        interval=interval,
        drives=drives,
    )


def _mantel_haenszel(cube: Array) -> tuple[float, float] | None:
    """The difference in rate within groups and half its 95% interval, if a group has rows on both sides."""
    total = pooled = variance = 0.0
    for group in range(cube.shape[1]):
        quiet_rate, quiet_rows = _share(cube[:, group, 0])
        rate, rows = _share(cube[:, group, 1])
        if rows and quiet_rows:
            weight = rows * quiet_rows / (rows + quiet_rows)
            total += weight
            pooled += weight * (rate - quiet_rate)
            variance += weight**2 * (_variance(rate, rows) + _variance(quiet_rate, quiet_rows))
    if not total:
        return None
    return pooled / total, Z95 * math.sqrt(variance) / total


def _variance(rate: float, rows: float) -> float:
    """With one yes and one no added (Agresti and Caffo), so that a rate of 0 or 1 is not taken as certain."""
    adjusted = (rate * rows + 1) / (rows + 2)
    return adjusted * (1 - adjusted) / rows


def _share(counts: Array) -> tuple[float, float]:
    """From counts by measure and outcome: the share of yes, and the effective rows behind it."""
    total = float(counts[WEIGHT, :2].sum())
    size = effective_size(total, float(counts[SQUARES, :2].sum())) if len(counts) > 1 else total
    return (float(counts[WEIGHT, 1]) / total if total else 0.0), size


def _rate(counts: Array) -> Rate | None:
    share, size = _share(counts)
    return Rate(value=share, interval=wilson(share, size)) if size else None


def _gap(rates: Sequence[Rate | None]) -> Rate | None:
    """Highest less lowest, with Newcombe's interval for that pair."""
    known = sorted(filter(None, rates), key=lambda rate: rate.value)
    if len(known) < 2:
        return None
    low, high = known[0], known[-1]
    gap = high.value - low.value
    below = math.hypot(high.value - high.interval[0], low.interval[1] - low.value)
    above = math.hypot(high.interval[1] - high.value, low.value - low.interval[0])
    return Rate(value=gap, interval=(gap - below, gap + above))


def _ratio(rate: Rate | None, highest: Rate | None) -> Rate | None:
    """With the interval recovered from the two Wilson intervals (Donner and Zou)."""
    if rate is None or highest is None or not highest.value:
        return None
    if rate is highest:
        return Rate(value=1.0, interval=(1.0, 1.0))
    (top, (top_low, top_high)), (base, (base_low, base_high)) = (
        (rate.value, rate.interval),
        (highest.value, highest.interval),
    )
    product = top * base

    def root(numerator: float, denominator: float) -> float:
        return math.sqrt(
            max(0.0, product**2 - numerator * (2 * top - numerator) * denominator * (2 * base - denominator))
        )

    # The lower limit is written so that it has no pole where the upper limit of the base is twice the base.
    low = top_low * (2 * top - top_low) / (product + root(top_low, base_high)) if top else 0.0
    high = (product + root(top_high, base_low)) / (base_low * (2 * base - base_low))
    return Rate(value=top / base, interval=(low, high))
