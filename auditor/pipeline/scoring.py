"""Scoring a table with a model, and the outcomes of those scores by group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from auditor.errors import InputError
from auditor.evidence.assign import named_columns
from auditor.language.formula import formula_of
from auditor.model import frames, subject
from auditor.model.adapter import ModelError
from auditor.model.rows import Rows, with_related
from auditor.model.subject import Subject
from auditor.outcomes.groups import by_group
from auditor.outcomes.kinds import Amount, Decision, Fields, Outcome, Score
from auditor.outcomes.missing import row_is_far_behind
from auditor.outcomes.reading import Reader, open_direction, read_outcomes
from auditor.pipeline.prepare import Prepared
from auditor.record.finding import Finding
from auditor.record.model import ModelAudit
from auditor.record.outcomes import Outcomes
from auditor.table.column import Array, Column, Value, fold
from auditor.table.table import Doubt, Notice, Table, find, split_entry


@dataclass(frozen=True, eq=False)
class Scored:
    """``subject`` has only the rows with a score, and its scores rise with the favourable outcome."""

    subject: Subject
    cut: Score | Amount
    approved: Array
    """1 or 0; for an amount, the prediction itself."""
    outcomes: list[Outcomes]
    """For each target. They count the rows without a score too."""
    unscored: int
    decides: bool
    """The model's own decisions were counted."""
    notices: list[Notice]
    table: Prepared
    """The rows that were scored, with the scores as a column."""

    def told(self, model: ModelAudit) -> ModelAudit:
        """The model's record, with what scoring has shown of it."""
        facts = {
            "protected_inputs": self.subject.protected_inputs,
            "score": self.cut.column,
            "score_meaning": self.subject.meaning,
            "has_threshold": self.subject.has_threshold,
            "decides": self.decides,
            "rows": len(self.subject.rows),
        }
        return model.model_copy(update=facts)


