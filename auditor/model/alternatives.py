"""The search for a model that is as good and less uneven."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from auditor.learn.comparing import Contrast, Predictions
from auditor.model import recipes
from auditor.model.adapter import ModelError
from auditor.model.attribution import Pairs, positions, revealing, steps
from auditor.model.judge import Trial, approvals, best_of, conclude, groups_behind
from auditor.model.recipes import UNCHANGED, RefitPlan
from auditor.model.refit import Refitter
from auditor.model.replica import SAMPLE_ROWS, Replica
from auditor.outcomes.kinds import Amount
from auditor.record.finding import Finding
from auditor.record.model import Alternative, AlternativeSearch, ModelColumn, Objection, Performance
from auditor.runtime import Run
from auditor.settings.model import ModelAuditSettings
from auditor.stats import approval_cutoff
from auditor.table.column import Array
from auditor.table.table import RARE, find

_STEPS, _STRONGEST, _FINALISTS = 4, 8, 2
_STEP_IN_FULL = 1.3
_USUAL_FITS = 16
"""For the progress display, since the search adapts."""
_SCORED_ROWS, _LEAST_PAIRS, _MOST_PAIRS = 24_000, 300, 2000
_OF_THE_GAP = 0.05


@dataclass(frozen=True, eq=False)
class _Entry:
    """A candidate in its ``first`` round, and as it was ``last`` measured."""

    recipe: RefitPlan
    first: Trial
    last: Trial
    screened: bool = False
    barred: Objection | None = None


@dataclass(frozen=True, eq=False)
class Candidates:
    """What it takes to hand over any alternative of a search, by its position."""

    refitter: Refitter
    recipes: Sequence[RefitPlan]
    challengers: Mapping[str, Any]
    fitted: dict[int, Any] = field(default_factory=dict)

    def model(self, position: int, cutoff: float | None) -> Any:
        """Fitted on every row. Its scores for those may be overconfident, so the cutoff is the trial's."""
        recipe = self.recipes[position]
        if recipe.family == "challenger":
            return self.challengers[recipe.name]
        if position not in self.fitted:
            self.fitted[position] = self.refitter.fit(recipe, self.refitter.rows)
            self.fitted[position].cutoff = cutoff
        return self.fitted[position]


