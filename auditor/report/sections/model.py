"""What model was audited, and on which rows."""

from collections.abc import Iterator, Sequence

from auditor.record.model import ModelAudit
from auditor.record.outcomes import Outcomes
from auditor.report.context import Context
from auditor.report.figures import favourable, with_interval
from auditor.report.view import Section, answer
from auditor.wording import counted, series


def section(context: Context) -> Section | None:
    model = context.record.model
    if model is None:
        return None
    lines = [" ".join([*_description(model), *_approval(model, context.record.outcomes)])]
    lines.append(" ".join([*_cautions(model), *model.notes]))
    said = answer("model", "What was audited?", filter(None, lines))
    return Section("model", "The model", answers=[said], summary=[])


def _description(model: ModelAudit) -> Iterator[str]:
    rows = counted(model.rows, "row")
    if model.score is None:
        yield f"The model ({model.name}) gave no scores, so only the table was audited."
        return
    if model.kind == "reference":
        yield f"No model was given: boosted trees scored {rows} that they had not learnt from."
    elif model.kind == "score":
        yield f"The scores in {model.name}, on {rows}."
    else:
        yield f"Your {model.kind} ({model.name}), on {rows}."
    if model.auc:
        yield f"AUC {with_interval(model.auc, 3)}."
    if model.r_squared:
        yield f"R squared {with_interval(model.r_squared, 3)}."
    if model.kind not in ("score", "reference"):
        yield f"Its score is {model.score_meaning}."


def _approval(model: ModelAudit, outcomes: Sequence[Outcomes]) -> Iterator[str]:
    """Every ratio turns over with the favourable value, so the first screen names it."""
    scores = next((one for one in outcomes if one.column == model.score), None)
    label = next((one for one in outcomes if one.column != model.score), None)
    if scores and scores.is_amount:
        if scores.positive:
            yield f"It predicts an amount, of which {scores.positive} is favourable."
        return
    if model.decides:
        at = f": a score of {scores.positive}" if scores and scores.score and scores.positive else ""
        yield f"Its own decisions are counted{at}."
    elif scores and scores.positive is not None:
        yield f"A score of {scores.positive} counts as approved."
    if label and label.positive is not None:
        yield f"The favourable label is {favourable(label)}."


def _cautions(model: ModelAudit) -> Iterator[str]:
    if model.protected_inputs:
        yield f"It reads {series(model.protected_inputs)} directly."
    if model.memorised:
        yield "Its fit and ratios on these rows are mostly those of the label that it has learnt by heart."
    elif model.auc and model.kind != "reference":
        yield "If it was fitted on these rows, its AUC and error rates are too good."
    elif model.r_squared and model.kind != "reference":
        yield "If it was fitted on these rows, its R squared and errors are too good."
