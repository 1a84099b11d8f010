"""The stages of ``model``: the table's rules, then the model's outcomes, its gaps and its alternatives."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from auditor.errors import InputError
from auditor.learn.comparing import Contrast, Predictions
from auditor.model import subject
from auditor.model.adapter import ModelError, kind_of, name_of, require_model
from auditor.model.alternatives import AlternativeFinder, Candidates
from auditor.model.attribution import LEAST_FIT, MOST_GAPS, clear_gaps, explain
from auditor.model.replica import SAMPLE_ROWS, Replica
from auditor.outcomes.kinds import Amount
from auditor.outcomes.reading import require_direction
from auditor.pipeline.carriers import with_carriers_in
from auditor.pipeline.prepare import Prepared, prepare
from auditor.pipeline.scoring import Scored, Scoring
from auditor.pipeline.stages import Stages, unread, until_the_deadline
from auditor.record.audit import AuditRecord
from auditor.record.finding import Findings
from auditor.record.model import ModelAudit
from auditor.record.outcomes import Rate
from auditor.runtime import Run
from auditor.settings.model import ModelAuditSettings
from auditor.table.table import Doubt, Notice, resolve
from auditor.wording import blurred, counted

_REPEATS_THE_LABEL = 0.98
"""An AUC."""


def audit_model(
    source: Any, model: Any, challengers: Mapping[str, Any], settings: ModelAuditSettings, run: Run
) -> tuple[AuditRecord, Candidates | None]:
    """The record, and the alternatives that were tried."""
    for challenger in challengers.values():
        require_model(challenger)
    if challengers and settings.label is None:
        raise InputError("Challengers are compared by their AUC, which needs a --label.")
    if model is not None:
        require_model(model)
        if settings.score is not None:
            raise InputError("A model and --score both give scores. Give one of them.")
    elif settings.score is not None:
        settings = replace(settings, prediction=settings.score)
    elif settings.label is None and settings.prediction is None:
        raise InputError("Give the model with --estimator, its scores with --score, or a --label to fit one.")
    # Threads of our own share the work, and with one thread a model gives the same result everywhere.
    with until_the_deadline(run), prepare(source, settings, run) as prepared, threadpool_limits(1):
        stages = _ModelStages(source, prepared, model, challengers, settings)
        return stages.record(), stages.candidates
    return unread("model", settings), None


class _ModelStages:
    """Those of the ``table``, and then the model's own, each of which adds to its ``account``."""

    scored: Scored | None = None
    replica: Replica | None = None
    candidates: Candidates | None = None

    def __init__(
        self,
        source: Any,
        prepared: Prepared,
        model: Any,
        challengers: Mapping[str, Any],
        settings: ModelAuditSettings,
    ) -> None:
        self.model, self.challengers, self.settings, self.run = model, challengers, settings, prepared.run
        self.notes, self.untried = list[str](), list[str]()
        column = prepared.roles.prediction if model is None else None
        if model is not None:
            self.account = ModelAudit(kind=kind_of(model), name=name_of(model))
        else:
            self.account = ModelAudit(kind="score" if column else "reference", name=column or "boosted trees")
        self.scoring = Scoring(source, prepared, settings.max_rows, column)
        self.label = self.scoring.label
        for name in settings.keep:
            resolve(name, self.scoring.names)
        if settings.alternatives and self.label and self.account.kind in ("estimator", "reference"):
            require_direction(self.scoring.notices, self.label.column, "A search for alternatives")
        self.table = Stages.searched(prepared, self.scoring.notices)

    @property
    def findings(self) -> Findings:
        return self.table.found.findings

    def record(self) -> AuditRecord:
        table = self.table
        table.identify()
        table.compare([self.label] if self.label else [], by_finding=True)
        with self._during("Auditing the model"):
            self._audit()
        if self.scored:
            table.compared = (*self.scored.outcomes, *table.compared)
        self._tell(notes=tuple(self.notes), untried=tuple(self.untried))
        table.model = self.account
        return table.record("model")

    def _tell(self, **fields: Any) -> None:
        self.account = self.account.model_copy(update=fields)

    @contextmanager
    def _during(self, stage: str) -> Iterator[None]:
        with self.table.problems.during(stage):
            try:
                yield
            except ModelError as error:
                self.table.problems.append(f"{stage} stopped. {error}")
                self._quote(str(error), error)

    def _quote(self, text: str, error: ModelError) -> None:
        """A model's own words may quote cells, which only a notice keeps out of the page."""
        if error.said:
            self.table.notices.append(Notice(text, None, (error.said,)))

    def _audit(self) -> None:
        scored = self.scored = self._scored()
        audited, rows = scored.subject, scored.subject.rows
        self.account = scored.told(self.account)
        self._tell(
            inputs=audited.adapter.inputs if audited.adapter else (), surrogate_fit=audited.surrogate_fit
        )
        # A score that is cut is no prediction of an amount.
        fits_label = self.label and isinstance(self.label, Amount) == isinstance(scored.cut, Amount)
        if fits_label and (labelled := rows.take(rows.labelled)).has_both_classes:
            auc = Predictions.at_rate(labelled, audited.scores[rows.labelled], 0.5).reported_auc
            if self.account.kind == "reference":
                # Each row also trains the model of the other half, which can double the variance.
                low, high = (auc.value + 2**0.5 * (end - auc.value) for end in auc.interval)
                auc = Rate(value=auc.value, interval=(max(0, low), min(1, high)))
            self._tell(**{"auc" if rows.amounts is None else "r_squared": auc})
        if not scored.cut.directed:
            self.untried.append("No alternative was sought: the favourable outcome is not known.")
            return
        with self._during("Finding what carries the gaps"):
            decisions = {scored.cut.column: scored.approved}
            split = with_carriers_in(
                rows.table, decisions, scored.outcomes, self.table.prepared, self.findings
            )
            self.scored = replace(scored, outcomes=list(split))
        if audited.adapter is None:
            self.notes.append("The gap was not split: too few rows, or scores, to fit a surrogate.")
            return
        contrasts = [
            contrast
            for target, outcomes in zip(rows.roles.compared, scored.outcomes, strict=True)
            for contrast in Contrast.against(target, outcomes.reference)
            if not any(outcomes.groups[at].no_estimate for at in (contrast.group, contrast.reference))
        ]
        if self.label and not fits_label:
            self.untried.append("No alternative was sought: the label is an amount, and the model selects.")
        elif self.label:
            with self._during("Refitting the model"):
                most = None if self.settings.alternatives else SAMPLE_ROWS
                self.replica = self._replica(scored, contrasts, most, self.account.kind == "reference")
        if (self.replica and self.replica.memorised) or self._seems_memorised(audited, contrasts):
            self._tell(memorised=True, on_new_rows=tuple(self.replica.on_new_rows if self.replica else ()))
            text, way_out = "the model has memorised these rows", "audit it on rows that it was not fitted on"
            self.table.notices.append(Doubt(text, self.scoring.name, kind="outcome", way_out=way_out))
        with self._during("Splitting the gap"):
            self._explain(audited, clear_gaps(contrasts, scored.outcomes, rows))
        with self._during("The search for alternatives"):
            self._search(contrasts)

    def _seems_memorised(self, audited: subject.Subject, contrasts: Sequence[Contrast]) -> bool:
        """Where no refit can tell. Scores may rest on unseen columns, so they must also repeat the label."""
        if self.account.kind == "score":
            is_open = self.account.auc is not None and self.account.auc.value > _REPEATS_THE_LABEL
        else:
            is_open = self.label is None and audited.is_steady and not audited.protected_inputs
        return is_open and subject.evens_out(audited, contrasts, self.settings.seed)

    def _scored(self) -> Scored:
        scoring, seed = self.scoring, self.settings.seed
        if self.model is not None:
            scored = scoring.of_model(self.model)
        elif self.account.kind == "score":
            scored = scoring.of(subject.scored(scoring.rows(None, self.findings), scoring.name, seed))
        else:
            scored = scoring.of(subject.reference(scoring.rows(None, self.findings), seed, self.run))
        self.table.notices += scored.notices
        if self.settings.max_rows < self.table.prepared.dataset.info.rows:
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
            (self.notes if self.model is None else self.table.problems).append(text)
        return scored

    def _replica(
        self, scored: Scored, contrasts: Sequence[Contrast], most: int | None, is_ours: bool
    ) -> Replica:
        self.run.check()
        replica = Replica(scored.subject, scored.approved, self.settings.seed, most, is_ours)
        replica.check(contrasts, self.run)
        return replica

    def _explain(self, audited: subject.Subject, contrasts: list[Contrast]) -> None:
        if audited.surrogate_fit is not None and audited.surrogate_fit < LEAST_FIT:
            self.notes.append("The gap was not split: the columns explain too little of the scores.")
            return
        if len(contrasts) > MOST_GAPS:
            self.notes.append(f"Of {len(contrasts):,} clear gaps, the {MOST_GAPS} clearest were split.")
        contrasts = contrasts[:MOST_GAPS]
        gaps, columns = explain(audited, contrasts, self.findings, self.settings.seed, self.run)
        self._tell(gaps=tuple(gaps), columns=tuple(columns))
        if unsplit := len(contrasts) - len(gaps):
            self.notes.append(f"{counted(unsplit, 'gap')} could not be traced to the columns.")

    def _search(self, contrasts: Sequence[Contrast]) -> None:
        if not self.settings.alternatives:
            self.untried.append("No alternative was sought: --no-alternatives was given.")
        elif self.label is None:
            self.untried.append("No alternative was sought: refitting needs a --label.")
        if self.replica is None:
            return
        challengers = {}
        for name, model in self.challengers.items():
            with self._during(f"Comparing {name}"):
                scored = self.scoring.of_model(model)
                if open_points := [notice for notice in scored.notices if isinstance(notice, Doubt)]:
                    raise ModelError(f"It cannot be trusted, since {open_points[0]}")
                if not scored.subject.is_steady:
                    raise ModelError("Its score for a row is random, or depends on the other rows.")
                challengers[name] = self._replica(scored, contrasts, SAMPLE_ROWS, is_ours=False)
        search = AlternativeFinder(self.replica, contrasts, self.settings, self.run)
        try:
            self._tell(search=search.result(self.account.columns, self.findings, challengers))
            self.candidates = search.candidates
        finally:
            self.untried += search.notes
            if self.replica.failure and self.settings.alternatives:
                self._quote(str(self.replica.failure), self.replica.failure)
            # One fault usually fells a whole family, and is told once.
            by_fault: dict[str, list[str]] = {}
            for name, error in sorted(search.failures.items()):
                by_fault.setdefault(str(error), []).append(name)
            for fault, (first, *others) in by_fault.items():
                more = f", and {len(others)} more" if others else ""
                self.untried.append(f"Not tried: {first}{more}. {fault}")
                self._quote(self.untried[-1], search.failures[first])
