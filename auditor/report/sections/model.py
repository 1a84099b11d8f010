"""What model was audited, and where its gaps come from."""

from collections.abc import Iterator, Sequence

from auditor.language.literal import as_text
from auditor.record.model import LEADING_SHARE, Gap, ModelAudit, ModelColumn
from auditor.record.outcomes import Outcomes
from auditor.report.blocks import Definitions, Span, TextTable, ViewBlock, bold, paragraph
from auditor.report.context import Context
from auditor.report.figures import favourable, whole_percent, with_interval
from auditor.report.names import group_of, short_rule
from auditor.report.view import Section, answer
from auditor.wording import counted, series, some

_IN_THE_ANSWER, _IN_THE_TERMINAL, _ON_THE_PAGE = 2, 5, 20
_LEADING, _POOR_FIT = 4, 0.8
_WORDS = {"stands-in": "stands in for the group", "own-signal": "predicts by itself"}
_VERDICTS = {
    _WORDS["stands-in"]: "It adds no held-out accuracy once the group and the other columns are known.",
    _WORDS["own-signal"]: "It adds accuracy even so. That does not make it, or the label, fair.",
    "cannot be told apart": "They predict together. Either may be a stand-in, so neither is cleared.",
    "minor": "It carries under a tenth of the gap, and was not tested. A share below zero narrows the gap.",
}
_SAVED_BY_US = ("Refitted", "RefittedRegressor")
"""The classes that --save-model writes."""


def section(context: Context) -> Section | None:
    model = context.model
    if model is None or model.score is None:
        return None
    gaps = _in_order(model)
    tables = [_table(gap, model, context) for gap in gaps]
    introduction = paragraph(
        "The gap in mean score between a group and its reference is split among the model's columns by "
        "Shapley values. Their ",
        bold("shares"),
        " add up to 100%. Only gaps beyond chance are split.",
    )
    verdicts = Definitions([(Span(name, "bold"), paragraph(text)) for name, text in _VERDICTS.items()])
    blocks: list[ViewBlock] = [introduction, *(table.first(_ON_THE_PAGE) for table in tables), verdicts]
    answers = [answer("gap", "Where does the gap come from?", _in_short(gaps, model, context), leads=True)]
    summary = [table.first(_IN_THE_TERMINAL) for table in tables[:1]]
    return Section("gap", "Where the gap comes from", blocks if gaps else [], answers, summary, "The gap")


def _in_order(model: ModelAudit) -> list[Gap]:
    """The group for which alternatives were sought comes first."""
    first = model.search and (model.search.protected, model.search.group)
    return sorted(model.gaps, key=lambda gap: (gap.protected, gap.group) != first)


def _columns_of(gap: Gap, model: ModelAudit) -> list[ModelColumn]:
    return [
        column for column in model.columns if (column.protected, column.group) == (gap.protected, gap.group)
    ]


def _against(gap: Gap) -> str:
    return f"{group_of(gap)} against {as_text(gap.reference)}"


def _in_short(gaps: Sequence[Gap], model: ModelAudit, context: Context) -> Iterator[str]:
    is_directed = all(one.positive is not None for one in context.leading_outcomes)
    if not gaps and is_directed and model.inputs and not context.record.problems and not model.notes:
        yield "No group's mean score differs clearly from its reference's, so there is no gap to split."
    for gap in gaps[:_IN_THE_ANSWER]:
        yield f"{_against(gap)}: {' '.join(_leading(gap, model, context, with_rules=gap is gaps[0]))}"
    if gaps and not any(column.verdict for column in model.columns):
        known = " and a known group" if any(gap.by_weights is not None for gap in gaps) else ""
        yield f"Telling a stand-in from a signal takes a --label{known}, with enough rows of each value."
    if model.surrogate_fit is not None:
        subject = "These are a surrogate's columns. It" if gaps else "A surrogate"
        fit = f"{subject} explains {max(0, model.surrogate_fit):.0%} of the scores' variance on held-out rows"
        of_gap = f", and {gaps[0].explained / gaps[0].gap:.0%} of that first gap" if gaps else ""
        doubt = (
            " That is a poor fit: the model may read more than these columns."
            if model.surrogate_fit < _POOR_FIT
            else ""
        )
        yield f"{fit}{of_gap}.{doubt}"


