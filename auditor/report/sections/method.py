"""How the audit was made, how far it reached, its limits, and exactly what a reviewer signs."""

from collections.abc import Iterator

from auditor.evidence.verdicts import Criteria
from auditor.record.audit import AuditRecord
from auditor.report.blocks import (
    SEE_JSON,
    Box,
    Bullets,
    Definitions,
    Folded,
    Heading,
    Line,
    Paragraph,
    Span,
    TextTable,
    as_paragraph,
    bold,
    code,
    paragraph,
)
from auditor.report.context import Context
from auditor.report.figures import limit
from auditor.report.repeat import invocation
from auditor.report.sections.gate import verdict
from auditor.report.sections.model import model_name
from auditor.report.view import Section, answer
from auditor.table.table import RARE
from auditor.wording import amount, counted, series

_FIELDS = ("Prepared by", "Signature", "Date", "Reviewed by", "Signature", "Date")


def section(context: Context) -> Section:
    record = context.record
    runs = _engine_runs(record)
    settings = [paragraph(code(f"{name} = {value!r}")) for name, value in record.settings.items()]
    blocks = [
        Definitions([(Span(term), as_paragraph(line)) for term, line in _description(context)]),
        Heading("Limits of this audit"),
        Bullets([paragraph(text) for text in _limits(context)]),
        runs.folded_if_long(200),
        # On paper, the command that repeats the audit has those that are not defaults.
        Box([Folded("All settings", [Bullets(settings, "settings")])], "screen"),
    ]
    cut_short = context.was_searched and not record.complete
    answers = [
        answer("method", "Was the search complete?", [_reach(context)], warning=cut_short),
        answer("method", "What went wrong?", record.problems, warning=True),
        answer("method", "How should the figures be read?", _caveats(context)),
    ]
    return Section("method", "Method", blocks, answers)


def _description(context: Context) -> Iterator[tuple[str, Line]]:
    record, search, source = context.record, context.record.search, context.record.source
    streamed = ", read in parts" if search and search.streamed else ""
    yield "Data", f"{source.name or 'A data frame'}, {counted(record.rows, 'row')}{streamed}"
    if source.sha256:
        yield "SHA-256 of the file" if source.name else "Hash of the cells", paragraph(code(source.sha256))
    yield "Software", f"proxy-auditor {record.version}, audit format {record.format}"
    if context.settings.seed is not None:
        yield "Seed", str(context.settings.seed)
    yield "To repeat it", paragraph(code(invocation(record)))
    if search:
        size = f"{counted(search.rules, 'rule')} on {counted(search.column_sets, 'set')} of columns"
        # The answer names a space that was searched whole.
        yield "Rule space", f"At most {size}{'' if record.complete else f': {search.description}'}."
    yield "Test of chance", _test_of_chance(context)
    if search:
        yield "What is listed", _what_is_listed(context)


def _caveats(context: Context) -> Iterator[str]:
    if not context.standard.tests_chance:
        yield "Chance was not tested: --paper judges by recall, precision and coverage alone."
    elif person := context.settings.id:
        yield f"Chance is judged by person ({person}), although the counts are of rows."
    if weight := context.settings.weight:
        yield f"Counts are sums of the weights in {weight}, over {amount(context.record.rows)} rows."
    if context.record.judged_by == "gain":
        yield "The verdicts are those saved in format 1, which rest on gain and lift, not on strength."
    if context.record.verified:
        yield "SWI-Prolog recounted every finding from its clause and agreed."


def _what_is_listed(context: Context) -> str:
    one_rule = "One rule stands for each finding; others on the same columns may pass too."
    if not context.by_strength:
        return (
            "For each group, a set of columns is a finding when its best rule earns a better verdict than "
            f"any part of the set does. {one_rule}"
        )
    search = context.record.search
    if search and search.lists_better_rules:
        one_rule = f"A much better rule is also listed beside a confirmed one on fewer columns. {one_rule}"
    return (
        "For each group, a set of columns is listed when it is confirmed and no part of it is, or weak and "
        "no part is even that. Each condition must clearly add strength and pass a test of its own. A "
        "giveaway is listed beside the broader finding of its column, unless that is strong enough for a "
        f"giveaway too. {one_rule} Rules are chosen and numbered by recall less false positive rate, so "
        "a narrower rule on the same columns may be stronger."
    )


def _floors(context: Context) -> str:
    """A complete search says nothing of rules that reach fewer members than this."""
    if not context.by_strength:
        return ""
    broad, single = (limit(Criteria.of(context.thresholds).least_recall(length)) for length in (2, 1))
    giveaway = f" ({single} for a giveaway)" if single != broad else ""
    return f" A finding needs recall above {broad}{giveaway}."


def _test_of_chance(context: Context) -> str:
    if not context.standard.tests_chance:
        return (
            "None. By recall, precision and coverage alone, any broad rule passes for a group that makes up "
            "most of the rows."
        )
    text = (
        "A one-sided Fisher exact test, corrected for every rule and group that a search could have tried, "
        f"so that the chance of any false alarm is at most {limit(context.thresholds.alpha)}. "
        "Intervals are Wilson intervals, without that correction."
    )
    if context.settings.weight:
        text += " With weights, tests and intervals use the effective sample size and are approximate."
    if person := context.settings.id:
        text += (
            f" Rows with the same {person} are one person: tests, intervals and held-out rows go by person."
        )
    return text


