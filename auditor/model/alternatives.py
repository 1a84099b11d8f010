"""The search for a model that is as good and less uneven."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np

from auditor.learn.comparing import Contrast, Predictions
from auditor.model import recipes
from auditor.model.adapter import Adapter, ModelError
from auditor.model.attribution import Pairs, positions, revealing, steps
from auditor.model.judge import Judge, Trial, changes, groups_behind, performance
from auditor.model.recipes import Recipe
from auditor.model.refit import Refitted, Refitter
from auditor.model.rows import TEST, TRAINING, VALIDATION, Rows
from auditor.record.finding import Finding
from auditor.record.model import Alternative, AlternativeSearch, Family, ModelColumn
from auditor.runtime import Run
from auditor.settings.model import ModelAuditSettings
from auditor.stats import approval_cutoff
from auditor.table.column import Array
from auditor.table.table import RARE, Table, find

_STRENGTHS = (0.5, 1, 2, 4, 8)
_HALVINGS = 3
_USUAL_FITS = 26
"""For the progress display, since the search adapts."""
_SCORED_ROWS, _LEAST_PAIRS, _MOST_PAIRS = 24_000, 300, 2000
_OF_THE_GAP = 0.05


class Search:
    """One search. What it could not try is left in ``notes`` and ``failures``."""

    def __init__(
        self, adapter: Adapter, rows: Rows, rate: float, settings: ModelAuditSettings, run: Run
    ) -> None:
        self.rows = rows.take(rows.labelled & (rows.weights > 0))
        self.parts = [self.rows.take(self.rows.part == part) for part in (TRAINING, VALIDATION, TEST)]
        self.refitter = Refitter(adapter, self.rows, (), settings.seed)
        self.rate, self.settings, self.run = rate, settings, run
        self.notes: list[str] = []
        self.failures: dict[str, ModelError] = {}
        self.recommended: Refitted | None = None
        self._fits = 0

    def result(
        self,
        contrasts: Sequence[Contrast],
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
        behind = self._behind(baseline, contrasts)
        if not behind:
            self.notes.append(
                "No alternative was sought: on the training and validation rows, no group is approved "
                "clearly less often than its reference."
            )
            return None
        self.refitter = replace(self.refitter, behind=behind)
        focus = behind[0]
        judge = Judge(baseline.validation, behind, contrasts, self.settings.max_loss)
        columns = [c for c in columns if (c.protected, c.group) == (focus.target.name, focus.names["group"])]
        learnt = [finding for finding in discover(training.table) if finding.head in focus.heads]
        trials = self._trials(judge, columns, learnt)

        # Only from here on are the test rows looked at.
        before = self._predictions(baseline.model, test)
        tested = {trial: self._predictions(trial.model, test) for trial in trials}
        trials = [trial for trial in trials if trial.validation.ratio(focus) and tested[trial].ratio(focus)]
        shortlist, conclusion = judge.shortlist(trials)
        on_test = replace(judge, baseline=before)
        within = (trial for trial in shortlist if on_test.is_within(tested[trial]))
        best = next(within, shortlist[0] if shortlist else None)
        passed_over = shortlist[: shortlist.index(best)] if best else []
        picked = (baseline, best, *passed_over)
        favouring = _Favouring(
            self.refitter,
            baseline.model,
            validation,
            focus,
            self._proxies(focus, columns, findings),
            self.run,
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
                findings=positions(
                    [f for name in merged for f in revealing(findings, focus, name)], findings
                ),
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
        adapter = self.refitter.adapter
        return AlternativeSearch(
            **focus.names,
            approval_rate=self.rate,
            max_loss=self.settings.max_loss,
            training_rows=len(training),
            validation_rows=len(validation),
            test_rows=len(test),
            baseline=described(baseline),
            as_given=performance(
                Predictions.at_rate(test, adapter(adapter.frame(test)), self.rate), before, focus
            )
            if given
            else None,
            alternatives=alternatives,
            chosen=trials.index(best) if best else None,
            passed_over=tuple(map(trials.index, passed_over)),
            conclusion=conclusion,
            changes=tuple(changes(tested[best], before, contrasts)) if best else (),
            cutoff=self.recommended.cutoff if self.recommended else None,
        )

    def _behind(self, baseline: Trial, contrasts: Sequence[Contrast]) -> list[Contrast]:
        """Not from the test rows: a group that is behind there by chance would catch up under any change."""
        seen = self.rows.take(self.rows.part != TEST)
        return [
            contrast
            for contrast in groups_behind(self._predictions(baseline.model, seen), contrasts)
            if baseline.validation.ratio(contrast)
            and all(side.sum() >= RARE for part in self.parts for side in contrast.sides(part))
        ]

    def _trials(
        self, judge: Judge, columns: Sequence[ModelColumn], findings: Sequence[Finding]
    ) -> list[Trial]:
        inputs, protected = self.refitter.adapter.inputs, self.rows.roles.protected
        kept = {find(name, inputs) for name in self.settings.keep}
        ranked = dict.fromkeys([*(column.column for column in columns), *inputs])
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
        return Trial(recipe, model, self._predictions(model, self.parts[VALIDATION]))

    def _predictions(self, model: Refitted, rows: Rows) -> Predictions:
        return Predictions.at_rate(rows, self.refitter.scores(model, self.refitter.frame(rows)), self.rate)

    def _proxies(
        self, focus: Contrast, columns: Iterable[ModelColumn], findings: Sequence[Finding]
    ) -> dict[str, Sequence[Finding]]:
        stand_ins = {column.column for column in columns if column.verdict == "stands-in"}
        proxies: dict[str, Sequence[Finding]] = {}
        for name in self.refitter.adapter.inputs:
            rules = revealing(findings, focus, name)
            if rules or name in stand_ins:
                proxies[name] = [finding for finding in rules if finding.head == focus.heads[0]]
        return proxies

    def _final(self, trial: Trial) -> Refitted:
        """Fitted on every row. Its scores for those may be overconfident, so the cutoff is the trial's."""
        held_out = self.rows.take(np.flatnonzero(self.rows.part != TRAINING))
        model = self.refitter.fit(trial.recipe, self.rows)
        model.cutoff = approval_cutoff(
            self._predictions(trial.model, held_out).scores, held_out.weights, self.rate
        )
        return model


class _Favouring:
    """Notices an alternative that gains by turning a proxy in the group's favour.

    ``proxies`` gives each column that reveals the group, with the findings for that group on it.
    """

    def __init__(
        self,
        refitter: Refitter,
        baseline: Refitted,
        rows: Rows,
        contrast: Contrast,
        proxies: dict[str, Sequence[Finding]],
        run: Run,
    ) -> None:
        self.refitter, self.run, self.frame = refitter, run, refitter.frame(rows)
        inputs = refitter.adapter.inputs
        most = int(np.clip(_SCORED_ROWS // len(inputs), _LEAST_PAIRS, _MOST_PAIRS))
        self.pairs = Pairs.of(contrast.sides(rows), rows.weights, len(inputs), most, refitter.seed)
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
        after, inputs = self._steps(model), self.refitter.adapter.inputs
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
        changes = steps(partial(self.refitter.scores, model), self.frame, self.pairs, self.run)
        return np.asarray(changes / (changes.sum(axis=1).std() or 1))
