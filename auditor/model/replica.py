"""A model beside its own refit: has it memorised the rows, and can a refit stand for it?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from auditor.learn.comparing import Contrast, Predictions
from auditor.model.adapter import ModelError
from auditor.model.judge import changes
from auditor.model.recipes import UNCHANGED
from auditor.model.refit import Refitter
from auditor.model.rows import Rows
from auditor.model.subject import Subject, boosted
from auditor.record.model import RatioChange
from auditor.runtime import Run
from auditor.table.column import Array

SAMPLE_ROWS = 50_000
"""A refit that is only to be looked at, or to sort candidates, takes no more."""
_LEAD, _GREAT_LEAD = 0.02, 0.05
"""In AUC, between a model and its refit: more than the halving of the rows explains, and far more."""
_OF_THE_OPTIMISM, _OTHER_RATIO, _LESS_ALIKE = 1 / 3, 0.03, 0.05


class Replica:
    """``approved`` are the decisions for the subject's rows. ``most`` limits the rows that are refitted.

    A model that cannot be refitted is set beside boosted trees on its columns, to see if it has memorised.
    A model that ``is_ours`` was scored on rows that it had not seen, so it is its own refit.
    """

    has_seen = memorised = False
    obstacle: str | None = None
    """The sentence that says why no refit can stand for it."""
    on_new_rows: Sequence[RatioChange] = ()

    def __init__(self, subject: Subject, approved: Array, seed: int, most: int | None, is_ours: bool) -> None:
        assert subject.adapter is not None
        self.subject, self.is_ours = subject, is_ours
        self.refitter = Refitter(subject.adapter, subject.rows, seed, most)
        rows = self.refitter.rows
        approved = approved[subject.rows.number.searchsorted(rows.number)]
        self.rate = float(np.average(approved, weights=rows.weights)) if rows.amounts is None else 0.5
        self.given = self.unchanged = Predictions(rows, subject.scores_of(rows), approved, self.rate)
        self.failure: ModelError | None = None

    @property
    def model(self) -> Any:
        return self.subject.adapter and self.subject.adapter.model

    @property
    def standard(self) -> Predictions:
        """What alternatives have to beat."""
        return self.unchanged if self.memorised else self.given

    def scoring(self, rows: Rows, rate: float) -> Predictions:
        """By the model as it was given."""
        if not np.isin(rows.number, self.subject.rows.number).all():
            raise ModelError("It gives no score for some rows.")
        return Predictions.at_rate(rows, self.subject.scores_of(rows), rate)

    def check(self, contrasts: Sequence[Contrast], run: Run) -> None:
        refitter, rows = self.refitter, self.refitter.rows
        if not all(rows.take(fold.test).has_both_classes for fold in rows.folds):
            self.obstacle = "Too few rows have each value of the label."
        elif not 0 < self.rate < 1:
            self.obstacle = f"The cutoff approves {'everyone' if self.rate else 'nobody'}."
        elif rows.amounts is not None and rows.label and (rows.label.sign * self.given.scores).mean() <= 0:
            self.obstacle = "The mean prediction is not above zero, so there is no ratio to raise."
        elif self.subject.surrogate_fit is not None:
            self.obstacle = "Scores cannot be refitted: give the estimator, or challengers to compare."
        if self.obstacle or self.is_ours:
            return
        try:
            self.unchanged = refitter.predictions(UNCHANGED, self.rate, both=True, run=run)
        except ModelError as error:
            self.obstacle, self.failure = str(error), error
            trees = boosted(rows, refitter.seed, refitter.adapter.inputs)
            refitter = Refitter(trees, rows, refitter.seed)
            self.unchanged = refitter.predictions(UNCHANGED, self.rate, both=True, run=run)
        self._compare(refitter, contrasts)

    def _compare(self, refitter: Refitter, contrasts: Sequence[Contrast]) -> None:
        """A better model leads its refit too. One that has seen the rows is also like a refit that has."""
        given, unseen, first = self.given, self.unchanged, refitter.first
        seen = refitter.scores(refitter.refits(UNCHANGED, both=True).models[1], refitter.frame(first))
        scores, other = given.scores[: len(first)], unseen.scores[: len(first)]
        lead = given.auc - unseen.auc
        optimism = Predictions.at_rate(first, seen, self.rate).auc.value - unseen.auc.value
        like_seen, like_unseen = _alike(scores, seen), _alike(scores, other)
        self.has_seen = (
            lead.interval[0] > (_GREAT_LEAD if self.obstacle else _LEAD)
            and lead.value > _OF_THE_OPTIMISM * optimism
            and like_seen > like_unseen
        )
        moved = changes(unseen, given, contrasts)
        differs = any(
            low > _OTHER_RATIO or high < -_OTHER_RATIO for low, high in (one.change.interval for one in moved)
        )
        if self.has_seen and (differs or lead.value > _GREAT_LEAD):
            self.memorised, self.on_new_rows = True, moved
        if self.obstacle or self.has_seen:
            return
        if lead.interval[0] > _LEAD or lead.interval[1] < -_LEAD:
            fit = "AUC" if first.amounts is None else "R squared"
            self.obstacle = (
                f"A refit does not reproduce the model: its {fit} is {unseen.auc.value:.3f}, and the model's "
                f"{given.auc.value:.3f}. Give the rows and the label that it learnt from, or challengers."
            )
        # Refits on the two halves differ by chance alone, so the model should be as like them as they are.
        elif max(like_seen, like_unseen) < _alike(seen, other) - _LESS_ALIKE:
            self.obstacle = (
                "A refit does not reproduce the model: it puts the rows in another order. Give the rows and "
                "the label that it learnt from, or challengers."
            )


def _alike(one: Array, other: Array) -> float:
    """Spearman's correlation, which is 0 for scores that do not vary."""
    ranks = pd.DataFrame({"one": one, "other": other}).corr("spearman")
    return float(np.nan_to_num(ranks.to_numpy()[0, 1]))
