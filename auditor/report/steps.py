"""What to do next, after an audit."""

from collections.abc import Iterator, Sequence

from auditor.record.audit import AuditRecord
from auditor.record.finding import Finding, columns_of
from auditor.record.model import ModelAudit
from auditor.record.monitor import Gate
from auditor.record.remedy import HIGH_LEAKAGE, Remedy
from auditor.report.blocks import Paragraph, bold, code, paragraph
from auditor.report.context import Context
from auditor.report.gaps import ALL_OF_A_GAP, WordedGap, behind
from auditor.report.names import group_list, group_of
from auditor.report.sections import training
from auditor.report.sections.remedy import change_in_auc, is_harmless
from auditor.table.table import find
from auditor.wording import counted, series, some

_COLUMNS, _CARRIERS, _GROUPS = 7, 3, 2
_RUN_AGAIN = paragraph(bold("Run it again"), " once the cause above is mended.")


def steps(context: Context) -> Iterator[Paragraph]:
    record = context.record
    if record.command == "monitor" and record.gate:
        yield _after_the_gate(record.gate)
    elif record.training:
        yield training.next_step(record.training)
    elif record.model:
        yield from _after_the_model(record.model, context)
    elif (context.was_searched or record.chances) and record.groups:
        yield from _after_the_table(context)
    if _open_findings(record) and (record.decisions or record.command in ("audit", "model")):
        yield paragraph(
            bold("Record your decisions:"), " ", code("--write-decisions FILE"), " lists what is open."
        )


def _open_findings(record: AuditRecord) -> Sequence[Finding]:
    if record.decisions is None:
        return record.findings.confirmed
    return [record.findings[one.finding] for one in record.decisions.open]


def _settled(record: AuditRecord) -> set[str]:
    """The columns whose decision stands, which need no more advice."""
    entries = record.decisions.entries if record.decisions else ()
    kept = [one.columns[0] for one in entries if one.decided != "drop" and len(one.columns) == 1]
    names = {column.reading.name for column in record.columns}
    return {name for name in names if find(name, kept)} - columns_of(_open_findings(record))


def _after_the_gate(gate: Gate) -> Paragraph:
    if gate.passed:
        return paragraph(bold("Keep this run"), " as JSON. Later runs draw a trend from it.")
    if not gate.finished or not gate.failed:
        return _RUN_AGAIN
    return paragraph(
        bold("Find the cause"), " and undo it, or audit this table in full and sign that as the new baseline."
    )


def _save(record: AuditRecord) -> Iterator[Paragraph]:
    """Only an audit that is whole, and that no gate objects to, makes a baseline."""
    gate = record.gate
    is_open = not gate.passed and not gate.failed if gate else any(doubt.asks for doubt in record.doubts)
    if record.problems or is_open:
        yield _RUN_AGAIN
    elif gate is None or gate.passed:
        yield paragraph(
            bold("Save this audit,"), " and check later tables against it with ", code("auditor monitor"), "."
        )
    elif not gate.proxies:
        yield paragraph(bold("Mend what fails the gate"), " before this audit is signed.")


def _after_the_model(model: ModelAudit, context: Context) -> Iterator[Paragraph]:
    if model.kind == "reference":
        yield paragraph(bold("Audit your own model:"), " these figures are of one that was fitted here.")
    if model.protected_inputs:
        yield paragraph(
            bold("Remove or justify"), f" {series(model.protected_inputs)}, which it reads directly."
        )
    groups = {(gap.outcomes.protected, gap.row.group) for gap in behind(context)}
    carrying = [column for column in model.columns if (column.protected, column.group) in groups]
    stand_ins = [column.column for column in carrying if column.verdict == "stands-in"]
    dealt_with = {*model.protected_inputs, *_settled(context.record)}
    if names := [name for name in dict.fromkeys(stand_ins) if name not in dealt_with]:
        yield paragraph(
            bold("Drop or justify"), f" what only stands in for a group: {some(names, _COLUMNS)}."
        )
    if model.search and model.search.conclusion == "recommended":
        yield paragraph(bold("Weigh the alternative,"), " and record why it is adopted or not.")
    elif model.score is not None:
        yield from _save(context.record)


def _after_the_table(context: Context) -> Iterator[Paragraph]:
    record, gaps, drop = context.record, behind(context), _worthwhile_drop(context)
    about_gaps = list(_about_the_gaps(gaps, _settled(record)))
    yield from about_gaps
    if drop and drop.label_cost and _open_findings(record):
        cost = f"The drop costs little: {change_in_auc(drop.label_cost)}, and no group is left worse off."
        yield paragraph(
            bold("Drop or justify"), f" {some(drop.drop, _COLUMNS)}. {_ends(context, drop)} {cost}"
        )
    elif _open_findings(record) and not about_gaps:
        yield _about_the_proxies(context)
    if leak := _about_the_rest(context, dropped=drop is not None):
        yield leak
    uneven = any(group.behind for outcomes in record.counted_outcomes for group in outcomes.groups)
    if context.confirmed_by_group or leak or uneven or record.findings.filter(verdict="weak"):
        yield paragraph(
            bold("Test your model"), " with ", code("auditor model"), ": it may lean on these columns."
        )
    else:
        yield from _save(record)


