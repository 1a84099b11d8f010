"""The top of a report: what was audited, and the result in one sentence."""

from collections.abc import Sequence
from dataclasses import replace

from auditor.language.literal import as_text
from auditor.outcomes.missing import is_far_behind
from auditor.record.audit import AuditRecord
from auditor.record.behind import advantage
from auditor.record.finding import Finding, columns_of
from auditor.record.model import ModelAudit
from auditor.record.outcomes import FOUR_FIFTHS
from auditor.report.blocks import showing
from auditor.report.context import Context
from auditor.report.figures import is_below, is_clearly_below, ratio_text, whole_percent
from auditor.report.gaps import ALL_OF_A_GAP, WordedGap, behind, first_named, gaps_of, who_is_behind
from auditor.report.names import group_list, group_of
from auditor.report.sections import alternatives, training
from auditor.report.sections.gate import clause, leading_doubt, verdict
from auditor.report.view import Answer, answer
from auditor.table.table import RARE, Doubt
from auditor.wording import counted, percent, series, some

_DOUBTS, _DOUBTS_BELOW = 2, 4


def scope(context: Context) -> str:
    """What was audited, in one line."""
    if not context.record.columns:
        return "Not audited" if context.record.rows else "Not read"
    searched = "" if context.is_check else f", {counted(len(context.candidates), 'candidate column')}"
    weighted = f"; weighted by {weight}" if (weight := context.settings.weight) else ""
    protected = dict.fromkeys([*context.protected, *(one.protected for one in context.record.chances)])
    return f"{counted(context.record.rows, 'row')}{searched}; protected: {series(protected)}{weighted}"


def headline(context: Context) -> str:
    """A gate's verdict comes first. Whatever is concluded, what is open comes last, with its way out."""
    record, gate = context.record, context.record.gate
    sentences = [verdict(gate, context.is_check)] if gate else []
    if not (gate and record.command == "monitor"):
        result = _of_the_model(context, context.model) if context.model else _result(context)
        sentences.append(f"{result[0].upper()}{result[1:]}.")
    doubts = _doubts(record)
    named = [clause(doubt) for doubt in doubts[:_DOUBTS]]
    if doubts[_DOUBTS:]:
        named.append(f"{counted(len(doubts) - _DOUBTS, 'more thing')} could not be checked")
    if record.problems and gate is None and (record.complete or record.model):
        named.append("this audit is incomplete")
    text = " ".join(sentences)
    return f"{text.removesuffix('.')}; but {series(named)}." if named else text


def further_doubts(record: AuditRecord) -> Answer:
    """Those for which the headline has no room."""
    rest = _doubts(record)[_DOUBTS:]
    lines = [str(doubt) for doubt in rest[:_DOUBTS_BELOW]]
    if rest[_DOUBTS_BELOW:]:
        lines.append(showing(_DOUBTS_BELOW, len(rest)))
    return answer("columns", "What else was not checked?", lines, warning=True)


def _doubts(record: AuditRecord) -> Sequence[Doubt]:
    """Without what the gate's verdict says: its own doubt, or which cells went missing."""
    doubts = list(record.doubts)
    if gate := record.gate:
        missing = {one.columns[0] for one in gate.worse[:1] if one.kind == "missing"}
        said = leading_doubt(gate)
        doubts = [doubt for doubt in doubts if doubt != said]
        doubts = [
            doubt for doubt in doubts if doubt.asks or doubt.column not in missing or doubt.kind == "group"
        ]
    return _gaps_together(doubts, record)


def _gaps_together(doubts: Sequence[Doubt], record: AuditRecord) -> Sequence[Doubt]:
    """Several protected columns with empty cells make one clause, unless those rows are themselves behind."""
    apart = {one.protected for one in record.outcomes if is_far_behind(one)}
    apart |= {one.protected for one in record.chances}
    shares = {name: rows / record.rows for name, rows in record.left_out.items() if name not in apart}
    gaps = [doubt for doubt in doubts if doubt.kind == "rows" and doubt.column in shares]
    if len(gaps) < 2:
        return doubts
    lacking = series((f"{doubt.column} ({percent(shares[doubt.column or ''])})" for doubt in gaps), "or")
    together = replace(gaps[0], text=f"many rows have no {lacking}")
    return [together if doubt is gaps[0] else doubt for doubt in doubts if doubt not in gaps[1:]]


