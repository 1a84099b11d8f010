"""How an outcome differs between the rows where a rule fires and the others."""

import math
from collections.abc import Sequence

import numpy as np

from auditor.evidence.block import Block
from auditor.evidence.roles import Roles
from auditor.evidence.validate import over_rules
from auditor.language.rule import Rule
from auditor.outcomes.kinds import Outcome, Selection
from auditor.outcomes.shares import Share
from auditor.record.finding import Effect, Finding
from auditor.runtime import Run
from auditor.stats import Z95
from auditor.table.column import Array
from auditor.table.dataset import Parts

DRIVES = 0.05
"""The least difference in the outcome's rate, within groups, for a rule to count as driving it."""


def with_effects(
    findings: Sequence[Finding], outcomes: Sequence[Outcome], blocks: Parts[Block], roles: Roles, run: Run
) -> list[Finding]:
    """Each finding with its effect on each outcome that is yes or no."""
    selections = [outcome for outcome in outcomes if isinstance(outcome, Selection)]
    if not selections:
        return list(findings)
    rules = [finding.rule for finding in findings]
    targets = {target.name: at for at, target in enumerate(roles.targets)}

    def count(block: Block, rules: list[Rule]) -> list[list[Array]]:
        answers = [outcome.labels(block.table) for outcome in selections]
        cubes = []
        for rule in rules:
            at, fires = targets[rule.protected], rule.fires(block.table).view(np.uint8)
            shape = (len(roles.targets[at].groups) + 1, 2, 3)
            cubes.append(
                [
                    block.cube([block.labels[at], fires, answer], shape, block.measures)[:, :-1]
                    for answer in answers
                ]
            )
        return cubes

    return [
        finding.model_copy(update={"effects": tuple(filter(None, map(_effect, selections, cubes)))})
        for finding, cubes in zip(
            findings, over_rules(count, rules, blocks, run, "Counting outcomes by rule"), strict=True
        )
    ]


def _effect(outcome: Outcome, cube: Array) -> Effect | None:
    """``cube`` counts by measure, group, whether the rule fires, and outcome.

    Any proxy differs in outcome merely because the groups do, so rows are compared within each group.
    """
    elsewhere, fired = (Share.of_yes(cube[:, :, side].sum(axis=1)) for side in (0, 1))
    if not (elsewhere and fired):
        return None
    difference, interval, drives = None, None, False
    if pooled := _mantel_haenszel(cube):
        difference, half = pooled
        interval = (max(-1.0, difference - half), min(1.0, difference + half))
        drives = abs(difference) >= max(DRIVES, half)
    return Effect(
        column=outcome.column,
        rate_fired=fired.value,
        rate_elsewhere=elsewhere.value,
        difference=difference,
        interval=interval,
        drives=drives,
    )


def _mantel_haenszel(cube: Array) -> tuple[float, float] | None:
    """The difference in rate within groups and half its 95% interval, if a group has rows on both sides."""
    total = pooled = variance = 0.0
    for group in range(cube.shape[1]):
        quiet, fired = (Share.of_yes(cube[:, group, side]) for side in (0, 1))
        if quiet and fired:
            weight = fired.size * quiet.size / (fired.size + quiet.size)
            total += weight
            pooled += weight * (fired.value - quiet.value)
            variance += weight**2 * (_variance(fired) + _variance(quiet))
    if not total:
        return None
    return pooled / total, Z95 * math.sqrt(variance) / total


def _variance(share: Share) -> float:
    """With one yes and one no added (Agresti and Caffo), so that a rate of 0 or 1 is not taken as certain."""
    adjusted = (share.value * share.size + 1) / (share.size + 2)
    return adjusted * (1 - adjusted) / share.size
