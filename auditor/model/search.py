"""The search for a model that is as good and less uneven."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from auditor.model import recipes
from auditor.model.choosing import Judge, Trial, changes, groups_behind, performance
from auditor.model.explaining import revealing
from auditor.model.favouring import Favouring
from auditor.model.measuring import Measured
from auditor.model.recipes import Recipe
from auditor.model.refitted import Refitted
from auditor.model.refitting import Refitter
from auditor.model.rows import TEST, TRAINING, VALIDATION, Comparison, Rows
from auditor.model.scoring import ModelError, Scorer
from auditor.record.finding import Finding
from auditor.record.model import Alternative, AlternativeSearch, Family, ModelColumn
from auditor.runtime import Run
from auditor.settings.model import ModelAuditSettings
from auditor.table.column import Array
from auditor.table.table import RARE, Table, find

_STRENGTHS = (0.5, 1, 2, 4, 8)
_HALVINGS = 3
_USUAL_FITS = 26
"""For the progress display, since the search adapts."""


class Search:
    """One search. What it could not try is left in ``notes`` and ``failures``."""

    def __init__(
        self, scorer: Scorer, rows: Rows, rate: float, settings: ModelAuditSettings, run: Run
    ) -> None:
        self.rows = rows.take(rows.labelled & (rows.weights > 0))
        self.parts = [self.rows.take(self.rows.part == part) for part in (TRAINING, VALIDATION, TEST)]
        self.refitter = Refitter(scorer, self.rows, (), settings.seed)
        self.rate, self.settings, self.run = rate, settings, run
        self.notes: list[str] = []
        self.failures: dict[str, ModelError] = {}
        self.recommended: Refitted | None = None
        self._fits = 0

    def result(
        self,
        pairs: Sequence[Comparison],
        columns: Sequence[ModelColumn],
        findings: Sequence[Finding],
        discover: Callable[[Table], Sequence[Finding]],
        *,
        given: bool,
    ) -> AlternativeSearch | None:
        """``discover`` finds the rules that shape alternatives, on training rows. ``findings`` are shown."""
        training, validation, test = self.parts
        if not all(part.has_both_classes for part in self.parts):
            self.notes.append("No alternative was sought: too few rows have each value of the label.")
            return None
        baseline = self._fitted(Recipe("baseline", "refitted unchanged" if given else "reference model"))
        behind = self._behind(baseline, pairs)
        if not behind:
            self.notes.append(
                "No alternative was sought: on the training and validation rows, no group is approved "
                "clearly less often than its reference."
            )
            return None
        self.refitter = replace(self.refitter, behind=behind)
        focus = behind[0]
        judge = Judge(baseline.validation, behind, pairs, self.settings.max_loss)
        own = [c for c in columns if (c.protected, c.group) == (focus.target.name, focus.names["group"])]
        heads = [focus.target.groups[at].parts for at in (focus.group, focus.reference)]
        learnt = [finding for finding in discover(training.table) if finding.head in heads]
        trials = self._trials(judge, own, learnt)

        # Only from here on are the test rows looked at.
        before = self._measured(baseline.model, test)
        tested = {trial: self._measured(trial.model, test) for trial in trials}
        trials = [trial for trial in trials if trial.validation.ratio(focus) and tested[trial].ratio(focus)]
        shortlist, conclusion = judge.shortlist(trials)
        on_test = replace(judge, baseline=before)
        best = next(
            iter([trial for trial in shortlist if on_test.is_within(tested[trial])] or shortlist), None
        )
        passed_over = shortlist[: shortlist.index(best)] if best else []
        picked = (baseline, best, *passed_over)
        favouring = Favouring(
            self.refitter, baseline.model, validation, focus, self._proxies(focus, own, findings), self.run
        )

        def described(trial: Trial) -> Alternative:
            recipe = trial.recipe
            chosen_on = performance(trial.validation, baseline.validation, focus)
            reported = performance(tested.get(trial, before), before, focus)
            assert chosen_on and reported
            merged = recipe.columns if recipe.merges else ()
            return Alternative(
                name=recipe.name,
                family=recipe.family,
                columns=recipe.columns,
                findings=tuple(at for name in merged for at in revealing(findings, focus, name)),
                merged=" ".join(map(str, recipe.merges)),
                objection=None if trial in picked else judge.objection(trial.validation),
                reads_protected_to_train=recipe.reads_protected,
                favouring=favouring.columns(trial.model) if judge.gains(trial.validation) else (),
                validation=chosen_on,
                test=reported,
            )

        if before.ratio(focus) is None:
            self.notes.append("No alternative can be reported: the test rows hold too few of the two groups.")
            return None
        alternatives = tuple(self.run.map(described, trials))
        if best and on_test.confirms(tested[best]):
            conclusion, self.recommended = "recommended", self._final(best)
        scorer = self.refitter.scorer
        return AlternativeSearch(
            **focus.names,
            approval_rate=self.rate,
            max_loss=self.settings.max_loss,
            training_rows=len(training),
            validation_rows=len(validation),
            test_rows=len(test),
            baseline=described(baseline),
            as_given=performance(Measured(test, scorer(scorer.frame(test)), self.rate), before, focus)
            if given
            else None,
            alternatives=alternatives,
            chosen=trials.index(best) if best else None,
            passed_over=tuple(map(trials.index, passed_over)),
            conclusion=conclusion,
            changes=tuple(changes(tested[best], before, pairs)) if best else (),
            cutoff=self.recommended.cutoff if self.recommended else None,
        )

    def _behind(self, baseline: Trial, pairs: Sequence[Comparison]) -> list[Comparison]:
        """Not from the test rows: a group that is behind there by chance would catch up under any change."""
        seen = self.rows.take(self.rows.part != TEST)
        return [
            pair
            for pair in groups_behind(self._measured(baseline.model, seen), pairs)
            if baseline.validation.ratio(pair)
            and all(side.sum() >= RARE for part in self.parts for side in pair.sides(part))
        ]

    def _trials(
        self, judge: Judge, columns: Sequence[ModelColumn], findings: Sequence[Finding]
    ) -> list[Trial]:
        inputs, protected = self.refitter.scorer.inputs, self.rows.roles.protected
        kept = {find(name, inputs) for name in self.settings.keep}
        ranked = dict.fromkeys([*(own.column for own in columns), *inputs])
        free = [name for name in ranked if name not in kept and name not in protected]
        planned = [
            *recipes.drops(columns, findings, free),
            *recipes.merges(self.parts[TRAINING], findings, free),
        ]
        if read := tuple(name for name in inputs if name in protected):
            planned.insert(0, Recipe("drop", "drop the protected columns", read))
        trials = [trial for trial in self.run.map(self._tried, planned) if trial]
        if self.refitter.takes_weights:
            families: list[Family] = ["weights", "costs"]
            for ladder in self.run.map(lambda family: self._ladder(family, judge), families):
                trials += ladder
        else:
            self.notes.append("Weights and costs were not tried: the model's fit takes no sample_weight.")
        if not find_spec("torch"):
            self.notes.append("IRM was not tried: it needs torch (pip install 'proxy-auditor[train]').")
        trials += filter(None, map(self._tried, recipes.invariant(findings)))
        return trials

    def _ladder(self, family: Family, judge: Judge) -> list[Trial]:
        """The strength doubles until it costs too much or overshoots. Then the last step is halved."""
        trials: list[Trial] = []

        def holds(strength: float) -> bool:
            trial = self._tried(recipes.of_strength(family, strength))
            if trial is None:
                return False
            trials.append(trial)
            return judge.has_room(trial.validation) and not judge.overshoots(trial.validation)

        low = 0.0
        for high in _STRENGTHS:
            if not holds(high):
                for _ in range(_HALVINGS if trials else 0):
                    middle = (low + high) / 2
                    low, high = (middle, high) if holds(middle) else (low, middle)
                break
            low = high
        return sorted(trials, key=lambda trial: trial.recipe.strength)

    def _tried(self, recipe: Recipe) -> Trial | None:
        try:
            return self._fitted(recipe)
        except ModelError as error:
            self.failures[recipe.name] = error
            return None

    def _fitted(self, recipe: Recipe) -> Trial:
        self.run.check()
        self._fits += 1
        self.run.report("Fitting alternatives", min(self._fits, _USUAL_FITS - 1), _USUAL_FITS)
        model = self.refitter.fit(recipe, self.parts[TRAINING])
        return Trial(recipe, model, self._measured(model, self.parts[VALIDATION]))

    def _measured(self, model: Refitted, rows: Rows) -> Measured:
        return Measured(rows, self._scores(model, rows), self.rate)

    def _scores(self, model: Refitted, rows: Rows) -> Array:
        return self.refitter.scores(model, self.refitter.frame(rows))

    def _proxies(
        self, focus: Comparison, columns: Iterable[ModelColumn], findings: Sequence[Finding]
    ) -> dict[str, Sequence[Finding]]:
        stand_ins = {own.column for own in columns if own.verdict == "stands-in"}
        head = focus.target.groups[focus.group].parts
        proxies: dict[str, Sequence[Finding]] = {}
        for name in self.refitter.scorer.inputs:
            rules = [findings[at] for at in revealing(findings, focus, name)]
            if rules or name in stand_ins:
                proxies[name] = [finding for finding in rules if finding.head == head]
        return proxies

    def _final(self, trial: Trial) -> Refitted:
        """Fitted on every row. Its scores for those may be overconfident, so the cutoff is the trial's."""
        held_out = self.rows.take(np.flatnonzero(self.rows.part != TRAINING))
        model = self.refitter.fit(trial.recipe, self.rows)
        model.cutoff = self._measured(trial.model, held_out).cutoff
        return model