def _result(context: Context) -> str:
    """Clauses begin with a word of ours, in lower case, and have no full stop."""
    record = context.record
    if context.is_check:
        return _checked(context)
    if not record.columns:
        return "the table was not read, so nothing is known about it"
    if record.training:
        return training.in_one_clause(record.training)
    if not context.was_searched and record.chances:
        nothing = "no gap can be given" if record.outcomes else "no proxies were sought"
        return _behind(context) or _nobody_behind(context) or nothing
    if not context.was_searched:
        return "no column could be searched for rules"
    revealed = _confirmed(context) if record.findings.confirmed else _unconfirmed(context)
    if record.gate and any(one.kind == "impact ratio" for one in record.gate.breaches):
        return revealed  # The gate has said who is behind.
    if who := _behind(context):
        return f"{who}; {revealed}"
    return "; ".join(filter(None, [revealed, _nobody_behind(context)]))


def _of_the_model(context: Context, model: ModelAudit) -> str:
    if model.score is None:
        return "the model could not be audited"
    text, about = _after_memorising(model, context) if model.memorised else _approvals(model, context)
    if search := model.search:
        whose = "" if about == group_of(search) else f" for {group_of(search)}"
        text += f"; {alternatives.in_one_clause(search, whose)}"
    return text


def _approvals(model: ModelAudit, context: Context) -> tuple[str, str | None]:
    """The clause, and the group that it is about."""
    record = context.record
    scores = [
        WordedGap(one, row) for one in record.outcomes if one.column == model.score for row in one.groups
    ]
    # An audit's own clause words amounts, and the gaps that only controls or segments show.
    for gap in scores:
        if gap.outcomes.is_amount or gap.row.reversed or (gap.row.behind and "raw" not in gap.row.behind_in):
            return _result(context), None
    large = {group_of(group) for group in record.groups if group.rows >= RARE}
    ratios = [
        (gap, ratio)
        for gap in scores
        if (ratio := gap.row.impact_ratio) and gap.name in large
        if gap.outcomes.reference not in (None, gap.row.group)
    ]
    subject = "a reference model" if model.kind == "reference" else "the model"
    if worse := [(gap, ratio) for gap, ratio in ratios if gap.row.behind]:
        focus = model.search and group_of(model.search)
        gap, ratio = min(worse, key=lambda pair: (pair[0].name != focus, pair[1].interval[1]))
        text = f"{subject} {_approves(gap.name, ratio.value, gap.outcomes.reference_name)}"
        if is_below(gap.row):
            text += f", which {'is' if is_clearly_below(gap.row) else 'may be'} under four-fifths"
        return text, gap.name
    if ratios:
        text = f"{subject} approves no group clearly less often than its reference"
        if any(ratio.interval[0] < FOUR_FIFTHS for _, ratio in ratios):
            text += ", but the rows are too few to rule out a ratio under four-fifths"
        reads = model.protected_inputs and f"it reads {series(model.protected_inputs)} directly"
        despite = [clause for clause in (reads, _missed(context)) if clause]
        return f"{text}, though {series(despite)}" if despite else text, None
    if any(compared.positive is None for compared in record.outcomes):
        return "each group's rate is shown, and nobody is called behind", None
    return "no impact ratio could be measured at this cutoff", None


def _after_memorising(model: ModelAudit, context: Context) -> tuple[str, str | None]:
    text = "the model's own figures settle nothing"
    if not model.on_new_rows or any(one.is_amount for one in context.leading_outcomes):
        return text, None
    lowest = min(model.on_new_rows, key=lambda one: one.after + one.change.interval[1] - one.change.value)
    refit = _approves(group_of(lowest), lowest.after, as_text(lowest.reference))
    return f"{text}: on rows that it has not seen, a refit {refit}", group_of(lowest)