class AlternativeFinder:
    """One search. What it could not try is left in ``notes`` and ``failures``.

    Every refit first gets one fit, on a sample of a large table. Those with a chance are then measured on
    all rows: all of them on a small table, and the best on a large one.
    """

    def __init__(
        self, replica: Replica, contrasts: Sequence[Contrast], settings: ModelAuditSettings, run: Run
    ) -> None:
        self.replica, self.contrasts, self.settings, self.run = replica, contrasts, settings, run
        self.whole, self.rate = replica.refitter, replica.rate
        label = self.whole.rows.label
        self.amount = label if isinstance(label, Amount) else None
        self.behind = groups_behind(replica.standard, contrasts)
        self.notes: list[str] = []
        self.failures: dict[str, ModelError] = {}
        self.candidates: Candidates | None = None
        self._fits = 0

    def result(
        self, columns: Sequence[ModelColumn], findings: Sequence[Finding], challengers: Mapping[str, Replica]
    ) -> AlternativeSearch | None:
        can_refit = self._can_refit()
        self.behind = self.behind or self._lowest()
        if not (self.behind and (can_refit or challengers)):
            return None
        focus = self.behind[0]
        columns = [c for c in columns if (c.protected, c.group) == (focus.target.name, focus.names["group"])]
        entries = [entry for name, one in challengers.items() if (entry := self._challenger(name, one))]
        watch = None
        if can_refit:
            entries += self._refits(columns, [finding for finding in findings if finding.head in focus.heads])
            watch = _ProxyWatch(self.sample, focus, columns, findings, self.run)
        in_full = [entry.last for entry in entries if not (entry.barred or entry.screened)]
        screened = [entry.last for entry in entries if entry.screened]
        conclusion, best, detectable = conclude(in_full, screened, len(entries))
        chosen = next((at for at, entry in enumerate(entries) if entry.last is best), None)
        models = {name: one.model for name, one in challengers.items()}
        self.candidates = Candidates(self.whole, [entry.recipe for entry in entries], models)
        read = [column.column for column in columns]

        def described(entry: _Entry) -> Alternative:
            recipe, trial = entry.recipe, entry.last
            merged = recipe.columns if recipe.merges else ()
            rules = [finding for name in merged for finding in revealing(findings, focus, name, read)]
            objection = entry.barred or trial.objection(len(entries))
            is_refit = recipe.family != "challenger"
            is_watched = is_refit and not (objection or entry.screened)
            if not objection and trial is not best:
                lesser: Objection = "less even" if trial.has_room else "near the limit"
                objection = "not shortlisted" if entry.screened else lesser
            return Alternative(
                name=_name(recipe, entries),
                family=recipe.family,
                columns=recipe.columns,
                findings=positions(rules, findings),
                merged=" ".join(map(str, recipe.merges)),
                objection=objection,
                reads_protected_to_train=recipe.reads_protected,
                favouring=watch.favouring(recipe) if watch and is_watched else (),
                validation=entry.first.performance,
                test=trial.performance,
                screened=entry.screened,
                cutoff=self._cutoff(trial.model) if is_refit else None,
            )

        alternatives = tuple(self.run.map(described, entries))
        baseline, as_given = self._baseline(self.replica.unchanged if can_refit else self.replica.standard)
        is_recommended = conclusion == "recommended"
        return AlternativeSearch(
            **focus.names,
            amount=self.amount.positive if self.amount else None,
            approval_rate=self.rate,
            max_loss=self.settings.max_loss,
            training_rows=len(self.whole.rows.folds[0].training) if can_refit else 0,
            validation_rows=len(self.sample.first),
            test_rows=len(self.whole.rows),
            cross_validated=True,
            baseline=baseline,
            as_given=as_given,
            alternatives=alternatives,
            chosen=chosen,
            conclusion=conclusion,
            detectable_gain=detectable,
            changes=tuple(best.changes) if best else (),
            approvals=tuple(approvals(best.model, best.given)) if best and not self.amount else (),
            cutoff=alternatives[chosen].cutoff if is_recommended and chosen is not None else None,
        )

    def _can_refit(self) -> bool:
        if not self.settings.alternatives:
            return False
        if self.replica.obstacle:
            self.notes.append(f"No alternative was sought. {self.replica.obstacle}")
        elif not self.behind:
            how = "has a clearly worse mean" if self.amount else "is approved clearly less often"
            self.notes.append(f"No alternative was sought: no group {how} than its reference.")
        return bool(self.behind) and not self.replica.obstacle

    def _baseline(self, baseline: Predictions) -> tuple[Alternative, Performance | None]:
        """What losses are measured from and, if that is a refit, the model as it was given."""
        replica = self.replica
        name, as_given = "reference model" if replica.is_ours else "your model", None
        if baseline is not replica.given:
            name = UNCHANGED.name
            as_given = self._trial(replica.given, baseline, replica.standard).performance
        figures = self._trial(baseline, baseline, replica.standard).performance
        described = Alternative(
            name=name, family="baseline", reads_protected_to_train=False, validation=figures, test=figures
        )
        return described, as_given

    def _cutoff(self, model: Predictions) -> float | None:
        return None if self.amount else approval_cutoff(model.scores, model.cases.weights, self.rate)

    @cached_property
    def sample(self) -> Refitter:
        """That of the first round."""
        if len(self.whole.rows) <= SAMPLE_ROWS:
            return self.whole
        return Refitter(self.whole.adapter, self.whole.rows, self.whole.seed, SAMPLE_ROWS)

    def _lowest(self) -> list[Contrast]:
        """Challengers are compared even if no group is clearly behind."""
        given = self.replica.standard
        ratios = {
            c: ratio.value
            for c in self.contrasts
            if c.is_measurable(given.cases, RARE) and (ratio := given.ratio(c))
        }
        return sorted(ratios, key=ratios.__getitem__)[:1]

    def _trial(self, model: Predictions, baseline: Predictions, given: Predictions) -> Trial:
        trial = Trial(model, baseline, given, self.behind, self.contrasts, self.settings.max_loss)
        _ = trial.ratios  # A model without them fails here, where its failure is noted.
        return trial

    def _challenger(self, name: str, challenger: Replica) -> _Entry | None:
        given = self.replica.standard
        try:
            trial = self._trial(challenger.scoring(self.whole.rows, self.rate), given, given)
        except ModelError as error:
            self.failures[name] = error
            return None
        barred: Objection | None = "reads protected" if challenger.subject.protected_inputs else None
        if challenger.has_seen:
            barred = "has seen the rows"
        return _Entry(RefitPlan("challenger", name), trial, trial, barred=barred)

    def _refits(self, columns: Sequence[ModelColumn], findings: Sequence[Finding]) -> list[_Entry]:
        subject, roles = self.replica.subject, self.whole.rows.roles
        inputs = self.whole.adapter.inputs
        kept = {*roles.group_columns, roles.label, *(find(name, inputs) for name in self.settings.keep)}
        free = [name for name in [column.column for column in columns] or inputs if name not in kept]
        planned = [*recipes.drops(columns, findings, free), *recipes.merges(self.sample.rows, findings, free)]
        if subject.protected_inputs:
            planned.insert(0, RefitPlan("drop", "drop the protected columns", subject.protected_inputs))
        self._first_round(UNCHANGED)  # Once, before the threads need it.
        entries = self._smallest_first(planned)
        if self.whole.takes_weights:
            for ladder in self.run.map(self._ladder, recipes.lifting(self.behind, bool(self.amount))):
                entries += ladder
        else:
            self.notes.append("Weights and bonuses were not tried: the model's fit takes no sample_weight.")
        if not self.amount and not find_spec("torch"):
            self.notes.append("IRM was not tried: it needs torch (pip install 'proxy-auditor[train]').")
        for entry in filter(None, map(self._entered, recipes.invariant(() if self.amount else findings))):
            entries.append(entry)
            if entry.last.is_hopeless:
                break  # A greater penalty loses more.
        return entries if self.sample is self.whole else self._with_finalists(entries)

    def _smallest_first(self, planned: Sequence[RefitPlan]) -> list[_Entry]:
        """To drop more columns than a hopeless drop does is hopeless too, and is not tried."""
        entries: list[_Entry] = []
        for size in sorted({len(recipe.columns) for recipe in planned}):
            drops = [entry for entry in entries if entry.recipe.dropped]
            lost = [set(entry.recipe.dropped) for entry in drops if entry.last.is_hopeless]
            of_size = [recipe for recipe in planned if len(recipe.columns) == size]
            left = [recipe for recipe in of_size if not any(names <= set(recipe.dropped) for names in lost)]
            entries += filter(None, self.run.map(self._entered, left))
        return entries

    def _with_finalists(self, entries: list[_Entry]) -> list[_Entry]:
        """The best of the first round is measured on all rows. If it fails there, so is the next."""
        for _ in range(_FINALISTS):
            hopeful = {
                entry.last: entry
                for entry in entries
                if entry.screened and entry.last.gain.value > 0
                if entry.last.objection(1) in (None, "no clear gain")
            }
            if (best := best_of(list(hopeful))) is None:
                break
            recipe, at = hopeful[best].recipe, entries.index(hopeful[best])
            final = self._ladder(recipe, in_full=True)
            entries[at : at + 1] = final
            if any(entry.last.objection(len(entries)) is None for entry in final):
                break
        return entries

    def _ladder(self, recipe: RefitPlan, in_full: bool = False) -> list[_Entry]:
        """Seeks the greatest strength that holds, if the recipe has one.

        The gain rises about as the strength does, and the loss as its square. A fit ``in_full`` is slow, so
        there is one short step up at most: a sample loses more than all rows do, and chose too mildly.
        """
        entries, low, high = list[_Entry](), 0.0, np.inf
        while len(entries) < _STEPS and (entry := self._entered(recipe, in_full)):
            entries.append(entry)
            trial, strength = entry.last, recipe.strength
            before, after = (ratio.value for ratio in trial.ratios)
            room = min(
                np.sqrt(0.9 * trial.allowed_loss / max(trial.loss.value, 1e-9)),
                0.95 * (1 - before) / max(after - before, 1e-9),
            )
            holds = trial.has_room and after <= 1
            is_enough = (room < _STEP_IN_FULL or len(entries) > 1) if in_full else room < 1.1
            if not strength or (in_full and low) or (holds and (is_enough or strength >= _STRONGEST)):
                break
            low, high = (strength, high) if holds else (low, strength)
            strength = min(_STRONGEST, strength * float(np.clip(room, 0.25, _STEP_IN_FULL if in_full else 4)))
            recipe = replace(recipe, strength=strength if low < strength < high else (low + high) / 2)
        return sorted(entries, key=lambda entry: entry.recipe.strength)

    def _entered(self, recipe: RefitPlan, in_full: bool = False) -> _Entry | None:
        self.run.check()
        self._fits += 1
        self.run.report("Fitting alternatives", min(self._fits, _USUAL_FITS - 1), _USUAL_FITS)
        try:
            first = self._first_round(recipe)
            if recipe.family == "weights" and np.array_equal(first.model.scores, first.baseline.scores):
                raise ModelError("Its fit takes sample_weight, and ignores it.")
            if in_full or (self.sample is self.whole and not first.is_hopeless):
                model = self.whole.predictions(
                    recipe, self.rate, both=True, run=self.run if in_full else None
                )
                return _Entry(
                    recipe, first, self._trial(model, self.replica.unchanged, self.replica.standard)
                )
        except ModelError as error:
            self.failures[recipe.name] = error
            return None
        return _Entry(recipe, first, first, screened=True)

    def _first_round(self, recipe: RefitPlan) -> Trial:
        model = self.sample.predictions(recipe, self.rate, both=False)
        baseline = self.sample.predictions(UNCHANGED, self.rate, both=False)
        given = baseline if self.replica.memorised else self.replica.scoring(self.sample.first, self.rate)
        return self._trial(model, baseline, given)