class Scoring:
    """Scores a sample of one table with any number of models. What cannot be proved raises ``ModelError``."""

    def __init__(self, source: Any, prepared: Prepared, most_rows: int, name: str | None = None) -> None:
        """``name`` is that of a column which holds the scores already."""
        self.source, self.prepared, self.most_rows = source, prepared, most_rows
        settings, roles = prepared.settings, prepared.roles
        self.names = [column.name for column in prepared.dataset.info.columns]
        self.name = name or ("score" if "score" not in self.names else "model score")
        entries = [
            split_entry(entry, [self.name, *filter(None, [roles.prediction])]) for entry in settings.positive
        ]
        for_label = tuple(text for about, text in entries if not about)
        labels, self.notices = read_outcomes(
            prepared.dataset,
            replace(roles, prediction=None),
            replace(settings, positive=for_label),
            prepared.run,
        )
        self.label = next((label for label in labels if isinstance(label, Decision | Amount)), None)
        kinds = {column.name: column.kind for column in prepared.dataset.info.columns}
        if name and kinds[name] == "number" and isinstance(self.label, Amount) and not self.label.directed:
            lent = Reader(prepared.dataset, roles, settings, prepared.run).in_numbers(name, self.label)[1]
            if isinstance(lent, Amount) and lent.directed:
                self.label, self.notices = lent, []
        for_score = [text for about, text in entries if about == self.name]
        self.ends = [text for text in for_score if name or fold(text) in ("high", "low")]
        self.classes = [text for text in for_score if text not in self.ends]
        self.classes += for_label if roles.label is None else ()
        if name and self.classes:
            raise InputError(f"{name!r} holds scores, so --positive takes {name}=high or {name}=low.")

    @cached_property
    def _sample(self) -> tuple[frames.Readings, Table]:
        prepared = self.prepared
        return frames.sample(self.source, prepared.dataset, self.most_rows, prepared.settings, prepared.run)

    def rows(self, model: Any = None, findings: Sequence[Finding] = ()) -> Rows:
        """With what ``model`` reads of related tables. Without one, with what ``findings`` ask of them."""
        prepared = self.prepared
        frame, table = self._sample[0].frame, self._sample[1]
        rows = Rows.of(
            frame, frames.names_of(frame), table, prepared.roles, self.label, prepared.settings.seed
        )
        return with_related(rows, prepared.dataset.linked, model, findings)

    def of_model(self, model: Any, signed: ModelAudit | None = None) -> Scored:
        rows, settings = self.rows(model), self.prepared.settings
        with_role = {
            name
            for name, role in named_columns(self.prepared.dataset.info, settings).items()
            if role != "feature"
        }
        unnamed = [name for name in self.names if name not in with_role and not formula_of(name)]
        ordered = [name for entry in settings.feature if (name := find(entry, self.names))]
        audited = subject.given(model, rows, self._sample[0], unnamed, ordered, self.classes, settings.seed)
        cuts = [name for name in ("cutoff", "approval_rate") if getattr(settings, name) is not None]
        if signed and all(map(settings.inherits, cuts)):
            # A threshold that the model has gained since is what decides now, and not the signed cutoff.
            return self.of(
                audited, signed.decides or (audited.has_threshold and signed.has_threshold is False)
            )
        scored = self.of(audited, audited.has_threshold and not cuts)
        if cuts or scored.decides or audited.decisions is None:
            return scored
        # Our cutoff is a guess, and must not clear a group that the model's plain answers put far behind.
        plain = self.of(audited, decides=True)
        return plain if _far_behind(plain) - _far_behind(scored) else scored

    def of(self, audited: Subject, decides: bool = False) -> Scored:
        """The outcomes of any scores, counted as those of a prediction are."""
        settings, run, name = self.prepared.settings, self.prepared.run, self.name
        finite = np.isfinite(audited.scores)
        if not finite.any():
            raise ModelError("The model gave NaN, or no finite score, for every row.")
        table = _with(audited.rows.table, name, audited.scores, finite)
        scored = self.prepared.on(table)
        ends = replace(settings, positive=tuple(f"{name}={end}" for end in self.ends))
        reader, label = Reader(scored.dataset, scored.roles, ends, run), self.label
        if audited.classes or isinstance(label, Decision):
            cut: Outcome | None = reader.score(
                name, label if isinstance(label, Decision) else None, audited.is_directed
            )
        else:
            cut = reader.in_numbers(name, label, audited.gives_amounts)[0]
        assert isinstance(cut, Score | Amount)
        notices: list[Notice] = [*audited.doubts, *reader.notices]
        if len(audited.classes) > 2 and not audited.is_directed:
            cut = replace(cut, directed=False)
            text = f"it is not known which of the model's {len(audited.classes)} classes are favourable"
            way_out = f"name each with --positive {name}=CLASS"
            notices.append(Doubt(text, name, kind="direction", way_out=way_out, asks=True))
        elif not cut.directed and (label is None or label.directed):
            notices.append(open_direction(cut))
        sign = 1 if cut.higher else -1
        decisions = audited.decisions if decides else None
        if decisions is not None and isinstance(cut, Score):
            cut = _as_decided(cut, sign * audited.scores[finite], (decisions == cut.higher)[finite])
            table = _with(table, _Decided.DECISIONS, (decisions == cut.higher).astype(float), finite)
            scored = self.prepared.on(table)
        both = by_group(
            [cut, *filter(None, [self.label])], scored.blocks, scored.roles, scored.references, run
        )
        kept = replace(
            audited,
            rows=audited.rows if finite.all() else audited.rows.take(finite),
            scores=sign * audited.scores[finite],
            adapter=audited.adapter and replace(audited.adapter, sign=sign),
        )
        approved = cut.numbers(table)[finite]
        outcomes = both[: len(scored.roles.compared)]
        return Scored(
            kept, cut, approved, outcomes, int((~finite).sum()), decisions is not None, notices, scored
        )


def _far_behind(scored: Scored) -> set[tuple[str, Value]]:
    """The groups that are clearly under four-fifths."""
    rows = ((one, row) for one in scored.outcomes for row in one.groups if "raw" in row.behind_in)
    return {(one.protected, row.group) for one, row in rows if row_is_far_behind(row, one.sign)}


def _with(table: Table, name: str, values: Array, known: Array) -> Table:
    return replace(table, columns={**table.columns, name: Column.of(name, "number", values, ~known)})


def _as_decided(cut: Score, rising: Array, approved: Array) -> Score:
    """At the lowest score that the model approves, if its decisions follow its scores."""
    lowest = rising[approved].min(initial=np.inf)
    if approved.any() and lowest > rising[~approved].max(initial=-np.inf):
        return replace(cut, cutoff=float(lowest if cut.higher else -lowest))
    return _Decided(cut.column, cut.directed, cut.cutoff, cut.higher)


@dataclass(frozen=True)
class _Decided(Score):
    """Scores beside decisions that no one cutoff gives, such as random ones."""

    DECISIONS = "the model's decision"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.column, self.DECISIONS

    def labels(self, table: Table) -> Array:
        return Decision(self.DECISIONS, True, (1,)).labels(table)

    @property
    def positive(self) -> Value:
        return "approved by the model"

    def description(self) -> Fields:
        return {"counted": (self.positive,)}
