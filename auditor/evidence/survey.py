"""What is known of a table before any rule is counted: its rule space, and each column by group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from auditor.evidence.block import ROWS, WEIGHT, Block
from auditor.evidence.counts import Counts
from auditor.evidence.rivals import Rival, joined_columns
from auditor.evidence.roles import Roles
from auditor.evidence.simpler import SimplerTotals
from auditor.evidence.space import Space
from auditor.evidence.tally import Tally
from auditor.language.rule import Rule
from auditor.runtime import Run
from auditor.table.column import Array
from auditor.table.dataset import Parts
from auditor.table.table import RARE

# Each divides the one before, so the coarser cut points are among the finer.
FINE_CUTS, INTERVAL_CUTS, CUTS = 1024, 128, 32
TAIL = 0.02
"""An interval leaves out this share of the rows at each end. One that leaves out less is a threshold."""


@dataclass(frozen=True)
class Survey:
    """Groups are numbered as in ``roles.groups``; ``totals`` counts them by measure."""

    roles: Roles
    blocks: Parts[Block]
    totals: Array
    tallies: Mapping[str, Tally]
    space: Space
    simpler: SimplerTotals | None = None
    """None without related tables."""

    @cached_property
    def targets(self) -> list[slice]:
        """The numbers of each target's groups."""
        ends = np.cumsum([len(target.groups) for target in self.roles.targets]).tolist()
        return [slice(start, stop) for start, stop in zip([0, *ends], ends, strict=False)]

    @cached_property
    def peers(self) -> list[slice]:
        """For each group, the groups of its target."""
        return [target for target in self.targets for _ in range(target.start, target.stop)]

    @cached_property
    def everyone(self) -> Array:
        """By measure and group, all rows that are counted for the group's target."""
        return np.stack([self.totals[:, alike].sum(axis=1) for alike in self.peers], axis=1)

    @cached_property
    def rows(self) -> int:
        return int(self.everyone[ROWS].max())

    @cached_property
    def base_rates(self) -> list[float]:
        return [float(rate) for rate in self.totals[WEIGHT] / self.everyone[WEIGHT]]

    def rivals_alone(self, columns: Sequence[str], group: int, counts: Array) -> list[Rival]:
        """For rules that compare these columns, the best that each column does by itself."""
        peers = self.peers[group]
        return [Rival.along(name, self.tallies[name].curve(group, peers), counts) for name in columns]

    def rivals_alone_for(self, rule: Rule, counts: Array, run: Run) -> list[Rival]:
        """The same for a rule whose group may be none of the audit's, such as two of its bands together."""
        columns = [name for name in joined_columns(rule) if name in self.tallies]
        if rule.head in self.roles.groups:
            return self.rivals_alone(columns, self.roles.groups.index(rule.head), counts)
        rivals = []
        for tally in (self.tallies[name] for name in columns):
            running = self.blocks.reduce(partial(tally.running_for, rule.head), run, "Counting values")
            rivals.append(Rival.along(tally.name, replace(tally, running=running).curve(0, slice(2)), counts))
        return rivals

    def testable(self, group: int, alpha: float) -> bool:
        """Whether a perfect rule, of the family with the mildest correction, would pass the test."""
        members, rate = self.totals[:, group], self.base_rates[group]
        if members[ROWS] < RARE:  # A rule for so few would describe them.
            return False
        perfect = Counts.of(
            np.stack([members, 0 * members, 0 * members, self.everyone[:, group] - members], 1)[:2]
        )
        return perfect.p_value * self.space.mildest_factor(rate) < alpha
