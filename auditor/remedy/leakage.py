"""How much of each group a model can recover from the columns, whether or not a short rule states it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from auditor.language.formula import sources_of
from auditor.language.group import Group
from auditor.record.remedy import ColumnLeak, Leak
from auditor.remedy.boosting import score_together
from auditor.remedy.pool import Pool
from auditor.remedy.rates import score_alone
from auditor.remedy.sample import Sample, Score
from auditor.runtime import Run

MOST_GROUPS = 24


class Leakage:
    def __init__(self, pool: Pool, run: Run) -> None:
        self.pool, self.roles, self.run = pool, pool.roles, run

    def measure(self, groups: Sequence[Group], kept: Sequence[str]) -> list[Leak]:
        """For each group with enough rows: from all candidates, from each alone, and from ``kept``."""
        mirror = self.pool.mirrors
        distinct = list(dict.fromkeys(mirror.get(group, group) for group in groups))
        leaks: dict[Group, Leak] = {}
        self.run.report("Measuring leakage", 0, len(distinct))
        for group, sample, scores in self._scored(distinct, [self.roles.candidates, tuple(kept)]):
            leaks[group] = self._leak(group, sample, scores[0], scores[-1])
            self.run.report("Measuring leakage", len(leaks), len(distinct))
        measured = [(group, leaks.get(mirror.get(group, group))) for group in groups]
        return [leak.model_copy(update={"group": group.label}) for group, leak in measured if leak]

    def path(self, group: Group, steps: Sequence[Sequence[str]]) -> list[float]:
        """One group's AUC from each of these sets of columns."""
        sample = self.pool.of_group(group)
        return [score.auc for score in self._scores(sample, steps)] if sample else []

    def _scores(self, sample: Sample, column_sets: Sequence[Sequence[str]]) -> list[Score]:
        return list(self.run.map(lambda columns: score_together(sample, columns, self.run), column_sets))

    def _scored(
        self, groups: Sequence[Group], column_sets: Sequence[tuple[str, ...]]
    ) -> Iterator[tuple[Group, Sample, list[Score]]]:
        """A score for each distinct set. Samples are drawn when needed, since each holds its own rows."""

        def scored(task: tuple[Group, Sample, tuple[str, ...]]) -> tuple[Group, Sample, Score]:
            group, sample, columns = task
            return group, sample, score_together(sample, columns, self.run)

        distinct = list(dict.fromkeys(column_sets))
        samples = ((group, sample) for group in groups if (sample := self.pool.of_group(group)))
        tasks = ((group, sample, columns) for group, sample in samples for columns in distinct)
        for (group, sample), results in groupby(self.run.map(scored, tasks), lambda result: result[:2]):
            yield group, sample, [score for *_, score in results]

    def _leak(self, group: Group, sample: Sample, score: Score, after: Score) -> Leak:
        alone: dict[str, float] = {}
        for name in self.roles.candidates:
            # A column leaks as much as the most telling thing that is derived from it alone.
            column, *others = sources_of([name])
            if not others:
                alone[column] = max(alone.get(column, 0), score_alone(sample, sample.table[name]).auc)
        above_chance = max([score.auc, *alone.values()]) - 0.5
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
            auc=score.auc,
            interval=score.interval,
            auc_after=None if after is score else after.auc,
            rows=sample.table.rows,
            columns=tuple(columns),
        )
