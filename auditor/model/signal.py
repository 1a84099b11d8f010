"""Whether a column predicts the label once the group is known, and which columns can replace it."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, logit, ndtri
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict

from auditor.evidence.roles import Target
from auditor.language.formula import Question
from auditor.language.formulas.splitting import index_of
from auditor.learn.boosting import BoostedModel, Effort
from auditor.learn.comparing import Refits
from auditor.learn.encoding import commonest_codes
from auditor.learn.sample import Sample
from auditor.learn.splits import Fold
from auditor.learn.weights import entropy
from auditor.model.rows import Rows
from auditor.record.model import ColumnVerdict
from auditor.runtime import Run
from auditor.stats import Z95, Estimate, effective_people, z_limit
from auditor.table.column import Array

_MOST_ROWS, _ROUNDS, _CATEGORIES = 30_000, 60, 20
_SHRINKAGE = 20
"""A value or word that so many rows have counts for half of what they say."""
_MATTERS, _BESIDE_A_RIVAL, _NEGLIGIBLE = 0.001, 0.002, 0.005
"""Gains in log loss, as shares of the label's entropy: a signal's least, and a stand-in's most (two bars)."""
_ENOUGH_EVIDENCE = 3
"""A gain of ``_NEGLIGIBLE`` must add up to this much over all rows, or it could hide in the noise."""
_REPLACED, _TEAM, _TEAMS, _WORTH_A_PARTNER = 0.5, 3, 3, 0.05
_RIVALS, _BESIDE = 2, 4
_ONE_SIDED = 1.645
"""The standard errors of a one-sided 95% bound."""
Verdict = tuple[ColumnVerdict | None, tuple[str, ...]]
Method = TypeVar("Method", bound=Callable[..., Any])


def _once(method: Method) -> Method:
    """The tests ask for the same fits again and again. ``functools.cache`` would keep the rows for good."""

    def remembered(self: "Signals", *arguments: Hashable) -> Any:
        if (key := (method, *arguments)) not in self._known:
            self._known[key] = method(self, *arguments)
        return self._known[key]

    return cast(Method, remembered)


