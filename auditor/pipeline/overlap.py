"""Findings that say the same thing through other columns."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from auditor.evidence.block import Block
from auditor.language.rule import Rule
from auditor.record.finding import Finding, Findings
from auditor.runtime import Run
from auditor.table.column import Array
from auditor.table.dataset import Parts

SAME_ROWS = 0.9
"""The share of the rows of either rule that both must fire on."""
_MOST_COMPARED = 500


def same_rows(findings: Sequence[Finding], blocks: Parts[Block], run: Run) -> dict[Rule, Rule]:
    """For the rules of the leading findings, the first earlier one that fires on nearly the same rows."""
    fired = [finding.tp + finding.fp for finding in findings[:_MOST_COMPARED]]
    pairs = [
        (first, second)
        for first, second in combinations(range(len(fired)), 2)
        if min(fired[first], fired[second]) >= SAME_ROWS * max(fired[first], fired[second])
        and findings[first].head == findings[second].head
        and findings[first].confirmed == findings[second].confirmed
    ]
    if not pairs:
        return {}
    rules = {at: findings[at].rule for at in {at for pair in pairs for at in pair}}

    def both_and_either(block: Block) -> Array:
        bits = {
            at: np.packbits(rule.fires(block.table) & rule.head.known(block.table))
            for at, rule in rules.items()
        }
        sides = ((bits[first] & bits[second], bits[first] | bits[second]) for first, second in pairs)
        return np.array([[np.bitwise_count(rows).sum() for rows in side] for side in sides])

    leaders: dict[Rule, Rule] = {}
    overlaps = blocks.reduce(both_and_either, run, "Grouping findings")
    for (first, second), (both, either) in zip(pairs, overlaps, strict=True):
        if both >= SAME_ROWS * either and rules[first] not in leaders:
            leaders.setdefault(rules[second], rules[first])
    return leaders


def with_positions(findings: Findings, leaders: Mapping[Rule, Rule]) -> Findings:
    """For the record, which gives each leader by its place among the findings."""
    places = {finding.rule: at for at, finding in enumerate(findings)}
    return Findings(
        finding.model_copy(update={"same_rows_as": places[leaders[rule]]})
        if (rule := finding.rule) in leaders
        else finding
        for finding in findings
    )
