"""The stages of ``model``: the table's rules, then the model's outcomes, its gaps and its alternatives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from auditor.errors import InputError, OutOfTimeError
from auditor.language.literal import as_text
from auditor.learn.comparing import Contrast, Predictions
from auditor.model import frames, subject
from auditor.model.alternatives import Search
from auditor.model.attribution import MOST_GAPS, clear_gaps, explain
from auditor.model.refit import Refitted
from auditor.model.related import with_related
from auditor.model.rows import Rows
from auditor.model.scoring import ModelError, Scorer, is_estimator, require_model
from auditor.model.signal import Signals
from auditor.outcomes.effects import with_effects
from auditor.outcomes.groups import by_group
from auditor.outcomes.kinds import Decision, Score
from auditor.outcomes.missing import without_outcome
from auditor.outcomes.reading import Cells, Reader, open_direction, read_outcomes, require_direction
from auditor.pipeline import describe
from auditor.pipeline.assemble import doubts_apart, unread
from auditor.pipeline.audit import discover
from auditor.pipeline.find import find
from auditor.pipeline.overlap import same_rows, with_positions
from auditor.pipeline.prepare import Prepared, prepare
from auditor.pipeline.problems import Problems
from auditor.record.audit import AuditRecord
from auditor.record.finding import Findings
from auditor.record.model import AlternativeSearch, Gap, ModelAudit, ModelColumn, ModelKind
from auditor.record.outcomes import Outcomes, Rate
from auditor.runtime import Run
from auditor.settings.model import ModelAuditSettings
from auditor.table.column import Array, Column, to_value
from auditor.table.table import Notice, resolve, split_entry
from auditor.wording import blurred, counted, series


def audit_model(
    source: Any, model: Any, settings: ModelAuditSettings, run: Run
) -> tuple[AuditRecord, Refitted | None]:
    """The record, and the recommended model if there is one."""
    if model is not None:
        require_model(model)
        if settings.score is not None:
            raise InputError("A model and --score both give scores. Give one of them.")
    elif settings.score is not None:
        settings = replace(settings, prediction=settings.score)
    elif settings.label is None and settings.prediction is None:
        raise InputError("Give the model with --estimator, its scores with --score, or a --label to fit one.")
    try:
        # Threads of our own share the work, and with one thread a model gives the same result everywhere.
        with prepare(source, settings, run) as prepared, threadpool_limits(1):
            stages = _Stages(prepared, model, settings)
            return stages.record(source), stages.recommended
    except OutOfTimeError:
        if not run.expired:
            raise
        return unread("model", settings), None


class _Stages:
    """Each stage sets some of these. One that fails leaves a sentence, and what came before it stays."""

    audited: subject.Subject | None = None
    protected_inputs: tuple[str, ...] = ()
    is_compared = False
    auc: Rate | None = None
    gaps: Sequence[Gap] = ()
    columns: Sequence[ModelColumn] = ()
    search: AlternativeSearch | None = None
    recommended: Refitted | None = None

    def __init__(self, prepared: Prepared, model: Any, settings: ModelAuditSettings) -> None:
        self.prepared, self.model, self.settings, self.run = prepared, model, settings, prepared.run
        self.problems, self.notes, self.untried = Problems(), list[str](), list[str]()
        self.outcomes: list[Outcomes] = []
        self.findings = Findings()
        roles = prepared.roles
        names = [column.name for column in prepared.dataset.info.columns]
        for name in settings.keep:
            resolve(name, names)
        self.score_name = "score" if "score" not in names else "model score"
        self.kind: ModelKind = "reference"
        self.name = "boosted trees"
        if model is not None:
            self.kind, self.name = "estimator" if is_estimator(model) else "function", _name_of(model)
        elif roles.prediction:
            self.kind, self.name, self.score_name = "score", roles.prediction, roles.prediction
        about = [self.score_name, *filter(None, [roles.prediction])]
        for_label = tuple(entry for entry in settings.positive if not split_entry(entry, about)[0])
        labels, self.notices = read_outcomes(
            prepared.dataset, replace(roles, prediction=None), replace(settings, positive=for_label), self.run
        )
        self.label = next((label for label in labels if isinstance(label, Decision)), None)
        can_refit = self.kind in ("estimator", "reference")
        if settings.alternatives and self.label and can_refit:
            require_direction(self.notices, roles.label, "A search for alternatives")
        self.is_chance_of_good = can_refit and (self.label.directed if self.label else bool(for_label))
        classes = [as_text(to_value(value)) for value in getattr(model, "classes_", ())]
        for entry in for_label if roles.label is None else ():
            if not Cells("", "text", classes).has(entry):
                raise InputError(
                    f"--positive {entry!r} is no class of the model, and there is no label. For scores, "
                    f"write --positive {self.score_name}=high or {self.score_name}=low."
                )

    def record(self, source: Any) -> AuditRecord:
        prepared, run = self.prepared, self.run
        table = discover(prepared)
        self.findings, hashed, leaders = table.findings, table.source, {}
        with self._during("Comparing the label"):
            hashed = describe.source(prepared)
            leaders = same_rows(self.findings, prepared.blocks, run)
            if self.label:
                label, blocks, roles = [self.label], prepared.blocks, prepared.roles
                self.outcomes = by_group(label, blocks, roles, self.settings.reference, run)
                self.findings = Findings(with_effects(self.findings, label, blocks, roles, run))
        with self._during("Auditing the model"):
            unnamed = [column for column in table.columns if column.role in ("candidate", "set aside")]
            self._audit(source, [column.reading.name for column in unnamed])
        return table.model_copy(
            update={
                "command": "model",
                "source": hashed,
                "findings": with_positions(self.findings, leaders),
                "outcomes": prepared.small.among(self.outcomes, [self.label] if self.label else [], run),
                "model": self._account(),
                "problems": (*table.problems, *self.problems),
                **doubts_apart(
                    [*self.notices, *without_outcome(self.outcomes), *table.doubts, *table.notices]
                ),
            }
        )

    def _account(self) -> ModelAudit:
        audited = self.audited
        return ModelAudit(
            kind=self.kind,
            name=self.name,
            inputs=audited.scorer.inputs if audited and audited.scorer else (),
            protected_inputs=self.protected_inputs,
            score=self.score_name if self.is_compared else None,
            score_meaning=audited.meaning if audited and self.is_compared else None,
            rows=len(audited.rows) if audited else 0,
            auc=self.auc,
            surrogate_fit=audited.surrogate_fit if audited else None,
            gaps=tuple(self.gaps),
            columns=tuple(self.columns),
            search=self.search,
            notes=tuple(self.notes),
            untried=tuple(self.untried),
        )

    @contextmanager
    def _during(self, stage: str) -> Iterator[None]:
        with self.problems.during(stage):
            try:
                yield
            except ModelError as error:
                self.problems.append(f"{stage} stopped. {error}")
                self._quote(str(error), error)

    def _quote(self, text: str, error: ModelError) -> None:
        """A model's own words may quote cells, which only a notice keeps out of the page."""
        if error.said:
            self.notices.append(Notice(text, None, (error.said,)))

    def _audit(self, source: Any, unnamed: Sequence[str]) -> None:
        settings, dataset = self.settings, self.prepared.dataset
        frame, table = frames.sample(source, dataset, settings.max_rows, settings, self.run)
        rows = Rows.of(frame, frames.names_of(frame), table, self.prepared.roles, self.label, settings.seed)
        rows = with_related(rows, dataset.linked, self.model, self.findings)
        if len(rows) < dataset.info.rows:
            self.notes.append(f"The model was audited on a sample of {len(rows):,} rows. See --max-rows.")
        scored_or_not = self._subject(rows, unnamed)
        audited = self.audited = self._checked(scored_or_not)
        cut, compared = self._compare(scored_or_not)
        sign = 1 if cut.higher else -1
        scored, scores = audited.rows, sign * audited.scores
        rate = self._approval_rate(cut, scored, scores)
        if (labelled := scored.take(scored.labelled)).has_both_classes:
            self.auc = Predictions.at_rate(labelled, scores[scored.labelled], rate).reported_auc
        if not cut.directed:
            self.untried.append("No alternative was sought: the favourable outcome is not known.")
            return
        if audited.scorer is None:
            self.notes.append("The gap was not split: too few rows, or scores, to fit a surrogate.")
            return
        scorer = replace(audited.scorer, sign=sign)
        contrasts = [
            contrast
            for target, outcomes in zip(rows.roles.targets, compared, strict=True)
            for contrast in Contrast.against(target, outcomes.reference)
        ]
        # A reference model's own rows are half of them, and the tests and the search can use all.
        everyone = rows if self.kind == "reference" else scored
        with self._during("Splitting the gap"):
            self._explain(scorer, scored, scores, clear_gaps(contrasts, compared, scored), everyone)
        with self._during("The search for alternatives"):
            self._search(scorer, everyone, contrasts, rate)

    def _subject(self, rows: Rows, unnamed: Sequence[str]) -> subject.Subject:
        if self.model is not None:
            return subject.given(self.model, rows, unnamed, self.settings.positive, self.settings.seed)
        if self.kind == "score":
            return subject.scored(rows, self.score_name, self.settings.seed)
        return subject.reference(rows, self.settings.seed)

    def _checked(self, audited: subject.Subject) -> subject.Subject:
        """The model with only the rows that it scores."""
        if not audited.is_steady:
            self.notes.append(
                "The model's score for a row is random or depends on the other rows, so a surrogate was "
                "explained in its place."
            )
        finite = np.isfinite(audited.scores)
        if not finite.any():
            raise ModelError("No row has a finite score.")
        if lacking := int((~finite).sum()):
            text = f"Left out: {counted(blurred(lacking), 'row')} whose score is missing, NaN or infinite."
            (self.notes if self.model is None else self.problems).append(text)
            audited = replace(audited, rows=audited.rows.take(finite), scores=audited.scores[finite])
        if scorer := audited.scorer:
            roles, frame = audited.rows.roles, scorer.frame(audited.rows)
            watched = (*roles.protected, roles.label)
            read = tuple(name for name in scorer.inputs if name in watched and scorer.reads(name, frame))
            if roles.label in read:
                raise ModelError(f"The model reads the label, {roles.label}, so its scores predict nothing.")
            self.protected_inputs = read
            if scorer.as_array:
                self.notes.append(
                    f"The model names no columns, so it was given {series(scorer.inputs)}, in order."
                )
        return audited

    def _compare(self, audited: subject.Subject) -> tuple[Score, list[Outcomes]]:
        """The scores' outcomes, counted as those of any prediction are. So are the rows that lack one."""
        name, table = self.score_name, audited.rows.table
        scores = Column.of(name, "number", audited.scores, ~np.isfinite(audited.scores))
        scored = self.prepared.on(replace(table, columns={**table.columns, name: scores}))
        reader = Reader(scored.dataset, scored.roles, self.settings, self.run)
        cut = reader.score(name, self.label, self.is_chance_of_good)
        outcomes = [cut, *filter(None, [self.label])]
        both = by_group(outcomes, scored.blocks, scored.roles, self.settings.reference, self.run)
        compared = both[: len(scored.roles.targets)]
        self.outcomes = [*compared, *self.outcomes]
        if not cut.directed and (self.label is None or self.label.directed):
            self.notices.append(open_direction(cut))
        self.is_compared = True
        return cut, compared

    def _approval_rate(self, cut: Score, rows: Rows, scores: Array) -> float:
        if self.settings.approval_rate is not None:
            return self.settings.approval_rate
        approved = scores >= (cut.cutoff if cut.higher else -cut.cutoff)
        return float(np.average(approved, weights=rows.weights))

    def _explain(
        self, scorer: Scorer, rows: Rows, scores: Array, contrasts: list[Contrast], everyone: Rows
    ) -> None:
        if len(contrasts) > MOST_GAPS:
            self.notes.append(f"Of {len(contrasts):,} clear gaps, the {MOST_GAPS} clearest were split.")
        contrasts, seed = contrasts[:MOST_GAPS], self.settings.seed
        signals = partial(Signals, everyone, seed=seed, run=self.run)
        self.gaps, self.columns = explain(
            scorer, rows, scores, contrasts, signals, self.findings, seed, self.run
        )
        if unsplit := len(contrasts) - len(self.gaps):
            self.notes.append(f"{counted(unsplit, 'gap')} could not be traced to the columns.")

    def _search(self, scorer: Scorer, rows: Rows, contrasts: Sequence[Contrast], rate: float) -> None:
        if obstacle := self._obstacle(rate):
            self.untried.append(f"No alternative was sought: {obstacle}.")
            return
        search = Search(scorer, rows, rate, self.settings, self.run)
        try:
            self.search = search.result(
                contrasts,
                self.columns,
                self.findings,
                lambda table: find(self.prepared.on(table)).findings,
                given=self.model is not None,
            )
            self.recommended = search.recommended
        finally:
            self.untried += search.notes
            # One fault usually fells a whole family, and is told once.
            by_fault: dict[str, list[str]] = {}
            for name, error in sorted(search.failures.items()):
                by_fault.setdefault(str(error), []).append(name)
            for fault, (first, *others) in by_fault.items():
                more = f", and {len(others)} more" if others else ""
                self.untried.append(f"Not tried: {first}{more}. {fault}")
                self._quote(self.untried[-1], search.failures[first])

    def _obstacle(self, rate: float) -> str | None:
        if not self.settings.alternatives:
            return "--no-alternatives was given"
        if self.label is None:
            return "refitting needs a --label with two values"
        can_refit = self.model is None or hasattr(self.model, "get_params")
        if (self.audited and self.audited.surrogate_fit is not None) or not can_refit:
            return (
                "only a scikit-learn-style estimator can be refitted. Give one, or the label alone to search "
                "around a reference model"
            )
        return None if 0 < rate < 1 else f"the cutoff approves {'everyone' if rate else 'nobody'}"


def _name_of(model: Any) -> str:
    if steps := getattr(model, "steps", None):
        return f"{type(steps[-1][1]).__name__} pipeline" if isinstance(steps, list) else type(model).__name__
    return str(getattr(model, "__name__", type(model).__name__))
