"""From the confirmed findings to advice: what to drop, what that leaves, and what it costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from auditor.evidence.counts import tidy
from auditor.evidence.roles import Roles
from auditor.outcomes.kinds import Outcome
from auditor.record.finding import Finding
from auditor.record.outcomes import Outcomes
from auditor.record.remedy import DropStep, Leak, Remedy
from auditor.record.scorecard import Scorecard
from auditor.remedy.drop import ALTERNATIVES, Prices, cheapest, ended_by_whole_tables, most_helpful_first
from auditor.runtime import Run
from auditor.table.dataset import Dataset
from auditor.table.links import whole
from auditor.table.table import Notice

if TYPE_CHECKING:
    from auditor.remedy.pool import Pool

_STEPS_MEASURED = 6


@dataclass(frozen=True)
class Adviser:
    dataset: Dataset
    roles: Roles
    prices: Prices
    seed: int
    run: Run

    @cached_property
    def pool(self) -> "Pool":
        """Imported late, as is all that needs scikit-learn, which is slow to load."""
        from auditor.remedy.pool import POOL_ROWS, Pool

        return Pool(self.dataset.sample(POOL_ROWS, self.seed, self.run), self.roles, self.seed)

    def kept(self, dropped: Sequence[str]) -> list[str]:
        def needs(name: str) -> frozenset[str]:
            return self.prices.behind([name]).union(map(whole, self.prices.tables_behind([name])))

        return [name for name in self.roles.candidates if needs(name).isdisjoint(dropped)]

    def remedy(self, findings: Sequence[Finding]) -> Remedy:
        prices = self.prices
        confirmed = ended_by_whole_tables([finding for finding in findings if finding.confirmed], prices)
        drops = cheapest(confirmed, prices, self.run)
        order = most_helpful_first(drops.sets[0], confirmed, prices)
        drop = tuple(column for column, _ in order)
        return Remedy(
            drop=drop,
            cost=tidy(sum(map(prices.cost, drop))),
            optimal=drops.optimal,
            alternatives=tuple(tuple(sorted(own)) for own in drops.sets[1 : 1 + ALTERNATIVES]),
            more_alternatives=len(drops.sets) > 1 + ALTERNATIVES,
            unavoidable=tuple(
                at for at, f in enumerate(findings) if f.confirmed and prices.behind(f.columns) <= prices.keep
            ),
            remaining=None,
            takes_most=2 * len(drop) > len(prices.behind(self.roles.candidates + self.roles.related)),
            order=tuple(DropStep(column=column, findings_left=left, auc=None) for column, left in order),
        )

    def costed(
        self, remedy: Remedy, label: Outcome, compared: Sequence[Outcomes], approval_rate: float | None
    ) -> Remedy:
        """The remedy with what it does to a model of the label. ``compared`` names the reference groups."""
        self.run.check()
        from auditor.remedy.label_cost import label_cost

        # A prediction's references come first, and give way to the label's.
        references = {own.protected: own.reference for own in compared}
        cost = label_cost(self.pool, label, self.kept(remedy.drop), references, approval_rate, self.run)
        return remedy.model_copy(update={"label_cost": cost})

    def with_needed_columns(self, leaks: Sequence[Leak], cards: Sequence[Scorecard]) -> tuple[Leak, ...]:
        """Leakage that its scorecard does not explain is traced to columns."""
        from auditor.remedy.needed import is_unexplained, needed_columns

        groups = {(group.protected, group.label): group for group in self.roles.groups}
        aucs = {(card.protected, card.group): card.auc for card in cards}
        mirrors, needed, traced = self.pool.mirrors, {}, []
        for leak in leaks:
            group = groups[leak.protected, leak.group]
            group = mirrors.get(group, group)
            unexplained = is_unexplained(leak, aucs.get((leak.protected, leak.group)))
            if unexplained and group not in needed and (sample := self.pool.of_group(group)):
                needed[group] = needed_columns(sample, self.prices.sources, leak.auc, self.run)
            traced.append(leak.model_copy(update={"needed": needed.get(group, ())}))
        return tuple(traced)

    def leakage(self, remedy: Remedy, sizes: Sequence[int]) -> tuple[Remedy, list[Leak], list[Notice]]:
        """Leakage before and after, and the remedy with what its steps achieve.

        ``sizes`` are the groups' rows.
        """
        from auditor.remedy.by_table import with_tables
        from auditor.remedy.leakage import MOST_GROUPS, Leakage

        meter = Leakage(self.pool, self.run)
        largest = sorted(range(len(sizes)), key=lambda at: -sizes[at])[:MOST_GROUPS]
        groups = [self.roles.groups[at] for at in sorted(largest)]
        leaks, notices = meter.measure(groups, self.kept(remedy.drop)), []
        if self.dataset.linked:
            leaks = with_tables(leaks, meter, self.dataset.linked, self.prices)
        if len(sizes) > MOST_GROUPS:
            notices.append(
                Notice(f"Leakage was measured for the {MOST_GROUPS} largest of {len(sizes)} groups.")
            )
        if remedy.takes_most and leaks:
            worst = max(leaks, key=lambda leak: leak.auc)
            group = next(g for g in groups if (g.protected, g.label) == (worst.protected, worst.group))
            steps = [
                self.kept(remedy.drop[: at + 1]) for at in range(min(len(remedy.drop) - 1, _STEPS_MEASURED))
            ]
            aucs = {
                **dict(zip(remedy.drop, meter.path(group, steps), strict=False)),
                remedy.drop[-1]: worst.auc_after,
            }
            order = tuple(step.model_copy(update={"auc": aucs.get(step.column)}) for step in remedy.order)
            remedy = remedy.model_copy(
                update={"order": order, "order_group": f"{worst.protected} = {worst.group}"}
            )
        return remedy, leaks, notices
