"""What the first findings and the leakage give cause to derive."""

from dataclasses import replace

from auditor.engines import Proposed
from auditor.evidence.validate import validate
from auditor.language.formula import Formula, formulas_among
from auditor.language.formulas.aggregates import Aggregate
from auditor.pipeline.find import Found, judged_together
from auditor.pipeline.prepare import Prepared
from auditor.record.audit import AuditRecord
from auditor.search import arithmetic
from auditor.search.families.words import telling_words
from auditor.search.telling_rows import telling_rows
from auditor.table.table import Notice

_UNEXPLAINED = 0.02
"""The AUC by which a scorecard may fall short of the boosted model before arithmetic is tried."""
_BEYOND_CHANCE = 0.55


def with_what_was_found(prepared: Prepared, found: Found) -> Prepared:
    """For leakage and scorecards: with the formulas that passed a test, though they were no candidates.

    Sets of words stay out. They were chosen on half of the rows, and would flatter a model there.
    """
    formulas = formulas_among(name for f in found.findings if f.confirmed for name in f.rule.columns)
    passed: list[Formula] = [
        formula for formula in formulas if len(formula.quoted) <= 1 or isinstance(formula, Aggregate)
    ]
    passed += telling_rows(prepared.survey, prepared.settings.alpha, prepared.run)
    blamed = {column for finding in found.findings for column in finding.columns}
    for vocabulary in prepared.vocabularies:
        if vocabulary.column in blamed:
            passed += telling_words(prepared.survey, vocabulary, prepared.settings.alpha, prepared.run)
    return prepared.with_formulas(list(dict.fromkeys(passed)))


def with_arithmetic(prepared: Prepared, found: Found, record: AuditRecord) -> Found | None:
    """The findings once differences, ratios and sums have been tried. None if there is no cause to."""
    settings, survey = prepared.settings, prepared.survey
    if settings.plain or settings.paper or settings.max_columns < 2 or not found.complete:
        return None
    groups, columns = _unexplained(record), arithmetic.amounts(survey)
    if not groups or len(columns) < 2:
        return None
    most, notices = arithmetic.MOST_COLUMNS, []
    if len(columns) > most:
        text = f"Differences, ratios and sums were tried on the first {most} of {len(columns):,} columns."
        notices.append(Notice(f"{text} Name those that matter with --feature."))
    proposals = arithmetic.propose(survey, groups, columns[:most], settings, prepared.run)
    if any(one.verdict for one in validate(proposals, survey, settings, prepared.run)):
        found = judged_together(prepared, [*found.proposed, Proposed(proposals)])
    assert found.search is not None
    tried = (*found.search.also_tried, "differences", "ratios", "sums")
    search = found.search.model_copy(update={"also_tried": tried})
    return replace(found, search=search, notices=(*found.notices, *notices))


def _unexplained(record: AuditRecord) -> list[int]:
    cards = {(card.protected, card.group): card.auc or 0.5 for card in record.scorecards}
    short = {
        key
        for leak in record.leakage or ()
        for key in [(leak.protected, leak.group)]
        if leak.interval[0] > _BEYOND_CHANCE and leak.auc - cards.get(key, 0.5) > _UNEXPLAINED
    }
    return [at for at, group in enumerate(record.groups) if (group.protected, group.group) in short]
