"""How much of each group a model can recover from the columns, whether or not a short rule states it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from auditor.drop.cheapest import Prices
from auditor.language.group import Group
from auditor.learn.boosting import fit_alone, fit_together
from auditor.learn.sample import LEAST_OF_A_CLASS, Fit, Pool, Sample
from auditor.record.remedy import ColumnLeak, Leak, Remedy
from auditor.runtime import Run
from auditor.table.table import Doubt
from auditor.wording import counted

_STEPS_MEASURED = 6


class Leakage:
    def __init__(self, pool: Pool, run: Run) -> None:
        self.pool, self.roles, self.run = pool, pool.roles, run

    def measure(self, groups: Sequence[Group], kept: Sequence[str]) -> list[Leak]:
        """For each group with enough rows: from all candidates, from each alone, and from ``kept``."""
        mirror = self.pool.mirrors
        distinct = list(dict.fromkeys(mirror.get(group, group) for group in groups))
        leaks: dict[Group, Leak] = {}
        self.run.report("Measuring leakage", 0, len(distinct))
        for group, sample, fits in self._fitted(distinct, [self.roles.candidates, tuple(kept)]):
            leaks[group] = self._leak(group, sample, fits[0], fits[-1])
            self.run.report("Measuring leakage", len(leaks), len(distinct))
        measured = [(group, leaks.get(mirror.get(group, group))) for group in groups]
        return [leak.model_copy(update={"group": group.label}) for group, leak in measured if leak]

    def group_of(self, leak: Leak) -> Group:
        """The group whose model gave this figure."""
        group = next(g for g in self.roles.groups if (g.protected, g.label) == (leak.protected, leak.group))
        return self.pool.mirrors.get(group, group)

    def aucs(self, leak: Leak, column_sets: Sequence[Sequence[str]]) -> list[float]:
        """The same group's AUC from each of these sets of columns."""
        sample = self.pool.of_group(self.group_of(leak))
        assert sample is not None
        return list(self.run.map(lambda columns: fit_together(sample, columns, self.run).auc, column_sets))

    def along(self, remedy: Remedy, leaks: Sequence[Leak], prices: Prices) -> Remedy:
        """A drop that takes most columns, with what its first steps and its last do for the worst leak."""
        if not (remedy.takes_most and leaks):
            return remedy
        worst, drop = max(leaks, key=lambda leak: leak.auc), remedy.drop
        steps = range(1, min(len(drop), _STEPS_MEASURED + 1))
        measured = self.aucs(worst, [prices.kept(self.roles, drop[:count]) for count in steps])
        aucs = {**dict(zip(drop, measured, strict=False)), drop[-1]: worst.auc_after}
        order = tuple(step.model_copy(update={"auc": aucs.get(step.column)}) for step in remedy.order)
        return remedy.model_copy(update={"order": order, "order_group": f"{worst.protected} = {worst.group}"})

    def _fitted(
        self, groups: Sequence[Group], column_sets: Sequence[tuple[str, ...]]
    ) -> Iterator[tuple[Group, Sample, list[Fit]]]:
        """A fit for each distinct set. Samples are drawn when needed, since each holds its own rows."""

        def fitted(task: tuple[Group, Sample, tuple[str, ...]]) -> tuple[Group, Sample, Fit]:
            group, sample, columns = task
            return group, sample, fit_together(sample, columns, self.run)

        distinct = list(dict.fromkeys(column_sets))
        samples = ((group, sample) for group in groups if (sample := self.pool.of_group(group)))
        tasks = ((group, sample, columns) for group, sample in samples for columns in distinct)
        for (group, sample), results in groupby(self.run.map(fitted, tasks), lambda result: result[:2]):
            yield group, sample, [fit for *_, fit in results]

    def _leak(self, group: Group, sample: Sample, fit: Fit, after: Fit) -> Leak:
        alone: dict[str, float] = {}
        for name in self.roles.candidates:
            # A column leaks as much as the most telling thing that is derived from it alone.
            column, *others = self.roles.sources_of([name])
            if not others:
                alone[column] = max(alone.get(column, 0), fit_alone(sample, sample.table[name]).auc)
        above_chance = max([fit.auc, *alone.values()]) - 0.5
        columns = [
            ColumnLeak(
                column=name,
                auc=auc,
                share=round(max(0, auc - 0.5) / above_chance, 3) if above_chance > 0 else 0,
            )
            for name, auc in sorted(alone.items(), key=lambda item: (-item[1], item[0]))
        ]
        return Leak(
            protected=group.protected,
            group=group.label,
            auc=fit.auc,
            interval=fit.interval,
            auc_after=None if after is fit else after.auc,
            rows=sample.table.rows,
            columns=tuple(columns),
        )


def unmeasured(groups: Sequence[Group], leaks: Sequence[Leak]) -> list[Doubt]:
    """For each protected column of which some of these groups have too few rows for a model."""
    measured = {(leak.protected, leak.group) for leak in leaks}
    lacking = Counter(group.protected for group in groups if (group.protected, group.label) not in measured)
    return [
        Doubt(
            f"leakage was not measured for {counted(count, 'group')} of {protected}, for want of "
            f"{LEAST_OF_A_CLASS} members and {LEAST_OF_A_CLASS} others to learn from",
            protected,
            kind="leakage",
            way_out="join small groups with --pool, or skip leakage with --no-leakage",
        )
        for protected, count in lacking.items()
    ]