def _limits(context: Context) -> Iterator[str]:
    search = context.record.search
    yield (
        "It describes these rows and these groups. It is no legal opinion, and an absence of findings clears "
        "neither a table nor a model."
    )
    yield (
        "A finding shows that columns carry information about a group. It does not show that a model uses "
        "it, or that anyone meant it to."
    )
    if search:
        yield (
            "Longer rules, rules below the thresholds and patterns spread over many columns can reveal a "
            "group too."
        )
    if search and search.value_sets:
        yield (
            "A set of values, such as a list of postcodes, is chosen on half of the rows and tested on the "
            "held-out half. Not every possible set is tried, so sets lie outside any claim of completeness."
        )
    if context.record.engine_runs:
        yield (
            "The logic engines learn from samples. Each rule that they proposed was then counted on every "
            "row."
        )
    found = context.record.repeats and not context.settings.no_id
    if context.standard.tests_chance and not (context.settings.id or found):
        remedy = " Where there are such rows, name the person with --id." if context.by_strength else ""
        yield (
            "The test takes rows to be independent. Repeated rows of one person make the evidence look "
            f"stronger than it is.{remedy}"
        )
    yield (
        f"The HTML report holds counts, never rows. A value, group or rule of fewer than {RARE} people is "
        "masked or withheld there; the terminal, the JSON and the CSV of findings are not masked."
    )


def _reach(context: Context) -> Paragraph:
    """How far the search got."""
    record, search, engines = context.record, context.record.search, context.settings.engine
    if context.is_check:
        return paragraph("There was no search: only the given rules were counted, on every row.")
    if search is None:
        if context.was_searched or not record.columns:
            return paragraph(bold("No."), " It stopped before any rule was counted.")
        return paragraph(bold("No."), " No column could be searched.")
    if record.complete:
        tried = series(["value sets", *search.also_tried] if search.value_sets else search.also_tried)
        outside = f" {tried.capitalize()} were tried too, but lie outside that claim." if tried else ""
        if any(group.left_out for group in record.groups):
            outside += " The rows of groups that are too small to show were left out."
        return paragraph(
            bold("Yes."),
            f" Every rule in this space was counted on every row: {search.description}.",
            _floors(context),
            outside,
        )
    if "complete" not in engines:
        sampled = (
            f" Rules were proposed from samples of the rows (by {series(engines)}), so others may exist."
        )
        return paragraph(bold("No."), sampled)
    done = f": {search.finished_description}" if search.finished_description else ""
    sets = f"{search.finished:,} of {counted(search.column_sets, 'set')} of columns"
    return paragraph(bold("No."), f" It finished {sets}{done}. Other rules may exist.")


def _engine_runs(record: AuditRecord) -> TextTable:
    runs = record.engine_runs
    rows = [
        [
            f"{run.engine} ({run.path or run.encoding})",
            run.protected,
            *(amount(count) for count in (run.run, run.sampled, run.merged, run.dropped, run.proposed)),
            "yes" if run.finished else "no",
        ]
        for run in runs
    ]
    notes = ["The vote merges rows that are equal in every candidate column, and drops them on a tie."]
    notes += dict.fromkeys(f"{run.engine} on {run.protected}: {run.problem}" for run in runs if run.problem)
    if clauses := sum(len(run.inexpressible) for run in runs):
        notes.append(f"{counted(clauses, 'learned clause')} could not be stated as a rule. {SEE_JSON}")
    header = ["Engine", "Protected", "Run", "Sampled", "Merged", "Dropped", "Rules", "Done"]
    return TextTable("Runs of the logic engines", header, "llrrrrrl", rows, notes)


def sign_off(context: Context) -> Section:
    record = context.record
    parts: list[str | Span] = ["I have read this audit, including its limits. "]
    if record.problems:
        parts.append(bold("The audit is incomplete."))
    elif not context.is_check and not record.complete:
        parts.append(bold("Its search was not complete."))
    gate = verdict(record.gate, context.is_check) if record.gate else "None was asked for."
    signed = [(Span(term), said) for term, said in (*_inputs(record), ("Gate", paragraph(gate)))]
    fields = [paragraph("Decision and conditions", look="wide"), *map(paragraph, _FIELDS)]
    blocks = [paragraph(*parts), Definitions(signed), paragraph(look="warning filtered")]
    return Section("sign-off", "Sign-off", [*blocks, Box(fields, "signatures")], summary=[])


def _inputs(record: AuditRecord) -> Iterator[tuple[str, Paragraph]]:
    source, model, decisions = record.source, record.model, record.decisions
    yield "Table", _hashed(f"{source.name or 'A data frame'}, {counted(record.rows, 'row')}", source.sha256)
    for name, sha256 in {link.tables[1]: link.sha256 for link in record.links}.items():
        yield "Related table", _hashed(name, sha256)
    if model:
        yield "Model", _hashed(record.settings.get("estimator") or model_name(model), model.sha256)
    if baseline := record.gate and record.gate.baseline:
        yield "Baseline", _hashed(f"The audit of {baseline.name or 'a data frame'}", baseline.audit_sha256)
    if decisions:
        still_open = counted(len(decisions.open), "finding")
        yield "Decisions", _hashed(f"{decisions.name}, with {still_open} open", decisions.sha256)


def _hashed(name: str, sha256: str | None) -> Paragraph:
    return paragraph(f"{name}; SHA-256 ", code(sha256)) if sha256 else paragraph(f"{name}; no file to hash")