def _approves(group: str, ratio: float, reference: str) -> str:
    return f"approves {group} {ratio_text(ratio)} times as often as {reference}"


def _checked(context: Context) -> str:
    findings = context.record.findings
    found, weak = len(findings.confirmed), len(findings.filter(verdict="weak"))
    state = "confirmed" if context.standard.tests_chance else "within the thresholds, with chance untested"
    if not findings:
        return "no rule was tested"
    if len(findings) == 1:
        text, which = f"the rule is {'' if found else 'not '}{state}", "it is"
    else:
        text = f"{found:,} of {counted(len(findings), 'rule')} {'is' if found == 1 else 'are'} {state}"
        which = f"{weak:,} {'is' if weak == 1 else 'are'}"
    return f"{text}; {which} weak: real, but under the bar" if weak else text


def _confirmed(context: Context) -> str:
    findings = context.record.findings
    found = findings.confirmed
    revealed = _protected_in(found, context)
    if not context.standard.tests_chance:
        verb = "meets" if len(found) == 1 else "meet"
        return (
            f"{counted(len(found), 'rule')} for {series(revealed)} {verb} the thresholds, but chance was "
            "not tested"
        )
    broad = _protected_in([finding for finding in found if finding.verdict != "giveaway"], context)
    slim = [name for name in revealed if name not in broad]
    what = series([*broad, f"the {series(slim)} of a few people"] if slim else broad)
    text = _reveal(found, context, what)
    if leaks := [leak for leak in context.unexplained_leaks if leak.protected not in broad]:
        return f"{text}, and all columns together reveal {group_list(leaks)}"
    if weak := [
        name for name in _protected_in(findings.filter(verdict="weak"), context) if name not in revealed
    ]:
        return f"{text}, and there are weak rules for {some(weak, 3)}"
    return text


def _unconfirmed(context: Context) -> str:
    record, passed = context.record, context.passed
    names = series(context.protected, "or")
    partial = "" if record.complete else ", in a search that was not complete"
    if leaks := context.unexplained_leaks:
        return (
            f"taken together, the columns reveal {group_list(leaks)} (AUC up to {leaks[0].auc:.2f}), "
            f"although no rule is {passed}{partial}"
        )
    if weak := record.findings.filter(verdict="weak"):
        what = f"{some(_protected_in(weak, context), 3)} weakly"
        return f"{_reveal(weak, context, what)}, and no rule is {passed}{partial}"
    if not record.complete:
        return f"no rule for {names} was {passed}, but the search was not complete, so one may exist"
    if not any(group.testable for group in record.groups):
        if all(group.left_out or group.share == 1 for group in record.groups):
            return f"only one group of {names} is large enough, so there is nothing to compare it with"
        return f"every group of {names} is too small to test, so this audit cannot tell"
    lone = f"no rule in the searched space is {passed} for {names}"
    if record.findings:
        return f"{lone}: {counted(len(record.findings), 'rule')} met the thresholds but could be chance"
    return f"{lone}, which does not clear the table"


def _reveal(found: Sequence[Finding], context: Context, what: str) -> str:
    columns = columns_of(found)
    if len(columns) == 1:
        return f"the column {columns.pop()} reveals {what}"
    return f"{len(columns):,} of {len(context.candidates):,} columns reveal {what}"


def _protected_in(found: Sequence[Finding], context: Context) -> list[str]:
    named = {part.column for finding in found for part in finding.head}
    return [name for name in context.protected if name in named]


