"""How much of each group a model can recover from the columns, whether or not a short rule states it."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from auditor.evidence.roles import Outcome, Roles
from auditor.language.group import Group
from auditor.record.remedy import ColumnLeak, LabelCost, Leak
from auditor.remedy.boosting import score_together
from auditor.remedy.rates import score_alone
from auditor.remedy.sample import LEAST_ROWS, Sample, Score
from auditor.runtime import Run
from auditor.table.column import Mask
from auditor.table.dataset import compact
from auditor.table.table import Table

POOL_ROWS = 200_000
"""The seeded rows that every sample is drawn from."""
MOST_GROUPS = 24
_SAMPLE_ROWS = 24_000
_GROUPS_AT_ONCE = 3


class Leakage:
    """Members and others are drawn from the pool apart, so that a small group keeps all its rows."""

    def __init__(self, pool: Table, roles: Roles, seed: int, run: Run) -> None:
        # Put in an order that follows from their cells, the same rows get the same draws however they came.
        self.order = np.argsort(pool.row_hashes())
        self.pool, self.roles, self.seed, self.run = pool, roles, seed, run
        self.weights = roles.weights(pool)

    def measure(self, groups: Sequence[Group], kept: Sequence[str]) -> list[Leak]:
        """For each group with enough rows: from all candidates, from each alone, and from ``kept``."""
        # The second of two groups is the first seen from the other side.
        mirror = {t.groups[1]: t.groups[0] for t in self.roles.targets if len(t.groups) == 2}
        distinct = list(dict.fromkeys(mirror.get(group, group) for group in groups))
        leaks: dict[Group, Leak] = {}
        # A few groups at a time, since each sample holds its own copy of the rows.
        for start in range(0, len(distinct), _GROUPS_AT_ONCE):
            self.run.report("Measuring leakage", start, len(distinct))
            leaks |= self._leaks(distinct[start : start + _GROUPS_AT_ONCE], tuple(kept))
        measured = [(group, leaks.get(mirror.get(group, group))) for group in groups]
        return [leak.model_copy(update={"group": group.label}) for group, leak in measured if leak]

    def path(self, group: Group, steps: Sequence[Sequence[str]]) -> list[float]:
        """One group's AUC from each of these sets of columns."""
        sample = self._group_sample(group)
        return [score.auc for score in self._scores(sample, steps)] if sample else []

    def label_cost(self, label: Outcome, kept: Sequence[str]) -> LabelCost | None:
        answers = label.labels(self.pool)
        sample = self._sample(answers == 1, answers < 2, balanced=False)
        if sample is None:
            return None
        before, after = self._scores(sample, [self.roles.candidates, kept])
        return LabelCost(
            column=label.column,
            auc_before=before.auc,
            auc_after=after.auc,
            accuracy_before=before.accuracy,
            accuracy_after=after.accuracy,
        )

    def _scores(self, sample: Sample, column_sets: Sequence[Sequence[str]]) -> list[Score]:
        return list(self.run.map(lambda columns: score_together(sample, columns, self.run), column_sets))

    def _leaks(self, groups: Sequence[Group], kept: tuple[str, ...]) -> dict[Group, Leak]:
        samples = {group: sample for group in groups if (sample := self._group_sample(group))}
        tasks = list(product(samples, dict.fromkeys([self.roles.candidates, kept])))
        results = self.run.map(lambda task: score_together(samples[task[0]], task[1], self.run), tasks)
        scores = dict(zip(tasks, results, strict=True))
        return {
            group: self._leak(group, sample, scores[group, self.roles.candidates], scores[group, kept])
            for group, sample in samples.items()
        }

    def _leak(self, group: Group, sample: Sample, score: Score, after: Score) -> Leak:
        alone = {name: score_alone(sample, sample.table[name]).auc for name in self.roles.candidates}
        above_chance = max(score.auc, *alone.values()) - 0.5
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

    def _group_sample(self, group: Group) -> Sample | None:
        return self._sample(group.mask(self.pool), group.known(self.pool), balanced=True)

    def _sample(self, truth: Mask, known: Mask, balanced: bool) -> Sample | None:
        self.run.check()
        if self.weights is not None:
            known = known & (self.weights > 0)
        rng = np.random.default_rng(self.seed)
        rows = rng.permutation(self.order[known[self.order]])
        if balanced:
            rows = np.concatenate([rows[truth[rows] == side][: _SAMPLE_ROWS // 2] for side in (True, False)])
        rows = rows[:_SAMPLE_ROWS]
        if min(truth[rows].sum(), (~truth[rows]).sum()) < LEAST_ROWS:
            return None
        table = compact(self.pool.select(self.roles.candidates).take(rows))
        return Sample(table, truth[rows], None if self.weights is None else self.weights[rows], self.seed)