class Signals:
    """Tests of the ``columns`` of a model, on the rows that have a label and a group of ``target``."""

    def __init__(self, rows: Rows, target: Target, columns: Sequence[str], seed: int, run: Run) -> None:
        known = rows.labelled & (rows.groups[target] < len(target.groups)) & (rows.weights > 0)
        chosen = np.sort(np.random.default_rng(seed).permutation(np.flatnonzero(known))[:_MOST_ROWS])
        self.rows, self.seed, self.run = rows.take(chosen), seed, run
        self.protected = [attribute.column for attribute in target.attributes]
        self.columns = [name for name in columns if name not in self.protected and name in rows.table.columns]
        self.groups = self.rows.groups[target]
        self._known: dict[tuple[Any, ...], Any] = {}

    @cached_property
    def sample(self) -> Sample:
        rows = self.rows
        return Sample(rows.table, rows.truth == 1, rows.weights, self.seed, rows.people)

    @cached_property
    def folds(self) -> list[Fold]:
        folds = self.sample.split(np.arange(len(self.rows)), 2 if len(self.rows) > _MOST_ROWS / 3 else 4)
        return [fold for fold in folds if len(fold.test)]

    @cached_property
    def testable(self) -> bool:
        truth = self.rows.truth
        return self.rows.has_both_classes and all(len(set(truth[fold.training])) == 2 for fold in self.folds)

    @_once
    def verdict(self, name: str) -> Verdict:
        """For a leading column, with those that had to be tested together with it."""
        if name in self.protected:
            return "stands-in", ()
        if name not in self.columns:
            return None, ()
        alone = self._added([name])
        if self._is_signal([name], alone):
            return "own-signal", ()
        partners = self.partners(name)
        together = self._added([name, *partners]) if partners else alone
        if not (partners and self._is_signal([name, *partners], together)):
            # One of many noisy measures of a skill predicts alone, yet adds little. It gets the stricter bar.
            by_itself = self._gain(self._with_terms(None), self._with_terms(None, name))
            bar = _MATTERS if self._is_clear(by_itself) else _NEGLIGIBLE
            return "stands-in" if self._is_under(together, bar) else None, partners
        # Something among them predicts. It is not this column only if another is clearly needed more.
        rivals = {rival: self._added([rival]) for rival in partners[:_RIVALS]}
        leads = {rival: gain - alone for rival, gain in rivals.items() if self._is_clear(gain)}
        needed = [rival for rival, lead in leads.items() if lead.value > z_limit(len(rivals)) * lead.error]
        if not needed:
            return "inseparable", partners
        # Two that replace each other may still say together what the needed one does not.
        equals = tuple(other for other in partners if other not in needed)
        if equals and self._is_signal([name, *equals], self._added([name, *equals])):
            return "inseparable", equals
        is_idle = self._is_under(alone, _BESIDE_A_RIVAL) and self._slope_is_under(name, _BESIDE_A_RIVAL)
        return "stands-in" if is_idle else None, ()

    def _added(self, names: Sequence[str]) -> Estimate:
        """What the terms of these columns add to trees on all others.

        Trees follow a smooth effect in steps, and what they miss of it would be credited to any column that
        goes with its cause. So the terms of the columns that go with these are on both sides.
        """
        beside, without = self._beside(names), frozenset(names)
        return self._gain(self._with_terms(without, *beside), self._with_terms(without, *beside, *names))

    def _beside(self, names: Sequence[str]) -> list[str]:
        near = [other for other, share in self._reproduced(names[0]).items() if share >= _WORTH_A_PARTNER]
        return [other for other in near if other not in names][:_BESIDE]

    def _slope_is_under(self, name: str, share: float) -> bool:
        """Whether the steepest slope that the rows allow an ordered column would gain less than this.

        A held-out gain's error shrinks with the fitted slope, so a slope that is small by luck seems sure.
        """
        if not self.rows.table[name].ordered:
            return True
        rows, beside = self.rows, self._beside([name])
        logits = self._with_terms(frozenset([name]), *beside)
        known = np.hstack([self._within_groups(logits[:, None]), *map(self._terms, beside)])
        said = self._said(name)
        new = said - known @ np.linalg.lstsq(known, said)[0]
        score = Estimate.mean(new * (rows.truth - expit(logits)), rows.weights, rows.people)
        steepest = abs(score.value) / score.error + _ONE_SIDED if score.error else 0
        return steepest**2 / (2 * effective_people(rows.weights, rows.people)) < share * self._entropy

    def _is_signal(self, names: Sequence[str], by_terms: Estimate) -> bool:
        """Trees see interactions. Added terms see less, but are steady enough to show an absence."""
        return self._is_clear(by_terms) or self._is_clear(
            self._gain(self._boosted(frozenset(names)), self._boosted(frozenset()))
        )

    def _is_clear(self, gain: Estimate) -> bool:
        return bool(gain.value > max(Z95 * gain.error, _MATTERS * self._entropy))

    def _is_under(self, gain: Estimate, share: float) -> bool:
        bar, people = share * self._entropy, effective_people(self.rows.weights, self.rows.people)
        return people * bar >= _ENOUGH_EVIDENCE and gain.interval[1] < bar

    @cached_property
    def _entropy(self) -> float:
        return entropy(self.rows.truth, self.rows.weights)

    def partners(self, name: str) -> tuple[str, ...]:
        """The columns that, alone or a few together, reproduce half of what this one says within groups."""
        # Every one must go: a third copy would stand in for the two that were left out.
        alone = self._reproduced(name)
        partners = [other for other, share in alone.items() if share >= _REPLACED]
        reproduced = partial(self._share_of, self._said(name))
        for _ in range(_TEAMS):
            team = self._team([other for other in alone if other not in partners], reproduced)
            if not team:
                break
            partners += team
        return tuple(partners)

    @_once
    def _reproduced(self, name: str) -> dict[str, float]:
        """By each other column alone, the largest share first."""
        said = self._said(name)
        shares = {other: self._share_of(said, [other]) for other in self.columns if other != name}
        return dict(sorted(shares.items(), key=lambda pair: -pair[1]))

    def _said(self, name: str) -> Array:
        """A column as one number within groups. What a category says is the label's rate for its value."""
        column = self.rows.table[name]
        if column.ordered:
            return self._terms(name)[:, 0]
        rates = pd.Series(self.rows.truth).groupby(column.codes).transform("mean")
        common = np.isin(column.codes, commonest_codes(column.counts, _CATEGORIES))
        return self._within_groups(rates.where(common, self.rows.truth.mean()).to_numpy()[:, None])[:, 0]

    def _share_of(self, said: Array, names: Sequence[str]) -> float:
        if said.var() < 1e-12:
            return 0
        others = np.hstack([self._terms(other) for other in names])
        weights = np.linalg.lstsq(others.T @ others, others.T @ said, rcond=1e-10)[0]
        return float(1 - (said - others @ weights).var() / said.var() - others.shape[1] / len(said))

    def _team(self, ranked: Sequence[str], reproduced: Callable[[Sequence[str]], float]) -> list[str]:
        """Starts with the first of these columns, and takes on the one that adds most."""
        team = list(ranked[:1])
        best = reproduced(team) if team else 0
        while best >= _WORTH_A_PARTNER and len(team) < _TEAM:
            self.run.check()
            tried = {other: reproduced([*team, other]) for other in ranked if other not in team}
            if not tried or max(tried.values()) < best + _WORTH_A_PARTNER:
                break
            team.append(max(tried, key=tried.__getitem__))
            best = tried[team[-1]]
        return team if best >= _REPLACED else []

    @_once
    def _boosted(self, without: frozenset[str]) -> Array:
        """Held-out log-odds from the protected columns and all others but these."""
        names = [name for name in (*self.protected, *self.columns) if name not in without]

        def fit(fold: Fold) -> tuple[BoostedModel, Array]:
            self.run.check()
            effort = Effort.careful(len(fold.training), _ROUNDS)
            model = BoostedModel.fit(self.sample, names, fold.training, effort)
            return model, model.predict(self.rows.table.select(names).take(fold.test))

        return np.asarray(logit(Refits.of(self.folds, fit, self.run).by_row.clip(1e-6, 1 - 1e-6)))

    @_once
    def _with_terms(self, without: frozenset[str] | None, *names: str) -> Array:
        """Held-out log-odds from the group, these columns' terms, and trees ``without`` some, if any."""
        logits = np.zeros(len(self.rows)) if without is None else self._boosted(without)
        groups = self.groups[:, None] == np.unique(self.groups)
        x = np.hstack([logits[:, None], groups, *map(self._terms, names), *map(self._learnt, names)])
        model = LogisticRegression(solver="newton-cholesky")
        return self._held_out(model, x, self.rows.truth, "decision_function")

    def _held_out(self, model: Any, x: Any, y: Array, method: str) -> Array:
        folds = [(fold.training, fold.test) for fold in self.folds]
        weights = {"sample_weight": self.sample.weights}
        return np.asarray(cross_val_predict(model, x, y, cv=folds, params=weights, method=method))

    def _gain(self, before: Array, after: Array) -> Estimate:
        """The fall in log loss."""
        rows = self.rows
        signs = 2 * rows.truth - 1
        gains = np.log(expit(signs * after)) - np.log(expit(signs * before))
        return Estimate.mean(gains, rows.weights, rows.people)

    @_once
    def _terms(self, name: str) -> Array:
        """A column as a few numbers: its normal score and that squared, or a flag for each common value."""
        column = self.rows.table[name]
        if not column.ordered:
            return self._within_groups(column.codes[:, None] == commonest_codes(column.counts, _CATEGORIES))
        counts = column.counts[:-1]
        middles = (counts.cumsum() - counts / 2) / max(1, counts.sum())
        normal = column.spread(ndtri(middles.clip(1e-4, 1 - 1e-4)), 0)
        return self._within_groups(np.column_stack([normal, normal**2 / 2, column.missing]))

    @_once
    def _learnt(self, name: str) -> Array:
        """What a column's rarer values, words and other parts say of the label, as the other folds tell.

        The terms and the trees see none of these, and would call a text that predicts well a stand-in.
        """
        rows, column = self.rows, self.rows.table[name]
        names = [formula.name for formula in rows.roles.derived.values() if formula.sources == (name,)]
        parts = [rows.table[part] for part in names if part in rows.table.columns]
        coded = [part for part in parts if not isinstance(part.formula, Question)]
        if not coded and (column.ordered or len(column.values) <= _CATEGORIES):
            return np.zeros((len(rows), 0))
        flags = [sparse.eye_array(len(part.counts), format="csr")[part.codes] for part in (column, *coded)]
        if not column.ordered:
            words = index_of(column, "word").matrix
            flags.append(sparse.vstack([words, sparse.csr_array((1, words.shape[1]))]).tocsr()[column.codes])
        x, truth = sparse.hstack(flags).tocsr(), self._within_groups(rows.truth[:, None])[:, 0]
        said = self._held_out(Ridge(_SHRINKAGE), x, truth, "predict")
        return self._within_groups(said[:, None] / (said.std() or 1))

    def _within_groups(self, values: Array) -> Array:
        frame = pd.DataFrame(values, dtype=float)
        return np.asarray(frame - frame.groupby(self.groups).transform("mean"))