def _behind(context: Context) -> str:
    """A gap that adjusting reverses comes first, and then the groups that are furthest behind."""
    turned = next((gap for gap in gaps_of(context) if gap.row.reversed), None)
    gaps = [gap for gap in behind(context) if gap != turned]
    clauses = [_reversal(turned)] if turned else []
    if gaps:
        said = (
            who_is_behind(gaps, "also ") if turned else f"in {gaps[0].outcomes.column}, {who_is_behind(gaps)}"
        )
        clauses.append(said + _carried(first_named(gaps), alone=len(gaps) == 1))
    if clauses and (in_label := _only_in_label(context)):
        clauses.append(f"{in_label} behind in {gaps_of(context)[0].label}")
    if clauses and (missed := _missed(context)):
        clauses.append(missed)
    return "; ".join(clauses)


def _only_in_label(context: Context) -> str:
    """The groups that are behind in the label and not in the prediction, with their verb."""
    said = {gap.name for gap in behind(context)}
    compared = context.record.counted_outcomes
    names = [WordedGap(one, row).name for one in compared for row in one.groups if row.behind]
    names = [name for name in names if name not in said]
    return f"{some(names, 2)} {'are' if names[1:] else 'is'}" if names else ""


def _missed(context: Context) -> str:
    """A group may be selected as often as any, while its members with the favourable label are not."""
    rated = [(gap, rate) for gap in gaps_of(context) if (rate := gap.row.true_positive_rate)]
    for gap, rate in sorted(rated, key=lambda pair: pair[1].interval[1]):
        peers = (other for one, other in rated if one.outcomes is gap.outcomes)
        best = max(peers, key=lambda other: other.interval[0])
        if not gap.row.behind and rate.interval[1] < FOUR_FIFTHS * best.interval[0]:
            figures = f"{percent(rate.value)} against {percent(best.value)}"
            return f"the true positive rate of {gap.name} is far lower ({figures})"
    return ""


def _reversal(gap: WordedGap) -> str:
    controls = some(gap.outcomes.controls, 3)
    if advantage(gap.row, gap.outcomes.sign) < 0:
        said = f"is behind overall ({gap.raw}), but not after adjusting ({gap.adjusted})"
    else:
        behind_now = "is behind" if "adjusted" in gap.row.behind_in else "may be behind"
        said = f"{behind_now} after adjusting ({gap.adjusted}), though not overall ({gap.raw})"
    return f"adjusting for {controls} reverses the gap in {gap.outcomes.column}: {gap.name} {said}"


def _carried(gaps: Sequence[WordedGap], alone: bool) -> str:
    first = gaps[0]
    which = "the gap" if alone else f"the gap for {as_text(first.row.group)}"
    if columns := first.row.accounted_for_by:
        return f", and {columns[0]} accounts for all of {which}"
    if not first.row.carried_by:
        return ""
    leading = [gap.row.carried_by[0] for gap in gaps if gap.row.carried_by]
    columns = leading[0].columns
    if not alone and len(leading) == len(gaps) and all(one.columns == columns for one in leading):
        shares = series(_share_in_words(one.share) for one in leading)
        return f", and rules on {' with '.join(columns)} carry {shares} of those gaps"
    return f", and a rule on {' with '.join(columns)} carries {_share_in_words(leading[0].share)} of {which}"


def _share_in_words(share: float) -> str:
    return "all" if share >= ALL_OF_A_GAP else whole_percent(share)


def _nobody_behind(context: Context) -> str:
    """That is no all-clear where a group is too small to tell, behind in the label, or ranked wrongly."""
    gaps = gaps_of(context)
    if not any(gap.row.ratio or gap.row.mean_difference for gap in gaps):
        return ""
    column = gaps[0].outcomes.column
    text = f"no group is clearly behind in {column}"
    in_label = _only_in_label(context)
    others = (in_label and f"{in_label} in {gaps[0].label}", _missed(context))
    if despite := list(filter(None, others)):
        return f"{text}, though {series(despite)}"
    unsure = [
        gap.name for gap in gaps if gap.row.impact_ratio and gap.row.impact_ratio.interval[0] < FOUR_FIFTHS
    ]
    return f"{text}, though {some(unsure, 2)} may be under four-fifths" if unsure else text
