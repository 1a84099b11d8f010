"""A rule in few words, for places where a long set of values would not fit."""

from auditor.language.formula import name_phrase, name_text
from auditor.language.formulas.aggregates import Total
from auditor.language.literal import as_text
from auditor.record.carriers import Carrier
from auditor.record.finding import Finding

_VALUES_LISTED, _VALUES_NAMED = 4, 2


def short_rule(finding: Finding) -> str:
    """The rule's text, with a long set of values given by its size."""
    body = [
        f"{name_text(c.column)} in {{{len(c.values):,} values}}" if len(c.values) > _VALUES_LISTED else str(c)
        for c in finding.conditions
    ]
    text = f"{' and '.join(body)} -> {finding.rule.head}"
    for formula in finding.rule.formulas:
        text = text.replace(formula.name, formula.short_name)
    return text


def short_phrase(finding: Finding | Carrier) -> str:
    """The conditions in plain words. A long set is given by the values that most members have."""
    phrase = finding.rule.phrase
    spreads = finding.distributions if isinstance(finding, Finding) else ()
    tested = [condition.column for condition in finding.conditions]
    for condition in finding.conditions:
        if isinstance(total := condition.formula, Total) and tested.count(condition.column) == 1:
            phrase = phrase.replace(condition.phrase, total.share_phrase(condition))
        if len(condition.values) > _VALUES_NAMED + 1:
            values = list(map(as_text, condition.values))
            bins = [b for spread in spreads if spread.column == condition.column for b in spread.bins]
            members = {b.label: b.members for b in bins if b.fires and b.members > 0}  # NaN where masked.
            named = sorted(values, key=lambda value: -members.get(value, 0))[:_VALUES_NAMED]
            more = f"{', '.join(named)} or {len(values) - len(named):,} more"
            phrase = phrase.replace(condition.phrase, f"{name_phrase(condition.column)} is {more}")
    return phrase