def _about_the_gaps(gaps: Sequence[WordedGap], settled: set[str]) -> Iterator[Paragraph]:
    """Proxies that carry a gap come first. The controls are grounds that the user has already accepted."""
    if left := [gap for gap in gaps if "adjusted" in gap.row.behind_in]:
        controls = some(left[0].outcomes.controls, _CARRIERS)
        yield paragraph(bold("Explain or correct"), f" the gap for {_names(left)} at the same {controls}.")
    named = set(settled)
    for proxy in (True, False):
        columns: dict[str, list[WordedGap]] = {}
        for gap in gaps[:_GROUPS]:
            for carrier in gap.row.carried_by[:_CARRIERS]:
                open_columns = set(carrier.columns) - named - set(() if proxy else gap.outcomes.controls)
                if carrier.proxy == proxy and open_columns:
                    columns.setdefault(" with ".join(carrier.columns), []).append(gap)
        named.update(columns)
        if columns:
            yield _about_carriers(list(columns), [gap for held in columns.values() for gap in held], proxy)
    if unexplained := [gap for gap in gaps[:_GROUPS] if not gap.row.carried_by and gap not in left]:
        yield paragraph(
            bold("Find out why"), f" {_names(unexplained)} {_verb(unexplained, 'is', 'are')} behind."
        )


def _about_carriers(columns: Sequence[str], gaps: Sequence[WordedGap], proxy: bool) -> Paragraph:
    names = some(columns, _CARRIERS)
    leading = [gap.row.carried_by[0] for gap in gaps]
    whole = all(one.share >= ALL_OF_A_GAP and " with ".join(one.columns) in columns for one in leading)
    carry = f"{_verb(columns, 'carries', 'carry')} {'' if whole else 'part of '}the gap for {_names(gaps)}"
    if proxy:
        return paragraph(
            bold("Review"), f" {names} first: {_verb(columns, 'a proxy', 'proxies')} that {carry}."
        )
    advice = () if gaps[0].outcomes.controls else (" If that is fair, add ", code("--control"), ".")
    return paragraph(bold("Justify"), f" {names}, which {carry}.", *advice)


def _names(gaps: Sequence[WordedGap]) -> str:
    return some(list(dict.fromkeys(gap.name for gap in gaps)), _GROUPS)


def _verb(subjects: Sequence[object], one: str, several: str) -> str:
    return one if len(subjects) == 1 else several


def _worthwhile_drop(context: Context) -> Remedy | None:
    """One that is known to cost little and to leave no group worse off."""
    remedy = context.record.remedy
    return remedy if remedy and remedy.drop and remedy.label_cost and is_harmless(remedy.label_cost) else None


def _about_the_proxies(context: Context) -> Paragraph:
    found = _open_findings(context.record)
    columns = list(dict.fromkeys(name for finding in found for name in finding.columns))
    groups = group_list(found)
    return paragraph(
        bold("Review"), f" {some(columns, _COLUMNS)}, which {_verb(columns, 'reveals', 'reveal')} {groups}."
    )


def _ends(context: Context, remedy: Remedy) -> str:
    if left := remedy.remaining or len(remedy.unavoidable):
        return f"That leaves {counted(left, f'{context.passed} rule')}."
    if remedy.remaining is None or not context.record.complete:
        return "That ends the rules found, but others may remain."
    return f"That ends every {context.passed} rule."


def _about_the_rest(context: Context, dropped: bool) -> Paragraph | None:
    """What a model recovers although no rule, or no rule that the drop leaves, is confirmed."""
    leakage = (dropped and context.record.leakage) or ()
    if high := [leak for leak in leakage if (leak.auc_after or 0) >= HIGH_LEAKAGE]:
        most = max(leak.auc_after or 0 for leak in high)
        return paragraph(
            bold("Do not rely on the drop:"),
            f" the rest still reveals {group_list(high)} (AUC up to {most:.2f}).",
        )
    leaks = [] if dropped else context.unexplained_leaks
    if not leaks:
        return None
    cards = [card for card in context.record.scorecards if group_of(card) == group_of(leaks[0])]
    columns = [one.column for one in leaks[0].needed] or [name for card in cards for name in card.columns]
    if not columns:
        return paragraph(
            bold("Treat the columns as revealing"), f" {group_list(leaks)}, without a rule to drop."
        )
    group = group_of(leaks[0])
    how = f"reveals {group}" if len(columns) == 1 else f"reveal {group} together"
    return paragraph(bold("Review"), f" {some(columns, _COLUMNS)}, which {how}.")
