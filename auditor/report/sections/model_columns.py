"""Where a model's gaps come from."""

from collections.abc import Iterator, Sequence

from auditor.language.literal import as_text
from auditor.record.model import LEADING_SHARE, Gap, ModelAudit, ModelColumn
from auditor.report.blocks import Definitions, Span, TextTable, ViewBlock, bold, paragraph
from auditor.report.context import Context
from auditor.report.names import group_of, short_rule
from auditor.report.view import Section, answer
from auditor.wording import series, some

_IN_THE_ANSWER, _IN_THE_TERMINAL, _ON_THE_PAGE = 2, 5, 20
_LEADING, _POOR_FIT = 4, 0.8
_WORDS = {
    "stands-in": "stands in for the group",
    "own-signal": "predicts by itself",
    "inseparable": "cannot be told apart from",
    "protected": "a protected column",
    "cannot tell": "too few rows to tell",
}
_VERDICTS = {
    _WORDS["stands-in"]: "It adds no held-out accuracy once the group and the other columns are known.",
    _WORDS["own-signal"]: "It adds accuracy even so. That does not make it, or the label, fair.",
    "cannot be told apart": "They predict together. Either may be a stand-in, so neither is cleared.",
    "minor": "It carries under a tenth of the gap, and was not tested. A share below zero narrows the gap.",
}


def section(context: Context) -> Section | None:
    model = context.record.model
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
    answers = [answer("gap", "Where does the gap come from?", _in_short(gaps, model, context))]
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
    if not gaps and model.inputs and not context.record.problems and not model.notes:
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
        weighted = "" if column.share_by_weights is None else f"{round(100 * column.share_by_weights)}%"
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
        return _WORDS["protected"]
    if column.verdict is None:
        return _WORDS["cannot tell"] if any(column.verdict for column in model.columns) else ""
    words, others = _WORDS.get(column.verdict, column.verdict), some(column.tested_with, 3)
    if column.verdict == "inseparable":
        return f"{words} {others}"
    if column.verdict == "own-signal" and column.tested_with:  # Format 2 gave it for all of them at once.
        return f"{_WORDS['inseparable']} {others}"
    return words


def _share(column: ModelColumn) -> str:
    """A share just under a tenth is rounded down, so that it fits its verdict."""
    rounded = round(100 * column.gap_share)
    return f"{min(rounded, 9) if column.gap_share < LEADING_SHARE else rounded}%"