def _leading(gap: Gap, model: ModelAudit, context: Context, *, with_rules: bool) -> Iterator[str]:
    """The leading columns, a sentence for each verdict."""
    columns = _columns_of(gap, model)
    leading = [column for column in columns if column.gap_share >= LEADING_SHARE][:_LEADING] or columns[:1]
    by_verdict: dict[str, list[str]] = {}
    for column in leading:
        by_verdict.setdefault(_verdict(column, model), []).append(f"{column.column} {_share(column)}")
    yield (
        "; ".join(
            series(named) + (f" ({verdict})" if verdict else "") for verdict, named in by_verdict.items()
        )
        + "."
    )
    findings = context.record.findings
    revealing = [column.column for column in leading if any(findings[at].confirmed for at in column.findings)]
    if with_rules and revealing:
        yield f"Confirmed rules tell the two apart by {series(revealing)}."


def _table(gap: Gap, model: ModelAudit, context: Context) -> TextTable:
    rows = []
    for column in _columns_of(gap, model):
        first = [context.record.findings[at] for at in column.findings[:1]]
        rules = [short_rule(one) + (" (weak)" if one.verdict == "weak" else "") for one in first]
        more = f" (and {len(column.findings) - 1} more)" if len(column.findings) > 1 else ""
        weighted = "" if column.share_by_weights is None else whole_percent(column.share_by_weights)
        rows.append([column.column, _share(column), weighted, _verdict(column, model), "".join(rules) + more])
    notes = [f"The group's mean score is {abs(gap.gap):.3g} {'worse' if gap.gap < 0 else 'better'}."]
    if model.surrogate_fit is not None:
        notes.append(f"The shares are of the surrogate's gap, which is {abs(gap.explained):.3g}.")
    if gap.by_weights is not None:
        notes.append(
            f"That is by regression on the chances. Weighting by them gives {abs(gap.by_weights):.3g}."
        )
    if gap.sampled:
        notes.append("The shares come from a sample of the rows.")
    header = ["Column", "Share", "By weighting", "Verdict", "Rule that tells the two apart"]
    return TextTable(f"The gap for {_against(gap)}", header, "lrrll", rows, notes).without_empty_columns()


def _verdict(column: ModelColumn, model: ModelAudit) -> str:
    if column.column in model.protected_inputs:
        return "a protected column"
    if column.verdict is None:
        return "too few rows to tell" if any(column.verdict for column in model.columns) else ""
    # Format 2 gave own-signal to all that were tested together.
    if column.verdict == "inseparable" or (column.verdict == "own-signal" and column.tested_with):
        return f"cannot be told apart from {some(column.tested_with, 3)}"
    return _WORDS.get(column.verdict, column.verdict)


def _share(column: ModelColumn) -> str:
    """A share just under a tenth is rounded down, so that it fits its verdict."""
    rounded = round(100 * column.gap_share)
    return f"{min(rounded, 9) if column.gap_share < LEADING_SHARE else rounded}%"


def _description(model: ModelAudit) -> Iterator[str]:
    rows = counted(model.rows, "row")
    if model.score is None:
        yield f"The model ({model_name(model)}) gave no scores, so only the table was audited."
        return
    if model.kind == "reference":
        yield f"No model was given: boosted trees scored {rows} that they had not learnt from."
    elif model.kind == "score":
        yield f"The scores in {model.name}, on {rows}."
    else:
        yield f"Your {model.kind} ({model_name(model)}), on {rows}."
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


def model_name(model: ModelAudit) -> str:
    return "an alternative that an audit saved" if model.name in _SAVED_BY_US else model.name


def what_was_audited(context: Context) -> Section | None:
    if (model := context.model) is None:
        return None
    lines = [" ".join([*_description(model), *_approval(model, context.record.outcomes)])]
    lines.append(" ".join([*_cautions(model), *model.notes]))
    said = answer("model", "What was audited?", filter(None, lines), leads=True)
    return Section("model", "The model", answers=[said])
