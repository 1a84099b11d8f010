"""Noticing an alternative that gains by turning a proxy in the group's favour."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from auditor.model.refitted import Refitted
from auditor.model.refitting import Refitter
from auditor.model.rows import Comparison, Rows
from auditor.model.shapley import Pairs, steps
from auditor.record.finding import Finding
from auditor.runtime import Run
from auditor.table.column import Array

_SCORED_ROWS, _LEAST_PAIRS, _MOST_PAIRS = 24_000, 300, 2000
_OF_THE_GAP = 0.05


class Favouring:
    """``proxies`` gives each column that reveals the group, with the findings for that group on it."""

    def __init__(
        self,
        refitter: Refitter,
        baseline: Refitted,
        rows: Rows,
        pair: Comparison,
        proxies: dict[str, Sequence[Finding]],
        run: Run,
    ) -> None:
        self.refitter, self.run, self.frame = refitter, run, refitter.frame(rows)
        inputs = refitter.scorer.inputs
        most = int(np.clip(_SCORED_ROWS // len(inputs), _LEAST_PAIRS, _MOST_PAIRS))
        self.pairs = Pairs.of(pair.sides(rows), rows.weights, len(inputs), most, refitter.seed)
        # A column may count against most members and for those whom a rule gives away, so both are watched.
        self.watched = [
            (name, self.pairs.weights * members[self.pairs.members])
            for name, findings in proxies.items()
            for members in (np.ones(len(rows)), *(finding.rule.fires(rows.table) for finding in findings))
        ]
        self.before = self._steps(baseline) if proxies else np.zeros((len(self.pairs.weights), len(inputs)))

    def columns(self, model: Refitted) -> tuple[str, ...]:
        """Those that raise members above the reference, by clearly more than they did in the baseline."""
        if not self.watched:
            return ()
        after, inputs = self._steps(model), self.refitter.scorer.inputs
        bar = _OF_THE_GAP * abs(self.pairs.weights @ self.before.sum(axis=1))
        flagged = []
        for name, weights in self.watched:
            now, before = after[:, inputs.index(name)], self.before[:, inputs.index(name)]
            rise = weights * (now - before if weights @ before > 0 else now)
            if rise.sum() > max(bar, 3 * np.sqrt(len(rise)) * rise.std()):
                flagged.append(name)
        return tuple(dict.fromkeys(flagged))

    def _steps(self, model: Refitted) -> Array:
        """In standard deviations of the model's scores, since weights change their scale."""
        own = steps(partial(self.refitter.scores, model), self.frame, self.pairs, self.run)
        return np.asarray(own / (own.sum(axis=1).std() or 1))
