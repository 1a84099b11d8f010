"""The stages of ``model``: the table's rules, then the model's outcomes, its gaps and its alternatives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from auditor.errors import InputError, OutOfTimeError
from auditor.learn.comparing import Contrast, Predictions
from auditor.model import subject
from auditor.model.adapter import Adapter, ModelError, is_estimator, name_of, require_model
from auditor.model.alternatives import Search
from auditor.model.attribution import MOST_GAPS, clear_gaps, explain
from auditor.model.refit import Refitted
from auditor.model.rows import Rows
from auditor.model.signal import Signals
from auditor.outcomes.effects import with_effects
from auditor.outcomes.groups import by_group
from auditor.outcomes.reading import require_direction
from auditor.pipeline import describe
from auditor.pipeline.assemble import assemble, unread
from auditor.pipeline.audit import recounted, swept
from auditor.pipeline.carriers import with_carriers_in
from auditor.pipeline.find import find
from auditor.pipeline.overlap import same_rows, with_positions
from auditor.pipeline.prepare import Prepared, prepare
from auditor.pipeline.problems import Problems
from auditor.pipeline.scoring import Scored, Scoring
from auditor.record.audit import AuditRecord
from auditor.record.finding import Findings
from auditor.record.model import AlternativeSearch, Gap, ModelAudit, ModelColumn, ModelKind
from auditor.record.outcomes import Outcomes, Rate
from auditor.runtime import Run
from auditor.settings.model import ModelAuditSettings
from auditor.table.column import Array
from auditor.table.table import Notice, resolve
from auditor.wording import blurred, counted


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
            stages = _Stages(source, prepared, model, settings)
            return stages.record(), stages.recommended
    except OutOfTimeError:
        if not run.expired:
            raise
        return unread("model", settings), None


class _Stages:
    """Each stage sets some of these. One that fails leaves a sentence, and what came before it stays."""

    scored: Scored | None = None
    auc: Rate | None = None
    gaps: Sequence[Gap] = ()
    columns: Sequence[ModelColumn] = ()
    search: AlternativeSearch | None = None
    recommended: Refitted | None = None

    def __init__(self, source: Any, prepared: Prepared, model: Any, settings: ModelAuditSettings) -> None:
        self.prepared, self.model, self.settings, self.run = prepared, model, settings, prepared.run
        self.problems, self.notes, self.untried = Problems(), list[str](), list[str]()
        self.findings = Findings()
        self.kind: ModelKind = "reference"
        self.name, column = "boosted trees", None
        if model is not None:
            self.kind, self.name = "estimator" if is_estimator(model) else "function", name_of(model)
        elif column := prepared.roles.prediction:
            self.kind, self.name = "score", column
        self.scoring = Scoring(source, prepared, settings.max_rows, column)
        self.label, self.notices = self.scoring.label, self.scoring.notices
        for name in settings.keep:
            resolve(name, self.scoring.names)
        if settings.alternatives and self.label and self.kind in ("estimator", "reference"):
            require_direction(self.notices, self.label.column, "A search for alternatives")

    def record(self) -> AuditRecord:
        prepared, run, label = self.prepared, self.run, [self.label] if self.label else []
        found = find(prepared)
        levels, verified = swept(prepared, self.problems), recounted(prepared, found.findings, self.problems)
        self.findings, source, leaders = found.findings, None, {}
        of_label: list[Outcomes] = []
        with self._during("Comparing the label"):
            source = describe.source(prepared)
            leaders = same_rows(self.findings, prepared.blocks, run)
            if label:
                blocks, roles = prepared.blocks, prepared.roles
                of_label = by_group(label, blocks, roles, self.settings.reference, run)
                self.findings = Findings(with_effects(self.findings, label, blocks, roles, run))
        with self._during("Auditing the model"):
            self._audit()
        outcomes = (*(self.scored.outcomes if self.scored else ()), *of_label)
        record = assemble(
            "model",
            prepared,
            replace(found, findings=with_positions(self.findings, leaders)),
            source=source,
            problems=self.problems,
            notices=self.notices,
            verified=verified,
            sweep=levels,
            outcomes=outcomes,
        )
        with_small = prepared.small.among(outcomes, label, run)
        return record.model_copy(update={"outcomes": with_small, "model": self._account()})

    def _account(self) -> ModelAudit:
        told = {"kind": self.kind, "name": self.name, "notes": self.notes, "untried": self.untried}
        if self.scored is None:
            return ModelAudit.model_validate(told)
        audited = self.scored.subject
        return ModelAudit(
            **told,
            inputs=audited.adapter.inputs if audited.adapter else (),
            protected_inputs=audited.protected_inputs,
            score=self.scoring.name,
            score_meaning=audited.meaning,
            decides=self.scored.decides,
            rows=len(audited.rows),
            auc=self.auc,
            surrogate_fit=audited.surrogate_fit,
            gaps=tuple(self.gaps),
            columns=tuple(self.columns),
            search=self.search,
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

    def _audit(self) -> None:
        scored = self.scored = self._scored()
        audited, rows = scored.subject, scored.subject.rows
        rate = self.settings.approval_rate or float(np.average(scored.approved, weights=rows.weights))
        if (labelled := rows.take(rows.labelled)).has_both_classes:
            self.auc = Predictions.at_rate(labelled, audited.scores[rows.labelled], rate).reported_auc
        if not scored.cut.directed:
            self.untried.append("No alternative was sought: the favourable outcome is not known.")
            return
        with self._during("Finding what carries the gaps"):
            decisions = {scored.cut.column: scored.approved}
            split = with_carriers_in(rows.table, decisions, scored.outcomes, self.prepared, self.findings)
            self.scored = replace(scored, outcomes=list(split))
        if audited.adapter is None:
            self.notes.append("The gap was not split: too few rows, or scores, to fit a surrogate.")
            return
        contrasts = [
            contrast
            for target, outcomes in zip(rows.roles.targets, scored.outcomes, strict=True)
            for contrast in Contrast.against(target, outcomes.reference)
        ]
        everyone = self.scoring.rows(None, self.findings) if self.kind == "reference" else rows
        with self._during("Splitting the gap"):
            clear = clear_gaps(contrasts, scored.outcomes, rows)
            self._explain(audited.adapter, rows, audited.scores, clear, everyone)
        with self._during("The search for alternatives"):
            self._search(audited.adapter, everyone, contrasts, rate)

    def _scored(self) -> Scored:
        scoring, seed = self.scoring, self.settings.seed
        if self.model is not None:
            scored = scoring.of_model(self.model)
        elif self.kind == "score":
            scored = scoring.of(subject.scored(scoring.rows(None, self.findings), scoring.name, seed))
        else:
            scored = scoring.of(subject.reference(scoring.rows(None, self.findings), seed))
        self.notices += scored.notices
        if self.settings.max_rows < self.prepared.dataset.info.rows:
            self.notes.append(
                f"The model was audited on a sample of {self.settings.max_rows:,} rows. See --max-rows."
            )
        if not scored.subject.is_steady:
            self.notes.append(
                "The model's score for a row is random or depends on the other rows, so a surrogate was "
                "explained in its place."
            )
        if lacking := scored.unscored:
            text = f"Left out: {counted(blurred(lacking), 'row')} whose score is missing, NaN or infinite."
            (self.notes if self.model is None else self.problems).append(text)
        return scored

    def _explain(
        self, adapter: Adapter, rows: Rows, scores: Array, contrasts: list[Contrast], everyone: Rows
    ) -> None:
        if len(contrasts) > MOST_GAPS:
            self.notes.append(f"Of {len(contrasts):,} clear gaps, the {MOST_GAPS} clearest were split.")
        contrasts, seed = contrasts[:MOST_GAPS], self.settings.seed
        signals = partial(Signals, everyone, seed=seed, run=self.run)
        self.gaps, self.columns = explain(
            adapter, rows, scores, contrasts, signals, self.findings, seed, self.run
        )
        if unsplit := len(contrasts) - len(self.gaps):
            self.notes.append(f"{counted(unsplit, 'gap')} could not be traced to the columns.")

    def _search(self, adapter: Adapter, rows: Rows, contrasts: Sequence[Contrast], rate: float) -> None:
        if obstacle := self._obstacle(rate):
            self.untried.append(f"No alternative was sought: {obstacle}.")
            return
        search = Search(adapter, rows, rate, self.settings, self.run)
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
        if (self.scored and self.scored.subject.surrogate_fit is not None) or not can_refit:
            return (
                "only a scikit-learn-style estimator can be refitted. Give one, or the label alone to search "
                "around a reference model"
            )
        return None if 0 < rate < 1 else f"the cutoff approves {'everyone' if rate else 'nobody'}"