def _name(recipe: RefitPlan, entries: Sequence[_Entry]) -> str:
    """Those of one kind that differ in strength are told apart by their rank."""
    strengths = sorted(entry.recipe.strength for entry in entries if entry.recipe.family == recipe.family)
    if not recipe.strength or len(strengths) < 2:
        return recipe.name
    degrees = ["mild", *("medium" + "+" * step for step in range(len(strengths) - 2)), "strong"]
    return f"{recipe.name} ({degrees[strengths.index(recipe.strength)]})"


class _ProxyWatch:
    """Notices an alternative that gains by turning one of a gap's proxies in the group's favour."""

    def __init__(
        self,
        refitter: Refitter,
        contrast: Contrast,
        columns: Sequence[ModelColumn],
        findings: Sequence[Finding],
        run: Run,
    ) -> None:
        rows = refitter.first
        self.refitter, self.run, self.frame = refitter, run, refitter.frame(rows)
        inputs = refitter.adapter.inputs
        most = int(np.clip(_SCORED_ROWS // len(inputs), _LEAST_PAIRS, _MOST_PAIRS))
        self.pairs = Pairs.of(contrast.difference(rows), len(inputs), most, refitter.seed)
        self.watched: list[tuple[str, Array]] = []
        for column in columns:
            if not column.findings and column.verdict != "stands-in":
                continue
            # It may count against most members and for those whom a rule gives away, so both are watched.
            rules = [findings[at].rule for at in column.findings if findings[at].head == contrast.heads[0]]
            for members in (np.ones(len(rows)), *(rule.fires(rows.table) for rule in rules)):
                self.watched.append((column.column, self.pairs.weights * members[self.pairs.members]))
        self.before = self._steps(UNCHANGED) if self.watched else np.empty(0)

    def favouring(self, recipe: RefitPlan) -> tuple[str, ...]:
        """The columns that raise members above the reference, by clearly more than in the baseline."""
        if not self.watched:
            return ()
        after, inputs = self._steps(recipe), self.refitter.adapter.inputs
        bar = _OF_THE_GAP * abs(self.pairs.weights @ self.before.sum(axis=1))
        flagged = []
        for name, weights in self.watched:
            now, before = after[:, inputs.index(name)], self.before[:, inputs.index(name)]
            rise = weights * (now - before if weights @ before > 0 else now)
            if rise.sum() > max(bar, 3 * np.sqrt(len(rise)) * rise.std()):
                flagged.append(name)
        return tuple(dict.fromkeys(flagged))

    def _steps(self, recipe: RefitPlan) -> Array:
        """In standard deviations of the model's scores, since weights change their scale."""
        model = self.refitter.refits(recipe, both=False).models[0]
        changes = steps(partial(self.refitter.scores, model), self.frame, self.pairs, self.run)
        return np.asarray(changes / (changes.sum(axis=1).std() or 1))
